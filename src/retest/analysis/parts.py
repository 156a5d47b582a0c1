"""All parts of a setup together: its assets, data sets or windows, each with the same weight."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from retest.analysis.results.estimates import PartGap, PartGaps
from retest.analysis.runs import SetupRuns
from retest.analysis.sample import Sample
from retest.analysis.windows import CurveWindow
from retest.base.timeline import Positions
from retest.stats.curves import NO_SPREAD, Curves, Floats
from retest.stats.gap import MIN_PERIODS, Scores
from retest.stats.metrics import METRICS
from retest.stats.pooling import PartResamples, mean_over_parts, part_scores, pooled_scores


class PooledSample(Sample):
    """A seed's figure is its mean over the parts in which the metric is defined for all of `strategies`.

    The test resamples the days of all parts together, so a day that several have is drawn for all or none.
    """

    def __init__(self, evidence: SetupRuns, strategies: Sequence[str], parts: Mapping[str, Sample]) -> None:
        self._names = [name for name in strategies if evidence.finished(name)]
        self._absent = {
            name: [part for part, own in parts.items() if not (own.finished(name) or own.failed(name))]
            for name in self._names
        }
        self.parts = {part: own for part, own in parts.items() if all(map(own.finished, self._names))}
        self._dated = [own for own in self.parts.values() if own.window]
        super().__init__(evidence, _union([own.window for own in self._dated if own.window]))

    @cached_property
    def periods_per_year(self) -> float:
        """That of the finest part."""
        return max(
            (own.periods_per_year for own in self._dated), default=self.evidence.periods_per_year(None)
        )

    @property
    def annual_risk_free(self) -> float:
        """The mean of the parts' rates."""
        return float(np.mean([own.annual_risk_free for own in self._dated]))

    @cached_property
    def benchmark_returns(self) -> None:
        """Parts make no single series."""
        return None

    @property
    def testable(self) -> bool:
        """Whether every part is."""
        return bool(self.parts) and all(own.testable for own in self.parts.values())

    @cached_property
    def block(self) -> float:
        """The median of the parts' own."""
        return float(np.median([own.block for own in self.parts.values()]))

    def seeds(self, strategy: str, variant: str = "") -> list[int | None]:
        """Those of the part that has most."""
        return max((own.seeds(strategy, variant) for own in self.parts.values()), key=len, default=[])

    def curves(self, strategy: str, variant: str = "", ensemble: bool = False) -> Curves | None:
        """Parts make no single curve."""
        return None

    def has_curves(self, strategy: str, variant: str = "") -> bool:
        """In every part."""
        return bool(self.parts) and all(own.has_curves(strategy, variant) for own in self.parts.values())

    def lacking(self, strategies: Iterable[str], variant: str = "") -> list[str]:
        """Also those yet to run in a part that the plan lists: the parts that did run could be picked."""
        return [
            name
            for name in strategies
            if any(part in self.evidence.setup.parts for part in self._absent.get(name, ()))
            or any(own.lacking([name], variant) for own in self.parts.values())
        ]

    def values(self, strategy: str, metric: str, variant: str = "", ensemble: bool = False) -> Floats:
        """Each seed's mean over the parts."""
        if self.evidence.is_zero(strategy):
            return super().values(strategy, metric, variant)
        parts = self.defined(metric).values()
        values = [own.values(strategy, metric, variant, ensemble) for own in parts]
        columns = [self._columns(own, strategy, variant, ensemble) for own in parts]
        return mean_over_parts(values, columns, 1 if ensemble else len(self.seeds(strategy, variant)))

    def resample(self, strategy: str, metric: str, variant: str, ensemble: bool) -> Scores | None:
        """Parts with the same days are scored on the same draws."""
        complete = self.has_curves(strategy, variant) and not self.lacking([strategy], variant)
        if not (complete and METRICS[metric].testable):
            return None
        alike = defaultdict(list)
        for own in self.defined(metric).values():
            alike[own.window and own.window.key].append(own)
        scores, columns = [], []
        for parts in alike.values():
            days = PartResamples(self.resamples, self._positions(parts[0]))
            for own in parts:
                curves = own.curves(strategy, variant, ensemble)
                assert curves is not None
                scores.append(part_scores(METRICS[metric], curves, days))
                columns.append(self._columns(own, strategy, variant, ensemble))
        seeds = 1 if ensemble else len(self.seeds(strategy, variant))
        return pooled_scores(METRICS[metric], scores, columns, seeds) if scores else None

    def by_part(self, strategy: str, versus: str, metric: str) -> PartGaps:
        """With the pooled gap: the rows of a forest plot."""
        gaps = {part: own.gap(strategy, versus, metric) for part, own in self.defined(metric).items()}
        direction = METRICS[metric].direction
        return PartGaps(
            pooled=self.gap(strategy, versus, metric),
            parts=tuple(
                PartGap(**vars(gap), part=part, leads=direction * gap.estimate > NO_SPREAD)
                for part, gap in gaps.items()
                if np.isfinite(gap.estimate)
            ),
            left_out=tuple(
                part for part in self.evidence.parts if part not in gaps or np.isnan(gaps[part].estimate)
            ),
        )

    def why_untested(self, strategies: Sequence[str], metric: str) -> str:
        """Why `test` gives None, as a clause."""
        if self.lacking(strategies):
            return "the curves do not cover the same parts and days"
        if self.window and not self.testable and all(map(self.has_curves, self._names)):
            return f"a part has fewer than {MIN_PERIODS} returns"
        return super().why_untested(strategies, metric)

    @cached_property
    def _thinned_to_benchmark(self) -> None:
        """Each part meets its own benchmark."""
        return None

    def defined(self, metric: str) -> dict[str, Sample]:
        """The parts that a figure on this metric is a mean over."""
        return {
            part: own
            for part, own in self.parts.items()
            if all(np.isfinite(own.values(name, metric)).any() for name in self._names)
        }

    def _columns(self, part: Sample, strategy: str, variant: str, ensemble: bool) -> list[int]:
        """Where a part's seeds stand among `seeds`: by number, and other numbers in the places left."""
        if ensemble:
            return [0]
        every, own = self.seeds(strategy, variant), part.seeds(strategy, variant)
        vacant = (at for at, seed in enumerate(every) if seed not in own)
        return [every.index(seed) if seed in every else next(vacant) for seed in own]

    def _positions(self, part: Sample) -> Positions:
        assert self.window and part.window
        if self.window.dates is None or part.window.dates is None:
            return np.arange(part.window.periods)
        return np.searchsorted(self.window.dates[1:], part.window.dates[1:])


def _union(windows: list[CurveWindow]) -> CurveWindow | None:
    """Each day once. Undated parts may be on the same days, so they are laid over each other row by row."""
    dates = [window.dates for window in windows if window.dates is not None]
    if not windows or len(dates) < len(windows):
        return CurveWindow(max(window.periods for window in windows), None) if windows else None
    returns = np.unique(np.concatenate([own[1:] for own in dates]))
    return CurveWindow(len(returns), np.r_[min(own[0] for own in dates), returns])
