from itertools import combinations

import numpy as np
import pytest

from retest.engine.market.prices import read_market
from retest.records.run import Run, RunKey, SampledWeights
from retest.runner.random_portfolios import asset_gains, random_portfolios
from retest.stats.curves import Curves
from support.markets import random_market


def dealt(turnover, fee=0.0):
    """The market's closes, and random portfolios like a run that holds three of its eight assets."""
    table = random_market(days=200, assets=8)
    market = read_market({"p": table}, "p", sorted(set(table.ticker)), dividends=True)
    weights = SampledWeights(assets=market.tickers[:3], rows=(1,), values=((1 / 3,) * 3,))
    run = Run(RunKey("main", "ours"), "run", 1, dates=market.dates, weights=weights)
    traded = np.r_[1, np.full(198, turnover)][None]
    own = Curves(np.zeros((1, 199)), 252, traded=traded, fees=np.full((1, 199), fee))
    return market.close, random_portfolios([run], market, own, ["total_return", "turnover"])


def test_portfolios_that_never_trade_are_those_of_every_choice_of_three_assets():
    close, found = dealt(turnover=0)
    every = [np.mean(choice) - 1 for choice in combinations(close[-1] / close[0], 3)]
    draws = found.metrics["total_return"]
    assert (found.effective_holdings, found.redrawn_every, list(found.metrics)) == (3, 199, ["total_return"])
    assert (draws.percentiles[0], draws.percentiles[-1]) == pytest.approx((min(every), max(every)), abs=1e-3)
    assert (draws.mean, draws.sd) == pytest.approx((np.mean(every), np.std(every)), abs=0.1 * np.std(every))


def test_portfolios_are_dealt_anew_as_often_as_gives_the_turnover():
    # A new choice of three in eight shares 3/8 of the old one, so it trades 2 × 5/8 of the equity.
    assert dealt(turnover=0.125)[1].redrawn_every == 10


def test_portfolios_pay_the_runs_costs():
    free, charged = (dealt(0.1, fee)[1].metrics["total_return"].mean for fee in (0, 0.001))
    assert 1 + charged == pytest.approx((1 + free) * 0.999**199, rel=1e-3)


def test_the_assets_gains_add_up_to_the_returns_above_the_average_asset():
    random = np.random.default_rng(0)
    prices, weights = np.exp(random.normal(0, 0.02, (50, 4)).cumsum(axis=0)), random.dirichlet(np.ones(4), 50)
    returns = prices[1:] / prices[:-1] - 1
    above = sum(weights[t] @ returns[t] - returns[t].mean() for t in range(49))
    assert asset_gains(weights, prices).sum() == pytest.approx(above)
