"""What the summary says about one strategy in one setup."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from retest.analysis.benchmark import against_benchmark
from retest.analysis.evidence import SetupEvidence
from retest.analysis.results.estimates import Estimate
from retest.analysis.results.strategies import (
    CashDays,
    ControlResult,
    DeflatedSharpe,
    FactorAlpha,
    FailedSeed,
    LookAhead,
    RunChecks,
    SeedMetrics,
    SharpeError,
    StrategyResult,
)
from retest.analysis.sample import Sample
from retest.records.run import Run
from retest.stats.curves import Curves
from retest.stats.metrics import HEADLINE
from retest.stats.regression import newey_west_lags
from retest.stats.seeds import spread
from retest.stats.sharpe import deflated_sharpe, expected_best, lo_standard_error

MOST_CASH_DATES = 20
# The sd of fewer trials' Sharpe ratios is too rough a guess.
FEWEST_TRIALS = 3
_WORST_FIRST: tuple[LookAhead, ...] = ("failed", "not-checked", "passed")


def strategy_result(
    evidence: SetupEvidence, name: str, metrics: Sequence[str], by_part: Sequence[str]
) -> StrategyResult:
    """`by_part` names the metrics that are also given for each part."""
    sample, entry, runs = evidence.sample(name), evidence.setup.strategy(name), evidence.finished(name)
    seeds, curves = sample.seeds(name), sample.curves(name)
    values = {metric: sample.values(name, metric) for metric in metrics}
    tried = {run.key.seed for run in (*runs, *evidence.failed(name))}
    trials = max([entry.trials, *(run.record.trials for run in runs)])
    return StrategyResult(
        title=evidence.title(name),
        kind=entry.kind,
        role="benchmark"
        if name == evidence.benchmark
        else "baseline"
        if name in evidence.baselines
        else "strategy",
        deterministic=entry.deterministic,
        planned=max(len(entry.seeds), len(tried), int(entry.deterministic)),
        finished=len(seeds),
        failed=_failures(evidence.failed(name)),
        has_curves=sample.has_curves(name),
        periods=sample.window.periods if sample.window and sample.has_curves(name) else None,
        trials=trials,
        metrics={metric: Estimate.of(own, entry.deterministic) for metric, own in values.items()},
        runs=tuple(
            SeedMetrics(seed=seed, metrics={metric: own[row] for metric, own in values.items()})
            for row, seed in enumerate(seeds)
        ),
        parts={
            part: {metric: evidence.sample(name, part=part).spread(name, metric).mean for metric in by_part}
            for part in evidence.parts
            if evidence.in_part(part).finished(name)
        },
        against_benchmark=against_benchmark(evidence, name, by_part),
        sharpe_error=_sharpe_error(sample, name, curves) if curves else None,
        deflated_sharpe=_deflated(curves, trials, runs) if curves and sample.testable else None,
        cash_days=_cash_days(sample, curves) if curves else None,
        factors=_factors(runs) if not evidence.parts else None,
        checks=_checks(runs),
        controls={variant: _control(sample, name, variant) for variant in evidence.variants(name)},
    )


def _mean(values: Iterable[float]) -> float:
    return spread(list(values)).mean


def _failures(runs: list[Run]) -> tuple[FailedSeed, ...]:
    return tuple(FailedSeed(seed=run.key.seed, reason=run.failure or "", part=run.key.part) for run in runs)


def _sharpe_error(sample: Sample, name: str, curves: Curves) -> SharpeError | None:
    sharpe, scores = sample.spread(name, "sharpe"), sample.scores(name, "sharpe")
    if not sharpe.n:
        return None
    return SharpeError(
        bootstrap=float(np.nanstd(scores.defined().resampled, axis=0, ddof=1).mean()) if scores else math.nan,
        lo=lo_standard_error(sharpe.mean, curves.years, curves.periods_per_year),
    )


def _deflated(curves: Curves, trials: int, runs: list[Run]) -> DeflatedSharpe:
    """Without the trials' own Sharpe ratios, they are taken to vary as skill-free ones would here."""
    tuning = runs[0].record.tuning
    tried = spread(tuning.sharpes if tuning else [])
    known = tried.n >= FEWEST_TRIALS
    sd = tried.sd if known else 1 / math.sqrt(curves.years)
    threshold = expected_best(trials) * sd
    confidence = deflated_sharpe(curves, threshold)
    return DeflatedSharpe(
        trials=trials,
        trial_sd=sd,
        trial_sd_from="trials" if known else "no-skill",
        threshold=threshold,
        mean=_mean(confidence),
        by_run=tuple(confidence),
    )


def _cash_days(sample: Sample, curves: Curves) -> CashDays:
    assert sample.window is not None
    idle = curves.in_cash
    shared = np.flatnonzero(idle.all(axis=0))
    return CashDays(
        runs=len(idle),
        runs_without=int((~idle.any(axis=1)).sum()),
        distinct_sets=len({row.tobytes() for row in idle}),
        in_every_run=len(shared),
        dates=tuple(day for period in shared[:MOST_CASH_DATES] if (day := sample.window.day(period))),
    )


def _factors(runs: list[Run]) -> FactorAlpha | None:
    fits = [run.factors for run in runs if run.factors]
    if not fits:
        return None
    periods = min(fit.periods for fit in fits)
    return FactorAlpha(
        runs=len(fits),
        periods=periods,
        lags=newey_west_lags(periods),
        alpha=Estimate.of([fit.alpha for fit in fits]),
        alpha_t=Estimate.of([fit.alpha_t for fit in fits]),
        r_squared=_mean(fit.r_squared for fit in fits),
        loadings={name: _mean(fit.loadings.get(name, math.nan) for fit in fits) for name in fits[0].loadings},
    )


def _checks(runs: list[Run]) -> RunChecks:
    outcomes = {run.checks.look_ahead for run in runs}
    leaks = [run.checks.look_ahead_detail for run in runs if run.checks.look_ahead == "failed"]
    flags: dict[str, dict[int | None, None]] = defaultdict(dict)
    for run in runs:
        for flag in run.checks.flags:
            flags[flag][run.key.seed] = None
    return RunChecks(
        look_ahead=next((each for each in _WORST_FIRST if each in outcomes), "not-checked"),
        look_ahead_failures=len(leaks),
        look_ahead_detail=next(filter(None, leaks), None),
        flags={flag: tuple(flags[flag]) for flag in sorted(flags)},
    )


def _control(sample: Sample, name: str, variant: str) -> ControlResult:
    deterministic = sample.evidence.deterministic(name)
    return ControlResult(
        finished=len(sample.seeds(name, variant)),
        failed=_failures(sample.failed(name, variant)),
        metrics={each: Estimate.of(sample.values(name, each, variant), deterministic) for each in HEADLINE},
        gap=sample.gap(name, name, "sharpe", versus_variant=variant),
    )
