"""One start of an outside program, in a copy of its folder."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retest.base.limits import MAX_TABLE_BYTES
from retest.base.processes import run_limited
from retest.engine.task import Task
from retest.errors import BadInput
from retest.runner.programs.folder import ProgramCopy
from retest.runner.workers import ONE_THREAD
from retest.strategies.command import PLACEHOLDER, Command

# What any program needs to find its tools. All else stays out, so that the plan says what a result rests on.
_INHERITED = (
    "PATH", "HOME", "USER", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "TMPDIR", "TEMP",
    "TMP", "SYSTEMROOT", "USERPROFILE", "PATHEXT", "COMSPEC", "APPDATA", "LOCALAPPDATA",
)  # fmt: skip
_LOG_CHARACTERS = 4000
# Published code often has a blank for a key, which its user fills in and does not commit.
_PASTED_KEY = re.compile(
    r"""((?:key|token|secret|password)["'\]]{0,2} *[=:] *["']?|\bsk-)(?=[\w/+-]{0,200}\d)[\w./+-]{16,}""",
    re.I,
)


@dataclass(frozen=True)
class Finished:
    """What a program left. It has `outputs` or a `failure`."""

    outputs: dict[str, bytes]
    log: str
    failure: str | None = None


def filled(text: str, values: dict[str, str]) -> str:
    """In one pass, so that no value is itself taken for a placeholder."""
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def start(task: Task, command: Command, program: ProgramCopy, seed: int, scratch: Path) -> Finished:
    """Run it on the task's tables. `scratch` is emptied before and after."""
    if absent := [name for name in command.inherit if name not in os.environ]:
        raise BadInput(f"{absent[0]} is not set where the program runs. Set it, or take it out of `inherit`.")
    folder, log = scratch / "program", scratch / "log"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        program.write(folder)
        # Published code often ships its results, which a crash must not pass off as new.
        for path in _outputs(folder, command):
            path.unlink()
        (folder / command.output).parent.mkdir(parents=True, exist_ok=True)
        paths = {"output": folder / command.output, "folder": program.original, "python": sys.executable}
        paths |= _write_tables(task, command, scratch)
        values = (
            command.values(task) | {"seed": str(seed)} | {name: str(path) for name, path in paths.items()}
        )
        environment = {
            name: os.environ[name] for name in (*_INHERITED, *command.inherit) if name in os.environ
        }
        environment |= ONE_THREAD | {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1", "MPLBACKEND": "Agg"}
        environment |= {name: filled(text, values) for name, text in command.environment.items()}
        arguments = [filled(text, values) for text in command.run]
        try:
            status = run_limited(arguments, folder, environment, log, command.time_limit)
        except (FileNotFoundError, PermissionError) as error:
            raise BadInput(
                f"{arguments[0]!r} cannot be started: {error.strerror}. `run` lists the program and then "
                "each argument apart; no shell reads it."
            ) from error
        places = {str(Path.home()): "~", sys.prefix: "{prefix}", str(folder): ".", str(scratch): ".."}
        printed = publishable(_end_of(log), command, program.places | places)
        return _finished(command, status, folder, printed[-_LOG_CHARACTERS:])
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _finished(command: Command, status: int | None, folder: Path, log: str) -> Finished:
    outputs, last_line = _outputs(folder, command), log.strip().rpartition("\n")[2][:200]
    if status is None:
        return Finished({}, log, f"its program was stopped at the time limit of {command.time_limit:g} s")
    if status:
        return Finished(
            {}, log, f"its program exited with status {status}" + (last_line and f": {last_line}")
        )
    if not outputs:
        return Finished({}, log, f"its program wrote no {command.output}")
    if sum(path.stat().st_size for path in outputs) > MAX_TABLE_BYTES:
        return Finished({}, log, f"its output passes the limit of {MAX_TABLE_BYTES // 2**20} MiB")
    return Finished({path.relative_to(folder).as_posix(): path.read_bytes() for path in outputs}, log)


def _outputs(folder: Path, command: Command) -> list[Path]:
    found = folder.glob(command.output) if "*" in command.output else [folder / command.output]
    # Nothing is deleted or read through a linked folder.
    return sorted(path for path in found if path.is_file() and folder.resolve() in path.resolve().parents)


def _write_tables(task: Task, command: Command, scratch: Path) -> dict[str, Path]:
    """Without the days after the test; the prices without other tickers, or dividends that do not count."""
    names = {f"data.{name}": name for name in command.data_names()} | {"prices": str(task.setup.prices)}
    last, paths = task.test_timeline.days[-1] + np.timedelta64(1, "D"), {}
    for placeholder in names.keys() & command.placeholders:
        table = task.tables[names[placeholder]]
        kept, order = table["date"] < last, [name for name in ("date", "ticker") if name in table]
        if placeholder == "prices" and "ticker" in table:
            kept &= table["ticker"].isin(task.market.tickers)
        if placeholder == "prices" and "adj_close" in table and not task.setup.dividends:
            table = table.assign(adj_close=table["close"])
        paths[placeholder] = scratch / f"{placeholder}.csv"
        table[kept].sort_values(order).to_csv(paths[placeholder], index=False, lineterminator="\n")
    return paths


def _end_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 16 * _LOG_CHARACTERS, 0))
        text = file.read().decode(errors="replace")
    return "\n".join("".join(filter(str.isprintable, line)) for line in text.splitlines())


def publishable(text: str, command: Command, places: dict[str, str]) -> str:
    """For the evidence: with stand-ins for these paths, inherited values and what looks like a key."""
    private = places | {os.environ[n]: f"${n}" for n in command.inherit if len(os.environ.get(n, "")) > 3}
    # The longest first, since one may hold another.
    for secret in sorted(private, key=len, reverse=True):
        text = text.replace(secret, private[secret]) if len(secret) > 1 else text
    return _PASTED_KEY.sub(r"\1(withheld)", text)
