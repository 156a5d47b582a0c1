import numpy as np
import pytest
from numpy.testing import assert_array_equal

from retest.errors import BadInput
from retest.inputs.readers import Spelling, read_decisions
from support.tables import write

NAN = np.nan


@pytest.mark.parametrize(
    ("kind", "text", "spelling", "expected"),
    [
        ("weights", "date,A,B\n2024-01-02,0.5,0.5\n2024-01-03,1,0\n", {}, [[0.5, 0.5], [1, 0]]),
        ("weights", "date;A (%);B (%)\n2024-01-03;100;0\n2024-01-02;50;50\n", {}, [[0.5, 0.5], [1, 0]]),
        (
            "weights",
            "date,A,B\n2024-01-02,50,50\n2024-01-03,100,0\n",
            {"unit": "percent"},
            [[0.5, 0.5], [1, 0]],
        ),
        (
            "weights",
            "date,tic,weight\n20240102,A,50%\n20240102,B,50%\n20240103,A,100%\n",
            {},
            [[0.5, 0.5], [1, 0]],
        ),
        (
            "positions",
            "date,ticker,close,shares\n20240102,A,9,10\n20240103,B,8,-20\n",
            {},
            [[10, 0], [0, -20]],
        ),
        ("signals", "date,A,B\n2024-01-02,BUY,\n2024-01-03,Hold,sell\n", {}, [[1, NAN], [0, -1]]),
        ("signals", "date,ticker,action\n20240102,A,1\n20240103,B,-1\n", {}, [[1, NAN], [NAN, -1]]),
        (
            "scores",
            "datetime,instrument,score\n2024-01-02,A,0.1\n2024-01-03,B,-7\n",
            {},
            [[0.1, NAN], [NAN, -7]],
        ),
        (
            "scores",
            "d,id,y,z\n20240102,A,1,2\n20240103,B,3,4\n",
            {"map": {"date": "d", "ticker": "id", "score": "z"}},
            [[2, NAN], [NAN, 4]],
        ),
    ],
)
def test_decisions_become_one_wide_frame(tmp_path, kind, text, spelling, expected):
    frame = read_decisions(write(tmp_path, text), kind, Spelling(**spelling))
    assert_array_equal(frame, expected)
    assert (list(frame.columns), list(frame.index.day)) == (["A", "B"], [2, 3])
    assert read_decisions(frame, kind).equals(frame)


@pytest.mark.parametrize(
    ("kind", "ticker", "cells", "expected"),
    [
        ("positions", "T", [300, 0, 20], [300, 0, 20]),
        ("signals", "DAY", [1, 0, 1], [1, 0, 1]),
        ("weights", "RUN", [0.6, 0.5, 0], [0.6, 0.5, 0]),
        ("signals", "COIN", ["buy", "hold", "sell"], [1, 0, -1]),
    ],
)
def test_a_ticker_may_be_spelled_like_another_field(tmp_path, kind, ticker, cells, expected):
    rows = "".join(f"{n},2024-01-0{n},0,{cell}\n" for n, cell in enumerate(cells, 2))
    frame = read_decisions(write(tmp_path, f"STEP,date,A,{ticker}\n{rows}"), kind)
    assert frame.to_dict("list") == {"A": [0, 0, 0], ticker: expected}


def test_one_asset_needs_no_name_and_times_are_kept(tmp_path):
    frame = read_decisions(write(tmp_path, "time,close,signal\n2024-01-02 10:30,9,buy\n"), "signals")
    assert (frame.to_dict("list"), frame.index[0].minute) == ({"": [1]}, 30)


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("weights", "date,A,B\n2024-01-02,0.5,\n2024-01-03,1,0\n", "row 2.*Write 0"),
        ("weights", "date,A,B\n2024-01-02,40,60\n", "row 2, column 'B'.*--unit"),
        ("weights", "date,A\n2024-01-02,1\n2024-01-02,0\n", "row 3.*repeats the decision of row 2"),
        (
            "weights",
            "date,A,B\n2024-01-02,0.6,half\n2024-01-03,1,none of it\n2024-01-04,1,0\n",
            "row 2.*'half'",
        ),
        ("weights", "date,A,A\n2024-01-02,1,0\n", "several columns are named 'A'"),
        ("weights", "Ticker,2024-01-02,2024-01-03\nA,0,1\n", "transpose"),
        ("weights", "date,seed,A\n2024-01-02,0,1\n2024-01-03,1,0\n", "several runs"),
        ("signals", "date,A\n2024-01-02,buy\n2024-01-03,strong buy\n", "row 3.*not a signal"),
        ("signals", "date,A\n2024-01-02,2\n", "row 2.*not a signal"),
        ("scores", "date,ticker,x,y\n2024-01-02,A,1,2\n", "--map score=COLUMN"),
    ],
)
def test_faults(tmp_path, kind, text, message):
    with pytest.raises(BadInput, match=message):
        read_decisions(write(tmp_path, text), kind)
