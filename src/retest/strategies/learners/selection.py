"""The choice of a checkpoint, and early stopping, on days that training does not see."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal

from retest.spec.model import Model, key

if TYPE_CHECKING:
    from collections.abc import Sequence

    from retest.engine.market.types import Window
    from retest.engine.market.windows import Span
    from retest.engine.task import Task
    from retest.engine.view import Policy
    from retest.records.training import SelectionRecord
    from retest.strategies.learners.learner import Snapshot

Patience = Annotated[
    int | None, key("Stop a seed after this many checkpoints in a row that are no better.", ge=1, le=10_000)
]


class Selection(Model):
    """Which point of training is tested."""

    checkpoints: int = key(
        "Evenly spaced points of training, of which the best on the setup's validation windows is kept. "
        "1 keeps the last.",
        1,
        ge=1,
        le=10_000,
    )
    metric: Literal["sharpe", "total_return"] = key(
        "What the validation windows' joined returns are scored by, in selection and in tuning.", "sharpe"
    )
    patience: Patience = None


@dataclass
class BestCheckpoint:
    """Of one seed in one stage. Among equal scores the earliest wins."""

    patience: int | None
    taken: list[int] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    snapshot: "Snapshot" = field(default_factory=dict)

    @property
    def best(self) -> int:
        return self.scores.index(max(self.scores))

    @property
    def stopped(self) -> bool:
        return bool(self.patience and self.scores and len(self.scores) - 1 - self.best >= self.patience)

    def offer(self, taken: int, score: float, snapshot: "Snapshot") -> None:
        self.taken.append(taken)
        self.scores.append(score)
        if self.best == len(self.scores) - 1:
            self.snapshot = snapshot

    def record(self) -> "SelectionRecord":
        from retest.records.training import SelectionRecord

        return SelectionRecord(
            checkpoints=tuple(self.taken),
            scores=tuple(float(f"{score:.7g}") for score in self.scores),
            chosen=self.taken[self.best],
            out_of_patience=self.stopped,
        )


def validation_score(
    task: "Task",
    policy: "Policy",
    metric: str,
    windows: "Sequence[Window | Span]" = (),
    testing: bool = False,
) -> float:
    """The metric over the joined returns of `windows`, by default the setup's validation windows."""
    import numpy as np

    from retest.engine.backtest import backtest
    from retest.engine.rates import risk_free_returns
    from retest.stats.curves import Curves
    from retest.stats.metrics import measure

    windows = windows or task.setup.validation
    returns = np.concatenate([backtest(task, policy, each, testing=testing)[0].returns for each in windows])
    # A policy that stays in cash has no Sharpe ratio; it ranks between those that gain and those that lose.
    rate = risk_free_returns(task, windows, testing) if metric == "sharpe" and returns.any() else 0.0
    curves = Curves(returns[None], task.periods_per_year(testing), rate)
    return float(np.nan_to_num(measure(curves, [metric])[metric][0]))
