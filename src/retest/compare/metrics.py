"""Strategies in a table of per-run metrics. Without days to resample there is no test of luck."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from retest.analysis.gaps import gap_between
from retest.analysis.results.estimates import Estimate, Gap
from retest.compare.results import MetricsComparison, RowFigures, StrategyFigures, words
from retest.errors import BadInput
from retest.inputs.readers import MetricsRow, Source, Spelling, read_metrics
from retest.inputs.readers.grid import path_of
from retest.inputs.readers.metrics import refuse_duplicate_rows
from retest.stats.metrics import METRICS

Place = tuple[str, str]
"""A setup and a part."""
Groups = dict[tuple[Place, str], list[MetricsRow]]


def compare_metrics(
    file: Source,
    baseline: str | None = None,
    spelling: Spelling | None = None,
    *,
    metric: str | None = None,
    **reading: Any,
) -> MetricsComparison:
    """Each strategy's means over seeds, and its gap to the baseline.

    `baseline` is a strategy's name; by default, each setup's only strategy without a seed. Other keywords
    are the fields of `Spelling`.
    """
    path = path_of(file)
    rows, how = read_metrics(file, replace(spelling or Spelling(), **reading))
    names = list(dict.fromkeys(name for row in rows for name in row.values))
    metric = metric or ("sharpe" if "sharpe" in names or not names else names[0])
    if metric not in names:
        raise BadInput(f"{path}: has no figures for {metric!r}. Give --metric one of: {', '.join(names)}.")
    groups = _groups(path, rows)
    rivals = _baselines(path, groups, baseline)
    strategies = []
    for (place, strategy), own in groups.items():
        versus = None if rivals.get(place) == strategy else rivals.get(place)
        strategies.append(
            StrategyFigures(
                setup=place[0],
                part=place[1],
                strategy=strategy,
                runs=sum(bool(row.values) for row in own),
                failed=sum(not row.values for row in own),
                seeds={name: Estimate.of(_values(own, name)) for name in names},
                versus=versus,
                gap=None if versus is None else _gap(metric, own, groups[place, versus]),
            )
        )
    gaps = [each.gap for each in strategies if each.gap]
    return MetricsComparison(
        metric=metric,
        runs=tuple(_run(row, names) for row in rows),
        strategies=tuple(strategies),
        gap=gaps[0] if len(gaps) == 1 else None,
        readings=(how,),
        notes=("Intervals cover seeds only. A test of luck in the market's path needs curves.",),
    )


def _groups(path: Path, rows: list[MetricsRow]) -> Groups:
    groups: Groups = defaultdict(list)
    for row in rows:
        groups[(row.setup, row.part), row.strategy].append(row)
    for name, own in groups.items():
        # A baseline is often repeated beside every seed.
        if len(groups) > 1 and own[0].values and all(row.values == own[0].values for row in own):
            groups[name] = own = own[:1]
        refuse_duplicate_rows(path, own)
    return dict(groups)


def _baselines(path: Path, groups: Groups, named: str | None) -> dict[Place, str]:
    if named:
        if found := {place: name for place, name in groups if name.casefold() == named.casefold()}:
            return found
        choices = ", ".join(dict.fromkeys(repr(name) for _, name in groups))
        raise BadInput(f"{path}: has no strategy {named!r}. Give --baseline one of {choices}.")
    unseeded = defaultdict(list)
    for (place, strategy), own in groups.items():
        if len(own) == 1 and own[0].seed is None:
            unseeded[place].append(strategy)
    return {place: names[0] for place, names in unseeded.items() if len(names) == 1}


def _values(rows: list[MetricsRow], metric: str) -> list[float]:
    return [row.values.get(metric, math.nan) for row in rows]


def _run(row: MetricsRow, metrics: list[str]) -> RowFigures:
    name = words(row.setup, row.part, row.strategy, "" if row.seed is None else f"seed {row.seed}")
    figures = {metric: row.values.get(metric, math.nan) for metric in metrics}
    return RowFigures(
        name=name or f"row {row.row}",
        setup=row.setup,
        part=row.part,
        strategy=row.strategy,
        seed=row.seed,
        **figures,
    )


def _gap(metric: str, own: list[MetricsRow], rival: list[MetricsRow]) -> Gap:
    sides = _values(own, metric), _values(rival, metric)
    gap = gap_between(METRICS[metric], *sides, deterministic=(False, len(rival) == 1))
    return gap.model_copy(update={"interval": gap.seed_interval})
