"""Every public estimator, found by discovery, and data to try them on."""

import importlib
import inspect
import pkgutil
from collections import namedtuple

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import BaseEstimator, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import skhetero
from skhetero import plotting


def discover():
    found = {}
    for package in pkgutil.iter_modules(skhetero.__path__):
        if package.ispkg and not package.name.startswith("_"):
            module = importlib.import_module(f"skhetero.{package.name}")
            for name in module.__all__:
                member = getattr(module, name)
                if inspect.isclass(member) and issubclass(member, BaseEstimator):
                    found[name] = member
    return found


CLASSES = discover()
# Every way that columns are named here and in scikit-learn's checks.
PREFIXES = ("g", "x", "col", "col_", "var")
GENE_SETS = {
    name: [f"{prefix}{j}" for prefix in PREFIXES for j in js] + [70 - j for j in js]
    for name, js in {"even": (0, 2, 4, 6), "odd": (1, 3, 5, 7)}.items()
}
# Arguments with no default. The tiniest tables have one column, so one gene must do.
REQUIRED = {
    "ConditionalLogisticRegression": {"sets": None},
    "GeneSetScorer": {"gene_sets": GENE_SETS, "min_size": 1},
}
# Settings that only shorten a search, or that make a tiny table's result say something.
SETTINGS = {
    # The common classes are separable, and the widest table has no complete row.
    "ConditionalLogisticRegression": {
        "alpha": 1,
        "missing": "set_mean",
        "pos_label": 1,
    },
    "DynamicBayesianNetwork": {"n_bootstraps": 2},
    "FuzzyKNeighborsClassifier": {"n_neighbors": 50},
    # The common columns all say the same, so none is in half of the models.
    "LogicFSSelector": {"n_bootstraps": 8, "n_iter": 2000, "min_frequency": 0},
    "LogicRegressionClassifier": {"n_init": 3, "n_iter": 3000},
    "SVMInteractionSelector": {"search": "local", "n_init": 1, "max_order": 3},
    "SparseKMeansSubtyper": {"n_clusters": 2, "n_init": 4, "n_permutations": 3},
}
# Estimators for which the common numbers are the wrong kind of data, and the recoding.
OWN_DATA = {
    "BetaMixture": expit,
    # A shift of the mean becomes a change of spread.
    "VariabilitySelector": np.exp,
}
# A parameter, and two values of it that give different results on the common table.
GRIDS = {
    "AbundanceSelector": ("max_features", [3, 6]),
    "BUFAMAssociator": ("max_features", [3, 6]),
    "BayesianIntegrationClassifier": ("priors", [[0.5, 0.5], [0.1, 0.9]]),
    "BayesianNetwork": ("max_parents", [1, 3]),
    "BayesianNetworkClassifier": ("n_bins", [2, 3]),
    "BetaMixture": ("resolution", [0.001, 0.02]),
    "CohortScaler": ("cohort", ["auto", None]),
    "ConditionalLogisticRegression": ("alpha", [1, 10]),
    "DynamicBayesianNetwork": ("lags", [1, 2]),
    "FrozenPCALandscape": ("n_components", [2, 4]),
    "FuzzyKNeighborsClassifier": ("m", [2.0, 3.0]),
    "GeneAggregator": ("mapping", [None, {f"g{j}": f"G{j % 2}" for j in range(12)}]),
    "GeneSetScorer": ("method", ["singscore", "ssgsea"]),
    "HousekeepingRankNormalizer": ("n_variable_genes", [4, 8]),
    "ISICClassifier": ("n_clusters", [2, 6]),
    "KnowledgeAgglomeration": ("n_clusters", [2, 6]),
    "LandscapeClassifier": ("n_variable_genes", [4, 8]),
    "LogicFSSelector": ("max_features", [2, 6]),
    "LogicRegressionClassifier": ("max_leaves", [1, 12]),
    "MDRClassifier": ("order", [1, 2]),
    "RDNModuleFinder": ("resolution", [1.0, 3.0]),
    "RankSumSelector": ("max_features", [3, 6]),
    "RegularizedEMImputer": ("ridge", [0.1, 1.0]),
    "SMOMKLClassifier": ("C", [0.1, 1.0]),
    "SMOMKLClassifierCV": ("degree", [2, 3]),
    "SVMInteractionSelector": ("min_features", [1, 6]),
    "SparseKMeansSubtyper": ("l1_bound", [1.5, 3.0]),
    "VariabilitySelector": ("max_features", [3, 6]),
}
# For each estimator with n_jobs: a table and settings that make several tasks, and
# whether it is `fit` or the later use that hands them out.
Job = namedtuple(
    "Job", "shape settings n_classes stages", defaults=[(120, 20), {}, 2, ("fit",)]
)
_OVER_A_CHUNK = (300, 1800)
JOBS = {
    "BUFAMAssociator": Job((120, 400), {"pairs": "all"}),
    "BayesianIntegrationClassifier": Job(),
    "BayesianNetwork": Job(settings={"n_bootstraps": 3}),
    "BayesianNetworkClassifier": Job(settings={"n_bootstraps": 3}),
    "DynamicBayesianNetwork": Job(),
    "GeneSetScorer": Job(_OVER_A_CHUNK, stages=("use",)),
    # It cuts each of the three cohorts apart.
    "HousekeepingRankNormalizer": Job(
        (900, 1800), {"n_variable_genes": 1500}, stages=("fit", "use")
    ),
    "ISICClassifier": Job(),
    "LogicFSSelector": Job(),
    "LogicRegressionClassifier": Job(),
    "MDRClassifier": Job(settings={"n_permutations": 3}),
    "RankSumSelector": Job(_OVER_A_CHUNK),
    "SMOMKLClassifier": Job(n_classes=3),
    "SMOMKLClassifierCV": Job(n_classes=3),
    "SVMInteractionSelector": Job((120, 130), {"search": "rfa", "max_order": 2}),
    "SparseKMeansSubtyper": Job(),
    "VariabilitySelector": Job(_OVER_A_CHUNK),
}
# Steps whose output is a table like their input, which the next step displays.
WITHOUT_DISPLAY = {
    "AbundanceSelector",
    "FuzzyKNeighborsClassifier",
    "GeneSetScorer",
    "CohortScaler",
    "GeneAggregator",
    "HousekeepingRankNormalizer",
    "RankSumSelector",
    "RegularizedEMImputer",
    "VariabilitySelector",
}
DISPLAYS = {
    "BetaMixture": plotting.BetaMixtureDisplay,
    "ConditionalLogisticRegression": plotting.OddsRatioDisplay,
    "BayesianNetwork": plotting.BayesianNetworkDisplay,
    "BayesianNetworkClassifier": plotting.BayesianNetworkDisplay,
    "DynamicBayesianNetwork": plotting.BayesianNetworkDisplay,
    "BayesianIntegrationClassifier": plotting.ClusterDendrogramDisplay,
    "ISICClassifier": plotting.ClusterDendrogramDisplay,
    "KnowledgeAgglomeration": plotting.ClusterDendrogramDisplay,
    "BUFAMAssociator": plotting.AssociationDisplay,
    "FrozenPCALandscape": plotting.LandscapeDisplay,
    "LandscapeClassifier": plotting.LandscapeDisplay,
    "LogicFSSelector": plotting.InteractionImportanceDisplay,
    "LogicRegressionClassifier": plotting.InteractionImportanceDisplay,
    "SVMInteractionSelector": plotting.InteractionImportanceDisplay,
    "MDRClassifier": plotting.MDRCellsDisplay,
    "RDNModuleFinder": plotting.ModuleNetworkDisplay,
    "SMOMKLClassifier": plotting.KernelWeightsDisplay,
    "SMOMKLClassifierCV": plotting.KernelWeightsDisplay,
    "SparseKMeansSubtyper": plotting.GapDisplay,
}
# Promises that cannot hold, by check or test. Each must fail, and says why.
_IN_SERIES = (
    "A row's score depends on the rows before it in its series. "
    "bayesnet/test_dynamic.py holds the promise for whole series and labelled times."
)
EXEMPTIONS = {
    "DynamicBayesianNetwork": {
        "check_methods_sample_order_invariance": _IN_SERIES,
        "check_methods_subset_invariance": _IN_SERIES,
        "test_one_row_equals_that_row_in_a_batch": _IN_SERIES,
    },
}
METHODS = (
    "transform",
    "predict",
    "predict_proba",
    "decision_function",
    "score_samples",
)


def with_defaults(name, **params):
    return CLASSES[name](**REQUIRED.get(name, {}) | params)


def make(name, **params):
    """The estimator with its `SETTINGS`, and with those of `params` that it has."""
    known = with_defaults(name).get_params()
    wanted = {"random_state": 0} | params
    return with_defaults(
        name, **SETTINGS.get(name, {}) | {k: wanted[k] for k in wanted if k in known}
    )


def names_with(*attributes):
    return [n for n in CLASSES if all(hasattr(make(n), a) for a in attributes)]


every = pytest.mark.parametrize("name", CLASSES)
transformers = pytest.mark.parametrize("name", names_with("transform"))
Data = namedtuple("Data", "X y")


def make_data(n=90, p=12, seed=0, signal=2.5):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    values = rng.normal(size=(n, p)) + signal * y[:, None] * (-1) ** np.arange(p)
    index = pd.MultiIndex.from_arrays(
        [np.array(["a", "b", "c"])[np.arange(n) * 3 // n], [f"s{i}" for i in range(n)]],
        names=["cohort", "sample"],
    )
    return Data(pd.DataFrame(values, index, [f"g{j}" for j in range(p)]), y)


def suited(name, X):
    """The common numbers as the kind of data that this estimator is for."""
    return OWN_DATA[name](X) if name in OWN_DATA else X


def data_for(name, *args, **kwargs):
    X, y = make_data(*args, **kwargs)
    return Data(suited(name, X), y)


def with_gaps(X, share, seed=0):
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


def methods(estimator):
    """Every method that answers row by row."""
    return [getattr(estimator, m) for m in METHODS if hasattr(estimator, m)]


def _as_floats(result):
    values = np.asarray(result)
    return np.where(pd.isna(values), np.nan, values).astype(float)


def outputs(estimator, X):
    """The results of those methods, side by side."""
    result = np.column_stack([_as_floats(method(X)) for method in methods(estimator)])
    assert result.size
    return result


def _leaves(value, path):
    if isinstance(value, BaseEstimator):
        fitted = (a for a in dir(value) if a.endswith("_") and not a.startswith("_"))
        value = {a: getattr(value, a) for a in fitted if hasattr(value, a)}
        # These record how the table was stored, and are no results.
        value = {a: own for a, own in value.items() if a not in ("layout_", "schema_")}
    elif isinstance(value, nx.Graph):
        value = [list(value.nodes(data=True)), list(value.edges(data=True))]
    elif isinstance(value, pd.DataFrame):
        value = [value.index, value.columns, *(c.to_numpy() for _, c in value.items())]
    elif isinstance(value, pd.Series):
        value = [value.index, value.to_numpy()]
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _leaves(part, f"{path}/{key}")
    elif isinstance(value, list | tuple):
        yield from _leaves(dict(enumerate(value)), path)
    else:
        array = np.asarray(value)
        yield path, array if array.dtype.kind in "biuf" else repr(array.tolist())


def learned(estimator):
    """Every public fitted attribute, taken apart into arrays of numbers and text.

    `outputs` alone would miss p-values, resampled networks and much else.
    """
    return dict(_leaves(estimator, ""))


def differences(a, b, rtol=1e-7, atol=1e-9):
    """The keys at which two results of `learned` differ."""

    def agree(x, y):
        if isinstance(x, np.ndarray) and isinstance(y, np.ndarray):
            return x.shape == y.shape and np.allclose(x, y, rtol, atol, equal_nan=True)
        return type(x) is type(y) and x == y

    return [key for key in a | b if not agree(a.get(key), b.get(key))]


def is_density(estimator):
    """Whether it models X alone, so that its score is a log likelihood."""
    return get_tags(estimator).estimator_type == "density_estimator"


def with_classifier(estimator):
    if is_classifier(estimator):
        return make_pipeline(estimator)
    return make_pipeline(
        estimator, SimpleImputer(keep_empty_features=True), LogisticRegression()
    )


def assert_same(a, b):
    assert_allclose(a, b, rtol=1e-7, atol=1e-9)
