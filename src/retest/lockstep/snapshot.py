"""A trained actor as plain arrays, and the function that acts on them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from retest.lockstep.environment import Array
from retest.lockstep.normalization import Scaling

Snapshot = dict[str, Array]
"""Fit for `numpy.savez`, and for `numpy.load` without pickle."""

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"ReLU": lambda x: np.maximum(x, 0), "Tanh": np.tanh}


class ActorHead(NamedTuple):
    """What an actor is, apart from its weights."""

    activation: str
    space: Any
    squashes: bool

    @classmethod
    def of(cls, policy: Any) -> "ActorHead":
        return cls(policy.activation_fn.__name__, policy.action_space, policy.squash_output)


def take_snapshot(
    layers: Sequence[tuple[Array, Array]], head: ActorHead, scaling: Scaling | None
) -> Snapshot:
    """`layers` are pairs of an (inputs, outputs) weight and a bias."""
    parts: dict[str, Any] = {"activation": head.activation, "layers": len(layers), "output": "argmax"}
    for depth, (weight, bias) in enumerate(layers):
        parts |= {f"weight{depth}": weight, f"bias{depth}": bias}
    if isinstance(head.space, spaces.Box):
        parts |= {
            "low": head.space.low,
            "high": head.space.high,
            "output": "squash" if head.squashes else "clip",
        }
    if scaling is not None:
        parts |= scaling._asdict()
    return {name: np.array(part, order="C") for name, part in parts.items()}


def make_actor(snapshot: Mapping[str, Array]) -> Callable[[Array], Array]:
    """What `predict(deterministic=True)` gives for raw observations, one or a batch."""
    layers = [(snapshot[f"weight{i}"], snapshot[f"bias{i}"]) for i in range(int(snapshot["layers"]))]
    activation = ACTIVATIONS[str(snapshot["activation"])]
    to_action = _output_rule(snapshot)
    scaling = None
    if "mean" in snapshot:
        scaling = Scaling(snapshot["mean"], snapshot["deviation"], float(snapshot["clip"]))

    def act(observations: Array) -> Array:
        x = np.asarray(observations, dtype=np.float32)
        if scaling is not None:
            x = scaling.apply(x)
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
