"""A claim under every reading of its setup: the overall verdict, and what it depends on."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from retest.analysis.verdicts.facts import Facts
from retest.analysis.verdicts.kinds.kind import ClaimKind
from retest.analysis.verdicts.results import (
    DOES_NOT_HOLD,
    HOLDS,
    INCONCLUSIVE,
    PARTLY,
    Finding,
    Outcome,
    Verdict,
)
from retest.analysis.verdicts.wording import beside, shown
from retest.base.words import counted, listed
from retest.spec.readings import Question
from retest.stats.multiple import benjamini_hochberg
from retest.stats.seeds import spread

_WORDS: dict[Outcome, str] = {
    HOLDS: "holds",
    PARTLY: "partly holds",
    INCONCLUSIVE: "is undecided",
    DOES_NOT_HOLD: "does not hold",
}
_BEST_FIRST = list(_WORDS)
MANY_READINGS = 8


class Mismatch(NamedTuple):
    """A check that is out of reach."""

    claim: str
    clause: str

    @classmethod
    def of(cls, check: ClaimKind, title: str, mean: float) -> Self:
        """From the title of the check's strategy and our figure for it."""
        metric, printed = check.metric, check.claim.figure
        ours = beside(metric, mean, printed) if printed else metric.show(mean)
        theirs = f" where the paper prints {shown(metric, printed)}" if printed else ""
        return cls(check.claim.id, f"our {metric.label} for {title} is {ours}{theirs}")

    def finding(self, start: str) -> Finding:
        """That our version differs from the paper's, and how."""
        sentence, question = (
            f"{start}: {self.clause}.",
            f"What in your set-up could explain that {self.clause}?",
        )
        return Finding(kind="unlike-the-paper", long=sentence, short=sentence, question=question)


@dataclass(frozen=True)
class ReadingVerdict:
    """A claim under one reading."""

    setup: str
    answers: Mapping[str, str]
    """Those that are not the plan's own."""
    facts: Facts
    verdict: Verdict
    unlike: Sequence[Mismatch] = ()
    """The checks of the claim's strategies that are out of reach under this reading."""

    @property
    def has_run(self) -> bool:
        return not any(
            finding.kind in ("not-run", "too-few-runs", "lacking") for finding in self.verdict.findings
        )


def adjusted_over(kind: ClaimKind, readings: Sequence[Facts]) -> list[Facts]:
    """Raise each p-value for an edge by the number of readings that it took to find it.

    Benjamini and Hochberg's adjustment holds the chance of any false edge to the level if there is none
    (Simes, 1986), and costs nothing where all readings agree.
    """
    if not kind.asserts_edges or len(readings) < 2:
        return list(readings)
    comparisons = [dict(facts.comparisons) for facts in readings]
    led: list[dict[tuple[str, str], float]] = [{} for _ in readings]
    for pair in kind.pairs:
        found = [facts.comparisons.get(pair) for facts in readings]
        alone = benjamini_hochberg([each.p_alone if each else 1.0 for each in found])
        holm = benjamini_hochberg([each.p_holm if each else 1.0 for each in found])
        seeds = benjamini_hochberg([facts.lead_over_runs(pair).p_value() for facts in readings])
        for at, each in enumerate(found):
            led[at][pair] = seeds[at]
            if each:
                comparisons[at][pair] = replace(each, p_alone=alone[at], p_holm=holm[at])
    return [replace(f, comparisons=c, p_led=p) for f, c, p in zip(readings, comparisons, led, strict=True)]


def counting(readings: Sequence[ReadingVerdict]) -> list[ReadingVerdict]:
    """Those unlike the paper are left out where some other has run, and is not."""
    alike = [reading for reading in readings if not reading.unlike]
    return alike if any(reading.has_run for reading in alike) else list(readings)


def _narrowest(readings: Sequence[ReadingVerdict]) -> ReadingVerdict | None:
    """Among a few readings, one that only just misses a figure: the paper may have meant one that we lack.

    The spread of such a reading is unknown, so closeness is measured in the sd pooled over ours.
    """
    if not 1 < len(readings) < MANY_READINGS:
        return None
    misses = [(one, f.numbers) for one in readings for f in one.verdict.findings if "miss" in f.numbers]
    close = math.sqrt(sum(numbers["close"] ** 2 / len(misses) for _, numbers in misses))
    for reading, numbers in sorted(misses, key=lambda each: each[1]["miss"]):
        trailed = any(finding.kind == "trailed" for finding in reading.verdict.findings)
        if (numbers["narrow"] or numbers["miss"] <= close) and not trailed:
            return reading
    return None


def overall_outcome(readings: Sequence[ReadingVerdict]) -> Outcome:
    """Over the readings that count."""
    counts = Counter(reading.verdict.verdict for reading in counting(readings))
    if counts[DOES_NOT_HOLD] == counts.total():
        doubtful = all(reading.unlike for reading in readings) or _narrowest(counting(readings))
        return INCONCLUSIVE if doubtful else DOES_NOT_HOLD
    if 2 * counts[HOLDS] >= counts.total() and not counts[DOES_NOT_HOLD]:
        return HOLDS
    return PARTLY if counts[HOLDS] + counts[PARTLY] else INCONCLUSIVE


def contrasts(readings: Sequence[ReadingVerdict]) -> dict[str, list[tuple[ReadingVerdict, ReadingVerdict]]]:
    """By question, readings that differ in its answer alone and in their verdict, the better first."""
    ran = [each for each in readings if each.has_run and not _only_lacks_runs(each, readings[0])]
    found: dict[str, list[tuple[ReadingVerdict, ReadingVerdict]]] = defaultdict(list)
    for name in dict.fromkeys(name for reading in ran for name in reading.answers):
        alike = defaultdict(list)
        for reading in ran:
            alike[frozenset(item for item in reading.answers.items() if item[0] != name)].append(reading)
        for group in alike.values():
            best, *_, worst = sorted([*group, group[0]], key=_rank)
            pairs = [(best, worst), *(sorted((group[0], other), key=_rank) for other in group[1:])]
            for better, worse in pairs:
                if _rank(better) < _rank(worse):
                    found[name].append((better, worse))
    if not found and len({_rank(reading) for reading in ran}) > 1:
        return _likeliest_question(ran)
    ranked = {name: sorted(pairs, key=_width) for name, pairs in found.items()}
    return dict(sorted(ranked.items(), key=lambda item: _width(item[1][0])))


def _only_lacks_runs(reading: ReadingVerdict, own: ReadingVerdict) -> bool:
    """Undecided on some of our seeds, where our own reading is decided, and hardly moved on those seeds."""
    if not reading.verdict.verdict == INCONCLUSIVE != own.verdict.verdict:
        return False
    fewer = False
    for name, side in reading.facts.sides.items():
        ours = dict(zip(own.facts.sides[name].seeds, own.facts.sides[name].values, strict=False))
        if not side.deterministic and side.seeds:
            moved = spread(
                [
                    value - ours.get(seed, math.nan)
                    for seed, value in zip(side.seeds, side.values, strict=True)
                ]
            )
            if not abs(moved.mean) <= spread(list(ours.values())).sd / 2:
                return False
            fewer |= len(side.seeds) < len(ours)
    return fewer


def _rank(reading: ReadingVerdict) -> int:
    return _BEST_FIRST.index(reading.verdict.verdict)


def _width(pair: tuple[ReadingVerdict, ReadingVerdict]) -> tuple[int, int, int]:
    """The most telling contrast first: readings that count, far apart, with the fewest other changes."""
    unlike, changes = (
        sum(map(len, each)) for each in zip(*((t.unlike, t.answers) for t in pair), strict=True)
    )
    return unlike, _rank(pair[0]) - _rank(pair[1]), changes


def _likeliest_question(
    ran: Sequence[ReadingVerdict],
) -> dict[str, list[tuple[ReadingVerdict, ReadingVerdict]]]:
    """A sample of the grid may hold no neighbours. Then take the question that best sorts the verdicts."""

    def by_answer(name: str) -> list[list[ReadingVerdict]]:
        groups = defaultdict(list)
        for reading in ran:
            groups[reading.answers.get(name)].append(reading)
        return sorted(groups.values(), key=lambda group: sum(map(_rank, group)) / len(group))

    def unexplained(name: str) -> float:
        return float(
            sum(len(group) * np.var([_rank(reading) for reading in group]) for group in by_answer(name))
        )

    name = min(dict.fromkeys(name for reading in ran for name in reading.answers), key=unexplained)
    best, *_, worst = by_answer(name)
    return {name: [(min(best, key=_rank), max(worst, key=_rank))]}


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
        unlike = [own.unlike[0].finding("No version of ours passes every check against the paper. For one")]
    settled = [each for each in counted_in if not _only_lacks_runs(each, own)]
    # If the rest only just miss, more runs that miss would leave the verdict as it is.
    decided = {each.verdict.verdict for each in settled if each.has_run}
    decisive = []
    if counted_in[0].unlike and outcomes == {DOES_NOT_HOLD}:
        decisive, unlike = (
            [own.unlike[0].finding("We miss it, but no version of ours is like the paper's")],
            [],
        )
    elif decided == {DOES_NOT_HOLD} and (narrowest := _narrowest(counted_in)):
        near = f"We miss it, but get {_ours(kind, narrowest)} with {_answers(narrowest, questions)}"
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
    if outcome == INCONCLUSIVE and not decisive:
        findings = _with_advice_on_seeds(findings, counted_in, questions)
    if decisive:
        findings = [each if each.caveat else each.quiet() for each in findings]
    findings += [*unlike, _tally(readings, counted_in), *decisive, *map(Finding.quiet, depends)]
    return Verdict(verdict=outcome, findings=tuple(findings))


def _with_advice_on_seeds(
    findings: list[Finding], readings: Sequence[ReadingVerdict], questions: Mapping[str, Question]
) -> list[Finding]:
    """More seeds may be of no use under one reading, and yet decide under another."""
    useful = [
        (reading, found)
        for reading in readings
        for found in reading.verdict.findings
        if found.advice and "seeds_needed" in found.numbers
    ]
    if not useful or any(found in findings for _, found in useful):
        return findings
    reading, found = min(useful, key=lambda each: each[1].numbers["seeds_needed"])
    advice = f"With {_answers(reading, questions)}, {found.advice[0].lower()}{found.advice[1:]}"
    return [
        each.model_copy(update={"advice": advice}) if "lead" in each.numbers else each for each in findings
    ]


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
        and not _narrowest(readings)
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
        return f"a gap of {kind.metric.show(mean, signed=True).replace('%', ' points')}"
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
