"""The look-ahead check of a program: it is started again on prices that are noise after a date."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from retest.engine.backtest import backtest
from retest.engine.ledger import Ledger
from retest.engine.lookahead import FORESIGHT_SCORE, cuts_of, foresight
from retest.engine.market.types import Dates, Floats
from retest.engine.task import Task
from retest.errors import BadInput
from retest.records.run import Checks
from retest.runner.programs.outputs import curve_in, decisions_in
from retest.runner.programs.starting import Finished
from retest.strategies.command import Command
from retest.strategies.imported import replay

_UNSEEDED = "It gave another result with the same seed and prices, so it ignores its seed at least in part."


class Track(NamedTuple):
    """A row for each date, which nothing later may change: the decision made then, or the account's value."""

    dates: Dates
    rows: Floats
    ledger: Ledger | None = None

    def departs_from(self, other: "Track", until: np.datetime64) -> np.datetime64 | None:
        """The first date, up to `until`, on which the two differ by more than a printed digit could."""
        count = min(int((self.dates <= until).sum()), len(other.rows))
        same = np.isclose(self.rows[:count], other.rows[:count], rtol=1e-7, atol=1e-9, equal_nan=True)
        return None if same.all() else self.dates[same.all(axis=1).argmin()]


def track_of(task: Task, command: Command, outputs: Mapping[str, bytes]) -> Track:
    """Refuses an output that cannot be read or traded."""
    if command.gives_decisions:
        (ledger,) = backtest(task, replay(task, decisions_in(task, command, outputs)), task.test)
        decisions = np.broadcast_to(ledger.decisions, ledger.weights[1:].shape)
        return Track(ledger.dates[:-1], decisions, ledger)
    curve = curve_in(task, command, outputs)
    return Track(np.asarray(curve.dates), curve.equity[:, None])


def check_program(
    task: Task, command: Command, real: Track, start: Callable[[Task, str], Finished]
) -> Checks:
    """`start` runs it on a task's tables, under a name for that start."""
    if "prices" not in command.placeholders:
        return Checks(look_ahead_detail="The program does not take its prices from retest.")

    def again(on: Task, name: str) -> Track:
        finished = start(on, name)
        if finished.failure:
            raise BadInput(finished.failure)
        return track_of(on, command, finished.outputs)

    dates, cuts = task.market.dates, cuts_of(task)
    try:
        for cut in cuts:
            twin = task.on(task.data.altered_after(cut))
            altered = again(twin, f"after-{cut}")
            if cut == cuts[0] and (leak := _foresight(task, twin, altered)):
                return Checks(look_ahead="failed", look_ahead_detail=leak)
            # Some programs date a return by the day on which it begins, which is no look-ahead.
            until = dates[cut if real.ledger else max(cut - 1, 0)]
            if (day := real.departs_from(altered, until)) is not None:
                if real.departs_from(again(task, "again"), until) is not None:
                    return Checks(look_ahead_detail=_UNSEEDED, flags=("unrepeatable",))
                what = "decision" if real.ledger else "value"
                detail = f"Changing the data after {dates[cut]} changed the {what} of {day}."
                return Checks(look_ahead="failed", look_ahead_detail=detail)
            if cut == cuts[0] and _ignores_prices(real, altered):
                return Checks(look_ahead_detail="Other prices changed nothing, so it may read its own.")
    except BadInput as error:
        return Checks(look_ahead_detail=f"On altered prices it gave no result: {error}")
    detail = f"Nothing earlier changed with the data after each of {', '.join(map(str, dates[cuts]))}."
    return Checks(look_ahead="passed", look_ahead_detail=detail)


def _ignores_prices(real: Track, altered: Track) -> bool:
    """Fixed weights and an account that stays in cash need no prices."""
    varies = np.nanmax(np.abs(np.diff(real.rows, axis=0)), initial=0) > 0
    return bool(varies) and real.departs_from(altered, real.dates[-1]) is None


def _foresight(task: Task, twin: Task, altered: Track) -> str | None:
    """A curve shows no decisions. But beyond what the average asset gives it, noise can give it nothing."""
    if altered.ledger:
        return foresight(task, twin, altered.ledger)
    closes = twin.market.last_close[twin.market.timeline.as_of(altered.dates)]
    with np.errstate(all="ignore"):
        earned, moves = altered.rows[1:, 0] / altered.rows[:-1, 0] - 1, closes[1:] / closes[:-1] - 1
    # The first altered day mirrors the real one, so it is left out.
    earned, market = np.nan_to_num(earned[1:]), np.nan_to_num(moves[1:]).mean(axis=1)
    if len(earned) < 3 or not earned.std() > 0:
        return None
    rest = earned - np.polyfit(market, earned, 1)[0] * market
    # Interest on cash is steady and honest, so a gain must also be large beside the noise itself.
    score = rest.mean() / max(rest.std(ddof=1), 0.1 * np.nanstd(moves)) * np.sqrt(len(rest))
    if score > FORESIGHT_SCORE:
        return f"On prices that were pure noise it gained steadily (t = {score:.1f}). It reads later data."
    return None
