"""Risk, and return for the risk taken. Excess returns are r less the risk-free rate."""

import numpy as np

from retest.stats.curves import Curves, Floats, ratio
from retest.stats.days import Days, mean_and_sd, mean_and_sd_where
from retest.stats.metrics.growth import annual_return, annual_return_arithmetic
from retest.stats.metrics.metric import LOWER, metric


def _losses(curves: Curves) -> Floats:
    return np.minimum(curves.returns, 0.0)


@metric("volatility", "percent", LOWER, standard=True)
def volatility(curves: Curves, days: Days) -> Floats:
    """sd of r (ddof 1) × √A."""
    return mean_and_sd(curves.returns, days)[1] * curves.root_year


@metric("Sharpe ratio", "ratio", standard=True, no_edge=0)
def sharpe(curves: Curves, days: Days) -> Floats:
    """mean / sd of excess returns × √A (Sharpe, 1994)."""
    return sharpe_per_period(curves, days) * curves.root_year


@metric("Sharpe ratio (compounded return)", "ratio", no_edge=0, variant_of="sharpe")
def sharpe_geometric(curves: Curves, days: Days) -> Floats:
    """(annual return − the annual risk-free rate) / volatility."""
    cash = Curves(np.broadcast_to(curves.risk_free, (1, curves.periods)), curves.periods_per_year)
    return ratio(annual_return(curves, days) - annual_return(cash, days), volatility(curves, days))


@metric("Sharpe ratio (not annualised)", "ratio", no_edge=0, variant_of="sharpe")
def sharpe_per_period(curves: Curves, days: Days) -> Floats:
    """mean / sd of excess returns."""
    return ratio(*mean_and_sd(curves.excess, days))


@metric("downside risk", "percent", LOWER, standard=True)
def downside_risk(curves: Curves, days: Days) -> Floats:
    """√mean(min(r, 0)²) × √A, over all periods."""
    return np.sqrt(days.mean(_losses(curves) ** 2)) * curves.root_year


@metric("Sortino ratio", "ratio", standard=True, no_edge=0)
def sortino(curves: Curves, days: Days) -> Floats:
    """mean r × A / downside risk, as in empyrical."""
    return ratio(annual_return_arithmetic(curves, days), downside_risk(curves, days))


@metric("Sortino ratio (losing days)", "ratio", no_edge=0, variant_of="sortino")
def sortino_losing_days(curves: Curves, days: Days) -> Floats:
    """The Sortino ratio with the mean square taken over losing periods only."""
    return np.asarray(sortino(curves, days) * np.sqrt(days.mean((curves.returns < 0).astype(float))))


@metric("Sortino ratio (sd of losses)", "ratio", no_edge=0, variant_of="sortino")
def sortino_losing_sd(curves: Curves, days: Days) -> Floats:
    """The Sortino ratio with the sd (ddof 1) of the losing periods' returns."""
    risk = mean_and_sd_where(curves.returns, curves.returns < 0, days)[1] * curves.root_year
    return ratio(annual_return_arithmetic(curves, days), risk)


@metric("maximum drawdown", "percent", standard=True, path_dependent=True)
def max_drawdown(curves: Curves, days: Days) -> Floats:
    """The deepest fall from a peak, as a negative fraction. The first value is a peak."""
    return np.expm1(days.deepest_fall(curves.log_returns))


@metric("Calmar ratio", "ratio", standard=True, no_edge=0, path_dependent=True)
def calmar(curves: Curves, days: Days) -> Floats:
    """annual return / |maximum drawdown|."""
    return ratio(annual_return(curves, days), -max_drawdown(curves, days))


@metric("Omega ratio", "ratio", standard=True, no_edge=1)
def omega(curves: Curves, days: Days) -> Floats:
    """The sum of gains over the sum of losses (Keating and Shadwick, 2002, at a threshold of 0)."""
    return ratio(days.mean(np.maximum(curves.returns, 0.0)), -days.mean(_losses(curves)))


@metric("tail ratio", "ratio", standard=True, no_edge=1)
def tail_ratio(curves: Curves, days: Days) -> Floats:
    """|95th percentile / 5th percentile| of r, as in empyrical."""

    def of_rows(returns: Floats) -> Floats:
        return ratio(*np.abs(np.percentile(returns, [95, 5], axis=1)))

    return days.each(of_rows, curves.returns)


@metric("stability", "ratio", standard=True, path_dependent=True)
def stability(curves: Curves, days: Days) -> Floats:
    """R² of cumulative log returns on time, as in empyrical."""
    time = np.arange(curves.periods) - (curves.periods - 1) / 2

    def of_rows(log_returns: Floats) -> Floats:
        level = log_returns.cumsum(axis=1)
        return ratio(level @ time / curves.periods, level.std(axis=1) * time.std()) ** 2

    return days.each(of_rows, curves.log_returns)


@metric("certainty equivalent", "percent", no_edge=0)
def certainty_equivalent(curves: Curves, days: Days) -> Floats:
    """The certainty equivalent of one period × A."""
    return certainty_equivalent_per_period(curves, days) * curves.periods_per_year


@metric("certainty equivalent (not annualised)", "percent", no_edge=0, variant_of="certainty_equivalent")
def certainty_equivalent_per_period(curves: Curves, days: Days) -> Floats:
    """mean − variance / 2 of excess returns: a risk aversion of 1 (DeMiguel, Garlappi and Uppal, 2009)."""
    mean, sd = mean_and_sd(curves.excess, days)
    return mean - sd**2 / 2
