"""Observations standardised by running statistics, as stable-baselines3's VecNormalize does it."""

import numpy as np

from retest.lockstep.environment import Array

# The defaults of VecNormalize.
CLIP = 10.0
EPSILON = 1e-8


def spread(variance: Array) -> Array:
    deviation: Array = np.sqrt(variance + EPSILON)
    return deviation


def standardize(observations: Array, mean: Array, deviation: Array) -> Array:
    scores: Array = ((observations - mean) / deviation).clip(-CLIP, CLIP).astype(np.float32)
    return scores
