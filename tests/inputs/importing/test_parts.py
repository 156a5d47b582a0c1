"""Assets and windows from one long table."""

import numpy as np
import pandas as pd
import pytest

from retest import api
from retest.errors import BadInput
from support.imports import command, registered_lab
from support.tables import walk

CURVES = {
    (ticker, window, strategy): walk(n, start=start)
    for n, (ticker, (window, start), strategy) in enumerate(
        (t, w, s)
        for t in ("AAA", "^B")
        for w in [("w1", "2020-01-02"), ("w2", "2020-02-03")]
        for s in ("ppo", "Market")
    )
}
LONG = pd.concat(CURVES, names=["ticker", "window", "strategy"])


def stored(lab):
    return {(run.key.part, run.key.strategy): run.equity for run in api.runs("study", lab.root)}


@pytest.mark.parametrize(("strategy", "options"), [(None, {}), ("ppo", {"baseline_column": "market"})])
def test_every_part_with_one_call(tmp_path, strategy, options):
    lab = registered_lab(tmp_path, 'test = ["2020-01-01", "2020-12-31"]\n')
    api.import_curves("study", "A", strategy, LONG, lab=lab.root, **options)
    expected = {(f"{t.lstrip('^')}_{w}", s.lower()): curve.tolist() for (t, w, s), curve in CURVES.items()}
    assert {key: equity.tolist() for key, equity in stored(lab).items()} == expected


def test_the_plan_s_parts_bind(tmp_path):
    lab = registered_lab(tmp_path, 'parts = ["AAA", "B"]\n')
    for table, options, message in [
        (LONG, {}, "Both 'AAA_w1' and 'AAA_w2'"),
        (walk(0), {}, "Give --part"),
        (walk(0), {"part": "C"}, "no part 'C'"),
    ]:
        with pytest.raises(BadInput, match=message):
            api.import_curves("study", "A", "ppo", table, lab=lab.root, **options)
    api.import_curves("study", "A", "ppo", LONG, part="*w2", lab=lab.root)
    api.import_curves("study", "A", "market", walk(5, 120), lab=lab.root)
    assert set(stored(lab)) == {("AAA", "ppo"), ("B", "ppo"), ("", "market")}


def test_a_table_of_metrics_keeps_its_tickers_apart(tmp_path):
    lab = registered_lab(tmp_path)
    table = pd.DataFrame({"ticker": ["X", "Y"], "strategy": "ppo", "sharpe": [1.5, 0.5]})
    runs = api.import_metrics("study", table, lab=lab.root).runs
    assert {(run.key.part, run.key.seed): run.metrics["sharpe"] for run in runs} == {
        ("X", 0): 1.5,
        ("Y", 0): 0.5,
    }


def test_two_strategies_of_one_table_never_become_seeds_of_one(tmp_path):
    lab = registered_lab(tmp_path).root
    curves = pd.concat({"PPO": walk(0), "PPO+": walk(1)}, names=["strategy"])
    with pytest.raises(BadInput, match=r"both 'PPO' and 'PPO\+' would be ppo"):
        api.import_curves("study", "A", None, curves, lab=lab)
    with pytest.raises(BadInput, match=r"both 'PPO' and 'PPO\+' would be ppo"):
        api.import_metrics("study", pd.DataFrame({"model": ["PPO", "PPO+"], "sharpe": [1.1, 1.5]}), lab=lab)
    (run,) = api.import_curves("study", "A", "ppo", curves, lab=lab).runs
    assert run.equity.tolist() == walk(0).tolist()


def test_an_undated_baseline_is_dated_and_cut_with_the_runs(tmp_path):
    lab, both = registered_lab(tmp_path), pd.DataFrame({"equity": walk(0), "market": walk(1)})
    options = {"baseline_column": "market", "dates": both, "start": "2020-02-04"}
    api.import_curves("study", "A", "ppo", both.reset_index(drop=True), lab=lab.root, **options)
    assert stored(lab)["", "market"].tolist() == walk(1)["2020-02-03":].tolist()


def test_an_independent_re_run_of_66_windows(tmp_path, shared, capsys):
    lab = registered_lab(tmp_path)
    options = "--strategy", "finmem", "--baseline-column", "buy-hold", "--lab", lab.root
    _, out, _ = command(capsys, "import", "study", shared / "curves" / "finsaber-finmem.csv.gz", *options)
    assert "Imported 66 runs of finmem into 66 parts" in out
    returns = {key: np.diff(equity) / equity[:-1] for key, equity in stored(lab).items()}
    traded = [part for (part, strategy), own in returns.items() if strategy == "finmem" and own.any()]
    ours, theirs = (
        np.array([returns[part, name].mean() / returns[part, name].std(ddof=1) * 252**0.5 for part in traded])
        for name in ("finmem", "market")
    )
    assert (len(traded), ours.mean().round(2), theirs.mean().round(2), (ours > theirs).sum()) == (
        63,
        0.45,
        0.81,
        15,
    )


def test_status_asks_for_no_more_where_one_baseline_serves_every_part(tmp_path):
    lab = registered_lab(tmp_path, "min_seeds = 1\n").root
    api.import_curves("study", "A", "ppo", LONG, part="*w2", lab=lab)
    api.import_curves("study", "A", "market", walk(5, 120), lab=lab)
    assert [tally.to_import for tally in api.status("study", lab).tallies] == [0, 0]


def test_curves_go_stale_when_an_amended_window_no_longer_fits_them(tmp_path):
    lab = registered_lab(tmp_path, "test = [2020-01-03, 2020-03-25]\n").root
    plan = lab / "claims" / "study" / "preregistration.toml"

    def kept_after(old, new):
        plan.write_text(plan.read_text().replace(old, new))
        api.register("study", "Another window.", lab)
        return len(api.runs("study", lab))

    api.import_curves("study", "A", "ppo", walk(0), baseline=walk(1), lab=lab)
    assert kept_after("2020-01-03", "2020-01-01") == 2
    assert kept_after("2020-03-25", "2020-06-17") == 0
    step = api.status("study", lab).next_step
    assert step == 'retest import study --setup A --strategy market FILE... --replace "WHY"'
    api.import_curves("study", "A", "market", walk(1, 120), replace="Longer.", lab=lab)
    api.import_curves("study", "A", "ppo", walk(0, 120), replace="Longer.", lab=lab)
    assert [len(run.equity) for run in api.runs("study", lab)] == [120, 120]
    assert kept_after("2020-06-17", "2020-03-25") == 0
