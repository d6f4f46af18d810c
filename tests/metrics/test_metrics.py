import numpy as np
import pytest
from sklearn import metrics

from gridcomb import InputError
from gridcomb.combiners.arrays import softmax
from gridcomb.combiners.deciding import Calibration, Decider
from gridcomb.metrics.choice import best, handicapped
from gridcomb.metrics.table import METRICS, Predictions, metric_for


def true_probabilities(n, classes, seed=0, prior=0.0):
    """Probabilities, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    p = softmax(2 * rng.normal(size=(n, classes)) + prior)
    return p, (p.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)


def reference(name, y, decisions, p, costs):
    scores = p[:, 1] if p.shape[1] == 2 else p
    return {
        "error": lambda: metrics.zero_one_loss(y, decisions),
        "balanced-error": lambda: 1 - metrics.balanced_accuracy_score(y, decisions),
        "log-loss": lambda: metrics.log_loss(y, p),
        "brier": lambda: metrics.brier_score_loss(y, scores),
        "auc": lambda: metrics.roc_auc_score(y, scores, multi_class="ovr"),
        "cost": lambda: (metrics.confusion_matrix(y, decisions) * costs).sum() / len(y),
    }[name]()


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("tied", [False, True])
def test_each_metric_equals_scikit_learns(name, classes, tied):
    p, y = true_probabilities(400, classes, prior=np.arange(classes) / 2)
    if tied:
        p = np.random.default_rng(0).multinomial(4, p) / 4
    costs = np.arange(1.0, classes**2 + 1).reshape(classes, -1) * (1 - np.eye(classes))
    metric, said = metric_for(name, costs, np.arange(classes)), Predictions(p.argmax(axis=1), p)
    expected = reference(name, y, *said, costs)
    assert metric.score(said, y) == pytest.approx(expected, abs=1e-12)
    assert metric.flipped(metric.losses(said, y).mean()) == pytest.approx(expected, abs=1e-12)


def test_the_losses_of_auc_give_its_standard_error():
    scores, errors = [], []
    for seed in range(300):
        p, y = true_probabilities(300, 2, seed, prior=[2, 0])
        losses = METRICS["auc"].losses(Predictions(p.argmax(axis=1), p), y)
        scores.append(losses.mean())
        errors.append(losses.std() / np.sqrt(len(y)))
    assert np.mean(errors) == pytest.approx(np.std(scores), rel=0.12)


def test_costs_are_given_by_label_or_as_a_matrix():
    classes, expected = np.array([-1, 1]), [[0, 1], [20, 0]]
    for costs in expected, {1: 20}, {"1": 20, "-1": 1}, {1: {-1: 20}}, {1.0: 20}:
        assert metric_for("cost", costs, classes).costs.tolist() == expected


@pytest.mark.parametrize(
    ("name", "costs", "message"),
    [
        ("logloss", None, "nearest valid one is 'log-loss'"),
        ("cost", None, "needs `costs`"),
        ("cost", {"elk": 2}, "unknown class 'elk'"),
        ("cost", {"ant": "much"}, "expected numbers"),
        ("cost", [[0, 1, 2]], "2 rows of 2"),
        ("cost", [[1, 0], [0, 1]], "must cost more"),
    ],
)
def test_a_wrong_metric_is_refused(name, costs, message):
    with pytest.raises(InputError, match=message):
        metric_for(name, costs, np.array(["ant", "bee"]))


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("power", [0.02, 0.3, 1, 4])
@pytest.mark.parametrize("shifted", [False, True])
def test_calibration_finds_the_true_probabilities_again(classes, power, shifted):
    p, y = true_probabilities(6000, classes, prior=np.arange(classes) / 2)
    supports = softmax(min(power, 2) * (np.log(p) - 2.0 * shifted * (np.arange(classes) == 1)))
    calibration = Calibration.fit(supports, y)
    assert np.abs(calibration(supports) - p).mean() < 0.012
    assert (calibration.bias is not None) == shifted
    assert (calibration.slope == 1) == (power == 1) or shifted


def test_a_unanimous_vote_is_not_taken_for_certainty():
    rng = np.random.default_rng(0)
    p, y = true_probabilities(4000, 3)
    votes = rng.multinomial(3, p) / 3
    found, sure = Calibration.fit(votes, y)(votes), votes.max(axis=1) == 1
    right = np.mean(votes[sure].argmax(axis=1) == y[sure])
    assert found[sure].max(axis=1).mean() == pytest.approx(right, abs=0.04)


def test_costs_move_the_decision_and_not_the_probability():
    p, y = true_probabilities(2000, 2, prior=[3, 0])
    costly, plain = (
        Decider.fit(p, y, metric_for(name, {1: 20}, np.arange(2)))(p, p.argmax(axis=1))
        for name in ("cost", "error")
    )
    assert (costly.probabilities == plain.probabilities).all()
    assert (costly.decisions == (costly.probabilities[:, 1] > 1 / 21)).all()
    assert (plain.decisions == p.argmax(axis=1)).all()


@pytest.mark.parametrize("copies", [1, 10])
def test_luck_seldom_unseats_the_default_and_merit_does(copies):
    def winner(seed, merit):
        losses = np.random.default_rng(seed).random((40, 300)) < 0.3
        losses[7, :merit] = False
        losses, units = losses.repeat(copies, axis=1), np.arange(300).repeat(copies)
        others = handicapped(losses[1:], losses[0], 39, units)
        return best([losses[0].mean(), *others])

    assert np.mean([winner(seed, 0) != 0 for seed in range(200)]) < 0.07
    assert all(winner(seed, 250) == 7 for seed in range(20))


def test_two_rare_samples_seldom_unseat_the_default_on_auc():
    auc, y, unseated = METRICS["auc"], np.arange(60) // 58, 0
    for seed in range(200):
        scores = np.random.default_rng(seed).random((12, 60))
        losses = np.array([auc.losses(Predictions(y, np.stack([1 - p, p], 1)), y) for p in scores])
        others = handicapped(losses[1:], losses[0], 11, None, auc.freedom(y, None))
        unseated += others.min() < losses[0].mean()
    assert unseated < 15
