"""Missing rows, long gaps, late listings and mixed calendars: every order is filled once it can be."""

import numpy as np
import pandas as pd
import pytest

from retest.engine.backtest import backtest
from retest.engine.view import Actions
from retest.strategies.imported import Decisions, replay
from support.markets import closes_table, day, ledger_of, long_table, random_market, task_for

NAN = np.nan
FREE = {"capital": 1000, "fee": 0, "fill": "close"}
FILLS = ["close", "next-open"]


def once(weights):
    return lambda view: None if view.step else weights


def run(prices, decide=None, **execution):
    name = None if decide else "equal-weight"
    return ledger_of(
        task_for(prices, name, 1, environment={"actions": "direct"}, execution={**FREE, **execution}), decide
    )


def test_an_unfilled_purchase_keeps_its_cash_and_disturbs_nothing_else():
    prices = closes_table(A=[10, 10, 20, 20], B=[10, NAN, 5, 10]).dropna()
    ledger = run(prices, fill="next-open", fee=0.01)
    each = 1000 / (1 + 0.01 / 2) / 2
    assert ledger.equity[-1] == pytest.approx(2 * each + 2 * each / 1.01)
    assert (ledger.trades.tolist(), ledger.flags) == ([0, 1, 1, 0], ())


def test_a_sale_that_had_to_wait_pays_for_the_purchase_that_waited_for_it():
    prices = closes_table(A=[10, 10, 10, 10], B=[10, NAN, 30, 30])
    ledger = run(prices, lambda view: [[0.5, 0.5], [1, 0], None][view.step])
    assert ledger.equity == pytest.approx([1000, 1000, 2000, 2000])
    assert ledger.weights[-2:].ravel() == pytest.approx([0.25, 0.75, 1, 0])


def test_a_new_target_replaces_an_open_order():
    prices = closes_table(A=[1] * 5, B=[1, NAN, NAN, 1, 1])
    ledger = run(prices, lambda view: [[0, 0], [0, 1], [0.5, 0], None][view.step])
    assert ledger.weights[-1] == pytest.approx([0.5, 0])


def test_a_holding_sold_in_a_long_gap_is_bought_back():
    prices = closes_table(A=[10, 10, 10, 10, 20, 20], B=[10, 10, NAN, NAN, 7, 7])
    ledger = run(prices, exit_after=1)
    # Had B stood still, it would now be a third.
    assert ledger.weights[-2:].ravel() == pytest.approx([1, 0, 2 / 3, 1 / 3])
    assert ledger.flags == ("unfilled-order",)


@pytest.mark.parametrize(("decide", "meanwhile"), [(None, 1), (once([0.5, 0.5]), 0.5)])
def test_a_late_listing_is_bought_when_it_lists(decide, meanwhile):
    ledger = run(closes_table(A=[1] * 4, B=[NAN, NAN, 5, 5]), decide)
    assert ledger.weights[-2:].ravel() == pytest.approx([meanwhile, 0, 0.5, 0.5])
    assert "unfilled-order" in ledger.flags


def test_an_order_for_an_asset_that_never_trades_again_is_flagged_and_its_cash_is_spread():
    prices = closes_table(A=[1] * 6, B=[1, *[NAN] * 5])
    short, long = (run(prices, fill="next-open", exit_after=days) for days in (2, 9))
    assert short.flags == long.flags == ("unfilled-order",)
    assert (short.weights[-1, 0], long.weights[-1, 0]) == pytest.approx((1, 0.5))


def test_a_bar_without_an_open_is_filled_at_its_close():
    prices = long_table(["A"], open=[10, NAN, NAN], close=[10, 20, 40])
    assert run(prices, fill="next-open").equity == pytest.approx([1000, 1000, 2000])


def test_share_orders_wait_for_a_price_and_a_forced_sale_is_bought_back():
    prices = closes_table(A=[1, NAN, 1, NAN, NAN, 2, 2], B=[1] * 7)
    environment = {"kind": "shares", "max_shares": 64}
    task = task_for(prices, None, 1, environment=environment, execution={**FREE, "exit_after": 1})
    ledger = ledger_of(task, lambda view: Actions(np.array([view.step == 1, 0])))
    assert 1000 - ledger.cash == pytest.approx([0, 0, 0, 64, 64, 0, 128])


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("seed", range(15))
def test_removing_rows_never_changes_what_buy_and_hold_ends_up_holding(seed, fill):
    rng = np.random.default_rng(seed)
    prices = random_market(40, 5, seed, volatility=0.002)
    missing = rng.random((40, 5)) < np.where(np.arange(40) < 8, 0.4, 0.05)[:, None]
    start = rng.integers(20)
    missing[start : start + rng.integers(12), rng.integers(1, 5)] = True
    missing[:, 0] = missing[-4:] = False
    whole, holed = (
        ledger_of(task_for(table, "equal-weight", 3, execution={"fill": fill}))
        for table in (prices, prices[~missing.ravel()])
    )
    assert holed.weights[-1] == pytest.approx(whole.weights[-1], abs=0.005)
    assert holed.cash.min() > -1e-6


def stocks_and_a_coin():
    """2015-08-01 is a Saturday."""
    stocks = random_market(200, 3)
    dates = pd.date_range(day(0), day(199))
    close = 100 * np.exp(np.random.default_rng(0).normal(0.001, 0.015, len(dates)).cumsum())
    coin = pd.DataFrame({"date": dates, "ticker": "COIN", "open": close, "close": close})
    return pd.concat([stocks, coin])


MIXED = stocks_and_a_coin()


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("start", ["2015-08-01", "2015-08-02", "2015-08-03"])
@pytest.mark.parametrize(
    ("kind", "settings", "keys"),
    [
        ("equal-weight", {}, {}),
        ("equal-weight", {"rebalance": "monthly"}, {"universe": {}}),
        ("inverse-volatility", {}, {}),
        ("minimum-variance", {"lookback": 60}, {}),
    ],
)
def test_assets_with_different_calendars_are_all_bought(kind, settings, keys, start, fill):
    own = {kind: {"settings": settings}}
    keys = {**keys, "train": [day(0), day(99)], "test": [start, day(199)], "execution": {"fill": fill}}
    ledger = ledger_of(task_for(MIXED, kind, strategies=own, **keys))
    assert ledger.weights[4:].min() > 0.05
    assert (ledger.exposure[4:].min() > 0.9, ledger.flags) == (True, ())


def test_turbulence_counts_assets_with_another_calendar():
    def index(prices):
        return task_for(prices, features=[{"name": "turbulence_30", "scale": "none"}]).features[0].values

    assert np.nanmean(index(MIXED)) > 2 * np.nanmean(index(MIXED[MIXED["ticker"] == "COIN"]))


@pytest.mark.parametrize(("fill", "final"), [("next-open", 1100), ("close", 1000)])
def test_weights_decided_on_a_saturday_trade_on_monday(fill, final):
    prices = long_table(["A"], open=[100, 100, 100, 110], close=[100, 100, 110, 110])
    task = task_for(prices, None, 1, execution={**FREE, "fill": fill})
    weights = pd.DataFrame({"A": [0.0, 1]}, index=pd.to_datetime(["2015-01-01", "2015-01-03"]))
    (ledger,) = backtest(task, replay(task, Decisions("weights", weights, "same-close")), task.test)
    assert (ledger.equity[-1], ledger.trades.tolist()) == (
        final,
        [0, 0, 1, 0] if final > 1000 else [0, 0, 0, 1],
    )


@pytest.mark.parametrize("fill", [*FILLS, "next-close"])
@pytest.mark.parametrize("seed", range(12))
def test_a_last_target_is_reached_through_any_gaps_and_then_left_alone(seed, fill):
    """Prices stand still, so the right holdings are the target itself."""
    rng = np.random.default_rng(seed)
    missing = rng.random((40, 6)) < 0.3
    for asset, start in enumerate(rng.integers(-8, 22, 6)):
        missing[max(start, 0) : max(start + rng.integers(12), 0), asset] = True
    missing[:, 0] = missing[-7:] = False
    prices = closes_table(**{f"S{asset}": np.full(40, 1.0 + asset) for asset in range(6)})[~missing.ravel()]
    short = bool(seed % 2)
    targets = rng.dirichlet(np.ones(7), 2)[:, :6] * (rng.choice([-1, 1], (2, 6)) if short else 1)
    execution = {"fill": fill, "exit_after": 3, "short": short, "leverage": 1 + seed % 3}
    ledger = run(prices, lambda view: {0: targets[0], 9: targets[1]}.get(view.step), **execution)
    assert ledger.weights[-1] == pytest.approx(targets[1] * execution["leverage"], abs=1e-9)
    assert ledger.exposure.max() <= execution["leverage"] + 1e-9
    assert not ledger.trades[-4:].any()


@pytest.mark.parametrize("kind", ["equal-weight", "market-cap"])
def test_a_baseline_follows_the_exit_after_of_the_test(kind):
    prices = closes_table(A=[10, 10, 11, 12, 13], B=[10, NAN, 20, 30, 40])
    caps = {"caps": prices[["date", "ticker"]].head(2).assign(market_cap=1.0)}
    settings = {"rebalance": "monthly"} | ({"data": "caps"} if kind == "market-cap" else {})
    plan = {"strategies": {kind: {"settings": settings}}, "test_execution": {"exit_after": 5}}
    strict, same = (
        ledger_of(task_for(prices, kind, 2, caps, execution={**FREE, "exit_after": days}, **plan))
        for days in (0, 5)
    )
    np.testing.assert_array_equal(strict.equity, same.equity)


@pytest.mark.parametrize(("trained", "tested", "weight"), [(0, 5, 0.5), (5, 0, 0)])
def test_a_universe_follows_the_exit_after_of_the_test(trained, tested, weight):
    """B misses a close three days before February. If that is an exit, it is too young to be a member."""
    prices = closes_table(A=[1] * 30, B=[*[1] * 19, NAN, *[1] * 10])
    plan = {"execution": {**FREE, "exit_after": trained}, "universe": {"min_history": 10}}
    like = task_for(prices, "equal-weight", 25, **plan)
    task = task_for(prices, "equal-weight", 25, test_execution={"exit_after": tested}, **plan)
    for each in (task, like.under(task.setup)):
        assert ledger_of(each).weights[-1, 1] == pytest.approx(weight)
        np.testing.assert_array_equal(each.cut().market.member, like.cut().market.member)
