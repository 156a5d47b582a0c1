"""The summary as files: tidy CSV to compute with, and LaTeX for a paper."""

import re
from collections.abc import Iterator, Sequence
from operator import attrgetter

from pydantic import BaseModel

from retest.analysis.results.strategies import StrategyResult
from retest.analysis.results.summary import Summary
from retest.report import formats as f
from retest.report import latex
from retest.report.tables import claims
from retest.report.tables.gathered import Tables
from retest.report.tables.results import featured_metrics
from retest.report.tabular import as_csv

Record = dict[str, object]
TABLE_NAMES = re.compile(
    r"(verdicts|results|tests|runs|parts|readings|choices)\.csv"
    r"|(verdicts|verdicts-by-setup|claims|checks|numbers|results-.+|tests-.+)\.tex"
)
"""What `export_tables` may write. Any other file in that folder is the user's."""


def export_tables(summary: Summary, tables: Tables) -> dict[str, str]:
    """By file name. Tables without rows make no file."""
    records = (_verdicts, _results, _tests, _runs, _parts, _readings, _choices)
    files = {f"{make.__name__[1:]}.csv": as_csv(rows) for make in records if (rows := list(make(summary)))}
    label = attrgetter("label")
    typeset = {
        "verdicts": claims.verdicts(summary, [c for c in summary.claims if c.headline], label),
        "claims": claims.verdicts(summary, [c for c in summary.claims if not c.check], label, gaps=False),
        "checks": claims.verdicts(summary, [c for c in summary.claims if c.check], label, gaps=False),
        "verdicts-by-setup": claims.by_setup(summary, label, f.verdict),
        **{f"results-{metric.replace('_', '-')}": table for metric, table in tables.results.items()},
        **{f"tests-{name}": own.tests for name, own in tables.setups.items()},
    }
    files |= {f"{name}.tex": latex.table_file(table) for name, table in typeset.items() if table}
    return files | ({"numbers.tex": latex.numbers_file(found)} if (found := dict(_numbers(summary))) else {})


def _fields(result: BaseModel, names: Sequence[str]) -> Record:
    """An interval takes two columns."""
    record: Record = {}
    for name in names:
        value = getattr(result, name)
        record |= (
            {f"{name}_low": value[0], f"{name}_high": value[1]} if isinstance(value, tuple) else {name: value}
        )
    return record


def _strategies(summary: Summary) -> Iterator[tuple[Record, StrategyResult]]:
    for name, setup in summary.setups.items():
        for strategy, entry in setup.strategies.items():
            yield {"setup": name, "strategy": strategy}, entry


def _verdicts(summary: Summary) -> Iterator[Record]:
    for claim in summary.claims:
        for name, cell in claim.setups.items():
            yield {
                "claim": claim.id,
                "setup": name,
                **_fields(claim, ("kind", "metric", "claimed")),
                **_fields(cell, ("level", "verdict", "measures", "mean", "interval", "p_value", "p_holm")),
                **_fields(cell, ("reason", "would_change", "seeds", "reached_by")),
                **_fields(claim, ("statement", "headline", "check")),
                "overall": claim.verdict,
            }


def _results(summary: Summary) -> Iterator[Record]:
    columns = ("n", "mean", "sd", "low", "high", "interval", "prediction")
    for where, entry in _strategies(summary):
        yield from (
            {**where, "metric": m, **_fields(found, columns)} for m, found in entry.metrics.items() if found.n
        )


def _tests(summary: Summary) -> Iterator[Record]:
    for where, entry in _strategies(summary):
        versus = summary.setups[str(where["setup"])].benchmark
        for metric, gap in (entry.against_benchmark.tests if entry.against_benchmark else {}).items():
            if f.show(gap.estimate) != f.MISSING:
                test = _fields(gap, ("interval", "p_value"))
                yield {**where, "versus": versus, "metric": metric, "gap": gap.estimate, **test}


def _runs(summary: Summary) -> Iterator[Record]:
    for where, entry in _strategies(summary):
        yield from ({**where, "seed": run.seed, **run.metrics} for run in entry.runs)


def _parts(summary: Summary) -> Iterator[Record]:
    columns = ("part", "metric", "estimate", "interval", "p_value", "leads")
    for where, entry in _strategies(summary):
        for gaps in ((entry.against_benchmark and entry.against_benchmark.by_part) or {}).values():
            yield from ({**where, **_fields(gap, columns)} for gap in gaps.parts)


def _readings(summary: Summary) -> Iterator[Record]:
    columns = ("setup", "verdict", "mean", "interval", "seeds", "reached_by", "counts")
    for claim in summary.claims:
        for reading in claim.readings.curve if claim.readings else ():
            answers = {f"answer_{name}": answer for name, answer in reading.answers.items()}
            yield {
                "claim": claim.id,
                **_fields(reading, columns),
                "unlike": " ".join(reading.unlike),
                **answers,
            }


def _choices(summary: Summary) -> Iterator[Record]:
    columns = ("question", "answer", "effect", "interval", "changes_verdict")
    for claim in summary.claims:
        for choice in claim.readings.choices if claim.readings else ():
            yield {"claim": claim.id, **_fields(choice, columns)}


def _numbers(summary: Summary) -> Iterator[tuple[str, str]]:
    """Keys start with the study's id, so that one paper can cite several studies."""
    groups: dict[str, dict[str, str]] = {}
    for claim in summary.claims:
        cell, metric = claim.cell, claim.metric
        groups[claim.id] = {
            "verdict": f.WORDS[f.standing(claim)][0],
            "printed": claims.printed(claim),
            "ours": f.show(cell.mean, metric),
            "interval": f.interval(cell.interval, metric),
            "reached": "" if cell.reached_by is None else f"{cell.reached_by} of {cell.seeds}",
            "gap": f.gap(cell.gap.estimate, cell.gap.interval, metric) if cell.gap else "",
            "p": f.p_value(cell.p_holm),
        }
    for where, entry in _strategies(summary):
        for metric in featured_metrics(summary):
            found = entry.metrics[metric]
            figures = {"mean": f.show(found.mean, metric), "sd": f.show(found.sd, metric)}
            groups["/".join([*map(str, where.values()), metric])] = figures | {
                "interval": f.interval(found.interval, metric)
            }
    for group, numbers in groups.items():
        yield from (
            (f"{summary.id}/{group}/{key}", text)
            for key, text in numbers.items()
            if text not in ("", f.MISSING)
        )
