"""How loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

# x / 0 is inf or NaN, and sums may be reordered to use vector instructions.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Called from Python. It frees the GIL, and is compiled once for all processes."""
    try:
        return njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:
        # Neither the installation nor the user's cache folder can be written.
        return njit(nogil=True, **_OPTIONS)(function)


# Called from kernels only, which saves compiling a wrapper.
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
subroutine: Any = njit(**_INNER_OPTIONS)
