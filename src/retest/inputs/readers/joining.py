"""One run from consecutive stretches, as walk-forward tests save them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from retest.base.timeline import Positions, Timeline
from retest.errors import BadInput
from retest.inputs.readers.alignment import FINE
from retest.inputs.readers.curve import Curve

_ORDINARY_MOVE = 0.05
# A weekend, and a closure of four days.
_USUAL_CLOSURE = 7


def join(stretches: Sequence[Curve], *, may_pause: bool = False) -> Curve:
    """In the order of their dates, or without dates as given. With `may_pause`, none is missing."""
    if len({each.dates is None for each in stretches}) > 1:
        undated = next(each for each in stretches if each.dates is None)
        raise BadInput(f"{undated}: has no dates, but others to be joined do. Add a date column to it.")
    ordered = sorted(stretches, key=lambda each: 0 if each.dates is None else each.dates[0].astype("M8[s]"))
    ordered[1:] = [_without_opening_zero(before, after) for before, after in pairwise(ordered)]
    pieces, seams, scale, capital = [ordered[0]], [], 1.0, ordered[0].equity[0]
    for before, after in pairwise(ordered):
        overlaps = _shares_last_moment(before, after)
        # One that starts again from the initial capital carries on from where the run stood.
        carries_on = after.equity[0] == capital or np.isclose(after.equity[0], before.equity[-1], 1e-7, 0)
        if overlaps or carries_on:
            scale = pieces[-1].equity[-1] / (after.equity[0] or 1)
        else:
            _refuse_jump(before, after, capital)
        if carries_on and not overlaps and after.dates is None:
            seams.append(sum(len(piece.equity) for piece in pieces))
        pieces.append(replace(after, equity=after.equity * scale).select(slice(int(overlaps), None)))
    dates = [piece.dates for piece in pieces if piece.dates is not None]
    joined = replace(
        ordered[0],
        equity=np.concatenate([piece.equity for piece in pieces]),
        dates=np.concatenate(dates) if dates else None,
        rows=np.concatenate([piece.rows for piece in pieces]),
        part="",
        seams=tuple(seams),
    )
    starts = list(accumulate(len(piece.equity) for piece in pieces[:-1]))
    if joined.timeline and not may_pause and (apart := _after_a_pause(joined.timeline, starts)).size:
        n, (end, start) = apart[0], joined.timeline.days[starts[apart[0]] - 1 :][:2]
        raise BadInput(
            f"{pieces[n + 1]}: goes on from {start}, but {pieces[n]} ends on {end}. "
            "Add the file that lies between them, or give --seams separate if the market was shut."
        )
    return joined


def _after_a_pause(timeline: Timeline, starts: list[int]) -> Positions:
    """Which stretches start late. A week's closure is believed only if the stretches hold one as long."""
    pauses, longest = np.diff(timeline.days, prepend=timeline.days[0]).astype(int), timeline.longest_pause
    if timeline.spacing in FINE:
        longest = min(longest, np.delete(pauses, starts).max(initial=_USUAL_CLOSURE))
    return np.flatnonzero(pauses[starts] > longest)


def _without_opening_zero(before: Curve, after: Curve) -> Curve:
    """A file of returns may open with 0 for the last day of the one before."""
    if before.dates is None or after.dates is None or not after.start_assumed or len(after.returns) < 2:
        return after
    return (
        after.select(slice(1, None)) if after.dates[1] == before.dates[-1] and not after.returns[0] else after
    )


def _shares_last_moment(before: Curve, after: Curve) -> bool:
    """Whether the first value of one surely stands for the same moment as the last of the other."""
    if before.dates is None or after.dates is None:
        return after.from_returns
    if after.dates[1] <= before.dates[-1] or (after.dates[0] < before.dates[-1] and not after.start_assumed):
        raise BadInput(
            f"{after}: starts on {after.dates[int(after.start_assumed)]}, before {before} ends on "
            f"{before.dates[-1]}. Stretches of one run may share only that day; "
            "for separate runs leave out --join."
        )
    return after.start_assumed or bool(after.dates[0] == before.dates[-1])


def _refuse_jump(before: Curve, after: Curve, capital: float) -> None:
    """Another scale, or a new start less its first fee, would make up a gain or a loss where the two meet."""
    start, end = after.equity[0], before.equity[-1]
    moves = np.abs(np.r_[before.returns, after.returns])
    starts_again = 10 * abs(start - capital) < abs(start - end)
    if abs(start - end) > end * (moves.mean() if starts_again else max(2 * moves.max(), _ORDINARY_MOVE)):
        raise BadInput(
            f"{after}: starts at {start:g}, but {before} ends at {end:g}. Start each file with the last day "
            "of the one before, or give them as returns."
        )
