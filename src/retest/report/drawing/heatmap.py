"""Every strategy's metrics at a glance."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from retest.report.drawing.canvas import new_figure, wrapped
from retest.report.text import shortened

_SHADES = LinearSegmentedColormap.from_list("shades", ["#f7fafd", "#6fabdc"]).with_extremes(bad="white")


def draw_heatmap(
    rows: list[str], columns: list[str], texts: list[list[str]], shades: list[list[float | None]]
) -> Figure:
    """`shades` run from 0, the worst of a column, to 1, its best."""
    figure = new_figure(0.27 * len(rows) + 0.6)
    axes = figure.subplots()
    axes.pcolormesh(np.array(shades, dtype=float), cmap=_SHADES, vmin=0, vmax=1, ec="white", linewidth=1.5)
    for down, line in enumerate(texts):
        for across, text in enumerate(line):
            axes.text(
                across + 0.5, down + 0.5, shortened(text, 10), ha="center", va="center", in_layout=False
            )
    axes.set_xticks(np.arange(len(columns)) + 0.5, [wrapped(column, 10) for column in columns])
    axes.set_yticks(np.arange(len(rows)) + 0.5, [shortened(row, 26) for row in rows])
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure
