"""The tables of one setup. Columns that the evidence cannot fill are left out."""

from collections.abc import Iterator
from dataclasses import dataclass

from retest.analysis.results.estimates import Gap
from retest.analysis.results.setups import SetupResult
from retest.analysis.results.strategies import AgainstBenchmark, FeeSensitivity, StrategyResult
from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.results import EdgeTest
from retest.report import formats as f
from retest.report.tables.results import featured_metrics, heading, spread
from retest.report.tabular import ReportTable, Row
from retest.stats.curves import NO_SPREAD

_GAP = "Gap [95% interval]"
_ABREAST = 6


@dataclass(frozen=True)
class SetupTables:
    tests: ReportTable
    """Of the strategies' Sharpe ratios against the benchmark's."""
    baseline_tests: ReportTable
    gaps: ReportTable
    parts: ReportTable
    ensembles: ReportTable
    luck: ReportTable
    factors: ReportTable
    controls: ReportTable
    metrics: list[ReportTable]
    runs: ReportTable
    family: ReportTable
    power: ReportTable


def tables_of(summary: Summary, name: str) -> SetupTables:
    """Those of the setup of this name."""
    setup, family, featured = summary.setups[name], summary.families.get(name, ()), featured_metrics(summary)
    tests = [test for claim in summary.claims for test in claim.setups[name].tests]
    ran = [entry for entry in setup.strategies.values() if entry.finished]
    compared = [(entry, entry.against_benchmark) for entry in ran if entry.against_benchmark]
    return SetupTables(
        tests=ReportTable.of(_sharpe_test(*each) for each in compared if each[0].role == "strategy"),
        baseline_tests=ReportTable.of(_sharpe_test(*each) for each in compared if each[0].role != "strategy"),
        gaps=ReportTable.of(_other_gaps(*each) for each in compared),
        parts=ReportTable.of((row for each in compared for row in _parts(*each)), 2),
        ensembles=ReportTable.of([_ensemble(*each) for each in compared if each[1].ensemble]),
        luck=ReportTable.of(_luck(entry) for entry in ran if entry.sharpe_error),
        factors=ReportTable.of(row for entry in ran for row in _factors(entry)),
        controls=ReportTable.of((row for entry in ran for row in _controls(entry)), 2),
        metrics=[_metrics(setup, ran[at : at + _ABREAST]) for at in range(0, len(ran), _ABREAST)],
        runs=ReportTable.of(row for entry in ran if entry.finished > 1 for row in _runs(entry, featured)),
        family=ReportTable.of((_family(setup, test) for test in family), 4),
        power=ReportTable.of((row for test in tests for row in _power(setup, test)), 4),
    )


def _mean(entry: StrategyResult, metric: str) -> str:
    return f.show(entry.metrics[metric].mean, metric) if metric in entry.metrics else f.MISSING


def _gap(gap: Gap) -> str:
    return f.gap(gap.estimate, gap.interval, gap.metric)


def _sharpe_test(entry: StrategyResult, found: AgainstBenchmark) -> Row:
    gap = found.tests["sharpe"]
    return {
        "Strategy": entry.title,
        _GAP: _gap(gap),
        "p": f.p_value(gap.p_value),
        "Runs ahead": f.MISSING
        if _gap(gap) == f.MISSING
        else f"{gap.seeds_ahead} of {entry.metrics['sharpe'].n}",
        "Alpha": _mean(entry, "alpha"),
        "t": _mean(entry, "alpha_t"),
        "Beta": _mean(entry, "beta"),
    }


def _other_gaps(entry: StrategyResult, found: AgainstBenchmark) -> Row:
    row = {"Strategy": entry.title}
    for metric, name in (("annual_return", "Return"), ("max_drawdown", "Drawdown")):
        row[f"{name} gap [95% interval]"] = _gap(found.tests[metric])
        row[f"{name} p"] = f.p_value(found.tests[metric].p_value)
    if found.fees and entry.role == "strategy":
        row["Break-even fee"] = _break_even(found.fees)
    return row


def _break_even(fees: FeeSensitivity) -> str:
    fee, free_gap = fees.break_even["sharpe"], fees.points[0].sharpe
    if f.show(free_gap) == f.MISSING:
        return f.MISSING
    if abs(free_gap) <= NO_SPREAD:
        return "0%"
    if fee is None:
        return f"over {f.percent(fees.searched_up_to)}" if free_gap > 0 else "never ahead"
    # A strategy that trades less than the benchmark gains on it as the fee rises.
    amount = f.percent(fee) if fee >= 1e-5 else "under 0.001%"
    return f"ahead above {amount}" if free_gap < 0 else amount


def _parts(entry: StrategyResult, found: AgainstBenchmark) -> Iterator[Row]:
    for metric, gaps in (found.by_part or {}).items():
        if entry.role == "strategy" and _gap(gaps.pooled) != f.MISSING:
            yield {
                "Strategy": entry.title,
                "Metric": heading(metric),
                "Leads in": f"{gaps.leads} of {len(gaps.parts)}",
                "Pooled gap [95% interval]": _gap(gaps.pooled),
            }


def _ensemble(entry: StrategyResult, found: AgainstBenchmark) -> Row:
    row = {"Strategy": entry.title}
    if ensemble := found.ensemble:
        row |= {"Ensemble's Sharpe": f.show(ensemble.sharpe), _GAP: _gap(ensemble)}
        row |= {"p": f.p_value(ensemble.p_value), "Alpha": f.show(ensemble.alpha, "alpha")}
        row |= {"t": f.show(ensemble.alpha_t), "Beta": f.show(ensemble.beta)}
    if test := found.ledoit_wolf:
        row["Ledoit-Wolf p"] = f.p_value(test.p_value)
        if len(by_run := [p for p in test.by_run if p is not None]) > 1:
            row["Its range over runs"] = f"{f.p_value(min(by_run))} to {f.p_value(max(by_run))}"
    return row


def _luck(entry: StrategyResult) -> Row:
    row = {"Strategy": entry.title}
    if error := entry.sharpe_error:
        row |= {
            "Sharpe's error (bootstrap)": f.show(error.bootstrap),
            "Sharpe's error (Lo)": f.show(error.lo),
        }
    if entry.against_benchmark:
        row["Detectable gap"] = f.show(entry.against_benchmark.tests["sharpe"].detectable)
    if deflated := entry.deflated_sharpe:
        row |= {"Trials": f"{deflated.trials:,}", "Deflated Sharpe": f.show(deflated.mean)}
    return row


def _factors(entry: StrategyResult) -> Iterator[Row]:
    if fit := entry.factors:
        yield {
            "Strategy": entry.title,
            "Factor alpha": f.estimate(fit.alpha.mean, fit.alpha.interval, "alpha"),
            "t": f.show(fit.alpha_t.mean),
            "Lags": f.MISSING if fit.lags is None else str(fit.lags),
            **{f"β {name}": f.show(loading) for name, loading in fit.loadings.items()},
            "R²": f.show(fit.r_squared),
        }


def _controls(entry: StrategyResult) -> Iterator[Row]:
    for variant, control in entry.controls.items():
        yield {
            "Strategy": entry.title,
            "Control": variant,
            "Control runs": f"{control.finished}"
            + f", and {len(control.failed)} failed" * bool(control.failed),
            "Control's Sharpe": f.show(control.metrics["sharpe"].mean),
            "Strategy's lead [95% interval]": _gap(control.gap),
            "p": f.p_value(control.gap.p_value),
        }


def _metrics(setup: SetupResult, entries: list[StrategyResult]) -> ReportTable:
    rows = [[heading(m), *(spread(entry.metrics[m], m) for entry in entries)] for m in setup.metrics]
    return ReportTable(["Metric", *(entry.title for entry in entries)], rows)


def _runs(entry: StrategyResult, featured: list[str]) -> Iterator[Row]:
    for run in entry.runs:
        figures = {heading(m): f.show(run.metrics.get(m), m) for m in (*featured, "volatility", "turnover")}
        yield {"Strategy": entry.title, "Seed": f.MISSING if run.seed is None else str(run.seed), **figures}


def _tested(setup: SetupResult, test: EdgeTest) -> Row:
    return {
        "Strategy": f.title(setup, test.strategy),
        "Against": f.title(setup, test.versus),
        "Metric": f.label(test.metric),
        "Part": test.part or "",
    }


def _family(setup: SetupResult, test: EdgeTest) -> Row:
    outcome = "not run" if test.p_value is None else "yes" if test.significant else "no"
    return _tested(setup, test) | {
        "p": f.p_value(test.p_value),
        "Holm p": f.p_value(test.p_holm),
        "Significant": outcome + " †" * test.borderline,
    }


def _power(setup: SetupResult, test: EdgeTest) -> Iterator[Row]:
    if found := test.detectable:
        unreachable = "too many" if found.claimed_gap else f.MISSING
        yield _tested(setup, test) | {
            "Detectable gap": f.show_gap(found.effect, test.metric),
            "Adjusted": f.show_gap(found.effect_adjusted, test.metric),
            "Claimed gap": f.show_gap(found.claimed_gap, test.metric),
            "Years needed": f"{found.years_needed:,}" if found.years_needed else unreachable,
            "Seeds needed": f"{found.seeds_needed:,}" if found.seeds_needed else unreachable,
        }
