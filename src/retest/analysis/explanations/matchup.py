"""The gap that is to be explained, and the arithmetic that every cause shares."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from retest.analysis.evidence import SetupEvidence
from retest.analysis.explanations.results import Explanation, RandomPortfolios
from retest.analysis.parts import PooledSample
from retest.analysis.sample import Sample
from retest.analysis.verdicts.results import ClaimResult
from retest.stats.curves import NO_SPREAD, Curves
from retest.stats.metrics import Metric, measure
from retest.stats.seeds import spread

# A cause matters if it accounts for this share of the gap.
MOST = 0.5
# A gap smaller than this share of the two figures needs no explanation.
NEGLIGIBLE = 0.05


@dataclass(frozen=True, eq=False)
class Matchup:
    """A strategy against its rival on one metric. Gaps are signed so that higher favours the strategy."""

    claim: ClaimResult
    strategy: str
    versus: str
    metric: Metric
    evidence: SetupEvidence
    setups: Mapping[str, SetupEvidence]
    random: Mapping[str, RandomPortfolios]
    """By strategy, for those of its `peers` that have them."""

    @cached_property
    def sample(self) -> Sample:
        return self.evidence.sample(self.strategy, self.versus)

    @property
    def title(self) -> str:
        return self.evidence.title(self.strategy)

    @property
    def rival_title(self) -> str:
        return self.evidence.title(self.versus)

    @cached_property
    def level(self) -> float:
        return self.sample.spread(self.strategy, self.metric.name).mean

    @cached_property
    def rival_level(self) -> float:
        return self.sample.spread(self.versus, self.metric.name).mean

    @property
    def gap(self) -> float:
        return self.metric.direction * (self.level - self.rival_level)

    @property
    def negligible(self) -> float:
        return max(NEGLIGIBLE * max(abs(self.level), abs(self.rival_level)), NO_SPREAD)

    @property
    def gap_name(self) -> str:
        return "lead" if self.gap > 0 else "shortfall"

    @property
    def printed(self) -> float | None:
        """The paper's figure for the strategy itself, if it is about these days."""
        cell = self.claim.cell
        return self.claim.claimed if cell.measures == "value" and cell.reached_by is not None else None

    @cached_property
    def by_part(self) -> list[tuple[Curves, Curves]]:
        """Ours and the rival's curves in each part that counts, or once; empty if any is lacking."""
        whole = self.sample
        samples = whole.defined(self.metric.name).values() if isinstance(whole, PooledSample) else [whole]
        pairs = [(own.curves(self.strategy), self._rival_in(own)) for own in samples]
        found = [(ours, rival) for ours, rival in pairs if ours and rival and self.metric.comes_from(ours)]
        return found if len(found) == len(pairs) else []

    @property
    def curves(self) -> tuple[Curves, Curves] | None:
        """Ours and the rival's, where they make one series of days."""
        return self.by_part[0] if len(self.by_part) == 1 else None

    def _rival_in(self, sample: Sample) -> Curves | None:
        ours = sample.curves(self.strategy)
        if ours and self.evidence.is_zero(self.versus):
            return Curves(np.zeros((1, ours.periods)), ours.periods_per_year)
        return sample.curves(self.versus)

    def mean(self, parts: Iterable[Curves]) -> float:
        """The metric's mean over runs, and then over parts."""
        return spread([spread(measure(own, [self.metric.name])[self.metric.name]).mean for own in parts]).mean

    def levels(self, pairs: Iterable[tuple[Curves, Curves]]) -> tuple[float, float]:
        """Ours and the rival's on other curves."""
        ours, rival = zip(*pairs, strict=True)
        return self.mean(ours), self.rival_level if self.evidence.is_zero(self.versus) else self.mean(rival)

    def gap_of(self, levels: tuple[float, float]) -> float:
        return self.metric.direction * (levels[0] - levels[1])

    def share(self, effect: float) -> float:
        """How much of the gap an effect makes up: none if it goes the other way, or if there is no gap."""
        if not (abs(self.gap) > self.negligible and np.isfinite(effect)):
            return 0.0
        return float(np.clip(effect / self.gap, 0, 1))

    def found(
        self,
        cause: str,
        share: float,
        sentence: str,
        matters: bool | None = None,
        plain: str | None = None,
        **figures: float,
    ) -> Explanation:
        """By default a cause matters if it accounts for most of the gap, and its sentence is plain enough."""
        return Explanation(
            cause=cause,
            share=share,
            matters=share >= MOST if matters is None else matters,
            sentence=sentence,
            plain=sentence if plain is None else plain,
            figures=figures,
        )


def peers(evidence: SetupEvidence, name: str) -> list[str]:
    """The strategy and, if it is trained, the other learners that see and trade as it does."""

    def conditions(other: str) -> object:
        own = evidence.setup.strategy(other)
        return (own.extra_features, own.execution) if own.settings.is_learner else other

    return [
        name,
        *(one for one in evidence.strategies if one != name and conditions(one) == conditions(name)),
    ]


def on_periods(curves: Curves, kept: NDArray[np.bool_]) -> Curves:
    """Only these periods, joined up."""

    def cut(series: object) -> object:
        return series[..., kept] if isinstance(series, np.ndarray) else series

    series = {name: cut(getattr(curves, name)) for name in ("returns", "risk_free", "baseline")}
    return replace(curves, traded=None, fees=None, skill=None, **series)  # type: ignore[arg-type]
