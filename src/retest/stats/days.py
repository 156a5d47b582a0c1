"""The days that a metric is taken over: as they happened, or resampled.

Both answer the same three questions, so each metric is written once. Input is runs × periods; the answer
has one row per ordering of the days and one column per run.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from retest.base.limits import MAX_RESAMPLED_PERIODS
from retest.errors import BadInput
from retest.stats.curves import Floats, ratio

# Work is cut into pieces of about these many numbers, which stay in the processor's cache.
DRAW_PIECE = 2**16
DRAWDOWN_PIECE = 2**15
DRAWDOWN_RUNS = 16


class Days(Protocol):
    """One or many orderings of a window's days."""

    def mean(self, daily: Floats) -> Floats:
        """The mean over days."""

    def deepest_fall(self, log_returns: Floats) -> Floats:
        """The lowest cumulative sum since a peak, at most 0. The start counts as a peak."""

    def each(self, statistic: Callable[[Floats], Floats], daily: Floats) -> Floats:
        """Any statistic of the rows of an array; slower than the two above."""


class AsObserved:
    """The days in their real order."""

    def mean(self, daily: Floats) -> Floats:
        return np.asarray(daily.mean(axis=1)[None])

    def deepest_fall(self, log_returns: Floats) -> Floats:
        level = log_returns.cumsum(axis=1)
        peak = np.maximum.accumulate(np.maximum(level, 0.0), axis=1)
        return np.asarray((level - peak).min(axis=1)[None])

    def each(self, statistic: Callable[[Floats], Floats], daily: Floats) -> Floats:
        return statistic(daily)[None]


def variance_from(mean_square: Floats, mean: Floats) -> Floats:
    """The variance from two moments; exactly 0 where their difference is only rounding."""
    variance = mean_square - mean**2
    return np.where(variance <= 1e-12 * mean_square, 0.0, variance)


def mean_and_sd(daily: Floats, days: Days) -> tuple[Floats, Floats]:
    """Of each run, with ddof 1."""
    # Centring first keeps the variance exact when the mean dwarfs the spread.
    centre = daily.mean(axis=1)
    centred = daily - centre[:, None]
    shift, square = np.split(days.mean(np.concatenate([centred, centred**2])), 2, axis=1)
    periods = daily.shape[1]
    return centre + shift, np.sqrt(variance_from(square, shift) * ratio(periods, periods - 1))


def mean_and_sd_where(daily: Floats, kept: NDArray[np.bool_], days: Days) -> tuple[Floats, Floats]:
    """The same over each run's `kept` periods alone."""
    share, values = days.mean(kept.astype(float)), np.where(kept, daily, 0.0)
    mean, count = ratio(days.mean(values), share), np.round(share * daily.shape[1])
    return mean, np.sqrt(variance_from(ratio(days.mean(values**2), share), mean) * ratio(count, count - 1))


def cube_root_block(periods: int) -> int:
    """The default mean block length: round(n^(1/3))."""
    return max(1, round(float(np.cbrt(periods))))


def check_size(periods: int, count: int, remedy: str = "Use") -> None:
    """Refuse a bootstrap that would not fit in memory."""
    if periods * count > MAX_RESAMPLED_PERIODS:
        raise BadInput(
            f"{count:,} resamples of {periods:,} periods exceed the limit of {MAX_RESAMPLED_PERIODS:,} "
            f"resampled periods. {remedy} at most {MAX_RESAMPLED_PERIODS // periods} resamples."
        )


def tally(drawn: NDArray[np.integer], periods: int) -> Floats:
    """How often each of `periods` positions occurs in each row."""
    counts = np.empty((len(drawn), periods))
    step = max(1, DRAW_PIECE // periods)
    for first in range(0, len(drawn), step):
        rows = drawn[first : first + step]
        cells = rows + periods * np.arange(len(rows))[:, None]
        totals = np.bincount(cells.ravel(), minlength=len(rows) * periods)
        counts[first : first + step] = totals.reshape(-1, periods)
    return counts


def _stationary(rng: np.random.Generator, rows: int, periods: int, block: float) -> NDArray[np.int32]:
    """Blocks of geometric length from uniform starts, wrapping round (Politis and Romano, 1994)."""
    # Only uniform draws are used: numpy may change its other samplers between versions.
    uniform = rng.random((rows, periods))
    opens = uniform < 1 / block
    opens[:, 0] = True
    at = np.flatnonzero(opens)
    # Given that it opened a block, a draw is again uniform once rescaled, so it also picks the start.
    start = uniform.ravel()[at] * np.where(at % periods == 0, periods, periods * block)
    shift = (start.astype(np.int64) - at).astype(np.int32)
    drawn = np.repeat(shift, np.diff(at, append=uniform.size)) + np.arange(uniform.size, dtype=np.int32)
    np.subtract(drawn, periods, out=drawn, where=drawn >= periods)
    return np.asarray(drawn, dtype=np.int32).reshape(rows, periods)


class Resamples:
    """Stationary bootstrap draws. They depend on these four arguments alone, never on any returns."""

    def __init__(self, periods: int, count: int = 2000, seed: int = 0, block: float | None = None) -> None:
        check_size(periods, count)
        self.periods, self.count, self.seed = periods, count, seed
        self.block = cube_root_block(periods) if block is None else block
        self._student: dict[tuple[int, int], Floats] = {}

    @cached_property
    def indices(self) -> NDArray[np.int32]:
        """Resamples × periods: the days drawn, in order."""
        indices = np.empty((self.count, self.periods), dtype=np.int32)
        rng = np.random.default_rng([self.seed, 0])
        step = max(1, DRAW_PIECE // self.periods)
        for first in range(0, self.count, step):
            rows = indices[first : first + step]
            rows[:] = _stationary(rng, len(rows), self.periods, self.block)
        return indices

    @cached_property
    def variance_kept(self) -> float:
        """The share of a mean's variance that these resamples show; (n − 1) / n with blocks of one day."""
        lags = np.arange(1, self.periods)
        same_block = (1 - lags / self.periods) * (1 - 1 / self.block) ** lags
        return float(1 - (1 + 2 * same_block.sum()) / self.periods)

    @cached_property
    def counts(self) -> Floats:
        """Resamples × periods: how often each day is drawn."""
        return tally(self.indices, self.periods)

    @cached_property
    def _by_day(self) -> NDArray[np.int32]:
        return np.ascontiguousarray(self.indices.T)

    def student(self, freedom: int, side: int) -> Floats:
        """One Student-t draw per resample: evenly spaced quantiles, shuffled differently for each side."""
        from scipy.special import stdtrit

        if (freedom, side) not in self._student:
            order = np.random.default_rng([self.seed, 1 + side]).random(self.count).argsort()
            self._student[freedom, side] = stdtrit(freedom, (order + 0.5) / self.count)
        return self._student[freedom, side]

    def mean(self, daily: Floats) -> Floats:
        return self.counts @ daily.T / self.periods

    def deepest_fall(self, log_returns: Floats) -> Floats:
        deepest = np.empty((self.count, len(log_returns)))
        for first_run in range(0, len(log_returns), DRAWDOWN_RUNS):
            runs = slice(first_run, first_run + DRAWDOWN_RUNS)
            table = np.ascontiguousarray(log_returns[runs].T)
            step = DRAWDOWN_PIECE // table.shape[1]
            for first in range(0, self.count, step):
                rows = slice(first, first + step)
                deepest[rows, runs] = _walk(table, self._by_day[:, rows])
        return deepest

    def each(self, statistic: Callable[[Floats], Floats], daily: Floats) -> Floats:
        pieces = np.array_split(self.indices, min(self.count, 1 + self.indices.size // DRAW_PIECE))
        return np.stack([np.concatenate([statistic(run[rows]) for rows in pieces]) for run in daily], axis=1)


def _walk(table: Floats, by_day: NDArray[np.int32]) -> Floats:
    """Step many resamples through their days together, keeping only the current and the deepest fall."""
    fall, deepest, step, zero = np.zeros((4, by_day.shape[1], table.shape[1]))
    for drawn in by_day:
        table.take(drawn, axis=0, out=step, mode="clip")  # "raise" would buffer the output
        fall += step
        np.minimum(fall, zero, out=fall)
        np.minimum(deepest, fall, out=deepest)
    return np.asarray(deepest)
