"""A network that outputs weights, trained on the portfolio's own result (Zhang, Zohren and Roberts, 2020)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from retest.base.limits import MAX_FEATURE_CELLS
from retest.engine.market.types import Bools, Floats, Floats32, Ints
from retest.errors import BadInput
from retest.spec.model import key
from retest.strategies.learners.examples import known_to, later_ratios, leading_to, split
from retest.strategies.learners.learner import (
    PER_PRODUCT,
    PER_UPDATE,
    BatchSize,
    HiddenSize,
    Snapshot,
    Stage,
    SupervisedLearner,
    Trainer,
)
from retest.strategies.walk_forward import Refit

if TYPE_CHECKING:
    from retest.engine.task import Task
    from retest.engine.view import Policy


class Windows:
    """What the network reads: for each day, its last `window` days × every asset's features."""

    def __init__(self, task: "Task", window: int) -> None:
        from retest.engine.observation import History

        shape = task.market.close.shape
        features = [replace(each, values=np.broadcast_to(each.values, shape)) for each in task.features]
        self._history, self.width = History(task.market, features, window), shape[1] * len(features)

    def at(self, days: Ints) -> Floats32:
        """Days × window × width."""
        by_day = self._history.at(days).transpose(0, 2, 1, 3)
        return np.ascontiguousarray(by_day).reshape(*by_day.shape[:2], self.width)


class TrainingDays(NamedTuple):
    """Each array has a row for each day of `task`."""

    task: "Task"
    returns: Floats
    """From the day's fill to the next day's; 0 where unknown."""
    scales: Floats
    """What a weight is multiplied by."""
    fitted: Ints
    held_out: Ints


class Direct(SupervisedLearner):
    """An LSTM or MLP whose output is the portfolio, trained by the gradient of its Sharpe ratio or return.

    Weights are a softmax over the tradable assets. With `short`, they are tanh outputs scaled so that their
    absolute values sum to one.
    """

    epochs: int = key("The most passes over the training days.", 100, ge=1, le=10_000)
    cohort: int = key("Seeds trained together.", 10, ge=1, le=200)
    network: Literal["lstm", "mlp"] = key("What reads the window.", "lstm")
    window: int = key("Days of features behind each decision.", 50, ge=1, le=1000)
    hidden_size: HiddenSize = 64
    layers: int = key("Hidden layers.", 1, ge=1, le=8)
    batch_size: BatchSize = 64
    batches: Literal["consecutive", "shuffled"] = key("The days of one batch.", "consecutive")
    objective: Literal["sharpe", "return"] = key(
        "A batch's mean return over its deviation, or the mean alone.", "sharpe"
    )
    costs: bool = key("Take the fee and slippage on each change of position off those returns.", False)
    scaled: bool = key("Train on positions after the `volatility_target` by asset, not before.", False)
    holdout_days: Literal["last", "random"] = key("Which days `holdout` takes.", "last")
    keep: Literal["best", "last"] = key("The epoch that is tested.", "best")

    def stage(self, refit: Refit | None, budget: int) -> Stage:
        return super().stage(refit, budget) if self.keep == "best" else Stage(refit, [budget])

    def check(self, task: "Task") -> None:
        super().check(task)
        execution, features = task.execution(testing=False), len(task.features)
        size = task.market.close.size * features * self.window
        problems = {
            "it has nothing to read. List `features` in its setup.": not features,
            'costs arise between one day and the next. Use batches = "consecutive", and the "last" days as '
            "`holdout_days`.": self.costs and (self.batches != "consecutive" or self.holdout_days != "last"),
            "`patience` has no effect when the last epoch is kept.": self.patience and self.keep == "last",
            "`holdout_days` has no effect without a `holdout`.": self.holdout_days != "last"
            and not self.holdout,
            "`scaled` needs a `volatility_target` in `execution` that scales each asset.": (
                self.scaled
                and (not execution.volatility_target or execution.volatility_scaling == "portfolio")
            ),
            "one asset, fully invested, leaves nothing to learn. Add assets, or allow `short`.": (
                len(task.market.tickers) == 1 and not execution.short
            ),
            "it learns to go short, which its test forbids. Remove `short` from `test_execution`.": (
                execution.short and not task.execution().short
            ),
            f"its windows hold {size:,} values; the limit is {MAX_FEATURE_CELLS:,}. Shorten `window`.": (
                size > MAX_FEATURE_CELLS
            ),
        }
        for problem in filter(problems.get, problems):
            raise BadInput(f"Strategy {task.name!r}: {problem}")
        self.days_of(task)

    def days_of(self, task: "Task") -> TrainingDays:
        """No fitted day's return reaches past the training days, or into those that are held out."""
        known, execution = known_to(task, not self.holdout), task.execution(testing=False)
        returns = later_ratios(known.market, execution.fill) - 1
        # A window that begins before the features do would be mostly zeros.
        seen = np.all([np.isfinite(each.values).any(axis=1) for each in known.features], axis=0).cumsum()
        usable: Bools = (seen >= self.window) & (known.market.tradable & np.isfinite(returns)).any(axis=1)
        fitted, held_out = (
            np.flatnonzero(usable & leading_to(days, 1 + (execution.fill != "close")))
            for days in split(known, self.holdout)
        )
        if min(len(fitted), len(held_out)) < 2:
            raise BadInput(
                f"Strategy {task.name!r} has {len(fitted)} days to fit and {len(held_out)} held out. "
                "Widen `train`, or change `holdout` or `window`."
            )
        target = known.broker(1, testing=False).quotes.volatility if self.scaled else None
        scales = target.scales if target else np.ones_like(returns)
        return TrainingDays(known, np.nan_to_num(returns), scales, fitted, held_out)

    def trainer(self, task: "Task", seeds: Sequence[int], device: str) -> Trainer:
        from retest.strategies.learners.neural.direct import DirectTrainer

        return DirectTrainer(task, self, seeds, device)

    def policy(self, task: "Task", snapshot: Snapshot, seed: int | None = None) -> "Policy":
        from retest.strategies.learners.neural.direct import DirectPolicy

        return DirectPolicy(task, self, snapshot)

    def unit_seconds(self, task: "Task") -> tuple[float, float]:
        days, size = int(task.training_days().sum()), self.hidden_size
        width = len(task.market.tickers) * len(task.data.listed_features)
        deeper = (self.layers - 1) * size
        recurrent = 4 * self.window * (width + size + 2 * deeper)
        weights = size * (recurrent if self.network == "lstm" else self.window * width + deeper)
        return days / self.batch_size * PER_UPDATE / 2, days * weights * 3 * PER_PRODUCT
