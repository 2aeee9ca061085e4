"""Reading `y` and `sample_weight`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .checks import examples
from .missing import distinct_values
from .survival import read_survival
from .typing import Array


def read_target(y: Any, n_samples: int) -> pd.Series:
    """`y` as a series with one value for each row of X."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(y, pd.Series | pd.Categorical):
        target = pd.Series(y)
    else:
        # numpy would turn the NaN in a list of strings into the text "nan".
        values = np.array(y, dtype=object) if isinstance(y, list) else y
        target = pd.Series(column_or_1d(values, warn=True))
    if len(target) != n_samples:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_samples} and "
            f"{len(target)}."
        )
    return target.infer_objects()


def read_survival_target(y: Any, n_samples: int) -> tuple[Array, Array]:
    """Times and events from two columns, or from scikit-survival's (event, time) records."""
    table = pd.DataFrame(y)
    if table.shape != (n_samples, 2):
        raise ValueError(
            f"A survival target needs {n_samples} rows of time and event; y has the "
            f"shape {table.shape}."
        )
    first, second = table.iloc[:, 0], table.iloc[:, 1]
    return read_survival(
        *((second, first) if first.dtype.kind == "b" else (first, second))
    )


def read_classes(y: Any, n_samples: int) -> tuple[Array, Array]:
    """The sorted classes, and each sample's position among them."""
    target = read_target(y, n_samples)
    unlabelled = np.flatnonzero(distinct_values(target)[0] < 0)
    if len(unlabelled):
        raise ValueError(
            f"Input y contains NaN or a missing marker in {len(unlabelled)} rows "
            f"({examples(target.iloc[unlabelled].unique())}, at positions "
            f"{examples(unlabelled)}). Leave those samples out."
        )
    labels = np.asarray(target)
    if labels.dtype.kind == "f":
        check_array(labels, ensure_2d=False, input_name="y")
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has only 1 class, {examples(classes)}; at least two are needed."
        )
    return classes, codes


def read_weights(sample_weight: Any, n_samples: int) -> Array:
    """`sample_weight` as non-negative floats, ones by default."""
    if sample_weight is None:
        return np.ones(n_samples)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; expected ({n_samples},)."
        )
    if weights.min() < 0 or not weights.any():
        raise ValueError(
            "sample_weight must not be negative, nor zero for every sample; it runs "
            f"from {weights.min()} to {weights.max()}."
        )
    return weights
