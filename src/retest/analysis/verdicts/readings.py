"""A claim under every reading of its setup: which readings count, and the outcome over them."""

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
from retest.stats.multiple import benjamini_hochberg
from retest.stats.seeds import spread

_BEST_FIRST = (HOLDS, PARTLY, INCONCLUSIVE, DOES_NOT_HOLD)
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


def narrowest(readings: Sequence[ReadingVerdict]) -> ReadingVerdict | None:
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
        doubtful = all(reading.unlike for reading in readings) or narrowest(counting(readings))
        return INCONCLUSIVE if doubtful else DOES_NOT_HOLD
    if 2 * counts[HOLDS] >= counts.total() and not counts[DOES_NOT_HOLD]:
        return HOLDS
    return PARTLY if counts[HOLDS] + counts[PARTLY] else INCONCLUSIVE


def contrasts(readings: Sequence[ReadingVerdict]) -> dict[str, list[tuple[ReadingVerdict, ReadingVerdict]]]:
    """By question, readings that differ in its answer alone and in their verdict, the better first."""
    ran = [each for each in readings if each.has_run and not only_lacks_runs(each, readings[0])]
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


def only_lacks_runs(reading: ReadingVerdict, own: ReadingVerdict) -> bool:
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
