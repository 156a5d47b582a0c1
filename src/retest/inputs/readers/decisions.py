"""What a strategy decided for each asset at each moment: weights, signals, share positions or scores."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from retest.base.words import quoted
from retest.errors import BadInput
from retest.inputs.readers import layout, names
from retest.inputs.readers.grid import refuse_unused_sheet
from retest.inputs.readers.numbers import MISSING
from retest.inputs.readers.opening import read_table
from retest.inputs.readers.options import Source, Spelling
from retest.inputs.readers.table import Column, RawTable
from retest.stats.curves import Floats

DecisionKind = Literal["weights", "signals", "positions", "scores"]

_NAMES = {
    "weights": names.WEIGHT,
    "signals": ("signal", "signals", "action", "decision", "direction", "rating", "recommendation"),
    "positions": ("position", "positions", "shares", "holding", "holdings", "units"),
    "scores": ("score", "scores", "prediction", "pred", "forecast", "y_pred", "signal", "alpha"),
}
_SIDES = ("side", "direction", "action", "type", "position", "long_short")
_SIGNALS = {"buy": 1.0, "hold": 0.0, "sell": -1.0} | dict.fromkeys(MISSING, np.nan)
# Bare weights that add up to more than this are more likely percentages than leverage.
_MOST_LEVERAGE = 5


def read_decisions(source: Source, kind: DecisionKind, spelling: Spelling | None = None) -> pd.DataFrame:
    """Moments × tickers, oldest first. `attrs["reading"]` says how the table was read, and
    `attrs["on_or_off"]` whether its signals are only the numbers 1 and 0, which may mean in and out.

    Signals are 1 for buy, 0 for hold and −1 for sell. NaN is a signal or score that was not given; a ticker
    that a moment's weights or positions leave out is not held. A table that names no ticker gives one
    column, named "".
    """
    refuse_unused_sheet(spelling, source)
    table = read_table(source, spelling)
    known = ("date", "time", "ticker", *_NAMES[kind])
    if unknown := [name for name in table.spelling.map if name not in known]:
        raise BadInput(
            f"{kind.capitalize()} have no field {unknown[0]!r}. Give --map one of {quoted(known[:4])}."
        )
    dated, named = table.required_date_column(), table.find(_NAMES[kind])
    ticker, seed = table.label_column(names.TICKER), table.find(names.SEED)
    # In a table with a column for each ticker, COIN and RUN are two of them.
    if ticker and not named and all(label.lower() in _SIGNALS for label in table.labels(ticker)[1]):
        ticker = None
    if seed and not named and not ticker and seed.name.isupper():
        seed = None
    for other in (table.label_column(names.STRATEGY), seed):
        if other and len(table.labels(other)[1]) > 1:
            raise table.error(f"holds several runs, by {other.name!r}. Give each a file of its own.")
    columns = [named] if named else _value_columns(table, kind, ticker, dated, seed)
    if ticker and len(columns) > 1:
        choices = quoted([column.label for column in columns])
        raise table.error(f"any of {choices} may hold the {kind}. Say which with --map {known[3]}=COLUMN.")
    values = np.column_stack([_values(table, column, kind) for column in columns])
    if len(columns) == 1 and not columns[0].mapped:
        _refuse_other_signs(table, kind, columns[0], values[:, 0])
    moments, at = np.unique(table.moments(dated), return_inverse=True)
    if ticker:
        assets, tickers = table.required_labels(ticker)
    else:
        assets, tickers = np.zeros(len(at), np.intp), [""] if named else list(map(_ticker_name, columns))
    _refuse_repeats(table, dated, at * len(tickers) + assets)
    if len(set(tickers)) < len(tickers):
        raise table.error(f"several columns are named {max(tickers, key=tickers.count)!r}. Remove one.")
    wide = np.full((len(moments), len(tickers)), 0.0 if kind in ("weights", "positions") else np.nan)
    wide[at[:, None], assets[:, None] + np.arange(len(columns))] = values
    sums = np.abs(wide).sum(axis=1)[at]
    if kind == "weights" and sums.max() > _MOST_LEVERAGE and not all(map(table.unit_of, columns)):
        row = int(sums.argmax())
        raise table.cell_error(columns[np.abs(values[row]).argmax()], row, names.UNIT_QUESTION)
    table.note(f"{kind} of {quoted(tickers) if tickers[0] else 'one asset'} on {len(moments):,} dates")
    frame = pd.DataFrame(wide, pd.DatetimeIndex(moments, name="date"), pd.Index(tickers, name="ticker"))
    frame.attrs["reading"] = table.reading()
    in_words = any(column.kind == layout.TEXT for column in columns)
    frame.attrs["on_or_off"] = kind == "signals" and not in_words and set(values[~np.isnan(values)]) == {0, 1}
    return frame


def _value_columns(
    table: RawTable, kind: DecisionKind, ticker: Column | None, *taken: Column | None
) -> list[Column]:
    numeric = set(table.value_columns(ticker, *taken, of_tickers=not ticker))

    def says_signals(column: Column) -> bool:
        return any(cell.lower() in ("buy", "hold", "sell") for cell in column.cells.unique()[:9].to_pylist())

    columns = [c for c in table.columns if c in numeric or (kind == "signals" and says_signals(c))]
    if not columns or not (ticker or all(column.name for column in columns)):
        raise table.error(
            f"has no named column of {kind}. Add a header, such as date,ticker,{_NAMES[kind][0]}."
        )
    table.note_left_out(ticker, *taken, *columns)
    return columns


def _values(table: RawTable, column: Column, kind: DecisionKind) -> Floats:
    if kind == "signals" and column.kind == layout.TEXT:
        codes, words = table.labels(column)
        values = np.array([_SIGNALS.get(word.lower(), np.inf) for word in words])[codes]
    else:
        values = table.numbers(column, percent=kind == "weights" and table.unit_of(column) == "percent")
    if kind == "signals":
        problem = "is not a signal. Write buy, hold or sell, or 1, 0 or -1. Holdings are --weights."
        table.refuse(column, ~np.isin(np.nan_to_num(values), (1, 0, -1)), problem)
    elif kind != "scores":
        table.refuse(column, np.isnan(values), f"is not a {_NAMES[kind][0]}. Write 0 where nothing is held.")
    return values


def _refuse_other_signs(table: RawTable, kind: DecisionKind, column: Column, values: Floats) -> None:
    """A rank is best where it is lowest, and an amount may have its sign in a column of words."""
    remedy = f"or give --map {_NAMES[kind][0]}=COLUMN if they are right as they are."
    if kind == "scores" and "rank" in column.key:
        raise table.error(
            f"{column.name!r} holds ranks, but the highest score is best. Negate them, {remedy}"
        )
    against = {"weights": ["short"], "positions": ["short", "sell"]}.get(kind)
    for side in (other for other in table.columns if against and other.key in _SIDES):
        codes, words = table.labels(side)
        problem = f"stands beside a positive amount. Give what is held, negative if short, {remedy}"
        table.refuse(side, np.isin(np.char.lower(words), against or [])[codes] & (values > 0), problem)


def _refuse_repeats(table: RawTable, dated: Column, cells: NDArray[np.intp]) -> None:
    if (repeats := pd.Index(cells).duplicated()).any():
        first = table.rows[np.argmax(cells == cells[repeats.argmax()])]
        table.refuse(dated, repeats, f"repeats the decision of row {first}. Keep one of them.")


def _ticker_name(column: Column) -> str:
    return column.name.removesuffix("(%)").removesuffix("%").strip()
