"""What is tuned and trained again, and what is not."""

import shutil
from functools import partial
from types import SimpleNamespace

import pytest

from retest import api
from retest.base.lab import Lab
from retest.errors import BadInput
from retest.records.run import Run, RunKey, RunRecord
from retest.records.study import Study
from retest.runner import recorder, resuming, training
from retest.runner.inputs import RegisteredData
from retest.runner.jobs import TrainingJob
from retest.runner.planning import Planner
from retest.runner.policy_cache import CachedSeed
from retest.strategies.learners import agents, checkpoint, tuning
from retest.strategies.learners.policy import Trained
from support.markets import day, planted_edge
from support.pipeline import STUDY, claim, edit, plan_of, planted_lab, run_files

AGENTS = """
a2c = { seeds = 3, controls = [], settings = { steps = 50, net_arch = [4], tuning.space.gamma = [0, 0.9] } }
trend = {}
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    lab = tmp_path_factory.mktemp("trained")
    planted_lab(lab, [claim("c", "beats", strategy="a2c", versus="equal-weight")], AGENTS)
    edit(plan_of(lab), "test = [", f"validation = [[{day(350)}, {day(399)}]]\ntest = [")
    api.register(STUDY, lab=lab)
    api.run(STUDY, jobs=1, lab=lab)
    return lab


@pytest.fixture
def lab(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "lab")


def jobs(lab, **options):
    return [label for label, _ in api.run(STUDY, dry_run=True, lab=lab, **options).work]


def test_a_damaged_policy_is_trained_again_with_its_cohort(lab):
    before = run_files(lab)
    shutil.rmtree(lab / "evidence")
    (policy,) = lab.glob(".retest/policies/*/seed-1.zip")
    policy.write_bytes(policy.read_bytes().replace(b'"format": 1', b'"format": 7'))
    assert api.run(STUDY, jobs=1, lab=lab).errors == []
    assert run_files(lab) == before


def test_a_damaged_search_is_made_again(lab):
    shutil.rmtree(lab / "evidence")
    for path in lab.glob(".retest/policies/*/seed-*.zip"):
        path.unlink()
    (search,) = lab.glob(".retest/policies/*/tuning.json")
    search.write_bytes(search.read_bytes()[:-10])
    assert "tune main/a2c" in jobs(lab)


def test_a_cohort_that_was_cached_in_part_is_trained_whole(lab):
    shutil.rmtree(lab / "evidence")
    for policy in lab.glob(".retest/policies/*/seed-*.zip"):
        policy.unlink()
    keys = [RunKey("main", "a2c", seed) for seed in range(3)]
    planned = Planner(Study.open(Lab(lab), STUDY), None).plan(keys)
    (job,) = (job for job in planned if isinstance(job, TrainingJob))

    def until_the_disk_is_full():
        yield CachedSeed(Trained(0), RunRecord())
        raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        job.finish(until_the_disk_is_full())
    assert "train main/a2c seeds 0-2" in jobs(lab)


def test_replacing_afresh_tunes_again_and_a_blank_reason_costs_no_policy(lab):
    assert jobs(lab, strategies=["a2c"], replace="A fault.") == [
        "tune main/a2c",
        "train main/a2c seeds 0-2",
        "test main/a2c seeds 0-2",
    ]
    with pytest.raises(BadInput, match="needs a reason"):
        api.run(STUDY, replace=" ", lab=lab)
    assert len(list(lab.glob(".retest/policies/*/*"))) == 4


def test_one_reason_can_replace_one_strategy_after_another(lab):
    for strategy in ("trend", "equal-weight"):
        assert api.run(STUDY, strategies=[strategy], replace="A fault.", jobs=1, lab=lab).made
    assert jobs(lab, strategies=["trend"], replace="A fault.") == []


def test_tuning_hands_back_its_state_and_ends_as_in_one_go(lab, monkeypatch):
    inputs = RegisteredData(Study.open(Lab(lab), STUDY)).inputs(RunKey("main", "a2c"))
    job, folder = partial(training.tune, inputs, "cpu"), lab / "state"
    whole = resuming.for_a_while(job, {})
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    scored, real, held = [], tuning._scores, set()
    monkeypatch.setattr(tuning, "_scores", lambda *arguments: scored.append(1) or real(*arguments))
    while isinstance(result := resuming.for_a_while(job, resuming.read_state(folder)), resuming.Paused):
        assert result.fraction >= resuming.read_fraction(folder)
        resuming.keep(folder, result)
        held.add(tuple(sorted(result.state)))
    assert held == {("checkpoint.trial",), ("checkpoint",), ("checkpoint", "checkpoint.trial")}
    assert (result, len(scored)) == (whole, 2)


def test_runs_are_stored_a_few_seconds_apart_and_none_is_lost(monkeypatch):
    clock, stored = [0], []
    monkeypatch.setattr(recorder, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    keeper = recorder.Recorder(SimpleNamespace(add=lambda runs: stored.append(len(runs))))
    for clock[0] in range(11):
        keeper.add([Run(RunKey("main", "a2c", clock[0]), "run", 1)])
    keeper.close()
    assert stored == [1, 3, 3, 3, 1]


def test_policies_follow_a_features_code_and_not_a_later_test_or_a_new_key(tmp_path, monkeypatch):
    entry = "a2c = { seeds = 1, controls = [], settings = { steps = 10, net_arch = [4] } }"
    lab = planted_lab(tmp_path, [claim("c", "beats", strategy="a2c", versus="equal-weight")], entry)
    edit(plan_of(lab), "features = [", 'features = [{ function = "own:level" }, ')
    (lab / "own.py").write_text("from helper import COLUMN\ndef level(bars): return bars[COLUMN]")
    (lab / "helper.py").write_text("COLUMN = 'close'")
    api.register(STUDY, lab=lab)
    api.run(STUDY, lab=lab)
    shutil.copytree(lab / "claims" / STUDY, lab / "claims" / "later", ignore=shutil.ignore_patterns("regis*"))
    edit(lab / "claims" / "later" / "preregistration.toml", day(599), day(499))

    class Newer(agents.A2C):
        added: int = 0

    monkeypatch.setattr(agents, "A2C", Newer)
    api.register("later", lab=lab)

    def trains():
        return any("train" in label for label, _ in api.run("later", dry_run=True, lab=lab).work)

    assert not trains()
    (lab / "helper.py").write_text("COLUMN = 'open'")
    assert trains()


def test_a_substitute_from_another_data_set_needs_no_training(lab):
    prices = planted_edge()["prices"]
    first = prices["ticker"].iloc[0]
    api.add_data("funds", prices[prices["ticker"] == first].assign(ticker="FUND"), lab=lab)
    with plan_of(lab).open("a") as plan:
        plan.write('\n[setups.fund]\ninherits = "main"\n')
        plan.write(f'test_substitutes.{first} = {{ ticker = "FUND", data = "funds" }}\n')
    api.register(STUDY, "A fund.", lab)
    assert [label for label in jobs(lab) if "a2c" in label] == ["test fund/a2c seeds 0-2"]
