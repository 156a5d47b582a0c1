"""Each claim judged under the readings of its setup that have a vote on it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace

from retest.analysis.evidence import SetupEvidence
from retest.analysis.verdicts.cells import SetupJudge
from retest.analysis.verdicts.facts import Facts
from retest.analysis.verdicts.kinds.kind import ClaimKind
from retest.analysis.verdicts.readings import Mismatch, ReadingVerdict, adjusted_over, counting
from retest.analysis.verdicts.results import DOES_NOT_HOLD
from retest.spec.readings import Question

Answers = frozenset[tuple[str, str]]


def under_readings(
    own: SetupJudge, evidence: Mapping[str, SetupEvidence], checks: Mapping[str, ClaimKind]
) -> dict[str, list[ReadingVerdict]]:
    """By claim, each reading that bears on it, the plan's own first. One that repeats another has no vote."""
    plan, kinds = own.evidence.plan, list(filter(own.applies, own.kinds))
    answers = {name: s.reading.answers if s.reading else {} for name, s in plan.readings_of(own.name).items()}
    names = {frozenset(given.items()): name for name, given in answers.items()}
    voting = {kind.claim.id: dict[str, Facts]() for kind in kinds}
    seen = {kind.claim.id: list[set[Hashable]]() for kind in kinds}
    failed: dict[tuple[str, str], Mismatch] = {}
    for name, given in answers.items():
        judge = replace(own, evidence=_completed(name, names, evidence), parent=own) if given else own
        for kind in filter(judge.applies, kinds):
            claim = kind.claim
            bears = all(any(_covers(plan.readings[q], s) for s in claim.names) for q in given)
            if not (bears or claim.id in checks):
                continue
            facts = judge.facts(kind, ensemble=plan.rule == "best-seed")
            if claim.id in checks and kind.judge(facts, plan.rule).verdict == DOES_NOT_HOLD:
                title = own.evidence.title(claim.subjects[0])
                failed[claim.id, name] = Mismatch.of(kind, title, kind.runs(facts).mean)
            results = _results(kind, judge, facts)
            if bears and not (results and any(results <= each for each in seen[claim.id])):
                voting[claim.id][name] = facts
                seen[claim.id].append(results)

    def judged(kind: ClaimKind, among: Iterable[str]) -> dict[str, ReadingVerdict]:
        found = {name: voting[kind.claim.id][name] for name in among}
        ids = [check.claim.id for check in checks_of(kind, checks)]
        return {
            name: ReadingVerdict(
                name,
                answers[name],
                facts,
                kind.judge(facts, plan.rule),
                [failed[check, name] for check in ids if (check, name) in failed],
            )
            for name, facts in zip(found, adjusted_over(kind, list(found.values())), strict=True)
        }

    def votes(kind: ClaimKind) -> list[ReadingVerdict]:
        every = judged(kind, voting[kind.claim.id])
        counted = [reading.setup for reading in counting(list(every.values()))]
        # A reading that is left out cannot earn an edge, so it costs the others nothing.
        return list((every | judged(kind, counted) if len(counted) < len(every) else every).values())

    return {kind.claim.id: votes(kind) for kind in kinds}


def checks_of(kind: ClaimKind, checks: Mapping[str, ClaimKind]) -> Iterator[ClaimKind]:
    """Those on the claim's strategies, in its part. A check has none."""
    for check in checks.values() if kind.claim.id not in checks else ():
        same_part = len({check.claim.part, kind.claim.part} - {None}) < 2
        if same_part and check.claim.subjects[0] in kind.claim.names:
            yield check


def _covers(question: Question, strategy: str) -> bool:
    return question.strategies is None or strategy in question.strategies


def _completed(
    name: str, names: Mapping[Answers, str], evidence: Mapping[str, SetupEvidence]
) -> SetupEvidence:
    """A reading runs only what its answers change. The rest comes from the reading without those answers."""
    own, reading = evidence[name], evidence[name].setup.reading
    assert reading is not None
    runs, entries = dict(own.runs), dict(own.setup.strategies)
    for strategy in evidence[reading.setup].setup.strategies.keys() - entries.keys():
        kept = (item for item in reading.answers.items() if _covers(own.plan.readings[item[0]], strategy))
        source = evidence.get(names.get(frozenset(kept), ""))
        if source and strategy in source.setup.strategies:
            entries[strategy] = source.setup.strategy(strategy)
            runs |= {key: found for key, found in source.runs.items() if key[0] == strategy}
    return replace(own, runs=runs, setup=own.setup.model_copy(update={"strategies": entries}))


def _results(kind: ClaimKind, judge: SetupJudge, facts: Facts) -> set[Hashable]:
    """The curves and figures of the claim's strategies; empty unless all have curves to show a repeat."""
    claim, found = kind.claim, set[Hashable]()
    evidence = judge.evidence.named(claim.part) if claim.part and judge.evidence.parts else judge.evidence
    for name in (name for name in claim.names if not evidence.is_zero(name)):
        runs, side = evidence.finished(name), facts.sides[name]
        curves = [
            (run.key.part, run.key.seed, hash(run.equity.tobytes())) for run in runs if run.equity is not None
        ]
        if not runs or len(curves) < len(runs):
            return set()
        found |= {(name, each) for each in (*curves, *zip(side.seeds, map(repr, side.values), strict=False))}
    return found
