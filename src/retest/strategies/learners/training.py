"""The course of training that every learner follows."""

from collections.abc import Callable, Sequence
from pathlib import Path

from retest.engine.backtest import backtest
from retest.engine.market.windows import Span
from retest.engine.task import Task
from retest.engine.view import Policy
from retest.records.training import TrainingRecord
from retest.strategies.learners.checkpoint import Checkpoint
from retest.strategies.learners.learner import Learner
from retest.strategies.learners.policy import Trained, pack
from retest.strategies.learners.selection import BestCheckpoint

_PROBE_DAYS = 252


def train(
    task: Task,
    settings: Learner,
    seeds: Sequence[int],
    *,
    device: str = "cpu",
    checkpoint: Path | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> list[Trained]:
    """One result for each seed. They train in cohorts of the size that the settings give.

    The same call goes on from `checkpoint`, to the same result; removing the file is left to the caller.
    `progress` is told the fraction done, also after each save, and may raise to stop the training.
    """
    settings.check(task)
    if task.market.exit_after != task.execution(testing=False).exit_after:
        # Checkpoints are scored on this market, and setups that differ only in the test share the result.
        task = task.cut(task.market.dates[-1])
    saved = Checkpoint(checkpoint, [task.strategy.kind, settings.to_json(), list(seeds), device])
    results: list[Trained]
    results, course = saved.load() or ([], None)
    while len(results) < len(seeds):
        cohort = seeds[len(results) : len(results) + settings.cohort]
        course = course or Course(task, settings, cohort, device)
        while not course.finished:
            course.advance(task)
            saved.save_if_due((results, course))
            progress((len(results) + len(cohort) * course.fraction) / len(seeds))
        results += [course.result(task, index) for index in range(len(cohort))]
        course = None
    return results


class Course:
    """One cohort on its way through the stages. No seed's result depends on how the others fare."""

    def __init__(self, task: Task, settings: Learner, seeds: Sequence[int], device: str) -> None:
        self._settings, self._seeds, self._device = settings, seeds, device
        self._afresh = bool(settings.walk_forward and settings.walk_forward.afresh)
        self._stages = settings.stages(task)
        self._trainer = settings.trainer(task, seeds, device)
        self._initial = [self._trainer.snapshot(index) for index in range(len(seeds))]
        self._best = [[BestCheckpoint(stage.patience) for stage in self._stages] for _ in seeds]
        self._failures: dict[int, str] = {}
        self._stage = 0
        self._done = 0

    @property
    def finished(self) -> bool:
        return self._stage == len(self._stages)

    @property
    def fraction(self) -> float:
        budgets = [stage.budget for stage in self._stages]
        return (sum(budgets[: self._stage]) + self._done) / sum(budgets)

    def advance(self, task: Task) -> None:
        """Train a little, but never past the next point at which seeds are scored."""
        stage = self._stages[self._stage]
        if self._done == 0 and stage.refit:
            later = task.trained_on(stage.refit.start, stage.refit.end)
            if self._afresh:
                # The budget is a setting too, since exploration may decay over it.
                budget = {self._settings.unit: stage.budget} if stage.budget != self._settings.budget else {}
                self._trainer = self._settings.changed(budget).trainer(later, self._seeds, self._device)
            else:
                self._trainer.move_to(later)
        mark = next(mark for mark in stage.marks if mark > self._done)
        amount = min(self._trainer.stride, mark - self._done)
        self._trainer.learn(amount)
        self._done += amount
        if self._done == mark:
            self._offer_checkpoints(task)
        if len(self._failures) == len(self._seeds):
            self._stage, self._done = len(self._stages), 0
        elif self._done == stage.budget or not self._in_training():
            self._stage, self._done = self._stage + 1, 0

    def _in_training(self) -> list[int]:
        """Patience does not end a stage from whose end the next one goes on."""
        stage = self._stage if self._afresh else -1
        return [
            index
            for index, best in enumerate(self._best)
            if index not in self._failures and not best[stage].stopped
        ]

    def _offer_checkpoints(self, task: Task) -> None:
        trainer, diverged = self._trainer, self._trainer.diverged
        for index in self._in_training():
            best = self._best[index][self._stage]
            if index in diverged:
                self._failures[index] = diverged[index]
            elif not best.stopped and trainer.taken not in best.taken:
                score = trainer.score(task, self._settings, index) if self._stages[self._stage].scored else 0
                best.offer(trainer.taken, score, trainer.snapshot(index))

    def result(self, task: Task, index: int) -> Trained:
        if index in self._failures:
            return Trained(self._seeds[index], failure=self._failures[index])
        first, *later = best = self._best[index]
        days = [stage.refit.day for stage in self._stages if stage.refit]
        spent = sum(each.taken[-1] for each in (best if self._afresh else best[-1:]))
        record = TrainingRecord(
            cohort=len(self._seeds),
            input_dependence=_input_dependence(task, self._settings.policy(task, first.snapshot)),
            selection=first.record() if self._stages[0].scored else None,
            refits={str(day): each.taken[each.best] for day, each in zip(days, later, strict=True)},
            **{self._settings.unit: spent},
        )
        policy = pack(self._initial[index], [each.snapshot for each in best], days)
        return Trained(self._seeds[index], policy, record)


def _input_dependence(task: Task, policy: Policy) -> float:
    """How much the decisions vary over the last training days; 0 if the policy ignores what it sees."""
    first, last = max(
        reversed(task.training_spans()), key=lambda span: min(span.last - span.first, _PROBE_DAYS)
    )
    (ledger,) = backtest(task, policy, Span(max(first, last - _PROBE_DAYS), last), testing=False)
    return round(task.decision_spread(ledger.decisions), 6)
