"""Small cases with answers worked by hand."""

import numpy as np
import pytest

from retest.engine.gym import make_env
from retest.engine.view import Actions
from retest.errors import BadInput
from support.markets import closes_table, day, ledger_of, long_table, task_for

NAN = np.nan
FREE = {"capital": 1000, "fee": 0, "fill": "close"}
SHARES = {"kind": "shares", "max_shares": 64}


def run(prices, decide, name=None, **execution):
    task = task_for(prices, name, 1, environment={"actions": "direct"}, execution={**FREE, **execution})
    return ledger_of(task, decide)


def run_orders(prices, orders, **execution):
    task = task_for(prices, None, 1, environment=SHARES, execution={**FREE, **execution})
    return ledger_of(task, lambda view: Actions(np.array(orders[view.step]) / 64))


def once(weights):
    return lambda view: None if view.step else weights


@pytest.mark.parametrize(("fill", "value"), [("next-open", 1055), ("close", 1105)])
def test_orders_fill_at_the_next_open_or_the_close(fill, value):
    prices = long_table(["A"], open=[90, 110], close=[100, 121])
    assert run_orders(prices, [[5]], fill=fill).equity.tolist() == [1000, value]


def test_orders_are_cut_to_cash_and_holdings_fee_included():
    ledger = run_orders(closes_table(A=[100, 100, 100]), [[10], [-20]], fee=0.001)
    assert ledger.cash == pytest.approx([1000, 99.10, 998.20])
    assert ledger.traded == pytest.approx([0, 900, 900])


def test_sales_come_first_then_purchases_from_the_largest_down():
    prices = closes_table(A=[100] * 3, B=[300] * 3, C=[40] * 3)
    ledger = run_orders(prices, [[10, 0, 0], [-10, 6, 5]])
    # B takes 900 of the 1000 that A brought, and C fits twice into the rest.
    assert ledger.weights[-1] == pytest.approx([0, 0.9, 0.08])


def test_a_fraction_of_a_share_is_not_ordered():
    assert run_orders(closes_table(A=[10, 10, 10]), [[2.9], [-1.9]]).cash.tolist() == [1000, 980, 990]


def test_the_cash_leg_pays_no_fee():
    assert run(closes_table(A=[50, 50]), once([1]), fee=0.001).equity[-1] == pytest.approx(1000 / 1.001)


def test_turnover_is_from_drifted_weights():
    prices = closes_table(A=[100, 200, 200], B=[100, 100, 100])
    ledger = run(prices, lambda view: [0.5, 0.5], fee=0.001, start="equal-weight")
    assert ledger.traded == pytest.approx([0, 0, 500])
    assert ledger.fees == pytest.approx([0, 0, 0.5])
    assert ledger.trades.tolist() == [0, 0, 2]


def test_buy_and_hold_against_daily_rebalancing():
    prices = closes_table(A=[100, 200, 100], B=[100, 100, 100])
    assert run(prices, None, "equal-weight").equity == pytest.approx([1000, 1500, 1000])
    assert run(prices, lambda view: {"A": 0.5, "B": 0.5}).equity[-1] == pytest.approx(1125)


def test_a_reset_starts_afresh():
    env = make_env(closes_table(A=[10, 20, 30]), environment=SHARES, execution=FREE)
    env.reset()
    ends = [env.step(np.ones(1))[3] for _ in range(2)]
    assert ends == [False, True]
    assert env.reset()[0].tolist() == [1000, 10, 0]


def test_open_prices_are_adjusted_once():
    prices = long_table(["A"], open=[100, 100], close=[100, 100], adj_close=[50, 50])
    assert run(prices, once([1]), fill="next-open").equity.tolist() == [1000, 1000]


def test_a_dividend_is_earned():
    prices = long_table(["A"], close=[100, 98], adj_close=[98, 98])
    assert run(prices, once([1])).equity == pytest.approx([1000, 1000])


def test_an_asset_is_untradable_before_its_first_price():
    ledger = run(closes_table(A=[10, 11, 12], B=[NAN, 20, 22]), lambda view: [0.5, 0.5])
    assert ledger.equity == pytest.approx([1000, 1050, 1050 * (12 / 11 + 1.1) / 2])
    assert "untradable-target" in ledger.flags


def test_a_vanished_asset_is_sold_at_its_last_price_and_spread_over_the_rest():
    prices = closes_table(A=[10] * 5, B=[10] * 5, C=[10, 10, NAN, NAN, NAN])
    ledger = run(prices, once([0.6, 0.2, 0.2]), exit_after=1)
    assert ledger.traded == pytest.approx([0, 1000, 0, 0, 400])
    assert ledger.weights[-1] == pytest.approx([0.75, 0.25, 0])


def test_slippage_is_a_cost_like_the_fee():
    ledger = run(closes_table(A=[50, 50]), once([1]), fee=0.001, slippage=0.002)
    assert ledger.equity[-1] == pytest.approx(1000 / 1.003)


def test_leverage_doubles_the_return_and_pays_for_the_loan():
    ledger = run(closes_table(A=[100, 110]), once([1]), leverage=2, financing_rate=0.252)
    assert ledger.equity[-1] == pytest.approx(1200 - 1)


def test_a_short_gains_from_a_fall_and_pays_to_borrow():
    ledger = run(closes_table(A=[100, 90]), once([-1]), short=True, borrow_fee=0.252)
    assert ledger.equity[-1] == pytest.approx(1100 - 0.9)


def test_share_orders_may_go_short_or_borrow_within_buying_power():
    prices = closes_table(A=[100, 100])
    assert run_orders(prices, [[-30]], short=True).weights[-1] == pytest.approx([-1])
    assert run_orders(prices, [[30]], leverage=2).weights[-1] == pytest.approx([2])


def test_a_ruined_account_stops_and_is_flagged():
    ledger = run(closes_table(A=[100, 40, 400, 800]), lambda view: [1], leverage=2)
    assert ledger.equity == pytest.approx([1000, 1e-6, 1e-6, 1e-6])
    assert "ruined" in ledger.flags


def test_a_projected_target_moves_as_far_as_the_turnover_cap_allows():
    prices = closes_table(A=[1, 1], B=[1, 1])
    ledger = run(prices, once([1, 0]), start="equal-weight", max_turnover=0.3)
    assert ledger.weights[-1] == pytest.approx([0.65, 0.35])


@pytest.mark.parametrize(("cash", "weights"), [(True, [0.5, 0.15, 0.05]), (False, [0.5, 0.375, 0.125])])
def test_weight_above_the_cap_goes_to_cash_if_cash_may_be_held(cash, weights):
    prices = closes_table(A=[1, 1], B=[1, 1], C=[1, 1])
    task = task_for(prices, None, 1, environment={"cash": cash}, execution={**FREE, "max_weight": 0.5})
    assert ledger_of(task, once([0.8, 0.15, 0.05])).weights[-1] == pytest.approx(weights)


def test_a_refused_action_trades_nothing_and_earns_the_penalty():
    env = make_env(
        closes_table(A=[1, 1, 1], B=[1, 1, 1]),
        environment={"actions": "direct", "cash": False},
        execution={**FREE, "start": "equal-weight", "max_turnover": 0.3, "infeasible": "refuse"},
    )
    env.reset()
    for action, weights, reward in [([0.7, 0.3], [0.5, 0.5], -10), ([0.6, 0.4], [0.6, 0.4], 0)]:
        seen, earned, *_ = env.step(np.array(action))
        assert (*env.layout.part(seen, "holdings"), earned) == pytest.approx((*weights, reward))


@pytest.mark.parametrize(
    ("reward", "value"), [("log-return", np.log(1.1)), ("return", 0.1), ("value-change", 100)]
)
def test_rewards(reward, value):
    environment = {"reward": reward, "reward_scale": 3, "cash": False}
    env = make_env(closes_table(A=[100, 110]), environment=environment, execution=FREE)
    env.reset()
    assert env.step(np.zeros(1))[1] == pytest.approx(3 * value)


def test_rules_bind_baselines_only_as_the_plan_says():
    prices = closes_table(A=[100, 110])

    def final(**keys):
        return ledger_of(task_for(prices, "equal-weight", 1, **keys)).equity[-1]

    assert final(execution={**FREE, "leverage": 2, "max_weight": 0.5}) == pytest.approx(1100)
    assert final(execution={**FREE, "leverage": 2, "exempt_baselines": False}) == pytest.approx(1200)
    own = {"equal-weight": {"execution": {"max_weight": 0.5}}}
    assert final(execution=FREE, strategies=own) == pytest.approx(1050)


def test_test_execution_acts_in_the_test_only_and_yields_to_a_strategys_own():
    own = {"ppo": {"execution": {"fee": 0.03}}}
    keys = {"test_execution": {"fee": 0.02, "fill": "close"}, "strategies": own}
    task = task_for(closes_table(A=[1] * 9), "ppo", **keys)
    assert [task.execution(testing).fill for testing in (False, True)] == ["next-open", "close"]
    assert task.execution().fee == 0.03


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([0.5], r"shape \(1,\)"),
        ([0.5, NAN], "weight of B is nan"),
        ([0.5, -0.5], "short = true"),
        ([50, 50], "sum to 100"),
        ({"Z": 1}, "no prices for Z"),
        ("all in", "could not convert"),
    ],
)
def test_unusable_weights_are_refused_with_the_date(weights, message):
    with pytest.raises(BadInput, match=f"{day(0)}.*{message}"):
        run(closes_table(A=[1, 1], B=[1, 1]), once(weights))


def test_rounded_weights_are_scaled_to_fit():
    ledger = run(closes_table(A=[1, 1], B=[1, 1]), once([0.5001, 0.5001]))
    assert ledger.weights[-1] == pytest.approx([0.5, 0.5], abs=1e-12)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test": [day(1), day(30)]}, "runs past the prices"),
        ({"test": [day(0), day(2)]}, "needs a close before it"),
        ({"tickers": ["A", "Z"]}, "no prices for Z"),
        ({"execution": {"fill": "next-open"}}, "no opening prices"),
        ({"execution": {**FREE, "short": True}}, "cannot go short"),
        ({"execution": {**FREE, "max_weight": 0.5}, "environment": SHARES}, "do not bind"),
        ({"execution": {**FREE, "turbulence_rule": True}}, "252 earlier returns"),
        ({"execution": {**FREE, "fee": 0.1, "leverage": 10}}, "whole account"),
        ({"execution": FREE, "universe": {}}, "no tradable asset"),
    ],
)
def test_setups_that_cannot_run_are_refused(keys, message):
    with pytest.raises(BadInput, match=message):
        ledger_of(task_for(long_table(["A"], close=[1, 2, 3]), None, 1, **keys), once([1]))


def test_an_index_under_the_turbulence_rule_leaves_when_the_setups_assets_are_turbulent():
    """The assets jump at row 12, and the index at row 16."""
    calm, rows = np.tile([100.0, 101], 10), np.arange(20)
    prices, index = (closes_table(A=calm * np.where(rows < jump, 1, 2)) for jump in (12, 16))
    rule = {"turbulence_rule": True, "turbulence_window": 4, "turbulence_threshold": 50}
    plan = {
        "strategies": {"index": {"settings": {"data": "index"}}},
        "execution": {**FREE, **rule, "exempt_baselines": False},
    }
    ledger = ledger_of(task_for(prices, "index", 10, {"index": index}, **plan))
    assert ledger.dates[1:][ledger.exposure[1:] == 0].astype(str).tolist() == [day(13)]
