"""An estimator's state in the few types that skops can save, and back.

skops cannot rebuild pandas objects, and asks the user to trust each class that it meets.
So tables, graphs and the package's own records are taken apart into a list of steps,
saved as JSON. A step is a tag from `_BUILDERS` and its arguments, each a JSON scalar or
`[i]` for the result of an earlier step. All else (arrays, estimators, functions, other
libraries' objects) is a *part*, which skops saves and audits as usual.

Loading calls nothing that the file names. A record is made without its constructor,
and only of a class of this package or of a networkx graph.
"""

import copyreg
import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from .plain_pandas import PANDAS_BUILDERS, pandas_step

_PACKED = "_packed_state"
_SCALARS = (type(None), bool, int, float, str)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_GRAPHS = {
    (f"networkx.classes.{name.lower()}", name)
    for name in ("Graph", "DiGraph", "MultiGraph", "MultiDiGraph")
}


def _may_hold_records(module: str, name: str) -> bool:
    return module.startswith("skhetero.") or (module, name) in _GRAPHS


def _is_record(kind: Any) -> bool:
    return (
        isinstance(kind, type)
        and _may_hold_records(kind.__module__, kind.__qualname__)
        # Users name the public estimators that they trust, and never meet the others.
        and (kind.__name__.startswith("_") or not issubclass(kind, BaseEstimator))
    )


def _contents(record: Any) -> Any:
    if isinstance(record, Enum):
        return record.name
    if isinstance(record, tuple):
        return list(record)
    if is_dataclass(record) and not hasattr(record, "__dict__"):
        return {field.name: getattr(record, field.name) for field in fields(record)}
    return {
        name: value
        for name, value in vars(record).items()
        if not isinstance(getattr(type(record), name, None), cached_property)
    }


def _record(module: str, name: str, contents: Any) -> Any:
    allowed = _may_hold_records(module, name)
    kind: Any = getattr(import_module(module), name, None) if allowed else None
    if not _is_record(kind):
        raise ValueError(
            f"The file holds a {module}.{name}, which is no record of this version of "
            "skhetero. Load it with the version that saved it."
        )
    if issubclass(kind, Enum):
        return kind[contents]
    if issubclass(kind, tuple):
        return tuple.__new__(kind, contents)
    record = object.__new__(kind)
    for attribute, value in contents.items():
        object.__setattr__(record, attribute, value)
    return record


def _collection(kind: str, *items: Any) -> Any:
    return _COLLECTIONS[kind](items)


_BUILDERS: dict[str, Callable[..., Any]] = PANDAS_BUILDERS | {
    "collection": _collection,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "range": range,
    "slice": slice,
    "number": lambda dtype, value: np.array(value, dtype)[()],
    "objects": lambda shape, items: np.fromiter(items, object).reshape(shape),
    "csr": lambda shape, *arrays: csr_array(arrays, shape),
    "record": _record,
}


def _step(value: Any) -> tuple[Any, ...] | None:
    """The tag and arguments that build `value`, or None if it is left to skops."""
    kind = type(value)
    if kind in _COLLECTIONS.values():
        return "collection", kind.__name__, *value
    if kind is dict:
        return "dict", list(value), list(value.values())
    if kind in (range, slice):
        return kind.__name__, value.start, value.stop, value.step
    if isinstance(value, np.generic) and type(value.item()) in _SCALARS:
        return "number", value.dtype.str, value.item()
    if kind is np.ndarray and value.dtype == object:
        return "objects", value.shape, list(value.flat)
    if kind is csr_array:
        return "csr", value.shape, value.data, value.indices, value.indptr
    if _is_record(kind):
        return "record", kind.__module__, kind.__qualname__, _contents(value)
    return pandas_step(value)


def pack(state: dict[str, Any]) -> dict[str, Any]:
    """`state` with the attributes that skops cannot take gathered under one key."""
    steps: list[list[Any]] = []
    parts: list[Any] = []
    # Each value is kept with its place, so that no later object can take its id.
    seen: dict[int, tuple[int, Any]] = {}

    def refer(value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if id(value) not in seen:
            if (step := _step(value)) is None:
                step = "part", len(parts)
                parts.append(value)
            steps.append([refer(argument) for argument in step])
            seen[id(value)] = len(steps) - 1, value
        return [seen[id(value)][0]]

    kept = {name: value for name, value in state.items() if _step(value) is None}
    refer({name: value for name, value in state.items() if name not in kept})
    return kept | {_PACKED: {"steps": json.dumps(steps), "parts": parts}}


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    """The inverse of `pack`. A state that was not packed stays as it is."""
    if _PACKED not in state:
        return state
    kept, built = dict(state), list[Any]()
    packed = kept.pop(_PACKED)
    builders = _BUILDERS | {"part": lambda position: packed["parts"][position]}
    for tag, *arguments in json.loads(packed["steps"]):
        values = (built[a[0]] if isinstance(a, list) else a for a in arguments)
        built.append(builders[tag](*values))
    return kept | dict(built[-1])


class PlainStateMixin:
    """Gives skops a packed state, and pickle, copy and joblib the state as it is."""

    def __getstate__(self) -> dict[str, Any]:
        return pack(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unpack(state))

    def __reduce__(self) -> tuple[Any, ...]:
        # skops reads `__getstate__`; the others come here, and are spared the packing
        # unless a subclass has its own say in the state.
        is_ours = type(self).__getstate__ is PlainStateMixin.__getstate__
        state = vars(self) if is_ours else self.__getstate__()
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]
