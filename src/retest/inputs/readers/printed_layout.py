"""Where the figures stand in a printed table, and what labels each.

Every figure has labels: in the cells left of it and in the header rows above it. One label names its metric
and one its strategy. The others may name a ticker, a window, or a kind of strategy.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from retest.base.words import quoted
from retest.errors import BadInput
from retest.inputs.readers import names
from retest.inputs.readers.metric_names import metric_of
from retest.inputs.readers.numbers import MISSING
from retest.inputs.readers.options import Spelling
from retest.inputs.readers.printed_cells import Cells
from retest.spec.printed import may_be_percent
from retest.stats.metrics import METRICS

CAPITAL = "initial_value"
TITLES = {
    "strategy": (*names.STRATEGY, "strategies", "models", "methods", "agents", "portfolio", "approach"),
    "ticker": (*names.TICKER, "dataset", "data_set", "part"),
    "start": ("start", "start_date", "from"),
    "end": ("end", "end_date", "to"),
}
_FIGURE = re.compile(r"[-−–+($€£¥ ]*[.,]?\d[^A-DF-Za-df-wyz]*")
# A standard error or a t statistic, in brackets after its figure.
_ASIDE = re.compile(r"(?<=[\d%]) ?[(\[](?!±)[^()]*[)\]]$")


@dataclass(frozen=True)
class LabelledFigure:
    """A cell that holds a figure."""

    labels: tuple[str, ...]
    metric: str
    text: str


@dataclass
class FigureFinder:
    """Finds the figures of a file's tables, and notes how it read them."""

    spelling: Spelling
    notes: dict[str, None] = field(default_factory=dict)

    def _field_of(self, header: str, position: int | None = None) -> str | None:
        """The metric or the kind of label that a header names."""
        for name, wanted in self.spelling.map.items():
            if header and str(wanted).casefold() in (header.casefold(), str(position)):
                return name
        key = names.key(header)
        if re.match("(initial|starting)_", key):
            return CAPITAL
        return metric_of(header) or next((name for name, keys in TITLES.items() if key in keys), None)

    def _metrics_in(self, cells: Sequence[str]) -> set[str]:
        return {
            name for cell in cells if not _is_figure(cell) and (name := self._field_of(cell) or "") in METRICS
        }

    def figures(self, rows: Cells) -> tuple[list[str | None], list[LabelledFigure]]:
        """The figures, and what each of their labels is where that is known: first left, then above."""
        header, top, body = self._split(_with_panels(rows))
        heads, columns = ([list(cells) for cells in zip(*part, strict=True)] for part in (header, body))
        fields = [self._column_field(head, top, n) for n, head in enumerate(heads[: len(columns)])]
        values = [n for n, name in enumerate(fields) if name in (*METRICS, CAPITAL)]
        if not values:
            return [], []
        # An unquoted comma, or a header without a cell above the names, shifts figures under other metrics.
        for n in range(values[0], len(heads)):
            if not any(heads[n]) and (stray := next(filter(_is_figure, columns[n]), None)):
                raise BadInput(f"{stray!r} has no header. Line the figures up with their names.")
        labels = [
            n
            for n, name in enumerate(fields)
            if name in TITLES or (n < values[0] and _is_label(columns[n], heads[n]))
        ]
        if left := [head[top] for n, head in enumerate(heads) if n not in (*values, *labels) and head[top]]:
            self.notes[f"left out {quoted(list(dict.fromkeys(left)))} (--map METRIC=COLUMN reads one)"] = None
        self.notes[", ".join(dict.fromkeys(f"{heads[n][top]!r} as {fields[n]}" for n in values))] = None
        above = [n for n in range(len(header)) if n != top]
        titles = [fields[n] for n in labels]
        titles += [self._field_of(header[n][0]) if _titles_rows(heads[0], top) else None for n in above]
        if (named := _strategy_level(titles, [columns[n] for n in labels])) is not None:
            titles[named] = "strategy"
        levels = [
            _one_spelling(columns[n] if at == named else _filled(columns[n])) for at, n in enumerate(labels)
        ]
        return titles, [
            LabelledFigure(
                (*(level[row] for level in levels), *(heads[n][at] for at in above)),
                str(fields[n]),
                _with_unit(_ASIDE.sub("", text), str(fields[n]), heads[n], top),
            )
            for row in range(len(body))
            for n in values
            if (text := columns[n][row]).casefold().strip("-/\\ ") not in MISSING
        ]

    def _split(self, rows: Cells) -> tuple[Cells, int, Cells]:
        """Turned so that metrics run across: the header rows, the one that names them, and the body."""
        turned = [list(column) for column in zip(*rows, strict=True)]
        across, down = ([len(self._metrics_in(line)) for line in lines] for lines in (rows, turned))
        if max(down) > max(across):
            self.notes["metrics run down"] = None
            rows, across = turned, down
        top = across.index(max(across))
        depth = next((n for n in range(top + 1, len(rows)) if any(map(_is_figure, rows[n]))), len(rows))
        # Every header row but the lowest may have merged cells. The corner's are titles, and span nothing.
        merged = [[row[0], *_filled(row[1:])] for row in rows[: depth - 1]]
        body = [row for row in rows[depth:] if any(map(_is_figure, row)) or not self._metrics_in(row)]
        return [*merged, rows[depth - 1]], top, body

    def _column_field(self, head: list[str], top: int, position: int) -> str | None:
        """A name may be broken over two header rows, as "Annual" above "Return"."""
        if _titles_rows(head, top):
            return None
        joined = (metric_of(" ".join(head[n : n + 2])) for n in range(len(head) - 1) if all(head[n : n + 2]))
        titles = (name for cell in head if not head[top] and (name := self._field_of(cell)) in TITLES)
        return (
            self._field_of(head[top], position + 1) or next(filter(None, joined), None) or next(titles, None)
        )


def _is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell) is not None


def _filled(cells: Sequence[str]) -> list[str]:
    """A merged cell holds its text in the first of its places."""
    filled: list[str] = []
    for cell in cells:
        filled.append(cell or "".join(filled[-1:]))
    return filled


def _one_spelling(cells: list[str]) -> list[str]:
    usual = {cell.casefold(): cell for cell, _ in reversed(Counter(cells).most_common())}
    return [usual[cell.casefold()] for cell in cells]


def _titles_rows(head: list[str], top: int) -> bool:
    """Whether a corner's cells say what the header rows hold, rather than what the column holds."""
    return names.key(head[top]) in ("metric", "metrics", "measure")


def _is_label(cells: list[str], head: list[str]) -> bool:
    """Row numbers and the figures of an unknown metric tell every row apart, and are still no label."""
    if any(cells == [str(n) for n in range(first, first + len(cells))] for first in (0, 1)):
        return False
    return not all(map(_is_figure, filter(None, cells))) or 2 * len(set(cells)) <= len(cells) or not any(head)


def _strategy_level(titles: list[str | None], columns: Cells) -> int | None:
    """The label so titled; else the last column of names, the lowest header row, or even the tickers."""
    if "strategy" in titles:
        return titles.index("strategy")
    untitled = [n for n, title in enumerate(titles) if title is None]
    left = [n for n in untitled if n < len(columns) and any(columns[n])]
    named = [n for n in left if not all(map(_is_figure, columns[n]))]
    above = [n for n in untitled if n >= len(columns)]
    return max(
        named or left or above or [n for n, title in enumerate(titles) if title == "ticker"], default=None
    )


def _with_panels(rows: Cells) -> Cells:
    """A row with one text, such as a title or "Panel A", becomes a label of the rows under it."""
    width, panel, labelled = max(map(len, rows)), "", []
    for row in rows:
        texts = set(filter(None, row))
        is_header = width == 2 or any(map(metric_of, texts))
        if len(texts) > 1 or any(map(_is_figure, texts)) or (texts and not row[0] and is_header):
            labelled.append([*row, *[""] * (width - len(row)), panel])
        elif texts:
            panel = texts.pop()
    panels = [row.pop() for row in labelled]
    if len(set(panels[1:])) > 1:
        return [[panel * bool(n), *row] for n, (panel, row) in enumerate(zip(panels, labelled, strict=True))]
    return labelled or [[""]]


def _with_unit(text: str, metric: str, head: list[str], top: int) -> str:
    """A % above a group of metrics is not meant for its ratios; one in a metric's own name is."""
    in_percent = metric in METRICS and any(
        map(names.says_percent, head if may_be_percent(metric) else [head[top]])
    )
    return f"{text}%" if in_percent and not names.says_percent(text) else text
