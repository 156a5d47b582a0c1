"""How well scores for each asset foretold the returns that followed."""

import numpy as np
from numpy.typing import ArrayLike

from retest.stats.curves import Curves, Floats, ratio
from retest.stats.days import Days, mean_and_sd_where
from retest.stats.metrics.metric import metric

FEWEST_ASSETS = 3
_IC, _RANK_IC, _SQUARED_ERROR, _SQUARED_RETURN = range(4)


def skill_by_period(scores: ArrayLike, returns: ArrayLike) -> Floats:
    """All that the metrics below need, from two tables of periods × assets with NaN for what is unknown.

    A row of `returns` is what followed that row of `scores`. The answer is periods × 4: the Pearson and the
    Spearman correlation across assets (NaN below three assets, or without spread), Σ(return − score)² and
    Σ return².
    """
    from scipy.stats import rankdata

    pair = np.array([scores, returns], dtype=float)
    known = np.isfinite(pair).all(axis=0)
    pair[:, ~known] = np.nan

    def correlation(pair: Floats) -> Floats:
        count = known.sum(axis=1, keepdims=True)
        centred = np.where(known, pair - ratio(np.nansum(pair, axis=2, keepdims=True), count), 0.0)
        size = np.sqrt(np.vecdot(centred, centred))
        varies = (size > 1e-12 * np.sqrt(np.nansum(pair**2, axis=2))) & (count.T >= FEWEST_ASSETS)
        return np.asarray(np.vecdot(*centred) / np.where(varies, size, np.nan).prod(axis=0))

    ranks = rankdata(pair, axis=2, nan_policy="omit") if known.any() else pair
    squares = np.nansum([(pair[1] - pair[0]) ** 2, pair[1] ** 2], axis=2)
    return np.column_stack([correlation(pair), correlation(ranks), *squares])


def _column(curves: Curves, column: int) -> Floats:
    assert curves.skill is not None
    return curves.skill[..., column]


def _mean_and_sd(daily: Floats, days: Days) -> tuple[Floats, Floats]:
    """Over the periods that have a value."""
    return mean_and_sd_where(daily, np.isfinite(daily), days)


@metric("IC", "ratio", no_edge=0, needs="skill")
def ic(curves: Curves, days: Days) -> Floats:
    """The information coefficient: the mean over periods of the correlation of scores with returns."""
    return _mean_and_sd(_column(curves, _IC), days)[0]


@metric("rank IC", "ratio", no_edge=0, needs="skill")
def rank_ic(curves: Curves, days: Days) -> Floats:
    """The same with Spearman's correlation; ties share their mean rank."""
    return _mean_and_sd(_column(curves, _RANK_IC), days)[0]


@metric("ICIR", "ratio", no_edge=0, needs="skill")
def icir(curves: Curves, days: Days) -> Floats:
    """mean / sd (ddof 1) of the periods' ICs, not annualised, as in Qlib."""
    return ratio(*_mean_and_sd(_column(curves, _IC), days))


@metric("rank ICIR", "ratio", no_edge=0, needs="skill")
def rank_icir(curves: Curves, days: Days) -> Floats:
    """The same for rank ICs."""
    return ratio(*_mean_and_sd(_column(curves, _RANK_IC), days))


@metric("out-of-sample R²", "percent", no_edge=0, needs="skill")
def r2_oos(curves: Curves, days: Days) -> Floats:
    """1 − Σ(return − score)² / Σ return², against a forecast of zero (Gu, Kelly and Xiu, 2020).

    It means something only where the scores are forecasts of returns.
    """
    error, size = (days.mean(np.nan_to_num(_column(curves, at))) for at in (_SQUARED_ERROR, _SQUARED_RETURN))
    return 1 - ratio(error, size)
