"""Options that say how to read a file, shared by the commands that take one."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from retest.cli.common import warn
from retest.errors import BadInput

if TYPE_CHECKING:
    from retest.inputs.readers import Spelling

_MOST_READINGS = 20

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="CSV, TSV, gzip, Excel or Parquet.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="NAME", help="A column that holds a run. Repeat it, or use * as in 'ppo_*'."
    ),
]
BaselineColumn = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The baseline's column: in the --baseline file, or else beside the runs."
    ),
]
Returns = Annotated[
    bool, typer.Option("--returns", help="Columns hold simple returns, where their names do not say.")
]
Join = Annotated[
    bool,
    typer.Option("--join", help="The files, or a table's windows, are consecutive stretches of one run."),
]
Start = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Leave out earlier returns.")
]
End = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Leave out later returns.")
]
Seams = Annotated[
    Literal["shared", "separate"] | None,
    typer.Option(
        help="With --join: whether a value that two undated files repeat is one day or two. "
        "Between dated files, separate accepts a pause."
    ),
]
Dates = Annotated[Path | None, typer.Option(metavar="FILE", help="A dated table, for undated curves.")]
Part = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The asset, data set or window. In a long table, * matches anything."),
]
Metrics = Annotated[
    bool, typer.Option("--metrics", help="FILE is a table with one row of metrics for each run.")
]
Decimal = Annotated[
    Literal["point", "comma"] | None, typer.Option(help="The decimal mark, where a file does not show it.")
]
DateOrder = Annotated[
    Literal["day-first", "month-first"] | None, typer.Option(help="For dates such as 01/02/2024.")
]
Separator = Annotated[
    Literal["comma", "semicolon", "tab", "bar"] | None, typer.Option(help="Default: detected.")
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sheet, where a workbook has several tables.")
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp932. Default: detected.")]
TimeZone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="The market's, such as Asia/Tokyo, for Unix and UTC times.")
]
Unit = Annotated[Literal["percent", "fraction"] | None, typer.Option(help="Of figures without a % sign.")]
NearOne = Annotated[
    Literal["equity", "growth"] | None,
    typer.Option(help="Values near 1 under an unknown name: the account, or each period's 1 + return."),
]
Map = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="The column, by name or position, that holds a field. Repeat it.",
    ),
]


def spelling(context: typer.Context) -> "Spelling":
    """From those of the command's parameters that are named as its fields."""
    from retest.inputs.readers import Spelling

    given = {field.name: context.params.get(field.name) for field in fields(Spelling)}
    pairs = [text.partition("=") for text in given.pop("map") or ()]
    mapped = {name.strip(): column.strip() for name, _, column in pairs if name and column}
    if len(mapped) < len(pairs):
        raise BadInput("Write --map as FIELD=COLUMN, once for each field, as in --map date=Datum.")
    return Spelling(**given, map=mapped)


def refuse_unused(context: typer.Context, mode: str, names: Sequence[str]) -> None:
    """An option that would change nothing is a misunderstanding."""
    for parameter in context.command.params:
        if (
            parameter.name in names
            and (given := context.params[parameter.name])
            and given != parameter.default
        ):
            raise BadInput(f"{parameter.opts[0]} does not apply {mode}. Leave it out.")


def only_file(files: list[Path]) -> Path:
    """The one table that --metrics takes."""
    if len(files) > 1:
        raise BadInput("--metrics takes one table. Put the rows in one file, or repeat the command.")
    return files[0]


def show_readings(readings: Sequence[str], notes: Sequence[str] = ()) -> None:
    """Of many files, only those are shown that were read differently from the ones before."""
    shown = list(readings)
    if len(shown) > _MOST_READINGS:
        shown = list({reading.partition(": ")[2]: reading for reading in reversed(shown)}.values())[::-1]
    for reading in shown:
        warn(f"Read {reading}")
    if alike := len(readings) - len(shown):
        warn(f"Read {alike:,} more files in the same way.")
    for note in notes:
        warn(note)
