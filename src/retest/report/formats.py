"""Numbers, verdicts and names as a report writes them. Everything here returns plain text."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pydantic import JsonValue

from retest.analysis.results.setups import SetupResult
from retest.analysis.verdicts.results import DOES_NOT_HOLD, INCONCLUSIVE, NOT_APPLICABLE, Cell, ClaimResult
from retest.base import words
from retest.spec.claims import Paper
from retest.stats.metrics import METRICS

Key = TypeVar("Key")
Item = TypeVar("Item")

MISSING = "–"
MARKS = {"holds": "✓", "partly": "◐", "does-not-hold": "✗", "inconclusive": "?", "not-applicable": MISSING}
# As a label, of one claim, and of several.
WORDS = {
    "holds": ("holds", "holds", "hold"),
    "partly": ("partly holds", "partly holds", "partly hold"),
    "does-not-hold": ("does not hold", "does not hold", "do not hold"),
    "inconclusive": ("inconclusive", "is inconclusive", "are inconclusive"),
    "not-applicable": ("does not apply", "does not apply", "do not apply"),
    "not-carried-over": ("does not carry over", "does not carry over", "do not carry over"),
    "untestable": ("cannot be tested", "cannot be tested", "cannot be tested"),
    "not-run": ("not tested yet", "is not tested yet", "are not tested yet"),
}


def standing(found: ClaimResult | Cell) -> str:
    """Its key in `WORDS`. A ✗ on other data refutes nothing, and a ? without runs is no finding."""
    cell = found if isinstance(found, Cell) else found.cell
    if found.verdict == DOES_NOT_HOLD and cell.level == "L3":
        return "not-carried-over"
    if (found.verdict, cell.verdict) == (INCONCLUSIVE, NOT_APPLICABLE):
        return "untestable"
    unrun = found.verdict == INCONCLUSIVE and any(each.kind == "not-run" for each in found.findings)
    return "not-run" if unrun else found.verdict


def verdict(found: ClaimResult | Cell | str) -> str:
    """With its mark."""
    outcome, key = (found, found) if isinstance(found, str) else (found.verdict, standing(found))
    return f"{MARKS[outcome]} {WORDS[key][0]}"


def verb(found: ClaimResult | Cell) -> str:
    """The verdict as what is said of a claim: "holds", "is inconclusive"."""
    return WORDS[standing(found)][1]


def show(value: float | None, metric: str = "sharpe", signed: bool = False) -> str:
    """In the metric's unit and digits; a dash if it is undefined."""
    return (
        MISSING if value is None or not math.isfinite(value) else METRICS[metric].show(value, signed=signed)
    )


def show_gap(value: float | None, metric: str, signed: bool = False) -> str:
    """A difference, which for a percentage is in points; a dash if it is undefined."""
    return MISSING if show(value) == MISSING else METRICS[metric].show_gap(value, signed=signed)


def printed(text: str, value: float | None, metric: str) -> str:
    """As the paper prints it; and as we write it too, where ours is a percentage and theirs is not."""
    if METRICS[metric].unit != "percent" or "%" in text:
        return text.replace("-", "−")
    return f"{text.replace('-', '−')} ({show(value, metric)})"


def interval(ends: Sequence[float], metric: str, signed: bool = False) -> str:
    """Empty where there is no interval, as for a strategy without randomness."""
    low, high = ends
    if not -math.inf < low < high < math.inf:
        return ""
    return f"[{show(low, metric, signed)}, {show(high, metric, signed)}]"


def estimate(value: float | None, ends: Sequence[float], metric: str, signed: bool = False) -> str:
    """A value with its interval, if it has one."""
    return f"{show(value, metric, signed)} {interval(ends, metric, signed)}".rstrip()


def gap(value: float | None, ends: Sequence[float], metric: str) -> str:
    """A difference with its interval. That of two percentages is in points."""
    text = estimate(value, ends, metric, signed=True)
    return f"{text.replace('%', '')} points" if "%" in text else text


def p_value(value: float | None) -> str:
    """To three decimals."""
    return MISSING if value is None or math.isnan(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def percent(value: float | None, digits: int = 3) -> str:
    """A fee or a level, with the digits that it has, up to so many."""
    return MISSING if value is None else f"{round(value * 100, digits + 1):z.{digits}g}%".replace("-", "−")


def label(metric: str) -> str:
    """A metric's name in words."""
    return METRICS[metric].label


def sentence(text: str) -> str:
    """With a full stop, unless it has an ending."""
    stripped = text.strip()
    return stripped if stripped.endswith((".", "?", "!", "…", '."', ".”", ".)")) else stripped + "."


def listed(items: Iterable[object], most: int = 8) -> str:
    """A report's lists are short unless it asks otherwise."""
    return words.listed(items, most)


def grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    """The items by their text, in the order met, so that a report says each thing once."""
    groups: dict[Key, list[Item]] = {}
    for text, item in pairs:
        groups.setdefault(text, []).append(item)
    return groups


def setting(value: JsonValue) -> str:
    """A value of the plan, much as it is written there."""
    if value is None:
        return "absent"
    if isinstance(value, dict):
        return ", ".join(f"{key} = {text}" for key, text in flattened(value).items()) or "none"
    if isinstance(value, list):
        return f"[{', '.join(map(setting, value))}]"
    return value if isinstance(value, str) else json.dumps(value)


def flattened(table: dict[str, JsonValue], prefix: str = "") -> dict[str, str]:
    """Nested settings under dotted keys."""
    flat: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = setting(value)
    return flat


def seeds(numbers: Sequence[int | None]) -> str:
    """As a range, if they are consecutive."""
    known = [seed for seed in numbers if seed is not None]
    if len(known) > 2 and known == list(range(known[0], known[0] + len(known))):
        return f"{known[0]} to {known[-1]}"
    return listed(known, 12)


def citation(paper: Paper) -> str:
    """Authors and year, or else the title."""
    names = f"{paper.authors[0]} et al." if len(paper.authors) > 3 else listed(paper.authors) or paper.title
    return f"{names} ({paper.year})" if paper.year else names


def title(setup: SetupResult, strategy: str) -> str:
    """A strategy's title, or its name if the setup lacks it."""
    return setup.strategies[strategy].title if strategy in setup.strategies else strategy


def titled(name: str, title: str | None) -> str:
    """The name, with the title if that adds anything."""
    return name if title in (name, None) else f"{name} ({title})"


FILTERS: dict[str, Callable[..., str]] = {
    **{f.__name__: f for f in (verdict, show, show_gap, p_value, percent, label, sentence, listed)},
    **{f.__name__: f for f in (setting, citation, titled, interval, words.counted, words.capital)},
    "title_of": title,
}
