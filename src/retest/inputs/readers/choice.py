"""Which columns and rows of a table are the curves. Names decide, never the size of the values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from retest.base import limits
from retest.base.words import quoted
from retest.inputs.readers import bars, layout, names
from retest.inputs.readers.contents import Rows, names_returns
from retest.inputs.readers.flows import is_flow
from retest.inputs.readers.options import CurveOptions
from retest.inputs.readers.table import Column, RawTable

_SEED = re.compile(r"(?:^|_)(?:seed|run|trial)_?(\d{1,18})(?:_|$)|^(\d{1,18})(?:_0)?$")
_BESIDE_A_CLOSE = {*names.PRICE_FIELD, "dividends", "stock_splits", "capital_gains", "change"}
_OF_A_TRADE = re.compile(
    r"trade(?:_id|_no|_number)?|ticket|deal|side|(?:entry|exit)_(?:price|time|date)|open_rate"
)


@dataclass(frozen=True, eq=False)
class Group:
    """The rows of a long table that belong to one run; in any other table, all rows."""

    strategy: str
    seed: str
    part: str
    rows: Rows


@dataclass(frozen=True)
class Choice:
    """Each column holds a curve in each group of rows."""

    columns: list[Column]
    groups: list[Group]
    among_others: bool = False
    """Whether the table has other columns of values."""
    is_baseline: bool = False


def seed_in(text: str, *, bare: bool = True) -> int | None:
    """The seed that a name such as `seed_3` or `ppo-run3` gives; with `bare`, also `3`."""
    found = _SEED.search(names.key(text))
    return int(found[1] or found[2]) if found and (bare or found[1]) else None


def choose(table: RawTable, options: CurveOptions, flag: str, strategy: str) -> tuple[Choice, Choice | None]:
    """The runs, and the baseline if the options name one.

    `flag` is the option that chooses runs. Without it, a long table gives those of `strategy`.
    """
    patterns = [*options.columns, *filter(None, [options.baseline_column])]
    labels = table.label_column(names.STRATEGY) or _named_ticker(table, patterns), table.find(names.SEED)
    parts = [column for column in table.part_columns() if column is not labels[0]]
    taken = (table.date_column, *labels, *parts, *(c for c in table.columns if is_flow(c.key)))
    everything = Choice([c for c in table.columns if c not in taken], _groups(table, *labels, parts))
    base = _named(table, everything, patterns[len(options.columns) :], "--baseline-column")
    own = _named(table, everything, options.columns, flag)
    columns = [column for column in own.columns if column not in base.columns] or _recognised(
        table, table.value_columns(*taken, *base.columns), options.returns, flag
    )
    base_groups = set(base.groups)
    meant = named_by(strategy, (group.strategy for group in everything.groups))
    named = own.groups or [group for group in everything.groups if group.strategy in meant]
    groups = [group for group in named or everything.groups if group not in base_groups]
    strategies = sorted({group.strategy for group in groups})
    if not strategies or (len(strategies) > 1 and not named):
        raise table.error(
            f"holds curves of {quoted(strategies) or 'the baseline alone'}. Choose with {flag}."
        )
    if options.part and groups[0].part:
        offered = sorted({group.part for group in groups})
        meant = named_by(options.part, offered)
        if not (groups := [group for group in groups if group.part in meant]):
            raise table.error(f"has no part {options.part!r}. Give --part one of {quoted(offered)}.")
    several, wanted = len(table.value_columns(*taken)) > 1, {group.part for group in groups}
    beside = [group for group in base.groups if group.part in wanted] if base.groups else groups
    baseline = Choice(base.columns or columns, beside, several, is_baseline=True)
    return Choice(columns, groups, several), baseline if options.baseline_column else None


def _named_ticker(table: RawTable, patterns: Sequence[str]) -> Column | None:
    """Tickers are parts, unless the user chooses among them as among strategies."""
    column = table.label_column(names.TICKER)
    tickers = table.labels(column)[1] if column else []
    return column if any(named_by(pattern, tickers) for pattern in patterns) else None


def _groups(
    table: RawTable, strategy: Column | None, seed: Column | None, parts: list[Column]
) -> list[Group]:
    if strategy is None and seed is None and not parts:
        return [Group("", "", "", np.arange(len(table.rows)))]
    unnamed = np.zeros(len(table.rows), np.intp), [""]
    strategies, strategy_names = table.strategies(strategy, seed, parts) if strategy else unnamed
    seeds, seed_names = table.labels(seed) if seed else unnamed
    in_part, part_names = table.parts(parts)
    codes = (in_part * len(strategy_names) + strategies) * len(seed_names) + seeds
    order = np.argsort(codes, kind="stable")
    edges = np.flatnonzero(np.diff(codes[order])) + 1
    if len(edges) >= limits.MAX_RUNS:
        raise table.error(f"holds more than the limit of {limits.MAX_RUNS:,} runs. Split it.")
    return [
        Group(strategy_names[strategies[n]], seed_names[seeds[n]], part_names[in_part[n]], rows)
        for n, rows in zip(order[np.r_[0, edges]], np.split(order, edges), strict=True)
    ]


def _named(table: RawTable, among: Choice, patterns: Sequence[str], flag: str) -> Choice:
    """The columns, and the strategies of a long table, that the user named."""
    columns: dict[Column, None] = {}
    strategies: set[str] = set()
    offered = {group.strategy for group in among.groups} - {""}
    for pattern in patterns:
        exact = [c for c in among.columns if table.full_name(c) in (pattern, f"column {pattern}")]
        headers = named_by(pattern, (name for column in among.columns for name in column.headers))
        found = exact or [column for column in among.columns if headers.intersection(column.headers)]
        named = named_by(pattern, offered)
        if not found and not named:
            choices = [table.full_name(c) for c in among.columns if c.kind == layout.NUMBER] + sorted(offered)
            raise table.error(f"has no column {pattern!r}. Give {flag} one of {table.choices(choices)}")
        columns |= dict.fromkeys(found)
        strategies |= set() if found else named
    return Choice(list(columns), [group for group in among.groups if group.strategy in strategies])


def named_by(pattern: str, offered: Iterable[str]) -> set[str]:
    """All that a pattern with `*` matches; or else the one name nearest in spelling, if there is one.

    Letter case, punctuation and brackets are passed over only where they tell no names apart: `PPO+` and
    `PPO (no costs)` are not seeds of `PPO`.
    """
    offered, folded = set(offered), pattern.casefold()
    if "*" in pattern:
        return {name for name in offered if fnmatchcase(name.casefold(), folded.replace("[", "[[]"))}
    words = names.words(pattern)
    for wanted, spelled in ((pattern, str), (folded, str.casefold), (words, names.words), (words, names.key)):
        if wanted and (found := {name for name in offered if spelled(name) == wanted}):
            return found if len(found) == 1 else set()
    return set()


def _recognised(table: RawTable, values: list[Column], returns: bool, flag: str) -> list[Column]:
    """The one column that its name marks as the account's curve, or the columns of numbered seeds."""
    seed = {column: seed_in(table.full_name(column)) for column in values}
    values = [c for c in values if c.kind == layout.NUMBER or c.key in names.EQUITY or seed[c] is not None]
    mapped = [c for c in values if c.mapped and (c.key in names.EQUITY + names.LEVEL or names_returns(c.key))]
    equity = mapped or [column for column in values if column.key in names.EQUITY]
    if not equity and any(_OF_A_TRADE.fullmatch(column.key) for column in table.columns):
        raise table.error(
            "this is a list of trades, not a curve: it does not show the account between them. "
            "Export the equity of each period, or import the holdings with --positions."
        )
    gains = [column for column in values if column.key in names.RETURNS]
    seeded = [column for column in values if seed[column] is not None]
    beside_level = any(column.key in names.LEVEL for column in values)
    # The account wins even with --returns, which may be meant for a baseline: returns often leave out costs.
    found = (
        equity
        or (returns and gains)
        or seeded
        or _close(table, values)
        or (not beside_level and gains)
        or values
    )
    if not found:
        raise table.error("has no column of numbers for a curve. Check that it is the right file.")
    if len(found) > 1 and len({seed[column] for column in found} - {None}) < len(found):
        choices = quoted([table.full_name(column) for column in found])
        raise table.error(
            f"any of {choices} may be the curve. Choose with {flag} NAME (repeat it for seeds)."
        )
    return sorted(found, key=lambda column: seed[column] or 0)


def _close(table: RawTable, values: list[Column]) -> list[Column]:
    """Only in a pure price file: beside a strategy's columns, the close is that of the asset traded."""
    if not any(column.name for column in values):
        return values[3:4] if bars.named_as_bars(table, values) is not values else []
    # A chart's indicators may repeat a name, which no curve does.
    if any(c.key not in _BESIDE_A_CLOSE and table.name_counts[c.key] == 1 for c in values):
        return []
    closes = ([column for column in values if column.key == name] for name in names.LEVEL)
    return next(filter(None, closes), [])
