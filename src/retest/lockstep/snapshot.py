"""A trained actor as plain arrays, and the function that acts on them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from retest.lockstep.environment import Array
from retest.lockstep.normalization import spread, standardize

Snapshot = dict[str, Array]
"""Fit for `numpy.savez`, and for `numpy.load` without pickle."""

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"ReLU": lambda x: np.maximum(x, 0), "Tanh": np.tanh}


def take_snapshot(
    layers: Sequence[tuple[Array, Array]], policy: Any, statistics: tuple[Array, Array] | None
) -> Snapshot:
    """Copy an actor's (inputs × outputs weight, bias) pairs and its observations' mean and variance."""
    snapshot = {"activation": np.array(policy.activation_fn.__name__), "layers": np.array(len(layers))}
    for depth, (weight, bias) in enumerate(layers):
        snapshot |= {f"weight{depth}": weight.copy(), f"bias{depth}": bias.copy()}
    space = policy.action_space
    if isinstance(space, spaces.Box):
        snapshot |= {"low": space.low.copy(), "high": space.high.copy()}
        snapshot["output"] = np.array("squash" if policy.squash_output else "clip")
    else:
        snapshot["output"] = np.array("argmax")
    if statistics is not None:
        snapshot |= {"mean": statistics[0].copy(), "variance": statistics[1].copy()}
    return snapshot


def make_actor(snapshot: Mapping[str, Array]) -> Callable[[Array], Array]:
    """What `predict(deterministic=True)` gives for raw observations, one or a batch."""
    layers = [(snapshot[f"weight{i}"], snapshot[f"bias{i}"]) for i in range(int(snapshot["layers"]))]
    activation = ACTIVATIONS[str(snapshot["activation"])]
    to_action = _output_rule(snapshot)
    scaling = (snapshot["mean"], spread(snapshot["variance"])) if "mean" in snapshot else None

    def act(observations: Array) -> Array:
        x = np.asarray(observations, dtype=np.float32)
        if scaling is not None:
            x = standardize(x, *scaling)
        for weight, bias in layers[:-1]:
            x = activation(x @ weight + bias)
        weight, bias = layers[-1]
        return to_action(x @ weight + bias)

    return act


def _output_rule(snapshot: Mapping[str, Array]) -> Callable[[Array], Array]:
    output = str(snapshot["output"])
    if output == "argmax":
        return lambda x: x.argmax(axis=-1)
    low, high = snapshot["low"], snapshot["high"]
    if output == "squash":
        return lambda x: low + 0.5 * (np.tanh(x) + 1.0) * (high - low)
    return lambda x: x.clip(low, high)
