"""Daily bars from Yahoo Finance, through yfinance."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import BadInput
from retest.inputs.readers import names

_COLUMNS = ["Open", "High", "Low", "Close", "Adj Close", "Volume"]


def download(
    tickers: Sequence[str], start: date, end: date, progress: Callable[[str], None]
) -> tuple[list[pd.DataFrame], dict[str, str]]:
    """The bars of each ticker that came, from `start` to `end` inclusive; and why the others did not."""
    try:
        import yfinance
    except ImportError:
        raise BadInput("Downloading needs yfinance. Install it with `pip install 'retest[yahoo]'`.") from None

    frames, failures = [], {}
    # By default yfinance logs a failure and returns an empty table, which would shrink the universe.
    hidden, yfinance.config.debug.hide_exceptions = yfinance.config.debug.hide_exceptions, False
    try:
        for n, ticker in enumerate(tickers):
            progress(ticker)
            try:
                frames.append(_bars(yfinance.Ticker(ticker), ticker, start, end))
            except yfinance.exceptions.YFRateLimitError:
                rest = f" and {len(tickers) - n - 1:,} more" if tickers[n + 1 :] else ""
                failures[ticker + rest] = "Yahoo limits the rate of requests; try again later"
                break
            # yfinance passes on whatever its HTTP and JSON libraries raise.
            except Exception as error:
                failures[ticker] = str(error)[:200] or type(error).__name__
    finally:
        yfinance.config.debug.hide_exceptions = hidden
    return frames, failures


def _bars(source: Any, ticker: str, start: date, end: date) -> pd.DataFrame:
    # yfinance leaves out the day `end`, and would otherwise fold Adj Close into the other prices.
    bars = source.history(start=str(start), end=str(end + timedelta(days=1)), auto_adjust=False, actions=True)
    frame: pd.DataFrame = bars[_COLUMNS].rename(columns=names.key).astype(float)
    prices = frame.columns.drop("volume")
    # Yahoo writes 0 for a price that it lacks. A rate, such as ^IRX, can really close at 0 or below.
    if not (ticker.startswith("^") and frame["close"].abs().median() < 20):
        frame[prices] = frame[prices].replace(0, np.nan)
    if frame["close"].isna().all():
        raise ValueError(f"it has no close from {start} to {end}")
    # Where Yahoo sends no adjusted close, yfinance copies the close into its place.
    if frame["adj_close"].equals(frame["close"]) and (bars["Dividends"].iloc[1:] > 0).any():
        frame["adj_close"] = np.nan
    days = pd.DatetimeIndex(frame.index).tz_localize(None).normalize()
    if days.has_duplicates:
        raise ValueError(f"it has {days[days.duplicated()][0]:%Y-%m-%d} twice")
    # A dividend on a day without a bar gets a row of its own.
    kept = (days <= pd.Timestamp(end)) & frame[prices].notna().any(axis=1)
    return frame.assign(date=days, ticker=ticker)[kept].reset_index(drop=True)
