"""Base classes: how an estimator reads its table and labels its output."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .checks import check_number, warn
from .cohorts import Cohorts, cohort_level
from .frames import is_frame, like_input, output_container, to_pandas
from .options import check_literals
from .persistence import PlainStateMixin
from .schema import Schema, Table
from .typing import Array, TableLike, TableOf, TableT

Method = TypeVar("Method", bound=Callable[..., Any])


def learns(method: Method) -> Method:
    """Mark the method that takes an estimator from unfitted to fitted."""

    @wraps(method)
    def learn(self: "TableEstimator", *args: Any, **kwargs: Any) -> Any:
        self._forget()
        check_literals(self)
        before = set(vars(self))
        try:
            result = method(self, *args, **kwargs)
        except BaseException:
            # Half a model must not pass for one, nor outlive the next fit.
            self._learned = sorted(vars(self).keys() - before)
            self._forget()
            raise
        self._learned = sorted(vars(self).keys() - before)
        return result

    return cast(Method, learn)


class TableEstimator(PlainStateMixin, BaseEstimator):
    """Remembers the columns of `fit`, and finds them again by name."""

    min_coverage: float
    # The attributes that the last fit set. It exists only while there is a whole fit.
    _learned: list[str]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_learned")

    def _forget(self) -> None:
        for name in self.__dict__.pop("_learned", ()):
            self.__dict__.pop(name, None)

    @property
    def _cohort(self) -> Hashable:
        return getattr(self, "cohort", "auto")

    @property
    def _features(self) -> pd.Index:
        return self.schema_.features

    def _read_training(self, X: TableLike, min_samples: int = 1) -> Table:
        """Record the columns of `X`, and set its cohort columns aside."""
        check_number("min_coverage", self.min_coverage, 0, 1)
        schema, table = Schema.learn(type(self).__name__, X, self._cohort, min_samples)
        self._set_schema(schema)
        return table

    def _set_schema(self, schema: Schema) -> None:
        self.schema_, self.n_features_in_ = schema, len(schema.features)
        if schema.by_name and schema.features.inferred_type == "string":
            self.feature_names_in_ = schema.features.to_numpy(dtype=object)

    def _as_fitted(self, X: TableLike) -> pd.DataFrame:
        check_is_fitted(self)
        return self.schema_.match(X)

    def _read(self, X: TableLike, wanted: pd.Index | None = None) -> Table:
        """The wanted features of `X`, by default all that `fit` saw."""
        check_is_fitted(self)
        wanted = self._features if wanted is None else wanted
        return self.schema_.read(X, wanted, self.min_coverage)

    def _cohorts(self, table: Table) -> Cohorts:
        return self.schema_.cohorts(table.whole)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


class TableTransformer(TransformerMixin, TableEstimator):
    """Gives back the kind of table that it was given. `fit` sets `_names_out`."""

    _names_out: pd.Index

    if TYPE_CHECKING:

        def fit_transform(self, X: TableOf[TableT], y: Any = None) -> TableT: ...

    def _output(self, result: Array | pd.DataFrame, X: TableLike) -> TableLike:
        if self.schema_.cohort_columns and is_frame(X):
            whole, cohort = to_pandas(X), self._cohort
            name = self.schema_.cohort_columns[0]
            if name in whole.columns and cohort_level(whole, cohort) is None:
                warn(
                    f"{type(self).__name__} drops the cohort column {name!r}, so later "
                    "steps will pool the cohorts. Keep them in the index: "
                    f"X.set_index({name!r}, append=True)."
                )
        return like_input(
            result,
            self._names_out,
            X,
            cohort=self._cohort,
            container=output_container(self),
            by_name=self.schema_.by_name,
        )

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
        known = (
            self.schema_.columns
            if len(given) == len(self.schema_.columns)
            else self._features
        )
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

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Keep the selected features.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        X_selected : DataFrame or ndarray of shape (n_samples, n_selected)
        """
        check_is_fitted(self)
        is_matrix = isinstance(X, np.ndarray) or issparse(X)
        if is_matrix and not self.schema_.cohort_columns:
            return self._as_fitted(X).to_numpy()[:, self._support]
        return self._output(self._read(X, self._names_out).features.copy(), X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
