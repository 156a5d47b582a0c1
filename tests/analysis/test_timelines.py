"""Any spacing of dates, and series whose spacings or calendars differ."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from retest.analysis import summarize
from retest.analysis.evidence import by_setup
from retest.compare import compare
from retest.records.run import Run, RunKey
from retest.spec.kinds import RISK_FREE
from support.studies import BASELINE, claim, make_study

pytestmark = pytest.mark.filterwarnings("error")

BEATS = claim("edge", "beats", strategy="x", versus=BASELINE)
DAYS = pd.date_range("2014-12-31", "2018-12-31")
COIN = pd.Series(np.cumprod(1 + np.random.default_rng(0).normal(0.0005, 0.01, len(DAYS))), DAYS)
STOCK = COIN[COIN.index.day_of_week < 5]
HOURS = pd.DatetimeIndex([day + pd.Timedelta(hours=n) for day in STOCK.index[:20] for n in range(10, 17)])


def run_of(name, curve):
    unit = "D" if curve.index.is_normalized else "s"
    dates = curve.index.to_numpy().astype(f"datetime64[{unit}]")
    return Run(RunKey("main", name), "curve", 1, dates=dates, equity=curve.to_numpy())


def study(ours, rival, others=(), **setup):
    setup["strategies"] = {"x": {"deterministic": True}}
    runs = [run_of("x", ours), run_of(BASELINE, rival), *others]
    return make_study([BEATS], runs, {"main": setup}, resamples=100)


def evidence(*curves, **setup):
    return by_setup(study(*curves, **setup))["main"]


def sharpe(curve, periods, rate=0.0):
    excess = curve.pct_change().dropna() - ((1 + rate) ** (1 / periods) - 1)
    return excess.mean() / excess.std() * np.sqrt(periods)


@pytest.mark.parametrize(
    ("curve", "periods"),
    [
        (COIN, 365),
        (STOCK, 252),
        (COIN[~COIN.index.day_of_week.isin([4, 5])], 252),
        (STOCK.resample("W-FRI").last(), 52),
        (STOCK.resample("ME").last(), 12),
        (STOCK.resample("QE").last(), 4),
        (pd.Series(COIN.to_numpy()[: len(HOURS)], HOURS), 7 * 252),
    ],
)
def test_the_year_and_the_risk_free_rate_follow_the_dates(curve, periods):
    sample = evidence(curve, curve**2, risk_free=0.03).sample("x")
    assert sample.periods_per_year == periods
    assert sample.values("x", "sharpe") == pytest.approx([sharpe(curve, periods, 0.03)])
    compared = compare(
        [curve.rename("equity")], (curve**2).rename("equity"), risk_free=0.03, resamples=100
    ).summary
    for metric in ("sharpe", "annual_return", "volatility", "alpha"):
        assert sample.values("x", metric) == pytest.approx([compared["seeds"][metric]["mean"]])
    assert sample.gap("x", BASELINE, "sharpe").p_value == compared["gap"]["p_value"]


@pytest.mark.parametrize(
    ("fine", "coarse"),
    [
        (COIN, STOCK),
        (STOCK, STOCK.resample("ME").last()),  # some month-ends are Sundays
        (STOCK, STOCK.resample("W-FRI").last()),
        (STOCK[:-10], STOCK[:-10].resample("ME").last()),  # the last month is not over
        (STOCK.resample("ME").last(), STOCK.resample("QE").last()),
        (STOCK.drop(STOCK.index[[40, 300]]), STOCK.drop(STOCK.index[[41, 700]])),  # two exchanges' holidays
        (
            pd.Series(COIN.to_numpy()[: len(HOURS)], HOURS),
            pd.Series(COIN.to_numpy()[6:140:7], STOCK.index[:20]),
        ),
    ],
)
@pytest.mark.parametrize("swap", [False, True])
def test_a_series_against_a_coarser_sample_of_itself_has_no_gap(fine, coarse, swap):
    ours, rival = (coarse, fine) if swap else (fine, coarse)
    found = summarize(study(ours, rival, risk_free=0.02))["setups"]["main"]["strategies"]["x"]
    gaps = found["against_benchmark"]["tests"].values()
    assert [gap["estimate"] for gap in gaps] == pytest.approx([0, 0, 0], abs=1e-9)
    assert found["metrics"]["beta"]["mean"] == pytest.approx(1)
    assert evidence(ours, rival).sample("x").values("x", "beta") == pytest.approx([1])
    assert found["periods"] == len(ours) - 1
    assert found["metrics"]["final_value"]["mean"] == pytest.approx(ours.iloc[-1] / ours.iloc[0])


@pytest.mark.parametrize("rival", [STOCK[50:], STOCK[:-50], STOCK.resample("ME").last()[3:]])
@pytest.mark.parametrize("ours", [STOCK, STOCK.resample("ME").last()])
def test_a_rival_that_starts_late_or_ends_early_gives_no_gap(ours, rival):
    sample = evidence(ours, rival).sample("x", BASELINE)
    assert sample.lacking(["x", BASELINE]) == [BASELINE]
    assert np.isnan(sample.gap("x", BASELINE, "sharpe").estimate)


@pytest.mark.parametrize("benchmark", [STOCK.drop(STOCK.index[40]), STOCK.resample("ME").last()])
def test_alpha_is_tested_on_the_days_on_which_it_is_measured(benchmark):
    ours = STOCK * np.cumprod(1 + np.random.default_rng(1).normal(0.0004, 0.002, len(STOCK)))
    found, expected = (
        evidence(curve, benchmark).sample("x", "zero").gap("x", "zero", "alpha")
        for curve in (ours, ours.asof(benchmark.index))
    )
    assert found.p_value == expected.p_value < 0.05
    assert found.interval == pytest.approx(expected.interval)


def test_a_stated_number_stands_if_it_fits_the_dates_or_has_a_reason():
    monthly = STOCK.resample("ME").last()
    assert evidence(STOCK, STOCK, periods_per_year=250).sample("x").periods_per_year == 250
    unexplained = summarize(study(monthly, monthly, periods_per_year=252))
    assert unexplained["setups"]["main"]["periods_per_year"] == 12
    assert "periods-per-year" in [step["step"] for step in unexplained["skipped"]]

    explained = {"periods_per_year": 252, "periods_per_year_reason": "The paper does so."}
    found = summarize(study(COIN, monthly, **explained))["setups"]["main"]
    assert {key: found[key] for key in explained} == explained
    assert found["strategies"]["x"]["metrics"]["sharpe"]["mean"] == pytest.approx(sharpe(COIN, 252))
    assert evidence(COIN, monthly, **explained).sample("x", BASELINE).periods_per_year == 12


def test_undated_curves_take_the_dates_of_their_baseline():
    monthly = STOCK.resample("ME").last()
    dated = study(monthly, monthly**2)
    undated = replace(dated, runs=[replace(dated.runs[0], dates=None), dated.runs[1]])
    assert by_setup(undated)["main"].sample("x").values("x", "sharpe") == pytest.approx([sharpe(monthly, 12)])


@pytest.mark.parametrize(("curve", "periods"), [(STOCK.resample("ME").last(), 12), (COIN, 365)])
def test_a_stored_rate_is_compounded_to_any_spacing(curve, periods):
    cash = run_of(RISK_FREE, pd.Series(1.05 ** ((STOCK.index - DAYS[0]).days / 365.25), STOCK.index))
    rates = {"data": "rates", "column": "bill", "scale": 1}
    setup = {"prices": "stocks", "test": ["2015-01-01", "2018-12-31"], "risk_free": rates}
    sample = evidence(curve, curve, [cash], **setup).sample("x")
    assert sample.values("x", "sharpe") == pytest.approx([sharpe(curve, periods, 0.05)], abs=2e-3)


@pytest.mark.parametrize(("periods", "lags"), [(48, 3), (1000, 6)])
def test_the_summary_gives_the_newey_west_lag(periods, lags):
    found = summarize(study(STOCK[: periods + 1], STOCK))["setups"]["main"]["window"]
    assert (found["periods"], found["newey_west_lags"], found["spacing"]) == (periods, lags, "day")
