"""Each cause is planted in a market of its own, traded by the engine, and must be named first."""

import numpy as np
import pytest

from retest import api
from retest.analysis import summarize
from retest.base.lab import Lab
from retest.records.study import Study
from support.markets import bars_table, day, long_table
from support.pipeline import STUDY, claim, write_study

DAYS, ASSETS = 520, 12
CRASH = slice(260, 280)  # most of January 2016
STRATEGIES = '''
import numpy as np


class Informed:
    """Holds the half of the assets with the best signal, which each seed reads with noise of its own."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def decide(self, view):
        signal = view.feature("signals.signal")[-1] + self.random.normal(0, 0.5, len(view.tickers))
        return (signal > np.median(signal)) / (len(signal) // 2)


class Fixed:
    def __init__(self, weights, out=(0, 0)):
        self.weights, self.out = np.array(weights), range(*out)

    def decide(self, view):
        return self.weights * (view.day + 1 not in self.out)
'''
INFORMED = '{ kind = "custom", seeds = 5, settings.class = "planted:Informed" }'


def fixed(weights, **more):
    parameters = ", ".join(f"{key} = {value}" for key, value in {"weights": weights, **more}.items())
    settings = f'{{ class = "planted:Fixed", parameters = {{ {parameters} }} }}'
    return f'{{ kind = "custom", deterministic = true, settings = {settings} }}'


# By case: its prices, fee, strategy and metric.
CASES = {
    "broad": ("plain", 0, INFORMED, "sharpe"),
    "fees": ("plain", 0.002, INFORMED, "sharpe"),
    "exposure": ("plain", 0, fixed([0.5 / ASSETS] * ASSETS), "max_drawdown"),
    "asset": ("winner", 0, fixed([0.25] * 4 + [0] * 8), "annual_return"),
    "month": ("crash", 0, fixed([1 / ASSETS] * ASSETS, out=[CRASH.start, CRASH.stop]), "sharpe"),
    "reading": ("plain", 0.002, INFORMED, "sharpe"),
}
READING = """
[readings.fee]
question = "Was a fee charged?"
ours = "a fee of 0.2%"
setups = ["reading"]
answers.none = { title = "no fee", test_execution.fee = 0 }
answers.half = { title = "half the fee", test_execution.fee = 0.001 }
"""


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    lab, random = tmp_path_factory.mktemp("planted"), np.random.default_rng(0)
    own = random.normal(0, 0.012, (DAYS, ASSETS))
    own -= own.mean(axis=0)
    plain = own + random.normal(0.0004, 0.008, (DAYS, 1))
    winner, crash = plain + 0.003 * (np.arange(ASSETS) == 0), plain.copy()
    crash[CRASH] -= 0.015
    signal = 0.25 * np.roll(own, -1, axis=0) / 0.012 + random.normal(0, 1, own.shape)
    tables = {
        name: bars_table(own) for name, own in {"plain": plain, "winner": winner, "crash": crash}.items()
    }
    tables["signals"] = long_table(sorted(set(tables["plain"].ticker)), signal=signal)
    plan = 'format = 1\nprimary = "broad"\nresamples = 200\n' + READING
    claims = []
    for name, (prices, fee, strategy, metric) in CASES.items():
        plan += f"""
[setups.{name}]
prices = "{prices}"
test = [{day(20)}, {day(DAYS - 1)}]
execution = {{ fill = "close", fee = {fee} }}
features = [{{ data = "signals", column = "signal", lag = 0, scale = "none" }}]
strategies = {{ equal-weight.settings.rebalance = "daily", ours = {strategy} }}
"""
        kind = {"kind": "reaches", "printed": "3.9"} if name == "reading" else {"kind": "beats"}
        claims.append(
            claim(name, metric=metric, strategy="ours", versus="equal-weight", setups=[name], **kind)
        )
    write_study(lab, claims, plan)
    (lab / "planted.py").write_text(STRATEGIES)
    for name, table in tables.items():
        api.add_data(name, table, lab=lab)
    api.register(STUDY, lab=lab)
    assert not api.run(STUDY, jobs=1, lab=lab).errors
    return {found.setup: found for found in summarize(Study.open(Lab(lab), STUDY).evidence).explanations}


@pytest.mark.parametrize(
    ("case", "cause", "words"),
    [
        ("fees", "Trading costs", "Trading costs weigh on ours"),
        ("exposure", "Exposure", "50% invested"),
        ("asset", "One asset", "S000"),
        ("month", "One month", "January 2016"),
        ("reading", "Another reading of the paper", "With no fee"),
    ],
)
def test_the_planted_cause_is_named_first(explained, case, cause, words):
    first = explained[case].explanations[0]
    assert (first.cause, first.matters) == (cause, True)
    assert words in explained[case].sentences[0]


def test_a_real_and_broad_edge_is_given_no_cause(explained):
    broad = explained["broad"]
    assert broad.gap > 2
    assert len(broad.explanations) >= 6
    assert broad.sentences == []


def test_the_result_before_costs_is_that_of_the_same_trades_without_a_fee(explained):
    costs = explained["fees"].explanations[0].figures
    assert costs["before"] - costs["rival_before"] == pytest.approx(explained["broad"].gap, rel=0.01)


def test_a_real_edge_lies_above_the_random_portfolios(explained):
    draw = next(found for found in explained["broad"].explanations if found.cause == "Luck of the draw")
    assert draw.figures["holdings"] == pytest.approx(ASSETS / 2, rel=0.01)
    assert draw.figures["percentile"] == 100 and "may come from timing" in draw.sentence


def test_the_gap_is_given_by_quarter(explained):
    periods = explained["month"].by_period
    assert [found.period for found in periods[:2]] == ["2015 Q1", "2015 Q2"]
    assert max(periods, key=lambda found: found.ours - found.rival).period == "2016 Q1"
