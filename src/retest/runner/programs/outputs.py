"""Reading what a program wrote, as `retest import` would."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import pandas as pd

from retest.engine.task import Task
from retest.errors import BadInput
from retest.inputs.readers import Curve, CurveOptions, Spelling, read_curves, read_decisions
from retest.inputs.readers.curves import dated
from retest.inputs.readers.decisions import DecisionKind
from retest.records.staleness import falls_short
from retest.strategies.command import Command
from retest.strategies.imported import Decisions


def decisions_in(task: Task, command: Command, outputs: Mapping[str, bytes]) -> Decisions:
    """Of all its files, which may not share a date."""
    kind = cast(DecisionKind, command.gives)
    with _as_files(outputs) as paths:
        frames = [read_decisions(path, kind, Spelling(unit=command.unit)) for path in paths]
    frame = pd.concat(frames)
    frame.attrs["on_or_off"] = any(each.attrs["on_or_off"] for each in frames) and not frame.eq(-1).any(
        axis=None
    )
    if frame.index.has_duplicates:
        raise BadInput(
            f"{command.output}: two files have a row for {frame.index[frame.index.duplicated()][0]}."
        )
    if list(frame.columns) == [""] and len(task.market.tickers) == 1:
        frame = frame.set_axis(list(task.market.tickers), axis=1)
    return Decisions(kind, frame, str(command.decided))


def curve_in(task: Task, command: Command, outputs: Mapping[str, bytes]) -> Curve:
    """The test window's part. One without dates must have a value for each of its days."""
    options = CurveOptions(
        columns=(command.column,) if command.column else (),
        returns=command.gives == "returns",
        join=len(outputs) > 1,
        spelling=Spelling(unit=command.unit),
    )
    test, (start, end) = task.test_timeline, task.setup.test or (None, None)
    with _as_files(outputs) as paths:
        found, *others = read_curves(paths, options).runs
        if others:
            raise BadInput(f"{command.output} holds {len(others) + 1} curves. Name one with `column`.")
        curve = dated(found, options, [test.stamps, test.stamps[1:]], "the test window").between(start, end)
    assert curve.timeline is not None
    if falls_short(curve.timeline, test.days[1], test.days[-1], curve.equity[-1] <= 0):
        first, last = curve.timeline.days[[1, -1]]
        raise BadInput(
            f"{command.output} has returns from {first} to {last}, but the test is {start} to {end}."
        )
    return curve


@contextmanager
def _as_files(outputs: Mapping[str, bytes]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, file) for file in outputs]
        for path, content in zip(paths, outputs.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        try:
            yield paths
        except BadInput as error:
            raise BadInput(str(error).replace(str(Path(name, "x"))[:-1], "")) from error
