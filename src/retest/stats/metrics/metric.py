"""What a metric is: its name, which way is better, and its formula over observed or resampled days."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from retest.stats.curves import Curves, Floats
from retest.stats.days import Days

Formula = Callable[[Curves, Days], Floats]
Unit = Literal["percent", "ratio", "count"]
HIGHER, LOWER = 1, -1


@dataclass(frozen=True)
class Metric:
    """Call it with curves and days to get its values."""

    name: str
    label: str
    """As it reads inside a sentence."""
    unit: Unit
    """A percent is stored as a fraction."""
    direction: int
    """1 if higher is better, -1 if lower is."""
    formula: Formula | None
    """None where only the ledger knows the figure."""
    standard: bool = False
    """Reported for every strategy. Other metrics appear where a claim names them or a run stores them."""
    no_edge: float | None = None
    """The value that an edge against zero must beat; None where there is no such value."""
    log_growth: Formula | None = None
    """A compounded metric is tested on this logarithm, where the test keeps its power."""
    variant_of: str | None = None
    testable: bool = True
    path_dependent: bool = False
    """It depends on the order of the days, which resampling breaks; so it gets no detectable effect."""
    needs: Literal["baseline", "traded", "fees", "skill"] | None = None
    """What the formula reads besides returns."""

    def __call__(self, curves: Curves, days: Days) -> Floats:
        """One row per ordering of the days and one column per run; NaN where the curves cannot give it."""
        if self.formula and self.comes_from(curves):
            return self.formula(curves, days)
        return days.mean(curves.returns) * np.nan

    def comes_from(self, curves: Curves) -> bool:
        """Whether these curves hold all that the formula reads."""
        return self.formula is not None and (self.needs is None or getattr(curves, self.needs) is not None)

    def show(self, value: float | None, *, signed: bool = False) -> str:
        """The value as it is written in a sentence."""
        if value is None or not np.isfinite(value):
            return "undefined"
        scaled = value * 100 if self.unit == "percent" else value
        digits = {"percent": 1, "ratio": 2, "count": 0 if float(value).is_integer() else 1}[self.unit]
        if self.unit != "count" and 0 < abs(scaled) < 10 ** (1 - digits):
            digits += 1
        text = f"{scaled:{'+' if signed else ''}z,.{digits}f}".replace("-", "−")
        return text + "%" if self.unit == "percent" else text

    def show_gap(self, gap: float | None, *, signed: bool = False) -> str:
        """A difference, which for a percentage is in points."""
        return self.show(gap, signed=signed).replace("%", " points")


def metric(label: str, unit: Unit, direction: int = HIGHER, **options: Any) -> Callable[[Formula], Metric]:
    """Make a formula into the metric of the same name. `options` are the other fields of `Metric`."""
    return lambda formula: Metric(formula.__name__, label, unit, direction, formula, **options)
