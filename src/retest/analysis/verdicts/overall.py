"""A claim's overall verdict in words: which reading speaks for it, and what it depends on."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from retest.analysis.verdicts.kinds.kind import ClaimKind
from retest.analysis.verdicts.readings import (
    MANY_READINGS,
    ReadingVerdict,
    contrasts,
    counting,
    narrowest,
    only_lacks_runs,
    overall_outcome,
)
from retest.analysis.verdicts.results import (
    DOES_NOT_HOLD,
    HOLDS,
    INCONCLUSIVE,
    PARTLY,
    Finding,
    Outcome,
    Verdict,
)
from retest.analysis.verdicts.wording import beside
from retest.base.words import counted, listed
from retest.spec.readings import Question

_WORDS: dict[Outcome, str] = {
    HOLDS: "holds",
    PARTLY: "partly holds",
    INCONCLUSIVE: "is undecided",
    DOES_NOT_HOLD: "does not hold",
}


def overall(
    kind: ClaimKind, readings: Sequence[ReadingVerdict], questions: Mapping[str, Question]
) -> Verdict:
    """The verdict over all readings, the plan's own first."""
    outcome, counted_in, own = overall_outcome(readings), counting(readings), readings[0]
    # Readings are run without controls, so what a control found for the plan's own holds for all.
    doubts = [finding for finding in own.verdict.findings if finding.kind == "delay"]
    outcome = PARTLY if outcome == HOLDS and doubts else outcome
    outcomes = {reading.verdict.verdict for reading in counted_in if reading.has_run}
    depends = [
        _depends(kind, questions[name], name, *each[0], is_first=not at)
        for at, (name, each) in enumerate(contrasts(readings).items())
    ]
    unlike = [each.finding("Our first reading is unlike the paper").quiet() for each in own.unlike[:1]]
    if all(each.unlike for each in readings):
        unlike = [own.unlike[0].finding("No version of ours passes every check")]
    settled = [each for each in counted_in if not only_lacks_runs(each, own)]
    # If the rest only just miss, more runs that miss would leave the verdict as it is.
    decided = {each.verdict.verdict for each in settled if each.has_run}
    decisive = []
    if counted_in[0].unlike and outcomes == {DOES_NOT_HOLD}:
        decisive, unlike = (
            [own.unlike[0].finding("We miss it, but no version of ours is like the paper's")],
            [],
        )
    elif decided == {DOES_NOT_HOLD} and (nearest := narrowest(counted_in)):
        near = f"We miss it, but get {_ours(kind, nearest)} with {_answers(nearest, questions)}"
        sentence = f"{near}, so a reading that we did not try might get there."
        advice = f"The authors' answers would decide it, as would missing it in {MANY_READINGS} readings."
        decisive = [Finding(kind="narrow-miss", long=sentence, short=sentence, advice=advice)]
    elif not depends and outcome == INCONCLUSIVE and len(settled) < len(counted_in):
        ours = f"It {_WORDS[own.verdict.verdict]} on our reading"
        sentence = f"{ours}; other readings lack runs, leaving it undecided."
        advice = "More seeds under the other readings would decide it."
        decisive = [Finding(kind="few-runs-elsewhere", long=sentence, short=sentence, advice=advice)]
    elif len(outcomes) > 1 and (DOES_NOT_HOLD in outcomes or outcome not in outcomes):
        decisive, depends = depends[:1], depends[1:]
    # Unless something else decides, the words are those of a reading that agrees with the verdict.
    agreeing = (
        each for each in counted_in if each.has_run and each.verdict.verdict == outcome and not decisive
    )
    example = next(agreeing, counted_in[0])
    findings = [*example.verdict.findings, *(each for each in doubts if each not in example.verdict.findings)]
    if example is not own:
        findings.insert(0, _under(kind, example, questions))
    elif own.has_run and own.verdict.verdict != outcome:
        findings.insert(
            0, Finding(kind="own-reading", long=f"On our first reading it {_WORDS[own.verdict.verdict]}.")
        )
    if decisive:
        findings = [each if each.caveat else each.quiet() for each in findings]
    if outcome == INCONCLUSIVE and not any(each.advice for each in decisive):
        findings = _with_best_advice(findings, counted_in, questions)
    findings += [*unlike, _tally(readings, counted_in), *decisive, *map(Finding.quiet, depends)]
    return Verdict(verdict=outcome, findings=tuple(findings))


def _with_best_advice(
    findings: list[Finding], readings: Sequence[ReadingVerdict], questions: Mapping[str, Question]
) -> list[Finding]:
    """One reading can make a claim hold in part, so the easiest counts. To fail it takes all: the hardest."""
    undecided = (each for each in readings if each.has_run and each.verdict.verdict == INCONCLUSIVE)
    advised = [(each, found) for each in undecided for found in each.verdict.findings if found.advice]
    if not advised:
        return findings
    promising = [each for each in advised if not each[1].numbers.get("unpromising")]
    reading, found = (min if promising else max)(
        promising or advised, key=lambda each: each[1].numbers.get("seeds_needed", math.inf)
    )
    if any(each.advice and each.long == found.long for each in findings):
        return findings
    advice = f"With {_answers(reading, questions)}, {found.advice[0].lower()}{found.advice[1:]}"
    return [each.model_copy(update={"advice": advice * (not at)}) for at, each in enumerate(findings)]


def _answers(reading: ReadingVerdict, questions: Mapping[str, Question]) -> str:
    titles = [f"“{questions[name].title_of(answer)}”" for name, answer in reading.answers.items()]
    return listed(titles) if titles else "our first reading"


def _under(kind: ClaimKind, reading: ReadingVerdict, questions: Mapping[str, Question]) -> Finding:
    ours = _ours(kind, reading)
    start = f"Take the paper to mean {_answers(reading, questions)}"
    return Finding(
        kind="reading", long=f"{start}.", short=f"{start}, and we get {ours}." if ours else f"{start}."
    )


def _tally(readings: Sequence[ReadingVerdict], counted_in: Sequence[ReadingVerdict]) -> Finding:
    counts = Counter(reading.verdict.verdict for reading in counted_in if reading.has_run)
    parts = [f"{words} in {counts[outcome]}" for outcome, words in _WORDS.items() if counts[outcome]]
    waiting, left_out = len(counted_in) - counts.total(), len(readings) - len(counted_in)
    parts += [f"has yet to be run in {waiting}"] * bool(waiting)
    long = f"Of {counted(len(readings), 'reading')} of the paper, it {listed(parts)}"
    long += f"; {left_out} unlike the paper {'is' if left_out == 1 else 'are'} left out" * bool(left_out)
    short = ""
    if waiting and counts:
        short = f"We have run only {len(readings) - waiting} of {len(readings)} ways to read the paper."
    elif (
        counts[DOES_NOT_HOLD] == len(readings)
        and not any(reading.unlike for reading in readings)
        and not narrowest(readings)
    ):
        short = f"That is so in all {len(readings)} ways that we read the paper."
    advice = "Run the remaining readings." * bool(waiting and counts)
    return Finding(
        kind="readings", long=f"{long}.", short=short, advice=advice, numbers={"readings": len(readings)}
    )


def _ours(kind: ClaimKind, reading: ReadingVerdict) -> str:
    """Our figure, in brackets, if the claim has one."""
    mean, figure = kind.runs(reading.facts).mean, kind.claim.figure
    if math.isnan(mean):
        return ""
    if len(kind.measured(reading.facts)) > 1:
        return f"a gap of {kind.metric.show_gap(mean, signed=True)}"
    return beside(kind.metric, mean, figure) if figure else kind.metric.show(mean)


def _depends(
    kind: ClaimKind,
    question: Question,
    name: str,
    better: ReadingVerdict,
    worse: ReadingVerdict,
    is_first: bool,
) -> Finding:
    def side(reading: ReadingVerdict) -> str:
        ours = _ours(kind, reading)
        answer = question.title_of(reading.answers.get(name))
        unlike = "a reading unlike the paper" * bool(reading.unlike and not (better.unlike and worse.unlike))
        aside = "; ".join(filter(None, [ours, unlike]))
        return f"with “{answer}” it {_WORDS[reading.verdict.verdict]}" + f" ({aside})" * bool(aside)

    start = "It depends on a choice that the paper leaves open" if is_first else "It depends on another too"
    sentence = f"{start}: {side(better)}, and {side(worse)}."
    return Finding(kind="depends-on", long=sentence, short=sentence, question=question.question)
