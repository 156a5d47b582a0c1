"""Outside programs: honest, and not."""

import os
import re
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from retest import api
from retest.errors import BadInput
from support.markets import day
from support.pipeline import STUDY, claim, command, edit, git, plan_of, planted_lab, succeed

DOCS = Path(__file__).parents[2] / "docs"
# It imports little, so that a start takes milliseconds. `peek` is how many days ahead it looks.
SCRIPT = """
import csv, os, random, subprocess, sys, time

mode, gives, prices, seed = sys.argv[1:]
open(os.environ["STARTS"], "a").write(seed + "\\n")
print("in", os.getcwd(), "with", os.environ.get("KEY"), os.environ.get("OTHER"))
if mode == "hang":
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    open(os.environ["STARTS"], "w").write(str(child.pid))
    time.sleep(60)
if mode == "crash" and seed == "1":
    1 / 0
if mode == "silent":
    sys.exit()
random.seed({"fixed": 42, "unseeded": None}.get(mode, seed))
closes = {}
for row in csv.DictReader(open(os.environ["OWN"] if "own" in mode else prices)):
    closes.setdefault(row["date"], []).append(float(row["close"]))
days, closes, peek = list(closes), list(closes.values()), int("peek" in mode)
moves = [[0] * 3] + [[b / a - 1 for a, b in zip(*pair)] for pair in zip(closes, closes[1:])] + [[0] * 3]
size = 1 / (1 + closes[-1][0] / 1000) if mode == "scaled" else 1
value, out = 100, open("output.csv", "w")
print("date,value" if gives == "curve" else "date,S000,S001,S002", file=out)
for at, date in enumerate(days[: 500 if mode == "short" else None]):
    weights = [random.uniform(0.2, 0.3) * size * (move > 0) for move in moves[at + peek]]
    date = days[max(at - 1, 0)] if mode == "early" else date
    if at or mode != "early":
        print(date, *([value] if gives == "curve" else weights), sep=",", file=out)
    value *= 1 + sum(weight * move for weight, move in zip(weights, moves[at + 1]))
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    lab = tmp_path_factory.mktemp("programs")
    planted_lab(lab, [claim("c", "beats", strategy="theirs", versus="equal-weight")], "# entry")
    (lab / "authors").mkdir()
    return lab


@pytest.fixture
def lab(template, tmp_path):
    return shutil.copytree(template, tmp_path / "lab")


def planned(lab, mode="honest", gives="weights", seeds=3, more=""):
    (lab / "authors" / "run.py").write_text(SCRIPT)
    decided = "" if gives == "curve" else 'decided = "same-close",'
    entry = f"""theirs = {{ kind = "command", seeds = {seeds}, settings = {{ folder = "authors", {more}
        run = ["{{python}}", "-S", "run.py", "{mode}", "{gives}", "{{prices}}", "{{seed}}"], {decided}
        environment = {{ STARTS = '{lab}/starts', OWN = '{lab}/prices.csv' }}, gives = "{gives}" }} }}"""
    edit(plan_of(lab), "# entry", entry.replace("\n", " "))
    return lab


def ran(lab):
    api.register(STUDY, lab=lab)
    assert api.run(STUDY, lab=lab).errors == []
    return [run for run in api.runs(STUDY, lab) if run.key.strategy == "theirs" and not run.key.variant]


def starts(lab):
    return (lab / "starts").read_text().split() if (lab / "starts").exists() else []


def test_the_documented_example(lab):
    (plan,) = re.findall(r"```toml\n(.*?)```", (DOCS / "command.md").read_text(encoding="utf-8"), re.DOTALL)
    edit(plan_of(lab), "# entry", plan.replace("seeds = 10", "seeds = 1").replace("20000", "128"))
    shutil.copy(DOCS / "examples" / "authors" / "train.py", lab / "authors")
    (run,) = ran(lab)
    assert (run.failure, run.checks.look_ahead, len(run.equity)) == (None, "passed", 201)
    assert run.metrics["trades"] > 200


def test_only_run_starts_it_and_the_evidence_is_preregistered(lab):
    planned(lab)
    succeed(lab, "register", STUDY)
    assert "not timed yet" in succeed(lab, "run", STUDY, "--dry-run").out
    assert starts(lab) == []
    succeed(lab, "run", STUDY, "--seed", 0)
    assert "not timed yet" not in succeed(lab, "run", STUDY, "--dry-run").out
    succeed(lab, "run", STUDY)
    assert api.analyze(STUDY, lab)["setups"]["main"]["registration"] == "preregistered"
    assert api.verify(lab=lab) == []
    assert sorted(starts(lab)) == ["0", "0", "0", "0", "1", "2"]


def test_its_curve_is_what_the_engine_makes_of_its_weights(lab, tmp_path):
    edit(plan_of(lab), "fee = 0.0001", "fee = 0")
    other = shutil.copytree(lab, tmp_path / "other")
    traded, own = ran(planned(lab, seeds=1))[0], ran(planned(other, gives="curve", seeds=1))[0]
    assert (traded.checks.look_ahead, own.checks.look_ahead) == ("passed", "passed")
    assert (own.dates == traded.dates).all()
    np.testing.assert_allclose(own.equity / own.equity[0], traded.equity / traded.equity[0], rtol=1e-8)


@pytest.mark.parametrize(
    ("mode", "gives", "outcome", "detail"),
    [
        ("peek", "weights", "failed", "reads later data"),
        ("peek", "curve", "failed", "pure noise"),
        ("own-peek", "weights", "failed", "from elsewhere"),
        ("early", "curve", "passed", "Nothing earlier changed"),
        ("scaled", "curve", "failed", "changed the value of"),
        ("own", "curve", "not-checked", "may read its own"),
        ("unseeded", "curve", "not-checked", "ignores its seed"),
    ],
)
def test_what_the_check_finds(lab, mode, gives, outcome, detail):
    for run in ran(planned(lab, mode, gives, seeds=2)):
        assert (run.failure, run.checks.look_ahead) == (None, outcome)
        assert detail in run.checks.look_ahead_detail
        assert ("unrepeatable" in run.checks.flags) == (mode == "unseeded")
    delayed = {run.key.variant for run in api.runs(STUDY, lab)} - {""}
    assert delayed == ({"delay-1", "delay-2"} if gives == "weights" else set())


@pytest.mark.parametrize(
    ("mode", "failures"),
    [
        ("crash", [None, "its program exited with status 1: ZeroDivisionError: division by zero", None]),
        ("fixed", [None, *["its program ignores its seed: it wrote the same as with seed 0"] * 2]),
        ("silent", ["its program wrote no output.csv"] * 3),
    ],
)
def test_a_failure_is_a_failed_seed(lab, mode, failures):
    (lab / "authors" / "output.csv").write_text(f"date,S000\n{day(0)},1\n")
    assert [run.failure for run in ran(planned(lab, mode))] == failures
    assert "Nothing is left" in succeed(lab, "run", STUDY).out


@pytest.mark.parametrize("gives", ["weights", "curve"])
def test_an_output_that_stops_early_is_a_failed_seed(lab, gives):
    (run,) = ran(planned(lab, "short", gives, seeds=1))
    assert re.match(f"its output could not be used: .* to {day(499)}, but the test", run.failure)


def test_one_that_hangs_is_stopped_with_all_that_it_started(lab):
    (run,) = ran(planned(lab, "hang", seeds=1, more="time_limit = 1.5,"))
    assert run.failure == "its program was stopped at the time limit of 1.5 s"
    for pid in map(int, starts(lab)):
        while psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie":
            assert time.time() - psutil.Process(pid).create_time() < 50


def test_the_record_has_the_code_and_no_secret_and_an_edit_makes_it_stale(lab, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    monkeypatch.setenv("OTHER", "unasked")
    folder = planned(lab, seeds=1, more='inherit = ["KEY"],') / "authors"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(folder, *arguments)
    edit(folder / "run.py", "0.2, 0.3", "0.1, 0.3")
    (run,) = ran(lab)
    program = run.record.program
    assert program.commit == git(folder, "rev-parse", "HEAD").strip()
    assert "+    weights = [random.uniform(0.1, 0.3)" in program.local_changes
    assert program.arguments == ("{python}", "-S", "run.py", "honest", "weights", "{prices}", "0")
    assert (program.log, list(program.outputs_sha256)) == ("in . with $KEY None", ["output.csv"])
    assert sorted(os.listdir(folder)) == [".git", "run.py"]  # noqa: PTH208
    edit(folder / "run.py", "0.1, 0.3", "0.05, 0.3")
    assert "code that has changed" in command(lab, "run", STUDY).err
    assert api.run(STUDY, replace="A fix.", lab=lab).made
    assert [each.equity[-1] for each in api.runs(STUDY, lab) if each.record.program] != [run.equity[-1]]


def test_no_key_or_path_of_this_machine_is_recorded(lab, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    monkeypatch.setenv("LONGER", "hunter2-and-more")
    folder = planned(lab, seeds=1, more='inherit = ["KEY", "LONGER"],') / "authors"
    (folder / "run.py").write_text("")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(folder, *arguments)
    (folder / "run.py").write_text(
        f"import sys\nAPI_KEY = 'sk-abcdefghij0123456789'\nsort_key = 'close'\nown = r'{lab / 'data'}'\n"
        "print('hunter2-and-more', API_KEY, own, sys.executable, sys.prefix)"
    )
    program = ran(lab)[0].record.program
    for private in ("hunter2", "and-more", "0123456789", str(lab), sys.prefix):
        assert private not in program.log + program.local_changes
    assert "+sort_key = 'close'" in program.local_changes


def test_editing_any_file_that_it_may_read_makes_it_stale(lab):
    folder = planned(lab, seeds=1) / "authors"
    for name in ("config.json", "ignored.csv", "output.csv", "README.md"):
        (folder / name).write_text("1")
    ran(lab)
    (folder / "ignored.csv").unlink()
    for name in ("output.csv", "README.md", "trial.txt"):
        (folder / name).write_text("2")
    assert "stale:" not in api.status(STUDY, lab).state
    (folder / "config.json").write_text("2")
    assert "code that has changed" in api.status(STUDY, lab).state
    api.run(STUDY, replace="Other settings.", lab=lab)
    assert len(starts(lab)) == 8


def test_a_reading_of_how_it_is_traded_starts_nothing(lab):
    reading = (
        """[readings.fee]\nquestion = "Which fee?"\nours = "low"\nanswers.high.test_execution.fee = 0.01\n"""
    )
    plan_of(planned(lab, seeds=1)).write_text(plan_of(lab).read_text() + reading)
    low, high = ran(lab)
    assert high.equity[-1] < low.equity[-1]
    assert len(starts(lab)) == 4


def test_it_is_given_the_setups_prices_up_to_the_end_of_the_test(lab):
    edit(plan_of(planned(lab, seeds=1)), f"{day(599)}]", f'{day(499)}]\ntickers = ["S000", "S002"]')
    (lab / "authors" / "run.py").write_text(
        "import os, shutil, sys\nshutil.copy(sys.argv[3], os.environ['STARTS'])"
    )
    ran(lab)
    given, real = pd.read_csv(lab / "starts"), pd.read_csv(lab / "prices.csv")
    expected = real[(real["date"] <= day(499)) & (real["ticker"] != "S001")].reset_index(drop=True)
    pd.testing.assert_frame_equal(given, expected, check_like=True)


def test_it_is_given_no_dividends_where_the_setup_has_none(lab):
    prices = pd.read_csv(lab / "prices.csv")
    prices["adj_close"] *= np.linspace(0.9, 1, 600).repeat(3)
    prices.to_csv(lab / "paying.csv", index=False)
    succeed(lab, "data", "add", "paying", lab / "paying.csv")
    edit(plan_of(planned(lab, seeds=1)), 'prices = "prices"', 'prices = "paying"\ndividends = false')
    (lab / "authors" / "run.py").write_text(
        "import os, shutil, sys\nshutil.copy(sys.argv[3], os.environ['STARTS'])"
    )
    ran(lab)
    np.testing.assert_allclose(pd.read_csv(lab / "starts")["adj_close"], prices["close"])


def test_its_own_curve_cannot_stand_for_a_test_on_substitutes(lab):
    keys = 'tickers = ["S000", "S001"]\ntest_substitutes.S001.ticker = "S002"\ntest = ['
    edit(plan_of(planned(lab, gives="curve")), "test = [", keys)
    with pytest.raises(BadInput, match="would ignore `test_substitutes`"):
        api.register(STUDY, lab=lab)


@pytest.mark.parametrize("hold", ["keep", "flat"])
def test_signals_of_only_1_and_0_must_say_what_0_means(lab, hold):
    planned(lab, gives="signals", seeds=1, more=f'hold = "{hold}",')
    edit(lab / "authors" / "run.py", "random.uniform(0.2, 0.3) * size * (move > 0)", "int(move > 0)")
    (run,) = ran(lab)
    assert "nothing would ever be sold" in run.failure if hold == "keep" else run.metrics["trades"] > 100


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"{seed}"', '"7"', "never told its seed"),
        ('"{seed}"', '"{seed}", "{test_begin}"', "Did you mean 'test_"),
        ('decided = "same-close",', "", "when its weights are `decided`"),
        ('folder = "authors"', 'folder = "autors"', "missing or empty"),
        ('folder = "authors"', 'folder = ".."', "outside the lab"),
        ('folder = "authors"', 'folder = "."', "is the lab itself"),
        ('folder = "authors"', 'folder = "authors", output = "../../plan"', "inside its folder"),
        ('gives = "weights"', 'gives = "scores"', "how its scores are traded"),
    ],
)
def test_a_wrong_plan_is_stopped_at_registration(lab, old, new, message):
    edit(plan_of(planned(lab)), old, new)
    with pytest.raises(BadInput, match=message):
        api.register(STUDY, lab=lab)


def test_a_program_that_is_not_there_fails_no_seed(lab):
    edit(plan_of(planned(lab)), '"{python}", "-S", "run.py"', '"python run.py; echo"')
    with pytest.raises(BadInput, match="no shell reads it"):
        ran(lab)
    assert not any(run.failure for run in api.runs(STUDY, lab))
