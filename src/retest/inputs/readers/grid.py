"""A file's cells as text, whatever its format."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, cast

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from retest.base import limits
from retest.errors import BadInput
from retest.inputs.readers.options import Source, Spelling

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# In order of preference: commas also occur inside numbers, dates and text.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
_NO_DELIMITER = "\x1f"
_FORMATS = "CSV or TSV (also .gz, .bz2, .xz), .xlsx or .parquet"
_WORKBOOKS = (".xlsx", ".xlsm")
_SAMPLE_LINES = 40
_SAMPLE_WIDTH = 2000
_BATCH_ROWS = 256
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


@dataclass(frozen=True)
class RawGrid:
    """Columns of trimmed text. A cell is null where its row ended before it."""

    columns: list[pa.Array]
    form: str
    sheet: str | None = None
    decimal_point: bool = True
    """Whether the format makes 1.234 a fraction, as commas between fields and typed cells do."""
    first_row: int = 1
    epoch: datetime = datetime(1899, 12, 30)
    """Day 0 of a spreadsheet's serial numbers."""


def path_of(source: Source) -> Path:
    """What messages call a table. A pandas object goes by `attrs["name"]`, or else by its type."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return Path(str(source.attrs.get("name", f"<{type(source).__name__}>")))
    if not isinstance(source, str | PathLike):
        raise BadInput(f"A {type(source).__name__} is not a table. Give a file, a DataFrame or a Series.")
    return Path(source)


def as_sources(given: "Source | Iterable[Source]") -> list[Source]:
    """One table or several. Several pandas objects are numbered, so that messages tell them apart."""
    is_one = isinstance(given, str | pd.DataFrame | pd.Series | np.ndarray | dict) or not np.iterable(given)
    sources: list[Any] = [given] if is_one else [*cast("Iterable[Source]", given)]
    for n, source in enumerate(sources):
        if len(sources) > 1 and isinstance(source, pd.DataFrame | pd.Series) and "name" not in source.attrs:
            sources[n] = numbered = source.copy(deep=False)
            numbered.attrs["name"] = f"<{type(source).__name__} {n + 1}>"
    return sources


def refuse_unused_sheet(spelling: Spelling | None, *sources: "Source | None") -> None:
    """Of the tables that are read together, one must be a workbook if a sheet is named."""
    paths = [path_of(source) for source in sources if source is not None]
    if spelling and spelling.sheet and not any(path.suffix.lower() in _WORKBOOKS for path in paths):
        raise BadInput(f"{paths[0]}: is no workbook, so it has no sheets. Leave out --sheet.")


def read_grids(source: Source, spelling: Spelling) -> list[RawGrid]:
    """One grid; or of a workbook, the sheet that is named or else each visible one."""
    path = path_of(source)
    if isinstance(source, pd.DataFrame | pd.Series):
        return [_frame(path, pd.DataFrame(source), "pandas")]
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".zip", ".pkl", ".pickle", ".json", ".npy", ".npz", ".h5"):
        raise BadInput(f"{path}: {suffix} files are not read. Save the table as {_FORMATS}.")
    try:
        _refuse_above(path, path.stat().st_size, limits.MAX_TABLE_BYTES, "bytes")
        if suffix in _WORKBOOKS:
            return _workbook(path, spelling.sheet)
        return [_parquet(path) if suffix in (".parquet", ".pq") else _text(path, spelling)]
    except (BadInput, MemoryError):
        raise
    except IsADirectoryError:
        raise BadInput(f"{path}: is a folder. Name its files, as in {path / '*.csv'}.") from None
    except (FileNotFoundError, PermissionError) as error:
        raise BadInput(f"{path}: {error.strerror or 'cannot be opened'}. Check the path.") from None
    # Each library has many errors of its own for a damaged file.
    except Exception as error:
        raise BadInput(f"{path}: cannot be read ({error}). Save it again as {_FORMATS}.") from None


def _refuse_above(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise BadInput(f"{path}: holds more than the limit of {limit:,} {unit}. Cut it down, or split it.")


def _refuse_large_shape(path: Path, rows: int, columns: int) -> None:
    _refuse_above(path, rows, limits.MAX_TABLE_ROWS, "rows")
    _refuse_above(path, columns, limits.MAX_TABLE_COLUMNS, "columns")
    _refuse_above(path, rows * columns, limits.MAX_TABLE_CELLS, "cells")


def _text(path: Path, spelling: Spelling) -> RawGrid:
    data = read_text(path, spelling.encoding).encode()
    _refuse_above(path, max(data.count(b"\n"), data.count(b"\r")), limits.MAX_TABLE_ROWS, "rows")
    separator = spelling.separator or _separator(data)
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    if separator:
        _refuse_above(path, data.count(_SEPARATORS[separator].encode()), limits.MAX_TABLE_CELLS, "cells")
        rows: Iterable[list[str]] = csv.reader(lines, delimiter=_SEPARATORS[separator], skipinitialspace=True)
    else:
        # In a lone column pandas writes a missing value as "", which is a hole and not a blank line.
        rows = (["NaN"] if row == [""] else row for row in csv.reader(lines, delimiter=_NO_DELIMITER))
    form = f"text with {separator}s" if separator else "text in one column"
    return RawGrid(_columns(path, _closed_quotes(path, rows)), form, decimal_point=separator == "comma")


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, in the encoding given or else detected."""
    with _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as file:
        data: bytes = file.read(limits.MAX_TABLE_BYTES + 1)
    _refuse_above(path, len(data), limits.MAX_TABLE_BYTES, "bytes after decompression")
    era = chardet.EncodingEra.MODERN_WEB
    encoding = encoding or chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1)["encoding"]
    try:
        text = data.decode(encoding) if encoding else None
    except (LookupError, UnicodeDecodeError):
        raise BadInput(
            f"{path}: cannot be read as {encoding}. Give another --encoding, such as cp1252."
        ) from None
    if text is None or "\0" in text:
        raise BadInput(f"{path}: is not text. Save the table in UTF-8 as {_FORMATS}.")
    return text


def _separator(data: bytes) -> str | None:
    """As found in a row of data: of the first lines with a digit, the one of middle length."""
    spans = (line.span() for line in islice(re.finditer(rb"[^\r\n]+", data), _SAMPLE_LINES))
    lines = (data[start : min(end, start + _SAMPLE_WIDTH)].decode(errors="ignore") for start, end in spans)
    rows = sorted((line for line in lines if re.match(r"(?!#).*\d", line)), key=len) or [""]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS.values())
    try:
        found = sniffer.sniff(rows[len(rows) // 2], "".join(sniffer.preferred)).delimiter
    except csv.Error:
        return None
    return next(name for name, character in _SEPARATORS.items() if character == found)


def _closed_quotes(path: Path, rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """A quote that is never closed would swallow the rows below it."""
    number, row = 0, list[str]()
    for number, row in enumerate(rows, 1):  # noqa: B007
        yield row
    if row and row[-1].endswith(("\n", "\r")) and len(row[-1].splitlines()) > 1:
        raise BadInput(f"{path}, row {number}: a quote is never closed. Close it or remove it.")


def _columns(path: Path, rows: Iterator[Sequence[str]]) -> list[pa.Array]:
    """Rows go to Arrow in small batches, so that a large file never exists as Python strings."""
    batches, height, width = [], 0, 0
    while batch := list(islice(rows, _BATCH_ROWS)):
        height, width = height + len(batch), max(width, *map(len, batch))
        _refuse_large_shape(path, height, width)
        batches.append(pa.array(batch, pa.list_(pa.string())))
    if not width:
        return []
    ragged = pa.concat_arrays(batches)
    del batches
    offsets = ragged.offsets.to_numpy()
    starts, lengths = offsets[:-1], np.diff(offsets)
    return [
        pc.utf8_trim_whitespace(ragged.values.take(pa.array(starts + n, mask=lengths <= n)))
        for n in range(width)
    ]


def _workbook(path: Path, wanted: str | None) -> list[RawGrid]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        _refuse_above(path, unpacked, limits.MAX_TABLE_BYTES, "bytes after decompression")
        parts = [name for name in archive.namelist() if name.endswith(".xml")]
        has_formulas = any(_FORMULA.search(archive.read(name)) for name in parts if "worksheets/" in name)
        # Programs that cannot calculate ask Excel to, and save nothing or 0 as each formula's value.
        zero_is_unset = any(
            _NEVER_CALCULATED.search(archive.read(name)) for name in parts if "workbook" in name
        )

    def text(cell: Any, formula: Any) -> str:
        is_unset = (cell.value is None and cell.data_type == "n") or (zero_is_unset and cell.value == 0)
        if formula.data_type == "f" and is_unset:
            return formula.value if isinstance(formula.value, str) else "=…"
        if type(cell.value) in (int, float) and "%" in (shown := cell.number_format):
            # As the sheet shows it. A quoted sign is only a label, and does not multiply by 100.
            places = 0 if re.search(r'["\\] ?%', shown) else 2
            return f"{Decimal(str(cell.value)).scaleb(places):f}%"
        return "" if cell.value is None else str(cell.value)

    def grid(sheet: Any, formulas: Any) -> RawGrid:
        # Some programs record a wrong size, which would cut the table short.
        sheet.reset_dimensions()
        formulas.reset_dimensions()
        pairs = zip(sheet, formulas, strict=True) if has_formulas else ((row, row) for row in sheet)
        columns = [c.fill_null("") for c in _columns(path, (list(map(text, *pair)) for pair in pairs))]
        return RawGrid(columns, f"Excel sheet {sheet.title!r}", sheet.title, epoch=book.epoch)

    # openpyxl warns of styles and extensions that it skips; only the values matter here.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        written = openpyxl.load_workbook(file, read_only=True) if has_formulas else book
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        chosen = [sheet for sheet in sheets if not wanted or sheet.title.casefold() == wanted.casefold()]
        if wanted and not chosen:
            titles = ", ".join(repr(sheet.title) for sheet in sheets)
            raise BadInput(f"{path}: has no sheet {wanted!r}. Give --sheet one of {titles}.")
        return [grid(sheet, written[sheet.title]) for sheet in chosen]


def _parquet(path: Path) -> RawGrid:
    import pyarrow.parquet as pq

    meta = pq.read_metadata(path)
    _refuse_large_shape(path, meta.num_rows, meta.num_columns)
    unpacked = sum(meta.row_group(n).total_byte_size for n in range(meta.num_row_groups))
    _refuse_above(path, unpacked, limits.MAX_TABLE_BYTES, "bytes after decompression")
    return _frame(path, pd.read_parquet(path), "Parquet")


def _frame(path: Path, frame: pd.DataFrame, form: str) -> RawGrid:
    _refuse_large_shape(path, *frame.shape)
    levels = frame.columns.nlevels
    columns = [
        _with_header(["" if name is None else name, *[""] * (levels - 1)], frame.index.get_level_values(n))
        for n, name in enumerate(frame.index.names)
    ]
    columns += [
        _with_header(name if isinstance(name, tuple) else [name], cells) for name, cells in frame.items()
    ]
    return RawGrid(columns, form, first_row=1 - levels)


def _with_header(header: Sequence[object], values: Any) -> pa.Array:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).end_time.normalize()
    cells = pa.chunked_array(pa.array(values.astype("str") if values.dtype == object else values))
    text = pc.utf8_trim_whitespace(cells.combine_chunks().cast(pa.string())).fill_null("")
    return pa.concat_arrays([pa.array(map(str, header), pa.string()), text])
