"""Cohorts, patients and labels cannot get lost, in any estimator."""

import inspect
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.pipeline import make_pipeline as plain_pipeline

from skhetero import (
    BUFAMAssociator,
    CohortScaler,
    CohortWarning,
    RankSumSelector,
    SMOMKLClassifier,
    make_pipeline,
)
from skhetero._core import estimator as base
from tests.estimators import (
    CLASSES,
    assert_same,
    data_for,
    differences,
    every,
    learned,
    make,
    make_data,
    methods,
    names_with,
    outputs,
    suited,
    transformers,
)

WITH_COHORTS = names_with("cohort")
with_cohorts = pytest.mark.parametrize("name", WITH_COHORTS)
with_folds = pytest.mark.parametrize("name", names_with("cv"))


def shifted(name, **options):
    """The common table, with an offset in each cohort so that pooling shows."""
    X, y = make_data(**options)
    offsets = np.random.default_rng(1).normal(size=(3, X.shape[1]))
    return suited(name, X + offsets[X.index.codes[0]]), y


def outputs_given(estimator, X, cohorts):
    results = [
        method(X, cohorts=cohorts)
        if "cohorts" in inspect.signature(method).parameters
        else method(X)
        for method in methods(estimator)
    ]
    return np.column_stack([np.asarray(result, float) for result in results])


@with_cohorts
def test_every_way_to_give_cohorts_has_the_same_result(name):
    X, y = shifted(name)
    expected, labels = outputs(make(name).fit(X, y), X), X.index.get_level_values(0)
    for table in (X.rename_axis(["Study", "id"]), X.reset_index("cohort")):
        fitted = make(name).fit(table, y)
        assert fitted.cohorts_.tolist() == ["a", "b", "c"]
        assert_same(outputs(fitted, table), expected)
    for table in (
        X.droplevel(0),
        pl.from_pandas(X.reset_index(drop=True)),
        X.to_numpy(),
    ):
        fitted = make(name).fit(table, y, cohorts=labels)
        assert fitted.cohorts_.tolist() == ["a", "b", "c"]
        assert_same(outputs_given(fitted, table, list(labels)), expected)


@with_cohorts
@pytest.mark.parametrize("level", ["source", None])
def test_a_level_of_unknown_meaning_must_be_declared(name, level):
    X, y = data_for(name)
    X = X.rename_axis([level, "sample"])
    with pytest.raises(
        ValueError, match=r"3 groups.*rename_axis\(\['cohort', 'sample'"
    ):
        make(name).fit(X, y)
    assert make(name, cohort=None).fit(X, y).cohorts_.tolist() == [None]


QUIET_ON_ARRAYS = {name for name in CLASSES if is_classifier(make(name))}
QUIET_ON_ARRAYS |= CLASSES.keys() - WITH_COHORTS | {"HousekeepingRankNormalizer"}


@every
def test_a_nameless_array_is_never_pooled_in_silence(name):
    X, y = data_for(name)
    if name == "CohortScaler":
        with pytest.raises(ValueError, match=r"make_pipeline.*cohorts=.*cohort=None"):
            make(name).fit(X.to_numpy(), y)
    else:
        with warnings.catch_warnings(record=True, action="always") as caught:
            outputs(make(name).fit(X.to_numpy(), y), X.to_numpy())
        said = [warning.category for warning in caught]
        assert said == [CohortWarning] * (name not in QUIET_ON_ARRAYS)
    # Any warning here is an error.
    make(name, cohort=None).fit(X.to_numpy(), y)


@every
def test_a_cohort_column_counts_among_the_inputs_and_is_no_feature(name):
    X, y = data_for(name)
    expected = make(name).fit(X, y)
    table = X.droplevel(0)
    table.insert(2, "COHORT", X.index.codes[0] + 1)
    fitted = make(name).fit(table, y)
    assert fitted.feature_names_in_.tolist() == table.columns.tolist()
    assert fitted.n_features_in_ == 13
    assert_same(outputs(fitted, table[fitted.feature_names_in_]), outputs(expected, X))
    if hasattr(fitted, "get_support"):
        selected = table.columns[fitted.get_support()]
        assert selected.tolist() == expected.get_feature_names_out().tolist()
    for key, value in vars(expected).items():
        if key in _by_column(name):
            own = np.delete(getattr(fitted, key), 2, axis=-1)
            assert differences({"": own}, {"": value}) == []


def _by_column(name):
    """The attributes that the docstring gives a last axis of `n_features_in_`."""
    lines = inspect.getdoc(CLASSES[name]).splitlines()
    heads = [line.split(" : ")[0] for line in lines if "n_features_in_" in line[5:]]
    return {key for head in heads for key in head.split(", ")} - {"feature_names_in_"}


@transformers
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_a_cohort_column_reaches_the_next_step(name, kind):
    X, y = data_for(name)
    table = kind(X.reset_index("cohort").reset_index(drop=True))
    pipeline = plain_pipeline(make(name), CohortScaler()).fit(table, y)
    assert pipeline[-1].cohorts_.tolist() == ["a", "b", "c"]
    assert_same(pipeline.transform(table), pipeline.fit(X, y).transform(X))


@pytest.mark.parametrize("cohort", ["auto", "origin"])
def test_a_cohort_column_of_any_name_reaches_the_next_step(cohort):
    X, y = make_data()
    table = X.rename_axis(["origin", "sample"]).reset_index("origin")
    steps = RankSumSelector(cohort="origin"), CohortScaler(cohort=cohort)
    assert len(plain_pipeline(*steps).fit(table, y)[-1].cohorts_) == 3


def test_polars_output_says_that_it_loses_the_cohorts():
    X, _ = make_data()
    scaler = CohortScaler().set_output(transform="polars")
    with pytest.warns(CohortWarning, match="cohorts="):
        scaler.fit_transform(X)
    scaler.fit_transform(X.droplevel(0), cohorts=X.index.get_level_values(0))


def test_our_pipeline_keeps_the_table_behind_any_step():
    X, _ = shifted("BUFAMAssociator", signal=0)
    pipeline = make_pipeline(SimpleImputer(), BUFAMAssociator()).fit(X)
    assert type(pipeline) is Pipeline
    expected = BUFAMAssociator().fit(X).associations_
    pd.testing.assert_frame_equal(pipeline[-1].associations_, expected)


@every
def test_cohorts_and_groups_are_requested_wherever_they_are_taken(name):
    estimator, requests = make(name), make(name).get_metadata_routing()
    assert ("cohorts" in requests.fit.requests) == (name in WITH_COHORTS)
    assert "groups" in requests.fit.requests or not hasattr(estimator, "cv")
    for method in ("fit", "transform", "predict", "predict_proba", "score"):
        own = getattr(requests, method).requests
        assert all(own.get(key, True) is True for key in ("cohorts", "groups"))


def test_routing_carries_cohorts_beside_an_array():
    X, y = shifted("CohortScaler", signal=0.4)
    steps = SimpleImputer(), CohortScaler(), RankSumSelector(), LogisticRegression()
    folds, labels = KFold(3, shuffle=True, random_state=0), X.index.get_level_values(0)
    expected = cross_val_score(make_pipeline(*steps), X, y, cv=folds)
    X, y, labels = map(np.asarray, (X, y, labels))
    with config_context(enable_metadata_routing=True):
        model = plain_pipeline(*steps)
        for (a, b), score in zip(folds.split(X), expected, strict=True):
            model.fit(X[a], y[a], cohorts=labels[a])
            assert model.score(X[b], y[b], cohorts=labels[b]) == score
        # Before 1.8, cross-validation routes nothing to a Pipeline's score.
        if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8):
            routed = cross_val_score(model, X, y, cv=folds, params={"cohorts": labels})
            assert_array_equal(routed, expected)


@every
def test_labels_in_another_order_are_refused(name):
    X, y = data_for(name)
    y = pd.Series(y, X.index)
    for labels in (y[::-1], y.droplevel(0)[::-1]):
        with pytest.raises(ValueError, match=r"y has the ids of X in another order"):
            make(name).fit(X, labels)
    fitted = make(name).fit(X, y.droplevel(0))
    if hasattr(fitted, "transform"):
        with pytest.raises(ValueError, match="another order"):
            make(name).fit_transform(X, y[::-1])
    if is_classifier(fitted):
        with pytest.raises(ValueError, match="another order"):
            fitted.score(X, y[::-1])


def test_cohorts_and_weights_in_another_order_are_refused():
    X, y = make_data()
    backwards = pd.Series(1.0, X.index)[::-1]
    with pytest.raises(ValueError, match="cohorts has the ids of X in another order"):
        CohortScaler().fit(X, cohorts=backwards)
    with pytest.raises(ValueError, match="sample_weight has the ids of X in another"):
        SMOMKLClassifier().fit(X, y, backwards)


@with_folds
def test_inner_folds_keep_a_patients_rows_together(name, monkeypatch):
    X, y = data_for(name)
    patients = np.arange(90) % 30
    X.index = pd.MultiIndex.from_arrays(
        [patients, np.arange(90) // 30], names=["patient", "eye"]
    )
    folds, make_folds = [], base.make_folds
    monkeypatch.setattr(
        base, "make_folds", lambda *given: folds.extend(make_folds(*given)) or folds
    )
    make(name).fit(X, y)
    assert len(folds) == 5
    assert not any(set(patients[a]) & set(patients[b]) for a, b in folds)


@pytest.mark.parametrize(
    "name",
    ["BUFAMAssociator", "RankSumSelector", "AbundanceSelector", "VariabilitySelector"],
)
def test_tests_say_that_they_take_a_patients_rows_for_independent(name):
    X, y = data_for(name)
    X.index = pd.Index(np.arange(90) % 30, name="patient_id")
    with pytest.warns(UserWarning, match="90 rows are of 30 patients"):
        make(name).fit(X, y)


@every
@pytest.mark.filterwarnings("ignore:.*(off the landscape|no measured value)")
def test_empty_columns_count_against_coverage(name):
    X, y = data_for(name)
    settings = {"l1_bound": 4.0, "select_groups": False, "min_features": 12}
    fitted = make(name, **settings).fit(X, y)
    emptied = X[["g0", "g1"]].reindex(columns=X.columns)
    for method in methods(fitted):
        with pytest.raises((ValueError, UserWarning), match="coverage"):
            method(emptied)
        with pytest.warns(UserWarning, match="coverage"):
            method(emptied[:1])


@pytest.mark.parametrize(
    "name", ["CohortScaler", "SMOMKLClassifier", "RankSumSelector"]
)
def test_a_cohort_as_thin_as_it_was_in_fit_passes(name):
    X, y = data_for(name)
    X = X.where(X.index.codes[0][:, None] == np.arange(12) % 3)
    fitted = make(name, min_features=12).fit(X, y)
    assert_same(outputs(fitted, X[:30]), outputs(fitted, X)[:30])
    assert_same(outputs(fitted, X[:1]), outputs(fitted, X)[:1])


@every
def test_a_column_that_is_constant_up_to_rounding_is_constant(name):
    X, y = data_for(name)
    blurred = X.assign(g5=(0.3 + 7 * X["g0"]) - 7 * X["g0"])
    assert blurred["g5"].nunique() > 2
    exact = X.assign(g5=blurred["g5"].max())
    fitted, expected = make(name).fit(blurred, y), make(name).fit(exact, y)
    assert differences(learned(fitted), learned(expected)) == []
    assert_same(outputs(fitted, exact), outputs(expected, exact))


# Ranks have no scale, beta values have one only, and the aggregator hands its on.
TAKE_ANY_SCALE = {
    "GeneSetScorer",
    "HousekeepingRankNormalizer",
    "LandscapeClassifier",
    "BetaMixture",
    "GeneAggregator",
}


@pytest.mark.parametrize("name", sorted(CLASSES.keys() - TAKE_ANY_SCALE))
def test_samples_on_another_scale_are_warned_of(name):
    X, y = data_for(name, n=180, p=60, signal=1)
    X, old = X + 9, np.arange(180) % 4 < 2
    fitted = make(name, min_features=12).fit(X[old], y[old])
    for method in methods(fitted):
        # Any warning here is an error.
        method(X[~old])
        for new in (2 ** X.clip(upper=30), (X - X.mean()) / X.std()):
            with pytest.warns(UserWarning, match="scale"):
                method(new[~old])


@pytest.mark.parametrize("name", ["CohortScaler", "RDNModuleFinder"])
def test_a_new_cohort_may_have_any_scale(name):
    X, _ = make_data()
    fitted = make(name).fit(X[:60])
    assert_same(fitted.transform(1000 * X[60:] + 5000), fitted.transform(X[60:]))
