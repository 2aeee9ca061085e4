"""The subtyper."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from ..._core.checks import check_number, examples, warn
from ..._core.cohorts import Cohorts
from ..._core.estimator import TableTransformer, learns
from ..._core.missing import to_numbers
from ..._core.names import align, numbered
from ..._core.parallel import draw_seed, one_blas_thread
from ..._core.typing import Array, Seed, TableLike, TableOf, TableT
from ..._stats.moments import Moments
from .kmeans import between_squares, squared_distances
from .solver import SparseKMeans, best_weights, prepare
from .tuning import (
    MIN_STRENGTH,
    GapCurve,
    centres_of,
    default_bounds,
    frozen_gap,
    gap_curve,
    prediction_strengths,
)

# The number of clusters at which the bound is tuned before k is chosen.
_PILOT_CLUSTERS = 4


class SparseKMeansSubtyper(ClusterMixin, TableTransformer):
    """K-means that also finds the few features that define the clusters.

    It maximises the weighted sum of the features' between-cluster sums of squares,
    under bounds on the weights (Witten and Tibshirani 2010). Features are taken on
    the scale given, and gaps are left out of sums and distances.

    Parameters
    ----------
    n_clusters : int or "auto", default=4
        "auto" takes the largest number up to `max_clusters` whose prediction
        strength is at least 0.8, and 1 if there is none. It is lowered for a table
        with fewer distinct samples.
    l1_bound : float or "auto", default="auto"
        The most that the weights may sum to, from 1 (one feature) to the square
        root of the number of features. "auto" tries ten bounds, and takes the
        smallest within one standard error of the best gap; if that one does not
        bind, the smallest that keeps 95% of its objective.
    n_init : int, default=20
        The number of k-means starts.
    n_permutations : int, default=25
        The number of column-permuted copies behind a gap.
    max_iter : int, default=20
        The most alternations of clustering and weighing.
    max_clusters : int, default=8
        The largest number of clusters that "auto" tries.
    min_coverage : float, default=0.5
        The least share of the weighted columns that a later table must have.
    n_jobs : int, default=None
        The number of threads for tuning.
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The largest cluster is 0. A sample with no measured value gets -1.
    feature_weights_ : ndarray of shape (n_features_in_,)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features_in_)
    n_clusters_ : int
    l1_bound_ : float
    objective_ : float
        The weighted between-cluster sum of squares.
    gap_ : DataFrame or None
        With `l1_bound="auto"`, by bound: `gap`, its `standard_error`, and
        `n_features`, the number with weight.
    prediction_strength_ : Series or None
        With `n_clusters="auto"`, by number of clusters.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import numpy as np
    >>> from skhetero import SparseKMeansSubtyper
    >>> X = np.random.default_rng(0).normal(size=(60, 100))
    >>> X[:20, :5] += 4
    >>> subtyper = SparseKMeansSubtyper(2, l1_bound=2.0, random_state=0).fit(X)
    >>> np.bincount(subtyper.labels_).tolist()
    [40, 20]
    >>> np.flatnonzero(subtyper.feature_weights_).tolist()
    [0, 1, 2, 3, 4]
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 4,
        *,
        l1_bound: float | Literal["auto"] = "auto",
        n_init: int = 20,
        n_permutations: int = 25,
        max_iter: int = 20,
        max_clusters: int = 8,
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.l1_bound = l1_bound
        self.n_init = n_init
        self.n_permutations = n_permutations
        self.max_iter = max_iter
        self.max_clusters = max_clusters
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @learns
    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the clusters and the feature weights.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self : SparseKMeansSubtyper
        """
        check_number("n_clusters", self.n_clusters, 1, integer=True, also=["auto"])
        check_number("l1_bound", self.l1_bound, 1, also=["auto"])
        for name in ("n_init", "n_permutations", "max_iter", "max_clusters"):
            check_number(name, getattr(self, name), 1, integer=True)
        table = self._read_training(X)
        values = to_numbers(table.features)
        measured = ~self._unmeasured(values, table.whole.index)
        if not measured.any():
            raise ValueError("Every value in X is missing.")
        values = np.array(values[measured], np.float64, order="C")
        self._seed = draw_seed(self.random_state)
        # Rounding that depended on the number of threads could change the optimum found.
        with one_blas_thread():
            solver, gaps = self._tune(
                SparseKMeans(prepare(values), 1, self.n_init, self.max_iter)
            )
            self.l1_bound_ = gaps.bound if gaps else float(self.l1_bound)
            rng = np.random.default_rng(self._seed)
            fit = gaps.fit if gaps else solver.solve(self.l1_bound_, rng)
        if not fit.converged:
            warn(
                f"The feature weights still moved after max_iter={self.max_iter} rounds. Raise it.",
                ConvergenceWarning,
            )

        sizes = np.bincount(fit.labels)
        labels = np.argsort(np.argsort(-sizes, kind="stable"))[fit.labels]
        k = self.n_clusters_ = int(np.count_nonzero(sizes))
        moments = Moments.of(values)
        gains = between_squares(values - moments.mean, labels, k) * (k > 1)
        seen = moments.count > 0
        self._weights = np.zeros(len(gains))
        self._weights[seen] = best_weights(gains[seen], self.l1_bound_)
        self.objective_ = float(self._weights @ gains)
        self._centres = centres_of(values, labels, k)
        self.feature_weights_ = self.schema_.by_column(self._weights, 0)
        self.cluster_centers_ = self.schema_.by_column(self._centres)
        self.labels_ = np.full(len(measured), -1)
        self.labels_[measured] = labels
        self.n_iter_ = fit.n_iter
        self.gap_ = gaps and pd.DataFrame(
            {
                "gap": gaps.gap,
                "standard_error": gaps.error,
                "n_features": gaps.n_features,
            },
            index=pd.Index(gaps.bounds, name="l1_bound"),
        )
        self._names_out = numbered("subtype_", k)
        _warn_if_cohorts(self.labels_, self._cohorts(table))
        return self

    def _tune(self, solver: SparseKMeans) -> tuple[SparseKMeans, GapCurve | None]:
        """Settle the number of clusters, and the gap curve if the bound is free."""
        n, p = solver.values.shape

        def gaps_at(k: int) -> GapCurve | None:
            if self.l1_bound != "auto":
                return None
            return gap_curve(
                replace(solver, k=k),
                default_bounds(p),
                self.n_permutations,
                self._seed,
                self.n_jobs,
                self.verbose,
            )

        self.prediction_strength_ = None
        k = first = min(
            _PILOT_CLUSTERS if isinstance(self.n_clusters, str) else self.n_clusters, n
        )
        gaps = gaps_at(k)
        if self.n_clusters == "auto":
            candidates = range(2, min(self.max_clusters, n // 4) + 1)
            bound = gaps.bound if gaps else float(self.l1_bound)
            strengths = prediction_strengths(
                solver, candidates, bound, self._seed, self.n_jobs, self.verbose
            )
            self.prediction_strength_ = pd.Series(
                [1.0, *strengths],
                pd.RangeIndex(1, len(candidates) + 2, name="n_clusters"),
            )
            k = int(np.flatnonzero(self.prediction_strength_ >= MIN_STRENGTH)[-1]) + 1
        return replace(solver, k=k), gaps if k == first else gaps_at(k)

    @staticmethod
    def _unmeasured(values: Array, ids: pd.Index) -> Array:
        empty = np.asarray(np.isnan(values).all(axis=1))
        if empty.any():
            warn(
                f"{empty.sum()} sample(s) have no measured value, and no subtype: "
                f"{examples(ids[empty])}."
            )
        return empty

    def _values(self, X: TableLike) -> tuple[Array, pd.Index]:
        """All features as numbers. Only those with weight count towards coverage."""
        whole = self._as_fitted(X)
        weighted = self._weights > 0
        values = np.full((len(whole), len(weighted)), np.nan)
        features = align(whole, self._features[weighted], self.min_coverage)
        self._check_new(features)
        values[:, weighted] = to_numbers(features)
        lacking = np.flatnonzero(np.isnan(values[:, weighted]).all(axis=1))
        if len(lacking):
            values[lacking] = to_numbers(
                whole.iloc[lacking].reindex(columns=self._features)
            )
        return values, whole.index

    def _squared_distances(self, X: TableLike) -> Array:
        values, ids = self._values(X)
        distances = squared_distances(values, self._centres, self._weights)
        self._unmeasured(distances, ids)
        return distances

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Measure each sample's weighted distance to each centre.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        distances : DataFrame or ndarray of shape (n_samples, n_clusters_)
            Over observed features, scaled up to all of them. A sample that has no
            weighted feature is measured on the others.
        """
        return self._output(np.sqrt(self._squared_distances(X)), X)

    def predict(self, X: TableLike) -> Array:
        """Give each sample the subtype of the nearest centre.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            -1 for a sample with no measured value.
        """
        distances = self._squared_distances(X)
        return np.where(np.isnan(distances[:, 0]), -1, distances.argmin(axis=1))

    def score(self, X: TableLike, y: Any = None) -> float:
        """Measure the gap on new samples, with the weights frozen and the clusters refitted.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        gap : float
            The log objective less its mean over column-permuted copies. It is near
            0 if the weighted features are unrelated.
        """
        values, weights = self._values(X)[0], self._weights
        values = values[:, weights > 0] * np.sqrt(weights[weights > 0])
        if self.n_clusters_ == 1 or len(values) <= self.n_clusters_:
            return 0.0
        solver = SparseKMeans(
            prepare(values), self.n_clusters_, self.n_init, self.max_iter
        )
        with one_blas_thread():
            return frozen_gap(solver, self.n_permutations, self._seed, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


def _warn_if_cohorts(labels: Array, cohorts: Cohorts) -> None:
    from sklearn.metrics import adjusted_mutual_info_score

    if len(cohorts.labels) < 2 or labels.max() < 1:
        return
    agreement = adjusted_mutual_info_score(cohorts.codes, labels, average_method="min")
    if agreement > 0.5:
        warn(
            "The subtypes mostly reproduce the cohorts (adjusted mutual information "
            f"{agreement:.2f}), so they may be platforms. Put CohortScaler or a "
            "landscape before the subtyper."
        )
