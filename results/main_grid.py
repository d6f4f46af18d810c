"""The thesis's main grid on MNIST's standard split, for its tables and figures."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from gridcomb import analysis
from gridcomb.combiners.rejection import reject_surface
from gridcomb.runs.run import Run
from results.bench import Bench
from results.experiment import DEFAULT_SEARCH, Experiment, Measured
from results.figures import lines, percent
from results.outcomes import truth

SVMS: dict[str, Any] = {"classifier": "svm-rbf", "ensemble": "projections+profiles+rings+kirsch"}


def thesis(bench: Bench) -> Measured:
    run = bench.standard("thesis")
    four = run.results.sel(repeat=0, **SVMS)
    joint = four.joint_error.expand_dims(features=["joint"])
    sets = xr.concat([four.member_error, joint], "features")
    figures = {
        "gain": analysis.plot_gain(run),
        "feature-sets": lines("train_size", error=percent(sets, "Test error of svm-rbf")),
        "rules": analysis.plot_rules(run),
        "members": analysis.plot_members(run),
        "covariance": analysis.plot_covariance(run, **SVMS),
        "reject": analysis.plot_reject(run, combiner="mean", **SVMS),
        "thresholds": _two_thresholds(run),
    }
    return run.results, figures


def _two_thresholds(run: Run) -> Figure:
    supports = run.supports(combiner="mean", **SVMS)
    levels: dict[str, Any] = {
        "least_support": np.linspace(0, 0.9, 19),
        "least_lead": [0, 0.2, 0.4, 0.6],
    }
    rates = reject_surface(supports.values, truth(run), *levels.values())
    panels = {
        name: percent(xr.DataArray(getattr(rates, name), levels), f"{name.title()} of the mean")
        for name in ("recognition", "reliability")
    }
    return lines("least_support", **panels)


def _captioned_ensembles(found: xr.Dataset) -> xr.DataArray:
    """The rule that validation chooses, on each ensemble of Gaussian SVMs."""
    cells = found.sel(repeat=0, classifier="svm-rbf")
    return analysis.chosen(cells, ["combiner", "combiner_size"]).error.T


EXPERIMENTS = [
    Experiment(
        "thesis",
        "The main grid",
        "Tables 4.4-4.10 and figures 4.14-4.17: six sizes, four classifiers, 11 ensembles and 56 "
        "rules, run once on MNIST's standard split. It gives no verdicts. The table has the test "
        "error of the rule that validation chooses for each ensemble of Gaussian SVMs.",
        DEFAULT_SEARCH,
        thesis,
        table=_captioned_ensembles,
    )
]
