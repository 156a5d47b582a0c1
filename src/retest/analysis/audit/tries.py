"""What a passive investor would have earned on a stated window, and on every window near it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from retest.analysis.audit.definitions import Figures, figures_at
from retest.base.timeline import Stamps, Timeline
from retest.spec.tables import Table
from retest.stats.curves import Floats

# Each end of the window moves by up to this many periods: two months of trading days.
REACH = 42
# Conventions for one spacing, such as 252 or 365 days a year, differ by less than this factor.
_OTHER_SPACING = 2


@dataclass(frozen=True)
class Holding:
    """Something that an investor could hold without deciding anything."""

    name: str
    days: Stamps
    curve: Callable[[int, int], Floats]
    """Its value on the days from one position to another, both included."""


@dataclass(frozen=True)
class Tries:
    """One entry for each holding and window."""

    holding: NDArray[np.intp]
    start: Stamps
    end: Stamps
    """The first and the last close."""
    distance: NDArray[np.intp]
    """By how many periods the two ends are moved, together."""
    figures: Figures


def holdings(prices: pd.DataFrame, *, alone: bool, together: bool) -> Iterator[Holding]:
    """Each ticker `alone`, and all of them `together` in equal amounts; with dividends and without."""
    daily = prices.assign(date=prices["date"].dt.normalize()).drop_duplicates(["date", "ticker"], keep="last")
    plain = daily.pivot(index="date", columns="ticker", values="close")
    adjusted = (
        daily.pivot(index="date", columns="ticker", values="adj_close") if "adj_close" in daily else plain
    )
    paying = [
        name for name in plain if adjusted[name].notna().any() and not adjusted[name].equals(plain[name])
    ]
    versions = {" without dividends" * bool(paying): plain}
    if paying:
        versions[" with dividends"] = adjusted[paying].combine_first(plain.drop(columns=paying))
    for words, closes in versions.items():
        for name in (plain if closes is plain else paying) if alone else ():
            yield _held(f"{name}{words * (name in paying)}", closes[[name]].dropna())
        if together:
            every = f"all {len(closes.columns)} tickers{words}"
            yield _held(f"{every}, bought in equal amounts,", closes)
            mean = closes.ffill().pct_change().mean(axis=1).fillna(0)
            yield _held(f"{every}, kept at equal weights,", (1 + mean).cumprod().to_frame())


def tries_near(options: Sequence[Holding], table: Table, start: date, end: date) -> Tries | None:
    """None if no holding has prices for the whole window."""
    parts = [part for n, holding in enumerate(options) for part in _by_start(n, holding, table, start, end)]
    if not parts:
        return None
    figures = {
        metric: {
            how: np.concatenate([part.figures[metric].get(how, part.distance * np.nan) for part in parts])
            for how in dict.fromkeys(how for part in parts for how in part.figures[metric])
        }
        for metric in parts[0].figures
    }
    names = ("holding", "start", "end", "distance")
    return Tries(
        **{name: np.concatenate([getattr(p, name) for p in parts]) for name in names}, figures=figures
    )


def _held(name: str, closes: pd.DataFrame) -> Holding:
    values = closes.ffill().to_numpy(float)
    filled = np.nan_to_num(values)

    def curve(first: int, last: int) -> Floats:
        return np.asarray(filled[first : last + 1] @ np.nan_to_num(1 / values[first]))

    return Holding(name, closes.index.to_numpy("datetime64[D]"), curve)


def _by_start(number: int, holding: Holding, table: Table, start: date, end: date) -> Iterator[Tries]:
    if len(days := holding.days) < 3:
        return
    timeline = Timeline(days)
    window, pause = (
        timeline.window(str(start), str(end)),
        np.timedelta64(int(timeline.longest_pause) + 3, "D"),
    )
    first, last = window.start, window.stop - 1
    if last - first < 2 or days[0] > np.datetime64(start) + pause or days[-1] < np.datetime64(end) - pause:
        return
    usual, stated, rate = timeline.periods_per_year, table.periods_per_year, table.risk_free or 0
    # A table's twelve months a year cannot annualise daily prices.
    if stated and not 1 / _OTHER_SPACING < stated / usual < _OTHER_SPACING:
        stated = None
    for at in range(max(first - 1 - REACH, 0), min(first + REACH, last - 2) + 1):
        ends = np.arange(max(last - REACH, at + 2), min(last + REACH + 1, len(days)))
        curve, years = holding.curve(at, ends[-1]), (days[ends] - days[at]).astype(float) / 365.25
        figures = figures_at(curve, ends - at, years, stated or usual, rate)
        # Papers annualise a market that never closes with 365 days, or with 252 all the same.
        if usual == 365 and not stated:
            for metric, values in figures_at(curve, ends - at, years, 252, rate).items():
                if not metric.startswith(("total", "final", "max")):
                    figures[metric] |= {f"{how} at 252 days a year".strip(): v for how, v in values.items()}
        # A window may start at the close of its first day, or at the one before.
        distance = max(at - first, first - 1 - at) + np.abs(ends - last)
        yield Tries(np.full(len(ends), number), np.full(len(ends), days[at]), days[ends], distance, figures)
