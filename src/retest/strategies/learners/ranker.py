"""A scikit-learn estimator that scores each asset, for a top-k or quantile rule."""

import pickle
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import JsonValue

from retest.engine.market import user_code
from retest.engine.market.types import Bools, Floats, Ints
from retest.errors import BadInput
from retest.spec.model import Text, key
from retest.spec.schema import suggestion
from retest.spec.system import ExecutionChanges
from retest.strategies.learners.examples import ByDay, later_ratios, leading_to
from retest.strategies.learners.learner import Learner, Snapshot, Trainer
from retest.strategies.ranking import Ranking

if TYPE_CHECKING:
    from retest.engine.task import Task
    from retest.engine.view import Policy, View

_DAYS_SCORED_AT_ONCE = 64


class Ranker(Learner):
    """One regressor or classifier for all assets, fitted to the return after each day's fill."""

    libraries, pickles, always_random = ("scikit-learn",), True, False
    estimator: Text = key("The name of a scikit-learn estimator, or any with its API as `module:Class`.")
    parameters: dict[str, JsonValue] = key("Its keyword arguments. `random_state` is the seed.", {})
    horizon: int = key("Days of return to foretell.", 1, ge=1, le=1000)
    target: Literal["return", "excess", "rank"] = key(
        "The `return`, its `excess` over that day's mean, or its `rank` that day, centred. A classifier "
        "learns whether that is positive, and scores by the probability.",
        "excess",
    )
    rank_features: bool = key("Replace each asset's features by their ranks that day, in (-1, 1).", False)
    rule: Ranking = key("How the scores are traded.")

    @property
    def modules(self) -> tuple[str, ...]:
        return (self.estimator,) if ":" in self.estimator else ()

    @property
    def needs(self) -> ExecutionChanges:
        return self.rule.needs

    def check(self, task: "Task") -> None:
        super().check(task)
        place = f"Strategy {task.name!r}"
        if not any(feature.per_asset for feature in task.features):
            raise BadInput(f"{place} has nothing to rank by. List a per-asset feature in `features`.")
        for feature in task.features:
            if feature.scale not in ("none", "standard"):
                raise BadInput(
                    f'{place} reads one day of {feature.name!r}. Give it scale = "none" or "standard".'
                )
        if "random_state" not in self.unfitted(task.name).get_params() and not task.strategy.deterministic:
            raise BadInput(f"{place}: {self.estimator} has no randomness. Say `deterministic = true`.")
        self.examples(task)

    def unfitted(self, name: str, seed: int = 0) -> Any:
        """The estimator, on one core."""
        known = {} if self.modules else _estimators()
        if not self.modules and self.estimator not in known:
            near = suggestion(self.estimator, known)
            raise BadInput(f"Strategy {name!r}: scikit-learn has no estimator {self.estimator!r}. {near}")
        if "random_state" in self.parameters:
            raise BadInput(f"Strategy {name!r}: each seed sets `random_state`. Remove it from `parameters`.")
        kind = known.get(self.estimator) or user_code.load(self.estimator)
        if not (isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "get_params")):
            raise BadInput(f"Strategy {name!r}: {self.estimator} is no class with `fit` and `get_params`.")
        try:
            model = kind(**self.parameters)
            # It would otherwise check its parameters only when it is fitted, after the registration.
            if known and hasattr(model, "_validate_params"):
                model._validate_params()
        except (TypeError, ValueError) as error:
            raise BadInput(f"Strategy {name!r}: {self.estimator} cannot be built: {error}") from error
        return model.set_params(random_state=seed) if "random_state" in model.get_params() else model

    def inputs(self, task: "Task", days: Ints) -> tuple[Floats, Bools]:
        """Days × assets × features, and which assets can be chosen and have them all."""
        tradable = task.market.tradable[days]
        columns = [np.broadcast_to(feature.values[days], tradable.shape) for feature in task.features]
        usable = tradable & np.isfinite(columns).all(axis=0)
        if self.rank_features:
            ranked = zip(columns, task.features, strict=True)
            columns = [_ranks(column, usable) if each.per_asset else column for column, each in ranked]
        return np.stack(columns, axis=-1), usable

    def examples(self, task: "Task") -> tuple[Floats, Floats]:
        """Inputs and targets. No target reaches past the training days, or into held-out ones."""
        past, fill = task.cut(), task.execution(testing=False).fill
        days = np.flatnonzero(leading_to(past.training_days(), self.horizon + (fill != "close")))
        inputs, usable = self.inputs(past, days)
        returns = later_ratios(past.market, fill, self.horizon)[days] - 1
        usable &= np.isfinite(returns)
        if usable.sum() < 2:
            raise BadInput(
                f"Strategy {task.name!r} has no training day with every feature and a return {self.horizon} "
                "days later. Widen `train`, or add earlier prices."
            )
        if self.target == "rank":
            returns = _ranks(returns, usable)
        elif self.target == "excess":
            returns -= (np.where(usable, returns, 0).sum(axis=1) / usable.sum(axis=1).clip(min=1))[:, None]
        return inputs[usable], returns[usable]

    def trainer(self, task: "Task", seeds: Sequence[int], device: str) -> Trainer:
        return _Fitting(task, self, seeds[0])

    def policy(self, task: "Task", snapshot: Snapshot, seed: int | None = None) -> "Policy":
        # Scores are made only on the days that trade, so their skill is that over the holding period.
        return self.rule.model_copy(update={"every": 1}).trading(_Scores(task, self, snapshot))


class _Fitting(Trainer):
    """Each fit starts afresh. Before the first, the model is a random mix of the features."""

    def __init__(self, task: "Task", settings: Ranker, seed: int) -> None:
        self._settings, self._seed, self._name, self._fits = settings, seed, task.name, 0
        self._snapshot = {"mix": np.random.default_rng(seed).normal(size=len(task.features))}
        self.move_to(task)

    @property
    def taken(self) -> int:
        return self._fits

    def move_to(self, task: "Task") -> None:
        self._examples: tuple[Floats, ...] = self._settings.examples(task)

    def learn(self, amount: int) -> None:
        from sklearn.base import is_classifier

        model, (inputs, targets) = self._settings.unfitted(self._name, self._seed), self._examples
        model.fit(inputs, targets > 0 if is_classifier(model) else targets)
        self._snapshot, self._examples = {"model": np.frombuffer(pickle.dumps(model), np.uint8)}, ()
        self._fits += 1

    def snapshot(self, index: int) -> Snapshot:
        return self._snapshot


class _Scores:
    """Estimators score each row by itself, so many days can go in one call."""

    def __init__(self, task: "Task", settings: Ranker, snapshot: Snapshot) -> None:
        self._task, self._settings, self._snapshot = task, settings, snapshot
        self._by_day = ByDay(task, _DAYS_SCORED_AT_ONCE, settings.rule.every)

    def __call__(self, view: "View") -> Floats | None:
        return None if view.step % self._settings.rule.every else self._by_day.get(view.day, self._scores)

    def _scores(self, days: Ints) -> Floats:
        inputs, usable = self._settings.inputs(self._task, days)
        scores = self._predict(np.nan_to_num(inputs).reshape(usable.size, -1)).reshape(usable.shape)
        return np.where(usable, scores, np.nan)

    @cached_property
    def _model(self) -> Any:
        return pickle.loads(self._snapshot["model"].tobytes())

    def _predict(self, rows: Floats) -> Floats:
        if "mix" in self._snapshot:
            return np.asarray(rows @ self._snapshot["mix"])
        model = self._model
        if hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(rows)[:, -1], float)
        return np.asarray(getattr(model, "decision_function", model.predict)(rows), float)


def _estimators() -> dict[str, type]:
    """scikit-learn's regressors and classifiers. Its own list walks private modules, which import torch."""
    import sklearn
    from sklearn.base import ClassifierMixin, RegressorMixin

    public = (getattr(sklearn, name) for name in sklearn.__all__)
    named = (
        (name, getattr(each, name))
        for each in public
        for name in getattr(each, "__all__", ())
        if name in vars(each)
    )
    return {
        name: kind
        for name, kind in named
        if isinstance(kind, type) and issubclass(kind, ClassifierMixin | RegressorMixin)
    }


def _ranks(values: Floats, usable: Bools) -> Floats:
    """Within each row's usable cells: 2 × rank / (n + 1) − 1, with ties averaged."""
    from scipy.stats import rankdata

    ranks = rankdata(np.where(usable, values, np.inf), axis=1)
    return np.asarray(2 * ranks / (usable.sum(axis=1, keepdims=True) + 1) - 1)
