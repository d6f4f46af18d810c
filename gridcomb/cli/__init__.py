"""The command line. Commands parse, call the library and print; they import it only when run."""

import os
import signal
import sys
from typing import Annotated

import typer

from gridcomb.cli import catalogue, models, results, runs
from gridcomb.errors import InputError, RunError
from gridcomb.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(runs.run, runs.plan, results.show, runs.combine),
    *(models.train, results.export, models.predict, runs.clean),
):
    app.command()(command)
app.command("list")(catalogue.list_all)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gridcomb {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Does combining classifiers pay on your data, with which rule, and at how many samples?"""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workers are stopped too
    try:
        app(prog_name="gridcomb")
    except (InputError, RunError) as error:
        print(f"gridcomb: {error}", file=sys.stderr)
        _leave(2 if isinstance(error, InputError) else 1)
    except SystemExit as end:
        if end.code == 130:
            print("gridcomb: interrupted", file=sys.stderr)
            _leave(130)
        raise


def _leave(code: int) -> None:
    """Exit without waiting for threads that are still fitting."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
