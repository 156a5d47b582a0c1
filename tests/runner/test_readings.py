"""Readings and parts are setups like any other, and share all that they can."""

import sys

import numpy as np
import pytest

from retest import api
from retest.engine import data, evaluate
from support.markets import day
from support.pipeline import STUDY, claim, edit, plan_of, planted_lab, succeed

CLAIMS = [claim("c", "beats", strategy="mine", versus="equal-weight")]
AGENT = 'mine = { kind = "a2c", seeds = 2, controls = [], settings = { steps = 20, net_arch = [4] } }'


def question(name, **answers):
    lines = "".join(f"answers.{answer}.{change}\n" for answer, change in answers.items())
    return f'[readings.{name}]\nquestion = "Which?"\nours = "Ours."\n{lines}'


def fees(count):
    return question("fee", **{f"f{n}": f"test_execution.fee = {n / 1000}" for n in range(1, count + 1)})


def short_lab(folder, entry, extra):
    edit(plan_of(planted_lab(folder, CLAIMS, entry, extra)), day(599), day(439))
    return folder


def calls_of(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(1) or real(*arguments))
    return calls


def test_those_that_act_only_in_the_test_train_nothing_and_are_checked_once(tmp_path, monkeypatch):
    sampled = question("actions", drawn='strategies.mine.settings.test_actions = "sampled"')
    lab = short_lab(
        tmp_path, AGENT, fees(6) + sampled + question("rate", fast="strategies.mine.settings.gamma = 0")
    )
    api.register(STUDY, lab=lab)
    listed = succeed(lab, "run", STUDY, "--dry-run").out
    assert "for 8 other readings: 24 runs and 1 training job." in " ".join(listed.split())
    checks, built = (
        calls_of(monkeypatch, evaluate, "check_look_ahead"),
        calls_of(monkeypatch, data, "build_features"),
    )
    outcome = api.run(STUDY, strategies=["mine"], lab=lab)
    assert [label for label, _ in outcome.work if "train" in label] == [
        "train main/mine seeds 0-1",
        "train main+rate-fast/mine seeds 0-1",
    ]
    # Two seeds of three ways to decide. Each of two policies has features for training, the test and 3 cuts.
    assert (len(checks), len(built)) == (6, 12)
    runs = [run for run in api.runs(STUDY, lab) if run.key.seed == 0 and not run.key.variant]
    assert {run.checks.look_ahead for run in runs} == {"passed"}
    assert len({run.equity[-1] for run in runs}) == 9


def test_the_plans_own_reading_can_be_run_and_replaced_alone(tmp_path):
    lab = short_lab(tmp_path, AGENT, question("rate", fast="strategies.mine.settings.gamma = 0"))
    api.register(STUDY, lab=lab)
    succeed(lab, "run", STUDY, "--no-readings", "--jobs", "1")
    assert {run.key.setup for run in api.runs(STUDY, lab)} == {"main"}
    assert {key.setup for key in api.run(STUDY, jobs=1, lab=lab).made} == {"main+rate-fast"}
    again = api.run(STUDY, readings=False, replace="A fault.", jobs=1, lab=lab)
    assert {key.setup for key in again.made} == {"main"}


def test_a_users_class_is_not_fitted_again_for_them(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "fits", [], raising=False)
    lab = short_lab(
        tmp_path, 'mine = { kind = "custom", deterministic = true, settings.class = "own:Own" }', fees(5)
    )
    source = "import sys\nclass Own:\n def fit(self, past): sys.fits.append(1)\n"
    source += " def decide(self, view): return [0.2] * 3"
    (lab / "own.py").write_text(source)
    api.register(STUDY, lab=lab)
    assert [seconds for label, seconds in api.run(STUDY, dry_run=True, lab=lab).work if "mine" in label] == [
        None
    ]
    assert len(api.run(STUDY, strategies=["mine"], lab=lab).made) == 6
    assert len(sys.fits) == 2


def test_each_part_is_run_as_its_own_setup_would_be(tmp_path):
    parts = f'parts.early.test = [{day(400)}, {day(419)}]\nparts.pair.tickers = ["S000", "S002"]\n'
    whole, alone = (short_lab(tmp_path / name, AGENT, "") for name in ("whole", "alone"))
    edit(plan_of(whole), "features = ", parts + "features = ")
    edit(plan_of(alone), "features = ", 'tickers = ["S000", "S002"]\nfeatures = ')
    for lab in (whole, alone):
        api.register(STUDY, lab=lab)
        api.run(STUDY, lab=lab)
    found = {run.key: run for run in api.runs(STUDY, whole)}
    for run in api.runs(STUDY, alone):
        np.testing.assert_array_equal(found[run.key._replace(part="pair")].equity, run.equity)
        assert len(found[run.key._replace(part="early")].equity) == 21


def test_a_strategy_that_reads_dated_columns_is_also_traded_with_them_late(tmp_path):
    entry = (
        'mine = { kind = "ranker", deterministic = true, settings = { estimator = "Ridge", rule.top = 1 } }'
    )
    api.register(STUDY, lab=short_lab(tmp_path, entry, ""))
    for replace in (None, "Again."):
        assert api.run(STUDY, replace=replace, lab=tmp_path).errors == []
    ic = {run.key.variant: run.skill[:, 0] for run in api.runs(STUDY, tmp_path) if run.key.strategy == "mine"}
    assert (np.nanmean(ic[""]), np.nanmean(ic["delay-1"])) == pytest.approx((0.9, 0), abs=0.25)
