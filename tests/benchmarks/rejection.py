"""Rejection with a guarantee, beside MAPIE's risk control, both at 90% confidence.

A model's outputs on 200,000 rows are the population. Each seed draws validation rows from it, and
the threshold that they give is judged on all of it. A refusal accepts nothing.

python -m tests.benchmarks.rejection [SEEDS]
"""

import sys
import warnings
from itertools import product

import numpy as np
from mapie.risk_control import BinaryClassificationController
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

from gridcomb.combiners.rejection import choose_thresholds
from gridcomb.errors import NotApplicable
from gridcomb.thresholds import leads
from tests.benchmarks.measure import header, row

TRAINING, POPULATION = 2000, 200_000


def population(n_classes):
    shape = {"n_informative": 8, "n_classes": n_classes, "flip_y": 0.002, "random_state": 0}
    X, y = make_classification(TRAINING + POPULATION, **shape)
    model = HistGradientBoostingClassifier(max_iter=40).fit(X[:TRAINING], y[:TRAINING])
    return model.predict_proba(X[TRAINING:]), y[TRAINING:]


def ours(supports, y, reliability):
    try:
        return choose_thresholds(supports, y, reliability).margin
    except NotApplicable:
        return None


def mapie(supports, y, reliability):
    """Reliability is the precision of "accept" as a prediction of "right"."""
    margins = leads(supports)
    controller = BinaryClassificationController(
        lambda margins: np.c_[1 - margins, margins],
        "precision",
        reliability,
        # Its own thresholds stop at 0.99, and it finds none if one of them accepts no row.
        list_predict_params=np.quantile(margins, np.linspace(0, 0.95, 20)),
    )
    with warnings.catch_warnings(action="ignore"):
        controller.calibrate(margins, (supports.argmax(axis=1) == y).astype(int))
    return controller.best_predict_param


CONTENDERS = {"gridcomb": ours, "MAPIE": mapie}


def main(seeds=200):
    header("Classes", "Rows", "Reliability", "Method", "Granted", "Delivered", "Accepted")
    for n_classes in 2, 4:
        supports, y = population(n_classes)
        margins, right = leads(supports), supports.argmax(axis=1) == y
        for rows, wanted, name in product((600, 3000), (0.95, 0.99, 0.995), CONTENDERS):
            draws = (np.random.default_rng(s).integers(len(y), size=rows) for s in range(seeds))
            found = (CONTENDERS[name](supports[some], y[some], wanted) for some in draws)
            granted = [margins >= margin for margin in found if margin is not None]
            delivered = sum(right[accepted].mean() >= wanted for accepted in granted)
            share = sum(accepted.mean() for accepted in granted) / seeds
            row(n_classes, f"{rows:,}", wanted, name, len(granted), delivered, f"{share:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
