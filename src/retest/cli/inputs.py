"""The commands that take other people's files: import and compare."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retest.base.lab import Lab
from retest.base.words import counted
from retest.cli import reading as read
from retest.cli.common import JsonOption, LabOption, StudyId, say, say_json, say_next_in, say_table, warn
from retest.errors import BadInput

if TYPE_CHECKING:
    from retest.inputs.readers.decisions import DecisionKind

app = typer.Typer()

_FOR_CURVES = ("columns", "baseline_column", "returns", "join", "seams", "start", "end", "dates")
_ONLY_FOR_CURVES = (*_FOR_CURVES, "near_one")
_DECISIONS: tuple["DecisionKind", ...] = ("weights", "signals", "positions", "scores")


@app.command("import")
def import_(
    context: typer.Context,
    study: StudyId,
    files: read.Files,
    setup: Annotated[str | None, typer.Option(metavar="S", help="Needed if the plan has several.")] = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="X", help="Whose runs they are. Default: as a long table says.")
    ] = None,
    part: read.Part = None,
    metrics: read.Metrics = False,
    weights: Annotated[
        bool, typer.Option("--weights", help="Each FILE holds weights, which retest trades.")
    ] = False,
    signals: Annotated[bool, typer.Option("--signals", help="Likewise: buy, hold and sell signals.")] = False,
    positions: Annotated[bool, typer.Option("--positions", help="Likewise: numbers of shares.")] = False,
    scores: Annotated[bool, typer.Option("--scores", help="Likewise: scores, for the plan's rule.")] = False,
    decided: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="For those four: same-close if a row dated D was decided at D's close, "
            "previous-close if it is held during D.",
        ),
    ] = None,
    columns: read.Columns = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The benchmark's curve, imported too.")
    ] = None,
    baseline_column: read.BaselineColumn = None,
    returns: read.Returns = False,
    join: read.Join = False,
    start: read.Start = None,
    end: read.End = None,
    dates: read.Dates = None,
    seams: read.Seams = None,
    seeds: Annotated[
        list[int] | None,
        typer.Option("--seed", metavar="N", help="Once for each run. Default: from the names."),
    ] = None,
    replace: Annotated[
        str | None, typer.Option(metavar="WHY", help="Replace runs, keeping the old ones.")
    ] = None,
    map: read.Map = None,
    unit: read.Unit = None,
    near_one: read.NearOne = None,
    time_zone: read.TimeZone = None,
    decimal: read.Decimal = None,
    date_order: read.DateOrder = None,
    sheet: read.Sheet = None,
    separator: read.Separator = None,
    encoding: read.Encoding = None,
    lab: LabOption = None,
) -> None:
    """Add curves, per-run metrics or decisions made elsewhere.

    \b
    retest import smith-2024 --strategy ppo seed*.csv --baseline index.csv
    retest import smith-2024 windows.csv --strategy llm --baseline-column buy-hold
    retest import smith-2024 --metrics runs.csv
    retest import smith-2024 --strategy llm --weights weights.csv --decided same-close
    """
    from retest.inputs.importing import ImportOptions, import_curves, import_metrics

    found, spelling = Lab.find(lab), read.spelling(context)
    kinds = [kind for kind in _DECISIONS if context.params[kind]]
    if metrics:
        read.refuse_unused(
            context, "to --metrics", (*_ONLY_FOR_CURVES, *_DECISIONS, "baseline", "seeds", "decided")
        )
        chosen = {"setup": setup, "part": part, "strategy": strategy, "replace": replace}
        done = import_metrics(found, study, read.only_file(files), spelling=spelling, **chosen)
    elif kinds:
        from retest.runner.traded import import_decisions

        read.refuse_unused(context, f"to --{kinds[0]}", (*_ONLY_FOR_CURVES, *kinds[1:], "baseline"))
        if strategy is None:
            raise BadInput(f"Say whose {kinds[0]} these are with --strategy.")
        place = found, study, setup, strategy
        done = import_decisions(
            *place, files, kinds[0], decided, part=part, seeds=seeds or (), replace=replace, spelling=spelling
        )
    else:
        read.refuse_unused(context, "to curves", ("decided",))
        options = ImportOptions(baseline=baseline, seeds=tuple(seeds or ()), replace=replace)
        done = import_curves(found, study, setup, strategy, files, options.changed(**_for_curves(context)))
    read.show_readings(done.readings, done.notes)
    parts = defaultdict(list)
    for run in done.runs:
        if not run.key.variant:
            parts[run.key.setup, run.key.strategy].append(run.key.part)
    for (in_setup, name), own in parts.items():
        within = f"{counted(len(set(own)), 'part')} of " if own[0] else ""
        say(f"Imported {counted(len(own), 'run')} of {name} into {within}setup {in_setup}.")
    say_next_in(found, study)


@app.command()
def compare(
    context: typer.Context,
    files: read.Files,
    baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="The curve to beat. With --metrics: a strategy's name.")
    ] = None,
    columns: read.Columns = None,
    baseline_column: read.BaselineColumn = None,
    returns: read.Returns = False,
    join: read.Join = False,
    start: read.Start = None,
    end: read.End = None,
    dates: read.Dates = None,
    seams: read.Seams = None,
    part: read.Part = None,
    metrics: read.Metrics = False,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="The gap to test. Default: sharpe.")
    ] = None,
    periods_per_year: Annotated[
        float | None, typer.Option(metavar="N", help="Default: from the dates' spacing; 252 without dates.")
    ] = None,
    risk_free: Annotated[float, typer.Option(metavar="RATE", help="Annual, as a fraction.")] = 0.0,
    resamples: Annotated[int, typer.Option(metavar="N", help="Bootstrap resamples.")] = 2000,
    bootstrap_seed: Annotated[int, typer.Option(metavar="N", help="Fixes the resamples.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a figure: .png, .svg or .pdf.")
    ] = None,
    as_json: JsonOption = False,
    map: read.Map = None,
    unit: read.Unit = None,
    near_one: read.NearOne = None,
    time_zone: read.TimeZone = None,
    decimal: read.Decimal = None,
    date_order: read.DateOrder = None,
    sheet: read.Sheet = None,
    separator: read.Separator = None,
    encoding: read.Encoding = None,
) -> None:
    """The statistics alone, on any curves. Needs no lab.

    The curves are taken as seeds of one strategy.

    \b
    retest compare seed*.csv --baseline index.csv
    retest compare result.csv --column ensemble --baseline-column dji
    retest compare --metrics runs.csv --baseline equal-weight
    """
    from retest import compare as comparing

    result: comparing.CurveComparison | comparing.MetricsComparison
    if metrics:
        unused = (*_ONLY_FOR_CURVES, "part", "periods_per_year", "risk_free", "resamples", "bootstrap_seed")
        read.refuse_unused(context, "to --metrics", unused)
        result = comparing.compare_metrics(
            read.only_file(files), baseline, read.spelling(context), metric=metric
        )
    else:
        result = comparing.compare(
            files,
            baseline,
            metric=metric or "sharpe",
            periods_per_year=periods_per_year,
            risk_free=risk_free,
            resamples=resamples,
            bootstrap_seed=bootstrap_seed,
            **_for_curves(context),
        )
    if plot:
        from retest.compare.plot import save_plot

        save_plot(result, plot)
        warn(f"Wrote {plot}")
    read.show_readings(result.readings)
    if as_json:
        say_json(result.to_json())
    for n, block in enumerate([] if as_json else result.blocks()):
        if n:
            say()
        say(block) if isinstance(block, str) else say_table(*block)
    for note in result.notes:
        warn(note)


def _for_curves(context: typer.Context) -> dict[str, Any]:
    """The command's parameters that are fields of `CurveOptions`."""
    given = {name: context.params[name] for name in (*_FOR_CURVES, "part")}
    return given | {"spelling": read.spelling(context)}
