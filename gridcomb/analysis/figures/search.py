"""The searches for the SVMs' parameters."""

import numpy as np
import pandas as pd

from gridcomb.analysis.figures import style
from gridcomb.analysis.figures.style import Chart
from gridcomb.analysis.source import ResultsOrRun, results_of
from gridcomb.errors import NotApplicable, unknown

MOST_MACHINES = 45


def plot_search(
    source: ResultsOrRun,
    classifier: str,
    inputs: str,
    train_size: int | None = None,
    repeat: int = 0,
) -> Chart:
    """Each machine's path through its kernel's parameter and C, by default at the largest size.

    A linear kernel has C alone, which is drawn against the step.
    """
    only = {"classifier": classifier, "repeat": repeat, "train_size": train_size}
    results = results_of(source, {dim: one for dim, one in only.items() if one is not None})
    if inputs not in (valid := results.inputs.values.tolist()):
        raise unknown("inputs", inputs, valid)
    fit = results[["trace", "sigma", "C"]].sel(inputs=inputs)
    fit = fit.isel(repeat=0, classifier=0, train_size=-1, machine=slice(MOST_MACHINES))
    sigma, C = (fit.trace.sel(traced=name).values for name in ("sigma", "C"))
    if np.isnan(C).all():
        raise NotApplicable(f"{classifier!r} on {inputs!r} has no search to show")
    end, axis = fit.sigma.values, "kernel parameter (sigma)"
    if np.isnan(sigma).all():
        picked = np.isclose(C, fit.C.values[:, None], atol=0).argmax(axis=1)
        sigma, end, axis = np.cumsum(C > 0, axis=1), picked + 1, "step"
    figure, ax = style.panel((3.3, 2.6))
    ax.plot(sigma.T, C.T, ".-", color=style.PALETTE[0], alpha=0.25, linewidth=0.9, markersize=4)
    ax.plot(end, fit.C, "o", color=style.PALETTE[1], markersize=6, mec="w", mew=0.7)
    style.log_axis(ax, "y", C)
    if axis == "step":
        ax.locator_params("x", integer=True)
    else:
        style.log_axis(ax, "x", sigma)
    style.annotate(ax, style.label(inputs, 28), axis, "C")
    machine, step = np.nonzero(np.isfinite(C))
    table = pd.DataFrame({"machine": machine, "step": step + 1})
    table[axis], table["C"] = sigma[machine, step], C[machine, step]
    picked = np.isclose(sigma, end[:, None], atol=0) & np.isclose(C, fit.C.values[:, None], atol=0)
    return figure.showing(table.assign(chosen=np.where(picked[machine, step], "yes", "")))
