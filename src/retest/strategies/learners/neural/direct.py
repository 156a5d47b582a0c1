"""The network, training and policy of the `direct` kind. Tensors have the seed as their first dimension."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from retest.base.devices import keep_freed_memory
from retest.engine.market.types import Floats, Ints
from retest.engine.task import Task
from retest.engine.view import View
from retest.strategies.learners.direct import Direct, Windows
from retest.strategies.learners.examples import ByDay
from retest.strategies.learners.learner import Learner, Snapshot, Trainer
from retest.strategies.learners.neural.single import restored, seeded, single_threaded

# In percent, beside which Adam's epsilon is small. It also keeps a flat batch's ratio finite.
_PERCENT, _LEAST_VARIANCE = 100, 1e-12
_DAYS_AT_ONCE = 128


class WeightNetwork(nn.Module):
    """One seed's: an LSTM and a linear layer, or linear layers with ReLU between them."""

    def __init__(self, width: int, assets: int, settings: Direct) -> None:
        super().__init__()
        size, recurrent = settings.hidden_size, settings.network == "lstm"
        self.lstm = nn.LSTM(width, size, settings.layers, batch_first=True) if recurrent else None
        widths = [size] if recurrent else [width * settings.window, *[size] * settings.layers]
        self.linear = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([*widths, assets]))


class Stacked(nn.Module):
    """Seeds' networks, whose linear layers go through one batched product."""

    def __init__(self, networks: Sequence[WeightNetwork], short: bool) -> None:
        super().__init__()
        self.short = short
        self.lstms = nn.ModuleList(network.lstm for network in networks if network.lstm)
        layers = list(zip(*(network.linear for network in networks), strict=True))
        self.weights = nn.ParameterList(torch.stack([each.weight.T for each in layer]) for layer in layers)
        self.biases = nn.ParameterList(torch.stack([each.bias[None] for each in layer]) for layer in layers)

    def forward(self, windows: Tensor, tradable: Tensor) -> Tensor:
        """From seeds × days × window × width to weights, seeds × days × assets."""
        states = [lstm(own)[1][0][-1] for lstm, own in zip(self.lstms, windows, strict=False)]
        signal = torch.stack(states) if states else windows.flatten(2)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            signal = torch.baddbmm(bias, signal.relu() if depth else signal, weight)
        if not self.short:
            return signal.masked_fill(~tradable, -1e30).softmax(dim=2) * tradable
        sizes = signal.tanh() * tradable
        return sizes / sizes.abs().sum(dim=2, keepdim=True).clamp(min=1)

    def state_of(self, index: int) -> Snapshot:
        """As that of a `WeightNetwork`."""
        state = self.lstms[index].state_dict(prefix="lstm.") if self.lstms else {}
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            state |= {f"linear.{depth}.weight": weight[index].T, f"linear.{depth}.bias": bias[index, 0]}
        return {name: values.numpy(force=True).copy() for name, values in state.items()}


class DirectTrainer(Trainer):
    """The loss is the sum of the seeds' own, and Adam treats each weight alone, so no seed moves another."""

    def __init__(self, task: Task, settings: Direct, seeds: Sequence[int], device: str) -> None:
        self._settings, self._device, self._epochs = settings, device, 0
        self._streams = [np.random.default_rng(seed) for seed in seeds]
        execution = task.execution(testing=False)
        self._rate = (execution.fee + execution.slippage) * settings.costs
        self.move_to(task)
        build = partial(WeightNetwork, self._windows.shape[2], len(task.market.tickers), settings)
        networks = [seeded(build, seed) for seed in seeds]
        # torch's fused LSTM is close to the processor's peak, while one seed's states stay in its cache.
        self._size = 1 if settings.network == "lstm" else len(seeds)
        starts = range(0, len(seeds), self._size)
        self._groups = [Stacked(networks[at : at + self._size], execution.short).to(device) for at in starts]
        parameters = nn.ModuleList(self._groups).parameters()
        self._optimizer = torch.optim.Adam(parameters, settings.learning_rate, fused=True)
        self._failures: dict[int, str] = {}

    def move_to(self, task: Task) -> None:
        known, returns, scales, fitted, held_out = self._settings.days_of(task)
        windows = Windows(known, self._settings.window).at(np.arange(len(returns)))
        self._windows, self._returns, self._scales, self._tradable = (
            torch.tensor(each, device=self._device)
            for each in (windows, returns.astype("f"), scales.astype("f"), known.market.tradable)
        )
        days = np.tile(np.r_[fitted, held_out], (len(self._streams), 1))
        if self._settings.holdout_days == "random":
            days = np.array([stream.permutation(days[0]) for stream in self._streams])
        self._fitted, self._held_out = np.sort(days[:, : len(fitted)]), np.sort(days[:, len(fitted) :])

    @property
    def taken(self) -> int:
        return self._epochs

    @property
    def diverged(self) -> dict[int, str]:
        return self._failures

    def learn(self, amount: int) -> None:
        keep_freed_memory()
        with single_threaded():
            for _ in range(amount):
                self._epochs += 1
                for batch in self._batches():
                    self._optimizer.zero_grad()
                    for group, days in zip(self._groups, torch.split(batch, self._size), strict=True):
                        torch.autograd.backward(-self._objective(days, self._positions(group, days)).sum())
                    self._optimizer.step()
                self._scores = self._held_out_scores()
                for index in np.flatnonzero(~np.isfinite(self._scores)).tolist():
                    self._failures.setdefault(index, f"non-finite held-out loss in pass {self._epochs:,}")

    def _batches(self) -> Tensor:
        """Batches × seeds × days. All are full: the few days left over are others in each epoch."""
        total = self._fitted.shape[1]
        size = min(self._settings.batch_size, total)
        count, left = divmod(total, size)

        def of(stream: np.random.Generator, days: Ints) -> Ints:
            if self._settings.batches == "shuffled":
                return stream.permutation(days)[left:].reshape(count, size)
            return stream.permutation(days[stream.integers(left + 1) :][: total - left].reshape(count, size))

        batches = np.stack([of(*each) for each in zip(self._streams, self._fitted, strict=True)], axis=1)
        return torch.tensor(batches, device=self._device)

    def _positions(self, group: Stacked, days: Tensor) -> Tensor:
        weights: Tensor = group(_rows(self._windows, days), _rows(self._tradable, days))
        return weights * _rows(self._scales, days) if self._settings.scaled else weights

    def _objective(self, days: Tensor, positions: Tensor) -> Tensor:
        """For each seed, mean(R) / sd(R) or mean(R), where R = Σ wᵢ rᵢ − rate × Σ |Δwᵢ|."""
        earned = (positions * _rows(self._returns, days)).sum(dim=2)
        if self._rate:
            traded = positions.diff(dim=1).abs().sum(dim=2) * (days.diff(dim=1) == 1)
            earned = earned - self._rate * nn.functional.pad(traded, (1, 0))
        variance, mean = torch.var_mean(earned * _PERCENT, dim=1)
        return mean * (variance + _LEAST_VARIANCE).rsqrt() if self._settings.objective == "sharpe" else mean

    @torch.no_grad()
    def _held_out_scores(self) -> list[float]:
        days = torch.tensor(self._held_out, device=self._device)
        positions = [
            torch.cat([self._positions(group, part) for part in torch.split(own, _DAYS_AT_ONCE, 1)], dim=1)
            for group, own in zip(self._groups, torch.split(days, self._size), strict=True)
        ]
        return self._objective(days, torch.cat(positions)).tolist()

    def score(self, task: Task, settings: Learner, index: int) -> float:
        return self._scores[index]

    def snapshot(self, index: int) -> Snapshot:
        return self._groups[index // self._size].state_of(index % self._size)


class DirectPolicy:
    """Weights do not depend on the holdings, and each day's only on its window, so days go in batches."""

    def __init__(self, task: Task, settings: Direct, snapshot: Snapshot) -> None:
        self._task, self._settings, self._snapshot = task, settings, snapshot
        self._by_day = ByDay(task, _DAYS_AT_ONCE)

    @cached_property
    def _parts(self) -> tuple[Windows, Stacked]:
        task, windows = self._task, Windows(self._task, self._settings.window)
        build = partial(WeightNetwork, windows.width, len(task.market.tickers), self._settings)
        return windows, Stacked([restored(build, self._snapshot)], task.execution(testing=False).short)

    def decide(self, view: View) -> Floats:
        return self._by_day.get(view.day, self._weights)

    def _weights(self, days: Ints) -> Floats:
        (windows, network), tradable = self._parts, self._task.market.tradable[days]
        with torch.no_grad(), single_threaded():
            weights = network(torch.tensor(windows.at(days))[None], torch.tensor(tradable)[None])
        return np.asarray(weights[0].double().numpy())


def _rows(values: Tensor, days: Tensor) -> Tensor:
    return values.index_select(0, days.flatten()).view(*days.shape, *values.shape[1:])
