"""Numbers as they are written in a verdict."""

import math

from retest.base.words import counted
from retest.spec.printed import Printed
from retest.stats.metrics import Metric
from retest.stats.power import MANY_SEEDS, MOST_YEARS, Detectable
from retest.stats.seeds import Interval


def p_text(p_value: float, name: str = "p") -> str:
    """With its name, to three decimals."""
    return f"{name} < 0.001" if p_value < 0.001 else f"{name} = {p_value:.3f}"


def size(metric: Metric, gap: float) -> str:
    """Of a difference, without its sign."""
    return metric.show_gap(abs(gap))


def span(metric: Metric, interval: Interval, sign: int = 1) -> str:
    """An interval of differences, times `sign`."""
    low, high = sorted(sign * end for end in interval)
    return f"{metric.show(low).removesuffix('%')} to {metric.show_gap(high)}"


def beside(metric: Metric, value: float, printed: Printed) -> str:
    """Our value, with as many digits as the printed one where rounding could swap the two."""
    usual, scale = metric.show(value), 100 if metric.unit == "percent" else 1
    digits = len(usual.removesuffix("%").partition(".")[2])
    theirs = min(4, round(-math.log10(printed.precision * scale)))
    if theirs <= digits or not abs(value - printed.value) * scale < 10**-digits:
        return usual
    return f"{value * scale:z,.{theirs}f}".replace("-", "−") + "%" * (scale == 100)


def shown(metric: Metric, printed: Printed) -> str:
    """A figure as printed, and as a percentage too where ours are shown so."""
    bare = metric.unit == "percent" and not printed.in_percent
    return printed.text.replace("-", "−") + f" ({beside(metric, printed.value, printed)})" * bare


def needs(found: Detectable) -> str:
    """The years or the seeds that would detect `found.claimed_gap`."""
    ways = [f"about {counted(found.years_needed, 'year')} of data"] if found.years_needed else []
    ways += [f"{counted(found.seeds_needed, 'seed')} in all"] if found.seeds_needed else []
    if not ways and found.years_with_many_seeds:
        return f"about {counted(found.years_with_many_seeds, 'year')} of data with {MANY_SEEDS} seeds"
    return ", or ".join(ways) or f"more than {MOST_YEARS:,} years of data"
