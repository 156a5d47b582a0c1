"""Seeds of one strategy against a baseline."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from retest.analysis.gaps import gap_between
from retest.analysis.results.estimates import Estimate, Gap
from retest.base.words import quoted
from retest.compare.results import BootstrapSettings, CurveComparison, CurveFigures
from retest.errors import BadInput
from retest.inputs.readers import Curve, CurveOptions, Source, read_curves
from retest.inputs.readers.alignment import line_up
from retest.inputs.readers.curve import on_same_days, refuse_duplicates
from retest.inputs.readers.curves import dated
from retest.inputs.readers.grid import path_of
from retest.stats.curves import Curves, Floats, per_period
from retest.stats.days import Resamples
from retest.stats.gap import MIN_PERIODS, gap_test
from retest.stats.metrics import HEADLINE, METRICS, STANDARD, Metric, measure


def compare(
    files: "Source | Iterable[Source]",
    baseline: "Source | None" = None,
    options: CurveOptions | None = None,
    *,
    metric: str = "sharpe",
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    resamples: int = 2000,
    bootstrap_seed: int = 0,
    **reading: Any,
) -> CurveComparison:
    """The metrics of each run and, against a baseline, the gaps with their tests.

    `metric` is the one reported as `gap`. `risk_free` is an annual rate, as a fraction. Other keywords say
    how to read the tables: they are the fields of `CurveOptions` and of its `Spelling`.
    """
    _check_settings(metric, periods_per_year, risk_free, resamples, bootstrap_seed)
    runs, rival, readings, notes = _read(files, baseline, (options or CurveOptions()).changed(**reading))
    if not periods_per_year:
        runs[0].require_spacing("give --periods-per-year")
    timeline, periods = runs[0].timeline, periods_per_year or runs[0].periods_per_year
    if timeline and timeline.contradicts(periods):
        notes.append(
            f"The dates have {timeline.describe()}, not {periods:g}: annual figures are not a year's."
        )
    rate = per_period(risk_free, periods)
    theirs = Curves.from_equity(rival.equity, periods, risk_free=rate) if rival else None
    against = theirs.returns[0] if theirs else None
    ours = Curves.from_equity([run.equity for run in runs], periods, risk_free=rate, baseline=against)
    figures, names = _figures(ours, metric), _names([*runs, rival] if rival else runs)
    seeds = {name: Estimate.of(values) for name, values in figures.items()}
    gaps, ensemble, bootstrap = dict[str, Gap](), None, None
    if theirs:
        draws = Resamples(ours.periods, resamples, bootstrap_seed)
        gaps = {name: _gap(METRICS[name], ours, theirs, draws) for name in dict.fromkeys([metric, *HEADLINE])}
        ensemble = _gap(METRICS[metric], ours.ensemble(), theirs, draws) if len(runs) > 1 else None
        bootstrap = BootstrapSettings(resamples=resamples, seed=bootstrap_seed, block=draws.block)
        if ours.periods < MIN_PERIODS:
            notes.append(f"No test is possible on fewer than {MIN_PERIODS} returns.")
    return CurveComparison(
        periods_per_year=periods,
        periods_per_year_from="option" if periods_per_year else "dates" if timeline else "default",
        risk_free=risk_free,
        first=str(timeline.stamps[1]) if timeline else None,
        last=str(timeline.stamps[-1]) if timeline else None,
        runs=_rows(names[: len(runs)], ours.periods, figures),
        seeds=seeds,
        baseline=_rows(names[-1:], ours.periods, _figures(theirs, metric))[0] if theirs else None,
        gap=gaps.get(metric),
        gaps=gaps,
        ensemble=ensemble,
        bootstrap=bootstrap,
        readings=tuple(readings),
        notes=tuple(notes),
        curves=(*runs, rival) if rival else tuple(runs),
        alpha=seeds["alpha"].mean if rival else None,
        alpha_t=seeds["alpha_t"].mean if rival else None,
        beta=seeds["beta"].mean if rival else None,
    )


def _read(
    files: "Source | Iterable[Source]", baseline: "Source | None", options: CurveOptions
) -> tuple[list[Curve], Curve | None, list[str], list[str]]:
    """The runs and the baseline on the same dates; how they were read; and notes."""
    read = read_curves(files, options, baseline)
    if len(parts := sorted({run.part for run in read.runs})) > 1:
        raise BadInput(
            f"{read.runs[0].path}: holds the parts {quoted(parts, 4)}. Choose one with --part, --join "
            "consecutive ones, or `retest import` them to be pooled."
        )
    if options.part and not read.has_parts:
        raise BadInput(f"{read.runs[0].path}: has no parts. Give --map part=COLUMN, or leave out --part.")
    choices = [] if read.calendar is None else [read.calendar]
    source = "" if options.dates is None else str(path_of(options.dates))
    runs = [dated(run, options, choices, source).between(options.start, options.end) for run in read.runs]
    runs, rival = on_same_days(runs), read.baseline(parts[0])
    refuse_duplicates(runs)
    if rival is None:
        return runs, None, read.readings, []
    runs, rival, notes = line_up(runs, dated(rival, options, choices, source))
    return runs, rival, read.readings, notes


def _check_settings(metric: str, periods: float | None, risk_free: float, resamples: int, seed: int) -> None:
    allowed = [name for name, known in METRICS.items() if known.formula and known.needs is None]
    if metric not in allowed:
        raise BadInput(f"--metric {metric!r} cannot be tested on curves. Give one of {', '.join(allowed)}.")
    if periods is not None and not 0 < periods < math.inf:
        raise BadInput(f"--periods-per-year {periods:g} is not a positive number. Daily stock data has 252.")
    if not -0.5 < risk_free < 1:
        raise BadInput(f"--risk-free {risk_free:g} is not an annual rate as a fraction. Write 5% as 0.05.")
    if resamples < 100 or seed < 0:
        raise BadInput("--resamples must be at least 100, and --bootstrap-seed at least 0.")


def _figures(curves: Curves, metric: str) -> dict[str, Floats]:
    return measure(curves, [name for name in (*STANDARD, metric) if METRICS[name].comes_from(curves)])


def _rows(names: list[str], periods: int, figures: dict[str, Floats]) -> tuple[CurveFigures, ...]:
    return tuple(
        CurveFigures(name=name, periods=periods, **{metric: values[n] for metric, values in figures.items()})
        for n, name in enumerate(names)
    )


def _names(curves: Sequence[Curve]) -> list[str]:
    """The shortest of file name, path and column that tells the curves apart."""
    per_file = Counter(curve.path for curve in curves)
    short = len({path.name for path in per_file}) == len(per_file)

    def name(curve: Curve) -> str:
        file = curve.path.name if short else str(curve.path)
        if per_file[curve.path] == 1:
            return file
        return curve.label if len(per_file) == 1 else f"{file}: {curve.label}"

    return [name(curve) for curve in curves]


def _gap(metric: Metric, ours: Curves, theirs: Curves, draws: Resamples) -> Gap:
    own, rival = (measure(side, [metric.name])[metric.name] for side in (ours, theirs))
    return gap_between(metric, own, rival, gap_test(metric, ours, theirs, draws), years=ours.years)
