"""Least squares with Newey-West errors, for many runs on the same regressors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from retest.base.result import Number, Result
from retest.stats.curves import NO_SPREAD, Floats, ratio


@dataclass(frozen=True)
class Regression:
    """`coefficients` and `t` are runs × (1 + regressors), the intercept first."""

    coefficients: Floats
    t: Floats
    r_squared: Floats


def newey_west_lags(periods: int) -> int:
    """floor(4 (n / 100)^(2/9)), the usual rule after Newey and West (1994)."""
    return int(4 * (periods / 100) ** (2 / 9))


def hac_regression(returns: Floats, regressors: Floats, lags: int | None = None) -> Regression:
    """Regress each row of `returns` on periods × regressors. Bartlett weights, no small-sample factor."""
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    runs, periods = returns.shape
    lags = newey_west_lags(periods) if lags is None else lags
    design = np.column_stack([np.ones(periods), regressors])
    if np.linalg.matrix_rank(design / np.sqrt(periods), tol=NO_SPREAD) < design.shape[1]:
        undefined = np.full((runs, design.shape[1]), np.nan)
        return Regression(undefined, undefined, undefined[:, 0])
    projection = np.linalg.pinv(design)
    coefficients = returns @ projection.T
    residuals = returns - coefficients @ design.T
    errors = np.sqrt(np.abs([S_hac_simple((run * projection).T, lags).diagonal() for run in residuals]))
    errors[residuals.std(axis=1) <= NO_SPREAD] = np.nan
    r_squared = 1 - ratio(residuals.std(axis=1), returns.std(axis=1)) ** 2
    return Regression(coefficients, coefficients / np.where(errors > 0, errors, np.nan), r_squared)


class FactorFit(Result):
    """The regression of a run's excess returns on factors. `alpha` is its intercept × the periods a year."""

    alpha: Number
    alpha_t: Number
    loadings: dict[str, Number]
    loading_t: dict[str, Number] = Field(default_factory=dict)
    r_squared: Number
    periods: int = Field(ge=0, lt=2**63)


def factor_regression(
    returns: ArrayLike, factors: ArrayLike, names: Sequence[str], periods_per_year: float
) -> FactorFit:
    """One run's excess returns on periods × factors. Periods that lack a factor are left out."""
    excess = np.asarray(returns, dtype=float)
    regressors = np.asarray(factors, dtype=float).reshape(len(excess), len(names))
    known = np.isfinite(excess) & np.isfinite(regressors).all(axis=1)
    periods = int(known.sum())
    coefficients = t = np.full(1 + len(names), np.nan)
    r_squared = np.nan
    if periods > 1 + len(names):
        fit = hac_regression(excess[None, known], regressors[known])
        coefficients, t, r_squared = fit.coefficients[0], fit.t[0], fit.r_squared[0]
    return FactorFit(
        alpha=coefficients[0] * periods_per_year,
        alpha_t=t[0],
        loadings=dict(zip(names, coefficients[1:], strict=True)),
        loading_t=dict(zip(names, t[1:], strict=True)),
        r_squared=r_squared,
        periods=periods,
    )
