"""Our accuracies among those of Fernández-Delgado et al. (2014)."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.comparison.gains import suite_gains
from gridcomb.analysis.comparison.ranking import ranked
from gridcomb.analysis.comparison.sources import BEST_MEMBER, Scores, suite_scores
from gridcomb.analysis.comparison.tables import ordered
from gridcomb.combiners.table import PREFERRED

CHOSEN = "gridcomb: the rule chosen on validation"
LEADERS = 8
FIGURES = ["mean_score", "mean_rank", "wins", "ties", "losses", "holm_p"]


def beside_published(results: xr.Dataset, published: pd.DataFrame) -> dict[str, Any]:
    """Figures over all the sets, for our rows and the leading published ones.

    The published table itself is not ours to keep.
    """
    errors = suite_scores(results).table
    ours = errors[[name for name in (*PREFERRED, BEST_MEMBER) if name in errors]]
    ours = ours.add_prefix("gridcomb: ").assign(**{CHOSEN: suite_gains(results).score[:, -1]})
    # To one decimal, as published, so that equal accuracies tie.
    table = (100 * (1 - ours)).round(1).join(published)
    found = ranked(Scores(table), CHOSEN, higher_is_better=True, drop="methods", merge_alike=False)
    at = ordered(found).isel(rival=0)
    own = np.isin(at.method.values, ours.columns)
    shown = own | ((~own).cumsum() <= LEADERS)
    columns = {name: at[name].values for name in FIGURES}
    columns |= {"method": at.method.values, "place": np.arange(1, len(own) + 1)}
    counts = {"published_compared": int((~own).sum()), "published_listed": published.shape[1]}
    return {f"published_{name}": ("row", one[shown]) for name, one in columns.items()} | counts
