"""The network, training and trading rules of the `lstm` kind."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from retest.engine.market.types import Floats, Ints
from retest.engine.task import Task
from retest.engine.view import View
from retest.engine.weights import normalised
from retest.strategies.learners.forecast_data import Inputs, examples_of
from retest.strategies.learners.learner import Learner, Snapshot
from retest.strategies.learners.lstm import LSTM
from retest.strategies.learners.neural.single import SingleSeed, require_finite, restored, single_threaded

_SCORED_AT_ONCE = 1024


class ReturnNetwork(nn.Module):
    """From windows × days × features to log returns."""

    def __init__(self, features: int, settings: LSTM) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, settings.hidden_size, settings.layers, batch_first=True)
        self.head = nn.Linear(settings.hidden_size, 1)

    def forward(self, windows: Tensor) -> Tensor:
        forecasts: Tensor = self.head(self.lstm(windows)[0][:, -1])[:, 0]
        return forecasts


class ForecastTrainer(SingleSeed[ReturnNetwork]):
    def __init__(self, task: Task, settings: LSTM, seed: int, device: str) -> None:
        self._settings, self._examples = settings, examples_of(task, settings)
        build = partial(ReturnNetwork, self._examples.inputs.shape[-1], settings)
        super().__init__(build, settings.learning_rate, seed, device)

    def move_to(self, task: Task) -> None:
        self._examples = examples_of(task, self._settings, self._examples.statistics)

    def learn_once(self) -> None:
        for pairs in _batches(self.random.permutation(self._examples.fitted), self._settings.batch_size):
            self.descend(self._errors(pairs).mean())
        with torch.no_grad():
            errors = torch.cat(
                [self._errors(pairs) for pairs in _batches(self._examples.held_out, _SCORED_AT_ONCE)]
            )
        require_finite("held-out loss", errors)
        self._held_out_loss = float(errors.double().mean())

    def _errors(self, pairs: Ints) -> Tensor:
        """In percent. A price's percentage error is that of its ratio to the price before."""
        windows, ratios = (torch.from_numpy(part).to(self.device) for part in self._examples.batch(pairs))
        misses: Tensor = 100 * (self.network(windows).exp() - ratios)
        return misses.abs() / ratios if self._settings.loss == "mape" else misses.square()

    def score(self, task: Task, settings: Learner, index: int) -> float:
        return -self._held_out_loss

    def snapshot(self, index: int) -> Snapshot:
        return {**super().snapshot(index), **self._examples.statistics}


class ForecastRule:
    def __init__(self, task: Task, settings: LSTM, snapshot: Snapshot) -> None:
        self._inputs, self._settings, self._snapshot = Inputs(task, settings), settings, snapshot
        self._network = restored(partial(ReturnNetwork, len(self._inputs.features), settings), snapshot)

    def forecast(self, view: View) -> Floats:
        """Each asset's return."""
        inputs, end = self._inputs, view.day + 1
        raw = inputs.raw(slice(max(end - inputs.window, 0), end))
        windows = inputs.scaled(raw, self._snapshot)[-inputs.window :]
        with single_threaded():
            return np.asarray(self._network(torch.from_numpy(windows).transpose(0, 1)).expm1().numpy(), float)

    def decide(self, view: View) -> Floats:
        margins = self.forecast(view) - np.where(view.weights > 0, 0, self._settings.hurdle)
        if self._settings.rule == "slots":
            return np.where(margins >= 0, normalised(view.tradable), 0)
        return normalised((margins > 0) & view.tradable)


def _batches(pairs: Ints, size: int) -> list[Ints]:
    return [pairs[start : start + size] for start in range(0, len(pairs), size)]
