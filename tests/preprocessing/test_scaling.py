import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.preprocessing import StandardScaler

from skhetero import CohortScaler, HousekeepingRankNormalizer, merge_cohorts
from skhetero.datasets import load_breast_cohorts, make_cohorts
from skhetero.preprocessing import STABLE_GENES


def counts(seed, n=30, p=80):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        rng.poisson(rng.lognormal(rng.normal(2, 2, p), 1, (n, p)))
    ).add_prefix("g")


@given(st.integers(0, 10**6))
def test_values_are_ranks_in_the_list_over_the_housekeeping_mean(seed):
    X = counts(seed)
    stable = [f"g{j}" for j in range(8)]
    normalizer = HousekeepingRankNormalizer(stable, n_variable_genes=30).fit(X)
    ranks = X[normalizer.genes_].rank(axis=1)
    assert len(normalizer.genes_) == 38
    assert_frame_equal(
        normalizer.transform(X), ranks.div(ranks[stable].mean(axis=1), axis=0)
    )


@given(st.integers(0, 10**6))
def test_counts_and_their_logs_give_the_same_result(seed):
    X, normalizer = counts(seed), HousekeepingRankNormalizer(n_variable_genes=20)
    depth = np.arange(1, 31)[:, None]
    assert_frame_equal(
        normalizer.fit_transform(X), normalizer.fit_transform(np.log2(X * depth + 1))
    )


@pytest.mark.parametrize("variability", ["rank", "cv"])
def test_variable_genes_are_shared_and_judged_within_cohorts(variability):
    a, b = counts(0).drop(columns="g9") + 1, counts(1) + 1
    spreads = [
        t.rank(axis=1).std() if variability == "rank" else t.std() / t.mean()
        for t in (a, b[a.columns])
    ]
    normalizer = HousekeepingRankNormalizer(
        ["g0"], n_variable_genes=10, variability=variability
    )
    normalizer.fit(merge_cohorts({"a": a, "b": b}))
    assert set(normalizer.genes_) == {"g0", *sum(spreads).drop("g0").nlargest(10).index}


def test_auto_takes_the_stable_genes_or_learns_some():
    X = load_breast_cohorts().data
    assert set(HousekeepingRankNormalizer().fit(X).housekeeping_) == set(X) & set(
        STABLE_GENES
    )
    rng = np.random.default_rng(0)
    values = np.hstack(
        [rng.normal(100, 1, (50, 10)), rng.normal(size=(50, 70)), np.full((50, 20), -9)]
    )
    assert HousekeepingRankNormalizer().fit(values).housekeeping_.tolist() == [
        f"x{j}" for j in range(10)
    ]


def test_housekeeping_genes_that_are_absent():
    with pytest.raises(
        ValueError, match=r"None of the housekeeping genes \('ACTB'\).*'g0'"
    ):
        HousekeepingRankNormalizer(["ACTB"]).fit(counts(0))
    with pytest.warns(UserWarning, match="left out: 'ACTB'"):
        normalizer = HousekeepingRankNormalizer(["ACTB", "g1"]).fit(counts(0))
    X = counts(0).astype(float)
    X.loc[4, "g1"] = X.iloc[7, 9:] = np.nan
    with pytest.warns(UserWarning, match="1 sample.*NaN: 7"):
        assert normalizer.transform(X).isna().sum(axis=1)[[4, 7]].tolist() == [1, 80]


def test_cohorts_that_share_no_gene():
    X = merge_cohorts({"a": counts(0), "b": counts(1).add_prefix("x")})
    with pytest.raises(ValueError, match="No column is measured in every cohort"):
        HousekeepingRankNormalizer().fit(X)


@pytest.fixture
def cohorts():
    return make_cohorts(90, mixed_types=False, random_state=0).data


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
def test_cohort_scaler_is_a_standard_scaler_in_each_cohort(cohorts):
    X = cohorts.assign(constant=0.1)
    expected = np.vstack(
        [StandardScaler().fit_transform(part) for _, part in X.groupby("cohort")]
    )
    assert_allclose(CohortScaler().fit_transform(X), expected, atol=1e-12)


def test_a_few_of_an_unseen_cohort_are_an_error_until_partial_fit_adds_it(cohorts):
    scaler = CohortScaler().fit(cohorts[:45])
    with pytest.raises(ValueError, match=r"unseen cohort 'cohort_2'.*partial_fit"):
        scaler.transform(cohorts[:69])
    assert_frame_equal(
        scaler.partial_fit(cohorts[45:]).transform(cohorts),
        CohortScaler().fit_transform(cohorts),
    )
