import numpy as np
import pytest

from gridcomb import InputError, analysis
from gridcomb.analysis.budget import Outlook, _estimate, _labels, budget_text
from gridcomb.cli import app

SIZES = np.array([100, 300, 1000, 3000])


def law(samples):
    return 0.03 + 2 * samples**-0.5


def measured(rng, losses, tested=5000):
    variance = losses * (1 - losses) / tested
    return rng.normal(losses, np.sqrt(variance)), np.diag(variance)


def test_the_interval_covers_the_samples_that_the_true_curve_needs():
    rng = np.random.default_rng(0)
    found = [_estimate(SIZES, *measured(rng, law(SIZES)), lambda _: law(6000)) for _ in range(20)]
    needed, low, high = np.transpose([one for outlook, one in found if outlook == "estimated"])
    assert len(needed) >= 18 and np.median(needed) == pytest.approx(6000, rel=0.25)
    assert np.mean((low <= 6000) & (high >= 6000)) >= 0.85
    assert np.median(low) > 2000


@pytest.mark.parametrize(
    ("sizes", "losses", "target", "outlook"),
    [
        (SIZES, np.full(4, 0.2), 0.15, Outlook.NOT_FALLING),
        (SIZES, law(SIZES)[::-1], 0.15, Outlook.NOT_FALLING),
        (SIZES, law(SIZES), 0.01, Outlook.OUT_OF_REACH),
        (SIZES[:2], law(SIZES[:2]), 0.1, Outlook.TOO_FEW_SIZES),
    ],
)
def test_a_curve_that_cannot_tell_gives_no_number(sizes, losses, target, outlook):
    found = _estimate(sizes, *measured(np.random.default_rng(0), losses), lambda _: target)
    assert found[0] == outlook and np.isnan(found[1]).all()


def test_a_lucky_small_size_is_not_taken_for_the_answer():
    losses = np.r_[0.05, law(SIZES[1:])]
    needed = _estimate(SIZES, losses, np.diag(losses / 5000), lambda _: 0.06)[1]
    assert not np.less(needed, SIZES[-1]).any()


@pytest.mark.parametrize(
    ("labels", "expected"), [(SIZES, 6000), (SIZES + 200, 6200), (SIZES * 1.2, 7200)]
)
def test_labels_include_the_validation_set(labels, expected):
    assert _labels(6000, SIZES, labels) == expected


def test_a_score_that_was_measured_takes_the_size_that_had_it(run):
    found = analysis.recommend(run)
    curve = found.score.sel(model=found.recommended.values[-1])
    needed = analysis.labels_needed(run, curve.sel(train_size=60).item())
    assert (needed.outlook, needed.samples, needed.labels) == ("reached", 60, 260)
    assert needed.samples_low < 60 < needed.samples_high
    assert "already reaches" in budget_text(needed)


def test_a_target_in_auc_lies_above(run_of):
    needed = analysis.labels_needed(run_of("rare_auc"))
    assert needed.target.item() == pytest.approx(1 - 0.8 * (1 - needed.score.item()))
    assert analysis.labels_needed(run_of("rare_auc"), 0.6).outlook == "reached"
    assert analysis.labels_needed(run_of("rare_auc"), 0.9999).samples.isnull()


def test_show_takes_a_target(folder_of, run, capsys):
    def show(name, target):
        app(["show", str(folder_of(name)), "--target", target], standalone_mode=False)
        return " ".join(capsys.readouterr().out.split())

    assert budget_text(analysis.labels_needed(run, 0.025)) in show("digits", "2.5%")
    assert "cannot tell how many labels a test error of 1.00%" in show("pool", "0.01")
    for target, message in ("5", "0.05 for 5%"), ("low", "expected a score"), ("nan", "a share"):
        with pytest.raises(InputError, match=message):
            show("pool", target)
