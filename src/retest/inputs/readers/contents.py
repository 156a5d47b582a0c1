"""What a column of a curve holds, and the equity that follows from it."""

import re
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from retest.inputs.readers import names
from retest.inputs.readers.options import Unit
from retest.inputs.readers.table import Column, RawTable
from retest.stats.curves import Floats

Rows = NDArray[np.intp]

_RETURN = re.compile(r"(?:^|_|cum|log)(?:returns?|rets?)(?:_|\d|$)")
# zipline's "period" is the whole backtest so far.
_SO_FAR = re.compile(
    r"(?:^|_)(?:(?:ac)?cum(?:ul\w*|sum|prod|log\w*|ret\w*)?|acc|running|overall|compounded|since|inception|itd"
    r"|to_date|(?:algorithm|benchmark)_period)(?:_|$)"
)
_LOG = re.compile(r"(?:^|_|cum)(?:log(?:arithmic)?|ln)(?:_|$|ret)")
_STARTS_AGAIN = re.compile(r"(?:^|_)(?:[ymq]td|rolling|trailing|annuali[sz]ed)(?:_|$)")
_PROFIT = re.compile(r"(?:^|_)(?:pnl|p_l|profits?|drawdown)(?:_|$)")
_LARGEST_GAIN = 100
_LARGEST_EQUITY = 1e100
_FEWEST_TO_TELL = 20
_LARGE_MOVE = 0.15


class Contents(StrEnum):
    EQUITY = "equity"
    RETURNS = "returns"
    LOG_RETURNS = "log returns"
    GROWTH = "growth factors"
    CUMULATIVE = "cumulative returns"
    CUMULATIVE_LOG = "cumulative log returns"

    @property
    def per_period(self) -> bool:
        return self in (Contents.RETURNS, Contents.LOG_RETURNS, Contents.GROWTH)


def names_returns(key: str) -> bool:
    """Whether a column's name says that it holds returns."""
    return key in names.RETURNS or _RETURN.search(key) is not None


def names_profit(key: str) -> bool:
    """Whether a column's name says that it holds profits or drawdowns."""
    return _PROFIT.search(key) is not None


def contents_of(table: RawTable, column: Column, returns: bool) -> Contents:
    """By its name. `returns` decides the rest, and overrules a name that the values belie."""
    key, words = column.key, names.words(column.name)
    if names_returns(key) or (returns and _SO_FAR.search(key) and not names_profit(key)):
        if _STARTS_AGAIN.search(words):
            raise table.error(f"{column.name!r} is not each period's own return. Give that, or the equity.")
        so_far = _SO_FAR.search(words) or ("total" in key and not returns)
        if _LOG.search(words):
            return Contents.CUMULATIVE_LOG if so_far else Contents.LOG_RETURNS
        return Contents.CUMULATIVE if so_far else Contents.RETURNS
    if _LOG.search(key) and key.partition("_")[2] in (*names.EQUITY, *names.LEVEL):
        raise table.error(f"{column.name!r} is a logarithm. Give the value itself.")
    if not returns and names_profit(key):
        raise table.error(
            f"{column.name!r} is a gain or loss, not the account's value. Add the capital to it; "
            "or give --returns if it holds returns, or --map equity=COLUMN if it is the value."
        )
    if table.spelling.near_one == "growth" and not _names_level(column) and _near_one(table.numbers(column)):
        return Contents.GROWTH
    if returns and (key in names.EQUITY or key in names.PRICE_FIELD):
        values = table.numbers(column)
        returns = not column.mapped and (not (np.abs(values) >= 1).any() or bool(_revives(values).any()))
    return Contents.RETURNS if returns else Contents.EQUITY


def _names_level(column: Column) -> bool:
    return column.mapped or column.key in names.EQUITY or column.key in names.PRICE_FIELD


def _near_one(values: Floats) -> bool:
    return not np.isnan(values).all() and bool(np.nanmedian(np.abs(values - 1)) < _LARGE_MOVE)


def _may_be_growth(values: Floats) -> bool:
    """An account drifts further from 1 than it moves in a period; growth factors do not.

    A few values cannot show that, but an account so near 1 would start at 1.
    """
    values = values[~np.isnan(values)]
    if not _near_one(values):
        return False
    if len(values) < _FEWEST_TO_TELL:
        return bool(values[0] != 1)
    return bool(np.sum(np.diff(values) ** 2) > np.sum((values - 1) ** 2))


def _revives(values: Floats) -> NDArray[np.bool_]:
    """The values of zero or less that a positive one follows."""
    return (values <= 0) & np.logical_or.accumulate(values[::-1] > 0)[::-1]


class Values:
    """The numbers of one column, which give an equity curve on any of its rows."""

    def __init__(self, table: RawTable, column: Column, returns: bool) -> None:
        self.table, self.column, self.contents = table, column, contents_of(table, column, returns)
        self.unit: Unit | None
        if self.contents is Contents.GROWTH:
            self.unit, self.numbers = "fraction", table.numbers(column) - 1
        else:
            self.unit = None if self.contents is Contents.EQUITY else table.unit_of(column)
            self.numbers = table.numbers(column, percent=self.unit == "percent")

    def __str__(self) -> str:
        return self.contents + " in percent" * (self.unit == "percent")

    def refuse(self, rows: Rows, wrong: NDArray[np.bool_] | bool, problem: str) -> None:
        if np.any(wrong):
            raise self.table.cell_error(self.column, rows[np.argmax(wrong)], problem)

    def equity(self, rows: Rows, periods_per_year: float) -> Floats:
        """One value a row; the first row of returns only stands for the capital. Ruin is 0 to the end."""
        values = self.numbers[rows]
        if self.contents.per_period:
            self.refuse(
                rows, values > _LARGEST_GAIN, "is too large for a return. If it is equity, name it so."
            )
            values[0] = 0
            self._refuse_other_kinds(rows[1:], values[1:])
            self._require_unit(rows[1:], values[1:], periods_per_year)
        elif self.contents is not Contents.EQUITY:
            problem = (
                "starts a cumulative return, which must start at 0 or 1. Add the starting row, or give "
                "--map equity=COLUMN if these are levels, or --map return=COLUMN if each is one period's."
            )
            # `cumprod` keeps the empty first cell that `pct_change` leaves.
            if np.isnan(values[0]) and abs(values[1] - values[1].round()) < _LARGE_MOVE:
                values[0] = values[1].round()
            self.refuse(rows, values[0] not in (0, 1), problem)
            self._refuse_other_kinds(rows, values)
            # A start at 1 shows the unit.
            if not values[0]:
                self._require_unit(rows[1:], np.diff(values), periods_per_year)
            values -= values[0]
        elif not (self.table.spelling.near_one or _names_level(self.column)):
            problem = (
                "starts values near 1, which may be each period's 1 + return or the account's value. "
                "Say which: --near-one growth or --near-one equity."
            )
            self.refuse(rows, _may_be_growth(values), problem)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.contents in (Contents.LOG_RETURNS, Contents.CUMULATIVE_LOG):
                values = np.exp(values.cumsum() if self.contents.per_period else values)
            elif self.contents is not Contents.EQUITY:
                values = np.maximum(1 + values, 0).cumprod() if self.contents.per_period else 1 + values
        # Returns under another name may end below zero too, but no account starts with less than 1.
        problem = (
            "is not a positive value. If the column holds returns, add --returns or --map cumulative_return="
            "COLUMN. An account starts once it has money, and ends once it has lost it all."
        )
        self.refuse(rows, _revives(values) | ((values <= 0) & (values[0] < 1)), problem)
        ruined = np.logical_or.accumulate(values <= 0)
        if ruined.any():
            self.table.note(
                f"all is lost in row {self.table.rows[rows[ruined.argmax()]]} of {self.column.label!r}"
            )
        values[ruined] = 0
        self.refuse(rows, np.isnan(values), "is a hole in the curve. Supply the value.")
        problem = f"takes the account beyond any real size. Check that the column holds {self.contents}."
        self.refuse(rows, ~ruined & ((values > _LARGEST_EQUITY) | (values < 1 / _LARGEST_EQUITY)), problem)
        return values

    def _require_unit(self, rows: Rows, moves: Floats, periods_per_year: float) -> None:
        """Bare returns are fractions only where percentages that small would be no investment's.

        As fractions they must move less than 100% a year and 50% a period, and if they never lose, gain less
        than 50% a year. A few returns may also move 15% a period, or 5% a bar.
        """
        sizes = np.where(np.isnan(moves) | (moves == -1), 0, np.abs(moves))
        usual = min(periods_per_year**-0.5, 0.5)
        if len(moves) < _FEWEST_TO_TELL:
            usual = max(usual, _LARGE_MOVE if periods_per_year < 400 else 0.05)
        soars = (
            len(moves) >= np.clip(periods_per_year, 12, 60)
            and (moves >= 0).all()
            and sizes.mean() * periods_per_year > 0.5
        )
        if self.unit is None and (np.sqrt(np.mean(sizes**2)) > usual or (moves < -1).any() or soars):
            self.refuse(rows, sizes == sizes.max(), names.UNIT_QUESTION)

    def _refuse_other_kinds(self, rows: Rows, values: Floats) -> None:
        """Returns hardly resemble the one before, as a running total does; nor do they stay near 1."""
        if self.column.mapped or len(rows) < _FEWEST_TO_TELL or not np.ptp(values) > 1e-6:
            return
        centred = values - values.mean()
        likeness = float(centred[1:] @ centred[:-1] / (centred @ centred))
        ask = (
            "Say which they are: --map cumulative_return=COLUMN, --map equity=COLUMN or --map return=COLUMN."
        )
        if self.contents.per_period:
            self.refuse(rows, likeness > 0.7, f"starts values that move like a running total. {ask}")
            problem = "starts values near 1. Subtract 1 from growth factors, or give --unit percent."
            self.refuse(rows, self.unit is None and bool(np.median(np.abs(values - 1)) < 0.1), problem)
        # A "total return" may also be one period's, with its dividends.
        elif not _SO_FAR.search(names.words(self.column.name)):
            self.refuse(rows, likeness < 0.5, f"starts values that move like each period's return. {ask}")
