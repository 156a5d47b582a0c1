"""Seeds pooled over setups, and parts pooled within one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from retest.analysis import summarize
from retest.analysis.evidence import by_setup
from retest.records.run import Run, RunKey
from retest.stats.metrics import HEADLINE
from support.studies import BASELINE, claim, curve_run, make_study, market, metrics_run, seeded_runs

pytestmark = pytest.mark.filterwarnings("error")

MARKET = market(120)
BEATS = claim("edge", "beats", strategy="ppo", versus=BASELINE)
RUNS = seeded_runs("ppo", MARKET, 0.0004, seeds=8)
ENGINE = {"source": "run", "prices": "p", "train": ["2010-01-01", "2018-12-31"]}
ENGINE |= {"test": ["2019-01-01", "2019-06-30"], "strategies": {"ppo": {"settings": {"steps": 1000}}}}


def moved(runs, **key):
    return [replace(run, key=run.key._replace(**key)) for run in runs]


def two_setups(first, second, a=None, b=None, second_market=MARKET):
    runs = [*moved(first, setup="a"), *moved(second, setup="b")]
    runs += [curve_run(BASELINE, None, MARKET, "a"), curve_run(BASELINE, None, second_market, "b")]
    return make_study([BEATS], runs, {"a": a or {}, "b": {"inherits": "a", **(b or {})}})


def sample_of(runs, setup=None, names=("ppo", BASELINE), **plan):
    return by_setup(make_study([BEATS], runs, {"main": setup or {}}, **plan))["main"].sample(*names)


@pytest.mark.parametrize("setup", [{}, ENGINE])
@pytest.mark.parametrize(("first", "second"), [(RUNS[:4], RUNS[4:]), (RUNS[3:], RUNS[:5]), (RUNS, RUNS[:1])])
def test_splitting_seeds_over_identical_setups_changes_nothing(first, second, setup):
    whole = sample_of([*RUNS, curve_run(BASELINE, None, MARKET)]).gap("ppo", BASELINE, "sharpe")
    study = two_setups(first, second, setup)
    for name, evidence in by_setup(study).items():
        assert evidence.sample("ppo", BASELINE).gap("ppo", BASELINE, "sharpe") == whole
        assert len(evidence.alone.finished("ppo")) == len(first if name == "a" else second)
    assert by_setup(study)["b"].pooled_with("ppo") == ("a",)


@pytest.mark.parametrize(
    "study",
    [
        two_setups(RUNS[:4], RUNS[4:], ENGINE, {"execution": {"fee": 0.003}}),
        two_setups(RUNS[:4], RUNS[4:], ENGINE, {"strategies": {"ppo": {"settings": {"steps": 2000}}}}),
        two_setups(RUNS[:4], RUNS[4:], b={"level": "L3"}),
        two_setups(RUNS[:4], RUNS[4:], b={"contrast": "a"}),
        two_setups(RUNS[:4], RUNS[4:], second_market=market(120, 1)),
        two_setups(RUNS[:4], seeded_runs("ppo", MARKET, seeds=8, noise_seed=5)),
        two_setups(RUNS[:4], seeded_runs("ppo", MARKET, seeds=8, first_day="2021-01-04")[4:]),
    ],
)
def test_setups_that_differ_in_more_than_seeds_do_not_pool(study):
    assert len(by_setup(study)["a"].finished("ppo")) == 4


@pytest.mark.parametrize(("steps", "seeds"), [(1000, 8), (2000, 4)])
def test_setups_pool_only_if_each_part_runs_the_strategy_alike(steps, seeds):
    def parts(steps):
        return {"parts": {"p": {"strategies": {"ppo": {"settings": {"steps": steps}}}}}}

    runs = moved(RUNS, part="p")
    study = two_setups(runs[:4], runs[4:], ENGINE | parts(1000), parts(steps))
    assert len(by_setup(study)["a"].finished("ppo")) == seeds


@pytest.mark.parametrize(("first_day", "seeds"), [("2019-01-02", 8), ("2021-01-04", 4)])
def test_imported_setups_pool_only_if_the_dates_of_each_part_agree(first_day, seeds):
    short = seeded_runs("ppo", MARKET[:60], seeds=8, part="short")
    long = seeded_runs("ppo", MARKET, seeds=8, part="long", first_day=first_day)
    study = two_setups([*short[:4], *moved(RUNS[:4], part="long")], [*short[4:], *long[4:]])
    assert len(by_setup(study)["a"].sample("ppo").seeds("ppo")) == seeds


@pytest.mark.parametrize(("trained", "policies"), [("alike", 3), ("apart", 6)])
def test_an_ensemble_is_one_policy_only_if_its_members_are(trained, policies):
    def runs(training):
        members = [
            replace(run, record={"policy_sha256": name + training})
            for name in ("ppo", "a2c")
            for run in moved(RUNS[:1], strategy=name)
        ]
        return [replace(run, source="run") for run in (*members, *moved(RUNS[:1], strategy="both"))]

    both = {"kind": "select", "seeds": 1, "settings": {"among": ["ppo", "a2c"]}}
    setup = ENGINE | {"strategies": {"ppo": {"seeds": 1}, "a2c": {"seeds": 1}, "both": both}}
    (pool,) = summarize(two_setups(runs("alike"), runs(trained), setup)).pooled
    assert pool.runs == policies


def test_a_pool_counts_a_policy_once():
    trained = [replace(run, source="run", record={"policy_sha256": str(run.key.seed)}) for run in RUNS]
    dearer = [replace(run, equity=run.equity * 0.999 ** np.arange(121)) for run in trained]
    (pool,) = summarize(two_setups(trained[:5], dearer[2:], ENGINE, {"test_execution": {"fee": 0.01}}))[
        "pooled"
    ]
    assert pool["runs"] == pool["metrics"]["sharpe"]["n"] == 8
    # The same policies lose more under the fee, and that test counts for the worst.
    (pool,) = summarize(two_setups(trained, dearer, ENGINE, {"test_execution": {"fee": 0.01}})).pooled
    assert (pool.runs, pool.metrics["sharpe"].best.setup, pool.metrics["sharpe"].worst.setup) == (8, "a", "b")
    assert summarize(two_setups(RUNS[:5], RUNS[2:]))["pooled"][0]["runs"] == 8
    assert (
        summarize(two_setups(RUNS[:5], seeded_runs("ppo", MARKET, noise_seed=5)))["pooled"][0]["runs"] == 10
    )


def test_setups_without_a_shared_seed_are_contrasted_by_their_means():
    before, after = [1.0, 1.2, 0.7], [0.2, 0.5, 0.1, 0.9]
    runs = [metrics_run("ppo", seed, sharpe=value) for seed, value in enumerate(before + after)]
    (contrast,) = summarize(two_setups(runs[:3], runs[3:], b={"contrast": "a"}))["contrasts"]
    effect = contrast["strategies"]["ppo"]["sharpe"]
    assert (effect["paired"], effect["by_seed"]) == (False, [])
    assert effect["interval"] == pytest.approx(
        stats.ttest_ind(after, before, equal_var=False).confidence_interval()
    )


def part(name, returns=MARKET, edge=0.0004, first_day="2019-01-02", **options):
    where = {"part": name, "first_day": first_day}
    return [
        *seeded_runs("ppo", returns, edge, **options, **where),
        curve_run(BASELINE, None, returns, **where),
    ]


@pytest.mark.parametrize("first_day", ["2019-01-02", None])
@pytest.mark.parametrize("metric", [*HEADLINE, "tail_ratio"])
def test_copies_of_one_part_are_no_more_evidence_than_one(metric, first_day):
    one = sample_of(part("", first_day=first_day)).gap("ppo", BASELINE, metric)
    copies = sample_of([run for name in "abc" for run in part(name, first_day=first_day)])
    pooled = copies.gap("ppo", BASELINE, metric)
    assert pooled.p_value == one.p_value
    assert [pooled.estimate, *pooled.interval] == pytest.approx([one.estimate, *one.interval])


@pytest.mark.parametrize("metric", ["annual_return", "final_value"])
@pytest.mark.parametrize("kept", [0, 0.01])
def test_ruin_in_parts_is_tested_as_it_is_in_one(metric, kept):
    def runs(name):
        ruined = curve_run("ppo", 5, np.r_[MARKET[:60], kept - 1, np.zeros(59)], part=name)
        return [*part(name), ruined]

    one, copies = (
        sample_of([run for name in names for run in runs(name)]).gap("ppo", BASELINE, metric)
        for names in ([""], "ab")
    )
    assert [copies.p_value, *copies.interval] == pytest.approx([one.p_value, *one.interval])


def test_ruin_in_one_part_does_not_swamp_the_others():
    """The rival is 20 points a year behind in two parts, and loses everything in the third."""
    runs = [curve_run("ppo", None, MARKET + 0.0008, part=name) for name in "abc"]
    runs += [curve_run(BASELINE, None, MARKET, part=name) for name in "ab"]
    runs.append(curve_run(BASELINE, None, np.r_[MARKET[:60], -1, np.zeros(59)], part="c"))
    sample = sample_of(runs)

    def gap(days):
        ours, rival = (np.prod(1 + each[days]) - 1 for each in (MARKET + 0.0008, MARKET))
        return ours - (2 * rival - 1) / 3

    observed, draws = gap(slice(None)), sample.resamples
    errors = (np.array([gap(days) for days in draws.indices]) - observed) / np.sqrt(draws.variance_kept)
    found = sample.gap("ppo", BASELINE, "total_return")
    assert found.p_value == (1 + np.sum(errors >= observed)) / 401
    assert found.interval == pytest.approx(observed - np.quantile(errors, [0.975, 0.025]))


def test_a_seed_whose_metric_is_undefined_in_every_part_is_left_out():
    def runs(name):
        return [*part(name), curve_run("ppo", 5, np.zeros(120), part=name)]

    one, copies = sample_of(runs("")), sample_of([*runs("a"), *runs("b")])
    assert copies.values("ppo", "sharpe") == pytest.approx(one.values("ppo", "sharpe"), nan_ok=True)
    found, expected = (each.gap("ppo", BASELINE, "sharpe") for each in (copies, one))
    assert [*found.interval, *found.seed_interval] == pytest.approx(
        [*expected.interval, *expected.seed_interval]
    )


def test_seeds_keep_their_numbers_where_parts_lack_different_ones():
    sharpes = {"a": {0: 1.0, 1: 0.0, 2: 2.0, 3: 1.0}, "b": {1: 0.0, 2: 2.0, 3: 1.0, 4: 1.0}}
    runs = [
        run
        for name, own in sharpes.items()
        for run in moved([metrics_run("ppo", seed, sharpe=own[seed]) for seed in own], part=name)
    ]
    assert sample_of(runs).values("ppo", "sharpe") == pytest.approx([1, 0, 2, 1])


def test_setups_are_not_contrasted_over_different_parts_of_the_same_plan():
    first, second = part("A"), part("B", market(120, 1), 0.004)

    def effects(runs):
        study = two_setups([*first, *second], runs, ENGINE | {"parts": ["A", "B"]}, {"contrast": "a"})
        (contrast,) = summarize(study).contrasts
        return {name: own["sharpe"].mean for name, own in contrast.strategies.items()}

    assert effects([*first, *second]) == {"ppo": 0, BASELINE: 0}
    assert effects([*first, second[-1]]) == {BASELINE: 0}


def test_overlapping_windows_count_their_shared_days_once():
    """With mean returns, the pooled gap is a weighted sum of days, whose error is known."""
    rng, days = np.random.default_rng(0), pd.bdate_range("2010-01-01", periods=1601)
    rival, gain = market(1600), rng.normal(0, 0.005, 1600)

    def error(starts):
        runs = [
            curve_run(
                name, None, returns[start : start + 400], part=f"w{start}", first_day=str(days[start].date())
            )
            for start in starts
            for name, returns in (("ppo", rival + gain), (BASELINE, rival))
        ]
        weights = np.mean([(np.arange(1600) - start) // 400 == 0 for start in starts], axis=0) / 400
        found = sample_of(runs, block_length=1).test("ppo", BASELINE, "annual_return_arithmetic")
        return found.noise.standard_error, 252 * 0.005 * np.sqrt(np.sum(weights**2))

    for starts in ([0, 400, 800, 1200], [0, 200, 400, 600], [0, 20, 40, 60]):
        found, expected = error(starts)
        assert found == pytest.approx(expected, rel=0.1)


def test_the_pooled_gap_is_the_mean_of_the_parts_and_counts_their_leads():
    flat = [curve_run("ppo", seed, np.zeros(120), part="d") for seed in range(5)]
    runs = [
        *part("a"),
        *part("b", market(150, 1), -0.001)[1:],
        *part("c", market(90, 2), 0.002, "2020-01-02"),
    ]
    study = make_study([BEATS], [*runs, *flat, curve_run(BASELINE, None, MARKET, part="d")])
    ppo = summarize(study)["setups"]["main"]["strategies"]["ppo"]
    gaps = ppo["against_benchmark"]["by_part"]["sharpe"]
    assert [(gap["part"], gap["leads"]) for gap in gaps["parts"]] == [("a", True), ("b", False), ("c", True)]
    assert gaps["pooled"]["estimate"] == pytest.approx(np.mean([gap["estimate"] for gap in gaps["parts"]]))
    assert (gaps["left_out"], ppo["finished"], ppo["parts"]["d"]["annual_return"]) == (["d"], 5, 0)
    alone = by_setup(study)["main"].sample("ppo", BASELINE, part="a").gap("ppo", BASELINE, "sharpe")
    assert alone == sample_of(part("")).gap("ppo", BASELINE, "sharpe")


def test_a_planned_part_that_has_not_run_leaves_the_pooled_gap_open():
    runs = [*part("A"), *part("B"), curve_run(BASELINE, None, MARKET, part="C")]
    sample = sample_of(runs, ENGINE | {"parts": ["A", "B", "C"]})
    assert sample.lacking(["ppo", BASELINE]) == ["ppo"] and sample.test("ppo", BASELINE, "sharpe") is None
    assert sample_of(runs).by_part("ppo", BASELINE, "sharpe").left_out == ("C",)


def test_parts_with_only_figures_or_failures():
    runs = [
        replace(metrics_run(name, None, sharpe=value), key=RunKey("main", name, part=ticker))
        for ticker, values in {"a": (1.0, 0.5), "b": (0.2, 0.3)}.items()
        for name, value in zip(("ppo", BASELINE), values, strict=True)
    ]
    runs.append(Run(RunKey("main", "ppo", part="c"), "run", 1, failure="It diverged."))
    ppo = summarize(make_study([BEATS], runs))["setups"]["main"]["strategies"]["ppo"]
    gap = ppo["against_benchmark"]["tests"]["sharpe"]
    assert (gap["estimate"], gap["p_value"], ppo["failed"][0]["part"]) == (pytest.approx(0.2), None, "c")


@pytest.mark.parametrize("metric", ["sharpe", "annual_return", "final_value", "omega", "hit_rate"])
def test_an_edge_against_zero(metric):
    def p_value(mean):
        half = np.random.default_rng(0).normal(0, 0.005, 125)
        returns = mean + np.random.default_rng(1).permutation(np.r_[half, -half])
        return (
            sample_of([curve_run("ppo", None, returns)], names=("ppo", "zero"))
            .gap("ppo", "zero", metric)
            .p_value
        )

    assert p_value(0.0015) < 0.05 and 0.3 < p_value(0) < 0.7


@pytest.mark.parametrize("name", ["", "a"])
def test_zero_has_no_controls(name):
    assert sample_of(part(name), names=("ppo", "zero")).spread("zero", "sharpe", "untrained").n == 0


def test_finsabers_windows(shared):
    table = pd.read_csv(shared / "curves/finsaber-finmem.csv.gz")
    runs = [
        Run(
            RunKey("main", name, part=f"{ticker}-{window}"),
            "curve",
            1,
            dates=rows["date"].to_numpy("datetime64[D]"),
            equity=rows["equity"].to_numpy(),
        )
        for (ticker, window, name), rows in table.groupby(["ticker", "window", "strategy"])
        if len(rows) > 400
    ]
    sample = sample_of(runs, {"baselines": ["buy-hold"]}, ("finmem", "buy-hold"), resamples=200)
    gaps = sample.by_part("finmem", "buy-hold", "sharpe")
    assert (gaps.leads, len(gaps.parts), len(gaps.left_out)) == (15, 63, 3)
    assert (gaps.pooled.mean, gaps.pooled.versus_mean) == pytest.approx((0.45, 0.81), abs=0.005)


@pytest.mark.parametrize(
    ("named", "members"), [("A", ["A_1", "A_2"]), ("AA", ["AA_1"]), ("1", ["A_1", "AA_1"]), ("B", ["B"])]
)
def test_a_claim_about_a_ticker_pools_its_windows(named, members):
    runs, gaps = [], {}
    for n, part in enumerate(["A_1", "A_2", "AA_1", "B", "B_2"]):
        own = [curve_run("ppo", 0, MARKET + n / 1000), curve_run(BASELINE, None, MARKET)]
        runs += moved(own, part=part)
        gaps[part] = n / 1000 / MARKET.std(ddof=1) * 252**0.5
    study = make_study([BEATS | {"part": named}], runs, {"main": {"min_seeds": 1}})
    (test,) = summarize(study).claims[0].cell.tests
    assert test.estimate == pytest.approx(np.mean([gaps[part] for part in members]))
