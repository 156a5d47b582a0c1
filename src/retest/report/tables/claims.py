"""Tables of the claims: their verdicts, and what those depend on."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.results import (
    DOES_NOT_HOLD,
    NOT_APPLICABLE,
    OUTCOMES,
    Cell,
    ClaimResult,
    Verdict,
)
from retest.report import formats as f
from retest.report.tabular import ReportTable, Row

Namer = Callable[[ClaimResult], str]
"""Gives a claim's label, or a link with it."""


def ours(cell: Cell, metric: str) -> str:
    """Our figure with its interval over seeds."""
    if cell.measures != "gap" or f.show(cell.mean) == f.MISSING:
        return f.estimate(cell.mean, cell.interval, metric)
    return f"gap {f.gap(cell.mean, cell.interval, metric)}"


def printed(claim: ClaimResult) -> str:
    """The paper's figure. A lead is a size, whichever way is better."""
    if not claim.printed or claim.claimed is None:
        return f.MISSING
    value = abs(claim.claimed) if claim.cell.measures == "gap" else claim.claimed
    return f.printed(claim.printed, value, claim.metric)


def reached(summary: Summary, claim: ClaimResult) -> str:
    """How many runs reach the printed figure, where there are runs to count."""
    entries, cell = summary.setups[claim.setup].strategies, claim.cell
    exact = all(entries[name].deterministic for name in claim.strategies if name in entries)
    return f.MISSING if exact or cell.reached_by is None else f"{cell.reached_by} of {cell.seeds}"


def verdicts(summary: Summary, claims: Sequence[ClaimResult], name: Namer, gaps: bool = True) -> ReportTable:
    """A row a claim: printed, ours, k of n, and the overall verdict.

    With `gaps`, the gap over days and seeds stands beside a printed lead; without, ours has its interval.
    """
    rivals = [f.title(summary.setups[c.setup], c.cell.gap.versus) if c.cell.gap else "" for c in claims]
    shared = {*rivals} - {""}
    tested = any(claim.cell.gap and f.interval(claim.cell.gap.interval, claim.metric) for claim in claims)
    other = min(shared) if len(shared) == 1 else "its rival"
    heading = f"Ours minus {other}" + " [95% interval]" * tested

    def row(claim: ClaimResult, rival: str) -> Row:
        cell, metric, gap = claim.cell, claim.metric, claim.cell.gap if gaps else None
        is_lead = cell.measures == "gap" and bool(claim.printed)
        theirs = f.MISSING
        if gap:
            level = gap.versus_mean
            unnamed = len(shared) > 1 and cell.measures != "gap" and math.isfinite(level)
            theirs = f.show(level, metric) + f" ({rival})" * unnamed
        unlike = claim.verdict == DOES_NOT_HOLD and any(
            each.kind == "unlike-the-paper" and each.short for each in claim.findings
        )
        return {
            "Claim": name(claim),
            "Printed": f.MISSING if is_lead and gap else "lead of " * is_lead + printed(claim),
            "Ours": _our_figure(summary, claim, gaps) + _in_other_readings(claim, gaps),
            "Runs that reach it": reached(summary, claim),
            f"For {other}": theirs,
            "Printed lead": printed(claim) if is_lead and gap else f.MISSING,
            heading: f.gap(gap.estimate, gap.interval, metric) if gap else f.MISSING,
            "Verdict": f.verdict(claim) + ", but our version fails a check" * unlike + _votes(claim, gaps),
        }

    return ReportTable.of(map(row, claims, rivals), 8)


def other_readings(claim: ClaimResult, counting: bool = True) -> str:
    """The range of our figure over the other readings that count, or that do not; empty if there is none."""
    curve = (each for each in (claim.readings.curve if claim.readings else ()) if each.counts == counting)
    means = [each.mean for each in curve if each.answers and math.isfinite(each.mean)]
    return " to ".join(dict.fromkeys(reading_mean(claim, mean) for mean in means[:1] + means[-1:]))


def reading_mean(claim: ClaimResult, mean: float) -> str:
    """Our figure under one reading, or with its sign if it is a gap."""
    is_gap = claim.cell.measures == "gap"
    return f.show_gap(mean, claim.metric, signed=True) if is_gap else f.show(mean, claim.metric)


def _votes(claim: ClaimResult, beside_reasons: bool) -> str:
    """How the readings that count come out, where the overall verdict is not that of each."""
    counting = [each for each in claim.readings.curve if each.counts] if claim.readings else []
    votes = Counter(each.verdict for each in counting)
    if votes.keys() <= {claim.verdict}:
        return ""
    tally = ", ".join(f"{votes[outcome]} {f.MARKS[outcome]}" for outcome in OUTCOMES if votes[outcome])
    all_unlike = not beside_reasons and all(each.unlike for each in counting)
    return f" (readings: {tally}{'; each fails a check' * all_unlike})"


def _in_other_readings(claim: ClaimResult, beside_gap: bool) -> str:
    """Without these, a verdict that rests on them would seem to contradict our own figure."""
    same_figure = claim.cell.measures == "value" or not beside_gap
    span = (
        other_readings(claim)
        if same_figure and claim.depends_on and claim.verdict != claim.cell.verdict
        else ""
    )
    return f" (other readings: {span})" * bool(span)


def _our_figure(summary: Summary, claim: ClaimResult, beside_gap: bool) -> str:
    """Beside a gap, the strategy's own figure; of several strategies, that of the one that decides."""
    cell = claim.cell
    if cell.verdict == NOT_APPLICABLE:
        return f.MISSING
    if cell.measures == "gap" and cell.gap and math.isfinite(cell.gap.estimate) and not beside_gap:
        return f"gap {f.gap(cell.gap.estimate, cell.gap.interval, claim.metric)}"
    if cell.measures == "value" or not (beside_gap and cell.gap):
        return f.show(cell.mean, claim.metric) if beside_gap else ours(cell, claim.metric)
    value = f.show(cell.means.get(cell.gap.strategy), claim.metric)
    several = len(claim.strategies) > 1 and value != f.MISSING
    return value + f" ({f.title(summary.setups[claim.setup], cell.gap.strategy)})" * several


def by_setup(summary: Summary, name: Namer, in_words: bool = False) -> ReportTable:
    """Checks, claims that apply nowhere and setups in which none applies are left out."""

    def cell(found: Cell) -> str:
        text = f.verdict(found) if in_words else f.MARKS[found.verdict]
        return f.MISSING if found.verdict == NOT_APPLICABLE else text + " †" * found.borderline

    claims = (claim for claim in summary.claims if not claim.check and f.standing(claim) != "untestable")
    rows = [
        [name(claim), *(cell(claim.setups[s]) if s in claim.setups else f.MISSING for s in summary.setups)]
        for claim in claims
    ]
    return ReportTable(["Claim", *summary.setups], rows, len(summary.setups) + 1).without_empty_columns()


def choices(claims: Iterable[ClaimResult], most: int, decisive: bool = False) -> ReportTable:
    """What other answers do to each claim's figure: the first `most`, or only those that are `decisive`."""
    rows = (
        {
            "Claim": claim.label,
            "Question": choice.question,
            "Other answer": choice.answer,
            "Effect [95% interval]": f.gap(choice.effect, choice.interval, claim.metric),
            "Changes the verdict": "" if decisive else "yes" if choice.changes_verdict else "no",
        }
        for claim in claims
        if claim.readings
        for choice in claim.readings.choices[:most]
        if choice.changes_verdict or not decisive
    )
    return ReportTable.of(rows, 3, keep_bare=True)


def spreads(claims: Iterable[ClaimResult]) -> ReportTable:
    """How much a figure moves with our guesses, beside how much it moves with luck."""
    return ReportTable.of(
        {
            "Claim": claim.label + " (the gap)" * (claim.cell.measures == "gap"),
            "Readings": f"{len(ran)} of " * (len(ran) < len(found.curve)) + str(len(found.curve)),
            "Lowest": show(ran[0], claim.metric),
            "Highest": show(ran[-1], claim.metric),
            "sd between readings": show(found.sd_between_readings, claim.metric),
            "sd between seeds": show(found.sd_between_seeds, claim.metric),
        }
        for claim in claims
        for show in [f.show_gap if claim.cell.measures == "gap" else f.show]
        if (found := claim.readings)
        and (ran := [each.mean for each in found.curve if math.isfinite(each.mean)])
    )


def disagreements(summary: Summary) -> ReportTable:
    """Where the rule that the plan did not choose gives another verdict."""

    def worded(cell: Cell, found: Verdict) -> str:
        return f.verdict(cell.model_copy(update={"verdict": found.verdict, "findings": found.findings}))

    rows = [
        [claim.id, name, f.verdict(cell), worded(cell, cell.other_rule)]
        for claim in summary.claims
        for name, cell in claim.setups.items()
        if cell.rules_disagree and cell.other_rule
    ]
    return ReportTable(["Claim", "Setup", summary.rule, summary.other_rule], rows, 4)


def audit(summary: Summary) -> ReportTable:
    """Every check of the printed figures against each other."""
    rows = [[each.source, each.row, each.status.replace("-", " "), each.sentence] for each in summary.audit]
    return ReportTable(["Source", "Row", "Status", "Finding"], rows, 4)


def audit_context(summary: Summary) -> ReportTable:
    """What the printed figures imply beyond themselves."""

    def trials(count: float | None) -> str:
        return f.MISSING if count is None else f"{count:,.0f}" if count < 1e6 else "over a million"

    rows = (
        {
            "Source": each.source,
            "Row": each.row,
            "Implied years": f.show(each.implied_years),
            "Implied volatility": f.show(each.implied_volatility, "volatility"),
            "Sharpe's standard error": f.show(each.sharpe_standard_error),
            "Skill-free trials": trials(each.skill_free_trials),
        }
        for each in summary.audit_context
    )
    return ReportTable.of(rows, 2)
