"""Baselines that estimate nothing."""

from typing import TYPE_CHECKING

import numpy as np

from retest.engine.market.prices import Market, read_market, tickers_of
from retest.engine.market.types import Bools, Floats, Tables
from retest.engine.market.universe import market_caps
from retest.engine.targets import target_weights
from retest.engine.view import View
from retest.engine.weights import normalised
from retest.errors import BadInput
from retest.spec.model import Text, key
from retest.spec.system import CAPS, CapsColumn, CapsLag, ExecutionChanges
from retest.strategies.baselines.baseline import Baseline, Rebalance, Rule

if TYPE_CHECKING:
    from retest.engine.task import Task


class Cash(Baseline):
    """Holds nothing."""

    @property
    def needs(self) -> ExecutionChanges:
        return {"start": "cash"}

    def weights(self, view: View) -> Floats:
        return np.zeros(len(view.tickers))


class EqualWeight(Baseline):
    """1/N in every tradable asset."""

    rebalance: Rebalance = "never"

    def rule(self, task: "Task") -> Rule:
        return lambda view: normalised(_eligible(self, task.market, view))


class FixedMix(Baseline):
    """The same weights at each rebalancing. What they leave is cash."""

    mix: dict[str, float] = key("By ticker, as fractions of equity.", alias="weights", min_length=1)
    rebalance: Rebalance = "monthly"

    def rule(self, task: "Task") -> Rule:
        try:
            (weights,) = target_weights(self.mix, task.market.tickers, task.execution())
        except ValueError as error:
            raise BadInput(f"Strategy {task.name!r}: {error}") from error
        return lambda view: weights


class MarketCap(Baseline):
    """Weights in proportion to market capitalisation."""

    rebalance: Rebalance = "monthly"
    data: Text = key(CAPS)
    column: CapsColumn = "market_cap"
    lag: CapsLag = 1

    def rule(self, task: "Task") -> Rule:
        caps = market_caps(task.market, task.tables, self.data, self.column, self.lag)
        caps = np.where(caps > 0, caps, 0)
        return lambda view: normalised(caps[view.day] * _eligible(self, task.market, view))


class Index(Baseline):
    """Buys and holds one series from another data set."""

    data: Text = key("The data set with its prices.")
    ticker: Text | None = key("Its ticker, if the data set has several.", None)

    def market(self, market: Market, tables: Tables, dividends: bool) -> Market:
        tickers = tickers_of(tables, self.data, [self.ticker] if self.ticker else None)
        if len(tickers) > 1:
            raise BadInput(f"Data set {self.data!r} has several tickers. Name the index with `ticker`.")
        return read_market(tables, self.data, tickers, dividends).on_days(market.dates)

    def check(self, task: "Task") -> None:
        for row in task.test:
            if not task.market.listed[row, 0]:
                raise BadInput(
                    f"Strategy {task.name!r}: {task.market.tickers[0]} has no price on "
                    f"{task.market.dates[row]}. Add index prices for the whole test window."
                )

    def weights(self, view: View) -> Floats:
        return np.ones(1)


def _eligible(baseline: Baseline, market: Market, view: View) -> Bools:
    """What is bought only once must include the assets that have no price yet."""
    return market.member[view.day] if baseline.period == "never" else view.tradable
