"""The claims in one setup: the tests that they need, Holm's adjustment, and each claim's cell."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial

import numpy as np

from retest.analysis.evidence import SetupEvidence
from retest.analysis.sample import Sample
from retest.analysis.verdicts.caveats import FEWEST_RUNS
from retest.analysis.verdicts.edge import Edge
from retest.analysis.verdicts.facts import AdjustedTest, Facts, Pair, Side
from retest.analysis.verdicts.figure import tries_of
from retest.analysis.verdicts.kinds.kind import ClaimKind
from retest.analysis.verdicts.results import NOT_APPLICABLE, Cell, EdgeTest, Finding, Verdict, other_rule
from retest.analysis.verdicts.scope import (
    TestKey,
    claimed_gaps,
    family_name,
    family_of,
    keys_of,
    why_not_applicable,
)
from retest.spec.claims import Claim, Claims
from retest.spec.kinds import ZERO
from retest.stats.curves import Floats
from retest.stats.gap import GapTest, monte_carlo_error
from retest.stats.metrics import METRICS
from retest.stats.multiple import holm
from retest.stats.seeds import prediction_interval

DELAYED = "delay-1"


@dataclass(frozen=True)
class Family:
    """Tests that Holm's method adjusts together. One that could not be made counts as p = 1."""

    tests: dict[TestKey, GapTest | None]
    resamples: int

    def _adjusted(self, p_of: Callable[[GapTest], float]) -> dict[TestKey, float]:
        adjusted = holm([p_of(test) if test else 1.0 for test in self.tests.values()])
        return dict(zip(self.tests, adjusted, strict=True))

    @cached_property
    def p_holm(self) -> dict[TestKey, float]:
        return self._adjusted(lambda test: test.p_value)

    @cached_property
    def p_reverse(self) -> dict[TestKey, float]:
        return self._adjusted(lambda test: test.p_reverse)

    @cached_property
    def p_holm_range(self) -> list[dict[TestKey, float]]:
        """As low and as high as another bootstrap seed could make it."""

        def moved(sign: int) -> dict[TestKey, float]:
            return self._adjusted(lambda t: t.p_value + sign * monte_carlo_error(t.p_value, self.resamples))

        return [moved(-1), moved(1)]


@dataclass(frozen=True, eq=False)
class SetupJudge:
    """One setup, or one reading of a setup, under all of a study's claims."""

    evidence: SetupEvidence
    claims: Claims
    kinds: Sequence[ClaimKind]
    headlines: Collection[str]
    parent: "SetupJudge | None" = None
    """For a reading, the setup that it varies, whose families of tests it keeps."""
    others: Sequence["SetupJudge"] = ()
    """The declared setups, the primary first."""
    _families: dict[tuple[object, bool], Family] = field(default_factory=dict, init=False)

    @property
    def name(self) -> str:
        return self.evidence.name

    @cached_property
    def not_applicable(self) -> dict[str, Finding]:
        """By claim, why it does not apply here."""
        own = self.evidence
        found = (
            why_not_applicable(kind, own.plan, own.name, own.strategies, own.parts) for kind in self.kinds
        )
        return {kind.claim.id: why for kind, why in zip(self.kinds, found, strict=True) if why}

    def applies(self, kind: ClaimKind) -> bool:
        return kind.claim.id not in self.not_applicable

    def sample(self, part: str | None, *names: str) -> Sample:
        """A setup that the engine runs without parts can stand for the part that a claim names."""
        whole = not self.evidence.parts and self.evidence.setup.source == "run"
        return self.evidence.sample(*names, part=None if whole else part)

    def _test(self, key: TestKey) -> GapTest | None:
        return self.sample(key.part, key.strategy, key.versus).test(key.strategy, key.versus, key.metric)

    def family(self, kind: ClaimKind, reversible: bool = False) -> Family:
        """The tests that are adjusted together with this claim's."""
        name = family_name(kind, self.headlines), reversible
        if name not in self._families:
            members = filter((self.parent or self).applies, family_of(kind, self.kinds, self.headlines))
            tests = {key: self._test(key) for key in keys_of(members, reversible)}
            self._families[name] = Family(tests, self.evidence.plan.resamples)
        return self._families[name]

    def facts(self, kind: ClaimKind, ensemble: bool = True) -> Facts:
        """All that a rule may ask. Without `ensemble`, only what the calibrated rule does."""
        claim, setup, plan = kind.claim, self.evidence.setup, self.evidence.plan
        other_data, sample = setup.level == "L3", self.sample(claim.part, *claim.names)
        pairs = kind.reversible_pairs if other_data else kind.pairs
        pairs = [*pairs, *kind.best_seed_pairs(setup.benchmark)] if ensemble else pairs
        names = dict.fromkeys([*claim.names, *(name for pair in pairs for name in pair)])
        sides = {name: self._side(claim, sample, name) for name in names}
        benchmark = setup.benchmark if setup.benchmark and self.evidence.finished(setup.benchmark) else ZERO
        for name, rival in kind.pairs or [(claim.subjects[0], benchmark)]:
            sides[name] = replace(sides[name], delayed_mean=self._delayed_mean(claim, name, rival))
        comparisons = {pair: self._comparison(kind, pair, ensemble) for pair in pairs}
        return Facts(
            kind.metric,
            sides,
            {pair: found for pair, found in comparisons.items() if found},
            claimed_gaps(
                kind, self.claims, partial(self._on_the_papers_window, kind), other_data, sample.years
            ),
            alone=self._side(claim, self.sample(claim.part, claim.subjects[0]), claim.subjects[0]),
            other_data=other_data,
            from_elsewhere=setup.level == "L1" or setup.source == "imported",
            alpha=plan.alpha,
            min_seeds=setup.min_seeds,
            years=sample.years,
            benchmark=setup.benchmark,
            untested=sample.why_untested(list(names), claim.metric),
            lacking=sample.lacking(claim.names),
            leads_by_part=dict(_leads_by_part(kind, sample, sides)),
        )

    def _on_the_papers_window(self, kind: ClaimKind, strategy: str) -> float | None:
        """Our mean for a strategy, from this setup or else the first that has it on that window."""
        claim = kind.claim
        judges = (each for each in (self, *self.others) if each.evidence.setup.level != "L3")
        samples = (each.sample(claim.part, *claim.names) for each in judges if each.applies(kind))
        return next(
            filter(math.isfinite, (each.spread(strategy, claim.metric).mean for each in samples)), None
        )

    def _side(self, claim: Claim, sample: Sample, name: str) -> Side:
        setup = self.evidence.setup
        entry, start = setup.strategy(name), sample.start or (setup.test[0] if setup.test else date.min)
        return Side(
            self.evidence.title(name),
            sample.values(name, claim.metric),
            self.evidence.deterministic(name),
            seeds=sample.seeds(name),
            failed=len({run.key.seed for run in sample.failed(name)} - set(sample.seeds(name))),
            looked_ahead=any(run.checks.look_ahead == "failed" for run in sample.finished(name)),
            in_sample=setup.in_sample and not entry.settings.is_baseline and name not in setup.baselines,
            knows_the_window=entry.knowledge_cutoff is not None and entry.knowledge_cutoff >= start,
        )

    def _delayed_mean(self, claim: Claim, name: str, rival: str) -> float | None:
        """Stored decisions cannot be checked for look-ahead, but an edge from it dies with a delay."""
        if not self.evidence.finished(name, DELAYED) or name == rival:
            return None
        sample, direction = self.sample(claim.part, name, rival), METRICS[claim.metric].direction
        test, late = sample.test(name, rival, claim.metric), sample.spread(name, claim.metric, DELAYED).mean
        if test is None or test.p_value > self.evidence.plan.alpha:
            return None
        lost = direction * (sample.spread(name, claim.metric).mean - late)
        return None if lost <= direction * test.estimate / 2 else late

    def _comparison(self, kind: ClaimKind, pair: Pair, ensemble: bool) -> AdjustedTest | None:
        key = TestKey(*pair, kind.claim.metric, kind.claim.part)
        if (test := self._test(key)) is None:
            return None
        family, other_data = self.family(kind), self.evidence.setup.level == "L3"
        reverse = self.family(kind, reversible=True).p_reverse.get(key, 1.0) if other_data else 1.0
        found = AdjustedTest.of(test, family.p_holm.get(key, 1.0), reverse, len(family.tests))
        averaged = ensemble and self.sample(key.part, *pair).test(*pair, key.metric, ensemble=True)
        return replace(found, p_ensemble=averaged.p_value) if averaged else found

    def cell(self, kind: ClaimKind) -> Cell:
        """The claim's verdict here, with the figures behind it."""
        claim, plan, setup = kind.claim, self.evidence.plan, self.evidence.setup
        if why := self.not_applicable.get(claim.id):
            sample = self.evidence.sample(*claim.names, part=claim.part)
            facts = Facts(kind.metric, {name: self._side(claim, sample, name) for name in claim.names})
            same = Verdict(verdict=NOT_APPLICABLE, findings=(why,))
            return self._with_figures(kind, facts, same, same)
        facts = self.facts(kind)
        verdict, other = kind.judge(facts, plan.rule), kind.judge(facts, other_rule(plan.rule))
        pairs = kind.best_seed_pairs(setup.benchmark) if plan.rule == "best-seed" else []
        tests = [self._edge_test(kind, facts, pair) for pair in pairs or kind.pairs]
        deciding = kind.deciding(tests) if tests else None
        # A figure that is out of reach decides without any test.
        tested = not any(finding.kind == "out-of-reach" for finding in verdict.findings)
        return self._with_figures(kind, facts, verdict, other).model_copy(
            update={
                "gap": deciding or self._against_the_benchmark(claim),
                "tests": tuple(tests),
                **{name: getattr(deciding, name, None) for name in ("p_value", "p_holm", "p_ensemble")},
                "borderline": tested and any(test.borderline for test in tests),
            }
        )

    def _with_figures(self, kind: ClaimKind, facts: Facts, verdict: Verdict, other: Verdict) -> Cell:
        claim, runs, direction = kind.claim, kind.runs(facts), kind.metric.direction
        twins = (setup for name in claim.names for setup in self.evidence.pooled_with(name))
        return Cell(
            verdict=verdict.verdict,
            findings=verdict.findings,
            level=self.evidence.setup.level,
            measures=("order", "value", "gap")[len(kind.measured(facts))],
            mean=runs.mean,
            interval=runs.interval,
            prediction=prediction_interval(
                runs.mean, runs.sources, direction, tries_of(claim), claim.mean_of
            ),
            seeds=kind.seeds(facts),
            means={name: facts.sides[name].spread.mean for name in claim.names},
            pooled_with=tuple(dict.fromkeys(twins)),
            other_rule=other,
            rules_disagree=other.verdict != verdict.verdict,
        )

    def _edge_test(self, kind: ClaimKind, facts: Facts, pair: Pair) -> EdgeTest:
        key, edge = TestKey(*pair, kind.claim.metric, kind.claim.part), Edge(kind.claim, facts, pair)
        test = edge.comparison.test if edge.comparison else None
        entry = _gap(key, kind.metric.direction * edge.lead.mean, facts.sides[key.versus].spread.mean, test)
        if edge.comparison is None:
            return entry
        family, plan, p_ensemble = self.family(kind), self.evidence.plan, edge.comparison.p_ensemble
        low, high = (each.get(key, 1.0) for each in family.p_holm_range)
        if plan.rule == "best-seed" and kind.best_seed_pairs(facts.benchmark) and p_ensemble:
            error = monte_carlo_error(p_ensemble, plan.resamples)
            low, high = p_ensemble - error, p_ensemble + error
        return entry.model_copy(
            update={
                "p_holm": family.p_holm.get(key),
                "p_ensemble": p_ensemble,
                "significant": edge.significant,
                "borderline": low <= plan.alpha < high,
                "detectable": edge.detectable(edge.claimed),
            }
        )

    def _against_the_benchmark(self, claim: Claim) -> EdgeTest | None:
        name, benchmark = claim.subjects[0], self.evidence.benchmark
        if benchmark is None or benchmark == name:
            return None
        key = TestKey(name, benchmark, claim.metric, claim.part)
        sample = self.sample(claim.part, name, benchmark)
        theirs = sample.spread(benchmark, claim.metric).mean
        gap = sample.spread(name, claim.metric).mean - theirs
        return None if math.isnan(gap) or sample.lacking(key[:2]) else _gap(key, gap, theirs, self._test(key))


def _leads_by_part(
    kind: ClaimKind, sample: Sample, sides: Mapping[str, Side]
) -> Iterator[tuple[Pair, Floats]]:
    """One run in each of many parts is many runs."""
    for pair in kind.reversible_pairs:
        one_run = any(sides[name].spread.n == 1 and not sides[name].deterministic for name in pair)
        found = sample.by_part(*pair, kind.claim.metric) if one_run else None
        if found and len(found.parts) >= FEWEST_RUNS:
            yield pair, kind.metric.direction * np.array([part.estimate for part in found.parts])


def _gap(key: TestKey, estimate: float, versus_mean: float, test: GapTest | None) -> EdgeTest:
    entry = EdgeTest(**key._asdict(), estimate=estimate, versus_mean=versus_mean)
    if test is None:
        return entry
    return entry.model_copy(update={"interval": test.interval, "bound": test.bound, "p_value": test.p_value})
