"""Which amendments leave a run valid, and a setup preregistered."""

import shutil

import numpy as np
import pandas as pd
import pytest

from retest import api
from retest.base.files import text_hash
from retest.base.lab import Lab
from retest.errors import BadInput
from retest.records.run import Run, RunKey
from retest.records.staleness import Staleness
from retest.records.study import Study
from retest.runner.policy_keys import _training_hash
from retest.spec.resolving import setup_from
from support.first_release import DAYS, DICE, add_prices, walk
from support.pipeline import STUDY, claim, edit, plan_of, write_study

PLAN = f"""format = 1
primary = "main"
[setups.main]
prices = "prices"
tickers = ["AAA", "BBB"]
test = [{DAYS[100]:%F}, {DAYS[159]:%F}]
execution = {{ fill = "close" }}
strategies.trend = {{ settings = {{ lookback = 20 }} }}
strategies.dice = {{ kind = "custom", seeds = 2, settings = {{ class = "dice:Dice" }} }}
[setups.each]
inherits = "main"
parts = ["AAA", "BBB"]
"""
READING = """[readings.fee]
question = "What was the fee?"
ours = "0.1%"
answers.none = { test_execution = { fee = 0 } }
"""


def opened(lab):
    return Study.open(Lab(lab), STUDY)


def fill(lab):
    """Store a stand-in for each missing run."""
    study, curve = opened(lab), {"dates": DAYS[99:160].to_numpy("datetime64[D]"), "equity": np.ones(61)}
    code = {"dice": {"code_sha256": {"dice": text_hash(DICE.encode())}}}
    number = study.registration.number
    study.add([Run(key, "run", number, record=code.get(key.strategy, {}), **curve) for key in study.missing])


@pytest.fixture
def lab(tmp_path):
    write_study(tmp_path, [claim("c", "beats", strategy="trend", versus="equal-weight")], PLAN)
    (tmp_path / "dice.py").write_text(DICE)
    add_prices(tmp_path)
    api.register(STUDY, lab=tmp_path)
    fill(tmp_path)
    return tmp_path


def amended(lab, old="", new=""):
    edit(plan_of(lab), old, new) if old else plan_of(lab).write_text(plan_of(lab).read_text() + new)
    api.register(STUDY, "A reason.", lab)
    return opened(lab)


def test_a_reading_is_an_amendment_that_adds_runs_and_spoils_none(lab):
    study = amended(lab, new=READING)
    assert not study.stale
    assert [key.setup for key in study.missing] == ["main+fee-none"] * 4
    assert study.evidence.labels == {"main": "amended", "each": "preregistered", "main+fee-none": "amended"}
    (amendment,) = study.evidence.provenance.amendments
    assert ([change.field for change in amendment.changes], amendment.evidence_existed) == (
        ["readings.fee"],
        {"main": True},
    )
    tallies = {
        (tally.setup, tally.strategy): (tally.stored, tally.missing)
        for tally in api.status(STUDY, lab).tallies
    }
    assert (len(tallies), tallies["main", "dice"], tallies["each", "dice"]) == (6, (2, 2), (4, 0))

    fill(lab)
    assert {key.setup for key in amended(lab, "fee = 0 }", "fee = 0.01 }").stale} == {"main+fee-none"}
    with pytest.raises(BadInput, match="cannot be dropped"):
        amended(lab, "answers.none", "answers.other")


def test_marking_a_headline_is_an_amendment_that_spoils_no_run(lab):
    edit(lab / "claims" / STUDY / "claims.json", '"kind"', '"headline": true, "kind"')
    study = amended(lab)
    assert (study.stale, set(study.evidence.labels.values())) == (set(), {"amended"})
    assert study.evidence.provenance.amendments[0].changes[0].field == "claims.c.headline"


def test_parts_are_run_changed_and_added_one_by_one(lab):
    parts = 'parts = { AAA.tickers = ["AAA"], BBB.tickers = ["BBB", "CCC"], CCC.tickers = ["CCC"] }'
    study = amended(lab, 'parts = ["AAA", "BBB"]', parts)
    assert [{key.part for key in keys} for keys in (study.stale, study.missing)] == [{"BBB"}, {"CCC"}]
    assert study.evidence.labels == {"main": "preregistered", "each": "amended"}


def test_a_strategys_setting_spoils_its_own_runs_only(lab):
    assert {key.strategy for key in amended(lab, "lookback = 20", "lookback = 30").stale} == {"trend"}


def test_appended_days_and_tickers_spoil_nothing(lab):
    add_prices(lab, len(DAYS), ("AAA", "BBB", "CCC", "DDD"))
    study = amended(lab)
    assert (study.stale, set(study.evidence.labels.values())) == (set(), {"preregistered"})


def correct(lab, ticker):
    closes = {name: walk("other" if name == ticker else name, DAYS[:160]) for name in ("AAA", "BBB", "CCC")}
    api.add_data("prices", pd.concat(closes, names=["ticker"]).rename("close").reset_index(), lab=lab)


def test_a_corrected_ticker_spoils_the_runs_that_read_it(lab):
    correct(lab, "BBB")
    assert {(key.setup, key.part) for key in amended(lab).stale} == {("main", ""), ("each", "BBB")}


def test_other_code_spoils_its_runs_and_absent_code_does_not(lab):
    edit(lab / "dice.py", "// 7", "// 5")
    assert {(key.strategy, why) for key, why in opened(lab).why_stale.items()} == {("dice", Staleness.CODE)}
    assert "made by code that has changed" in api.status(STUDY, lab).state
    (lab / "dice.py").unlink()
    assert not opened(lab).stale


def test_a_corrected_substitute_spoils_the_runs_that_traded_it(lab):
    amended(lab, new='[setups.swapped]\ninherits = "main"\ntest_substitutes.BBB.ticker = "CCC"\n')
    fill(lab)
    correct(lab, "CCC")
    assert {key.setup for key in amended(lab).stale} == {"swapped"}


def test_status_asks_for_imported_decisions_until_each_reading_has_them(lab):
    amended(
        lab,
        "strategies.trend",
        'strategies.llm = { kind = "imported", deterministic = true }\nstrategies.trend',
    )
    signals = pd.DataFrame({"AAA": "buy", "BBB": "sell"}, DAYS[99:160])
    api.import_signals(STUDY, "main", "llm", signals, decided="same-close", lab=lab)
    amended(lab, new=READING)
    fill(lab)
    step = f"retest import {STUDY} --setup main --strategy llm --signals FILE --decided WHEN"
    assert api.status(STUDY, lab).next_step == step
    api.import_signals(STUDY, "main", "llm", signals, decided="same-close", lab=lab)
    assert "reading" not in api.status(STUDY, lab).state
    amended(lab, "fee = 0 }", "fee = 0.01 }")
    assert opened(lab).renewal(RunKey("main+fee-none", "llm")) == f'{step} --replace "WHY"'


def test_periods_a_year_that_contradict_the_dates_need_a_reason(lab):
    with pytest.raises(BadInput, match="periods_per_year_reason"):
        amended(lab, "[setups.main]", "[setups.main]\nperiods_per_year = 12")
    study = amended(lab, "= 12", '= 12\nperiods_per_year_reason = "The paper did so."')
    assert study.stale == study.stored


def test_a_program_reads_every_ticker_of_a_data_set_that_it_is_handed(lab):
    (lab / "authors").mkdir()
    (lab / "authors" / "run.py").write_text("")
    settings = 'settings = { folder = "authors", run = ["run.py", "{data.prices}"] }'
    amended(lab, new=f'strategies.theirs = {{ kind = "command", deterministic = true, {settings} }}\n')
    fill(lab)
    correct(lab, "CCC")
    study = amended(lab)
    assert {key.strategy for key in study.stale} == {"theirs"}
    setup = study.protocol.plan.setups["each"].in_part("AAA")
    assert len({_training_hash(each, setup, "theirs") for each in study.history[-2:]}) == 2


@pytest.mark.parametrize(("from_a_folder", "stale"), [(False, set()), (True, {"dice"})])
def test_another_version_of_a_published_library_spoils_no_run(lab, monkeypatch, from_a_folder, stale):
    about = lab / "site-packages" / "dice-2.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Name: dice\nVersion: 2.0\n")
    (about / "RECORD").write_text("dice.py,,\n")
    if from_a_folder:
        (about / "direct_url.json").write_text('{"url": "file:///dice", "dir_info": {}}')
    edit((lab / "dice.py").rename(about.with_name("dice.py")), "// 7", "// 5")
    monkeypatch.syspath_prepend(about.parent)
    assert {key.strategy for key in opened(lab).stale} == stale


def test_status_and_audit_write_nothing(lab):
    amended(lab, new=READING)
    shutil.rmtree(lab / ".retest")
    assert "retest data add" in api.status(STUDY, lab).next_step
    api.audit(STUDY, lab=lab)
    assert not (lab / ".retest").exists()


def test_one_feature_and_all_features_are_not_the_same_ranker(lab):
    def forest(share):
        own = {
            "estimator": "RandomForestRegressor",
            "parameters": {"max_features": share},
            "rule": {"top": 1},
        }
        windows = {"train": ["2010-01-01", "2010-12-31"], "test": ["2011-01-01", "2011-12-31"]}
        setup = setup_from({"prices": "prices", "strategies": {"ranker": {"settings": own}}, **windows})
        return _training_hash(opened(lab).registration, setup, "ranker")

    assert forest(1) != forest(1.0)


def test_a_count_that_becomes_a_share_is_an_amendment_that_spoils_its_runs(lab):
    (lab / "some.py").write_text(
        "from dice import Dice\nclass Some(Dice):\n    def __init__(self, seed, n): super().__init__(seed)\n"
    )
    settings = 'settings = { class = "some:Some", parameters = { n = 1 } }'
    plan_of(lab).write_text(f'{PLAN}strategies.some = {{ kind = "custom", seeds = 1, {settings} }}\n')
    shutil.rmtree(lab / "evidence")
    (lab / "claims" / STUDY / "registration.json").unlink()
    api.register(STUDY, lab=lab)
    fill(lab)
    study = amended(lab, "n = 1 ", "n = 1.0 ")
    assert {key.strategy for key in study.stale} == {"some"}
    assert study.evidence.labels == {"main": "preregistered", "each": "amended"}
    (amendment,) = study.evidence.provenance.amendments
    field = "setups.each.strategies.some.settings.parameters.n"
    assert ([change.field for change in amendment.changes], amendment.beyond_prose) == ([field], (field,))


def test_data_that_only_a_reading_reads_amends_its_setup(lab):
    plan_of(lab).write_text(PLAN + READING.replace("test_execution = { fee = 0 }", 'tickers = ["CCC"]'))
    shutil.rmtree(lab / "evidence")
    (lab / "claims" / STUDY / "registration.json").unlink()
    api.register(STUDY, lab=lab)
    opened(lab).add([Run(RunKey("main+fee-none", "trend"), "run", 1, failure="It diverged.")])
    correct(lab, "CCC")
    evidence = amended(lab).evidence
    assert (evidence.labels["main"], evidence.labels["each"]) == ("amended", "preregistered")
    assert evidence.provenance.amendments[0].evidence_existed == {"main": True}


def test_a_handle_takes_in_runs_of_an_amendment_that_it_has_not_seen(lab):
    earlier = opened(lab)
    amended(lab, "seeds = 2", "seeds = 3")
    fill(lab)
    earlier.add([])
    assert (earlier.stale, earlier.stored) == (set(), opened(lab).stored)


@pytest.mark.parametrize(
    ("kind", "settings", "policies"),
    [
        ("a2c", {}, 1),
        ("a2c", {"selection": {"checkpoints": 2, "metric": "total_return"}}, 1),
        ("lstm", {}, 1),
        ("a2c", {"selection": {"checkpoints": 2}}, 2),
        ("lstm", {"tuning": {"space": {"window": [2, 3]}}}, 2),
    ],
)
def test_two_risk_free_rates_share_a_policy_unless_they_help_to_choose_it(lab, kind, settings, policies):
    plan = {
        "prices": "prices",
        "train": ["2010-01-01", "2010-12-31"],
        "test": ["2011-01-01", "2011-12-31"],
        "strategies": {kind: {"settings": settings}},
    }
    setups, registration = (
        [setup_from(plan | {"risk_free": rate}) for rate in (0, 0.05)],
        opened(lab).registration,
    )
    assert len({_training_hash(registration, setup, kind) for setup in setups}) == policies


@pytest.mark.parametrize("place", ["parts", "readings"])
@pytest.mark.parametrize(
    ("keys", "label"),
    [
        ('title = "First"', "preregistered"),
        ('strategies.trend.title = "Trend"', "preregistered"),
        ('without = ["strategies.dice.title"]', "preregistered"),
        ('periods_per_year_reason = "The paper did so."', "preregistered"),
        ('strategies.dice.settings.parameters.title = "Trend"', "amended"),
    ],
)
def test_prose_in_a_part_or_an_answer_amends_no_setup(lab, place, keys, label):
    table = (
        "[setups.main.parts.one]"
        if place == "parts"
        else READING.split("answers")[0] + "[readings.fee.answers.one]"
    )
    plan = PLAN.split("[setups.each]")[0].replace("seeds = 2", 'seeds = 2, title = "Dice"')
    plan_of(lab).write_text(f"{plan}periods_per_year = 252\n{table}\nexecution.fee = 0\n")
    shutil.rmtree(lab / "evidence")
    (lab / "claims" / STUDY / "registration.json").unlink()
    api.register(STUDY, lab=lab)
    fill(lab)
    evidence = amended(lab, new=keys).evidence
    assert evidence.labels["main"] == label
    assert bool(evidence.provenance.amendments[0].beyond_prose) == (label == "amended")
