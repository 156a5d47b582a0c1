from collections import Counter

import pytest

from retest.errors import BadInput
from retest.spec.claims import claims_from
from retest.spec.model import Effect
from retest.spec.plan import Plan
from retest.spec.resolving import plan_from

CLAIM = {"id": "edge", "kind": "beats", "strategy": "ppo", "versus": "equal-weight", "metric": "sharpe"}
MAIN = {
    "prices": "p",
    "train": ["2010-01-01", "2018-12-31"],
    "test": ["2019-01-01", "2020-12-31"],
    "strategies": {"ppo": {"seeds": 3}, "a2c": {"seeds": 2}},
}


def question(**answers):
    return {"question": "Which?", "ours": "ours", "answers": answers}


FEE = question(none={"title": "no fee", "test_execution": {"fee": 0}}, high={"test_execution": {"fee": 0.01}})
BOUND = question(one={"environment": {"logit_bound": 1}})


def plan(main=None, claim=None, **keys):
    claims = [{**CLAIM, "statement": "S", "source": "p. 1", **(claim or {})}]
    raw = {"format": 1, "setups": {"main": MAIN | (main or {})}, **keys}
    return plan_from(raw, claims_from({"format": 1, "paper": {"title": "T"}, "claims": claims}))


def test_each_answer_is_tried_alone_and_has_no_column():
    found = plan(readings={"fee": FEE, "bound": BOUND})
    assert list(found.readings_of("main")) == ["main", "main+fee-none", "main+fee-high", "main+bound-one"]
    assert list(found.columns) == list(found.to_json()["setups"]) == ["main"]
    assert Plan.model_validate(found.to_json()) == found
    free = found.setups["main+fee-none"]
    assert (free.title, free.test_execution, free.strategy("ppo").controls) == ("no fee", {"fee": 0}, ())


def test_only_an_answer_that_acts_in_training_changes_what_is_trained():
    setups = plan(readings={"fee": FEE, "bound": BOUND}).setups
    own = setups["main"].determining(Effect.TRAINING)
    assert [name for name in setups if setups[name].determining(Effect.TRAINING) != own] == ["main+bound-one"]


def test_a_grid_keeps_the_readings_that_were_tried_one_at_a_time():
    alone, grid = (
        plan(readings={"fee": FEE, "bound": BOUND}, reading_design=d) for d in ("one-at-a-time", "grid")
    )
    assert len(grid.setups) == 6
    assert all(grid.setups[name] == setup for name, setup in alone.setups.items())
    both = grid.setups["main+bound-one+fee-none"]
    assert (both.environment.logit_bound, both.test_execution) == (1, {"fee": 0})


@pytest.mark.parametrize("size", [6, 12, 30])
def test_a_sample_of_the_grid_uses_each_answer_about_equally_often(size):
    keys = ("fee", "slippage", "borrow_fee", "financing_rate")
    readings = {
        key: question(**{f"a{n}": {"test_execution": {key: n / 100}} for n in (1, 2)}) for key in keys
    }
    setups = plan(readings=readings, reading_design=size).setups.values()
    assert len(setups) == size
    for key in keys:
        uses = Counter(setup.reading and setup.reading.answers.get(key) for setup in setups).values()
        assert len(uses) == 3
        assert max(uses) - min(uses) <= 1


def test_a_reading_may_run_only_some_strategies_again():
    setups = plan(readings={"bound": BOUND | {"strategies": ["ppo"]}}).setups
    assert list(setups["main+bound-one"].strategies) == ["ppo", "equal-weight"]


def test_a_reading_brings_its_data():
    assert set(plan(readings={"vendor": question(other={"prices": "q"})}).data) == {"p", "q"}


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        (question(a={"execution": {"fees": 0}}), r"readings.x.answers.a.execution: unknown key 'fees'"),
        (question(a={"execution": {"fee": 0.001}}), "changes nothing"),
        (question(a={"test_execution": {"fee": 0.001}}), "changes nothing"),
        (question(a={"level": "L3"}), "Make it a setup of its own"),
        (question(a={"test": ["2018-01-01", "2020-12-31"]}), "in_sample"),
        (question(a={"strategies": {"sac": {}}}), "not added or dropped"),
        (question(a={"without": ["universe"]}), "not among the keys"),
        (BOUND | {"strategies": ["pop"]}, "Did you mean 'ppo'"),
        (BOUND | {"setups": ["mian"]}, "Did you mean 'main'"),
        ({"question": "Which?", "answers": BOUND["answers"]}, "add the key 'ours'"),
    ],
)
def test_a_faulty_reading_is_explained(reading, message):
    with pytest.raises(BadInput, match=message):
        plan(readings={"x": reading})


def test_a_grid_past_the_limit_is_refused_before_it_is_made():
    readings = {f"q{n}": question(a={"test_execution": {"exit_after": 10 + n}}) for n in range(40)}
    with pytest.raises(BadInput, match=r"1,099,511,627,776 readings; the limit is 1,000"):
        plan(readings=readings, reading_design="grid")


def test_two_questions_may_not_answer_the_same_key_in_one_reading():
    with pytest.raises(BadInput, match=r"both change test_execution\.fee"):
        plan(readings={"fee": FEE, "again": FEE}, reading_design="grid")


def test_a_list_of_parts_is_one_ticker_each():
    setup = plan({"parts": ["AAA", "BBB"]}, {"part": "BBB"}).setups["main"]
    assert (setup.in_part("BBB").tickers, setup.in_part("BBB").parts) == (("BBB",), {})


def test_parts_may_each_have_their_window_and_data():
    parts = {"early": {"test": ["2019-01-01", "2019-12-31"]}, "other": {"prices": "q"}}
    found = plan({"parts": parts})
    assert str(found.setups["main"].in_part("early").test[1]) == "2019-12-31"
    assert set(found.data) == {"p", "q"}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (["^DJI"], "cannot be used as a name"),
        (["a", "A"], "differ only in case"),
        ({"a": {"tset": 1}}, "parts.a: unknown key 'tset'. Did you mean 'test'"),
        ({"a": {"test": ["2015-01-01", "2020-12-31"]}}, "in_sample"),
        (["AAA"], "the part 'BBB', which no setup has"),
    ],
)
def test_a_faulty_part_is_explained(parts, message):
    with pytest.raises(BadInput, match=message):
        plan({"parts": parts}, {"part": "BBB"})


def test_imported_curves_have_no_other_reading():
    claims = claims_from({"format": 1, "paper": {"title": "T"}, "claims": []})
    raw = {
        "format": 1,
        "setups": {"main": {"source": "imported"}},
        "readings": {"rate": question(a={"risk_free": 0.02})},
    }
    with pytest.raises(BadInput, match="holds only imported curves"):
        plan_from(raw, claims)


def test_a_reading_that_runs_an_ensemble_again_keeps_its_members():
    best = {"kind": "select", "seeds": 2, "settings": {"among": ["ppo", "a2c"]}}
    main = {"strategies": MAIN["strategies"] | {"best": best, "td3": {}}}
    setups = plan(main, readings={"bound": BOUND | {"strategies": ["best"]}}).setups
    assert list(setups["main+bound-one"].strategies) == ["ppo", "a2c", "best", "equal-weight"]


def test_answers_that_only_together_train_on_the_test_are_refused():
    readings = {
        "train": question(late={"train": ["2010-01-01", "2018-12-31"]}),
        "test": question(early={"test": ["2018-01-01", "2020-12-31"]}),
    }
    main = {"train": ["2010-01-01", "2017-12-31"]}
    assert len(plan(main, readings=readings).setups) == 3
    with pytest.raises(BadInput, match=r"test-early\+train-late.*but the test starts on 2018-01-01"):
        plan(main, readings=readings, reading_design="grid")


@pytest.mark.parametrize(
    ("parts", "answer", "message"),
    [
        (["A", "B"], {"tickers": ["C"]}, "changes nothing"),
        (["A", "B"], {"without": ["parts"]}, "cannot vary"),
        (
            {"A": {"strategies": {"ppo": {"settings": {"n_epochs": 2}}}}},
            {"strategies": {"ppo": {"kind": "sac"}}},
            "answers.other, in the part A.*n_epochs",
        ),
    ],
)
def test_an_answer_that_the_parts_undo_or_contradict_is_refused(parts, answer, message):
    with pytest.raises(BadInput, match=message):
        plan({"parts": parts}, readings={"q": question(other=answer)})


@pytest.mark.parametrize(
    "changes",
    [
        {"strategies": {"a2c": {"settings": {"steps": 50}}, "ppo": {"controls": ["placebo"]}}},
        {"without": ["strategies.a2c.settings.steps"]},
    ],
)
def test_a_part_brings_back_no_strategy_or_control_that_a_reading_leaves_out(changes):
    found = plan({"parts": {"own": changes}}, readings={"bound": BOUND | {"strategies": ["ppo"]}})
    strategies = found.setups["main+bound-one"].in_part("own").strategies
    assert {name: own.controls for name, own in strategies.items()} == {"ppo": (), "equal-weight": ()}
    assert "a2c" in found.setups["main"].in_part("own").strategies


def test_a_reading_keeps_the_members_that_a_part_chooses_among():
    pick = {"kind": "select", "seeds": 2, "settings": {"among": ["ppo", "equal-weight"]}}
    main = {
        "strategies": MAIN["strategies"] | {"pick": pick},
        "parts": {"own": {"strategies": {"pick": {"settings": {"among": ["ppo", "a2c"]}}}}},
    }
    found = plan(main, readings={"bound": BOUND | {"strategies": ["pick"]}})
    assert found.setups["main+bound-one"].in_part("own").strategies["a2c"].seeds == (0, 1)


@pytest.mark.parametrize(
    ("named", "parts", "kept"),
    [
        ("ppo", {}, {"ppo", "a2c", "best"}),
        ("td3", {}, {"td3"}),
        (
            "td3",
            {"own": {"strategies": {"best": {"settings": {"among": ["ppo", "td3"]}}}}},
            {"ppo", "a2c", "td3", "best"},
        ),
    ],
)
def test_a_reading_of_a_member_runs_its_ensemble_again(named, parts, kept):
    best = {"kind": "select", "seeds": 2, "settings": {"among": ["ppo", "a2c", "equal-weight"]}}
    main = {"strategies": MAIN["strategies"] | {"best": best, "td3": {}, "sac": {}}, "parts": parts}
    setups = plan(main, readings={"bound": BOUND | {"strategies": [named]}}).setups
    assert setups["main+bound-one"].strategies.keys() == {*kept, "equal-weight"}


def test_readings_of_two_members_meet_in_their_ensemble():
    best = {"kind": "select", "seeds": 2, "settings": {"among": ["ppo", "a2c"]}}
    readings = {"bound": BOUND | {"strategies": ["ppo"]}, "fee": FEE | {"strategies": ["a2c"]}}
    found = plan(
        {"strategies": MAIN["strategies"] | {"best": best}}, readings=readings, reading_design="grid"
    )
    assert "best" in found.setups["main+bound-one+fee-none"].strategies
