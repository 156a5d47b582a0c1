"""Which columns of a table are curves, and what they hold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from retest import limits
from retest.errors import BadInput
from retest.readers import layout, names
from retest.readers.curve import Curve, join
from retest.readers.calendar import Days, day_before, long_gaps
from retest.readers.options import CurveOptions, Spelling
from retest.readers.table import Column, Table, listed, read_table

_SEED = re.compile(r"(?:^|_)(?:seed|run|trial)_?(\d{1,18})(?:_|$)|^(\d{1,18})(?:_0)?$")


@dataclass(frozen=True)
class Curves:
    runs: list[Curve]
    baseline: Curve | None
    readings: list[str]
    """How each file was read."""


@dataclass(frozen=True)
class _Group:
    """The rows of a long table that belong to one run."""

    strategy: str
    seed: str
    rows: NDArray[np.intp]


def read_curves(paths: Sequence[Path], options: CurveOptions | None = None) -> Curves:
    """The runs in these files, and the baseline if `options` names one of their columns."""
    options = options or CurveOptions()
    if not paths:
        raise BadInput("No file was given. Name at least one file of curves.")
    _refuse_many(len(paths))
    files, baselines, readings, count = [], [], [], 0
    for path in paths:
        table = read_table(path, options.spelling)
        runs, baseline = _curves_of(table, options)
        _refuse_many(count := count + len(runs))
        files.append(runs)
        baselines += baseline
        readings.append(table.reading())
    if options.join:
        return Curves(_joined(files), join(baselines) if baselines else None, [*readings, _joining(files)])
    return Curves([run for runs in files for run in runs], _one_baseline(baselines), readings)


def read_baseline(path: Path, options: CurveOptions) -> tuple[Curve, str]:
    """The one curve of a baseline's own file, and how it was read."""
    column = () if options.baseline_column is None else (options.baseline_column,)
    table = read_table(path, options.spelling)
    found, _ = _curves_of(table, replace(options, columns=column, baseline_column=None), "--baseline-column")
    if len(found) > 1:
        labels = listed([curve.label for curve in found])
        raise table.error(f"holds several curves, {labels}. Name the baseline with --baseline-column.")
    return found[0], table.reading()


def read_days(path: Path, spelling: Spelling | None = None) -> Days:
    """The distinct days of any dated table, oldest first."""
    table = read_table(path, spelling)
    return np.unique(table.days(table.required_date_column()))


def seed_in(text: str) -> int | None:
    """The seed that a name such as `seed_3`, `ppo-run3` or `3` gives."""
    found = _SEED.search(names.key(text))
    return int(found[1] or found[2]) if found else None


def _refuse_many(count: int) -> None:
    if count > limits.MAX_RUNS:
        raise BadInput(f"The files hold more than the limit of {limits.MAX_RUNS:,} runs. Give fewer.")


def _joined(files: list[list[Curve]]) -> list[Curve]:
    for runs in files[1:]:
        if len(runs) != len(files[0]) or (len(runs) > 1 and _labels(runs) != _labels(files[0])):
            raise BadInput(
                f"{runs[0].path}: holds {listed(_labels(runs))}, but {files[0][0].path} holds "
                f"{listed(_labels(files[0]))}. Files to join must hold the same curves; choose with --column."
            )
    ordered = [sorted(runs, key=lambda run: run.label) for runs in files]
    return [join(parts) for parts in zip(*ordered, strict=True)]


def _labels(runs: list[Curve]) -> list[str]:
    return sorted(run.label for run in runs)


def _joining(files: list[list[Curve]]) -> str:
    order = "as given" if files[0][0].dates is None else "by date"
    return (
        f"Joined {len(files)} files, {order}. A part that starts on the last day of the one before, or again "
        "from the initial capital, carries on from where the run stood."
    )


def _one_baseline(baselines: list[Curve]) -> Curve | None:
    for other in baselines[1:]:
        first = baselines[0]
        if other.equity.shape != first.equity.shape or not np.allclose(
            other.returns, first.returns, atol=1e-6
        ):
            raise BadInput(f"{other}: differs from {first}. Every file must hold the same baseline.")
    return baselines[0] if baselines else None


def _curves_of(
    table: Table, options: CurveOptions, option: str = "--column"
) -> tuple[list[Curve], list[Curve]]:
    dated = table.date_column()
    days = None if dated is None else table.days(dated)
    if dated is None:
        table.note("no dates")
    by = [table.find(names.STRATEGY + names.TICKER), table.find(names.SEED)]
    by = [column if column and (column.key not in ("model", "stock") or column.kind == layout.TEXT) else None for column in by]  # fmt: skip
    groups = _groups(table, *by)
    candidates = [column for column in table.columns if column not in (dated, *by)]

    def pick(patterns: Sequence[str], flag: str) -> tuple[list[Column], list[_Group]]:
        return _named(table, patterns, candidates, groups, flag)

    base_columns, base_groups = pick(
        [options.baseline_column] if options.baseline_column else [], "--baseline-column"
    )
    columns, chosen = pick(options.columns, option)
    if not columns:
        numeric = table.value_columns(dated, *by, *base_columns)
        columns = _recognised(table, numeric, options.returns, option)
    columns = [column for column in columns if column not in base_columns] or columns
    chosen = chosen or _only_strategy(
        table, [group for group in groups if not any(group is g for g in base_groups)], option
    )

    def build(columns: list[Column], groups: list[_Group]) -> list[Curve]:
        return [curve for column in columns for curve in _build(table, column, groups, days, options.returns)]

    runs = build(columns, chosen)
    _note_choice(table, columns, runs, options.returns)
    if not options.baseline_column:
        return runs, []
    table.note(f"baseline {options.baseline_column!r}")
    baseline = _one_baseline(build(base_columns or columns, base_groups or chosen))
    return runs, [baseline] if baseline else []


def _groups(table: Table, strategy: Column | None, seed: Column | None) -> list[_Group]:
    everything = np.zeros(len(table.rows), np.intp), [""]
    (strategies, strategy_names), (seeds, seed_names) = (
        everything if column is None else table.labels(column) for column in (strategy, seed)
    )
    codes = strategies * len(seed_names) + seeds
    order = np.argsort(codes, kind="stable")
    edges = np.flatnonzero(np.diff(codes[order])) + 1
    _refuse_many(len(edges) + 1)
    return [
        _Group(strategy_names[strategies[rows[0]]], seed_names[seeds[rows[0]]], rows)
        for rows in np.split(order, edges)
    ]


def _is_named(pattern: str, name: str) -> bool:
    if "*" in pattern:
        return fnmatchcase(name.casefold(), pattern.casefold().replace("[", "[[]"))
    return bool(names.key(name)) and names.key(pattern) == names.key(name)


def _named(
    table: Table, patterns: Sequence[str], columns: list[Column], groups: list[_Group], option: str
) -> tuple[list[Column], list[_Group]]:
    """The columns, and the strategies of a long table, that the user named."""
    found_columns: dict[Column, None] = {}
    strategies: set[str] = set()
    for pattern in patterns:
        exact = [column for column in columns if pattern in (column.label, _full_name(table, column))]
        found = exact or [
            c for c in columns if any(_is_named(pattern, name) for name in (c.label, *c.headers))
        ]
        named = {group.strategy for group in groups if _is_named(pattern, group.strategy)}
        if not found and not named:
            choices = [_full_name(table, column) for column in columns if column.kind == layout.NUMBER]
            choices += sorted({group.strategy for group in groups} - {""})
            raise table.error(f"has no column {pattern!r}. Give {option} one of {listed(choices)}.")
        found_columns |= dict.fromkeys(found)
        strategies |= set() if found else named
    return list(found_columns), [group for group in groups if group.strategy in strategies]


def _full_name(table: Table, column: Column) -> str:
    """With the group above it, where columns share a name."""
    shared = len(column.headers) > 1 and table.name_counts[column.key] > 1
    return " ".join(filter(None, column.headers)) if shared else column.label


def _only_strategy(table: Table, groups: list[_Group], option: str) -> list[_Group]:
    strategies = sorted({group.strategy for group in groups})
    if len(strategies) != 1:
        raise table.error(
            f"holds curves of {listed(strategies) or 'the baseline alone'}. Choose with {option}."
        )
    return groups


def _recognised(table: Table, numeric: list[Column], returns: bool, option: str) -> list[Column]:
    """The columns that their names mark as the account's curve."""
    numeric = [c for c in numeric if c.kind == layout.NUMBER or c.key in names.EQUITY]
    equity = [column for column in numeric if column.key in names.EQUITY]
    gains = [column for column in numeric if _meaning(column, False) != "equity"]
    levels = [[column for column in numeric if column.key == name] for name in names.LEVEL]
    level = next(filter(None, levels), [])
    seeds = [column for column in numeric if seed_in(_full_name(table, column)) is not None]
    plain = [column for column in gains if column.key in names.RETURNS]
    found = (returns and (plain or gains)) or equity or seeds or level + gains or numeric
    if len(gains) > 1 and found == gains and len(plain) == 1 and not seeds:
        found = plain
    if not found:
        raise table.error("has no column of numbers for a curve. Check that it is the right file.")
    numbered = {seed_in(_full_name(table, column)) for column in found} - {None}
    if len(found) > 1 and len(numbered) < len(found):
        choices = listed([_full_name(table, column) for column in found])
        raise table.error(
            f"any of {choices} may be the curve. Choose with {option} NAME (repeat it for seeds)."
        )
    return found


def _meaning(column: Column, returns: bool) -> str:
    words = set(column.key.split("_"))
    if words & {"cum", "cumulative", "cumulated", "cumret", "total"} and words & {
        *names.RETURN_WORDS,
        "cumret",
    }:
        return "returns" if returns and "total" in words else "cumulative returns"
    if words & set(names.RETURN_WORDS) or column.key in names.RETURNS:
        return "log returns" if "log" in words else "returns"
    says_equity = column.key in (*names.EQUITY, *names.PRICES["adj_close"], *names.PRICES["close"])
    return "returns" if returns and not says_equity else "equity"


def _note_choice(table: Table, columns: list[Column], runs: list[Curve], returns: bool) -> None:
    meanings = sorted({_meaning(column, returns) + " in percent" * column.in_percent for column in columns})
    count = f"{len(runs):,} runs of " if len(runs) > 1 else ""
    dates = runs[0].dates
    span = "" if dates is None else f", {dates[int(runs[0].start_assumed)]} to {dates[-1]}"
    table.note(f"{listed([_full_name(table, c) for c in columns])} as {' and '.join(meanings)}")
    table.note(f"{count}{len(runs[0].equity) - 1:,} returns{span}")


def _build(
    table: Table, column: Column, groups: list[_Group], days: Days | None, returns: bool
) -> Iterator[Curve]:
    meaning = _meaning(column, returns)
    values = table.numbers(column, percent=column.in_percent and meaning != "equity")
    name = _full_name(table, column)
    for group in groups:
        rows = _in_order(table, group.rows, days)
        label = " ".join(filter(None, [group.strategy, group.seed and f"seed {group.seed}"])) or name
        seed = (
            seed_in(group.seed)
            if group.seed
            else seed_in(name)
            if name != "0" or len(table.columns) > 2
            else None
        )
        curve = _curve(table, column, meaning, values, rows, days)
        yield replace(curve, label=label, seed=seed)


def _in_order(table: Table, rows: NDArray[np.intp], days: Days | None) -> NDArray[np.intp]:
    """Oldest first. Any other order than that or its reverse points to misread dates or mixed runs."""
    if days is None:
        return rows[::-1] if table.counts_down(rows) else rows
    steps = np.diff(days[rows]).astype(int)
    if (steps < 0).sum() > (steps > 0).sum():
        table.note("newest first")
        rows, steps = rows[::-1], -steps[::-1]
    if (wrong := np.flatnonzero(steps <= 0)).size:
        row, earlier = rows[wrong[0] + 1], rows[: wrong[0] + 1]
        same = earlier[days[earlier] == days[row]]
        problem = (
            f"repeats the day of row {table.rows[same[0]]}. Keep one row a day, or add a seed column."
            if same.size
            else f"is out of order with row {table.rows[earlier[-1]]}. Correct the date or sort the rows."
        )
        raise table.cell_error(table.required_date_column(), row, problem)
    if (gaps := rows[long_gaps(days[rows])]).size:
        table.note(f"a long gap in the dates before row {table.rows[gaps[0]]} counts as one period")
    return rows


def _curve(
    table: Table,
    column: Column,
    meaning: str,
    cells: NDArray[np.float64],
    rows: NDArray[np.intp],
    days: Days | None,
) -> Curve:
    per_period = meaning in ("returns", "log returns")
    rows, dated_start = _without_empty_ends(table, column, cells, rows, per_period)
    values = cells[rows]
    if (holes := np.isnan(values[int(dated_start) :])).any():
        problem = "is a hole in the curve. Supply the value; retest fills in none."
        raise table.cell_error(column, rows[int(dated_start) + holes.argmax()], problem)
    if per_period and not dated_start:
        rows, values = np.r_[rows[0], rows], np.r_[np.nan, values]
    if len(rows) < 2:
        raise table.cell_error(column, rows[0], "is the only value. A curve needs at least two.")
    equity = _equity(table, column, meaning, values, rows)
    dates = None if days is None else days[rows]
    assumed = per_period and not dated_start
    if dates is not None and assumed:
        dates[0] = day_before(dates[1:])
    return Curve(table.path, column.label, equity, dates, table.rows[rows], None, per_period, assumed)


def _without_empty_ends(
    table: Table, column: Column, cells: NDArray[np.float64], rows: NDArray[np.intp], per_period: bool
) -> tuple[NDArray[np.intp], bool]:
    """Also whether the first row is the empty one with which `pct_change` dates the capital."""
    filled = np.flatnonzero(~np.isnan(cells[rows]))
    if not filled.size:
        raise table.cell_error(
            column, rows[0], "starts a curve with no values. Choose another with --column."
        )
    dated_start = per_period and filled[0] > 0
    first, last = filled[0] - dated_start, filled[-1]
    # Only among other curves can a late start be meant; otherwise the starting capital is missing.
    if first and (column.key in names.EQUITY or len(table.value_columns()) == 1):
        first, dated_start = 0, False
    if first:
        table.note(f"{column.label!r} is empty before row {table.rows[rows[first]]}")
    if last < len(rows) - 1:
        table.note(f"{column.label!r} is empty after row {table.rows[rows[last]]}")
    return rows[first : last + 1], bool(dated_start)


def _equity(
    table: Table, column: Column, meaning: str, values: NDArray[np.float64], rows: NDArray[np.intp]
) -> NDArray[np.float64]:
    problem = "is not a positive value of an account. If the column holds returns, add --returns."
    with np.errstate(all="ignore"):
        if meaning == "equity":
            equity = values
        elif meaning == "cumulative returns":
            if values[0] not in (0, 1):
                problem = "starts a cumulative return, which must start at 0 or 1. Add the starting row."
                raise table.cell_error(column, rows[0], problem)
            equity, problem = values + (1 - values[0]), "is a loss of everything or more. Correct it."
        else:
            growth = np.exp(values[1:]) if meaning == "log returns" else 1 + values[1:]
            equity = np.r_[1.0, np.cumprod(growth)]
            problem = (
                "is a loss of everything or more. If the returns are in percent, put % in the column's name."
            )
    if (wrong := equity <= 0).any():
        raise table.cell_error(column, rows[wrong.argmax()], problem)
    if (wrong := (equity > 1e100) | (equity < 1e-100)).any():
        problem = f"takes the account beyond any real size. Check that the column holds {meaning}."
        raise table.cell_error(column, rows[wrong.argmax()], problem)
    return equity
