"""The algorithms of stable-baselines3. Settings that it has keep its names and defaults."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from retest.base.devices import has_fast_bfloat16
from retest.base.files import Json
from retest.errors import BadInput
from retest.spec.model import Effect, key
from retest.strategies.learners.learner import (
    PER_PRODUCT,
    PER_STEP,
    PER_UPDATE,
    BatchSize,
    LearningRate,
    ReinforcementLearner,
    Snapshot,
    Trainer,
)

if TYPE_CHECKING:
    from retest.engine.task import Task
    from retest.engine.view import Policy

Gamma = Annotated[float, key("The discount factor.", ge=0, le=1)]
NetArch = Annotated[
    tuple[Annotated[int, Field(ge=1, le=4096)], ...],
    key("Widths of the hidden layers, for the policy and for the value function.", max_length=8),
]
Activation = Annotated[Literal["tanh", "relu"], key("The hidden layers' activation.")]
Rollout = Annotated[int, key("Steps in one rollout.", ge=2, le=10**6)]
GaeLambda = Annotated[float, key("The lambda of generalised advantage estimation.", ge=0, le=1)]
ValueWeight = Annotated[float, key("Weight of the value loss.", ge=0)]
MaxGradNorm = Annotated[float, key("Each seed's gradient is clipped to this norm.", gt=0)]
NormalizeAdvantage = Annotated[bool, key("Standardise the advantages of each batch.")]
Tau = Annotated[float, key("How far an update moves the target network to the trained one.", gt=0, le=1)]
TrainFreq = Annotated[int, key("Environment steps between updates.", ge=1, le=10**6)]
TestActions = Annotated[
    Literal["mean", "sampled"],
    key("Whether the test takes the policy's `mean` action, or draws one.", affects=Effect.TESTING),
]


class Agent(ReinforcementLearner):
    """A subclass names its `algorithm`, and its other settings are that class's keyword arguments."""

    unit = "steps"
    libraries = ("torch", "stable-baselines3", "gymnasium")
    algorithm: ClassVar[str]
    """As `module:Class`."""
    action_styles: ClassVar[tuple[str, ...]] = ("shares", "softmax", "direct")
    passes: ClassVar[int] = 5
    """An update's cost for one sample, in products with the weights of one network."""

    cohort: int = key("Seeds trained together in lockstep. 1 is plain stable-baselines3.", 10, ge=1, le=200)
    steps: int = key(
        "Environment steps for each seed. On-policy algorithms finish their last rollout.",
        10**5,
        ge=1,
        le=10**9,
    )
    net_arch: NetArch = (64, 64)
    activation: Activation = "relu"
    normalize_observations: bool = key(
        "Standardise observations by running statistics of training, which are then frozen.", True
    )
    clip_observations: float = key("Standardised observations are clipped at plus and minus this.", 10, gt=0)
    learning_rate: LearningRate = 3e-4
    gamma: Gamma = 0.99

    def check(self, task: "Task") -> None:
        super().check(task)
        if task.action_style not in self.action_styles:
            raise BadInput(
                f"Strategy {task.name!r}: {task.strategy.kind} cannot take the environment's "
                f'{task.action_style!r} actions. Use a `weights` environment with actions = "auto".'
            )

    def trainer(self, task: "Task", seeds: Sequence[int], device: str) -> Trainer:
        from retest.strategies.learners.neural.agents import AgentTrainer

        return AgentTrainer(task, self, seeds, device)

    def policy(self, task: "Task", snapshot: Snapshot, seed: int | None = None) -> "Policy":
        from retest.strategies.learners.neural.agents import AgentPolicy

        return AgentPolicy(snapshot, seed if getattr(self, "test_actions", "") == "sampled" else None)

    def arguments(self, actions: tuple[int, ...]) -> Json:
        """For the algorithm's class, given the shape of an action."""
        from torch import nn

        ours = {
            *Agent.model_fields.keys() - {"learning_rate", "gamma"},
            "test_actions",
            "log_std_init",
            "precision",
        }
        policy = self.model_dump(mode="json", include={"net_arch", "log_std_init"})
        policy["activation_fn"] = {"tanh": nn.Tanh, "relu": nn.ReLU}[self.activation]
        return self.model_dump(exclude=ours) | {"policy_kwargs": policy}

    def _updates(self) -> tuple[float, int]:
        """Gradient steps for each step of the environment, and the samples in one."""
        raise NotImplementedError

    def unit_seconds(self, task: "Task") -> tuple[float, float]:
        assets, features = len(task.market.tickers), len(task.data.listed_features)
        widths = [assets * (features * task.environment.window + 1), *self.net_arch, assets]
        (updates, batch), weights = self._updates(), sum(a * b for a, b in pairwise(widths))
        return PER_STEP + updates * PER_UPDATE, updates * (batch + 40) * weights * self.passes * PER_PRODUCT


class OnPolicy(Agent):
    action_styles = (*Agent.action_styles, "adjustments")
    test_actions: TestActions = "mean"
    activation: Activation = "tanh"
    ent_coef: float = key("Weight of the entropy bonus.", 0.0, ge=0)
    vf_coef: ValueWeight = 0.5
    max_grad_norm: MaxGradNorm = 0.5
    log_std_init: float = key("The log standard deviation of actions at the start.", 0.0, ge=-10, le=5)

    def check(self, task: "Task") -> None:
        super().check(task)
        if task.action_style == "adjustments" and self.cohort > 1:
            raise BadInput(
                f"Strategy {task.name!r}: its discrete actions do not train in lockstep. Set `cohort = 1`."
            )


class A2C(OnPolicy):
    """Advantage actor-critic, from stable-baselines3."""

    algorithm = "stable_baselines3:A2C"
    learning_rate: LearningRate = 7e-4
    n_steps: Rollout = 5
    gae_lambda: GaeLambda = 1.0
    normalize_advantage: NormalizeAdvantage = False
    rms_prop_eps: float = key("RMSprop's epsilon.", 1e-5, gt=0)
    use_rms_prop: bool = key("RMSprop, or else Adam.", True)

    def _updates(self) -> tuple[float, int]:
        return 1 / self.n_steps, self.n_steps


class PPO(OnPolicy):
    """Proximal policy optimisation, from stable-baselines3."""

    algorithm = "stable_baselines3:PPO"
    n_steps: Rollout = 2048
    gae_lambda: GaeLambda = 0.95
    normalize_advantage: NormalizeAdvantage = True
    batch_size: BatchSize = 64
    n_epochs: int = key("Passes over each rollout.", 10, ge=1, le=1000)
    clip_range: float = key("How far the probability ratio may move before it is clipped.", 0.2, gt=0)

    def _updates(self) -> tuple[float, int]:
        return self.n_epochs / self.batch_size, self.batch_size


class OffPolicy(Agent):
    buffer_size: int = key("Transitions that the replay buffer keeps for each seed.", 10**6, ge=1, le=10**7)
    learning_starts: int = key("Steps of random actions before the first gradient step.", 100, ge=0, le=10**9)
    batch_size: BatchSize = 256
    tau: Tau = 0.005
    train_freq: TrainFreq = 1
    gradient_steps: int = key("Gradient steps in one update.", 1, ge=1, le=10**6)
    precision: Literal["float32", "bfloat16"] = key(
        "What updates multiply in. `bfloat16` is faster on processors that have it; weights stay float32.",
        "float32",
    )

    def check(self, task: "Task") -> None:
        super().check(task)
        plan = self.walk_forward
        steps = min(self.steps, plan.budget) if plan and plan.afresh and plan.budget else self.steps
        if self.learning_starts >= steps:
            raise BadInput(
                f"Strategy {task.name!r} would stop at step {steps:,}, before it starts to learn. "
                f"Raise its steps above `learning_starts` ({self.learning_starts:,})."
            )

    def _updates(self) -> tuple[float, int]:
        return self.gradient_steps / self.train_freq, self.batch_size

    def unit_seconds(self, task: "Task") -> tuple[float, float]:
        shared, own = super().unit_seconds(task)
        return shared, own / 2 if self.precision == "bfloat16" else own

    def caution(self, device: str) -> str | None:
        if self.precision == "float32" or has_fast_bfloat16(device):
            return None
        return (
            f"trains in bfloat16, which this {'processor' if device == 'cpu' else 'GPU'} can only emulate. "
            "It will be slower than float32, perhaps many times. Use another machine, or amend `precision`."
        )


class DDPG(OffPolicy):
    """Deep deterministic policy gradient, from stable-baselines3."""

    algorithm, passes = "stable_baselines3:DDPG", 9
    net_arch: NetArch = (400, 300)
    learning_rate: LearningRate = 1e-3
    action_noise: float = key("The sigma of the exploration noise, on actions in [-1, 1].", 0.0, ge=0)
    noise: Literal["normal", "ornstein-uhlenbeck"] = key(
        "Independent noise, or noise that drifts (theta 0.15, dt 0.01) and restarts with each episode.",
        "normal",
    )

    def check(self, task: "Task") -> None:
        super().check(task)
        if self.noise != "normal" and not (self.action_noise or self.tuning):
            raise BadInput(f"Strategy {task.name!r}: its `noise` has no size. Set `action_noise`.")

    def arguments(self, actions: tuple[int, ...]) -> Json:
        import numpy as np
        from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise

        arguments = super().arguments(actions)
        noise = NormalActionNoise if arguments.pop("noise") == "normal" else OrnsteinUhlenbeckActionNoise
        sigma = np.full(actions, self.action_noise)
        return arguments | {"action_noise": noise(np.zeros(actions), sigma) if self.action_noise else None}


class TD3(DDPG):
    """Twin delayed DDPG, from stable-baselines3."""

    algorithm, passes = "stable_baselines3:TD3", 10
    policy_delay: int = key("Critic updates for each update of the actor.", 2, ge=1, le=1000)
    target_policy_noise: float = key("The sd of the noise on the target policy's actions.", 0.2, ge=0)
    target_noise_clip: float = key("The largest size of that noise.", 0.5, ge=0)


class SAC(OffPolicy):
    """Soft actor-critic, from stable-baselines3."""

    algorithm, passes = "stable_baselines3:SAC", 14
    test_actions: TestActions = "mean"
    net_arch: NetArch = (256, 256)
    ent_coef: (
        Annotated[float, Field(ge=0)]
        | Annotated[str, Field(pattern=r"^auto(_(?=.*[1-9])[0-9]+(\.[0-9]+)?)?$")]
    ) = key(
        "The temperature: a number, `auto` to learn it from 1, or `auto_0.1` to learn it from 0.1.", "auto"
    )
    target_entropy: float | Literal["auto"] = key(
        "The entropy that a learned temperature aims for; `auto` is minus the number of actions.", "auto"
    )


class DQN(OffPolicy):
    """Deep Q-network, from stable-baselines3. Needs discrete actions."""

    algorithm, passes = "stable_baselines3:DQN", 2
    usual_actions, action_styles = "adjustments", ("adjustments",)
    cohort: int = key(
        "Seeds trained together in lockstep. More than 1 pays for small networks.", 1, ge=1, le=200
    )
    learning_rate: LearningRate = 1e-4
    batch_size: BatchSize = 32
    tau: Tau = 1.0
    train_freq: TrainFreq = 4
    target_update_interval: int = key("Steps between updates of the target network.", 10_000, ge=1, le=10**9)
    exploration_fraction: float = key("The share of `steps` over which epsilon falls.", 0.1, gt=0, le=1)
    exploration_initial_eps: float = key("The chance of a random action at the start.", 1.0, ge=0, le=1)
    exploration_final_eps: float = key("The chance of a random action once it has fallen.", 0.05, ge=0, le=1)
    max_grad_norm: MaxGradNorm = 10.0


class DoubleQ(DQN):
    """DQN whose trained network picks the next action, and whose target network values it."""

    algorithm, passes = "retest.lockstep.double_dqn:DoubleDQN", 3
