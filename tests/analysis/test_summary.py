import json
from dataclasses import replace

import numpy as np
import pytest

from retest.analysis import summarize
from retest.analysis.results.summary import Summary
from retest.spec.kinds import RISK_FREE
from retest.stats.curves import Curves
from retest.stats.metrics import METRICS, measure
from support.studies import (
    BASELINE,
    claim,
    curve_run,
    example_study,
    make_study,
    market,
    metrics_run,
    seeded_returns,
    seeded_runs,
)

pytestmark = pytest.mark.filterwarnings("error")

MARKET = market(120)
BASE = curve_run(BASELINE, None, MARKET)
BEATS = claim("edge", "beats", strategy="ppo", versus=BASELINE)
STRONG = seeded_runs("ppo", MARKET, 0.002)
WEAK = seeded_runs("ppo", MARKET, 0.0002)


def summary_of(runs, claims=(BEATS,), setup=None, **plan):
    return summarize(make_study(list(claims), runs, {"main": setup or {}}, **plan))


def cell(*arguments, **options):
    return summary_of(*arguments, **options)["claims"][0]["setups"]["main"]


def strategy(summary, name="ppo"):
    return summary["setups"]["main"]["strategies"][name]


def steps(summary):
    return {entry["step"] for entry in summary["skipped"]}


@pytest.fixture(scope="module")
def example():
    return summarize(example_study())


def test_the_example_has_every_verdict_and_repeats(example):
    verdicts = [entry["verdict"] for entry in example["claims"]]
    assert verdicts == ["holds", "partly", "does-not-hold", "holds", "inconclusive", "holds", "holds"]
    assert summarize(example_study()) == example
    assert strategy(example, "ddpg")["failed"][0]["seed"] == 5
    assert strategy(example, "a2c")["checks"]["flags"] == {"constant-action": [1]}
    assert {finding["row"] for finding in example["audit"] if finding["status"] == "inconsistent"} >= {"ppo"}


def test_a_summary_is_read_back_from_its_file(example):
    stored = json.loads(json.dumps({"format": 2, **example}, allow_nan=False))
    read = Summary.model_validate(stored)
    assert read.to_json() == stored and read["format"] == 2
    assert read.setups["main"].strategies["ppo"] == example.setups["main"].strategies["ppo"]


def test_an_undefined_figure_is_nan_as_an_attribute_and_none_as_a_key():
    sharpe = summary_of([STRONG[0]]).setups["main"].strategies["ppo"].metrics["sharpe"]
    assert np.isnan(sharpe.sd) and sharpe["sd"] is None
    assert sharpe.model_copy(update={"sd": 1.0})["sd"] == 1


def test_results_give_tables_and_show_them(example):
    ppo = example.setups["main"].strategies["ppo"]
    assert example.to_frame().loc["a2c-sharpe", "claimed"] == 0.70
    assert example.setups["main"].to_frame().loc["ppo", "sharpe"] == pytest.approx(
        ppo.to_frame()["sharpe"].mean()
    )
    assert example.runs_frame().groupby(["setup", "strategy"]).size()["later", "ddpg"] == 5
    assert "ppo-beats" in str(example) and "<table" in example._repr_html_()
    assert summary_of([]).runs_frame().empty


def test_text_stays_text_in_a_notebook():
    summary = summary_of([*STRONG, BASE], setup={"strategies": {"ppo": {"title": "<b>PPO</b>"}}})
    assert "<b>" in summary.claims[0].short and "<b>" not in summary._repr_html_()


def test_rounding_in_the_curves_moves_no_number(example):
    def leaves(value):
        if isinstance(value, dict | list):
            return [
                leaf
                for item in (value.values() if isinstance(value, dict) else value)
                for leaf in leaves(item)
            ]
        return [value]

    study, rng = example_study(), np.random.default_rng(0)
    runs = [
        run if run.failure else replace(run, equity=run.equity * (1 + 4e-16 * rng.normal(size=506)))
        for run in study.runs
    ]
    moved = summarize(replace(study, runs=runs))
    for found, expected in zip(leaves(moved.to_json()), leaves(example.to_json()), strict=True):
        assert found == expected or found == pytest.approx(expected, rel=1e-10, abs=1e-10)


def test_one_setting_is_contrasted_seed_by_seed(example):
    (contrast,) = example["contrasts"]
    assert (contrast["setup"], contrast["versus"]) == ("costly", "main")
    assert contrast["differences"] == [{"field": "execution.fee", "before": 0.001, "after": 0.003}]
    effect = contrast["strategies"]["ppo"]["sharpe"]
    volatility = strategy(example)["metrics"]["volatility"]["mean"]
    assert effect["mean"] == pytest.approx(-0.0001 * 252 / volatility, rel=1e-3)
    assert (effect["n"], effect["improved"]) == (5, 0) and np.ptp(effect["interval"]) < 0.01


def test_a_declared_contrast_needs_no_difference_in_the_plan():
    runs = [
        metrics_run("ppo", seed, name, sharpe=seed + gain)
        for name, gain in [("a", 0), ("b", 1)]
        for seed in (0, 1)
    ]
    for setups, means in [({"a": {}, "b": {}}, []), ({"a": {"contrast": "b"}, "b": {}}, [-1])]:
        found = summarize(make_study([BEATS], runs, setups))["contrasts"]
        assert [contrast["strategies"]["ppo"]["sharpe"]["mean"] for contrast in found] == means


def test_no_evidence():
    summary = summary_of([])
    assert summary["counts"]["inconclusive"] == 1 and "no-evidence" in steps(summary)
    assert summary["setups"]["main"]["window"] is None


def test_metrics_alone_cannot_be_significant():
    runs = [metrics_run("ppo", seed, sharpe=3 + seed / 10) for seed in range(5)]
    found = cell([*runs, BASE])
    assert (found["verdict"], found["p_value"]) == ("partly", None)
    assert found["mean"] == pytest.approx(3.2 - measure(Curves(MARKET[None], 252))["sharpe"][0])


def test_some_seeds_without_a_curve_still_count():
    summary = summary_of([*STRONG[:4], metrics_run("ppo", 4, sharpe=3.0), BASE])
    assert strategy(summary)["metrics"]["sharpe"]["n"] == 5 and "no-curves" in steps(summary)
    assert strategy(summary)["metrics"]["volatility"]["n"] == 4


def test_undated_curves_give_the_same_numbers():
    assert cell([*(replace(run, dates=None) for run in WEAK), BASE]) == cell([*WEAK, BASE])


def test_a_longer_baseline_is_cut_to_the_runs():
    longer = curve_run(BASELINE, None, np.r_[0.5, -0.3, MARKET, 0.2], first_day="2018-12-31", turnover=0.1)
    summary = summary_of([*WEAK, longer])
    found, expected = summary["claims"][0]["setups"]["main"], cell([*WEAK, BASE])
    assert (found["p_value"], found["mean"]) == pytest.approx((expected["p_value"], expected["mean"]))
    assert strategy(summary, BASELINE)["metrics"]["turnover"]["mean"] == pytest.approx(0.1)
    assert summary["setups"]["main"]["window"]["start"] == "2019-01-03"


@pytest.mark.parametrize("options", [{"first_day": "2019-02-01"}, {"first_day": None}])
def test_a_baseline_on_other_days_decides_nothing(options):
    found = cell([*STRONG, curve_run(BASELINE, None, MARKET[:100], **options)])
    assert found["verdict"] == "inconclusive" and "lack some of the days" in found["reason"]


def test_short_windows_give_metrics_but_no_test():
    summary = summary_of([*seeded_runs("ppo", MARKET[:29], 0.01), BASE])
    assert summary["claims"][0]["verdict"] == "partly" and "fewer than 30" in summary["claims"][0]["reason"]
    assert strategy(summary)["metrics"]["sharpe"]["n"] == 5 and "short-window" in steps(summary)


@pytest.mark.parametrize("block", ["cube-root", "optimal"])
def test_other_strategies_change_no_p_value(block):
    others = [*seeded_runs("a2c", MARKET[:60], 0.001), *seeded_runs("sac", MARKET, noise_seed=7)]
    assert cell([*others, *WEAK, BASE], block_length=block) == cell([*WEAK, BASE], block_length=block)


@pytest.mark.parametrize(
    "setting", [{"resamples": 500}, {"bootstrap_seed": 1}, {"block_length": 20}, {"block_length": "optimal"}]
)
def test_each_bootstrap_setting_acts(setting):
    def interval(**plan):
        return cell([*WEAK, BASE], **plan)["tests"][0]["interval"]

    assert interval(**setting) != interval()


def test_a_block_longer_than_the_window_makes_no_gap_significant():
    summary = summary_of([*WEAK, BASE], block_length=10_000)
    assert summary["setups"]["main"]["window"]["block"] == 24
    assert summary.claims[0].cell.p_value > 0.05


@pytest.mark.parametrize("days", [1, 2, 30])
def test_the_shortest_curves(days):
    runs = [*seeded_runs("ppo", MARKET[:days], turnover=0.1), curve_run(BASELINE, None, MARKET[:days])]
    summary = summary_of(runs, [BEATS | {"id": name, "metric": name} for name in METRICS])
    expected = np.mean([run.equity[-1] / run.equity[0] for run in runs[:5]])
    assert strategy(summary)["metrics"]["final_value"]["mean"] == pytest.approx(expected)


@pytest.mark.parametrize("setting", [{"block": 10}, {"resamples": 300}])
def test_each_ledoit_wolf_setting_acts(setting):
    def found(options):
        return strategy(summary_of([*WEAK, BASE], setup={"ledoit_wolf": options}))["against_benchmark"]

    assert found(setting)["ledoit_wolf"]["p_value"] != found({})["ledoit_wolf"]["p_value"]


def test_risk_free_rate_as_a_number_or_a_stored_curve():
    daily = 1.05 ** (1 / 365) - 1
    expected = (MARKET.mean() - daily) / MARKET.std(ddof=1) * np.sqrt(365)
    series = {"data": "rates", "column": "bill", "scale": 1}
    setup = {"periods_per_year": 365, "prices": "stocks", "test": ["2019-01-03", "2019-06-19"]}
    setup["periods_per_year_reason"] = "The paper does so."
    cash = curve_run(RISK_FREE, None, np.full(120, daily))
    for runs, rate in [([BASE], 0.05), ([BASE, cash], series)]:
        summary = summary_of([*WEAK, *runs], setup=setup | {"risk_free": rate})
        assert strategy(summary, BASELINE)["metrics"]["sharpe"]["mean"] == pytest.approx(expected)
        assert RISK_FREE not in summary["setups"]["main"]["strategies"]
    unstored = summary_of([*WEAK, BASE], setup=setup | {"risk_free": series})
    assert unstored["claims"][0]["verdict"] == "inconclusive" and "no-risk-free" in steps(unstored)


def test_doubts_come_from_the_plan_and_the_runs():
    def with_cutoff(day):
        return cell([*STRONG, BASE], setup={"strategies": {"ppo": {"knowledge_cutoff": day}}})["verdict"]

    leaking = replace(STRONG[0], checks={"look_ahead": "failed"})
    assert cell([leaking, *STRONG[1:], BASE])["verdict"] == "partly"
    assert cell([*STRONG, BASE], setup={"in_sample": True})["verdict"] == "partly"
    assert (with_cutoff("2018-12-31"), with_cutoff("2019-03-01")) == ("holds", "partly")


def test_one_run_is_never_taken_for_a_strategy_without_randomness():
    runs = [STRONG[0], BASE]
    assert cell(runs)["verdict"] == "inconclusive"
    assert cell(runs, setup={"min_seeds": 1})["verdict"] == "partly"
    assert cell(runs, setup={"strategies": {"ppo": {"deterministic": True}}})["verdict"] == "holds"


def test_trials_are_the_larger_of_the_plans_and_the_records():
    def deflated(planned, recorded):
        runs = [replace(run, record={"trials": recorded}) for run in WEAK]
        return strategy(summary_of([*runs, BASE], setup={"strategies": {"ppo": {"trials": planned}}}))[
            "deflated_sharpe"
        ]

    assert deflated(50, 3) == deflated(3, 50)
    assert deflated(50, 3)["mean"] < deflated(1, 1)["mean"]


@pytest.mark.parametrize(("metric", "source"), [("sharpe", "trials"), ("total_return", "no-skill")])
def test_the_deflated_sharpe_ratio_takes_its_spread_from_the_trials(metric, source):
    scores = [0.2, 0.5, None, 1.1, 0.6]
    tuning = {
        "settings": {"selection": {"metric": metric}},
        "record": {
            "method": "grid",
            "trials": 5,
            "chosen": {},
            "tried": [{"values": {}, "score": s} for s in scores],
        },
    }
    runs = [replace(run, record={"trials": 5, "tuning": tuning}) for run in WEAK]
    found = summary_of([*runs, BASE]).setups["main"].strategies["ppo"].deflated_sharpe
    sd = np.std([0.2, 0.5, 1.1, 0.6], ddof=1) if source == "trials" else np.sqrt(252 / 120)
    assert (found.trial_sd_from, found.threshold) == (source, pytest.approx(1.1926 * sd, rel=1e-4))


def test_a_ruined_seed_stays_in_the_mean():
    ruined = curve_run("ppo", 5, np.r_[MARKET[:60], -1, np.zeros(59)])
    sound, every = (strategy(summary_of([*runs, BASE]))["metrics"] for runs in (STRONG, [*STRONG, ruined]))
    for metric in ("total_return", "annual_return", "max_drawdown"):
        assert every[metric]["mean"] == pytest.approx((5 * sound[metric]["mean"] - 1) / 6)


def test_days_in_cash():
    returns = seeded_returns(MARKET)
    returns[:, 2] = returns[0, 7] = 0
    found = strategy(summary_of([curve_run("ppo", seed, own) for seed, own in enumerate(returns)]))[
        "cash_days"
    ]
    assert found == {
        "runs": 5,
        "runs_without": 0,
        "distinct_sets": 2,
        "in_every_run": 1,
        "dates": ["2019-01-07"],
    }


@pytest.mark.parametrize(
    "returns", [np.zeros(120), MARKET, np.full(120, 0.001), np.r_[MARKET[:60], -1, [0] * 59]]
)
@pytest.mark.parametrize("swap", [False, True])
def test_degenerate_curves_on_every_metric(returns, swap):
    ours, rival = (MARKET, returns) if swap else (returns, MARKET)
    runs = [curve_run("ppo", seed, ours, turnover=0.1) for seed in range(5)]
    claims = [BEATS | {"id": name, "metric": name} for name in METRICS]
    summary = summary_of([*runs, curve_run(BASELINE, None, rival, turnover=0.1)], claims, resamples=100)
    assert all("nan" not in entry["reason"] for entry in summary["claims"])
    if returns is MARKET:
        assert summary["counts"]["inconclusive"] == len(METRICS)


def test_a_contrast_lists_real_differences_and_needs_a_shared_strategy():
    main = {"prices": "p", "test": ["2019-01-01", "2020-12-31"]}
    halting = {"turbulence_rule": True, "turbulence_window": 252}
    setups = {"a": main, "b": main | {"test_execution": halting}, "c": main | {"execution": {"fee": 0}}}
    held = {"a": "ppo", "b": "ppo", "c": "sac"}
    runs = [metrics_run(name, seed, setup, sharpe=seed) for setup, name in held.items() for seed in (0, 1)]
    runs += [metrics_run(BASELINE, None, setup, sharpe=1.0) for setup in held]
    (contrast,) = summarize(make_study([BEATS], runs, setups))["contrasts"]
    assert [change["field"] for change in contrast["differences"]] == ["test_execution.turbulence_rule"]
