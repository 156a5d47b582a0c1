"""The commands that train: `run` and `demo`."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retest.base.words import counted
from retest.cli import studies
from retest.cli.common import LabOption, StudyId, say, say_next, say_next_in, say_table, warn

if TYPE_CHECKING:
    from retest.runner.run import Outcome
    from retest.runner.schedule import Progress

_SECONDS_BETWEEN_LOG_LINES = 30


def run(
    study: StudyId,
    setup: Annotated[list[str] | None, typer.Option(metavar="S", help="Only this setup. Repeatable.")] = None,
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="X", help="Only this strategy. Repeatable.")
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(metavar="N", help="Only this seed. Repeatable.")] = None,
    no_readings: Annotated[bool, typer.Option("--no-readings", help="Leave out the other readings.")] = False,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, max=1024, metavar="N", help="Jobs at once. Default: one a core."),
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Run on this dask cluster.")] = None,
    device: Annotated[str, typer.Option(metavar="D", help="Train on cpu, cuda or cuda:N.")] = "cpu",
    replace: Annotated[
        str | None,
        typer.Option(
            metavar="WHY",
            help="Redo the chosen runs that are stale or, if none is, all. The old ones are kept.",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the work with a time estimate.")] = False,
    lab: LabOption = None,
) -> None:
    """Train and test whatever the registered plan still lacks.

    Stop it whenever you like: the same command resumes.

    \b
    retest run smith-2024 --dry-run
    retest run smith-2024 --setup main --strategy ppo
    retest run smith-2024 --scheduler tcp://scheduler:8786 --device cuda
    """
    from retest.base.lab import Lab
    from retest.runner import run as runner

    options = runner.RunOptions(
        tuple(setup or ()),
        tuple(strategy or ()),
        jobs,
        scheduler,
        device,
        replace,
        dry_run,
        tuple(seed or ()),
        not no_readings,
    )
    found = Lab.find(lab)
    try:
        with _progress_display() as report:
            outcome = runner.run(
                found,
                study,
                options,
                report,
                lambda: warn(f"Waiting for another `retest run {study}`."),
                warn,
            )
    except KeyboardInterrupt:
        warn("Stopped. Finished runs are kept, and the same command resumes from the last checkpoints.")
        raise
    if dry_run and outcome.work:
        _list_work(outcome, jobs or os.cpu_count() or 1)
        say_next("the same command without --dry-run")
        return
    say(f"{counted(len(outcome.made), 'run')} recorded." if outcome.work else "Nothing is left to run.")
    for key, reason in outcome.failed.items():
        warn(f"{key} failed, and stays in the record: {reason}")
    for error in outcome.errors:
        warn(f"Error: {error}")
    if outcome.errors:
        say_next(f"retest run {study}, once that is put right")
    else:
        say_next_in(found, study)
    if outcome.failed or outcome.errors:
        raise typer.Exit(1)


def _list_work(outcome: "Outcome", cores: int) -> None:
    rows = [
        (label, "not timed yet" if seconds is None else _clock(seconds)) for label, seconds in outcome.work
    ]
    say_table(["Job", "Estimate"], rows)
    times, readings = [seconds for _, seconds in outcome.work if seconds is not None], outcome.readings
    untimed = len(outcome.work) - len(times)
    if times:
        total = _clock(max(sum(times) / cores, *times))
        say(f"{'At least' if untimed else 'About'} {total} with {cores} at once; a rough estimate for CPUs.")
    if untimed:
        say(f"Only running can time {counted(untimed, 'job')}. One seed (--seed) gives an estimate.")
    if readings.count:
        say(
            f"Of {_clock(sum(times))} on one core, {_clock(readings.seconds)} is for "
            f"{counted(readings.count, 'other reading')}: {counted(readings.runs, 'run')} and "
            f"{counted(readings.trainings, 'training job')}."
        )


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def _progress_display() -> Iterator[Callable[["Progress"], None]]:
    """Bars on a terminal; an occasional line in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn
    from rich.progress import Progress as Bars

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bars = Bars(*columns, console=Console(stderr=True), transient=True)
    started = last_line = time.monotonic()

    def report(progress: "Progress") -> None:
        nonlocal last_line
        elapsed = time.monotonic() - started
        known = progress.fraction > 0.005
        left = f"about {_clock(elapsed / progress.fraction - elapsed)} left" if known else "starting"
        if sys.stderr.isatty():
            for task in bars.task_ids:
                bars.remove_task(task)
            for label, fraction in {left: progress.fraction, **progress.running}.items():
                bars.add_task(label, total=1, completed=fraction)  # type: ignore[arg-type]
            bars.start()
        elif time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            jobs = ", ".join(f"{label} {fraction:.0%}" for label, fraction in progress.running.items())
            warn(f"{progress.fraction:.0%}, {left}: {jobs}")

    try:
        yield report
    finally:
        if bars.live.is_started:
            bars.stop()


def demo(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Make a tutorial lab and run a whole re-test in it.

    It works offline, on the S&P 500 and NASDAQ bars that the arch package ships.

    \b
    retest demo tutorial
    """
    from retest.workflow.demo import STUDY, create_demo

    lab = create_demo(folder)
    steps: list[Callable[..., None]] = [studies.register, run, studies.analyze, studies.verify]
    for step in steps:
        warn(f"\n$ retest {step.__name__} {STUDY}")
        step(STUDY, lab=lab.root)
    warn(f"\nOpen {folder / 'reports' / STUDY / 'report.html'} in a browser.")
    say_next(f"cd {shlex.quote(str(folder))} && retest status")
