"""The three kinds of work, as the lab sees them: what to send to a worker, and what to keep of its answer."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from retest.evidence import store
from retest.evidence.run import Run, RunKey
from retest.files import Json, write_atomically
from retest.lab import Lab
from retest.runner import testing, training
from retest.runner.inputs import Subject
from retest.runner.policies import Policy, PolicyShelf


@dataclass(eq=False)
class Work(ABC):
    label: str
    seconds: float
    """A rough estimate, on one core."""
    subject: Subject
    gives_evidence = False

    def is_ready(self) -> bool:
        return True

    def fraction(self) -> float:
        return 0.0

    @abstractmethod
    def job(self, share_disk: bool) -> Callable[[], Any]:
        """What a worker calls."""

    @abstractmethod
    def finish(self, result: Any) -> bool:
        """Keep the job's result. False if the work needs another turn."""


@dataclass(eq=False)
class Tuning(Work):
    shelf: PolicyShelf
    device: str
    folder: Path

    def job(self, share_disk: bool) -> Callable[[], Json]:
        return partial(training.tune, self.subject, self.device, self.folder if share_disk else None)

    def finish(self, result: Json) -> bool:
        self.shelf.put_tuning(result)
        shutil.rmtree(self.folder, ignore_errors=True)
        return True


@dataclass(eq=False)
class Training(Work):
    shelf: PolicyShelf
    tuned: PolicyShelf
    """Where the tuning is. A placebo takes the real strategy's settings."""
    seeds: list[int]
    placebo: bool
    device: str
    folder: Path
    """Holds the checkpoint and the progress until the policies are on the shelf."""

    def is_ready(self) -> bool:
        return "tuning" not in self.subject.strategy["settings"] or self.tuned.tuning() is not None

    def fraction(self) -> float:
        return training.read_fraction(self.folder)

    def job(self, share_disk: bool) -> Callable[[], list[Policy] | training.Paused]:
        order = training.Order(self.subject, self.seeds, self.placebo, self.tuned.tuning(), self.device)
        if share_disk:
            return partial(training.train, order, self.folder)
        checkpoint = self.folder / training.CHECKPOINT
        return partial(
            training.train_a_while, order, checkpoint.read_bytes() if checkpoint.exists() else None
        )

    def finish(self, result: list[Policy] | training.Paused) -> bool:
        if isinstance(result, training.Paused):
            write_atomically(self.folder / training.CHECKPOINT, result.checkpoint)
            training.write_fraction(self.folder, result.fraction)
            return False
        for policy in result:
            self.shelf.put(policy)
        shutil.rmtree(self.folder, ignore_errors=True)
        return True


@dataclass(eq=False)
class Testing(Work):
    lab: Lab
    study: str
    keys: list[RunKey]
    shelf: PolicyShelf | None
    """None for a strategy that learns nothing."""
    made: list[Run] = field(default_factory=list)
    gives_evidence = True

    def _seeds(self) -> set[int]:
        return {key.seed for key in self.keys if key.seed is not None}

    def is_ready(self) -> bool:
        return self.shelf is None or all(map(self.shelf.has, self._seeds()))

    def job(self, share_disk: bool) -> Callable[[], list[Run]]:
        policies = {seed: self.shelf.get(seed) for seed in self._seeds()} if self.shelf else {}
        return partial(testing.make_runs, self.subject, self.keys, policies)

    def finish(self, result: list[Run]) -> bool:
        store.add(self.lab, self.study, result)
        self.made = result
        return True
