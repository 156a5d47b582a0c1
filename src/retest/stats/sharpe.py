"""The sampling error of Sharpe ratios: one alone, a difference, and the best of many trials."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from retest.stats.curves import NO_SPREAD, Curves, Floats, ratio
from retest.stats.days import check_size, tally
from retest.stats.gap import MIN_PERIODS, TIE
from retest.stats.metrics import measure


def lo_standard_error(sharpe: float, years: float, periods_per_year: float) -> float:
    """Of one annualised Sharpe ratio, for independent normal returns."""
    return math.sqrt((1 + sharpe**2 / (2 * periods_per_year)) / years)


def expected_best(trials: float) -> float:
    """The expected maximum of that many independent standard normal draws, approximately."""
    if trials <= 1:
        return 0.0
    gamma = np.euler_gamma
    return float(-(1 - gamma) * ndtri(1 / trials) - gamma * ndtri(1 / (trials * math.e)))


def luck_threshold(trials: int, years: float) -> float:
    """The annualised Sharpe ratio expected of the best of that many skill-free trials."""
    return expected_best(trials) / math.sqrt(years)


def deflated_sharpe(curves: Curves, trials: int) -> Floats:
    """For each run, the confidence that its true Sharpe ratio is above the luck threshold."""
    sharpe = measure(curves, ["sharpe_per_period"])["sharpe_per_period"]
    centred = curves.excess - curves.excess.mean(axis=1, keepdims=True)
    standard = ratio(centred, centred.std(axis=1, keepdims=True))
    square = standard * standard
    skew, kurtosis = (square * standard).mean(axis=1), (square * square).mean(axis=1)
    sd = np.sqrt(np.maximum(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, 0.0))
    threshold = luck_threshold(trials, curves.years) / math.sqrt(curves.periods_per_year)
    return np.asarray(ndtr(ratio((sharpe - threshold) * math.sqrt(curves.periods - 1), sd)))


@dataclass(frozen=True)
class SharpeTest:
    """Two-sided p-values against "the two Sharpe ratios are equal"."""

    p_value: float
    p_hac: float


class LedoitWolf:
    """The studentised circular block bootstrap, with draws that serve any pair of series of this length."""

    def __init__(self, periods: int, block: int, resamples: int = 1000, seed: int = 0) -> None:
        check_size(periods, resamples)
        self.block, self.blocks = block, periods // block
        starts = np.random.default_rng([seed, 3]).random((resamples, self.blocks)) * periods
        self._counts = tally(starts.astype(np.int64), periods)

    def test(self, ours: Floats, rival: Floats) -> SharpeTest | None:
        """Compare two series of excess returns; None where no test is possible."""
        periods = len(ours)
        if periods < MIN_PERIODS or self.blocks < 2 or min(ours.std(), rival.std()) <= NO_SPREAD:
            return None
        # Sharpe ratios ignore scale, and unit variance keeps the choice of bandwidth free of it too.
        pair = np.stack([ours / ours.std(), rival / rival.std()], axis=1)
        if np.abs(pair[:, 0] - pair[:, 1]).max() < 1e-9:
            return SharpeTest(1.0, 1.0)
        moments = np.hstack([pair, pair**2])
        gap, gradient = _sharpe_gap(moments.mean(axis=0))
        variance = float(gradient @ _parzen_covariance(moments - moments.mean(axis=0)) @ gradient)
        statistic = abs(gap) / math.sqrt(max(variance, NO_SPREAD**2) / periods)
        smaller = np.count_nonzero(self._statistics(moments, gap) < statistic - TIE)
        count = len(self._counts)
        return SharpeTest(float(1 + count - smaller) / (1 + count), float(2 * ndtr(-statistic)))

    def _statistics(self, moments: Floats, gap: Floats) -> Floats:
        wrapped = np.vstack([np.zeros(4), moments, moments[: self.block - 1]]).cumsum(axis=0)
        means = (wrapped[self.block :] - wrapped[: -self.block]) / self.block
        products = (means[:, :, None] * means[:, None, :]).reshape(-1, 16)
        first, second = np.split(self._counts @ np.hstack([means, products]) / self.blocks, [4], axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            gaps, gradients = _sharpe_gap(first)
            square = np.einsum("bi,bij,bj->b", gradients, second.reshape(-1, 4, 4), gradients)
            variance = square - np.vecdot(gradients, first) ** 2
            return np.asarray(np.abs(gaps - gap) / np.sqrt(variance / self.blocks))


def _sharpe_gap(moments: Floats) -> tuple[Floats, Floats]:
    """The gap and its gradient, from both means and both mean squares along the last axis."""
    mean, square = moments[..., :2], moments[..., 2:]
    sd, sign = np.sqrt(square - mean**2), np.array([1.0, -1.0])
    return (mean / sd) @ sign, np.concatenate([sign * square / sd**3, -sign * mean / (2 * sd**3)], axis=-1)


def _parzen_covariance(centred: Floats) -> Floats:
    """The long-run covariance with Andrews' (1991) bandwidth and the paper's n / (n − 4) factor."""
    periods = len(centred)
    earlier, later = centred[:-1], centred[1:]
    rho = np.clip(np.nan_to_num(ratio((earlier * later).sum(axis=0), (earlier**2).sum(axis=0))), -0.97, 0.97)
    weight = (later - rho * earlier).var(axis=0) ** 2 / (1 - rho) ** 4
    curvature = np.nan_to_num(ratio((weight * 4 * rho**2 / (1 - rho) ** 4).sum(), weight.sum()))
    bandwidth = 2.6614 * float(curvature * periods) ** 0.2
    total = centred.T @ centred
    for lag in range(1, min(math.ceil(bandwidth), periods)):
        x = lag / bandwidth
        cross = centred[lag:].T @ centred[:-lag]
        total += (1 - 6 * x**2 + 6 * x**3 if x <= 0.5 else 2 * (1 - x) ** 3) * (cross + cross.T)
    return total / (periods - 4)
