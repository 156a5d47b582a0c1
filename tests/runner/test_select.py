"""An ensemble that picks among its members as it goes."""

import numpy as np
import pandas as pd
import pytest

from retest import api
from retest.engine.evaluate import evaluate
from retest.engine.view import Actions
from retest.errors import BadInput
from support.markets import Deciding, bars_table, closes_table, day, random_market, task_for
from support.pipeline import STUDY, claim, edit, plan_of, planted_lab

MEMBERS = {
    f"only-{asset}": {"kind": "fixed-mix", "settings": {"weights": {f"S00{asset}": 1}}} for asset in "012"
}


def selecting(prices, **settings):
    select = {
        "deterministic": True,
        "settings": {"among": list(MEMBERS), "every": 10, "window": 10, **settings},
    }
    execution = {"fee": 0.001, "fill": "close"}
    task = task_for(prices, "select", 100, strategies={**MEMBERS, "select": select}, execution=execution)
    policy = task.kind.build(task)
    return task, evaluate(task, lambda on: policy, check=False).ledger, policy.picks


def gain_over_equal_weights(task, ledger):
    closes = task.market.close[99:]
    gains = ledger.returns - (closes[1:] / closes[:-1] - 1).mean(axis=1)
    return gains.mean() / gains.std() * len(gains) ** 0.5


def test_it_follows_a_leader_that_lasts_and_finds_none_in_noise():
    drift = np.repeat(np.eye(3)[[0, 1, 2, 0]] * 0.01, 100, axis=0)
    lasting = bars_table(drift + np.random.default_rng(0).normal(0, 0.005, drift.shape))
    assert gain_over_equal_weights(*selecting(lasting)[:2]) > 5
    task, ledger, _ = selecting(random_market(300, 3))
    assert abs(gain_over_equal_weights(task, ledger)) < 2.5
    assert evaluate(task).checks.look_ahead == "passed"


def test_it_trades_the_best_of_the_days_before_in_one_account():
    task, ledger, picks = selecting(random_market(200, 3), metric="total_return")
    closes, equity, held = task.market.close, 1e6, None
    for row in range(99, 199, 10):
        best = int(np.argmax(closes[row] / closes[row - 10]))
        assert picks[day(row)] == f"only-{best}"
        fee = 0 if best == held else 0.001 if held is None else 0.002
        equity, held = equity * (1 - fee) * closes[row + 10, best] / closes[row, best], best
    assert ledger.equity[-1] == pytest.approx(equity, rel=1e-4)


def test_no_pick_depends_on_the_block_that_it_trades():
    returns = np.random.default_rng(1).normal(0, 0.01, (130, 3))
    picks = selecting(bars_table(returns))[2]
    for asset in range(3):
        boosted = returns.copy()
        boosted[110:120, asset] += 0.2
        other = selecting(bars_table(boosted))[2]
        assert (other[day(109)], other[day(119)]) == (picks[day(109)], f"only-{asset}")


@pytest.mark.parametrize(("agent", "action"), [("ppo", [0, 0, 0, -5]), ("dqn", 64)])
@pytest.mark.parametrize("first_leader", [0, 1])
def test_members_that_act_and_members_that_give_weights_are_checked_together(agent, action, first_leader):
    """The agent holds all assets, so it is picked while the second leads."""
    drift = np.repeat(np.eye(3)[[first_leader, 1 - first_leader]] * 0.01, [125, 35], axis=0)
    prices = bars_table(drift + np.random.default_rng(0).normal(0, 0.001, drift.shape))
    settings = {"among": [agent, "only-0"], "every": 10, "window": 10, "metric": "total_return"}
    strategies = {agent: {}, "only-0": MEMBERS["only-0"], "select": {"settings": settings}}
    task = task_for(prices, "select", 100, strategies=strategies, train=[day(0), day(80)])

    def member(on):
        return Deciding(lambda view: Actions(np.array(action))) if on.name == agent else on.kind.build(on)

    checks = evaluate(task, lambda on: task.kind.choosing(on, member)).checks
    assert (checks.look_ahead, checks.flags) == ("passed", ())


AGENTS = """
a2c = { seeds = 3, controls = [], settings = { steps = 40, net_arch = [4], walk_forward = { every = 100, gap = 20, afresh = true } } }
ddpg = { seeds = 3, controls = [], settings = { steps = 20, net_arch = [4], learning_starts = 10 } }
select = { seeds = 2, settings = { among = ["a2c", "ddpg", "equal-weight"], every = 100, window = 20 } }
"""  # noqa: E501


@pytest.fixture
def lab(tmp_path):
    planted_lab(tmp_path, [claim("c", "beats", strategy="select", versus="equal-weight")], AGENTS)
    edit(plan_of(tmp_path), f"{day(399)}]", f"{day(379)}]")
    return tmp_path


def test_it_shares_its_members_policies_and_records_its_picks(lab):
    api.register(STUDY, lab=lab)
    outcome = api.run(STUDY, strategies=["select"], lab=lab)
    labels = ["train main/a2c seeds 0-2", "train main/ddpg seeds 0-2", "test main/select seeds 0-1"]
    assert ([label for label, _ in outcome.work], outcome.errors) == (labels, [])
    assert not any("train" in label for label, _ in api.run(STUDY, lab=lab).work)
    runs = {(run.key.strategy, run.key.seed): run for run in api.runs(STUDY, lab) if not run.key.variant}
    for seed in range(2):
        run = runs["select", seed]
        assert (list(run.record.picks), run.checks.look_ahead) == ([day(399), day(499)], "passed")
        name = run.record.picks[day(399)]
        member = runs.get((name, seed)) or runs[name, None]
        np.testing.assert_allclose(run.equity[:101], member.equity[:101])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"ddpg", "equal', '"dpg", "equal', "Did you mean 'ddpg'"),
        ('"ddpg", "equal', '"select", "equal', "cannot be a member"),
        ("select = { seeds = 2", "select = { seeds = 4", "`seeds` that 'a2c' has"),
        ("window = 20", "window = 21", f"End `train` by {day(378)}"),
        ("ddpg = {", "ddpg = { execution.max_exposure = 2,", "the same `execution`"),
    ],
)
def test_what_it_cannot_choose_fairly_is_refused(lab, old, new, message):
    edit(plan_of(lab), old, new)
    with pytest.raises(BadInput, match=message):
        api.register(STUDY, lab=lab)


def test_a_class_is_judged_by_its_latest_fit_that_saw_none_of_those_days():
    own = {"class": "support.user_code:BestInTraining", "walk_forward": {"every": 10, "window": 10}}
    strategies = {
        "own": {"kind": "custom", "deterministic": True, "settings": own},
        "select": {"deterministic": True, "settings": {"among": ["own", "cash"], "every": 10, "window": 10}},
        "cash": {},
    }
    # Each block's winner falls in the next, so the class wins only on the days that it was fitted to.
    returns = np.repeat(np.tile([[0.01, -0.01], [-0.01, 0.01]], (5, 1)), 10, axis=0)
    prices = bars_table(returns + np.random.default_rng(0).normal(0, 0.001, returns.shape))
    task = task_for(prices, "select", 50, strategies=strategies, train=[day(30), day(39)])
    task.kind.check(task)
    policy = task.kind.build(task)
    evaluate(task, lambda on: policy, check=False)
    assert list(policy.picks.values()) == ["cash"] * 5
    task = task_for(prices, "select", 50, strategies=strategies)
    with pytest.raises(BadInput, match="'own' is trained on days"):
        task.kind.check(task)


def choosing_at(risk_free, rates_from=0):
    """A day brings 0.02% ± 0.01% or 0.2% ± 1%. The dated rate is 10% until row 38, and then 0."""
    swing = np.tile([1, -1], 30)
    prices = closes_table(calm=np.cumprod(1.0002 + 1e-4 * swing), wild=np.cumprod(1.002 + 0.01 * swing))
    rates = pd.DataFrame({"date": prices["date"].unique(), "rate": np.where(np.arange(60) < 39, 10.0, 0)})
    members = {name: {"kind": "fixed-mix", "settings": {"weights": {name: 1}}} for name in ("calm", "wild")}
    select = {"deterministic": True, "settings": {"among": list(members), "every": 10, "window": 10}}
    plan = {"strategies": {**members, "select": select}, "execution": {"fee": 0, "fill": "close"}}
    task = task_for(prices, "select", 40, {"rates": rates[rates_from:]}, risk_free=risk_free, **plan)
    task.kind.check(task)
    return task


RATES = {"data": "rates", "column": "rate", "scale": 0.01}


@pytest.mark.parametrize(
    ("risk_free", "picks"), [(0, ["calm", "calm"]), (0.1, ["wild", "wild"]), (RATES, ["wild", "calm"])]
)
def test_its_sharpe_ratios_are_over_the_risk_free_rate_of_the_days_judged(risk_free, picks):
    task = choosing_at(risk_free)
    policy = task.kind.build(task)
    evaluate(task, lambda on: policy, check=False)
    assert list(policy.picks.values()) == picks
    assert evaluate(task).checks.look_ahead == "passed"


def test_a_rate_that_begins_only_with_the_test_is_refused():
    with pytest.raises(BadInput, match=f"does not cover {day(29)}"):
        choosing_at(RATES, rates_from=39)
