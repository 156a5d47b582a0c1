"""Refuses what a cohort would otherwise train differently from what was asked."""

from collections.abc import Sequence

import torch
from gymnasium import spaces
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from torch import nn

from retest.base.devices import require_device
from retest.errors import BadInput
from retest.lockstep.double_dqn import DoubleDQN
from retest.lockstep.environment import CohortEnv
from retest.lockstep.models import Recipe

COMMON = {"learning_rate", "gamma", "policy_kwargs"}
ON_POLICY = COMMON | {"n_steps", "gae_lambda", "ent_coef", "vf_coef", "max_grad_norm", "normalize_advantage"}
OFF_POLICY = COMMON | {
    "buffer_size", "learning_starts", "batch_size", "tau", "train_freq", "gradient_steps", "action_noise",
}  # fmt: skip
Q_LEARNING = OFF_POLICY - {"action_noise"} | {
    "target_update_interval", "max_grad_norm",
    "exploration_fraction", "exploration_initial_eps", "exploration_final_eps",
}  # fmt: skip
LOCKSTEP_SETTINGS: dict[type, set[str]] = {
    A2C: ON_POLICY | {"rms_prop_eps", "use_rms_prop"},
    PPO: ON_POLICY | {"batch_size", "n_epochs", "clip_range", "clip_range_vf"},
    DDPG: OFF_POLICY,
    TD3: OFF_POLICY | {"policy_delay", "target_policy_noise", "target_noise_clip"},
    SAC: OFF_POLICY | {"ent_coef", "target_entropy", "target_update_interval"},
    DQN: Q_LEARNING,
    DoubleDQN: Q_LEARNING,
}
LOCKSTEP_POLICY_SETTINGS = {"net_arch", "activation_fn", "ortho_init", "log_std_init", "n_critics"}
LOCKSTEP_NOISES = (type(None), NormalActionNoise, OrnsteinUhlenbeckActionNoise)
UNDOCUMENTED_OPERATORS = ("threshold_backward", "tanh_backward", "hardtanh_backward")


def check(recipe: Recipe, env: CohortEnv, seeds: Sequence[int]) -> None:
    name, settings = recipe.algorithm.__name__, recipe.hyperparameters
    if not seeds:
        raise BadInput(f"{name} was given no seeds; give at least one")
    require_device(recipe.device)
    activation = settings.get("policy_kwargs", {}).get("activation_fn", nn.ReLU)
    if activation not in (nn.ReLU, nn.Tanh):
        raise BadInput(f"{name}: activation_fn is {activation.__name__}; use ReLU or Tanh")
    for setting in ("learning_rate", "clip_range", "clip_range_vf"):
        if callable(settings.get(setting)):
            raise BadInput(f"{name}: {setting} is a schedule; give a number")
    if issubclass(recipe.algorithm, DQN) and recipe.total_steps is None:
        raise BadInput(f"{name} explores over a fraction of its budget; give total_steps")
    if recipe.precision is not torch.float32:
        obstacle = "it" if recipe.algorithm in (A2C, PPO) else _obstacle_to_lockstep(recipe, env)
        if obstacle:
            raise BadInput(f"{name}: {obstacle} cannot be trained in bfloat16; use float32")
    if len(seeds) > 1 and (obstacle := _obstacle_to_lockstep(recipe, env)):
        raise BadInput(f"{name}: {obstacle} cannot be trained in a cohort of {len(seeds)}; use a cohort of 1")


def trains_plain(recipe: Recipe, env: CohortEnv, seeds: Sequence[int]) -> bool:
    """A lone seed does, unless it needs bfloat16, or is a DQN on a CPU, which gains much even alone."""
    gains = issubclass(recipe.algorithm, DQN) and recipe.device == "cpu"
    gains = gains and not _obstacle_to_lockstep(recipe, env)
    return len(seeds) == 1 and recipe.precision is torch.float32 and not gains


def _obstacle_to_lockstep(recipe: Recipe, env: CohortEnv) -> str | None:
    settings = recipe.hyperparameters
    for operator in UNDOCUMENTED_OPERATORS:
        if not hasattr(torch.ops.aten, operator):
            return f"with torch {torch.__version__}, which lacks {operator}, it"
    if recipe.algorithm not in LOCKSTEP_SETTINGS:
        return "this algorithm"
    if not isinstance(env.action_space, spaces.Discrete if issubclass(recipe.algorithm, DQN) else spaces.Box):
        return f"the action space {env.action_space}"
    unknown = set(settings) - LOCKSTEP_SETTINGS[recipe.algorithm]
    unknown |= set(settings.get("policy_kwargs", {})) - LOCKSTEP_POLICY_SETTINGS
    if unknown:
        return f"the setting {min(unknown)}"
    if not isinstance(settings.get("train_freq", 1), int):
        return f"train_freq {settings['train_freq']}"
    if type(settings.get("action_noise")) not in LOCKSTEP_NOISES:
        return f"action_noise {settings['action_noise']}"
    return None
