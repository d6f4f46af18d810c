"""Correcting the answer's p-values for the sizes, and for a choice that saw the test samples."""

import numpy as np
import xarray as xr

from gridcomb.analysis.choice import CHOICES, values_of
from gridcomb.analysis.contest import Contest
from gridcomb.analysis.significance import holm
from gridcomb.analysis.source import fact, resampled

DEFAULT_SHARE = 0.8  # of the level, kept for the default combination where the choice is not blind


def corrected_p(contest: Contest, found: xr.Dataset) -> xr.DataArray:
    """`found` is what `gains_of` gives."""
    p = found.p_value if _is_blind(contest) else found.p_value * _multipliers(contest, found)
    return p.copy(data=holm(p.values.T).T)


def _is_blind(contest: Contest) -> bool:
    """Whether no test sample took part in the choice, as another fold's or repeat's validation."""
    repeats = contest.results["repeat"].values.tolist()
    if resampled(contest.results) or len(repeats) == 1:
        return not resampled(contest.results)
    if contest.run is None:
        return False
    first, *others = (contest.run.stored.test(repeat).rows for repeat in repeats)
    return all(np.array_equal(first, rows) for rows in others)


def _multipliers(contest: Contest, found: xr.Dataset) -> np.ndarray:
    """Bonferroni's, with unequal shares of the level that are fixed before any score is seen.

    The default combination keeps most of the level, and all other cells share the rest. Luck in
    the choice of a rival flatters the rival, so it counts only against a claim that it is better.
    """
    from gridcomb.combiners.table import PREFERRED

    results, factors = contest.results, np.ones(found.gain.shape)
    axes = {dim: results[dim].values.tolist() for dim in ("classifier", *CHOICES)}
    pools, ensembles = fact(results, "pools"), fact(results, "ensembles")
    members = np.outer(
        [len(pools[row]) for row in axes["classifier"]],
        [len(ensembles[name]) for name in axes["ensemble"]],
    )
    rules = [axes["combiner"].index(name) for name in PREFERRED if name in axes["combiner"]]
    for k, contenders in enumerate(contest.contenders):
        if "combination" not in contenders:
            continue
        cells = np.isfinite(values_of(results, "validation_score")[:, :, k]).any(axis=0)
        cells[:, :, ~results.trained.values, :-1] = False  # a fixed rule is the same at each size
        default = np.zeros_like(cells)
        largest = members == members[cells.any(axis=(2, 3))].max()
        for rule in rules[:1]:
            default[:, :, rule, -1] = cells[:, :, rule, -1] & largest
        row, ensemble, rule, size = (
            names.index(contenders["combination"].cell[dim]) for dim, names in axes.items()
        )
        is_default = default[row, ensemble, rule, size if results.trained[rule] else -1]
        share = DEFAULT_SHARE if is_default else 1 - DEFAULT_SHARE
        peers = default if is_default else cells & ~default
        factors[k] = peers.sum() / (1 if peers.sum() == cells.sum() else share)
        for j, rival in enumerate(("member", "joint")):
            if found.gain.values[k, j] < 0:
                known = np.isfinite(values_of(results, f"{rival}_validation_score")[:, :, k])
                factors[k, j] = max(known.any(axis=0).sum(), members.max() if j == 0 else 1)
    return factors
