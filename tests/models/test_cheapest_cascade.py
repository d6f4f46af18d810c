import itertools
import shutil

import numpy as np
import pytest
from sklearn.datasets import load_digits
from typer.testing import CliRunner

import gridcomb
from gridcomb import InputError, cheapest_cascade, load_model
from gridcomb.classifiers.cascade import model as cascade_model
from gridcomb.classifiers.cascade.cost import operations
from gridcomb.classifiers.cascade.gates import NEVER, Record, choose_gates, sureness
from gridcomb.cli import app
from tests.classifiers import problems
from tests.models.examples import CASCADE, strokes

BAYES = "sklearn.naive_bayes.GaussianNB"


def study(folder, data, classifiers, top=None, **axes):
    axes = {"classifiers": classifiers, "combiners": ["mean"], "train_sizes": ["all"]} | axes
    gridcomb.run({"data": data, "grid": axes} | (top or {}), folder, workers=1, progress=False)
    return gridcomb.open_run(folder)


def wavy(n, seed=0):
    """A line settles most rows, but not those near the wavy border."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n, 2))
    y = a[:, 0] + 0.6 * np.sin(3 * b[:, 0]) + 0.2 * rng.normal(size=n) > 0.8
    return {"a": a, "b": b}, y.astype(int)


@pytest.fixture(scope="module")
def table_run(tmp_path_factory):
    views, y = wavy(1500)
    data = {"views": views, "label": y, "validation": 500}
    return study(tmp_path_factory.mktemp("table") / "run", data, ["logistic", "knn", "forest"])


def rows_tested(run):
    return run.stored.splits(0)[0].test


def row(found, column):
    return found.curve[found.curve[column]].iloc[0]


@pytest.mark.parametrize("seed", range(4))
def test_the_gates_of_four_stages_are_the_cheapest_of_all(seed):
    rng = np.random.default_rng(seed)
    leads, losses = rng.random((4, 9)), rng.random((4, 9)) * [[4], [3], [2], [1]]
    allowed = 1.5 * losses[-1].sum()

    def cost(gates):
        stage = (leads >= np.append(gates, 0)[:, None]).argmax(axis=0)
        within = losses[stage, np.arange(9)].sum() <= allowed
        return np.array([0, 1, 4, 13])[stage].sum() if within else np.inf

    cheapest = min(map(cost, itertools.product(*([*one, NEVER] for one in leads[:3]))))
    stages = list(map(Record, leads, losses, strict=True))
    choice = choose_gates(stages, lambda a, b, c: a + 3 * b + 9 * c, allowed, 0)
    assert choice.cost == cost(choice.gates) == cheapest


def test_with_costs_a_stage_is_least_sure_where_two_decisions_risk_the_same():
    profiles = np.array([[0.9, 0.1], [0.5, 0.5], [1, 0]])
    for costs in np.array([1.0, 9]), np.array([[0.0, 1], [9, 0]]):
        np.testing.assert_allclose(sureness(profiles, costs), [0, 0.8, 1], atol=1e-12)


@pytest.mark.parametrize("caution", [0, 0.5])
def test_it_stays_within_each_margin_and_a_wider_one_costs_less(table_run, caution):
    costs = []
    for margin in 0, 0.02, 0.5:
        found = cheapest_cascade(table_run, margin, caution=caution)
        chosen, best = row(found, "chosen"), row(found, "best_single")
        assert chosen.validation <= best.validation + margin + 1e-9
        reached = found.stages.validation_share[::-1].cumsum()[::-1]
        assert chosen.cost == pytest.approx(reached @ found.stages.cost)
        assert found.stages.validation_share[:-1].all() and chosen.margin <= margin
        assert found.stages.validation_share.iloc[-1] >= caution / found.validation_size**0.5
        costs.append(chosen.cost)
    assert best.cost > costs[0] > costs[1] > costs[2] == found.curve.cost.min()


def test_caution_passes_more_on(table_run):
    bold, careful = (cheapest_cascade(table_run, caution=one) for one in (0, 0.5))
    assert row(bold, "chosen").cost < row(careful, "chosen").cost


def test_the_file_scores_as_the_table_says_and_later_stages_see_few_rows(
    table_run, tmp_path, monkeypatch
):
    found, (views, y), rows = cheapest_cascade(table_run), wavy(1500), rows_tested(table_run)
    found.save(tmp_path / "m")
    model, seen, profiles = load_model(tmp_path / "m"), [], cascade_model.Stage.profiles

    def counted(stage, X, earlier):
        seen.append(len(X))
        return profiles(stage, X, earlier)

    monkeypatch.setattr(cascade_model.Stage, "profiles", counted)
    said = model.predict({name: view[rows] for name, view in views.items()})
    assert np.mean(said != y[rows]) == pytest.approx(row(found, "chosen").test)
    assert len(seen) > 1
    np.testing.assert_allclose(-np.diff([*seen, 0]) / len(rows), found.stages.test_share)


def test_test_labels_change_nothing_but_the_test_scores(tmp_path):
    (views, y), (new, z), found = wavy(300), wavy(100, 1), []
    for k, labels in enumerate([z, 1 - z]):
        data = {"train": (np.hstack([*views.values()]), y)}
        data["test"] = np.hstack([*new.values()]), labels
        found.append(cheapest_cascade(study(tmp_path / str(k), data, ["logistic", "knn"])))
    first, second = (one.curve for one in found)
    assert first.drop(columns="test").equals(second.drop(columns="test"))
    np.testing.assert_allclose(first.test, 1 - second.test)


@pytest.mark.parametrize(
    ("top", "name"),
    [({"metric": "cost", "costs": [[0, 1], [8, 0]]}, "cost"), ({"metric": "auc"}, "error")],
)
def test_it_is_judged_by_the_runs_metric_where_that_judges_decisions(top, name, tmp_path):
    views, y = wavy(900)
    run = study(tmp_path / "run", {"views": views, "label": y}, ["logistic", "knn"], top)
    found, rows = cheapest_cascade(run, 0.005), rows_tested(run)
    said = found.model.predict({name: view[rows] for name, view in views.items()})
    costs = np.array(top.get("costs", 1 - np.eye(2)))
    assert found.metric.name == name
    assert costs[y[rows], said].mean() == pytest.approx(row(found, "chosen").test)


def test_on_images_it_pays_for_features_and_takes_a_cascade_as_a_stage(tmp_path):
    digits, variants = load_digits(), {"classifiers": {"quick": {"base": "cascade", **CASCADE}}}
    X, y = (digits.images[:700] * 15).astype(np.uint8), digits.target[:700]
    features = ["raw", "projections", "pca"]
    types = ["logistic", "knn", "quick"]
    run = study(tmp_path / "run", {"train": (X, y)}, types, variants, features=features)
    found, rows = cheapest_cascade(run, 0.01), rows_tested(run)
    found.save(tmp_path / "m")
    error = np.mean(load_model(tmp_path / "m").predict(X[rows]) != y[rows])
    assert error == pytest.approx(row(found, "chosen").test)
    costs = dict(zip(found.curve.classifiers, found.curve.cost, strict=True))
    assert costs["logistic on raw",] == 64 + 65 * 10
    assert costs["logistic on projections",] > 64 * 23 and ("quick on images",) in costs


def test_trees_cost_their_depth_and_not_their_size():
    from gridcomb.classifiers.table import learner

    X = np.random.default_rng(0).normal(size=(4000, 3)).astype(np.float32)
    tasks = (problems.held_out(X[:n], np.arange(n) % 2, 2, 0) for n in (400, 4000))
    small, large = (operations(learner("forest", trees=3).fit(task)) for task in tasks)
    assert small < large < 2 * small


def test_your_own_classifiers_are_left_out(tmp_path):
    data = {"train": strokes(120)}
    run = study(tmp_path / "both", data, [BAYES, "logistic"], features=["raw"])
    found = cheapest_cascade(run)
    assert len(found.left_out) == 1 and found.stages.classifier.tolist() == ["logistic"]
    with pytest.raises(InputError, match="needs built-in classifiers"):
        cheapest_cascade(study(tmp_path / "own", data, [BAYES], features=["raw"]))


def test_your_own_features_are_left_out(tmp_path):
    features = ["raw", lambda images: images.sum(axis=1)]
    found = cheapest_cascade(study(tmp_path, {"train": strokes(120)}, ["knn"], features=features))
    assert len(found.left_out) == 2 and found.stages.classifier.tolist() == ["knn on raw"]


def command(*words):
    return CliRunner().invoke(app, ["cascade", *map(str, words)], catch_exceptions=False)


def test_the_command_prints_draws_and_writes(table_run, tmp_path):
    folder = shutil.copytree(table_run.store.address, tmp_path / "run")
    done = command(folder, tmp_path / "m", "--margin", "1%", "--figure", tmp_path / "f.png")
    found = cheapest_cascade(folder, 0.01)
    assert "a margin of 1.00 points" in done.stdout
    assert " > ".join(found.stages.classifier) in done.stdout
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
    found.save(tmp_path / "again")
    assert (tmp_path / "m").read_bytes() == (tmp_path / "again").read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--margin -0.1", "margin: expected"),
        ("--margin nan", "margin: expected"),
        ("--margin 2", "such as 0.01 for one point"),
        ("--margin some", "expected a number"),
        ("--caution -1", "caution: expected"),
        ("--train-size 7", "no train_size 7"),
        ("--figure f.txt", "ends in .png"),
        ("--figure absent/f.png", "a folder that exists"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(table_run, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        command(table_run.store.address, tmp_path / "m", *flags.split())
    assert not list(tmp_path.iterdir())
