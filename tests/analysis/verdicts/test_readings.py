"""The overall verdict over readings, and what it depends on."""

import numpy as np
import pytest
from scipy import stats

from support.studies import BASELINE, claim, curve_run, make_protocol, market, metrics_run, seeded_runs
from support.verdicts import MARKS, figures, judged

MAIN = {"source": "run", "prices": "p", "strategies": {"ppo": {}}}
MAIN |= {"train": ["2015-01-01", "2018-12-31"], "test": ["2019-01-01", "2019-12-31"]}
LUCK = np.array([-0.1, -0.05, 0.0, 0.05, 0.1] * 2)
FIGURE = claim("figure", "reaches", strategy="ppo", printed="0.80")
COST = claim("cost", "equals", "total_cost", strategy="ppo", printed="70%")
BOUND = {
    "question": "How large may a logit be?",
    "ours": "up to 5",
    "answers": {f"b{n}": {"title": f"up to {n}", "environment": {"logit_bound": n}} for n in (1, 2, 3)},
}
FEE = {"question": "Is there a fee?", "ours": "0.1%", "answers": {"dear": {"execution": {"fee": 0.005}}}}


def study(means, costs=(0.7,) * 4, claims=(FIGURE, COST)):
    """A mean Sharpe ratio and a cost for our reading, and then for each other bound. None has not run."""
    names = ["main", *(f"main+bound-b{n}" for n in (1, 2, 3))]
    runs = [
        run
        for name, mean, cost in zip(names, means, costs, strict=True)
        for run in (figures("ppo", name, sharpe=mean + LUCK, total_cost=cost + LUCK / 10) if mean else [])
    ]
    return judged(list(claims), runs, {"main": MAIN}, readings={"bound": BOUND})


@pytest.mark.parametrize(
    ("means", "expected", "depends"),
    [
        ((0.2, 0.3, 0.2, 0.3), "✗", False),
        ((0.8, 0.9, 0.8, 0.9), "✓", False),
        ((0.8, 0.9, 0.7, 0.65), "✓", True),
        ((0.8, 0.7, 0.7, 0.65), "◐", True),
        ((0.8, 0.8, 0.8, 0.2), "◐", True),
        ((0.2, 0.2, 0.2, 0.65), "?", True),
        ((0.2, 0.2, 0.2, None), "?", False),
    ],
)
def test_the_overall_verdict(means, expected, depends):
    found = study(means)["figure"]
    assert (MARKS[found.verdict], found.depends_on) == (expected, ("bound",) * depends)
    assert list(found.setups) == ["main"] and len(found.readings.curve) == 4
    assert found.short and (BOUND["question"] in found.questions) == depends


def test_a_figure_that_only_one_reading_reaches():
    found = study((0.2, 0.8, 0.3, 0.2))["figure"]
    assert (found.verdict, found.cell.verdict) == ("partly", "does-not-hold")
    assert found.short == (
        "It depends on a choice that the paper leaves open: "
        "with “up to 1” it holds (0.80), and with “up to 5” it does not hold (0.20)."
    )
    assert [(each.answer, each.changes_verdict) for each in found.readings.choices][:2] == [
        ("up to 1", True),
        ("up to 2", False),
    ]
    assert [each.mean for each in found.readings.curve] == pytest.approx([0.2, 0.2, 0.3, 0.8])
    assert found.readings.sd_between_readings == pytest.approx(np.std([0.2, 0.8, 0.3, 0.2], ddof=1))
    assert found.readings.sd_between_seeds == pytest.approx(LUCK.std(ddof=1))


def test_every_answer_that_changes_the_verdict_is_marked():
    found = study((0.8, 0.7, 0.2, 0.9))["figure"]
    marked = {each.answer: each.changes_verdict for each in found.readings.choices}
    assert marked == {"up to 1": True, "up to 2": True, "up to 3": False}


@pytest.mark.parametrize(("last_cost", "says"), [(1.1, True), (0.7, False)])
def test_a_claim_that_holds_says_so_if_every_reading_fails_a_check(last_cost, says):
    found = study((0.8,) * 4, (1.1, 1.1, 1.1, last_cost))["figure"]
    assert found.verdict == "holds" and ("No version of ours passes every check" in found.short) == says


def test_more_seeds_are_advised_if_they_would_decide_under_any_reading():
    beats = claim("gap", "beats", strategy="ppo", versus=BASELINE, printed="0.1")
    runs = [metrics_run(BASELINE, None, name, sharpe=0.5) for name in ("main", "main+fee-dear")]
    runs += figures("ppo", sharpe=0.52 + 2 * LUCK) + figures("ppo", "main+fee-dear", sharpe=0.59 + 2 * LUCK)
    found = judged([beats], runs, {"main": MAIN}, readings={"fee": FEE})["gap"]
    assert found.verdict == "inconclusive" and "would not change" in found.cell.would_change
    # t(0.975, n − 1) × 0.149 / √n first falls below 0.09 at n = 14.
    assert (
        found.would_change
        == "With “dear”, if the gap stays as it is, about 14 seeds in all would show which led."
    )


@pytest.mark.parametrize(
    ("own", "advice"),
    [
        (0.52, "more seeds would not change the verdict."),
        (0.45, "about 37 seeds in all would show which led."),
    ],
)
def test_a_claim_fails_only_once_its_hardest_reading_does(own, advice):
    beats = claim("gap", "beats", strategy="ppo", versus=BASELINE, printed="0.1")
    runs = [metrics_run(BASELINE, None, name, sharpe=0.5) for name in ("main", "main+fee-dear")]
    runs += figures("ppo", sharpe=own + 2 * LUCK) + figures("ppo", "main+fee-dear", sharpe=0.41 + 2 * LUCK)
    found = judged([beats], runs, {"main": MAIN}, readings={"fee": FEE})["gap"]
    # "dear" alone would need 14 seeds. t(0.975, n − 1) × 0.149 / √n first falls below 0.05 at n = 37.
    assert (found.verdict, found.would_change) == ("inconclusive", f"If the gap stays as it is, {advice}")


def test_readings_unlike_the_paper_are_left_out():
    found = study((0.2, 0.8, 0.2, 0.2), (1.1, 0.7, 1.1, 1.1))
    figure = found["figure"]
    assert figure.verdict == "holds" and figure.short.startswith(
        "Take the paper to mean “up to 1”, and we get 0.80."
    )
    assert [(each.counts, each.unlike) for each in figure.readings.curve] == [
        *[(False, ("cost",))] * 3,
        (True, ()),
    ]
    assert found["cost"].verdict == "partly"
    # Nor can a reading that is unlike the paper save the claim.
    assert study((0.2, 0.8, 0.2, 0.2), (0.7, 1.1, 0.7, 0.7))["figure"].verdict == "does-not-hold"


def test_no_claim_fails_if_every_reading_is_unlike_the_paper():
    found = study((0.2,) * 4, (1.1,) * 4)
    assert (found["figure"].verdict, found["cost"].verdict) == ("inconclusive", "does-not-hold")
    assert "our total cost for ppo is 110.0% where the paper prints 70%" in found["figure"].short


@pytest.mark.parametrize(
    ("nearest", "other_spread", "expected"),
    [
        (0.66, 0.1, "inconclusive"),  # inside its own prediction interval
        (0.6, 1, "inconclusive"),  # 2.62 pooled sd
        (0.585, 1, "does-not-hold"),  # 2.83
        (0.585, 1.2, "inconclusive"),  # 2.56
    ],
)
def test_a_narrow_miss_under_a_few_readings_is_undecided(nearest, other_spread, expected):
    luck = np.tile(LUCK, 2)
    runs = figures("ppo", sharpe=0.2 + other_spread * luck)
    runs += figures("ppo", "main+fee-dear", sharpe=nearest + luck)
    found = judged([FIGURE], runs, {"main": MAIN}, readings={"fee": FEE})["figure"]
    assert {each.verdict for each in found.readings.curve} == {"does-not-hold"} and found.verdict == expected
    narrow = f"but get {nearest:.2f} with “dear”"
    assert (narrow if expected == "inconclusive" else "all 2 ways") in found.short
    assert not ("might get there" in found.short and "all 2 ways" in found.short)
    assert found.reason.startswith("On our first reading it does not hold.") == (expected == "inconclusive")


def test_an_effect_is_the_paired_t_interval():
    rng = np.random.default_rng(0)
    ours, dear = rng.normal(1, 0.2, 8), rng.normal(0.7, 0.2, 8)
    runs = figures("ppo", sharpe=ours) + figures("ppo", "main+fee-dear", sharpe=dear)
    (choice,) = judged([FIGURE], runs, {"main": MAIN}, readings={"fee": FEE})["figure"].readings.choices
    assert choice.effect == pytest.approx((dear - ours).mean())
    assert choice.interval == pytest.approx(tuple(stats.ttest_rel(dear, ours).confidence_interval()))


@pytest.mark.parametrize("design", ["one-at-a-time", "grid", 6])
def test_each_design_finds_the_choice_that_matters(design):
    plan = {"setups": {"main": MAIN}, "readings": {"fee": FEE, "bound": BOUND}, "reading_design": design}
    effects = {"dear": -0.02, "b1": 0.7, "b2": 0.1, "b3": 0.0}
    runs = []
    for name, setup in make_protocol([FIGURE], **plan).plan.setups.items():
        answers = setup.reading.answers.values() if setup.reading else ()
        runs += figures("ppo", name, sharpe=0.2 + sum(effects[answer] for answer in answers) + LUCK)
    found = judged([FIGURE], runs, **plan)["figure"]
    assert found.depends_on == ("bound",) and found.readings.choices[0].answer == "up to 1"
    assert sorted(each.effect for each in found.readings.choices) == pytest.approx(sorted(effects.values()))


@pytest.mark.parametrize(("lucky", "expected"), [(1, "inconclusive"), (4, "holds")])
def test_many_readings_do_not_buy_an_edge_but_cost_nothing_where_they_agree(lucky, expected):
    days, names = market(), ["main", *(f"main+bound-b{n}" for n in (1, 2, 3))]
    runs = [curve_run(BASELINE, None, days, name) for name in names]
    for at, name in enumerate(names):
        runs += seeded_runs("ppo", days, 0.00023 * (at < lucky) + at * 1e-9, setup=name)
    beats = claim("beats", "beats", strategy="ppo", versus=BASELINE)
    found = judged([beats], runs, {"main": MAIN | {"level": "L3"}}, readings={"bound": BOUND})["beats"]
    assert 0.0125 < found.cell.p_value < 0.05
    assert (found.cell.verdict, found.verdict) == ("holds", expected)
    assert ("so many comparisons" in found.short) == (lucky == 1)
    assert found.p_adjusted == pytest.approx(found.cell.p_holm * 4 / lucky, rel=0.3)
    assert f"p = {found.p_adjusted:.3f})" in found.reason


def test_a_reading_of_one_strategy_borrows_the_others():
    main = MAIN | {"strategies": {"ppo": {}, "a2c": {}}}
    plan = {"readings": {"fee": FEE, "bound": BOUND | {"strategies": ["ppo"]}}, "reading_design": "grid"}
    claims = [claim("gap", "beats", strategy="ppo", versus="a2c"), FIGURE | {"strategy": "a2c"}]
    runs = []
    for name, setup in make_protocol(claims, {"main": main}, **plan).plan.setups.items():
        runs += figures("ppo", name, sharpe=0.2 + 0.8 * ("b1" in name) - 0.1 * ("dear" in name) + LUCK)
        runs += figures("a2c", name, sharpe=0.6 - 0.1 * ("dear" in name) + LUCK) * ("a2c" in setup.strategies)
    found = judged(claims, runs, {"main": main}, **plan)
    assert [each.mean for each in found["gap"].readings.curve] == pytest.approx([-0.4] * 6 + [0.4] * 2)
    assert found["gap"].depends_on == ("bound",) and len(found["figure"].readings.curve) == 2


@pytest.mark.parametrize(("shift", "depends"), [(0.001, ()), (0.08, ("fee",))])
def test_a_reading_that_is_undecided_only_for_its_fewer_seeds_changes_no_verdict(shift, depends):
    values = 0.5 + np.r_[2 * LUCK[:5], LUCK / 2, LUCK[:5]]
    runs = figures("ppo", "main", sharpe=values) + figures("ppo", "main+fee-dear", sharpe=values[:5] + shift)
    found = judged([FIGURE], runs, {"main": MAIN}, readings={"fee": FEE})["figure"]
    assert (MARKS[found.cell.verdict], MARKS[found.verdict], found.depends_on) == ("✗", "?", depends)
    assert ("other readings lack runs" in found.short) == (not depends)


def test_a_reading_that_leaves_the_curves_as_they_were_has_no_vote():
    """The figure is typical of our reading, and takes a lucky run in two others."""
    noise = market()
    noise = (noise - noise.mean()) / noise.std(ddof=1)

    def runs(setup, sharpes):
        returns = [0.01 * (noise + sharpe / 252**0.5) for sharpe in sharpes]
        return [curve_run("ppo", seed, own, setup) for seed, own in enumerate(returns)]

    usual, poor = [1.1, 1.2, 1.3, 1.4, 1.5], np.array([0.5, 0.7, 0.9, 1.1, 1.4])
    every = [*runs("main", usual), *runs("main+bound-b1", poor), *runs("main+bound-b2", poor + 0.01)]
    claims = [claim("figure", "reaches", strategy="ppo", printed="1.30")]

    def with_a_fourth(sharpes):
        fourth = runs("main+bound-b3", sharpes)
        found = judged(claims, [*every, *fourth], {"main": MAIN}, readings={"bound": BOUND})["figure"]
        return MARKS[found.verdict], len(found.readings.curve)

    assert with_a_fourth(usual) == ("◐", 3)
    assert with_a_fourth(np.array(usual) + 0.01) == ("✓", 4)


def test_an_answer_that_leaves_a_strategy_out_bears_on_no_claim_about_it():
    main = MAIN | {"strategies": {"ppo": {}, "a2c": {}}}
    answers = BOUND["answers"] | {"b3": BOUND["answers"]["b3"] | {"without": ["strategies.a2c"]}}
    plan = {"readings": {"bound": BOUND | {"answers": answers}}}
    claims = [FIGURE, claim("gap", "beats", strategy="ppo", versus="a2c")]
    setups = make_protocol(claims, {"main": main}, **plan).plan.setups
    assert [name for name, setup in setups.items() if "a2c" not in setup.strategies] == ["main+bound-b3"]
    runs = [
        run
        for name, setup in setups.items()
        for strategy in setup.strategies.keys() - set(setup.baselines)
        for run in figures(strategy, name, sharpe=0.8 + LUCK)
    ]
    found = judged(claims, runs, {"main": main}, **plan)
    assert [len(found[name].readings.curve) for name in ("figure", "gap")] == [4, 3]


def test_more_seeds_are_not_advised_where_the_miss_is_narrow_anyway():
    values = 0.62 + np.r_[1.5 * LUCK[:5], LUCK, LUCK[:5]]
    runs = figures("ppo", "main", sharpe=values) + figures("ppo", "main+fee-dear", sharpe=values[:5] + 0.001)
    found = judged([FIGURE], runs, {"main": MAIN}, readings={"fee": FEE})["figure"]
    assert (MARKS[found.cell.verdict], MARKS[found.verdict]) == ("✗", "?")
    assert "but get 0.62 with our first reading" in found.short and "More seeds" not in found.would_change


def test_a_reading_that_has_not_run_displaces_none_that_has():
    found = study((0.8, 0.8, 0.8, None), costs=(1.1,) * 4)["figure"]
    assert (found.verdict, [each.counts for each in found.readings.curve]) == ("holds", [True] * 4)


def test_advice_on_a_return_is_for_the_gap_that_is_tested():
    """One run soars, so the mean return leads by far, but the geometric mean does not lead at all."""
    days = market()
    growths = [1.2, -0.3, -0.3, -0.3, -0.3]
    runs = [
        curve_run("ppo", seed, (1 + days) * np.exp(growth / len(days)) - 1)
        for seed, growth in enumerate(growths)
    ]
    beats = claim("c", "beats", "total_return", strategy="ppo", versus=BASELINE)
    found = judged([beats], [*runs, curve_run(BASELINE, None, days)], {"main": MAIN})["c"]
    assert found.cell.gap.estimate > 0.25 and found.cell.p_value == pytest.approx(0.5, abs=0.1)
    assert not any("seeds_needed" in each.numbers and "p_value" in each.numbers for each in found.findings)
