"""The one rule for small and unseen cohorts, in both estimators that scale."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler

from skhetero import CohortScaler, RDNModuleFinder

both = pytest.mark.parametrize("step", [CohortScaler, RDNModuleFinder])


def sites(sizes, width=30, seed=0):
    """One module, and a large offset for each site."""
    rng, site = (
        np.random.default_rng(seed),
        np.repeat(list(sizes), list(sizes.values())),
    )
    values = rng.normal(size=(len(site), width)) + rng.normal(size=(len(site), 1))
    values += 20 * pd.factorize(site)[0][:, None]
    index = pd.MultiIndex.from_arrays([site, range(len(site))], names=["cohort", "id"])
    return pd.DataFrame(values, index).add_prefix("g")


def test_an_unseen_cohort_of_ten_is_standardised_as_itself():
    X = sites({"a": 50, "new": 10})
    scaled = CohortScaler().fit(X[:50]).transform(X)
    assert_allclose(scaled[50:], StandardScaler().fit_transform(X[50:]))
    assert_allclose(scaled[:50], StandardScaler().fit_transform(X[:50]))


@both
def test_what_cannot_be_scaled_is_refused(step):
    X = sites({"a": 50, "new": 12})
    fitted = step().fit(X[:50])
    with pytest.raises(ValueError, match=r"9 sample.* unseen cohort 'new'.*takes 10"):
        fitted.transform(X[:59])
    with pytest.raises(ValueError, match=r"12 sample.* have no cohort"):
        fitted.transform(X.loc["new"])
    with pytest.raises(ValueError, match="'new' had 1 sample in fit"):
        step().fit_transform(X[:51])
    # With ten rows of its own, what fit could not learn of it does not matter.
    assert np.abs(step().fit(X[:51]).transform(X[50:]).mean()).max() < 1e-9


@both
@pytest.mark.parametrize("size", [2, 3, 5])
def test_a_small_site_has_about_the_common_spread(step, size):
    X = sites({"a": 200, "tiny": 200})
    scaled = step().fit(X[: 200 + size]).transform(X[200 + size :])
    usual = step().fit(X).transform(X[200:])
    assert (scaled.std().mean() / usual.std().mean()) == pytest.approx(1, abs=0.25)
    assert scaled.abs().max(axis=None) < 7


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_a_small_site_in_other_units_shrinks_within_them(unit):
    X = sites({"a": 200, "tiny": 6})
    X.iloc[200:] *= unit
    assert 0.7 < CohortScaler().fit_transform(X)[200:].std().mean() < 1.3


def test_one_small_cohort_alone_keeps_its_own_spread():
    X = sites({"a": 4})
    assert_allclose(CohortScaler().fit_transform(X), StandardScaler().fit_transform(X))


def test_rounding_within_one_cohort_is_not_scaled_up():
    X = sites({"a": 50, "b": 50})
    X.iloc[:50, 0] = (0.1 + X.iloc[:50, 1]) - X.iloc[:50, 1]
    assert CohortScaler().fit_transform(X).iloc[:50, 0].abs().max() < 1e-12
