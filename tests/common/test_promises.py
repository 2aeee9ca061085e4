"""The ten promises, for every estimator that discovery finds.

scikit-learn's checks and the tests of `n_jobs` have files of their own.
"""

import os
import pickle
import re
import subprocess
import sys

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
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import skhetero
from tests.estimators import (
    CLASSES,
    DISPLAYS,
    EXEMPTIONS,
    GRIDS,
    OWN_DATA,
    WITHOUT_DISPLAY,
    Data,
    assert_same,
    data_for,
    differences,
    every,
    is_density,
    learned,
    make,
    make_data,
    methods,
    names_with,
    outputs,
    suited,
    transformers,
    with_classifier,
    with_defaults,
    with_gaps,
)
from tests.paths import ROOT

predictive = pytest.mark.parametrize(
    "name", [name for name in CLASSES if not is_density(make(name))]
)


@pytest.fixture
def data(name):
    return data_for(name)


# 1. scikit-learn's conventions


@pytest.mark.parametrize("name", OWN_DATA)
def test_own_data_is_given_only_where_the_common_data_cannot_serve(name, data):
    estimator = make(name)
    if hasattr(estimator, "get_support"):
        assert estimator.fit(*make_data()).qvalues_.min() > estimator.alpha
        assert estimator.fit(*data).qvalues_.max() < estimator.alpha
    else:
        with pytest.raises(ValueError, match=r"Column 'g\d+' holds"):
            estimator.fit(*make_data())


@every
def test_is_exported_and_documented(name):
    assert getattr(skhetero, name) is CLASSES[name]
    for parameter in make(name).get_params(deep=False):
        assert re.search(rf"^ *(\w+, )*{parameter} :", CLASSES[name].__doc__, re.M)


@every
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("shape", [(4, 1), (4, 3), (6, 40)])
def test_defaults_fit_tiny_tables(name, shape):
    X, y = data_for(name, *shape)
    X = X.reset_index(drop=True)
    estimator = with_defaults(name)
    assert np.isfinite(outputs(estimator.fit(X, y), X)).all()


@every
def test_pickles_and_freezes(name, data):
    fitted = make(name).fit(*data)
    expected = outputs(fitted, data.X)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(fitted)), data.X), expected)
    frozen = clone(FrozenEstimator(fitted)).fit(*data_for(name, seed=1))
    assert_array_equal(outputs(frozen, data.X), expected)


@every
def test_a_refit_forgets_the_first_fit(name, data):
    other = data_for(name, p=7, seed=3)
    other = Data(other.X.to_numpy(), other.y)
    refitted = make(name, cohort=None).fit(*data).fit(*other)
    assert not hasattr(refitted, "feature_names_in_")
    fresh = make(name, cohort=None).fit(*other)
    assert differences(learned(refitted), learned(fresh)) == []
    assert_array_equal(outputs(refitted, other.X), outputs(fresh, other.X))


def size_of_outputs(pipeline, X, y):
    """A score that tells candidates apart, as accuracy on an easy table cannot."""
    return np.nansum(outputs(pipeline[0], X) ** 2)


def own_score(pipeline, X, y):
    return pipeline.score(X, y)


@every
def test_a_grid_search_equals_direct_fits(name, data):
    parameter, values = GRIDS[name]
    # An imputer's settings show only in the gaps.
    X, y = with_gaps(data.X, 0.05 * name.endswith("Imputer")), data.y
    density = is_density(make(name))
    wrap = make_pipeline if density else with_classifier
    pipeline, key = wrap(make(name)), f"{name.lower()}__{parameter}"
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    search = GridSearchCV(
        pipeline,
        {key: values},
        scoring={"own": own_score, "size": size_of_outputs},
        refit="own",
        cv=folds,
        error_score="raise",
    ).fit(X, y)
    sizes = search.cv_results_["split0_test_size"]
    assert not np.isclose(*sizes)
    train, test = folds[0]
    for i, value in enumerate(values):
        direct = wrap(make(name, **{parameter: value})).fit(X.iloc[train], y[train])
        held_out = X.iloc[test], y[test]
        assert_same(sizes[i], size_of_outputs(direct, *held_out))
        assert_same(search.cv_results_["split0_test_own"][i], direct.score(*held_out))
    best = make(name, **{parameter: search.best_params_[key]}).fit(X, y)
    assert_same(outputs(search.best_estimator_[0], X), outputs(best, X))
    assert np.isfinite(search.best_score_) if density else search.best_score_ > 0.9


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
    fitted = make(name, cohort=None).fit(*data)
    result = fitted.transform(data.X)
    assert result.index.equals(data.X.index)
    assert list(result.columns) == list(fitted.get_feature_names_out())
    pd.testing.assert_frame_equal(make(name, cohort=None).fit_transform(*data), result)
    assert (
        type(make(name, cohort=None).fit_transform(data.X.to_numpy(), data.y))
        is np.ndarray
    )
    with config_context(transform_output="pandas"):
        assert isinstance(
            make(name, cohort=None).fit_transform(data.X.to_numpy(), data.y),
            pd.DataFrame,
        )


@every
def test_accepts_polars(name, data):
    X = data.X.reset_index(drop=True).mask(np.eye(*data.X.shape, dtype=bool))
    polars = pl.from_pandas(X)
    fitted = make(name).fit(polars, pl.Series(data.y))
    assert_same(outputs(fitted, polars), outputs(make(name).fit(X, data.y), X))
    if hasattr(fitted, "transform"):
        assert fitted.transform(polars).columns == list(fitted.get_feature_names_out())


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
    for method in methods(fitted):
        with pytest.warns(UserWarning, match=r"coverage 91.7%.*'g3'") as caught:
            method(data.X.drop(columns="g3"))
        assert len(caught) == 1
    with pytest.warns(UserWarning, match="coverage"):
        assert_same(outputs(fitted, data.X.drop(columns="g3")), expected)


@every
def test_too_few_columns_is_an_error_that_shows_both_sides(name, data):
    fitted = make(name, l1_bound=4.0, select_groups=False, min_features=12).fit(*data)
    for renamed in (data.X.columns, data.X.columns[2:]):
        for method in methods(fitted):
            with pytest.raises(ValueError, match=r"Absent: 'g\d+'.*instead: 'G\d+'"):
                method(data.X.rename(columns={c: c.upper() for c in renamed}))


@every
def test_duplicate_names_are_listed(name, data):
    repeated = data.X.rename(columns={"g1": "g0", "g5": "g4"})
    with pytest.raises(ValueError, match="duplicate column names: 'g0', 'g4'"):
        make(name).fit(repeated, data.y)
    for method in methods(make(name).fit(*data)):
        with pytest.raises(ValueError, match="duplicate column names: 'g0', 'g4'"):
            method(repeated)


# 4. A sample's result is its own


@every
@pytest.mark.filterwarnings("ignore:.*no housekeeping gene")
def test_one_row_equals_that_row_in_a_batch(name, data, request):
    if reason := EXEMPTIONS.get(name, {}).get(request.node.originalname):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    X = with_gaps(data.X, 0.1)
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
            *data_for(name, p=150, seed=seed, signal=0),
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
    # Other samples come first, in case something is learned at the first use.
    outputs(fitted, suited(name, make_data(seed=5).X + 0.5))
    unused = make(name).fit(*data)
    assert_array_equal(outputs(fitted, data.X), outputs(unused, data.X))
    assert differences(learned(fitted), learned(unused)) == []


# 6. Missing means not measured


@every
@pytest.mark.filterwarnings("ignore:.*no housekeeping gene")
def test_all_spellings_of_missing_agree(name, data):
    X = with_gaps(data.X, 0.08, seed=1)
    expected = make(name).fit(X, data.y)
    for other in (
        X.astype("Float64"),
        X.astype("float64[pyarrow]"),
        X.astype(object).mask(X.isna(), None),
        X.astype(object).mask(X.isna(), pd.NA),
        X.astype(object).mask(X.isna(), "[Not Available]"),
    ):
        fitted = make(name).fit(other, data.y)
        assert differences(learned(fitted), learned(expected)) == []
        # A selector hands on the spelling that it is given.
        if not hasattr(fitted, "get_support"):
            assert_same(outputs(fitted, other), outputs(expected, X))


@every
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_missing_is_not_zero(name, data):
    # Zero is far from these values, so that it cannot pass for their mean.
    # The signal is weak, so that probabilities have room to move.
    shifted = (make_data(p=40, seed=seed, signal=1).X + 5 for seed in (1, 2))
    X, new = (with_gaps(suited(name, values), 0.08) for values in shifted)
    # A list of all the genes would be the same whatever their values.
    estimator = make(name, n_variable_genes=6)
    fitted, on_zeros = (clone(estimator).fit(T, data.y) for T in (X, X.fillna(0)))
    expected = {"outputs": outputs(fitted, new)}
    assert differences({"outputs": outputs(fitted, new.fillna(0))}, expected)
    # A gene set's score is made of its own sample's ranks, so nothing is learned.
    if name != "GeneSetScorer":
        result = {"outputs": outputs(on_zeros, new)}
        assert differences(result | learned(on_zeros), expected | learned(fitted))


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
        with pytest.raises((ValueError, TypeError), match=rf"\b{parameter}\b"):
            make(name, **{parameter: "nonsense"}).fit(*data)


@every
def test_unfitted_is_an_error(name, data):
    for method in methods(make(name)):
        with pytest.raises(NotFittedError):
            method(data.X)


@every
@pytest.mark.filterwarnings("ignore:.*no housekeeping gene")
@pytest.mark.parametrize("order", ["C", "F"])
def test_input_is_never_changed(name, data, order):
    values = np.array(data.X.mask(np.eye(*data.X.shape, dtype=bool)), order=order)
    for X in (values, pd.DataFrame(values, data.X.index, data.X.columns, copy=False)):
        before, table = joblib.hash((values, data.y)), pd.DataFrame(X).copy()
        fitted = make(name, cohort=None).fit(X, data.y)
        outputs(fitted, X)
        assert joblib.hash((values, data.y)) == before
        # A frame can lose names, or be given new values, with its array untouched.
        pd.testing.assert_frame_equal(pd.DataFrame(X), table, check_exact=True)
        if hasattr(fitted, "transform"):
            assert not np.shares_memory(np.asarray(fitted.transform(X)), values)


# 8. Reproducible


def wide_result(name):
    X, y = data_for(name, n=120, p=400, signal=0.3)
    tags = get_tags(make(name)).classifier_tags
    if tags is None or tags.multi_class:
        y = y + 2 * (np.arange(120) % 4 == 0)
    X = with_gaps(X, 0.02)
    fitted = make(name).fit(X, y)
    return joblib.hash((outputs(fitted, X), learned(fitted)))


def test_hash_seed_makes_no_difference():
    script = (
        "from tests.common.test_promises import *;"
        "[print(name, wide_result(name)) for name in CLASSES]"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=ROOT,
        ).splitlines()
        for seed in ("1", "2")
    )
    assert len(first) == len(CLASSES)
    assert first == second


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
