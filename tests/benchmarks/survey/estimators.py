"""A case for every estimator: `fit`, a batch, one row, and a grid search."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.cluster import FeatureAgglomeration, KMeans
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import skhetero

from . import baselines, inputs
from .baselines import PValueSelector, encoded, imputed, two_groups
from .cases import USUAL, Step, case

ALWAYS, WITHOUT_GAPS, NEVER = {False, True}, {False}, set()


def _grid_search(estimator, method, X, y):
    """Two candidates on two folds. The score only makes each answer its test rows."""

    def score(fitted, X, y=None):
        return len(getattr(fitted, method)(X))

    GridSearchCV(
        estimator, [{}, {}], scoring=score, cv=2, refit=False, error_score="raise"
    ).fit(X, y)


def estimator_case(
    name, method, source, shape, baseline, *, same_job=NEVER, arrays=True, use_y=True
):
    """Register a function of (variant, X) that gives our parameters and the baseline."""

    def register(make):
        def steps(variant):
            X, y = inputs.table(source, variant, *shape)
            y = y if use_y else None
            params, theirs = make(variant, X)
            ours = getattr(skhetero, name)(**params)
            if "random_state" in ours.get_params():
                ours.set_params(random_state=0)

            def step(title, call):
                same = variant.gaps in same_job
                return Step(title, partial(call, ours), partial(call, theirs), same)

            row = X[:1].copy()
            yield step("fit", lambda e: e.fit(X, y))
            yield step(method, lambda e: getattr(e, method)(X))
            yield step("one row", lambda e: getattr(e, method)(row))
            if variant.size == USUAL:
                yield step("grid search", lambda e: _grid_search(e, method, X, y))

        data = f"{source.__name__}, {shape[0]:,} x {shape[1]:,}"
        case(name, data, baseline, arrays=arrays)(steps)
        return make

    return register


def plain(name, method, source, shape, title, baseline, params=None, **options):
    """A case whose baseline is a function of the variant alone."""
    estimator_case(name, method, source, shape, title, **options)(
        lambda variant, X: (params or {}, baseline(variant))
    )


def _names(X):
    """The column names on our side, and on pandas' side."""
    if isinstance(X, pd.DataFrame):
        return X.columns, X.columns
    return [f"x{j}" for j in range(X.shape[1])], range(X.shape[1])


@estimator_case(
    "GeneAggregator",
    "transform",
    inputs.methylation,
    (200, 2000),
    "pandas `groupby`",
    same_job=ALWAYS,
)
def _(variant, X):
    genes = [f"G{j}" for j in np.random.default_rng(0).zipf(1.1, X.shape[1]) % 20_000]
    ours, theirs = (dict(zip(names, genes, strict=True)) for names in _names(X))
    return {"mapping": ours}, baselines.GroupMeans(theirs)


@estimator_case(
    "GeneSetScorer",
    "transform",
    inputs.rnaseq,
    (200, 1000),
    "pandas `rank`, sparse product",
    same_job=ALWAYS,
)
def _(variant, X):
    rng = np.random.default_rng(0)
    sets = [rng.choice(X.shape[1], k, replace=False) for k in range(10, 210)]
    ours, theirs = (
        {f"set{i}": [names[j] for j in members] for i, members in enumerate(sets)}
        for names in map(list, _names(X))
    )
    return {"gene_sets": ours}, baselines.MeanRanks(theirs)


plain(
    *("CohortScaler", "transform", inputs.rnaseq, (200, 1000), "`StandardScaler`"),
    lambda v: StandardScaler(),
    {"cohort": None},
    same_job=ALWAYS,
)
plain(
    *("HousekeepingRankNormalizer", "transform", inputs.rnaseq, (100, 1000)),
    "pandas `rank`",
    lambda v: baselines.VariableRanks(),
)
plain(
    *("RegularizedEMImputer", "transform", inputs.proteins, (60, 60), "`KNNImputer`"),
    lambda v: KNNImputer(),
)
plain(
    *("RankSumSelector", "transform", inputs.rnaseq, (200, 400), "`mannwhitneyu`"),
    lambda v: PValueSelector(two_groups(stats.mannwhitneyu)),
    same_job=ALWAYS,
)
plain(
    *("AbundanceSelector", "transform", inputs.proteins, (150, 200), "`ttest_ind`"),
    lambda v: PValueSelector(two_groups(stats.ttest_ind)),
)
plain(
    *("BUFAMAssociator", "transform", inputs.zscores, (180, 60)),
    "`spearmanr`, with gaps pandas `corr`",
    lambda v: PValueSelector(baselines.least_pair_pvalue),
    same_job=ALWAYS,
    use_y=False,
)
plain(
    *("BUFAMAssociator", "transform", inputs.clinical, (500, 25)),
    "`spearmanr` of level numbers",
    lambda v: encoded(v, PValueSelector(baselines.least_pair_pvalue)),
    arrays=False,
    use_y=False,
)
plain(
    *("RDNModuleFinder", "transform", inputs.zscores, (180, 30)),
    "`spearmanr`, networkx Louvain",
    lambda v: baselines.LouvainMeans(),
    same_job=ALWAYS,
    use_y=False,
)
plain(
    *("FrozenPCALandscape", "transform", inputs.rnaseq, (200, 1000)),
    "`StandardScaler`, `PCA`",
    lambda v: imputed(v, StandardScaler(), PCA(10, random_state=0)),
    same_job=WITHOUT_GAPS,
)
plain(
    *("LandscapeClassifier", "predict", inputs.rnaseq, (200, 1000)),
    "`StandardScaler`, `LogisticRegression`",
    lambda v: imputed(v, StandardScaler(), LogisticRegression()),
)
plain(
    *("SparseKMeansSubtyper", "predict", inputs.zscores, (100, 100), "`KMeans`"),
    lambda v: imputed(v, KMeans(4, n_init=20, random_state=0)),
    {"n_permutations": 3},
)
plain(
    *("SMOMKLClassifier", "predict", inputs.omics, (200, 150), "`SVC`"),
    lambda v: imputed(v, StandardScaler(), SVC()),
)
plain(
    *("SMOMKLClassifierCV", "predict", inputs.omics, (100, 60), "a grid of `SVC`"),
    lambda v: imputed(
        v, StandardScaler(), GridSearchCV(SVC(), {"C": np.logspace(-1.5, 0.5, 5)})
    ),
)
plain(
    *("FuzzyKNeighborsClassifier", "predict_proba", inputs.zscores, (190, 30)),
    "`KNeighborsClassifier`",
    lambda v: imputed(v, KNeighborsClassifier(weights="distance")),
)
plain(
    *("KnowledgeAgglomeration", "transform", inputs.proteins, (150, 150)),
    "`FeatureAgglomeration`",
    lambda v: imputed(
        v,
        StandardScaler(),
        FeatureAgglomeration(6, metric="correlation", linkage="average"),
    ),
    {"linkage": "average"},
    same_job=WITHOUT_GAPS,
)
for name in ("BayesianIntegrationClassifier", "ISICClassifier"):
    plain(
        *(name, "predict_proba", inputs.proteins, (100, 40)),
        "a grid of `LogisticRegression`",
        lambda v: imputed(
            v,
            StandardScaler(),
            GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2),
        ),
        {"cv": 2},
    )
plain(
    *("BayesianNetwork", "score_samples", inputs.zscores, (190, 6)),
    "one Gaussian",
    lambda v: imputed(v, GaussianMixture()),
    use_y=False,
)
plain(
    *("BayesianNetworkClassifier", "predict_proba", inputs.signalling, (500, 5)),
    "`GaussianNB`",
    lambda v: encoded(v, GaussianNB()),
    arrays=False,
)
plain(
    *("DynamicBayesianNetwork", "score_samples", inputs.time_series, (100, 6)),
    "one Gaussian",
    lambda v: imputed(v, GaussianMixture()),
    {"n_bootstraps": 5},
    use_y=False,
)
plain(
    *("MDRClassifier", "predict", inputs.genotypes, (1000, 50), "a tree of depth 2"),
    lambda v: DecisionTreeClassifier(max_depth=2),
)
plain(
    *("LogicRegressionClassifier", "predict_proba"),
    *(inputs.genotypes_with_a_rule, (500, 20)),
    "a tree of depth 4",
    lambda v: DecisionTreeClassifier(max_depth=4),
    {"n_init": 2},
)
for name, params in {
    "LogicFSSelector": {"n_bootstraps": 3},
    "SVMInteractionSelector": {"max_order": 3, "cv": 2},
}.items():
    plain(
        *(
            name,
            "transform",
            inputs.genotypes_with_a_rule,
            (300, 8),
            "`SelectFromModel` of a tree",
        ),
        lambda v: SelectFromModel(DecisionTreeClassifier(max_depth=4)),
        params,
    )
plain(
    *("VariabilitySelector", "transform", inputs.methylation, (200, 200), "`levene`"),
    lambda v: PValueSelector(two_groups(stats.levene)),
)


@estimator_case(
    "BetaMixture", "score_samples", inputs.methylation, (100, 50), "`GaussianMixture`"
)
def _(variant, X):
    return {}, baselines.PooledMixture()


@estimator_case(
    "ConditionalLogisticRegression",
    "decision_function",
    inputs.genotypes,
    (1000, 4),
    "`LogisticRegression`",
    arrays=False,
)
def _(variant, X):
    X.index = pd.Index(np.arange(len(X)) // 5, name="set")
    return {"missing": "set_mean"}, imputed(variant, LogisticRegression())
