"""The `retest` command. It only parses and prints; heavy imports wait until a command needs them."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from retest.cli import audit, data, inputs, running, studies
from retest.cli.common import LabOption, say, warn
from retest.errors import RetestError

app = typer.Typer(
    help="""Re-test published trading-AI claims.

\b
Try it:     retest demo tutorial
A re-test:  retest new ID, data add, register, run (or import), analyze, verify
Any curves: retest compare seed*.csv --baseline index.csv
""",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"retest {version('retest')}")
        raise typer.Exit


@app.callback()
def _before_the_command(
    lab: LabOption = None,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


app.command()(studies.new)
app.command()(audit.audit)
app.command()(studies.register)
app.command()(running.run)
app.command()(studies.analyze)
app.command()(studies.verify)
app.command()(studies.status)
app.command()(studies.compress)
app.command()(running.demo)
app.add_typer(inputs.app)
app.add_typer(data.app, name="data")


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0 when done, 1 when a check or a run failed, and 2 on bad input."""
    try:
        app(arguments, prog_name="retest")
    except RetestError as error:
        warn(f"Error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        warn(f"Error: {error}. Nothing finished was lost; put this right and repeat the command.")
        sys.exit(1)
