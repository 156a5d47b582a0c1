"""What the first page says, in words that need no knowledge of retest."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from retest.analysis.audit.results import Discrepancy
from retest.analysis.explanations.results import Explained, Explanation
from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.edge import NOT_CARRIED_OVER
from retest.analysis.verdicts.results import (
    DOES_NOT_HOLD,
    HOLDS,
    INCONCLUSIVE,
    NOT_APPLICABLE,
    PARTLY,
    ClaimResult,
)
from retest.base.words import capital, counted
from retest.report import formats as f
from retest.report.answer import Answer, answer, featured_setup, leading_claims
from retest.report.page import anchor_of
from retest.report.tables.claims import ours, verdicts
from retest.report.tabular import ReportTable
from retest.report.text import link, word_count

MOST_WORDS = 400
# Beside the title and the byline: "Re-test" and the links.
_HEADER_WORDS = 6
# How many claims, causes of each, things lacked and assumptions to show, until the page fits. The last
# is of how many claims to name a choice that changes the verdict, once no assumption is shown.
_ROOMS = (
    *[(5, 2, 5, 3, 1), (5, 2, 5, 2, 1), (5, 2, 3, 2, 1), (5, 1, 3, 2, 1), (5, 1, 2, 2, 1), (5, 1, 1, 2, 1)],
    *[(5, 1, 1, 1, 1), (4, 1, 1, 1, 1), (3, 1, 1, 1, 1), (3, 1, 1, 0, 1), (3, 1, 1, 0, 0), (3, 0, 1, 0, 1)],
    *[(3, 0, 1, 0, 0), (2, 1, 1, 0, 1), (1, 1, 1, 0, 1), (1, 0, 1, 0, 1)],
)
# By the summary's skipped steps. The report's Deviations have them all, with their setups.
_WARNINGS = {
    "look-ahead-failed": "A strategy was found to use prices from its future.",
    "in-sample": "The test days were also training days.",
    "post-hoc": "Our plan was written when the results may have been known.",
}
_LACKED = {
    "no-curves": "Daily results, which a test against chance needs.",
    "few-seeds": "Enough runs of some strategies.",
    "short-window": "A period long enough for a test against chance.",
    "missing-runs": "{missing} of our planned runs.",
    "no-L1": "The authors' own code and results.",
    "look-ahead-unchecked": "Code to put through our routine look-ahead check.",
    "no-L3": "A test on another period or market.",
}
# What an amendment changed, by the first pattern that a changed key matches.
_AMENDED = {
    r"claims\.[^.]+\.headline$": "marked the main claims",
    r"(claims|tables)\..*\.unit$": "stated the units of printed figures",
    r"(claims|tables)\b": "the claims",
    r"readings\b": "our readings",
    r"setups\..*\.seeds$": "the number of runs",
    r"setups\.(?!{featured}(\.|$))": "side tests",
    "": "the main test's settings",
}
_SLIGHT = tuple(_AMENDED.values())[:2]
# Findings that a claim's row already tells.
_IN_THE_ROW = ("out-of-reach", "shown", "not-significant", "trailed", "not-run")


def _approach(summary: Summary) -> str:
    """Where our figures come from; empty without any."""
    setup = summary.setups[featured_setup(summary)]
    tested = [entry for entry in setup.strategies.values() if entry.role == "strategy"]
    if not any(entry.finished for entry in tested or setup.strategies.values()):
        return ""
    imported = (
        "results of a rebuilt system, not the authors' own" if setup.level == "L2" else "imported results"
    )
    what = "We rebuilt the system and tested it" if setup.source == "run" else f"We analysed {imported}"
    if any(entry.kind == "command" for entry in setup.strategies.values()):
        what = "We ran an outside program and tested its results"
    if setup.level == "L1":
        what = (
            "We ran the authors' own code"
            if setup.source == "run"
            else "We analysed the authors' own results"
        )
    window = setup.window
    days = (
        f", from {window.start[:10]} to {window.end[:10]}" if window and window.start and window.end else ""
    )
    return f"{what}{' on other data' * (setup.level == 'L3')}{days}."


def _amended(summary: Summary) -> str:
    """What the amendments that followed results changed; empty if they left the featured setup alone."""
    featured, amendments = featured_setup(summary), summary.provenance.amendments
    if not any(each.evidence_existed.get(featured) for each in amendments):
        return ""
    patterns = {pattern.format(featured=re.escape(featured)): what for pattern, what in _AMENDED.items()}
    later = [each for each in amendments if any(each.evidence_existed.values())]
    changed = {
        next(what for pattern, what in patterns.items() if re.match(pattern, field))
        for each in later
        for field in each.beyond_prose
    }
    told = [what for what in reversed(_AMENDED.values()) if what in changed]
    if not told or any(c.file == "data" and c.before and c.after for each in later for c in each.changes):
        told.insert(0, "the data")
    slight = [what for what in told if what in _SLIGHT]
    if weighty := f.listed(what for what in told if what not in slight):
        return f"changed {weighty}" + f". We also {f.listed(slight)}" * bool(slight)
    return f"only {f.listed(slight)}"


def _varied(summary: Summary) -> str:
    """Whether any of the guesses that we varied changes a headline verdict."""
    headline = [claim for claim in summary.claims if claim.headline]
    choices = [each for claim in headline if claim.readings for each in claim.readings.choices]
    varied, partly = {each.name for each in choices}, {each.name for each in choices if each.partial}
    decisive = len({name for claim in headline for name in claim.depends_on})
    effect = (
        f"{decisive} {'change' if decisive > 1 else 'changes'} a verdict"
        if decisive
        else "no verdict above changed"
    )
    details = f"{counted(len(varied), 'detail')} that the paper leaves open"
    details += f" ({len(partly)} for only some strategies)" * bool(partly)
    return f"We varied {details}, and {effect}." * bool(varied)


def _skipped(summary: Summary, words: dict[str, str]) -> dict[str, str]:
    """The steps skipped in the featured setup, in these words."""
    featured = featured_setup(summary)
    steps = {step.step for step in summary.skipped if featured in step.setups or not step.setups}
    # A plan that says what was lacking will have spoken of the authors' code.
    steps -= {"no-L1", "look-ahead-unchecked"} if summary.lacked else set()
    missing = f"{len(summary.provenance.missing):,}"
    found = {step: text.format(missing=missing) for step, text in words.items() if step in steps}
    return found if _approach(summary) else {}


def contested(summary: Summary, claims: list[ClaimResult]) -> str:
    """A verdict that another setup decides differently: on other data, if any does."""
    others = [
        (claim, name, cell)
        for claim in claims
        for name, cell in claim.setups.items()
        if cell.verdict not in (claim.verdict, claim.cell.verdict, INCONCLUSIVE, NOT_APPLICABLE)
    ]
    if not others:
        return ""
    claim, name, cell = min(others, key=lambda other: other[2].level != "L3")
    which = "this claim" if len(claims) == 1 else f"“{claim.label}”"
    text = f"In another version of our test{_outcome_in(summary, claim, name, which)}"
    # A result there that rests on one choice of ours must not stand alone.
    pairs = ({each.setup, each.versus} for each in summary.contrasts)
    for (variant,) in (pair - {name} for pair in pairs if name in pair and claim.setup not in pair):
        if claim.setups[variant].verdict not in (cell.verdict, NOT_APPLICABLE):
            return f"{text} In a variant{_outcome_in(summary, claim, variant, 'it')}"
        if claim.setups[variant].verdict == cell.verdict and (figure := _figure_in(claim, variant)):
            return f"{text} Likewise in a variant: {figure}."
    return text + f" In all, {len(others)} verdicts differ in other versions." * (len(others) > 1)


def _outcome_in(summary: Summary, claim: ClaimResult, setup: str, subject: str) -> str:
    """The rest of a sentence that has begun to speak of the setup."""
    title, figure = summary.setups[setup].title, _figure_in(claim, setup)
    named = f" ({title})" * (title != setup)
    return f"{named}, {subject} {f.verb(claim.setups[setup])}{f': {figure}' * bool(figure)}."


def _figure_in(claim: ClaimResult, setup: str) -> str:
    """Empty if there is none."""
    cell = claim.setups[setup]
    if cell.gap and (cell.measures != "value" or cell.level == "L3"):
        return f"gap {f.gap(cell.gap.estimate, cell.gap.interval, claim.metric)}"
    return ours(cell, claim.metric).replace(f.MISSING, "")


def _reasons(summary: Summary, claim: ClaimResult, is_first: bool) -> Iterator[str]:
    """What the verdict rests on, unless the page says so already."""
    against_the_baseline = claim.versus == summary.setups[claim.setup].benchmark
    # After "Take the paper to mean", the findings are not those of the row.
    as_in_the_row = not any(each.kind == "reading" for each in claim.findings)
    for each in claim.findings:
        of_the_lead = "lead" in each.numbers or each.kind == "untested"
        if of_the_lead:
            found = against_the_baseline and each.kind in ("led", "level", "untested", "undecided")
            found |= against_the_baseline and claim.verdict == DOES_NOT_HOLD
        else:
            found = each.kind in ("lucky", "near", "typical")
        told = as_in_the_row and (each.kind in _IN_THE_ROW or (is_first and found))
        elsewhere = each.kind == "depends-on" or (each.kind == "readings" and not each.advice)
        if each.short and not (told or elsewhere):
            yield each.short.replace(f"{NOT_CARRIED_OVER}: even", "Even")


def _causes(summary: Summary, claim: ClaimResult) -> list[tuple[Explained, Explanation]]:
    """Each gap's largest cause comes first, then the next of each."""
    gaps = (gap for gap in summary.explanations if claim.id in gap.claims)
    ranked = zip_longest(*([(gap, each) for each in gap.explanations if each.matters] for gap in gaps))
    return [found for row in ranked for found in row if found]


def _why(summary: Summary, claims: list[ClaimResult], most: int) -> dict[str, list[str]]:
    """Each claim's reasons and its `most` largest causes, every sentence once, with its claims' labels."""
    said: list[tuple[str, str]] = []
    worded: dict[tuple[str, str, str | None], str] = {}
    needed = {text for claim in claims for text in _reasons(summary, claim, claim is claims[0])}
    # One failed check shows that our version differs. The rest are under Checks.
    unlike = [
        each.short
        for claim in claims
        for each in claim.findings
        if each.kind == "unlike-the-paper" and each.short and claim.verdict in (HOLDS, PARTLY)
    ]
    needed -= {*unlike} - {*unlike[:1]}
    for claim in claims:
        said += [(text, claim.label) for text in _reasons(summary, claim, False) if text in needed]
        causes = f.grouped((each.cause, (gap, each)) for gap, each in _causes(summary, claim) if each.plain)
        for (gap, each), *alike in list(causes.values())[:most]:
            others = f.listed(f.title(summary.setups[gap.setup], other.strategy) for other, _ in alike)
            text = each.plain + f" This matters for {others} too." * bool(alike)
            said.append((worded.setdefault((each.cause, gap.strategy, gap.part), text), claim.label))
    by_claims = f.grouped(
        ("\n".join(dict.fromkeys(labels)), text) for text, labels in f.grouped(said).items()
    )
    return {
        text: labels.split("\n")
        for labels, texts in by_claims.items()
        for text in (texts if labels.count("\n") + 1 == len(claims) else [" ".join(texts)])
    }


@dataclass(frozen=True)
class FirstPage:
    answer: Answer
    lacked: list[str]
    claims: list[ClaimResult]
    table: ReportTable
    approach: str
    amended: str
    why: dict[str, list[str]]
    """Reasons and causes, each with the labels of the claims that it concerns."""
    varied: str
    depends: dict[str, list[str]]
    """Likewise, the choices that change a verdict."""
    assumed: list[str]
    """The first few of the details that were never varied."""
    contested: str
    discrepancy: Discrepancy | None
    """An example, which is the first thing to go."""
    later_explanations: list[str]
    """What matters but is not told in full here, for the Discussion."""
    explained: list[str]
    """The explanations that this page or the Discussion gives; the appendix has the rest."""
    later_lacked: list[str]
    """What finds no room here, for the Limitations."""
    later_steps: list[str]
    """The skipped steps of which this page does not say all, for the Deviations."""


def first_page(summary: Summary, render: Callable[[FirstPage], str]) -> FirstPage:
    """As much as fits in `MOST_WORDS`. What is cut, the least important first, comes later in the report."""
    paper = summary.paper
    room = MOST_WORDS - _HEADER_WORDS - word_count(f"{paper.title} {f.citation(paper)} {paper.venue or ''}")
    for sizes in _ROOMS:
        page = _page(summary, *sizes)
        if word_count(render(page)) <= room:
            break
    return page


def _page(summary: Summary, rows: int, causes: int, lacks: int, assumed: int, choices: int) -> FirstPage:
    leading = leading_claims(summary)
    claims, warnings, steps = leading[:rows], _skipped(summary, _WARNINGS), _skipped(summary, _LACKED)
    lacked, why = [*map(f.sentence, summary.lacked), *steps.values()], _why(summary, claims, causes)
    said = {*warnings, *(step for step, text in steps.items() if text in lacked[:lacks])}
    # Against a second rival, a cause is the same cause.
    alike = f.grouped(
        (f"{each.cause} {gap.strategy} {gap.metric} {gap.part}", (gap, each))
        for claim in leading
        for gap, each in _causes(summary, claim)
    )
    explained = {each.sentence: (each.cause, gap.part) for (gap, each), *_ in alike.values()}
    later = f.grouped((about, text) for text, about in explained.items() if text not in " ".join(why))
    return FirstPage(
        answer=answer(summary, rows),
        lacked=lacked[:lacks],
        claims=claims,
        table=verdicts(summary, claims, partial(_linked, summary)),
        approach=" ".join([_approach(summary), *warnings.values()]).strip(),
        amended=_amended(summary),
        why=why,
        varied=_varied(summary),
        depends=f.grouped(
            (capital(each.long.partition(": ")[2]), claim.label)
            for claim in (claims if assumed else [each for each in claims if each.depends_on][:choices])
            for each in [each for each in claim.findings if each.kind == "depends-on"][: causes or 1]
        ),
        assumed=[f"“{name}”" for name in summary.assumed][:assumed],
        contested=contested(summary, claims) if causes or rows > 1 else "",
        discrepancy=next(iter(summary.discrepancies), None) if assumed == _ROOMS[0][3] else None,
        later_explanations=[
            f"In part {part}: " * bool(part) + _said_once(texts) for (_, part), texts in later.items()
        ],
        explained=list(explained),
        later_lacked=lacked[lacks : len(summary.lacked)],
        later_steps=[
            step.sentence
            for step in summary.skipped
            # The Method marks each setup that was amended.
            if step.step != "amended" and (step.step not in said or (step.setups and len(summary.setups) > 1))
        ],
    )


def _said_once(texts: list[str]) -> str:
    """One cause's texts on several metrics often open alike."""
    opening = texts[0].partition(". ")[0] + ". "
    return " ".join([texts[0], *(text.removeprefix(opening) for text in texts[1:])])


def _linked(summary: Summary, claim: ClaimResult) -> str:
    """The page describes the featured setup, so a row from another says so."""
    where = f" (another test: {summary.setups[claim.setup].title})" * (claim.setup != featured_setup(summary))
    return link(claim.label + where, "#" + anchor_of(f"claim {claim.id}"))
