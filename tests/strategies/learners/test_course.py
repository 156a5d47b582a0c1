"""Repeatability, selection, early stopping, walk-forward refits and checkpoints."""

import hashlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from retest.engine.backtest import backtest
from retest.engine.view import Actions
from retest.errors import BadInput
from retest.strategies.learners import checkpoint
from retest.strategies.learners.agents import A2C
from retest.strategies.learners.neural.agents import AgentTrainer
from retest.strategies.learners.policy import load
from retest.strategies.learners.selection import BestCheckpoint
from retest.strategies.learners.training import train
from support.learning import LEARNERS, TINY, VALIDATION, changed_after, ledger_in_test, problem, trained
from support.markets import SIGNAL, Deciding, day, planted_edge, ragged_market

ONE_OF_EACH = ["ppo", "sac", "double-dqn", "reinforce", "lstm", "direct"]


def refitting(kind):
    return {"walk_forward": {"every": 12, "budget": TINY[kind].get("steps", 2)}}


def arrays(result, part):
    with np.load(io.BytesIO(result.policy), allow_pickle=False) as archive:
        return {name.split("/")[1]: archive[name].tolist() for name in archive if name.startswith(f"{part}/")}


def in_fresh_process(code, **environment):
    paths = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), **environment}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, check=True
    ).stdout


def test_results_are_the_same_in_another_process():
    code = (
        "import hashlib; from support.learning import *\n"
        f"for task in map(problem, {LEARNERS}):\n"
        "    result = trained(task)\n"
        "    print(hashlib.sha256(result.policy + ledger_in_test(task, result).equity.tobytes()).hexdigest())"
    )
    here = []
    for task in map(problem, LEARNERS):
        torch.rand(3)
        result = trained(task)
        here.append(hashlib.sha256(result.policy + ledger_in_test(task, result).equity.tobytes()).hexdigest())
    assert in_fresh_process(code, PYTHONHASHSEED="4321", OMP_NUM_THREADS="2").decode().split() == here


def test_estimates_and_checks_need_no_torch():
    code = (
        "import sys; from support.learning import *\n"
        "for task in map(problem, TINY): task.kind.check(task); task.kind.training_seconds(task, 1)\n"
        "print('torch' in sys.modules)"
    )
    assert in_fresh_process(code).split() == [b"False"]


def test_a_ranker_trains_and_resumes_without_torch(tmp_path):
    code = (
        "import sys; from pathlib import Path; from support.learning import *\n"
        "from retest.strategies.learners import checkpoint\n"
        "checkpoint.SECONDS_BETWEEN_SAVES, task, fractions = 0, problem('ranker'), []\n"
        f"options = dict(checkpoint=Path({str(tmp_path / 'saved')!r}), progress=fractions.append)\n"
        "print(trained(task, **options) == trained(task, **options), fractions, 'torch' in sys.modules)"
    )
    assert in_fresh_process(code).split() == [b"True", b"[1.0]", b"False"]


@pytest.mark.parametrize("kind", LEARNERS)
def test_seeds_differ_and_a_policy_trades_the_same_twice(kind):
    task, stream = problem(kind), torch.get_rng_state()
    first, second = train(task, task.kind, [0, 1])
    assert first.policy != second.policy
    np.testing.assert_array_equal(ledger_in_test(task, first).weights, ledger_in_test(task, first).weights)
    assert torch.equal(stream, torch.get_rng_state())
    assert json.loads(json.dumps(first.record.to_json(), allow_nan=False)) == first.record


def test_the_record_has_the_steps_really_taken():
    settings = {
        "steps": 800,
        "n_steps": 256,
        "batch_size": 256,
        "n_epochs": 1,
        "normalize_observations": False,
    }
    task = problem("ppo", settings, environment={})
    assert train(task, task.kind, [0, 1])[0].record["steps"] == 1024


@pytest.mark.parametrize("kind", ONE_OF_EACH)
def test_training_sees_no_later_day(kind):
    tables = planted_edge(90)
    result = trained(problem(kind, tables=tables))
    assert trained(problem(kind, tables=changed_after(tables, 59))) == result
    assert trained(problem(kind, tables=changed_after(tables, 30))).policy != result.policy


@pytest.mark.parametrize("kind", ONE_OF_EACH)
def test_the_untrained_control_is_where_training_began(kind):
    task, idle = problem(kind), problem(kind, {"learning_rate": 1e-30})
    result, unmoved = trained(task), trained(idle)
    control, before = arrays(result, "untrained"), arrays(unmoved, "0")
    assert control != arrays(result, "0")
    for name, values in control.items():
        if name in ("mean", "deviation"):
            assert values == arrays(result, "0")[name]
        elif not isinstance(values, str):
            np.testing.assert_allclose(values, before[name], atol=1e-20)


def test_observation_statistics_are_frozen_in_the_test():
    task = problem("a2c")
    strategy = load(task, task.kind, trained(task))
    first, again = (backtest(task, strategy, task.test)[0] for _ in range(2))
    np.testing.assert_array_equal(first.decisions, again.decisions)


def test_a_policy_that_ignores_its_input_has_no_input_dependence(monkeypatch):
    task = problem("a2c", {"learning_rate": 0.01})
    assert trained(task).record["input_dependence"] > 0.01
    constant = Deciding(lambda view: Actions(np.array([[1.0, 2, 3, 4]])))
    monkeypatch.setattr(A2C, "policy", lambda *_: constant)
    assert trained(task).record["input_dependence"] == 0


def validation_returns(task, result):
    strategy = load(task, task.kind, result)
    return np.concatenate(
        [backtest(task, strategy, window, testing=False)[0].returns for window in VALIDATION]
    )


@pytest.mark.parametrize(
    ("metric", "formula"),
    [
        ("sharpe", lambda r: r.mean() / r.std(ddof=1) * 252**0.5),
        ("total_return", lambda r: np.prod(1 + r) - 1),
    ],
)
def test_the_best_checkpoint_is_kept(metric, formula):
    def stopped_at(steps, **selection):
        task = problem(
            "a2c", {"steps": steps, "learning_rate": 0.1, "selection": selection}, validation=VALIDATION
        )
        return task, trained(task)

    scores = [formula(validation_returns(*stopped_at(steps))) for steps in range(16, 129, 16)]
    _, result = stopped_at(128, checkpoints=8, metric=metric)
    best = 16 * (np.argmax(scores) + 1)
    assert best < 128
    assert result.record["selection"]["scores"] == pytest.approx(scores, rel=1e-6)
    assert (result.record["selection"]["chosen"], result.record["steps"]) == (best, 128)
    assert result.policy == stopped_at(int(best))[1].policy


def test_patience_counts_checkpoints_since_the_best():
    choice, stops = BestCheckpoint(patience=2), []
    for taken, score in enumerate([1, 0, 2, 2, 1]):
        choice.offer(taken, score, {"at": taken})
        stops.append(choice.stopped)
    assert stops == [False, False, False, False, True]
    assert choice.snapshot == {"at": 2}


def test_each_seed_stops_early_on_its_own():
    settings = {"steps": 800, "learning_rate": 0.1, "selection": {"checkpoints": 100, "patience": 2}}
    task = problem("a2c", settings, validation=VALIDATION)
    results = train(task, task.kind, [0, 1, 2, 3])
    steps = [result.record["steps"] for result in results]
    assert max(steps) < 800
    assert len(set(steps)) > 1
    assert steps == [result.record["selection"]["chosen"] + 16 for result in results]
    assert train(task, task.kind, [0, 5, 6, 7])[0] == results[0]


def test_the_forecaster_stops_early():
    record = trained(problem("lstm", {"epochs": 200, "patience": 1})).record
    assert record["selection"]["chosen"] + 1 == record["epochs"] < 200


@pytest.mark.parametrize("kind", ONE_OF_EACH)
def test_each_refit_sees_only_the_days_so_far(kind):
    tables = planted_edge(90)
    tasks = [
        problem(kind, refitting(kind), source, environment={})
        for source in (tables, changed_after(tables, 71))
    ]
    result, other = map(trained, tasks)
    assert list(result.record["refits"]) == [day(71), day(83)]
    assert arrays(result, "0") == arrays(trained(problem(kind, environment={})), "0")
    assert arrays(result, "0") != arrays(result, "1") == arrays(other, "1")


@pytest.mark.parametrize("kind", ["a2c", "reinforce", "lstm"])
def test_a_refit_learns_from_the_new_days(kind):
    tables, settings = (
        planted_edge(90),
        {"walk_forward": {"every": 24, "budget": 100 if kind == "a2c" else 2}},
    )
    results = [
        trained(problem(kind, settings, t, environment={})) for t in (tables, changed_after(tables, 62))
    ]
    assert arrays(results[0], "0") == arrays(results[1], "0")
    assert arrays(results[0], "1") != arrays(results[1], "1")


def test_a_refit_decides_from_its_own_day_on():
    fixed, rolling = problem("a2c"), problem("a2c", refitting("a2c"))
    before, after = (ledger_in_test(task, trained(task)).decisions for task in (fixed, rolling))
    assert np.flatnonzero((before != after).any(axis=1)).tolist() == list(range(12, 30))


@pytest.mark.parametrize("kind", ["a2c", "lstm", "direct", "ranker"])
def test_a_refit_afresh_is_a_first_training_on_its_window(kind):
    plan, raw = {"every": 24, "afresh": True, "window": 50, "gap": 4}, [{**SIGNAL, "scale": "none"}]
    refitted = trained(problem(kind, {"walk_forward": plan}, features=raw))
    alone = trained(problem(kind, train=[day(30), day(79)], test=[day(84), day(89)], features=raw))
    assert list(refitted.record["refits"]) == [day(83)]
    assert arrays(refitted, "1") == arrays(alone, "0") != arrays(refitted, "0")


def test_a_rolling_window_longer_than_the_past_is_refused():
    with pytest.raises(BadInput, match="starts 60 days before the first refit"):
        trained(problem("a2c", {"walk_forward": {"every": 9, "window": 61}}))


def test_a_gap_before_the_test_is_refitted_first():
    result = trained(problem("a2c", refitting("a2c"), train=[day(1), day(40)]))
    assert result.record["refits"] == {day(59): 96, day(71): 144, day(83): 192}


class Interrupted(Exception):
    pass


def interrupt(fraction):
    raise Interrupted(fraction)


@pytest.mark.parametrize(
    ("kind", "seeds"), [*((kind, [0, 1]) for kind in ONE_OF_EACH), ("td3", [0]), ("a2c", [0])]
)
def test_resuming_after_every_save_gives_the_same_result(kind, seeds, tmp_path, monkeypatch):
    settings = {
        **refitting(kind),
        **({} if kind in ("lstm", "direct") else {"selection": {"checkpoints": 2}}),
    }
    task = problem(kind, settings, validation=VALIDATION)
    expected = train(task, task.kind, seeds)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(AgentTrainer, "stride", 23)
    fractions, results = [], None
    while results is None:
        try:
            results = train(task, task.kind, seeds, checkpoint=tmp_path / "saved", progress=interrupt)
        except Interrupted as stop:
            assert stop.args[0] > max(fractions, default=0)
            fractions.append(stop.args[0])
    assert results == expected
    assert len(fractions) >= 6
    assert fractions[-1] == 1


def test_the_checkpoint_of_another_call_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    task = problem("a2c")
    trained(task, seed=1, checkpoint=tmp_path / "saved")
    assert trained(task, checkpoint=tmp_path / "saved") == trained(task)


def test_a_failed_save_leaves_the_checkpoint_before_it(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    saved = checkpoint.Checkpoint(tmp_path / "saved", "call")
    saved.save_if_due("first")

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        saved.save_if_due("second")
    assert saved.load() == "first"
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["a2c", "sac", "dqn", "reinforce", "lstm", "direct"])
def test_a_diverged_seed_is_reported(kind):
    result = trained(
        problem(kind, {"learning_rate": 1e37} | ({"network": "mlp"} if kind == "direct" else {}))
    )
    assert "non-finite" in result.failure


@pytest.mark.parametrize("kind", ONE_OF_EACH)
@pytest.mark.parametrize("cash", [False, True])
def test_a_changing_universe_is_traded(kind, cash):
    setup = {
        "features": ["return_1", "turbulence_10"],
        "universe": {"min_history": 5},
        "environment": {"episode_length": 10, "window": 3, "cash": cash},
    }
    task = problem(kind, tables={"prices": ragged_market(150)}, **setup)
    ledger = ledger_in_test(task, trained(task))
    assert np.isfinite(ledger.equity).all()
    assert not {"non-finite-action", "untradable-target"} & set(ledger.flags)


@pytest.mark.parametrize(
    "damage", [lambda saved: saved[:-100], lambda saved: saved.replace(b"state", b"stale")]
)
def test_a_damaged_checkpoint_is_passed_over(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    saved = checkpoint.Checkpoint(path := tmp_path / "saved", "call")
    saved.save_if_due("state")
    assert saved.load() == "state"
    path.write_bytes(damage(path.read_bytes()))
    assert saved.load() is None


def test_a_disk_that_fills_during_a_save_is_reported_as_such(tmp_path, monkeypatch):
    class Small(io.BytesIO):
        def write(self, content):
            if self.tell() + len(content) > 10_000:
                raise OSError(28, "No space left on device")
            return super().write(content)

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(type(tmp_path), "open", lambda *_: Small())
        checkpoint.Checkpoint(tmp_path / "saved", "call").save_if_due(np.zeros(10_000))
