"""Which runs a plan asks for, and which parts of a registration determine a run and a verdict."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date

from retest.base.files import content_hash
from retest.records.registration import Registration
from retest.records.run import RunKey, Source
from retest.spec.kinds import RISK_FREE
from retest.spec.model import Effect
from retest.spec.plan import Plan
from retest.spec.setup import RateSeries, Setup, Strategy

_OF_THE_RISK_FREE_CURVE = ("risk_free", "prices", "tickers", "test_substitutes", "test", "periods_per_year")


def planned_runs(plan: Plan) -> list[RunKey]:
    """Every run that `retest run` makes, in each reading and part."""
    return [
        key
        for name, setup in plan.setups.items()
        for part in setup.parts or [""]
        for key in _planned_in(setup.in_part(part), name, part)
    ]


def _planned_in(setup: Setup, setup_name: str, part: str) -> Iterator[RunKey]:
    if isinstance(setup.risk_free, RateSeries):
        yield RunKey(setup_name, RISK_FREE, part=part)
    for name, strategy in setup.strategies.items():
        if not strategy.settings.is_imported:
            for variant in ("", *strategy.controls) if strategy.settings.is_learner else ("",):
                yield from (
                    RunKey(setup_name, name, seed, variant, part) for seed in strategy.seeds or [None]
                )


def unplanned(plan: Plan, runs: Iterable[tuple[RunKey, Source]]) -> list[RunKey]:
    """Of these runs, those that the plan has no place for."""
    planned = set(planned_runs(plan))

    def may_import(key: RunKey) -> bool:
        setup = plan.setups.get(key.setup)
        if setup is None:
            return False
        open_ended, strategy = setup.source == "imported", setup.strategies.get(key.strategy)
        has_part = key.part in (setup.parts or [""]) or (open_ended and not (setup.parts and key.part))
        return has_part and (strategy.settings.is_imported if strategy else open_ended)

    def is_planned(key: RunKey) -> bool:
        """Delayed twins come with their run where no check can clear it."""
        return (key._replace(variant="") if key.variant.startswith("delay-") else key) in planned

    return [key for key, source in runs if not (is_planned(key) if source == "run" else may_import(key))]


def run_hash(registration: Registration, key: RunKey) -> str | None:
    """Of all that determines a run of the engine, besides its seed and code."""
    if key.setup not in registration.protocol.plan.setups:
        return None
    setup = registration.protocol.plan.setups[key.setup].in_part(key.part)
    if key.strategy == RISK_FREE:
        setup = Setup(**{name: getattr(setup, name) for name in _OF_THE_RISK_FREE_CURVE})
    strategies = {} if key.strategy == RISK_FREE else with_members(setup, key.strategy)
    return content_hash(
        {
            "setup": setup.determining(Effect.TESTING),
            "strategies": {name: each.determining(Effect.TESTING) for name, each in strategies.items()},
            "parameters": parameters_of(strategies),
            "data": _rows_used(registration, setup.model_copy(update={"strategies": strategies})),
        }
    )


def parameters_of(strategies: Mapping[str, Strategy]) -> str:
    """Those of each strategy, as `exact_text`."""
    return exact_text({name: getattr(each.settings, "parameters", None) for name, each in strategies.items()})


def exact_text(parameters: object) -> str:
    """A hash or `==` takes 1 and 1.0 for one number. To scikit-learn they are a count and a share."""
    return json.dumps(parameters, sort_keys=True)


def with_members(setup: Setup, name: str) -> dict[str, Strategy]:
    """A strategy, and those whose decisions it chooses among."""
    found = {name: setup.strategy(name)}
    for member in found[name].settings.members:
        found |= with_members(setup, member)
    return found


def _rows_used(registration: Registration, setup: Setup) -> dict[str, str]:
    """For each data set, a hash that days or tickers which this setup never reads leave as it is."""
    ends = [window[1] for window in (setup.train, setup.test, *setup.validation) if window]
    # An index is one series from outside the setup's assets; unnamed, it is all that its data set holds.
    indices = [each.settings for each in setup.strategies.values() if hasattr(each.settings, "ticker")]

    def tickers(name: str) -> set[str] | None:
        if any(name in getattr(each.settings, "reads_whole", ()) for each in setup.strategies.values()):
            return None
        own = [vars(index)["ticker"] for index in indices if name in index.data_names()]
        own += [substitute.ticker for substitute in setup.test_substitutes.values()]
        return None if setup.tickers is None or None in own else {*setup.tickers, *own}

    until = max(ends, default=date.max)
    return {name: registration.data[name].origin(tickers(name), until) for name in setup.data_names()}


def setup_hashes(registration: Registration) -> dict[str, str]:
    """By setup, of all that its verdicts depend on, prose aside. A change here makes the setup `amended`."""
    plan, claims = registration.protocol.plan, registration.protocol.claims.claims
    rules = plan.model_copy(update={"setups": {}}).determining(Effect.JUDGING)
    design, _ = rules.pop("reading_design", None), rules.pop("readings", None)
    shared = content_hash([rules, {claim.id: claim.determining(Effect.JUDGING) for claim in claims}])

    def of(name: str, setup: Setup) -> str:
        questions = {
            label: each.determining(Effect.JUDGING) for label, each in plan.questions_of(name).items()
        }
        data = [_rows_used(registration, setup.in_part(part)) for part in sorted(setup.parts) or [""]]
        return content_hash(
            [shared, setup.determining(Effect.JUDGING), data, questions and [questions, design]]
        )

    return {name: of(name, setup) for name, setup in plan.setups.items()}
