"""Does a strategy use anything from after its decision?

The data after a date is replaced by noise, and the strategy runs again. Two things give a leak away:
a feature or decision up to that date changes, or later positions predict returns that nothing in the
noise could predict, be they the noise's own or the real ones.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from retest.engine.altered import altered_after
from retest.engine.backtest import backtest
from retest.engine.ledger import Ledger
from retest.engine.task import Task
from retest.engine.view import Strategy
from retest.market.types import Floats
from retest.market.windows import period_starts, span_of

MakeStrategy = Callable[[Task], Strategy]

# Without foresight, a score above this has a chance of under one in ten million.
_FORESIGHT_SCORE = 6


class Finding(NamedTuple):
    status: str
    """passed, failed or not-checked."""
    detail: str


class LookAheadCheck:
    """Keeps its altered markets, so that further seeds cost only their backtests."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._first, self._last = span_of(task.market.dates, task.setup["test"])

    @cached_property
    def _twins(self) -> dict[int, Task]:
        """By the last unaltered row: the first decision, then month starts, when most strategies trade."""
        task, dates = self._task, self._task.market.dates
        rows = np.arange(self._first + 1, self._last)
        month_starts = rows[period_starts(dates, "monthly")[rows]]
        rows = month_starts if len(month_starts) >= 3 else rows
        cuts = [self._first, *([rows[len(rows) // 3], rows[2 * len(rows) // 3]] if len(rows) else [])]
        # In the last twin the data also stops, which shows up any use of which assets survive.
        stops = {cut: dates[cut + 1] if cut == cuts[-1] != self._first else None for cut in cuts}
        return {
            int(cut): task.on(altered_after(task.tables, dates[cut], int(cut), stop))
            for cut, stop in stops.items()
        }

    def run(self, make_strategy: MakeStrategy, real: Ledger) -> Finding:
        """`real` is the strategy's ledger on the unaltered test window."""
        for cut, twin in self._twins.items():
            if leak := self._changes_before(cut, twin, make_strategy, real):
                return self._failed(leak)
        try:
            # The first twin is noise throughout the test.
            twin = self._twins[self._first]
            leak = self._foresight(twin, self._backtest(twin, make_strategy, self._last))
        except Exception as error:
            return Finding("not-checked", f"It could not run to the end on altered prices: {error!r}.")
        cuts = ", ".join(str(self._task.market.dates[cut]) for cut in self._twins)
        passed = Finding("passed", f"No earlier decision changed with the data after each of {cuts}.")
        return self._failed(leak) if leak else passed

    def _changes_before(self, cut: int, twin: Task, make_strategy: MakeStrategy, real: Ledger) -> str | None:
        cause = f"Changing the data after {twin.market.dates[cut]}"
        try:
            altered = self._backtest(twin, make_strategy, cut + 1)
        except Exception as error:
            # It ran through these very days on the real data.
            return f"{cause} made it fail by that day: {error!r}."
        for ours, theirs in zip(self._task.used_features, twin.used_features, strict=False):
            if _first_difference(ours.values, theirs.values, cut + 1) is not None:
                return f"{cause} changed earlier values of the feature {ours.name!r}."
        day = _first_difference(real.decisions, altered.decisions, len(altered.decisions))
        if day is None:
            return None
        again = self._backtest(self._task, make_strategy, cut + 1)
        if _first_difference(real.decisions, again.decisions, len(again.decisions)) is not None:
            return (
                "It decides differently on the same data, which could hide a leak. Draw only from the seed."
            )
        return f"{cause} changed the decision of {real.dates[day]}."

    def _backtest(self, task: Task, make_strategy: MakeStrategy, end: int) -> Ledger:
        window = (task.setup["test"][0], str(task.market.dates[end]))
        return backtest(task, make_strategy(task), window)[0]

    def _failed(self, detail: str) -> Finding:
        if self._task.training_days()[self._first + 1 :].any():
            detail += " Training overlaps the test, so scalers and thresholds are fitted on later days."
        return Finding("failed", detail)

    def _foresight(self, twin: Task, ledger: Ledger) -> str | None:
        # The first altered day mirrors the real one, so it is left out.
        rows = slice(self._first + 1, self._last + 1)
        closes = twin.market.last_close[rows]
        # Positions are valued at the close before, or the day's own return would show in its weights.
        values = ledger.weights[2:] * ledger.equity[2:, None] * closes[:-1] / closes[1:]
        positions = np.nan_to_num(values / ledger.equity[1:-1, None])
        if not len(positions):
            return None
        noise, real = (_returns_after_fills(task, rows) for task in (twin, self._task))
        suspects = {
            "returns that were pure noise. It reads later data.": noise,
            "the real returns, which it was not shown. It has them from elsewhere.": real - real.mean(axis=0),
        }
        for conclusion, returns in suspects.items():
            if (score := _timing_score(positions, returns)) > _FORESIGHT_SCORE:
                return f"On altered prices its positions predicted (t = {score:.1f}) {conclusion}"
        return None


def _returns_after_fills(task: Task, rows: slice) -> Floats:
    """Log returns from each fill to the next close."""
    closes = task.market.last_close[rows]
    fills = task.market.open[rows][1:] if task.execution()["fill"] == "next-open" else closes[:-1]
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
    same = np.isclose(real[:rows], altered[:rows], rtol=1e-9, atol=1e-12, equal_nan=True).all(axis=1)
    return None if same.all() else int(same.argmin())
