"""What a case is, and the names that must have one."""

import importlib
import inspect
import pkgutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from sklearn.base import BaseEstimator

import skhetero

USUAL, TALL, WIDE = "usual", "10x rows", "10x columns"
SIZES = (USUAL, TALL, WIDE)


@dataclass(frozen=True)
class Variant:
    size: str = USUAL
    gaps: bool = False
    array: bool = False

    def shape(self, n_rows, n_columns):
        return (
            n_rows * (10 if self.size == TALL else 1),
            n_columns * (10 if self.size == WIDE else 1),
        )


@dataclass(frozen=True)
class Step:
    """Our call and the baseline's. Unless they do the same job, it is for scale."""

    title: str
    ours: Callable
    baseline: Callable
    same_job: bool = False


@dataclass(frozen=True)
class Case:
    """`steps(variant)` yields Steps. Each is run before the next is asked for."""

    steps: Callable
    data: str
    baseline: str
    variants: list[Variant]


CASES = defaultdict(list)


def case(name, data, baseline, *, sizes=SIZES, gaps=True, arrays=False):
    """Register a generator of steps. Arrays are tried at the usual size."""
    gappy = (False, True) if gaps else (False,)
    variants = [Variant(size, gap) for gap, size in product(gappy, sizes)]
    variants += [Variant(USUAL, gap, array=True) for gap in gappy if arrays]

    def register(steps):
        CASES[name].append(Case(steps, data, baseline, variants))
        return steps

    return register


def _is_work(member):
    if inspect.isclass(member):
        return issubclass(member, BaseEstimator)
    return callable(member)


def public_names():
    """Every estimator and function that a public package exports."""
    modules = [
        importlib.import_module(f"skhetero.{package.name}")
        for package in pkgutil.iter_modules(skhetero.__path__)
        if not package.name.startswith("_")
    ]
    return {n for m in modules for n in m.__all__ if _is_work(getattr(m, n))}
