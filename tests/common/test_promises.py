"""The ten promises, for every estimator that discovery finds."""

import os
import pickle
import subprocess
import sys
import warnings

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import skhetero
from tests.estimators import (
    CLASSES,
    DISPLAYS,
    EXEMPTIONS,
    METHODS,
    ON_OWN_DATA,
    WITHOUT_DISPLAY,
    Data,
    assert_same,
    every,
    is_density,
    make,
    make_data,
    names_with,
    outputs,
    transformers,
    with_classifier,
    with_defaults,
)
from tests.paths import ROOT

predictive = pytest.mark.parametrize(
    "name", [name for name in CLASSES if not is_density(make(name))]
)


@pytest.fixture
def data():
    return make_data()


# 1. scikit-learn's conventions


def instances_for_sklearn():
    # Its test that a weight of 2 equals a repeated row wants seven digits.
    return [make(name, tol=1e-10) for name in CLASSES]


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
    getattr(estimator_checks, check)(name, make(name))


@every
def test_sklearn_column_name_check_fails_only_by_accepting_reordered_columns(name):
    # The one exemption: promise 3 replaces this check's demand for an error.
    with pytest.raises(
        AssertionError, match=r"(transform|predict|score) did not raise"
    ):
        estimator_checks.check_dataframe_column_names_consistency(name, make(name))


@pytest.mark.parametrize("name", ON_OWN_DATA)
def test_own_data_is_given_only_where_the_common_data_cannot_serve(name, data):
    assert ON_OWN_DATA[name].__bases__ == (CLASSES[name],)
    own = {key for key in vars(ON_OWN_DATA[name]) if not key.startswith(("__", "_abc"))}
    assert own - {"_sklearn_auto_wrap_output_keys"} <= {"_read_training", "_read"}
    itself = CLASSES[name]()
    if hasattr(itself, "get_support"):
        assert itself.fit(*data).qvalues_.min() > itself.alpha
        assert make(name).fit(*data).qvalues_.max() < itself.alpha
    else:
        with pytest.raises(ValueError, match=r"Column 'g\d+' holds"):
            itself.fit(*data)


@every
def test_is_exported_and_documented(name):
    assert getattr(skhetero, name) is CLASSES[name]
    for parameter in make(name).get_params(deep=False):
        assert f"{parameter} :" in CLASSES[name].__doc__


@every
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("shape", [(4, 1), (4, 3), (6, 40)])
def test_defaults_fit_tiny_tables(name, shape):
    X, y = make_data(*shape)
    X = X.reset_index(drop=True)
    estimator = with_defaults(name)
    assert np.isfinite(outputs(estimator.fit(X, y), X)).all()


@every
def test_pickles_and_freezes(name, data):
    fitted = make(name).fit(*data)
    expected = outputs(fitted, data.X)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(fitted)), data.X), expected)
    frozen = clone(FrozenEstimator(fitted)).fit(*make_data(seed=1))
    assert_array_equal(outputs(frozen, data.X), expected)


@every
def test_a_refit_forgets_the_first_fit(name, data):
    other = make_data(p=7, seed=3)
    other = Data(other.X.to_numpy(), other.y)
    refitted = make(name).fit(*data).fit(*other)
    assert not hasattr(refitted, "feature_names_in_")
    assert_array_equal(
        outputs(refitted, other.X), outputs(make(name).fit(*other), other.X)
    )


@predictive
def test_works_in_a_grid_search(name, data):
    pipeline = with_classifier(make(name))
    grid = {f"{pipeline.steps[0][0]}__min_coverage": [0.4, 0.6]}
    assert (
        GridSearchCV(
            pipeline,
            grid,
            cv=StratifiedKFold(3, shuffle=True, random_state=0),
            error_score="raise",
        )
        .fit(*data)
        .best_score_
        > 0.9
    )


@pytest.mark.parametrize("name", [name for name in CLASSES if is_density(make(name))])
def test_a_density_works_in_a_grid_search(name, data):
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(make(name), {"min_coverage": [0.4, 0.6]}, cv=folds).fit(
        data.X
    )
    scores = [
        make(name).fit(data.X.iloc[train]).score(data.X.iloc[test])
        for train, test in folds.split(data.X)
    ]
    assert_same(search.best_score_, np.mean(scores))
    assert np.isfinite(scores).all()


@transformers
def test_works_in_a_column_transformer(name, data):
    columns = list(data.X.columns[:8])
    union = ColumnTransformer([("part", make(name), columns)]).set_output(
        transform="pandas"
    )
    result, alone = (
        union.fit_transform(*data),
        make(name).fit_transform(data.X[columns], data.y),
    )
    assert_same(result, alone)
    assert list(result.columns) == [f"part__{column}" for column in alone.columns]
    assert result.index.equals(data.X.index)


# 2. The kind of table that goes in comes out


@transformers
def test_output_follows_input(name, data):
    fitted = make(name).fit(*data)
    result = fitted.transform(data.X)
    assert result.index.equals(data.X.index)
    assert list(result.columns) == list(fitted.get_feature_names_out())
    pd.testing.assert_frame_equal(make(name).fit_transform(*data), result)
    assert type(make(name).fit_transform(data.X.to_numpy(), data.y)) is np.ndarray
    with config_context(transform_output="pandas"):
        assert isinstance(
            make(name).fit_transform(data.X.to_numpy(), data.y), pd.DataFrame
        )


@every
def test_accepts_polars(name, data):
    X = data.X.reset_index(drop=True).mask(np.eye(*data.X.shape, dtype=bool))
    polars = pl.from_pandas(X)
    fitted = make(name).fit(polars, pl.Series(data.y))
    assert_same(outputs(fitted, polars), outputs(make(name).fit(X, data.y), X))
    if hasattr(fitted, "transform"):
        assert fitted.transform(polars).columns == list(fitted.get_feature_names_out())


@every
def test_a_cohort_column_is_never_a_feature(name, data):
    X = data.X.reset_index("cohort").rename(columns={"cohort": "COHORT"})
    X["COHORT"] = X["COHORT"].map({"a": 1, "b": 2, "c": 3})
    fitted = make(name).fit(X, data.y)
    assert "COHORT" not in fitted.feature_names_in_
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = outputs(fitted, X)
    assert_same(result, outputs(make(name).fit(*data), data.X))
    said = ["drops the cohort column 'COHORT'" in str(w.message) for w in caught]
    assert said == [True] * hasattr(fitted, "transform")


# 3. Columns are matched by name


@every
@pytest.mark.parametrize("integer_names", [False, True])
def test_order_and_extra_columns_make_no_difference(name, data, integer_names):
    X = data.X.set_axis(range(70, 58, -1), axis=1) if integer_names else data.X
    fitted = make(name).fit(X, data.y)
    other = X.sample(frac=1, axis=1, random_state=0)
    other.insert(2, 999 if integer_names else "notes", "free text")
    assert_array_equal(outputs(fitted, other), outputs(fitted, X))


@every
def test_absent_columns_count_as_missing(name, data):
    fitted = make(name, l1_bound=4.0, select_groups=False, min_features=12).fit(*data)
    expected = outputs(fitted, data.X.assign(g3=np.nan))
    method = next(getattr(fitted, m) for m in METHODS if hasattr(fitted, m))
    with pytest.warns(UserWarning, match=r"coverage 91.7%.*'g3'") as caught:
        method(data.X.drop(columns="g3"))
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="coverage"):
        assert_same(outputs(fitted, data.X.drop(columns="g3")), expected)


@every
def test_too_few_columns_is_an_error_that_shows_both_sides(name, data):
    fitted = make(name, l1_bound=4.0, select_groups=False, min_features=12).fit(*data)
    for renamed in (data.X.columns, data.X.columns[2:]):
        with pytest.raises(ValueError, match=r"Absent: 'g\d+'.*instead: 'G\d+'"):
            outputs(fitted, data.X.rename(columns={c: c.upper() for c in renamed}))


@every
def test_duplicate_names_are_listed(name, data):
    repeated = data.X.rename(columns={"g1": "g0", "g5": "g4"})
    with pytest.raises(ValueError, match="duplicate column names: 'g0', 'g4'"):
        make(name).fit(repeated, data.y)
    with pytest.raises(ValueError, match="duplicate column names: 'g0', 'g4'"):
        outputs(make(name).fit(*data), repeated)


# 4. A sample's result is its own


@every
@pytest.mark.filterwarnings("ignore:.*no housekeeping gene")
def test_one_row_equals_that_row_in_a_batch(name, data, request):
    if reason := EXEMPTIONS.get(name, {}).get(request.node.originalname):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    X = data.X.mask(np.random.default_rng(0).random(data.X.shape) < 0.1)
    fitted = make(name).fit(X, data.y)
    rows = [0, 1, 17, 44, 89]
    alone = np.vstack([outputs(fitted, X.iloc[[row]]) for row in rows])
    assert_same(alone, outputs(fitted, X)[rows])


# 5. Everything is learned in fit


@predictive
def test_noise_scores_chance(name):
    scores = [
        cross_val_score(
            with_classifier(make(name)),
            *make_data(p=150, seed=seed, signal=0),
            cv=StratifiedKFold(3, shuffle=True, random_state=0),
            scoring="roc_auc",
            error_score="raise",
        )
        for seed in range(4)
    ]
    assert abs(np.mean(scores) - 0.5) < 0.12


@every
def test_using_a_model_does_not_change_it(name, data):
    fitted = make(name).fit(*data)
    before = outputs(fitted, data.X)
    outputs(fitted, make_data(seed=5).X + 0.5)
    assert_array_equal(outputs(fitted, data.X), before)


# 6. Missing means not measured


@every
@pytest.mark.filterwarnings("ignore:.*no housekeeping gene")
def test_all_spellings_of_missing_agree_and_differ_from_zero(name, data):
    gaps = np.random.default_rng(1).random(data.X.shape) < 0.08
    X = (data.X + 5).mask(gaps)
    expected = outputs(make(name).fit(X, data.y), X)
    for other in (
        X.astype("Float64"),
        X.astype("float64[pyarrow]"),
        X.astype(object).mask(gaps, None),
        X.astype(object).mask(gaps, pd.NA),
        X.astype(object).mask(gaps, "[Not Available]"),
    ):
        fitted = make(name).fit(other, data.y)
        if hasattr(fitted, "get_support"):
            assert_array_equal(
                fitted.get_support(), make(name).fit(X, data.y).get_support()
            )
        else:
            assert_same(outputs(fitted, other), expected)
    zeros = (
        outputs(make(name).fit(X, data.y), X.fillna(0))
        if name not in ("FrozenPCALandscape", "FuzzyKNeighborsClassifier")
        else outputs(make(name).fit(X.fillna(0), data.y), X)
    )
    assert not np.allclose(zeros, expected, equal_nan=True)


@every
def test_constant_empty_and_tied_columns(name, data):
    X = data.X.assign(constant=0.1, empty=np.nan, tied=(np.arange(90) % 30 == 0) * 1.0)
    fitted = make(name).fit(X, data.y)
    result = outputs(fitted, X)
    # At most the empty column itself, or its module, has no result.
    assert (~np.isfinite(result)).any(axis=0).sum() <= 1
    assert np.isfinite(result).all(axis=0).any()
    if not is_density(fitted):
        assert with_classifier(make(name)).fit(X, data.y).score(X, data.y) > 0.9


# 7. Bad input


@every
@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_names_the_column(name, data, value):
    data.X.iloc[3, 5] = value
    with pytest.raises(ValueError, match=rf"'g5' holds {value}. Replace"):
        make(name).fit(*data)


@every
def test_stray_text_names_the_column_and_value(name, data):
    X = data.X.astype({"g5": object})
    X.iloc[3, 5] = "<0.5"
    with pytest.raises((ValueError, UserWarning), match=r"'g5'.*'<0.5'.*Drop"):
        make(name).fit(X, data.y)


@every
def test_bad_parameters_are_named(name, data):
    for parameter in make(name).get_params(deep=False).keys() - {
        "verbose",
        "n_jobs",
        "random_state",
    }:
        with pytest.raises((ValueError, TypeError), match=parameter):
            make(name, **{parameter: "nonsense"}).fit(*data)


@every
def test_unfitted_is_an_error(name, data):
    with pytest.raises(NotFittedError):
        outputs(make(name), data.X)


@every
@pytest.mark.filterwarnings("ignore:.*no housekeeping gene")
@pytest.mark.parametrize("order", ["C", "F"])
def test_input_is_never_changed(name, data, order):
    values = np.array(data.X.mask(np.eye(*data.X.shape, dtype=bool)), order=order)
    for X in (values, pd.DataFrame(values, data.X.index, data.X.columns, copy=False)):
        before = joblib.hash((values, data.y))
        fitted = make(name).fit(X, data.y)
        outputs(fitted, X)
        assert joblib.hash((values, data.y)) == before
        if hasattr(fitted, "transform"):
            assert not np.shares_memory(np.asarray(fitted.transform(X)), values)


# 8. Reproducible


def wide_result(name, n_jobs):
    X, y = make_data(n=120, p=400, signal=0.3)
    tags = get_tags(make(name)).classifier_tags
    if tags is None or tags.multi_class:
        y = y + 2 * (np.arange(120) % 4 == 0)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.02)
    return outputs(make(name, n_jobs=n_jobs).fit(X, y), X)


@pytest.mark.parametrize("name", names_with("n_jobs"))
def test_n_jobs_makes_no_difference(name):
    assert_array_equal(wide_result(name, 2), wide_result(name, 1))


def test_hash_seed_makes_no_difference():
    script = (
        "import joblib; from tests.common.test_promises import *;"
        "print([joblib.hash(wide_result(name, 1)) for name in CLASSES])"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=ROOT,
        )
        for seed in ("1", "2")
    }
    assert len(printed) == 1


# 10. Labelled results


@pytest.mark.parametrize("name", sorted(CLASSES.keys() - WITHOUT_DISPLAY))
def test_has_a_display(name, data):
    display = DISPLAYS[name].from_estimator(make(name).fit(*data))
    display.figure_.canvas.draw()
    assert display.ax_.has_data()
    plt.close(display.figure_)


@pytest.mark.parametrize("name", names_with("verbose"))
def test_progress_is_shown_only_when_asked(name, data, capsys):
    make(name).fit(*data)
    assert capsys.readouterr() == ("", "")
    make(name, verbose=True).fit(*data)
    assert "100%" in capsys.readouterr().err
