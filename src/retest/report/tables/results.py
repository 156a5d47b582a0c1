"""Tables of results: one setup at a glance, and the setups side by side."""

from collections.abc import Iterator, Sequence

from retest.analysis.explanations.results import Explained
from retest.analysis.results.estimates import Estimate
from retest.analysis.results.setups import Contrast, RankedRun, SetupResult
from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.results import ClaimResult
from retest.base.words import capital
from retest.report import formats as f
from retest.report.tabular import ReportTable, Row
from retest.spec.claims import Claims
from retest.spec.printed import Printed
from retest.stats.metrics import HEADLINE


def featured_metrics(summary: Summary) -> list[str]:
    """The usual three, and those that a claim names."""
    return list(dict.fromkeys([*HEADLINE, *(claim.metric for claim in summary.claims)]))


def heading(metric: str) -> str:
    """A metric's name over a column."""
    return capital(f.label(metric))


def spread(found: Estimate | None, metric: str) -> str:
    """The mean ± the standard deviation over seeds."""
    if found is None or found.n < 2:
        return f.show(found.mean if found else None, metric)
    return f"{f.show(found.mean, metric)} ± {f.show(found.sd, metric)}"


def _printed(claims: Claims, strategy: str, metric: str) -> str:
    figure = claims.printed(strategy, metric)
    return f.printed(figure.text, figure.value, metric) if figure else f.MISSING


def _in_brackets(figure: Printed | None, metric: str) -> str:
    return f" ({f.show(figure.value, metric)})" if figure else ""


def overview(setup: SetupResult, claims: Claims, metrics: list[str]) -> ReportTable:
    """Each strategy's runs and figures, with the paper's in brackets."""

    def cell(name: str, metric: str) -> str:
        theirs = _in_brackets(claims.printed(name, metric), metric)
        return spread(setup.strategies[name].metrics.get(metric), metric) + theirs

    return ReportTable.of(
        {"Strategy": entry.title, "Runs": str(entry.finished), **{heading(m): cell(name, m) for m in metrics}}
        for name, entry in setup.strategies.items()
        if entry.finished
    )


def by_part(setup: SetupResult, claims: Claims, leading: Sequence[ClaimResult]) -> ReportTable:
    """Each strategy's mean in the parts that the claims name, if all name one; the paper's is in brackets."""
    columns = dict.fromkeys((claim.part or "", claim.metric) for claim in leading)
    if not columns or not all(part in setup.parts for part, _ in columns):
        return ReportTable([], [])

    def cell(name: str, part: str, metric: str) -> str:
        mean = setup.strategies[name].parts.get(part, {}).get(metric)
        return f.show(mean, metric) + _in_brackets(claims.printed(name, metric, part), metric)

    return ReportTable.of(
        {"Strategy": entry.title, **{f"{heading(m)}, {part}": cell(name, part, m) for part, m in columns}}
        for name, entry in setup.strategies.items()
        if entry.finished
    )


def by_setup(summary: Summary, claims: Claims, metric: str) -> ReportTable:
    """Each strategy's printed figure, and ours in each setup. Baselines come last."""
    entries = {
        name: entry for setup in reversed(summary.setups.values()) for name, entry in setup.strategies.items()
    }
    order = dict.fromkeys(name for setup in summary.setups.values() for name in setup.strategies)

    def figures(strategy: str) -> list[str]:
        found = (setup.strategies.get(strategy) for setup in summary.setups.values())
        ours = (spread(entry.metrics.get(metric) if entry else None, metric) for entry in found)
        return [_printed(claims, strategy, metric), *ours]

    rows = [
        [entries[strategy].title, *cells]
        for strategy in sorted(order, key=lambda name: entries[name].role != "strategy")
        if set(cells := figures(strategy)) - {"", f.MISSING}
    ]
    return ReportTable(["Strategy", "Printed", *summary.setups], rows).without_empty_columns()


def cash_days(summary: Summary) -> ReportTable:
    """Only the strategies that have any."""
    rows = (
        {
            "Setup": name,
            "Strategy": entry.title,
            "Dates in every run": f.listed(cash.dates, 6) if cash.in_every_run == len(cash.dates) else "",
            "Days in every run": f"{cash.in_every_run:,}",
            "Runs with any": f"{cash.runs - cash.runs_without} of {cash.runs}",
            "Mean days": f.show(entry.metrics["cash_days"].mean, "cash_days"),
        }
        for name, setup in summary.setups.items()
        for entry in setup.strategies.values()
        if (cash := entry.cash_days) and cash.runs_without < cash.runs
    )
    return ReportTable.of(rows, 3)


def pooled(summary: Summary, featured: str | None = None) -> ReportTable:
    """All runs of all strategies, in each pool; or in the first that holds the `featured` setup."""

    def run(best: RankedRun, metric: str) -> str:
        parts = [
            f.title(summary.setups[best.setup], best.strategy),
            *[best.setup] * (len(summary.setups) > 1),
        ]
        parts += [f"seed {best.seed}"] * (best.seed is not None)
        return f"{f.show(best.value, metric)} ({', '.join(parts)})"

    pools = [pool for pool in summary.pooled if featured in (None, *pool.setups)][: 1 if featured else None]
    rows = (
        {
            "Setups": "" if position or featured else f.listed(pool.setups),
            "Metric": heading(metric),
            "Best run": run(found.best, metric),
            "Median": f.show(found.median, metric),
            "Worst": f.show(found.worst.value, metric),
            "Runs": f"{found.n:,}",
        }
        for pool in pools
        for position, (metric, found) in enumerate(pool.metrics.items())
    )
    return ReportTable.of(rows, 3)


def contrast(summary: Summary, found: Contrast) -> ReportTable:
    """Strategies that the difference leaves untouched have no row."""

    def rows() -> Iterator[Row]:
        for name, effects in found.strategies.items():
            if any(
                not e.paired or any(abs(run.change) > 1e-12 for run in e.by_seed) for e in effects.values()
            ):
                sharpe = effects.get("sharpe")
                yield {
                    "Strategy": f.title(summary.setups[found.setup], name),
                    **{heading(m): f.gap(e.mean, e.interval, m) for m, e in effects.items()},
                    "Seeds with a higher Sharpe": f"{sharpe.improved} of {sharpe.n}"
                    if sharpe and sharpe.paired
                    else f.MISSING,
                }

    return ReportTable.of(rows())


def periods(summary: Summary, found: Explained) -> ReportTable:
    """The total returns of a strategy and its rival, by year or quarter."""
    names = (f.title(summary.setups[found.setup], name) for name in (found.strategy, found.versus))
    rows = [
        [each.period, *(f.show(v, "total_return") for v in (each.ours, each.rival))]
        for each in found.by_period
    ]
    return ReportTable(["Total return in", *names], rows)
