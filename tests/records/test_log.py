"""The evidence of a study, through its handle alone."""

import itertools
import json
import random
import shutil

import numpy as np
import pytest
from pydantic import BaseModel

from retest import api
from retest.base.lab import Lab
from retest.errors import DamagedLab
from retest.records import store
from retest.records.encoding import decode, encode
from retest.records.run import Run, RunKey
from retest.records.study import Study
from support.pipeline import STUDY, claim, git, published, write_study

PLAN = 'format = 1\n[setups.main]\nsource = "imported"\n'


def run_of(seed, sharpe=1.0, strategy="mine", part=""):
    return Run(RunKey("main", strategy, seed, part=part), "metrics", 1, metrics={"sharpe": sharpe})


def opened(lab):
    return Study.open(Lab(lab), STUDY)


def sharpes(lab):
    return {run.key.seed: run.metrics["sharpe"] for run in opened(lab).runs}


def batches(lab):
    """Oldest first."""
    return [lab / "evidence" / STUDY / name for name in opened(lab).store.log.batches]


@pytest.fixture
def lab(tmp_path):
    write_study(tmp_path / "lab", [claim("c", "beats", strategy="mine", versus="equal-weight")], PLAN)
    api.register(STUDY, lab=tmp_path / "lab")
    study = opened(tmp_path / "lab")
    study.add([run_of(0, 0.1), run_of(1, 0.2)])
    study.add([run_of(1, 0.3)], "A slip.")
    study.add([run_of(2, 0.4)])
    return tmp_path / "lab"


def swap(first, second):
    text = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(text)


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


TAMPERING = {
    "is missing": lambda runs, log: (runs / "seed-0.metrics.json").unlink(),
    "replaced-1/seed-1.metrics.json is missing": lambda runs, log: shutil.rmtree(runs / "replaced-1"),
    "seed-9.metrics.json is not in the log": lambda runs, log: shutil.copy(
        runs / "seed-0.metrics.json", runs / "seed-9.metrics.json"
    ),
    "seed-0.metrics.json was edited": lambda runs, log: swap(*sorted(runs.glob("seed-*"))[:2]),
    "/seed-1.metrics.json was edited": lambda runs, log: swap(*runs.rglob("seed-1*")),
    "seed-2.metrics.json is not in the log": lambda runs, log: log[2].unlink(),
    "is missing, and _log/": lambda runs, log: log[1].unlink(),
    "was edited after retest wrote it": lambda runs, log: rewrite(log[1], reason="None."),
    "json was edited after retest": lambda runs, log: swap(log[0], log[2]),
    "1999.json was edited": lambda runs, log: log[2].rename(log[2].with_name("1999.json")),
    "is not as retest wrote it": lambda runs, log: rewrite(log[2], runs=[]),
}


@pytest.mark.parametrize("message", TAMPERING)
def test_tampering_is_named(lab, message):
    TAMPERING[message](lab / "evidence" / STUDY / "main" / "mine", batches(lab))
    with pytest.raises(DamagedLab, match=message):
        opened(lab)


@pytest.mark.parametrize(
    "change", [reversed, lambda entries: entries[1:], lambda entries: [entries[0], *entries]]
)
def test_registrations_cannot_be_reordered_dropped_or_repeated(lab, change):
    (lab / "claims" / STUDY / "preregistration.toml").write_text("alpha = 0.01\n" + PLAN)
    api.register(STUDY, "Stricter.", lab)
    path = lab / "claims" / STUDY / "registration.json"
    rewrite(path, registrations=list(change(json.loads(path.read_bytes())["registrations"])))
    with pytest.raises(DamagedLab, match=r"registration . was edited"):
        opened(lab)


def test_adding_never_changes_a_file_that_is_there(lab):
    before = published(lab)
    opened(lab).add([run_of(3)])
    assert published(lab).items() > before.items()


def test_each_run_file_is_hashed_once(lab, monkeypatch):
    hashed, text_hash = [], store.text_hash
    monkeypatch.setattr(store, "text_hash", lambda text: hashed.append(text) or text_hash(text))
    assert len(opened(lab).evidence.runs) == 3
    assert len(hashed) == len(set(hashed)) == 4


def test_a_handle_takes_in_what_another_has_added(lab):
    first, second = opened(lab), opened(lab)
    first.add([run_of(3)])
    second.add([run_of(4)])
    assert [run.key.seed for run in second.runs] == [0, 1, 2, 3, 4]
    assert len(opened(lab).store.log.heads) == 1


def worked_apart(lab, *jobs):
    """Do each job on a branch of its own, and merge them all. Returns the files in conflict."""
    git(lab, "init", "--initial-branch", "start")
    git(lab, "add", ".")
    git(lab, "commit", "-m", "Start")
    for number, job in enumerate(jobs):
        git(lab, "checkout", "-b", f"b{number}", "start")
        job(opened(lab))
        git(lab, "add", ".")
        git(lab, "commit", "--allow-empty", "-m", "Work")
    for number in range(len(jobs) - 1):
        git(lab, "merge", f"b{number}", "-m", "Merge", check=False)
    return git(lab, "diff", "--name-only", "--diff-filter=U").split()


def test_two_people_add_and_replace_runs_of_one_strategy(lab):
    def ours(study):
        study.add([run_of(0, 0.5), run_of(3, 0.6)], "Ours.")

    def theirs(study):
        study.add([run_of(2, 0.7), run_of(4, 0.8)], "Theirs.")

    assert worked_apart(lab, ours, theirs) == []
    assert sharpes(lab) == {0: 0.5, 1: 0.3, 2: 0.7, 3: 0.6, 4: 0.8}
    assert {fix.reason for fix in opened(lab).evidence.provenance.corrections} == {
        "A slip.",
        "Ours.",
        "Theirs.",
    }
    opened(lab).add([run_of(0, 0.9)], "After the merge.")
    assert len(opened(lab).store.log.heads) == 1
    assert len(list(lab.rglob("replaced-*/*"))) == 4


def test_a_run_that_both_made_alike_merges_and_counts_once(lab):
    jobs = [lambda study, seed=seed: study.add([run_of(3), run_of(seed)]) for seed in (4, 5)]
    assert worked_apart(lab, *jobs) == []
    assert [run.key.seed for run in opened(lab).runs] == [0, 1, 2, 3, 4, 5]
    assert len(opened(lab).evidence.provenance.corrections) == 1


@pytest.mark.parametrize("seed", [0, 3], ids=["both replaced it", "both added it"])
@pytest.mark.parametrize(("side", "kept"), [("--ours", 0.9), ("--theirs", 0.8)])
def test_a_run_that_both_made_otherwise_is_chosen_and_the_choice_is_reported(lab, seed, side, kept):
    jobs = [lambda study, value=value: study.add([run_of(seed, value)], "Again.") for value in (0.8, 0.9)]
    (conflict,) = worked_apart(lab, *jobs)
    with pytest.raises(DamagedLab, match="made in two clones"):
        opened(lab)
    git(lab, "checkout", side, conflict)
    assert sharpes(lab)[seed] == kept
    for _ in ("as merged", "after it is replaced"):
        told = [fix for fix in opened(lab).evidence.provenance.corrections if "clone" in fix.reason]
        assert [fix.files for fix in told] == [(f"main/mine/seed-{seed}.metrics.json",)]
        opened(lab).add([run_of(seed, 1.5)], "Settled.")


@pytest.mark.parametrize("seed", range(3))
def test_any_work_on_separate_seeds_merges_to_its_sum(lab, seed):
    draw, expected, values = random.Random(seed), sharpes(lab), itertools.count(1)

    def work(study, person):
        for _ in range(5):
            own = person + 3 * draw.randrange(2)
            if own in expected and draw.random() < 0.3:
                study.add([], "Retired.", [RunKey("main", "mine", own)])
                del expected[own]
            else:
                expected[own] = next(values)
                study.add([run_of(own, expected[own])], "Again.")

    assert worked_apart(lab, *(lambda study, n=n: work(study, n) for n in range(3))) == []
    assert sharpes(lab) == expected


class Luck(BaseModel):
    rank: float


class LaterLuck(Luck):
    draws: int


def test_facts_last_as_long_as_their_runs_and_may_be_absent(lab):
    key = RunKey("main", "mine")
    assert opened(lab).evidence.facts(key, Luck) is None
    for rank in (0.5, 0.25, 0.5):
        (study := opened(lab)).keep_facts({key: Luck(rank=rank)})
        assert study.evidence.facts(key, Luck) == opened(lab).evidence.facts(key, Luck) == Luck(rank=rank)
    assert opened(lab).evidence.facts(key, LaterLuck) is None
    opened(lab).add([run_of(0, strategy="other")])
    assert opened(lab).evidence.facts(key, Luck) == Luck(rank=0.5)
    opened(lab).add([run_of(3)])
    assert opened(lab).evidence.facts(key, Luck) is None

    edited, deleted = lab.rglob("facts-*.json")
    deleted.unlink()
    assert len(opened(lab).runs) == 5
    rewrite(edited, facts={"rank": 1})
    with pytest.raises(DamagedLab, match=f"{edited.name} was edited"):
        opened(lab)


def test_parts_keep_the_same_seed_apart(lab):
    opened(lab).add([run_of(0, 0.7, part="AAA"), run_of(0, 0.8, part="BBB")])
    found = {run.key.part: run.metrics["sharpe"] for run in opened(lab).runs if run.key.seed == 0}
    assert found == {"": 0.1, "AAA": 0.7, "BBB": 0.8}


@pytest.mark.parametrize(
    "stamps",
    [
        ["2020-01-02", "2020-01-03", "2020-01-06"],
        ["2020-01-02T09:30:00", "2020-01-02T10:00:15", "2020-01-03T09:30:00"],
    ],
)
def test_time_stamps_and_skill_survive_storage(stamps):
    dates, skill = np.array(stamps, "datetime64"), np.array([[0.1, np.nan, 1, 2], [np.nan] * 4])
    run = Run(RunKey("main", "mine"), "weights", 1, dates=dates, equity=np.array([1, 2, 3.5]), skill=skill)
    read = decode(encode(run), "run.json")
    assert read.dates.dtype == dates.dtype
    np.testing.assert_array_equal(read.dates, dates)
    np.testing.assert_array_equal(read.skill, skill)


@pytest.mark.parametrize(("side", "kept"), [("--ours", 0.9), ("--theirs", 0.8)])
def test_either_side_settles_a_run_that_both_made_otherwise_and_then_replaced(lab, side, kept):
    def work(study, value):
        study.add([run_of(3, value)])
        study.add([run_of(3, 2.0)], "Again.")

    (conflict,) = worked_apart(lab, *(lambda study, value=value: work(study, value) for value in (0.8, 0.9)))
    with pytest.raises(DamagedLab, match="made in two clones"):
        opened(lab)
    git(lab, "checkout", side, conflict)
    assert json.loads((lab / conflict).read_bytes())["metrics"] == {"sharpe": kept}
    opened(lab).compress()
    told = [fix.files for fix in opened(lab).evidence.provenance.corrections if "clone" in fix.reason]
    assert (sharpes(lab)[3], told) == (2.0, [("main/mine/replaced-2/seed-3.metrics.json",)])


@pytest.mark.parametrize(
    "name",
    ["main/mine/.ipynb_checkpoints/seed-0-checkpoint.json", "main/mine/._seed-0.json", "_log/._1.json"],
)
def test_hidden_files_that_jupyter_and_macos_leave_are_no_damage(lab, name):
    (path := lab / "evidence" / STUDY / name).parent.mkdir(exist_ok=True)
    path.write_bytes(b"\0")
    assert sharpes(lab) == {0: 0.1, 1: 0.3, 2: 0.4}
