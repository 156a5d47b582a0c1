"""The steps of a full re-test that this study left out or could not complete."""

import math
from collections.abc import Iterator, Mapping, Sized

from retest.analysis.results.setups import SetupResult, SkippedStep
from retest.analysis.results.strategies import StrategyResult
from retest.analysis.verdicts.caveats import FEWEST_RUNS
from retest.base.words import counted, listed
from retest.records.provenance import Provenance
from retest.spec.plan import Plan

_IN_SETUPS = {
    "no-evidence": "There is no evidence yet for {}.",
    "post-hoc": "The plan is post-hoc for {}: the results may have been known when it was written.",
    "amended": "The plan was amended for {}.",
    "not-committed": "The registration was not committed before the evidence of {}.",
    "in-sample": "The test days were seen in training in {}.",
    "few-seeds": "Some strategies have too few runs in {}.",
    "no-curves": "Curves are missing in {}, and an edge cannot be significant without them.",
    "undated": "The curves of {} have no dates, and are taken to have 252 periods a year.",
    "periods-per-year": "The plan's periods a year contradict the dates of {}, so the dates were followed.",
    "short-window": "The window is too short for a significance test in {}.",
    "no-risk-free": "No risk-free series is stored for the days of {}, so Sharpe ratios are undefined there.",
    "few-resamples": "There are too few resamples for any of the many tests to be significant in {}.",
    "look-ahead-failed": "A strategy failed the look-ahead check in {}.",
    "look-ahead-unchecked": "Not every strategy could be checked for look-ahead in {}.",
}


def _ran(setup: SetupResult) -> dict[str, StrategyResult]:
    return {label: own for label, own in setup.strategies.items() if own.finished or own.failed}


def _in_setup(plan: Plan, name: str, setup: SetupResult, tests: int, committed: bool | None) -> set[str]:
    ran, window, stated = _ran(setup), setup.window, plan.setups[name].periods_per_year
    seeded = (own for label, own in ran.items() if not (own.deterministic or label in setup.pooled_with))
    # One run in each of many parts is many runs.
    fewest = max(setup.min_seeds, 1 if len(setup.parts) >= FEWEST_RUNS else 2)
    found = {
        "no-evidence": not ran,
        setup.registration: True,
        "not-committed": committed is False,
        "in-sample": setup.in_sample,
        "few-seeds": any(own.finished < fewest for own in seeded),
        "no-curves": any(own.finished and not own.has_curves for own in ran.values()),
        "undated": window and window.start is None and stated is None,
        "periods-per-year": stated not in (None, setup.periods_per_year),
        "short-window": window and window.block is None,
        "no-risk-free": window and math.isnan(window.risk_free),
        "few-resamples": tests / (1 + plan.resamples) > plan.alpha,
        "look-ahead-failed": any(own.checks.look_ahead == "failed" for own in ran.values()),
        "look-ahead-unchecked": any(
            own.role == "strategy" and own.checks.look_ahead == "not-checked" for own in ran.values()
        ),
    }
    return {step for step, skipped in found.items() if skipped}


def _in_study(setups: Mapping[str, SetupResult], provenance: Provenance) -> Iterator[SkippedStep]:
    levels = {setup.level for setup in setups.values() if _ran(setup)}
    failed = sum(len(strategy.failed) for setup in setups.values() for strategy in setup.strategies.values())
    missing, stale = len(provenance.missing), len(provenance.stale)
    steps = [
        ("missing-runs", missing, f"The evidence lacks {counted(missing, 'planned run')}."),
        (
            "stale-runs",
            stale,
            f"The analysis leaves out {counted(stale, 'run')} made under earlier settings.",
        ),
        ("failed-runs", failed, f"In all, {counted(failed, 'run')} failed or diverged."),
        ("no-L1", "L1" not in levels, "Neither the authors' code nor their curves were tested (L1)."),
        ("no-L3", "L3" not in levels, "No other window or universe was tested (L3)."),
    ]
    return (SkippedStep(step=step, sentence=sentence) for step, found, sentence in steps if found)


def skipped_steps(
    plan: Plan, setups: Mapping[str, SetupResult], families: Mapping[str, Sized], provenance: Provenance
) -> tuple[SkippedStep, ...]:
    """`families` holds, by setup, the tests that are adjusted together."""
    committed = provenance.committed_before_evidence
    found = {
        name: _in_setup(plan, name, setup, len(families.get(name, ())), committed.get(name))
        for name, setup in setups.items()
    }
    steps = []
    for step, sentence in _IN_SETUPS.items():
        if names := tuple(name for name in setups if step in found[name]):
            where = f"setup{'s' if len(names) > 1 else ''} {listed(names)}"
            steps.append(SkippedStep(step=step, setups=names, sentence=sentence.format(where)))
    return (*steps, *_in_study(setups, provenance))
