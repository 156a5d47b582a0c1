"""Is a gap more than luck? The paired bootstrap over days and seeds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from retest.stats.curves import Curves, Floats
from retest.stats.days import AsObserved, Resamples
from retest.stats.metrics import Metric, evaluate
from retest.stats.power import Noise, SeedNoise
from retest.stats.seeds import Interval

MIN_PERIODS = 30
# Differences this small are ties, so that rounding cannot move a p-value from one machine to the next.
TIE = 1e-11
NEAR_RUIN = 0.25


@dataclass(frozen=True)
class Scores:
    """One metric of several runs. `tested` and `resampled` (resamples × runs) are on the test's scale."""

    values: Floats
    tested: Floats
    resampled: Floats

    def __getitem__(self, runs: slice | list[int]) -> "Scores":
        return Scores(self.values[runs], self.tested[runs], self.resampled[:, runs])

    def defined(self) -> "Scores":
        known = np.isfinite(self.values)
        return self if known.all() else self[np.flatnonzero(known).tolist()]

    def defies_logarithms(self, metric: Metric) -> bool:
        """Ruin has none, and that of a run which keeps little beside the others would swamp theirs."""
        kept = _kept(metric, self.defined().values)
        return bool(len(kept) and (kept.min() <= TIE or kept.min() < NEAR_RUIN * min(1.0, kept.mean())))

    def without_logarithms(self, metric: Metric) -> "Scores":
        """Of a compounded metric, on its own scale. A ruined run stays so on any days."""
        with np.errstate(over="ignore"):
            moves = np.exp(self.resampled) - np.exp(self.tested)
        ruined = _kept(metric, self.values) <= TIE
        return Scores(self.values, self.values, self.values + np.where(ruined, 0.0, moves))


def _kept(metric: Metric, values: Floats) -> Floats:
    """A compounded metric as a multiple of the capital."""
    return 1 + values - (metric.no_edge or 0.0)


@dataclass(frozen=True)
class GapTest:
    """The seed mean of a metric minus a rival's. Gaps and bounds are in the metric's own units."""

    metric: str
    estimate: float
    interval: Interval
    """Two-sided, 95%."""
    bound: float
    """The one-sided 95% bound on the side that favours the strategy."""
    p_value: float
    """One-sided, against "the strategy is no better than its rival"."""
    p_reverse: float
    """One-sided, against "the strategy is no worse than its rival"."""
    noise: Noise
    cautious: tuple[float, float]
    """`p_value` and `p_reverse` with an allowance for rare bad seeds; see `SeedNoise.allowance`."""
    geometric: float | None = None
    """For a compounded metric, the gap between geometric means. The p-values are about that."""


def score(metric: Metric, curves: Curves, resamples: Resamples) -> Scores | None:
    """Every run's metric on every resample; None where no test is possible."""
    if metric.formula is None or not metric.testable or curves.periods < MIN_PERIODS:
        return None
    statistic = metric.log_growth or metric
    return Scores(
        evaluate(metric, curves, AsObserved())[0],
        evaluate(statistic, curves, AsObserved())[0],
        evaluate(statistic, curves, resamples),
    )


def _seed_noise(scores: Scores, usable: Floats, kept: float) -> SeedNoise:
    """Split the variance between seeds into what resampling days already produces, and the rest."""
    seeds = len(scores.tested)
    apart = usable - usable.mean(axis=1, keepdims=True)
    from_days = float(apart.var(axis=0, ddof=1).sum()) / (seeds - 1) / kept
    return SeedNoise(seeds, from_days, max(0.0, float(scores.tested.var(ddof=1)) - from_days))


def compare_scores(
    metric: Metric, ours: Scores | None, rival: Scores | None, resamples: Resamples
) -> GapTest | None:
    """Test two sets of scores made on the same resamples; None where the metric is undefined."""
    if ours is None or rival is None:
        return None
    if metric.log_growth and (ours.defies_logarithms(metric) or rival.defies_logarithms(metric)):
        return _compare_plainly(metric, ours, rival, resamples)
    ours, rival = ours.defined(), rival.defined()
    if not len(ours.values) or not len(rival.values):
        return None
    gaps = ours.resampled.mean(axis=1) - rival.resampled.mean(axis=1)
    usable = np.isfinite(gaps)
    if usable.mean() < 0.5:
        return None
    if metric.path_dependent:
        # Resampling breaks up the path, so the observed gap is not the centre of the resampled ones.
        centre, kept = gaps[usable].mean(), 1.0
    else:
        # Here their shift from the observed gap is the estimate's own bias, which the test should allow for.
        centre, kept = ours.tested.mean() - rival.tested.mean(), resamples.variance_kept
    errors = (gaps[usable] - centre) / math.sqrt(kept)
    day_variance = float(errors.var(ddof=1))
    sources, allowances = [], np.zeros((2, len(errors)))
    for side, scores in enumerate((ours, rival)):
        if len(scores.values) > 1:
            source = _seed_noise(scores, scores.resampled[usable], kept)
            draws = resamples.student(source.seeds - 1, side)[usable]
            errors += math.sqrt(source.variance) * draws
            allowances += source.allowance(np.outer([metric.direction, -metric.direction], draws))
            sources.append(source)
    noise = Noise(day_variance, tuple(sources))
    return _conclude(metric, ours, rival, errors, allowances, resamples.count, noise)


def _compare_plainly(metric: Metric, ours: Scores, rival: Scores, resamples: Resamples) -> GapTest | None:
    """The test on a compounded metric itself."""
    ours, rival = ours.without_logarithms(metric), rival.without_logarithms(metric)
    if (test := compare_scores(replace(metric, log_growth=None), ours, rival, resamples)) is None:
        return None
    growth = float(_kept(metric, rival.defined().values).mean())
    # Power reads the noise of a compounded metric as that of its logarithm.
    return replace(test, noise=test.noise.scaled(1 / growth)) if growth > TIE else test


def _conclude(
    metric: Metric, ours: Scores, rival: Scores, errors: Floats, allowances: Floats, count: int, noise: Noise
) -> GapTest:
    gap = float(ours.tested.mean() - rival.tested.mean())

    def p_value(direction: int, allowance: Floats | float = 0.0) -> float:
        # A resample on which the metric is undefined counts against significance.
        smaller = int(np.count_nonzero(direction * errors + allowance < direction * gap - TIE))
        return (1 + count - smaller) / (1 + count)

    estimate = float(ours.values.mean() - rival.values.mean())
    shifts = -np.quantile(errors, [0.975, 0.025, 0.05 if metric.direction > 0 else 0.95])
    geometric = None
    if metric.log_growth:
        with np.errstate(over="ignore"):
            shifts = np.exp(ours.tested).mean() * np.expm1(shifts)
            geometric = float(np.exp(rival.tested.mean()) * np.expm1(gap))
    low, high, bound = (estimate + float(shift) for shift in shifts)
    better, worse = p_value(metric.direction), p_value(-metric.direction)
    cautious = p_value(metric.direction, allowances[0]), p_value(-metric.direction, allowances[1])
    return GapTest(metric.name, estimate, (low, high), bound, better, worse, noise, cautious, geometric)


def gap_test(metric: Metric, ours: Curves, rival: Curves, resamples: Resamples) -> GapTest | None:
    """The days-and-seeds test. Pass `ours.ensemble()` for the test of the seed-averaged returns."""
    return compare_scores(metric, score(metric, ours, resamples), score(metric, rival, resamples), resamples)


def optimal_block(returns: Floats) -> float:
    """The mean block length that Politis and White's rule gives for one series."""
    from arch.bootstrap import optimal_block_length

    if np.ptp(returns) < TIE:
        return 1.0
    return max(1.0, round(float(optimal_block_length(returns)["stationary"].iloc[0]), 1))


def monte_carlo_error(p_value: float, resamples: int) -> float:
    """How far another bootstrap seed could move a p-value, 95 times in 100."""
    return 1.96 * math.sqrt(p_value * (1 - p_value) / resamples)
