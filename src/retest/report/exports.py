"""The summary as files: tidy CSV to compute with, and LaTeX for a paper."""

import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate
from operator import attrgetter

from pydantic import BaseModel

from retest.analysis.results.strategies import StrategyResult
from retest.analysis.results.summary import Summary
from retest.report import formats as f
from retest.report import latex
from retest.report.tables import claims
from retest.report.tables.gathered import Tables
from retest.report.tables.results import featured_metrics
from retest.report.tabular import ReportTable, as_csv
from retest.stats.metrics import METRICS

Record = dict[str, object]
_label = attrgetter("label")


def export_tables(summary: Summary, tables: Tables) -> dict[str, str]:
    """By file name. Tables without rows make no file."""
    files = {name: as_csv(rows) for name, make in _RECORDS.items() if (rows := list(make(summary)))}
    typeset = {name: make(summary) for name, make in _OF_CLAIMS.items()}
    typeset |= {_OF_METRIC[metric]: table for metric, table in tables.results.items()}
    typeset |= {_OF_SETUP.format(name): own.tests for name, own in tables.setups.items()}
    files |= {name: latex.table_file(table) for name, table in typeset.items() if table}
    return files | ({_NUMBERS: latex.numbers_file(found)} if (found := dict(_numbers(summary))) else {})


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
            "reached": claims.reached(summary, claim),
            "gap": f.gap(cell.gap.estimate, cell.gap.interval, metric) if cell.gap else "",
            "p": f.p_value(claim.p_adjusted),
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


_RECORDS = {
    f"{make.__name__[1:]}.csv": make
    for make in (_verdicts, _results, _tests, _runs, _parts, _readings, _choices)
}
_OF_CLAIMS: dict[str, Callable[[Summary], ReportTable]] = {
    "verdicts.tex": lambda s: claims.verdicts(s, [c for c in s.claims if c.headline], _label),
    "claims.tex": lambda s: claims.verdicts(s, [c for c in s.claims if not c.check], _label, gaps=False),
    "checks.tex": lambda s: claims.verdicts(s, [c for c in s.claims if c.check], _label, gaps=False),
    "verdicts-by-setup.tex": lambda s: claims.by_setup(s, _label, in_words=True),
}
_OF_METRIC = {metric: f"results-{metric.replace('_', '-')}.tex" for metric in METRICS}
_OF_SETUP, _NUMBERS = "tests-{}.tex", "numbers.tex"
TABLE_NAMES = re.compile(
    "|".join(map(translate, [*_RECORDS, *_OF_CLAIMS, *_OF_METRIC.values(), _OF_SETUP.format("?*"), _NUMBERS]))
)
"""What `export_tables` may write. Any other file in that folder is the user's."""
