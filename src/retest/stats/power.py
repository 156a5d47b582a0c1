"""The smallest gap that a test would find four times in five, and what a smaller gap would need."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from retest.stats.curves import Floats, ratio
from retest.stats.metrics import Metric

POWER = 0.8
MOST_YEARS = 1000
MOST_SEEDS = 1000
MANY_SEEDS = 100
ASSUMED_SKEW = 1.0


@lru_cache(maxsize=64)
def student_quantiles(level: float) -> Floats:
    """By the number of seeds."""
    return np.asarray(stdtrit(np.arange(-1, MOST_SEEDS), level))


@dataclass(frozen=True)
class SeedNoise:
    """The variance between one strategy's seeds, in two parts."""

    seeds: int
    from_days: float
    """The part that a longer window averages away; resampling days already produces it."""
    lasting: float

    @property
    def variance(self) -> float:
        """What the lasting part adds to the variance of the seed mean."""
        return self.lasting / self.seeds

    def allowance(self, t: ArrayLike, seeds: ArrayLike | None = None) -> Floats:
        """How much further out a Student-t error of the mean lies if a few seeds fail badly.

        A small sample often holds none of those. This is the Cornish-Fisher term skew (2t² + 1) sd / 6n
        (Johnson, 1978), at a skewness that is assumed, since a few seeds cannot show it.
        """
        scale = (
            ASSUMED_SKEW * math.sqrt(self.lasting) / 6 / np.asarray(self.seeds if seeds is None else seeds)
        )
        return np.asarray(scale * (2 * np.maximum(t, 0) ** 2 + 1))


@dataclass(frozen=True)
class Noise:
    """The sampling variance of a gap, on the scale that is tested."""

    day_variance: float
    sources: tuple[SeedNoise, ...] = ()
    cautious: bool = False
    """Add each source's allowance for rare bad seeds, as a verdict does."""

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.day_variance + sum(source.variance for source in self.sources))

    def scaled(self, factor: float) -> "Noise":
        """The noise of the gap times `factor`."""
        sources = (SeedNoise(s.seeds, s.from_days * factor**2, s.lasting * factor**2) for s in self.sources)
        return Noise(self.day_variance * factor**2, tuple(sources), self.cautious)

    def detectable(self, alpha: float) -> float:
        """The gap that a one-sided test at this level finds four times in five."""
        return float(self._detectable(alpha))

    def years_needed(self, gap: float, alpha: float, years: float, seeds: int | None = None) -> int | None:
        """The window, with these seeds or that many, that would detect `gap`; None if none would."""
        candidates = np.arange(1, MOST_YEARS + 1)
        enough = self._detectable(alpha, candidates / years, seeds) <= gap
        return int(candidates[enough][0]) if enough.any() else None

    def seeds_needed(self, gap: float, alpha: float) -> int | None:
        """The seeds, on this window, that would detect `gap`; None if no number would."""
        candidates = np.arange(2, MOST_SEEDS + 1)
        enough = self._detectable(alpha, seeds=candidates) <= gap
        return int(candidates[enough][0]) if self.sources and enough.any() else None

    def _detectable(self, alpha: float, longer: ArrayLike = 1.0, seeds: ArrayLike | None = None) -> Floats:
        """The test adds t draws to nearly normal ones, so its quantiles are a weighted mean of theirs."""
        shared = max(0.0, self.day_variance - sum(each.from_days / each.seeds for each in self.sources))
        over_days, over_seeds, weighted = np.divide(shared, longer), np.zeros(()), np.zeros(())
        allowance = np.zeros(())
        for source in self.sources:
            count = np.asarray(source.seeds if seeds is None else seeds)
            over_days = over_days + np.divide(source.from_days, longer) / count
            over_seeds = over_seeds + source.lasting / count
            critical, power, usual = (
                student_quantiles(level).take(count, mode="clip") for level in (1 - alpha, POWER, 0.95)
            )
            weighted = weighted + (critical + power) * source.lasting / count
            # Once for the test's own allowance, and once for the bad seeds that it must then overcome.
            allowance = allowance + 2 * self.cautious * source.allowance(usual, count)
        weighted = weighted + (ndtri(1 - alpha) + ndtri(POWER)) * over_days
        return np.asarray(np.nan_to_num(ratio(weighted, np.sqrt(over_days + over_seeds))) + allowance)


@dataclass(frozen=True)
class Detectable:
    """In the metric's units, and positive whichever way is better. None: not known, or nothing would do."""

    effect: float
    effect_adjusted: float
    """At the level divided by the number of tests."""
    claimed_gap: float | None = None
    years_needed: int | None = None
    seeds_needed: int | None = None
    years_with_many_seeds: int | None = None
    """Where neither more years nor more seeds alone would do."""


def detectable_effect(
    metric: Metric,
    noise: Noise,
    rival: float,
    years: float,
    alpha: float = 0.05,
    tests: int = 1,
    claimed_gap: float | None = None,
) -> Detectable | None:
    """What a test could find over a rival whose metric is `rival`, and what `claimed_gap` would need."""
    growth = rival if metric.name == "final_value" else 1 + rival
    if metric.path_dependent or (metric.log_growth and growth <= 0):
        return None
    strict = alpha / max(1, tests)
    effects = np.array([noise.detectable(alpha), noise.detectable(strict)])
    if metric.log_growth:
        with np.errstate(over="ignore"):
            effects = growth * np.expm1(effects)
    if not np.isfinite(effects).all():
        return None
    if claimed_gap is None or not claimed_gap > 0:
        return Detectable(float(effects[0]), float(effects[1]))
    gap = math.log1p(claimed_gap / growth) if metric.log_growth else claimed_gap
    needs = noise.years_needed(gap, strict, years), noise.seeds_needed(gap, strict)
    both = None if any(needs) else noise.years_needed(gap, strict, years, MANY_SEEDS)
    return Detectable(float(effects[0]), float(effects[1]), claimed_gap, *needs, both)
