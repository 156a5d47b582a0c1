"""Bars, adjusted for dividends, with what may be traded on each day."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from retest.base.timeline import Timeline
from retest.engine.market.tables import Grid, carried_forward, known_rows, table_named
from retest.engine.market.types import Bools, Dates, Floats, Tables
from retest.errors import BadInput
from retest.spec.setup import Setup

BARS = ("open", "high", "low", "close", "volume")


@dataclass(frozen=True)
class Market:
    """Read-only arrays of days × assets. NaN is missing."""

    dates: Dates
    tickers: tuple[str, ...]
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats
    member: Bools
    exit_after: int = 0
    """For how many days without a price an asset still counts as listed."""

    def __post_init__(self) -> None:
        for name in ("dates", "member", *BARS):
            getattr(self, name).flags.writeable = False

    @cached_property
    def timeline(self) -> Timeline:
        """Of its rows."""
        return Timeline(self.dates)

    @cached_property
    def quoted(self) -> Bools:
        """Whether an asset has a close."""
        return np.isfinite(self.close)

    @cached_property
    def listed(self) -> Bools:
        """Whether an asset has had a price within `exit_after` days: a holiday or a lost row is no exit."""
        if self.quoted.all():
            return self.quoted
        day = np.unique(self.timeline.days, return_inverse=True)[1][:, None]
        last_quoted = np.maximum.accumulate(np.where(self.quoted, day, -1), axis=0)
        return np.asarray((last_quoted >= 0) & (day - last_quoted <= self.exit_after))

    @cached_property
    def tradable(self) -> Bools:
        """What a decision at each close may choose from."""
        tradable = self.member & self.listed
        tradable.flags.writeable = False
        return tradable

    @cached_property
    def last_close(self) -> Floats:
        """The latest close known on each day; NaN before an asset's first."""
        last = carried_forward(self.close)
        last.flags.writeable = False
        return last

    @property
    def listed_close(self) -> Floats:
        """Closes with the short gaps filled by the close before."""
        return np.where(self.listed, self.last_close, np.nan)

    def on_days(self, dates: Dates) -> "Market":
        """The same assets on another calendar: the first open and the last bar since the date before."""
        last = known_rows(self.dates, dates)
        first = np.r_[max(last[0], 0), last[:-1] + 1]
        found, first = (first <= last)[:, None], first.clip(max=len(self.dates) - 1)
        bars = (np.where(found, getattr(self, bar)[first if bar == "open" else last], np.nan) for bar in BARS)
        return replace(self.with_bars(bars), dates=dates, member=self.member[last])

    def with_bars(self, bars: Iterable[Floats]) -> "Market":
        """With other arrays, in the order of `BARS`."""
        opens, highs, lows, closes, volumes = bars
        return replace(self, open=opens, high=highs, low=lows, close=closes, volume=volumes)


def tickers_of(tables: Tables, name: str, tickers: Sequence[str] | None = None) -> tuple[str, ...]:
    """`tickers` if the data set has them all; by default, all of its tickers in alphabetical order."""
    table = table_named(tables, name)
    present = sorted(table["ticker"].unique()) if "ticker" in table else [name]
    if absent := sorted(set(tickers or ()) - set(present)):
        raise BadInput(
            f"Data set {name!r} has no prices for {', '.join(absent)}. Add them or drop the tickers."
        )
    return tuple(tickers or present)


def returns_of(closes: Floats) -> Floats:
    """Each row's return since the row before; NaN in the first."""
    return np.vstack([np.full(closes.shape[1], np.nan), closes[1:] / closes[:-1] - 1])


def dividend_factors(tables: Tables, setup: Setup) -> Floats:
    """What the market's prices are, as a multiple of the quoted ones."""
    adjusted, quoted = (
        read_market(tables, str(setup.prices), setup.tickers or (), dividends).last_close
        for dividends in (setup.dividends, False)
    )
    return np.asarray(pd.DataFrame(adjusted / quoted).bfill().fillna(1))


def read_market(tables: Tables, name: str, tickers: Sequence[str], dividends: bool) -> Market:
    """A data set's bars, each multiplied by `adj_close / close` if `dividends` count."""
    grid = Grid(tables, name, tickers)
    close = grid.column("close")
    adjusted = grid.optional("adj_close") if dividends else close
    adjusted = np.where(np.isnan(adjusted).all(axis=0), close, adjusted)
    impossible = (np.fmin(close, adjusted) <= 0) | np.isinf(close) | np.isinf(adjusted)
    if impossible.any():
        day, asset = np.argwhere(impossible)[0]
        raise BadInput(
            f"Data set {name!r}: the close of {tickers[asset]} on {grid.dates[day]} is not a positive "
            "number. Correct it or leave it empty."
        )
    factor = adjusted / close
    # Some vendors write 0 for an open that they lack.
    opens, highs, lows = (_positive(grid.optional(bar)) * factor for bar in ("open", "high", "low"))
    member = np.ones(close.shape, dtype=bool)
    return Market(grid.dates, tuple(tickers), opens, highs, lows, adjusted, grid.optional("volume"), member)


def _positive(prices: Floats) -> Floats:
    return np.where(prices > 0, prices, np.nan)
