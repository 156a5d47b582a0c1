import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from retest.errors import BadInput
from retest.spec.kinds import STRATEGY_KINDS, is_built_in_baseline, settings_class
from retest.strategies.baselines.optimisers import best_weights, most_diversified
from support.markets import (
    closes_table,
    day,
    evaluated,
    ledger_of,
    ragged_market,
    random_market,
    setup_for,
    task_for,
)

BASELINES = [kind for kind in STRATEGY_KINDS if is_built_in_baseline(kind)]
PRICES = ragged_market(200)
CAPS = PRICES[["date", "ticker"]].assign(market_cap=PRICES["volume"], other=PRICES["close"])
TABLES = {"prices": PRICES, "caps": CAPS, "caps2": CAPS.iloc[::5], "index": random_market(200, 2, seed=1)}
TABLES["index2"] = random_market(200, 2, seed=2)
USUAL = {"lookback": 30, "skip": 5, "data": "caps", "weights": {"S000": 0.5, "S002": 0.3}}
OTHER = {"rebalance": "weekly", "lookback": 15, "skip": 0, "top": 1, "shrinkage": 0.9, "risk_aversion": 20}
OTHER |= {"data": "caps2", "column": "other", "lag": 3, "ticker": "S001", "epsilon": 1.0, "window": 3}
OTHER |= {"weights": {"S000": 1}}
FREE = {"capital": 1, "fee": 0, "fill": "close"}


def keys_of(kind):
    return [field.alias or name for name, field in settings_class(kind).model_fields.items()]


def baseline(kind, check=False, **changes):
    settings = {key: value for key, value in USUAL.items() if key in keys_of(kind)}
    if kind == "index":
        settings = {"data": "index", "ticker": "S000"}
    setup = setup_for(PRICES, strategies={kind: {"settings": {**settings, **changes}}})
    return evaluated(setup, kind, TABLES, check=check)


@pytest.mark.parametrize("kind", BASELINES)
def test_baselines_pass_the_look_ahead_check_on_a_ragged_market(kind):
    result = baseline(kind, check=True)
    assert result.checks.look_ahead == "passed"
    held_when_it_ended = result.ledger.weights[30, 2:3].any()
    assert set(result.checks.flags) <= {"unfilled-order"}
    assert result.checks.flags or not held_when_it_ended
    assert result.ledger.trades.any() == (kind != "cash")


@pytest.mark.parametrize(("kind", "key"), [(kind, key) for kind in BASELINES for key in keys_of(kind)])
def test_every_baseline_setting_changes_the_result(kind, key):
    value = "index2" if (kind, key) == ("index", "data") else OTHER[key]
    assert baseline(kind, **{key: value}).ledger.equity[-1] != baseline(kind).ledger.equity[-1]


def test_cash_stays_cash_even_where_the_others_start_invested():
    task = task_for(PRICES, "cash", baselines=["cash"], execution={"start": "equal-weight"})
    assert set(ledger_of(task).equity) == {1e6}


def test_the_index_follows_its_own_series_on_the_setups_days():
    index = closes_table(SPX=[50, 100, 110, 121, 130]).drop(columns="ticker")
    own = {"index": {"settings": {"data": "spx"}}}
    task = task_for(closes_table(A=[1] * 4), "index", 2, {"spx": index}, strategies=own, execution=FREE)
    assert ledger_of(task).equity == pytest.approx([1, 1.1, 1.21])


@pytest.mark.parametrize(("dividends", "final"), [(True, 1.2), (False, 1.1)])
def test_the_index_earns_dividends_only_if_the_assets_do(dividends, final):
    index = closes_table(FUND=[100, 100, 110]).assign(adj_close=[50, 50, 60])
    keys = {"strategies": {"index": {"settings": {"data": "fund"}}}, "dividends": dividends}
    task = task_for(closes_table(A=[1] * 3), "index", 2, {"fund": index}, execution=FREE, **keys)
    assert ledger_of(task).equity[-1] == pytest.approx(final)


def test_market_cap_weights():
    prices = closes_table(A=[1, 2, 2], B=[1, 1, 1])
    caps = prices.iloc[:2][["date", "ticker"]].assign(market_cap=[30, 40])
    own = {"market-cap": {"settings": {"data": "caps"}}}
    task = task_for(prices, "market-cap", 2, {"caps": caps}, strategies=own, execution=FREE)
    assert ledger_of(task).weights[-1] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("cap", [np.inf, 0.35, 0.1])
@pytest.mark.parametrize(
    ("days", "aversion", "gains"), [(60, 1, 1), (60, 50, 1), (60, 1, 0), (8, 1, 0), (8, 5, 1)]
)
def test_optimised_weights_cannot_be_improved_by_any_swap(days, aversion, gains, cap):
    for seed in range(5):
        returns = np.random.default_rng(seed).normal(0, np.linspace(0.005, 0.05, 15), (days, 15))
        risk, gain = aversion * np.cov(returns.T), gains * returns.mean(axis=0)
        weights = best_weights(risk, gain, cap)
        slope = (risk @ weights - gain) / (risk.diagonal().mean() + np.ptp(gain))
        assert (weights.sum(), weights.min() >= 0, weights.max() <= cap) == (pytest.approx(1), True, True)
        assert slope[weights > 1e-7].max() <= slope[weights < cap - 1e-7].min() + 1e-5


@pytest.mark.parametrize(("days", "market", "gains"), [(252, 0, 0), (252, 1, 0), (60, 0, 0), (252, 1, 1)])
def test_many_assets_get_the_weights_that_least_squares_gives(monkeypatch, days, market, gains):
    rng = np.random.default_rng(0)
    returns = rng.normal(0, np.linspace(0.01, 0.03, 150), (days, 150)) + market * rng.normal(
        0, 0.01, (days, 1)
    )
    problem = 30 * np.cov(returns.T), gains * returns.mean(axis=0), np.inf
    weights = best_weights(*problem)
    monkeypatch.setattr("retest.strategies.baselines.optimisers._MOST_GUESSES", 0)
    assert weights == pytest.approx(best_weights(*problem), abs=1e-9)


def test_mean_variance_stays_fully_invested_under_a_cap():
    own = {"mean-variance": {"settings": {"rebalance": "daily"}, "execution": {"max_weight": 0.35}}}
    ledger = ledger_of(task_for(random_market(100, 8), "mean-variance", strategies=own))
    assert ledger.decisions.max() == pytest.approx(0.35)
    assert ledger.exposure[1:] == pytest.approx(1)


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("trend", {"lookback": 150}, "needs 150 closes"),
        ("momentum", {"skip": 30}, "below `lookback`"),
        ("index", {"data": "short"}, "no price on"),
    ],
)
def test_a_baseline_that_would_sit_in_cash_is_refused(kind, settings, message, monkeypatch):
    monkeypatch.setitem(TABLES, "short", random_market(150, 1))
    with pytest.raises(BadInput, match=message):
        baseline(kind, **settings)


def custom(name, seed=None, **parameters):
    own = {"kind": "custom", "settings": {"class": name, "parameters": parameters}}
    task = task_for(random_market(), "own", strategies={"own": own})
    return task, task.kind.build(task, seed)


def test_a_custom_strategy_gets_its_seed_and_parameters():
    def final(seed, **parameters):
        task, strategy = custom("support.user_code:Dice", seed, **parameters)
        return ledger_of(task, strategy.decide).equity[-1]

    assert final(0) == final(0)
    assert len({final(0), final(1), final(0, concentration=5)}) == 3


def test_fit_sees_nothing_after_training():
    assert str(custom("support.user_code:BestInTraining")[1].last_day) == day(199)


@pytest.mark.parametrize(
    ("name", "seed", "message"),
    [
        ("no_such_module:Thing", None, "Cannot load"),
        ("support.user_code:daily_range", None, "not a class with a method"),
        ("support.user_code:Contrarian", 0, "deterministic = true"),
    ],
)
def test_an_unusable_custom_strategy_is_refused(name, seed, message):
    with pytest.raises(BadInput, match=message):
        custom(name, seed)


def blocks(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_documented_strategy_and_feature_run(tmp_path, monkeypatch):
    (tmp_path / "my_ideas.py").write_text("\n".join(blocks("own-strategy.md", "python")))
    monkeypatch.syspath_prepend(tmp_path)
    keys = tomllib.loads("\n".join(blocks("own-strategy.md", "toml")))["setups"]["main"]
    prices = random_market()
    setup = setup_for(prices, **keys)
    result = evaluated(setup, "reversal", {"prices": prices})
    assert (result.checks.look_ahead, result.checks.flags) == ("passed", ())
    assert np.isfinite(task_for(prices, **keys).features[-1].values[-1]).all()


def test_the_documented_environment_runs(tmp_path, monkeypatch):
    random_market().to_csv(tmp_path / "prices.csv", index=False)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(*blocks("engine.md", "python"), names)
    assert names["info"]["equity"] > 0


@pytest.mark.parametrize("cap", [np.inf, 0.2])
def test_no_nearby_portfolio_is_more_diversified(cap):
    rng = np.random.default_rng(0)
    covariance = np.cov((rng.normal(0, np.linspace(0.01, 0.04, 8), (60, 8)) + rng.normal(0, 0.02, (60, 1))).T)

    def ratio(weights):
        return weights @ np.sqrt(covariance.diagonal()) / np.sqrt(np.vecdot(weights @ covariance, weights))

    best = most_diversified(covariance, cap)
    others = 0.99 * best + 0.01 * rng.dirichlet(np.ones(8), 2000)
    assert (best.sum(), best.min() >= 0, best.max() <= cap) == (pytest.approx(1), True, True)
    assert ratio(others[others.max(axis=1) <= cap]).max() < ratio(best)


def test_a_fixed_mix_of_unknown_tickers_or_percentages_is_refused():
    for weights, message in [({"S0": 1}, "no prices for S0"), ({"S000": 60, "S001": 40}, "sum to 100")]:
        with pytest.raises(BadInput, match=message):
            baseline("fixed-mix", weights=weights)
