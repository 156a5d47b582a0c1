import json

import pytest

from retest import api
from retest.base.files import sealed
from retest.base.lab import Lab
from retest.records.study import Study
from support.first_release import DICE
from support.markets import planted_edge
from support.pipeline import (
    STUDY,
    claim,
    command,
    edit,
    git,
    plan_of,
    planted_lab,
    published,
    run_files,
    succeed,
    summary_of,
)

pytestmark = pytest.mark.usefixtures("undrawn")


def labels(lab):
    succeed(lab, "analyze", STUDY)
    return {name: setup["registration"] for name, setup in summary_of(lab)["setups"].items()}


def baselines_lab(folder):
    return planted_lab(folder, [claim("c", "beats", strategy="trend", versus="equal-weight")], "trend = {}")


def test_run_refuses_an_unregistered_plan(tmp_path):
    result = command(baselines_lab(tmp_path), "run", STUDY)
    assert result.code == 2
    assert f"retest register {STUDY}" in result.err
    assert not (tmp_path / "evidence").exists()


def test_comments_key_order_and_spelled_out_defaults_are_no_change(lab):
    before = (lab / "claims" / STUDY / "registration.json").read_bytes()
    edit(
        plan_of(lab), 'fill = "close", fee = 0.0001 }', 'fee = 1e-4, slippage = 0.0, fill = "close" }  # same'
    )
    succeed(lab, "register", STUDY)
    succeed(lab, "verify")
    assert (lab / "claims" / STUDY / "registration.json").read_bytes() == before


def test_another_setup_keeps_the_runs_and_shares_their_policies(lab):
    before = run_files(lab)
    with plan_of(lab).open("a") as plan:
        plan.write('[setups.dear]\ninherits = "main"\ntest_execution = { fee = 0.01 }\n')
    succeed(lab, "register", STUDY, "--amend", "A dearer setup.")
    assert "train" not in succeed(lab, "run", STUDY, "--dry-run").out
    succeed(lab, "run", STUDY, "--jobs", 1)
    assert run_files(lab).items() > before.items()
    assert labels(lab) == {"main": "preregistered", "dear": "amended"}
    cheap, dear = (
        {r.key.setup: r for r in api.runs(STUDY, lab) if r.key[1:4] == ("a2c", 0, "")}[s]
        for s in ("main", "dear")
    )
    assert cheap.record.policy_sha256 == dear.record.policy_sha256
    assert dear.equity[-1] < cheap.equity[-1]


def test_more_seeds_and_controls_keep_the_runs(lab):
    before = run_files(lab)
    edit(plan_of(lab), "seeds = 5", 'seeds = 6, controls = ["untrained", "placebo"]')
    succeed(lab, "register", STUDY, "--amend", "More seeds.")
    assert "is planned but missing" in command(lab, "verify").out
    succeed(lab, "run", STUDY)
    assert run_files(lab).items() > before.items()
    assert labels(lab) == {"main": "amended"}
    final = {run.key[2:4]: run.equity[-1] for run in api.runs(STUDY, lab) if run.key.strategy == "a2c"}
    assert all(
        final[seed, ""] > 1.5 * max(final[seed, "placebo"], final[seed, "untrained"]) for seed in range(6)
    )


def test_a_changed_setting_needs_a_reason_and_then_a_replacement(lab):
    old = (lab / "evidence" / STUDY / "main/a2c/seed-0.json").read_bytes()
    edit(plan_of(lab), "steps = 1500", "steps = 100")
    assert "settings.steps was 1500, now 100" in command(lab, "register", STUDY).err
    succeed(lab, "register", STUDY, "--amend", "A shorter budget.")
    assert command(lab, "run", STUDY).code == 2
    assert "--replace" in api.status(STUDY, lab).next_step
    succeed(lab, "analyze", STUDY)
    assert {claim["verdict"] for claim in summary_of(lab)["claims"]} == {"inconclusive"}
    assert "predates an amendment" in command(lab, "verify").out

    succeed(lab, "run", STUDY, "--replace", "The budget changed.")
    assert (lab / "evidence" / STUDY / "main/a2c/replaced-1/seed-0.json").read_bytes() == old
    assert "Nothing is left" in succeed(lab, "run", STUDY, "--replace", "The budget changed.").out
    assert labels(lab) == {"main": "amended"}
    (amendment,) = summary_of(lab)["provenance"]["amendments"]
    assert amendment["evidence_existed"] == {"main": True}
    report = (lab / "reports" / STUDY / "report.html").read_text(encoding="utf-8")
    assert all(text in report for text in ("A shorter budget.", "The budget changed.", "settings.steps"))
    succeed(lab, "verify")


@pytest.mark.parametrize(
    ("old", "new"), [("seeds = 5", "seeds = [0, 1, 2, 4, 5]"), ("a2c = {", "a2c = { controls = [],")]
)
def test_a_run_cannot_be_amended_away(lab, old, new):
    edit(plan_of(lab), old, new)
    before = published(lab)
    result = command(lab, "register", STUDY, "--amend", "It did badly.")
    assert result.code == 2
    assert "cannot be dropped" in result.err
    assert published(lab) == before


def test_a_key_that_retest_gained_later_is_no_change(tmp_path):
    succeed(baselines_lab(tmp_path), "register", STUDY)
    path = tmp_path / "claims" / STUDY / "registration.json"
    (entry,) = json.loads(path.read_bytes())["registrations"]
    del entry["sha256"], entry["plan"]["setups"]["main"]["execution"]["slippage"]
    path.write_text(json.dumps({"format": 2, "registrations": [sealed(entry)]}))
    assert Study.open(Lab(tmp_path), STUDY).protocol.plan.setups["main"].execution.slippage == 0


@pytest.mark.parametrize("committed", [True, False])
def test_the_report_knows_whether_the_registration_was_committed_first(tmp_path, committed):
    git(tmp_path, "init")
    succeed(baselines_lab(tmp_path), "register", STUDY)
    git(tmp_path, "add", ".")
    assert ".retest" not in git(tmp_path, "ls-files")
    if committed:
        git(tmp_path, "commit", "-m", "Register")
    succeed(tmp_path, "run", STUDY, "--jobs", 1)
    succeed(tmp_path, "analyze", STUDY)
    assert summary_of(tmp_path)["provenance"]["committed_before_evidence"] == {"main": committed}


def test_the_preregistration_page_shows_a_change_of_data(tmp_path):
    succeed(baselines_lab(tmp_path), "register", STUDY)
    planted_edge(seed=1)["prices"].to_csv(tmp_path / "prices.csv", index=False)
    succeed(tmp_path, "data", "add", "prices", tmp_path / "prices.csv")
    succeed(tmp_path, "register", STUDY, "--amend", "Another vendor.")
    assert "| data | prices |" in (tmp_path / "claims" / STUDY / "preregistration.md").read_text("utf-8")


def test_an_amendment_that_a_report_showed_cannot_be_taken_back_unseen(tmp_path):
    lab = baselines_lab(tmp_path)
    for step in ("register", "run"):
        succeed(lab, step, STUDY)
    before = published(lab)
    edit(plan_of(lab), "format = 1", "format = 1\nalpha = 0.2")
    succeed(lab, "register", STUDY, "--amend", "A kinder level.")
    succeed(lab, "analyze", STUDY)
    for name, content in before.items():
        (lab / name).write_bytes(content)
    assert "registration.json lacks the registration" in api.verify(STUDY, lab)[0]
    assert "registration.json lacks the registration" in command(lab, "analyze", STUDY).err


def test_a_report_that_left_out_stale_runs_is_stale_once_their_code_is_restored(tmp_path):
    dice = 'dice = { kind = "custom", seeds = 1, settings = { class = "dice:Dice" } }'
    lab = planted_lab(tmp_path, [claim("c", "beats", strategy="dice", versus="equal-weight")], dice)
    (lab / "dice.py").write_text(DICE)
    for step in ("register", "run"):
        succeed(lab, step, STUDY)
    (lab / "dice.py").write_text(f"{DICE}# Edited.\n")
    succeed(lab, "analyze", STUDY)
    (lab / "dice.py").write_text(DICE)
    assert api.status(STUDY, lab).next_step == f"retest analyze {STUDY}"
    assert "are stale" in api.verify(STUDY, lab)[0]
