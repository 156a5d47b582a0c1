"""The closed list of metrics: what each is called, which way is better, and how it is computed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from retest.stats import formulas as f
from retest.stats.curves import Curves, Floats
from retest.stats.days import AsObserved, Days

Formula = Callable[[Curves, Days], Floats]
Unit = Literal["percent", "ratio", "count"]
HIGHER, LOWER = 1, -1


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    """As it reads inside a sentence."""
    unit: Unit
    """A percent is stored as a fraction."""
    direction: int
    """1 if higher is better, -1 if lower is."""
    formula: Formula | None
    """None where only the ledger knows the figure."""
    log_growth: Formula | None = None
    """A compounded metric is tested on this logarithm, where the test keeps its power."""
    variant_of: str | None = None
    testable: bool = True
    path_dependent: bool = False
    """It depends on the order of the days, which resampling breaks; so it gets no detectable effect."""
    needs: Literal["baseline", "traded", "fees"] | None = None
    """What the formula reads besides returns."""

    def comes_from(self, curves: Curves) -> bool:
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


def _variant(usual: str, formula: Formula, label: str, unit: Unit) -> Metric:
    needs: Literal["baseline"] | None = "baseline" if usual == "alpha" else None
    return Metric(formula.__name__, label, unit, HIGHER, formula, variant_of=usual, needs=needs)


METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        Metric("total_return", "total return", "percent", HIGHER, f.total_return, f.total_growth),
        Metric("final_value", "final value", "ratio", HIGHER, f.final_value, f.total_growth),
        Metric("annual_return", "annual return", "percent", HIGHER, f.annual_return, f.annual_growth),
        Metric("volatility", "volatility", "percent", LOWER, f.volatility),
        Metric("sharpe", "Sharpe ratio", "ratio", HIGHER, f.sharpe),
        Metric("downside_risk", "downside risk", "percent", LOWER, f.downside_risk),
        Metric("sortino", "Sortino ratio", "ratio", HIGHER, f.sortino),
        Metric("max_drawdown", "maximum drawdown", "percent", HIGHER, f.max_drawdown, path_dependent=True),
        Metric("calmar", "Calmar ratio", "ratio", HIGHER, f.calmar, path_dependent=True),
        Metric("omega", "Omega ratio", "ratio", HIGHER, f.omega),
        Metric("tail_ratio", "tail ratio", "ratio", HIGHER, f.tail_ratio),
        Metric("stability", "stability", "ratio", HIGHER, f.stability, path_dependent=True),
        Metric("alpha", "alpha", "percent", HIGHER, f.alpha, needs="baseline"),
        Metric(
            "alpha_t", "t statistic of alpha", "ratio", HIGHER, f.alpha_t, testable=False, needs="baseline"
        ),
        Metric("beta", "beta", "ratio", LOWER, f.beta, needs="baseline"),
        Metric("turnover", "turnover", "percent", LOWER, f.turnover, needs="traded"),
        Metric("total_cost", "total cost", "percent", LOWER, f.total_cost, needs="fees"),
        Metric("trades", "number of trades", "count", LOWER, None, testable=False),
        Metric("exposure", "exposure", "percent", LOWER, None, testable=False),
        Metric("cash_days", "number of days in cash", "count", LOWER, f.cash_days),
        _variant("annual_return", f.annual_return_arithmetic, "arithmetic annual return", "percent"),
        _variant("sharpe", f.sharpe_geometric, "Sharpe ratio (compounded return)", "ratio"),
        _variant("sharpe", f.sharpe_per_period, "Sharpe ratio (not annualised)", "ratio"),
        _variant("sortino", f.sortino_losing_days, "Sortino ratio (losing days)", "ratio"),
        _variant("sortino", f.sortino_losing_sd, "Sortino ratio (sd of losses)", "ratio"),
        _variant("alpha", f.alpha_compounded, "compounded alpha", "percent"),
    )
}
# Stored with every run, and always tested against the benchmark.
HEADLINE = ("sharpe", "annual_return", "max_drawdown")
STANDARD = tuple(name for name, metric in METRICS.items() if metric.variant_of is None)


def evaluate(formula: Formula, curves: Curves, days: Days) -> Floats:
    """A formula's values, with overflow (a short window compounded over a year) made undefined."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = formula(curves, days)
    return np.where(np.isfinite(values), values, np.nan)


def measure(curves: Curves, names: Iterable[str] = STANDARD) -> dict[str, Floats]:
    """Each named metric, one value per run. Those that no curve can give are left out."""
    formulas = {name: METRICS[name].formula for name in names}
    return {name: evaluate(formula, curves, AsObserved())[0] for name, formula in formulas.items() if formula}
