"""Folds that hold out one cohort each."""

from collections.abc import Hashable, Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import indexable

from .._core.checks import examples, warn
from .._core.cohorts import Cohorts, cohort_columns, find_cohorts, given_cohorts
from .._core.frames import is_frame, to_pandas
from .._core.row_order import check_row_order
from .._core.typing import Array, TableLike


def table_cohorts(X: TableLike, cohort: Hashable) -> Cohorts | None:
    """The cohorts that `X` carries, if any."""
    if X is None or (cohort in ("auto", None) and not is_frame(X)):
        return None
    frame = to_pandas(X, cohort=cohort)
    cohorts = find_cohorts(frame, cohort, cohort_columns(frame, cohort))
    return None if cohorts.source is None else cohorts


def check_several(cohorts: Cohorts | None, argument: str) -> Cohorts:
    """Raise unless there are two cohorts. `argument` is the way to give them beside X."""
    if cohorts is None:
        raise ValueError(
            "Leaving one cohort out needs at least two cohorts, and X names none. Put "
            "them in an index level or column called 'cohort', as merge_cohorts does; "
            f"pick another with cohort=; or pass {argument}=. In a Pipeline, earlier "
            "steps must hand on DataFrames."
        )
    if len(labels := _labels(cohorts)) < 2:
        raise ValueError(
            "Leaving one cohort out needs at least two cohorts; got "
            f"{examples(labels) or 'no label'}. Within one cohort, use a splitter such as "
            "StratifiedKFold. An inner loop has one cohort fewer than the outer."
        )
    return cohorts


def _labels(cohorts: Cohorts) -> list[Any]:
    return [label for label in cohorts.labels if label is not None]


def cohort_folds(cohorts: Cohorts) -> list[tuple[Array, Array]]:
    """Training and test rows for each cohort that has a label."""
    codes, n_labelled = cohorts.codes, len(_labels(cohorts))
    # The label None comes last.
    has_label = codes < n_labelled
    if not has_label.all():
        warn(
            f"{np.count_nonzero(~has_label)} of {len(codes)} rows have no cohort. They "
            "may belong to the one that is held out, so they are neither trained on nor "
            "tested. Give them a label to use them."
        )
    return [
        (np.flatnonzero(has_label & (codes != k)), np.flatnonzero(codes == k))
        for k in range(n_labelled)
    ]


class LeaveOneCohortOut(BaseCrossValidator):
    """Hold out each cohort in turn. The cohorts are read from the table.

    Folds come in the sorted order of the labels. A row without a cohort may belong to
    any, so it is in no training set and no test set, with a warning.

    Parameters
    ----------
    cohort : "auto", name or position, default="auto"
        The index level or column that holds the cohorts.

    See Also
    --------
    cross_validate_cohorts : Scores for each cohort, with intervals and a summary.

    Examples
    --------
    >>> from skhetero.datasets import load_rotterdam_gbsg
    >>> from skhetero.model_selection import LeaveOneCohortOut
    >>> X = load_rotterdam_gbsg().data
    >>> [(len(train), len(test)) for train, test in LeaveOneCohortOut().split(X)]
    [(2982, 686), (686, 2982)]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, cohort: Hashable = "auto") -> None:
        self.cohort = cohort

    def split(
        self, X: TableLike, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """Generate the rows of each training set and test set.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), default=None
            Only checked to be in the order of `X`.
        groups : array-like of shape (n_samples,), default=None
            The cohorts, if `X` has none, as an array has not.

        Yields
        ------
        train, test : ndarray
            Row positions.
        """
        indexable(X, y, groups)
        check_row_order(X, y=y)
        cohorts = self._cohorts(X, groups)
        if groups is not None and cohorts.source is not None:
            given = given_cohorts(groups, X, len(groups))
            pairs = np.unique(given.codes * len(cohorts.labels) + cohorts.codes)
            if not len(pairs) == len(given.labels) == len(cohorts.labels):
                warn(
                    f"LeaveOneCohortOut splits by {cohorts.source!r}, and ignores groups, "
                    "which differ from it. To split by groups, use LeaveOneGroupOut."
                )
        yield from cohort_folds(cohorts)

    def get_n_splits(
        self, X: TableLike = None, y: Any = None, groups: Any = None
    ) -> int:
        """Count the cohorts.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features), default=None
        y : ignored
        groups : array-like of shape (n_samples,), default=None
            The cohorts, if `X` has none.

        Returns
        -------
        n_splits : int
        """
        return len(_labels(self._cohorts(X, groups)))

    def _cohorts(self, X: TableLike, groups: Any) -> Cohorts:
        cohorts = table_cohorts(X, self.cohort)
        if cohorts is None and groups is not None:
            cohorts = given_cohorts(groups, X, len(groups))
        return check_several(cohorts, "groups")
