"""Files of curves."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from retest.base import limits
from retest.base.timeline import Stamps
from retest.base.words import counted, quoted
from retest.errors import BadInput
from retest.inputs.readers import names
from retest.inputs.readers.choice import choose
from retest.inputs.readers.contents import names_returns
from retest.inputs.readers.curve import Curve, same_returns
from retest.inputs.readers.flows import is_flow
from retest.inputs.readers.grid import as_sources, path_of, refuse_unused_sheet
from retest.inputs.readers.joining import join
from retest.inputs.readers.opening import read_table, refuse_unused_map
from retest.inputs.readers.options import CurveOptions, Source
from retest.inputs.readers.series import curves_of
from retest.inputs.readers.table import RawTable

_FIELDS = ("date", "time", "strategy", "seed", "ticker", "part", "pnl", *names.EQUITY, *names.LEVEL)


@dataclass(frozen=True)
class CurveSet:
    runs: list[Curve]
    baselines: dict[str, Curve]
    """By part."""
    readings: list[str]
    """How each file was read."""
    has_parts: bool
    """Whether the runs' tables tell parts apart, be they joined since."""
    calendar: Stamps | None = None
    """The stamps of the table that `options.dates` names."""

    def baseline(self, part: str = "") -> Curve | None:
        """That part's own, or else the one for all parts. None if no baseline was given."""
        found = self.baselines.get(part) or self.baselines.get("")
        if self.baselines and not found:
            wanted = f"none for the part {part!r}" if part else "several. Name one with --baseline-column"
            path = next(iter(self.baselines.values())).path
            raise BadInput(f"{path}: holds baselines for {quoted(list(self.baselines))}: {wanted}.")
        return found


def read_curves(
    sources: "Source | Iterable[Source]",
    options: CurveOptions | None = None,
    baseline: "Source | None" = None,
    strategy: str = "",
) -> CurveSet:
    """The runs in these tables, whole and with the dates that they have: see `dated`.

    A baseline is a table of its own, or one of their columns. Of a long table with several strategies, those
    are read that `options.columns` names, or else `strategy`; `*` is all of them.
    """
    options, sources = options or CurveOptions(), as_sources(sources)
    _check(sources, options, baseline)
    own = options if baseline is None else replace(options, baseline_column=None)
    runs, baselines, readings, mapped = list[Curve](), list[Curve](), [], set[str]()

    def record(table: RawTable) -> None:
        readings.append(table.reading())
        mapped.update(column.name for column in table.columns if column.mapped)

    for source in _in_numeric_order(sources) if options.join else sources:
        table = read_table(source, options.spelling, whole_map=False)
        found, beside = _curves_of(table, own, "--column", strategy)
        runs, baselines = runs + found, baselines + beside
        _refuse_many(len(runs))
        record(table)
    has_parts = any(run.part for run in runs)
    if options.join:
        runs = _joined(runs, options)
        order = "in the order above" if runs[0].dates is None else "by date"
        readings.append(f"them as consecutive stretches of one run, {order}: {len(runs[0].equity):,} values")
    # A position counts the columns of the runs' files, not of others.
    by_name = {name: column for name, column in options.spelling.map.items() if not str(column).isdecimal()}
    spelling, calendar = replace(options.spelling, map=by_name), None
    if baseline is not None:
        other = read_table(baseline, spelling, whole_map=False)
        baselines = _baselines_in(other, options)
        record(other)
    if options.join and baselines:
        baselines = _joined(baselines, options)
    if options.dates is not None:
        if all(run.dates is not None for run in runs + baselines):
            raise BadInput(f"{runs[0]}: has its own dates. Leave out --dates.")
        other = read_table(options.dates, spelling, whole_map=False)
        calendar = np.unique(other.stamps(other.required_date_column()))
        record(other)
    refuse_unused_map(table, mapped)
    return CurveSet(runs, _one_a_part(baselines), readings, has_parts, calendar)


def dated(curve: Curve, options: CurveOptions, choices: Sequence[Stamps] = (), source: str = "") -> Curve:
    """With the `choices` of dates that fit it, if it has none. Their number also settles its seams."""
    readings = {"separate": curve, "shared": curve.sharing_seams()} if curve.seams else {"": curve}
    if curve.seams and options.seams:
        readings = {"": replace(readings[options.seams], seams=())}
    if curve.dates is None and choices:
        fits = {name: list(filter(None, map(each.dated, choices))) for name, each in readings.items()}
        readings = {name: min(found, key=lambda c: c.start_assumed) for name, found in fits.items() if found}
        if not readings:
            has = f"{len(curve.returns):,} returns" if curve.from_returns else f"{len(curve.equity):,} values"
            offered = " or ".join(dict.fromkeys(f"{len(stamps):,}" for stamps in choices))
            raise BadInput(
                f"{curve}: has {has} and no dates, but {source} gives {offered} days. "
                "Give --dates a file with one date for each of its rows."
            )
    if len(readings) > 1:
        raise BadInput(
            f"{curve}: at {len(curve.seams):,} joins a file starts where the one before ends, on the same "
            f"day or on the next: {len(curve.returns) - len(curve.seams):,} returns or "
            f"{len(curve.returns):,}. Give --dates, or say which: --seams shared or --seams separate."
        )
    return next(iter(readings.values()))


def _check(sources: list[Source], options: CurveOptions, baseline: "Source | None") -> None:
    if not sources:
        raise BadInput("No file was given. Name at least one file of curves.")
    _refuse_many(len(sources))
    refuse_unused_sheet(options.spelling, *sources, baseline, options.dates)
    for name in options.spelling.map:
        if name not in _FIELDS and not names_returns(name) and not is_flow(name):
            raise BadInput(
                f"A curve has no field {name!r}. Give --map one of date, time, equity, return, log_return, "
                "cumulative_return, deposit, withdrawal, total_deposits, pnl, strategy, seed, ticker or part."
            )
    if options.seams and not options.join:
        raise BadInput("--seams does not apply without --join. Leave it out.")
    if isinstance(baseline, Path | str):
        path = Path(baseline)
        if not path.suffix and not path.exists():
            raise BadInput(f"{path}: is no file. For a column beside the runs, use --baseline-column.")
        among = len(sources) > 1 and path.resolve() in (path_of(source).resolve() for source in sources)
        if among and not options.baseline_column:
            raise BadInput(f"{path}: is the baseline and also among the runs. Leave it out of the runs.")


def _in_numeric_order(sources: list[Source]) -> list[Source]:
    """A shell puts 10.csv before 2.csv. Any other order is the user's own."""
    written = [str(path_of(source)) for source in sources]
    # Most locales pass over case and punctuation, which puts 10.csv even before 1.csv.
    collated = sorted(written, key=lambda path: re.sub(r"[\W_]", "", path).casefold())
    if written not in (sorted(written), collated):
        return sources
    return sorted(sources, key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path_of(each))))


def _refuse_many(count: int) -> None:
    if count > limits.MAX_RUNS:
        raise BadInput(f"The files hold more than the limit of {limits.MAX_RUNS:,} runs. Give fewer.")


def _joined(curves: list[Curve], options: CurveOptions) -> list[Curve]:
    stretches: dict[tuple[Path, str], list[Curve]] = defaultdict(list)
    for curve in curves:
        stretches[curve.path, curve.part].append(curve)
    first, *others = ordered = [sorted(runs, key=lambda run: run.label) for runs in stretches.values()]
    for runs in others:
        own, wanted = ([run.label for run in each] for each in (runs, first))
        if own != wanted and len(own) + len(wanted) > 2:
            raise BadInput(
                f"{runs[0].path}: holds {quoted(own)}, but {first[0].path} holds {quoted(wanted)}. "
                "Files to join must hold the same curves; choose with --column."
            )
    return [join(parts, may_pause=options.seams == "separate") for parts in zip(*ordered, strict=True)]


def _baselines_in(table: RawTable, options: CurveOptions) -> list[Curve]:
    """The curve of a baseline's own file, or one for each part."""
    column = () if options.baseline_column is None else (options.baseline_column,)
    chosen = replace(
        options, columns=column, baseline_column=None, part=options.part if options.join else None
    )
    found, _ = _curves_of(table, chosen, "--baseline-column", "")
    if len({curve.part for curve in found}) < len(found):
        labels = quoted([curve.label for curve in found])
        raise table.error(f"holds several curves, {labels}. Name the baseline with --baseline-column.")
    return found


def _one_a_part(baselines: list[Curve]) -> dict[str, Curve]:
    found: dict[str, Curve] = {}
    for curve in baselines:
        if not same_returns(curve, first := found.setdefault(curve.part, curve)):
            raise BadInput(f"{curve}: differs from {first}. Every file must hold the same baseline.")
    return found


def _curves_of(
    table: RawTable, options: CurveOptions, flag: str, strategy: str
) -> tuple[list[Curve], list[Curve]]:
    """The table's runs, and the baselines beside them."""
    own, baseline = choose(table, options, flag, strategy)
    _refuse_many(len(own.columns) * len(own.groups))
    stamps = table.stamps(table.date_column) if table.date_column else None
    runs = list(curves_of(table, own, stamps, options.returns))
    if parts := sorted({run.part for run in runs} - {""}):
        table.note(f"{counted(len(runs), 'run')} in {quoted(parts, 3)}")
    else:
        dates, returns = runs[0].dates, counted(len(runs[0].equity) - 1, "return")
        span = "no dates" if dates is None else f"{dates[int(runs[0].start_assumed)]} to {dates[-1]}"
        table.note(f"{len(runs):,} runs of " * (len(runs) > 1) + f"{returns}, {span}")
    if baseline and not baseline.groups:
        raise table.error(f"has no curve of {options.baseline_column!r} in those parts. Add one.")
    return runs, list(curves_of(table, baseline, stamps, options.returns)) if baseline else []
