"""`retest run`: make the runs that a registered plan lacks."""

import importlib.util
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from retest.errors import BadInput, DamagedLab
from retest.evidence import store
from retest.evidence.run import RISK_FREE, RunKey
from retest.evidence.study import stale_runs
from retest.lab import Lab
from retest.protocol.registration import Registration, require_registered
from retest.protocol.schema import suggestion
from retest.protocol.specs import planned_runs
from retest.runner.agenda import agenda, shelf_of
from retest.runner.schedule import Progress, carry_out
from retest.runner.work import Testing, Work
from retest.runner.workers import ClusterWorkers, LocalWorkers, Workers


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


@dataclass(frozen=True)
class Outcome:
    work: list[tuple[str, float]]
    """Each job, with its estimated seconds on one core."""
    made: list[RunKey] = field(default_factory=list)
    failed: dict[RunKey, str] = field(default_factory=dict)
    """Seeds that diverged. They are in the record, and count."""
    errors: list[str] = field(default_factory=list)
    """Jobs that crashed. Nothing of theirs is recorded, and the next `run` tries them again."""


def run(
    lab: Lab,
    study: str,
    options: RunOptions,
    report: Callable[[Progress], None] = lambda progress: None,
    on_wait: Callable[[], None] = lambda: None,
) -> Outcome:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", options.device):
        raise BadInput(f"--device {options.device!r} is not known. Use cpu, cuda or cuda:N.")
    if options.dry_run:
        return Outcome(_listed(_prepare(lab, study, options)[0]))
    require_registered(lab, study)
    turn = FileLock(lab.inside(lab.cache, f"run-{study}.lock"))
    try:
        turn.acquire(blocking=False)
    except Timeout:
        on_wait()
        turn.acquire()
    try:
        return _run(lab, study, options, report)
    finally:
        turn.release()


def _run(lab: Lab, study: str, options: RunOptions, report: Callable[[Progress], None]) -> Outcome:
    work, retire = _prepare(lab, study, options)
    if not work:
        return Outcome([])
    if not options.scheduler:
        _check_installation(work, options.device)
    workers: Workers = (
        ClusterWorkers(options.scheduler, options.jobs)
        if options.scheduler
        else LocalWorkers(lab, options.jobs)
    )
    with closing(workers):
        retire()
        errors = carry_out(work, workers, report)
    made = [run for item in work if isinstance(item, Testing) for run in item.made]
    failed = {run.key: run.failure for run in made if run.failure}
    return Outcome(_listed(work), [run.key for run in made], failed, errors)


def _listed(work: list[Work]) -> list[tuple[str, float]]:
    return [(item.label, item.seconds * (1 - item.fraction())) for item in work]


def _prepare(lab: Lab, study: str, options: RunOptions) -> tuple[list[Work], Callable[[], None]]:
    """The work, and the step that sets replaced runs aside once nothing can refuse any more."""
    history = require_registered(lab, study)
    if problems := store.damage(lab, study, history):
        raise DamagedLab("\n".join(problems))
    registration, index = history[-1], store.read_index(lab, study)
    chosen = _chosen(registration, options)
    stored = index.keys()
    stale = stale_runs(index, history).intersection(chosen)
    if stale and options.replace is None:
        raise BadInput(
            f"{len(stale)} runs, such as {min(map(str, stale))}, were made with settings since "
            f'amended. To run them again and keep the old ones: `retest run {study} --replace "WHY"`.'
        )
    # Repeating an interrupted --replace resumes it.
    resumed = bool(index.corrections) and index.corrections[-1]["reason"] == options.replace
    afresh = set() if stale or resumed or options.replace is None else stored.intersection(chosen)
    old = stale | afresh
    work = agenda(
        lab, registration, [k for k in chosen if k not in stored or k in old], options.device, afresh
    )

    def retire() -> None:
        if old:
            store.add(lab, study, [], options.replace, retire=old)
        for key in afresh:
            if key.seed is not None and (shelf := shelf_of(lab, registration, key)):
                shelf.discard(key.seed)

    return work, retire


def _chosen(registration: Registration, options: RunOptions) -> list[RunKey]:
    plan = registration.protocol.plan
    for name in options.setups:
        if name not in plan["setups"]:
            raise BadInput(f"--setup {name!r} is not in the plan. {suggestion(name, plan['setups'])}")
    keys = [key for key in planned_runs(plan) if not options.setups or key.setup in options.setups]
    known = {key.strategy for key in keys}
    for name in options.strategies:
        if name not in known:
            raise BadInput(
                f"--strategy {name!r} is not among those that retest runs here. {suggestion(name, known)}"
            )
    return [key for key in keys if not options.strategies or key.strategy in (*options.strategies, RISK_FREE)]


def require_train_extra(who: str) -> None:
    if not all(map(importlib.util.find_spec, ("torch", "stable_baselines3"))):
        raise BadInput(
            f"{who} needs torch and stable-baselines3, which are not installed. "
            'Install retest with its train extra; in a clone: pip install ".[train]"'
        )


def _check_installation(work: list[Work], device: str) -> None:
    learner = next((item.subject.name for item in work if getattr(item, "shelf", None)), None)
    if learner is None:
        return
    require_train_extra(f"Strategy {learner!r}")
    if device != "cpu":
        import torch

        if int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
            raise BadInput(
                f"--device {device}: torch finds no such GPU here. Leave --device out to use the CPU."
            )
