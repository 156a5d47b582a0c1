"""Observations standardised by running statistics, as stable-baselines3's VecNormalize does it."""

from typing import NamedTuple

import numpy as np

from retest.lockstep.environment import Array

# The defaults of VecNormalize and of its RunningMeanStd.
EPSILON = 1e-8
PRIOR_COUNT = 1e-4


class Scaling(NamedTuple):
    mean: Array
    deviation: Array
    clip: float

    @classmethod
    def from_moments(cls, mean: Array, variance: Array, clip: float) -> "Scaling":
        return cls(mean, np.sqrt(variance + EPSILON), clip)

    def apply(self, observations: Array) -> Array:
        scores: Array = ((observations - self.mean) / self.deviation).astype(np.float32)
        return scores.clip(-self.clip, self.clip, out=scores)

    def undo(self, scores: Array) -> Array:
        observations: Array = scores * self.deviation + self.mean
        return observations


class RunningScaling:
    """Statistics kept apart for each seed, where VecNormalize would pool them."""

    def __init__(self, shape: tuple[int, int], clip: float) -> None:
        self.count = PRIOR_COUNT
        self.variance = np.ones(shape)
        self.current = Scaling.from_moments(np.zeros(shape), self.variance, clip)

    def update(self, observations: Array) -> None:
        """Welford's update, with one observation for each seed."""
        self.count += 1
        share = 1 / self.count
        surprise = observations - self.current.mean
        shift = surprise * share
        self.variance = (self.variance + surprise * shift) * (1 - share)
        self.current = Scaling.from_moments(self.current.mean + shift, self.variance, self.current.clip)
