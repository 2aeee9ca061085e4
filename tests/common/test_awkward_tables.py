"""Every estimator on awkward tables: a result with no quiet NaN, or a listed refusal."""

import re
import warnings
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text
from scipy import sparse
from sklearn.base import is_classifier

from tests.common.refusals import AFTER_FIT, AS_FITTED, IN_FIT, IN_USE, refusal
from tests.estimators import (
    CLASSES,
    DISPLAYS,
    assert_same,
    data_for,
    differences,
    every,
    learned,
    make,
    methods,
    outputs,
    with_gaps,
)

# Advice is welcome on such tables. Any other warning is still an error.
advice = pytest.mark.filterwarnings("ignore::UserWarning")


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


def with_first_row(X, value):
    return X.mask(np.broadcast_to(np.arange(len(X))[:, None] == 0, X.shape), value)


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
    "constant": lambda X: set_column(X, 2, 0.3),
    "all constant": lambda X: X * 0 + 1,
    "empty": lambda X: set_column(X, 3, np.nan),
    "all empty": lambda X: X * np.nan,
    "one value": lambda X: set_column(X, 4, [0.7] + [np.nan] * len(X)),
    "infinite": lambda X: with_first_row(X, np.inf),
    "huge": lambda X: X * 1e12,
    "tiny": lambda X: X * 1e-12,
    "whole": lambda X: X.round(),
    "single precision": lambda X: X.astype(np.float32),
    "empty row": lambda X: with_first_row(X, np.nan),
    "mostly gaps": lambda X: with_gaps(X, 0.8),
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
KEEPS_GAPS += ("Scorer", "Agglomeration", "ModuleFinder", "BetaMixture")


def table(name):
    return data_for(name, n=40, p=8).X


def fit(name, X, labels="even"):
    return make(name).fit(X, LABELS[labels](X.shape[0]))


def has_gaps(X):
    return pd.DataFrame(X).isna().any(axis=None)


def check_result(name, fitted, train, new):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        result = outputs(fitted, new)
    train, new = (X.toarray() if sparse.issparse(X) else X for X in (train, new))
    assert len(result) == new.shape[0]
    if is_classifier(fitted) and hasattr(fitted, "predict_proba"):
        assert_same(np.asarray(fitted.predict_proba(new)).sum(axis=1), 1)
    # A selector hands on what it is given.
    assert np.isinf(result).sum() <= (pd.DataFrame(new) == np.inf).sum().sum()
    said = " ".join(str(warning.message) for warning in caught)
    gaps = has_gaps(train) or has_gaps(new) or new.shape[1] < train.shape[1]
    gaps = gaps or "Levels that fit did not see" in said
    expected = name.endswith(KEEPS_GAPS) or re.search("as NaN|no measured value", said)
    if name == "MDRClassifier":
        # Its transform, the first column, has no label for a cell without evidence.
        result = result[:, 1:]
    assert (gaps and expected) or not np.isnan(result).any()


def check_use(name, fitted, train, new, message):
    """Every method refuses `new` with the message, or without one gives a result."""
    if message is None:
        check_result(name, fitted, train, new)
        return
    for method in methods(fitted):
        with pytest.raises((ValueError, TypeError), match=message):
            method(new)


@every
@pytest.mark.parametrize("change", AWKWARD | LAST)
@advice
def test_fitting_an_awkward_table(name, change):
    X = (AWKWARD | LAST)[change](table(name))
    if message := refusal(IN_FIT, change, name):
        with pytest.raises((ValueError, TypeError), match=message):
            fit(name, X)
        return
    fitted = fit(name, X)
    check_use(name, fitted, X, X, refusal(AS_FITTED, change, name))
    if change in AWKWARD:
        check_use(name, fitted, X, table(name), refusal(AFTER_FIT, change, name))


@every
@advice
def test_using_an_awkward_table(name):
    X = table(name)
    fitted = fit(name, X)
    for change, function in (AWKWARD | LAST).items():
        try:
            check_use(name, fitted, X, function(X), refusal(IN_USE, change, name))
        except BaseException as error:
            error.add_note(f"The table was {change!r}.")
            raise


@every
@pytest.mark.parametrize("labels", list(LABELS)[1:])
@advice
def test_awkward_labels(name, labels):
    X = table(name)
    if message := refusal(IN_FIT, labels, name):
        with pytest.raises(ValueError, match=message):
            fit(name, X, labels)
    else:
        check_result(name, fit(name, X, labels), X, X)


def test_refusals_name_real_tables_and_estimators():
    for listed in (IN_FIT, AS_FITTED, IN_USE, AFTER_FIT):
        assert listed.keys() <= (AWKWARD | LAST | LABELS).keys()
        for messages in listed.values():
            assert set().union(*messages.values()) <= CLASSES.keys()


def amounts_to(X, y):
    """The single faults that several changes can add up to."""
    cohorts = X.index.get_level_values(0) if X.index.nlevels > 1 else np.zeros(len(X))
    by_cohort = pd.DataFrame(X.to_numpy()).groupby(cohorts)
    found = {
        "all empty": X.isna().all(axis=1).groupby(y).all().any(),
        "all constant": (by_cohort.nunique() < 2).all(axis=None),
        "mostly gaps": X.isna().mean().min() > 0.5,
        "cohorts by class": pd.Series(y).groupby(cohorts).nunique().max() == 1,
        "cohorts of one": X.notna().any(axis=1).groupby(cohorts).sum().max() <= 1,
        "one class": len(set(y)) == 1,
        "one row": len(X) == 1,
    }
    return [fault for fault in found if found[fault]]


@every
@advice
@settings(max_examples=15)
@given(
    changes=st.lists(st.sampled_from(list(AWKWARD)), min_size=2, max_size=3),
    last=st.sampled_from(list(LAST)),
    labels=st.sampled_from(list(LABELS)[:2]),
)
def test_several_awkward_things(name, changes, last, labels):
    X = table(name)
    for change in changes:
        X = AWKWARD[change](X)
    plain = X.T if last.startswith("transposed") else X
    faults = [*changes, last, *amounts_to(plain, LABELS[labels](len(plain)))]
    with np.errstate(invalid="ignore"):
        X = LAST[last](X)
    try:
        check_result(name, fit(name, X, labels), X, X)
    except (ValueError, TypeError) as error:
        # One change can undo another, so here a refusal is allowed but not demanded.
        listed = product([IN_FIT, AS_FITTED], faults)
        allowed = filter(None, (refusal(own, fault, name) for own, fault in listed))
        if not any(re.search(message, str(error)) for message in allowed):
            raise


@every
def test_how_numbers_are_stored_makes_no_difference(name):
    X = table(name)
    expected = fit(name, X)
    for change in HARMLESS.values():
        fitted = fit(name, change(X))
        assert differences(learned(fitted), learned(expected)) == []
        assert_same(outputs(fitted, change(X)), outputs(expected, X))


# Their displays show nothing that the user has named.
DRAWS_NO_NAMES = {"BetaMixture", "SparseKMeansSubtyper"}


@pytest.mark.parametrize("name", sorted(DISPLAYS.keys() - DRAWS_NO_NAMES))
def test_names_stay_text_in_plots(name):
    X, y = data_for(name)
    # The part before the two underscores names a view.
    X.columns = [rf"_$\nonsense{{{j % 2}$__$\g{j}$ 'a' + b" for j in range(X.shape[1])]
    X = with_cohorts(X, np.repeat([r"$\one$", "_two"], 45))
    labels = np.array([r"$\no$", r"$\yes$"])[y]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fitted = make(name, pos_label=labels[1]).fit(X, labels)
    options = {"color": labels} if "Landscape" in name else {}
    display = DISPLAYS[name].from_estimator(fitted, **options)
    # matplotlib raises on these names if it takes them for mathematics.
    display.figure_.canvas.draw()
    texts = [text.get_text() for text in display.figure_.findobj(Text)]
    assert any("$" in text for text in texts)
    plt.close(display.figure_)
