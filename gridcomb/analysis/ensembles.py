"""What an ensemble's members say about its combination."""

from typing import Any

import xarray as xr

from gridcomb.analysis.choice import chosen
from gridcomb.analysis.source import ResultsOrRun, described, results_of


def against_members(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """Each ensemble under the rule that validation chooses, beside its members' figures."""
    own = ["error", "validation_error", "selection_loss", "gain", "relative_gain"]
    members = ["mean_member_error", "best_member_error", "oracle_error", "diversity"]
    return chosen(results_of(source, only)[own + members], ["combiner", "combiner_size"])


def gain_against_diversity(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """Spearman's correlation of relative gain with each measure of diversity.

    It comes without a test, as ensembles that share members are not independent.
    """
    each = against_members(source, **only).reset_coords(drop=True)
    table = each.diversity.to_dataset("measure").assign(gain=each.relative_gain).to_dataframe()
    table = table.dropna()
    correlation = table.corr("spearman", min_periods=3).gain.drop("gain")
    found = xr.Dataset({"correlation": correlation.rename_axis("measure"), "cases": len(table)})
    return described(
        found, correlation="rank correlation with relative gain", cases="ensembles with a result"
    )
