"""The RL-pricing lab's published tests of its baselines, from prices to the summary."""

import pandas as pd
import pytest

from retest.analysis import summarize
from retest.engine.task import build_task
from support.markets import ledger_of
from support.studies import BASELINE, curve_run, make_protocol, make_study

# The t statistic of alpha, and the p-value of the Sharpe ratio against buy and hold.
PUBLISHED = {
    "monthly": (-0.6294, 0.777),
    "inverse-volatility": (-0.7709, 0.843),
    "minimum-variance": (-0.7236, 0.850),
    "momentum": (1.0308, 0.240),
    "trend": (-1.5403, 0.960),
}


def test_p_values_and_standard_errors(shared):
    setup = {"source": "run", "prices": "us20", "test": ["2019-01-01", "2020-12-31"]}
    setup["execution"] = {"fill": "next-open", "fee": 0.001}
    setup["baselines"] = [BASELINE, *PUBLISHED]
    setup["strategies"] = {"monthly": {"kind": BASELINE, "settings": {"rebalance": "monthly"}}}
    resolved = make_protocol([], {"main": setup}).plan["setups"]["main"]
    tables = {"us20": pd.read_csv(shared / "data/us20_daily.csv.gz", parse_dates=["date"])}
    ledgers = {name: ledger_of(build_task(resolved, name, tables)) for name in setup["baselines"]}
    runs = [curve_run(name, None, ledger.returns) for name, ledger in ledgers.items()]

    found = summarize(make_study([], runs, {"main": setup}, resamples=2000))["setups"]["main"]["strategies"]
    for name, (alpha_t, p_value) in PUBLISHED.items():
        assert found[name]["metrics"]["alpha_t"]["mean"] == pytest.approx(alpha_t, abs=5e-5)
        assert found[name]["against_benchmark"]["tests"]["sharpe"]["p_value"] == pytest.approx(
            p_value, abs=0.03
        )
    assert found[BASELINE]["sharpe_error"]["bootstrap"] == pytest.approx(0.69, abs=0.03)
    assert found[BASELINE]["sharpe_error"]["lo"] == pytest.approx(0.707, abs=5e-4)
