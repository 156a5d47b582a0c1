"""The daily series that metrics are computed from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# A spread of returns below this is rounding error, and a ratio over it is undefined.
NO_SPREAD = 1e-12


def ratio(top: ArrayLike, spread: ArrayLike) -> Floats:
    """`top / spread`, and NaN where there is no spread."""
    return np.asarray(np.divide(top, np.where(np.greater(spread, NO_SPREAD), spread, np.nan)))


def per_opening_value(amounts: Floats, equity: Floats) -> Floats:
    """Each period's amount over the equity that the period began with; 0 once the account is empty."""
    opening = equity[..., :-1]
    return np.asarray(np.divide(amounts, opening, out=np.zeros(opening.shape), where=opening > 0))


def returns_of(equity: ArrayLike) -> Floats:
    """The n simple returns of n + 1 values, along the last axis."""
    values = np.asarray(equity, dtype=float)
    return per_opening_value(np.diff(values), values)


def per_period(annual_rate: ArrayLike, periods_per_year: float) -> Floats:
    """An annual rate, or a series of them, compounded down to one period."""
    return np.asarray(np.expm1(np.log1p(annual_rate) / periods_per_year))


@dataclass(frozen=True)
class Curves:
    """Runs over the same periods. Two-dimensional arrays are runs × periods."""

    returns: Floats
    periods_per_year: float
    risk_free: Floats | float = 0.0
    """Per period: see `per_period`."""
    baseline: Floats | None = None
    """The returns that alpha and beta refer to."""
    traded: Floats | None = None
    """Traded value over the period's opening equity."""
    fees: Floats | None = None
    """Fees over the period's opening equity."""

    @classmethod
    def from_equity(
        cls,
        equity: ArrayLike,
        periods_per_year: float,
        *,
        risk_free: Floats | float = 0.0,
        baseline: Floats | None = None,
        traded: ArrayLike | None = None,
        fees: ArrayLike | None = None,
    ) -> Self:
        """From one curve or runs × values. `traded` and `fees` have the shape and units of `equity`."""
        values = np.atleast_2d(np.asarray(equity, dtype=float))

        def share(amounts: ArrayLike | None) -> Floats | None:
            return None if amounts is None else per_opening_value(np.atleast_2d(amounts)[:, 1:], values)

        return cls(returns_of(values), periods_per_year, risk_free, baseline, share(traded), share(fees))

    @property
    def periods(self) -> int:
        return int(self.returns.shape[1])

    @property
    def years(self) -> float:
        return self.periods / self.periods_per_year

    @property
    def excess(self) -> Floats:
        return self.returns - self.risk_free

    @property
    def log_returns(self) -> Floats:
        # Ruin has no logarithm; the nearest number above it leaves every metric the same to 15 digits.
        return np.asarray(np.log1p(np.maximum(self.returns, np.nextafter(-1.0, 0.0))))

    def ensemble(self) -> Self:
        """One curve that holds every run in equal shares, rebalanced each period."""

        def average(rows: Floats | None) -> Floats | None:
            return None if rows is None else rows.mean(axis=0, keepdims=True)

        returns = self.returns.mean(axis=0, keepdims=True)
        return replace(self, returns=returns, traded=average(self.traded), fees=average(self.fees))
