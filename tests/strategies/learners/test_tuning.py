import json

import numpy as np
import pandas as pd
import pytest

from retest.errors import BadInput, RetestError
from retest.strategies.learners import tuning
from retest.strategies.learners.policy import load
from retest.strategies.learners.selection import validation_score
from support.learning import VALIDATION, changed_after, problem, trained
from support.markets import Deciding, day, planted_edge

GRID = {"space": {"learning_rate": [1e-6, 0.03], "net_arch": [[4], [8]]}, "seeds": [7]}
RANGES = {"learning_rate": {"low": 1e-4, "high": 0.1, "log": True}, "n_steps": {"low": 4, "high": 9}}
OPTUNA = {"method": "optuna", "trials": 3, "space": {**RANGES, "net_arch": [[4], [8, 8]]}}


def tuned(plan, tables=None, **options):
    task = problem("a2c", {"tuning": plan}, tables, validation=VALIDATION)
    return tuning.tune(task, task.kind, **options)


def test_a_grid_keeps_the_best_on_validation():
    search, scores = tuned(GRID), []
    for trial in search.tried:
        task = problem("a2c", trial.values, validation=VALIDATION)
        scores.append(validation_score(task, load(task, task.kind, trained(task, seed=7)), "sharpe"))
    assert search.trials == len(set(scores)) == 4
    assert [trial.score for trial in search.tried] == pytest.approx(scores)
    assert search.chosen == search.tried[scores.index(max(scores))].values


def test_each_trial_has_its_sharpe_ratio_whatever_it_is_scored_by():
    task = problem("a2c", {"tuning": GRID, "selection": {"metric": "total_return"}}, validation=VALIDATION)
    by_return, by_sharpe = tuning.tune(task, task.kind).tried, tuned(GRID).tried
    assert [trial.sharpe for trial in by_return] == [trial.score for trial in by_sharpe]
    assert by_return[0].score != by_return[0].sharpe


def test_optuna_repeats_itself_and_never_sees_the_test(capfd):
    search = tuned(OPTUNA)
    assert tuned(OPTUNA, changed_after(planted_edge(90), 59)) == search
    assert search.trials == len({json.dumps(trial.values) for trial in search.tried}) == 3
    assert isinstance(search.chosen["n_steps"], int)
    assert 1e-4 <= search.chosen["learning_rate"] <= 0.1
    assert capfd.readouterr() == ("", "")
    assert "optuna" in problem("a2c", {"tuning": OPTUNA}).kind.all_libraries


def test_finished_trials_are_not_run_again(tmp_path, monkeypatch):
    first = tuned(OPTUNA, checkpoint=tmp_path / "trials")
    monkeypatch.delattr(tuning, "train")
    assert tuned(OPTUNA, checkpoint=tmp_path / "trials") == first


def test_damaged_trials_are_run_again(tmp_path):
    (tmp_path / "trials").write_text('{"format": 1, "')
    assert tuned(GRID, checkpoint=tmp_path / "trials") == tuned(GRID)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_diverged_trial_is_counted_and_never_chosen():
    search = tuned({"space": {"learning_rate": [1e30, 0.01]}})
    assert (search.chosen["learning_rate"], search.trials, search.tried[0].score) == (0.01, 2, None)
    with pytest.raises(RetestError, match="diverged in all"):
        tuned({"space": {"learning_rate": [1e30]}})


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"space": {"learning_rat": [0.1]}}, "Did you mean 'learning_rate'"),
        ({"space": {"cohort": [1, 2]}}, "no setting 'cohort'"),
        ({"space": {"gamma": [0.5, 2]}}, "gamma"),
        ({"space": RANGES}, "a grid takes lists"),
        ({**GRID, "trials": 3}, "only then"),
        ({**GRID, "method": "optuna"}, "give `trials`"),
        ({**OPTUNA, "space": {"gamma": {"low": 0.9, "high": 0.5}}}, "low below high"),
        ({**OPTUNA, "space": {"gamma": {"low": 0, "high": 0.5, "log": True}}}, "above 0"),
        ({**OPTUNA, "space": {"n_steps": {"low": 2.5, "high": 9}}}, "n_steps"),
        ({"space": dict.fromkeys(("steps", "n_steps"), tuple(range(2, 200)))}, "above the limit"),
    ],
)
def test_a_bad_space_is_refused(plan, message):
    with pytest.raises(BadInput, match=message):
        tuned(json.loads(json.dumps(plan)))


def test_tuning_needs_validation_windows():
    task = problem("a2c", {"tuning": GRID})
    with pytest.raises(BadInput, match="Add `validation`"):
        tuning.tune(task, task.kind)


def test_the_estimate_counts_the_trials():
    task = problem("a2c", {"tuning": GRID})
    assert task.kind.tuning_seconds(task) == 4 * task.kind.training_seconds(task, 1)


def with_rates(settings, since=0):
    """The rate is 1% times the number of the row."""
    tables = planted_edge(90)
    tables["rates"] = pd.DataFrame({"date": tables["prices"]["date"].unique(), "rate": range(90)})[since:]
    rate, free = {"data": "rates", "column": "rate", "scale": 0.01}, {"fee": 0, "fill": "close"}
    return problem(
        "a2c", settings, tables, validation=VALIDATION, risk_free=rate, periods_per_year=252, execution=free
    )


def test_validation_takes_off_the_rate_known_when_each_day_began():
    task, rows = with_rates({}), np.r_[19:29, 49:59]
    closes = task.market.close[:, 0]
    excess = closes[rows + 1] / closes[rows] - (1 + rows / 100) ** (1 / 252)
    expected = excess.mean() / excess.std(ddof=1) * 252**0.5
    assert validation_score(task, Deciding(lambda view: [1, 0, 0]), "sharpe") == pytest.approx(expected)
    assert validation_score(task, Deciding(lambda view: [0, 0, 0]), "sharpe") == 0


@pytest.mark.parametrize("settings", [{"tuning": GRID}, {"selection": {"checkpoints": 2}}])
def test_a_rate_that_lacks_validation_days_is_refused_before_training(settings):
    task = with_rates(settings, since=40)
    with pytest.raises(BadInput, match=f"does not cover {day(19)}"):
        task.kind.check(task)
