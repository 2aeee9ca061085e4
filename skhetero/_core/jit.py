"""How loops are compiled."""

from typing import Any

from numba import njit

# x / 0 is inf or NaN, and sums may be reordered to use vector instructions.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}

# Called from Python. It frees the GIL, and is compiled once for all processes.
kernel: Any = njit(cache=True, nogil=True, **_OPTIONS)

# Called from kernels only, which saves compiling a wrapper.
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
subroutine: Any = njit(**_INNER_OPTIONS)
