"""Metrics of how a strategy traded."""

import numpy as np

from retest.stats.curves import Curves, Floats
from retest.stats.days import Days
from retest.stats.metrics.metric import LOWER, Metric, metric

SMALLEST_TRADE = 1e-9
"""As a share of equity. Anything less is rounding."""


@metric("turnover", "percent", LOWER, standard=True, needs="traded")
def turnover(curves: Curves, days: Days) -> Floats:
    """The mean of traded value over the period's opening equity."""
    assert curves.traded is not None
    return days.mean(curves.traded)


@metric("total cost", "percent", LOWER, standard=True, needs="fees")
def total_cost(curves: Curves, days: Days) -> Floats:
    """All fees over the starting capital."""
    assert curves.fees is not None
    opening = np.exp(curves.log_returns.cumsum(axis=1) - curves.log_returns)
    return days.mean(curves.fees * opening) * curves.periods


@metric("number of days with a trade", "count", LOWER, needs="traded")
def trade_days(curves: Curves, days: Days) -> Floats:
    """The periods in which anything was traded, beyond rounding."""
    assert curves.traded is not None
    return np.round(days.mean((curves.traded > SMALLEST_TRADE).astype(float)) * curves.periods)


trades = Metric("trades", "number of trades", "count", LOWER, None, standard=True, testable=False)
exposure = Metric("exposure", "exposure", "percent", LOWER, None, standard=True, testable=False)


@metric("number of days in cash", "count", LOWER, standard=True)
def cash_days(curves: Curves, days: Days) -> Floats:
    """The periods in which equity did not move."""
    return np.round(days.mean(curves.in_cash.astype(float)) * curves.periods)
