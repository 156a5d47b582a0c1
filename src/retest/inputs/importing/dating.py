"""Give imported curves their dates, and hold those to the plan."""

import numpy as np

from retest.base.timeline import UNDATED_PERIODS_PER_YEAR, Stamps, Timeline
from retest.errors import BadInput
from retest.inputs.data import store as data
from retest.inputs.importing.target import Target
from retest.inputs.readers import Curve, CurveOptions
from retest.inputs.readers.alignment import refuse_firsts_of_months
from retest.inputs.readers.curves import dated
from retest.inputs.readers.grid import path_of
from retest.records.staleness import misfit
from retest.stats.days import check_size


def with_dates(
    target: Target, curves: list[Curve], calendar: Stamps | None, options: CurveOptions, notes: list[str]
) -> list[Curve]:
    """Undated curves take the `calendar` of --dates, or else the test window's days in the prices."""
    setup, choices, source = target.setup, list[Stamps](), ""
    if any(curve.dates is None for curve in curves):
        if calendar is not None and options.dates is not None:
            choices, source = [calendar], str(path_of(options.dates))
        elif setup.prices and setup.test:
            calendar = np.unique(data.load(target.study.lab, setup.prices)["date"].to_numpy())
            source = f"the data set {setup.prices!r}"
        if calendar is not None and setup.test:
            # With the close before the window, where retest starts; and without, as many tools start.
            timeline = Timeline(calendar)
            window = timeline.window(*setup.test)
            choices += [timeline.stamps[max(window.start - 1, 0) : window.stop], timeline.stamps[window]]
        periods = setup.periods_per_year or UNDATED_PERIODS_PER_YEAR
        undated = f"The curves have no dates, so {periods:g} periods count as a year. Give --dates if not."
        notes.append(f"Dates are taken from {source}." if source else undated)
    return [dated(curve, options, choices, source).between(options.start, options.end) for curve in curves]


def check_spacing(target: Target, curve: Curve) -> None:
    """A wrong number of periods a year would scale every annual figure, and too many stop the analysis."""
    setup, timeline = target.setup, curve.timeline
    if not setup.periods_per_year:
        curve.require_spacing(f"give setup {target.name} its periods_per_year, and amend")
    check_size(len(curve.returns), target.study.protocol.plan.resamples, "Amend the plan to have")
    stated = None if setup.periods_per_year_reason else setup.periods_per_year
    if timeline and stated and timeline.contradicts(stated):
        raise BadInput(
            f"{curve}: has {timeline.describe()}, but setup {target.name} has periods_per_year = {stated:g}. "
            "Remove that line or, if the paper did so, say so in periods_per_year_reason; then amend."
        )
    if not all(setup.strategy(name).settings.is_imported for name in setup.baselines):
        refuse_firsts_of_months(curve)


def check_window(target: Target, curve: Curve) -> None:
    """A window chosen after the registration would undo it."""
    if curve.timeline is None or target.setup.test is None:
        return
    whole = target.study.protocol.plan.setups[target.name]
    if not (fault := misfit(whole, target.part, curve.timeline, curve.equity[-1] <= 0)):
        return
    (start, end), (first, last) = target.setup.test, curve.timeline.days[[1, -1]]
    advice = "Supply the rest (--join takes several files)"
    if fault == "outside":
        advice = f"Cut it with --start {start} --end {end}"
    raise BadInput(
        f"{curve}: has returns from {first} to {last}, but setup {target.name} tests {start} to {end}. "
        f"{advice}, or amend the plan."
    )
