"""The test's own `exit_after` binds what a learner chooses, and leaves its training alone."""

import numpy as np
import pytest

from support.learning import VALIDATION, ledger_in_test, problem, trained
from support.markets import SIGNAL, day, planted_edge


def with_gaps(*rows):
    tables = planted_edge(90)
    prices = tables["prices"]
    lost = (prices["ticker"] == "S001") & prices["date"].astype(str).isin([day(row) for row in rows])
    return tables | {"prices": prices[~lost]}


@pytest.mark.parametrize("kind", ["direct", "ranker"])
@pytest.mark.parametrize(("in_training", "in_test"), [(0, 5), (5, 0)])
def test_an_asset_without_a_price_is_chosen_as_the_test_allows(kind, in_training, in_test):
    rules = {"execution": {"exit_after": in_training}, "test_execution": {"exit_after": in_test}}
    task = problem(kind, tables=with_gaps(70), **rules)
    ledger = ledger_in_test(task, trained(task))
    chosen = ledger.decisions > 0 if kind == "direct" else np.isfinite(ledger.scores)
    assert chosen[70 - task.test.first].tolist() == [True, bool(in_test), True]


def test_training_its_checkpoints_and_its_features_stay_as_they_were():
    plan = {"validation": VALIDATION, "universe": {"min_history": 10}, "features": [SIGNAL, "turbulence_5"]}
    usual, strict = (
        problem("a2c", {"selection": {"checkpoints": 2}}, with_gaps(18, 40), test_execution=rules, **plan)
        for rules in ({}, {"exit_after": 0})
    )
    assert trained(usual).record == trained(strict).record
    np.testing.assert_array_equal(usual.features[1].values, strict.features[1].values)
