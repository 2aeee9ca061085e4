"""Simulated tables whose truth is known."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch, check_random_state

from .._core.checks import check_number
from .._core.index_levels import COHORT_LEVEL
from .._core.typing import Array, Seed
from ..tables import merge_views

_KINDS = ("numeric", "ordinal", "binary", "nominal")


def _as_kind(values: Array, kind: str) -> Any:
    if kind == "numeric":
        return values
    levels = {
        "ordinal": ["low", "moderate", "high"],
        "binary": ["Negative", "Positive"],
        "nominal": ["B", "C", "A"],
    }[kind]
    cuts = np.nanquantile(values, np.arange(1, len(levels)) / len(levels))
    codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
    column = pd.Categorical.from_codes(codes, levels, ordered=True)
    return column if kind == "ordinal" else np.asarray(column)


def make_cohorts(
    n_samples: int = 600,
    *,
    n_cohorts: int = 3,
    n_modules: int = 3,
    module_size: int = 6,
    n_noise: int = 4,
    n_subtypes: int = 3,
    correlation: float = 0.6,
    cohort_shift: float = 1.0,
    absent_columns: float = 0.15,
    missing: float = 0.05,
    mixed_types: bool = True,
    random_state: Seed = None,
    return_X_y: bool = False,
) -> Any:
    """Simulate cohorts with modules of related features, shifts and gaps.

    Each module follows its own hidden factor, and the factors are independent. The
    first factor separates the subtypes.

    Parameters
    ----------
    n_samples : int, default=600
        In all cohorts together.
    n_cohorts : int, default=3
    n_modules : int, default=3
    module_size : int, default=6
    n_noise : int, default=4
        The number of features that are related to nothing.
    n_subtypes : int, default=3
    correlation : float, default=0.6
        Between the members of a module, within a cohort, before they are cut into
        levels.
    cohort_shift : float, default=1.0
        The standard deviation of each feature's offset in each cohort. Pooling
        turns these offsets into false associations.
    absent_columns : float, default=0.15
        The share of features that each cohort lacks. None is absent from two.
    missing : float, default=0.05
        The share of the other values that are missing, at random.
    mixed_types : bool, default=True
        Whether features are numeric, ordinal, binary and nominal in turn.
    random_state : int, RandomState or None, default=None
    return_X_y : bool, default=False
        Whether to return `(data, target)` alone.

    Returns
    -------
    cohorts : Bunch
        `data`, indexed by (cohort, sample); `target`, the subtypes; `modules`, lists
        of feature names; `feature_types`; and the hidden `factors`.

    Examples
    --------
    >>> from skhetero.datasets import make_cohorts
    >>> make_cohorts(module_size=2, random_state=0).modules
    [['m0_0', 'm0_1'], ['m1_0', 'm1_1'], ['m2_0', 'm2_1']]
    """
    counts = {
        "n_cohorts": n_cohorts,
        "n_modules": n_modules,
        "module_size": module_size,
        "n_subtypes": n_subtypes,
    }
    for name, count in counts.items():
        check_number(name, count, 1, integer=True)
    check_number("n_samples", n_samples, 2 * n_cohorts, integer=True)
    check_number("n_noise", n_noise, 0, integer=True)
    for name, share in (
        ("correlation", correlation),
        ("absent_columns", absent_columns),
        ("missing", missing),
    ):
        check_number(name, share, 0, 1)
    rng = check_random_state(random_state)
    cohorts = np.arange(n_samples) * n_cohorts // n_samples
    subtypes = rng.randint(n_subtypes, size=n_samples)
    factors = rng.standard_normal((n_samples, n_modules))
    factors[:, 0] += 5 * subtypes
    factors = (factors - factors.mean(axis=0)) / factors.std(axis=0)

    modules = [[f"m{m}_{i}" for i in range(module_size)] for m in range(n_modules)]
    names = [name for module in modules for name in module]
    values = rng.standard_normal((n_samples, len(names) + n_noise))
    values[:, : len(names)] *= np.sqrt(1 - correlation)
    signs = rng.choice([-1, 1], len(names))
    values[:, : len(names)] += (
        np.sqrt(correlation) * signs * factors.repeat(module_size, axis=1)
    )
    names += [f"noise_{i}" for i in range(n_noise)]
    values += cohort_shift * rng.standard_normal((n_cohorts, len(names)))[cohorts]
    values[rng.random_sample(values.shape) < missing] = np.nan
    order, size = rng.permutation(len(names)), int(absent_columns * len(names))
    for cohort in range(n_cohorts if n_cohorts > 1 else 0):
        values[
            np.ix_(cohorts == cohort, order[cohort * size : (cohort + 1) * size])
        ] = np.nan

    index = pd.MultiIndex.from_arrays(
        [[f"cohort_{c}" for c in cohorts], np.arange(n_samples)],
        names=[COHORT_LEVEL, "sample"],
    )
    kinds = {name: _KINDS[i % 4 * mixed_types] for i, name in enumerate(names)}
    columns = {
        name: _as_kind(x, kinds[name]) for name, x in zip(names, values.T, strict=True)
    }
    data, target = (
        pd.DataFrame(columns, index),
        pd.Series(subtypes, index, name="subtype"),
    )
    if return_X_y:
        return data, target
    return Bunch(
        data=data,
        target=target,
        modules=modules,
        feature_types=kinds,
        factors=pd.DataFrame(factors, index),
    )


def make_multiomics(
    n_samples: int = 200,
    *,
    views: Mapping[str, int] | None = None,
    n_informative: int = 10,
    n_classes: int = 2,
    separation: float | Mapping[str, float] = 1.0,
    missing_views: float = 0.0,
    random_state: Seed = None,
    return_X_y: bool = False,
) -> Any:
    """Simulate several assays of patients from a few classes.

    Parameters
    ----------
    n_samples : int, default=200
    views : dict of name to number of features, default=None
        By default mrna, methylation and protein, with 100, 80 and 40.
    n_informative : int, default=10
        The number of features in each view that differ between classes.
    n_classes : int, default=2
    separation : float or dict of view name to float, default=1.0
        How far an informative feature of one class is shifted, in standard
        deviations. A view at 0, or not in the dict, is pure noise.
    missing_views : float, default=0.0
        The share of patients who lack one view, chosen at random.
    random_state : int, RandomState or None, default=None
    return_X_y : bool, default=False
        Whether to return `(data, target)` alone.

    Returns
    -------
    patients : Bunch
        `data`, with columns named `view__feature`; `target`, the classes; and
        `informative`, the names of the columns that differ between them.

    Examples
    --------
    >>> from skhetero.datasets import make_multiomics
    >>> make_multiomics(views={"mrna": 3}, n_informative=1).informative
    ['mrna__f0']
    """
    views = {"mrna": 100, "methylation": 80, "protein": 40} if views is None else views
    check_number("n_classes", n_classes, 2, integer=True)
    check_number("n_samples", n_samples, n_classes, integer=True)
    check_number("n_informative", n_informative, 0, integer=True)
    check_number("missing_views", missing_views, 0, 1)
    rng = check_random_state(random_state)
    index = pd.Index([f"patient_{i}" for i in range(n_samples)], name="patient")
    classes = rng.permutation(n_samples) % n_classes
    lacking = np.where(
        rng.random_sample(n_samples) < missing_views,
        rng.randint(len(views), size=n_samples),
        -1,
    )
    tables, informative = {}, []
    for v, (view, width) in enumerate(views.items()):
        shift = (
            separation.get(view, 0.0) if isinstance(separation, Mapping) else separation
        )
        count = min(n_informative, width) if shift else 0
        values = rng.standard_normal((n_samples, width))
        values[:, :count] += shift * (classes[:, None] == np.arange(count) % n_classes)
        values[lacking == v] = np.nan
        tables[view] = pd.DataFrame(values, index, [f"f{j}" for j in range(width)])
        informative += [f"{view}__f{j}" for j in range(count)]
    data, target = merge_views(tables), pd.Series(classes, index, name="class")
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, informative=informative)
