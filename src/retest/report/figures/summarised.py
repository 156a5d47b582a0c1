"""The figures of estimates: claims, readings, parts, metrics and fees."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from retest.analysis.evidence import SetupEvidence
from retest.analysis.results.estimates import Estimate
from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.results import NOT_APPLICABLE, ClaimResult
from retest.base.words import opened
from retest.report import formats as f
from retest.report.answer import leading_claims
from retest.report.charts import (
    DotChart,
    DotRow,
    Dots,
    FeeChart,
    Figure,
    Heatmap,
    Line,
    SpecificationCurve,
    rounded,
)
from retest.report.tables.results import heading
from retest.spec.plan import Plan
from retest.stats.metrics import METRICS

MOST_LINES = 6
MOST_FIRST_CLAIMS = 4
_MOST_ROWS = 24
_MOST_PARTS = 80
_MOST_DOTS = 100
_MOST_ANSWERS = 10
_HEATMAP = ("annual_return", "volatility", "sharpe", "max_drawdown")


def by_interest(summary: Summary, name: str) -> list[str]:
    """The setup's strategies with runs, the benchmark aside: those in a claim first, baselines last."""
    strategies = summary.setups[name].strategies
    named = [each for claim in (*leading_claims(summary), *summary.claims) for each in claim.strategies]
    ran = [key for key, entry in strategies.items() if entry.finished and entry.role != "benchmark"]
    return sorted(ran, key=lambda key: ([*named, key].index(key), strategies[key].role != "strategy"))


def first_of(shown: int, count: int, noun: str = "strategies") -> str:
    """A caption's last sentence, if some are left out."""
    return f" The first {shown} of {count} {noun} are shown." if count > shown else ""


def claims(name: str, chosen: Sequence[ClaimResult], setups: Mapping[str, SetupEvidence]) -> Figure | None:
    """A panel a metric; a row for each strategy that a claim names, and for the benchmark."""
    panels: dict[tuple[str, str, str], dict[str, DotRow]] = {}
    left_out, first_setup = 0, chosen[0].setup if chosen else ""
    # By panel and strategy, the claim whose printed figure is marked. A figure displaces a lead.
    marked: dict[tuple[object, str], ClaimResult] = {}
    for claim in chosen:
        rows = _claim_rows(claim, setups[claim.setup])
        if rows and sum(map(len, panels.values())) + len(rows) <= _MOST_ROWS:
            panel = panels.setdefault(where := (claim.metric, claim.part or "", claim.setup), {})
            for key, row in rows.items():
                panel.setdefault(key, row)
                earlier = marked.get((where, key))
                displaces = earlier is None or earlier.cell.measures == "gap" != claim.cell.measures
                if row.printed is not None and displaces:
                    panel[key], marked[where, key] = row, claim
        else:
            left_out += bool(rows)
    if not panels:
        return None
    drawn = [
        Dots(
            ", ".join(filter(None, [heading(metric), part, setup * (setup != first_setup)])),
            METRICS[metric].unit == "percent",
            [rows[key] for key in sorted(rows, key=lambda key: key in setups[setup].baselines)],
        )
        for (metric, part, setup), rows in panels.items()
    ]
    labels = dict.fromkeys(row.label for each in drawn for row in each.rows)
    alt = f"Dot plot of {f.listed(labels, 4)}."
    caption = f"Claims not drawn, for lack of room: {left_out}." if left_out else ""
    if any(claim.cell.measures == "gap" for claim in marked.values()):
        caption = f"A printed lead is drawn as our figure for the rival plus that lead. {caption}".strip()
    return Figure(name, alt, caption, DotChart(drawn))


def _printed(claim: ClaimResult) -> float | None:
    """A printed figure belongs to the paper's own window, unlike a printed lead."""
    return None if claim.cell.level == "L3" and claim.cell.measures == "value" else claim.claimed


def _claim_rows(claim: ClaimResult, setup: SetupEvidence) -> dict[str, DotRow]:
    means, rows = claim.cell.means, {}
    if (
        claim.cell.verdict == NOT_APPLICABLE
        or not np.isfinite([means.get(s, np.nan) for s in claim.strategies]).any()
    ):
        return {}
    printed = _printed(claim)
    if printed is not None and claim.cell.measures == "gap":
        printed += means.get(claim.versus or "", np.nan)
    for name in dict.fromkeys(filter(None, [*claim.strategies, claim.versus, setup.benchmark])):
        values = setup.sample(name, part=claim.part).values(name, claim.metric)
        values = np.sort(values[np.isfinite(values)])
        if len(values) and not setup.is_zero(name):
            found, step = Estimate.of(values, setup.deterministic(name)), -(-len(values) // _MOST_DOTS)
            runs = [*values[:-1:step], values[-1]] if len(values) > 1 else []
            own = printed if name == claim.strategies[0] else None
            rows[name] = DotRow(setup.title(name), *map(rounded, (found.mean, found.interval, runs, own)))
    return rows


def specifications(claim: ClaimResult, plan: Plan) -> Figure | None:
    """The claim's figure under every reading."""
    curve = [each for each in (claim.readings.curve if claim.readings else ()) if np.isfinite(each.mean)]
    positions = f.grouped(
        ((plan.readings[name].title_of(answer), name), position)
        for position, reading in enumerate(curve)
        for name, answer in reading.answers.items()
    )
    if not positions:
        return None
    own = [position for position, reading in enumerate(curve) if not reading.answers]
    shared = Counter(title for title, _ in positions)
    answers = [(f"{name}: " * (shared[title] > 1) + title, at) for (title, name), at in positions.items()]
    chart = SpecificationCurve(
        claim.label,
        METRICS[claim.metric].unit == "percent",
        rounded([reading.mean for reading in curve]),
        rounded([reading.interval for reading in curve]),
        [f.WORDS[reading.verdict][0] for reading in curve],
        rounded(_printed(claim)),
        [("Our own reading", own), *sorted(answers)[:_MOST_ANSWERS]],
    )
    caption = "Our result under each reading, with its 95% interval over seeds."
    caption += first_of(_MOST_ANSWERS, len(positions), "answers")
    return Figure(f"readings-{claim.id}.png", f"Specification curve: {claim.label}.", caption, chart)


def _part_label(part: str) -> str:
    """A long name would wrap inside a date, so the first of January stands as its year."""
    return " ".join(word.removesuffix("-01-01") for word in part.split("_"))


def forest(summary: Summary, name: str, file: str = "forest.png") -> Figure | None:
    """The first strategy's gap to the benchmark in each part, and pooled."""
    setup = summary.setups[name]
    metrics = [*(claim.metric for claim in leading_claims(summary)), "sharpe"]
    for entry in (setup.strategies[strategy] for strategy in by_interest(summary, name)):
        by_part = (entry.against_benchmark and entry.against_benchmark.by_part) or {}
        for metric, gaps in ((metric, by_part[metric]) for metric in metrics if metric in by_part):
            named = [
                *((_part_label(gap.part), gap) for gap in gaps.parts[:_MOST_PARTS]),
                ("All, pooled", gaps.pooled),
            ]
            rows = [DotRow(label, rounded(gap.estimate), rounded(gap.interval), []) for label, gap in named]
            rival = f.title(setup, setup.benchmark or "")
            where = f"In setup {name}, " * (file != "forest.png")
            lead = opened(f"{where}{entry.title} leads {rival} in {gaps.leads} of {len(gaps.parts)} parts.")
            caption = f"{lead} Intervals are at 95%.{first_of(_MOST_PARTS, len(gaps.parts), 'parts')}"
            panel = Dots(f"Gap in {f.label(metric)}", METRICS[metric].unit == "percent", rows, of_gaps=True)
            return Figure(file, f"Forest plot of {entry.title} against {rival}.", caption, DotChart([panel]))
    return None


def heatmap(summary: Summary, name: str) -> Figure | None:
    """Each strategy's mean metrics, shaded by rank."""
    setup = summary.setups[name]
    ran = {key: entry for key, entry in setup.strategies.items() if entry.finished}
    kept = [*ran.keys() & {setup.benchmark}, *by_interest(summary, name)][:_MOST_ROWS]
    entries = [entry for key, entry in ran.items() if key in kept]
    columns = {
        metric: [entry.metrics[metric].mean for entry in entries]
        for metric in _HEATMAP
        if metric in setup.metrics and any(entry.metrics[metric].n for entry in entries)
    }
    if len(entries) < 2 or not columns:
        return None
    shades = [_shades(METRICS[metric].direction * np.array(values)) for metric, values in columns.items()]
    chart = Heatmap(
        [entry.title for entry in entries],
        [heading(metric) for metric in columns],
        [[f.show(columns[metric][row], metric) for metric in columns] for row in range(len(entries))],
        rounded(np.transpose(shades)),
    )
    alt = f"Heatmap of {f.listed(map(f.label, columns))} for {f.listed(chart.rows)}."
    caption = f"Means over seeds in setup {name}. Within a column, bluer is better."
    return Figure("heatmap.png", alt, caption + first_of(_MOST_ROWS, len(ran)), chart)


def _shades(values: np.ndarray) -> list[float]:
    """By rank, so that one outlier does not wash out the rest."""
    levels = np.unique(values[np.isfinite(values)].round(9))
    ranks = np.searchsorted(levels, values.round(9)) / max(len(levels) - 1, 1)
    return list(np.where(np.isfinite(values), ranks, np.nan))


def fees(summary: Summary, name: str) -> Figure | None:
    """The gap to the benchmark as the fee rises."""
    setup = summary.setups[name]
    traded = [
        (entry.title, entry.against_benchmark.fees)
        for entry in (setup.strategies[strategy] for strategy in by_interest(summary, name))
        if entry.role == "strategy" and entry.against_benchmark and entry.against_benchmark.fees
    ]
    if not traded:
        return None
    shown, benchmark = traded[:MOST_LINES], f.title(setup, setup.benchmark or "")
    paid = {rounded(found.paid) for _, found in shown}
    chart = FeeChart(
        [point.fee for point in shown[0][1].points],
        [Line(title, rounded([point.sharpe for point in found.points])) for title, found in shown],
        paid.pop() if len(paid) == 1 else None,
    )
    alt = f"Line chart of the gap in Sharpe ratio as the fee rises, for {f.listed(dict(shown))}."
    caption = (
        f"The mean gap in Sharpe ratio to {benchmark} in setup {name}, had the same trades paid another fee. "
        "A line crosses zero at its break-even fee." + first_of(MOST_LINES, len(traded))
    )
    return Figure("fees.png", alt, caption, chart)
