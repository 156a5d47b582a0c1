"""Curves of any spacing and calendar, in compare and in a lab."""

import numpy as np
import pandas as pd
import pytest

from retest import api
from retest.analysis import summarize
from retest.compare import compare
from retest.errors import BadInput
from retest.records.study import Study
from support.imports import command, registered_lab
from support.tables import saved, walk, write


def on(stamps, seed=0):
    values = 100 * np.cumprod(1 + np.random.default_rng(seed).normal(0.001, 0.01, len(stamps)))
    return pd.Series(values, stamps, name="equity")


def every(frequency, years=3):
    return pd.date_range("2019-12-31", f"{2019 + years}-12-31", freq=frequency)


STOCKS = every("B").delete(np.arange(1, 780, 29))
HOURS = every("h", 1)[:4000]
SESSION = HOURS[(HOURS.day_of_week < 5) & (HOURS.hour >= 10) & (HOURS.hour <= 16)]
CALENDARS = {
    "stocks": (STOCKS, 252),
    "coins": (every("D"), 365),
    "Sunday to Thursday": (every("B") - pd.Timedelta(days=1), 252),
    "six days": (every("D")[every("D").day_of_week < 6], 313),
    "weeks": (every("W-FRI"), 52),
    "months": (every("ME"), 12),
    "quarters": (every("QE"), 4),
    "bars": (SESSION, 7 * 252),
}


def in_a_lab(folder, run, baseline):
    lab = registered_lab(folder)
    api.import_curves("study", "A", "ppo", run, baseline=baseline, lab=lab.root)
    return summarize(Study.open(lab, "study").evidence)["setups"]["A"]["strategies"]["ppo"]


@pytest.mark.parametrize(("stamps", "periods"), CALENDARS.values(), ids=CALENDARS)
@pytest.mark.parametrize("form", ["equity", "returns"])
def test_compare_and_a_lab_give_the_plain_figures_on_any_spacing(tmp_path, stamps, periods, form):
    run, market = on(stamps), on(stamps, 1)
    returns = run.pct_change().dropna().rename("return")
    given = run if form == "equity" else returns
    found, cell = compare(given, market, resamples=100), in_a_lab(tmp_path, given, market)
    assert found.runs[0].sharpe == pytest.approx(returns.mean() / returns.std() * periods**0.5, rel=1e-3)
    for name in ("sharpe", "annual_return", "volatility", "max_drawdown", "sortino"):
        assert cell["metrics"][name]["mean"] == pytest.approx(found.runs[0].figures[name], rel=1e-9)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("coins", "stocks"), ("stocks", "coins"), ("months", "stocks"), ("stocks", "weeks"), ("bars", "stocks")],
)
def test_compare_and_a_lab_give_the_same_gaps_across_calendars(tmp_path, ours, theirs):
    run, market = on(CALENDARS[ours][0]), on(CALENDARS[theirs][0], 1)
    tests = in_a_lab(tmp_path, run, market)["against_benchmark"]["tests"]
    for name, gap in compare(run, market, resamples=100).gaps.items():
        assert tests[name]["estimate"] == pytest.approx(gap.estimate, rel=1e-9)


SAMPLES = {
    "calendar week-ends": lambda s: s.resample("W").last(),
    "calendar month-ends": lambda s: s.resample("ME").last(),
    "last closes of months": lambda s: s.groupby(s.index.to_period("M")).tail(1),
    "months by name": lambda s: s.resample("ME").last().to_period("M"),
    "every third": lambda s: s[::3],
    "some missing": lambda s: s.drop(s.index[np.random.default_rng(0).integers(9, len(s) - 9, 20)]),
    "weekdays' closes": lambda s: s[s.index.day_of_week < 5].resample("D").last().dropna(),
}


@pytest.mark.parametrize("calendar", ["stocks", "coins", "bars"])
@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_a_series_against_a_coarser_sample_of_itself_has_no_gap(calendar, sample):
    fine = on(CALENDARS[calendar][0])
    coarse = sample(fine)
    regular = sample not in (SAMPLES["every third"], SAMPLES["some missing"])
    as_returns = [coarse.pct_change().dropna().rename("return")] if regular else []
    for pair in (pair for each in (coarse, *as_returns) for pair in ((fine, each), (each, fine))):
        found = compare(*pair, resamples=100)
        assert found.gaps_frame().gap.tolist() == pytest.approx([0, 0, 0], abs=1e-9)
        assert found.runs[0].periods >= len(coarse) - 2


def test_months_dated_by_their_first_day_are_not_shifted_against_days():
    daily = on(every("D"))
    with pytest.raises(BadInput, match="first of each month"):
        compare(daily.resample("MS").last(), daily)


def test_uneven_returns_must_date_their_start():
    daily = on(STOCKS)
    uneven = daily.iloc[[0, 17, 30, 70, 82, 120]].pct_change().rename("return")
    with pytest.raises(BadInput, match="uneven intervals"):
        compare(uneven[1:], daily)
    assert compare(uneven, daily).gap.estimate == pytest.approx(0, abs=1e-9)


def test_bars_in_two_zones_need_one_clock():
    east = on(SESSION).tz_localize("America/New_York")
    with pytest.raises(BadInput, match="--time-zone"):
        compare(east, east.tz_convert("UTC"))
    assert compare(east, east.tz_convert("UTC"), time_zone="America/New_York").gap.estimate == 0


def test_a_plan_s_periods_must_fit_the_dates_or_say_why(tmp_path):
    months, stated = on(every("ME")), "periods_per_year = 252\n"
    lab = registered_lab(tmp_path / "a", stated)
    with pytest.raises(BadInput, match="12 months a year"):
        api.import_curves("study", "A", "ppo", months, lab=lab.root)
    lab = registered_lab(tmp_path / "b", stated + 'periods_per_year_reason = "The paper did so."\n')
    assert len(api.import_curves("study", "A", "ppo", months, lab=lab.root).runs) == 1


def test_the_hourly_curves_are_compared_by_the_hour(shared):
    path = shared / "curves" / "ai-trader-hourly.csv"
    found = compare(path, columns="MiniMax-M2", baseline_column="qqq")
    returns = pd.read_csv(path)["MiniMax-M2"].pct_change()
    assert (found.periods_per_year, found.runs[0].periods) == (6 * 252, 166)
    assert found.runs[0].sharpe == pytest.approx(returns.mean() / returns.std() * 1512**0.5)
    assert found.baseline.total_return == pytest.approx(0.0134, abs=1e-4)


@pytest.mark.parametrize("second", ["120\n132", "100\n110"], ids=["carried on", "started again"])
def test_an_undated_seam_is_one_day_or_two(tmp_path, second):
    files = [write(tmp_path, f"x\n{second}\n", "10.csv"), write(tmp_path, "x\n100\n120\n", "9.csv")]

    def values(**options):
        return compare(files, join=True, **options).curves[0].equity.tolist()

    with pytest.raises(BadInput, match="2 returns or 3"):
        values()
    assert values(seams="shared") == values(dates=walk(0, 3)) == pytest.approx([100, 120, 132])
    assert values(seams="separate") == values(dates=walk(0, 4)) == pytest.approx([100, 120, 120, 132])


def test_walk_forward_files_with_their_dates(shared):
    files = sorted((shared / "curves" / "yang-2020-run1").iterdir())
    (run,) = compare(files, join=True, dates=shared / "curves" / "yang-2020-run1-dates.csv").runs
    assert (run.periods, round(run.sharpe, 3)) == (1133, 1.592)


def test_a_ruined_seed_stays_among_the_others(tmp_path, capsys):
    ruined = walk(1)[:20].mask(lambda s: s.index == s.index[-1], 0)
    files = saved(tmp_path, walk(0), "a.csv"), saved(tmp_path, ruined, "b.csv")
    assert compare(files).to_frame().total_return["b.csv"] == pytest.approx(-1)
    assert "all is lost in row 21" in command(capsys, "compare", *files)[2]


def test_a_result_shows_itself_with_names_as_text():
    found = compare(pd.DataFrame({"<b>": walk(0), "index": walk(1)}), baseline_column="index")
    assert f"{found.runs[0].sharpe:.2f}".replace("-", "−") in str(found)
    assert "&lt;b&gt;" in found._repr_html_() and "<b>" not in found._repr_html_()
    assert found.summary["gap"]["estimate"] == found.gaps_frame().gap["sharpe"] == found["gap"]["estimate"]


def in_folds(curves, name):
    folds = {(key, n): rows for key, own in curves.items() for n, rows in enumerate([own[:21], own[20:]])}
    return pd.concat(folds, names=[name, "fold"])


def test_joined_windows_keep_their_baseline_and_their_ticker():
    growth = [walk(n).iloc[-1] / 1e5 - 1 for n in range(3)]
    seeds = in_folds({n: pd.DataFrame({"equity": walk(n), "dji": walk(2)}) for n in range(2)}, "seed")
    found = compare(seeds, join=True, baseline_column="dji", resamples=100)
    assert found.to_frame().total_return.tolist() == pytest.approx(growth)
    ours, held = (in_folds({"X": walk(n), "Y": walk(7)}, "ticker") for n in (1, 2))
    found = compare(ours, held, join=True, part="X*", resamples=100)
    assert found.to_frame().total_return.tolist() == pytest.approx(growth[1:])


def test_dates_may_be_given_for_the_baseline_alone():
    found = compare(walk(0)[10:], walk(1).reset_index(drop=True), dates=walk(1), resamples=100)
    assert found.baseline.total_return == pytest.approx(walk(1).iloc[-1] / walk(1).iloc[10] - 1)
