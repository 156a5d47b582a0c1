"""Prices that are not named as retest knows them: bars without a header, and CRSP's conventions."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from retest.base.words import quoted
from retest.inputs.readers.table import Column, RawTable

_ORDER = ("open", "high", "low", "close", "volume")
CRSP_PRICE = "prc"
_CRSP_NO_RETURN = r"^(?:[A-E]|-(?:44|55|66|77|88|99)(?:\.0*)?)$"


def named_as_bars(table: RawTable, columns: list[Column]) -> list[Column]:
    """Unnamed columns in MetaTrader's order, if the second is always the high and the third the low."""
    if len(columns) < 4 or not _bound(*(table.numbers(column) for column in columns[:4])):
        return columns
    table.note("the columns are taken as " + ", ".join(_ORDER[: len(columns)]))
    return [replace(column, name=name) for column, name in zip(columns, _ORDER, strict=False)]


def refuse_bars_without_close(table: RawTable, columns: list[Column]) -> None:
    """Bars under foreign names must not pass for rates or factors."""
    if len(columns) < 4 or table.spelling.map:
        return
    for opening, high, low, close in permutations(table.numbers(column) for column in columns[:4]):
        # Unlike two yields, an open and a close keep changing places.
        swaps = np.count_nonzero(np.diff(opening > close))
        if _bound(opening, high, low, close) and 4 * swaps >= len(close):
            raise table.error(
                f"holds bars, but no close was found among {quoted([column.name for column in columns])}. "
                "Name it with --map close=COLUMN, and likewise open, high, low and volume. "
                "If these are not prices, give --map date=COLUMN."
            )


def without_crsp_codes(table: RawTable) -> RawTable:
    """In place of a missing return, CRSP gives the reason as a letter or as a number such as -66."""
    if not any(column.key == CRSP_PRICE for column in table.columns):
        return table
    columns = [
        replace(c, cells=pc.replace_substring_regex(c.cells, _CRSP_NO_RETURN, "")) if c.key == "ret" else c
        for c in table.columns
    ]
    return replace(table, columns=columns)


def adjusted_by_returns(frame: pd.DataFrame) -> "pd.Series[float]":
    """CRSP's price is as traded. Its return holds the dividends and undoes the splits."""
    rows = frame[frame["close"].notna()].sort_values("date")
    before = rows.groupby("ticker", observed=True)["close"].shift()
    growth = (1 + rows["ret"]).fillna(rows["close"] / before).where(before.notna(), rows["close"])
    return growth.groupby(rows["ticker"], observed=True).cumprod()


def _bound(opening: np.ndarray, high: np.ndarray, low: np.ndarray, close: np.ndarray) -> bool:
    inside = (np.maximum(opening, close) <= high) & (np.minimum(opening, close) >= low) & (2 * low > high)
    return bool(inside.mean() > 0.95)
