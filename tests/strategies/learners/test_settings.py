"""No setting is accepted and then ignored, and the defaults are those of stable-baselines3."""

import inspect
from functools import cache

import numpy as np
import pytest
import stable_baselines3

from retest.errors import BadInput
from retest.spec.kinds import settings_class
from retest.strategies.learners.training import train
from support.learning import LEARNERS, ledger_in_test, problem, trained
from support.markets import SIGNAL

OTHER_VALUES = {
    "steps": 90,
    "episodes": 4,
    "epochs": 1,
    "net_arch": [5, 5],
    "normalize_observations": False,
    "clip_observations": 0.5,
    "learning_rate": 0.03,
    "gamma": 0.5,
    "n_steps": 12,
    "gae_lambda": 0.5,
    "ent_coef": 0.3,
    "vf_coef": 50,
    "max_grad_norm": 1e-7,
    "log_std_init": -1,
    "rms_prop_eps": 0.1,
    "use_rms_prop": False,
    "batch_size": 2,
    "n_epochs": 1,
    "clip_range": 0.001,
    "buffer_size": 6,
    "learning_starts": 20,
    "tau": 0.5,
    "train_freq": 3,
    "gradient_steps": 2,
    "action_noise": 0.5,
    "policy_delay": 3,
    "target_policy_noise": 0.01,
    "target_noise_clip": 0.01,
    "target_entropy": 30,
    "target_update_interval": 3,
    "exploration_fraction": 1,
    "exploration_initial_eps": 0.1,
    "exploration_final_eps": 0.9,
    "hidden_size": 5,
    "temperature": 0.1,
    "baseline": False,
    "features": ["signals.signal"],
    "relative_to_close": ["open"],
    "window": 2,
    "layers": 1,
    "target": "open-to-open",
    "loss": "mse",
    "rule": "risers",
    "hurdle": 0.5,
    "holdout": 0.3,
    "network": "mlp",
    "batches": "shuffled",
    "objective": "return",
    "costs": True,
    "scaled": True,
    "holdout_days": "random",
    "keep": "last",
    "noise": "ornstein-uhlenbeck",
    "precision": "bfloat16",
    "test_actions": "sampled",
}
# test_course.py and test_tuning.py show what these do.
ELSEWHERE = ("cohort", "selection", "patience", "walk_forward", "tuning")
BASE = {
    "direct": {"epochs": 12, "learning_rate": 0.3},
    "reinforce": {"baseline": True},
    "lstm": {"epochs": 6},
    "ddpg": {"action_noise": 0.1},
    "td3": {"action_noise": 0.1},
}


def defaults(kind):
    return settings_class(kind)().to_json()


def setting_names(kind):
    return settings_class(kind).model_fields.keys() - set(ELSEWHERE)


def other_value(kind, name):
    if name == "activation":
        return {"tanh": "relu", "relu": "tanh"}[defaults(kind)[name]]
    return not defaults(kind)[name] if name == "normalize_advantage" else OTHER_VALUES[name]


@cache
def outcome(kind, name=None):
    change = {} if name is None else {name: other_value(kind, name)}
    change = {"layers": 2} if (kind, name) == ("direct", "layers") else change
    features = [SIGNAL, {"name": "open", "scale": "none"}] if kind == "lstm" else [SIGNAL]
    scaling = {"volatility_target": 0.1, "volatility_scaling": "asset", "volatility_span": 5}
    execution = scaling if kind == "direct" else {}
    task = problem(kind, {**BASE.get(kind, {}), **change}, features=features, execution=execution)
    result = trained(task)
    return result.policy, ledger_in_test(task, result).equity.tobytes()


@pytest.mark.parametrize("kind", [kind for kind in LEARNERS if kind != "double-dqn"])
def test_each_setting_changes_the_result(kind):
    assert [name for name in sorted(setting_names(kind)) if outcome(kind, name) == outcome(kind)] == []


def test_double_dqn_has_the_settings_of_dqn_and_another_result():
    assert defaults("double-dqn") == defaults("dqn")
    assert outcome("double-dqn")[0] != outcome("dqn")[0]


@pytest.mark.parametrize("kind", ["a2c", "ppo", "ddpg", "td3", "sac", "dqn"])
def test_defaults_are_those_of_stable_baselines3(kind):
    algorithm, ours = getattr(stable_baselines3, kind.upper()), defaults(kind)
    theirs = {name: parameter.default for name, parameter in inspect.signature(algorithm).parameters.items()}
    theirs["action_noise"] = theirs.get("action_noise") or 0
    shared = ours.keys() & theirs.keys()
    assert len(shared) >= 8
    assert {name: ours[name] for name in shared} == {name: theirs[name] for name in shared}
    policy = algorithm("MlpPolicy", "CartPole-v1" if kind == "dqn" else "Pendulum-v1").policy
    assert policy.net_arch in (ours["net_arch"], dict.fromkeys(("pi", "vf"), ours["net_arch"]))
    assert policy.activation_fn.__name__.lower() == ours["activation"]


@pytest.mark.parametrize(
    ("kind", "settings", "setup", "message"),
    [
        ("dqn", {}, {"environment": {"kind": "shares"}}, "cannot take .* 'shares'"),
        ("sac", {}, {"environment": {"actions": "adjustments"}}, "cannot take .* 'adjustments'"),
        ("ppo", {}, {"environment": {"actions": "adjustments"}}, "cohort = 1"),
        ("ddpg", {"learning_starts": 30}, {}, "before it starts to learn"),
        ("ppo", {"selection": {"checkpoints": 2}}, {}, "Add `validation`"),
        ("ppo", {"selection": {"patience": 2}}, {}, "cannot run out"),
        ("reinforce", {}, {"environment": {"actions": "softmax"}}, "long-only weights"),
        ("reinforce", {}, {"execution": {"short": True}}, "long-only weights"),
        ("reinforce", {}, {"features": []}, "nothing to read"),
        ("reinforce", {"hidden_size": 1024}, {"environment": {"window": 1000}}, "shorter `episode_length`"),
        ("lstm", {}, {"features": []}, "nothing to forecast from"),
        ("lstm", {"features": ["rsi_14"]}, {}, "rsi_14"),
        ("lstm", {"relative_to_close": ["open"]}, {}, "does not read"),
        ("lstm", {"relative_to_close": ["open"]}, {"features": ["open"]}, 'scale = "none"'),
        ("lstm", {"holdout": 0}, {}, "Add `validation`"),
        ("lstm", {"holdout": 0.001}, {}, "0 held out"),
        ("direct", {}, {"features": []}, "nothing to read"),
        ("direct", {"costs": True, "batches": "shuffled"}, {}, "between one day and the next"),
        ("direct", {"scaled": True}, {}, "needs a `volatility_target`"),
        ("direct", {}, {"tickers": ["S000"]}, "nothing to learn"),
        ("direct", {}, {"execution": {"short": True}, "test_execution": {"short": False}}, "test forbids"),
        ("ddpg", {"noise": "ornstein-uhlenbeck"}, {}, "has no size"),
        ("ranker", {"estimator": "RandomForrestRegressor"}, {}, "Did you mean 'RandomForestRegressor'"),
        ("ranker", {"parameters": {"depth": 3}}, {}, "cannot be built: .*depth"),
        ("ranker", {"parameters": {"max_depth": -3}}, {}, "cannot be built: .*max_depth"),
        ("ranker", {"estimator": "LinearRegression", "parameters": {}}, {}, "deterministic = true"),
        ("ranker", {"estimator": "math:sqrt"}, {}, "no class with `fit`"),
        ("ranker", {"horizon": 70}, {}, "no training day"),
        ("ranker", {"walk_forward": {"every": 9, "budget": 2}}, {}, "in one go"),
        ("ranker", {}, {"features": []}, "nothing to rank by"),
    ],
)
def test_what_cannot_train_is_refused(kind, settings, setup, message):
    task = problem(kind, settings, **setup)
    for call in (task.kind.check, trained):
        with pytest.raises(BadInput, match=message):
            call(task)


def test_an_on_policy_agent_takes_discrete_actions_alone():
    task = problem("ppo", {"cohort": 1}, environment={"actions": "adjustments"})
    decisions = ledger_in_test(task, trained(task)).decisions
    assert set(np.unique(decisions)) <= set(range(70))


def test_the_cohort_groups_the_seeds():
    task = problem("a2c", {"cohort": 2})
    assert [result.record["cohort"] for result in train(task, task.kind, [0, 1, 2])] == [2, 2, 1]


@pytest.mark.parametrize("kind", LEARNERS)
def test_the_estimate_grows_with_the_work(kind):
    def seconds(seeds=1, **settings):
        task = problem(kind, settings)
        return task.kind.training_seconds(task, seeds)

    learner = problem(kind).kind
    assert 0 < seconds() < seconds(5) < seconds(5, **{learner.unit: 2 * learner.budget})
    assert seconds() < seconds(walk_forward={"every": 10})
