"""Facts of the summary that the report points out in lists."""

from collections.abc import Iterator

from retest.analysis.results.strategies import StrategyResult
from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.results import Cell, ClaimResult
from retest.base.words import counted
from retest.records.provenance import Revision
from retest.report import formats as f
from retest.spec.plan import Plan

_FLAGS = {
    "constant-action": "Gave the same action, or nearly, on every test day",
    "never-trades": "Never traded",
    "unrepeatable": "Gave another result when run again with the same seed",
    "ruined": "Lost everything",
    "non-finite-action": "Gave an action that is not a number",
    "untradable-target": "Asked for an asset that could not be traded",
    "unfilled-order": "Had an order that waited long for a price, or was never filled",
}
# A baseline that holds still is as it should be.
_FLAGS_OF_STRATEGIES = ("constant-action", "never-trades")


def elsewhere(claim: ClaimResult) -> list[tuple[list[str], Cell]]:
    """A claim's cells in the other setups; those that say the same are merged."""
    cells = {name: cell for name, cell in claim.setups.items() if name != claim.setup}
    groups = f.grouped((cell.verdict + cell.reason, name) for name, cell in cells.items())
    return [(names, cells[names[0]]) for names in groups.values()]


def remedies(claims: list[ClaimResult]) -> dict[str, list[str]]:
    """What would change a verdict, each thing once, by the labels of the claims that it concerns."""
    advice = ((each.advice, claim.label) for claim in claims for each in claim.findings if each.advice)
    asked = ((f"Ask the authors: {' '.join(own.questions)}", own.label) for own in claims if own.questions)
    return f.grouped(("; ".join(labels), text) for text, labels in f.grouped([*advice, *asked]).items())


def incidents(summary: Summary, names: list[str]) -> dict[str, list[str]]:
    """Failed runs, failed checks and the engine's flags in these setups, each with whom it happened to."""
    return f.grouped(
        (text, f"{entry.title} ({count}{where})")
        for name in names
        for where in [f" in {name}" * (len(summary.setups) > 1)]
        for entry in summary.setups[name].strategies.values()
        for text, count in _incidents(entry, bool(summary.setups[name].parts))
    )


def _incidents(entry: StrategyResult, has_parts: bool) -> Iterator[tuple[str, str]]:
    """With parts, a seed has a run in each."""
    tried = {each.seed for each in entry.runs} | {each.seed for each in entry.failed}
    total = counted(len(tried.union(*entry.checks.flags.values())), "seed" if has_parts else "run")
    for reason, seeds in f.grouped((each.reason, each.seed) for each in entry.failed).items():
        yield f"Failed ({reason.rstrip('.')})", f"{len({*seeds})} of {total}"
    if entry.checks.look_ahead == "failed":
        detail = f" ({text.rstrip('.')})" if (text := entry.checks.look_ahead_detail) else ""
        runs = entry.checks.look_ahead_failures
        yield (
            f"Failed the look-ahead check{detail}",
            counted(runs, "run") if has_parts else f"{runs} of {total}",
        )
    for flag, flagged in entry.checks.flags.items():
        if entry.role == "strategy" or flag not in _FLAGS_OF_STRATEGIES:
            yield _FLAGS.get(flag, f"Had the flag {flag}"), f"{len(flagged)} of {total}"


def revised(revision: Revision, overall: bool) -> dict[str, list[str]]:
    """The claims under each change from an old verdict to a new one: overall, or else in single setups."""
    words = {outcome: f.verdict(outcome).removeprefix(f"{f.MISSING} ") for outcome in f.MARKS}
    return f.grouped(
        (
            f"{words.get(change.old, change.old)} became {words.get(change.new, change.new)}",
            change.claim if overall else f"{change.claim} in {change.setup}",
        )
        for change in revision.changes
        if (change.setup is None) == overall
    )


def questions(summary: Summary, plan: Plan) -> dict[str, str]:
    """What to ask the authors about the headline claims, each with what turns on the answer."""
    headline = [claim for claim in summary.claims if claim.headline]
    open_choices = f.grouped((name, claim.label) for claim in headline for name in claim.depends_on)
    asked = {}
    for name, labels in open_choices.items():
        found = plan.readings[name]
        others = f.listed(map(found.title_of, found.answers), 5)
        asked[found.question] = (
            f"We took {found.ours}, and also tried {others}. It changes the verdict on: {'; '.join(labels)}."
        )
    for question, labels in f.grouped(
        (each, claim.label) for claim in headline for each in claim.questions
    ).items():
        asked.setdefault(question, f"This bears on: {'; '.join(labels)}.")
    return asked
