"""An equity curve, and the checks among the seeds of one strategy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from retest.base.timeline import UNDATED_PERIODS_PER_YEAR, Positions, Stamps, Timeline
from retest.errors import BadInput
from retest.stats.curves import Floats, returns_of

_ROUNDING = 1e-7
_SAME_DAYS = "Runs of one strategy must cover the same days. If one is the baseline, give it with --baseline."


@dataclass(frozen=True, eq=False)
class Curve:
    """n + 1 values for n returns, the first being the capital before any trade."""

    path: Path
    label: str
    equity: Floats
    dates: Stamps | None
    rows: Positions
    """The row of each value in its file; 0 where that is no longer known."""
    seed: int | None = None
    from_returns: bool = False
    start_assumed: bool = False
    """A file of returns does not date the capital, so the first date is inferred from the others."""
    strategy: str = ""
    part: str = ""
    """Both as a long table names them."""
    offsets: frozenset[float] = frozenset()
    """The minutes ahead of UTC that its file names."""
    seams: tuple[int, ...] = ()
    """Where undated files were joined: values that repeat the one before, for the same day or the next."""
    not_daily: str = ""
    """In an undated file, a column that speaks against taking its rows for trading days."""

    def __str__(self) -> str:
        return f"{self.path} ({' '.join(filter(None, [self.part, self.label]))})"

    @cached_property
    def returns(self) -> Floats:
        return returns_of(self.equity)

    @cached_property
    def timeline(self) -> Timeline | None:
        return None if self.dates is None else Timeline(self.dates)

    @property
    def periods_per_year(self) -> float:
        return self.timeline.periods_per_year if self.timeline else UNDATED_PERIODS_PER_YEAR

    def require_spacing(self, remedy: str) -> None:
        """Before an undated curve is taken for a daily one. `remedy` says how to state the periods a year."""
        if self.dates is None and self.not_daily:
            raise BadInput(
                f"{self}: no dates were found, and by {self.not_daily!r} its rows may not be days. Name the "
                f"dates with --map date=COLUMN, written as 2024-01-31 or 2024-01; or {remedy}."
            )

    def select(self, positions: Positions | slice) -> Self:
        dates = None if self.dates is None else self.dates[positions]
        assumed = bool(self.start_assumed and np.arange(len(self.equity))[positions][0] == 0)
        equity, rows = self.equity[positions], self.rows[positions]
        return replace(self, equity=equity, dates=dates, rows=rows, start_assumed=assumed, seams=())

    def between(self, start: date | None, end: date | None) -> Self:
        """The returns dated from `start` to `end`, with the value before the first."""
        if start is None and end is None:
            return self
        if self.timeline is None:
            raise BadInput(f"{self}: has no dates to cut at. Give --dates, or leave out --start and --end.")
        window = self.timeline.window(start, end)
        first = max(window.start - 1, 0)
        if window.stop - first < 2:
            raise BadInput(
                f"{self}: runs from {self.timeline.days[0]} to {self.timeline.days[-1]}, with no return from "
                f"{start or 'its start'} to {end or 'its end'}. Check the dates."
            )
        if not self.equity[first]:
            raise BadInput(
                f"{self}: has lost everything before {start}. Start earlier, so that the loss counts."
            )
        return self.select(slice(first, window.stop))

    def dated(self, stamps: Stamps) -> Self | None:
        """With these dates, if there is one for each value or, for a file of returns, for each return."""
        if self.from_returns and len(stamps) == len(self.returns):
            return replace(self, dates=np.r_[Timeline(stamps).before(), stamps], start_assumed=True, seams=())
        fits = len(stamps) == len(self.equity)
        return replace(self, dates=stamps, start_assumed=False, seams=()) if fits else None

    def sharing_seams(self) -> Self:
        """With each seam read as one day that two files share."""
        return self.select(np.delete(np.arange(len(self.equity)), self.seams))


def _with_ruin_to_the_end(runs: Sequence[Curve]) -> list[Curve]:
    """A run that stops where it lost everything stays at 0 for as long as the longest one."""
    longest = max(runs, key=lambda run: len(run.equity))

    def padded(run: Curve) -> Curve:
        known, more = len(run.equity), (0, len(longest.equity) - len(run.equity))
        if run.equity[-1] or (run.dates is None) != (longest.dates is None):
            return run
        dates = (
            None if run.dates is None or longest.dates is None else np.r_[run.dates, longest.dates[known:]]
        )
        return replace(run, equity=np.pad(run.equity, more), rows=np.pad(run.rows, more), dates=dates)

    return [padded(run) for run in runs]


def on_same_days(runs: Sequence[Curve]) -> list[Curve]:
    """Seeds of one strategy must cover one window. An undated run takes the others' dates."""
    runs = _with_ruin_to_the_end(runs)
    model = min(runs, key=lambda run: (run.dates is None, run.start_assumed))
    for run in runs:
        if run.dates is not None and model.dates is not None:
            own, others = (dates[int(run.start_assumed) :] for dates in (run.dates, model.dates))
            if not np.array_equal(own, others):
                day = np.setxor1d(own, others)[0]
                has, lacks = (run, model) if day in own else (model, run)
                row = has.rows[np.flatnonzero(has.dates == day)[0]]
                place = f"row {row} of" if row else "in"
                raise BadInput(f"{lacks}: lacks {day}, which is {place} {has}. {_SAME_DAYS}")
        elif len(run.equity) != len(model.equity):
            raise BadInput(
                f"{run}: has {len(run.returns):,} returns, but {model} has {len(model.returns):,}. "
                + _SAME_DAYS
            )
    return [replace(run, dates=model.dates, start_assumed=model.start_assumed) for run in runs]


def same_returns(one: Curve, other: Curve) -> bool:
    """Whatever the starting capital, and whether saved as returns or as equity rounded to cents."""
    return one.equity.shape == other.equity.shape and bool(
        np.abs(one.returns - other.returns).max() < _ROUNDING
    )


def refuse_duplicates(runs: Sequence[Curve]) -> None:
    """One run passed as several seeds would narrow every interval. Runs that never move may be alike."""
    if len(runs) < 2:
        return
    # Copies are neighbours when sorted by any weighted sum of their returns.
    weights = np.cos(np.arange(max(len(run.equity) for run in runs) - 1))
    ordered = sorted(runs, key=lambda run: float(run.returns @ weights[: len(run.equity) - 1]))
    for one, other in pairwise(ordered):
        if same_returns(one, other) and one.returns.any():
            raise BadInput(
                f"{other}: has the same returns as {one}. One run cannot count as two seeds: leave one out."
            )
