"""Import a table of per-run metrics."""

from collections import defaultdict
from pathlib import Path

from retest.base.lab import Lab
from retest.errors import BadInput
from retest.inputs.importing.agreement import check_agreement
from retest.inputs.importing.target import Imported, Target, refuse_alike
from retest.inputs.readers import MetricsRow, Source, Spelling, read_metrics
from retest.inputs.readers.choice import named_by
from retest.inputs.readers.grid import path_of
from retest.inputs.readers.metrics import refuse_duplicate_rows
from retest.records.run import Run, RunRecord
from retest.records.study import Study


def import_metrics(
    lab: Lab,
    study: str,
    file: Source,
    *,
    setup: str | None = None,
    part: str | None = None,
    strategy: str | None = None,
    replace: str | None = None,
    spelling: Spelling | None = None,
) -> Imported:
    """`setup`, `part` and `strategy` stand in for columns that the table lacks, or choose among its rows."""
    path = path_of(file)
    with lab.locked():
        opened = Study.open(lab, study)
        rows, reading = read_metrics(file, spelling)
        rows = _chosen(path, rows, setup=setup, part=part, strategy=strategy)
        targets: dict[str, dict[str, Target]] = {}
        groups: dict[tuple[Target, str], list[MetricsRow]] = defaultdict(list)
        for row in rows:
            try:
                if row.setup not in targets:
                    labels = (each.part or part or "" for each in rows if each.setup == row.setup)
                    targets[row.setup] = Target.named(opened, row.setup or setup).in_parts(labels)
                target = targets[row.setup][row.part or part or ""]
                groups[target, target.labelled(row.strategy or strategy or "")].append(row)
            except BadInput as error:
                raise BadInput(f"{path}, row {row.row}: {error}") from None
        runs = [run for (target, name), own in groups.items() for run in _runs(target, name, path, own)]
        for target in dict.fromkeys(target for target, _ in groups):
            check_agreement(target, runs)
        opened.add(runs, replace)
    notes = [remark for target, name in groups for remark in target.remarks(name)]
    notes += [f"{run.key} has no figures and is recorded as failed." for run in runs if run.failure]
    return Imported(runs, [reading], list(dict.fromkeys(notes)))


def _chosen(path: Path, rows: list[MetricsRow], **wanted: str | None) -> list[MetricsRow]:
    """The rows of the wanted setup, part and strategy."""
    if not rows[0].strategy and not wanted["strategy"]:
        raise BadInput(f"{path}: has no column named strategy. Give --strategy, or --map strategy=COLUMN.")
    for name, option in wanted.items():
        if option:
            meant = {"", *named_by(option, (getattr(row, name) for row in rows))}
            rows = [row for row in rows if getattr(row, name) in meant]
    if rows:
        return rows
    raise BadInput(
        f"{path}: no row has the --setup, --part and --strategy given. Leave them out to import all."
    )


def _runs(target: Target, strategy: str, path: Path, rows: list[MetricsRow]) -> list[Run]:
    refuse_alike(strategy, ((path, row.strategy) for row in rows))
    runs = [
        Run(
            target.key(strategy, seed),
            "metrics",
            target.study.registration.number,
            failure=None if row.values else "the imported table has no figures for it",
            metrics=dict(row.values),
            precision=row.precision,
            record=RunRecord(file=path.name, row=row.row),
        )
        for seed, row in _seeded(target, strategy, path, rows)
    ]
    _refuse_stored_copies(target, path, runs, rows)
    return runs


def _seeded(
    target: Target, strategy: str, path: Path, rows: list[MetricsRow]
) -> list[tuple[int | None, MetricsRow]]:
    if target.is_deterministic(strategy):
        # A baseline is often repeated beside every seed.
        if other := next((row for row in rows if row.values != rows[0].values), None):
            raise target.not_one_run(strategy, f"rows {rows[0].row} and {other.row} of {path} differ")
        return [(target.only_run(strategy).seed, rows[0])]
    refuse_duplicate_rows(path, rows)
    unseeded = [row for row in rows if row.seed is None]
    if len(unseeded) == len(rows):
        return list(enumerate(rows))
    if unseeded:
        raise BadInput(
            f"{path}, row {unseeded[0].row}: has no seed, but other rows of {strategy!r} do. Fill it in."
        )
    return [(row.seed, row) for row in rows]


def _refuse_stored_copies(target: Target, path: Path, runs: list[Run], rows: list[MetricsRow]) -> None:
    new = {run.key for run in runs}
    by_signature = {row.signature: row for row in rows}
    for run in target.stored:
        same_strategy = (
            run.source == "metrics" and run.key.strategy == runs[0].key.strategy and run.key not in new
        )
        if same_strategy and (row := by_signature.get(tuple(sorted(run.metrics.items())))):  # type: ignore[arg-type]
            raise BadInput(
                f"{path}, row {row.row}: has the same figures as {run.key}. "
                "One run cannot count as two seeds: remove the row."
            )
