"""The figures that need the runs' daily series."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from retest.analysis.evidence import SetupEvidence
from retest.analysis.results.summary import Summary
from retest.base.timeline import Stamps
from retest.records.run import Run, SampledWeights
from retest.report import formats as f
from retest.report.charts import BandChart, Figure, Line, Lines, RollingChart, Time, WeightChart, rounded
from retest.report.figures.summarised import MOST_LINES, by_interest, first_of
from retest.stats.curves import Curves, Floats
from retest.stats.metrics import METRICS, measure

_MOST_PANELS = 6
_MOST_POINTS = 160
_MOST_ASSETS = 10
_ROLLING_POINTS = 120
_SHORTEST_ROLLING_WINDOW = 20
_ROLLING = {"sharpe": "Sharpe ratio", "alpha": "Alpha, a year", "beta": "Beta"}


@dataclass(frozen=True)
class Traded:
    """One strategy's runs."""

    title: str
    curves: Curves
    first_run: Run
    """Uncut, since its sampled weights refer to its own rows."""

    @property
    def growth(self) -> Floats:
        """Runs × values, from 1."""
        returns = self.curves.returns
        return np.asarray(np.cumprod(np.column_stack([np.ones(len(returns)), 1 + returns]), axis=1))


@dataclass(frozen=True)
class Shown:
    """A setup's curves over the days on which the analysis compares them; with parts, those of the first."""

    where: str
    dates: Stamps | None
    strategies: list[Traded]
    benchmark: Traded | None

    @classmethod
    def of(cls, setup: SetupEvidence, summary: Summary) -> Self | None:
        """None without curves."""
        names, part = by_interest(summary, setup.name), next(iter(setup.parts), "")
        sample = setup.alone.sample(*names[:1], *setup.baselines[:1], part=part)
        found = {
            name: Traded(setup.title(name), curves, sample.finished(name)[0])
            for name in [*names, *setup.baselines[:1]]
            if (curves := sample.curves(name))
        }
        if not (found and sample.window):
            return None
        benchmark = found.pop(setup.benchmark or "", None) if len(found) > 1 else None
        where = f"setup {setup.name}" + f", part {part}" * bool(part)
        return cls(where, sample.window.dates, list(found.values()), benchmark)

    @property
    def periods(self) -> int:
        return self.strategies[0].curves.periods

    def names(self, most: int) -> str:
        """For a figure's description."""
        against = f", against {self.benchmark.title}" if self.benchmark else ""
        return f.listed((each.title for each in self.strategies[:most]), most) + against


def _time(dates: Stamps | None, rows: ArrayLike) -> Time:
    return list(np.asarray(rows if dates is None else dates[np.asarray(rows)].astype(str)).tolist())


def _spaced(first: int, last: int, most: int) -> NDArray[np.int64]:
    return np.unique(np.linspace(first, last, most).round().astype(np.int64))


def _bands(shown: Shown, what: str, axis: str, series: Callable[[Traded], Floats]) -> Figure:
    def line(traded: Traded) -> Line:
        runs = series(traded)
        band = rounded([runs.min(axis=0), runs.max(axis=0)]) if len(runs) > 1 else None
        # One seed that grows twentyfold would carry a mean above nearly all the others.
        return Line(traded.title, rounded(np.median(runs, axis=0)), band)

    time, rival = (
        _time(shown.dates, _spaced(0, shown.periods, _MOST_POINTS)),
        line(shown.benchmark) if shown.benchmark else None,
    )
    panels = [
        Lines(each.title, what != "Equity", time, [line(each)], rival)
        for each in shown.strategies[:_MOST_PANELS]
    ]
    caption = f"{what} in {shown.where}.{first_of(_MOST_PANELS, len(shown.strategies))}"
    alt = f"{what} over time: {shown.names(_MOST_PANELS)}."
    return Figure(f"{what.lower()}.png", alt, caption, BandChart(axis, panels))


def equity(shown: Shown) -> Figure:
    """The value of 1 invested."""
    rows = _spaced(0, shown.periods, _MOST_POINTS)
    return _bands(shown, "Equity", "Value of 1 invested", lambda traded: traded.growth[:, rows])


def drawdown(shown: Shown) -> Figure:
    """The deepest fall between the days drawn, so that thinning them cannot hide a trough."""
    rows = _spaced(0, shown.periods, _MOST_POINTS)

    def falls(traded: Traded) -> Floats:
        growth = traded.growth
        return np.asarray(
            np.minimum.reduceat(growth / np.maximum.accumulate(growth, axis=1) - 1, rows, axis=1)
        )

    return _bands(shown, "Drawdown", "Below the earlier peak", falls)


def rolling(shown: Shown) -> Figure | None:
    """Sharpe ratio, alpha and beta over the trailing half year."""
    per_year = shown.strategies[0].curves.periods_per_year
    length = min(max(round(per_year / 2), _SHORTEST_ROLLING_WINDOW), shown.periods // 3)
    if length < _SHORTEST_ROLLING_WINDOW:
        return None
    ends, own = _spaced(length, shown.periods, _ROLLING_POINTS), shown.strategies[:MOST_LINES]
    traded = [*own, *filter(None, [shown.benchmark])]
    panels = [
        Lines(
            _ROLLING[metric],
            METRICS[metric].unit == "percent",
            _time(shown.dates, ends),
            lines[: len(own)],
            *lines[len(own) :],
        )
        for metric, found in _rolled(traded, ends, length).items()
        if np.isfinite(found).any()
        for lines in [[Line(each.title, rounded(values)) for each, values in zip(traded, found, strict=True)]]
    ]
    alt = f"Line charts of the rolling Sharpe ratio, alpha and beta of {shown.names(MOST_LINES)}."
    caption = f"Means over seeds on the trailing {length} periods, in {shown.where}."
    caption += first_of(MOST_LINES, len(shown.strategies))
    return Figure("rolling.png", alt, caption, RollingChart(panels)) if panels else None


def _rolled(traded: list[Traded], ends: NDArray[np.int64], length: int) -> dict[str, Floats]:
    """By metric, strategies × ends: the mean over the runs for which it is defined."""
    first = traded[0].curves
    returns = np.concatenate([each.curves.returns for each in traded])
    starts = np.cumsum([0, *(len(each.curves.returns) for each in traded[:-1])])
    rates, windows = np.broadcast_to(first.risk_free, first.periods), []
    for end in ends:
        days = slice(end - length, end)
        baseline = None if first.baseline is None else first.baseline[days]
        windows.append(
            measure(Curves(returns[:, days], first.periods_per_year, rates[days], baseline), _ROLLING)
        )
    means = {}
    for metric in _ROLLING:
        values = np.column_stack([window[metric] for window in windows])
        counts = np.add.reduceat(np.isfinite(values).astype(float), starts)
        means[metric] = np.add.reduceat(np.nan_to_num(values), starts) / np.where(counts > 0, counts, np.nan)
    return means


def weights(shown: Shown) -> Figure | None:
    """One run of each strategy: averaging over seeds would make every one look diversified."""
    traded = filter(None, (*shown.strategies, shown.benchmark))
    held = [(each, found) for each in traded if (found := each.first_run.weights) and len(found.rows) > 1]
    sizes: dict[str, float] = {}
    for _, found in held[:MOST_LINES]:
        for asset, size in zip(found.assets, np.abs(found.values).mean(axis=0), strict=True):
            sizes[asset] = sizes.get(asset, 0.0) + float(size)
    ranked = sorted((asset for asset in sizes if sizes[asset]), key=lambda asset: -round(sizes[asset], 9))
    if not ranked:
        return None
    assets, rest = ranked[:_MOST_ASSETS], ranked[_MOST_ASSETS:]
    panels = [_weights_panel(each, found, assets, bool(rest)) for each, found in held[:MOST_LINES]]
    alt = f"Stacked chart of the weights over time of {f.listed(panel.title for panel in panels)}."
    caption = f"The first run's weights on sampled days, in {shown.where}. What is left is cash."
    chart = WeightChart(assets, f"{len(rest)} more" if rest else None, panels)
    return Figure("weights.png", alt, caption + first_of(MOST_LINES, len(held)), chart)


def _weights_panel(traded: Traded, found: SampledWeights, assets: list[str], with_rest: bool) -> Lines:
    columns = dict(zip(found.assets, np.transpose(found.values), strict=True))
    nothing = np.zeros(len(found.rows))
    layers = [Line(asset, rounded(columns.pop(asset, nothing))) for asset in assets]
    # Long and short apart, or they would cancel.
    for side in (np.maximum, np.minimum) if with_rest else ():
        layers.append(Line("", rounded(sum((side(column, 0) for column in columns.values()), nothing))))
    return Lines(traded.title, True, _time(traded.first_run.dates, found.rows), layers)
