"""What the engine alone knows of a market: the prices at which decisions are filled and valued."""

from dataclasses import replace

import numpy as np

from retest.engine.market.prices import Market, returns_of
from retest.engine.market.turbulence import turbulence
from retest.engine.market.types import Bools
from retest.engine.volatility import VolatilityTarget
from retest.errors import BadInput
from retest.spec.system import Execution


class Quotes:
    """Row t of each array concerns the decision at the close of day t."""

    def __init__(
        self,
        market: Market,
        setup_market: Market,
        execution: Execution,
        training: Bools,
        periods_per_year: float,
    ) -> None:
        self.execution, self.periods_per_year = execution, periods_per_year
        if market.exit_after != execution.exit_after:
            market = replace(market, exit_after=execution.exit_after)
        self.tradable = market.tradable
        # Nothing is held before its first close, so any price will do there.
        self.marks = np.nan_to_num(market.last_close, nan=1.0)
        fills = market.close
        if execution.fill == "next-open":
            _require_opens(market)
            # Where a bar lacks its open, its close is the next price.
            fills = np.where(np.isnan(market.open), market.close, market.open)
        if execution.fill != "close":
            fills = np.vstack([fills[1:], market.close[-1:]])
        self.fills = np.where(np.isfinite(fills), fills, self.marks)
        self.listed = market.listed
        self.frozen = market.listed & np.isnan(fills)
        """Listed, but without a price to trade at."""
        self.leaving = ~(self.tradable | self.frozen)
        self.fillable = self.tradable & ~self.frozen
        self.due = self.fillable | (self.leaving & ~np.vstack([self.leaving[:1], self.leaving[:-1]]))
        """Whether an open order can be filled today, or its asset has just left."""
        self.regular = bool(self.fillable.all())
        """Whether every asset can be traded on every day, which spares each step some work."""
        self.halted = _turbulent(setup_market, execution, training) if execution.turbulence_rule else None
        targeted = execution.volatility_target
        self.volatility = VolatilityTarget(market, execution, periods_per_year) if targeted else None


def _require_opens(market: Market) -> None:
    lacking = np.isnan(market.open).all(axis=0) & market.quoted.any(axis=0)
    if lacking.any():
        raise BadInput(
            f"{market.tickers[lacking.argmax()]} has no opening prices, so orders cannot be filled at the "
            'next open. Add an `open` column or set `fill = "close"`.'
        )


def _turbulent(market: Market, execution: Execution, training: Bools) -> Bools:
    market, window = replace(market, exit_after=execution.exit_after), execution.turbulence_window
    values = market.listed_close if execution.turbulence_of == "prices" else returns_of(market.listed_close)
    since = int(training.argmax()) if execution.turbulence_history == "growing" else None
    index = turbulence(values, window, since)
    if np.isnan(index[training]).all():
        raise BadInput(
            f"The turbulence rule needs training days with {window} earlier returns, and there are none. "
            "Lower `turbulence_window` or add earlier prices."
        )
    usual = execution.turbulence_threshold or np.nanquantile(index[training], execution.turbulence_quantile)
    thresholds = np.full(len(index), usual, dtype=float)
    for day, threshold in sorted(execution.turbulence_schedule):
        thresholds[market.timeline.days >= np.datetime64(day)] = threshold
    return index >= thresholds
