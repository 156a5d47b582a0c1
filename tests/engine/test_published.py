"""Figures that other people published, reproduced from plans."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from retest.engine.task import build_task
from retest.engine.view import Actions
from retest.spec.resolving import setup_from
from support.markets import ledger_of

WANG_ZHANG = {
    "prices": "us20_daily",
    "train": ["2000-01-01", "2018-12-31"],
    "test": ["2019-01-01", "2020-12-31"],
    "execution": {"fill": "next-open", "fee": 0.001},
    "baselines": ["equal-weight", "monthly", "inverse-volatility", "minimum-variance", "momentum", "trend"],
    "strategies": {"monthly": {"kind": "equal-weight", "settings": {"rebalance": "monthly"}}},
}


@pytest.fixture(scope="module")
def tables(shared):
    names = ["us20_daily", "us10_daily", "crypto20_daily", "crypto20_marketcap_monthly"]
    return {name: pd.read_csv(shared / "data" / f"{name}.csv.gz", parse_dates=["date"]) for name in names}


def run(tables, plan, name, decide=None):
    return ledger_of(build_task(setup_from(plan), name, tables), decide)


def headline(ledger):
    returns, equity = ledger.returns, ledger.equity
    return (
        returns.mean() / returns.std(ddof=1) * 252**0.5,
        (equity[-1] / equity[0]) ** (252 / len(returns)) - 1,
        (equity / np.maximum.accumulate(equity)).min() - 1,
    )


@pytest.mark.parametrize(
    ("name", "published"),
    {
        "monthly": (1.0420, 0.2668, -0.2953, -0.0148, -0.6294, 0.9578),
        "inverse-volatility": (1.0068, 0.2448, -0.2890, -0.0213, -0.7709, 0.9109),
        "minimum-variance": (0.8053, 0.1558, -0.2580, -0.0418, -0.7236, 0.6979),
        "momentum": (1.3076, 0.4859, -0.3040, 0.1046, 1.0308, 1.1862),
        "trend": (0.7358, 0.1128, -0.2015, -0.0525, -1.5403, 0.5803),
    }.items(),
)
def test_the_rl_pricing_labs_baselines(tables, name, published):
    ledger, benchmark = run(tables, WANG_ZHANG, name), run(tables, WANG_ZHANG, "equal-weight")
    fit = sm.OLS(ledger.returns, sm.add_constant(benchmark.returns)).fit(
        cov_type="HAC", cov_kwds={"maxlags": 5}
    )
    ours = (*headline(ledger), fit.params[0] * 252, fit.tvalues[0], fit.params[1])
    assert ours == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize(
    ("start", "returns", "published"),
    [("2019-01-01", 505, (1.1108, 0.2990, -0.2943)), ("2019-01-03", 504, (1.1049, 0.2966, -0.2939))],
)
def test_the_rl_pricing_labs_buy_and_hold(tables, start, returns, published):
    ledger = run(tables, {**WANG_ZHANG, "test": [start, "2020-12-31"]}, "equal-weight")
    assert len(ledger.returns) == returns
    assert headline(ledger) == pytest.approx(published, abs=5e-5)


def test_the_turbulence_rules_days_in_cash(tables):
    plan = {**WANG_ZHANG, "environment": {"kind": "shares"}, "test_execution": {"turbulence_rule": True}}
    ledger = run(tables, plan, None, lambda view: Actions(np.ones((1, 20))))
    unchanged = ledger.dates[1:][np.abs(ledger.returns) < 1e-9].astype(str).tolist()
    assert unchanged == ["2020-03-17", "2020-03-20", "2020-03-23", "2020-03-24", "2020-03-25"]


def aarnio(tables, fee):
    plan = {
        "prices": "us10_daily",
        "test": ["2020-01-01", "2024-12-31"],
        "execution": {"fill": "close", "fee": fee, "start": "equal-weight", "capital": 1},
        "strategies": {"equal-weight": {"settings": {"rebalance": "daily"}}},
    }
    return run(tables, plan, "equal-weight")


def test_aarnios_equal_weight_without_fees(tables):
    ledger = aarnio(tables, 0)
    sharpe, annual, drawdown = headline(ledger)
    assert len(ledger.returns) == 1258
    assert (ledger.equity[-1], sharpe) == pytest.approx((2.704, 1.106), abs=5e-4)
    assert (annual, drawdown) == pytest.approx((0.2205, -0.3065), abs=5e-5)


def test_aarnios_equal_weight_with_fees(tables):
    ledger = aarnio(tables, 0.001)
    assert ledger.equity[-1] == pytest.approx(2.670, abs=5e-4)
    assert headline(ledger)[1] == pytest.approx(0.2174, abs=5e-5)
    # The thesis also rebalances at the last close, which earns no return in the window.
    last_rebalance = 0.001 * np.abs(ledger.weights[-1] - 0.1).sum() * ledger.equity[-1]
    assert ledger.fees.sum() + last_rebalance == pytest.approx(0.02070, abs=5e-6)


def four_stocks(tables):
    return tables["us20_daily"].query("ticker in ['AAPL', 'JPM', 'MSFT', 'XOM']")


def held_through_2020(prices):
    return run({"p": prices}, {"prices": "p", "test": ["2019-01-01", "2020-12-31"]}, "equal-weight")


def test_a_stock_that_lacks_its_first_row_is_bought_a_day_later(tables):
    prices = four_stocks(tables)
    holed = prices[(prices["ticker"] != "AAPL") | (prices["date"] != "2019-01-02")]
    bars = holed.query("'2019' <= date < '2021'").assign(
        open=lambda t: t["open"] * t["adj_close"] / t["close"]
    )
    growth = bars.groupby("ticker")["adj_close"].last() / bars.groupby("ticker")["open"].first()
    # Three quarters pay their fee on the first day, and AAPL's quarter pays its own on the second.
    by_hand = (growth / [1.001, 1, 1, 1]).mean() / 1.00075
    assert held_through_2020(holed).equity[-1] / 1e6 == pytest.approx(by_hand, rel=1e-9)


def test_four_stocks_and_bitcoin_are_all_bought(tables):
    coin = tables["crypto20_daily"].query("ticker == 'BTC'")
    ledger = held_through_2020(pd.concat([four_stocks(tables), coin]))
    assert ledger.weights[2] == pytest.approx(np.full(5, 0.2), abs=0.015)


def test_yangs_turbulence_on_price_levels(shared):
    prices = pd.read_csv(shared / "data" / "more" / "dow30_daily.csv.gz", parse_dates=["date"])
    theirs = pd.read_csv(shared / "curves" / "yang-2020-turbulence.csv")["turbulence"].to_numpy()
    rule = {"turbulence_of": "prices", "turbulence_history": "growing", "turbulence_threshold": 96.08}
    plan = {
        "prices": "p",
        "dividends": False,
        "train": ["2009-01-01", "2015-09-30"],
        "test": ["2016-01-05", "2020-05-12"],
        "test_execution": {"turbulence_rule": True, **rule},
    }
    ledger = run({"p": prices[prices["date"] <= "2020-05-12"]}, plan, None, lambda view: {"AAPL": 1})
    in_cash, above = ledger.exposure[1:] == 0, theirs[-len(ledger.dates) : -1] >= 96.08
    assert (in_cash == above).mean() > 0.97
    assert in_cash.mean() == pytest.approx(0.54, abs=0.02)


def test_yangs_thresholds_by_quarter(shared):
    """The plan's schedule is what the authors' rule gives on their index, and our account follows it."""
    prices = pd.read_csv(shared / "data" / "more" / "dow30_daily.csv.gz", parse_dates=["date"])
    theirs = pd.read_csv(shared / "curves" / "yang-2020-turbulence.csv")["turbulence"].to_numpy()
    plan = tomllib.loads((Path(__file__).parents[2] / "claims/yang-2020/preregistration.toml").read_text())
    paper = {key: plan["setups"]["paper"][key] for key in ("dividends", "train", "test", "test_execution")}
    paper = json.loads(json.dumps(paper, default=str)) | {"prices": "p"}
    ledger = run({"p": prices[prices["date"] <= "2020-05-12"]}, paper, None, lambda view: {"AAPL": 1})
    above = []
    for start in range(len(theirs) - len(ledger.dates), len(theirs), 63):
        threshold = 96.08 if theirs[start - 126 : start - 63].mean() > 96.08 else 171.09
        above += list(theirs[start : start + 63] >= threshold)
    assert sum(above) == 421
    assert ((ledger.exposure[1:] == 0) == above[:-1]).mean() > 0.98
