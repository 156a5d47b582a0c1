"""A paper's results table, as pasted, read into the `tables` of a claims file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pandas as pd

from retest.base.lab import as_name
from retest.base.words import quoted
from retest.errors import BadInput
from retest.inputs.readers.grid import path_of
from retest.inputs.readers.opening import read_table
from retest.inputs.readers.options import Source, Spelling
from retest.inputs.readers.printed_cells import Cells, read_cells
from retest.inputs.readers.printed_layout import CAPITAL, TITLES, FigureFinder, LabelledFigure
from retest.spec.printed import lacks_unit, parse_printed, require_unit
from retest.spec.schema import suggestion, validate
from retest.spec.tables import Table, at_place
from retest.stats.metrics import METRICS

Window = dict[str, date | None]
"""The `start` and the `end`."""

_MOST_TABLES = 100
# Rows that are derived from the others. "Improved PPO" and "Rank LSTM" are strategies.
_NO_STRATEGY = re.compile(
    r"(?i)\W*(improvement|difference|imp\.|Δ|[pt][- ]?(val|stat)|\(?s\.?e\.?\)?$"
    r"|(improv\w*|diff|gain|change|rank)(\W*$| ?[.(%]|\W+(over|vs|versus|against|in|of|on|from|to|by)\b))"
)


@dataclass(frozen=True)
class PrintedTables:
    """One table for each part, and how the file was read."""

    tables: list[Table]
    reading: str


@dataclass(frozen=True)
class _Reader:
    path: Path
    spelling: Spelling
    finder: FigureFinder

    def tables(self, rows: Cells, source: str, window: Window) -> Iterator[Table]:
        with at_place(str(self.path)):
            titles, figures = self.finder.figures(rows)
        if not figures:
            return
        if "strategy" not in titles:
            raise BadInput(
                f"{self.path}: no column names the strategies. Add one, or give --map strategy=COLUMN."
            )
        named = titles.index("strategy")
        if derived := dict.fromkeys(f.labels[named] for f in figures if _NO_STRATEGY.match(f.labels[named])):
            self.finder.notes[f"left out the rows {quoted(list(derived))}"] = None
        figures = [figure for figure in figures if figure.labels[named] not in ("", *derived)]
        levels = self._telling_levels(titles, figures)
        comma = self.spelling.decimal == "comma" or any(
            re.search(r"\d,\d\d?(?!\d)|\b0,\d", f.text) for f in figures
        )
        parts: dict[tuple[str, ...], dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        for figure in figures:
            text = figure.text
            if comma and "," in text:
                text = text.replace(".", "").replace(",", ".")
            parts[tuple(figure.labels[n] for n in levels)][figure.labels[named]][figure.metric] = text
        if len(parts) > _MOST_TABLES:
            raise BadInput(f"{self.path}: has {len(parts):,} parts; the limit is {_MOST_TABLES}. Split it.")
        for labels, found in parts.items():
            given = {titles[n]: label for n, label in zip(levels, labels, strict=True)}
            own = [label for n, label in zip(levels, labels, strict=True) if titles[n] not in window]
            days = {name: day or self._day(name, given.get(name)) for name, day in window.items()}
            label = " ".join(own or labels[: len(parts) > 1])
            # A label that cannot be a part's name still tells the tables apart.
            where = source if as_name(label) or not label else f"{source}, {label}"
            yield self._table(where, as_name(label), days, found)

    def _telling_levels(self, titles: list[str | None], figures: list[LabelledFigure]) -> list[int]:
        """The labels that name a part. One that only sorts the strategies into kinds does not."""

        def repeated(levels: list[int]) -> LabelledFigure | None:
            seen: dict[tuple[str, ...], LabelledFigure] = {}
            for figure in figures:
                if (
                    seen.setdefault((figure.metric, *(figure.labels[n] for n in levels)), figure)
                    is not figure
                ):
                    return figure
            return None

        kept = list(range(len(titles)))
        if twice := repeated(kept):
            raise BadInput(
                f"{self.path}: gives the {twice.metric} of {twice.labels[titles.index('strategy')]!r} twice. "
                "Add a column or a header row that tells the two apart."
            )
        for level, title in enumerate(titles):
            if title is None and not repeated([n for n in kept if n != level]):
                kept.remove(level)
        return [n for n in kept if titles[n] != "strategy"]

    def _day(self, name: str, text: str | None) -> date | None:
        if not text:
            return None
        cell = pd.DataFrame({"date": [text], "value": [1.5]})
        cell.attrs["name"] = f"{self.path}, {name}"
        table = read_table(cell, replace(self.spelling, map={}))
        day: date = table.stamps(table.required_date_column())[0].item()
        return day

    def _table(self, source: str, part: str, window: Window, rows: dict[str, dict[str, str]]) -> Table:
        unit, place = self.spelling.unit, ", ".join(filter(None, [str(self.path), part]))
        with at_place(place):
            capital = {
                parse_printed(row.pop(CAPITAL).replace(",", " ")).value
                for row in rows.values()
                if CAPITAL in row
            }
        for name, row in rows.items():
            for metric, text in row.items():
                with at_place(f"{place}, row {name!r}, {metric}"):
                    if lacks_unit(text, metric, unit):
                        raise BadInput(
                            f"{text!r} could be a percentage or a fraction. Put % in the headers that are in "
                            "percent, and give --unit fraction or --unit percent for the rest."
                        )
                    require_unit(text, metric, unit)
        days = {name: str(day) for name, day in window.items() if day}
        given = {"part": part, "unit": unit, CAPITAL: capital.pop() if len(capital) == 1 else None}
        content = {"source": source, **{k: v for k, v in given.items() if v}, **days, "rows": dict(rows)}
        validate(content, Table, place)
        return Table.model_validate(content)


def read_printed(
    source: Source, spelling: Spelling | None = None, start: date | None = None, end: date | None = None
) -> PrintedTables:
    """`start` and `end` give the window, in place of any columns of those names."""
    spelling = spelling or Spelling()
    reader = _Reader(path_of(source), spelling, FigureFinder(spelling))
    for name in reader.spelling.map.keys() - {*METRICS, *TITLES, CAPITAL}:
        raise BadInput(f"--map: {name!r} is no metric. {suggestion(name, [*METRICS, *TITLES])}")
    found, form = read_cells(source, reader.spelling)
    found = [rows for rows in found if len(rows) > 1]
    tables: list[Table] = []
    for number, rows in enumerate(found, 1):
        name = reader.path.name + f", table {number}" * (len(found) > 1)
        tables += reader.tables(rows, name, {"start": start, "end": end})
    if not tables:
        raise BadInput(
            f"{reader.path}: no figures were found under a header that names a metric, such as Sharpe or "
            "Annual return. Name one with --map, as in --map total_return=Return. Cells must be parted by "
            "commas, tabs, bars, & or two spaces."
        )
    return PrintedTables(tables, f"{reader.path}: " + "; ".join([form, *reader.finder.notes]))
