"""The mean of a metric over parts whose days may be the same, overlap or lie apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from retest.stats.curves import Curves, Floats, ratio
from retest.stats.days import Resamples
from retest.stats.gap import Scores, score
from retest.stats.metrics import Metric


class PartResamples(Resamples):
    """What falls on one part's days, at `positions`, when the days of all parts are resampled together."""

    def __init__(self, whole: Resamples, positions: NDArray[np.intp]) -> None:
        self._whole, self._positions = whole, positions
        self.periods, self.count = len(positions), whole.count

    @cached_property
    def counts(self) -> Floats:
        """Scaled to the part's length, since the number of draws that fall on it varies."""
        counts = self._whole.counts[:, self._positions]
        return counts * ratio(self.periods, counts.sum(axis=1, keepdims=True))

    @cached_property
    def indices(self) -> NDArray[np.int32]:
        """A path must have the part's length, so those draws are cut short or gone through again."""
        own = np.full(self._whole.periods, -1, dtype=np.int32)
        own[self._positions] = np.arange(self.periods)
        drawn, steps = own[self._whole.indices], np.arange(self.periods, dtype=np.int32)
        inside = drawn >= 0
        lengths = inside.sum(axis=1, keepdims=True)
        at = lengths.cumsum(axis=0) - lengths + steps % np.maximum(lengths, 1)
        return np.where(lengths > 0, drawn[inside].take(at, mode="clip"), steps)


def part_scores(metric: Metric, curves: Curves, days: PartResamples) -> Scores:
    """A resample that leaves the metric undefined in one part keeps the part's observed value."""
    found = score(metric, curves, days)
    assert found is not None
    return replace(found, resampled=np.where(np.isnan(found.resampled), found.tested, found.resampled))


def mean_over_parts(values: Sequence[Floats], columns: Sequence[list[int]], seeds: int) -> Floats:
    """Each seed's mean over parts; NaN if it has no value in any. A part's last axis holds its `columns`.

    Where a part lacks a seed, its mean over the others stands in, so that every part weighs the same.
    """
    total = np.zeros((*values[0].shape[:-1], seeds) if values else seeds)
    has_value = np.zeros(total.shape, bool)
    for own, at in zip(values, columns, strict=True):
        known = np.isfinite(own)
        mean = ratio(np.where(known, own, 0.0).sum(axis=-1, keepdims=True), known.sum(axis=-1, keepdims=True))
        total += mean
        total[..., at] += np.where(known, own - mean, 0.0)
        has_value[..., at] |= known
    return np.where(has_value, ratio(total, len(values)), np.nan)


@dataclass(frozen=True)
class _CompoundedOverParts(Scores):
    """A mean over parts hides ruin in one of them, and the mean of logarithms cannot be undone."""

    near_ruin: bool
    plain: Scores

    def defies_logarithms(self, metric: Metric) -> bool:
        return self.near_ruin

    def without_logarithms(self, metric: Metric) -> Scores:
        return self.plain


def pooled_scores(
    metric: Metric, scores: Sequence[Scores], columns: Sequence[list[int]], seeds: int
) -> Scores:
    """The scores of several parts as those of one, ready for the days-and-seeds test."""

    def means(parts: Sequence[Scores]) -> tuple[Floats, Floats, Floats]:
        fields = zip(*((own.values, own.tested, own.resampled) for own in parts), strict=True)
        values, tested, resampled = (mean_over_parts(each, columns, seeds) for each in fields)
        return values, tested, resampled

    if not metric.log_growth:
        return Scores(*means(scores))
    plain = Scores(*means([own.without_logarithms(metric) for own in scores]))
    return _CompoundedOverParts(*means(scores), any(own.defies_logarithms(metric) for own in scores), plain)
