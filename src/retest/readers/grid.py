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
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from retest import limits
from retest.errors import BadInput

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NO_DELIMITER = "\x1f"
_FORMATS = "CSV or TSV (also .gz, .bz2, .xz), .xlsx or .parquet"
_SAMPLE_LINES = 24
_SAMPLE_WIDTH = 400
_BATCH_ROWS = 256


@dataclass(frozen=True)
class Grid:
    """Columns of trimmed text. A cell is null where its row ended before it."""

    columns: list[pa.Array]
    form: str
    sheet: str | None = None
    decimal_point: bool = True
    """Whether the format makes 1.234 a fraction, as commas between fields and typed cells do."""
    first_row: int = 1


def read_grids(path: Path) -> list[Grid]:
    """One grid, or one for each visible sheet of a workbook."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".zip", ".pkl", ".pickle", ".json", ".npy", ".npz", ".h5"):
        raise BadInput(f"{path}: {suffix} files are not read. Save the table as {_FORMATS}.")
    reader = {".xlsx": _workbook, ".xlsm": _workbook, ".parquet": _parquet, ".pq": _parquet}.get(
        suffix, _text
    )
    try:
        _refuse_above(path, path.stat().st_size, limits.MAX_TABLE_BYTES, "bytes")
        return reader(path)
    except (BadInput, MemoryError):
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BadInput(f"{path}: {error.strerror or 'cannot be opened'}. Check the path.") from None
    # Each library has many errors of its own for a damaged file.
    except Exception as error:
        raise BadInput(f"{path}: cannot be read ({error}). Save it again as {_FORMATS}.") from None


def _refuse_above(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise BadInput(
            f"{path}: holds more than the limit of {limit:,} {unit}. Leave out what is not needed, or split it."
        )


def _refuse_large_shape(path: Path, rows: int, columns: int) -> None:
    _refuse_above(path, rows, limits.MAX_TABLE_ROWS, "rows")
    _refuse_above(path, columns, limits.MAX_TABLE_COLUMNS, "columns")
    _refuse_above(path, rows * columns, limits.MAX_TABLE_CELLS, "cells")


def _text(path: Path) -> list[Grid]:
    data = _as_utf8(path)
    _refuse_above(path, max(data.count(b"\n"), data.count(b"\r")), limits.MAX_TABLE_ROWS, "rows")
    delimiter = _delimiter(data)
    if delimiter:
        _refuse_above(path, data.count(delimiter.encode()), limits.MAX_TABLE_CELLS, "cells")
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    if delimiter:
        rows: Iterable[list[str]] = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    else:
        # In a lone column pandas writes a missing value as "", which is a hole and not a blank line.
        rows = (["NaN"] if row == [""] else row for row in csv.reader(lines, delimiter=_NO_DELIMITER))
    form = f"text with {_DELIMITERS[delimiter]}" if delimiter else "text in one column"
    return [Grid(_columns(path, _closed_quotes(path, rows)), form, decimal_point=delimiter == ",")]


def _as_utf8(path: Path) -> bytes:
    with _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as file:
        data = file.read(limits.MAX_TABLE_BYTES + 1)
    _refuse_above(path, len(data), limits.MAX_TABLE_BYTES, "bytes after decompression")
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None or b"\0" in (text := data.decode(encoding).encode()):
        raise BadInput(f"{path}: is not text. Save the table in UTF-8 as {_FORMATS}.")
    return text


def _delimiter(data: bytes) -> str:
    lines = islice(re.finditer(rb"[^\r\n]+", data), _SAMPLE_LINES)
    sample = b"\n".join(data[line.start() : min(line.end(), line.start() + _SAMPLE_WIDTH)] for line in lines)
    dialect = clevercsv.Detector().detect(sample.decode(errors="ignore"), delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or ""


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


def _workbook(path: Path) -> list[Grid]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    _refuse_above(path, unpacked, limits.MAX_TABLE_BYTES, "bytes after decompression")
    # openpyxl warns of styles and extensions that it skips; only the values matter here.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        return [_sheet(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _sheet(path: Path, sheet: Any) -> Grid:
    # Some programs record a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    rows = (["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True))
    columns = [column.fill_null("") for column in _columns(path, rows)]
    return Grid(columns, f"Excel sheet {sheet.title!r}", sheet.title)


def _parquet(path: Path) -> list[Grid]:
    import pandas as pd
    import pyarrow.parquet as pq

    meta = pq.read_metadata(path)
    _refuse_large_shape(path, meta.num_rows, meta.num_columns)
    unpacked = sum(meta.row_group(n).total_byte_size for n in range(meta.num_row_groups))
    _refuse_above(path, unpacked, limits.MAX_TABLE_BYTES, "bytes after decompression")
    frame = pd.read_parquet(path)
    levels = frame.columns.nlevels
    named = [(("" if level is None else level,), frame.index.get_level_values(n)) for n, level in enumerate(frame.index.names)]  # fmt: skip
    columns = [_with_header([*name, *[""] * (levels - 1)], values) for name, values in named]
    columns += [
        _with_header(name if isinstance(name, tuple) else [name], values) for name, values in frame.items()
    ]
    return [Grid(columns, "Parquet", first_row=1 - levels)]


def _with_header(header: Sequence[object], values: Any) -> pa.Array:
    cells = pa.chunked_array(pa.array(values)).combine_chunks()
    # Lists, such as zipline's orders and positions, are no part of any table that retest reads.
    text = pa.nulls(len(cells), pa.string()) if pa.types.is_nested(cells.type) else cells.cast(pa.string())
    return pa.concat_arrays([pa.array(map(str, header), pa.string()), text.fill_null("")])
