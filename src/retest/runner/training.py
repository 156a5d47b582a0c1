"""Tuning and training, as a worker does them."""

from pathlib import Path
from typing import cast

from retest.records.run import RunRecord
from retest.records.training import Search, TuningRecord
from retest.runner.inputs import RunInputs
from retest.runner.policy_cache import CachedSeed
from retest.runner.resuming import Report
from retest.runner.versions import library_versions
from retest.strategies.learners import training, tuning
from retest.strategies.learners.learner import Learner


def tune(inputs: RunInputs, device: str, checkpoint: Path, report: Report) -> Search:
    """Search the strategy's settings on the validation windows."""
    return tuning.tune(inputs.task(), cast(Learner, inputs.kind), device, checkpoint, report)


def train(
    inputs: RunInputs,
    seeds: list[int],
    placebo: bool,
    search: Search | None,
    device: str,
    checkpoint: Path,
    report: Report,
) -> list[CachedSeed]:
    """One cohort, with the settings that `search` chose, if there was one."""
    settings = cast(Learner, inputs.kind)
    shared = RunRecord(device=device, cohort=tuple(seeds), versions=library_versions(settings.all_libraries))
    if search:
        settings = settings.changed({**search.chosen, "tuning": None})
        shared = shared.model_copy(
            update={"tuning": TuningRecord(settings=settings.to_json(), record=search)}
        )
    results = training.train(
        inputs.task(placebo), settings, seeds, device=device, checkpoint=checkpoint, progress=report
    )
    return [CachedSeed(each, shared.model_copy(update={"training": each.record})) for each in results]
