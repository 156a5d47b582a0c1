"""Setups that differ only in their seeds, whose runs are therefore one sample."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from retest.analysis.runs import SetupRuns
from retest.analysis.windows import window_of
from retest.base.files import content_hash
from retest.records.run import Run
from retest.records.specs import with_members
from retest.spec.model import Effect


class PooledSeeds(NamedTuple):
    """What one setup gains from its twins."""

    runs: dict[tuple[str, str], list[Run]]
    """By strategy and variant: the setup's own runs with those that it gains."""
    twins: dict[str, tuple[str, ...]]
    """By strategy: the setups that it gains them from."""


def pooled_seeds(setups: Mapping[str, SetupRuns]) -> dict[str, PooledSeeds]:
    """For each setup that gains seeds. A seed that several have counts once, as the first of them ran it."""
    gains: dict[str, PooledSeeds] = defaultdict(lambda: PooledSeeds({}, {}))
    for strategy, names in _alike(setups):
        every: dict[tuple[str, str, int | None], Run] = {}
        for name in names:
            for run in _runs(setups[name], strategy):
                every.setdefault((run.key.variant, run.key.part, run.key.seed), run)
        pooled = sorted(every.values(), key=lambda run: run.key._replace(setup="").order)
        seeds = {name: {run.key.seed for run in _runs(setups[name], strategy)} for name in names}
        for name in names:
            if twins := tuple(other for other in names if seeds[other] - seeds[name]):
                gains[name].twins[strategy] = twins
                for run in pooled:
                    gains[name].runs.setdefault((strategy, run.key.variant), []).append(run)
    return gains


def _runs(evidence: SetupRuns, strategy: str) -> list[Run]:
    return [run for (name, _), runs in evidence.runs.items() if name == strategy for run in runs]


def _alike(setups: Mapping[str, SetupRuns]) -> list[tuple[str, list[str]]]:
    """Each random strategy, with a set of setups that run it in the same way."""
    groups: dict[tuple[str, str, str], list[list[str]]] = defaultdict(list)
    for name, evidence in setups.items():
        setup = evidence.setup
        parts = {part: setup.in_part(part) for part in ("", *evidence.parts)}
        testing = {part: own.determining(Effect.TESTING) for part, own in parts.items()}
        shared = content_hash([testing, setup.level, setup.in_sample])
        for strategy in evidence.strategies:
            if evidence.deterministic(strategy) or not _runs(evidence, strategy):
                continue
            # A part may change a strategy's settings too.
            entries = [
                entry for part in sorted(parts) for entry in with_members(parts[part], strategy).values()
            ]
            imported = any(entry.settings.is_imported for entry in entries)
            settings = content_hash([entry.determining(Effect.TESTING) for entry in entries])
            found = groups[strategy, shared, settings]
            for names in found:
                if not imported or all(_agree(setups, name, other, strategy) for other in names):
                    names.append(name)
                    break
            else:
                found.append([name])
    return [(key[0], names) for key, found in groups.items() for names in found if len(names) > 1]


def _agree(setups: Mapping[str, SetupRuns], name: str, other: str, strategy: str) -> bool:
    """The plan cannot tell how imported runs were made, so nothing in the evidence may tell them apart."""
    one, two = setups[name], setups[other]
    if one.setup.contrast == other or two.setup.contrast == name:
        return False
    for part in ("", *one.parts):
        runs = ([run for run in each.finished(strategy) if run.key.part == part] for each in (one, two))
        if len({window.key for window in map(window_of, runs) if window}) > 1:
            return False
    held = {label for label, _ in one.runs}
    first = {run.key._replace(setup=other): run for label in held for run in one.finished(label)}
    twice = [(first[run.key], run) for label in held for run in two.finished(label) if run.key in first]
    return all(same_result(*pair) for pair in twice)


def same_result(one: Run, other: Run) -> bool:
    """Whether two runs have the same curve, or failing that the same figures."""
    if one.equity is not None and other.equity is not None:
        growth = [equity / equity[0] for equity in (one.equity, other.equity)]
        return one.equity.shape == other.equity.shape and np.allclose(growth[0], growth[1], 1e-6, 0)
    shared = one.metrics.keys() & other.metrics.keys()
    return bool(shared) and all(one.metrics[metric] == other.metrics[metric] for metric in shared)
