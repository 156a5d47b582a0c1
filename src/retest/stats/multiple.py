"""Corrections for asking many questions of the same data."""

from collections.abc import Sequence

import numpy as np

from retest.stats.curves import NO_SPREAD, Floats
from retest.stats.days import Resamples
from retest.stats.gap import MIN_PERIODS


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values. Give 1 for a test that was planned but could not be made."""
    raw = np.asarray(p_values, dtype=float)
    order = raw.argsort(kind="stable")
    adjusted = np.empty(len(raw))
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return [min(1.0, float(p_value)) for p_value in adjusted]


def superior_predictive_ability(returns: Floats, baseline: Floats, resamples: Resamples) -> float | None:
    """Hansen's (2005) consistent p-value against "no row has a higher mean return than the baseline"."""
    from arch.bootstrap import SPA

    if len(baseline) < MIN_PERIODS:
        return None
    gains = np.unique(returns - baseline, axis=0)
    # A constant gain cannot be studentised: it wins outright or never does.
    constant = gains.std(axis=1) <= NO_SPREAD
    if (gains[constant].mean(axis=1) > NO_SPREAD).any():
        return 1 / (1 + resamples.count)
    if constant.all():
        return 1.0
    losses = -gains[~constant].T
    block = max(1, min(round(resamples.block), len(baseline) - 1))
    test = SPA(np.zeros(len(baseline)), losses, block_size=block, reps=resamples.count, seed=resamples.seed)
    test.compute()
    return (1 + round(float(test.pvalues["consistent"]) * resamples.count)) / (1 + resamples.count)
