"""A run's imported metrics must be those of its curve."""

import math
from collections.abc import Sequence

from retest.base.timeline import UNDATED_PERIODS_PER_YEAR, Timeline
from retest.errors import BadInput
from retest.inputs.importing.target import Target
from retest.records.run import Run
from retest.stats.curves import Curves, per_period
from retest.stats.metrics import METRICS, measure

# A curve saved with fewer digits than its metrics cannot give all of theirs.
_FINEST = 1e-6


def check_agreement(target: Target, new: Sequence[Run]) -> None:
    """Between those of these runs that are the target's, and what it already holds."""
    new = [run for run in new if (run.key.setup, run.key.part) == (target.name, target.part)]
    valid = (run for run in target.stored if run.source == "metrics" or run.key not in target.study.why_stale)
    runs = {(run.key, run.source == "metrics"): run for run in (*valid, *new)}
    for key in dict.fromkeys(run.key for run in new):
        figures, curve = runs.get((key, True)), runs.get((key, False))
        if figures and curve and curve.equity is not None:
            _check(target, figures, curve)


def _check(target: Target, figures: Run, curve: Run) -> None:
    for name, computed in _computed(target, curve, list(figures.metrics)).items():
        given = figures.metrics[name]
        if given is None or math.isnan(computed):
            continue
        if abs(given - computed) > max(figures.precision[name], _FINEST * max(1, abs(given))) * (1 + 1e-9):
            variants = ", ".join(other for other, metric in METRICS.items() if metric.variant_of == name)
            hint = f" If it is defined otherwise, name the column one of {variants}." if variants else ""
            place = f"{figures.record.file}, row {figures.record.row}"
            raise BadInput(
                f"{place}: {name} of {figures.key} is {given:g}, but its curve in "
                f"{curve.record.file or 'the evidence'} gives {computed:.6g}. Check that the seeds "
                f"match, and the setup's periods_per_year and risk_free.{hint}"
            )


def _computed(target: Target, curve: Run, names: list[str]) -> dict[str, float]:
    usual = UNDATED_PERIODS_PER_YEAR if curve.dates is None else Timeline(curve.dates).periods_per_year
    periods, rate = target.setup.periods_per_year or usual, target.setup.risk_free

    def at(annual_rate: float) -> dict[str, float]:
        assert curve.equity is not None
        curves = Curves.from_equity(curve.equity, periods, risk_free=per_period(annual_rate, periods))
        return {name: float(values[0]) for name, values in measure(curves, names).items()}

    if isinstance(rate, int | float):
        return at(rate)
    # A series of rates needs vendor data, so only the metrics that no rate changes are compared.
    with_rate = at(0.05)
    return {name: value for name, value in at(0.0).items() if value == with_rate[name]}
