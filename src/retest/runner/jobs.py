"""The kinds of job, as the lab sees them: what to send to a worker, and what to keep of its answer."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

from retest.records.run import RunKey
from retest.records.training import Search
from retest.runner import resuming, testing, training
from retest.runner.costs import Cost, timed
from retest.runner.inputs import RunInputs
from retest.runner.policy_cache import CachedSeed, PolicyCache
from retest.runner.programs.folder import ProgramCopy
from retest.runner.programs.running import run_seed
from retest.runner.recorder import Recorder
from retest.runner.testing import RunBatch
from retest.strategies.learners.learner import Learner

Needs = dict[tuple[str, int], PolicyCache]
"""By strategy and seed, where the policies are that a test trades."""


@dataclass(eq=False)
class Job(ABC):
    label: str
    cost: Cost
    inputs: RunInputs
    gives_evidence = False

    def is_ready(self) -> bool:
        return True

    def fraction(self) -> float:
        return 0.0

    def call(self, share_disk: bool) -> Callable[[], Any]:
        """What a worker calls."""
        return partial(timed, partial(self.inputs.code.call, self._call(share_disk)))

    def receive(self, answer: tuple[Any, float]) -> bool:
        """Take what the worker returned. False if the job needs another turn."""
        result, seconds = answer
        self.cost.spent += seconds
        if done := self.finish(result):
            self.cost.remember()
        return done

    @abstractmethod
    def _call(self, share_disk: bool) -> Callable[[], Any]: ...

    @abstractmethod
    def finish(self, result: Any) -> bool:
        """Keep the call's result. False if the job needs another turn."""


@dataclass(eq=False)
class CachingJob(Job):
    """One that is long enough to need checkpoints, and whose result goes into the cache."""

    cache: PolicyCache
    device: str
    folder: Path
    """Holds the checkpoint and the progress until the result is in the cache."""

    def fraction(self) -> float:
        return resuming.read_fraction(self.folder)

    def _call(self, share_disk: bool) -> Callable[[], Any]:
        if share_disk:
            return partial(resuming.to_the_end, self._resumable(), self.folder)
        return partial(resuming.for_a_while, self._resumable(), resuming.read_state(self.folder))

    def finish(self, result: Any) -> bool:
        if isinstance(result, resuming.Paused):
            resuming.keep(self.folder, result)
            return False
        # While the folder exists, the result counts as cached in part.
        self.folder.mkdir(parents=True, exist_ok=True)
        self._keep(result)
        shutil.rmtree(self.folder, ignore_errors=True)
        return True

    def forget(self) -> None:
        """Discard what was learned before."""
        shutil.rmtree(self.folder, ignore_errors=True)

    @abstractmethod
    def _resumable(self) -> resuming.Resumable: ...

    @abstractmethod
    def _keep(self, result: Any) -> None: ...


@dataclass(eq=False)
class TuningJob(CachingJob):
    def forget(self) -> None:
        super().forget()
        self.cache.discard_search()

    def _resumable(self) -> resuming.Resumable:
        return partial(training.tune, self.inputs, self.device)

    def _keep(self, result: Search) -> None:
        self.cache.put_search(result)


@dataclass(eq=False)
class TrainingJob(CachingJob):
    seeds: list[int]
    tuned: PolicyCache
    """Where the tuning is. It is another cache for a placebo, which takes the real strategy's settings."""

    def is_ready(self) -> bool:
        return not cast(Learner, self.inputs.kind).tuning or self.tuned.search() is not None

    def forget(self) -> None:
        super().forget()
        for seed in self.seeds:
            self.cache.discard(seed)

    def _resumable(self) -> resuming.Resumable:
        placebo = self.cache != self.tuned
        return partial(training.train, self.inputs, self.seeds, placebo, self.tuned.search(), self.device)

    def _keep(self, result: list[CachedSeed]) -> None:
        for cached in result:
            self.cache.put(cached)


@dataclass(eq=False)
class ProgramJob(CachingJob):
    seed: int
    program: ProgramCopy

    def forget(self) -> None:
        super().forget()
        self.cache.discard(self.seed)

    def _resumable(self) -> resuming.Resumable:
        return partial(run_seed, self.inputs, self.program, self.seed)

    def _keep(self, result: CachedSeed) -> None:
        self.cache.put(result)


@dataclass(eq=False)
class TestingJob(Job):
    batches: list[RunBatch]
    needs: Needs
    recorder: Recorder
    made: dict[RunKey, str | None] = field(default_factory=dict)
    """Each run, with its failure."""
    gives_evidence = True

    def is_ready(self) -> bool:
        return all(cache.has(seed) for (_, seed), cache in self.needs.items())

    def _call(self, share_disk: bool) -> Callable[[], Any]:
        cached = {need: cache.get(need[1]) for need, cache in self.needs.items()}
        return partial(testing.make_runs, self.batches, cached)

    def finish(self, result: Any) -> bool:
        self.recorder.add(result)
        self.made = {run.key: run.failure for run in result}
        return True
