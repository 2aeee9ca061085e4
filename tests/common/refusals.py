"""Which estimator refuses which awkward table, and in what words.

Each listing maps a table of test_awkward_tables.py to `{message: estimators}`. A listed
refusal must happen, and everything else must give a result.
"""

from sklearn.utils import get_tags

from tests.estimators import CLASSES, make, names_with

ALL = set(CLASSES)
SELECTORS = set(names_with("get_support"))
NEED_CLASSES = {name for name in ALL if get_tags(make(name)).target_tags.required}
SNP_SEARCHES = {
    "LogicFSSelector",
    "LogicRegressionClassifier",
    "MDRClassifier",
    "SVMInteractionSelector",
}
NETWORKS = {"BayesianNetwork", "BayesianNetworkClassifier", "DynamicBayesianNetwork"}
MATCHED = {"ConditionalLogisticRegression"}
NEED_TWO_ROWS = SNP_SEARCHES | NETWORKS | MATCHED
NEED_TWO_ROWS |= {"BUFAMAssociator", "RDNModuleFinder", "FrozenPCALandscape"}
NEED_TWO_ROWS |= {"LandscapeClassifier"}

_INFINITE = r"holds inf\. Replace"
_ONE_CLASS = "y has only 1 class"
# Tables that cannot be read at all, and numbers that are no beta values.
_UNREADABLE = {
    "duplicate": {"duplicate column names: ": ALL},
    "transposed": {r"cohorts in the columns.*X\.T": ALL},
    "huge": {"beta values lie from 0 to 1": {"BetaMixture"}},
}
# Methods that compare classes within cohorts have nothing to compare.
_CONFOUNDED = {
    "Each cohort .* has one class.*cohort=None": {
        "AbundanceSelector",
        "BayesianIntegrationClassifier",
        "ISICClassifier",
        "LandscapeClassifier",
        "RankSumSelector",
    },
    "No cohort has both cases and controls.*cohort=None": SNP_SEARCHES,
    "No set has both a case and a control.*cohort=None": MATCHED,
}
_NO_GENE = {"No gene of gene_sets is in X": {"GeneSetScorer"}}
_NO_EXPOSURE = {"No column varies within a set": MATCHED}
_NO_PROBE = {"No gene has min_probes=1 probes within max_missing": {"GeneAggregator"}}

# The awkward table is given to `fit`.
IN_FIT = _UNREADABLE | {
    "infinite": {_INFINITE: ALL},
    # Gene sets name their genes.
    "integer names": _NO_GENE,
    "transposed, plain ids": _NO_GENE,
    "two header rows": _NO_GENE,
    # Nothing is left to learn from. One constant or empty column is never refused.
    "all constant": _NO_EXPOSURE,
    "mostly gaps": _NO_PROBE,
    "all empty": {
        "Every value in X is missing": {
            "BetaMixture",
            "FrozenPCALandscape",
            "HousekeepingRankNormalizer",
            "LandscapeClassifier",
            "SparseKMeansSubtyper",
            "SMOMKLClassifier",
            "SMOMKLClassifierCV",
        },
        **_NO_EXPOSURE,
        **_NO_PROBE,
    },
    "one class": {_ONE_CLASS: NEED_CLASSES},
    "one row": {
        "1 sample.* needs at least 2": NEED_TWO_ROWS,
        _ONE_CLASS: NEED_CLASSES - NEED_TWO_ROWS,
    },
    **{kind: {"lost its cohorts": {"CohortScaler"}} for kind in ("array", "sparse")},
    "cohorts by class": _CONFOUNDED,
    "cohorts of one": {
        "nothing varies within cohorts.*cohort=None": {"FrozenPCALandscape"},
        "No series has 2 time points": {"DynamicBayesianNetwork"},
        **_CONFOUNDED,
    },
}

_TOO_FEW = r"X has \d of the \d columns.*min_coverage"
SCALERS = {"CohortScaler", "RDNModuleFinder"}
# A new cohort is scaled as itself, which takes ten rows.
_UNSEEN = {"1 sample.* unseen cohort": SCALERS}
_LONE = {"had 1 sample in fit": SCALERS}
# The networks sum gaps out, and the others have a rule for each sample or view.
_TAKE_EMPTY = NETWORKS | {"FrozenPCALandscape", "HousekeepingRankNormalizer"}
_TAKE_EMPTY |= {"LandscapeClassifier", "SMOMKLClassifier", "SMOMKLClassifierCV"}

# The estimator was fitted on the awkward table, and is given the same.
AS_FITTED = dict.fromkeys(["cohort of one", "cohorts of one", "one row"], _LONE)

# The estimator was fitted on the plain table, and is given the awkward one.
IN_USE = _UNREADABLE | {
    "cohort of one": _UNSEEN,
    "cohorts of one": _UNSEEN,
    "all empty": {"coverage 0.0%.*min_coverage": ALL - _TAKE_EMPTY},
    # Selectors hand values on without reading them, as scikit-learn's do.
    "infinite": {_INFINITE: ALL - SELECTORS},
    "one column": {_TOO_FEW: ALL},
    "integer names": {_TOO_FEW: ALL},
    "transposed, plain ids": {_TOO_FEW: ALL},
    "two header rows": {_TOO_FEW: ALL},
    **{kind: {"have no cohort.*cohorts=": SCALERS} for kind in ("array", "sparse")},
}

# The estimator was fitted on the awkward table, and is given the plain one.
AFTER_FIT = {"integer names": {_TOO_FEW: ALL}}


def refusal(listing, table, name):
    """The pattern of the error that this estimator must give, or None."""
    messages = listing.get(table, {})
    return next((message for message in messages if name in messages[message]), None)
