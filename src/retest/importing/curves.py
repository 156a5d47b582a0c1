"""Import daily curves made elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retest.errors import BadInput
from retest.evidence import store
from retest.evidence.run import RISK_FREE, Run, RunKey
from retest.importing.agreement import check_agreement
from retest.importing.dating import check_window, cut_to_window, with_dates
from retest.importing.seeds import seeds_of
from retest.importing.target import Imported, Target
from retest.lab import Lab
from retest.protocol.plan import strategy_of
from retest.protocol.registration import require_registered
from retest.readers import Curve, CurveOptions, read_curves
from retest.readers.curve import line_up, on_same_days, refuse_duplicates, same_returns
from retest.readers.names import key


@dataclass(frozen=True)
class ImportOptions(CurveOptions):
    baseline: Path | None = None
    """A file with the setup's benchmark, which is imported too."""
    dates: Path | None = None
    """Any dated table, for curves that have no dates."""
    seeds: tuple[int, ...] = ()
    replace: str | None = None
    """Why runs that exist already are replaced."""


def import_curves(
    lab: Lab,
    study: str,
    setup: str | None,
    strategy: str,
    files: Sequence[Path | str],
    options: ImportOptions | None = None,
) -> Imported:
    """Each curve in the files becomes one run of the strategy."""
    options = options or ImportOptions()
    with lab.locked():
        target = Target.named(lab, require_registered(lab, study)[-1], setup)
        name = target.strategy(strategy)
        read = read_curves([Path(file) for file in files], options, options.baseline)
        curves, notes = with_dates(target, read.runs, options.dates, options.spelling)
        keyed = dict(zip(_keys(target, name, curves, options), on_same_days(curves), strict=True))
        if name in target.setup["baselines"] and target.is_deterministic(name):
            keyed = _as_baseline(target, keyed, notes)
        else:
            keyed = _as_runs(target, keyed, read.baseline is not None, notes)
        if read.baseline:
            keyed = _with_baseline(target, keyed, read.baseline, options, notes)
        check_window(target, next(iter(keyed.values())))
        runs = [_run(target, run_key, curve) for run_key, curve in keyed.items()]
        check_agreement(target, runs)
        store.add(lab, study, runs, options.replace)
    return Imported(runs, read.readings, notes + target.remarks(name))


def _keys(target: Target, strategy: str, curves: list[Curve], options: ImportOptions) -> list[RunKey]:
    if target.is_deterministic(strategy):
        if len(curves) > 1 or options.seeds:
            raise target.not_one_run(
                strategy, "--seed is given" if options.seeds else f"{len(curves):,} are given"
            )
        return [RunKey(target.name, strategy)]
    own = [run.key.seed for run in target.stored if run.key.strategy == strategy and run.source != "metrics"]
    taken = set() if options.replace else {seed for seed in own if seed is not None}
    seeds = seeds_of(curves, options.seeds, strategy_of(target.setup, strategy)["seeds"], taken)
    if len(set(seeds)) < len(seeds):
        raise BadInput("--seed gives one number twice. Give each run its own.")
    return [RunKey(target.name, strategy, seed) for seed in seeds]


def _stored(target: Target, replaced: dict[RunKey, Curve]) -> dict[RunKey, Curve]:
    """The setup's curves that will stay."""
    return {
        run.key: Curve(
            Path(run.record.get("file", "evidence")),
            f"stored as {run.key}",
            run.equity,
            run.dates,
            np.zeros(len(run.equity), np.intp),
            start_assumed=run.record.get("start_assumed", False),
        )
        for run in target.stored
        if run.equity is not None and run.key not in replaced and run.key.strategy != RISK_FREE
    }


def _as_runs(
    target: Target, new: dict[RunKey, Curve], own_baseline: bool, notes: list[str]
) -> dict[RunKey, Curve]:
    """Checked against the strategy's other seeds and the baselines already there."""
    stored, strategy = _stored(target, new), next(iter(new)).strategy
    seeds = [curve for run_key, curve in stored.items() if run_key.strategy == strategy]
    curves = on_same_days([*seeds, *new.values()])
    refuse_duplicates(curves)
    curves = curves[len(seeds) :]
    for name in target.setup["baselines"][int(own_baseline) :]:
        if baseline := stored.get(RunKey(target.name, name)):
            curves, _, remarks = line_up(curves, baseline)
            notes += [remark for remark in remarks if remark not in notes]
    return dict(zip(new, curves, strict=True))


def _as_baseline(target: Target, new: dict[RunKey, Curve], notes: list[str]) -> dict[RunKey, Curve]:
    """Cut to the days of the runs already there, or else to the test window."""
    ((run_key, baseline),) = new.items()
    stored = {other.strategy: curve for other, curve in _stored(target, new).items() if other.strategy not in target.setup["baselines"]}  # fmt: skip
    cuts = [line_up([curve], baseline) for curve in stored.values()]
    if not cuts:
        return {run_key: cut_to_window(target, baseline)}
    # Strategies that cover different days each need their own part of the baseline.
    if any(not np.array_equal(cut.dates, cuts[0][1].dates) for _, cut, _ in cuts):  # type: ignore[arg-type]
        return {run_key: cut_to_window(target, baseline)}
    notes += cuts[0][2]
    return {run_key: cuts[0][1]}


def _with_baseline(
    target: Target, new: dict[RunKey, Curve], baseline: Curve, options: ImportOptions, notes: list[str]
) -> dict[RunKey, Curve]:
    """The baseline becomes the one of the setup's that it names, or else the benchmark."""
    listed = target.setup["baselines"]
    if not listed:
        raise BadInput(
            f'Setup {target.name} has no baseline. Add baselines = ["NAME"] to it in the plan, and amend.'
        )
    named = [name for name in listed if key(name) == key(options.baseline_column or "")]
    run_key = RunKey(target.name, target.strategy((named or listed)[0]))
    if run_key.strategy == next(iter(new)).strategy or not target.is_deterministic(run_key.strategy):
        raise BadInput(
            f"Import the baseline {run_key.strategy!r} on its own, with --strategy {run_key.strategy}."
        )
    curves, cut, remarks = line_up(list(new.values()), baseline)
    notes += [*remarks, f"The baseline {baseline} is {run_key}."]
    runs = dict(zip(new, curves, strict=True))
    known = _stored(target, new).get(run_key)
    if known and not options.replace and same_returns(line_up(curves, known)[1], cut):
        return runs
    return {**runs, run_key: cut}


def _run(target: Target, run_key: RunKey, curve: Curve) -> Run:
    record = {"file": curve.path.name, "column": curve.label, "start_assumed": curve.start_assumed}
    return Run(
        run_key, "curve", target.registration.number, dates=curve.dates, equity=curve.equity, record=record
    )
