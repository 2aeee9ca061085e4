"""The landscape estimator."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, check_option, examples, warn
from .._core.cohorts import shared_columns
from .._core.estimator import TableTransformer
from .._core.frames import is_frame, like_input, to_pandas
from .._core.missing import to_numbers
from .._core.names import align, numbered
from .._core.parallel import draw_seed
from .._core.typing import Array, Seed, TableLike
from ._model import Model, Placement, fit_model

# Another chip or sequencer stays below this; shuffled gene names are above it.
_FAR_RESIDUAL = 7.0


class FrozenPCALandscape(TableTransformer):
    """Principal components of biology, frozen, on which single samples are placed.

    The axes come from variation within cohorts, so platforms do not become
    components. `transform` uses only a sample's own observed genes, and needs no
    cohort label. `cohort=None, platform_axis=False` is plain PCA.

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
        of genes; so is the part of the cohorts' offsets that is not case mix; and
        redundant genes get less weight. "auto" does so when the squared length of
        that profile exceeds the within-cohort variance, as it does for ranks and
        not for z-scores.
    min_coverage : float, default=0.5
        The least share of the landscape's genes that must be there. A table with
        fewer columns is an error. A sample with fewer values comes out as NaN,
        with a warning.
    random_state : int, RandomState or None, default=None
        Seeds the randomised SVD that is used above 1,500 samples and genes.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features_in_)
        A complete sample lies at `(x - mean_) @ components_.T`. They are zero for
        genes that some training cohort lacks, and orthonormal without a platform axis.
    explained_variance_ : ndarray of shape (n_components_,)
    explained_variance_ratio_ : ndarray of shape (n_components_,)
        Shares of the weighted within-cohort variance.
    mean_ : ndarray of shape (n_features_in_,)
        The average of the cohorts' mean profiles; NaN for genes that are not used.
    embedding_ : DataFrame or ndarray of shape (n_samples, n_components_)
        The training samples' coordinates. None if loaded from a file without them.
    n_components_ : int
    platform_axis_ : bool
    cohorts_ : ndarray of shape (n_cohorts,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skhetero import FrozenPCALandscape, HousekeepingRankNormalizer
    >>> from skhetero.datasets import load_breast_cohorts
    >>> X = load_breast_cohorts().data
    >>> landscape = make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape(2))
    >>> landscape.fit(X[1:]).transform(X[:1]).shape
    (1, 2)
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        cohort: Hashable = "auto",
        platform_axis: bool | str = "auto",
        min_coverage: float = 0.5,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.cohort = cohort
        self.platform_axis = platform_axis
        self.min_coverage = min_coverage
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Build the landscape on the genes that all cohorts share.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
            Normalised expression, with gaps.
        y : ignored

        Returns
        -------
        self : FrozenPCALandscape
        """
        check_number("n_components", self.n_components, 1, integer=True)
        check_option("platform_axis", self.platform_axis, ["auto", True, False])
        table = self._read_training(X, min_samples=2)
        values, cohorts = to_numbers(table.features), self._cohorts(table)
        used, groups = shared_columns(~np.isnan(values), cohorts)
        if all(len(rows) == 1 for rows in groups):
            raise ValueError(
                f"Each of the {len(groups)} cohorts has 1 sample, so nothing varies "
                "within cohorts. Check the cohort labels, or use cohort=None."
            )
        values = values if len(used) == values.shape[1] else values[:, used]
        seed = draw_seed(self.random_state)
        model, variance = fit_model(
            values, groups, self.n_components, self.platform_axis, seed
        )
        self._adopt(model, used, variance, cohorts.labels)
        placement = self._place(values, table.whole.index)
        residuals = placement.mean_square_residual
        residuals = residuals[~np.isnan(residuals)]
        self._usual_residual = max(
            float(np.median(residuals)) if len(residuals) else 0.0, model.noise
        )
        self.embedding_ = like_input(
            placement.coordinates, self._names_out, table.whole if is_frame(X) else X
        )
        return self

    def _adopt(
        self, model: Model, used: Array, variance: float, cohorts: Array
    ) -> None:
        """Take on a model, fitted or loaded, of the features at positions `used`."""
        self._model, self._genes, self._variance = model, self._features[used], variance
        k = model.readout.shape[1]
        self.n_components_, self.cohorts_ = k, cohorts
        self.platform_axis_ = model.has_platform_axis
        self.components_ = np.zeros((k, self.n_features_in_))
        self.components_[:, used] = model.readout.T @ model.axes * model.weights
        self.mean_ = np.full(self.n_features_in_, np.nan)
        self.mean_[used] = model.mean
        self.explained_variance_ = model.variances[:k]
        self.explained_variance_ratio_ = model.variances[:k] / (variance or 1.0)
        self._names_out = numbered("component_", k)

    def _reference(self) -> pd.DataFrame:
        """The training samples' coordinates, by id."""
        check_is_fitted(self)
        if self.embedding_ is None:
            raise ValueError(
                "This landscape was saved without its reference patients. Save it with "
                "include_reference=True."
            )
        return to_pandas(self.embedding_).set_axis(self._names_out, axis=1)

    def _place(self, values: Array, ids: pd.Index) -> Placement:
        placement = self._model.place(values)
        thin = (placement.coverage < self.min_coverage) | (placement.coverage == 0)
        if thin.any():
            warn(
                f"{thin.sum()} sample(s) have less than min_coverage={self.min_coverage} "
                f"of the landscape's genes, and come out as NaN: {examples(ids[thin])}."
            )
            for array in vars(placement).values():
                array[thin] = np.nan
        return placement

    def _place_table(self, X: TableLike) -> tuple[Placement, pd.Index]:
        check_is_fitted(self)
        features = self._read(X, self._genes).features
        return self._place(to_numbers(features), features.index), features.index

    def _coordinates(self, X: TableLike) -> Array:
        placement, ids = self._place_table(X)
        ratio = placement.mean_square_residual / self._usual_residual
        far = ratio > _FAR_RESIDUAL
        # With few genes to spare, one sample's residual is too erratic to judge.
        if far.any() and len(self._genes) - len(self._model.axes) >= 10:
            warn(
                f"{far.sum()} sample(s) lie far off the landscape, with residuals up to "
                f"{ratio[far].max():.0f} times the training ones: {examples(ids[far])}. "
                "Check their gene names, normalisation and platform."
            )
        return placement.coordinates

    def transform(self, X: TableLike) -> TableLike:
        """Place samples, and warn of those that the landscape does not explain.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)

        Returns
        -------
        coordinates : DataFrame or ndarray of shape (n_samples, n_components_)
            Posterior means given the observed genes.
        """
        return self._output(self._coordinates(X), X)

    def fit_transform(self, X: TableLike, y: Any = None) -> TableLike:
        """Build the landscape, and return `embedding_`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
        y : ignored

        Returns
        -------
        coordinates : DataFrame or ndarray of shape (n_samples, n_components_)
        """
        return self._output(np.array(self.fit(X).embedding_), X)

    def inverse_transform(self, X: TableLike) -> TableLike:
        """Give the expression profile of points on the landscape.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_components_)

        Returns
        -------
        profiles : DataFrame or ndarray of shape (n_samples, n_features_in_)
        """
        check_is_fitted(self)
        frame = to_pandas(X)
        frame = align(frame, self._names_out, 1.0) if is_frame(X) else frame
        if frame.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {frame.shape[1]} columns, but the landscape has "
                f"{self.n_components_} components."
            )
        model, profiles = self._model, np.tile(self.mean_, (len(frame), 1))
        deviations = (
            to_numbers(frame) @ model.axes[: self.n_components_] / model.weights
        )
        profiles[:, ~np.isnan(self.mean_)] += deviations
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
        check_is_fitted(self)
        features = self._read(X, self._genes).features
        values = to_numbers(features)
        # A sample that fits the landscape worse also has less predictable gaps.
        misfit = (
            self._place(values, features.index).mean_square_residual / self._model.noise
        )
        covariances = self._model.covariances(np.isnan(values))
        covariances *= np.maximum(misfit, 1)[:, None, None]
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
        return self._place_table(X)[0].log_likelihood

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
        distances, rows = self._nearest(X, n_neighbors)
        ids = self._reference().index.to_numpy()[rows]
        return (distances, ids) if return_distance else ids

    def _nearest(self, X: TableLike, n_neighbors: int) -> tuple[Array, Array]:
        from sklearn.neighbors import NearestNeighbors

        check_number("n_neighbors", n_neighbors, 1, integer=True)
        coordinates = self._coordinates(X)
        unplaced = np.flatnonzero(np.isnan(coordinates[:, 0]))
        if len(unplaced):
            raise ValueError(
                f"The samples at positions {examples(unplaced)} have too few genes to "
                "be placed, and so no neighbours. Leave them out."
            )
        reference = self._reference().to_numpy()
        placed = np.flatnonzero(~np.isnan(reference[:, 0]))
        search = NearestNeighbors(n_neighbors=min(n_neighbors, len(placed)))
        distances, rows = search.fit(reference[placed]).kneighbors(coordinates)
        return distances, placed[rows]
