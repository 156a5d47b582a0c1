"""A user's own strategy, named in the plan as `module:Class`."""

import copy
import inspect
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import JsonValue

from retest.engine.kind import Kind
from retest.engine.market import user_code
from retest.engine.view import Past, Policy
from retest.errors import BadInput
from retest.spec.model import ImportPath, key
from retest.strategies.walk_forward import Refit, Refitted, WalkForward

if TYPE_CHECKING:
    from retest.engine.task import Task


class Custom(Kind):
    """Your own strategy."""

    class_: ImportPath = key("`module:Class`, importable from the lab's folder.", alias="class")
    parameters: dict[str, JsonValue] = key("Keyword arguments for the class.", {})
    walk_forward: WalkForward | None = key("Build and fit it afresh during the test.", None)

    @property
    def modules(self) -> tuple[str, ...]:
        return (self.class_,)

    def check(self, task: "Task") -> None:
        self._refits(task)

    def build(self, task: "Task", seed: int | None = None) -> Policy:
        """The class gets `parameters`, and `seed` if it has seeds. Its `fit`, if any, sees training only."""
        place = f"Strategy {task.name!r}: {self.class_}"
        kind = user_code.load(self.class_)
        for method in ("decide(self, view)", *(["fit(self, past)"] if self.walk_forward else [])):
            if not isinstance(kind, type) or not callable(getattr(kind, method.partition("(")[0], None)):
                raise BadInput(f"{place} is not a class with a method `{method}`. Add that method.")
        arguments = self.parameters | ({} if seed is None else {"seed": seed})
        try:
            inspect.signature(kind).bind(**arguments)
        except TypeError as error:
            raise BadInput(
                f"{place} cannot be built: {error}. It is given `parameters`, and `seed` unless the plan "
                "says `deterministic = true`."
            ) from error

        def fitted(on: "Task") -> Policy:
            policy: Policy = kind(**copy.deepcopy(arguments))
            if hasattr(policy, "fit"):
                policy.fit(self._past(on))
            return policy

        def stage(number: int) -> Policy:
            refit = [None, *refits][number]
            on = task.trained_on(refit.start, refit.end) if refit else task
            return task.fitted((seed, refit), on.training_window[1], partial(fitted, on))

        refits = self._refits(task)
        return Refitted([each.day for each in refits], stage) if refits else stage(0)

    def seconds(self, task: "Task") -> None:
        return None

    def _refits(self, task: "Task") -> list[Refit]:
        return self.walk_forward.refits(task) if self.walk_forward else []

    def _past(self, task: "Task") -> Past:
        """With walk-forward, from the close before the window; without, all that is known."""
        past = task.cut()
        first = int(np.searchsorted(past.market.dates, np.datetime64(task.training_window[0]))) - 1
        return Past(past, len(past.market.dates) - 1, max(first, 0) if self.walk_forward else 0)
