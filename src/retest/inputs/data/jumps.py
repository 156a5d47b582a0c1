"""Price moves that are more likely a split or an error than a market's."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, log

import numpy as np
import pandas as pd

from retest.inputs.data.identity import by_ticker, positive
from retest.stats.curves import Floats

_SPLITS = (1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50)
_SMALLEST = log(1.35)
# Markets do halve a price in a day. They hardly ever take 60% off it.
_BEYOND_MARKETS = log(2.5)
# How far the day's own move may take a split from its ratio, in logs: from a calm ticker to a wild one.
_SLACK = (0.03, 0.12)
_USUAL_DAYS = 40
# Up to this mean daily move, closes alone tell a split from a crash.
_CALM = 0.015
# Real news is traded at over this many times the usual volume.
_HEAVY = 2.5


@dataclass(frozen=True)
class Jump:
    """A move between two closes of one ticker."""

    ticker: str
    stamp: pd.Timestamp
    factor: float
    split: float | None
    """New shares for one old share, if the move fits a usual split."""


def adjusted_closes(rows: pd.DataFrame) -> Floats:
    """One ticker's closes as the engine trades them: adjusted, unless it has no adjusted close at all."""
    adjusted = "adj_close" in rows and rows["adj_close"].notna().any()
    return positive(rows["adj_close" if adjusted else "close"].to_numpy(float))


def jumps(prices: pd.DataFrame) -> Iterator[Jump]:
    """Likely splits that the prices were not adjusted for, and moves too large for a market.

    A split happens overnight, to one ticker, at a round ratio, and is no news. A crash moves other tickers
    too, or goes on during the day, or brings heavy trading.
    """
    moves, found = [], []
    for ticker, rows in by_ticker(prices):
        close = adjusted_closes(rows)
        quoted = ~np.isnan(close)
        move = np.diff(np.log(close[quoted]), prepend=np.nan)
        moves.append((rows["date"].to_numpy()[quoted], move))
        found += [(ticker, rows[quoted], move, int(at)) for at in np.flatnonzero(np.abs(move) > _SMALLEST)]
    stamps = np.unique([rows["date"].to_numpy()[at] for _, rows, _, at in found])
    market = _market_moves(moves, stamps) if found else {}
    for ticker, rows, move, at in found:
        stamp = rows["date"].iloc[at]
        is_suspect, split = _judge(rows, move, at, market.get(stamp, 0))
        if is_suspect:
            yield Jump(ticker, stamp, exp(move[at]), split)


def _judge(rows: pd.DataFrame, move: Floats, at: int, market: float) -> tuple[bool, float | None]:
    """Whether the move at a row is suspect, and the split that it fits."""
    bar, recent = rows.iloc[at], slice(max(at - _USUAL_DAYS, 0), at)
    has_open = bar.get("open", 0) > 0 and bar["close"] > 0
    night = move[at] - (log(bar["close"] / bar["open"]) if has_open else 0)
    beyond_markets = abs(night) > _BEYOND_MARKETS or move[at] < -_BEYOND_MARKETS
    own = night if beyond_markets else min(night, night - market, key=abs)
    usual = _mean(np.abs(move[recent]))
    ratio = min(_SPLITS, key=lambda ratio: abs(log(ratio) - abs(own)))
    fits = abs(log(ratio) - abs(own)) <= np.clip(3 * np.nan_to_num(usual), *_SLACK)
    split = (ratio if own < 0 else 1 / ratio) if fits else None
    volume = rows["volume"].to_numpy(float) if "volume" in rows else np.full(len(rows), np.nan)
    # A split multiplies the number of shares traded.
    traded = volume[at] * min(exp(own), 1) / (_mean(volume[recent]) or np.nan)
    if traded > _HEAVY or (abs(own) < _SMALLEST and not beyond_markets):
        return beyond_markets, None
    if not usual > _CALM and split:
        return True, split
    if traded <= _HEAVY and has_open:
        return bool(split) or abs(own) > log(_SPLITS[0]), split
    # With closes alone, a crash of a volatile ticker is no different. Coins, traded all week, do not split.
    is_share = rows["date"].iloc[recent].dt.day_of_week.nunique() < 7
    if beyond_markets:
        return True, split if is_share and own < 0 else None
    return is_share and split in ((2,) if has_open else (0.5, 1.5, 2)), None


def _market_moves(moves: list[tuple[np.ndarray, Floats]], stamps: np.ndarray) -> dict[pd.Timestamp, float]:
    """The median move of all tickers, at those of the stamps that three or more share."""
    every = pd.concat([pd.Series(move, own)[np.isin(own, stamps)] for own, move in moves]).groupby(level=0)
    return dict(every.median()[every.count() >= 3])


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
