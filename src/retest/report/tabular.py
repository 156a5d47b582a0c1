"""Tables, written as Markdown for reading and as CSV for computing."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from retest.report.formats import MISSING
from retest.report.text import markdown, spreadsheet

Row = dict[str, str]
_EMPTY = {"", MISSING}


@dataclass(frozen=True)
class ReportTable:
    """Cells are text, already formatted. The first `labels` columns align left, and the figures right."""

    columns: list[str]
    rows: list[list[str]]
    labels: int = 1

    @classmethod
    def of(cls, rows: Iterable[Row], labels: int = 1, keep_bare: bool = False) -> "ReportTable":
        """From cells by column. Columns that hold nothing are dropped, as are bare rows: only labels."""
        filled = [
            row for row in rows if keep_bare or len(row) <= labels or set([*row.values()][labels:]) - _EMPTY
        ]
        columns = list(dict.fromkeys(column for row in filled for column in row))
        cells = [[row.get(column, MISSING) for column in columns] for row in filled]
        return cls(columns, cells, labels).without_empty_columns()

    def __len__(self) -> int:
        return len(self.rows)

    def without_empty_columns(self) -> "ReportTable":
        places = range(len(self.columns))
        return self.with_columns([i for i in places if {row[i] for row in self.rows} - _EMPTY])

    def with_columns(self, kept: list[int]) -> "ReportTable":
        rows = [[row[i] for i in kept] for row in self.rows]
        return ReportTable([self.columns[i] for i in kept], rows, sum(i < self.labels for i in kept))

    def markdown(self) -> Markup:
        rule = ["---" if i < self.labels else "--:" for i in range(len(self.columns))]
        head, *body = ([str(markdown(cell)) for cell in row] for row in (self.columns, *self.rows))
        return Markup("\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body)))


def as_csv(records: Sequence[Mapping[str, object]]) -> str:
    """One line a record. Seven digits hide the rounding that differs between machines."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(spreadsheet, columns))
    writer.writerows([_field(record.get(column)) for column in columns] for record in records)
    return buffer.getvalue()


def _field(value: object) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, float):
        return f"{round(value, 8):z.7g}"
    return str(value) if isinstance(value, int) else spreadsheet(value)
