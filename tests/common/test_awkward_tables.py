"""Every estimator on awkward tables: a result or a clear error, and no quiet NaN."""

import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import is_classifier

from tests.estimators import DISPLAYS, assert_same, every, make, make_data, outputs
from tests.paths import ROOT


def with_cohorts(X, labels):
    ids = X.index.get_level_values(-1)
    return X.set_axis(
        pd.MultiIndex.from_arrays([labels, ids], names=["cohort", "sample"])
    )


def read_only(X):
    values = X.to_numpy(copy=True)
    values.flags.writeable = False
    return pd.DataFrame(values, X.index, X.columns, copy=False)


def set_column(X, position, values):
    X = X.copy()
    X.isetitem(position % X.shape[1], np.resize(values, len(X)))
    return X


# Changes that make no difference to the result.
HARMLESS = {
    "read-only": read_only,
    "nullable": lambda X: X.astype("Float64"),
    "arrow": lambda X: X.astype("float64[pyarrow]"),
    "objects": lambda X: X.astype(object),
    "mixed dtypes": lambda X: X.astype(
        {X.columns[0]: "Float64", X.columns[-1]: object}
    ),
    "text": lambda X: X.map(repr),
    "reversed memory": lambda X: pd.DataFrame(
        X.to_numpy()[::-1].copy()[::-1], X.index, X.columns, copy=False
    ),
}
AWKWARD = {
    "shuffled": lambda X: X.sample(frac=1, axis=1, random_state=0),
    "absent": lambda X: X.iloc[:, : max(X.shape[1] - 2, 1)],
    "one column": lambda X: X.iloc[:, :1],
    "duplicate": lambda X: pd.concat([X, X.iloc[:, :1]], axis=1),
    "copy": lambda X: set_column(X, 1, X.iloc[:, 0].to_numpy()),
    "integer names": lambda X: X.set_axis(range(X.shape[1], 0, -1), axis=1),
    "constant": lambda X: set_column(X, 2, 3.0),
    "all constant": lambda X: X * 0 + 1,
    "empty": lambda X: set_column(X, 3, np.nan),
    "all empty": lambda X: X * np.nan,
    "one value": lambda X: set_column(X, 4, [1.5] + [np.nan] * len(X)),
    "infinite": lambda X: set_column(X, 5, [np.inf, 1.0, 2.0]),
    "huge": lambda X: X * 1e12,
    "tiny": lambda X: X * 1e-12,
    "whole": lambda X: X.round(),
    "single precision": lambda X: X.astype(np.float32),
    "empty row": lambda X: X.mask(
        np.broadcast_to(np.arange(len(X))[:, None] == 0, X.shape)
    ),
    "mostly gaps": lambda X: X.mask(np.random.default_rng(0).random(X.shape) < 0.8),
    "cohort of one": lambda X: with_cohorts(X, ["lone", *["a"] * (len(X) - 1)]),
    "cohorts of one": lambda X: with_cohorts(X, range(len(X))),
    "cohorts by class": lambda X: with_cohorts(X, np.arange(len(X)) % 2),
    "one row": lambda X: X[:1],
    "two rows": lambda X: X[:2],
}
# These end a chain of changes, since they do not give a pandas frame of the same rows.
LAST = {
    "frame": lambda X: X,
    "array": lambda X: read_only(X).to_numpy(),
    "transposed": lambda X: X.T,
    "transposed, plain ids": lambda X: X.droplevel(0).T,
    "two header rows": lambda X: pd.concat({"assay": X}, axis=1),
    "sparse": lambda X: sparse.csr_array(X.to_numpy()),
    "sparse columns": lambda X: X.astype(pd.SparseDtype(float, 0.0)),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
}
LABELS = {
    "even": lambda n: np.arange(n) % 2,
    "class of two": lambda n: (np.arange(n) < 2) * 1,
    "class of one": lambda n: (np.arange(n) < 1) * 1,
    "one class": lambda n: np.zeros(n, int),
}
# Steps that pass values on, and so gaps too, or score a set that has no measured member.
KEEPS_GAPS = ("Selector", "Scaler", "Aggregator", "Normalizer", "Associator")
KEEPS_GAPS += (
    "Scorer",
    "Agglomeration",
    "ModuleFinder",
    "BetaMixture",
    "MDRClassifier",
)


def is_clear(error):
    """Whether it comes from a `raise` of ours or of scikit-learn's input checks."""
    last = error.traceback[-1]
    ours = Path(last.path).is_relative_to(ROOT / "skhetero")
    theirs = Path(last.path).parts[-3:-1] == ("sklearn", "utils")
    return (ours or theirs) and str(last.statement).lstrip().startswith("raise")


def check(name, train, labels, new):
    """Fit and use an estimator."""
    y = LABELS[labels](min(train.shape[0], 40))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            fitted = make(name).fit(train, y)
            result = outputs(fitted, new)
            chances = (
                fitted.predict_proba(new)
                if is_classifier(fitted) and hasattr(fitted, "predict_proba")
                else 0
            )
        except (ValueError, TypeError):
            if not is_clear(pytest.ExceptionInfo.from_current()):
                raise
            return
    assert [w for w in caught if not issubclass(w.category, UserWarning)] == []
    assert len(result) == new.shape[0]
    assert np.isfinite(chances).all()
    # A selector hands on what it is given.
    assert np.isinf(result).sum() <= (pd.DataFrame(new) == np.inf).sum().sum()
    has_gaps = any(pd.DataFrame(X).isna().any(axis=None) for X in (train, new))
    explained = caught or (has_gaps and name.endswith(KEEPS_GAPS))
    assert explained or not np.isnan(result).any()


def table():
    return make_data(n=40, p=8).X


@every
@pytest.mark.parametrize("change", AWKWARD)
def test_one_awkward_thing(name, change):
    X, awkward = table(), AWKWARD[change](table())
    check(name, awkward, "even", awkward)
    check(name, awkward, "even", X)
    check(name, X, "even", awkward)


@every
def test_awkward_containers_and_labels(name):
    for change in LAST.values():
        check(name, change(table()), "even", change(table()))
        check(name, table(), "even", change(table()))
    for labels in LABELS:
        check(name, table(), labels, table())


@every
@settings(max_examples=15)
@given(
    changes=st.lists(st.sampled_from(list(AWKWARD)), min_size=2, max_size=3),
    last=st.sampled_from(list(LAST)),
    labels=st.sampled_from(list(LABELS)[:2]),
)
def test_several_awkward_things(name, changes, last, labels):
    X = table()
    for change in changes:
        X = AWKWARD[change](X)
    with np.errstate(invalid="ignore"):
        X = LAST[last](X)
    check(name, X, labels, X)


@every
def test_how_numbers_are_stored_makes_no_difference(name):
    X, y = make_data(n=40, p=8)
    expected = outputs(make(name).fit(X, y), X)
    for change in HARMLESS.values():
        assert_same(outputs(make(name).fit(change(X), y), change(X)), expected)


@pytest.mark.parametrize("name", DISPLAYS)
def test_names_stay_text_in_plots(name):
    X, y = make_data()
    X.columns = [rf"_$\nonsense{{{j}$ 'a' + b" for j in range(X.shape[1])]
    X = with_cohorts(X, np.repeat([r"$\one$", "_two"], 45))
    labels = np.array([r"$\no$", r"$\yes$"])[y]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fitted = make(name, pos_label=labels[1]).fit(X, labels)
    display = DISPLAYS[name].from_estimator(fitted)
    # matplotlib raises on these names if it takes them for mathematics.
    display.figure_.canvas.draw()
    assert display.ax_.has_data()
    plt.close(display.figure_)
