import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from retest.errors import BadInput
from retest.inputs.readers import Spelling, read_dated
from support.tables import bars, saved, write

BARS = bars(days=5).astype({"date": "datetime64[ns]"})
YAHOO = BARS.rename(columns=lambda name: name.replace("_", " ").title())
TWO_LEVELS = (
    YAHOO.pivot(index="Date", columns="Ticker").rename_axis(columns=["Price", "Ticker"]).sort_index(axis=1)
)


def read(*paths, **options):
    return read_dated(paths, **options).frame


def test_long_in_any_order(tmp_path):
    shuffled = YAHOO.rename(columns={"Ticker": "tic"}).sample(frac=1, random_state=0).iloc[:, ::-1]
    assert_frame_equal(read(saved(tmp_path, shuffled, "p.csv")), BARS, check_exact=True)


@pytest.mark.parametrize("frame", [TWO_LEVELS, TWO_LEVELS.swaplevel(axis=1)], ids=["by field", "by ticker"])
def test_yfinance_columns_are_read_by_name(tmp_path, frame):
    frame.to_parquet(tmp_path / "p.parquet")
    frame.to_excel(tmp_path / "p.xlsx")
    path = saved(tmp_path, frame, "p.csv")
    write(tmp_path, path.read_text().replace("\n", "\n\n"), "blank rows.csv")
    for path in tmp_path.iterdir():
        assert_frame_equal(read(path), BARS, obj=path.name)


def test_yfinance_with_one_ticker(tmp_path):
    path = saved(tmp_path, TWO_LEVELS.loc[:, (slice(None), "BBB")], "download.csv")
    assert_frame_equal(read(path), BARS[BARS.ticker == "BBB"].reset_index(drop=True))


def test_one_file_per_ticker(tmp_path):
    files = [
        saved(tmp_path, rows.drop(columns="Ticker"), f"{ticker}.csv.gz", index=False)
        for ticker, rows in YAHOO.groupby("Ticker")
    ]
    assert_frame_equal(read(*files), BARS)
    saved(tmp_path, YAHOO[YAHOO.Ticker == "AAA"].drop(columns="Adj Close"), "AAA.csv.gz")
    with pytest.raises(BadInput, match=r"only one of.*adj_close"):
        read(*files)


def test_investing_com(tmp_path):
    text = '"Date","Price","Open","High","Low","Vol.","Change %"\n"01/15/2024","42,510.7","41,747.6","43,348.9","41,719.2","52.08K","1.83%"\n'  # noqa: E501
    row = read(write(tmp_path, text, "Bitcoin Historical Data.csv")).iloc[0]
    assert (row.ticker, row.close, row.open, row.volume) == ("Bitcoin", 42510.7, 41747.6, 52080)


def test_a_column_per_ticker_keeps_late_starters(tmp_path):
    path = write(tmp_path, "date,A,B\n2024-01-02,10,\n2024-01-03,11,20\n2024-01-04,12,22\n")
    closes = read(path, wide=True).pivot(index="date", columns="ticker", values="close")
    assert closes.fillna(0).to_numpy().tolist() == [[10, 0], [11, 20], [12, 22]]
    assert list(read(path).columns) == ["date", "a", "b"]


def test_whole_closes_of_the_ticker_t_are_no_row_numbers(tmp_path):
    path = write(tmp_path, "date,A,T\n2024-01-02,10,17\n2024-01-03,11,17\n")
    assert read(path, wide=True).ticker.tolist() == ["A", "T", "A", "T"]


def test_codes_stay_text(tmp_path):
    path = write(
        tmp_path, "date,code,close\n2024-01-02,000001,9.5\n2024-01-02,600519,1700\n2024-01-02,NA,5\n"
    )
    assert read(path).ticker.tolist() == ["000001", "600519", "NA"]


def test_french_library_layout(tmp_path):
    text = "This file was created from the 202401 database.\nT-bills, 1 month.\n\n,Mkt-RF,RF\n19900102,   1.44,  0.026\n19900103,  -0.06,  0.026\n\nCopyright 2024\n"  # noqa: E501
    frame = read(write(tmp_path, text))
    assert frame.to_dict("list") == {
        "date": [pd.Timestamp("1990-01-02"), pd.Timestamp("1990-01-03")],
        "mkt_rf": [1.44, -0.06],
        "rf": [0.026, 0.026],
    }


FOREIGN = bars(["A"], 40).drop(columns=["ticker", "adj_close"]).astype({"date": "datetime64[ns]"})
FOREIGN["open"] = FOREIGN.close * np.resize([0.998, 1.003], 40)


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("Дата Открытие Макс Мин Закрытие Объём", "utf-8"), ("日付 始値 高値 安値 終値 出来高", "cp932")],
)
def test_bars_under_foreign_names_need_a_map(tmp_path, header, encoding):
    path = saved(tmp_path, FOREIGN.set_axis(header.split(), axis=1), "A.csv", index=False, encoding=encoding)
    with pytest.raises(BadInput, match=r"no close was found.*--map close="):
        read(path)
    mapped = Spelling(map=dict(zip(FOREIGN.columns, header.split(), strict=True)), encoding=encoding)
    assert_frame_equal(read(path, spelling=mapped).drop(columns="ticker"), FOREIGN)


def test_yields_are_not_taken_for_bars():
    yields = FOREIGN[["date"]].assign(y2=4.0, y5=np.linspace(4.1, 4.3, 40), y10=4.2, y30=4.5)
    assert "no close was found" in read_dated([yields]).readings[0]


def test_bars_without_a_header(tmp_path):
    hourly = FOREIGN.assign(date=pd.date_range("2024-01-02", periods=40, freq="h", unit="ns"))
    written = hourly.assign(date=hourly.date.dt.strftime("%Y.%m.%d"))
    written.insert(1, "time", hourly.date.dt.strftime("%H:%M"))
    path = saved(tmp_path, written, "EURUSD.csv", index=False, header=False)
    assert_frame_equal(read(path).drop(columns="ticker"), hourly)
    with pytest.raises(BadInput, match="header row"):
        read(saved(tmp_path, written.iloc[:, [0, 1, 3, 2, 4, 5]], "x.csv", index=False, header=False))


def test_a_time_of_day_makes_no_bars_of_daily_rows():
    closing = BARS.assign(date=BARS.date + pd.to_timedelta(BARS.ticker.map({"AAA": 16, "BBB": 23}), "h"))
    assert_frame_equal(read(closing), BARS)
    with pytest.raises(BadInput, match="repeats 2020-01-08 of 'BBB'"):
        read(pd.concat([BARS, closing[-1:]], ignore_index=True))


@pytest.mark.parametrize("missing", ["", "C", "-66.0"])
def test_crsp(tmp_path, missing):
    rows = [
        "7,20240102,0.5,40",
        "7,20240103,0.05,-21",
        f"7,20240104,{missing},22",
        "8,20240102,0,5",
        "8,20240103,0,5",
    ]
    frame = read(write(tmp_path, "\n".join(["PERMNO,date,RET,PRC", *rows])))
    split = frame[frame.ticker == "7"]
    assert (split.close.tolist(), split.adj_close.tolist()) == ([40, 21, 22], pytest.approx([40, 42, 44]))
    assert frame.ticker.nunique() == 2


def test_columns_that_nobody_needs_are_no_obstacle(tmp_path):
    text = "date,close,MA,MA,note\n2024-01-02,1,1,2,1\n2024-01-03,2,3,4,2\n2024-01-04,2,3,4,tbd\n"
    found = read_dated([write(tmp_path, text)])
    assert list(found.frame) == ["date", "ticker", "close"]
    assert all(name in found.readings[0] for name in ("left out 'MA'", "left out 'note'"))


@pytest.mark.parametrize(
    ("name", "mapped", "rows", "last"),
    [
        ("07-gbk", {"close": "收盘"}, 3, {"close": 10.5}),
        ("07-polish", {"close": "Zamkniecie"}, 2, {"close": 10.1}),
        ("12-factors-monthly", {}, 24, {"date": pd.Timestamp("2020-12-31"), "rf": 0.1}),
        ("13-permno", {}, 4, {"ticker": "90002", "close": 20}),
        ("17-mt4", {}, 3, {"open": 1.21, "close": 1.2, "volume": 550}),
        ("18-chart", {}, 3, {"date": pd.Timestamp("2021-03-03"), "close": 10.2}),
    ],
)
def test_files_from_bug_reports(shared, name, mapped, rows, last):
    frame = read(shared / "faults" / f"{name}.csv", spelling=Spelling(map=mapped))
    assert (len(frame), frame.iloc[-1][list(last)].to_dict()) == (rows, last)


def test_a_column_that_starts_late(tmp_path):
    frame = bars(["A"], 100)[["date", "close"]].rename(columns={"close": "sentiment"})
    frame.loc[:89, "sentiment"] = None
    assert read(saved(tmp_path, frame, "s.csv", index=False)).sentiment.count() == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "date,ticker,close\n2024-01-02,A,1\n2024-01-02,B,1\n2024-01-02,A,2\n",
            "row 4: repeats 2024-01-02 of 'A'.*row 2",
        ),
        ("date,ticker,close\n2024-01-02,A,1\n2024-01-03,A,0\n", "row 3.*not a positive price"),
        ("date,ticker,open,close\n2024-01-02,A,x,1\n2024-01-03,A,y,1\n", "row 2.*'x'"),
        ("date,ticker,open,high\n2024-01-02,A,1,2\n", "no close"),
        ("date,ticker,close,close\n2024-01-02,A,1,2\n", "several columns"),
        ("date,close\n2024-01-02,1\n2024-01-03,2\n15/01/2024,3\n", "row 4.*not a date like the others"),
        ("date,close\n1/31/2024,1\n2024-01-02 00:00:00,2\n", "row 3.*not a date like the others"),
        ("ticker,close\nA,1\n", "no column of dates"),
        ("2024-01-02,1\n2024-01-03,2\n", "header row"),
        ("Price,Close,Close\nTicker,A,B\nDate,,\n2024-01-02,1,\n2024-01-03,2,\n", "no values for 'B'"),
        ("date,ticker,close\n2024-01-02,A,1\n2024-01-02,B,\n", "no values for 'B'"),
    ],
)
def test_faults(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        read(write(tmp_path, text))
