"""Made-up profiles for the tests and benchmarks of combiners."""

import numpy as np
from scipy.special import softmax

from gridcomb import combiner
from gridcomb.combiners.table import RULES

NAMES = [name for name, rule in RULES.items() if rule.builtin and rule.needs is None]


def noisy_profiles(n_samples=300, n_members=3, n_classes=4, *, seed=0, skill=2.0, y=None):
    """Profiles and labels. The members differ in skill, and share part of their noise."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_samples) % n_classes) if y is None else np.asarray(y)
    logits = rng.normal(size=(len(y), n_members, n_classes))
    logits += 0.5 * rng.normal(size=(len(y), 1, n_classes))
    logits[np.arange(len(y)), :, y] += skill * np.linspace(0.8, 1.2, n_members)
    return softmax(1.5 * logits, axis=-1), y


def crisp(decisions, n_classes):
    """Profiles of members that are sure of these decisions, (sample, member)."""
    return np.eye(n_classes)[np.asarray(decisions)]


def supports(name, profiles, y, new, **options):
    return combiner(name, **options).fit(profiles, y).supports(new)
