import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import mahalanobis

from retest.engine.market.prices import read_market, returns_of
from retest.engine.market.turbulence import turbulence
from retest.engine.market.universe import market_caps
from retest.engine.market.windows import period_starts, span_of
from retest.errors import BadInput
from support.markets import closes_table, day, long_table, random_market, task_for

NAN = np.nan


def test_a_late_listing_keeps_the_earlier_days():
    market = read_market(
        {"p": closes_table(A=[10, 11, 12], B=[NAN, 20, 22]).dropna()}, "p", ["B", "A"], dividends=True
    )
    assert market.tradable.tolist() == [[False, True], [True, True], [True, True]]


def test_the_order_of_rows_does_not_matter():
    table, tickers = random_market(20), ["S002", "S000"]
    ordered, shuffled = (
        read_market({"p": t}, "p", tickers, dividends=True)
        for t in (table, table.sample(frac=1, random_state=0))
    )
    np.testing.assert_array_equal(ordered.close, shuffled.close)


def test_bars_are_adjusted_only_where_there_is_an_adjusted_close():
    table = long_table(["A", "B"], open=[[100, 100]], close=[[100, 100]], adj_close=[[50, NAN]])
    assert read_market({"p": table}, "p", ["A", "B"], dividends=True).open.tolist() == [[50, 100]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([closes_table(A=[1, 2])] * 2), f"repeats a row on {day(0)}"),
        (closes_table(A=[1, 0]), f"close of A on {day(1)}"),
        (closes_table(A=[1, 2]).drop(columns="close"), "no column 'close'"),
        (closes_table(A=[1, 2]).drop(columns="date"), "no `date` column"),
    ],
)
def test_unusable_prices_are_refused(table, message):
    with pytest.raises(BadInput, match=message):
        read_market({"p": table}, "p", ["A"], dividends=True)


def test_a_market_past_the_limit_is_refused_before_it_is_built():
    tickers = [f"T{number}" for number in range(5000)]
    table = pd.DataFrame({"date": pd.date_range("2000-01-01", periods=5000), "ticker": tickers, "close": 1.0})
    with pytest.raises(BadInput, match="5,000 days × 5,000 tickers"):
        read_market({"p": table}, "p", tickers, dividends=True)


def test_a_window_includes_its_last_day_and_shares_no_return_with_the_one_before():
    dates = np.busday_offset(day(0), np.arange(10))
    assert (span_of(dates, [day(1), day(4)]), span_of(dates, [day(5), day(9)])) == ((0, 4), (4, 9))


@pytest.mark.parametrize(
    ("period", "code"), [("weekly", "W"), ("monthly", "M"), ("quarterly", "Q"), ("yearly", "Y")]
)
def test_period_starts_agree_with_pandas(period, code):
    dates = pd.date_range("2019-11-20", periods=500)
    ours = period_starts(dates.to_numpy().astype("datetime64[D]"), period)
    assert ours.tolist() == (~dates.to_period(code).duplicated()).tolist()


def test_today_is_not_in_its_own_turbulence_window():
    close = np.cumprod([1, 0.99, 1, 1.01, 1.03])[:, None]
    np.testing.assert_allclose(turbulence(returns_of(close), 3), [NAN] * 4 + [9])


def test_turbulence_is_the_squared_mahalanobis_distance():
    returns = np.random.default_rng(0).normal(0, 0.02, (31, 4))
    close = np.vstack([np.ones(4), np.cumprod(1 + returns, axis=0)])
    expected = mahalanobis(returns[-1], returns[:-1].mean(axis=0), np.linalg.inv(np.cov(returns[:-1].T))) ** 2
    assert turbulence(returns_of(close), 30)[-1] == pytest.approx(expected)
    with_gap = np.c_[close, np.r_[close[:-2, 0], NAN, 1]]
    assert turbulence(returns_of(with_gap), 30)[-1] == pytest.approx(expected)


def test_a_growing_history_holds_all_days_since_its_start():
    values = np.random.default_rng(0).normal(100, 1, (60, 3))
    values[30, 0] = NAN
    growing = turbulence(values, 10, since=5)
    assert np.isnan(growing[:15]).all()
    assert growing[[20, 59]] == pytest.approx([turbulence(values, 15)[20], turbulence(values, 54)[59]])


def snapshots(*rows):
    table = pd.DataFrame(rows, columns=["date", "ticker", "market_cap"])
    return table.assign(date=pd.to_datetime(table["date"]))


def test_market_caps_appear_after_their_lag_and_move_with_the_price():
    tables = {
        "p": closes_table(A=[10, 20, 30, 40, 50]),
        "c": snapshots((day(0), "A", 100), (day(2), "A", 600)),
    }
    caps = market_caps(read_market(tables, "p", ["A"], dividends=True), tables, "c", "market_cap", 1)
    np.testing.assert_allclose(caps[:, 0], [NAN, 200, 300, 800, 1000])


def members(prices, caps=None, **universe):
    market = task_for(prices, data={"caps": caps}, universe=universe).market
    rows = period_starts(market.dates, "monthly")
    assert (market.member == market.member[rows][rows.cumsum() - 1]).all()
    return ["".join(np.array(market.tickers)[row]) for row in market.member[rows]]


def test_membership_is_monthly_and_needs_history_without_a_long_gap():
    late, broken, holed = np.ones((3, 70))
    late[:15] = broken[34:40] = holed[38:43] = NAN
    prices = closes_table(A=holed, B=late, C=broken)
    assert members(prices, min_history=10) == ["", "AC", "AB", "ABC"]
    assert members(prices, min_history=1) == ["AC", "ABC", "ABC", "ABC"]


def test_the_largest_assets_are_members():
    prices = closes_table(A=np.ones(70), B=np.ones(70), C=np.ones(70))
    caps = snapshots(("2015-01-04", "A", 3), ("2015-01-04", "B", 2), ("2015-02-02", "C", 9))
    assert members(prices, caps, data="caps", size=2, min_history=1) == ["", "AB", "AC", "AC"]
    assert members(prices, caps, data="caps", size=2, min_history=1, lag=0) == ["", "AC", "AC", "AC"]
    assert members(prices, caps, data="caps", min_history=1) == ["", "AB", "ABC", "ABC"]
