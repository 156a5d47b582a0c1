"""Import curves made elsewhere. Each is stored on its own dates; analysis aligns them."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import numpy as np

from retest.base.lab import Lab
from retest.errors import BadInput
from retest.inputs.importing.agreement import check_agreement
from retest.inputs.importing.dating import check_spacing, check_window, with_dates
from retest.inputs.importing.seeds import run_keys
from retest.inputs.importing.target import Imported, Target, refuse_alike
from retest.inputs.readers import Curve, CurveOptions, Source, read_curves
from retest.inputs.readers.alignment import line_up, shared_positions, started_as
from retest.inputs.readers.curve import on_same_days, refuse_duplicates, same_returns
from retest.records.run import Run, RunKey, RunRecord
from retest.records.study import Study
from retest.spec.kinds import RISK_FREE


@dataclass(frozen=True)
class ImportOptions(CurveOptions):
    baseline: "Source | None" = None
    """A table with the setup's benchmark, which is imported too."""
    seeds: tuple[int, ...] = ()
    replace: str | None = None
    """Why runs that exist already are replaced."""


def import_curves(
    lab: Lab,
    study: str,
    setup: str | None,
    strategy: str | None,
    files: "Source | Iterable[Source]",
    options: ImportOptions | None = None,
) -> Imported:
    """Each curve becomes one run of the strategy; without one, of the strategy that its long table names."""
    options = options or ImportOptions()
    with lab.locked():
        whole = Target.named(Study.open(lab, study), setup)
        read = read_curves(files, options, options.baseline, strategy or "*")
        if not strategy and not all(curve.strategy for curve in read.runs):
            raise BadInput(
                "Say whose runs these are with --strategy, or add --metrics for a table of metrics."
            )
        targets = whole.in_parts(curve.part or options.part or "" for curve in read.runs)
        groups: dict[tuple[str, str], list[Curve]] = defaultdict(list)
        for curve in read.runs:
            target = targets[label := curve.part or options.part or ""]
            name = target.strategy(strategy) if strategy else target.labelled(curve.strategy)
            groups[label, name].append(curve)
        batch = _Batch(options)
        # Baselines come last, to be cut to the runs.
        for label, name in sorted(groups, key=lambda group: group[1] in whole.setup.baselines):
            if not strategy:
                refuse_alike(name, ((curve.path, curve.strategy) for curve in groups[label, name]))
            curves = with_dates(targets[label], groups[label, name], read.calendar, options, batch.notes)
            baseline = read.baseline(label)
            # An undated baseline that cannot be paired row by row is dated and cut as the runs were.
            if (
                baseline
                and baseline.dates is None
                and (baseline.seams or len(baseline.equity) != len(curves[0].equity))
            ):
                (baseline,) = with_dates(targets[label], [baseline], read.calendar, options, batch.notes)
            batch.add(targets[label], name, curves, baseline)
        runs = [_run(whole, *entry) for entry in batch.curves.items()]
        for target in targets.values():
            check_agreement(target, runs)
        whole.study.add(runs, options.replace)
    if whole.setup.factors:
        batch.notes.append("Curves get no factor alphas: `factors` act on what the engine trades.")
    return Imported(runs, read.readings, list(dict.fromkeys(batch.notes)))


@dataclass
class _Batch:
    """The curves of one import, each checked against those before it and those that are stored."""

    options: ImportOptions
    curves: dict[RunKey, Curve] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, target: Target, strategy: str, curves: list[Curve], baseline: Curve | None) -> None:
        # The names of files that were joined count their stretches.
        paths = [Path() if self.options.join else curve.path for curve in curves]
        in_tables = [curve.seed for curve in curves]
        keys = run_keys(target, strategy, paths, self.options.seeds, bool(self.options.replace), in_tables)
        curves, others = on_same_days(curves), self._others(target, keys)
        if strategy in target.setup.baselines and target.is_deterministic(strategy):
            if baseline:
                raise BadInput(
                    f"{strategy!r} is itself a baseline. Leave out --baseline and --baseline-column."
                )
            runs = [curve for key, curve in others.items() if key.strategy not in target.setup.baselines]
            curves = [_cut(curves[0], runs) if runs else curves[0].between(*_window(target, curves[0]))]
        else:
            if baseline:
                others |= self._beside(target, strategy, curves[0], baseline, others)
            for rival in (curve for key, curve in others.items() if key.strategy in target.setup.baselines):
                shared_positions(curves[0], rival)
                curves = [_dated_as(curve, rival) for curve in curves]
            seeds = [curve for key, curve in others.items() if key.group == keys[0].group]
            curves = on_same_days([*seeds, *curves])
            if short := [seed for seed in seeds if len(seed.equity) < len(curves[0].equity)]:
                raise BadInput(
                    f"{short[0]}: stops at its ruin. Import it again with the others, with --replace."
                )
            refuse_duplicates(curves)
            curves = curves[len(seeds) :]
            check_spacing(target, curves[0])
        check_window(target, curves[0])
        self.curves |= dict(zip(keys, curves, strict=True))
        self.notes += target.remarks(strategy)

    def _others(self, target: Target, replaced: list[RunKey]) -> dict[RunKey, Curve]:
        """The curves that will stand beside these. Those of no part stand beside every part's."""
        parts = ["", target.part] if target.part else [*target.by_part, ""]
        stale = target.study.why_stale
        stored = (run for part in parts for run in target.by_part.get(part, ()) if run.key not in stale)
        curves = {
            run.key: Curve(
                Path(run.record.file or "evidence"),
                f"stored as {run.key}",
                run.equity,
                run.dates,
                np.zeros(len(run.equity), np.intp),
                start_assumed=run.record.start_assumed,
            )
            for run in stored
            if run.equity is not None and run.key.strategy != RISK_FREE and run.key not in replaced
        }
        return curves | {key: curve for key, curve in self.curves.items() if key.part in parts}

    def _beside(
        self, target: Target, strategy: str, run: Curve, baseline: Curve, others: dict[RunKey, Curve]
    ) -> dict[RunKey, Curve]:
        """Add the baseline that comes with a run, unless it is there: each strategy's file may repeat it."""
        file = None if self.options.baseline is None else baseline.path.name.partition(".")[0].strip("<>")
        name = target.baseline(list(filter(None, [self.options.baseline_column, file])))
        if name == strategy:
            raise BadInput(
                f"The baseline would be {name!r} too. Import each strategy with a command of its own."
            )
        key, cut = target.only_run(name), _cut(baseline, [run])
        self.notes.append(f"The baseline in {baseline.path} is {name!r}.")
        with suppress(BadInput):
            if key in others and same_returns(line_up([run], others[key])[1], line_up([run], baseline)[1]):
                return {}
        self.curves[key] = cut
        return {key: cut}


def _window(target: Target, baseline: Curve) -> tuple[date | None, date | None]:
    """A baseline's file may cover any longer period."""
    return target.setup.test if target.setup.test and baseline.timeline else (None, None)


def _cut(baseline: Curve, runs: list[Curve]) -> Curve:
    """From the first moment that it shares with any of the runs to the last."""
    distinct = {None if run.dates is None else run.dates.tobytes(): run for run in runs}
    shared = np.concatenate([shared_positions(run, baseline)[1][[0, -1]] for run in distinct.values()])
    return _dated_as(baseline, runs[0]).select(slice(shared.min(), shared.max() + 1))


def _dated_as(curve: Curve, other: Curve) -> Curve:
    """One without dates is paired row by row, and takes the other's."""
    if curve.dates is None and other.dates is not None:
        return replace(curve, dates=other.dates, start_assumed=other.start_assumed)
    return started_as(curve, other)


def _run(target: Target, key: RunKey, curve: Curve) -> Run:
    record = RunRecord(file=curve.path.name, column=curve.label, start_assumed=curve.start_assumed)
    number = target.study.registration.number
    return Run(key, "curve", number, dates=curve.dates, equity=curve.equity, record=record)
