"""The landscape estimator."""

from collections.abc import Hashable
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, check_option
from .._core.cohorts import shared_columns
from .._core.estimator import TableTransformer, learns
from .._core.frames import is_frame, like_input, to_pandas
from .._core.missing import to_numbers
from .._core.names import align, numbered
from .._core.parallel import draw_seed
from .._core.schema import Schema
from .._core.typing import Array, Seed, TableLike, TableOf, TableT
from ._fitting import fit_model, with_usual_residuals
from ._model import Model
from ._model_state import model_from_state, model_state
from ._placing import (
    Placed,
    checked_coordinates,
    nearest_patients,
    place_table,
    reference_patients,
)


class FrozenPCALandscape(TableTransformer):
    """Principal components of biology, frozen, on which single samples are placed.

    The axes come from the variation that cohorts share, so neither platforms nor one
    cohort's batches become components. `transform` uses only a sample's own observed
    genes, and needs no cohort label. `cohort=None, platform_axis=False` is plain PCA.

    Parameters
    ----------
    n_components : int, default=10
        It is lowered if the data have fewer dimensions.
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts. "auto" looks for one
        named cohort; None pools all samples.
    platform_axis : "auto" or bool, default="auto"
        Whether to prepare for other platforms. The direction of the mean profile
        is left free, to absorb how strongly a platform reproduces the usual ranking
        of genes; so is the part of the cohorts' offsets that is not case mix; a
        sample is divided by its likeliest platform's scale; and redundant genes get
        less weight. "auto" does so when the squared length of that profile exceeds
        the within-cohort variance, as it does for ranks and not for z-scores.
    min_coverage : float or "auto", default="auto"
        The least share of the landscape's genes that must be there. A table with
        fewer columns is an error. A sample with fewer values comes out as NaN, with
        a warning. "auto" is half, or a panel of at least 10 genes whose `uncertainty`
        leaves under three quarters of the coordinates' variance open.
    random_state : int, RandomState or None, default=None
        Seeds the randomised SVD that is used above 1,500 samples and genes.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features_in_)
        A complete sample lies at `(x - mean_) @ components_.T`, over its platform's
        scale. They are zero for genes that are not used, and orthonormal without a
        platform axis.
    explained_variance_ : ndarray of shape (n_components_,)
        With several cohorts they need not fall: one cohort's batch is put later.
    explained_variance_ratio_ : ndarray of shape (n_components_,)
        Shares of the weighted within-cohort variance.
    mean_ : ndarray of shape (n_features_in_,)
        The average of the cohorts' mean profiles; NaN for genes that are not used.
    embedding_ : DataFrame or ndarray of shape (n_samples, n_components_)
        The training samples' coordinates. None if loaded from a file without them.
    genes_ : Index
        The genes that are used: those that all but small training cohorts have.
    reference_cohorts_ : ndarray of shape (n_samples,)
        The cohort of each row of `embedding_`, as a position in `cohorts_`.
    model_ : object
        The frozen axes, which the diagnostics read.
    n_components_ : int
    platform_axis_ : bool
    cohorts_ : ndarray of shape (n_cohorts,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import FrozenPCALandscape, HousekeepingRankNormalizer, make_pipeline
    >>> from skhetero.datasets import load_breast_cohorts
    >>> X = load_breast_cohorts().data
    >>> landscape = make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape(2))
    >>> landscape.fit(X[1:]).transform(X[:1]).shape
    (1, 2)
    """

    _takes_panels = True

    def __init__(
        self,
        n_components: int = 10,
        *,
        cohort: Hashable = "auto",
        platform_axis: bool | Literal["auto"] = "auto",
        min_coverage: float | Literal["auto"] = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.cohort = cohort
        self.platform_axis = platform_axis
        self.min_coverage = min_coverage
        self.random_state = random_state

    @learns
    def fit(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> Self:
        """Build the landscape on the genes that all cohorts share.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
            Normalised expression, with gaps.
        y : ignored
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : FrozenPCALandscape
        """
        check_number("n_components", self.n_components, 1, integer=True)
        check_option("platform_axis", self.platform_axis, ["auto", True, False])
        table = self._read_training(X, cohorts, min_samples=2)
        values, cohorts = to_numbers(table.features), self._cohorts(table)
        used, groups = shared_columns(~np.isnan(values), cohorts)
        if all(len(rows) <= 1 for rows in groups):
            raise ValueError(
                f"Each of the {len(groups)} cohorts has 1 sample, so nothing varies "
                "within cohorts. Check the cohort labels, or use cohort=None."
            )
        values = values if len(used) == values.shape[1] else values[:, used]
        seed = draw_seed(self.random_state)
        model = fit_model(values, groups, self.n_components, self.platform_axis, seed)
        placed = Placed.of(model, values, table.whole.index, self.min_coverage)
        placement = placed.warn_of_thin().placement
        self._adopt(
            with_usual_residuals(model, placement, groups), used, cohorts.labels
        )
        self.reference_cohorts_: Array | None = cohorts.codes
        self.embedding_ = like_input(
            placement.coordinates, self._names_out, table.whole if is_frame(X) else X
        )
        return self

    def _adopt(self, model: Model, used: Array, cohorts: Array) -> None:
        """Take on a model, fitted or loaded, of the features at positions `used`."""
        self.model_, self.genes_ = model, self._features[used]
        k = model.readout.shape[1]
        self.n_components_, self.cohorts_ = k, cohorts
        self.platform_axis_ = model.n_biological < len(model.axes)
        components = np.zeros((k, len(self._features)))
        components[:, used] = model.readout.T @ model.axes * model.weights
        mean = np.full(len(self._features), np.nan)
        mean[used] = model.mean
        self.components_ = self.schema_.by_column(components, 0)
        self.mean_ = self.schema_.by_column(mean)
        self.explained_variance_ = model.component_variances
        self.explained_variance_ratio_ = self.explained_variance_ / (
            model.total_variance or 1.0
        )
        self._names_out = numbered("component_", k)

    def get_state(self) -> dict[str, Any]:
        """Get what `fit` learned, but for `embedding_`, as `save_landscape` stores it.

        Returns
        -------
        state : dict
            Numbers and names, and under "arrays" a dict of arrays.
        """
        check_is_fitted(self)
        names = {"cohorts": self.cohorts_, "genes": self.genes_}
        return self.schema_.get_state() | names | model_state(self.model_)

    @learns
    def set_state(self, state: dict[str, Any]) -> Self:
        """Take on a state in place of a fit. `embedding_` is then None.

        Parameters
        ----------
        state : dict
            As `get_state` gives it.

        Returns
        -------
        self : FrozenPCALandscape
        """
        self._set_schema(Schema.from_state(type(self).__name__, self.cohort, state))
        used = self.schema_.positions(state["genes"])
        self._adopt(
            model_from_state(state), used, np.fromiter(state["cohorts"], object)
        )
        self.embedding_ = self.reference_cohorts_ = None
        return self

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Place samples, and warn of those that fail `sample_quality`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)

        Returns
        -------
        coordinates : DataFrame or ndarray of shape (n_samples, n_components_)
            Posterior means given the observed genes.
        """
        return self._output(checked_coordinates(self, X), X)

    def fit_transform(self, X: TableOf[TableT], y: Any = None, **params: Any) -> TableT:
        """Build the landscape, and return `embedding_`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
        y : ignored
        **params
            The `cohorts` of `fit`.

        Returns
        -------
        coordinates : DataFrame or ndarray of shape (n_samples, n_components_)
        """
        return self._output(np.array(self.fit(X, y, **params).embedding_), X)

    def inverse_transform(self, X: TableOf[TableT]) -> TableT:
        """Give the expression profile of points on the landscape.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_components_)

        Returns
        -------
        profiles : DataFrame or ndarray of shape (n_samples, n_features)
        """
        check_is_fitted(self)
        frame = to_pandas(X)
        frame = align(frame, self._names_out, 1.0) if is_frame(X) else frame
        if frame.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {frame.shape[1]} columns, but the landscape has "
                f"{self.n_components_} components."
            )
        model, mean = self.model_, self.schema_.by_feature(self.mean_)
        profiles = np.tile(mean, (len(frame), 1))
        own = slice(model.n_biological)
        loadings = model.readout[own].T @ model.axes[own] / model.weights
        deviations = (to_numbers(frame) - model.origin) @ loadings
        profiles[:, ~np.isnan(mean)] += deviations
        return like_input(profiles, self._features, X)

    def uncertainty(self, X: TableLike, *, return_cov: bool = False) -> TableLike:
        """Say how far each sample might move if its missing genes were measured.

        It is zero for a complete sample, and does not cover measurement error.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
        return_cov : bool, default=False
            Whether to give covariances in place of standard deviations.

        Returns
        -------
        std : DataFrame or ndarray of shape (n_samples, n_components_)
            With `return_cov`, an ndarray with one more axis of components.
        """
        placed = place_table(self, X).warn_of_thin()
        covariances = self.model_.uncertainty(np.isnan(placed.values), placed.placement)
        if return_cov:
            return covariances
        return like_input(
            np.sqrt(np.einsum("ikk->ik", covariances)), self._names_out, X
        )

    def score_samples(self, X: TableLike) -> Array:
        """Say how well the landscape explains each sample.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)

        Returns
        -------
        log_likelihood : ndarray of shape (n_samples,)
            For each observed gene, so that samples with gaps can be compared.
        """
        return place_table(self, X).warn_of_thin().placement.log_likelihood

    def score(self, X: TableLike, y: Any = None) -> float:
        """Average `score_samples` over the samples that can be placed.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
        y : ignored

        Returns
        -------
        score : float
        """
        return float(np.nanmean(self.score_samples(X)))

    def kneighbors(
        self, X: TableLike, n_neighbors: int = 15, return_distance: bool = True
    ) -> Any:
        """Find the nearest training samples on the landscape.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
        n_neighbors : int, default=15
            It is lowered if there are fewer training samples.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_samples, n_neighbors)
            Nearest first. Only with `return_distance`.
        ids : ndarray of shape (n_samples, n_neighbors)
            Labels from the training table's index, or row numbers after an array.
        """
        distances, rows = nearest_patients(self, X, n_neighbors)
        ids = reference_patients(self).index.to_numpy()[rows]
        return (distances, ids) if return_distance else ids
