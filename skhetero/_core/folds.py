"""The folds of an estimator's inner cross-validation."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .checks import check_number
from .typing import Array

Folds = list[tuple[Array, Array]]


def make_folds(cv: Any, table: pd.DataFrame, codes: Array, groups: Any = None) -> Folds:
    """Training and test rows from a splitter, a list of splits, or a number of folds.

    A number gives stratified folds that keep any `groups` whole, and is lowered for
    a tiny table. A class may have fewer samples than there are folds.
    """
    from sklearn.model_selection import GroupKFold, check_cv

    if groups is not None and len(groups) != len(codes):
        raise ValueError(f"groups has {len(groups)} labels for {len(codes)} samples.")
    if not isinstance(cv, Integral):
        if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
            raise TypeError(
                f"cv must be a number of folds, a splitter or a list of splits; got {cv!r}."
            )
        rows = np.arange(len(codes))
        splits = check_cv(cv).split(table, codes, groups)
        return [
            (np.unique(rows[train]), np.unique(rows[test])) for train, test in splits
        ]
    check_number("cv", cv, 2, integer=True)
    if groups is not None:
        labels, names = pd.factorize(np.asarray(groups), use_na_sentinel=False)
        if len(names) < 2:
            raise ValueError("groups has one label, so no group can be held out.")
        return list(GroupKFold(min(cv, len(names))).split(codes, groups=labels))
    # Dealing each class out in turn stratifies, and spreads a sorted table over the folds.
    fold = np.argsort(np.argsort(codes, kind="stable")) % int(cv)
    return [
        (np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)
    ]
