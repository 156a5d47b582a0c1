"""The shipped reports find by themselves what was first found in their evidence by hand."""

import json
import re
from pathlib import Path

import pytest

from support.reports import first_page

REPORTS = Path(__file__).parents[3] / "reports"


def named(study, strategy, metric, cause, versus="equal-weight"):
    summary = json.loads((REPORTS / study / "evidence" / "summary.json").read_bytes())
    (explained,) = (
        found
        for found in summary["explanations"]
        if (found["strategy"], found["metric"], found["versus"]) == (strategy, metric, versus)
    )
    return next(found for found in explained["explanations"] if found["cause"] == cause and found["matters"])


def test_wang_and_zhangs_agents_do_as_random_portfolios_of_five_stocks():
    sentence = named("wang-zhang-2021", "ddpg", "sharpe", "Luck of the draw")["sentence"]
    holdings, *figures = map(float, re.findall(r"\d+\.\d+", sentence.partition(" hold ")[2]))
    assert holdings == pytest.approx(4.6, abs=0.3)
    assert figures == pytest.approx([0.97, 0.20, 1.00, 0.30], abs=0.04)


def test_their_best_runs_do_not_stay_good():
    figures = named("wang-zhang-2021", "ddpg", "sharpe", "Persistence of the best run")["figures"]
    assert figures["rank_correlation"] == pytest.approx(-0.51, abs=0.1)


def test_their_lstms_drawdown_is_only_less_exposure():
    figures = named("wang-zhang-2021", "lstm", "max_drawdown", "Exposure")["figures"]
    assert (figures["scale"], figures["rival_scaled"]) == pytest.approx((0.63, -0.192), abs=0.005)


def test_fees_explain_aarnios_ppo():
    assert named("aarnio-2025", "ppo", "sharpe", "Trading costs")["share"] > 0.8


@pytest.mark.parametrize("folder", sorted(REPORTS.glob("*/evidence")), ids=lambda folder: folder.parent.name)
def test_every_headline_claim_has_a_row_on_the_first_page(folder):
    claims = json.loads((folder / "summary.json").read_bytes())["claims"]
    page = first_page((folder.parent / "report.md").read_text(encoding="utf-8"))
    headline = {claim["id"].lower() for claim in claims if claim["headline"]}
    assert set(re.findall(r"^\| \[.*?\]\(#claim-(.*?)\)", page, re.MULTILINE)) == headline


def test_double_dqns_lead_over_equal_weight_is_one_late_rally():
    found = named("marquez-hawks-2025", "double-dqn", "total_return", "One month")
    assert "October 2025" in found["sentence"]
    assert found["figures"]["without"] < found["figures"]["rival_without"]
