"""The arithmetic of the learners that stable-baselines3 lacks, each against an independent route."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.linear_model import Ridge
from stable_baselines3.common.logger import Logger
from torch import nn

from retest.engine.backtest import backtest
from retest.engine.market.windows import Span
from retest.lockstep import onednn
from retest.lockstep.double_dqn import DoubleDQN
from retest.strategies.learners.forecast_data import examples_of
from retest.strategies.learners.neural.forecaster import ForecastRule
from retest.strategies.learners.neural.gru import last_states
from retest.strategies.learners.neural.reinforce import (
    ReinforceTrainer,
    draw_log_weights,
    log_density,
    returns_to_go,
)
from retest.strategies.learners.policy import load
from retest.strategies.learners.training import train
from support.learning import VALIDATION, ledger_in_test, problem, trained
from support.markets import SIGNAL, Deciding, day, planted_edge


def test_double_dqn_values_the_online_pick_with_the_target_network():
    model = DoubleDQN("MlpPolicy", "CartPole-v1", learning_starts=100, gamma=0.9, seed=0)
    model.set_logger(Logger(None, []))
    model.learn(40)
    model.q_net_target.load_state_dict({name: -values for name, values in model.q_net.state_dict().items()})
    batch = model.replay_buffer.sample(32)
    model.replay_buffer.sample = lambda *_, **__: batch
    online, target = copy.deepcopy(model.q_net).requires_grad_(False), model.q_net_target
    double, plain = [], []
    for now, action, later, done, reward in zip(*batch[:5], strict=True):
        values = target(later[None])[0].detach()
        for losses, value in ((double, values[online(later[None]).argmax()]), (plain, values.max())):
            error = abs(float(online(now[None])[0, action] - reward - (1 - done) * 0.9 * value))
            losses.append(error**2 / 2 if error < 1 else error - 0.5)
    model.train(1, 32)
    assert model.logger.name_to_value["train/loss"] == pytest.approx(np.mean(double), rel=1e-5)
    assert np.mean(double) != pytest.approx(np.mean(plain), rel=1e-3)
    assert model.q_net_target is target


def test_returns_to_go():
    assert returns_to_go(np.array([1.0, 2, 4]), 0.5).tolist() == [3, 4, 4]


def test_the_masked_density_is_scipys():
    random = np.random.default_rng(0)
    for _ in range(20):
        shapes, allowed = random.uniform(0.3, 5, 6), random.permutation(6) < random.integers(2, 7)
        logs = draw_log_weights(shapes, allowed, random)
        ours = log_density(*(torch.tensor(part)[None] for part in (shapes, logs, allowed)))
        assert float(ours) == pytest.approx(stats.dirichlet.logpdf(np.exp(logs[allowed]), shapes[allowed]))


def test_draws_follow_the_dirichlet_distribution():
    random, shapes, allowed = np.random.default_rng(0), np.array([0.2, 9, 1, 3]), np.array([1, 0, 1, 1], bool)
    draws = np.exp([draw_log_weights(shapes, allowed, random) for _ in range(2000)])
    for slot in np.flatnonzero(allowed):
        assert stats.kstest(draws[:, slot], stats.beta(shapes[slot], 4.2 - shapes[slot]).cdf).pvalue > 0.01
    assert np.isfinite(draw_log_weights(np.full(4, 1e-3), allowed, random)).all()


@pytest.mark.parametrize("wide", {False, onednn.IS_WIDE})
@pytest.mark.parametrize(
    ("count", "days", "channels", "size"), [(1, 1, 1, 1), (7, 60, 4, 32), (1001, 3, 2, 5)]
)
def test_the_gru_that_trains_has_the_states_and_gradients_of_torchs(
    count, days, channels, size, wide, monkeypatch
):
    monkeypatch.setattr(onednn, "IS_WIDE", wide)
    torch.manual_seed(0)
    gru, windows = nn.GRU(channels, size, batch_first=True), 2 * torch.randn(count, days, channels)
    slopes, results = torch.randn(count, size) / count, []
    for states in (last_states(gru, windows), gru(windows)[1][0]):
        results.append([states, *torch.autograd.grad(states, list(gru.parameters()), slopes)])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-6)


def test_reinforce_reads_an_episode_as_a_backtest_shows_it_day_by_day():
    task, seen = problem("reinforce", environment={"window": 5}), []
    backtest(task, Deciding(lambda view: seen.append(view.observation[0])), [day(11), day(20)])
    at_once = ReinforceTrainer(task, task.kind, 0, "cpu")._observations(Span(10, 20))
    np.testing.assert_array_equal(
        *(task.layout.part(np.array(rows), "history") for rows in (seen, at_once.numpy()))
    )


@pytest.mark.parametrize(("target", "delay"), [("close", 0), ("open-to-open", 1)])
@pytest.mark.parametrize("holdout", [0, 0.25])
def test_no_fitted_target_touches_a_held_out_day(target, delay, holdout):
    task = problem("lstm", {"target": target, "holdout": holdout}, validation=VALIDATION)
    examples = examples_of(task, task.kind)
    validation = {*range(20, 30), *range(50, 60)}
    held_out = set(range(40, 50)) if holdout else validation
    for pairs, days in (
        (examples.fitted, set(range(60)) - validation - held_out),
        (examples.held_out, held_out),
    ):
        assert set(pairs[:, 0]) == {row for row in range(60) if {row + 1, row + 1 + delay} <= days}
    prices = task.market.open if delay else task.market.close
    assert examples.batch(np.array([[7, 2]]))[1] == pytest.approx(prices[8 + delay, 2] / prices[7 + delay, 2])


def test_the_forecaster_reads_one_column_at_each_of_its_lags():
    task = problem("lstm", features=[SIGNAL, {**SIGNAL, "lag": 1}])
    today, day_before = np.sign(examples_of(task, task.kind).inputs[5:]).transpose(2, 0, 1)
    assert (today != day_before).any()
    np.testing.assert_array_equal(day_before[1:], today[:-1])


def test_the_epoch_is_scored_by_the_percentage_error_of_the_forecasts_that_are_traded():
    task, forecasts = problem("lstm", {"holdout": 0}, validation=VALIDATION), []
    result = trained(task)
    rule = load(task, task.kind, result).fit(0)
    for window in VALIDATION:
        backtest(
            task, Deciding(lambda view: forecasts.append(view.close[-1] * (1 + rule.forecast(view)))), window
        )
    actual = task.market.close[[*range(20, 30), *range(50, 60)]]
    error = 100 * np.mean(np.abs(forecasts - actual) / actual)
    assert max(result.record["selection"]["scores"]) == pytest.approx(-error, rel=1e-4)


@pytest.mark.parametrize(
    ("settings", "first", "second"),
    [
        ({"rule": "slots"}, [1 / 3, 1 / 3, 0], [1 / 3, 0, 1 / 3]),
        ({"rule": "risers"}, [1, 0, 0], [0.5, 0, 0.5]),
        ({"rule": "risers", "hurdle": 0.005}, [1, 0, 0], [1, 0, 0]),
    ],
)
def test_trading_rules(settings, first, second, monkeypatch):
    forecasts = np.array([[0.01, 0, -0.01], [0.001, -0.001, 0.001]])
    monkeypatch.setattr(ForecastRule, "forecast", lambda _, view: forecasts[view.step % 2])
    task = problem("lstm", settings)
    np.testing.assert_allclose(ledger_in_test(task, trained(task)).decisions[:2], [first, second])


@pytest.mark.parametrize("network", ["lstm", "mlp"])
def test_direct_seeds_train_as_each_would_in_a_plain_torch_loop(network):
    settings = {"network": network, "epochs": 4, "batch_size": 999, "costs": True, "keep": "last"}
    task = problem("direct", settings, execution={"fee": 0.002})
    signal, opens = torch.tensor(task.features[0].values).float(), torch.tensor(task.market.open).float()
    # Windows of 3 days. The last 6 of 60 days are held out, and a fill and its return take 2 more.
    days = range(2, 52)
    windows = torch.stack([signal[at - 2 : at + 1] for at in days])
    returns = torch.stack([opens[at + 2] / opens[at + 1] - 1 for at in days])
    for seed, result in zip([3, 4], train(task, task.kind, [3, 4]), strict=True):
        torch.manual_seed(seed)
        first, last = (
            nn.LSTM(3, 4, batch_first=True) if network == "lstm" else nn.Linear(9, 4),
            nn.Linear(4, 3),
        )
        adam = torch.optim.Adam([*first.parameters(), *last.parameters()], 0.01)
        for _ in range(4):
            hidden = first(windows)[0][:, -1] if network == "lstm" else first(windows.flatten(1)).relu()
            weights = last(hidden).softmax(dim=1)
            traded = (weights - torch.cat([weights[:1], weights[:-1]])).abs().sum(dim=1)
            earned = (weights * returns).sum(dim=1) - 0.002 * traded
            adam.zero_grad()
            (-earned.mean() / earned.std()).backward()
            adam.step()
        ours = result.arrays[f"0/linear.{int(network == 'mlp')}.weight"]
        np.testing.assert_allclose(ours, last.weight.detach(), atol=1e-5)


def test_direct_goes_short_where_it_may_and_a_seed_ignores_its_company():
    task = problem(
        "direct",
        {"epochs": 20, "network": "mlp", "hidden_size": 16},
        execution={"short": True, "fill": "close"},
    )
    result = train(task, task.kind, [0, 1, 2])[0]
    decisions = ledger_in_test(task, result).decisions
    assert np.abs(decisions).sum(axis=1).max() < 1 + 1e-6
    assert np.corrcoef(decisions.ravel(), task.features[0].values[59:89].ravel())[0, 1] > 0.7
    assert train(task, task.kind, [0, 8, 9])[0].policy == result.policy


def test_the_ranker_trades_what_scikit_learn_fitted_by_hand_would():
    settings = {"estimator": "Ridge", "parameters": {"alpha": 3}, "horizon": 5}
    settings["rule"] = {"top": 2, "side": "long-short", "every": 5}
    features = [{"name": name, "scale": "none"} for name in ("return_1", "return_3")]
    task = problem("ranker", settings, planted_edge(90, assets=6), features=features)
    closes, opens = pd.DataFrame(task.market.close), pd.DataFrame(task.market.open[:60])
    inputs = np.stack([closes.pct_change(days) for days in (1, 3)], axis=-1)
    later = (opens.shift(-6) / opens.shift(-1) - 1)[3:54]
    model = Ridge(alpha=3).fit(inputs[3:54].reshape(-1, 2), later.sub(later.mean(axis=1), axis=0).stack())
    ledger = ledger_in_test(task, trained(task))
    for step in range(0, 30, 5):
        scores = model.predict(inputs[59 + step])
        np.testing.assert_allclose(ledger.scores[step], scores, rtol=1e-6)
        assert ledger.decisions[step][scores.argsort()].tolist() == [-0.5, -0.5, 0, 0, 0.5, 0.5]
    assert np.isnan(ledger.decisions[1:5]).all()
