"""The command that writes a run's report."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gridcomb.cli.printing import note
from gridcomb.cli.results import Folder
from gridcomb.errors import InputError

REPORT = "report.html"


def report(
    folder: Folder,
    out: Annotated[Path | None, Option(metavar="FILE", help=f"[default: DIR/{REPORT}]")] = None,
) -> None:
    """Write the answer, figures and tables as one HTML file."""
    if out is not None and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out {out}: expected a file in a folder that exists")
    from gridcomb.analysis.comparison.page import suite_html
    from gridcomb.analysis.report.page import report_html
    from gridcomb.runs.results import open_results
    from gridcomb.runs.run import analyse, store_of
    from gridcomb.store.folder import Unreachable

    results = open_results(folder)
    page = analyse(
        folder, suite_html if "dataset" in results.dims else report_html, results
    ).encode()
    if out is None:
        try:
            (store := store_of(folder)).put_file(REPORT, page)
        except Unreachable as error:
            raise InputError(f"{error.cause}; name another place with --out FILE") from None
        note(f"Wrote {store.address}/{REPORT}")
        return
    try:
        out.write_bytes(page)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}") from None
    note(f"Wrote {out}")
