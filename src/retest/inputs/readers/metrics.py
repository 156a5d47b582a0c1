"""A table with one row of metrics for each run."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retest.base import limits
from retest.base.words import listed, quoted
from retest.errors import BadInput
from retest.inputs.readers import names
from retest.inputs.readers.grid import refuse_unused_sheet
from retest.inputs.readers.metric_names import metric_of
from retest.inputs.readers.numbers import MISSING
from retest.inputs.readers.opening import read_table
from retest.inputs.readers.options import Source, Spelling
from retest.inputs.readers.table import Column, RawTable
from retest.spec.printed import is_loss, may_be_percent
from retest.stats.metrics import METRICS

_OVERDRAWN = "is a loss of more than everything. If the column is in percent, put % in its name."
_AN_AMOUNT = "is not a multiple of the starting capital. Divide by it, or give total_return."
_POSSIBLE = {
    "max_drawdown": (-1, 1, _OVERDRAWN),
    "annual_return": (-1, math.inf, _OVERDRAWN),
    "total_return": (-1, math.inf, _OVERDRAWN),
    "volatility": (0, math.inf, "is negative. Correct it."),
    "final_value": (0, 1000, _AN_AMOUNT),
}
# retest's own column names are those of fractions, up to 1. Under other names, a bare column is taken for
# fractions only if it stays below these sizes, where percentages would be no investment's.
_SURELY_FRACTIONS = {"max_drawdown": 1, "volatility": 1, "annual_return": 0.5, "total_return": 0.5}
_IDENTIFYING_DIGITS = 9
_SEED = re.compile(r"(?:seed|run)?[ _-]?(\d{1,18})(?:[.,]0+)?", re.IGNORECASE)


@dataclass(frozen=True)
class MetricsRow:
    row: int
    setup: str
    part: str
    strategy: str
    """Like `setup` and `part`, empty if the table has no such column."""
    seed: int | None
    values: dict[str, float]
    """Empty for a run that gave no figures."""
    precision: dict[str, float]
    """One unit of each figure's last digit."""

    @property
    def signature(self) -> tuple[tuple[str, float], ...] | None:
        """Its figures, if they have so many digits that another run could not match them by chance."""
        digits = sum(math.log10(1 + abs(value) / self.precision[name]) for name, value in self.values.items())
        return tuple(sorted(self.values.items())) if digits >= _IDENTIFYING_DIGITS else None


def refuse_duplicate_rows(path: Path, rows: Sequence[MetricsRow]) -> None:
    """Among the seeds of one strategy."""
    seen: dict[object, int] = {}
    for row in rows:
        if row.signature and (first := seen.setdefault(row.signature, row.row)) != row.row:
            raise BadInput(
                f"{path}: rows {first} and {row.row} have the same figures. "
                "One run cannot count as two seeds: remove one."
            )


def read_metrics(source: Source, spelling: Spelling | None = None) -> tuple[list[MetricsRow], str]:
    """The rows, and how the file was read."""
    refuse_unused_sheet(spelling, source)
    table = read_table(source, spelling)
    if len(table.rows) > limits.MAX_RUNS:
        raise table.error(f"holds more than the limit of {limits.MAX_RUNS:,} runs. Split it.")
    setup, strategy, seed = (table.find(known) for known in (names.SETUP, names.STRATEGY, names.SEED))
    parts = table.part_columns()
    columns = _metric_columns(table, setup, strategy, seed, *parts)
    figures = {name: _figures(table, name, column) for name, column in columns.items()}
    strategies = _texts(table, strategy)
    if strategy:
        codes, labels = table.strategies(strategy, seed, [*filter(None, [setup]), *parts])
        strategies = [labels[code] for code in codes]
    texts = _texts(table, setup), _texts(table, *parts), strategies
    rows, seen = [], dict[object, int]()
    for n, label in enumerate(zip(*texts, _seeds(table, seed), strict=True)):
        known = {name: pairs[n] for name, pairs in figures.items() if not math.isnan(pairs[n][0])}
        values, precision = ({name: pair[part] for name, pair in known.items()} for part in range(2))
        row = MetricsRow(int(table.rows[n]), *label, values, precision)
        if row.seed is not None and (first := seen.setdefault(label, row.row)) != row.row:
            raise table.error(
                f"rows {first} and {row.row} are both seed {row.seed} of one strategy. Keep one."
            )
        rows.append(row)
    for name in columns:
        if lacking := [row.row for row in rows if name not in row.values]:
            table.note(f"no {name} in row {listed(lacking, 6)}")
    return rows, table.reading()


def _metric_columns(table: RawTable, *labels: Column | None) -> dict[str, Column]:
    found: dict[str, Column] = {}
    for column in sorted(table.columns, key=lambda column: not column.mapped):
        name = metric_of(column.name)
        if column.mapped and not name and column not in labels:
            raise table.error(
                f"--map names no field {column.name!r}. Give setup, part, strategy, seed or a metric."
            )
        if name and found.setdefault(name, column) is not column and not found[name].mapped:
            raise table.error(
                f"both {found[name].name!r} and {column.name!r} give {name}. Choose with --map."
            )
    if not found:
        raise table.error(
            f"has no column named for a metric. Give --map METRIC=COLUMN with one of {', '.join(METRICS)}."
        )
    shown = [name if column.name == name else f"{column.name} as {name}" for name, column in found.items()]
    table.note(f"{len(table.rows):,} rows of {quoted(shown, len(shown))}")
    table.note_left_out(*labels, *found.values())
    return found


def _figures(table: RawTable, name: str, column: Column) -> list[tuple[float, float]]:
    unit = table.unit_of(column) if may_be_percent(name) or column.in_percent else "fraction"
    values = table.numbers(column, percent=unit == "percent")
    if unit is None:
        most = 1 if column.name == name and not column.mapped else _SURELY_FRACTIONS.get(name, 1e-300)
        table.refuse(column, np.abs(values) >= most, names.UNIT_QUESTION)
    if name in _POSSIBLE:
        low, high, problem = _POSSIBLE[name]
        table.refuse(column, (values < low) | (values > high), problem)
    if is_loss(name) and (values > 0).any():
        table.note("drawdowns without a sign are losses")
        values = -np.abs(values)
    return list(zip(values.tolist(), table.precisions(column, percent=unit == "percent"), strict=True))


def _texts(table: RawTable, *columns: Column | None) -> list[str]:
    codes, texts = table.parts([column for column in columns if column])
    return [texts[code] for code in codes]


def _seeds(table: RawTable, column: Column | None) -> list[int | None]:
    if column is None:
        return [None] * len(table.rows)
    seeds: list[int | None] = []
    for n, cell in enumerate(column.cells.to_pylist()):
        found = _SEED.fullmatch(cell)
        if not found and cell.lower() not in MISSING:
            raise table.cell_error(
                column, n, "is not a seed. Give a whole number, or nothing for a baseline."
            )
        seeds.append(int(found[1]) if found else None)
    return seeds
