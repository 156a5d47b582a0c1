"""A setup's runs on one set of days, with each statistic computed at most once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np

from retest.analysis.gaps import gap_between
from retest.analysis.results.estimates import Gap, PartGaps
from retest.analysis.runs import SetupRuns
from retest.analysis.windows import CurveWindow, accrued, cut, window_of
from retest.records.run import Run
from retest.spec.kinds import RISK_FREE
from retest.stats.curves import Curves, Floats, per_period, returns_of
from retest.stats.days import Resamples, cube_root_block
from retest.stats.gap import MIN_PERIODS, GapTest, Scores, compare_scores, optimal_block, score
from retest.stats.metrics import METRICS, measure
from retest.stats.seeds import Spread, spread

# With fewer blocks every resample is nearly the sample itself, and any gap would look significant.
FEWEST_BLOCKS = 5


@dataclass
class _CutRuns:
    """The finished runs of one strategy or control. `curves` is None unless all have one on the window."""

    runs: list[Run]
    curves: Curves | None
    fits: bool
    values: dict[str, Floats] = field(default_factory=dict)


class Sample:
    """Strategies are asked for by name, and a control by its `variant`."""

    def __init__(self, evidence: SetupRuns, window: CurveWindow | None) -> None:
        self.evidence, self.window = evidence, window
        self.finished, self.failed = evidence.finished, evidence.failed
        self.count = evidence.plan.resamples
        self._cut: dict[tuple[str, str], _CutRuns] = {}
        self._tests: dict[tuple[object, ...], GapTest | None] = {}

    @cached_property
    def periods_per_year(self) -> float:
        """On these days: see `SetupRuns.periods_per_year`."""
        return self.evidence.periods_per_year(self.window)

    @property
    def years(self) -> float:
        """NaN without curves."""
        return self.window.periods / self.periods_per_year if self.window else math.nan

    @property
    def start(self) -> date | None:
        """The day of the first return."""
        day = self.window and self.window.day(0)
        return date.fromisoformat(day) if day else None

    @property
    def testable(self) -> bool:
        """Whether there are enough returns to resample."""
        return self.window is not None and self.window.periods >= MIN_PERIODS

    @cached_property
    def risk_free(self) -> Floats | float:
        """Per period; NaN while a planned series has yet to be stored for these days."""
        rate = self.evidence.setup.risk_free
        if isinstance(rate, int | float):
            return float(per_period(rate, self.periods_per_year))
        stored = [accrued(run, self.window) for run in self.finished(RISK_FREE) if self.window]
        return returns_of(stored[0]) if stored and stored[0] is not None else math.nan

    @property
    def annual_risk_free(self) -> float:
        """The rate compounded to a year."""
        return float(np.expm1(np.mean(np.log1p(self.risk_free)) * self.periods_per_year))

    @cached_property
    def benchmark_returns(self) -> Floats | None:
        """None unless the benchmark has a curve on these days."""
        runs = [cut(run, self.window) for run in self.finished(self.evidence.setup.benchmark or "")[:1]]
        if not runs or runs[0] is None or runs[0].equity is None:
            return None
        return np.asarray(Curves.from_equity(runs[0].equity, self.periods_per_year).returns[0])

    @cached_property
    def block(self) -> float:
        """The bootstrap's mean block length."""
        assert self.window is not None
        choice = self.evidence.plan.block_length
        block = cube_root_block(self.window.periods) if isinstance(choice, str) else float(choice)
        # The benchmark alone sets the optimal length, so that no p-value depends on the other strategies.
        if choice == "optimal" and self.benchmark_returns is not None:
            block = optimal_block(self.benchmark_returns)
        return min(block, self.window.periods / FEWEST_BLOCKS)

    @property
    def resamples(self) -> Resamples:
        """The bootstrap's draws for these days."""
        assert self.window is not None
        return self.evidence.bootstrap.resamples(self.window.periods, self.block)

    def seeds(self, strategy: str, variant: str = "") -> list[int | None]:
        """Those that finished, in the order of `values`."""
        return [run.key.seed for run in self.finished(strategy, variant)]

    def curves(self, strategy: str, variant: str = "", ensemble: bool = False) -> Curves | None:
        """None unless every finished run has a curve on these days."""
        curves = self._runs(strategy, variant).curves
        return curves.ensemble() if curves and ensemble else curves

    def has_curves(self, strategy: str, variant: str = "") -> bool:
        """Whether every finished run has one on these days."""
        return self.curves(strategy, variant) is not None

    def lacking(self, strategies: Iterable[str], variant: str = "") -> list[str]:
        """Those with a curve that lacks some of these days."""
        return [name for name in strategies if not self._runs(name, variant).fits]

    def values(self, strategy: str, metric: str, variant: str = "", ensemble: bool = False) -> Floats:
        """One a seed: from its curve wherever that can give the metric, else as stored with the run."""
        if self.evidence.is_zero(strategy):
            return np.array([] if variant else [METRICS[metric].no_edge], dtype=float)
        if METRICS[metric].needs == "baseline" and self._thinned_to_benchmark:
            return self._thinned_to_benchmark.values(strategy, metric, variant, ensemble)
        if ensemble and (curves := self.curves(strategy, variant, ensemble)):
            return measure(curves, [metric]).get(metric, np.array([math.nan]))
        found = self._runs(strategy, variant)
        if metric not in found.values:
            found.values[metric] = self._measure(found, metric)
        return found.values[metric]

    def spread(self, strategy: str, metric: str, variant: str = "") -> Spread:
        """Of `values`."""
        return spread(self.values(strategy, metric, variant))

    def scores(self, strategy: str, metric: str, variant: str = "", ensemble: bool = False) -> Scores | None:
        """Every seed's metric on every resample; None where no test is possible."""
        if not self.testable:
            return None
        if self.evidence.is_zero(strategy) and not variant:
            value = self.values(strategy, metric)
            tested = np.zeros(1) if METRICS[metric].log_growth else value
            return Scores(value, tested, np.tile(tested, (self.count, 1)))
        ensemble = ensemble and len(self.seeds(strategy, variant)) > 1
        found: Scores | None = self.evidence.bootstrap.scores(self, strategy, metric, variant, ensemble)
        return found

    def resample(self, strategy: str, metric: str, variant: str, ensemble: bool) -> Scores | None:
        """`scores`, worked out anew."""
        curves = self.curves(strategy, variant, ensemble)
        return score(METRICS[metric], curves, self.resamples) if curves else None

    def test(
        self,
        strategy: str,
        versus: str,
        metric: str,
        ensemble: bool = False,
        variant: str = "",
        versus_variant: str = "",
    ) -> GapTest | None:
        """The days-and-seeds test, or with `ensemble` that of the seed-averaged returns."""
        key = strategy, versus, metric, ensemble, variant, versus_variant
        if METRICS[metric].needs == "baseline" and self._thinned_to_benchmark:
            return self._thinned_to_benchmark.test(*key)
        if key not in self._tests:
            ours = self.scores(strategy, metric, variant, ensemble)
            rival = ours and self.scores(versus, metric, versus_variant, ensemble)
            self._tests[key] = compare_scores(METRICS[metric], ours, rival, self.resamples) if rival else None
        return self._tests[key]

    def gap(
        self,
        strategy: str,
        versus: str,
        metric: str,
        ensemble: bool = False,
        variant: str = "",
        versus_variant: str = "",
    ) -> Gap:
        """The gap with its intervals. It is undefined if either curve lacks some of these days."""
        if self.lacking([strategy], variant) or self.lacking([versus], versus_variant):
            return gap_between(METRICS[metric], [], [])
        return gap_between(
            METRICS[metric],
            self.values(strategy, metric, variant, ensemble),
            self.values(versus, metric, versus_variant, ensemble),
            self.test(strategy, versus, metric, ensemble, variant, versus_variant),
            deterministic=(self.evidence.deterministic(strategy), self.evidence.deterministic(versus)),
            years=self.years,
            alpha=self.evidence.plan.alpha,
        )

    def by_part(self, strategy: str, versus: str, metric: str) -> PartGaps | None:
        """The gap in each part; None unless this sample pools several."""
        return None

    def why_untested(self, strategies: Sequence[str], metric: str) -> str:
        """Why `test` gives None, as a clause."""
        if self.lacking(strategies):
            return "the curves do not cover the same days"
        if not all(self.has_curves(name) or self.evidence.is_zero(name) for name in strategies):
            return "the evidence does not have a curve for every run"
        if not self.testable:
            return f"the window has fewer than {MIN_PERIODS} returns"
        return f"the {METRICS[metric].label} cannot be computed on resampled days"

    @cached_property
    def _thinned_to_benchmark(self) -> "Sample | None":
        """For alpha and its like, where the benchmark has another spacing or calendar."""
        own, theirs = self.window, window_of(self.finished(self.evidence.setup.benchmark or ""))
        shared = own and theirs and own.shared_with(theirs)
        return Sample(self.evidence, shared) if own and shared and shared.periods < own.periods else None

    def _runs(self, strategy: str, variant: str) -> _CutRuns:
        if (strategy, variant) not in self._cut:
            whole = self.finished(strategy, variant)
            runs = [run for run in (cut(run, self.window) for run in whole) if run]
            fits = len(runs) == len(whole)
            self._cut[strategy, variant] = _CutRuns(
                runs if fits else whole, self._stack(runs) if fits else None, fits
            )
        return self._cut[strategy, variant]

    def _stack(self, runs: list[Run]) -> Curves | None:
        def stacked(column: str) -> Floats | None:
            rows = [getattr(run, column) for run in runs]
            return np.stack(rows) if rows and all(row is not None for row in rows) else None

        if (equity := stacked("equity")) is None:
            return None
        return Curves.from_equity(
            equity,
            self.periods_per_year,
            risk_free=self.risk_free,
            baseline=self.benchmark_returns if np.isfinite(self.risk_free).all() else None,
            traded=stacked("traded"),
            fees=stacked("fees"),
            skill=stacked("skill"),
        )

    def _measure(self, found: _CutRuns, metric: str) -> Floats:
        def of(runs: list[Run], curves: Curves | None) -> Floats:
            if curves and METRICS[metric].comes_from(curves):
                return measure(curves, [metric])[metric]
            return np.array([run.metrics.get(metric) for run in runs], dtype=float)

        if found.curves or not found.runs:
            return of(found.runs, found.curves)
        alone = (of([run], Sample(self.evidence, window_of([run]))._stack([run])) for run in found.runs)
        return np.concatenate([*alone])
