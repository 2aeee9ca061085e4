"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
# A pandas or Polars frame, an array, or nested lists.
TableLike: TypeAlias = Any
Seed: TypeAlias = int | np.random.RandomState | None
