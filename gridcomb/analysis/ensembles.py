"""What an ensemble's members say about its combination."""

from typing import Any

import numpy as np
import xarray as xr

from gridcomb.analysis.choice import chosen, leading_size, recommended
from gridcomb.analysis.contest import single_name
from gridcomb.analysis.source import ResultsOrRun, described, metric_in, results_of, scores_of


def member_scores(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """Each member's own scores, the best on validation first, at the size of the answer.

    `weight` is its weight in the chosen combination, where that rule has weights.
    """
    results, whole = results_of(source, only), results_of(source)
    size = results.train_size.values[leading_size(results)]
    cell = recommended(results, "combination")[1] | {"train_size": size}
    at = {"repeat": results["repeat"], "train_size": size}
    weights = whole.weight.sel(cell | at).mean("repeat").to_series()
    names = ["member_score", "member_validation_score"]
    own = whole[names].sel(at).mean("repeat").transpose("classifier", "features", ...)
    validation = own.member_validation_score.values
    rows, columns = np.nonzero(np.isfinite(validation))
    order = metric_in(results).flipped(validation[rows, columns]).argsort(kind="stable")
    rows, columns = rows[order], columns[order]
    fits = list(zip(own.classifier.values[rows], own.features.values[columns], strict=True))
    members = [f"{classifier}:{features}" for classifier, features in fits]
    found = xr.Dataset(
        {
            "model_name": ("member", [single_name(whole, "best_member", *fit) for fit in fits]),
            "scores": (("member", "metric"), own.member_score.values[rows, columns]),
            "validation_score": ("member", validation[rows, columns]),
            "weight": ("member", weights.reindex(members).to_numpy(float)),
        },
        {"member": members, "metric": own.metric.values, "train_size": size}
        | {
            "classifier": ("member", own.classifier.values[rows]),
            "features": ("member", own.features.values[columns]),
        },
        {"metric": results.attrs["metric"]},
    )
    return described(
        found.assign(score=scores_of(found, "scores")),
        model_name="the member, in words",
        score="test score in the run's metric, before calibration",
        scores="test score in each metric, before calibration",
        validation_score="validation score, before calibration",
        weight="weight in the chosen combination",
    )


def against_members(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """Each ensemble under the rule that validation chooses, beside its members' figures."""
    results = results_of(source, only)
    own = ["error", "validation_error", "selection_loss", "gain", "relative_gain"]
    members = ["mean_member_error", "best_member_error", "oracle_error", "diversity"]
    scores = {name: scores_of(results, name) for name in ("score", "best_member_score")}
    return chosen(results[own + members].assign(scores), ["combiner", "combiner_size"])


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
