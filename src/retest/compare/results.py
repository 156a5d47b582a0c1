"""What a comparison finds, as values, DataFrames and printed tables."""

from collections.abc import Mapping
from html import escape
from typing import Annotated, Literal, NamedTuple

import pandas as pd
from pydantic import ConfigDict, Field, InstanceOf

from retest.analysis.results.estimates import Estimate, Gap
from retest.base.files import FORMAT, Json
from retest.base.result import Bounds, Number, Result
from retest.base.words import capital, counted
from retest.inputs.readers import Curve
from retest.stats.metrics import METRICS, Metric

_HEADINGS = {"sharpe": "Sharpe", "max_drawdown": "Max drawdown", "sortino": "Sortino", "alpha_t": "Alpha t"}
_SHOWN = ("sharpe", "total_return", "annual_return", "volatility", "max_drawdown", "sortino")
_SOURCES = {"option": "as given", "dates": "from the dates' spacing", "default": "assumed, without dates"}
_MOST_RUNS = 40
_AGAINST_BASELINE = ("alpha", "alpha_t", "beta")


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]


class RunFigures(Result):
    """One run, with each metric under its name: `run.sharpe`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Number] = Field(init=False)

    name: str

    @property
    def figures(self) -> dict[str, float]:
        return self.__pydantic_extra__


class CurveFigures(RunFigures):
    periods: int


class RowFigures(RunFigures):
    setup: str
    part: str
    strategy: str
    seed: int | None


class Comparison(Result):
    format: int = FORMAT
    gap: Gap | None = None
    readings: tuple[str, ...]
    """How each table was read."""
    notes: tuple[str, ...]

    @property
    def summary(self) -> Json:
        """What `retest compare --json` prints."""
        return self.to_json()

    def blocks(self) -> list[str | TextTable]:
        """The sentences and tables that show it."""
        raise NotImplementedError

    def __str__(self) -> str:
        shown = (b if isinstance(b, str) else _frame(b).to_string(index=False) for b in self.blocks())
        return "\n\n".join([*shown, *self.notes])

    def _repr_html_(self) -> str:
        blocks = [*self.blocks(), *self.notes, *(f"Read {reading}" for reading in self.readings)]
        return "".join(
            f"<p>{escape(b)}</p>" if isinstance(b, str) else _frame(b).to_html(index=False) for b in blocks
        )


class BootstrapSettings(Result):
    resamples: int
    seed: int
    block: float


class CurveComparison(Comparison):
    """Seeds of one strategy, and a baseline, on the dates that they share."""

    periods_per_year: float
    periods_per_year_from: Literal["option", "dates", "default"]
    risk_free: float
    first: str | None
    last: str | None
    runs: tuple[CurveFigures, ...]
    seeds: dict[str, Estimate]
    baseline: CurveFigures | None
    gaps: dict[str, Gap]
    ensemble: Gap | None
    """Of a portfolio that holds every run in equal shares."""
    bootstrap: BootstrapSettings | None
    alpha: float | None = None
    alpha_t: float | None = None
    beta: float | None = None
    """These three are means over the runs."""
    curves: Annotated[tuple[InstanceOf[Curve], ...], Field(exclude=True, repr=False)] = ()
    """The runs, then the baseline."""

    def to_frame(self) -> pd.DataFrame:
        """A row of metrics for each run, and last for the baseline."""
        rows = [*self.runs, *filter(None, [self.baseline])]
        return pd.DataFrame([row.figures for row in rows], pd.Index([row.name for row in rows], name="run"))

    def gaps_frame(self) -> pd.DataFrame:
        """A row for each metric that was tested."""
        rows = [(g.estimate, *g.interval, g.p_value, g.detectable) for g in self.gaps.values()]
        columns = ["gap", "low", "high", "p_value", "detectable"]
        return pd.DataFrame(rows, pd.Index(list(self.gaps), name="metric"), columns, dtype=float)

    def equity_frame(self) -> pd.DataFrame:
        """The value of 1 invested: a column for each row of `to_frame`."""
        growth = [curve.equity / curve.equity[0] for curve in self.curves]
        return pd.DataFrame(growth, self.to_frame().index, self.curves[0].dates).T

    def blocks(self) -> list[str | TextTable]:
        span = f", {self.first} to {self.last}" if self.first else ""
        blocks: list[str | TextTable] = [
            f"{counted(self.runs[0].periods, 'return')}{span}; {self.periods_per_year:,g} periods a year "
            f"({_SOURCES[self.periods_per_year_from]}); risk-free rate {self.risk_free * 100:g}%",
            self._runs_table(),
        ]
        if len(self.runs) > 1:
            blocks.append("These intervals cover the luck of the seeds alone, on these very days.")
        if self.gap:
            blocks.append(self._gaps_table())
        if self.gap and self.gap.p_value is not None:
            chance = "days and seeds" if self.ensemble else "days only: one run says nothing of other seeds"
            blocks.append(
                f"p is one-sided (no better than the baseline), unadjusted, and resamples {chance}."
            )
        if self.ensemble:
            blocks.append("The averaged runs are a portfolio of seeds; their row is no test of the method.")
        return blocks

    def _runs_table(self) -> TextTable:
        names = list(dict.fromkeys([*_SHOWN, *(_AGAINST_BASELINE if self.baseline else ()), *self.gaps]))

        def row(label: str, figures: Mapping[str, float]) -> list[str]:
            return [label, *(METRICS[name].show(figures[name]) if name in figures else "" for name in names)]

        rows = [row(run.name, run.figures) for run in self.runs[:_MOST_RUNS]]
        if len(self.runs) > _MOST_RUNS:
            rows.append(row(f"({len(self.runs) - _MOST_RUNS:,} more in --json)", {}))
        if len(self.runs) > 1:
            rows.append(row(f"Mean of {len(self.runs):,}", {name: self.seeds[name].mean for name in names}))
            for end, label in enumerate(("95% interval, from", "95% interval, to")):
                rows.append(row(label, {name: self.seeds[name].interval[end] for name in names}))
        if self.baseline:
            rows.append(row(f"Baseline: {self.baseline.name}", self.baseline.figures))
        return TextTable(
            ["Run", *(_HEADINGS.get(name) or capital(METRICS[name].label) for name in names)], rows
        )

    def _gaps_table(self) -> TextTable:
        def row(gap: Gap, of: str = "") -> list[str]:
            metric = METRICS[gap.metric]
            return [
                metric.label + of,
                metric.show(gap.estimate, signed=True),
                _interval(metric, gap.interval),
                "" if gap.p_value is None else f"{gap.p_value:.4f}",
                "" if pd.isna(gap.detectable) else metric.show(gap.detectable),
            ]

        rows = list(map(row, self.gaps.values()))
        if self.ensemble:
            rows.append(row(self.ensemble, " of the averaged runs"))
        return TextTable(["Against the baseline", "Gap", "95% interval", "p", "Detectable gap"], rows)


class StrategyFigures(Result):
    """One strategy in a table of metrics. The gap's `interval` covers seeds alone."""

    setup: str
    part: str
    strategy: str
    runs: int
    failed: int
    """Rows without figures, which are not among the `runs`."""
    seeds: dict[str, Estimate]
    versus: str | None
    gap: Gap | None

    @property
    def name(self) -> str:
        return words(self.setup, self.part, self.strategy)


class MetricsComparison(Comparison):
    """Strategies in a table of per-run metrics. `gap` is set where there is only one."""

    metric: str
    runs: tuple[RowFigures, ...]
    strategies: tuple[StrategyFigures, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each strategy: its number of runs, the mean of each metric, and its gap."""
        rows = []
        for each in self.strategies:
            rows.append({"runs": each.runs, **{name: found.mean for name, found in each.seeds.items()}})
            if gap := each.gap:
                rows[-1].update(gap=gap.estimate, low=gap.interval[0], high=gap.interval[1])
        return pd.DataFrame(rows, pd.Index([each.name for each in self.strategies], name="strategy"))

    def blocks(self) -> list[str | TextTable]:
        def cell(name: str, value: float, interval: Bounds, signed: bool = False) -> str:
            return words(METRICS[name].show(value, signed=signed), _interval(METRICS[name], interval))

        def row(each: StrategyFigures) -> list[str]:
            means = [
                cell(name, found.mean, found.interval)
                + f" ({counted(found.n, 'run')})" * (0 < found.n < each.runs)
                for name, found in each.seeds.items()
            ]
            runs = f"{each.runs} ({each.failed} more failed)" if each.failed else str(each.runs)
            gap = cell(self.metric, each.gap.estimate, each.gap.interval, True) if each.gap else ""
            return [each.name, runs, *means, gap, each.versus or ""][: len(header)]

        against = [f"Gap in {self.metric}", "Against"] if any(each.gap for each in self.strategies) else []
        header = ["Strategy", "Runs", *self.strategies[0].seeds, *against]
        return ["Means over seeds, with 95% intervals", TextTable(header, list(map(row, self.strategies)))]


def words(*texts: str) -> str:
    """Those that are not empty, with spaces between."""
    return " ".join(filter(None, texts))


def _interval(metric: Metric, ends: Bounds) -> str:
    return "" if pd.isna(ends[0]) else f"[{metric.show(ends[0])}, {metric.show(ends[1])}]"


def _frame(table: TextTable) -> pd.DataFrame:
    return pd.DataFrame(table.rows, columns=table.header)
