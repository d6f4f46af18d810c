"""Rules that see the members' features."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from gridcomb import InputError, combiner
from gridcomb.combiners.evaluate import CrossFit, evaluate
from gridcomb.combiners.table import RULES
from gridcomb.errors import NotApplicable
from gridcomb.packing import pack, unpack
from tests.combiners.samples import noisy_profiles

every_rule = pytest.mark.parametrize("name", [n for n in RULES if RULES[n].needs == "features"])


def specialists(n, seed):
    """Each of three members knows a third of the first feature's range, and guesses elsewhere."""
    profiles, y = noisy_profiles(n, seed=seed, skill=4)
    rng = np.random.default_rng(seed + 10)
    X = rng.random((n, 2)) * [3, 1000]
    knows = X[:, :1].astype(int) == np.arange(3)
    return np.where(knows[..., None], profiles, rng.permutation(profiles)), y, X


(P, Y, X), (NEW, NEW_Y, NEW_X) = specialists(900, 0), specialists(300, 1)
HITS = P.argmax(2) == Y[:, None]


def found(name):
    return combiner(name).fit(P, Y, features=X).supports(NEW, features=NEW_X)


def neighbours(known, new, k):
    return NearestNeighbors(n_neighbors=k).fit(known).kneighbors(new)[1]


def vote(selected):
    selected = selected | ~selected.any(1, keepdims=True)
    votes = (np.eye(4)[NEW.argmax(2)] * selected[..., None]).sum(1)
    return votes / votes.sum(1, keepdims=True)


@every_rule
def test_it_finds_the_member_that_knows_the_region(name):
    blind = combiner("greedy-selection").fit(P, Y).predict(NEW)
    one = evaluate(
        combiner(name), CrossFit(P, Y, None, None, {"features": X}), NEW, {"features": NEW_X}
    )
    assert np.mean(one.test.decisions == NEW_Y) > np.mean(blind == NEW_Y) + 0.08


def test_des_p_follows_its_definition():
    scaler = StandardScaler().fit(X)
    near = neighbours(scaler.transform(X), scaler.transform(NEW_X), 7)
    assert_allclose(found("des-p"), vote(HITS[near].mean(1) > 1 / 4))


def test_meta_des_is_naive_bayes_on_the_five_kinds_of_meta_feature():
    scaler, flat = StandardScaler().fit(X), P.reshape(len(P), -1)

    def meta(profiles, near, alike):
        rows = [
            [*HITS[a, i], *P[a, i, Y[a]], HITS[a, i].mean(), *HITS[b, i], profile[i].max()]
            for profile, a, b in zip(profiles, near, alike, strict=True)
            for i in range(3)
        ]
        return np.digitize(rows, np.linspace(0.1, 1, 10))

    known = scaler.transform(X)
    learnt = meta(P, neighbours(known, None, 7), neighbours(flat, None, 5))
    near, alike = (
        neighbours(known, scaler.transform(NEW_X), 7),
        neighbours(flat, NEW.reshape(300, -1), 5),
    )
    selected = MultinomialNB().fit(learnt, HITS.ravel()).predict(meta(NEW, near, alike))
    assert_allclose(found("meta-des"), vote(selected.reshape(-1, 3)))


@every_rule
def test_the_state_survives_packing_and_checks_itself(name):
    rule = combiner(name).fit(P, Y, features=X)
    tree, stored = pack(rule.state)
    rule.state = unpack(json.loads(json.dumps(tree, allow_nan=False)), stored)
    assert_array_equal(rule.supports(NEW, features=NEW_X), found(name))
    rule.rule.check(rule.state["fitted"], 3, 4)
    with pytest.raises(InputError, match="wrong type, size or value"):
        rule.rule.check(rule.state["fitted"], 4, 4)


@every_rule
@pytest.mark.parametrize("n", [1, 2, 9])
def test_few_rows_with_missing_and_constant_features(name, n):
    features = np.column_stack([X[:n], np.full(n, np.nan), np.ones(n)])
    features[0, 0] = np.nan
    rule = combiner(name).fit(P[:n], Y[:n], features=features)
    rule.rule.check(rule.state["fitted"], 3, 4)
    assert np.isfinite(rule.supports(NEW[:n], features=features)).all()


@every_rule
def test_it_says_so_when_features_are_missing_or_others(name):
    with pytest.raises(NotApplicable, match="needs the members' features"):
        combiner(name).fit(P, Y)
    with pytest.raises(InputError, match="expected rows of 2 values"):
        combiner(name).fit(P, Y, features=X).predict(NEW, features=NEW_X[:, :1])
