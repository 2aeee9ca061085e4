"""scikit-learn's own checks, which make their own data."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from skhetero import BetaMixture
from tests.estimators import CLASSES, EXEMPTIONS, every, make, transformers
from tests.marks import one_cohort

pytestmark = one_cohort


def folded(X):
    """`X` with its numbers folded into 0..1. What is no table of numbers stays."""
    if isinstance(X, pl.DataFrame):
        return X.select(pl.all().sin() ** 2)
    if isinstance(X, pd.DataFrame):
        return np.sin(X) ** 2
    values = np.asarray(X)
    if values.dtype == object and all(isinstance(v, float) for v in values.flat):
        return folded(values.astype(float)).astype(object)
    return np.sin(values) ** 2 if values.dtype.kind in "iuf" else X


class BetaMixtureOnAnyNumbers(BetaMixture):
    """The one stand-in: BetaMixture must refuse the numbers that these checks draw."""

    def fit(self, X, y=None):
        return super().fit(folded(X), y)

    def transform(self, X):
        return super().transform(folded(X))

    def score_samples(self, X):
        return super().score_samples(folded(X))


def for_sklearn(name, **params):
    # It refuses an array that may have lost its cohorts, and these checks pass arrays.
    estimator = make(
        name, **params, **{"cohort": None} if name == "CohortScaler" else {}
    )
    if name == "BetaMixture":
        return BetaMixtureOnAnyNumbers(**estimator.get_params())
    return estimator


def test_the_stand_in_is_needed():
    with pytest.raises(ValueError, match="beta values lie from 0 to 1"):
        estimator_checks.check_fit_idempotent("BetaMixture", BetaMixture())


def instances_for_sklearn():
    # Its test that a weight of 2 equals a repeated row wants seven digits.
    return [for_sklearn(name, tol=1e-10) for name in CLASSES]


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    instances_for_sklearn(),
    expected_failed_checks=lambda estimator: EXEMPTIONS.get(
        type(estimator).__name__, {}
    ),
)
def test_sklearn_checks(estimator, check):
    check(estimator)


@transformers
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_set_output_transform_polars",
    ],
)
def test_sklearn_checks_outside_the_suite(name, check):
    getattr(estimator_checks, check)(name, for_sklearn(name))


@every
def test_sklearn_column_name_check_fails_only_by_accepting_reordered_columns(name):
    # The one exemption: promise 3 replaces this check's demand for an error.
    with pytest.raises(
        AssertionError, match=r"(transform|predict|score) did not raise"
    ):
        estimator_checks.check_dataframe_column_names_consistency(
            name, for_sklearn(name)
        )
