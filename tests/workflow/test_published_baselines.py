"""The RL-pricing lab's published tests of its baselines, from a plan and prices to the summary."""

import pytest

from retest import api
from support.pipeline import STUDY, claim, write_study

BASELINE = "equal-weight"
PLAN = """format = 1
[setups.main]
prices = "us20"
test = [2019-01-01, 2020-12-31]
execution = { fill = "next-open", fee = 0.001 }
baselines = ["equal-weight", "monthly", "inverse-volatility", "minimum-variance", "momentum", "trend"]
strategies.monthly = { kind = "equal-weight", settings.rebalance = "monthly" }
"""
# The t statistic of alpha, and the p-value of the Sharpe ratio against buy and hold.
PUBLISHED = {
    "monthly": (-0.6294, 0.777),
    "inverse-volatility": (-0.7709, 0.843),
    "minimum-variance": (-0.7236, 0.850),
    "momentum": (1.0308, 0.240),
    "trend": (-1.5403, 0.960),
}


def test_p_values_and_standard_errors(shared, tmp_path):
    write_study(tmp_path, [claim("c", "beats", strategy="momentum", versus=BASELINE)], PLAN)
    api.add_data("us20", shared / "data/us20_daily.csv.gz", lab=tmp_path)
    api.register(STUDY, lab=tmp_path)
    api.run(STUDY, jobs=1, lab=tmp_path)
    found = api.analyze(STUDY, tmp_path)["setups"]["main"]["strategies"]
    for name, (alpha_t, p_value) in PUBLISHED.items():
        assert found[name]["metrics"]["alpha_t"]["mean"] == pytest.approx(alpha_t, abs=5e-5)
        assert found[name]["against_benchmark"]["tests"]["sharpe"]["p_value"] == pytest.approx(
            p_value, abs=0.03
        )
    assert found[BASELINE]["sharpe_error"]["bootstrap"] == pytest.approx(0.69, abs=0.03)
    assert found[BASELINE]["sharpe_error"]["lo"] == pytest.approx(0.707, abs=5e-4)
