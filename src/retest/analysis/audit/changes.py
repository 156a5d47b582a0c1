"""A change that the text states, against the two figures that it compares."""

from retest.analysis.audit.findings import FigureCheck, like
from retest.analysis.audit.spans import Range, divide, hull, over
from retest.analysis.audit.tables import AuditedTable
from retest.errors import BadInput
from retest.records.audit import AuditFinding
from retest.spec.printed import Printed
from retest.spec.tables import StatedChange, at_place
from retest.stats.metrics import METRICS

WORDS = {"difference": "a difference", "relative": "a relative change", "ratio": "a ratio"}


def check_changes(table: AuditedTable, tables: list[AuditedTable]) -> list[AuditFinding]:
    """Each change that the text states, against the two figures that it compares."""
    return [_check_change(change, table, tables) for change in table.printed.changes]


def _check_change(change: StatedChange, table: AuditedTable, tables: list[AuditedTable]) -> AuditFinding:
    metric = change.metric
    before, after = (_figure(row, metric, table, tables) for row in (change.from_, change.to))
    readings = _readings(Range.of(before), Range.of(after), change.kind)
    with at_place(f"{table.source}, changes, {metric}"):
        sizes_meant = change.sizes(table.printed.unit)
    bounded = {kind: span.size() for kind, span in readings.items() if span}
    stated = max(sizes_meant, key=lambda size: any(map(Range.of(size).overlaps, bounded.values())))
    name = f"stated change in {METRICS[metric].label}"
    check = FigureCheck(change.source or table.source, change.to, "stated-change", name, stated)
    fitting = {kind: span for kind, span in bounded.items() if Range.of(stated).overlaps(span)}
    grounds = f"{before.text} ({change.from_}) to {after.text} ({change.to})"
    if not fitting and len(bounded) < len(readings):
        return check.cannot_assess(f"the move from {grounds} starts too near zero")
    shown = fitting or bounded
    sizes = " or ".join(f"{WORDS[kind]} of {like(stated, span)}" for kind, span in shown.items())
    verb = "fits" if fitting else "does not fit"
    sentence = f"The {name} of {stated.text} {verb} the move from {grounds}, which is {sizes}."
    inverse = divide(Range.of(before), Range.of(after))
    if not fitting and inverse and Range.of(stated).overlaps(inverse):
        sentence += f" It equals {before.text} divided by {after.text}."
    return check.finding("consistent" if fitting else "inconsistent", hull(*shown.values()), sentence)


def _readings(before: Range, after: Range, kind: str) -> dict[str, Range | None]:
    ratio = divide(after, before)
    readings = {
        "difference": over(lambda old, new: new - old, before, after),
        "relative": over(lambda value: value - 1, ratio),
        "ratio": ratio,
    }
    return readings if kind == "unclear" else {kind: readings[kind]}


def _figure(name: str, metric: str, table: AuditedTable, tables: list[AuditedTable]) -> Printed:
    holders = [table] if name in table.rows else [other for other in tables if name in other.rows]
    place = f"{table.source}, changes"
    if len(holders) != 1:
        problem = "is a row of several other tables" if holders else "is no table's row"
        raise BadInput(f"{place}: {name!r} {problem}; name one of this table's: {', '.join(table.rows)}.")
    if metric not in holders[0].rows[name].figures:
        raise BadInput(f"{place}: row {name!r} has no {metric}; add the figure to that row.")
    return holders[0].rows[name].figures[metric]
