"""Every claim of a study: its cell in each setup, and its overall verdict."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from retest.analysis.evidence import SetupEvidence
from retest.analysis.verdicts.cells import SetupJudge
from retest.analysis.verdicts.choices import readings_result
from retest.analysis.verdicts.facts import Facts
from retest.analysis.verdicts.kinds.kind import ClaimKind, kind_of
from retest.analysis.verdicts.readings import Mismatch, ReadingVerdict, adjusted_over, contrasts, overall
from retest.analysis.verdicts.results import (
    DOES_NOT_HOLD,
    INCONCLUSIVE,
    NOT_APPLICABLE,
    OUTCOMES,
    Cell,
    ClaimResult,
    EdgeTest,
    Judgement,
    Verdict,
)
from retest.analysis.verdicts.scope import headline_ids, is_check
from retest.spec import Protocol
from retest.spec.readings import Question

Answers = frozenset[tuple[str, str]]
_AS_WRITTEN = {"id", "kind", "metric", "statement", "source", "quote", "strategy", "versus", "part"}


def judge_claims(protocol: Protocol, evidence: Mapping[str, SetupEvidence]) -> Judgement:
    """The verdicts of a study. `evidence` has every setup of the plan, readings included."""
    plan, kinds = protocol.plan, [kind_of(claim) for claim in protocol.claims.claims]
    headlines, checks = headline_ids(kinds, plan), {k.claim.id: k for k in kinds if is_check(k, plan)}
    judges: list[SetupJudge] = []
    for name in dict.fromkeys([plan.primary, *plan.columns]):
        judges.append(SetupJudge(evidence[name], protocol.claims, kinds, headlines, others=judges))
    # Setup by setup, since the claims of one share their resampled scores.
    alone = {judge.name: {kind.claim.id: judge.cell(kind) for kind in kinds} for judge in judges}
    cells = {judge.name: {k.claim.id: _as_pooled(k, judge, alone) for k in kinds} for judge in judges}
    homes = [next((judge for judge in judges if judge.applies(kind)), judges[0]) for kind in kinds]
    readings = {
        home: _readings(home, evidence, checks) for home in set(homes) if plan.questions_of(home.name)
    }
    claims = []
    for kind, home in zip(kinds, homes, strict=True):
        claim, questions = kind.claim, plan.questions_of(home.name)
        tried = readings.get(home, {}).get(claim.id, [])
        varied = len(tried) > 1
        verdict = (
            overall(kind, tried, questions) if varied else _as_read(kind, home, cells[home.name], checks)
        )
        label = kind.label({name: home.evidence.title(name) for name in claim.names})
        part = home.evidence.setup.parts.get(claim.part or "")
        claims.append(
            ClaimResult(
                **claim.model_dump(include={*_AS_WRITTEN, "best_of", "mean_of"}),
                verdict=verdict.verdict,
                findings=verdict.findings,
                label=f"{label} ({(part and part.title) or claim.part})" if claim.part else label,
                strategies=claim.subjects,
                printed=claim.figure.text if claim.figure else None,
                claimed=kind.claimed,
                headline=claim.id in headlines,
                check=claim.id in checks,
                setup=home.name,
                depends_on=tuple(contrasts(tried)),
                readings=readings_result(kind, tried, questions) if varied else None,
                setups={name: cells[name][claim.id] for name in plan.columns},
            )
        )
    counts = Counter(claim.verdict for claim in claims if claim.headline)
    asserting = [kind.claim.id for kind in kinds if kind.claim.id in headlines and kind.asserts_edges]
    return Judgement(
        claims=tuple(claims),
        counts={outcome: counts[outcome] for outcome in OUTCOMES},
        families={name: _tests([cells[name][claim] for claim in asserting]) for name in plan.columns},
    )


def _tests(cells: Sequence[Cell]) -> tuple[EdgeTest, ...]:
    return tuple({(t.strategy, t.versus, t.metric, t.part): t for cell in cells for t in cell.tests}.values())


def _as_pooled(kind: ClaimKind, judge: SetupJudge, cells: Mapping[str, Mapping[str, Cell]]) -> Cell:
    """A follow-up that only adds seeds has fewer tests to adjust for, which must not buy it an edge."""
    cell, evidence = cells[judge.name][kind.claim.id], judge.evidence
    if not cell.tests or not cell.pooled_with:
        return cell
    random = [name for name in kind.claim.names if not evidence.deterministic(name)]
    twins = (other for other in judge.others if all(other.name in evidence.pooled_with(s) for s in random))
    applying = [each for each in (judge, *twins) if each.applies(kind)]
    widest = max(applying, key=lambda each: len(each.family(kind).tests))
    return cells[widest.name][kind.claim.id].model_copy(update={"pooled_with": cell.pooled_with})


def _checks_of(kind: ClaimKind, checks: Mapping[str, ClaimKind]) -> Iterator[ClaimKind]:
    """Those on the claim's strategies, in its part. A check has none."""
    for check in checks.values() if kind.claim.id not in checks else ():
        same_part = len({check.claim.part, kind.claim.part} - {None}) < 2
        if same_part and check.claim.subjects[0] in kind.claim.names:
            yield check


def _as_read(
    kind: ClaimKind, home: SetupJudge, cells: Mapping[str, Cell], checks: Mapping[str, ClaimKind]
) -> Verdict:
    """Without other readings, the verdict is the setup's. Beside a ✗, it names a check that failed."""
    cell = cells[kind.claim.id]
    failed = [check for check in _checks_of(kind, checks) if cells[check.claim.id].verdict == DOES_NOT_HOLD]
    if cell.verdict == DOES_NOT_HOLD and failed:
        check = failed[0]
        mismatch = Mismatch.of(
            check, home.evidence.title(check.claim.subjects[0]), cells[check.claim.id].mean
        )
        return Verdict(
            verdict=cell.verdict, findings=(*cell.findings, mismatch.finding("Our version may differ"))
        )
    outcome = INCONCLUSIVE if cell.verdict == NOT_APPLICABLE else cell.verdict
    return Verdict(verdict=outcome, findings=cell.findings)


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


def _readings(
    own: SetupJudge, evidence: Mapping[str, SetupEvidence], checks: Mapping[str, ClaimKind]
) -> dict[str, list[ReadingVerdict]]:
    """By claim, each reading that bears on it, the plan's own first. One that repeats another has no vote."""
    plan, kinds = own.evidence.plan, list(filter(own.applies, own.kinds))
    answers = {name: s.reading.answers if s.reading else {} for name, s in plan.readings_of(own.name).items()}
    names = {frozenset(given.items()): name for name, given in answers.items()}

    def bears_on(kind: ClaimKind, name: str) -> bool:
        return all(any(_covers(plan.readings[q], s) for s in kind.claim.names) for q in answers[name])

    facts = {kind.claim.id: dict[str, Facts]() for kind in kinds}
    voting = {kind.claim.id: dict[str, set[Hashable]]() for kind in kinds}
    for name, given in answers.items():
        judge = replace(own, evidence=_completed(name, names, evidence), parent=own) if given else own
        for kind in filter(judge.applies, kinds):
            claim, bears = kind.claim.id, bears_on(kind, name)
            if bears or claim in checks:
                own_facts = judge.facts(kind, ensemble=plan.rule == "best-seed")
                results = _results(kind, judge, own_facts)
                if bears and not (results and any(results <= each for each in voting[claim].values())):
                    voting[claim][name] = results
                if name in voting[claim] or claim in checks:
                    facts[claim][name] = own_facts
    failed = {
        (claim, name): Mismatch.of(check, own.evidence.title(check.claim.subjects[0]), check.runs(each).mean)
        for claim, check in checks.items()
        for name, each in facts.get(claim, {}).items()
        if check.judge(each, plan.rule).verdict == DOES_NOT_HOLD
    }

    def judged(kind: ClaimKind) -> list[ReadingVerdict]:
        found = {name: facts[kind.claim.id][name] for name in voting[kind.claim.id]}
        ids = [check.claim.id for check in _checks_of(kind, checks)]
        unlike = {name: [failed[check, name] for check in ids if (check, name) in failed] for name in found}
        # A reading that is left out cannot earn an edge, so it costs the others nothing.
        alike = {name: each for name, each in found.items() if not unlike[name]}
        adjusted = {
            name: each
            for among in (found, alike)
            for name, each in zip(among, adjusted_over(kind, list(among.values())), strict=True)
        }
        return [
            ReadingVerdict(name, answers[name], each, kind.judge(each, plan.rule), unlike[name])
            for name, each in adjusted.items()
        ]

    return {kind.claim.id: judged(kind) for kind in kinds}
