import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skhetero._stats.auc import auc


@given(st.integers(0, 10**6), st.integers(1, 30))
def test_auc_counts_the_pairs_within_cohorts(seed, n_cohorts):
    rng = np.random.default_rng(seed)
    scores, cohorts = rng.integers(6, size=(2, 3, 40)), rng.integers(n_cohorts, size=40)
    positive, cohorts[1] = np.arange(40) % 3 == 0, cohorts[0]
    a, b = np.nonzero(positive[:, None] & ~positive & (cohorts[:, None] == cohorts))
    expected = (np.sign(scores[..., a] - scores[..., b]).mean(axis=-1) + 1) / 2
    assert_allclose(auc(scores, positive, cohorts), expected, atol=1e-12)


def test_without_a_pair_there_is_no_auc():
    scores, positive = np.arange(4.0), np.array([False, False, True, True])
    assert auc(scores, positive) == 1
    assert auc(scores, positive, cohorts=np.array([0, 0, 1, 1])) is None
