"""A small environment with a known best action, for the tests of lockstep training."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")),
]

_NETWORK = {"policy_kwargs": {"net_arch": [12, 9]}}
_OFF_POLICY = {"learning_starts": 18, "batch_size": 8, "buffer_size": 1000, **_NETWORK}
SMALL = {
    "a2c": _NETWORK,
    "ppo": {"n_steps": 16, "batch_size": 8, "n_epochs": 3, **_NETWORK},
    "ddpg": _OFF_POLICY,
    "td3": _OFF_POLICY,
    "sac": _OFF_POLICY,
    "dqn": {"exploration_fraction": 0.8, "target_update_interval": 10, **_OFF_POLICY},
}


class ToyAccounts:
    """Rewards actions near a target that the observation shows. Episode lengths differ between seeds."""

    def __init__(self, seeds, *, inputs=6, discrete=False, reward_scales=None, offset=0.0):
        self.observation_space = spaces.Box(-np.inf, np.inf, (inputs,), np.float32)
        low, high = np.float32([-1, -2, -1.5]), np.float32([1, 3, 1.5])
        self.action_space = spaces.Discrete(2) if discrete else spaces.Box(low, high)
        self.streams = [np.random.default_rng(seed) for seed in seeds]
        self.lengths = np.array([7 + seed % 3 for seed in seeds])
        self.reward_scales = np.ones(len(seeds)) if reward_scales is None else np.array(reward_scales)
        self.offset = offset

    def reset(self):
        self.ages = np.zeros(len(self.streams), dtype=int)
        self.state = np.stack([self._draw(stream) for stream in self.streams])
        return self.state.copy()

    def step(self, actions):
        assert all(self.action_space.contains(action) for action in actions)
        shown = self.state[:, :3] - self.offset
        if isinstance(self.action_space, spaces.Discrete):
            rewards = (actions == (shown[:, 0] > 0)).astype(float)
        else:
            rewards = -np.square(actions - shown / 2).mean(axis=1)
        self.ages += 1
        dones = self.ages == self.lengths
        last = np.stack([self._draw(stream) for stream in self.streams])
        self.state = last.copy()
        for account in np.flatnonzero(dones):
            self.state[account] = self._draw(self.streams[account])
            self.ages[account] = 0
        return self.state.copy(), rewards * self.reward_scales, dones, last

    def _draw(self, stream):
        return (self.offset + stream.standard_normal(self.observation_space.shape)).astype(np.float32)


class ToyGym(gymnasium.Env):
    """One toy account as an ordinary Gymnasium environment, which stable-baselines3 wraps by itself."""

    def __init__(self, seed, **options):
        self.accounts = ToyAccounts([seed], **options)
        self.observation_space = self.accounts.observation_space
        self.action_space = self.accounts.action_space
        self.restarted = None

    def reset(self, *, seed=None, options=None):
        return (self.accounts.reset() if self.restarted is None else self.restarted)[0], {}

    def step(self, action):
        self.restarted, rewards, dones, last = self.accounts.step(np.array([action]))
        return last[0], rewards[0], False, dones[0], {}
