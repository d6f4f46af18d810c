"""Choosing a cascade's thresholds and shortlist from its stages' validation profiles."""

import numpy as np

from gridcomb.classifiers.cascade.model import Gates
from gridcomb.classifiers.cascade.shortlist import among, ranks
from gridcomb.thresholds import leads

NEVER = 2.0  # a gate that no lead reaches
LEVELS = 64  # tried for each gate


def choose_gates(
    first: np.ndarray,
    second: np.ndarray,
    final: np.ndarray,
    y: np.ndarray,
    machine_cost: float,
    margin: float,
) -> Gates:
    """The cheapest gates that err no more than the SVM does, made stricter by `margin`.

    `machine_cost` is the work of one SVM machine, in units of the second network's.
    """
    n, classes = final.shape
    lead = leads(first), leads(second)
    levels = [_levels(values) for values in lead]
    # A sample is passed on by the gates from this level upwards.
    passed_from = [np.searchsorted(*pair, "right") for pair in zip(levels, lead, strict=True)]

    def passed(weights: np.ndarray) -> np.ndarray:
        """Sums over the samples that both gates pass on, (first level, second level)."""
        table = np.zeros([len(one) for one in levels])
        np.add.at(table, tuple(passed_from), weights)
        return table.cumsum(axis=0).cumsum(axis=1)

    wrong_first, wrong_second = (1.0 * (p.argmax(axis=1) != y) for p in (first, second))
    networks = wrong_first.sum() + passed(wrong_second - wrong_first)[:, -1:]
    allowed, reached, place = np.sum(final.argmax(axis=1) != y), passed(np.ones(n)), ranks(second)
    best, lowest = (-1, -1, classes), np.inf
    for k in range(2, classes + 1):
        wrong_final = among(final, place < k).argmax(axis=1) != y
        errors = networks + passed(wrong_final - wrong_second)
        cost = np.where(errors <= allowed, reached[:, -1:] + reached * k * machine_cost, np.inf)
        if cost.min() < lowest:
            row, column = np.unravel_index(cost.argmin(), cost.shape)
            best, lowest = (int(row), int(column), k), cost.min()
    gates = [_stricter(lead[s], float(levels[s][best[s]]), margin) for s in range(2)]
    return Gates(gates[0], gates[1], best[2])


def _levels(lead: np.ndarray) -> np.ndarray:
    """Gates from 0, which passes nothing on, to NEVER; close together where few are passed."""
    places = np.geomspace(1, len(lead), LEVELS).astype(int) - 1
    return np.unique([0.0, *np.sort(lead)[places], NEVER])


def _stricter(lead: np.ndarray, gate: float, margin: float) -> float:
    """The cheapest gate fits validation's luck. The root adds caution where samples are few."""
    count = int(np.sum(lead < gate))
    more = int(np.ceil(margin * (count + np.sqrt(len(lead)))))
    return float(np.append(np.sort(lead), NEVER)[min(count + more, len(lead))]) if more else gate
