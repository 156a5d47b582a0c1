"""The cells of a table as it is pasted from a paper: Markdown, LaTeX, or any file that the readers take."""

import html
import re
import unicodedata
from pathlib import Path

import pandas as pd

from retest.base import limits
from retest.errors import BadInput
from retest.inputs.readers.grid import path_of, read_grids, read_text, refuse_unused_sheet
from retest.inputs.readers.options import Source, Spelling

Cells = list[list[str]]

_TEXT = (".md", ".markdown", ".tex", ".txt", "")
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_OPTIONS = r"(?:\[[^]]*\])?"
_TABULAR = re.compile(
    rf"\\begin\{{(tabular[*xy]?|longtable|tblr|NiceTabular)\}}{_OPTIONS}(?:\s*{_GROUP}){{1,2}}(.*?)\\end\{{\1\}}",
    re.DOTALL,
)
_LINES_IN_A_CELL = re.compile(
    rf"\\(?:makecell|shortstack|thead){_OPTIONS}{_GROUP}|\\begin\{{tabular\}}{_OPTIONS}\{{@\{{\}}.@\{{\}}\}}.*?\\end\{{tabular\}}"
)
# Commands whose first argument is no content.
_LAYOUT = re.compile(
    r"\\(?:c(?:mid)?(?:rule|line)|(?:cell|row|text)?color(?:box)?|[vh]space\*?|rotatebox|cite\w*|label|ref"
    rf"|footnote|tnote|textsuperscript|phantom|noalign|begin|end|caption|hhline){_OPTIONS}(?:\([lr]*\))?{_GROUP}"
    rf"|\\(?:\w*rule|addlinespace){_OPTIONS}|\^(?:{_GROUP}|\\\w+|\*+)|@\{{\}}"
    # A standard error below its figure.
    r"|(?<=[\d%])[$}]*(?:_|\\textsubscript)\{[\d.() ]+\}"
)
_SPAN = re.compile(rf"\\multi(column|row){_OPTIONS}\{{(-?\d{{1,3}})\}}(?:{_GROUP}|\*)")
_SYMBOLS = {
    r"\pm": "±",
    r"\%": "%",
    r"\&": "&",
    r"\_": "_",
    r"\textminus": "-",
    r"\Delta": "Δ",
    "~": " ",
    "--": "-",
}
_MARKS = re.compile(
    r"(?<=[\d%])(?:<sub>[\d.() ]+</sub>|[₀-₉][₀-₉.]*)|"
    r"<sup>.*?</sup>|</?\w+ ?/?>|\[\d+(?:, ?\d+)*\]|[*`†‡↑↓▲▼⁎∗]|(?<=[\d%])[¹²³⁴ᵃᵇᶜ]+|(?<!\w)_+|_+(?!\w)"
)


def read_cells(source: Source, spelling: Spelling) -> tuple[list[Cells], str]:
    """Each table's rows, without markup and with merged cells repeated; and the format in words."""
    refuse_unused_sheet(spelling, source)
    path, text = path_of(source), ""
    if not isinstance(source, pd.DataFrame | pd.Series) and path.is_file():
        _refuse_above(path, path.stat().st_size, limits.MAX_PROTOCOL_BYTES, "bytes")
        text = read_text(path, spelling.encoding) if path.suffix.lower() in _TEXT else ""
    if "&" in text and ("\\\\" in text or "\\tabularnewline" in text):
        tables, form = _latex(text), "LaTeX"
    elif text.count("|") > 2:
        tables, form = _markdown(path, text), "Markdown"
    elif "\t" not in text and len(re.findall(r"\S  +\S", text)) > 1:
        tables, form = [_aligned(text)], "aligned text"
    else:
        tables, form = _in_file(source, spelling)
    cells = sum(len(rows) * max(map(len, rows), default=0) for rows in tables)
    _refuse_above(path, cells, limits.MAX_PRINTED_CELLS, "cells")
    return [[[_plain(cell) for cell in row] for row in rows] for rows in tables], form


def _in_file(source: Source, spelling: Spelling) -> tuple[list[Cells], str]:
    grids = [grid for grid in read_grids(source, spelling) if grid.columns]
    columns = [[column.fill_null("").to_pylist() for column in grid.columns] for grid in grids]
    return [list(map(list, zip(*each, strict=True))) for each in columns], grids[0].form if grids else ""


def _aligned(text: str) -> Cells:
    first, *rest = (re.split(r" {2,}", line.strip()) for line in text.splitlines() if line.strip())
    # A header often has nothing above the rows' names.
    return [[""] * (len(first) + 1 == max(map(len, rest), default=0)) + first, *rest]


def _refuse_above(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise BadInput(f"{path}: holds more than {limit:,} {unit}. Give the audit one of a paper's tables.")


def _markdown(path: Path, text: str) -> list[Cells]:
    tables: list[Cells] = [[]]
    for line in filter(None, map(str.strip, text.splitlines())):
        if "|" not in line:
            tables.append([])
        elif re.fullmatch(r"[-|:+ ]*--[-|:+ ]*|(\|? ?:?-:? ?)+\|?", line):
            # The rule stands under a header, so a second one starts another table.
            if len(tables[-1]) > 2 and not re.search(r"\d[.,]\d", "".join(tables[-1][-1])):
                tables.append([tables[-1].pop()])
        else:
            cells = re.split(r"(?<!\\)\|", line.removeprefix("|").removesuffix("|"))
            widths = {len(cells), *(len(row) for row in tables[-1][-1:])}
            if len(widths) > 1 and min(widths) > 2 and re.search(r"\d[.,]\d", line):
                raise BadInput(
                    f"{path}: the row {line[:40]!r} has more or fewer cells than the one above. Even them up."
                )
            tables[-1].append([_without_latex(cell) if "\\" in cell else cell for cell in cells])
    return [rows for rows in tables if rows]


def _latex(text: str) -> list[Cells]:
    # A % after a digit is a sign whose backslash was lost in pasting; any other begins a comment.
    text = re.sub(r"(?<![\\\d(])%.*", "", text).replace("\n", " ")
    text = _LINES_IN_A_CELL.sub(lambda cell: re.sub(r"\\\\|\{@\{\}.@\{\}\}", " ", cell[0]), text)
    text = re.sub(r"\\begin\{tabular\}\[.\] (.*?)\\end\{tabular\}", r"\1", text)
    return [_latex_rows(body) for body in [found[2] for found in _TABULAR.finditer(text)] or [text]]


def _latex_rows(body: str) -> Cells:
    rows: Cells = []
    tall = []
    for line in re.split(rf"\\\\{_OPTIONS}|\\tabularnewline", body):
        rows.append([])
        for cell in re.split(r"(?<!\\)&", line):
            spans = {kind: int(count) for kind, count in _SPAN.findall(cell)}
            content = _without_latex(_SPAN.sub("", cell))
            # A negative count stands in the last of its rows.
            if spans.get("row", 0) < 0:
                tall.append((len(rows) + spans["row"], len(rows[-1]), content))
            rows[-1] += [content] * spans.get("column", 1)
    for row, column, content in tall:
        if row >= 0 and column < len(rows[row]):
            rows[row][column] = content
    return rows


def _without_latex(cell: str) -> str:
    cell = _LAYOUT.sub("", cell)
    for command, symbol in _SYMBOLS.items():
        cell = cell.replace(command, symbol)
    return re.sub(rf"\\[A-Za-z]+{_OPTIONS}|\\[,;! ]|_(?=\{{)|[{{}}$\\]", "", cell)


def _plain(cell: str) -> str:
    cell = _MARKS.sub("", html.unescape(re.sub(r"<br ?/?>", " ", cell)))
    # The seventeenth digit of a stored number is no precision that a paper printed.
    if re.fullmatch(r"-?\d+\.\d{13,}", cell):
        cell = f"{float(cell):.12g}"
    return " ".join(unicodedata.normalize("NFKC", cell).split())
