"""Running strategies through the test window, as a worker does it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from retest.base.files import content_hash
from retest.engine.data import MarketData
from retest.engine.evaluate import Evaluation, evaluate
from retest.engine.fits import Fits
from retest.engine.lookahead import MakePolicy
from retest.engine.task import Task
from retest.engine.view import Policy
from retest.records.run import Checks, Run, RunKey, RunRecord
from retest.runner.inputs import RunInputs
from retest.runner.policy_cache import CachedSeed
from retest.runner.programs.running import program_runs, witnesses
from retest.runner.recording import failed_run, risk_free_run, run_from
from retest.spec.kinds import RISK_FREE
from retest.spec.model import Effect
from retest.strategies.command import Command
from retest.strategies.learners.learner import Learner
from retest.strategies.learners.policy import load
from retest.strategies.select import Choosing, Select

Cached = Mapping[tuple[str, int], CachedSeed]
"""By strategy and seed."""


class RunBatch(NamedTuple):
    """Seeds and controls of one strategy in one setup. All are placebos, or none is."""

    inputs: RunInputs
    keys: list[RunKey]


def make_runs(batches: Sequence[RunBatch], cached: Cached) -> list[Run]:
    """The batches differ only in the test, so they share their features and their look-ahead checks."""
    runs, task, tester = [], None, _Tester(cached)
    for inputs, keys in batches:
        task = inputs.task(keys[0].variant == "placebo", like=task)
        runs += [run for key in keys for run in tester.runs(inputs, task, key)]
    return runs


class _Tester:
    def __init__(self, cached: Cached) -> None:
        self._cached = cached
        self._passed: dict[tuple[MarketData, str], tuple[Checks, Fits | None]] = {}

    def runs(self, inputs: RunInputs, task: Task, key: RunKey) -> list[Run]:
        """The key's run, with any delayed twins."""
        if inputs.name == RISK_FREE:
            return [risk_free_run(inputs, task, key)]
        if isinstance(task.kind, Command):
            own, *first_seeds = (
                self._cached[task.name, seed] for seed in [key.seed or 0, *witnesses(inputs)]
            )
            return program_runs(inputs, task, key, own, first_seeds)
        tasks = [task, *map(task.sibling, task.kind.members)]
        for each in tasks:
            if (cached := self._of(each, key.seed)) and (failure := cached.trained.failure):
                reason = failure if each is task else f"its member {each.name} failed: {failure}"
                return [
                    failed_run(inputs, key, "run", reason, cached.record if each is task else RunRecord())
                ]
        policies: list[Policy] = []

        def make_policy(on: Task) -> Policy:
            policies.append(self._policy(on, key.seed, untrained=key.variant == "untrained"))
            del policies[1:-1]
            return policies[-1]

        evaluation, record = self._evaluate(task, key, make_policy), _origin(self._of(task, key.seed), key)
        if isinstance(policies[0], Choosing):
            record = record.model_copy(update={"picks": policies[0].picks})
        runs = [run_from(inputs, task, key, "run", evaluation, record)]
        if not key.variant and any(
            each.data.used_features and each.data.has_dated_features for each in tasks
        ):
            late = evaluate(task.on(task.data.late()), make_policy, check=False, fits=evaluation.fits)
            runs.append(run_from(inputs, task, key._replace(variant="delay-1"), "run", late, RunRecord()))
        return runs

    def _of(self, task: Task, seed: int | None) -> CachedSeed | None:
        return self._cached.get((task.name, seed if seed and task.strategy.seeds else 0))

    def _policy(self, task: Task, seed: int | None, untrained: bool = False) -> Policy:
        settings, cached = task.kind, self._of(task, seed)
        if isinstance(settings, Select):
            return settings.choosing(task, partial(self._policy, seed=seed))
        if cached is None or not isinstance(settings, Learner):
            return settings.build(task, seed if task.strategy.seeds else None)
        if tuning := cached.record.tuning:
            settings = settings.changed(tuning.record.chosen)
        return load(task, settings, cached.trained, untrained=untrained)

    def _evaluate(self, task: Task, key: RunKey, make_policy: MakePolicy) -> Evaluation:
        # A control earns no verdict, and runs the same code as the run that is checked.
        if key.variant:
            return evaluate(task, make_policy, check=False)
        # Fills and costs give a policy no way to see later data, so one check serves all their readings.
        policies = [
            task.setup.strategy(name).determining(Effect.TESTING) for name in (task.name, *task.kind.members)
        ]
        same = task.data, content_hash([key.seed, task.test, policies, task.setup.in_sample and key.setup])
        if same in self._passed:
            checks, fits = self._passed[same]
            evaluation = evaluate(task, make_policy, check=False, fits=fits)
            checks = checks.model_copy(update={"flags": evaluation.checks.flags})
            return replace(evaluation, checks=checks, fits=fits)
        evaluation = evaluate(task, make_policy)
        if evaluation.checks.look_ahead == "passed":
            self._passed[same] = evaluation.checks, evaluation.fits
        return evaluation


def _origin(own: CachedSeed | None, key: RunKey) -> RunRecord:
    if own is None:
        return RunRecord()
    about = {
        "policy_sha256": hashlib.sha256(own.trained.policy).hexdigest(),
        "trials": own.record.tuning.record.trials if own.record.tuning else 1,
    }
    return (RunRecord() if key.variant == "untrained" else own.record).model_copy(update=about)
