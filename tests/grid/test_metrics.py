"""A grid in the user's own metric, and the protocol that a table gets by default."""

import tomllib

import numpy as np
import pytest
from sklearn import metrics

import gridcomb
from gridcomb.grid.spec import Grid
from gridcomb.grid.study import study_of
from tests.grid.studies import study, views

COSTS = {"ant": 8}


@pytest.mark.parametrize("metric", ["error", "balanced-error", "log-loss", "brier", "auc", "cost"])
@pytest.mark.parametrize("of", ["combination", "best_member", "joint"])
def test_every_score_is_scikit_learns_on_the_models_own_predictions(metric, of, run):
    data = views() | {"resampling": "k-fold", "folds": 3}
    done = run(study(data, {"metric": metric, "costs": COSTS}, combiners="greedy-selection"))
    said, p = done.predictions(), done.probabilities(of).values
    y, decided = said.truth.values, said[of].values
    expected = {
        "error": metrics.zero_one_loss(y, decided),
        "balanced-error": 1 - metrics.balanced_accuracy_score(y, decided),
        "log-loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "cost": np.mean((y != decided) * np.where(y == "ant", 8, 1)),
    }
    scores = done.results["score" if of == "combination" else f"{of}_score"].squeeze()
    assert scores.to_series().to_dict() == pytest.approx(expected)
    loss = done.losses()[of].mean().item()
    assert done.metric.flipped(loss) == pytest.approx(expected[metric], abs=1e-3)


def test_gain_is_in_the_metric_and_changing_it_refits_nothing(run):
    assert run(study(), "out").results.score.sel(metric="cost").isnull().all()
    for metric, sign in ("log-loss", 1), ("auc", -1):
        results = run(study(top={"metric": metric}), "out").results.sel(metric=metric)
        assert results.attrs["fits_computed"] == 0 and results.attrs["metric"] == metric
        difference = sign * (results.best_member_score - results.score)
        np.testing.assert_allclose(results.gain, difference.transpose(*results.gain.dims))
        assert results.gain.sel(combiner="mean") > 0


def test_costs_buy_fewer_costly_mistakes(run):
    def missed(metric):
        said = run(study(views(900), {"metric": metric, "costs": COSTS})).predictions(
            combiner="mean"
        )
        return ((said.truth == "ant") & (said.combination != "ant")).sum().item()

    assert missed("cost") < missed("error") / 2


def test_the_default_rule_stands_on_noise_and_alike_rules_are_named(run):
    data = views(150)
    data["label"] = np.random.default_rng(0).permutation(data["label"])
    done = run(study(data, combiners=["vote", "max", "dt-s1", "dt-s2", "bks", "greedy-selection"]))
    assert done.recommended() == ("combination", done.choose(combiner="greedy-selection"))
    assert done.results.decides_as.sel(combiner="dt-s2").item() == "dt-s1"
    weights = done.results.weight.sel(combiner="greedy-selection")
    assert (
        weights.sum() == pytest.approx(1) and done.results.weight.sel(combiner="max").isnull().all()
    )


def test_a_joint_classifier_that_is_clearly_better_is_recommended(run):
    a, b = np.random.default_rng(0).normal(size=(2, 600, 1))
    data = {"views": {"a": a, "b": b}, "label": (a * b > 0).ravel()}
    assert run(study(data, train_sizes=[300])).recommended()[0] == "joint"


@pytest.mark.parametrize(
    ("rows", "data", "axes", "folds", "crossed"),
    [
        (200, {}, {}, 5, True),
        (4000, {}, {}, 1, True),
        (200, {"resampling": "holdout"}, {}, 1, False),
        (200, {"validation": 1 / 6}, {}, 1, False),
        (200, {}, {"classifiers": "mlp", "train_sizes": 50}, 1, False),
        (200, {"groups": np.arange(200) % 8}, {}, 1, False),
    ],
)
def test_a_table_is_cross_validated_unless_its_grid_says_otherwise(
    rows, data, axes, folds, crossed
):
    found = study_of(Grid.of({"data": views(rows) | data, "grid": axes}))
    (splits,) = found.splits
    assert len(splits) == folds and (splits[0].folds is not None) == crossed
    assert (len(np.hstack([one.test for one in splits])) == rows) == (folds > 1)

    saved = tomllib.loads(found.grid.toml())
    saved["data"] |= views(rows) | {key: data[key] for key in data.keys() & {"groups"}}
    again = study_of(gridcomb.Grid.of(saved))
    assert (again.splits[0][-1].train == splits[-1].train).all()


def test_costs_alone_ask_for_the_metric_cost():
    assert Grid.of(study(top={"costs": COSTS})).metric == "cost"
    assert Grid.of(study(top={"costs": COSTS, "metric": "auc"})).metric == "auc"


def test_classes_of_one_group_leave_too_few_for_folds():
    groups = np.arange(60) // 6
    data = {
        "train": (views(60)["views"]["a"], np.maximum(groups - 4, groups // 3)),
        "groups": groups,
    }
    assert len(study_of(Grid.of({"data": data})).splits[0]) == 1


def test_a_rule_that_is_named_is_never_replaced_by_a_member(run):
    done = run(study(combiners=["mean", "pairwise-dag"]))
    of, cell = done.recommended(combiner="pairwise-dag")
    with pytest.raises(gridcomb.InputError, match="not applicable"):
        done.combiner(cell)
    assert of == "combination"
