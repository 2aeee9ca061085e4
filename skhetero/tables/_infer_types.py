"""A table of what the estimators will make of each column."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._core.cohorts import cohort_columns, find_cohorts
from .._core.feature_types import encode, infer_types
from .._core.frames import to_pandas
from .._core.kinds import Kind
from .._core.missing import distinct_values
from .._core.typing import TableLike


def infer_feature_types(
    X: TableLike,
    *,
    feature_types: Mapping[Any, Any] | None = None,
    cohort: Hashable = "auto",
) -> pd.DataFrame:
    """Show each column's type as the estimators will see it, and who has it.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_features)
    feature_types : dict, default=None
        Overrides, as in `BUFAMAssociator`.
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts.

    Returns
    -------
    types : DataFrame
        Indexed by feature: `type`, `levels` (from low to high), `reason`, `n` (the
        number of measured values) and, if there are cohorts, `n_<cohort>` for each.

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero.tables import infer_feature_types
    >>> X = pd.DataFrame({"t": ["T2", "TX", "T1c", "Tis"], "er": ["+", "-", "+", "?"]})
    >>> infer_feature_types(X)[["type", "levels", "n"]]  # doctest: +NORMALIZE_WHITESPACE
                type          levels  n
    feature
    t        ordinal  [Tis, T1c, T2]  3
    er        binary          [-, +]  3
    """
    whole = to_pandas(X, cohort=cohort)
    aside = cohort_columns(whole, cohort)
    features, cohorts = whole.drop(columns=aside), find_cohorts(whole, cohort, aside)
    types = infer_types(features, feature_types, whole.columns)
    observed = ~np.isnan(encode(features, types))
    for position, feature in enumerate(types):
        if feature.kind == Kind.identifier:
            observed[:, position] = distinct_values(features.iloc[:, position])[0] >= 0
    columns = {
        "type": [feature.kind.name for feature in types],
        "levels": [list(feature.levels) for feature in types],
        "reason": [
            t.reason + "".join(f"; {level} is not assessed" for level in t.unassessed)
            for t in types
        ],
        "n": observed.sum(axis=0),
    }
    if cohorts.labels[0] is not None:
        for label, rows in zip(cohorts.labels, cohorts.rows(), strict=True):
            columns[f"n_{label}"] = observed[rows].sum(axis=0)
    return pd.DataFrame(columns, features.columns.rename("feature"))
