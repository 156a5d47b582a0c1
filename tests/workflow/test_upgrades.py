"""Labs that another version of retest wrote."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import retest
from retest import api
from retest.base.files import sealed
from retest.base.lab import Lab
from retest.records.study import Study
from retest.report.templating import PACKAGED
from retest.spec import load_protocol
from retest.workflow import analyze, summary_file, verify
from support.first_release import DAYS, add_prices, thawed
from support.pipeline import STUDY, command, edit, published, succeed, summary_of

pytestmark = pytest.mark.usefixtures("undrawn")
SUMMARY = f"reports/{STUDY}/evidence/summary.json"


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return thawed(tmp_path_factory.mktemp("first-release"))


@pytest.fixture
def old(first_release, tmp_path):
    return shutil.copytree(first_release, tmp_path / "old")


def evidence(lab):
    return {name: text for name, text in published(lab).items() if name.startswith("evidence/")}


def numbers(summary):
    return {
        (setup, name, metric, what): figures[what]
        for setup, result in summary["setups"].items()
        for name, strategy in result["strategies"].items()
        for metric, figures in strategy["metrics"].items()
        for what in ("mean", "sd")
        if figures[what] is not None
    } | {
        (claim["id"], setup, "p_value"): cell["p_value"]
        for claim in summary["claims"]
        for setup, cell in claim["setups"].items()
        if cell["p_value"] is not None
    }


def test_the_first_releases_lab_verifies_as_stored(old):
    before = published(old)
    out = succeed(old, "verify").out
    assert "daily: its records are verified, with 22 runs" in out
    assert "`retest analyze daily` will bring the report up to date" in out
    assert command(old, "verify", "monthly", "--strict").code == 1
    assert "nothing has changed" in succeed(old, "register", "daily").out
    assert published(old) == before


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("evidence/daily/main/a2c/seed-0.json", ("[1000000.0", "[999999.0")),
        ("evidence/daily/main/dice/replaced-1/seed-0.json", ("[1000000.0", "[999999.0")),
        ("evidence/daily/index.json", ("A slip.", "A whim.")),
        ("claims/daily/registration.json", ("A dearer setup.", "A cheaper setup.")),
        ("claims/daily/preregistration.toml", ("fee = 0.01", "fee = 0.02")),
    ],
)
def test_its_records_are_still_checked_in_full(old, file, change):
    edit(old / file, *change)
    assert file in api.verify("daily", old)[0]


def test_it_analyses_to_the_same_numbers_and_takes_more_seeds(old):
    before, files = summary_of(old, "daily"), evidence(old)
    after = api.analyze("daily", old)
    assert len(numbers(before)) > 100
    assert {key: numbers(after)[key] for key in numbers(before)} == pytest.approx(numbers(before), rel=1e-9)
    for name, setup in before["setups"].items():
        assert after["setups"][name]["registration"] == setup["registration"]
    for key in ("registrations", "corrections", "evidence_sha256"):
        assert after["provenance"][key] == before["provenance"][key]
    assert "daily: verified" in succeed(old, "verify").out

    add_prices(old)
    edit(
        old / "claims/daily/preregistration.toml",
        "seeds = 2, settings = { class",
        "seeds = 3, settings = { class",
    )
    changes = api.register("daily", "More seeds.", old).changes
    assert {change.field.rpartition(".")[2] for change in changes} == {"seeds"}
    assert {str(key) for key in api.run("daily", jobs=1, lab=old).made} == {
        "main/dice seed 2",
        "dear/dice seed 2",
    }
    api.analyze("daily", old)
    assert api.verify(lab=old) == []
    assert evidence(old).items() > files.items()

    (old / "evidence/daily/index.json").unlink()
    assert "index.json is missing" in api.verify("daily", old)[0]


def test_an_appended_year_keeps_every_run_and_policy(old):
    add_prices(old, len(DAYS), ("AAA", "BBB", "CCC", "DDD"))
    assert "nothing has changed" in succeed(old, "register", "daily").out
    with (old / "claims/daily/preregistration.toml").open("a") as plan:
        plan.write(f'[setups.later]\ninherits = "main"\ntest = [{DAYS[160]:%F}, {DAYS[-1]:%F}]\n')
    api.register("daily", "A later window.", old)
    assert len(api.runs("daily", old)) == 22
    work = [label for label, _ in api.run("daily", dry_run=True, lab=old).work]
    assert any("later/a2c" in label for label in work)
    assert all(label.startswith("test later/") for label in work)


def test_verdicts_that_an_upgrade_changes_are_kept_old_beside_new(old):
    """That release took monthly returns for daily ones."""
    assert "figure: the summary says does-not-hold, and this version holds" in succeed(old, "verify").out
    for _ in ("at the upgrade", "from the records alone"):
        (revision,) = api.analyze("monthly", old).provenance.revisions
        assert (revision.old_analyser, revision.evidence_changed) == ("0.1.0", False)
        assert {(change.claim, change.old, change.new) for change in revision.changes} == {
            ("figure", "does-not-hold", "holds")
        }
        assert "0.1.0" in (old / "reports/monthly/report.md").read_text("utf-8").partition("Corrections")[2]
        assert api.verify("monthly", old) == []
        shutil.rmtree(old / "reports/monthly")


def test_only_runs_that_used_a_wrong_252_are_made_again(old):
    assert "geared/run.json was worked out with 252 periods a year" in succeed(old, "verify", "coin").out
    assert [run.key.strategy for run in api.runs("coin", old)] == ["equal-weight"]
    add_prices(old)
    api.run("coin", replace="Interest was charged for 252 days a year.", jobs=1, lab=old)
    assert api.analyze("coin", old).setups["main"].periods_per_year == 365
    assert api.verify("coin", old) == []
    assert len(api.runs("coin", old)) == 2


def test_a_later_retest_with_a_new_key_and_new_words_leaves_a_lab_verified(lab, tmp_path):
    later = tmp_path / "later"
    shutil.copytree(Path(retest.__file__).parent, later / "retest")
    shutil.copytree(PACKAGED, later / "retest" / "templates", dirs_exist_ok=True)
    fee = "    fee: float = key("
    edit(later / "retest/spec/system.py", fee, f'    stamp_duty: float = key("A new tax.", 0)\n{fee}')
    for page in ("report.md", "preregistration.md"):
        with (later / "retest" / "templates" / page).open("a") as template:
            template.write("\nA new sentence.\n")
    script = f"""
from retest import api
from retest.cli import app
app(["verify"], standalone_mode=False)
with open("claims/{STUDY}/preregistration.toml", "a") as plan:
    plan.write('[setups.dear]\\ninherits = "main"\\ntest_execution = {{ stamp_duty = 1 }}')
print([change.field for change in api.register({STUDY!r}, "Taxed.").changes])
print({{label.split()[0] for label, _ in api.run({STUDY!r}, dry_run=True).work}}, len(api.runs({STUDY!r})))
"""
    environment = os.environ | {"PYTHONPATH": str(later)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=lab, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert f"{STUDY}: its records are verified" in done.stdout
    assert "FAILED" not in done.stdout
    assert done.stdout.endswith(
        f"['setups.dear']\n{{'test'}} {len(list(lab.glob('evidence/*/main/*/[sr]*.json')))}\n"
    )


@pytest.fixture
def upgraded(monkeypatch):
    for module in (summary_file, analyze, verify):
        monkeypatch.setattr(module, "analyser", lambda: "9.0.0+000000000000")


def test_a_version_that_makes_the_same_report_checks_all_of_it(lab, upgraded):
    assert "makes the same" in succeed(lab, "verify", "--strict").out
    api.analyze(STUDY, lab)
    assert (summary_of(lab)["analyser"], summary_of(lab)["provenance"]["revisions"]) == (
        "9.0.0+000000000000",
        [],
    )


@pytest.mark.parametrize(
    "file", [SUMMARY, f"reports/{STUDY}/report.md", f"reports/{STUDY}/figures/equity.png"]
)
def test_an_edited_report_is_caught_across_versions_too(lab, upgraded, file):
    text = (lab / file).read_bytes()
    (lab / file).write_bytes(text.replace(b'"does-not-hold"', b'"holds"') if file == SUMMARY else text + b"!")
    assert file in api.verify(STUDY, lab)[0]


def test_a_forged_analyser_cannot_hide_a_verdict(lab):
    summary = summary_of(lab) | {"analyser": "0.0.9"}
    summary["claims"][1]["verdict"] = "holds"
    del summary["sha256"]
    for unsealed in (summary, summary | {"format": 1}):
        (lab / SUMMARY).write_text(json.dumps(unsealed))
        assert "summary.json was edited" in command(lab, "verify").out
    (lab / SUMMARY).write_text(json.dumps(sealed(summary)))
    out = succeed(lab, "verify").out
    assert "Not checked: the report's numbers and wording" in out
    assert "false-figure: the summary says holds, and this version does-not-hold" in out


def test_an_heir_that_the_first_release_merged_across_kinds_stays_as_registered(old):
    """There, a kind that the parent left to its default did not count as changed."""
    claims, heir = old / "claims" / "coin", 'inherits = "main"\nenvironment.kind = "shares"\n'
    plan, file = claims / "preregistration.toml", claims / "registration.json"
    shutil.rmtree(old / "evidence" / "coin")
    edit(
        plan,
        "[setups.main]\n",
        f'primary = "main"\n[setups.heir]\n{heir}[setups.main]\nenvironment.window = 5\n',
    )
    record = json.loads(file.read_text())
    (entry,) = record["registrations"]
    setups = entry["plan"]["setups"]
    environment = setups["main"]["environment"]
    environment["window"] = 5
    setups["heir"] = setups["main"] | {"title": "heir", "environment": environment | {"kind": "shares"}}
    del entry["sha256"]
    file.write_text(json.dumps(record | {"registrations": [sealed(entry)]}))
    assert Study.open(Lab(old), "coin").protocol.plan.setups["heir"].environment.window == 5
    plan.write_text(f"{plan.read_text()}[setups.new]\n{heir}")
    setups = load_protocol(Lab(old), "coin").plan.setups
    assert [setups[name].environment.window for name in ("heir", "new")] == [5, 1]
