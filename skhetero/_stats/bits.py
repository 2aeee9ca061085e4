"""Sets of samples as bits, so that a count is an AND and a population count."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .._core.typing import Array


def pack_bits(members: Array) -> Array:
    """The last axis of a boolean array as 64-bit words, padded with zeros."""
    packed = np.packbits(members, axis=-1, bitorder="little")
    size = packed.shape[-1]
    words = np.zeros((*packed.shape[:-1], size + -size % 8), np.uint8)
    words[..., :size] = packed
    return words.view(np.uint64)


def _popcount(context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


# The set bits of a word, inside kernels. numba has no such function of its own.
popcount: Any = intrinsic(_popcount)
