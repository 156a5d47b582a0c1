"""`retest run`: make the runs that a registered plan lacks."""

import warnings
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from retest.base.devices import check_device_name, require_device
from retest.base.lab import Lab
from retest.base.words import counted
from retest.errors import BadInput
from retest.records.run import RunKey
from retest.records.store import check_reason
from retest.records.study import Study
from retest.runner.explaining import store_random_portfolios
from retest.runner.jobs import CachingJob, Job, TestingJob
from retest.runner.planning import Planner
from retest.runner.recorder import Recorder
from retest.runner.recording import DELAYS
from retest.runner.schedule import Progress, carry_out
from retest.runner.versions import installation
from retest.runner.workers import ClusterWorkers, LocalWorkers, Workers
from retest.spec.kinds import RISK_FREE
from retest.spec.schema import suggestion
from retest.strategies.learners.learner import Learner


@dataclass(frozen=True)
class RunOptions:
    setups: tuple[str, ...] = ()
    strategies: tuple[str, ...] = ()
    jobs: int | None = None
    scheduler: str | None = None
    device: str = "cpu"
    replace: str | None = None
    """Why runs are replaced: the stale ones among those chosen or, if none is stale, all of them."""
    dry_run: bool = False
    seeds: tuple[int, ...] = ()
    readings: bool = True
    """Whether a setup comes with its other readings."""


@dataclass(frozen=True)
class ReadingsCost:
    """What the other readings add to the work."""

    count: int
    runs: int
    trainings: int
    seconds: float


@dataclass(frozen=True)
class Outcome:
    work: list[tuple[str, float | None]]
    """Each job, with its estimated seconds on one core; None for the user's code that has not run yet."""
    readings: ReadingsCost
    made: list[RunKey] = field(default_factory=list)
    failed: dict[RunKey, str] = field(default_factory=dict)
    """Seeds that diverged, or whose program failed. They are in the record, and count."""
    errors: list[str] = field(default_factory=list)
    """Jobs that crashed. Nothing of theirs is recorded, and the next `run` tries them again."""


def run(
    lab: Lab,
    study: str,
    options: RunOptions,
    report: Callable[[Progress], None] = lambda progress: None,
    on_wait: Callable[[], None] = lambda: None,
    warn: Callable[[str], None] = warnings.warn,
) -> Outcome:
    """`on_wait` is called if another run of the study has to finish first."""
    check_device_name(options.device)
    check_reason(options.replace)
    if options.jobs is not None and options.jobs < 1:
        raise BadInput(f"--jobs is {options.jobs}. Give 1 or more.")
    if options.dry_run:
        return _run(Study.open(lab, study), options, report, warn)
    lab.claims(study)  # Refuses an id that could not be part of a file's name.
    turn = FileLock(lab.inside(lab.cache, f"run-{study}.lock"))
    try:
        turn.acquire(blocking=False)
    except Timeout:
        on_wait()
        turn.acquire()
    try:
        opened = Study.open(lab, study)
        outcome = _run(opened, options, report, warn)
        store_random_portfolios(opened)
        return outcome
    finally:
        turn.release()


def _run(
    study: Study, options: RunOptions, report: Callable[[Progress], None], warn: Callable[[str], None]
) -> Outcome:
    chosen, stored, recorder = _chosen(study, options), study.stored, Recorder(study)
    old, afresh = _to_replace(study, [key for key in chosen if _has_seed(key, options)], options)
    keys = [key for key in chosen if key not in stored or key in old]
    jobs = Planner(study, recorder, options.device, afresh).plan(keys, options.seeds)
    planned = _planned(study, jobs)
    if options.dry_run or not jobs:
        return planned
    if not options.scheduler:
        _check_installation(jobs, options.device, warn)
    workers: Workers = (
        ClusterWorkers(options.scheduler, options.jobs) if options.scheduler else LocalWorkers(options.jobs)
    )

    def store_and_report(progress: Progress) -> None:
        recorder.store_if_due()
        report(progress)

    with closing(recorder), closing(workers):
        # Nothing can refuse any more. In this order, an interruption cannot leave old policies for new runs.
        for job in jobs:
            if afresh and isinstance(job, CachingJob):
                job.forget()
        if old:
            twins = {key._replace(variant=variant) for key in old if not key.variant for variant in DELAYS}
            study.add([], options.replace, retire=old | (twins & stored))
        errors = carry_out(jobs, workers, store_and_report)
    made = {key: failure for job in jobs if isinstance(job, TestingJob) for key, failure in job.made.items()}
    failed = {key: failure for key, failure in made.items() if failure}
    return Outcome(planned.work, planned.readings, list(made), failed, errors)


def _planned(study: Study, jobs: list[Job]) -> Outcome:
    left = {
        job: None if job.cost.unit_seconds is None else job.cost.seconds * (1 - job.fraction())
        for job in jobs
    }
    setups = study.protocol.plan.setups
    tests = (job for job in jobs if isinstance(job, TestingJob))
    keys = [key for job in tests for _, keys in job.batches for key in keys if setups[key.setup].reading]
    readings = ReadingsCost(
        count=len({key.setup for key in keys}),
        runs=len(keys),
        trainings=sum(bool(job.cost.units_for_readings) for job in jobs if isinstance(job, CachingJob)),
        seconds=sum((left[job] or 0) * job.cost.units_for_readings / job.cost.units for job in jobs),
    )
    return Outcome([(job.label, seconds) for job, seconds in left.items()], readings)


def _to_replace(study: Study, chosen: list[RunKey], options: RunOptions) -> tuple[set[RunKey], bool]:
    """The stored runs to make again, and whether to train for them afresh."""
    if stale := study.stale.intersection(chosen):
        if options.replace is None:
            key = min(stale, key=str)
            raise BadInput(
                f"{counted(len(stale), 'run')} must be made again: {key} {study.why_stale[key]}. "
                f"To do that and keep what is there: `{study.renewal(key)}`."
            )
        return stale, False
    # Any choice has the risk-free curve, so that cannot tell whether this replacement was begun before.
    own = [key for key in chosen if key.strategy != RISK_FREE] or chosen
    if options.replace is None or not study.set_aside_for(options.replace).isdisjoint(own):
        return set(), False
    if study.stale and not (options.setups or options.strategies or options.seeds):
        key = min(study.stale, key=str)
        raise BadInput(
            f"Only imported runs are stale, such as {key}. Use `{study.renewal(key)}`. "
            "To redo other runs, choose them with --setup or --strategy."
        )
    old = study.stored.intersection(own if options.seeds else chosen)
    return old, bool(old)


def _chosen(study: Study, options: RunOptions) -> list[RunKey]:
    """Of any seed."""
    plan = study.protocol.plan
    _require_among("--setup", options.setups, plan.setups)
    setups = set(options.setups or (name for name, setup in plan.setups.items() if not setup.reading))
    if options.readings:
        setups |= {name for asked in setups for name in plan.readings_of(asked)}
    keys = [key for key in study.planned if key.setup in setups]
    _require_among("--strategy", options.strategies, {key.strategy for key in keys})
    keys = [key for key in keys if not options.strategies or key.strategy in (*options.strategies, RISK_FREE)]
    _require_among("--seed", options.seeds, {key.seed for key in keys} - {None})
    return keys


def _has_seed(key: RunKey, options: RunOptions) -> bool:
    return not options.seeds or key.seed is None or key.seed in options.seeds


def _require_among(option: str, asked: Iterable[object], known: Collection[object]) -> None:
    for name in asked:
        if name not in known:
            raise BadInput(
                f"{option} {name!r} is not among those that retest runs here. {suggestion(name, known)}"
            )


def require_libraries(who: str, libraries: Iterable[str]) -> None:
    """Refuse work for which this installation lacks the `train` extra."""
    if lacking := [name for name in libraries if name not in installation()]:
        raise BadInput(
            f"{who} needs {' and '.join(lacking)}, which this installation lacks. "
            'Install retest with its train extra; in a clone: pip install ".[train]"'
        )


def _check_installation(jobs: list[Job], device: str, warn: Callable[[str], None]) -> None:
    cautions = {}
    for job in jobs:
        if isinstance(kind := job.inputs.kind, Learner):
            place = f"Strategy {job.inputs.name!r}"
            require_libraries(place, kind.all_libraries)
            require_device(device)
            if caution := kind.caution(device):
                cautions[place] = caution
    for place, caution in cautions.items():
        warn(f"{place} {caution}")
