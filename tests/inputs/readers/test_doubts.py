"""Files that could pass for something they are not: each is read rightly, or asked about."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from retest.base.timeline import Timeline
from retest.compare import compare
from retest.errors import BadInput
from retest.inputs.readers import Spelling, read_dated, read_decisions, read_metrics
from retest.inputs.readers.printed import read_printed

DAYS = pd.bdate_range("2021-01-04", periods=121)
MONTHS = pd.period_range("2011-01", periods=120, freq="M")
RETURNS = np.random.default_rng(0).normal(0.0005, 0.01, 120)
GROWTH = np.r_[1, np.cumprod(1 + RETURNS)]
PAID = np.bincount([30, 70, 100], [500, -300, 200], 121)


def total(table, **options):
    return compare(table, **options).runs[0].total_return


def dated(columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis(DAYS[-len(frame) :])


def account(paid=PAID):
    values = [1000.0]
    for gain, flow in zip(RETURNS, paid[1:], strict=True):
        values.append(values[-1] * (1 + gain) + flow)
    return values


@pytest.mark.parametrize(
    "columns",
    [
        {"Return (log)": np.log1p(RETURNS)},
        {"ln_return": np.log1p(RETURNS)},
        {"technology_return": RETURNS},
        {"cumberland_return": RETURNS},
        {"Return (cumulative)": GROWTH - 1},
        {"running_return": GROWTH - 1},
        {"cum_return": np.r_[np.nan, GROWTH[1:]]},
        {"cum_return": np.r_[np.nan, GROWTH[1:] - 1]},
        {"equity": account(), "deposit_amount": PAID},
        {"equity": account(), "cash_in": PAID.clip(0), "cash_out": PAID.clip(None, 0)},
        {"equity": account(), "deposits": PAID.clip(0), "withdrawals": -PAID.clip(None, 0), "net_flow": PAID},
        {"equity": account(), "deposit": PAID, "total_deposits": 1000 + PAID.cumsum()},
        {"equity": 1000 * GROWTH, "cash": 1000 + PAID.cumsum(), "trades": PAID != 0},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_names_are_read_by_whole_words_and_flows_count_once(columns):
    assert total(dated(columns)) == pytest.approx(GROWTH[-1] - 1)


@pytest.mark.parametrize(
    ("amounts", "field"), [(PAID, "deposit"), (1000 + PAID.cumsum(), "total_deposits")], ids=["each", "total"]
)
def test_deposits_under_any_name_are_asked_about(amounts, field):
    table = dated({"equity": account(), "Einzahlung": amounts})
    with pytest.raises(BadInput, match="jumps by the amounts in 'Einzahlung'"):
        total(table)
    assert total(table, map={field: "Einzahlung"}) == pytest.approx(GROWTH[-1] - 1)
    assert total(table, map={"pnl": "Einzahlung"}) == pytest.approx(account()[-1] / 1000 - 1)


@pytest.mark.parametrize("equity", [account(-PAID / 10), 1000 * GROWTH], ids=["other sign", "per unit"])
def test_small_flows_that_the_value_does_not_hold_are_refused(equity):
    with pytest.raises(BadInput, match="does not move with 'cash_flow'"):
        total(dated({"equity": equity, "cash_flow": PAID / 10}))


@pytest.mark.parametrize(
    ("table", "unit", "right"),
    [
        (dated({"return": 12 * RETURNS}), "percent", 0.12 * RETURNS),
        (pd.DataFrame({"return": 0.1 + RETURNS}, MONTHS), "percent", (0.1 + RETURNS) / 100),
        (dated({"pct_return": RETURNS}), "fraction", RETURNS),
    ],
    ids=["bonds", "bills", "pct"],
)
def test_small_percentages_are_asked_about(table, unit, right):
    with pytest.raises(BadInput, match="percentage or a fraction"):
        total(table)
    assert total(table, unit=unit) == pytest.approx(np.prod(1 + right) - 1)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"return (bps)": 1e4 * RETURNS}, "basis points"),
        ({"log_wealth": np.log(1000 * GROWTH)}, "logarithm"),
        ({"step": np.arange(121) % 40, "equity": GROWTH}, "starts counting again"),
    ],
)
def test_other_quantities_are_refused(columns, words):
    with pytest.raises(BadInput, match=words):
        total(pd.DataFrame(columns))


@pytest.mark.parametrize(
    "columns",
    [
        {"year": MONTHS.year, "month": MONTHS.month, "return": RETURNS},
        {"monthly_return": RETURNS},
        {"when": MONTHS.strftime("%Y_%m"), "return": RETURNS},
        {"ts": MONTHS.to_timestamp().as_unit("s").astype("int64"), "return": RETURNS},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_months_without_readable_dates_are_not_taken_for_days(columns):
    with pytest.raises(BadInput, match="may not be days"):
        compare(pd.DataFrame(columns))
    sharpe = compare(pd.DataFrame(columns), periods_per_year=12).runs[0].sharpe
    assert sharpe == pytest.approx(RETURNS.mean() / RETURNS.std(ddof=1) * 12**0.5)


@pytest.mark.parametrize(
    ("form", "step"), [("%Ym%m", 1), ("%m/%Y", 1), ("%YQ%q", 3), ("%Y年%m月%d日", 1), ("%Y. %m. %d.", 1)]
)
def test_other_ways_to_write_a_period(form, step):
    found = compare(pd.Series(GROWTH[1::step], MONTHS[::step].map(lambda month: month.strftime(form))))
    assert (found.periods_per_year, found.last) == (12 / step, "2020-12-31")


def test_bars_give_their_close_without_a_header_or_beside_repeated_indicators(tmp_path):
    bars = dated({"open": GROWTH[::-1], "high": GROWTH.max(), "low": GROWTH.min(), "close": GROWTH})
    bars.to_csv(path := tmp_path / "bars.csv", header=False)
    chart = pd.concat([bars, *(bars.close.rolling(n).mean().rename("MA") for n in (2, 5))], axis=1)
    assert [total(path), total(chart)] == pytest.approx([GROWTH[-1] - 1] * 2)


def test_growth_from_one_needs_no_unit_however_large():
    assert total(dated({"cum_return": GROWTH**30})) == pytest.approx(GROWTH[-1] ** 30 - 1)


def test_amounts_that_look_like_years_leave_a_curve_daily():
    table = pd.DataFrame({"equity": np.arange(2000, 2030), "cash": np.linspace(1990.5, 2010.5, 30)})
    assert compare(table).periods_per_year == 252


def test_years_and_spans_of_four_weeks_are_counted():
    found = compare(pd.DataFrame({"year": range(1990, 2020), "return": RETURNS[:30]}))
    assert (found.periods_per_year, found.last) == (1, "2019-12-31")
    assert Timeline(pd.date_range("2021-01-01", periods=14, freq="28D")).periods_per_year == 13.04


@pytest.mark.parametrize(("zone", "step"), [("Europe/London", "D"), ("Asia/Tokyo", "W-FRI")])
def test_local_midnights_are_asked_about_in_summer_time_and_by_the_week(zone, step):
    days = pd.date_range("2021-02-05", periods=60, freq=step)
    curve = pd.Series(GROWTH[:60], days.tz_localize(zone).tz_convert("UTC"))
    with pytest.raises(BadInput, match="--time-zone"):
        compare(curve)
    assert compare(curve, time_zone=zone).last == str(days[-1].date())


def test_joined_returns_may_open_with_zero_on_the_shared_day():
    files = [pd.Series(np.r_[0, RETURNS[at : at + 60]], DAYS[at : at + 61], name="return") for at in (0, 60)]
    assert total(files, join=True) == pytest.approx(GROWTH[-1] - 1)


@pytest.mark.parametrize(("shown", "stored"), [("0.0%", 0.123), ('0.0"%"', 12.3), ("0.0", 12.3)])
def test_a_workbooks_percentages_are_read_as_it_shows_them(tmp_path, shown, stored):
    book = openpyxl.Workbook()
    for row in (["model", "CAGR (%)"], ["A", stored]):
        book.active.append(row)
    book.active["B2"].number_format = shown
    book.save(path := tmp_path / "table.xlsx")
    assert read_metrics(path)[0][0].values == {"annual_return": pytest.approx(0.123)}
    assert read_printed(path).tables[0].rows["A"] == {"annual_return": "12.3%"}


@pytest.mark.parametrize(
    ("kind", "columns", "field"),
    [
        ("weights", {"side": ["long", "Short"], "weight": [0.5, 0.5]}, "weight"),
        ("positions", {"action": ["BUY", "SELL"], "quantity": [10, 10]}, "position"),
        ("scores", {"rank": [1, 2]}, "score"),
    ],
)
def test_decisions_whose_sign_stands_elsewhere_are_asked_about(kind, columns, field):
    table, name = dated({"ticker": "A", **columns}), list(columns)[-1]
    with pytest.raises(BadInput, match=f"--map {field}="):
        read_decisions(table, kind)
    assert read_decisions(table, kind, Spelling(map={field: name}))["A"].tolist() == columns[name]


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("|M|Sharpe|\n|-|-|\n|A|1.5<sub>1</sub>|", {"sharpe": "1.5"}),
        (r"M & Sharpe & Sortino \\ A & $1.21_{0.05}$ & --1.5", {"sharpe": "1.21", "sortino": "-1.5"}),
        ("|M|IC (%)|Mean return (% per month)|CAGR (bps)|\n|-|-|-|-|\n|A|4.1|1.1|320|", {"ic": "4.1%"}),
        ("||X|Y|\n||Sharpe|Sharpe|\n|A|1.1|2.1|", {"sharpe": "1.1"}),
    ],
)
def test_a_printed_figure_keeps_its_own_digits_and_scale(tmp_path, text, right):
    (path := tmp_path / "table.txt").write_text(text, encoding="utf-8")
    assert read_printed(path).tables[0].rows["A"] == right


@pytest.mark.parametrize("given", [None, GROWTH, {"a": GROWTH}], ids=["none", "array", "dict"])
def test_what_is_no_table_is_named(given):
    with pytest.raises(BadInput, match=f"{type(given).__name__} is not a table"):
        compare(given)


@pytest.mark.parametrize(
    "factors",
    [1 + RETURNS, np.r_[np.nan, 1 + RETURNS], np.r_[1, 1 + RETURNS], 1 + RETURNS[:4]],
    ids=["all", "empty first", "one first", "few"],
)
def test_growth_factors_under_an_unknown_name_are_asked_about(factors):
    table = dated({"seed_0": factors})
    with pytest.raises(BadInput, match="--near-one growth"):
        total(table)
    assert total(table, near_one="growth") == pytest.approx(np.nanprod(factors) - 1)


def test_an_account_near_one_is_asked_about_only_where_it_could_be_growth_factors():
    for values in (GROWTH, GROWTH[1:], GROWTH[:4]):
        assert total(dated({"ppo": values})) == pytest.approx(values[-1] / values[0] - 1)
    factors = 1 + RETURNS
    for name, options in [("ppo", {"near_one": "equity"}), ("nav", {}), ("x", {"map": {"equity": "x"}})]:
        assert total(dated({name: factors}), **options) == pytest.approx(factors[-1] / factors[0] - 1)
    with pytest.raises(BadInput, match="running total"):
        total(dated({"ppo": GROWTH}), near_one="growth")
    beside = compare(dated({"ppo": factors}), dated({"dji": 100 * GROWTH}), near_one="growth")
    assert beside.baseline.total_return == pytest.approx(GROWTH[-1] - 1)


def test_models_of_one_strategy_are_not_its_seeds():
    models = ["mlp", "mlp", "lstm", "lstm", ""]
    table = pd.DataFrame({"strategy": [*["ppo"] * 4, "index"], "model": models, "sharpe": range(5)})

    def strategies(table, **spelling):
        return [row.strategy for row in read_metrics(table, Spelling(**spelling))[0]]

    apart = ["ppo_mlp", "ppo_mlp", "ppo_lstm", "ppo_lstm", "index"]
    assert strategies(table) == strategies(table.assign(seed=[0, 1, 0, 1, 0])) == apart
    assert strategies(table.assign(seed=range(5))) == apart
    for pooled in (
        strategies(table, map={"strategy": "strategy"}),
        strategies(table.assign(window=["a", "a", "b", "b", "a"])),
        strategies(table.assign(seed=range(5), model=[f"saved_{n}.zip" for n in range(5)])),
    ):
        assert pooled == table.strategy.tolist()

    curves = {("ppo", model, n): dated({"equity": GROWTH ** (n + 1)}) for n, model in enumerate(models[:4])}
    long = pd.concat(curves, names=["strategy", "model", "seed"])
    with pytest.raises(BadInput, match="curves of 'ppo_lstm', 'ppo_mlp'"):
        compare(long)
    assert len(compare(long, columns="ppo_mlp").runs) == 2


def test_a_sheet_needs_a_workbook_among_the_files(tmp_path):
    table, spelling = dated({"close": GROWTH, "sharpe": 1, "weight": 1}), Spelling(sheet="ppo")
    table[["close"]].to_excel(book := tmp_path / "runs.xlsx", sheet_name="ppo")
    table[["close"]].to_csv(index := tmp_path / "index.csv")
    table.to_csv(path := tmp_path / "table.csv")
    for read in (
        lambda: compare(index, sheet="ppo"),
        lambda: read_metrics(path, spelling),
        lambda: read_decisions(path, "weights", spelling),
        lambda: read_dated([path], spelling),
        lambda: read_printed(path, spelling),
    ):
        with pytest.raises(BadInput, match=r"is no workbook.*--sheet"):
            read()
    assert compare(book, index, sheet="ppo").baseline.total_return == pytest.approx(GROWTH[-1] - 1)
