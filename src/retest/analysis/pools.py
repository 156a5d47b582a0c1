"""The best, median and worst run over several setups."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from retest.analysis.evidence import SetupEvidence
from retest.analysis.results.setups import MetricRange, Pool, RankedRun, SetupResult
from retest.analysis.results.strategies import SeedMetrics
from retest.analysis.twins import same_result
from retest.records.run import Run
from retest.records.specs import with_members
from retest.stats.metrics import HEADLINE, METRICS


def pools(setups: Mapping[str, SetupResult], evidence: Mapping[str, SetupEvidence]) -> tuple[Pool, ...]:
    """Over setups whose benchmark has the same figures, and over all on the paper's window."""
    alike = defaultdict(list)
    for name, setup in setups.items():
        alike[_benchmark_figures(setup) or name].append(name)
    groups = list(alike.values())
    on_its_window = [name for name, setup in setups.items() if setup.level != "L3"]
    if on_its_window not in groups:
        groups.append(on_its_window)
    return tuple(pool for names in groups if (pool := _pool(names, setups, evidence)).runs)


def _benchmark_figures(setup: SetupResult) -> tuple[float, ...]:
    if setup.benchmark is None:
        return ()
    estimates = (setup.strategies[setup.benchmark].metrics[metric] for metric in HEADLINE)
    return tuple(round(estimate.mean, 8) for estimate in estimates if estimate.n)


def _policies(
    names: list[str], setups: Mapping[str, SetupResult], evidence: Mapping[str, SetupEvidence]
) -> Iterator[tuple[str, str, SeedMetrics]]:
    """A policy that several setups test counts once: as in the primary setup, or else in the first."""
    seen: dict[tuple[str, int | None], list[Run]] = defaultdict(list)
    for name in sorted(names, key=lambda name: name != evidence[name].plan.primary):
        for strategy in evidence[name].strategies:
            runs = {run.key.seed: run for run in evidence[name].alone.finished(strategy)}
            for row in setups[name].strategies[strategy].runs:
                if not any(
                    _same_policy(runs[row.seed], earlier, evidence) for earlier in seen[strategy, row.seed]
                ):
                    seen[strategy, row.seed].append(runs[row.seed])
                    yield name, strategy, row


def _same_policy(one: Run, other: Run, evidence: Mapping[str, SetupEvidence]) -> bool:
    if one.source == other.source == "run" and not (one.record.policy_sha256 or other.record.policy_sha256):
        return _rule(one, evidence[one.key.setup]) == _rule(other, evidence[other.key.setup])
    made_from = [run.record.policy_sha256 or run.record.weights_sha256 for run in (one, other)]
    return made_from[0] == made_from[1] if all(made_from) else same_result(one, other)


def _rule(run: Run, evidence: SetupEvidence) -> list[object]:
    """What trains nothing is known by its settings, and by the trained policies that it chooses among."""

    def trained(name: str) -> set[str | None]:
        own = (each for each in evidence.finished(name) if each.key.seed == run.key.seed)
        return {each.record.policy_sha256 for each in own} - {None}

    entries = with_members(evidence.setup, run.key.strategy)
    return [trained(name) or (entry.kind, entry.settings) for name, entry in entries.items()]


def _pool(names: list[str], setups: Mapping[str, SetupResult], evidence: Mapping[str, SetupEvidence]) -> Pool:
    """The count and the median are of policies. The best and the worst are of all their tests."""
    policies, metrics = list(_policies(names, setups, evidence)), {}
    tests = [
        (name, strategy, run)
        for name in names
        for strategy in evidence[name].strategies
        for run in setups[name].strategies[strategy].runs
    ]
    for metric in HEADLINE:
        if once := _ranked(policies, metric):
            every, median = (
                _ranked([*policies, *tests], metric),
                float(np.median([run.value for run in once])),
            )
            worst = next(run for run in every if run.value == every[-1].value)
            metrics[metric] = MetricRange(n=len(once), best=every[0], median=median, worst=worst)
    return Pool(setups=tuple(names), runs=len(policies), metrics=metrics)


def _ranked(runs: list[tuple[str, str, SeedMetrics]], metric: str) -> list[RankedRun]:
    known = [
        RankedRun(setup=setup, strategy=strategy, seed=run.seed, value=run.metrics[metric])
        for setup, strategy, run in runs
        if np.isfinite(run.metrics[metric])
    ]
    return sorted(known, key=lambda run: -round(METRICS[metric].direction * run.value, 12))
