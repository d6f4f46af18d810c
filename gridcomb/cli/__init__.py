"""The command line. Commands parse, call the library and print; they import it only when run."""

import gc
import io
import logging
import os
import signal
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from gridcomb.cli import cascade, catalogue, compare, models, report, results, runs
from gridcomb.cli.printing import note
from gridcomb.errors import InputError, RunError
from gridcomb.version import __version__

STOP_SECONDS = 5

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(runs.run, runs.plan, results.show, report.report, compare.compare, runs.combine),
    *(models.train, models.export, cascade.cascade, models.predict, runs.clean),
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
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe's cp1252 cannot hold every label
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"  # macOS's BLAS takes no limit once it is loaded
    _stop_on_signals()
    logging.getLogger("gridcomb").addHandler(_Notes())
    try:
        app(prog_name="gridcomb")
    except (InputError, RunError) as error:
        note(f"gridcomb: {error}")
        _leave(2 if isinstance(error, InputError) else 1)
    except SystemExit as end:
        if end.code == 130:
            note("gridcomb: interrupted")
            _leave(130)
        gc.freeze()  # or Python's exit searches every library for garbage
        raise


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def _stop_on_signals() -> None:
    """Each unwinds the run, which stops its workers and jobs. A second does not cut that short."""
    last = -float("inf")

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > STOP_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, interrupt)


def _leave(code: int) -> None:
    """Exit without waiting for threads that are still fitting."""
    with suppress(OSError):
        sys.stderr.flush()
        sys.stdout.flush()
    os._exit(code)
