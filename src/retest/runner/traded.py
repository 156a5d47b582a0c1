"""`retest import --weights`, `--signals`, `--positions` or `--scores`: decisions traded by our engine."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from retest.base.lab import Lab
from retest.engine.evaluate import evaluate
from retest.engine.task import Task
from retest.errors import BadInput
from retest.inputs.importing.seeds import run_keys
from retest.inputs.importing.target import Imported, Target
from retest.inputs.readers import Source, Spelling, read_decisions
from retest.inputs.readers.decisions import DecisionKind
from retest.inputs.readers.grid import as_sources, path_of
from retest.records.run import Run, RunKey, RunRecord
from retest.records.study import Study
from retest.runner.inputs import RegisteredData, RunInputs
from retest.runner.recording import DELAYS, run_from
from retest.strategies.imported import DECIDED, Decisions, replay, require_sales


def import_decisions(
    lab: Lab,
    study: str,
    setup: str | None,
    strategy: str,
    files: "Source | Iterable[Source]",
    kind: DecisionKind,
    decided: str | None,
    *,
    part: str | None = None,
    seeds: Sequence[int] = (),
    replace: str | None = None,
    spelling: Spelling | None = None,
) -> Imported:
    """One run a table, each with its delayed twins. Without `part`, in every part whose tickers it names.

    Each is traded in every reading of the setup. Importing a table again serves the readings added since.
    """
    if decided is None or decided not in DECIDED:
        choices = " ".join(f"--decided {name}: {meaning}" for name, meaning in DECIDED.items())
        raise BadInput(f"Say when the {kind} were decided. {choices}")
    whole, sources = Target.named(Study.open(lab, study), setup), as_sources(files)
    if reading := whole.setup.reading:
        raise BadInput(
            f"{whole.name} is a reading. Import into {reading.setup}, which trades all its readings."
        )
    if not sources:
        raise BadInput(f"No file was given. Name at least one file of {kind}.")
    if part and not whole.setup.parts:
        raise BadInput(
            f"Setup {whole.name} lists no `parts` to trade. Add them and amend, or leave out --part."
        )
    targets = list(whole.in_parts([part] if part else whole.setup.parts or [""]).values())
    name, paths = targets[0].strategy(strategy), list(map(path_of, sources))
    frames = [read_decisions(source, kind, spelling) for source in sources]
    data, runs = RegisteredData(whole.study), list[Run]()
    in_parts = {
        ticker.lower() for each in whole.setup.parts for ticker in whole.setup.in_part(each).tickers or ()
    }
    for target in targets:
        if not target.setup.prices or not target.setup.test:
            raise BadInput(
                f"To trade {kind}, setup {target.name} needs `prices` and `test`. Add them, and amend."
            )
        keys, trading = run_keys(target, name, paths, seeds, bool(replace)), _Trading(data, target, name)
        others = [
            run for run in target.stored if run.key.strategy == name and not (replace and run.key in keys)
        ]
        for key, path, frame in zip(keys, paths, frames, strict=True):
            require_sales(trading.task, frame, path)
            own = _of_the_task(path, frame, trading.task, in_parts, is_named=len(targets) == 1)
            if not own.empty or len(targets) == 1:
                runs += trading.runs(key, path, Decisions(kind, own, decided), others)
    if not runs:
        raise BadInput(f"{paths[0]}: names no ticker of any part of setup {whole.name}.")
    whole.study.add(runs, replace)
    return Imported(runs, [frame.attrs["reading"] for frame in frames], whole.remarks(name))


class _Trading:
    """One strategy in one setup or part, and in its other readings."""

    def __init__(self, data: RegisteredData, target: Target, name: str) -> None:
        self._stored = set(target.study.stored)
        self._inputs = {
            reading: data.inputs(RunKey(reading, name, part=target.part))
            for reading, setup in target.study.protocol.plan.readings_of(target.name).items()
            if name in setup.strategies or name not in target.setup.strategies
        }
        self._own = self._inputs.pop(target.name)
        self.task = self._own.task()

    def runs(self, key: RunKey, path: Path, decisions: Decisions, others: list[Run]) -> list[Run]:
        """A new run joins `others`, which are the strategy's other seeds."""
        runs, readings = _traded(self._own, self.task, key, path, decisions), list(self._inputs)
        if original := next((other for other in others if _is_copy(runs[0], other)), None):
            key = original.key
            readings = [each for each in readings if key._replace(setup=each) not in self._stored]
            if not readings or key not in self._stored or not _same_table(runs[0], original):
                raise BadInput(
                    f"{path} holds the same {decisions.kind} as {key}. A copy is not another seed."
                )
            runs = []
        others += runs[:1]
        for reading in readings:
            inputs, task = self._inputs[reading], self._inputs[reading].task()
            frame = _of_the_task(
                path, decisions.frame, task, set(map(str.lower, self.task.market.tickers)), True
            )
            self._stored.add(varied := key._replace(setup=reading))
            runs += _traded(inputs, task, varied, path, Decisions(decisions.kind, frame, decisions.decided))
        return runs


def _of_the_task(
    path: Path, frame: pd.DataFrame, task: Task, in_parts: set[str], is_named: bool
) -> pd.DataFrame:
    """Without the tickers of other parts or readings. A table that names no ticker is about the only one."""
    tickers = task.market.tickers
    if list(frame.columns) == [""]:
        if len(tickers) > 1 or not is_named:
            raise BadInput(
                f"{path}: names no ticker, but the setup has several. Add a ticker column, or give --part."
            )
        return frame.set_axis(list(tickers), axis=1)
    elsewhere = in_parts - {ticker.lower() for ticker in tickers}
    return frame[[name for name in frame.columns if name.lower() not in elsewhere]]


def _traded(inputs: RunInputs, task: Task, key: RunKey, path: Path, decisions: Decisions) -> list[Run]:
    """The run, then its delayed twins."""
    record = RunRecord(
        file=path.name,
        decisions=decisions.kind,
        decided=decisions.decided,
        weights_sha256=_digest(decisions.frame),
    )
    runs = []
    for variant, delay in DELAYS.items():
        try:
            evaluation = evaluate(task, partial(replay, decisions=decisions, delay=delay), False)
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from error
        runs.append(run_from(inputs, task, key._replace(variant=variant), "weights", evaluation, record))
    return runs


def _is_copy(run: Run, other: Run) -> bool:
    """One run passed as several seeds would narrow every interval."""
    moves = run.equity is not None and other.equity is not None and np.ptp(run.equity) > 0
    same_curve = moves and np.array_equal(np.asarray(run.equity), np.asarray(other.equity))
    return bool(same_curve or run.record.weights_sha256 == other.record.weights_sha256)


def _same_table(run: Run, other: Run) -> bool:
    ours, theirs = run.record, other.record
    return (ours.weights_sha256, ours.decided) == (theirs.weights_sha256, theirs.decided)


def _digest(frame: pd.DataFrame) -> str:
    """The same for the same decisions, be they fractions or percent, with a cash column or not."""
    held = frame.rename(columns=str.lower).drop(columns="cash", errors="ignore").sort_index(axis=1)
    digest = hashlib.sha256(",".join(held.columns).encode())
    for array in (
        held.index.to_numpy("<M8[s]"),
        np.nan_to_num(held.to_numpy("<f8").round(9) + 0.0, nan=np.inf),
    ):
        digest.update(array.tobytes())
    return digest.hexdigest()
