"""Bayesian integration of given groups of features."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from .._core.checks import check_option
from .._core.estimator import learns
from .._core.missing import to_numbers
from .._core.parallel import map_chunks, one_blas_thread
from .._core.schema import Table
from .._core.typing import Array, Seed, TableLike
from .._core.views import find_views
from ._candidates import ModelName
from ._choice import Scoring
from ._integration import BaseIntegration, Plan, held_out_evidence
from ._planning import informative_presence
from ._samples import Samples


class BayesianIntegrationClassifier(BaseIntegration):
    """The best model for each group of features, multiplied over the best groups.

    With S groups, P(c|x) is proportional to P(c)^(1-S) times the product of the groups'
    posteriors. Each group is imputed from its own columns, and drops out for a sample
    that has none of them. Subsets are all tried up to 12 groups, and grown greedily
    beyond; the smaller wins a tie. Cohort offsets are learned in `fit`, and a new
    cohort is taken to be an average one.

    Parameters
    ----------
    feature_groups : "auto", dict or None, default="auto"
        Names to lists of columns, such as the `clusters_` of `KnowledgeAgglomeration`.
        "auto" groups by the text before "__", as for views; None makes one group.
    models : list of str, default=None
        The candidates, by default all of "naive_bayes", "logistic", "lda" and "fuzzy_knn".
    select_groups : bool, default=True
        Whether to search for a subset, or use every group.
    cautious : bool, default=False
        Keep the first of `models`, and every group that beats chance, unless another
        model or subset leads by two standard errors, or a smaller one scores the same.
    presence : bool, default=False
        Whether a gap counts as evidence in columns whose presence differs by class.
    scoring : {"roc_auc", "balanced_accuracy", "accuracy"}, default="roc_auc"
        The AUC is taken within cohorts, and averaged over classes.
    priors : "uniform" or list of float, default=None
        The classes' shares where the model will be used; by default those in `fit`.
    cohort : "auto", name, position or None, default="auto"
    cv : int, splitter or list of splits, default=5
        A number gives stratified folds, or folds of whole `groups`. With several
        cohorts and no `groups`, it leaves each cohort out instead. More than
        `max(cv, 10)` cohorts are dealt, whole, into that many folds.
    min_coverage : float, default=0.5
        The least share of `signature_` that a later table must have.
    n_jobs : int, default=None
        The number of folds that are fitted at once.
    verbose : bool, default=False
    random_state : int or RandomState, default=None
        Shuffles stratified folds. None deals the samples out in order.

    Attributes
    ----------
    signature_ : list
        The features that prediction reads.
    clusters_ : dict of name to list of features
    cluster_results_ : DataFrame
        For each group: `n_features`, its `model`, its held-out `score`, whether it was
        `selected`, and each candidate's score.
    subset_results_ : DataFrame
        The subsets that were tried, best first. The best of many scores is hopeful, so
        judge the classifier by an outer cross-validation.
    presence_features_ : list
        The features whose gaps count as evidence.
    classes_, priors_ : ndarray of shape (n_classes,)
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skhetero import BayesianIntegrationClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BayesianIntegrationClassifier({"sepal": [0, 1], "petal": [2, 3]})
    >>> model.fit(X, y).cluster_results_["score"].idxmax()
    'petal'
    """

    def __init__(
        self,
        feature_groups: Mapping[Any, Any] | Literal["auto"] | None = "auto",
        *,
        models: Sequence[ModelName] | None = None,
        select_groups: bool = True,
        cautious: bool = False,
        presence: bool = False,
        scoring: Scoring = "roc_auc",
        priors: Any = None,
        cohort: Hashable = "auto",
        cv: Any = 5,
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.feature_groups = feature_groups
        self.models = models
        self.select_groups = select_groups
        self.cautious = cautious
        self.presence = presence
        self.scoring = scoring
        self.priors = priors
        self.cohort = cohort
        self.cv = cv
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _read_groups(self, table: Table) -> Mapping[Hashable, Array]:
        try:
            return find_views(table.whole.columns, self._features, self.feature_groups)
        except ValueError as error:
            raise ValueError(str(error).replace("views", "feature_groups")) from None

    @learns
    def fit(
        self, X: TableLike, y: Any, groups: Any = None, *, cohorts: Any = None
    ) -> Self:
        """Choose the models and the groups, and refit them on all samples.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), default=None
            For the splitter. It is requested when metadata routing is on.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : BayesianIntegrationClassifier
        """
        check_option("presence", self.presence, [True, False])
        table, names = self._read_training(X, cohorts), self._model_names()
        values, members = to_numbers(table.features), self._read_groups(table)
        samples = self._read_samples(table, values, y, values[:, :0])
        folds, judge = self._folds(table, samples, groups)

        def plan(own: Samples) -> Plan:
            by_presence = np.zeros(values.shape[1], bool)
            if self.presence:
                by_presence = informative_presence(own.compare(own.values))
            return Plan(members, np.empty(0, np.intp), by_presence)

        def hold_out(fold: tuple[Array, Array]) -> Array:
            train, test = map(samples.take, fold)
            return held_out_evidence(plan(train), train, test, names)

        progress = "Folds" if self.verbose else None
        with one_blas_thread():
            parts = map_chunks(hold_out, folds, n_jobs=self.n_jobs, progress=progress)
            choice = self._choose(parts, judge)
            self._finish(samples, self._features, plan(samples), choice)
        return self
