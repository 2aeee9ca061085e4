"""Saving with skops, which must give back what pickle does."""

import copy
import json
import pickle
from dataclasses import dataclass
from enum import Enum

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from skops import io
from skops.io.exceptions import UntrustedTypesFoundException

import skhetero as sk
from skhetero._core import persistence
from skhetero._core.kinds import Kind
from skhetero._core.schema import Schema
from skhetero.genesets import GeneOntology
from tests.estimators import (
    CLASSES,
    data_for,
    differences,
    every,
    learned,
    make,
    make_data,
    methods,
    outputs,
    with_gaps,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# Naming them is far quicker than asking skops, which would read each file twice.
ESTIMATORS = list(CLASSES.values())


def reloaded(model, also=()):
    return io.loads(io.dumps(model), trusted=[*ESTIMATORS, *also])


def assert_identical(a, b):
    """The same types and values throughout, private attributes included."""
    assert type(a) is type(b)
    if isinstance(a, pd.DataFrame):
        pd.testing.assert_frame_equal(a, b, check_exact=True, check_index_type=True)
        assert a.attrs == b.attrs
    elif isinstance(a, pd.Series):
        pd.testing.assert_series_equal(a, b, check_exact=True, check_index_type=True)
    elif isinstance(a, pd.Index):
        pd.testing.assert_index_equal(a, b, exact=True)
    elif isinstance(a, np.ndarray):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if a.dtype == object:
            assert_identical(list(a.flat), list(b.flat))
        else:
            assert_array_equal(a, b)
    elif isinstance(a, BaseEstimator):
        assert_identical(sorted(vars(a).items()), sorted(vars(b).items()))
    elif isinstance(a, dict):
        assert_identical(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for x, y in zip(a, b, strict=True):
            assert_identical(x, y)
    elif isinstance(a, nx.Graph):
        assert_identical(nx.to_dict_of_dicts(a), nx.to_dict_of_dicts(b))
    elif hasattr(a, "__dataclass_fields__"):
        for field in a.__dataclass_fields__:
            assert_identical(getattr(a, field), getattr(b, field))
    elif isinstance(a, GeneOntology):
        assert_identical(a._arrays, b._arrays)
    elif type(a).__module__.startswith("skhetero.") and not isinstance(a, Enum):
        assert_identical(vars(a), vars(b))
    elif hasattr(a, "toarray"):
        assert_identical(a.toarray(), b.toarray())
    elif isinstance(a, set | frozenset):
        assert a == b
    else:
        assert repr(a) == repr(b)


def assert_survives(fitted, X):
    # Use comes first, since it fills caches.
    expected = [pd.DataFrame(method(X)) for method in methods(fitted)]
    loaded = reloaded(fitted)
    assert_identical(loaded, fitted)
    assert differences(learned(loaded), learned(fitted), rtol=0, atol=0) == []
    assert_identical([pd.DataFrame(m(X)) for m in methods(loaded)], expected)


def with_categories(X):
    """Ordered numbers, which all take, and cohorts that are dates."""
    levels = pd.cut(X["g1"], 3, labels=[0.25, 0.5, 0.75])
    X = with_gaps(X, 0.03).assign(g1=levels, g2=X["g2"] > X["g2"].median())
    dates = pd.date_range("2020", periods=3, tz="Europe/Paris")
    return X.set_axis(X.index.set_levels(dates, level="cohort"))


def mixed_table():
    X, y = make_data()
    stage = pd.cut(X["g1"], 3, labels=["low", "mid", "high"])
    organ = pd.cut(X["g2"], 3, labels=["lung", "skin", "bone"]).astype(str)
    er = pd.array(X["g3"] > X["g3"].median(), "boolean")
    X = X.assign(g1=stage, g2=organ, g3=er, g4=X["g4"].round().astype("Int64"))
    return with_gaps(X, 0.03), np.array(["no", "yes"])[y]


FORMS = {
    "categories": with_categories,
    "integer names": lambda X: X.set_axis(70 - np.arange(X.shape[1]), axis=1),
    "array": lambda X: X.to_numpy(),
}


@every
@pytest.mark.parametrize("form", FORMS)
def test_a_fit_survives_with_trust_in_estimators_alone(name, form):
    X, y = data_for(name, n=60, p=6)
    X = FORMS[form](X)
    assert_survives(
        make(name, **{"cohort": None} if form == "array" else {}).fit(X, y), X
    )


@pytest.mark.parametrize(
    "name",
    [
        "BUFAMAssociator",
        "BayesianNetwork",
        "BayesianNetworkClassifier",
        "RDNModuleFinder",
        "SMOMKLClassifier",
    ],
)
def test_a_fit_on_mixed_types_survives(name):
    X, y = mixed_table()
    assert_survives(make(name).fit(X, y), X)


def test_unfitted_estimators_survive():
    unfitted = [make(name) for name in CLASSES]
    assert_identical(reloaded(unfitted), unfitted)


def test_nested_estimators_survive():
    X, y = make_data()
    associator = sk.BUFAMAssociator(pairs="all").fit(X)
    assert_survives(sk.RDNModuleFinder(associator=clone(associator)).fit(X), X)
    frozen = sk.RDNModuleFinder(associator=FrozenEstimator(associator)).fit(X)
    loaded = reloaded(frozen, [FrozenEstimator])
    assert_array_equal(outputs(loaded, X), outputs(frozen, X))

    views = sk.merge_views({"rna": X.iloc[:, :6], "protein": X.iloc[10:, 6:]})
    mkl = sk.SMOMKLClassifier(selector=sk.RankSumSelector(max_features=3))
    assert_survives(mkl.fit(views, y), views)


def test_an_ontology_survives():
    X, y = make_data()
    graph = nx.DiGraph([("a", "root"), ("b", "root"), ("c", "a")])
    ontology = GeneOntology(graph, {g: ["abc"[j % 3]] for j, g in enumerate(X)})
    assert_survives(make("ISICClassifier", ontology=ontology).fit(X, y), X)


def test_a_search_over_a_pipeline_survives():
    X, y = make_data()
    steps = sk.CohortScaler(), sk.FrozenPCALandscape(2), sk.SMOMKLClassifier()
    pipeline = make_pipeline(*steps).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"smomklclassifier__C": [0.1, 1]}, cv=2).fit(X, y)
    saved = io.dumps(search)
    untrusted = io.get_untrusted_types(data=saved)
    assert {name.split(".")[-1] for name in untrusted if "skhetero" in name} == {
        type(step).__name__ for step in steps
    }
    loaded = io.loads(saved, trusted=untrusted)
    assert_identical(loaded.best_estimator_, search.best_estimator_)
    assert_array_equal(loaded.decision_function(X), search.decision_function(X))


def holding(value):
    estimator = sk.CohortScaler()
    estimator.held_ = value
    return estimator


def test_awkward_values_survive():
    days = pd.to_datetime(["2020-01-01", None, "2021-06-01"])
    table = pd.DataFrame(
        {
            "text": ["a", None, "c\0"],
            "objects": pd.Series(["a", "b", "c"], dtype=object),
            "string": pd.array(["a", None, "c"], "string"),
            "nullable": pd.array([1, None, 2**60 + 1], "Int64"),
            "arrow": pd.array([1.5, None, 2], "double[pyarrow]"),
            "bins": pd.cut([1, 2, np.nan], 2),
            "days": days,
            "zoned": days.tz_localize("Asia/Tokyo"),
            "months": days.to_period("M"),
            "spans": days - days[0],
            ("a", 1): [(1, 2), (3,), ()],
        }
    )
    table.attrs["unit"] = ("mg", 1)
    pairs = np.empty((2, 1), object)
    pairs[:, 0] = [(1, 2), (3, 4)]
    value = [
        table,
        table[:0],
        table[[]],
        table[["objects"]],
        table.set_index(["text", "bins", "zoned"]),
        [pd.Index(column) for _, column in table.items()],
        [column.tolist() for _, column in table.items()],
        table["nullable"].rename(("a", None)),
        pairs,
        {("a", 1): 1, None: 2, 1: 3, "1": 4, False: 5, np.int8(7): 6, b"\1": 7},
        [np.float32(0.1), np.bool_(True), np.str_("a"), np.datetime64(1, "ns")],
        [range(1, 5), slice(np.int64(1), None), frozenset("ab"), Kind.binary],
        Schema("A", table.columns, table.columns, None, [("a", 1)], True),
    ]
    assert_identical(reloaded(holding(value)).held_, value)


_names = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
_nested = st.recursive(
    _names,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(_names | st.tuples(_names), inner, max_size=3)
        | st.lists(inner, max_size=3).map(lambda items: np.fromiter(items, object))
        | st.lists(_names, max_size=3).map(lambda items: pd.Index(items, object))
    ),
    max_leaves=8,
)


@given(_nested)
def test_any_nesting_survives(value):
    assert_identical(persistence.unpack(persistence.pack({"a": value})), {"a": value})


def test_a_graph_keeps_its_order_of_parents_and_one_record_of_each_edge():
    graph = nx.DiGraph()
    graph.add_nodes_from("abc")
    graph.add_edges_from(["bc", "ac"], weight=1)
    loaded = reloaded(holding(graph)).held_
    assert list(loaded.predecessors("c")) == ["b", "a"]
    loaded.edges["a", "c"]["weight"] = 2
    assert loaded.in_degree("c", weight="weight") == 3


@dataclass
class Foreign:
    value: int


def test_what_is_not_ours_is_still_audited():
    saved = io.dumps(holding([pd.Series([Foreign(1), mixed_table])]))
    assert io.get_untrusted_types(data=saved) == [
        f"{sk.CohortScaler.__module__}.CohortScaler",
        f"{__name__}.Foreign",
        f"{__name__}.mixed_table",
    ]
    with pytest.raises(UntrustedTypesFoundException):
        io.loads(saved, trusted=[sk.CohortScaler])


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (__name__, "Foreign"),
        ("skhetero._core.memory", "Path"),
        ("skhetero._core.memory", "free_memory"),
        ("skhetero._core.estimator", "TableEstimator"),
        ("skhetero._core.schema", "Renamed"),
    ],
)
def test_a_file_can_name_only_our_records(module, name):
    steps = json.dumps([["record", module, name, None]])
    with pytest.raises(ValueError, match="no record of this version"):
        persistence.unpack({"_packed_state": {"steps": steps, "parts": []}})


def test_pickle_and_copies_do_not_pay_for_packing(monkeypatch):
    X, y = make_data()
    fitted = sk.RankSumSelector().fit(X, y)
    monkeypatch.delattr(persistence, "pack")
    for protocol in (0, pickle.HIGHEST_PROTOCOL):
        assert_identical(pickle.loads(pickle.dumps(fitted, protocol)), fitted)
    assert_identical(copy.deepcopy(fitted), fitted)
    assert vars(copy.copy(fitted)) is not vars(fitted)
    assert joblib.hash(clone(fitted)) == joblib.hash(sk.RankSumSelector())
    assert joblib.hash(fitted) != joblib.hash(clone(fitted))


class Forgetful(sk.CohortScaler):
    def __getstate__(self):
        return {k: v for k, v in super().__getstate__().items() if k != "callback"}


def test_a_subclass_still_decides_what_is_pickled():
    fitted = Forgetful().fit(make_data().X)
    fitted.callback = lambda: None
    loaded = pickle.loads(pickle.dumps(fitted))
    del fitted.callback
    assert_identical(loaded, fitted)
