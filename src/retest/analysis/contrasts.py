"""The effect of a setting: one setup against another that differs in it."""

from collections.abc import Mapping

import numpy as np
from pydantic import JsonValue

from retest.analysis.results.setups import Contrast, SeedChange, SettingChange, SettingEffect, SetupResult
from retest.analysis.results.strategies import StrategyResult
from retest.records.changes import field_changes
from retest.spec.plan import Plan, Setup
from retest.stats.curves import NO_SPREAD
from retest.stats.metrics import HEADLINE, METRICS
from retest.stats.seeds import mean_interval, spread

_NOT_SETTINGS = {
    *("title", "level", "not_comparable", "min_seeds", "contrast", "ledoit_wolf", "baselines"),
    *("periods_per_year_reason", "strategies", "test_execution"),
}
_NOT_STRATEGY_SETTINGS = {"title", "seeds", "controls", "trials"}


def contrasts(plan: Plan, setups: Mapping[str, SetupResult]) -> tuple[Contrast, ...]:
    """Each setup against its `contrast`, and against the first earlier setup that differs in one setting."""
    planned, found = plan.columns, []
    for position, (name, setup) in enumerate(planned.items()):
        by_field: dict[str, str] = {}
        for earlier, other in list(planned.items())[:position]:
            alike = other.level == setup.level and _tested(setups[earlier]) & _tested(setups[name])
            if alike and other.contrast != name and len(changes := _differences(other, setup)) == 1:
                by_field.setdefault(changes[0].field, earlier)
        for versus in dict.fromkeys(filter(None, [setup.contrast, *by_field.values()])):
            if effects := _effects(setups[name], setups[versus]):
                changes = _differences(planned[versus], setup)
                found.append(Contrast(setup=name, versus=versus, differences=changes, strategies=effects))
    return tuple(found)


def _tested(setup: SetupResult) -> set[str]:
    return {name for name, strategy in setup.strategies.items() if strategy.role == "strategy"}


def _differences(before: Setup, after: Setup) -> tuple[SettingChange, ...]:
    """Named as in the plan's file."""

    def settings(setup: Setup) -> JsonValue:
        strategies = {
            name: setup.strategies[name].model_dump(mode="json", exclude=_NOT_STRATEGY_SETTINGS)
            for name in before.strategies.keys() & after.strategies.keys()
        }
        # An override that repeats the value in force changes nothing.
        in_force, in_test = setup.execution.to_json(), setup.execution.changed(setup.test_execution).to_json()
        overrides = {key: value for key, value in in_test.items() if value != in_force.get(key)}
        kept = setup.model_dump(mode="json", exclude=_NOT_SETTINGS)
        return kept | {"strategies": strategies, "test_execution": overrides}

    return tuple(map(SettingChange.model_validate, field_changes(settings(before), settings(after), "")))


def _effects(ours: SetupResult, theirs: SetupResult) -> dict[str, dict[str, SettingEffect]]:
    """Where both setups have the same parts, a strategy must have finished the same ones in both."""
    other_parts = set(ours.parts) != set(theirs.parts)
    effects = {
        name: {
            metric: found for metric in HEADLINE if (found := _effect(own, theirs.strategies[name], metric))
        }
        for name, own in ours.strategies.items()
        if name in theirs.strategies
        and (other_parts or own.parts.keys() == theirs.strategies[name].parts.keys())
    }
    return {name: found for name, found in effects.items() if found}


def _effect(ours: StrategyResult, theirs: StrategyResult, metric: str) -> SettingEffect | None:
    """Paired by seed where any is shared, since that is the same policy or the same start; else by Welch."""
    after, before = (
        {run.seed: run.metrics[metric] for run in strategy.runs if np.isfinite(run.metrics[metric])}
        for strategy in (ours, theirs)
    )
    if not (after and before):
        return None
    by_seed = [SeedChange(seed=seed, change=after[seed] - before[seed]) for seed in after if seed in before]
    if by_seed:
        changes = [each.change for each in by_seed]
        sources = [spread(changes)]
    else:
        sources = [spread(list(side.values())) for side in (after, before)]
        changes = [value - sources[1].mean for value in after.values()]
    mean = float(np.mean(changes))
    return SettingEffect(
        paired=bool(by_seed),
        n=len(changes),
        mean=mean,
        interval=mean_interval(mean, sources),
        improved=sum(METRICS[metric].direction * change > NO_SPREAD for change in changes),
        by_seed=tuple(by_seed),
    )
