"""A table: named columns that give their cells as text, numbers or days."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from retest.base.timeline import Stamps, as_stamps
from retest.base.words import quoted
from retest.errors import BadInput
from retest.inputs.readers import dates, layout, names, numbers
from retest.inputs.readers.options import DecimalMark, Spelling, Unit

_MOST_NOTES = 20
_SMALLEST_PERCENTAGES = 0.25


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """Empty if the file gives none."""
    position: int
    headers: tuple[str, ...]
    """Its cell in every header row, top down."""
    cells: pa.Array
    mapped: bool = False
    """Whether the user said what it holds, which is then its name."""

    @cached_property
    def key(self) -> str:
        return names.key(self.name)

    @property
    def label(self) -> str:
        return self.name or f"column {self.position + 1}"

    @property
    def in_percent(self) -> bool:
        return any(map(names.says_percent, self.headers))

    @cached_property
    def kind(self) -> str:
        """The commonest kind among its first cells with content."""
        kinds = _kinds(self.cells[:9]) or _kinds(pc.unique(self.cells)[:20]) or [layout.EMPTY]
        mostly = max((layout.NUMBER, layout.DATE, layout.TEXT, layout.EMPTY), key=kinds.count)
        # Numbers with much text among them are still numbers, so that the text is refused.
        is_damaged = mostly == layout.TEXT and 3 * kinds.count(layout.NUMBER) >= len(kinds)
        return layout.NUMBER if is_damaged else mostly


def _is_clock(column: Column) -> bool:
    return column.key in ("time", "") and bool(numbers.matches(column.cells, f"^{dates.CLOCK}$").all())


def _kinds(cells: pa.Array) -> list[str]:
    return [kind for kind in map(layout.kind_of, cells.to_pylist()) if kind != layout.EMPTY]


@dataclass(frozen=True)
class RawTable:
    path: Path
    columns: list[Column]
    rows: NDArray[np.intp]
    """The number in the file of each row of data, as a spreadsheet shows it."""
    spelling: Spelling
    decimal_point: bool
    epoch: datetime
    notes: dict[str, None] = field(default_factory=dict)
    offsets: set[float] = field(default_factory=set)
    """The minutes ahead of UTC that its stamps name, once they are read."""

    def note(self, text: str) -> None:
        """Record, once, something about how the file was read."""
        self.notes[text] = None

    def note_left_out(self, *used: Column | None) -> None:
        """Record the named columns that are none of these."""
        kept = set(used)
        if left := [column.name for column in self.columns if column.name and column not in kept]:
            self.note(f"left out {quoted(left)}")

    def reading(self) -> str:
        more = f"; and {len(self.notes) - _MOST_NOTES:,} more notes" if len(self.notes) > _MOST_NOTES else ""
        return f"{self.path}: {'; '.join(list(self.notes)[:_MOST_NOTES])}{more}"

    def find(self, known: Iterable[str]) -> Column | None:
        """The column that is mapped to one of these names, or else has the earliest of them."""
        mapped = {column.key for column in self.columns if column.mapped}
        for name in sorted(known, key=lambda name: name not in mapped):
            if found := [column for column in self.columns if column.key == name]:
                if any(not other.cells.equals(found[0].cells) for other in found[1:]):
                    raise self.error(f"several columns are named {found[0].name!r}. Rename or remove one.")
                return found[0]
        return None

    def error(self, problem: str) -> BadInput:
        return BadInput(f"{self.path}: {problem}")

    def cell_error(self, column: Column, index: int, problem: str) -> BadInput:
        cell = column.cells[int(index)].as_py()
        shown = repr(cell[:40]) if cell else "the empty cell"
        place = f"column {column.name[:40]!r}" if column.name else column.label
        return BadInput(f"{self.path}, row {self.rows[index]}, {place}: {shown} {problem}")

    def refuse(self, column: Column, wrong: NDArray[np.bool_], problem: str) -> None:
        """Name the first wrong cell, if there is one."""
        if wrong.any():
            raise self.cell_error(column, int(wrong.argmax()), problem)

    def labels(self, column: Column) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's position among the column's distinct names, and those names.

        `aapl` among rows of `AAPL` is the same name, under its commonest spelling.
        """
        encoded = column.cells.dictionary_encode()
        codes, texts = np.asarray(encoded.indices), encoded.dictionary.to_pylist()
        folded = [unicodedata.normalize("NFKC", text).casefold().rstrip(".") for text in texts]
        usual = {folded[n]: texts[n] for n in np.bincount(codes).argsort(kind="stable")}
        if respelled := [text for text, name in zip(texts, folded, strict=True) if usual[name] != text]:
            self.note(f"{quoted(respelled)} read as spelled in the other rows")
        position = {name: n for n, name in enumerate(dict.fromkeys(folded))}
        spellings = [unicodedata.normalize("NFC", usual[name]) for name in position]
        return np.array([position[name] for name in folded])[codes], spellings

    def required_labels(self, column: Column) -> tuple[NDArray[np.intp], list[str]]:
        codes, texts = self.labels(column)
        if "" in texts:
            self.refuse(column, codes == texts.index(""), "must hold a name. Fill it in.")
        return codes, texts

    def part_columns(self) -> list[Column]:
        """Those that tell assets, data sets or windows apart. With one value only, they tell nothing."""
        if part := self.find(["part"]):
            return [part]
        found = [self.label_column(names.TICKER), *(self.find([name]) for name in names.PART)]
        return [c for c in self.columns if c in found and len(self.labels(c)[1]) > 1]

    def parts(self, columns: Sequence[Column]) -> tuple[NDArray[np.intp], list[str]]:
        """As `labels`, of these columns joined with _."""
        codes, texts = np.zeros(len(self.rows), np.intp), [""]
        for column in columns:
            own, labels = self.required_labels(column)
            pairs, codes = np.unique(codes * len(labels) + own, return_inverse=True)
            texts = [f"{texts[n // len(labels)]}_{labels[n % len(labels)]}".lstrip("_") for n in pairs]
        return codes, texts

    def strategies(
        self, column: Column, seed: Column | None, places: Sequence[Column]
    ) -> tuple[NDArray[np.intp], list[str]]:
        """As `labels`. Where a second column such as `model` splits a strategy's runs, both name them.

        It must vary within one of the `places`, and not merely give each seed a name of its own.
        """
        codes, texts = self.labels(column)
        others = (self.label_column([name]) for name in names.STRATEGY if not column.mapped)
        for other in (each for each in others if each and each is not column):
            models, model_names = self.labels(other)
            seeds = self.labels(seed)[0] if seed else 0
            runs = pd.DataFrame({"of": codes, "in": self.parts(places)[0], "model": models, "seed": seeds})
            grouped = runs.drop_duplicates().groupby(["of", "in"])
            distinct = grouped.nunique()
            is_split = (distinct["model"] > 1) & (distinct.min(axis=1) < grouped.size())
            split = set(distinct.index[is_split].get_level_values("of"))
            if split:
                self.note(f"{other.name!r} tells strategies apart too, unless --map strategy=COLUMN is given")
                pairs, at = np.unique(codes * len(model_names) + models, return_inverse=True)
                joined = [
                    f"{texts[own]}_{model_names[model]}".strip("_") if own in split else texts[own]
                    for own, model in zip(*np.divmod(pairs, len(model_names)), strict=True)
                ]
                texts = list(dict.fromkeys(joined))
                position = {text: n for n, text in enumerate(texts)}
                codes = np.array([position[text] for text in joined])[at]
        return codes, texts

    def unit_of(self, column: Column) -> Unit | None:
        """As its name or every cell says, or else as the user does."""
        if any(map(names.IN_BASIS_POINTS.search, column.headers)):
            raise self.error(f"{column.headers[-1]!r} is in basis points. Divide it by 100, and name it %.")
        if (
            re.search("[%％]", "".join(column.headers))
            or numbers.matches(column.cells, r"[%％]|^[^1-9]*$").all()
        ):
            return "percent"
        if column.in_percent:
            # Programs often name what `pct_change` gives `pct_return`, though it is a fraction.
            sizes = np.nan_to_num(np.abs(self.numbers(column)))
            if sizes.max() >= _SMALLEST_PERCENTAGES:
                return "percent"
            self.refuse(column, (sizes == sizes.max()) & (self.spelling.unit is None), names.UNIT_QUESTION)
        return self.spelling.unit

    def numbers(self, column: Column, *, percent: bool = False) -> NDArray[np.float64]:
        """NaN where missing. `5%` is 0.05, and with `percent` so is a bare 5."""
        values = np.array(self._plain(column, percent).cast(pa.float64()))
        self.refuse(column, np.isinf(values), "is not a finite number. Correct it.")
        return values / 100 if percent else values

    def precisions(self, column: Column, *, percent: bool = False) -> list[float]:
        """One unit of each number's last digit."""
        cells = self._plain(column, percent).to_pylist()
        return [numbers.last_digit(cell) / (100 if percent else 1) if cell else 0.0 for cell in cells]

    def stamps(self, column: Column) -> Stamps:
        """Days, or seconds if some day has several times."""
        return as_stamps(self.moments(column))

    def moments(self, column: Column) -> Stamps:
        """Seconds, even where each day has one time. Times may stand in a column of their own."""
        clock = next((c for c in self.columns if c.kind == layout.TEXT and _is_clock(c)), None)
        cells = pc.binary_join_element_wise(column.cells, clock.cells, " ") if clock else column.cells
        encoded = cells.dictionary_encode()
        orders = dates.possible_orders(encoded.dictionary)
        if len(orders) > 1 and self.spelling.date_order is None:
            problem = "may have the day or the month first. Add --date-order day-first or month-first."
            raise self.cell_error(column, 0, problem)
        order = (len(orders) > 1 and self.spelling.date_order) or orders[0]
        moments = dates.parse(encoded.dictionary, order, self.epoch)
        rows: NDArray[np.intp] = np.asarray(encoded.indices)
        self.refuse(
            column, np.isnat(moments.clock)[rows], "is not a date like the others. Write it as 2024-01-31."
        )
        self.note(f"dates from {column.label!r}" + (", day first" if order == "day-first" else ""))
        if zone := self.spelling.time_zone:
            return moments.in_zone(zone)[rows]
        if moments.may_be_local_midnights():
            problem = (
                f"is {moments.clock[0].item():%H:%M on %Y-%m-%d} in UTC, and may be midnight of the next "
                "day further east. Name the market's zone, as in --time-zone Asia/Tokyo or --time-zone UTC."
            )
            raise self.cell_error(column, 0, problem)
        self.offsets.update(np.unique(moments.offsets[~np.isnan(moments.offsets)]).tolist())
        return moments.clock[rows]

    @cached_property
    def date_column(self) -> Column | None:
        if mapped := [column for column in self.columns if column.mapped and column.key == "date"]:
            return mapped[0]
        if dated := [column for column in self.columns if column.kind == layout.DATE]:
            return next((column for name in names.DATE for column in dated if column.key == name), dated[0])
        first, *others = self.columns
        if others and not first.name and (first.headers or any(column.mapped for column in others)):
            convention = dates.numeric_convention(first.cells[0].as_py())
            if convention in (dates.COMPACT_DAY, dates.COMPACT_MONTH):
                return first
        named = self.find(names.DATE)
        if named is None or named.kind == layout.EMPTY or named in self.counters:
            return None
        # Text under a date's name goes on to be refused, so that it is not taken for an undated file.
        is_number = named.kind == layout.NUMBER and not dates.numeric_convention(named.cells[0].as_py())
        return None if is_number and named.key in names.COUNTER else named

    def required_date_column(self) -> Column:
        if column := self.date_column:
            return column
        raise self.error("has no column of dates. Add one named date, or give --map date=COLUMN.")

    def label_column(self, known: Iterable[str]) -> Column | None:
        """Numbers under "stock" or "strategy" are amounts; under "ticker" they are codes."""
        found = (self.find([name]) for name in known)
        labels = [
            c for c in found if c and (c.mapped or c.kind == layout.TEXT or c.key in names.NUMERIC_CODES)
        ]
        return max(labels, key=lambda column: column.mapped, default=None)

    def full_name(self, column: Column) -> str:
        """With its group, where columns share a name."""
        shared = len(column.headers) > 1 and self.name_counts[column.key] > 1
        return " ".join(filter(None, column.headers)) if shared else column.label

    @cached_property
    def name_counts(self) -> Counter[str]:
        return Counter(column.key for column in self.columns)

    def choices(self, labels: Sequence[str]) -> str:
        """Names to choose from, for a message. A few bytes may be too few to detect an encoding from."""
        hint = "" if "".join(labels).isascii() else " If those look garbled, give --encoding."
        return f"{quoted(labels, 12)}.{hint}"

    @cached_property
    def counters(self) -> list[Column]:
        return list(filter(self._is_counter, self.columns))

    def _is_counter(self, column: Column) -> bool:
        """Row numbers, such as the index that pandas saves."""
        unnamed_first = column is self.columns[0] and not column.name
        if len(self.columns) == 1 or not (unnamed_first or column.key in (*names.COUNTER, *names.DATE)):
            return False
        if not numbers.matches(column.cells, r"^\d{1,7}(?:\.0)?$").all():
            return False
        if column.key in ("year", "date") and numbers.matches(column.cells, f"^{dates.YEAR}$").all():
            return False
        values = np.asarray(column.cells.cast(pa.float64()))
        # Without a header, only counting tells row numbers from whole amounts.
        return bool(values.min() < 10_000 and (column.headers or (abs(np.diff(values)) == 1).all()))

    def _counts_rows(self, column: Column) -> bool:
        return len(self.rows) > 2 and set(np.diff(self.numbers(column))) in ({1}, {-1})

    def value_columns(self, *taken: Column | None, of_tickers: bool = False) -> list[Column]:
        """Columns of numbers, or with nothing in them, that are not row numbers.

        Among columns `of_tickers`, a name in capitals such as T is one of them, unless it counts the rows.
        """
        counters = (c for c in self.counters if not (of_tickers and c.name.isupper()) or self._counts_rows(c))
        left_out = {*taken, *counters}
        found = [c for c in self.columns if c not in left_out and c.kind in (layout.NUMBER, layout.EMPTY)]
        return [column for column in found if column.name] or found

    def _plain(self, column: Column, percent: bool) -> pa.Array:
        tidied, is_plain = numbers.tidy(column.cells)
        if not is_plain:
            problem = "is a formula without a saved value. Open the workbook, let it calculate, and save it."
            self.refuse(column, np.asarray(pc.starts_with(column.cells, "=")), problem)
        mark = numbers.shown_mark(tidied) or self._assumed_mark(column, tidied)
        if is_plain and mark == "point":
            return tidied
        self.refuse(
            column, ~numbers.fits(tidied, mark), f"is not a number with a decimal {mark}. Correct it."
        )
        if mark == "comma":
            self.note("decimal commas")
        return numbers.plain(tidied, mark, percent=percent)

    def _assumed_mark(self, column: Column, tidied: pa.Array) -> DecimalMark:
        """For a column such as 1.234 and 5.678, which fits both marks."""
        marked = ~numbers.matches(tidied, "^[^.,]*$") & numbers.fits(tidied, "point")
        if not marked.any():
            return "point"
        if mark := self._file_mark or self.spelling.decimal:
            return mark
        if self.decimal_point and numbers.matches(tidied, "^[^,]*$").all():
            return "point"
        problem = "may have decimals or thousands. Name the file's decimal mark: --decimal point or comma."
        raise self.cell_error(column, int(marked.argmax()), problem)

    @cached_property
    def _file_mark(self) -> DecimalMark | None:
        numeric = (column for column in self.columns if column.kind == layout.NUMBER)
        return next(
            filter(None, (numbers.shown_mark(numbers.tidy(column.cells)[0]) for column in numeric)), None
        )
