"""Tuning and training, as a worker does them."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from retest import learners
from retest.engine.task import build_task
from retest.files import Json, write_atomically
from retest.runner.inputs import PLACEBO_SEED, Subject
from retest.runner.policies import Policy
from retest.runner.versions import library_versions

CHECKPOINT = "checkpoint"
_FRACTION = "fraction"
_SECONDS_BETWEEN_REPORTS = 0.5


@dataclass(frozen=True)
class Order:
    subject: Subject
    seeds: list[int]
    placebo: bool
    tuning: Json | None
    device: str


@dataclass(frozen=True)
class Paused:
    checkpoint: bytes
    fraction: float


class _CheckpointWritten(Exception):
    pass


def tune(subject: Subject, device: str, folder: Path | None) -> Json:
    from retest.learners import tuning

    task = build_task(subject.setup, subject.name, subject.tables)
    settings, record = tuning.tune(task, subject.strategy, device, folder and folder / CHECKPOINT)
    return {"settings": settings, "record": record}


def train(order: Order, folder: Path) -> list[Policy]:
    """Train to the end, from the checkpoint in `folder` if there is one."""
    folder.mkdir(parents=True, exist_ok=True)
    last_report = 0.0

    def report(fraction: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > _SECONDS_BETWEEN_REPORTS:
            last_report = time.monotonic()
            write_fraction(folder, fraction)

    return _train(order, folder / CHECKPOINT, report)


def train_a_while(order: Order, checkpoint: bytes | None) -> list[Policy] | Paused:
    """Train up to the next checkpoint and hand it back, since this worker's disk may go with it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / CHECKPOINT
        if checkpoint is not None:
            path.write_bytes(checkpoint)
        first = _stamp(path)

        def pause_if_saved(fraction: float) -> None:
            if _stamp(path) != first:
                raise _CheckpointWritten(fraction)

        try:
            return _train(order, path, pause_if_saved)
        except _CheckpointWritten as written:
            return Paused(path.read_bytes(), written.args[0])


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _train(order: Order, checkpoint: Path, report: Callable[[float], None]) -> list[Policy]:
    subject, strategy = order.subject, order.subject.strategy
    shared: Json = {
        "device": order.device,
        "cohort": order.seeds,
        "versions": library_versions(training=True),
    }
    if order.tuning:
        strategy["settings"] = order.tuning["settings"]
        shared["tuning"] = order.tuning
    task = build_task(subject.setup, subject.name, subject.tables, PLACEBO_SEED if order.placebo else None)
    results = learners.train(
        task, strategy, order.seeds, device=order.device, checkpoint=checkpoint, progress=report
    )
    return [
        Policy(seed, b"", shared, result.reason)
        if isinstance(result, learners.Diverged)
        else Policy(seed, result.policy, {**shared, "training": result.record})
        for seed, result in zip(order.seeds, results, strict=True)
    ]


def write_fraction(folder: Path, fraction: float) -> None:
    write_atomically(folder / _FRACTION, str(float(fraction)).encode())


def read_fraction(folder: Path) -> float:
    path = folder / _FRACTION
    return float(path.read_bytes()) if path.exists() else 0.0
