"""A trained seed, with its policy as bytes: NumPy arrays in one archive."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retest.base.files import FORMAT
from retest.engine.task import Task
from retest.engine.view import Policy
from retest.errors import BadInput
from retest.records.training import TrainingRecord
from retest.strategies.learners.learner import STATISTICS, Learner, Snapshot
from retest.strategies.walk_forward import Refitted


@dataclass(frozen=True)
class Trained:
    """One seed's training. A seed that diverged has a `failure` and no `policy`."""

    seed: int
    policy: bytes = b""
    record: TrainingRecord | None = None
    """Kept with the run, for its readers."""
    failure: str | None = None

    @cached_property
    def arrays(self) -> Mapping[str, np.ndarray]:
        """Of `policy`."""
        with np.load(io.BytesIO(self.policy), allow_pickle=False) as archive:
            return dict(archive)


def pack(initial: Snapshot, stages: Sequence[Snapshot], refit_days: Sequence[np.datetime64]) -> bytes:
    """`stages` holds the first training's snapshot, then one for each of `refit_days`."""
    # The control sees its inputs scaled as the trained policy does, so that only the network differs.
    untrained = {**initial, **{key: stages[0][key] for key in STATISTICS if key in initial}}
    parts = {"untrained": untrained, **{str(number): stage for number, stage in enumerate(stages)}}
    arrays = {f"{part}/{key}": array for part, snapshot in parts.items() for key, array in snapshot.items()}
    content = io.BytesIO()
    days = np.array(refit_days) if refit_days else np.empty(0, "datetime64[D]")
    np.savez(content, allow_pickle=False, format=np.array(FORMAT), refit_days=days, **arrays)
    return content.getvalue()


def load(task: Task, settings: Learner, trained: Trained, *, untrained: bool = False) -> Refitted:
    """The seed's policy or, with `untrained`, the one that its training began from."""
    arrays = trained.arrays
    if arrays["format"] != FORMAT:
        raise BadInput(
            f"The policy of {task.name!r} has format {arrays['format']}, not {FORMAT}. Upgrade retest."
        )

    def fit(number: int) -> Policy:
        part = "untrained/" if untrained else f"{number}/"
        snapshot = {name.removeprefix(part): array for name, array in arrays.items() if name.startswith(part)}
        return settings.policy(task, snapshot, trained.seed)

    return Refitted([] if untrained else list(arrays["refit_days"]), fit)
