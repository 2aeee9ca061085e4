"""Sparse tables as dense ones, where the memory allows."""

import math
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .checks import check_memory
from .typing import Array


def check_dense_size(shape: tuple[int, ...], dtype: Any, what: str) -> None:
    """Refuse a table whose values would not fit, as the floats that estimators read."""
    check_memory(
        math.prod(shape) * (4 if dtype == np.float32 else 8),
        f"{what}, as a dense table of shape {shape},",
        "Keep fewer features or samples.",
    )


def to_dense(values: Any, what: str) -> Array:
    """A sparse matrix, or one in a file, as an array. What is not stored is zero."""
    if not isinstance(values, np.ndarray):
        check_dense_size(values.shape, values.dtype, what)
    # anndata's sparse matrices in a file.
    if hasattr(values, "to_memory"):
        values = values.to_memory()
    return np.asarray(values.toarray() if issparse(values) else values)
