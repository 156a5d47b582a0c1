"""The choice of settings, on validation data only."""

import itertools
import statistics
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import JsonValue

from retest.base.files import FORMAT, content_hash, parse_record, to_json, write_atomically
from retest.engine.task import Task
from retest.errors import DamagedLab, RetestError
from retest.records.training import Search, Trial, Values
from retest.strategies.learners.examples import known_to
from retest.strategies.learners.learner import Learner
from retest.strategies.learners.policy import Trained, load
from retest.strategies.learners.selection import validation_score
from retest.strategies.learners.training import train
from retest.strategies.learners.trials import SearchRange, Tuning


def tune(
    task: Task,
    settings: Learner,
    device: str = "cpu",
    checkpoint: Path | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Search:
    """Finished trials are kept in `checkpoint`, and the one under way beside it."""
    settings.check(task)
    tuning = settings.tuning
    assert tuning is not None
    past = known_to(task, validated=True)
    kept = {}
    with suppress(FileNotFoundError, DamagedLab):
        kept = parse_record(checkpoint.read_bytes(), str(checkpoint)) if checkpoint else {}
    under_way = checkpoint and checkpoint.with_name(f"{checkpoint.name}.trial")
    trials: list[Trial] = []

    def report(fraction: float) -> None:
        progress((len(trials) + fraction) / tuning.count)

    def attempt(values: Values) -> float | None:
        tried = settings.changed({**values, "tuning": None, "walk_forward": None})
        key = content_hash([tried.to_json(), tuning.seeds])
        if key not in kept:
            results = train(past, tried, tuning.seeds, device=device, checkpoint=under_way, progress=report)
            kept[key] = _scores(past, tried, results)
            if checkpoint and under_way:
                write_atomically(checkpoint, to_json({"format": FORMAT, **kept}))
                under_way.unlink(missing_ok=True)
            report(1)
        trials.append(Trial(values=values, **kept[key]))
        return trials[-1].score

    (_search_optuna if tuning.trials else _search_grid)(type(settings), tuning, attempt)
    scores = {number: trial.score for number, trial in enumerate(trials) if trial.score is not None}
    if not scores:
        raise RetestError(
            f"Strategy {task.name!r} diverged in all {len(trials)} trials. Change `tuning.space`."
        )
    chosen = trials[max(scores, key=scores.__getitem__)].values
    return Search(method=tuning.method, trials=len(trials), chosen=chosen, tried=tuple(trials))


def _scores(task: Task, settings: Learner, results: list[Trained]) -> dict[str, float]:
    if any(result.failure for result in results):
        return {}
    policies = [load(task, settings, result) for result in results]
    means = {
        metric: round(statistics.fmean(validation_score(task, policy, metric) for policy in policies), 9)
        for metric in {settings.metric, "sharpe"}
    }
    return {"score": means[settings.metric], "sharpe": means["sharpe"]}


def _search_grid(learner: type[Learner], tuning: Tuning, attempt: Callable[[Values], float | None]) -> None:
    space = {name: values for name, values in sorted(tuning.space.items()) if isinstance(values, tuple)}
    for values in itertools.product(*space.values()):
        attempt(dict(zip(space, values, strict=True)))


def _search_optuna(learner: type[Learner], tuning: Tuning, attempt: Callable[[Values], float | None]) -> None:
    import optuna

    def suggested(trial: optuna.Trial, name: str) -> JsonValue:
        values = tuning.space[name]
        if not isinstance(values, SearchRange):
            # Optuna takes only scalars as choices, and a network's shape is a list.
            return values[trial.suggest_categorical(name, range(len(values)))]
        if learner.model_fields[name].annotation in (int, int | None):
            return trial.suggest_int(name, int(values.low), int(values.high), log=values.log)
        return trial.suggest_float(name, values.low, values.high, log=values.log)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    finally:
        optuna.logging.set_verbosity(verbosity)
    for _ in range(tuning.count):
        trial = study.ask()
        score = attempt({name: suggested(trial, name) for name in sorted(tuning.space)})
        study.tell(trial, float("-inf") if score is None else score)
