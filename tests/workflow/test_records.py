"""What may and may not happen to evidence once it exists."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from retest import api
from retest.base.files import sealed, text_hash
from retest.base.lab import Lab
from retest.errors import BadInput
from retest.records import store
from retest.records.run import Run, RunKey
from retest.records.study import Study
from retest.report import TABLE_NAMES
from support.markets import day, planted_edge
from support.pipeline import STUDY, claim, command, edit, plan_of, planted_lab, succeed, write_study

pytestmark = pytest.mark.usefixtures("undrawn")
CLAIMS = [claim("c", "beats", strategy="mine", versus="equal-weight")]
IMPORTED = 'format = 1\nresamples = 200\n[setups.main]\nsource = "imported"\ntitle = "Theirs"\n'
SEED_0 = "main/mine/seed-0.json"


def curve_file(folder, rows=range(399, 600)):
    closes = planted_edge()["prices"].pivot(index="date", columns="ticker", values="close").iloc[rows, 0]
    closes.rename("equity").to_csv(folder / "curve.csv")
    return folder / "curve.csv"


def weights_file(folder, name="weights.csv", size=0.25):
    rising = planted_edge()["signals"].pivot(index="date", columns="ticker", values="signal") > 0
    (rising * size).to_csv(folder / name)
    return folder / name


def importing_lab(folder, entry="deterministic = true"):
    planted_lab(folder, CLAIMS, f'mine = {{ kind = "imported", {entry} }}')
    api.register(STUDY, lab=folder)
    return folder


def test_stale_weights_are_sent_to_import_and_nothing_else_is_redone(tmp_path):
    lab = importing_lab(tmp_path)
    api.import_weights(STUDY, "main", "mine", weights_file(lab), decided="same-close", lab=lab)
    edit(plan_of(lab), "fee = 0.0001", "fee = 0.001")
    api.register(STUDY, "Dearer.", lab)
    api.run(STUDY, jobs=1, lab=lab)
    remedy = f"retest import {STUDY} --setup main --strategy mine --weights"
    assert remedy in api.verify(STUDY, lab)[0]
    assert remedy in api.status(STUDY, lab).next_step
    with pytest.raises(BadInput, match=remedy):
        api.run(STUDY, replace="Dearer.", lab=lab)
    api.import_weights(
        STUDY, "main", "mine", weights_file(lab), decided="same-close", replace="Fee.", lab=lab
    )
    assert len(api.runs(STUDY, lab)) == 4


def test_a_curve_that_replaces_weights_takes_their_delayed_twins_away(tmp_path):
    lab = importing_lab(tmp_path)
    api.import_weights(STUDY, "main", "mine", weights_file(lab), decided="same-close", lab=lab)
    api.import_curves(STUDY, "main", "mine", curve_file(lab), replace="Their own curve.", lab=lab)
    assert [(run.key.variant, run.source) for run in api.runs(STUDY, lab)] == [("", "curve")]
    assert len(list(lab.glob("evidence/*/main/mine/replaced-1/*"))) == 3


def test_a_seed_cannot_be_replaced_by_a_copy_of_another(tmp_path):
    lab = importing_lab(tmp_path, "seeds = 2")
    files = [weights_file(lab, "seed0.csv"), weights_file(lab, "seed1.csv", 0.2)]
    api.import_weights(STUDY, "main", "mine", *files, decided="same-close", lab=lab)
    shutil.copy(*files)
    with pytest.raises(BadInput, match="A copy is not another seed"):
        api.import_weights(STUDY, "main", "mine", files[1], decided="same-close", replace="Better.", lab=lab)


def test_weights_in_percent_are_the_same_weights(tmp_path):
    lab = importing_lab(tmp_path, "seeds = 2")
    weights = pd.read_csv(first := weights_file(lab, "seed0.csv", 0.333), index_col=0)
    weights.assign(cash=1 - weights.sum(axis=1)).map("{:.1%}".format).to_csv(second := lab / "seed1.csv")
    with pytest.raises(BadInput, match="A copy is not another seed"):
        api.import_weights(STUDY, "main", "mine", first, second, decided="same-close", lab=lab)


def test_only_a_single_seed_can_be_declared_a_strategys_one_run(tmp_path):
    one = importing_lab(tmp_path / "one", "seeds = 2")
    api.import_weights(STUDY, "main", "mine", weights_file(one), decided="same-close", lab=one)
    two = shutil.copytree(one, tmp_path / "two")
    api.import_weights(STUDY, "main", "mine", weights_file(two, size=0.2), decided="same-close", lab=two)
    for lab in (one, two):
        edit(plan_of(lab), "seeds = 2", "deterministic = true")
    with pytest.raises(BadInput, match="has 2 seeds stored"):
        api.register(STUDY, "It has no randomness.", two)
    api.register(STUDY, "It has no randomness.", one)
    api.import_weights(
        STUDY, "main", "mine", weights_file(one), decided="same-close", replace="Anew.", lab=one
    )
    assert len([run for run in api.runs(STUDY, one) if not run.key.variant]) == 1


def test_messages_name_an_added_table_a_misspelt_ticker_and_every_blank(tmp_path):
    lab = importing_lab(tmp_path)
    weights = pd.read_csv(weights_file(lab), index_col=0)
    weights.rename(columns={weights.columns[0]: weights.columns[0] + "x"}).to_csv(lab / "weights.csv")
    with pytest.raises(BadInput, match=f"Did you mean '{weights.columns[0]}'"):
        api.import_weights(STUDY, "main", "mine", lab / "weights.csv", decided="same-close", lab=lab)
    edit(plan_of(lab), "mine = {", "trend = {}\nmine = {")
    assert "strategies.trend was added." in command(lab, "register", STUDY).err
    succeed(lab, "new", "other")
    assert "claims[0].statement" in command(lab, "register", "other").err


def test_an_imported_curve_cannot_pass_for_a_run_of_the_engine(tmp_path):
    lab = importing_lab(tmp_path)
    api.import_curves(STUDY, "main", "mine", curve_file(lab), lab=lab)
    edit(plan_of(lab), 'kind = "imported"', 'kind = "trend"')
    with pytest.raises(BadInput, match="has been imported"):
        api.register(STUDY, "It is a trend rule.", lab)


def test_a_seed_that_was_set_aside_cannot_be_amended_away(lab):
    Study.open(Lab(lab), STUDY).add(
        [], "Interrupted.", [RunKey("main", "a2c", 4, v) for v in ("", "untrained")]
    )
    edit(plan_of(lab), "seeds = 5", "seeds = 4")
    with pytest.raises(BadInput, match="cannot be dropped"):
        api.register(STUDY, "It did badly.", lab)


def test_a_run_whose_setup_was_amended_away_meanwhile_is_not_stored(tmp_path):
    planted_lab(tmp_path, CLAIMS, 'mine = { kind = "trend" }', extra := '[setups.other]\ninherits = "main"')
    api.register(STUDY, lab=tmp_path)
    edit(plan_of(tmp_path), extra, "")
    api.register(STUDY, "One is enough.", tmp_path)
    with pytest.raises(BadInput, match="amended meanwhile"):
        Study.open(Lab(tmp_path), STUDY).add([Run(RunKey("other", "mine"), "run", 1, "diverged")])
    Study.open(Lab(tmp_path), STUDY).add([Run(RunKey("main", "mine"), "run", 1, "diverged")])
    assert len(api.runs(STUDY, tmp_path)) == 1


@pytest.mark.parametrize(
    ("old", "new", "label"), [("Theirs", "Their curves", "preregistered"), ("= 200", "= 300", "post-hoc")]
)
def test_only_a_real_amendment_makes_a_forward_test_post_hoc(tmp_path, monkeypatch, old, new, label):
    write_study(tmp_path, CLAIMS, IMPORTED)
    with monkeypatch.context() as patch:
        patch.setattr("retest.workflow.register.now", lambda: f"{day(398)}T12:00:00Z")
        api.register(STUDY, lab=tmp_path)
    edit(plan_of(tmp_path), old, new)
    api.register(STUDY, "Years later.", tmp_path)
    api.import_curves(STUDY, "main", "mine", curve_file(tmp_path), lab=tmp_path)
    assert Study.open(Lab(tmp_path), STUDY).evidence.labels == {"main": label}


@pytest.mark.parametrize(
    ("stamps", "answer"),
    [((False, True), False), ((None, True), False), ((True, None), True), ((None, None), None)],
)
def test_replacing_runs_does_not_change_whether_the_registration_came_first(
    tmp_path, monkeypatch, stamps, answer
):
    write_study(tmp_path, CLAIMS, IMPORTED)
    api.register(STUDY, lab=tmp_path)
    for second, committed in enumerate(stamps):
        monkeypatch.setattr(store.git, "is_committed", lambda _, committed=committed: committed)
        monkeypatch.setattr(store, "now", lambda second=second: f"2030-01-01T00:00:0{second}Z")
        Study.open(Lab(tmp_path), STUDY).add([Run(RunKey("main", "mine", 0), "metrics", 1)], "Again.")
    assert Study.open(Lab(tmp_path), STUDY).evidence.provenance["committed_before_evidence"] == {
        "main": answer
    }


def test_a_strategy_named_like_a_file_is_not_taken_for_one(tmp_path):
    write_study(tmp_path, CLAIMS, IMPORTED)
    api.register(STUDY, lab=tmp_path)
    api.import_curves(STUDY, "main", "agent.json", curve_file(tmp_path), lab=tmp_path)
    assert len(api.runs(STUDY, tmp_path)) == 1


def test_a_risk_free_series_applies_to_imported_curves(tmp_path):
    planted_lab(tmp_path, CLAIMS, 'mine = { kind = "imported", deterministic = true }')
    pd.DataFrame({"date": map(day, range(600)), "rate": 5.0}).to_csv(tmp_path / "rates.csv", index=False)
    api.add_data("rates", tmp_path / "rates.csv", lab=tmp_path)
    edit(
        plan_of(tmp_path),
        "test = [",
        'risk_free = { data = "rates", column = "rate", scale = 0.01 }\ntest = [',
    )
    api.register(STUDY, lab=tmp_path)
    api.run(STUDY, jobs=1, lab=tmp_path)
    api.import_curves(STUDY, "main", "mine", curve_file(tmp_path), lab=tmp_path)
    excess = pd.read_csv(tmp_path / "curve.csv")["equity"].pct_change() - (1.05 ** (1 / 252) - 1)
    sharpe = api.analyze(STUDY, tmp_path)["setups"]["main"]["strategies"]["mine"]["metrics"]["sharpe"]["mean"]
    assert sharpe == pytest.approx(excess.mean() / excess.std() * 252**0.5)


def test_another_torch_version_is_reported_and_is_no_tampering(lab):
    before = api.analyze(STUDY, lab)
    (run,) = (run for run in api.runs(STUDY, lab) if run.key[1:4] == ("a2c", 0, ""))
    record = run.record.model_copy(update={"versions": run.record.versions | {"torch": "1.13.1"}})
    Study.open(Lab(lab), STUDY).add([replace(run, record=record)], "Made on another machine.")
    after = api.analyze(STUDY, lab)
    assert after["claims"] == before["claims"]
    assert after["provenance"]["versions"]["torch"] == ["1.13.1", run.record["versions"]["torch"]]
    assert "1.13.1" in (lab / "reports" / STUDY / "report.html").read_text(encoding="utf-8")
    assert api.verify(lab=lab) == []


def test_a_page_cannot_outlive_its_evidence_and_summary(lab):
    shutil.rmtree(lab / "evidence")
    shutil.rmtree(lab / "reports" / STUDY / "evidence")
    assert any("summary.json is missing" in problem for problem in api.verify(lab=lab))


def test_a_table_that_the_evidence_does_not_give_is_named_and_removed(lab):
    (table := lab / "reports" / STUDY / "tables" / "tests-gone.tex").write_text("1.99")
    assert all(TABLE_NAMES.fullmatch(path.name) for path in table.parent.iterdir())
    (mine := table.with_name("mine.csv")).write_text("1.99")
    assert "tests-gone.tex" in api.verify(lab=lab)[0]
    api.analyze(STUDY, lab)
    assert (table.exists(), mine.exists(), list(api.verify(lab=lab))) == (False, True, [])


def forge(lab, file, change):
    """Change the registration or the log's only batch, and make its hash fit."""
    (path,) = lab.glob(f"*/{STUDY}/{file}")
    content = json.loads(path.read_bytes())
    if "registrations" in content:
        record = content["registrations"][0]
        del record["sha256"]
        change(record)
        record.update(sealed(record))
    else:
        change(content)
        path.unlink()
        path = path.with_name(f"{path.name[:16]}-{text_hash(json.dumps(content).encode())[:16]}.json")
    path.write_text(json.dumps(content))


@pytest.fixture
def one_run(tmp_path):
    write_study(tmp_path, CLAIMS, IMPORTED)
    api.register(STUDY, lab=tmp_path)
    api.import_curves(STUDY, "main", "mine", curve_file(tmp_path), lab=tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"registration": 7},
        {"equity": [1.0]},
        {"equity": "rising"},
        {"first_day": "soon"},
        {"checks": {"flags": 3}},
        {"record": {"versions": ["1"]}},
        {"record": {"trials": 2**65}},
        {"weights": {"assets": ["A"], "rows": [10**6], "values": [[1]]}},
    ],
    ids=str,
)
def test_a_malformed_run_with_the_right_hash_is_named(one_run, change):
    path = one_run / "evidence" / STUDY / SEED_0
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    forge(one_run, "_log/*", lambda batch: batch["runs"][SEED_0].update(sha256=text_hash(path.read_bytes())))
    assert SEED_0 in api.verify(lab=one_run)[0]


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("_log/*", lambda batch: batch.pop("time")),
        ("_log/*", lambda batch: batch["runs"][SEED_0].update(seed=[0])),
        ("_log/*", lambda batch: batch["runs"][SEED_0].update(setup="gone")),
        ("_log/*", lambda batch: batch.update(set_aside={"x": {"file": "y", "sha256": "", "batches": []}})),
        ("registration.json", lambda entry: entry.pop("plan")),
        ("registration.json", lambda entry: entry.update(data=[])),
    ],
)
def test_a_malformed_record_with_the_right_hash_is_named(one_run, file, change):
    forge(one_run, file, change)
    for step in ("analyze", "status", "run"):
        result = command(one_run, step, STUDY)
        assert result.code == 1
        assert (f"evidence/{STUDY}" if "_log" in file else file) in result.err + result.out


def test_links_that_form_a_loop_give_no_traceback(tmp_path):
    write_study(tmp_path, CLAIMS, IMPORTED)
    succeed(tmp_path, "register", STUDY)
    (tmp_path / "reports").symlink_to("reports")
    assert command(tmp_path, "analyze", STUDY).code == 1
