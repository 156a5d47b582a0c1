import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from retest.compare import compare, compare_metrics
from retest.errors import BadInput
from retest.inputs.readers import CurveOptions
from support.imports import command
from support.tables import saved, walk, write

BASE = walk(9, 300)
R, B = [0.01, -0.02, 0.03, -0.01, 0.02], [0.01, -0.01, 0.02, 0, 0.01]


@pytest.fixture
def files(tmp_path):
    """Three seeds that each gain about 0.3% a day on the baseline, which comes last."""
    runs = [BASE * (walk(n, 300, drift=0.01) / 1e5) ** 0.3 for n in range(3)]
    return [saved(tmp_path, curve, f"{n}.csv") for n, curve in enumerate([*runs, BASE])]


def sharpe(path, periods=252, rate=0.0):
    excess = pd.read_csv(path)["equity"].pct_change().dropna() - ((1 + rate) ** (1 / periods) - 1)
    return excess.mean() / excess.std() * periods**0.5


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("finrl-account-value.csv", [], (1259, 0.5949, 0.0957, -0.2508)),
        ("finrl-result.csv", ["--column", "ensemble"], (1259, 0.5949, 0.0957, -0.2508)),
        ("finrl-result.csv", ["--column", "dji"], (1258, 0.3754, 0.0596, -0.3709)),
        ("finrl-daily-return.csv", [], (337, 2.1155, 0.3135, -0.0831)),
        ("qlib-report.csv", [], (217, 0.8308, 0.2295, -0.3508)),
        ("pyfolio-returns.csv.gz", ["--returns"], (1511, 0.4511, 0.0875, -0.6039)),
        ("yahoo-dji.csv", [], (2927, 0.6245, 0.1012, -0.3709)),
        ("finrl-undated.csv", [], (62, 1.7878, 0.2678, -0.0577)),
    ],
)
def test_other_tools_files(shared, capsys, name, options, expected):
    _, out, _ = command(capsys, "compare", shared / "curves" / name, *options, "--json")
    (run,) = json.loads(out)["runs"]
    found = [run[key] for key in ("periods", "sharpe", "annual_return", "max_drawdown")]
    assert found == pytest.approx(expected, abs=5e-5)


def test_returns_meant_for_the_baseline_leave_the_account_as_the_curve(shared, capsys):
    path = shared / "curves" / "qlib-report.csv"
    assert "add --returns" in command(capsys, "compare", path, "--baseline-column", "bench")[2]
    _, out, _ = command(capsys, "compare", path, "--baseline-column", "bench", "--returns", "--json")
    # The column `return`, before costs, would give 0.93.
    assert json.loads(out)["runs"][0]["sharpe"] == pytest.approx(0.8308, abs=5e-5)


@pytest.mark.parametrize("kept", [slice(5, None), slice(None, -5), slice(5, -5)])
def test_a_short_baseline_names_the_cut_that_works(tmp_path, capsys, files, kept):
    arguments = "compare", files[0], "--baseline", saved(tmp_path, BASE[kept], "short.csv"), "--json"
    cut = command(capsys, *arguments)[2].partition("cut the runs with")[2].strip(" .\n").split()
    code, out, _ = command(capsys, *arguments, *cut)
    assert code == 0
    assert json.loads(out)["baseline"]["periods"] == len(BASE[kept]) - 1


def test_no_cut_is_offered_where_none_helps(tmp_path, files):
    with pytest.raises(BadInput, match=r"runs from 2010-01-04.*Check the dates"):
        compare(files[:1], saved(tmp_path, walk(9, start="2010-01-04"), "other.csv"))


def test_start_and_end_keep_the_returns_of_both_days():
    found = compare(BASE, start="2020-01-06", end=pd.Timestamp("2020-01-08")).equity_frame().iloc[:, 0]
    assert found.tolist() == (BASE["2020-01-03":"2020-01-08"] / BASE["2020-01-03"]).tolist()
    with pytest.raises(BadInput, match="no return from 2031-01-01"):
        compare(BASE, start="2031-01-01")


def test_a_baseline_in_the_wrong_place_gets_its_option(tmp_path, files):
    with pytest.raises(BadInput, match="use --baseline-column"):
        compare(files[:1], "dji")
    with pytest.raises(BadInput, match="give it with --baseline"):
        compare([files[0], saved(tmp_path, walk(9, 400), "index.csv")])


def test_a_folder_gets_a_pattern_to_type(tmp_path):
    with pytest.raises(BadInput, match=r"is a folder.*\*\.csv"):
        compare([tmp_path])


def test_two_curves_in_one_file(shared, capsys):
    path = shared / "curves" / "finrl-result.csv"
    assert "--column" in command(capsys, "compare", path)[2]
    _, out, err = command(capsys, "compare", path, "--baseline-column", "dji", "--json")
    assert "lacks 1 of the runs' dates" in err
    assert json.loads(out)["baseline"]["sharpe"] == pytest.approx(0.3754, abs=5e-5)


def test_seeds_against_a_baseline(files):
    summary = compare(files[:-1], files[-1]).summary
    own = [sharpe(path) for path in files[:-1]]
    assert [run["sharpe"] for run in summary["runs"]] == pytest.approx(own)
    assert summary["seeds"]["sharpe"]["interval"] == pytest.approx(
        stats.ttest_1samp(own, 0).confidence_interval()
    )
    gap = summary["gap"]
    assert gap["estimate"] == pytest.approx(np.mean(own) - sharpe(files[-1]))
    assert gap["interval"][0] < gap["estimate"] < gap["interval"][1]
    assert gap["p_value"] < 0.01
    assert compare(files[-1:], files[0]).summary["gap"]["p_value"] > 0.99


def test_a_strategy_equal_to_its_baseline(files):
    assert compare(files[:1], files[0]).summary["gap"]["p_value"] == 1


def test_each_setting_acts(files):
    def run(**settings):
        return compare(files[:1], files[1], **settings).summary

    assert run(periods_per_year=12, risk_free=0.05)["runs"][0]["sharpe"] == pytest.approx(
        sharpe(files[0], 12, 0.05)
    )
    assert run(metric="sortino_losing_days")["gap"]["metric"] == "sortino_losing_days"
    intervals = [
        run(**settings)["gap"]["interval"] for settings in ({}, {}, {"resamples": 500}, {"bootstrap_seed": 1})
    ]
    assert intervals[0] == intervals[1]
    assert len(set(map(tuple, intervals))) == 3
    for wrong in ({"metric": "turnover"}, {"periods_per_year": 0}, {"risk_free": 5}, {"resamples": 10**9}):
        with pytest.raises(BadInput):
            run(**wrong)


def test_time_zones_do_not_shift_days_and_five_returns_get_no_test(tmp_path):
    days = pd.bdate_range("2020-03-16", periods=5)
    ours = saved(tmp_path, pd.Series(R, days.tz_localize("UTC")), "r.csv", header=False)
    theirs = saved(tmp_path, pd.Series(B, days.tz_localize("America/New_York")), "b.csv", header=False)
    summary = compare([ours], theirs, CurveOptions(returns=True)).summary
    assert (summary["beta"], summary["runs"][0]["sharpe"]) == pytest.approx((1.769231, 4.593220))
    assert summary["gap"]["p_value"] is None
    assert "No test is possible" in summary["notes"][0]


@pytest.mark.parametrize("ours", ["equity", "return"])
@pytest.mark.parametrize("theirs", ["equity", "return"])
@pytest.mark.parametrize(
    "rows", [slice(None), slice(22, 200), slice(4, None, 5)], ids=["same", "part", "weekly"]
)
def test_a_baseline_lines_up_in_every_form(tmp_path, ours, theirs, rows):
    def save(curve, form, name):
        return saved(tmp_path, curve if form == "equity" else curve.pct_change()[1:].rename(form), name)

    # Without 2020-01-03 and 02-03, an inferred first date would be a day that no file has.
    market = BASE.drop(pd.to_datetime(["2020-02-03"])) if rows.step is None else BASE
    summary = compare([save(market[rows], ours, "a.csv")], save(market, theirs, "b.csv")).summary
    assert (summary["beta"], summary["gap"]["estimate"]) == pytest.approx((1, 0), abs=1e-9)
    assert summary["periods_per_year"] == (52 if rows.step else 252)


def test_undated_curves_must_be_equally_long(tmp_path):
    ours = saved(tmp_path, BASE, "a.csv", index=False)
    assert compare([ours], saved(tmp_path, BASE, "b.csv")).summary["beta"] == pytest.approx(1)
    with pytest.raises(BadInput, match="row by row"):
        compare([ours], saved(tmp_path, BASE[1:], "b.csv"))


def test_a_curve_without_spread_gives_strict_json(tmp_path, capsys):
    path = saved(tmp_path, pd.Series(100 * 1.001 ** np.arange(60)), "a.csv")
    code, out, _ = command(capsys, "compare", path, "--baseline", path, "--json")
    summary = json.loads(out, parse_constant=pytest.fail)
    assert (code, summary["runs"][0]["sharpe"], summary["gap"]["estimate"]) == (0, None, None)
    assert "undefined" in command(capsys, "compare", path, "--baseline", path)[1]


def test_the_table_and_the_figure_keep_names_as_text(files, tmp_path, capsys):
    baseline = files[-1].rename(tmp_path / "$\\bad{$ <b>\x1b[2J.csv")
    code, out, _ = command(
        capsys, "compare", *files[:-1], "--baseline", baseline, "--plot", tmp_path / "a.svg"
    )
    assert code == 0
    assert "252 periods a year (from the dates' spacing)" in out
    assert f"{sharpe(files[0]):.2f}" in out
    assert "\x1b" not in out
    assert "<b>" not in (tmp_path / "a.svg").read_text()


def test_a_table_of_metrics(tmp_path, capsys):
    rows = "".join(f"ppo,{n},{value}\n" for n, value in enumerate([0.8, 1.0, 1.2, 1.4, 1.6]))
    path = write(tmp_path, f"strategy,seed,sharpe\n{rows}index,,0.5\n")
    summary = compare_metrics(path).summary
    seeds = summary["strategies"][0]["seeds"]["sharpe"]
    assert seeds["interval"] == pytest.approx([1.2 - 0.39265, 1.2 + 0.39265], abs=1e-5)
    assert seeds["prediction"] == pytest.approx([1.2 - 0.96179, 1.2 + 0.96179], abs=1e-5)
    assert summary["gap"]["interval"] == pytest.approx([0.7 - 0.39265, 0.7 + 0.39265], abs=1e-5)
    assert summary["gap"]["p_value"] is None
    code, out, _ = command(capsys, "compare", "--metrics", path, "--plot", tmp_path / "a.png")
    assert code == 0
    assert "1.20 [0.81, 1.59]" in out
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_two_seeded_strategies_are_not_paired(tmp_path):
    ppo, sac = [0.8, 1.0, 1.5], [0.7, 0.9, 1.4, 0.2]
    rows = [
        f"{name},{n},{value}" for name, own in (("ppo", ppo), ("sac", sac)) for n, value in enumerate(own)
    ]
    gap = compare_metrics(write(tmp_path, "\n".join(["strategy,seed,sharpe", *rows])), "SAC").summary["gap"]
    assert gap["interval"] == pytest.approx(stats.ttest_ind(ppo, sac, equal_var=False).confidence_interval())


def test_a_wildcard_does_not_make_the_baseline_a_seed(files):
    with pytest.raises(BadInput, match="also among the runs"):
        compare(files, files[-1])


@pytest.mark.parametrize(
    ("arguments", "ours", "theirs"),
    [
        ("02-monthly-returns.csv --baseline 02-index-daily.csv", 0.089, 0.089),
        ("03-zipline.csv --baseline-column benchmark_period_return", 0.019898, 0.06),
        ("04-deposit.csv", -0.19, None),
        ("08-ruined.csv", -1, None),
        ("09-returns-named-price.csv --returns", 0.019494, None),
        ("10-intraday.csv", 0.02, None),
        ("14-month-end.csv --baseline 02-index-daily.csv", 0.08, 0.089),
        ("20-coin.csv --baseline 20-stock.csv", 0.03, 0.02),
    ],
)
def test_total_returns_of_files_that_are_easily_misread(shared, monkeypatch, capsys, arguments, ours, theirs):
    monkeypatch.chdir(shared / "faults")
    found = json.loads(command(capsys, "compare", *arguments.split(), "--json")[1])
    assert found["runs"][0]["total_return"] == pytest.approx(ours, abs=1e-6)
    assert theirs is None or found["baseline"]["total_return"] == pytest.approx(theirs, abs=1e-6)


def test_a_failed_run_is_counted_apart_from_those_in_the_mean(tmp_path):
    rows = "ppo,0,1,2\nppo,1,,\nppo,2,2,\nsac,0,,\nsac,1,,\nindex,,0.5,1\n"
    found = compare_metrics(write(tmp_path, f"strategy,seed,sharpe,sortino\n{rows}"))
    assert [(each.runs, each.failed) for each in found.strategies] == [(2, 1), (0, 2), (1, 0)]
    assert found.to_frame().runs.tolist() == [2, 0, 1]
    _, runs, sharpe, sortino, *_ = found.blocks()[1].rows[0]
    assert (runs, sharpe[:4], sortino) == ("2 (1 more failed)", "1.50", "2.00 (1 run)")
