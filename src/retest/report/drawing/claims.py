"""The main figure: each claim against the seeds, both intervals and the baseline."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from retest.report.drawing.canvas import (
    BLUE,
    INK,
    PALE_BLUE,
    RED,
    add_legend,
    format_axis,
    new_figure,
    numbers,
)
from retest.report.text import shortened

_ROW_HEIGHT = 0.25
_MARKS: dict[str, tuple[str, dict[str, Any]]] = {
    "prediction": ("95% range of one more run", {"color": PALE_BLUE, "linewidth": 9}),
    "interval": ("95% interval of the mean", {"color": BLUE, "linewidth": 2.4}),
    "seeds": ("One run", {"marker": "o", "markersize": 3.2, "color": INK, "alpha": 0.55, "mew": 0}),
    "mean": ("Our mean", {"marker": "o", "markersize": 6, "color": BLUE, "mec": "white", "mew": 0.8}),
    "versus": ("Baseline or rival", {"marker": "|", "markersize": 14, "color": INK, "mew": 1.6}),
    "claimed": ("Claimed", {"marker": "D", "markersize": 6.5, "color": RED, "mfc": "none", "mew": 1.6}),
}


def draw_claims(panels: list[dict[str, Any]]) -> Figure:
    """One panel a metric. A row has a `label`, a `verdict` and any of the marks' keys."""
    counts = [len(panel["rows"]) for panel in panels]
    figure = new_figure(sum(counts) * _ROW_HEIGHT + 0.58 * len(panels) + 0.55)
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=counts)
    for axes, panel in zip(grid[:, 0], panels, strict=True):
        _draw_rows(axes, panel["rows"])
        axes.set_title(panel["title"])
        format_axis(axes.xaxis, panel["percent"], 7)
    used = {key for panel in panels for row in panel["rows"] for key in row}
    entries = [(_line([], [], style), name) for key, (name, style) in _MARKS.items() if key in used]
    add_legend(figure, entries[::-1], 3)
    return figure


def _draw_rows(axes: Axes, rows: list[dict[str, Any]]) -> None:
    for key, (_, style) in _MARKS.items():
        across: list[float | None] = []
        down: list[float] = []
        for position, row in enumerate(rows):
            if key in row:
                values = np.atleast_1d(row[key]).tolist()
                # Runs with nearly the same value would hide each other on one line.
                spread = 0.2 if key == "seeds" else 0.0
                down += [position + spread * (-1) ** index for index in range(len(values))] + [position]
                across += [*values, None]
        axes.add_line(_line(numbers(across), down, style))
    # A scale that hugs the marks would make a rounding difference look like a gulf.
    low, high = axes.dataLim.intervalx
    half = max(0.55 * (high - low), 0.25 * max(abs(low), abs(high))) or 1.0
    axes.set_xlim((low + high) / 2 - half, (low + high) / 2 + half)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_yticks(range(len(rows)), [shortened(row["label"], 30) for row in rows])
    for position, row in enumerate(rows):
        if row["verdict"]:
            axes.text(1.015, position, row["verdict"], transform=axes.get_yaxis_transform(), va="center")
            if position:
                axes.axhline(position - 0.5, color="#e6e9ec", linewidth=0.6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _line(across: Any, down: Any, style: dict[str, Any]) -> Line2D:
    return Line2D(across, down, linestyle="" if "marker" in style else "-", solid_capstyle="butt", **style)
