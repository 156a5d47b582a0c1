"""Runs and their baseline on the moments that they share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retest.base.timeline import Positions, Spacing, Timeline
from retest.errors import BadInput
from retest.inputs.readers.curve import Curve

FINE = (Spacing.BAR, Spacing.DAY)


def line_up(runs: Sequence[Curve], baseline: Curve) -> tuple[list[Curve], Curve, list[str]]:
    """For runs that have the same dates. Also says what was left out."""
    run = started_as(runs[0], baseline)
    own, theirs = shared_positions(run, baseline)
    cut = baseline.select(theirs)
    timeline = run.select(own).timeline or cut.timeline
    dates = timeline.stamps if timeline else None
    notes = []
    if runs[0].dates is None or baseline.dates is None:
        notes.append("The baseline is paired with the runs row by row.")
    if lost := len(runs[0].equity) - len(own):
        notes.append(
            f"The baseline lacks {lost:,} of the runs' dates. Every figure is of the dates they share."
        )
    if lost := len(baseline.equity) - len(theirs):
        notes.append(f"The baseline is cut to the runs' dates, leaving out {lost:,} of its values.")
    return [replace(each.select(own), dates=dates) for each in runs], replace(cut, dates=dates), notes


def shared_positions(run: Curve, baseline: Curve) -> tuple[Positions, Positions]:
    """Where each has the moments of both. The baseline must cover the run, but for holidays."""
    run = started_as(run, baseline)
    ours, theirs = run.timeline, started_as(baseline, run).timeline
    if ours is None or theirs is None:
        if len(run.equity) != len(baseline.equity):
            raise BadInput(
                f"{baseline}: has {len(baseline.returns):,} returns, but {run} has {len(run.returns):,}. "
                "Without dates on both sides they are paired row by row: give --dates."
            )
        return np.arange(len(run.equity)), np.arange(len(run.equity))
    _refuse_unlike_labels(run, baseline)
    own, other = ours.align(theirs)
    if not ours.is_spanned_by(own):
        advice = "Check the dates of both."
        if len(own) > 1:
            start, end = ours.days[own[[1, -1]]]
            cut = f" --start {start}" * bool(own[0]) + f" --end {end}" * bool(own[-1] + 1 < len(ours))
            advice = f"Extend the baseline, or cut the runs with{cut}."
        raise BadInput(
            f"{baseline}: runs from {theirs.stamps[0]} to {theirs.stamps[-1]}, and {run} from "
            f"{ours.stamps[0]} to {ours.stamps[-1]}. They share {len(own):,} dates. {advice}"
        )
    return own, other


def started_as(curve: Curve, other: Curve) -> Curve:
    """With an inferred first date moved back, past holidays, to one that the other curve has."""
    own, theirs = curve.timeline, other.timeline
    if not curve.start_assumed or own is None or theirs is None or own.within_day != theirs.within_day:
        return curve
    at = int(theirs.as_of(own.stamps[0]))
    if at < 0:
        return curve
    if theirs.spacing in FINE:
        # A market that is shut at weekends says nothing of a Sunday's value.
        is_near = theirs.periods_per_year > 0.9 * own.periods_per_year and at + 1 not in theirs.gaps()
        is_near &= at + 1 < len(theirs)
    else:
        is_near = np.busday_count(theirs.days[at], own.days[0]) <= 1
    return replace(curve, dates=np.r_[theirs.stamps[at], own.stamps[1:]]) if is_near else curve


def refuse_firsts_of_months(curve: Curve) -> None:
    """Before it meets a finer curve. Yahoo and pandas label a month's last value with its first day."""
    timeline = curve.timeline
    if timeline and timeline.spacing not in FINE and (timeline.days == timeline.days.astype("M8[M]")).all():
        raise BadInput(
            f"{curve}: is dated by the first of each month, which may stand for that day or for the month's "
            "end. Date it by the day of each value, write months as 2024-01, or give both the same dates."
        )


def _refuse_unlike_labels(run: Curve, baseline: Curve) -> None:
    coarse, fine = sorted((run, baseline), key=lambda curve: curve.periods_per_year)
    assert coarse.timeline and fine.timeline
    if fine.timeline.spacing is not coarse.timeline.spacing:
        refuse_firsts_of_months(coarse)
    if (
        coarse.start_assumed
        and fine.timeline.contradicts(coarse.periods_per_year)
        and not Timeline(coarse.timeline.stamps[1:]).is_regular
    ):
        raise BadInput(
            f"{coarse}: has returns at uneven intervals, so it is unknown when the first began. "
            "Add a row with that date and an empty return."
        )
    zones = run.offsets, baseline.offsets
    differ = all(zones) and zones[0] != zones[1] and ({0} in zones or not zones[0] & zones[1])
    if coarse.timeline.within_day and differ:
        raise BadInput(
            f"{baseline}: gives its times in another zone than {run}. Put both on the market's clock, as "
            "with --time-zone America/New_York."
        )
