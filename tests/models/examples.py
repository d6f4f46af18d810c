"""Small models of every kind, from synthetic data.

`python -m tests.models.examples` writes them as the golden files of the current format. Those
files stay as they are from then on: every later release must open them and predict alike.
"""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from gridcomb import combiner
from gridcomb.combiners import pairwise
from gridcomb.combiners.rejection import Thresholds
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.models.file import FORMAT, save_model
from gridcomb.models.model import Combination
from gridcomb.models.train import Recipe, storable_learner, train_model
from tests.classifiers.problems import blobs

POOLINGS = [rule.name for rule in pairwise.RULES]
GOLDEN = Path(__file__).with_name("golden")
NAMES = np.array(["dash", "pipe", "slash"])
SETS = ["projections", "profiles", "rings", "kirsch", "gradient", "pooled"]
CASCADE = {"full": ["projections", "rings"], "first_hidden": 2, "second_hidden": 4, "margin": 2}


def table(n, seed=0):
    X, y = blobs(n, seed=seed)
    return X.round(3), NAMES[y]


def views(n, seed=0):
    X, y = table(n, seed)
    return {"left": X[:, :3], "right": X[:, 2:]}, y


def mixed(n, seed=0):
    """The table with holes, an identifier and a column of categories."""
    X, y = table(n, seed)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(name=[f"n{seed}-{k}" for k in range(n)])
    frame.loc[::7, "a"] = np.nan
    return frame.assign(side=np.where(X[:, 1] > 0, "left", "right")), y


def strokes(n, seed=0):
    """12 × 12 images of a line, at an angle that roughly tells the class."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    angle = (np.array([0, 1.57, 0.79])[y] + rng.normal(0, 0.2, n))[:, None, None]
    row, column = np.mgrid[-5.5:6, -5.5:6]
    distance = np.abs(row * np.cos(angle) + column * np.sin(angle))
    ink = np.clip(rng.uniform(1.2, 2, (n, 1, 1)) - distance, 0, 1) * (np.hypot(row, column) < 5)
    return (255 * ink).astype(np.uint8), NAMES[y]


def trained(data, classifier="svm-rbf", features=(), reliability=None, costs=None, **settings):
    spec, options = DataSpec(train=data), storable_learner(classifier, settings)
    metric = "error" if costs is None else "cost"
    recipe = Recipe(options, features, reliability=reliability, metric=metric, costs=costs)
    return train_model(load(spec), recipe).model


@cache
def pair():
    """Two members, on a view each, without a combiner as yet."""
    left, right = (trained(views(45), "svm-rbf-ovo", [name]) for name in ("left", "right"))
    return replace(left, sets=left.sets | right.sets, members=left.members + right.members)


def member_profiles(samples):
    tables = next(pair().batches(samples)).views
    each = [member.classifier.profiles(member.input(tables)) for member in pair().members]
    return np.stack(each, axis=1).astype(np.float32)


@cache
def fitted_rule(rule):
    X, y = views(45, seed=1)
    return combiner(rule).fit(member_profiles(X), NAMES.searchsorted(y))


def ensemble(rule):
    combination = Combination(rule) if rule in POOLINGS else Combination.of(fitted_rule(rule))
    return replace(pair(), combiner=combination)


EXAMPLES = {
    "svm-rbf": (table, lambda: trained(table(45))),
    "svm-linear-ovo": (table, lambda: trained(table(45), "svm-linear", strategy="ovo")),
    "svm-poly-ecoc": (table, lambda: trained(table(45), "svm-poly", strategy="ecoc")),
    "svm-sigmoid": (table, lambda: trained(table(45), "svm-sigmoid")),
    "mlp-images": (strokes, lambda: trained(strokes(45), "mlp", SETS, hidden=3)),
    "cascade": (strokes, lambda: trained(strokes(150), "cascade", **CASCADE)),
    "templates": (views, lambda: replace(ensemble("dt-s1"), thresholds=Thresholds(0.6, 0.2))),
    "stacked": (views, lambda: ensemble("stack-svm-rbf")),
    "neighbours": (views, lambda: ensemble("knn")),
    "pairwise": (views, lambda: ensemble("pairwise-coupling")),
    "svm": (table, lambda: trained(table(45), "svm")),
    "forest": (table, lambda: trained(table(45), "forest", trees=10)),
    "extra-trees": (table, lambda: trained(table(45), "extra-trees", trees=10)),
    "boosting": (table, lambda: trained(table(45), "boosting")),
    "knn": (table, lambda: trained(table(45), "knn")),
    "logistic-costs": (table, lambda: trained(table(45), "logistic", costs={"dash": 3})),
    "auto-categories": (mixed, lambda: trained(mixed(60), "auto")),
    "rejecting": (table, lambda: trained(table(300), "logistic", reliability=0.95)),
}


@cache
def example(name):
    """A model, and fresh samples with their labels."""
    data, build = EXAMPLES[name]
    return build(), *data(24, seed=2)


def write_golden(folder):
    folder.mkdir(parents=True)
    for name in EXAMPLES:
        model, samples, _ = example(name)
        save_model(model, folder / f"{name}.model")
        if isinstance(samples, pd.DataFrame):
            samples.to_csv(folder / f"{name}.csv", index=False)
        else:
            np.savez(folder / name, **samples if isinstance(samples, dict) else {"X": samples})
        expected = {
            "labels": model.predict(samples).tolist(),
            "probabilities": model.predict_proba(samples).round(6).tolist(),
        }
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write_golden(GOLDEN / f"format-{FORMAT}")
