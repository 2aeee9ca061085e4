"""Base classes: how an estimator reads its table and labels its output."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .checks import check_number, examples, warn
from .cohorts import Cohorts, cohort_columns, cohort_level, find_cohorts
from .frames import is_frame, like_input, to_pandas
from .names import align, numbered
from .typing import Array, TableLike


@dataclass(frozen=True)
class Table:
    """A table as an estimator reads it: its features, and all of it."""

    features: pd.DataFrame
    whole: pd.DataFrame


class TableEstimator(BaseEstimator):
    """Remembers the columns of `fit`, and finds them again by name."""

    min_coverage: float

    @property
    def _cohort(self) -> Hashable:
        return getattr(self, "cohort", "auto")

    def _read_training(self, X: TableLike, min_samples: int = 1) -> Table:
        """Record the columns of `X`, and set its cohort columns aside."""
        check_number("min_coverage", self.min_coverage, 0, 1)
        whole = to_pandas(X)
        if len(whole) < min_samples:
            raise ValueError(
                f"X has {len(whole)} sample(s); {type(self).__name__} needs at least "
                f"{min_samples}. Samples go in rows."
            )
        if not is_frame(X):
            whole.columns = numbered("x", whole.shape[1])
        aside = cohort_columns(whole, self._cohort)
        features = whole.drop(columns=aside) if aside else whole
        if not features.shape[1]:
            raise ValueError(
                f"X has no features besides the cohort column {examples(whole.columns)}."
            )
        self._remember_columns(whole.columns, aside, is_frame(X))
        return Table(features, whole)

    def _remember_columns(
        self, columns: pd.Index, aside: list[Hashable], by_name: bool
    ) -> None:
        self._columns, self._cohort_columns, self._by_name = columns, aside, by_name
        self._features = columns.drop(aside) if aside else columns
        self.n_features_in_ = len(self._features)
        self.__dict__.pop("feature_names_in_", None)
        if self._by_name and self._features.inferred_type == "string":
            self.feature_names_in_ = self._features.to_numpy(dtype=object)

    def _as_fitted(self, X: TableLike) -> pd.DataFrame:
        """`X` as a frame. Where names cannot be matched, positions are."""
        check_is_fitted(self)
        whole = to_pandas(X)
        if self._by_name and is_frame(X):
            return whole
        name = type(self).__name__
        if whole.shape[1] != len(self._columns):
            raise ValueError(
                f"X has {whole.shape[1]} features, but {name} is expecting "
                f"{len(self._columns)} features as input."
            )
        if self._by_name:
            warn(
                f"X does not have valid feature names, but {name} was fitted with them."
            )
        elif is_frame(X):
            warn(f"X has feature names, but {name} was fitted without feature names.")
        whole = whole.copy(deep=False)
        whole.columns = self._columns
        return whole

    def _read(self, X: TableLike, wanted: pd.Index | None = None) -> Table:
        """The wanted features of `X`, by default all that `fit` saw."""
        whole = self._as_fitted(X)
        wanted = self._features if wanted is None else wanted
        return Table(align(whole, wanted, self.min_coverage), whole)

    def _cohorts(self, table: Table) -> Cohorts:
        return find_cohorts(table.whole, self._cohort, self._cohort_columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TableTransformer(TransformerMixin, TableEstimator):
    """Gives back the kind of table that it was given. `fit` sets `_names_out`."""

    _names_out: pd.Index

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_names_out")

    def _read_training(self, X: TableLike, min_samples: int = 1) -> Table:
        # A refit that fails must not leave new columns beside an old model.
        self.__dict__.pop("_names_out", None)
        return super()._read_training(X, min_samples)

    def _output(self, result: Array | pd.DataFrame, X: TableLike) -> TableLike:
        if self._cohort_columns and is_frame(X):
            whole, cohort = to_pandas(X), self._cohort
            name = self._cohort_columns[0]
            if name in whole.columns and cohort_level(whole, cohort) is None:
                warn(
                    f"{type(self).__name__} drops the cohort column {name!r}, so later "
                    "steps will pool the cohorts. Keep them in the index: "
                    f"X.set_index({name!r}, append=True)."
                )
        return like_input(result, self._names_out, X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Get the names of the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The input names. They must be those seen in `fit`, if it saw any.

        Returns
        -------
        feature_names_out : ndarray of objects
        """
        check_is_fitted(self)
        names = self._names_out.to_numpy(dtype=object, copy=True)
        if input_features is None:
            return names
        given = list(input_features)
        known = self._columns if len(given) == len(self._columns) else self._features
        if hasattr(self, "feature_names_in_") and given != known.tolist():
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(given) != len(known):
            raise ValueError(
                "input_features should have length equal to number of features "
                f"({len(known)}), got {len(given)}."
            )
        renamed = dict(zip(known, given, strict=True))
        return np.fromiter((renamed.get(name, name) for name in names), object)


class TableSelector(TableTransformer):
    """Passes on the features that are significant, with their dtypes."""

    alpha: float
    min_features: int
    max_features: int | None

    def _check_selection(self) -> None:
        check_number("alpha", self.alpha, 0, 1, strict=True)
        self._check_limits()

    def _check_limits(self) -> None:
        check_number("min_features", self.min_features, 1, integer=True)
        check_number(
            "max_features",
            self.max_features,
            self.min_features,
            integer=True,
            also=[None],
        )

    def _select(self, strength: Array, significant: Array) -> None:
        """Keep the significant features, or as many of the strongest as limits ask."""
        count = max(int(significant.sum()), self.min_features)
        order = np.lexsort((-strength, ~significant))[:count][: self.max_features]
        self._support = np.zeros(len(strength), bool)
        self._support[order] = True
        self._names_out = self._features[self._support]

    def get_support(self, indices: bool = False) -> Array:
        """Get the selected features.

        Parameters
        ----------
        indices : bool, default=False
            Whether to return positions rather than a mask.

        Returns
        -------
        support : ndarray
            A mask of shape (n_features_in_,), or its true positions.
        """
        check_is_fitted(self)
        return np.flatnonzero(self._support) if indices else self._support.copy()

    def transform(self, X: TableLike) -> TableLike:
        """Keep the selected features.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        X_selected : DataFrame or ndarray of shape (n_samples, n_selected)
        """
        check_is_fitted(self)
        if isinstance(X, np.ndarray) and not self._cohort_columns:
            return self._as_fitted(X).to_numpy()[:, self._support]
        return self._output(self._read(X, self._names_out).features.copy(), X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
