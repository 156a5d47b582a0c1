"""Prices, other dated columns and daily weights, as long frames."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.base.timeline import Stamps
from retest.base.words import quoted
from retest.errors import BadInput
from retest.inputs.readers import bars, names
from retest.inputs.readers.grid import refuse_unused_sheet
from retest.inputs.readers.opening import read_table
from retest.inputs.readers.options import Source, Spelling
from retest.inputs.readers.table import Column, RawTable
from retest.stats.curves import Floats

_TIMES = "bars within a day"


@dataclass(frozen=True)
class DatedTable:
    frame: pd.DataFrame
    """`date`, `ticker` (absent in market-wide tables), then floats; sorted by date and ticker."""
    readings: list[str]


def read_dated(
    sources: Sequence[Source], spelling: Spelling | None = None, *, wide: bool = False
) -> DatedTable:
    """Prices or other dated columns. With `wide`, each column holds the closes of the ticker it names."""
    if not sources:
        raise BadInput("No file was given. Name at least one file of prices or dated columns.")
    refuse_unused_sheet(spelling, *sources)
    frames, readings, paths, zones = [], [], [], []
    for source in sources:
        table = read_table(source, spelling)
        frames.append(_frame(bars.without_crsp_codes(table), wide))
        readings.append(table.reading())
        paths.append(table.path)
        zones.append(table.offsets)
        if odd := _kind(frames[0]) ^ _kind(frames[-1]):
            raise table.error(
                f"only one of this file and {paths[0]} has {quoted(sorted(odd))}. "
                "The files of one data set must be of one kind."
            )
        if zones[0] and zones[-1] and zones[0].isdisjoint(zones[-1]) and _TIMES in _kind(frames[0]):
            raise table.error(f"is in another time zone than {paths[0]}. Choose one with --time-zone.")
    return DatedTable(_combined(frames, paths), readings)


def _kind(frame: pd.DataFrame) -> set[str]:
    times = [_TIMES] if (frame["date"] != frame["date"].dt.normalize()).any() else []
    return {"ticker", "close", "adj_close", _TIMES}.intersection([*frame.columns, *times])


def _frame(table: RawTable, wide: bool) -> pd.DataFrame:
    dated = table.required_date_column()
    ticker = table.label_column(names.TICKER)
    stamps = _stamps(table, dated, ticker)
    columns = _named_values(table, dated, ticker, wide=wide)
    if wide and ticker is not None:
        raise table.error(f"names its tickers in the column {ticker.name!r}. Leave out --wide.")
    if ticker is None and (level := _field_level(columns)) is not None:
        return _two_level_prices(table, stamps, columns, level)
    if ticker is None and (wide or "ticker" in map(names.key, dated.headers)):
        table.note(f"closes of {quoted([column.name for column in columns])}")
        closes = [_values(table, column, "close") for column in columns]
        return _stacked(table, stamps, [column.name for column in columns], {"close": closes})
    fields = _fields(table, columns)
    frame = pd.DataFrame({"date": stamps, "_row": table.rows} | _read_fields(table, fields))
    if ticker is not None:
        codes, labels = table.required_labels(ticker)
        frame["ticker"] = pd.Categorical.from_codes(codes, categories=pd.Index(labels))
        table.note(f"tickers from {ticker.label!r}")
    elif "close" in fields:
        frame["ticker"] = name = _file_ticker(table.path)
        table.note(f"ticker {name!r}, from the file's name")
    renamed = [
        name if c.name == name else f"{c.name} as {name}" for name, c in fields.items() if name in frame
    ]
    table.note(("prices " if "close" in fields else "columns ") + quoted(renamed, 12))
    if "close" not in fields:
        table.note(
            "no close was found, so these are not prices (if they are, give --map close=COLUMN"
            + (")" if ticker else ", or --wide for a column of closes for each ticker)")
        )
        return frame
    _refuse_empty_tickers(table, frame["ticker"].astype("category")[frame["close"].notna()])
    if fields["close"].key == bars.CRSP_PRICE and "ret" in frame and "adj_close" not in frame:
        frame["adj_close"] = bars.adjusted_by_returns(frame)
        table.note(f"adj_close from {fields['ret'].name!r}")
    return frame


def _stamps(table: RawTable, dated: Column, ticker: Column | None) -> Stamps:
    """With times only where a ticker usually has several bars a day, not where two close at other hours."""
    stamps = table.stamps(dated)
    days = stamps.astype("datetime64[D]")
    if stamps.dtype != days.dtype:
        rows = pd.DataFrame({"day": days, "ticker": table.labels(ticker)[0] if ticker else 0})
        if rows.duplicated(keep=False).mean() > 0.5:
            table.note(_TIMES)
            return stamps
    return days


def _named_values(table: RawTable, *taken: Column | None, wide: bool) -> list[Column]:
    """Every column of values. One with a known name stays, so that text in it is refused."""
    numeric = set(table.value_columns(*taken, of_tickers=wide))
    columns = [c for c in table.columns if c in numeric or (c.key in names.PRICE_FIELD and c not in taken)]
    table.note_left_out(*taken, *columns)
    if not any(column.name for column in columns):
        columns = bars.named_as_bars(table, columns)
    if not columns or not all(column.name for column in columns):
        raise table.error(
            "has no named column of numbers. Add a header row, such as date,ticker,close, "
            "or give positions, as in --map close=6."
        )
    return columns


def _fields(table: RawTable, columns: list[Column]) -> dict[str, Column]:
    """Columns by the name under which they are stored."""
    named = replace(table, columns=columns)
    prices = {field: column for field, aliases in names.PRICES.items() if (column := named.find(aliases))}
    if "adj_close" in prices:
        prices.setdefault("close", prices["adj_close"])
    elif "close" not in prices:
        if "open" in prices and "high" in prices:
            raise table.error("has open and high prices but no close. Name it with --map close=COLUMN.")
        bars.refuse_bars_without_close(table, columns)
        prices = {}
    others = [column for column in columns if column not in prices.values()]
    counts = Counter([*prices, "date", "ticker", *(column.key or column.name for column in others)])
    repeated = [column for column in others if counts[column.key or column.name] > 1]
    if repeated and not prices:
        raise table.error(f"several columns are named {repeated[0].name!r}. Rename or remove one.")
    if repeated:
        table.note(f"left out {quoted([column.name for column in repeated])}, for a repeated name")
    return prices | {column.key or column.name: column for column in others if column not in repeated}


def _read_fields(table: RawTable, fields: dict[str, Column]) -> dict[str, Floats]:
    """A column that only stands beside prices is no obstacle to them."""
    values = {}
    for field, column in fields.items():
        try:
            values[field] = _values(table, column, field)
        except BadInput as error:
            if "close" not in fields or field in names.PRICES or column.mapped:
                raise
            table.note(f"left out {column.name!r} ({str(error).removeprefix(f'{table.path}, ')})")
    return values


def _values(table: RawTable, column: Column, field: str) -> Floats:
    values = table.numbers(column)
    if column.key == bars.CRSP_PRICE and (values <= 0).any():
        table.note(f"a negative {column.name} is the middle of bid and ask, and 0 is no price")
        values = np.where(values == 0, np.nan, np.abs(values))
    if field in names.PRICES and field != "volume":
        table.refuse(
            column, values <= 0, "is not a positive price. Correct it, or empty the cell if it is unknown."
        )
    return values


def _file_ticker(path: Path) -> str:
    plain = path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".xz") else path
    return plain.stem.removesuffix(" Historical Data").strip("<>")


def _field_level(columns: list[Column]) -> int | None:
    """Which of yfinance's two header rows names the fields; the other names the tickers."""
    headers = list(zip(*(column.headers for column in columns), strict=True))
    for level in range(min(len(headers), 2) if len(headers) > 1 else 0):
        fields = {names.PRICE_FIELD.get(names.key(name)) for name in headers[level]}
        tickers = headers[1 - level]
        repeated = len(set(headers[level])) < len(columns)
        if fields & {"close", "adj_close"} and all(tickers) and (repeated or len(set(tickers)) == 1):
            return level
    return None


def _two_level_prices(table: RawTable, days: Stamps, columns: list[Column], level: int) -> pd.DataFrame:
    found: dict[str, dict[str, Floats]] = {}
    for column in columns:
        if field := names.PRICE_FIELD.get(names.key(column.headers[level])):
            ticker = column.headers[1 - level]
            if ticker in found.setdefault(field, {}):
                raise table.error(f"has {field} of {ticker!r} twice. Remove one.")
            found[field][ticker] = _values(table, column, field)
    found.setdefault("close", found.get("adj_close", {}))
    tickers, absent = list(found["close"]), np.full(len(days), np.nan)
    table.note(f"prices {quoted(list(found))} of {quoted(tickers)}, from two header rows")
    fields = {field: [values.get(ticker, absent) for ticker in tickers] for field, values in found.items()}
    return _stacked(table, days, tickers, fields)


def _stacked(
    table: RawTable, days: Stamps, tickers: list[str], fields: dict[str, list[Floats]]
) -> pd.DataFrame:
    """A long frame from a column per ticker, without the days on which a ticker has nothing."""
    index = pd.Index(tickers)
    if index.has_duplicates:
        raise table.error(f"several columns are named {index[index.duplicated()][0]!r}. Remove one.")
    frame = pd.DataFrame({field: np.concatenate(values) for field, values in fields.items()})
    frame["date"], frame["_row"] = np.tile(days, len(tickers)), np.tile(table.rows, len(tickers))
    frame["ticker"] = pd.Categorical(index).repeat(len(days))
    frame = frame.dropna(subset=list(fields), how="all")
    _refuse_empty_tickers(table, frame["ticker"])
    return frame


def _refuse_empty_tickers(table: RawTable, with_values: "pd.Series[Any]") -> None:
    """A failed download must not become a smaller universe."""
    if empty := sorted(set(with_values.cat.categories) - set(with_values.unique())):
        raise table.error(
            f"has no values for {quoted(empty)}. Download them again, or remove them from the file."
        )


def _combined(frames: list[pd.DataFrame], paths: Sequence[Path]) -> pd.DataFrame:
    keys = ["date", "ticker"] if "ticker" in frames[0] else ["date"]
    frame = pd.concat([part.assign(_file=n) for n, part in enumerate(frames)], ignore_index=True)
    if "ticker" in keys:
        frame["ticker"] = frame["ticker"].astype("str")
    if (repeats := frame.duplicated(keys)).any():
        repeated = frame[repeats].head(1)[keys]
        first, second = frame.merge(repeated, on=keys).head(2).to_dict("records")
        what = str(first["date"]).removesuffix(" 00:00:00") + (
            f" of {first['ticker']!r}" if "ticker" in keys else ""
        )
        raise BadInput(
            f"{paths[second['_file']]}, row {second['_row']}: repeats {what}, "
            f"which is row {first['_row']} of {paths[first['_file']]}. Keep one of them."
        )
    return in_standard_order(frame.drop(columns=["_file", "_row"]))


def in_standard_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows and columns in an order that does not depend on the file's."""
    keys = [name for name in ("date", "ticker") if name in frame]
    prices = [name for name in names.PRICES if name in frame]
    ordered = frame[[*keys, *prices, *sorted(set(frame.columns) - {*keys, *prices})]]
    return ordered.astype({"date": "datetime64[ns]"}).sort_values(keys, ignore_index=True)
