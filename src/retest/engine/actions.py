"""How an agent's action becomes orders or target weights."""

from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from retest.engine.adjustments import ADJUSTMENTS, hold
from retest.engine.broker import Broker
from retest.engine.market.types import Floats
from retest.engine.weights import gross, normalised, variation
from retest.spec.system import Environment

_HOLDS = np.array([adjustment is hold for adjustment in ADJUSTMENTS])


class ActionRule(Protocol):
    """One style of action."""

    @property
    def space(self) -> spaces.Box | spaces.Discrete[np.int64]:
        """Of one account."""

    def step(self, broker: Broker, actions: NDArray[Any]) -> None:
        """Carry out one action per account."""

    def variation(self, actions: Floats) -> float:
        """How much one account's actions differ over time, roughly as a share of what they could."""


def _bounded(actions: NDArray[Any], low: float, high: float) -> Floats:
    # Unlike clip, this turns a diverged policy's NaN into a number, which keeps its account finite.
    bounded: Floats = np.fmin(np.fmax(np.asarray(actions, dtype=float), low), high)
    return bounded


class ShareOrders:
    """Per asset, a number from -1 to 1 times `max_shares`, truncated."""

    def __init__(self, assets: int, max_shares: int) -> None:
        self.space = spaces.Box(-1, 1, (assets,), np.float32)
        self.max_shares = max_shares

    def step(self, broker: Broker, actions: NDArray[Any]) -> None:
        broker.step_orders(np.trunc(_bounded(actions, -1, 1) * self.max_shares))

    def variation(self, actions: Floats) -> float:
        return variation(_bounded(actions, -1, 1)) / len(actions[0])


class _Allocation:
    """One entry per asset, then one for cash if it may be held."""

    def __init__(self, assets: int, cash: bool, low: float, high: float) -> None:
        self.space = spaces.Box(low, high, (assets + cash,), np.float32)
        self.assets, self.low, self.high = assets, low, high

    def variation(self, actions: Floats) -> float:
        return variation(normalised(_bounded(actions, self.low, self.high)))


class Softmax(_Allocation):
    """Logits, whose softmax over the tradable assets and cash gives the weights."""

    def step(self, broker: Broker, actions: NDArray[Any]) -> None:
        amounts = np.exp(_bounded(actions, self.low, self.high))
        if not broker.quotes.regular:
            amounts[:, : self.assets] *= broker.tradable
        total = np.maximum(amounts.sum(axis=1, keepdims=True), 1e-300)
        broker.step_weights(amounts[:, : self.assets] / total)

    def variation(self, actions: Floats) -> float:
        return variation(normalised(np.exp(_bounded(actions, self.low, self.high))))


class LongWeights(_Allocation):
    """Amounts from 0 to 1, scaled to sum to 1. All zeros hold."""

    def step(self, broker: Broker, actions: NDArray[Any]) -> None:
        amounts = _bounded(actions, self.low, self.high)
        amounts[:, : self.assets] *= broker.tradable
        broker.step_weights(normalised(amounts)[:, : self.assets], gross(amounts)[:, 0] == 0)


class SignedWeights(_Allocation):
    """Weights from -1 to 1, scaled to fit `max_exposure`. In a test without `short`, those below 0 are 0."""

    def step(self, broker: Broker, actions: NDArray[Any]) -> None:
        weights = _bounded(actions, self.low if broker.execution.short else 0, self.high) * broker.tradable
        limit = broker.execution.max_exposure
        size = limit if broker.constraints.fully_invested else np.minimum(gross(weights), limit)
        broker.step_weights(normalised(weights) * size)


class Adjustments:
    """The number of one of the `ADJUSTMENTS`."""

    def __init__(self, order: str) -> None:
        self.space = spaces.Discrete(len(ADJUSTMENTS))
        self.by_weight = order == "weight"

    def step(self, broker: Broker, actions: NDArray[Any]) -> None:
        choices = np.asarray(actions, dtype=np.int64).reshape(len(broker.days))
        weights = normalised(broker.standing_weights())
        target = np.zeros_like(weights)
        for row, tradable in enumerate(broker.tradable):
            assets = tradable.nonzero()[0]
            if self.by_weight:
                assets = assets[np.argsort(-weights[row, assets], kind="stable")]
            if len(assets):
                target[row, assets] = ADJUSTMENTS[choices[row]](weights[row, assets])
        broker.step_weights(normalised(target), _HOLDS[choices])

    def variation(self, actions: Floats) -> float:
        return 1 - float(np.unique(actions, return_counts=True)[1].max()) / len(actions)


def action_rule(style: str, environment: Environment, assets: int, short: bool) -> ActionRule:
    """The rule of one style: `shares`, `softmax`, `direct` or `adjustments`."""
    if style == "shares":
        return ShareOrders(assets, environment.max_shares)
    if style == "adjustments":
        return Adjustments(environment.adjustment_order)
    if style == "softmax":
        return Softmax(assets, environment.cash, -environment.logit_bound, environment.logit_bound)
    return SignedWeights(assets, False, -1, 1) if short else LongWeights(assets, environment.cash, 0, 1)
