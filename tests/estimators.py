"""Every public estimator, found by discovery, and data to try them on."""

import importlib
import inspect
import pkgutil
from collections import namedtuple
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import skhetero
from skhetero import plotting
from skhetero._core.missing import as_number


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


def recoded(table, function):
    """`table` with `function` of each finite number. Gaps, text and infinity stay."""

    def cell(value):
        number = as_number(value)
        finite = number is not None and np.isfinite(number)
        return function(np.clip(number, -100, 100)) if finite else value

    def column(values):
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
            return values.mask(np.isfinite(values), function(values.clip(-100, 100)))
        cells = pd.Series(map(cell, values), values.index, dtype=object)
        return cells if values.dtype.kind == "O" else cells.astype(values.dtype)

    features = table.features
    floats = features.astype(
        {k: float for k, v in features.items() if v.dtype.kind in "iu"}
    )
    return replace(table, features=floats.apply(column))


class BetaMixtureOnBetaValues(skhetero.BetaMixture):
    """Meets every number as a beta value; zero stays exactly zero."""

    def _read_training(self, X):
        return recoded(super()._read_training(X), lambda x: np.sin(x) ** 2)

    def _read(self, X):
        return recoded(super()._read(X), lambda x: np.sin(x) ** 2)


class VariabilitySelectorOnLognormals(skhetero.VariabilitySelector):
    """Learns from exp(X), where a shift of the mean is a change of spread."""

    def _read_training(self, X):
        return recoded(super()._read_training(X), lambda x: np.exp(np.float64(x)))


# Estimators for which the common numbers, and scikit-learn's, are the wrong kind of
# data. Their stand-ins change the numbers after the table is read, and nothing else, so
# every check runs. test_promises.py demands that the estimator itself fails without this.
ON_OWN_DATA = {
    "BetaMixture": BetaMixtureOnBetaValues,
    "VariabilitySelector": VariabilitySelectorOnLognormals,
}


def with_defaults(name, **params):
    return ON_OWN_DATA.get(name, CLASSES[name])(**REQUIRED.get(name, {}), **params)


def make(name, **params):
    estimator = with_defaults(name, **SETTINGS.get(name, {}))
    known = estimator.get_params()
    wanted = {"random_state": 0, **params}
    return estimator.set_params(**{k: v for k, v in wanted.items() if k in known})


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


def outputs(estimator, X):
    """The results of every method that answers row by row, side by side."""
    results = [getattr(estimator, m)(X) for m in METHODS if hasattr(estimator, m)]
    return np.column_stack([np.asarray(result, float) for result in results])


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
