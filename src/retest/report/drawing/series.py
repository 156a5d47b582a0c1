# mypy: allow-untyped-calls
"""Figures of series: over the test window, or over the fee."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from retest.report.drawing.canvas import (
    BLUE,
    GREY,
    INK,
    LINES,
    PALE_BLUE,
    add_legend,
    format_axis,
    grid_of,
    new_figure,
    numbers,
)
from retest.report.text import shortened

Series = list[float | None]
Time = list[str] | list[int]
_BENCHMARK: dict[str, Any] = {"color": INK, "linewidth": 0.7}
_OTHER_ASSETS = "#d5d9de"
# Paul Tol's muted colours, ordered so that neighbours differ in lightness too.
_ASSETS = [
    "#332288",
    "#88ccee",
    "#117733",
    "#ddcc77",
    "#882255",
    "#44aa99",
    "#ee8866",
    "#aa4499",
    "#999933",
    "#6699cc",
]
# By how many panels stand abreast.
_DATE_TICKS = {1: 8, 2: 5, 3: 4}


def draw_bands(
    time: Time, panels: list[dict[str, Any]], benchmark: dict[str, Any] | None, axis: str, percent: bool
) -> Figure:
    """A panel a strategy: its median, the band from `low` to `high`, and the benchmark."""
    figure, grid = grid_of(len(panels))
    across = _time_axis(grid[0], time, _DATE_TICKS[min(len(panels), 3)])
    entries: dict[str, Artist] = {}
    for axes, panel in zip(grid, panels, strict=True):
        axes.set_title(shortened(panel["title"], 24 if len(panels) > 2 else 36))
        (entries["Median of the runs"],) = axes.plot(across, numbers(panel["median"]), color=BLUE, zorder=3)
        if "low" in panel:
            low, high = numbers(panel["low"]), numbers(panel["high"])
            entries["Lowest to highest run"] = axes.fill_between(across, low, high, color=PALE_BLUE, lw=0)
        if benchmark:
            (line,) = axes.plot(across, numbers(benchmark["values"]), **_BENCHMARK, zorder=4)
            entries[benchmark["title"]] = line
    format_axis(grid[0].yaxis, percent, 6)
    if not percent and _made_logarithmic(grid):
        axis += " (log scale)"
    figure.supylabel(axis, fontsize="medium")
    add_legend(figure, [(handle, label) for label, handle in entries.items()])
    return figure


def _made_logarithmic(grid: list[Axes]) -> bool:
    """On a linear scale, one run that grows tenfold flattens all the others."""
    axes, low, high = (
        grid[0],
        min(each.dataLim.ymin for each in grid),
        max(each.dataLim.ymax for each in grid),
    )
    if low <= 0 or high < 6 * low:
        return False
    formatter = axes.yaxis.get_major_formatter()
    axes.set_yscale("log")
    powers = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    steps = [1, 2, 5] if high < 300 * low else [1]
    axes.yaxis.set_major_locator(FixedLocator(np.outer(10.0**powers, steps).ravel().tolist(), nbins=12))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(formatter)
    return True


def draw_rolling(time: Time, panels: list[dict[str, Any]], names: list[str], benchmark: str | None) -> Figure:
    """A panel a metric, with a line for each of `names`."""
    figure = new_figure(1.55 * len(panels) + 0.8)
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    across = _time_axis(grid[0], time, 8)
    entries: list[tuple[Artist, str]] = []
    for axes, panel in zip(grid, panels, strict=True):
        lines = _named_lines(axes, across, panel["lines"], names)
        if benchmark:
            lines += [(axes.plot(across, numbers(panel["benchmark"]), **_BENCHMARK)[0], benchmark)]
        entries = lines
        axes.set_title(panel["title"])
        axes.grid(axis="y")
        format_axis(axes.yaxis, panel["percent"], 4)
    add_legend(figure, entries)
    return figure


def draw_fees(fees: Series, lines: list[Series], names: list[str], paid: float | None, axis: str) -> Figure:
    figure = new_figure(3.2)
    axes = figure.subplots()
    entries = _named_lines(axes, numbers(fees), lines, names)
    axes.axhline(0, **_BENCHMARK)
    if paid is not None:
        entries.append((axes.axvline(paid, color=GREY, linestyle=":"), "Fee in this setup"))
    axes.set(xlabel="Fee, as a share of traded value", ylabel=axis)
    axes.margins(x=0.01)
    axes.grid(axis="y")
    format_axis(axes.xaxis, True, 11)
    format_axis(axes.yaxis, False, 7)
    add_legend(figure, entries)
    return figure


def draw_weights(panels: list[dict[str, Any]], assets: list[str], others: str | None) -> Figure:
    """Stacked weights, shorts below zero. `layers` are the assets, then the others' longs and shorts."""
    figure, grid = grid_of(len(panels), 0.8)
    colors, names = _ASSETS[: len(assets)], list(assets)
    if others:
        colors, names = [*colors, _OTHER_ASSETS, _OTHER_ASSETS], [*names, others]
    for axes, panel in zip(grid, panels, strict=True):
        across, layers = (
            _time_axis(axes, panel["time"], _DATE_TICKS[min(len(panels), 3)]),
            numbers(panel["layers"]),
        )
        for side in (np.maximum(layers, 0), np.minimum(layers, 0)):
            if side.any():
                axes.stackplot(across, side, colors=colors, linewidth=0, antialiased=False)
        axes.set_title(shortened(panel["title"], 24 if len(panels) > 2 else 36))
    grid[0].set_ylim(top=max(1.0, *(axes.dataLim.y1 for axes in grid)))
    format_axis(grid[0].yaxis, True)
    figure.supylabel("Share of equity", fontsize="medium")
    add_legend(figure, [(Patch(color=color), name) for color, name in zip(colors, names, strict=False)], 6)
    return figure


def _named_lines(axes: Axes, across: Any, lines: list[Series], names: list[str]) -> list[tuple[Artist, str]]:
    return [
        (axes.plot(across, numbers(line), **style)[0], name)
        for line, name, style in zip(lines, names, LINES, strict=False)
    ]


def _time_axis(axes: Axes, time: Time, ticks: int) -> NDArray[np.float64]:
    """Dates, or the periods' numbers where the evidence has no dates."""
    if isinstance(time[0], str):
        across = dates.date2num(np.array(time, dtype="datetime64[D]"))
        locator = dates.AutoDateLocator(minticks=2, maxticks=ticks)
        # Four ticks cannot span two years in the default steps of six months or less.
        locator.intervald[dates.MONTHLY] = [1, 2, 3, 4, 6, 12]
        axes.xaxis.set_major_locator(locator)
        formatter = dates.AutoDateFormatter(locator)
        formatter.scaled = {365: "%Y", 30: "%b\n%Y", 1: "%d %b\n%Y"}
        axes.xaxis.set_major_formatter(formatter)
    else:
        across = np.array(time, dtype=float)
        axes.xaxis.set_major_locator(MaxNLocator(ticks, integer=True))
    axes.set_xlim(across[0], across[-1])
    return np.asarray(across)
