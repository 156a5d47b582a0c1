"""Risk-free rates and factor returns, for each period that is traded."""

from collections.abc import Sequence

import numpy as np

from retest.base.timeline import Timeline
from retest.engine.market.tables import Dated, Grid
from retest.engine.market.types import Dates, Floats, Window
from retest.engine.market.windows import Span, span_of
from retest.engine.task import Task
from retest.errors import BadInput
from retest.spec.setup import Factors, RateSeries
from retest.stats.curves import per_period
from retest.stats.regression import FactorFit, factor_regression

_LONGEST_WAIT_FOR_A_RATE = np.timedelta64(31, "D")


def risk_free_returns(task: Task, windows: Sequence[Window | Span] = (), testing: bool = True) -> Floats:
    """Through `windows`, by default the test. Each period earns the rate known when it began."""
    dates, periods = task.market.dates, task.periods_per_year(testing)
    spans = [each if isinstance(each, Span) else span_of(dates, each) for each in windows or [task.test]]
    return np.concatenate([_earned(task, dates[first : last + 1], periods) for first, last in spans])


def _earned(task: Task, dates: Dates, periods: float) -> Floats:
    rate = task.setup.risk_free
    if not isinstance(rate, RateSeries):
        return np.full(len(dates) - 1, per_period(rate, periods))
    grid = _market_wide(task, rate.data)
    annual = Dated(grid.dates, grid.column(rate.column)).known_on(dates[:-1])[:, 0] * rate.scale
    if not np.isfinite(annual).all() or dates[-2] - grid.dates[-1] > _LONGEST_WAIT_FOR_A_RATE:
        raise BadInput(f"risk_free: {rate.data!r} does not cover {dates[0]} to {dates[-1]}. Add those days.")
    if (largest := np.abs(annual).max()) > 1:
        raise BadInput(
            f"risk_free: this gives a rate of {largest:.0%} a year. For percent, set scale = 0.01."
        )
    return per_period(annual, periods)


def factor_fit(task: Task, returns: Floats, risk_free: Floats) -> FactorFit | None:
    """The regression of the test's excess returns on the setup's factors, if it has any."""
    factors = task.setup.factors
    if factors is None:
        return None
    values, count = factor_returns(task, factors), len(factors.columns)
    excess = returns - (values[:, count] if factors.risk_free else risk_free)
    return factor_regression(excess, values[:, :count], list(factors.columns), task.periods_per_year())


def factor_returns(task: Task, factors: Factors) -> Floats:
    """Periods × the factors and then their own risk-free return; NaN in a period that the data lacks.

    Factors that come more often than the prices are compounded over each period.
    """
    grid, ours = _market_wide(task, factors.data), task.test_timeline
    columns = filter(None, (*factors.columns, factors.risk_free))
    values, theirs = np.hstack([grid.column(name) for name in columns]) * factors.scale, Timeline(grid.dates)
    found = np.full((len(ours) - 1, values.shape[1]), np.nan)
    if ours.spacing is not theirs.spacing and ours.periods_per_year > theirs.periods_per_year:
        raise BadInput(
            f"factors: {factors.data!r} has {theirs.describe()}, and the prices {ours.describe()}. "
            "Give factors that come at least as often as the prices."
        )
    periods, rows = ours.align(theirs)
    for at, (period, row) in enumerate(zip(periods, rows, strict=True)):
        if period and ours.spacing is theirs.spacing:
            found[period - 1] = values[row]
        elif at and periods[at - 1] == period - 1:
            found[period - 1] = (1 + values[rows[at - 1] + 1 : row + 1]).prod(axis=0) - 1
    return found


def _market_wide(task: Task, name: str) -> Grid:
    table = task.tables[name]
    if "ticker" in table and table["ticker"].nunique() > 1:
        raise BadInput(f"Data set {name!r} has tickers. Rates and factors need a table with one row a day.")
    return Grid({name: table.drop(columns="ticker", errors="ignore")}, name, [])
