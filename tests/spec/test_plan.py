import copy

import pytest

from retest.errors import BadInput
from retest.spec.claims import claims_from
from retest.spec.resolving import plan_from

CLAIM = {"id": "edge", "kind": "beats", "strategy": "ppo", "versus": "equal-weight", "metric": "sharpe"}
CLAIMS = {"format": 1, "paper": {"title": "T"}, "claims": [{**CLAIM, "statement": "S", "source": "p. 1"}]}
MAIN = {
    "prices": "p",
    "train": ["2010-01-01", "2018-12-31"],
    "test": ["2019-01-01", "2020-12-31"],
    "execution": {"fee": 0.002},
    "strategies": {"ppo": {"seeds": 3, "settings": {"gamma": 0.9}}, "a2c": {}},
}


def resolved(**setups):
    raw = {"format": 1, "primary": "main", "setups": {"main": copy.deepcopy(MAIN), **setups}}
    return plan_from(raw, claims_from(CLAIMS))


def test_defaults_are_written_out():
    plan = resolved().to_json()
    main = plan["setups"]["main"]
    assert (plan["rule"], plan["alpha"], plan["resamples"]) == ("calibrated", 0.05, 2000)
    assert (main["execution"]["fill"], main["execution"]["fee"]) == ("next-open", 0.002)
    assert main["strategies"]["ppo"]["seeds"] == [0, 1, 2]
    assert main["strategies"]["ppo"]["settings"]["n_steps"] == 2048
    assert main["strategies"]["ppo"]["controls"] == ["untrained"]
    assert main["baselines"] == ["equal-weight"]
    assert main["strategies"]["equal-weight"]["deterministic"]


def test_an_heir_changes_only_what_it_names():
    heir = {
        "inherits": "main",
        "without": ["strategies.a2c"],
        "strategies": {"ppo": {"settings": {"steps": 7}}},
    }
    setups = resolved(heir=heir).to_json()["setups"]
    expected = copy.deepcopy(setups["main"]) | {"title": "heir"}
    del expected["strategies"]["a2c"]
    expected["strategies"]["ppo"]["settings"]["steps"] = 7
    assert setups["heir"] == expected


@pytest.mark.parametrize(
    "keys",
    [
        {"execution": {"fee": 0.01}},
        {"features": ["rsi_14"]},
        {"strategies": {"ppo": {"execution": {"fee": 0}}}},
    ],
)
def test_engine_keys_are_refused_where_nothing_is_traded(keys):
    with pytest.raises(BadInput, match="no effect on imported curves"):
        resolved(theirs={"source": "imported", **keys})


def test_an_imported_setup_is_told_why_it_needs_a_test_window():
    with pytest.raises(BadInput, match="need both `prices` and `test`"):
        resolved(theirs={"source": "imported", "prices": "p", "baselines": ["equal-weight"]})


def test_too_many_runs_are_refused_at_the_first_setup_past_the_limit():
    large = {**MAIN, "strategies": {f"s{n}": {"kind": "ppo", "seeds": 1000} for n in range(199)}}
    with pytest.raises(BadInput, match=r"setups\.first: .* limit of 20,000 runs"):
        resolved(first=large, **{f"heir{n}": {"inherits": "first"} for n in range(98)})


def test_a_setup_may_be_called_parameters():
    assert "other" in resolved(parameters={**MAIN, "prices": "other"}).data


def test_one_run_does_not_make_a_strategy_deterministic():
    setup = resolved(theirs={"source": "imported", "baselines": ["dji"]}).setups["theirs"]
    assert [setup.strategy(name).deterministic for name in ("dji", "momentum", "ppo")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("heir", "message"),
    [
        ({"inherits": "mian"}, "Did you mean 'main'"),
        ({"inherits": "heir"}, "circle"),
        ({"without": ["strategies.sac"]}, "not among the keys"),
        ({"execution": {"fees": 0.1}}, "setups.heir.execution: unknown key 'fees'. Did you mean 'fee'"),
        ({"strategies": {"ppo": {"settings": {"gama": 1}}}}, "Did you mean 'gamma'"),
        ({"strategies": {"ppo": {"seeds": 5.0}}}, "5.0 should be a whole number"),
        ({"strategies": {"ppo": {"deterministic": True}}}, "training is random"),
        ({"strategies": {"agent": {}}}, "add its `kind`"),
        ({"strategies": {"PPO": {"kind": "ppo"}}}, "differ only in case"),
        ({"strategies": {"../x": {"kind": "cash"}}}, "cannot be used as a name"),
        ({"test": ["2018-06-01", "2020-12-31"]}, "in_sample"),
        ({"test": ["2021-01-01", "2020-12-31"]}, "not after its start"),
        ({"test": ["01/02/2019", "2020-12-31"]}, "not a date"),
        ({"test": ["20190102", "2020-12-31"]}, "not a date"),
        ({"risk_free": 5}, "maximum of 1"),
        ({"not_comparable": {"pop": "why"}}, "Did you mean 'ppo'"),
        ({"strategies": {"trend": {"extra_features": ["rsi_14"]}}}, "reads no features"),
        ({"without": ["strategies.a2c"], "strategies": {"A2C": {"kind": "a2c"}}}, "differ only in case"),
        ({"baselines": ["ppo"]}, "Take it out of `baselines`"),
    ],
)
def test_a_faulty_setup_is_explained(heir, message):
    with pytest.raises(BadInput, match=message):
        resolved(heir={"inherits": "main", **heir})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": "Sharp"}, "Did you mean 'sharpe'"),
        ({"kind": "reaches"}, "needs 'printed'"),
        ({"printed": 1.38}, "text in quotes"),
        ({"printed": "high"}, "not one printed number"),
        ({"margin": 0.1}, "no meaning in a beats claim"),
        ({"versus": "ppo"}, "with itself"),
        ({"best_of": 3, "mean_of": 2}, "either the best or the mean"),
    ],
)
def test_a_faulty_claim_is_explained(change, message):
    with pytest.raises(BadInput, match=message):
        claims_from({**CLAIMS, "claims": [CLAIMS["claims"][0] | change]})


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize(
    ("environment", "strategy", "kept"), [("weights", "ppo", (5, 0.9, 3)), ("shares", "sac", (1, 0.99, 10))]
)
def test_another_kind_starts_afresh_whether_or_not_the_parent_states_its_own(
    stated, environment, strategy, kept
):
    parent = copy.deepcopy(MAIN) | {"environment": {"window": 5}}
    if stated:
        parent["environment"]["kind"], parent["strategies"]["ppo"]["kind"] = "weights", "ppo"
    changes = {"environment": {"kind": environment}, "strategies": {"ppo": {"kind": strategy}}}
    setups = resolved(
        heir={"inherits": "parent", **changes}, parent=parent, parted=parent | {"parts": {"own": changes}}
    ).setups
    for setup in (setups["heir"], setups["parted"].in_part("own")):
        agent = setup.strategies["ppo"]
        assert (setup.environment.window, agent.settings.gamma, len(agent.seeds)) == kept


def test_a_fault_in_a_parent_that_comes_later_is_named_there():
    with pytest.raises(BadInput, match=r"setups\.parent\.strategies\.ppo\.kind"):
        resolved(heir={"inherits": "parent"}, parent=MAIN | {"strategies": {"ppo": {"kind": "pop"}}})
