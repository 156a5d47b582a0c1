"""Decisions made elsewhere, traded by our engine: weights, signals, share positions or scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from retest.engine.kind import Kind
from retest.engine.market.prices import dividend_factors
from retest.engine.market.types import Dates, Floats, Ints
from retest.engine.view import Decision, Policy, Positions, View
from retest.errors import BadInput
from retest.spec.model import Effect, key
from retest.spec.schema import suggestion
from retest.spec.system import Execution, ExecutionChanges
from retest.strategies.ranking import Ranking

if TYPE_CHECKING:
    from retest.engine.task import Task
    from retest.inputs.readers.decisions import DecisionKind

DECIDED = {
    "same-close": "A row dated D was decided at D's close, and is held from then on.",
    "previous-close": "A row dated D was decided at the close before D, and is held during D.",
}

_SLACK_DAYS = 5
# Positions that never use this share of the default capital were surely sized for another.
_LEAST_INVESTED = 0.5


@dataclass(frozen=True)
class Decisions:
    """A table of dates × tickers, NaN where nothing is said. A signal is 1 (buy), -1 (sell) or 0 (hold)."""

    kind: "DecisionKind"
    frame: pd.DataFrame
    decided: str
    """A key of `DECIDED`."""


class TradesDecisions(Kind):
    """How signals and scores become positions."""

    reads_features = False
    rule: Ranking | None = key("How scores are traded.", None)
    sell: Literal["flat", "short"] = key(
        "Whether a sell signal closes the position (`flat`) or goes `short`.", "flat", affects=Effect.TESTING
    )
    hold: Literal["keep", "flat"] = key(
        "Whether a hold signal keeps the position, or means none until the next signal (`flat`).",
        "keep",
        affects=Effect.TESTING,
    )

    @property
    def needs(self) -> ExecutionChanges:
        return ({"short": True} if self.sell == "short" else {}) | (self.rule.needs if self.rule else {})


class MadeElsewhere(TradesDecisions):
    """Curves, metrics or decisions that `retest import` brings in."""

    is_imported = True


def require_sales(task: "Task", frame: pd.DataFrame, file: object) -> None:
    """Refuse signals from `read_decisions` whose 0 may mean a sale, and would be traded as a hold."""
    if frame.attrs["on_or_off"] and getattr(task.kind, "hold", "keep") == "keep":
        raise BadInput(
            f"{file}: has only 1 and 0, so nothing would ever be sold. If 0 means out of the market, "
            f'give {task.name!r} settings = {{ hold = "flat" }} and amend; if not, write buy and hold.'
        )


def replay(task: "Task", decisions: Decisions, delay: int = 0) -> Policy:
    """Trade each row `delay` closes after it was decided, as the strategy's settings say.

    A close without a row holds. The test opens with the latest row decided by then. A `cash` column is
    ignored: cash is what the rest leave.
    """
    settings = task.kind if isinstance(task.kind, TradesDecisions) else MadeElsewhere()
    frame = _by_ticker(decisions, task.market.tickers)
    days = _decision_rows(task, decisions, frame.index.to_numpy("datetime64[s]"))
    by_day = dict(zip(np.maximum(days + delay, task.test.first).tolist(), range(len(days)), strict=True))
    values = frame.to_numpy(float)
    if decisions.kind == "signals":
        values = _signalled_weights(frame, settings, sum(map(bool, frame.count())))
    elif decisions.kind != "scores":
        values = np.nan_to_num(values)

    def row_at(view: View) -> Floats | None:
        return values[by_day[view.day]] if view.day in by_day else None

    if decisions.kind == "scores":
        if settings.rule is None:
            raise BadInput(
                f"The plan does not say how {task.name!r} trades its scores. Give it settings such as "
                '{ rule = { top = 10 } } or { rule = { quantile = 0.1, side = "long-short" } }, and amend.'
            )
        return settings.rule.trading(row_at)
    if decisions.kind == "positions":
        return _HoldingShares(task, row_at, values, days, strict=not delay)
    return _Replay(row_at, only_changes=decisions.kind == "signals" and settings.hold == "keep")


class _Replay:
    def __init__(self, row_at: Callable[[View], Floats | None], only_changes: bool) -> None:
        self._row_at, self._only_changes, self._last = row_at, only_changes, np.empty(0)

    def decide(self, view: View) -> Decision:
        row = self._row_at(view)
        if row is None or (self._only_changes and np.array_equal(row, self._last)):
            return None
        self._last = row
        return row


class _HoldingShares:
    """Shares are counted at quoted prices, and the account's at prices adjusted for dividends."""

    def __init__(
        self, task: "Task", row_at: Callable[[View], Floats | None], shares: Floats, days: Ints, strict: bool
    ) -> None:
        self._row_at, self._strict, self._last = row_at, strict, np.full(shares.shape[1], np.nan)
        self._factors = dividend_factors(task.tables, task.setup)
        rows = days.clip(*task.test)
        peak = np.nansum(np.abs(shares) * task.market.last_close[rows] / self._factors[rows], axis=1).max()
        capital = task.execution().capital
        stated = capital != Execution().capital or "capital" in task.strategy.execution
        if not stated and 0 < peak < _LEAST_INVESTED * capital:
            raise BadInput(
                f"These positions are never worth more than {peak:,.0f}, and the account starts with the "
                f"default {capital:,.0f}. Put their `capital` in the strategy's `execution`, and amend."
            )

    def decide(self, view: View) -> Decision:
        row = self._row_at(view)
        if row is None or np.array_equal(row, self._last):
            return None
        changed, self._last = row != self._last, row
        return Positions(np.where(changed, row / self._factors[view.day], np.nan), must_fit=self._strict)


def _signalled_weights(signals: pd.DataFrame, settings: TradesDecisions, assets: int) -> Floats:
    """Each asset that has any signal gets an equal part of the account, long, short or in cash."""
    if not (signals.isin([-1, 0, 1]) | signals.isna()).all(axis=None):
        raise BadInput(
            "A signal is buy (1), sell (-1) or hold (0). Import other numbers as scores or weights."
        )
    sides = (signals.mask(signals == 0).ffill() if settings.hold == "keep" else signals).fillna(0)
    return np.asarray(sides.to_numpy(float).clip(min=-1 if settings.sell == "short" else 0) / assets)


def _decision_rows(task: "Task", decisions: Decisions, stamps: Dates) -> Ints:
    """The close of the market at which each row is acted on."""
    timeline, (first, last) = task.market.timeline, task.test
    if decisions.decided not in DECIDED:
        raise BadInput(f"--decided {decisions.decided!r} is not known. Choose from: {', '.join(DECIDED)}.")
    dated_by_day = (stamps == stamps.astype("datetime64[D]")).all()
    if decisions.decided == "previous-close":
        own = timeline.days if dated_by_day or not timeline.within_day else timeline.stamps
        days = np.searchsorted(own, stamps.astype(own.dtype)) - 1
    elif task.execution().fill == "close":
        # A row from a day when the market was shut cannot have the close before it.
        days = timeline.next_fill(stamps, same_close=True)
    else:
        days = timeline.as_of(stamps)
    # Neither end of the test may be much further from a row than rows are from each other.
    slack = _SLACK_DAYS + (np.diff(days).max() if len(days) > 1 else 0)
    if days[0] > first + slack or days[0] >= last or (days[-1] + slack < last and len(days) > 1):
        start, end = stamps[[0, -1]].astype(timeline.stamps.dtype)
        raise BadInput(
            f"The {decisions.kind} run from {start} to {end}, but the test decides from "
            f"{timeline.stamps[first]} to {timeline.stamps[last - 1]}. Give {decisions.kind} for all of it, "
            "with a row at each end even if nothing changes, or shorten the setup's `test`."
        )
    return days


def _by_ticker(decisions: Decisions, tickers: tuple[str, ...]) -> pd.DataFrame:
    spelled = {ticker.lower(): ticker for ticker in tickers}
    frame = decisions.frame.rename(
        columns=lambda name: name if name in tickers else spelled.get(str(name).lower(), name)
    )
    if unknown := [str(name) for name in frame if name not in tickers and str(name).lower() != "cash"]:
        raise BadInput(
            f"The {decisions.kind} name {', '.join(unknown[:10])}, for which the setup has no prices. "
            f"{suggestion(unknown[0], tickers)} Or add the prices."
        )
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise BadInput(f"The {decisions.kind} name {twice} twice, in different case. Keep one spelling.")
    frame = frame.dropna(how="all").reindex(columns=list(tickers)).sort_index()
    if frame.isna().all(axis=None):
        raise BadInput(f"There are no {decisions.kind} for any of the setup's assets.")
    return frame
