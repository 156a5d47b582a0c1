"""The commands that take a study from its claims to a verified report."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from retest.base.lab import Lab
from retest.cli import reading as read
from retest.cli.common import (
    AnyStudy,
    LabOption,
    StudyId,
    say,
    say_next,
    say_next_in,
    say_table,
    warn,
)
from retest.errors import RetestError


class Start(StrEnum):
    weights = "weights"
    shares = "shares"
    curves = "curves"
    llm = "llm"


def new(
    context: typer.Context,
    study: StudyId,
    start: Annotated[
        Start,
        typer.Option(
            help="Train an agent that sets weights, or one that trades shares; or import curves, "
            "or the daily weights of an LLM or any other system."
        ),
    ] = Start.weights,
    table: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draft the claims from a results table: CSV, Markdown or LaTeX."),
    ] = None,
    unit: read.Unit = None,
    map: read.Map = None,
    lab: LabOption = None,
) -> None:
    """Write a claims.json and a preregistration.toml to fill in.

    Where there is no lab yet, this starts one.

    \b
    retest new smith-2024
    retest new smith-2024 --start curves --table table2.tex
    """
    from retest.workflow import scaffold

    tables = []
    if table:
        from retest.inputs.readers.printed import read_printed

        printed = read_printed(table, read.spelling(context))
        read.show_readings(
            [printed.reading], ["The claims are a draft. Check whose they are, and what they say."]
        )
        tables = printed.tables
    else:
        read.refuse_unused(context, "without --table", ("unit", "map"))
    for path in scaffold.new(lab, study, start.value, tables):
        say(f"Wrote {path}")
    data = "" if start == Start.curves else "retest data add prices FILE, then "
    say_next(f"replace each FILL IN, then {data}retest register {study}")


def register(
    study: StudyId,
    amend: Annotated[str | None, typer.Option(metavar="WHY", help="The reason for a change.")] = None,
    lab: LabOption = None,
) -> None:
    """Freeze the claims, the plan and the data's hash.

    \b
    retest register smith-2024
    retest register smith-2024 --amend "The authors told us that their fee was 0.05%."
    """
    from retest.workflow.register import register as freeze

    found = Lab.find(lab)
    done = freeze(found, study, amend)
    say(repr(done))
    if done.is_new:
        warn(f"claims/{study}/preregistration.md sets it all out. In git, commit it before any run.")
    say_next_in(found, study)


def analyze(study: StudyId, lab: LabOption = None) -> None:
    """Turn the evidence into a report, and print the verdicts.

    \b
    retest analyze smith-2024
    """
    from retest.cli.verdicts import say_verdicts
    from retest.records.study import Study
    from retest.workflow.analyze import analyze as write_report

    say_verdicts(write_report(Study.open(Lab.find(lab), study)))
    say_next(f"read reports/{study}/report.html, then retest verify {study}")


def verify(
    study: AnyStudy = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail on a report that only another version can check.")
    ] = False,
    lab: LabOption = None,
) -> None:
    """Recompute everything and compare it with what is stored.

    It needs no prices, runs nothing from the lab and writes nothing. Exits with 1 on any difference.

    \b
    retest verify
    retest verify smith-2024 --lab their-lab
    """
    from retest.workflow.verify import verify as check

    problems = check(Lab.find(lab, read_only=True), study)
    say(repr(problems))
    if problems or (strict and not all(each.complete for each in problems.verifications)):
        raise typer.Exit(1)


def compress(study: StudyId, lab: LabOption = None) -> None:
    """Compress a study's runs with xz, to under a third of their size.

    No hash or report changes. `unxz` undoes it.

    \b
    retest compress smith-2024
    """
    from retest.records.study import Study

    before, after = Study.open(Lab.find(lab), study).compress()
    say(f"The runs of {study} took {before / 1e6:,.2f} MB, and now take {after / 1e6:,.2f} MB.")


def status(study: AnyStudy = None, lab: LabOption = None) -> None:
    """Show where each study stands, and what to type next.

    With an ID, it also counts the runs that are stored, missing or stale.

    \b
    retest status
    retest status smith-2024
    """
    from retest.workflow.status import status as standing

    found = Lab.find(lab)
    if not study and not found.studies():
        say("This lab has no study yet. Next: retest new ID")
    for name in [study] if study else found.studies():
        try:
            state = standing(found, name)
        except RetestError as error:
            if study:
                raise
            say(f"{name}: {error}\n")
            continue
        say(f"{name}: {state.state}")
        if study and state.tallies:
            rows = [(t.setup, t.strategy, t.stored, t.missing + t.to_import, t.stale) for t in state.tallies]
            say_table(["Setup", "Strategy", "Runs and controls", "Missing", "Stale"], rows)
        for note in state.notes:
            say(note)
        say(f"Next: {state.next_step}\n")
