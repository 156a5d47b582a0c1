"""What a series of days says about its calendar."""

import numpy as np
from numpy.typing import NDArray

Days = NDArray[np.datetime64]


def spacing(dates: Days) -> int:
    """The usual number of days between dates."""
    return int(np.median(np.diff(dates).astype(int))) if len(dates) > 1 else 1


def day_before(dates: Days) -> np.datetime64:
    """The date that would come before these."""
    step = spacing(dates)
    if step == 1 and np.is_busday(dates).all():
        return np.datetime64(np.busday_offset(dates[0], -1))
    return np.datetime64(dates[0] - np.timedelta64(step, "D"))


def long_gaps(dates: Days) -> NDArray[np.intp]:
    """Positions of the dates that follow a pause longer than any holiday."""
    longest = max(12, 1.5 * spacing(dates)) if np.is_busday(dates).mean() > 0.8 else 1.5 * spacing(dates)
    return np.flatnonzero(np.diff(dates).astype(int) > longest) + 1


def periods_per_year(dates: Days) -> float:
    """252 for trading days, 365 with weekends, 52, 12, 4 or 1; for any other spacing, the count a year."""
    step = spacing(dates)
    if step == 1:
        return 252 if np.is_busday(dates).mean() > 0.9 or len(set(dates.astype(int) % 7)) < 6 else 365
    usual = {52: (6, 8), 12: (28, 31), 4: (89, 92), 1: (364, 367)}
    counted = 365.25 * (len(dates) - 1) / float((dates[-1] - dates[0]).astype(int))
    return next((count for count, (low, high) in usual.items() if low <= step <= high), round(counted, 1))
