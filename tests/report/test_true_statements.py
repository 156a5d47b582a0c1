"""Studies in which a sentence or a number is easily made false."""

import re
from dataclasses import replace

import numpy as np
import pytest

from retest.analysis import summarize
from retest.errors import BadInput
from retest.records.provenance import Provenance
from retest.report import TABLE_NAMES, plan_figures
from retest.report.answer import answer
from retest.report.lookups import lookups
from retest.report.tables import claims as claim_tables
from retest.report.tables import results
from support.reports import first_page, sections, study_of_parts
from support.studies import BASELINE, claim, curve_run, make_study, market, metrics_run, seeded_runs

BEATS = claim("c", "beats", strategy="agent", versus=BASELINE)
ENGINE = {"source": "run", "prices": "p", "test": ["2019-01-01", "2020-12-31"]}
DAYS = market(120)
RIVAL = curve_run(BASELINE, None, DAYS)


def cells(markdown, start):
    """Of each row that starts so."""
    return [line.strip("| ").split(" | ") for line in markdown.splitlines() if line.startswith(f"| {start}")]


def figures_of(study):
    return {figure.name: figure for figure in plan_figures(study, summarize(study))}


def sharpe(returns):
    return f"{np.mean(returns) / np.std(returns, ddof=1) * np.sqrt(252):.2f}".replace("-", "−")


def with_readings(claims, edges, answers=("none",)):
    """`edges` gives the agent's daily edge, and its turnover, under each fee that has been run."""
    fees = {name: {"test_execution": {"fee": number / 100}} for number, name in enumerate(answers)}
    readings = {"fee": {"question": "What fee?", "ours": "a 0.1% fee", "answers": fees}}
    agent = {"kind": "ppo", "seeds": 5, "controls": []}
    setup = ENGINE | {"train": ["2010-01-01", "2018-12-31"], "strategies": {"agent": agent}}
    study = make_study(claims, [], {"main": setup}, readings=readings)
    for name, (edge, turnover) in zip(study.protocol.plan.setups, edges, strict=False):
        study.runs.append(curve_run(BASELINE, None, DAYS, name))
        study.runs.extend(seeded_runs("agent", DAYS, edge, setup=name, turnover=turnover))
    return study


def test_the_baselines_figure_is_its_own_where_other_setups_add_seeds():
    def seeds(numbers):
        return {"agent": {"kind": "ppo", "seeds": numbers}, "other": {"kind": "a2c", "seeds": numbers}}

    main = ENGINE | {"train": ["2010-01-01", "2018-12-31"], "strategies": seeds([0, 1])}
    setups = {"main": main, "more": {"inherits": "main", "strategies": seeds([2, 3, 4])}}
    runs = [curve_run(BASELINE, None, DAYS, name) for name in setups]
    for seed in range(5):
        where = "main" if seed < 2 else "more"
        runs += [
            curve_run("agent", seed, DAYS + 0.001 * (seed + 1), where),
            curve_run("other", seed, DAYS - 0.001 * (seed + 1), where),
        ]
    summary = summarize(make_study([BEATS | {"versus": "other"}], runs, setups))
    assert summary.claims[0].cell.seeds == 5
    assert f"{BASELINE} ({sharpe(DAYS)})" in answer(summary).context


@pytest.mark.parametrize("kind", [{"kind": "equals"}, {"kind": "reaches", "versus": BASELINE}])
def test_a_baseline_on_a_coarser_calendar_changes_neither_figure(text_of, kind):
    days = market(400)
    daily = curve_run(BASELINE, None, days)
    runs = [
        replace(daily, dates=daily.dates[::5], equity=daily.equity[::5]),
        *seeded_runs("agent", days + np.resize([0.02, -0.02, 0, 0, 0], 400)),
    ]
    study = make_study([claim("c", "equals", strategy="agent", printed="1.00") | kind], runs)
    agent = summarize(study).setups["main"].strategies["agent"]
    ours, theirs = agent.metrics["sharpe"].mean, agent.against_benchmark.tests["sharpe"].versus_mean
    page = first_page(text_of(study)["report.md"])
    assert f"averages {ours:.2f} for agent" in page and f"{BASELINE} ({theirs:.2f})" in page
    assert cells(page, "[")[0][4] == f"{theirs:.2f}"


def test_runs_that_all_do_better_are_not_said_to_miss_the_figure():
    runs = [metrics_run("agent", seed, sharpe=1 + seed / 10) for seed in range(5)]
    summary = summarize(make_study([claim("c", "equals", strategy="agent", printed="0.10")], runs))
    assert "no run does as badly as the printed 0.10" in answer(summary).found


def test_a_printed_lead_has_no_minus_where_lower_is_better(text_of):
    lead = BEATS | {"metric": "volatility", "printed": "0.05", "unit": "fraction"}
    files = text_of(make_study([lead], [RIVAL, *seeded_runs("agent", DAYS / 2)]))
    assert "lead of 0.05 (5.0%)" in first_page(files["report.md"])
    assert r"lead of 0.05 (5.0\%)" in files["tables/claims.tex"]


def test_a_strategy_without_randomness_has_no_count_of_runs(text_of):
    runs = [metrics_run("agent", seed, sharpe=seed / 10) for seed in range(5)]
    claims = [claim("c", "beats", strategy=BASELINE, versus="agent", printed="0.50")]
    files = text_of(make_study(claims, [*runs, metrics_run(BASELINE, None, sharpe=1.0)]))
    assert "/reached" not in files["tables/numbers.tex"]


@pytest.mark.parametrize("part", [{}, {"part": "T"}])
def test_one_run_in_each_of_many_parts_is_many_runs(part):
    runs = []
    for number in range(6):
        days, name = market(120, number), f"T_{number}"
        runs += [curve_run(BASELINE, None, days, part=name)]
        runs += seeded_runs("agent", days, 0.002, 1, number, part=name)
    found = answer(summarize(make_study([BEATS | part], runs, {"main": {"min_seeds": 1}})))
    assert "holds: over 1 run on each of 6 assets or periods, the Sharpe ratio averages" in found.found
    assert "by more than chance explains" in found.context


def test_readings_that_are_left_out_of_a_range_are_counted():
    claims = [
        claim("c", "reaches", strategy="agent", printed="1.50"),
        claim("check", "equals", "total_cost", strategy="agent", printed="1.2%"),
    ]
    study = with_readings(claims, [(0.001, 0.1), (0.0009, 0.1), (-0.002, 0.5)], ("none", "high"))
    summary = summarize(study)
    assert [each.counts for each in summary.claims[0].readings.curve] == [False, True, True]
    left_out = f"{summary.claims[0].readings.curve[0].mean:.2f}".replace("-", "−")
    assert answer(summary).found.endswith(f"; we leave out 1 ({left_out}) for missing its total cost.")


def test_readings_that_have_not_run_are_not_said_to_change_nothing(text_of):
    files = text_of(with_readings([BEATS], [(0.001, 0.1)]))
    found = sections(files["report.md"])["What the verdicts depend on"]
    assert "No other reading has been run" in found and "No single choice" not in found
    assert cells(found, "agent")[0][1] == "1 of 2"
    html = files["report.html"]
    assert set(re.findall('href="#([^"]+)', html)) <= set(re.findall('id="([^"]+)', html))


def test_an_order_can_depend_on_a_reading_though_it_has_no_figure(text_of):
    order = claim("c", "ranks", strategies=["agent", BASELINE])
    found = sections(text_of(with_readings([order], [(-0.002, 0.1), (0.002, 0.1)]))["report.md"])
    assert "partly holds: it depends on how the paper is read" in found["Summary"]
    assert "| What fee? | none |" in found["What the verdicts depend on"]


def test_on_other_data_no_table_says_that_a_claim_does_not_hold(text_of):
    runs = [RIVAL, *seeded_runs("agent", DAYS, -0.002)]
    files = text_of(make_study([BEATS], runs, {"main": {"level": "L3"}}))
    assert "does not carry over" in files["tables/verdicts-by-setup.tex"]
    runs = [RIVAL, *seeded_runs("agent", DAYS, -0.0001)]
    appendix = text_of(make_study([BEATS], runs, {"main": {"level": "L3"}}))["evidence/tables.md"]
    assert cells(appendix, "c |") == [["c", "main", "? inconclusive", "✗ does not carry over"]]


def test_a_row_from_another_setup_says_so(text_of):
    runs = [RIVAL, *seeded_runs("agent", DAYS), curve_run(BASELINE, None, DAYS, "later")]
    runs += seeded_runs("agent", DAYS, 0.002, setup="later")
    claims = [claim("first", "equals", strategy="agent", printed="0.6"), BEATS | {"setups": ["later"]}]
    study = make_study(claims, runs, {"main": {}, "later": {"title": "From 2021", "level": "L3"}})
    report = text_of(study)["report.md"]
    assert ["(another test: From 2021)" in row[0] for row in cells(first_page(report), "[")] == [False, True]
    assert sections(report)["Multiple comparisons"].startswith("No headline claim asserts an edge in this")
    titles = [panel.title for panel in figures_of(study)["claims.png"].chart.panels]
    assert titles == ["Sharpe ratio", "Sharpe ratio, later"]


def test_a_rival_is_named_unless_the_claim_names_it(text_of):
    sharpes = {"A2C plus": 2.0, "A2C": 1.0, "other": 0.5}
    titles = {name.replace(" ", "-"): {"title": name, "deterministic": True} for name in sharpes}
    runs = [metrics_run(key, None, sharpe=sharpes[own["title"]]) for key, own in titles.items()]
    claims = [
        claim("c", "reaches", strategy="A2C-plus", versus="A2C", printed="2.0"),
        claim("d", "beats", strategy="A2C-plus", versus="other"),
    ]
    page = first_page(text_of(make_study(claims, runs, {"main": {"strategies": titles}}))["report.md"])
    assert [row[3] for row in cells(page, "[")] == ["1.00 (A2C)", "0.50"]


def test_a_baseline_alone_is_no_test_of_the_system(text_of):
    files = text_of(make_study([BEATS], [RIVAL], {"main": {"strategies": {"agent": {}}}}))
    assert "We analysed" not in files["report.md"] + files["note-to-authors.md"]
    assert "gap --" not in files["tables/claims.tex"]


def test_new_data_are_not_hidden_behind_a_slight_amendment(text_of):
    study = make_study([BEATS], [RIVAL, *seeded_runs("agent", DAYS)])
    amendment = {"number": 2, "time": "2025-02-03", "reason": "So", "beyond_prose": ["claims.c.headline"]}
    amendment |= {"changes": [{"file": "data", "field": "p", "before": "a", "after": "b"}]}
    told = {"amendments": [amendment | {"evidence_existed": {"main": True}}]}
    files = text_of(replace(study, provenance=Provenance(**study.provenance.to_json() | told)))
    assert "we changed the data. We also marked the main claims." in files["report.md"]


def test_incidents_in_parts_never_outnumber_the_runs(text_of):
    runs = [
        curve_run("agent", seed, DAYS + seed / 1e4, part=part, checks={"look_ahead": "failed"})
        for seed in range(3)
        for part in "ABC"
    ]
    runs[:2] = [replace(run, equity=None, failure="It diverged.") for run in runs[:2]]
    found = sections(text_of(make_study([BEATS], runs))["report.md"])["Observations"]
    assert "Failed (It diverged): agent (1 of 3 seeds)" in found
    assert "look-ahead check: agent (7 runs)" in found


def test_the_tests_of_several_parts_can_be_told_apart(text_of):
    claims = [BEATS | {"id": part, "part": part} for part in ("T0", "T3")]
    found = sections(text_of(make_study(claims, study_of_parts().runs))["evidence/tables.md"])
    for table in ("The headline claims' tests", "Smallest detectable effect"):
        assert [row[3] for row in cells(found[table], "agent")] == ["T0", "T3"]


def test_a_pool_says_that_it_counts_a_policy_once(pages):
    assert (
        "the median, a policy that several of them test counts once"
        in sections(pages["report.md"])["Pooled runs"]
    )


def test_a_verdict_that_the_readings_do_not_share_comes_with_their_tally(text_of):
    claims = [claim("c", "reaches", strategy="agent", printed=sharpe(DAYS + 0.002).replace("−", "-"))]
    page = first_page(text_of(with_readings(claims, [(0.0021, 0.1), (-0.004, 0.1)]))["report.md"])
    assert "◐ partly holds (readings: 1 ✓, 1 ✗)" in page


def test_a_test_that_is_not_adjusted_is_not_said_to_be(text_of):
    claims = [claim("c", "reaches", strategy="agent", printed="0.5")]
    files = text_of(make_study(claims, [RIVAL, *seeded_runs("agent", DAYS, 0.0003)], rule="best-seed"))
    assert re.search(r"has a p of 0\.\d+\.$", sections(files["evidence/tables.md"])["Claim c"])


def test_a_strategy_that_is_level_without_fees_breaks_even_at_none(text_of):
    runs = [
        curve_run(BASELINE, None, DAYS - 0.00001, turnover=0.01),
        curve_run("agent", 0, DAYS - 0.0001, turnover=0.1),
    ]
    found = sections(text_of(make_study([BEATS], runs))["evidence/tables.md"])
    assert cells(found["Gaps in return and drawdown"], "agent")[0][-1] == "0%"


def test_the_plans_rates_keep_their_digits(text_of):
    setup = ENGINE | {"execution": {"fee": 0.001425}, "risk_free": 0.04125}
    method = sections(text_of(make_study([], [], {"main": setup}))["report.md"])["Method"]
    assert "a 0.1425% fee" in method and "Risk-free rate: 4.125%" in method


def test_a_short_window_and_no_claims_leave_nothing_hollow(text_of):
    found = sections(text_of(make_study([], seeded_runs("agent", market(5))))["report.md"])
    assert "The test covers under 0.1 years." in found["Limitations"]
    assert "| Strategy |\n" not in found["Results"]


def test_a_printed_lead_is_explained_and_hides_no_printed_figure():
    runs = [RIVAL, *seeded_runs("agent", DAYS)]
    figure, lead = claim("f", "equals", strategy="agent", printed="3.00"), BEATS | {"printed": "0.50"}
    assert "our figure for the rival plus" in figures_of(make_study([lead], runs))["claims.png"].caption
    for claims in ([figure, lead], [lead, figure]):
        found = figures_of(make_study(claims, runs))["claims.png"]
        assert (found.chart.panels[0].rows[0].printed, found.caption) == (3.0, "")


def test_a_crowded_heatmap_keeps_the_claims_strategy_and_the_benchmark():
    names = ["agent", *(f"other-{number}" for number in range(30)), BASELINE]
    study = make_study([BEATS], [metrics_run(name, 0, sharpe=at / 10) for at, name in enumerate(names)])
    figure = figures_of(study)["heatmap.png"]
    assert {"agent", BASELINE} < set(figure.chart.rows) and "24 of 32" in figure.caption


def test_only_names_that_retest_writes_are_its_tables(pages):
    assert all(TABLE_NAMES.fullmatch(name[7:]) for name in pages if name.startswith("tables/"))
    assert not any(map(TABLE_NAMES.fullmatch, ["results-mine.tex", "runs.tex", "verdicts.csv.bak"]))


def test_an_assumption_named_like_a_reference_stays_text(text_of):
    study = make_study([BEATS], [RIVAL, *seeded_runs("agent", DAYS)], assumed={"[1]": "unknown"})
    assert "- \\[1\\]: unknown" in text_of(study)["note-to-authors.md"]


@pytest.mark.parametrize(
    ("edge", "ending"),
    [(0.003, "In a variant (cheap), it holds: gap +"), (-0.002, "Likewise in a variant: gap −")],
)
def test_a_verdict_on_other_data_comes_with_the_variant_that_overturns_it(text_of, edge, ending):
    variant = {"level": "L3", "title": "cheap", "contrast": "later"}
    edges = {"main": 0.003, "later": -0.003, "variant": edge}
    runs = [run for name, own in edges.items() for run in seeded_runs("agent", DAYS, own, setup=name)]
    runs += [curve_run(BASELINE, None, DAYS, name) for name in edges]
    study = make_study([BEATS], runs, {"main": {}, "later": {"level": "L3"}, "variant": variant})
    assert re.search(rf"does not carry over: gap [^\n]*\]\. {re.escape(ending)}", text_of(study)["report.md"])


@pytest.mark.parametrize("name", ["Claim", "Strategy", "Printed"])
def test_a_setup_may_be_named_like_a_column(name):
    claims = [claim("c", "reaches", strategy="agent", printed="9.87")]
    runs = [run for setup in ("main", name) for run in seeded_runs("agent", DAYS, 0.001, setup=setup)]
    study = make_study(claims, runs, {"main": {}, name: {}})
    summary = summarize(study)
    ((title, printed, ours, same),) = results.by_setup(summary, study.protocol.claims, "sharpe").rows
    assert (title, printed) == ("agent", "9.87") and ours == same != printed
    assert claim_tables.by_setup(summary, lambda found: found.id).rows == [["c", "✗", "✗"]]


def test_answers_of_one_title_to_two_questions_are_drawn_apart():
    def question(**changes):
        return {"question": "Which?", "ours": "ours", "answers": {"a": {"title": "none", **changes}}}

    readings = {"fee": question(test_execution={"fee": 0.01}), "fill": question(execution={"fill": "close"})}
    agent = {"kind": "ppo", "seeds": 5, "controls": []}
    setup = ENGINE | {"train": ["2010-01-01", "2018-12-31"], "strategies": {"agent": agent}}
    claims = [claim("c", "reaches", strategy="agent", printed="1.50")]
    study = make_study(claims, [], {"main": setup}, readings=readings)
    for number, name in enumerate(study.protocol.plan.setups):
        study.runs.extend(seeded_runs("agent", DAYS, 0.001 * (1 + number), setup=name))
    drawn = figures_of(study)["readings-c.png"].chart.answers
    assert drawn == [("Our own reading", [0]), ("fee: none", [1]), ("fill: none", [2])]


def test_a_gap_between_percentages_is_always_in_points(text_of):
    claims = [BEATS | {"metric": "annual_return", "printed": "5%"}]
    appendix = text_of(make_study(claims, [RIVAL, *seeded_runs("agent", DAYS, 0.001)]))["evidence/tables.md"]
    assert "| 5.0 points |" in appendix and "| 5.0% |" not in appendix


def test_a_lucky_run_under_another_reading_is_told_beside_our_own_miss():
    study = with_readings([claim("c", "reaches", strategy="agent", printed="5.00")], [(0, 0.1), (0, 0.1)])
    lucky = study.runs.pop()
    study.runs.append(curve_run("agent", lucky.key.seed, DAYS + 0.004, lucky.key.setup))
    summary = summarize(study)
    found = answer(summary).found
    assert "no run reaches the printed 5.00." in found
    assert found.endswith(", and 1 of their 5 runs gets the printed figure.")
    others = [run for run in study.runs if run.key[:2] == ("main+fee-none", "agent")]
    returns = [np.diff(run.equity) / run.equity[:-1] for run in others]
    mean = np.mean([each.mean() / each.std(ddof=1) * 252**0.5 for each in returns])
    assert lookups(summary)["under"]("c", "main+fee-none") == f"{mean:.2f}"
    with pytest.raises(BadInput, match=r"main\+fee-none"):
        lookups(summary)["under"]("c", "main+fee-nine")
