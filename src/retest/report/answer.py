"""A study's finding in two or three sentences, for the first page, the index and the terminal."""

import math
from collections import Counter
from dataclasses import dataclass

from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.caveats import FEWEST_RUNS
from retest.analysis.verdicts.results import DOES_NOT_HOLD, INCONCLUSIVE, NOT_APPLICABLE, PARTLY, ClaimResult
from retest.base.words import capital, counted, opened
from retest.report import formats as f
from retest.report.tables.claims import other_readings, printed
from retest.spec.claims import parts_named
from retest.stats.metrics import METRICS

MOST_LEADING_CLAIMS = 5
_MOST_NAMED_PARTS = 5
# Which part holds, by the first of these findings that decides a ◐.
_PARTS = {
    "depends-on": "it depends on how the paper is read",
    "lucky": "only an unusual run gives the printed figure",
    "near": "our figure is close, but not the printed one",
    "smaller": "the lead comes back, at less than half of its claimed size",
    "typical": "the printed figure is plausible for this method, but the lead is unproven",
    **dict.fromkeys(("led", "unadjusted", "fragile", "shown"), "the lead comes back, but is unproven"),
}


def leading_claims(summary: Summary) -> list[ClaimResult]:
    """The first few headline claims, those that could be tested first; failing those, the checks."""
    headline = [claim for claim in summary.claims if claim.headline] or list(summary.claims)
    return sorted(headline, key=lambda claim: not _measured(claim))[:MOST_LEADING_CLAIMS]


def _measured(claim: ClaimResult) -> bool:
    return claim.cell.verdict != NOT_APPLICABLE and any(
        math.isfinite(claim.cell.means.get(name, math.nan)) for name in claim.strategies
    )


def featured_setup(summary: Summary) -> str:
    """The setup shown in full: the one that the first claim rests on, unless only another has evidence."""
    names = [*(claim.setup for claim in leading_claims(summary)[:1]), summary.primary, *summary.setups]
    ran = (name for name in names if any(each.finished for each in summary.setups[name].strategies.values()))
    return next(ran, names[0])


@dataclass(frozen=True)
class Answer:
    """The paper's first claims, and what became of them."""

    claimed: str
    found: str
    """The first claim's verdict, with its numbers."""
    context: str = ""
    """Whether it beats the simple baseline, and how the other headline claims fare."""


def answer(summary: Summary, claims: int = 1) -> Answer:
    """The finding in a few sentences, announcing this many claims."""
    if not summary.claims:
        return Answer("No claim is registered.", "There is no verdict to give.")
    claim, *others = leading_claims(summary)[:claims]
    claimed = " ".join(dict.fromkeys(f.sentence(each.statement) for each in (claim, *others)))
    verdict = f"{'The first' if others else 'This'} claim {f.verb(claim)}"
    if not _measured(claim):
        why = ": our evidence cannot test it" * (f.standing(claim) == INCONCLUSIVE)
        return Answer(claimed, f"{verdict}{why}.", _others(summary, claim))
    if claim.cell.level == "L3":
        verdict += f" {'to' if claim.verdict == DOES_NOT_HOLD else 'on'} our data, which are not the paper's"
    figures, part = _figures(summary, claim), _part_that_holds(claim)
    found = f"{verdict}: {part}. {capital(figures)}." if part else f"{verdict}: {figures}."
    return Answer(claimed, found, f"{opened(_baseline(summary, claim))} {_others(summary, claim)}".strip())


def _part_that_holds(claim: ClaimResult) -> str:
    if claim.verdict == PARTLY != claim.cell.verdict and claim.readings:
        # The findings then speak of another reading than the figures that follow.
        counting = [reading for reading in claim.readings.curve if reading.counts]
        has_figure = claim.cell.measures != "order"
        if any(math.isnan(reading.mean) if has_figure else not reading.seeds for reading in counting):
            return "some ways to read the paper have yet to be run"
        if len({reading.verdict for reading in counting}) > 1:
            return _PARTS["depends-on"]
    kinds = {each.kind for each in claim.findings if each.short and claim.verdict == PARTLY}
    kinds &= _PARTS.keys() if claim.versus else {"depends-on", "lucky", "near"}
    return next((text for kind, text in _PARTS.items() if kind in kinds), "")


def _judges_a_figure(claim: ClaimResult) -> bool:
    """The strategy's own figure is set against the printed one, and not only against a rival's."""
    return bool(claim.printed) and claim.cell.measures == "value" and claim.cell.level != "L3"


def _parts(summary: Summary, claim: ClaimResult) -> tuple[str, ...]:
    """The assets or periods that the claim pools."""
    parts = summary.setups[claim.setup].parts
    return parts_named(claim.part, parts) if claim.part else tuple(parts)


def _figures(summary: Summary, claim: ClaimResult) -> str:
    setup, cell, metric = summary.setups[claim.setup], claim.cell, claim.metric

    def of(name: str) -> str:
        # A figure is judged on the strategy's own days, of which its rival may have fewer.
        mean = cell.mean if _judges_a_figure(claim) and name != claim.versus else cell.means[name]
        return f"{f.show(mean, metric)} for {f.title(setup, name)}"

    known = [name for name, mean in cell.means.items() if math.isfinite(mean)]
    subjects = [name for name in claim.strategies if name in known]
    seeded = [entry.finished for name in subjects if not (entry := setup.strategies[name]).deterministic]
    count = counted(cell.seeds, "run")
    if len(seeded) > 1:
        count = f"{'at least ' * ({*seeded} != {cell.seeds})}{count} each"
    parts = _parts(summary, claim)
    named = f.listed(parts) if len(parts) <= _MOST_NAMED_PARTS else f"{len(parts)} assets or periods"
    scope = [count] * bool(seeded) + [named] * (len(parts) > 1)
    runs = "in a single run, " if scope == ["1 run"] else f"over {' on each of '.join(scope)}, " * bool(scope)
    averaged = max(cell.seeds, len(parts), *seeded) > 1
    text = f"{runs}the {f.label(metric)} {'averages' if averaged else 'is'} {f.listed(map(of, subjects), 4)}"
    if claim.versus in known and not (_judges_a_figure(claim) and claim.versus == setup.benchmark):
        text += f", against {of(claim.versus)}"
    if claim.claimed is not None:
        figure = f"{'lead of ' * (cell.measures == 'gap')}{printed(claim)}"
        if seeded and cell.seeds > 1 and cell.reached_by == 0:
            worse = METRICS[metric].direction * (claim.claimed - cell.mean) < 0
            text += f", and no run {'does as badly as' if worse else 'reaches'} the printed {figure}"
        else:
            text += f"; the paper {'claims a' if cell.measures == 'gap' else 'prints'} {figure}"
    if not (claim.readings and claim.depends_on):
        return text
    span = other_readings(claim)
    others = [each for each in claim.readings.curve if each.answers and each.counts]
    if span and cell.reached_by == 0 and (reaching := sum(each.reached_by or 0 for each in others)):
        runs = f"{reaching} of their {counted(sum(each.seeds for each in others), 'run')}"
        span += f", and {runs} {'gets' if reaching == 1 else 'get'} the printed figure"
    if span and (unlike := other_readings(claim, counting=False)):
        left_out = [each for each in claim.readings.curve if each.answers and not each.counts]
        checks = {check for each in left_out for check in each.unlike}
        missed = f.listed(dict.fromkeys(f.label(each.metric) for each in summary.claims if each.id in checks))
        span += f"; we leave out {len(left_out)} ({unlike}) for missing its {missed}"
    found = f"give {'a gap of ' * (cell.measures == 'gap')}{span}" if span else "differ"
    return f"{text}. Other ways to read the paper {found}"


def _baseline(summary: Summary, claim: ClaimResult) -> str:
    """A fact about the benchmark, whatever the claim compares with."""
    setup, metric, means = summary.setups[claim.setup], claim.metric, claim.cell.means
    benchmark = setup.strategies.get(setup.benchmark or "")
    subjects = [name for name in claim.strategies if name != setup.benchmark]
    if not subjects or claim.check or not all(math.isfinite(means.get(name, math.nan)) for name in subjects):
        return ""
    if benchmark is None or not benchmark.metrics[metric].n:
        return "We have no simple baseline to compare it with."
    best = max(subjects, key=lambda name: METRICS[metric].direction * means[name])
    against = setup.strategies[best].against_benchmark if best in setup.strategies else None
    by_part = against.by_part.get(metric) if against and against.by_part and not claim.part else None
    who = "It" if len(subjects) == 1 else opened(f.title(setup, best))
    parts = f" {who} leads in {by_part.leads} of the {len(by_part.parts)}." if by_part else ""
    # The claim's own test is the stricter, and rests on the same runs as its verdict.
    tests = filter(None, [*claim.cell.tests, claim.cell.gap])
    own = next((test for test in tests if (test.strategy, test.versus) == (best, setup.benchmark)), None)
    gap = own or (against.tests.get(metric) if against and not claim.part else None)
    if gap is None or math.isnan(gap.estimate):
        return ""
    level = gap.versus_mean
    # The setup's own test lacks the seeds that other setups add, and may point the other way.
    if not own and (means[best] - level) * gap.estimate < 0:
        return ""
    rival = f"the simple baseline, {benchmark.title}" + f" ({f.show(level, metric)})" * math.isfinite(level)
    rival = (
        "that simple baseline" if claim.versus == setup.benchmark and not _judges_a_figure(claim) else rival
    )
    if METRICS[metric].direction * gap.estimate <= 0:
        loser = f"{f.title(setup, best)} does not beat" if len(subjects) == 1 else "None beats"
        unsure = len(subjects) == 1 and gap.estimate != 0 and gap.interval[0] <= 0 <= gap.interval[1]
        return f"{loser} {rival}{', though its shortfall could be chance' * unsure}.{parts}"
    chance = "but that could not be tested against chance"
    if own and any(each.kind == "undecided" and "lead" in each.numbers for each in claim.cell.findings):
        chance = "but our runs vary too much to be sure"
    # One run in each of many parts is many runs, for a test that allows for the spread between them.
    by_parts = own and own.p_holm is not None and claim.cell.seeds == 1
    runs = max(len(_parts(summary, claim)), 1) if by_parts else claim.cell.seeds
    if not setup.strategies[best].deterministic and runs < FEWEST_RUNS:
        chance = f"but {counted(claim.cell.seeds, 'run')} cannot show that it usually is"
    elif gap.p_value is not None:
        significant = own.significant if own and own.p_holm is not None else gap.p_value <= summary.alpha
        chance = "by more than chance explains" if significant else "but chance could explain that"
        if not significant and (gap.interval[0] > 0 or gap.interval[1] < 0):
            chance = "but the evidence that this is more than chance is weak"
        if significant and own and any(each.kind == "unadjusted" for each in claim.findings):
            significant, chance = False, "but among so many readings that could be luck"
        chance += ", with the reservation below" * (significant and bool(claim.caveats))
        # The test is one-sided, and the interval beside it is not.
        if significant and gap.interval[0] <= 0 <= gap.interval[1]:
            chance += f", though narrowly (one-sided p = {f.p_value(gap.p_value)})"
    still = "still " * (claim.verdict == DOES_NOT_HOLD and claim.kind != "no-edge")
    return f"{f.title(setup, best)} is {still}ahead of {rival}, {chance}.{parts}"


def _others(summary: Summary, first: ClaimResult) -> str:
    counts = Counter(f.standing(claim) for claim in summary.claims if claim.headline and claim.id != first.id)
    total = counts.total()
    if len(counts) == 1:
        (key,) = counts
        same = (" either" if "not " in f.WORDS[key][1] else " too") * (key == f.standing(first))
        subject = f"The other {total} claims" if total > 1 else "The other claim"
        return f"{subject} {f.WORDS[key][1 + (total > 1)]}{same}."
    parts = (f"{count} {f.WORDS[key][1 + (count > 1)]}" for key, count in sorted(counts.items()))
    return f"Of the other {total} claims, {f.listed(parts)}." * bool(counts)
