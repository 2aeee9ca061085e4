"""The arrays of a fitted state, on their way to and from a file."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from .typing import Array


def arrays_of(record: Any) -> dict[str, Array]:
    """A dataclass's fields that are arrays."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {name: own for name, own in values.items() if isinstance(own, np.ndarray)}


def checked_arrays(
    arrays: Mapping[str, Array], shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, Array]:
    """The arrays that `shapes` names, if they have those shapes and are finite."""
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has the shape {arrays[name].shape}, not {shape}")
        if not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} holds numbers that are not finite")
    return {name: arrays[name] for name in shapes}
