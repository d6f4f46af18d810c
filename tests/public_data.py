"""Where tests and benchmarks find the public data sets, which are not part of the project."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("GRIDCOMB_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def public(name):
    """The path of a public data set; the calling test skips where it is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"needs the public data set {name}: set GRIDCOMB_TEST_DATA")
    return DATA / name
