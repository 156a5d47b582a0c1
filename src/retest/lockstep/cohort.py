"""A group of seeds that train together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from threadpoolctl import threadpool_limits

from retest.errors import BadInput
from retest.lockstep.environment import BatchEnv
from retest.lockstep.models import Recipe, borrowed_streams
from retest.lockstep.plain import PlainTrainer
from retest.lockstep.snapshot import Snapshot

ALGORITHMS = {"a2c": A2C, "ppo": PPO, "ddpg": DDPG, "td3": TD3, "sac": SAC, "dqn": DQN}


class Cohort:
    """Seeds of one algorithm, where account i of `env` belongs to `seeds[i]`.

    `hyperparameters` are the keyword arguments of the stable-baselines3 class, and mean what they mean
    for one seed. `total_steps` is the planned budget per seed, over which DQN's exploration decays.
    """

    def __init__(
        self,
        algorithm: str | type[BaseAlgorithm],
        env: BatchEnv,
        seeds: Sequence[int],
        hyperparameters: Mapping[str, Any],
        *,
        normalize_observations: bool,
        device: str = "cpu",
        total_steps: int | None = None,
    ) -> None:
        kind = ALGORITHMS[algorithm] if isinstance(algorithm, str) else algorithm
        self.seeds = list(seeds)
        self._recipe = Recipe(kind, hyperparameters, normalize_observations, device, total_steps)
        self._asked = 0
        if len(seeds) > 1:
            raise BadInput("lockstep is on its way")
        with _isolated(device):
            self._trainer = PlainTrainer(self._recipe, env, seeds[0])

    @property
    def steps(self) -> int:
        """Steps taken by each seed. Rollouts are finished, so this can pass what was asked for."""
        return self._trainer.steps

    @property
    def diverged(self) -> dict[int, str]:
        """The reason, by index into `seeds`, for each seed whose policy is of no use."""
        broken = [index for index, finite in enumerate(self._trainer.finite()) if not finite]
        failed_at = dict.fromkeys(broken, self.steps) | self._trainer.failed_at
        return {index: f"non-finite policy by step {step:,}" for index, step in sorted(failed_at.items())}

    def learn(self, steps: int) -> None:
        """Train each seed for `steps` more. How a budget is sliced does not change the result.

        Training stops early once every seed has diverged.
        """
        self._asked += steps
        if self.steps < self._asked and len(self._trainer.failed_at) < len(self.seeds):
            with _isolated(self._recipe.device):
                self._trainer.learn_until(self._asked)

    def set_env(self, env: BatchEnv) -> None:
        """Go on in new episodes of `env`, keeping weights, buffers and observation statistics."""
        self._trainer.set_env(env)
        self._asked = self.steps

    def snapshot(self, index: int) -> Snapshot:
        """The deterministic actor of `seeds[index]`, with its observation statistics frozen."""
        return self._trainer.snapshot(index)

    def save(self, path: Path) -> None:
        """Write the whole state of training, the environment included."""
        with path.open("wb") as file:
            torch.save(self, file, pickle_protocol=4)

    @staticmethod
    def load(path: Path) -> "Cohort":
        """Resume bit for bit. The file is a pickle: load only what this machine saved."""
        cohort: Cohort = torch.load(path, weights_only=False)
        return cohort


@contextmanager
def _isolated(device: str) -> Iterator[None]:
    """One thread and private random streams, so that neither the caller nor the core count matters."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"), borrowed_streams(device):
            yield
    finally:
        torch.set_num_threads(threads)
