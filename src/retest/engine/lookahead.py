"""Does a strategy use anything from after its decision?

The data after a date is replaced by noise, and the strategy runs again. Two things give a leak away:
a feature or decision up to that date changes, or later positions predict returns that nothing in the
noise could predict, be they the noise's own or the real ones.
"""

from collections.abc import Callable

import numpy as np

from retest.engine.backtest import backtest
from retest.engine.ledger import Ledger
from retest.engine.market.types import Floats
from retest.engine.market.windows import Span, period_starts
from retest.engine.task import Task
from retest.engine.view import Policy
from retest.records.run import Checks

MakePolicy = Callable[[Task], Policy]

# Without foresight, the score is near standard normal, so this is far beyond chance.
FORESIGHT_SCORE = 6


def check_look_ahead(task: Task, make_policy: MakePolicy, real: Ledger) -> Checks:
    """`real` is the strategy's ledger on the unaltered test window."""
    dates, first = task.market.dates, task.test.first
    cuts = cuts_of(task)
    for cut in cuts:
        # After the last cut the data also stops, which shows up any use of which assets survive.
        twin = task.on(task.data.altered_after(cut, stops=cut == cuts[-1] != first))
        if leak := _changes_before(task, twin, cut, make_policy, real):
            return _failed(task, leak)
    noise = task.on(task.data.altered_after(first))
    try:
        (ledger,) = backtest(noise, make_policy(noise), task.test)
    except Exception as error:
        return Checks(look_ahead_detail=f"It could not run to the end on altered prices: {error!r}.")
    if leak := foresight(task, noise, ledger):
        return _failed(task, leak)
    detail = f"No earlier decision changed with the data after each of {', '.join(map(str, dates[cuts]))}."
    return Checks(look_ahead="passed", look_ahead_detail=detail)


def _changes_before(task: Task, twin: Task, cut: int, make_policy: MakePolicy, real: Ledger) -> str | None:
    cause, span = f"Changing the data after {twin.market.dates[cut]}", Span(task.test.first, cut + 1)
    try:
        (altered,) = backtest(twin, make_policy(twin), span)
    except Exception as error:
        # It ran through these very days on the real data.
        return f"{cause} made it fail by that day: {error!r}."
    for ours, theirs in zip(task.data.used_features, twin.data.used_features, strict=False):
        if _first_difference(ours.values, theirs.values, cut + 1) is not None:
            return f"{cause} changed earlier values of the feature {ours.name!r}."
    day = _first_difference(real.decisions, altered.decisions, len(altered.decisions))
    if day is None:
        return None
    (again,) = backtest(task, make_policy(task), span)
    if _first_difference(real.decisions, again.decisions, len(again.decisions)) is not None:
        return "It decides differently on the same data, which could hide a leak. Draw only from the seed."
    return f"{cause} changed the decision of {real.dates[day]}."


def _failed(task: Task, detail: str) -> Checks:
    if task.training_days()[task.test.first + 1 :].any():
        detail += " Training overlaps the test, so scalers and thresholds are fitted on later days."
    return Checks(look_ahead="failed", look_ahead_detail=detail)


def foresight(task: Task, twin: Task, ledger: Ledger) -> str | None:
    """Why a ledger made on `twin`, whose whole test is noise, shows knowledge of later returns."""
    # The first altered day mirrors the real one, so it is left out.
    rows = slice(task.test.first + 1, task.test.last + 1)
    closes = twin.market.last_close[rows]
    # Positions are valued at the close before, or the day's own return would show in its weights.
    values = ledger.weights[2:] * ledger.equity[2:, None] * closes[:-1] / closes[1:]
    positions = np.nan_to_num(values / ledger.equity[1:-1, None])
    if task.execution().fill == "next-close":
        positions = ledger.weights[1:-1]
    if not len(positions):
        return None
    noise, real = (_returns_after_fills(each, rows) for each in (twin, task))
    suspects = {
        "returns that were pure noise. It reads later data.": noise,
        "the real returns, which it was not shown. It has them from elsewhere.": real - real.mean(axis=0),
    }
    for conclusion, returns in suspects.items():
        if (score := _timing_score(positions, returns)) > FORESIGHT_SCORE:
            return f"On altered prices its positions predicted (t = {score:.1f}) {conclusion}"
    return None


def cuts_of(task: Task) -> list[int]:
    """The first decision and two later ones: at month starts if possible, when most strategies trade."""
    dates, (first, last) = task.market.dates, task.test
    rows = np.arange(first + 1, last)
    month_starts = rows[period_starts(dates, "monthly")[rows]]
    later = (month_starts if len(month_starts) >= 3 else rows).tolist()
    return sorted({first, *(later[len(later) * third // 3] for third in (1, 2) if later)})


def _returns_after_fills(task: Task, rows: slice) -> Floats:
    """Log returns from each fill to the next close."""
    closes = task.market.last_close[rows]
    fills = task.market.open[rows][1:] if task.execution().fill == "next-open" else closes[:-1]
    return np.asarray(np.nan_to_num(np.log(closes[1:] / fills)))


def _timing_score(positions: Floats, returns: Floats) -> float:
    """What departures from the usual position earned, as a t score: near normal without foresight.

    The usual position is the mean so far. The mean over the whole window would itself look ahead.
    """
    usual = positions.cumsum(axis=0) / np.arange(1, len(positions) + 1)[:, None]
    earned = np.vecdot(positions - usual, returns)
    spread = np.sqrt(earned @ earned)
    return float(earned.sum() / spread) if spread > 1e-9 else 0


def _first_difference(real: Floats, altered: Floats, rows: int) -> int | None:
    # A ledger's decisions are as wide as its widest, and an ensemble's widest may come after the cut.
    ours, theirs = np.full((2, rows, max(real.shape[1], altered.shape[1])), np.nan)
    ours[:, : real.shape[1]], theirs[:, : altered.shape[1]] = real[:rows], altered[:rows]
    same = np.isclose(ours, theirs, rtol=1e-9, atol=1e-12, equal_nan=True).all(axis=1)
    return None if same.all() else int(same.argmin())
