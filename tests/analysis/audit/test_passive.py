"""Passive rows, recomputed from prices."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from retest import api
from retest.analysis.audit import audit_tables
from retest.analysis.audit.definitions import OURS, figures_at
from retest.errors import BadInput
from retest.spec.tables import Table
from retest.stats.curves import Curves
from retest.stats.metrics import measure
from support.imports import CLAIMS, PLAN, new_lab
from support.tables import walk

CLOSES = pd.DataFrame({name: walk(seed, 500) for seed, name in enumerate(["AAA", "BBB", "CCC"])})
WINDOW = {"start": "2020-06-01", "end": "2021-06-30"}


@pytest.fixture(scope="module")
def rates():
    return runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/audit.py"))["rates"]


def table_of(name, curve):
    returns = curve.pct_change()
    figures = {
        "Cumulative return": curve.iloc[-1] / curve.iloc[0] - 1,
        "Volatility": returns.std() * 252**0.5,
        "MDD": (1 - curve / curve.cummax()).max(),
    }
    return pd.DataFrame([{"Model": name} | {metric: f"{value:.2%}" for metric, value in figures.items()}])


def test_the_usual_definitions_are_retests_own():
    curve = walk(0, 300).to_numpy()
    figures = figures_at(curve, np.array([150, 299]), np.ones(2), 252, 0)
    for at, end in enumerate((150, 299)):
        expected = measure(Curves((curve[1:] / curve[:-1] - 1)[None, :end], 252), figures)
        assert {name: figures[name][OURS][at] for name in figures} == pytest.approx(
            {name: values[0] for name, values in expected.items()}
        )


@pytest.mark.parametrize(
    ("name", "curve", "series"),
    [
        ("BBB", CLOSES.BBB, "BBB"),
        ("B&H (CCC)", CLOSES.CCC, "CCC"),
        ("S&P 500", CLOSES.AAA, "AAA"),
        (
            "Buy and hold",
            (CLOSES / CLOSES.loc["2020-06-01"]).mean(axis=1),
            "all 3 tickers, bought in equal amounts",
        ),
        ("1/N", (1 + CLOSES.pct_change().mean(axis=1)).cumprod(), "all 3 tickers, kept at equal weights"),
    ],
)
def test_a_true_row_fits_its_stated_window(name, curve, series):
    result = api.audit(table_of(name, curve["2020-06-01":"2021-06-30"]), prices=CLOSES, **WINDOW)
    assert [(each.outcome, each.series) for each in result.recomputed] == [("stated-window", series)]
    assert not result.discrepancies


@pytest.mark.parametrize("periods_per_year", [12, 52, 252, 6048])
def test_daily_prices_are_annualised_as_days_whatever_the_table_counts(periods_per_year):
    curve = CLOSES.AAA["2020-06-01":"2021-06-30"]
    annual = (curve.iloc[-1] / curve.iloc[0]) ** (252 / (len(curve) - 1)) - 1
    volatility = curve.pct_change().std() * 252**0.5
    rows = {"AAA": {"annual_return": f"{annual:.2%}", "volatility": f"{volatility:.2%}"}}
    table = Table(source="Table 1", periods_per_year=periods_per_year, rows=rows, **WINDOW)
    prices = pd.DataFrame({"date": CLOSES.index, "ticker": "AAA", "close": CLOSES.AAA.to_numpy()})
    (found,) = audit_tables([table], prices).recomputed
    assert found.ours == pytest.approx({"annual_return": annual, "volatility": volatility})
    assert found.outcome == "stated-window"


def test_only_passive_rows_inside_the_prices_are_recomputed():
    curve = CLOSES.AAA["2020-06-01":"2021-06-30"]
    assert "No row was recomputed" in api.audit(table_of("PPO", curve), prices=CLOSES, **WINDOW).notes[-1]
    *_, finding = api.audit(table_of("AAA", curve), prices=CLOSES[:250], **WINDOW).findings
    assert (finding.status, "do not cover" in finding.sentence) == ("cannot-assess", True)


def test_the_report_keeps_the_audit_against_prices_without_them(tmp_path):
    lab = new_lab(tmp_path)
    claims, plan = lab.claims("study", "claims.json"), lab.claims("study", "preregistration.toml")
    plan.write_text('audit_prices = "closes"\n' + PLAN)
    api.add_data("closes", CLOSES, wide=True, lab=lab.root)
    with pytest.raises(BadInput, match="No row was recomputed"):
        api.register("study", lab=lab.root)
    tables = []
    for ticker, end in (("AAA", "2021-07-12"), ("BBB", "2021-07-12"), ("CCC", "2021-06-17")):
        _, *figures = table_of(ticker, CLOSES[ticker]["2020-06-01":end]).iloc[0]
        row = dict(zip(("total_return", "volatility", "max_drawdown"), figures, strict=True))
        tables.append({"source": "Table 1", "part": ticker, "rows": {"buy-hold": row}, **WINDOW})
    claims.write_text(json.dumps(CLAIMS | {"tables": tables}))
    api.register("study", lab=lab.root)
    shutil.rmtree(lab.root / ".retest")
    plan.write_text("alpha = 0.1\n" + plan.read_text())
    api.register("study", amend="Another level.", lab=lab.root)
    (found,) = api.analyze("study", lab=lab.root).discrepancies
    assert found.sentence.endswith(
        "2020-06-01 to 2021-07-12 for AAA and BBB; 2020-06-01 to 2021-06-17 for CCC."
    )
    claims.write_text(json.dumps(CLAIMS | {"tables": tables[1:]}))
    with pytest.raises(BadInput, match="closes"):
        api.register("study", amend="Other tables.", lab=lab.root)


def test_random_windows_of_real_prices_are_recovered(rates):
    assert rates("computed", 2, 20)["recovered"] >= 0.9


@pytest.mark.parametrize("kind", ["invented", "near"])
def test_made_up_rows_seldom_fit(rates, kind):
    assert rates(kind, 1, 20)["claimed"] <= 0.05


def test_yangs_index_row_ends_on_another_day(shared, tmp_path):
    table = tmp_path / "table2.md"
    table.write_text(
        "| | Ensemble | DJIA |\n|---|---|---|\n| Cumulative return | 70.4% | 38.6% |\n"
        "| Annual return | 13.0% | 7.8% |\n| Annual volatility | 9.7% | 20.1% |\n| Sharpe | 1.30 | 0.47 |\n"
        "| Max drawdown | -9.7% | -37.1% |\n"
    )
    prices = shared / "data/more/dow_index_daily.csv.gz"
    result = api.audit(table, start="2016-01-04", end="2020-05-08", prices=prices)
    (fit,) = result.recomputed
    assert (fit.outcome, fit.series, str(fit.start), str(fit.end)) == (
        "other-window",
        "DJI",
        "2016-01-04",
        "2020-05-12",
    )
    assert "total return 41.9% for 38.6%" in result.discrepancies[0].sentence


def test_finmems_rows_have_three_windows(shared):
    table, prices = shared / "curves/finmem-table1.csv", shared / "data/more/finmem5_daily.csv.gz"
    fits = api.audit(table, start="2022-10-06", end="2023-04-10", prices=prices).recomputed
    assert {fit.outcome for fit in fits} == {"other-window"}
    assert {fit.source[-4:]: f"{fit.start} {fit.end}" for fit in fits} == {
        "TSLA": "2022-10-10 2023-04-06",
        "NFLX": "2022-10-06 2023-04-05",
        "AMZN": "2022-10-10 2023-04-06",
        "MSFT": "2022-10-06 2023-04-05",
        "COIN": "2022-10-06 2023-04-24",
    }
