"""The binary machines of a run's SVMs, as variables of the results."""

from collections.abc import Mapping

import numpy as np

from gridcomb.runs.variables import VARIABLES


def tabulate_machines(
    fits: Mapping[tuple[int, ...], dict[str, np.ndarray]], sizes: Mapping[str, int]
) -> tuple[dict[str, list[int]], dict[str, np.ndarray]]:
    """The coordinates and the values, from each fit's `machines()` by its place."""
    machines, steps = np.max([(1, 1), *(one["traces"].shape[:2] for one in fits.values())], axis=0)
    sizes = {**sizes, "machine": machines, "step": steps}
    values = {
        name: one.filled(sizes)[1] for name, one in VARIABLES.items() if "machine" in one.dims
    }
    for where, one in fits.items():
        some, length = slice(len(one["support"])), one["traces"].shape[1]
        values["sigma"][where][some], values["C"][where][some] = one["parameters"].T
        values["support_vectors"][where][some] = one["support"]
        values["bound_support_vectors"][where][some] = one.get("bound", np.nan)
        values["trace"][where][some, :length] = one["traces"]
    return {"machine": list(range(machines)), "step": list(range(steps))}, values
