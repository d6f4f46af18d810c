"""Two scikit-learn scripts that do a whole grid's work, for `grids` to time.

Both take gridcomb's features and splits, so that only the learning differs.
"""

import json
import sys

import numpy as np
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridcomb.classifiers.svm.fit import PILOT_ROWS, PILOT_VALIDATION_ROWS, wants_pilot
from gridcomb.classifiers.svm.machines import FEWEST_COVERED, LOSSES
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.search import Point, search
from gridcomb.features.table import extract
from gridcomb.grid.spec import Grid
from gridcomb.grid.study import study_of
from tests.public_data import DATA

OPTIONS = SVMOptions()


class Objective:
    """gridcomb's search, with `SVC` as its solver. No candidate is fitted twice."""

    def __init__(self, X, y, X_val, y_val):
        self.X, self.y, self.X_val, self.y_val = X, y, X_val, y_val
        self.fits, self.full, self.losses = {}, {}, {}

    def fit(self, point):
        if point not in self.fits:
            svc = SVC(C=point.C, gamma=0.5 / point.parameter**2, cache_size=1000)
            self.fits[point] = svc.fit(self.X, self.y)
        return self.fits[point]

    def outputs(self, point):
        if point not in self.full:
            self.full[point] = self.fit(point).decision_function(self.X_val)
        return self.full[point]

    def next_phase(self, best):
        z = self.y_val * self.outputs(best)
        count = max(FEWEST_COVERED, int(OPTIONS.coverage * len(z)), 2 * np.sum(z <= 0))
        self.covered = np.argsort(z)[:count]

    def score(self, point):
        rows, known = self.covered, self.full.get(point)
        f = self.fit(point).decision_function(self.X_val[rows]) if known is None else known[rows]
        self.losses[point] = LOSSES["smooth"](self.y_val[rows] * f)
        return self.losses[point].sum()

    def noise(self, one, other):
        return np.sqrt(len(self.covered)) * np.std(self.losses[one] - self.losses[other])

    def natural_C(self, parameter):
        return 1.0


def machine(X, y, X_val, y_val, X_test):
    """One class's probabilities on the validation and test rows."""
    start = Point(float(X.var(axis=0).sum() / 2) ** 0.5, 8.0)
    if wants_pilot(OPTIONS, len(y), 10):
        rows, judges = slice(PILOT_ROWS), slice(PILOT_VALIDATION_ROWS)
        start = search(Objective(X[rows], y[rows], X_val[judges], y_val[judges]), start, OPTIONS)
    objective = Objective(X, y, X_val, y_val)
    best = search(objective, start, OPTIONS)
    outputs = objective.outputs(best), objective.fit(best).decision_function(X_test)
    platt = LogisticRegression(alpha=1e-3).fit(outputs[0][:, None], y_val)
    return [platt.predict_proba(f[:, None])[:, 1] for f in outputs]


def fair(X, y, X_val, y_val, X_test, columns):
    """Test decisions of the joint SVM and of each rule; outputs are computed once."""
    jobs = [
        delayed(machine)(X[:, c], 2 * (y == k) - 1, X_val[:, c], 2 * (y_val == k) - 1, X_test[:, c])
        for c in [slice(None), *columns]
        for k in range(10)
    ]
    p = np.reshape(Parallel(2)(jobs), (1 + len(columns), 10, 2, -1)).transpose(2, 3, 0, 1)
    held, tested = p / p.sum(axis=-1, keepdims=True)
    votes = np.eye(10)[tested[:, 1:].argmax(axis=-1)].sum(axis=1) + tested[:, 1:].mean(axis=1)
    logs = [np.log(part[:, 1:].clip(1e-6)).reshape(len(part), -1) for part in (held, tested)]
    stacker = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(logs[0], y_val)
    means = tested[:, 1:].mean(axis=1).argmax(axis=1)
    return tested[:, 0].argmax(axis=1), votes.argmax(axis=1), means, stacker.predict(logs[1])


def common(X, y, X_val, y_val, X_test, columns):
    """The same decisions. It is spared all refits: voters and stacker share frozen members."""
    split = PredefinedSplit(np.repeat([-1, 0], [len(y), len(y_val)]))
    both, labels = np.vstack([X, X_val]), np.hstack([y, y_val])

    def tuned(c):
        grid = {"C": 10.0 ** np.arange(-1, 4), "gamma": 2.0 ** np.arange(-2, 3) / X[:, c].shape[1]}
        found = GridSearchCV(SVC(), grid, cv=split, n_jobs=2, refit=False).fit(both[:, c], labels)
        picker = make_column_transformer(("passthrough", c))
        return FrozenEstimator(make_pipeline(picker, SVC(**found.best_params_)).fit(X, y))

    members = [
        (str(c), FrozenEstimator(CalibratedClassifierCV(tuned(c)).fit(X_val, y_val)))
        for c in columns
    ]
    rules = [VotingClassifier(members, voting=kind) for kind in ("hard", "soft")]
    rules.append(StackingClassifier(members, LogisticRegression(max_iter=1000), cv="prefit"))
    combined = [rule.fit(X_val, y_val).predict(X_test) for rule in rules]
    return tuned(slice(0, X.shape[1])).predict(X_test), *combined


def main(script, grid):
    study = study_of(Grid.of(grid), DATA / "mnist")
    tables = extract(study.dataset.images, list(study.features.values()))
    ends = np.cumsum([table.shape[1] for table in tables]).tolist()
    columns = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
    X, y, parts, errors = np.hstack(tables), study.dataset.y, study.splits[0][0], []
    for size in study.sizes:
        train = parts.train[:size]
        scaled = StandardScaler().fit(X[train]).transform(X)
        given = scaled[train], y[train], scaled[parts.validation], y[parts.validation]
        found = {"fair": fair, "common": common}[script](*given, scaled[parts.test], columns)
        errors.append([np.mean(decisions != y[parts.test]) for decisions in found])
    print(json.dumps(errors))


if __name__ == "__main__":
    main(*sys.argv[1:])
