from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest

from retest.analysis import summarize
from retest.report import plan_figures
from support.studies import BASELINE, claim, curve_run, make_study, market, metrics_run, seeded_runs


def figures_of(study):
    return {figure.name: figure for figure in plan_figures(study, summarize(study))}


@pytest.fixture(scope="module")
def study():
    baseline = market(1500)
    weights = {
        "assets": [f"T{i}" for i in range(12)],
        "rows": [0, 1500],
        "values": [[0.2] * 10 + [0.1, -0.1]] * 2,
    }
    runs = [
        curve_run(BASELINE, None, baseline),
        *seeded_runs("agent", baseline, turnover=0.1, weights=weights),
    ]
    return make_study([claim("edge", "beats", strategy="agent", versus=BASELINE, printed="0.50")], runs)


@pytest.fixture(scope="module")
def figures(study):
    return figures_of(study)


@pytest.fixture(scope="module")
def equity(study):
    return pd.DataFrame({run.key.seed: run.equity for run in study.runs[1:]}) / 1000


def test_every_figure_is_there_with_alt_text(figures):
    kinds = ("claims", "heatmap", "fees", "equity", "drawdown", "rolling", "weights")
    assert list(figures) == [f"{kind}.png" for kind in kinds]
    assert all("agent" in figure.alt or "edge" in figure.alt for figure in figures.values())


def test_the_main_figure_has_the_seeds_both_intervals_and_the_baseline():
    runs = [metrics_run("agent", seed, sharpe=value) for seed, value in enumerate([0.8, 1.0, 1.2, 1.4, 1.6])]
    claims = [claim("edge", "beats", strategy="agent", versus=BASELINE, printed="0.30")]
    found = figures_of(make_study(claims, [*runs, metrics_run(BASELINE, None, sharpe=1.1)]))
    (row,) = found["claims.png"].inputs["panels"][0]["rows"]
    assert row["seeds"] == [0.8, 1.0, 1.2, 1.4, 1.6]
    assert row["interval"] == pytest.approx([1.2 - 0.39265, 1.2 + 0.39265])
    assert row["prediction"] == pytest.approx([1.2 - 0.96179, 1.2 + 0.96179])
    assert (row["versus"], row["claimed"]) == (1.1, 1.4)


def test_the_band_spans_the_seeds(figures, equity):
    (panel,) = figures["equity.png"].inputs["panels"]
    last = equity.iloc[-1]
    assert [panel[key][-1] for key in ("low", "median", "high")] == pytest.approx(
        [last.min(), last.median(), last.max()], abs=1e-5
    )


def test_thinning_the_days_keeps_the_deepest_drawdown(figures, equity):
    (panel,) = figures["drawdown.png"].inputs["panels"]
    assert len(panel["low"]) < len(equity)
    assert min(panel["low"]) == pytest.approx((equity / equity.cummax() - 1).min().min(), abs=1e-5)


def test_rolling_figures_agree_with_pandas(figures, equity, study):
    returns, baseline = equity.pct_change().tail(126), pd.Series(study.runs[0].equity).pct_change().tail(126)
    beta = returns.apply(baseline.cov) / baseline.var()
    alpha = (returns.mean() - beta * baseline.mean()) * 252
    sharpe = returns.mean() / returns.std() * np.sqrt(252)
    shown = [panel["lines"][0][-1] for panel in figures["rolling.png"].inputs["panels"]]
    assert shown == pytest.approx([sharpe.mean(), alpha.mean(), beta.mean()], abs=1e-5)


def test_small_longs_and_shorts_do_not_cancel(figures):
    (panel,) = figures["weights.png"].inputs["panels"]
    assert panel["layers"][-2:] == [[0.1, 0.1], [-0.1, -0.1]]


def test_a_key_follows_the_picture_and_not_the_last_digits(study, figures):
    def keys_after(factor):
        run = study.runs[1]
        moved = replace(run, equity=np.r_[run.equity[:-1], run.equity[-1] * factor])
        found = figures_of(replace(study, runs=[study.runs[0], moved, *study.runs[2:]]))
        return {name for name in figures if found[name].key != figures[name].key}

    assert keys_after(1 + 1e-14) == set()
    assert {"claims.png", "equity.png"} <= keys_after(1.1) <= figures.keys() - {"weights.png"}


def test_the_users_matplotlib_settings_change_nothing(figures):
    plain = figures["fees.png"].draw()
    with matplotlib.rc_context({"lines.marker": "x", "text.usetex": True}):
        assert figures["fees.png"].draw() == plain


@pytest.mark.filterwarnings("error")
def test_narrow_panels_find_date_ticks_for_two_years():
    baseline = market(480)
    runs = [run for name in ("a2c", "ppo", "sac") for run in seeded_runs(name, baseline, seeds=2)]
    study = make_study(
        [claim("edge", "beats", strategy="ppo", versus=BASELINE)],
        [*runs, curve_run(BASELINE, None, baseline)],
    )
    assert figures_of(study)["equity.png"].draw().startswith(b"\x89PNG")


def test_a_strategy_that_never_holds_anything_gets_an_empty_panel():
    baseline = market(100)
    invested = {"assets": ["A"], "rows": [0, 100], "values": [[1.0], [1.0]]}
    idle = {"assets": [], "rows": [0, 100], "values": [[], []]}
    runs = [
        curve_run("agent", 0, baseline * 0, turnover=0, weights=idle),
        curve_run(BASELINE, None, baseline, turnover=0, weights=invested),
    ]
    figures = figures_of(make_study([claim("edge", "beats", strategy="agent", versus=BASELINE)], runs))
    assert "agent" in figures["weights.png"].alt
    assert all(figure.draw().startswith(b"\x89PNG") for figure in figures.values())
