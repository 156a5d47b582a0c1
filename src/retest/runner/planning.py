"""Turning the runs that a study lacks into jobs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retest.base.files import content_hash
from retest.base.words import counted
from retest.engine.task import Task
from retest.records.run import RunKey
from retest.records.study import Study
from retest.runner.costs import Cost
from retest.runner.inputs import RegisteredData, RunInputs
from retest.runner.jobs import Job, Needs, ProgramJob, TestingJob, TrainingJob, TuningJob
from retest.runner.policy_cache import PolicyCache
from retest.runner.policy_keys import policy_cache, program_cache
from retest.runner.programs.running import STARTS_A_CHECK, witnesses
from retest.runner.recorder import Recorder
from retest.runner.testing import RunBatch
from retest.runner.versions import installation
from retest.spec.model import Effect
from retest.strategies.command import Command
from retest.strategies.learners.learner import Learner

_SEEDS_A_TEST = 10
# Setups that differ only in the test share a job up to this size, and with it features and checks.
_RUNS_A_TEST = 250
# A run with its look-ahead check takes about this many backtests.
_BACKTESTS_A_CHECK = 4


@dataclass
class Planner:
    """A policy that several runs need is trained once."""

    study: Study
    recorder: Recorder
    device: str = "cpu"
    afresh: bool = False
    """Whether to pass over what was tuned or trained before."""
    jobs: list[Job] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._data = RegisteredData(self.study)
        self._promised: set[tuple[str, int | None]] = set()
        self._sound: set[tuple[str, int]] = set()
        self._open_tests: dict[str, TestingJob] = {}
        self._tasks: dict[str, Task] = {}

    def plan(self, keys: Sequence[RunKey], seeds: Collection[int] = ()) -> list[Job]:
        """The jobs that make these runs or, of random strategies, only these `seeds` of them."""
        groups: dict[RunKey, list[RunKey]] = defaultdict(list)
        for key in keys:
            # Other controls come from the same policy as their run.
            groups[key.group._replace(variant="placebo" if key.variant == "placebo" else "")].append(key)
        for group, members in groups.items():
            inputs = self._data.inputs(group)
            for cohort in _cohorts(inputs, {key.seed for key in members}):
                wanted = {seed for seed in cohort if not seeds or seed is None or seed in seeds}
                if wanted:
                    needs = self._needs(group, cohort, self.afresh)
                    self._test(group, inputs, [key for key in members if key.seed in wanted], needs)
        return self.jobs

    def _task(self, inputs: RunInputs) -> Task:
        self._tasks[inputs.name] = inputs.task(like=self._tasks.get(inputs.name))
        return self._tasks[inputs.name]

    def _cost(self, estimate: float | None, work: object, units: float, group: RunKey) -> Cost:
        lab = self.study.lab
        timing = lab.inside(lab.cache, "timings", f"{content_hash(work)[:24]}.json")
        return Cost.of(estimate, timing).add(units, self._is_reading(group))

    def _is_reading(self, group: RunKey) -> bool:
        return self.study.protocol.plan.setups[group.setup].reading is not None

    def _needs(self, group: RunKey, seeds: Sequence[int | None], afresh: bool) -> Needs:
        """Where the policies that these seeds trade will be, once the jobs added here are done."""
        inputs, numbers, needs = self._data.inputs(group), [seed or 0 for seed in seeds], Needs()
        for name in inputs.kind.members:
            member = self._data.inputs(group._replace(strategy=name))
            # Whole cohorts, so that a member trains as it would for its own runs.
            for cohort in _cohorts(member, {*member.strategy.seeds}):
                if cohort == [None] or set(cohort) & set(seeds):
                    needs |= self._needs(group._replace(strategy=name), cohort, afresh=False)
        if isinstance(inputs.kind, Learner):
            cache = self._train(group, inputs, inputs.kind, numbers, afresh)
            needs |= {(inputs.name, seed): cache for seed in numbers}
        elif isinstance(inputs.kind, Command):
            cache = self._start(group, inputs, inputs.kind, numbers, afresh)
            needs |= {(inputs.name, seed): cache for seed in (*witnesses(inputs), *numbers)}
        return needs

    def _lacking(self, cache: PolicyCache, seeds: list[int], afresh: bool) -> list[int]:
        """A cohort that was cached in part, or damaged since, is made whole, or it would round otherwise."""
        seeds = [seed for seed in seeds if (cache.key, seed) not in self._promised]
        unread = [seed for seed in seeds if (cache.key, seed) not in self._sound]
        self._sound.update((cache.key, seed) for seed in unread)
        damaged = [seed for seed in unread if cache.discard_if_damaged(seed)]
        lacking = [seed for seed in seeds if afresh or not cache.has(seed)]
        lacking = seeds if lacking and (damaged or self._folder(cache, seeds).exists()) else lacking
        self._promised.update((cache.key, seed) for seed in lacking)
        return lacking

    def _train(
        self, group: RunKey, inputs: RunInputs, settings: Learner, seeds: list[int], afresh: bool
    ) -> PolicyCache:
        cache = policy_cache(self.study, inputs, settings, placebo=bool(group.variant))
        if not (seeds := self._lacking(cache, seeds, afresh)):
            return cache
        task, tuned = self._task(inputs), policy_cache(self.study, inputs, settings, placebo=False)
        if settings.tuning and (afresh or tuned.search() is None) and (tuned.key, None) not in self._promised:
            self._promised.add((tuned.key, None))
            label = _label("tune", group, [])
            cost = self._cost(settings.tuning_seconds(task), ["tune", tuned.key], 1, group)
            self.jobs.append(TuningJob(label, cost, inputs, tuned, self.device, self._folder(tuned, [])))
        label = _label("train", group, seeds if inputs.strategy.seeds else [])
        cost = self._cost(settings.training_seconds(task, len(seeds)), [tuned.key, len(seeds)], 1, group)
        self.jobs.append(
            TrainingJob(label, cost, inputs, cache, self.device, self._folder(cache, seeds), seeds, tuned)
        )
        return cache

    def _start(
        self, group: RunKey, inputs: RunInputs, command: Command, seeds: list[int], afresh: bool
    ) -> PolicyCache:
        first_seeds = witnesses(inputs)
        cache = program_cache(self.study, inputs, command.values(self._task(inputs)), first_seeds[0])
        for seed in dict.fromkeys([*first_seeds, *seeds]):
            if self._lacking(cache, [seed], afresh and seed in seeds):
                is_checked = seed == first_seeds[0] and "prices" in command.placeholders
                label = _label("start", group, [seed] if inputs.strategy.seeds else [])
                cost = self._cost(None, cache.key, STARTS_A_CHECK if is_checked else 1, group)
                folder, program = self._folder(cache, [seed]), self._data.program(command.folder).copy
                self.jobs.append(ProgramJob(label, cost, inputs, cache, self.device, folder, seed, program))
        return cache

    def _test(self, group: RunKey, inputs: RunInputs, keys: list[RunKey], needs: Needs) -> None:
        setup, seeds = inputs.setup, list(dict.fromkeys(key.seed for key in keys))
        column = group._replace(setup=setup.reading.setup if setup.reading else group.setup)
        work = [column, setup.determining(Effect.TRAINING), inputs.strategy.determining(Effect.TRAINING)]
        alike = content_hash([work, seeds, [cache.key for cache in needs.values()], inputs.code_sha256])
        job = self._open_tests.get(alike)
        if job is None or len(job.batches) * len(keys) >= _RUNS_A_TEST:
            task = self._task(inputs)
            cost = self._cost(
                inputs.kind.seconds(task), [work, task.test, inputs.code_sha256], len(keys), group
            )
            job = TestingJob(_label("test", group, seeds), cost, inputs, [], needs, self.recorder)
            self._open_tests[alike] = job
            self.jobs.append(job)
        else:
            job.label = f"{job.label.partition(' and ')[0]} and {counted(len(job.batches), 'other reading')}"
            job.cost.add(len(keys) / _BACKTESTS_A_CHECK, self._is_reading(group))
        job.batches.append(RunBatch(inputs, keys))

    def _folder(self, cache: PolicyCache, seeds: list[int]) -> Path:
        # A checkpoint pickles our classes, so only the code that wrote it may read it.
        name = content_hash([cache.key, seeds, self.device, installation()["retest"]])[:24]
        return cache.lab.inside(cache.lab.cache, "training", self.study.id, name)


def _cohorts(inputs: RunInputs, wanted: set[int | None]) -> Iterator[list[int | None]]:
    """Cut from the plan's seeds, so that no machine or interruption changes who trains together."""
    planned, kind = inputs.strategy.seeds, inputs.kind
    # The user's own code may be slow, so each of its seeds can have a core.
    alone = kind.modules or isinstance(kind, Command)
    size = kind.cohort if isinstance(kind, Learner) else 1 if alone else _SEEDS_A_TEST
    if not planned:
        yield [None]
    for start in range(0, len(planned), size):
        if seeds := [seed for seed in planned[start : start + size] if seed in wanted]:
            yield [*seeds]


def _label(verb: str, group: RunKey, seeds: Sequence[int | None]) -> str:
    if not seeds or seeds[0] is None:
        return f"{verb} {group}"
    return f"{verb} {group} " + (f"seeds {seeds[0]}-{seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}")
