"""Type aliases."""

from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
# A pandas, Polars or Arrow table, an AnnData or MuData, a matrix, or nested lists.
TableLike: TypeAlias = Any
if TYPE_CHECKING:
    import typing_extensions

    TableT = typing_extensions.TypeVar("TableT", default=Array)
else:
    TableT = TypeVar("TableT")
# A table that comes back as its own type. Lists leave that open, and give an array.
TableOf: TypeAlias = TableT | list[Any]
Seed: TypeAlias = int | np.random.RandomState | None
