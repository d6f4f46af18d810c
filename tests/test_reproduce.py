import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from gridcomb.grid.spec import Grid
from gridcomb.grid.study import study_of
from gridcomb.runs.results import save_results
from gridcomb.store.folder import Store
from results.bench import Bench
from results.experiment import AS_WRITTEN
from results.intervals import Contrast, Median, contrasts, factor
from results.page import COST, page
from results.perform import EXPERIMENTS
from results.verdicts import Verdict, alike, at_most_one, better, within

HOLDS, FAILS, UNTOLD = Verdict
THESIS = Path(__file__).parents[1] / "results" / "thesis" / "results.zarr"
SAMPLES = np.arange(10_000).reshape(-1, 10).T  # ten draws, which share wins and losses evenly


def pair(wins, losses):
    """Of 10,000 samples, 1,000 are wrong on both sides."""
    counts = [wins, losses, 1000, 9000 - wins - losses]
    right = np.repeat([[True, False, False, True], [False, True, False, True]], counts, axis=1)
    return right[:, SAMPLES]


def made_up(*counts):
    pairs = {f"pair {k}": pair(*one) for k, one in enumerate(counts)}
    return xr.Dataset({"paired": contrasts(SAMPLES, asked=pairs, other={"aside": pair(0, 900)})})


@pytest.mark.parametrize(
    ("rule", "counts", "verdict"),
    [
        (better, [(100, 40)], HOLDS),
        (better, [(40, 100)], FAILS),
        (better, [(55, 45)], UNTOLD),
        (better, [(0, 0)], UNTOLD),
        (better, [(100, 40), (55, 45)], UNTOLD),
        (better, [(100, 40), (40, 100)], FAILS),
        (better, [(62, 38), (62, 38)], HOLDS),
        (better, [(38, 62)], FAILS),
        (better, [(38, 62), (38, 62)], UNTOLD),  # only the correction tells these two apart
        (alike, [(50, 50)], HOLDS),
        (alike, [(60, 10)], HOLDS),  # real, but small
        (alike, [(400, 20)], FAILS),
        (alike, [(50, 50), (20, 400)], FAILS),
        (alike, [(140, 30)], UNTOLD),
        (at_most_one, [(100, 40), (40, 100), (40, 100)], HOLDS),
        (at_most_one, [(100, 40), (100, 40), (40, 100)], FAILS),
        (at_most_one, [(62, 38), (62, 38), (40, 100)], UNTOLD),
        (at_most_one, [(100, 40), (45, 55), (40, 100)], UNTOLD),
    ],
)
def test_paired_verdicts(rule, counts, verdict):
    judged = rule(made_up(*counts), "asked")
    assert judged.verdict == verdict
    assert bool(judged.needed) == (verdict == UNTOLD)


def test_an_absent_comparison_is_not_judged():
    with pytest.raises(KeyError):
        better(made_up((100, 40)), "absent")


def test_copies_of_one_comparison_add_no_evidence():
    sides = pair(58, 42)
    once = Contrast.of(*sides, SAMPLES)
    assert once.value == pytest.approx(0.0016)
    assert once.standard_error == pytest.approx(0.001, rel=0.01)  # McNemar's
    as_sizes = Contrast.of(*np.stack([sides] * 9, axis=2), SAMPLES)
    as_repeats = Contrast.of(*np.tile(sides, (1, 9, 1)), np.tile(SAMPLES, (9, 1)))
    for copied in as_sizes, as_repeats:
        assert copied.standard_error == pytest.approx(once.standard_error)
        assert copied.samples == 10_000


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize(
    ("disagreeing", "by_sample", "by_draw"),
    [(0.1, 0, 0), (0.1, 0.5, 0), (0.1, 0, 0.1), (0.1, 0.3, 0.15), (0.004, 0, 0)],
)
def test_a_gain_holds_its_level(repeats, disagreeing, by_sample, by_draw):
    """Neither side is better, but each sample and each draw may favour one."""
    rng, misses = np.random.default_rng(0), []
    for _ in range(600):
        samples = np.vstack([rng.permutation(1400).reshape(7, -1) for _ in range(repeats)])
        differ = (rng.random(1400) < disagreeing)[samples]
        chance = 0.5 + rng.choice([-by_sample, by_sample], 1400)[samples]
        wins = rng.random(samples.shape) < chance + rng.normal(0, by_draw, (len(samples), 1))
        low, high = Contrast.of(differ & wins, differ & ~wins, samples).interval(0.05)
        misses.append(not low <= 0 <= high)
    assert np.mean(misses) < 0.065


@pytest.mark.parametrize("draws", [7, 14])
def test_a_median_holds_its_level_though_machines_share_their_draw_and_digit(draws):
    rng, digits = np.random.default_rng(0), np.linspace(-2, 2, 10)
    values = digits + rng.normal(size=(1000, draws, 1)) + rng.normal(size=(1000, draws, 10))
    low, high = np.transpose([Median.of(one).interval(0.05) for one in values])
    assert np.mean((low > 0) | (high < 0)) < 0.05


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([1, *[6] * 8, 20], HOLDS),
        ([1, 1, *[6] * 8], UNTOLD),
        ([*[2] * 9, 6], FAILS),
        ([20] * 10, FAILS),
        ([[6] * 10] * 5, UNTOLD),  # too few draws for any interval, however many machines
        ([4] * 6, HOLDS),
    ],
)
def test_a_median_in_a_range(values, verdict):
    assert within({"sigma": values}, 4, 10).verdict == verdict


@pytest.mark.parametrize(
    ("rule", "counts", "needed"),
    [
        (better, [(55, 45)], "about 52,000 test samples"),  # one standard error, and t is 2.26
        (better, [(45, 55)], "about 52,000 test samples"),
        (better, [(55, 45), (60, 40), (100, 40)], "about 52,000 test samples"),
        (at_most_one, [(49, 51), (45, 55), (40, 60)], "about 52,000 test samples"),
        (better, [(50, 50)], "over 1,000 times the test samples"),
    ],
)
def test_the_evidence_that_would_decide_a_claim(rule, counts, needed):
    assert rule(made_up(*counts), "asked").needed.startswith(needed)


def test_a_median_is_decided_by_more_draws():
    assert within({"sigma": [2, 2, 5, 5, 5, 5, 5]}, 4, 10).needed == "about 63 draws"


def test_a_factor_has_no_direction():
    assert factor([2, 8], [4, 4]).tolist() == [2, 2]


def test_each_repeat_of_the_folds_tests_every_digit_once(tmp_path):
    bench, rng = Bench("trial", tmp_path, tmp_path, small=False), np.random.default_rng(0)
    bench.digits = rng.integers(256, size=(700, 8, 8), dtype=np.uint8), rng.integers(10, size=700)
    splits = [split for (split,) in bench.study(repeats=2, size=500).splits]
    for folds in splits[:7], splits[7:]:
        assert sorted(np.hstack([one.test for one in folds])) == list(range(700))
    for one in splits:
        assert (len(one.train), len(one.validation), len(one.test)) == (500, 100, 100)
        assert len({*one.train, *one.validation, *one.test}) == 700
    assert set(splits[0].test) != set(splits[7].test)


@pytest.mark.parametrize("name", ["sigma", "starts", "losses", "parameters"])
def test_claims_on_the_search_run_it_as_written(name):
    grid = Grid.of(f"thesis-{name}").describe() | {"data": {"name": "digits"}}
    grid["grid"]["train_sizes"] = [100]
    assert EXPERIMENTS[name].search == AS_WRITTEN
    for variant, learner in study_of(Grid.of(grid)).types.items():
        if learner.options.searched:
            assert learner.options.step_rule == "plain"
            assert learner.options.loss == (variant if name == "losses" else "errors")


@pytest.mark.parametrize(("counts", "verdict"), [((100, 40), HOLDS), ((40, 100), FAILS)])
def test_the_page_follows_the_stored_numbers(tmp_path, counts, verdict):
    paired = contrasts(SAMPLES, none={"a": pair(*counts)}, moment={"b": pair(55, 45)})
    error = xr.DataArray([[0.0123]], {"slant": ["none"], "features": ["rings"]})
    attrs = {"small": 0, "figures": ["slant"], "fits_computed": 70, "fits_reused": 35}
    attrs |= {"draws": 10, "train_sizes": [5000]}
    found = xr.Dataset({"paired": paired, "error": error}, attrs=attrs)
    save_results(Store(tmp_path / "slant"), found)
    (tmp_path / "slant" / COST).write_text(json.dumps({"seconds": 17, "gigabytes": 1.2}))
    text = page([EXPERIMENTS["slant"], EXPERIMENTS["glyphs"]], tmp_path)
    for part in (
        f"beats no correction: **{verdict}**",
        f"beats the moment estimator: **{UNTOLD}**",
        "Of 2 claims, **1 are decided**",
        "about 52,000 test samples",
        "Draws: 10. Training samples: 5,000. Search: gridcomb's default.",
        "| `slant` | 17 | 1.2 | 70 | 35 |",
        "1.23%",
        "slant/slant.png",
        "Not run yet",
    ):
        assert part in text


@pytest.mark.skipif(not THESIS.exists(), reason="needs `python -m results.reproduce thesis`")
def test_the_committed_thesis_results_have_every_cell():
    results = xr.open_zarr(THESIS).load()
    assert results.error.shape == (1, 4, 6, 11, 56, 1)
    assert set(results.status.values.ravel().tolist()) == {"done"}
    assert results.error.notnull().all()
    assert results.member_error.notnull().all()
    assert results.joint_error.isel(ensemble=-1).notnull().all()


def test_the_committed_page_follows_from_the_committed_results():
    folder = THESIS.parents[1]
    assert page(list(EXPERIMENTS.values()), folder) == (folder / "README.md").read_text("utf-8")
