"""The `kernels` parameter, and kernels that the user writes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._core.checks import check_option, examples
from .._core.parallel import slices
from .._core.typing import Array
from .._stats.moments import divide

Function: TypeAlias = Callable[[Array, Array], Any]
Kernel: TypeAlias = str | Function
KERNELS = ("linear", "poly", "rbf")
_BLOCK = 128


def _kernel_list(kernels: Any) -> list[Kernel]:
    listed = (
        [kernels]
        if isinstance(kernels, str) or not np.iterable(kernels)
        else list(kernels)
    )
    for kernel in listed or [""]:
        if not callable(kernel):
            check_option("Each of kernels, unless it is a function,", kernel, KERNELS)
    return listed


def kernels_by_view(kernels: Any, views: Sequence[Hashable]) -> list[list[Kernel]]:
    """Each view's kernels, from one list for all or a dict with a list for each."""
    if not isinstance(kernels, Mapping):
        return [_kernel_list(kernels)] * len(views)
    unknown = [view for view in kernels if view not in views]
    if unknown:
        raise ValueError(
            f"kernels names {examples(unknown)}, but the views are {examples(views)}."
        )
    return [_kernel_list(kernels.get(view, KERNELS)) for view in views]


def _name(kernel: Kernel) -> str:
    if isinstance(kernel, str):
        return kernel
    function = getattr(kernel, "func", kernel)
    return getattr(function, "__name__", type(function).__name__).strip("<>")


def kernel_name(kernels: Sequence[Kernel], position: int) -> str:
    """A kernel's name, numbered if others in its view have the same."""
    names = [_name(kernel) for kernel in kernels]
    name = names[position]
    return name if names.count(name) == 1 else f"{name}_{names[:position].count(name)}"


def _evaluate(function: Function, left: Array, right: Array) -> Array:
    # Copies, so that a function which works in place cannot change the model.
    matrix = np.asarray(function(left.astype(float), right.astype(float)), float)
    if matrix.shape != (len(left), len(right)) or not np.isfinite(matrix).all():
        raise ValueError(
            f"The kernel {_name(function)!r} must take arrays of {len(left)} and "
            f"{len(right)} samples and return a finite matrix of that shape; it returned "
            f"the shape {matrix.shape}, with {(~np.isfinite(matrix)).sum()} values not finite."
        )
    return matrix


def inverse_lengths(function: Function, values: Array, present: Array) -> Array:
    """1 / sqrt(k(x, x)), and 0 without the view. The first block must be a true kernel."""
    diagonal, rows = np.zeros(len(values)), np.flatnonzero(present)
    for part in slices(len(rows), _BLOCK):
        matrix = _evaluate(function, values[rows[part]], values[rows[part]])
        diagonal[rows[part]] = matrix.diagonal()
        slack = 1e-6 * np.abs(matrix.diagonal()).sum()
        if part.start == 0 and (
            np.abs(matrix - matrix.T).max() > slack
            or np.linalg.eigvalsh(matrix)[0] < -slack
        ):
            raise ValueError(
                f"The kernel {_name(function)!r} is not symmetric and positive "
                "semi-definite. It must be a similarity, not a distance."
            )
    return divide(np.ones(1), np.sqrt(diagonal.clip(0)), 0.0)


def normalised(
    function: Function,
    left: Array,
    right: Array,
    left_scales: Array,
    right_scales: Array,
) -> Array:
    """The kernel matrix, given both sides' `inverse_lengths`."""
    result = np.zeros((len(left), len(right)))
    rows, columns = np.flatnonzero(left_scales), np.flatnonzero(right_scales)
    if len(rows) and len(columns):
        result[np.ix_(rows, columns)] = _evaluate(function, left[rows], right[columns])
    return result * left_scales[:, None] * right_scales
