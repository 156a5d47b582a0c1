"""Each setup's evidence: what claim kinds, explanations and the summary ask their questions of."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

from retest.analysis.parts import PooledSample
from retest.analysis.runs import Bootstrap, SetupRuns
from retest.analysis.sample import Sample
from retest.analysis.twins import pooled_seeds
from retest.analysis.windows import CurveWindow, window_of
from retest.records.evidence import Evidence
from retest.records.run import Run
from retest.spec.claims import parts_named


@dataclass(frozen=True, eq=False)
class SetupEvidence(SetupRuns):
    """A setup's runs, with the seeds of its twins. Figures and gaps come from `sample`."""

    name: str
    twins: dict[str, tuple[str, ...]] = field(default_factory=dict)
    without_twins: "SetupEvidence | None" = None

    @property
    def alone(self) -> "SetupEvidence":
        """The setup with only its own seeds."""
        return self.without_twins or self

    @property
    def benchmark(self) -> str | None:
        """The first baseline."""
        return self.setup.benchmark

    @property
    def baselines(self) -> tuple[str, ...]:
        """As the plan lists them."""
        return self.setup.baselines

    def pooled_with(self, strategy: str) -> tuple[str, ...]:
        """The setups, alike but for their seeds, that add seeds of this strategy."""
        return self.twins.get(strategy, ())

    def title(self, strategy: str) -> str:
        """The strategy's name in the report."""
        return self.setup.strategy(strategy).title or strategy

    def variants(self, strategy: str) -> list[str]:
        """The strategy's controls that have runs."""
        return sorted(variant for name, variant in self.runs if name == strategy and variant)

    def sample(self, *strategies: str, part: str | None = "") -> Sample:
        """These strategies on the days that they share, in one part or else in all of them pooled.

        A longer curve is cut to a shorter one, and a finer one to a coarser. Baselines alone, or no names at
        all, take the days of the first strategy.
        """
        if part:
            return self.named(part).sample(*strategies)
        key = frozenset(strategies)
        if key not in self._samples and self.parts:
            parts = {name: self.in_part(name).sample(*strategies) for name in self.parts}
            self._samples[key] = PooledSample(self, strategies, parts)
        elif key not in self._samples:
            window = self._window(strategies)
            self._samples[key] = self._samples.setdefault(window and window.key, Sample(self, window))
        return self._samples[key]

    def in_part(self, part: str) -> "SetupEvidence":
        """One part as a setup of its own. Runs of no part, such as one index for all, serve in each."""
        if part not in self._parts:
            shared = self._by_part.get("", {}) if part in self.parts else {}
            runs = shared | self._by_part.get(part, {})
            setup = self.setup.in_part(part).model_copy(update={"parts": {}})
            self._parts[part] = replace(self, setup=setup, runs=runs, parts=(), without_twins=None)
        return self._parts[part]

    def named(self, name: str) -> "SetupEvidence":
        """The part that a claim names, or several pooled, such as all windows of a ticker."""
        named = parts_named(name, self.parts)
        if len(named) < 2:
            return self.in_part(named[0] if named else name)
        if name not in self._parts:
            runs = {
                key: [run for run in own if run.key.part in ("", *named)] for key, own in self.runs.items()
            }
            self._parts[name] = replace(self, runs=runs, parts=named, without_twins=None)
        return self._parts[name]

    def _window(self, strategies: tuple[str, ...]) -> CurveWindow | None:
        own = (run for name in strategies if name not in self.baselines for run in self.finished(name))
        window = window_of(own) or self.main_window
        if window and window.dates is None:
            others = (window_of(self.finished(name)) for name in (*strategies, *self.baselines))
            dated = (each for each in others if each and each.timeline and each.periods == window.periods)
            return next(dated, window)
        for other in filter(None, (window_of(self.finished(name)) for name in sorted(strategies))):
            window = window and window.shared_with(other)
        return window

    @cached_property
    def _samples(self) -> dict[object, Sample]:
        return {}

    @cached_property
    def _parts(self) -> dict[str, "SetupEvidence"]:
        return {}

    @cached_property
    def _by_part(self) -> dict[str, dict[tuple[str, str], list[Run]]]:
        found: dict[str, dict[tuple[str, str], list[Run]]] = defaultdict(dict)
        for key, runs in self.runs.items():
            for run in runs:
                found[run.key.part].setdefault(key, []).append(run)
        return found


def by_setup(evidence: Evidence) -> dict[str, SetupEvidence]:
    """Every setup of the plan, readings included. Nothing is computed until it is asked for."""
    plan = evidence.protocol.plan
    runs: dict[str, dict[tuple[str, str], list[Run]]] = defaultdict(dict)
    for run in evidence.runs:
        runs[run.key.setup].setdefault((run.key.strategy, run.key.variant), []).append(run)
    bootstrap, setups = Bootstrap(plan), {}
    for name, setup in plan.setups.items():
        found = (run.key.part for own in runs[name].values() for run in own if run.key.part)
        parts = tuple(dict.fromkeys([*setup.parts, *sorted(set(found))]))
        setups[name] = SetupEvidence(plan, setup, runs[name], parts, bootstrap, name)
    return setups | {
        name: replace(
            setups[name], runs={**setups[name].runs, **more}, twins=twins, without_twins=setups[name]
        )
        for name, (more, twins) in pooled_seeds(setups).items()
    }
