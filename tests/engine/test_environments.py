import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from retest.engine.backtest import backtest
from retest.engine.gym import make_env
from retest.engine.view import Actions
from retest.errors import BadInput
from retest.spec.system import Environment, Execution
from support.markets import Deciding, closes_table, day, ledger_of, ragged_market, random_market, task_for

PRICES = random_market(120)
RAGGED = ragged_market(150)


@pytest.mark.filterwarnings("error", "ignore:.*(normalized space|alternative render modes)")
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"environment": {"kind": "shares", "scale": "none"}},
        {"environment": {"actions": "direct", "episode_length": 10}, "execution": {"short": True}},
        {"environment": {"actions": "adjustments", "window": 5}, "universe": {"min_history": 5}},
    ],
)
def test_gymnasiums_checker_passes(keys):
    check_env(make_env(RAGGED, features=["return_1", "rsi_14"], **keys))


def test_a_standalone_environment_plays_the_test_window_like_a_backtest():
    keys = {"test": [day(80), day(119)], "features": ["return_1"], "environment": {"episode_length": 5}}
    env = make_env(PRICES, testing=True, **keys)
    (seen, _), ended = env.reset(), False
    while not ended:
        seen, _, _, ended, info = env.step(seen[:5])
    ledger = ledger_of(task_for(PRICES, None, 80, **keys), lambda view: Actions(view.observation[:, :5]))
    assert (str(info["date"]), info["equity"]) == (day(119), ledger.equity[-1])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(seen[:5])


def play(env, steps):
    actions = np.zeros((env.num_envs, *env.action_space.shape))
    return np.array([env.step(actions)[1] for _ in range(steps)])


def test_each_seed_has_its_own_episodes_whatever_its_company():
    task = task_for(PRICES, environment={"episode_length": 7})
    together, alone = task.training_env([3, 4]), task.training_env([4])
    together.reset(), alone.reset()
    rewards = play(together, 30)
    np.testing.assert_array_equal(rewards[:, 1], play(alone, 30)[:, 0])
    assert (rewards[:, 0] != rewards[:, 1]).any()


def test_a_pickled_environment_carries_on_mid_episode():
    env = task_for(RAGGED, environment={"episode_length": 7}, features=["macd"]).training_env([0, 1])
    env.reset(), play(env, 10)
    copy = pickle.loads(pickle.dumps(env))
    np.testing.assert_array_equal(play(copy, 30), play(env, 30))


@pytest.mark.parametrize(
    "episodes", [{}, {"episode_length": 6}, {"episode_length": 6, "episode_starts": "sequential"}]
)
def test_training_earns_every_training_return_and_no_other(episodes):
    task = task_for(
        PRICES, None, 40, train=[day(5), day(39)], validation=[[day(15), day(19)]], environment=episodes
    )
    env, earned = task.training_env([0]), set()
    env.reset()
    for _ in range(1500 if episodes else 60):
        earned.add(int(env.broker.days[0]) + 1)
        play(env, 1)
    assert earned == {*range(5, 15), *range(20, 40)}


def test_the_training_market_stops_at_the_end_of_training_or_at_until():
    task = task_for(RAGGED, None, 30, features=["return_1"])
    assert len(task.training_env([0]).broker.quotes.marks) == 30
    assert len(task.trained_on(day(0), day(99)).training_env([0]).broker.quotes.marks) == 100
    # One asset lists only after training, and keeps its slot.
    assert task.training_env([0]).observation_space == task.observation_space


def test_an_ended_episode_gives_its_last_observation_and_the_next_ones_first():
    env = task_for(
        closes_table(A=[10, 20, 30, 40, 50]), None, 3, environment={"kind": "shares"}
    ).training_env([0])
    env.reset(), play(env, 1)
    seen, _, ended, final = env.step(np.zeros((1, 1)))
    assert (ended[0], final[0, 1], seen[0, 1]) == (True, 30, 10)


def test_training_and_test_show_the_same_observation_on_the_same_day():
    features = [
        "macd",
        "cci_20",
        "dx_30",
        "volatility_5",
        {"name": "close", "scale": "last-close"},
        "turbulence_20",
    ]
    task = task_for(RAGGED, features=features, environment={"window": 3}, universe={"min_history": 5})
    env, seen = task.training_env([0]), []
    trained = [env.reset()] + [env.step(np.zeros((1, 7)))[0] for _ in range(60)]
    watcher = Deciding(lambda view: seen.append(view.observation) or Actions(np.zeros(7)))
    (span,) = task.training_spans()
    backtest(task, watcher, [day(span.first + 1), day(span.last)], testing=False)
    np.testing.assert_array_equal(seen[:61], trained)


def test_the_layout_gives_windows_divided_by_the_last_close():
    task = task_for(
        closes_table(A=[10, 20, 40, 80], B=[np.nan, 5, 4, 4]),
        None,
        3,
        environment={"window": 3, "actions": "direct"},
        features=[
            {"name": "close", "scale": "last-close"},
            {"name": "close", "scale": "window", "clip": 1.2},
        ],
    )
    seen = []
    ledger_of(task, lambda view: seen.append(view.observation[0]))
    history = task.layout.part(seen[0], "history")
    np.testing.assert_allclose(history[..., 0], [[0.25, 0.5, 1], [0, 1.25, 1]])
    np.testing.assert_allclose(history[..., 1], [[-1.069045, -0.267261, 1.2], [0, 1, -1]], rtol=1e-5)
    assert [task.layout.part(seen[0], block).tolist() for block in ("cash", "tradable")] == [[1], [1, 1]]


@pytest.mark.parametrize("environment", [{}, {"kind": "shares"}, {"actions": "direct"}])
def test_a_diverged_action_spoils_no_account(environment):
    task = task_for(PRICES, environment=environment)
    actions = np.full((2, *task.action_space.shape), 0.5)
    actions[0] = np.nan
    bad, good = backtest(task, Deciding(lambda view: Actions(actions)), task.test, accounts=2)
    assert np.isfinite(bad.equity).all()
    assert ("non-finite-action" in bad.flags, "non-finite-action" in good.flags) == (True, False)
    np.testing.assert_array_equal(good.equity, ledger_of(task, lambda view: Actions(actions[1])).equity)


def test_an_agent_that_was_trained_to_go_short_does_not_where_the_test_forbids_it():
    rules = {"execution": {"short": True, "fill": "close"}, "test_execution": {"short": False}}
    task = task_for(PRICES, environment={"actions": "direct"}, **rules)
    ledger = ledger_of(task, lambda view: Actions(np.array([0.5, -0.5, 0, 0])))
    np.testing.assert_array_equal(ledger.weights, ledger_of(task, lambda view: [0.5, 0, 0, 0]).weights)


def test_an_observation_past_the_limit_is_refused():
    task = task_for(random_market(12, 101), features=["close"] * 10, environment={"window": 1000})
    with pytest.raises(BadInput, match="1,010,102 values"):
        task.training_env([0])


TURBULENT = {"turbulence_rule": True, "turbulence_window": 20, "turbulence_quantile": 0.9}
TARGETED = {"volatility_target": 0.1}
REFUSING = {"max_turnover": 0.3, "infeasible": "refuse"}
# For each setting: another value, and the environment and execution in which it acts.
CHANGES = {
    "kind": ("shares", {}, {}),
    "actions": ("direct", {}, {}),
    "adjustment_order": ("tickers", {"actions": "adjustments"}, {}),
    "cash": (False, {}, {}),
    "logit_bound": (0.5, {}, {}),
    "max_shares": (10, {"kind": "shares"}, {}),
    "reward": ("return", {}, {}),
    "reward_scale": (2, {}, {}),
    "episode_length": (9, {}, {}),
    "episode_starts": ("sequential", {"episode_length": 9}, {}),
    "window": (2, {}, {}),
    "scale": ("none", {}, {}),
    "clip": (1, {}, {}),
    "capital": (5000, {"kind": "shares"}, {}),
    "start": ("equal-weight", {}, {}),
    "fill": ("close", {}, {}),
    "fee": (0.002, {}, {}),
    "slippage": (0.001, {}, {}),
    "leverage": (2, {}, {}),
    "max_exposure": (2, {"actions": "direct"}, {"short": True}),
    "short": (True, {"kind": "shares"}, {}),
    "borrow_fee": (0.1, {"kind": "shares"}, {"short": True}),
    "financing_rate": (0.1, {}, {"leverage": 2}),
    "max_weight": (0.3, {}, {}),
    "max_turnover": (0.3, {}, {}),
    "infeasible": ("refuse", {}, {"max_turnover": 0.3}),
    "refusal_reward": (-1, {}, REFUSING),
    "turbulence_rule": (False, {}, TURBULENT),
    "turbulence_quantile": (0.5, {}, TURBULENT),
    "turbulence_window": (30, {}, TURBULENT),
    "turbulence_threshold": (3, {}, TURBULENT),
    "turbulence_schedule": ([[day(60), 3]], {}, TURBULENT),
    "turbulence_of": ("prices", {}, TURBULENT),
    "turbulence_history": ("growing", {}, TURBULENT),
    "volatility_target": (0.2, {}, TARGETED),
    "volatility_scaling": ("asset", {}, TARGETED),
    "volatility_span": (20, {}, TARGETED),
    "volatility_max_exposure": (0.2, {}, TARGETED),
    "exit_after": (0, {}, {}),
}


def fingerprint(environment, execution):
    env = task_for(RAGGED, None, 140, environment=environment, execution=execution, features=["return_1"])
    env = env.training_env([0])
    rng, space = np.random.default_rng(0), env.action_space
    env.reset()
    steps = [
        env.step(rng.uniform(-1, 1, (1, *space.shape)) if space.shape else rng.integers(70, size=1))
        for _ in range(130)
    ]
    return [(seen.tolist(), rewards.tolist()) for seen, rewards, *_ in steps]


# `exempt_baselines` concerns baselines only, and is tested with the worked cases.
@pytest.mark.parametrize(
    "key",
    sorted({*Environment.model_fields, *Execution.model_fields} - {"exempt_baselines"}),
)
def test_every_setting_changes_the_result(key):
    value, environment, execution = CHANGES[key]
    if key in Environment.model_fields:
        changed = fingerprint({**environment, key: value}, execution)
    else:
        changed = fingerprint(environment, {**execution, key: value})
    assert changed != fingerprint(environment, execution)


def test_baselines_run_without_torch():
    code = (
        "import sys, retest.strategies.baselines.risk, retest.engine.evaluate; print('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
