"""Every claim of a study: its cell in each setup, and its overall verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence

from retest.analysis.evidence import SetupEvidence
from retest.analysis.verdicts.cells import SetupJudge
from retest.analysis.verdicts.choices import readings_result
from retest.analysis.verdicts.kinds.kind import ClaimKind, kind_of
from retest.analysis.verdicts.overall import overall
from retest.analysis.verdicts.readings import Mismatch, contrasts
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
from retest.analysis.verdicts.votes import checks_of, under_readings
from retest.spec import Protocol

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
        home: under_readings(home, evidence, checks) for home in set(homes) if plan.questions_of(home.name)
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


def _as_read(
    kind: ClaimKind, home: SetupJudge, cells: Mapping[str, Cell], checks: Mapping[str, ClaimKind]
) -> Verdict:
    """Without other readings, the verdict is the setup's. Beside a ✗, it names a check that failed."""
    cell = cells[kind.claim.id]
    failed = [check for check in checks_of(kind, checks) if cells[check.claim.id].verdict == DOES_NOT_HOLD]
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
