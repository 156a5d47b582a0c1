"""Small files for the readers."""

import numpy as np
import pandas as pd


def write(folder, text, name="curve.csv", encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def walk(seed, days=60, start="2020-01-02", drift=0.0, freq="B"):
    """A seeded equity curve as a dated series."""
    returns = np.random.default_rng(seed).normal(drift, 0.01, days - 1)
    index = pd.date_range(start, periods=days, freq=freq, name="date")
    return pd.Series(1e5 * np.cumprod(np.r_[1, 1 + returns]), index, name="equity")


def saved(folder, table, name, **options):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, **options)
    return path


def bars(tickers=("AAA", "BBB"), days=60, seed=0):
    """Seeded daily bars in the long form."""
    frames = []
    for n, ticker in enumerate(tickers):
        close = walk(seed + n, days) / 1000
        columns = {"open": close * 0.998, "high": close * 1.01, "low": close * 0.99, "close": close}
        frames.append(
            pd.DataFrame({"ticker": ticker, **columns, "adj_close": close * 0.9, "volume": 1e6 + n})
        )
    return pd.concat(frames).reset_index().sort_values(["date", "ticker"], ignore_index=True)
