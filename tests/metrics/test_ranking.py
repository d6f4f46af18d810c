import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from gridcomb.metrics.ranking import mean_misranked

SCORES = st.sampled_from([0.0, -0.0, 5e-324, 1e-200, 0.25, 0.5, 1.0]) | st.floats(0, 1)


@settings(derandomize=True, deadline=None)
@given(st.lists(SCORES, min_size=1, max_size=30), st.lists(SCORES, min_size=1, max_size=30))
def test_the_auc_is_scikit_learns_under_ties_and_at_any_scale(others, ours):
    p, y = np.array([*others, *ours]), np.repeat([0, 1], [len(others), len(ours)])
    assert 1 - mean_misranked(np.c_[1 - p, p], y) == pytest.approx(roc_auc_score(y, p))
