"""What a kind of learner provides. Selection, refits, tuning, caching and resuming then come with it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import JsonValue

from retest.engine.kind import Kind
from retest.errors import BadInput
from retest.spec.model import key
from retest.strategies.learners.selection import Patience, Selection, validation_score
from retest.strategies.learners.trials import Tuning
from retest.strategies.walk_forward import Refit, WalkForward

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from retest.engine.task import Task
    from retest.engine.view import Policy

Snapshot = dict[str, "NDArray[Any]"]
"""All that a trained strategy needs in order to decide."""
STATISTICS = ("mean", "deviation")
"""A snapshot's entries that scale its inputs. All others belong to the model."""

LearningRate = Annotated[float, key("The optimiser's learning rate.", gt=0)]
BatchSize = Annotated[int, key("Samples in one gradient step.", ge=2, le=2**16)]
HiddenSize = Annotated[int, key("Units in a hidden layer.", ge=1, le=1024)]
Alone = Annotated[int, key("Seeds in one job. This learner trains one at a time.", ge=1, le=1)]

# Rough CPU seconds: for one multiplication and addition in a matrix product; for the fixed costs of a step
# of the environment, of a gradient step, and of starting a job.
PER_PRODUCT, PER_STEP, PER_UPDATE, _PER_JOB = 1.7e-11, 3e-4, 1.3e-3, 2.0


class Retraining(WalkForward):
    """Train again during the test, each time on data known by then."""

    budget: int | None = key(
        "Steps, episodes or epochs at each refit. Default: as many as at first.", None, ge=1, le=10**9
    )
    afresh: bool = key("Start each refit from an untrained model, and not where training ended.", False)


class Stage(NamedTuple):
    """The first training, or one refit."""

    refit: Refit | None
    marks: Sequence[int]
    """The amounts of training, within the stage, at which a checkpoint may be chosen. The last ends it."""
    patience: int | None = None
    scored: bool = False

    @property
    def budget(self) -> int:
        return self.marks[-1]


class Trainer(ABC):
    """Seeds in training. It can be pickled, and how its budget is sliced does not change the result."""

    stride: ClassVar[int] = 1
    """How much of the budget to train between two looks at the clock."""

    @property
    @abstractmethod
    def taken(self) -> int:
        """The steps, episodes or epochs that each seed has really had."""

    @property
    def diverged(self) -> dict[int, str]:
        """The reason, by position among the seeds, for each seed that is of no use."""
        return {}

    @abstractmethod
    def learn(self, amount: int) -> None:
        """Train each seed for this much more."""

    @abstractmethod
    def move_to(self, task: "Task") -> None:
        """From now on, learn from this task's training days."""

    @abstractmethod
    def snapshot(self, index: int) -> Snapshot:
        """One seed's model as it is now."""

    def score(self, task: "Task", settings: "Learner", index: int) -> float:
        """How good a seed is now, on days that it is not trained on. Higher is better."""
        return validation_score(task, settings.policy(task, self.snapshot(index)), settings.metric)


class Learner(Kind):
    """A subclass gives `trainer` and `policy`, and may add to `check` and refine `unit_seconds`."""

    is_learner = True
    unit: ClassVar[str] = "fits"
    """The name of the setting that holds the budget. Without one, the budget is a single fit."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The distributions that it needs beyond retest's own. A run records their versions."""
    pickles: ClassVar[bool] = False
    """Whether a snapshot holds objects of those libraries, which only the same versions can read."""

    cohort: Alone = 1
    walk_forward: Retraining | None = key("Refits during the test.", None)
    tuning: Tuning | None = key("A search over settings, before the seeds are trained.", None)

    @abstractmethod
    def trainer(self, task: "Task", seeds: Sequence[int], device: str) -> Trainer:
        """Untrained seeds, which must learn from `task.cut()` alone."""

    @abstractmethod
    def policy(self, task: "Task", snapshot: Snapshot, seed: int | None = None) -> "Policy":
        """It learns nothing more. Without a `seed`, it decides without randomness."""

    def caution(self, device: str) -> str | None:
        """What `run` should say of the strategy before it trains on this machine's `device`."""
        return None

    def unit_seconds(self, task: "Task") -> tuple[float, float] | None:
        """For one unit of the budget, the CPU seconds of a cohort and of each seed in it, if known."""
        return None

    @property
    def budget(self) -> int:
        """In the learner's own `unit`."""
        return getattr(self, self.unit, 1)

    @property
    def all_libraries(self) -> tuple[str, ...]:
        """With that of its tuning."""
        return self.libraries + (self.tuning.libraries if self.tuning else ())

    @property
    def metric(self) -> str:
        """What validation windows are scored by."""
        return "sharpe"

    @property
    def reads_risk_free(self) -> bool:
        """Whether it measures Sharpe ratios on the validation windows. Each trial of a tuning records one."""
        return bool(self.tuning) or (self.metric == "sharpe" and self.stage(None, self.budget).scored)

    def stage(self, refit: Refit | None, budget: int) -> Stage:
        """By default the end of the budget is tested."""
        return Stage(refit, [budget])

    def stages(self, task: "Task") -> list[Stage]:
        """The first training, then each refit."""
        first, plan = self.stage(None, self.budget), self.walk_forward
        if plan is None:
            return [first]
        return [first, *(self.stage(refit, plan.budget or self.budget) for refit in plan.refits(task))]

    def changed(self, values: Mapping[str, JsonValue]) -> Self:
        """With these settings replaced."""
        return self.model_validate(self.to_json() | dict(values))

    def check(self, task: "Task") -> None:
        if self.tuning:
            self.tuning.check(self, f"Strategy {task.name!r}")
            require_validation(task, "tuning")
        if self.walk_forward and self.walk_forward.budget and self.unit not in type(self).model_fields:
            raise BadInput(f"Strategy {task.name!r} is fitted in one go. Remove `walk_forward.budget`.")
        task.training_spans()
        self.stages(task)
        if self.reads_risk_free and task.setup.validation:
            from retest.engine.rates import risk_free_returns

            risk_free_returns(task, task.setup.validation, testing=False)

    def training_seconds(self, task: "Task", seeds: int) -> float | None:
        """About how long this many seeds take on one core, tuning aside."""
        seconds, cohorts = 0.0, -(-seeds // self.cohort)
        for refit, marks, *_ in self.stages(task):
            unit = self.unit_seconds(task.trained_on(refit.start, refit.end) if refit else task)
            if unit is None:
                return None
            seconds += marks[-1] * (cohorts * unit[0] + seeds * unit[1])
        return cohorts * _PER_JOB + seconds

    def tuning_seconds(self, task: "Task") -> float | None:
        """About how long all trials take on one core."""
        if self.tuning is None:
            return 0
        once = self.changed({"walk_forward": None}).training_seconds(task, len(self.tuning.seeds))
        return once and once * self.tuning.count


class ReinforcementLearner(Learner):
    """One that acts in the environment, and whose checkpoints are chosen on the validation windows."""

    acts = True
    selection: Selection = key("Which point of training is tested.", Selection())

    @property
    def metric(self) -> str:
        return self.selection.metric

    def stage(self, refit: Refit | None, budget: int) -> Stage:
        # The validation windows lie before the days that a refit adds, so they cannot judge it.
        count = 1 if refit else self.selection.checkpoints
        marks = sorted({-(-budget * point // count) for point in range(1, count + 1)})
        return Stage(refit, marks, self.selection.patience, scored=count > 1)

    def check(self, task: "Task") -> None:
        checkpoints, patience = self.selection.checkpoints, self.selection.patience or 0
        super().check(task)
        if checkpoints > 1:
            require_validation(task, "the choice of a checkpoint")
        if patience >= checkpoints:
            raise BadInput(
                f"Strategy {task.name!r}: a patience of {patience} cannot run out in {checkpoints} "
                "checkpoints. Raise `selection.checkpoints`, or remove `patience`."
            )


class SupervisedLearner(Learner):
    """One that passes over the training days in epochs, and keeps the one with the least held-out loss."""

    unit = "epochs"
    libraries = ("torch",)
    learning_rate: LearningRate = 1e-3
    holdout: float = key(
        "The last share of the training days, which is not trained on and chooses the epoch by its loss. "
        "0 uses the setup's validation windows instead.",
        0.1,
        ge=0,
        le=0.5,
    )
    patience: Patience = None

    @property
    def reads_risk_free(self) -> bool:
        return bool(self.tuning)

    def stage(self, refit: Refit | None, budget: int) -> Stage:
        return Stage(refit, range(1, budget + 1), self.patience, scored=True)

    def check(self, task: "Task") -> None:
        super().check(task)
        if not self.holdout:
            require_validation(task, "the choice of an epoch, since its `holdout` is 0")


def require_validation(task: "Task", purpose: str) -> None:
    """Refuse a setup without validation windows."""
    if not task.setup.validation:
        raise BadInput(
            f"Strategy {task.name!r} needs held-out days for {purpose}. Add `validation` to its setup."
        )
