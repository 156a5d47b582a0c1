import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from retest.errors import BadInput
from retest.inputs.readers import CurveOptions, read_curves
from support.tables import saved, walk, write

A, B, C = walk(0), walk(1), walk(2)


def read(*paths, **options):
    return read_curves(paths, CurveOptions().changed(**options))


def assert_is(curve, series):
    assert_allclose(curve.equity / curve.equity[0], series / series.iloc[0], rtol=1e-12)
    assert curve.dates.tolist() == series.index.date.tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"Account Value": A, "daily_return": B.pct_change()},
        {"account": A, "return": B.pct_change(), "value": C, "cash": C},
        {"returns": B.pct_change(), "ending_value": C, "portfolio_value": A},
        {"Open": B, "Close": C, "Adj Close": A, "Volume": 5},
        {"equity_usd": A, "close": B},
        {"anything": A, "comment": "fine"},
        {"daily_return": A.pct_change(), "cum_return": B / B.iloc[0]},
        {"ppo_returns": A.pct_change()},
        {"pct_change": A.pct_change()},
        {"return_pct": A.pct_change() * 100},
        {"log_return": np.log(A).diff()},
        {"cumulative_return": A / A.iloc[0] - 1},
        {"cumulative_return": A / A.iloc[0]},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_the_name_says_which_column_and_what_it_holds(tmp_path, columns):
    (curve,) = read(saved(tmp_path, pd.DataFrame(columns), "a.csv")).runs
    assert_is(curve, A)


@pytest.mark.parametrize(
    "names",
    [("ppo", "dji"), ("equity", "nav"), ("close", "strategy"), ("value", "return"), ("mine", "spy_return")],
)
def test_several_candidates_need_the_option(tmp_path, names):
    path = saved(tmp_path, pd.DataFrame(dict(zip(names, (A, B), strict=True))), "a.csv")
    with pytest.raises(BadInput, match=f"'{names[0]}', '{names[1]}'.*--column"):
        read(path)
    assert_is(read(path, columns=(names[0].upper(),)).runs[0], A)
    with pytest.raises(BadInput, match=f"no column 'typo'.*'{names[0]}'"):
        read(path, columns=("typo",))


def test_size_never_decides(tmp_path):
    path = write(tmp_path, "x\n1\n0.9\n0.95\n0.8\n")
    assert read(path).runs[0].equity.tolist() == [1, 0.9, 0.95, 0.8]
    assert_allclose(read(path, returns=True, unit="fraction").runs[0].returns, [1, 0.9, 0.95, 0.8])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("return\n0.5\n-1.2\n", "row 3.*--unit percent"),
        ("return\n25000\n25100\n", "row 2.*too large for a return"),
        ("cum_return\n0.01\n0.02\n", "row 2.*must start at 0 or 1"),
        ("return\n" + "101%\n" * 400, "beyond any real size"),
    ],
)
def test_values_that_contradict_their_name_are_refused(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        read(write(tmp_path, text))


def test_returns_without_a_starting_row_all_count(tmp_path):
    series = walk(0, start="2020-01-03")  # The first return is a Monday's.
    (curve,) = read(saved(tmp_path, series.pct_change().dropna().rename("return"), "a.csv")).runs
    assert_is(curve, series)
    assert curve.start_assumed


@pytest.mark.parametrize("header", [["seed_7", "seed_3"], ["ppo run 7", "ppo run 3"], [7, 3]])
def test_a_column_per_seed(tmp_path, header):
    frame = pd.DataFrame(dict(zip(header, (A, B), strict=True)))
    runs = read(saved(tmp_path, frame, "a.csv")).runs
    assert [run.seed for run in runs] == [3, 7]
    assert_is(runs[1], A)


def test_undated_columns_numbered_by_pandas(tmp_path):
    frame = pd.DataFrame(np.column_stack([A, B, C]))
    for index in (True, False):
        runs = read(saved(tmp_path, frame, "a.csv", index=index)).runs
        assert [run.equity.tolist() for run in runs] == frame.T.to_numpy().tolist()


def test_seeds_as_groups_above_the_names(tmp_path):
    frame = pd.concat(
        {f"seed {n}": pd.DataFrame({"equity": s, "cash": C}) for n, s in enumerate([A, B])}, axis=1
    )
    runs = read(saved(tmp_path, frame, "a.csv")).runs
    assert [run.seed for run in runs] == [0, 1]
    assert_is(runs[1], B)


def test_patterns_and_a_baseline_column(tmp_path):
    path = saved(tmp_path, pd.DataFrame({"ppo_a": A, "ppo_b": B, "dji": C}), "a.csv")
    for pattern in ("PPO_*", "*"):
        found = read(path, columns=(pattern,), baseline_column="dji")
        assert [run.label for run in found.runs] == ["ppo_a", "ppo_b"]
        assert_is(found.baseline(), C)


def test_long_table(tmp_path):
    parts = {("ppo", 4): A, ("ppo", 9): B, ("dji", ""): C}
    frame = pd.concat(parts, names=["agent", "seed"]).reset_index().sort_values("date", kind="stable")
    frame.loc[0, "agent"] = "PPO"
    path = saved(tmp_path, frame, "a.csv", index=False)
    with pytest.raises(BadInput, match=r"curves of 'dji', 'ppo'. Choose with --column"):
        read(path)
    found = read(path, baseline_column="dji")
    assert [run.seed for run in found.runs] == [4, 9]
    assert_is(found.runs[0], A)
    assert_is(found.baseline(), C)
    assert_is(read(path, columns=("dji",)).runs[0], C)


@pytest.mark.parametrize("axis", [0, 1], ids=["long", "wide"])
def test_a_name_never_takes_its_variants_for_seeds(axis):
    table = pd.concat({"PPO": A, "PPO+": B, "PPO (no costs)": C}, names=["strategy"], axis=axis)
    for name, curve in {"ppo": A, "ppo+": B, "ppo no-costs": C}.items():
        (run,) = read(table, columns=name).runs
        assert_is(run, curve)
    table = pd.concat({"PPO (train)": A, "PPO (test)": B}, names=["strategy"], axis=axis)
    for name in ("ppo", "PPO (validation)"):
        with pytest.raises(BadInput, match=r"Give --column one of .*'PPO \(test\)'"):
            read(table, columns=name)


def test_row_numbers_show_newest_first(tmp_path):
    assert read(write(tmp_path, "step,x\n2,99\n1,110\n0,100\n")).runs[0].equity.tolist() == [100, 110, 99]


def test_empty_ends_and_long_gaps_are_reported(tmp_path):
    frame = pd.DataFrame({"a": A, "b": B[2:-1]}).drop(A.index[10:30])
    found = read(saved(tmp_path, frame, "a.csv"), columns=("b",))
    for note in ("empty before row 4", "empty after row 40", "gap in the dates before row 12"):
        assert note in found.readings[0]


@pytest.mark.parametrize(
    "parts",
    [
        [A[:20], A[20:40], A[40:]],
        [A[40:], A[:20], A[20:40]],
        [A[:21], A[20:] / 7],
        [A[:20].pct_change().rename("return"), A.pct_change()[20:].rename("return")],
    ],
    ids=["carried on", "any order", "shared day, other scale", "returns"],
)
def test_joined_files(tmp_path, parts):
    (curve,) = read(*(saved(tmp_path, part, f"{n}.csv") for n, part in enumerate(parts)), join=True).runs
    assert_is(curve, A)


def test_windows_of_one_table_join_too(tmp_path):
    frame = pd.concat({1: A[:21], 2: A[20:] / A.iloc[20]}, names=["fold"]).reset_index()
    path = saved(tmp_path, frame, "a.csv", index=False)
    assert [run.part for run in read(path).runs] == ["1", "2"]
    assert_is(read(path, join=True).runs[0], A)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (A[10:], "before.*ends on"),
        (A[45:] / A.iloc[45] * A.iloc[19], "file that lies between"),
        (A[20:] * 1.3, "starts at"),
        (A[20:] / A.iloc[20] * A.iloc[0] * 0.9995, "starts at"),
    ],
)
def test_parts_must_be_consecutive(tmp_path, second, message):
    with pytest.raises(BadInput, match=message):
        read(saved(tmp_path, A[:20], "1.csv"), saved(tmp_path, second, "2.csv"), join=True)


@pytest.mark.parametrize(
    "files",
    [
        [A.pct_change()[:20].rename("return"), A.pct_change()[25:].rename("return")],
        [A[:20], A[25:] / A.iloc[25] * A.iloc[0]],
        [A[:20], A[25:]],
    ],
    ids=["returns", "started again", "carried on"],
)
def test_a_week_between_two_files_is_missing_unless_the_market_was_shut(files):
    with pytest.raises(BadInput, match=r"from 2020-02-06, but .* ends on 2020-01-29.*--seams separate"):
        read(*files, join=True)
    assert len(read(*files, join=True, seams="separate").runs[0].equity) == 55


@pytest.mark.parametrize("shut", [range(20, 24), [*range(5, 10), *range(20, 25)]], ids=["days", "weeks"])
def test_holidays_may_lie_between_two_files(shut):
    traded = A.drop(A.index[shut])
    returns = traded.pct_change().rename("return")
    assert_is(read(returns[: A.index[19]], returns[A.index[20] :], join=True).runs[0], traded)


@pytest.mark.parametrize("order", [[1, 10, 11, *range(2, 10)], [10, 11, *range(1, 10)]], ids=["C", "en_US"])
def test_undated_files_join_by_number_however_the_shell_sorts(tmp_path, order):
    files = [saved(tmp_path, A[5 * n - 5 : 5 * n], f"week_{n}.csv", index=False) for n in order]
    assert read(*files, join=True).runs[0].equity.tolist() == A[:55].tolist()


RETURNS = A.pct_change()
SO_FAR = A / A.iloc[0] - 1


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("benchmark_period_return", SO_FAR),
        ("cumret", SO_FAR),
        ("Return since inception (%)", SO_FAR * 100),
        ("accumulated_return", SO_FAR),
        ("total_return", SO_FAR),
        ("cum_log_return", np.log1p(SO_FAR)),
        ("logret", np.log(A).diff()),
    ],
)
def test_running_totals_are_not_compounded_again(tmp_path, name, values):
    assert_is(read(saved(tmp_path, values.rename(name), "a.csv")).runs[0], A)


@pytest.mark.parametrize(
    ("name", "values", "message", "answer"),
    [
        ("return", SO_FAR, "running total", {"map": {"cumulative_return": "return"}}),
        ("returns", SO_FAR + 1, "hole|running total", {"map": {"equity": "returns"}}),
        ("total_return", RETURNS, "each period's return", {"map": {"return": "total_return"}}),
        ("return", RETURNS * 100, "--unit", {"unit": "percent"}),
        ("log_return", np.log(A).diff() * 100, "--unit", {"unit": "percent"}),
        ("cum_return", SO_FAR * 100, "--unit", {"unit": "percent"}),
        ("cum_pnl", A, "not the account's value", {"map": {"equity": "cum_pnl"}}),
        ("Last Price", RETURNS, "hole|--returns", {"returns": True}),
        ("equity", RETURNS, "hole|--returns", {"returns": True}),
    ],
)
def test_what_is_in_doubt_is_asked_and_can_be_answered(tmp_path, name, values, message, answer):
    path = saved(tmp_path, values.rename(name), "a.csv")
    with pytest.raises(BadInput, match=message):
        read(path)
    assert_is(read(path, **answer).runs[0], A)


@pytest.mark.parametrize(
    ("freq", "mean", "sd"),
    [
        ("h", 0, 0.001),
        ("B", 0, 0.002),
        ("B", 0, 0.06),
        ("W", 0, 0.01),
        ("ME", 0.02, 0.003),
        ("ME", 0.003, 0),
        ("YE", 0.08, 0.2),
    ],
)
def test_percentages_never_pass_for_fractions(tmp_path, freq, mean, sd):
    days = pd.date_range("1960-01-01", periods=48, freq=freq)
    returns = pd.Series(np.random.default_rng(0).normal(mean, sd, 48), days, name="return")
    assert_allclose(read(returns).runs[0].returns, returns, atol=1e-12)
    with pytest.raises(BadInput, match="--unit"):
        read(returns * 100)


FLOWS = pd.Series(0.0, A.index).mask(A.index == A.index[10], 4e4).mask(A.index == A.index[30], -2e4)
ACCOUNT = A * (1 + (FLOWS / A).cumsum())


@pytest.mark.parametrize(
    "flows",
    [
        {"deposit": FLOWS},
        {"Net Cash Flow": FLOWS.replace(0, np.nan)},
        {"deposits": FLOWS.clip(lower=0), "withdrawals": FLOWS.clip(upper=0)},
        {"inflow": FLOWS.clip(lower=0), "outflow": -FLOWS.clip(upper=0)},
        {"total_contributions": 1e5 + FLOWS.cumsum()},
    ],
    ids="+".join,
)
def test_deposits_and_withdrawals_are_no_returns(flows):
    found = read(pd.DataFrame({"balance": ACCOUNT, "index": B, **flows}), baseline_column="index")
    assert_is(found.runs[0], A)
    assert_is(found.baseline(), B)


@pytest.mark.parametrize("flows", [-FLOWS, FLOWS * 0 + 1e5, FLOWS.shift()])
def test_flows_that_do_not_fit_the_account_are_refused(flows):
    with pytest.raises(BadInput, match="does not move with 'deposit'"):
        read(pd.DataFrame({"equity": ACCOUNT, "deposit": flows}))


def test_a_small_running_total_is_not_taken_out_every_day():
    table = pd.DataFrame(
        {"equity": A * (1 + (FLOWS / 100 / A).cumsum()), "net_deposits": FLOWS.cumsum() / 100}
    )
    with pytest.raises(BadInput, match="total so far"):
        read(table)
    assert_is(read(table, map={"total_net_deposits": "net_deposits"}).runs[0], A)


def test_equal_deposits_in_every_period_need_no_word():
    flows = pd.Series(1000.0, A.index).mask(A.index == A.index[0], 0)
    assert_is(read(pd.DataFrame({"nav": A * (1 + (flows / A).cumsum()), "deposit": flows})).runs[0], A)


def test_growth_factors_are_no_returns():
    with pytest.raises(BadInput, match="Subtract 1"):
        read((1 + RETURNS).rename("return"))


@pytest.mark.parametrize(
    "cells",
    ["equity 100 50 0 0", "equity 100 50 -3 -3", "return nan -0.5 -1 0.02", "cum_return 0% -50% -100% -100%"],
)
def test_ruin_stays_at_nothing(tmp_path, cells):
    (curve,) = read(write(tmp_path, cells.replace(" ", "\n")), unit="fraction").runs
    assert (curve.equity / curve.equity[0]).tolist() == [1, 0.5, 0, 0]


@pytest.mark.parametrize("header", ["Trade #,Date,Profit", "ticket,time,balance", "entry_price,date,return"])
def test_a_list_of_trades_is_no_curve(tmp_path, header):
    with pytest.raises(BadInput, match="list of trades"):
        read(write(tmp_path, header + "\n1,2021-03-01,10\n2,2021-03-01,12\n"))


def test_a_long_table_gives_a_curve_for_each_part():
    curves = {
        ("X", "early", "ppo"): A,
        ("X", "late", "ppo"): B,
        ("Y", "early", "ppo"): C,
        ("Y", "early", "sac"): A,
    }
    frame = pd.concat(curves, names=["ticker", "window", "strategy"])
    runs = read(frame, columns="ppo").runs
    assert [run.part for run in runs] == ["X_early", "X_late", "Y_early"]
    assert_is(runs[1], B)
    assert [run.part for run in read(frame, columns="ppo", part="*early").runs] == ["X_early", "Y_early"]


@pytest.mark.parametrize(
    "shape",
    [
        lambda s: s,
        lambda s: s.rename(None).rename_axis(None),
        lambda s: s.reset_index(),
        lambda s: s.tz_localize("Asia/Tokyo").astype("Float64"),
        lambda s: s.to_period("D").astype(object),
        lambda s: s.set_axis(s.index.date).to_frame().assign(note=[[1]] * len(s)),
    ],
)
def test_pandas_objects_read_as_their_files(shape):
    assert_is(read(shape(A)).runs[0], A)
    with pytest.raises(BadInput, match=r"<(Series|DataFrame) 2>, row 6.*hole"):
        read(shape(B), shape(A.mask(A.index == A.index[5])))
