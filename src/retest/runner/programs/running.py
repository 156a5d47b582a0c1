"""A program's seeds, as a worker makes them; and its runs, from what they left in the cache."""

import hashlib
import io
import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from retest.base.files import write_atomically
from retest.engine.evaluate import evaluate
from retest.engine.task import Task
from retest.errors import BadInput
from retest.records.run import Checks, ProgramRecord, Run, RunKey, RunRecord
from retest.runner.inputs import RunInputs
from retest.runner.policy_cache import CachedSeed
from retest.runner.programs.checking import check_program, track_of
from retest.runner.programs.folder import ProgramCopy
from retest.runner.programs.outputs import curve_in, decisions_in
from retest.runner.programs.starting import Finished, filled, publishable, start
from retest.runner.recording import DELAYS, completed, failed_run, run_from
from retest.runner.resuming import Report
from retest.strategies.command import Command
from retest.strategies.imported import replay, require_sales
from retest.strategies.learners.policy import Trained

STARTS_A_CHECK = 4
"""The real one, and one for each cut."""
_SEEDS_COMPARED = 3
_LONGEST_DIFF = 20_000


def witnesses(inputs: RunInputs) -> list[int]:
    """The seeds that speak for all: the first is checked for look-ahead, and they show if seeds matter."""
    return list(inputs.strategy.seeds[:_SEEDS_COMPARED]) or [0]


def run_seed(
    inputs: RunInputs, program: ProgramCopy, seed: int, checkpoint: Path, report: Report
) -> CachedSeed:
    """Each finished start is kept beside `checkpoint`, so that an interrupted check goes on."""
    task, command, checked = inputs.task(), cast(Command, inputs.kind), seed == witnesses(inputs)[0]

    def once(on: Task, name: str) -> Finished:
        saved = checkpoint.with_name(f"{checkpoint.name}.{name}")
        if not saved.exists():
            finished = start(on, command, program, seed, checkpoint.with_name("scratch"))
            write_atomically(saved, pickle.dumps(finished))
            starts = len(list(saved.parent.glob(f"{checkpoint.name}.*")))
            report(min(starts / STARTS_A_CHECK, 1) if checked else 1)
        return cast(Finished, pickle.loads(saved.read_bytes()))

    real, checks = once(task, "real"), Checks()
    if checked and not real.failure:
        # An output that cannot be used is reported with its run.
        with suppress(BadInput):
            checks = check_program(task, command, track_of(task, command, real.outputs), once)
    record = ProgramRecord(
        arguments=tuple(filled(text, command.values(task) | {"seed": str(seed)}) for text in command.run),
        commit=program.commit,
        local_changes=publishable(program.local_changes, command, program.places)[:_LONGEST_DIFF],
        outputs_sha256={name: hashlib.sha256(content).hexdigest() for name, content in real.outputs.items()},
        log=real.log,
    )
    archive = io.BytesIO()
    np.savez(
        archive, allow_pickle=False, **{f"_{k}": np.frombuffer(v, np.uint8) for k, v in real.outputs.items()}
    )
    return CachedSeed(
        Trained(seed, archive.getvalue(), failure=real.failure), RunRecord(program=record), checks
    )


def program_runs(
    inputs: RunInputs, task: Task, key: RunKey, own: CachedSeed, first_seeds: Sequence[CachedSeed]
) -> list[Run]:
    """The run and, of decisions, its delayed twins. `first_seeds` are the `witnesses`."""
    if own.trained.failure:
        return [failed_run(inputs, key, "run", own.trained.failure, own.record)]
    try:
        runs = list(_runs(inputs, task, key, own, _checks(own, first_seeds[0])))
    except BadInput as error:
        return [failed_run(inputs, key, "run", f"its output could not be used: {error}", own.record)]
    # Seeds that all stay in cash agree honestly. Other copies would narrow every interval.
    moves = runs[0].equity is not None and np.ptp(runs[0].equity) > 0
    if moves and own is not first_seeds[0] and all(_same_output(own, each) for each in first_seeds):
        reason = f"its program ignores its seed: it wrote the same as with seed {first_seeds[0].trained.seed}"
        return [failed_run(inputs, key, "run", reason, own.record)]
    return runs


def _runs(inputs: RunInputs, task: Task, key: RunKey, own: CachedSeed, checks: Checks) -> Iterator[Run]:
    command = cast(Command, inputs.kind)
    outputs = {name[1:]: content.tobytes() for name, content in own.trained.arrays.items()}
    if not command.gives_decisions:
        curve, record = curve_in(task, command, outputs), completed(inputs, key, own.record)
        yield Run(
            key, "run", inputs.registration, None, curve.dates, curve.equity, checks=checks, record=record
        )
        return
    decisions = decisions_in(task, command, outputs)
    require_sales(task, decisions.frame, command.output)
    # No check can confirm when the values of another data set were known.
    is_cleared = checks.look_ahead == "passed" and not command.data_names()
    for variant, delay in [("", 0)] if is_cleared else DELAYS.items():
        evaluation = evaluate(task, partial(replay, decisions=decisions, delay=delay), check=False)
        flagged = checks.model_copy(update={"flags": evaluation.checks.flags + checks.flags})
        evaluation = evaluation if variant else replace(evaluation, checks=flagged)
        record = RunRecord() if variant else own.record
        yield run_from(inputs, task, key._replace(variant=variant), "run", evaluation, record)


def _checks(own: CachedSeed, first: CachedSeed) -> Checks:
    if own is first:
        return own.checks
    detail = "It failed." if first.trained.failure else first.checks.look_ahead_detail
    return first.checks.model_copy(
        update={"look_ahead_detail": f"Seed {first.trained.seed} is checked for all. {detail}"}
    )


def _same_output(one: CachedSeed, other: CachedSeed) -> bool:
    ours, theirs = one.record.program, other.record.program
    return bool(ours and theirs and [*ours.outputs_sha256.values()] == [*theirs.outputs_sha256.values()])
