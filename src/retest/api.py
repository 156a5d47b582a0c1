"""The steps of a re-test as functions, for notebooks and scripts.

`lab` is a lab's folder; by default the nearest, from the current folder upwards. Bad input raises
`retest.errors.BadInput`. Each function loads only the libraries that it needs.
"""

from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retest.base.lab import Lab

if TYPE_CHECKING:
    from retest.analysis.audit.results import Audit
    from retest.analysis.results.summary import Summary
    from retest.inputs.data.store import Added
    from retest.inputs.importing import Imported
    from retest.inputs.readers import Source
    from retest.inputs.readers.decisions import DecisionKind
    from retest.records.run import Run
    from retest.runner.run import Outcome
    from retest.workflow.register import Registered
    from retest.workflow.scaffold import Start
    from retest.workflow.status import Status
    from retest.workflow.verify import Problems

Place = Path | str


def new(
    study: str,
    start: "Start" = "weights",
    lab: Place | None = None,
    table: "Source | None" = None,
    **spelling: Any,
) -> list[Path]:
    """Write the claims file and the plan to fill in. With a results `table`, draft the claims from it."""
    from retest.inputs.readers import Spelling
    from retest.inputs.readers.printed import read_printed
    from retest.workflow import scaffold

    tables = [] if table is None else read_printed(table, Spelling(**spelling)).tables
    return scaffold.new(lab, study, start, tables)


def audit(
    target: "Source",
    lab: Place | None = None,
    *,
    start: date | str | None = None,
    end: date | str | None = None,
    prices: "Source | None" = None,
    **spelling: Any,
) -> "Audit":
    """Check a study's tables, a claims file's, or a results table; with `prices`, its passive rows too."""
    from retest.inputs.readers import Spelling
    from retest.workflow.audit import audit as check

    return check(target, lab, start, end, [] if prices is None else [prices], Spelling(**spelling))


def add_data(
    name: str, *files: "Source", wide: bool = False, lab: Place | None = None, **spelling: Any
) -> "Added":
    """Put prices or another dated table in the lab's cache. `spelling` takes `map`, `decimal` and so on."""
    from retest.inputs.data import store
    from retest.inputs.readers import Spelling

    return store.add(Lab.find(lab), name, files, Spelling(**spelling), wide=wide)


def register(study: str, amend: str | None = None, lab: Place | None = None) -> "Registered":
    """Freeze the claims, the plan and the data's hash."""
    from retest.workflow.register import register as freeze

    return freeze(Lab.find(lab), study, amend)


def run(
    study: str,
    *,
    setups: Sequence[str] = (),
    strategies: Sequence[str] = (),
    seeds: Sequence[int] = (),
    readings: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    replace: str | None = None,
    dry_run: bool = False,
    lab: Place | None = None,
) -> "Outcome":
    """Make the runs that the study lacks. See the outcome's `failed` and `errors`."""
    from retest.runner import run as runner

    options = runner.RunOptions(
        tuple(setups), tuple(strategies), jobs, scheduler, device, replace, dry_run, tuple(seeds), readings
    )
    return runner.run(Lab.find(lab), study, options)


def import_curves(
    study: str,
    setup: str | None,
    strategy: str | None,
    *files: "Source",
    lab: Place | None = None,
    **options: Any,
) -> "Imported":
    """One run a curve. `options` are the fields of `retest.inputs.importing.ImportOptions` and `Spelling`."""
    from retest.inputs import importing

    chosen = importing.ImportOptions().changed(**options)
    return importing.import_curves(Lab.find(lab), study, setup, strategy, files, chosen)


def import_metrics(
    study: str,
    file: "Source",
    replace: str | None = None,
    lab: Place | None = None,
    *,
    setup: str | None = None,
    part: str | None = None,
    strategy: str | None = None,
    **spelling: Any,
) -> "Imported":
    """A table with the columns setup, strategy and seed, then metrics."""
    from retest.inputs import importing
    from retest.inputs.readers import Spelling

    chosen = {"setup": setup, "part": part, "strategy": strategy, "replace": replace}
    return importing.import_metrics(Lab.find(lab), study, file, spelling=Spelling(**spelling), **chosen)


def import_decisions(
    kind: "DecisionKind",
    study: str,
    setup: str | None,
    strategy: str,
    *files: "Source",
    decided: str,
    part: str | None = None,
    seeds: Sequence[int] = (),
    replace: str | None = None,
    lab: Place | None = None,
    **spelling: Any,
) -> "Imported":
    """Weights, signals, share positions or scores, traded by retest's engine."""
    from retest.inputs.readers import Spelling
    from retest.runner import traded

    place = Lab.find(lab), study, setup, strategy
    return traded.import_decisions(
        *place, files, kind, decided, part=part, seeds=seeds, replace=replace, spelling=Spelling(**spelling)
    )


import_weights = partial(import_decisions, "weights")
import_signals = partial(import_decisions, "signals")
import_positions = partial(import_decisions, "positions")
import_scores = partial(import_decisions, "scores")


def runs(study: str, lab: Place | None = None) -> list["Run"]:
    """The study's valid runs, with their curves."""
    from retest.records.study import Study

    return Study.open(Lab.find(lab), study).runs


def analyze(study: str, lab: Place | None = None) -> "Summary":
    """Write the report, and return the content of its summary.json."""
    from retest.records.study import Study
    from retest.workflow.analyze import analyze as write_report

    return write_report(Study.open(Lab.find(lab), study))


def verify(study: str | None = None, lab: Place | None = None) -> "Problems":
    """Every difference between what is stored and what the evidence gives; empty if there is none."""
    from retest.workflow.verify import verify as check

    return check(Lab.find(lab, read_only=True), study)


def status(study: str, lab: Place | None = None) -> "Status":
    """What is registered, run, missing or stale, and the next command."""
    from retest.workflow.status import status as standing

    return standing(Lab.find(lab), study)
