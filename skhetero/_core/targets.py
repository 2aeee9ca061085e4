"""Reading `y` and `sample_weight`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .checks import examples
from .feature_types import MAX_CODED_CLASSES
from .frames import is_frame, to_pandas
from .levels import as_flag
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


def is_survival(y: Any) -> bool:
    """Whether `y` is two columns, or scikit-survival's records."""
    if getattr(getattr(y, "dtype", None), "names", None):
        return True
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] == 2


def _holds_flags(column: pd.Series) -> bool:
    return all(as_flag(value) in (0, 1) for value in distinct_values(column)[1])


def read_survival_target(y: Any, n_samples: int) -> tuple[Array, Array]:
    """Times and events from two columns in either order, or scikit-survival's records."""
    table = to_pandas(y, what="y") if is_frame(y) else pd.DataFrame(y)
    if table.shape != (n_samples, 2):
        raise ValueError(
            f"A survival target needs {n_samples} rows of time and event; y has the "
            f"shape {table.shape}."
        )
    first, second = table.iloc[:, 0], table.iloc[:, 1]
    if first.dtype.kind == "b" or (_holds_flags(first) and not _holds_flags(second)):
        first, second = second, first
    return read_survival(first, second)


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


def read_compared_classes(y: Any, n_samples: int) -> tuple[Array, Array]:
    """As `read_classes`, for tests that would find little if `y` were a measurement."""
    classes, codes = read_classes(y, n_samples)
    is_category = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    many = classes.dtype.kind in "iuf" and len(classes) > MAX_CODED_CLASSES
    # Classes are numbered from 0 or 1.
    if many and classes[0] not in (0, 1) and not is_category:
        raise ValueError(
            f"y has {len(classes)} different numbers ({examples(classes)}), like a "
            "measurement, and this test compares classes. BUFAMAssociator selects by a "
            "numeric target. If they are classes, give them as text or categories."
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
