"""Each seed's own random numbers: the very ones that stable-baselines3 would draw for it alone."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from torch import Tensor

from retest.lockstep.environment import Array


class SeedStreams:
    def __init__(self) -> None:
        self.numpy: list[np.random.RandomState] = []
        self.torch: list[torch.Generator] = []
        self.spaces: list[Any] = []

    def take_over(self, model: Any) -> None:
        """Add a seed, carrying on from where building its model has just left the global streams."""
        self.numpy.append(np.random.RandomState(model.seed))
        self.torch.append(torch.Generator().set_state(torch.get_rng_state()))
        self.spaces.append(copy.deepcopy(model.action_space))

    def normal(self, *shape: int) -> Tensor:
        draws = torch.empty(len(self.torch), *shape)
        for draw, generator in zip(draws.unbind(), self.torch, strict=True):
            draw.normal_(generator=generator)
        return draws

    def integers(self, below: int, count: int) -> Array:
        return np.array([stream.randint(0, below, size=count) for stream in self.numpy])

    def permutations(self, count: int) -> Array:
        return np.array([stream.permutation(count) for stream in self.numpy])

    def random_actions(self) -> Array:
        return np.array([space.sample() for space in self.spaces])


class Exploration:
    """stable-baselines3's normal or Ornstein-Uhlenbeck action noise, drawn from each seed's stream."""

    def __init__(self, noise: Any, streams: Sequence[np.random.RandomState]) -> None:
        self.noise = noise
        self.streams = streams
        self.correlated = isinstance(noise, OrnsteinUhlenbeckActionNoise)
        self.start = self.noise.noise_prev if self.correlated else np.zeros_like(self.noise._mu)
        self.previous = np.tile(self.start, (len(streams), 1)).astype(np.float64)

    def draw(self) -> Array:
        noise = self.noise
        shocks = noise._sigma * np.array([stream.standard_normal(len(self.start)) for stream in self.streams])
        if self.correlated:
            self.previous += (
                noise._theta * (noise._mu - self.previous) * noise._dt + np.sqrt(noise._dt) * shocks
            )
            return self.previous.astype(np.float32)
        return np.asarray(noise._mu + shocks, dtype=np.float32)

    def reset(self, ended: Array | slice) -> None:
        self.previous[ended] = self.start
