"""Imputation by ridge regression on the rest of a sample."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core.checks import check_memory, check_number, warn
from .._core.estimator import TableTransformer, learns
from .._core.missing import to_numbers
from .._core.typing import Array, TableLike, TableOf, TableT
from ._regularized_em import RIDGES, conditional_means, fit_gaussian, gcv_scores


class RegularizedEMImputer(TableTransformer):
    """Fill each gap by a ridge regression on the values that its sample has.

    This is regularized EM (Schneider 2001), with one ridge for the whole table and a
    diagonal residual covariance. It suits tables with more columns than rows as well
    as tall ones. Take logs of intensities first. It assumes gaps at random: where
    missing means low, as in proteomics, keep presence indicators beside its output.

    Observed values pass unchanged, and no NaN is left. A row with no value gets `mean_`.
    So do the gaps of a column that was constant or empty in `fit`.

    Parameters
    ----------
    ridge : float or "gcv", default="gcv"
        What is added to the diagonal of the correlation matrix, at least 1e-4. "gcv"
        chooses from 1e-4 to 1e3 by generalised cross-validation.
    tol : float, default=1e-3
        Stop when the imputed values are this close to their regressions: a root mean
        square, in standard deviations.
    max_iter : int, default=1000
    min_coverage : float, default=0.5
        The least share of the columns that a later table must have. The rest are imputed.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features_in_,)
        The estimated means. An empty column has the median of the others.
    empty_features_ : Index
        The columns that had no value in `fit`.
    ridge_ : float
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import RegularizedEMImputer
    >>> X = [[1, 10], [2, 20], [3, 30], [4, 40], [5, 50]]
    >>> RegularizedEMImputer().fit(X).transform([[4.5, None], [None, None]]).round(1)
    array([[ 4.5, 45. ],
           [ 3. , 30. ]])
    """

    def __init__(
        self,
        *,
        ridge: float | Literal["gcv"] = "gcv",
        tol: float = 1e-3,
        max_iter: int = 1000,
        min_coverage: float = 0.5,
    ) -> None:
        self.ridge = ridge
        self.tol = tol
        self.max_iter = max_iter
        self.min_coverage = min_coverage

    @learns
    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Estimate the means and the covariance.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self : RegularizedEMImputer
        """
        check_number("ridge", self.ridge, 1e-4, also=["gcv"])
        check_number("tol", self.tol, 0, strict=True)
        check_number("max_iter", self.max_iter, 1, integer=True)
        values = to_numbers(self._read_training(X).features)
        check_memory(
            8 * (8 * values.size + 24 * int(np.isnan(values).sum())),
            f"Imputing {values.shape[0]:,} x {values.shape[1]:,} values",
            "Select features first, or fit on fewer samples.",
        )
        values = values.astype(np.float64, copy=False)
        lowest = np.fmin.reduce(values)
        self._varies, empty = np.fmax.reduce(values) > lowest, np.isnan(lowest)
        self._means, self.empty_features_ = lowest, self._features[empty]
        self.ridge_, self.n_iter_ = np.nan, 1
        if self._varies.any():
            self._means[self._varies] = self._fit_varying(values[:, self._varies])
        self._means[empty] = 0 if empty.all() else np.median(self._means[~empty])
        self.mean_ = self.schema_.by_column(self._means)
        self._names_out = self._features
        return self

    def _fit_varying(self, values: Array) -> Array:
        """Fit the model, and return its means."""
        # A row with no value says nothing, and would only strengthen the ridge.
        values = np.ascontiguousarray(values[~np.isnan(values).all(axis=1)])
        observed = ~np.isnan(values)
        self._centre = values.mean(axis=0, where=observed)
        values = np.where(observed, values - self._centre, 0)
        # Unlike a sum of squares, hypot neither overflows nor underflows.
        self._scale = np.hypot.reduce(values) / np.sqrt(observed.sum(axis=0))
        values /= self._scale
        if self.ridge == "gcv":
            self.ridge_ = float(RIDGES[gcv_scores(values, observed).argmin()])
        else:
            self.ridge_ = float(self.ridge)
        self._model, self.n_iter_, converged = fit_gaussian(
            values, observed, self.ridge_, self.tol, self.max_iter
        )
        if not converged:
            warn(
                f"RegularizedEMImputer did not converge in {self.max_iter} iterations. "
                "Raise max_iter, tol or ridge.",
                ConvergenceWarning,
            )
        return self._centre + self._scale * self._model.mean

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Fill the gaps.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        X_filled : DataFrame or ndarray of shape (n_samples, n_features)
        """
        values = to_numbers(self._read(X).features)
        filled = np.tile(self._means, (len(values), 1))
        if self._varies.any():
            standard = (values[:, self._varies] - self._centre) / self._scale
            standard = conditional_means(self._model, standard)
            filled[:, self._varies] = self._centre + self._scale * standard
        return self._output(np.where(np.isnan(values), filled, values), X)
