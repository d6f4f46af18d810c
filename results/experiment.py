"""What an experiment is: a measurement, and the claims that its stored numbers decide."""

from collections.abc import Callable
from typing import NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from results.bench import Bench
from results.verdicts import Judged

THESIS, ABSTRACT, OURS = "thesis", "the authors' 2005 abstract", "our question"
AS_WRITTEN, DEFAULT_SEARCH, NO_SEARCH = "as written", "gridcomb's default", "none"
Measured = tuple[xr.Dataset, dict[str, Figure]]


class Claim(NamedTuple):
    text: str
    source: str
    judge: Callable[[xr.Dataset], Judged]


class Experiment(NamedTuple):
    name: str
    title: str
    about: str
    search: str  # for the SVMs' parameters
    measure: Callable[[Bench], Measured]
    claims: tuple[Claim, ...] = ()
    table: Callable[[xr.Dataset], xr.DataArray] | None = None  # shares, on two dimensions
