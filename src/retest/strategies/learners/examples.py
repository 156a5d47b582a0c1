"""What supervised learners share: the returns after each decision, held-out days, and batches of days."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from retest.engine.market.types import Bools, Floats, Ints
from retest.engine.market.windows import days_in

if TYPE_CHECKING:
    from retest.engine.market.prices import Market
    from retest.engine.task import Task


def known_to(task: "Task", validated: bool) -> "Task":
    """The task without the days after its training and, if it is `validated`, its validation windows."""
    ends = [task.training_window[1], *(end for _, end in task.setup.validation if validated)]
    return task.cut(max(ends, key=str))


def later_ratios(market: "Market", fill: str, horizon: int = 1) -> Floats:
    """Days × assets: the price `horizon` days after each decision's fill, over the fill's. NaN if missing."""
    prices, delay = market.open if fill == "next-open" else market.close, int(fill != "close")
    ratios = np.full(prices.shape, np.nan)
    ratios[: -horizon - delay] = prices[horizon + delay :] / prices[delay:-horizon]
    return ratios


def leading_to(days: Bools, reach: int) -> Bools:
    """The days whose next `reach` days all lie within `days`, so that no target overlaps other days."""
    outside = np.r_[~days, np.ones(reach, dtype=bool)].cumsum()
    return np.asarray(outside[reach:] == outside[:-reach])


def split(task: "Task", holdout: float) -> tuple[Bools, Bools]:
    """The days whose returns are fitted, and those whose returns choose the epoch."""
    training = task.training_days()
    if not holdout:
        return training, np.any([days_in(task.market.dates, each) for each in task.setup.validation], axis=0)
    early = training.cumsum() <= round(training.sum() * (1 - holdout))
    return training & early, training & ~early


class ByDay:
    """A model's outputs, made `at_once` days ahead. No day's output may depend on another's."""

    def __init__(self, task: "Task", at_once: int, every: int = 1) -> None:
        self._end, self._at_once, self._every = len(task.market.dates), at_once, every
        self._made: dict[int, Floats] = {}

    def get(self, day: int, make: Callable[[Ints], Floats]) -> Floats:
        """`make` gives one row for each of a batch of days."""
        if day not in self._made:
            days = np.arange(day, self._end, self._every)[: self._at_once]
            self._made = dict(zip(days.tolist(), make(days), strict=True))
        return self._made[day]
