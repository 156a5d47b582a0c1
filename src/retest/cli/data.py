"""The commands that fill the lab's cache of prices and other dated tables."""

from typing import TYPE_CHECKING, Annotated

import typer

from retest.base.lab import Lab
from retest.base.words import counted
from retest.cli import reading as read
from retest.cli.common import LabOption, StudyId, say, say_next, say_next_in, warn
from retest.errors import RetestError

if TYPE_CHECKING:
    from retest.inputs.data.store import Added

app = typer.Typer(
    help="Prices and other dated tables, kept in the lab's ignored cache.", no_args_is_help=True
)


@app.command()
def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What the plan calls this data set.")],
    files: read.Files,
    wide: Annotated[
        bool, typer.Option("--wide", help="Each column holds the closes of the ticker it names.")
    ] = False,
    map: read.Map = None,
    decimal: read.Decimal = None,
    date_order: read.DateOrder = None,
    sheet: read.Sheet = None,
    separator: read.Separator = None,
    encoding: read.Encoding = None,
    time_zone: read.TimeZone = None,
    lab: LabOption = None,
) -> None:
    """Store your own prices, or any other dated table.

    \b
    retest data add prices prices.csv
    retest data add prices AAPL.csv MSFT.csv
    retest data add prices wig20.csv --map close=Zamkniecie
    retest data add macro rates.xlsx
    """
    from retest.inputs.data import store

    _show_added(store.add(Lab.find(lab), name, files, read.spelling(context), wide=wide))
    say_next("retest status")


@app.command()
def fetch(
    study: StudyId,
    refresh: Annotated[bool, typer.Option("--refresh", help="Download also what is here already.")] = False,
    lab: LabOption = None,
) -> None:
    """Download the plan's prices from Yahoo Finance.

    \b
    retest data fetch smith-2024
    """
    from retest.inputs.data import fetch as fetching

    found = Lab.find(lab)
    done = fetching.fetch(
        found, study, refresh=refresh, progress=lambda ticker: warn(f"Downloading {ticker}")
    )
    for added in done.added:
        _show_added(added)
    for note in done.notes:
        say(note)
    changed = []
    for name, problems in done.differences.items():
        if problems:
            changed.append(f"{name} ({'; '.join(problems)})")
        else:
            say(f"{name} is the registered data, within the tolerance on returns.")
    if changed:
        raise RetestError(
            f"Stored, but not the registered data: {', '.join(changed)}. "
            f'To run on it all the same, use `retest register {study} --amend "WHY"`.'
        )
    say_next_in(found, study)


def _show_added(added: "Added") -> None:
    read.show_readings(added.readings)
    about = added.description
    count = len(about.tickers)
    tickers = f" of {counted(count, 'ticker')}" if count else ""
    say(
        f"{'Replaced' if added.replaced else 'Added'} {added.name}: {about.rows:,} rows{tickers}, "
        f"{about.first} to {about.last}, SHA-256 {about.sha256[:12]}"
    )
    for finding in added.findings:
        say(f"  {finding}")
