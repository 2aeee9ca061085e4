"""Options whose `Literal` annotation is the one list of their values."""

import inspect
from functools import cache
from typing import Any, Literal, get_args, get_origin

from .checks import check_option


def _values(annotation: Any) -> tuple[Any, ...]:
    """What an annotation allows, if it is a `Literal` with or without None."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    parts = get_args(annotation)
    if len(parts) == 2 and get_origin(parts[0]) is Literal and parts[1] is type(None):
        return (*get_args(parts[0]), None)
    return ()


@cache
def _options(kind: Any) -> dict[str, tuple[Any, ...]]:
    # A subclass that repeats the parameters without annotations is still checked.
    constructors = [vars(c)["__init__"] for c in kind.__mro__ if "__init__" in vars(c)]
    return {
        name: values
        for constructor in reversed(constructors)
        for name, annotation in inspect.get_annotations(constructor).items()
        if (values := _values(annotation))
    }


def check_literals(estimator: Any) -> None:
    """Raise unless each parameter that is typed as a `Literal` has one of its values."""
    for name, values in _options(estimator.__class__).items():
        check_option(name, getattr(estimator, name), values)
