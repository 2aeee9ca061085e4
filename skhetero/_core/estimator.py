"""Base classes: how an estimator reads its table and labels its output."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import wraps
from numbers import Integral
from typing import Any, ClassVar, Literal, TypeVar, cast

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .checks import check_number, warn
from .cohorts import (
    Cohorts,
    CohortWarning,
    given_cohorts,
    index_with_cohorts,
    warn_if_nameless,
    with_level,
)
from .folds import Folds, make_folds
from .frames import is_frame, like_input, output_container, row_index, to_pandas
from .index_levels import repeated_patients
from .options import check_literals
from .persistence import PlainStateMixin
from .ranges import TrainingRanges
from .row_order import check_row_order
from .schema import Schema, Table
from .typing import Array, TableLike, TableOf, TableT
from .views import find_views

Method = TypeVar("Method", bound=Callable[..., Any])

_ROUTED_METHODS = (
    *("fit", "partial_fit", "transform", "score"),
    *("predict", "predict_proba", "decision_function"),
)
_BY_ROW = ("y", "groups", "sample_weight")


def learns(method: Method) -> Method:
    """Mark the method that takes an estimator from unfitted to fitted."""
    names = list(inspect.signature(method).parameters)[1:]

    @wraps(method)
    def learn(self: "TableEstimator", *args: Any, **kwargs: Any) -> Any:
        self._forget()
        check_literals(self)
        given = dict(zip(names, args, strict=False)) | kwargs
        # Even a y that this step ignores, since a later one of scikit-learn's will not.
        check_row_order(given.get("X"), **{name: given.get(name) for name in _BY_ROW})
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

    min_coverage: Any
    schema_: Schema
    # The attributes that the last fit set. It exists only while there is a whole fit.
    _learned: list[str]
    # Whether a later table that is mostly empty columns gets an error, or a warning.
    _refuses_empty_columns: ClassVar[bool] = True
    # Whether min_coverage may be "auto", which lets a small panel of the columns through.
    _takes_panels: ClassVar[bool] = False
    # What is compared, in a later table, with the training scale.
    _minds_scale_of: ClassVar[Literal["all", "seen cohorts", "selection", "none"]] = (
        "all"
    )

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Request `cohorts` and `groups` for every method that takes them."""
        for method in _ROUTED_METHODS:
            if inspect.isfunction(function := getattr(cls, method, None)):
                taken = inspect.signature(function).parameters
                if wanted := {
                    key: True for key in ("cohorts", "groups") if key in taken
                }:
                    setattr(cls, f"_{cls.__name__}__metadata_request__{method}", wanted)
        super().__init_subclass__(**kwargs)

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

    def _declared_levels(self) -> tuple[Any, ...]:
        """The index levels to which parameters give a role other than the cohort's."""
        return ()

    def _minds_lost_cohorts(self) -> bool:
        """Whether pooling would give false findings, which no validation would show."""
        return not isinstance(self, ClassifierMixin)

    def _given_cohorts(self, table: Table, X: TableLike, cohorts: Any) -> Table:
        if cohorts is None or self._cohort is None:
            return table
        return replace(table, cohorts=given_cohorts(cohorts, X, len(table.whole)))

    def _read_training(
        self, X: TableLike, cohorts: Any = None, min_samples: int = 1
    ) -> Table:
        """Record the columns of `X`, and set its cohort columns aside."""
        also = ["auto"] if self._takes_panels else []
        check_number("min_coverage", self.min_coverage, 0, 1, also=also)
        name = type(self).__name__
        schema, table = Schema.learn(name, X, self._cohort, min_samples)
        if hasattr(self, "cohort"):
            if self._minds_lost_cohorts():
                warn_if_nameless(name, X, self._cohort, cohorts)
            levels = (
                own for own in self._declared_levels() if isinstance(own, Hashable)
            )
            schema = replace(schema, declared=tuple(levels))
            table = self._given_cohorts(table, X, cohorts)
            found = table.cohorts or schema.cohorts(table.whole)
            schema = replace(
                schema, cohort_labels=tuple(found.labels), cohort_source=found.source
            )
            table = replace(table, cohorts=found)
        self._set_schema(schema)
        if self._minds_scale_of in ("all", "seen cohorts"):
            self._learn_scale(table.features)
        return table

    def _learn_scale(self, features: pd.DataFrame) -> None:
        views = find_views(features.columns, features.columns, "auto")
        self.schema_ = replace(self.schema_, ranges=TrainingRanges.of(features, views))

    def _set_schema(self, schema: Schema) -> None:
        self.schema_, self.n_features_in_ = schema, len(schema.columns)
        if schema.by_name and schema.columns.inferred_type == "string":
            self.feature_names_in_ = schema.columns.to_numpy(dtype=object)

    def _as_fitted(self, X: TableLike) -> pd.DataFrame:
        check_is_fitted(self)
        return self.schema_.match(X)

    def _read(
        self, X: TableLike, wanted: pd.Index | None = None, cohorts: Any = None
    ) -> Table:
        """The wanted features of `X`, by default all that `fit` saw."""
        check_is_fitted(self)
        wanted = self._features if wanted is None else wanted
        table = self.schema_.read(X, wanted, self.min_coverage)
        table = self._given_cohorts(table, X, cohorts)
        self._check_new(table)
        return table

    def _check_new(self, table: Table) -> None:
        """Object to new samples that are unlike the training ones."""
        schema, features = self.schema_, table.features
        if schema.gaps is not None:
            refuse = self._refuses_empty_columns
            schema.gaps.check(features, self.min_coverage, refuse=refuse)
        if self._minds_scale_of == "seen cohorts":
            seen = self._cohorts(table).positions_in(schema.cohort_labels) >= 0
            features = features if seen.all() else features[seen]
        if schema.ranges is not None:
            schema.ranges.check(features)

    def _cohorts(self, table: Table) -> Cohorts:
        strict = hasattr(self, "cohort")
        return table.cohorts or self.schema_.cohorts(table.whole, strict)

    def _patients(self, table: Table) -> Array | None:
        """Each row's patient, if some have several rows."""
        cohorts = table.cohorts or self.schema_.cohorts(table.whole)
        return repeated_patients(table.whole.index, cohorts.codes)

    def _labelled(self, table: Table) -> pd.DataFrame:
        """The whole table, with its cohorts where a splitter or inner step finds them."""
        cohorts = self._cohorts(table)
        if cohorts.labels.tolist() == [None]:
            return table.whole
        index = with_level(table.whole.index, cohorts.labels[cohorts.codes])
        labelled = table.whole.copy(deep=False)
        labelled.index = index
        return labelled

    def _inner_folds(self, cv: Any, table: Table, codes: Array, groups: Any) -> Folds:
        """As `make_folds`. A number of folds keeps each patient's rows together."""
        if not isinstance(cv, Integral):
            return make_folds(cv, self._labelled(table), codes, groups)
        groups = self._patients(table) if groups is None else groups
        return make_folds(cv, table.whole, codes, groups)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


class TableTransformer(TransformerMixin, TableEstimator):
    """Gives back the kind of table that it was given. `fit` sets `_names_out`."""

    _names_out: pd.Index

    def fit_transform(self, X: TableOf[TableT], y: Any = None, **params: Any) -> TableT:
        """Fit, and transform the same table.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), default=None
        **params
            The further arguments of `fit`, such as `cohorts`.

        Returns
        -------
        X_new : DataFrame or ndarray
        """
        self.fit(X, y, **params)
        taken = inspect.signature(self.transform).parameters
        return self.transform(X, **{key: params[key] for key in params if key in taken})

    def _output(self, result: Array | pd.DataFrame, X: TableLike) -> TableLike:
        """`result` as the kind of table that `X` is. A cohort column joins its index."""
        schema, container, index = self.schema_, output_container(self), None
        if schema.cohort_columns and is_frame(X):
            whole = to_pandas(X)
            index = index_with_cohorts(whole, schema.cohort, schema.cohort_columns)
        if index is not None:
            # So it gives pandas even for Polars, which has no index to carry them in.
            X = pd.DataFrame(index=index)
            result = (
                result.set_axis(index) if isinstance(result, pd.DataFrame) else result
            )
        if container == "polars":
            self._warn_of_losing(row_index(X, schema.cohort))
        return like_input(
            result,
            self._names_out,
            X,
            cohort=schema.cohort,
            container=container,
            by_name=schema.by_name,
        )

    def _warn_of_losing(self, index: pd.Index | None) -> None:
        if (
            self.schema_.cohorts(pd.DataFrame(index=index), strict=False).source
            is not None
        ):
            warn(
                f"{type(self).__name__} is set to give Polars frames, which cannot carry "
                "the cohorts, so later steps will pool them. Use skhetero.make_pipeline, "
                "or take the cohorts out of X and pass them as cohorts=.",
                CohortWarning,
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
        given, known = list(input_features), self.schema_.columns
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
    _minds_scale_of = "selection"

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

    def _select(self, table: Table, strength: Array, significant: Array) -> None:
        """Keep the significant features, or as many of the strongest as limits ask."""
        count = max(int(significant.sum()), self.min_features)
        order = np.lexsort((-strength, ~significant))[:count][: self.max_features]
        self._support = np.zeros(len(strength), bool)
        self._support[order] = True
        self._names_out = self._features[self._support]
        self._learn_scale(table.features.loc[:, self._support])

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
        support = self.schema_.by_column(self._support, False)
        return np.flatnonzero(support) if indices else support.copy()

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
            selected = self._as_fitted(X).to_numpy()[:, self._support]
            frame = pd.DataFrame(selected, columns=self._names_out, copy=False)
            self._check_new(Table(frame, frame))
            return selected
        return self._output(self._read(X, self._names_out).features.copy(), X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
