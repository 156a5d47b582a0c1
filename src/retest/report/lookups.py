"""What notes.md can ask of the summary, so that prose cites computed numbers."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from retest.analysis.results.estimates import Estimate, Gap
from retest.analysis.results.strategies import StrategyResult
from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.results import Cell, ClaimResult
from retest.errors import BadInput
from retest.report import formats as f
from retest.report.tables.claims import ours, reading_mean
from retest.spec.schema import suggestion
from retest.stats.metrics import METRICS

Item = TypeVar("Item")


def _pick(options: Mapping[str, Item], name: str, what: str) -> Item:
    if name not in options:
        raise BadInput(f"there is no {what} {name!r}. {suggestion(str(name), options)}")
    return options[name]


class _Lookups:
    """Each takes the primary setup unless it is given another."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    def _strategy(self, strategy: str, setup: str | None) -> StrategyResult:
        found = _pick(self._summary.setups, setup or self._summary.primary, "setup")
        return _pick(found.strategies, strategy, "strategy")

    def _estimate(self, strategy: str, metric: str, setup: str | None) -> Estimate:
        return _pick(self._strategy(strategy, setup).metrics, metric, "metric")

    def _gap(self, strategy: str, metric: str, setup: str | None) -> Gap | None:
        found = self._strategy(strategy, setup).against_benchmark
        return _pick(found.tests, metric, "test of") if found else None

    def _claim(self, claim: str) -> ClaimResult:
        return _pick({each.id: each for each in self._summary.claims}, claim, "claim")

    def _cell(self, claim: str, setup: str | None) -> Cell:
        found = self._claim(claim)
        return _pick(found.setups, setup or found.setup, "setup")

    def value(self, strategy: str, metric: str, setup: str | None = None) -> float:
        return self._estimate(strategy, metric, setup).mean

    def mean(self, strategy: str, metric: str, setup: str | None = None) -> str:
        return f.show(self.value(strategy, metric, setup), metric)

    def sd(self, strategy: str, metric: str, setup: str | None = None) -> str:
        return f.show(self._estimate(strategy, metric, setup).sd, metric)

    def interval(self, strategy: str, metric: str, setup: str | None = None) -> str:
        return f.interval(self._estimate(strategy, metric, setup).interval, metric) or f.MISSING

    def best(self, strategy: str, metric: str, setup: str | None = None) -> str:
        found = self._estimate(strategy, metric, setup)
        return f.show(found.high if METRICS[metric].direction > 0 else found.low, metric)

    def worst(self, strategy: str, metric: str, setup: str | None = None) -> str:
        found = self._estimate(strategy, metric, setup)
        return f.show(found.low if METRICS[metric].direction > 0 else found.high, metric)

    def finished(self, strategy: str, setup: str | None = None) -> int:
        return self._strategy(strategy, setup).finished

    def gap(self, strategy: str, metric: str, setup: str | None = None) -> str:
        found = self._gap(strategy, metric, setup)
        return f.show_gap(found.estimate if found else None, metric, signed=True)

    def p(self, strategy: str, metric: str, setup: str | None = None) -> str:
        found = self._gap(strategy, metric, setup)
        return f.p_value(found.p_value if found else None)

    def control(self, strategy: str, variant: str, metric: str, setup: str | None = None) -> str:
        found = _pick(self._strategy(strategy, setup).controls, variant, "control")
        return f.show(_pick(found.metrics, metric, "metric").mean, metric)

    def verdict(self, claim: str, setup: str | None = None) -> str:
        return f.verdict(self._cell(claim, setup) if setup else self._claim(claim))

    def claimed(self, claim: str) -> str:
        return self._claim(claim).printed or f.MISSING

    def ours(self, claim: str, setup: str | None = None) -> str:
        return ours(self._cell(claim, setup), self._claim(claim).metric)

    def under(self, claim: str, reading: str) -> str:
        found = self._claim(claim)
        curve = {each.setup: each.mean for each in (found.readings.curve if found.readings else ())}
        return reading_mean(found, _pick(curve, reading, f"reading with a vote on {claim} named"))

    def claim_p(self, claim: str, setup: str | None = None) -> str:
        return f.p_value(self._cell(claim, setup).p_holm if setup else self._claim(claim).p_adjusted)


def lookups(summary: Summary) -> dict[str, Callable[..., object]]:
    """By the name that notes.md calls."""
    found = _Lookups(summary)
    return {name: getattr(found, name) for name in vars(_Lookups) if not name.startswith("_")}
