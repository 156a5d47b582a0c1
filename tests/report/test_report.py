import io
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from retest.analysis import summarize
from retest.base.lab import Lab
from retest.cli.verdicts import say_verdicts
from retest.records.changes import changed_beyond_prose
from retest.records.provenance import Provenance
from retest.report import render_index
from support.reports import first_page, rendered, sections, study_of_parts, study_of_readings, words
from support.studies import (
    BASELINE,
    claim,
    curve_run,
    make_protocol,
    make_study,
    market,
    metrics_run,
    seeded_runs,
)

ROOT = Path(__file__).resolve().parents[2]
SECTIONS = [
    *(
        "Summary",
        "Claims and verdicts",
        "Verdicts by setup",
        "What would change each verdict",
        "Method",
        "Data",
    ),
    *(
        "Smallest detectable effect",
        "Results",
        "Tests against the baseline",
        "Days in cash",
        "Per-seed results",
    ),
    *(
        "Pooled runs",
        "Multiple comparisons",
        "Observations",
        "Deviations",
        "Limitations",
        "Corrections",
        "Reproduce",
    ),
]
JARGON = r"\b(L[123]|setup|calibrated|best-seed|Holm|bootstrap|post-hoc|a2c-sharpe|ddpg-return|costly)\b"
EVERY_KIND = [
    claim("reach", "reaches", strategy="agent", versus=BASELINE, printed="1.50"),
    claim("beat", "beats", "max_drawdown", strategy="agent", versus=BASELINE, printed="5%"),
    claim("equal", "equals", "total_cost", strategy="agent", printed="1%"),
    claim("none", "no-edge", strategies=["agent"], versus=BASELINE),
    claim("order", "ranks", "volatility", strategies=["agent", BASELINE]),
]


def metrics_only(sharpes=(0.8, 1.0, 1.2, 1.4, 1.6)):
    runs = [metrics_run("agent", seed, sharpe=value) for seed, value in enumerate(sharpes)]
    return [*runs, metrics_run(BASELINE, None, sharpe=1.05)]


def curves(days=80, **options):
    baseline = market(days)
    return [curve_run(BASELINE, None, baseline, **options), *seeded_runs("agent", baseline, **options)]


EVIDENCE = {
    "none": lambda: [],
    "metrics": metrics_only,
    "undated": lambda: curves(first_day=None),
    "three days": lambda: curves(3),
    "no baseline": lambda: curves()[1:],
    "baseline alone": lambda: curves()[:1],
    "one run": lambda: curves()[:2],
    "all failed": lambda: [replace(run, equity=None, failure="It diverged.") for run in curves()],
    "flat": lambda: [curve_run(*run.key[1:3], np.zeros(80), turnover=0.0) for run in curves()],
    "ruined": lambda: [*curves(), curve_run("agent", 7, np.r_[np.zeros(40), -1, np.zeros(39)])],
    "other days": lambda: [*curves()[:1], *curves(first_day="2021-01-04")[1:]],
    "longer baseline": lambda: [*curves(120)[:1], *curves(80)[1:]],
}


def row_of(markdown, start):
    (row,) = [line for line in markdown.splitlines() if line.startswith(f"| {start}")]
    return row.strip("| ").split(" | ")[1:]


def assert_is_a_first_page(report):
    shown = words(first_page(report))
    assert len(shown) <= 400
    # The test studies' statements are "Claim ID."
    assert not re.search(JARGON, re.sub(r"Claim [\w-]+\.", "", " ".join(shown)))


@pytest.mark.parametrize("evidence", EVIDENCE)
def test_any_evidence_gives_a_first_page_and_every_section_without_a_hole(tmp_path, evidence):
    files = rendered(tmp_path, make_study(EVERY_KIND, EVIDENCE[evidence](), {"main": {"min_seeds": 1}}))
    found = sections(files["report.md"])
    assert [name for name in found if name in SECTIONS] == SECTIONS
    assert all(found[name] for name in SECTIONS if name != "Claims and verdicts")
    assert_is_a_first_page(files["report.md"])
    text = files["report.md"] + files["evidence/tables.md"] + files["note-to-authors.md"]
    assert not re.search(r"\b(nan|inf|None(?![. ])|undefined%)\b", text)
    linked = set(re.findall(r"\]\((?:\.\./)?((?:figures|tables)/[^)]+)\)", text))
    assert linked == {name for name in files if name.endswith((".png", ".csv", ".tex"))}
    html = files["report.html"]
    assert set(re.findall('href="#([^"]+)', html)) <= set(re.findall('id="([^"]+)', html))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("evidence", ["three days", "flat", "ruined", "undated"])
def test_odd_curves_can_be_drawn(tmp_path, evidence):
    files = rendered(tmp_path, make_study(EVERY_KIND[:1], EVIDENCE[evidence]()), drawn=True)
    assert files["figures/equity.png"].startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "plan", [{"rule": "best-seed"}, {"setups": {"main": {"level": "L3", "baselines": []}}}]
)
def test_other_plans_render(text_of, plan):
    assert set(sections(text_of(make_study(EVERY_KIND, curves(), **plan))["report.md"])) >= set(SECTIONS)


def test_a_study_without_claims_says_so(text_of):
    assert "No claim is registered." in sections(text_of(make_study([], []))["report.md"])["Summary"]


@pytest.mark.parametrize(
    ("printed", "found", "reached"),
    [
        (
            "1.30",
            "partly holds: the printed figure is plausible .*, but the lead is unproven. Over 5",
            "2 of 5",
        ),
        ("1.58", "partly holds: only an unusual run gives the printed figure. Over 5", "1 of 5"),
        ("1.90", "is inconclusive: over 5", "0 of 5"),
        ("2.50", "does not hold: over 5", "0 of 5"),
    ],
)
def test_the_first_page_gives_the_finding_in_numbers(text_of, printed, found, reached):
    claims = [claim("c", "reaches", strategy="agent", versus=BASELINE, printed=printed)]
    files = text_of(make_study(claims, metrics_only(), lacked=["We never saw the paper"]))
    page = first_page(files["report.md"])
    assert re.search(
        f"This claim {found} runs, the Sharpe ratio averages 1.20 for agent[^.]* {printed}", page
    )
    assert "ahead of the simple baseline, equal-weight (1.05), but " in page
    assert row_of(page, "[")[:5] == [printed, "1.20", reached, "1.05", "+0.15"]
    assert page.index("**What we lacked.** We never saw the paper. ") < page.index("| Claim")
    assert all("We never saw the paper." in files[name] for name in ("../README.md", "note-to-authors.md"))


def test_every_row_is_announced_and_what_has_not_run_is_not_tested_yet(text_of):
    page = first_page(text_of(make_study(EVERY_KIND[:2], []))["report.md"])
    assert "**Claimed.** Claim reach. Claim beat.\n" in page
    assert page.count("? not tested yet") == 2 and "inconclusive" not in page


def test_on_other_data_a_printed_lead_stands_beside_our_gap_and_does_not_carry_over(text_of):
    runs = [curve_run(BASELINE, None, market(250)), *seeded_runs("agent", market(250), -0.001)]
    claims = [claim("c", "beats", strategy="agent", versus=BASELINE, printed="1.2")]
    page = first_page(text_of(make_study(claims, runs, {"main": {"level": "L3"}}))["report.md"])
    ours, rival, lead, gap, verdict = (cell.replace("−", "-") for cell in row_of(page, "["))
    assert float(gap.split()[0]) == pytest.approx(float(ours) - float(rival), abs=0.02)
    assert (lead, verdict) == ("1.2", "✗ does not carry over")
    assert "does not hold" not in page


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (["claims.c.headline"], "only marked the main claims."),
        (
            ["claims.c.headline", "setups.main.strategies.a.seeds"],
            "changed the number of runs. We also marked",
        ),
        (["setups.mainly.execution.fee"], "changed side tests."),
        (
            ["setups.main.execution.fee", "claims.c.printed"],
            "changed the main test's settings and the claims.",
        ),
    ],
)
def test_the_first_page_says_what_an_amendment_changed(text_of, fields, said):
    study = make_study(EVERY_KIND[:1], metrics_only())
    amendment = {"number": 2, "time": "2025-02-03", "reason": "So", "changes": [], "beyond_prose": fields}
    told = {"amendments": [amendment | {"evidence_existed": {"main": True}}]}
    files = text_of(replace(study, provenance=Provenance(**study.provenance.to_json() | told)))
    assert f"#registrations). Wording aside, we {said}" in first_page(files["report.md"])


def test_a_discrepancy_comes_with_an_example(text_of):
    table = {"source": "Table 2", "rows": {"agent": {"total_return": "50%", "final_value": "2.00"}}}
    study = make_study(EVERY_KIND[:1], metrics_only(), tables=[table | {"initial_value": 1}])
    (found,) = summarize(study).discrepancies
    assert f"One is in Table 2: {found.sentence}" in first_page(text_of(study)["report.md"])


def test_prose_is_no_part_of_what_an_amendment_changed():
    before = make_protocol(EVERY_KIND[:1])
    after = make_protocol(
        [EVERY_KIND[0] | {"statement": "New.", "headline": True}], lacked=["Code"], alpha=0.1
    )
    assert changed_beyond_prose(before, after) == ("alpha", "claims.reach.headline")


@pytest.mark.parametrize(
    ("edge", "said"),
    [
        (-0.001, "agent does not beat"),
        (0.00005, "but chance could explain that"),
        (0.002, "by more than chance explains"),
    ],
)
def test_the_first_page_says_whether_it_beats_the_baseline_whatever_is_claimed(text_of, edge, said):
    runs = [curve_run(BASELINE, None, market(250)), *seeded_runs("agent", market(250), edge, seeds=10)]
    study = make_study([claim("c", "equals", strategy="agent", printed="1.0")], runs)
    assert said in first_page(text_of(study)["report.md"])


def test_chance_is_not_said_to_explain_a_lead_whose_interval_leaves_out_zero(text_of):
    runs = [curve_run(BASELINE, None, market(250)), *seeded_runs("agent", market(250), 0.002, seeds=10)]
    unrun = [claim(f"c{n}", "beats", strategy=f"other{n}", versus=BASELINE) for n in range(60)]
    study = make_study([claim("c", "beats", strategy="agent", versus=BASELINE), *unrun], runs)
    gap = summarize(study).claims[0].cell.gap
    assert gap.interval[0] > 0 and not gap.significant
    page = first_page(text_of(study)["report.md"])
    assert "more than chance is weak" in page and "could explain" not in page


@pytest.mark.parametrize(("first_seed", "gain", "same"), [(0, 0, True), (0, 1, False), (3, 1, False)])
def test_setups_are_said_to_agree_only_where_shared_seeds_do(text_of, first_seed, gain, same):
    runs = [metrics_run("agent", n, "a", sharpe=n / 10) for n in range(3)]
    runs += [metrics_run("agent", first_seed + n, "b", sharpe=gain + n / 10) for n in range(3)]
    study = make_study(EVERY_KIND[:1], runs, {"a": {}, "b": {"contrast": "a"}})
    effects = text_of(study)["evidence/tables.md"].partition("**b against a.**")[2]
    assert ("No seed that they share" in effects, "+1.00" in effects) == (same, not same)


def test_what_overflows_the_first_page_comes_later_and_once(text_of):
    lacked = [f"Thing {number} " + "was missing, " * 20 + "sadly." for number in range(8)]
    claims = [
        claim(f"c{n}", "reaches", strategy="agent", versus=BASELINE, printed=f"{n}.0") for n in range(30)
    ]
    files = text_of(make_study(claims, curves(), lacked=lacked))
    assert_is_a_first_page(files["report.md"])
    assert [files["report.md"].count(sentence) for sentence in lacked] == [1] * 8
    assert all(f"#claim-c{n})" in files["report.md"] for n in range(30))


def test_every_reason_remedy_and_skipped_step_is_somewhere(example, pages):
    text, summary = pages["report.md"] + pages["evidence/tables.md"], example[1]
    assert_is_a_first_page(pages["report.md"])
    for each in summary.claims:
        told = [each, *(cell for cell in each.setups.values() if cell.verdict != "not-applicable")]
        assert all(verdict.reason in text for verdict in told)
        assert all(finding.advice in text for finding in each.findings)
    assert all(step.sentence in text for step in summary.skipped if step.setups)


def test_checks_stand_apart_and_what_applies_nowhere_cannot_be_tested(pages):
    found = sections(pages["report.md"])
    assert "#claim-baseline-sharpe" in found["Checks"]
    assert "baseline-sharpe" not in found["Summary"] + found["Verdicts by setup"]
    assert row_of(found["Summary"] + found["Other claims"], "[lstm")[-1] == "? cannot be tested"
    assert "lstm-drawdown" not in found["Verdicts by setup"]


def test_the_first_page_says_why_an_edge_is_held_back(text_of):
    runs = [curve_run(BASELINE, None, market(250)), *seeded_runs("agent", market(250), 0.003, seeds=3)]
    study = make_study(
        [claim("c", "beats", strategy="agent", versus=BASELINE)], runs, {"main": {"min_seeds": 3}}
    )
    (caveat,) = summarize(study).claims[0].caveats
    assert caveat in first_page(text_of(study)["report.md"])


def test_one_lucky_run_is_not_said_to_beat_chance(text_of):
    runs = [curve_run(BASELINE, None, market(250)), *seeded_runs("agent", market(250), 0.003, seeds=1)]
    page = first_page(text_of(make_study(EVERY_KIND[:1], runs))["report.md"])
    assert "but 1 run cannot show that it usually is" in page
    assert "chance explains" not in page
    assert "chance in the market only: another run could land outside them" in page


def test_a_drawdown_printed_as_a_fraction_is_put_in_our_terms(text_of):
    claims = [claim("c", "equals", "max_drawdown", strategy=BASELINE, printed="-0.31", unit="fraction")]
    study = make_study(claims, [metrics_run(BASELINE, None, max_drawdown=-0.2)])
    assert row_of(first_page(text_of(study)["report.md"]), "[")[:2] == ["−0.31 (−31.0%)", "−20.0%"]


def test_a_choice_that_changes_a_verdict_is_named_and_put_to_the_authors(text_of):
    files = text_of(study_of_readings())
    found = sections(files["report.md"])
    assert "no fee" in found["Summary"] and "never varied [1 other assumption]" in found["Summary"]
    assert "“Capital”" in found["Summary"]
    assert re.search(
        r"What fee did you charge\? \| no fee \| \+1\.\d\d \[", found["What the verdicts depend on"]
    )
    assert re.fullmatch(r"0\.\d\d \(other readings: −1\.\d\d to 2\.\d\d\)", row_of(found["Summary"], "[")[1])
    assert "sd between seeds" in found["What the verdicts depend on"]
    note = files["note-to-authors.md"]
    assert note.index("This claim partly holds") < note.index("1. What fee did you charge?")


def test_the_report_is_as_long_with_200_readings_as_with_20(text_of):
    few, many = (text_of(study_of_readings(count, seeds=5, days=40)) for count in (20, 199))
    for name in ("report.md", "evidence/tables.md", "note-to-authors.md"):
        assert len(words(many[name])) == pytest.approx(len(words(few[name])), abs=10)
    assert many["tables/readings.csv"].count("\n") == 201


def test_parts_are_counted(text_of):
    report = text_of(study_of_parts())["report.md"]
    assert "| agent | Sharpe ratio | 3 of 4 |" in report
    assert "leads in 3 of the 4" in first_page(report) and "(figures/forest.png)" in first_page(report)
    assert_is_a_first_page(report)


def test_parts_do_not_hide_days_in_cash(text_of):
    runs = [curve_run("agent", 0, np.r_[np.zeros(9), market(70)], part=part) for part in "AB"]
    found = sections(text_of(make_study(EVERY_KIND[:1], runs))["report.md"])
    assert "equity did not move for agent" in found["Days in cash"]
    assert "over 1 run on each of A and B," in found["Summary"]


def test_the_first_page_names_a_setup_that_gives_another_verdict(text_of):
    runs = [curve_run(BASELINE, None, market(250), name) for name in ("main", "later")]
    for name, edge in (("main", 0.002), ("later", -0.002)):
        runs += seeded_runs("agent", market(250), edge, seeds=10, setup=name)
    setups = {"main": {}, "later": {"title": "From 2021 on", "level": "L3"}}
    study = make_study([claim("c", "beats", strategy="agent", versus=BASELINE)], runs, setups)
    assert "(From 2021 on), this claim does not carry over: gap −" in first_page(text_of(study)["report.md"])


def test_flaws_of_the_data_the_orders_and_earlier_verdicts_are_told(text_of):
    runs = curves(turnover=0.01, checks={"flags": ["unfilled-order"]})
    setup = {"periods_per_year": 365, "periods_per_year_reason": "The paper does so"}
    study = make_study(EVERY_KIND[:1], runs, {"main": setup}, data={"p": {}})
    finding = {"id": "split-A", "kind": "split", "tickers": ["A"], "setups": ["main"]}
    finding |= {"sentence": "A may have split.", "reason": "It crashed"}
    data = {
        "sha256": "a",
        "rows": 9,
        "first": "2019-01-02",
        "last": "2019-05-01",
        "tickers": ["A"],
        "columns": [],
    }
    changes = [
        {"claim": "reach", "setup": where, "old": "holds", "new": "partly"} for where in (None, "main")
    ]
    revision = {"time": "2026-01-02", "old_analyser": "1", "new_analyser": "2", "evidence_changed": False}
    told = {
        "data": {"p": data | {"source": "Us", "findings": [finding]}},
        "revisions": [revision | {"changes": changes}],
    }
    files = text_of(replace(study, provenance=Provenance(**study.provenance.to_json() | told)))
    found = sections(files["report.md"])
    assert "A may have split. The plan accepts this: It crashed." in found["Data"]
    assert "365 periods a year. Its reason: The paper does so." in found["Method"]
    assert "never filled: agent (5 of 5 runs) and equal-weight (1 of 1 run)" in found["Observations"]
    assert re.search(r"Newey and West's, with \d lags", found["Tests against the baseline"])
    assert "✓ holds became ◐ partly holds: reach." in found["Corrections"]
    assert "✓ holds became ◐ partly holds: reach in main." in files["evidence/tables.md"]


def test_the_method_says_what_was_trained_and_for_how_long(text_of):
    files = text_of(study_of_readings())
    assert re.search(r"Trained for each seed: PPO for [\d,]+ steps", sections(files["report.md"])["Method"])
    plan = files["../../claims/example/preregistration.md"]
    expected = ["at the next open, with a 0.1% fee", "| 0 to 5 |", "gamma = 0.99", "| a 0.1% fee | no fee |"]
    assert [text for text in expected if text not in plan] == []


def test_the_method_gives_a_programs_commit_and_an_ensembles_picks(text_of):
    program = {"arguments": ["python", "train.py"], "commit": "c0ffee", "local_changes": "train.py"}
    runs = seeded_runs("theirs", market(80), record={"program": program})
    for seed, second in enumerate(["a", "a", "b"]):
        runs.append(
            curve_run("mix", seed, market(80), record={"picks": {"2019-01-02": "a", "2019-03-01": second}})
        )
    files = text_of(
        make_study([], runs, {"main": {"strategies": {"theirs": {}, "mix": {}, "a": {"title": "PPO"}}}})
    )
    method = sections(files["report.md"])["Method"]
    assert (
        method.count("at commit c0ffee, with local changes (train.py). Its first run was: python train.py")
        == 1
    )
    assert "Of 6 picks over all runs, mix chose PPO in 5 and b in 1." in method
    assert "| mix | 2019-03-01 | PPO 2, b 1 |" in files["evidence/tables.md"]


def test_the_preregistration_puts_a_reason_only_where_it_applies(text_of):
    claims = [claim(name, "equals", strategy="agent", printed="1.0") for name in "xyz"]
    setups = {"A": {"not_comparable": dict.fromkeys("xyz", "Old")}, "B": {"not_comparable": {"z": "Old"}}}
    page = text_of(make_study(claims, [], setups))["../../claims/example/preregistration.md"]
    assert "- x and y (in A): Old.\n- z (in A and B): Old." in page


def test_csv_holds_the_summarys_numbers(example, pages):
    files, summary = pages, example[1]
    runs = pd.read_csv(io.StringIO(files["tables/runs.csv"])).query("setup == 'main' and strategy == 'ppo'")
    ppo = summary["setups"]["main"]["strategies"]["ppo"]
    assert runs["sharpe"].mean() == pytest.approx(ppo["metrics"]["sharpe"]["mean"], abs=1e-6)
    assert (runs["max_drawdown"] < 0).all()
    verdicts = pd.read_csv(io.StringIO(files["tables/verdicts.csv"])).set_index(["claim", "setup"])["verdict"]
    assert verdicts.to_dict() == {
        (each["id"], name): cell["verdict"]
        for each in summary["claims"]
        for name, cell in each["setups"].items()
    }


def test_the_script_calls_analyze_on_its_own_lab(published, monkeypatch):
    calls, script = [], published / "evidence" / "analyze.py"
    monkeypatch.setattr("retest.cli.main", calls.append)
    exec(script.read_text(), {"__name__": "__main__", "__file__": str(script)})
    assert calls == [["analyze", "example", "--lab", str(published.parents[1])]]


def test_the_index_and_the_readme_give_each_finding_in_a_sentence(tmp_path, example, pages):
    (tmp_path / "README.md").write_text("Ours\n<!-- verdicts -->\nold\n<!-- /verdicts -->\n")
    files = {
        path.relative_to(tmp_path).as_posix(): text.decode()
        for path, text in render_index(Lab(tmp_path), [example[1], "older"]).files.items()
    }
    claimed, found = row_of(files["README.md"], "[An example paper (2024)](reports/example/report.md)")
    assert f"**Claimed.** {claimed} " in pages["report.md"]
    assert f"**Found.** {found.replace('This claim', 'The first claim')}" in pages["report.md"]
    assert found in files["reports/README.md"] and "(older/report.md)" in files["reports/README.md"]
    assert 'href="example/report.html"' in files["reports/index.html"]
    assert b"No study" in render_index(Lab(tmp_path), []).files[tmp_path / "reports" / "README.md"]


def test_the_index_says_what_other_data_decide_where_the_papers_window_cannot(tmp_path):
    days = market(250)
    runs = [curve_run(BASELINE, None, days, setup) for setup in ("main", "later")]
    runs += [curve_run("agent", 0, days + 0.001), *seeded_runs("agent", days, -0.002, setup="later")]
    beats = claim("edge", "beats", strategy="agent", versus=BASELINE)
    summary = summarize(make_study([beats], runs, {"main": {}, "later": {"level": "L3"}}))
    index = render_index(Lab(tmp_path), [summary]).files[tmp_path / "reports" / "README.md"].decode()
    assert index.index("is inconclusive") < index.index("this claim does not carry over: gap −")


def test_the_terminal_gives_the_finding_and_then_the_headline_rows(example, capsys):
    say_verdicts(example[1])
    said = capsys.readouterr().out
    assert said.index("Claimed: Claim ppo-beats.") < said.index("Found: This claim") < said.index("55.51%")
    assert "baseline-sharpe" not in said


@pytest.mark.parametrize(
    "report", sorted(ROOT.glob("reports/*/report.md")), ids=lambda path: path.parent.name
)
def test_a_shipped_report_is_short(report):
    text, name = report.read_text("utf-8"), report.parent.name
    assert_is_a_first_page(text)
    assert len(words(text)) <= 4000
    files = (path for part in ("reports", "evidence") for path in (ROOT / part / name).rglob("*"))
    assert sum(path.stat().st_size for path in files if path.is_file()) < 15 * 2**20


def test_text_and_figure_keys_need_no_matplotlib(pytestconfig):
    code = """
import sys
from pathlib import Path
from support.reports import rendered
from support.studies import claim, make_protocol, make_study, market, seeded_runs
study = make_study([claim("c", "equals", strategy="a", printed="1")], seeded_runs("a", market(80)))
print("figures/equity.png" in rendered(Path(), study), "matplotlib" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=pytestconfig.rootpath / "tests", capture_output=True
    )
    assert done.stdout.split() == [b"True", b"False"], done.stderr.decode()
