"""The inputs and targets of the LSTM forecaster."""

from dataclasses import dataclass

import numpy as np

from retest.engine.market.features import MOVING_SCALES
from retest.engine.market.types import Floats, Floats32, Ints
from retest.engine.task import Task
from retest.errors import BadInput
from retest.strategies.learners.examples import known_to, later_ratios, leading_to, split
from retest.strategies.learners.learner import Snapshot
from retest.strategies.learners.lstm import LSTM

_CLIP = 10


class Inputs:
    """Which features the forecaster reads, and how."""

    def __init__(self, task: Task, settings: LSTM) -> None:
        # Not by name unless asked, since a column has the same name at each of its lags.
        self.features = [*map(task.feature, settings.features)] if settings.features else task.features
        self._close, self.relative, self.window = (
            task.market.close,
            settings.relative_to_close,
            settings.window,
        )
        place = f"Strategy {task.name!r}"
        if not self.features:
            raise BadInput(f"{place} has nothing to forecast from. List `features` in its setup.")
        if unread := sorted({*self.relative} - {feature.name for feature in self.features}):
            raise BadInput(
                f"{place}: `relative_to_close` lists {unread[0]!r}, which it does not read. Drop it."
            )
        for feature in self.features:
            if feature.scale in MOVING_SCALES or (feature.name in self.relative and feature.scale != "none"):
                raise BadInput(
                    f"{place} scales its own inputs, but {feature.name!r} has scale {feature.scale!r}. "
                    'Give it scale = "none".'
                )

    def raw(self, days: slice) -> Floats:
        """Days × assets × features."""
        close = self._close[days]
        columns = [each.values[days] / (close if each.name in self.relative else 1) for each in self.features]
        return np.stack([np.broadcast_to(column, close.shape) for column in columns], axis=-1)

    def scaled(self, raw: Floats, statistics: Snapshot) -> Floats32:
        """Standardised, with 0 for what is unknown, after enough such days to fill the first day's window."""
        scores = (raw - statistics["mean"]) / statistics["deviation"]
        known = np.nan_to_num(scores.clip(-_CLIP, _CLIP)).astype(np.float32)
        return np.pad(known, ((self.window - 1, 0), (0, 0), (0, 0)))


@dataclass(frozen=True)
class Examples:
    """Windows are cut batch by batch, so that memory does not grow with their length."""

    inputs: Floats32
    """From `Inputs.scaled`."""
    ratios: Floats
    """Days × assets: the later price over the earlier one, which is what a day's forecast is of."""
    window: int
    fitted: Ints
    """Pairs of day and asset."""
    held_out: Ints
    statistics: Snapshot

    def batch(self, pairs: Ints) -> tuple[Floats32, Floats32]:
        days, assets = pairs.T
        windows = self.inputs[days[:, None] + np.arange(self.window), assets[:, None]]
        return windows, self.ratios[days, assets].astype(np.float32)


def examples_of(task: Task, settings: LSTM, statistics: Snapshot | None = None) -> Examples:
    """Without `statistics`, inputs are standardised by those of the examples that are fitted."""
    known, delay = known_to(task, not settings.holdout), int(settings.target == "open-to-open")
    market, inputs = known.market, Inputs(known, settings)
    raw = inputs.raw(slice(None))
    ratios = later_ratios(market, "next-open" if delay else "close")
    usable = market.tradable & np.isfinite(ratios)
    fitted, held_out = (
        np.argwhere(usable & leading_to(days, 1 + delay)[:, None]) for days in split(known, settings.holdout)
    )
    if not (len(fitted) and len(held_out)):
        raise BadInput(
            f"Strategy {task.name!r} has {len(fitted)} returns to fit and {len(held_out)} "
            "held out. Widen `train`, or change `holdout` or `target`."
        )
    if statistics is None:
        seen = np.ma.masked_invalid(raw[fitted[:, 0], fitted[:, 1]])
        statistics = {"mean": seen.mean(axis=0).filled(0), "deviation": seen.std(axis=0).filled(1) + 1e-12}
    return Examples(inputs.scaled(raw, statistics), ratios, inputs.window, fitted, held_out, statistics)
