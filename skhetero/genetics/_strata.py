"""Cases against controls within cohorts, which may differ in case rate and ancestry."""

import numpy as np

from .._core.checks import examples, warn
from .._core.cohorts import Cohorts
from .._core.typing import Array


def check_contrast(cohorts: Cohorts, labels: Array) -> None:
    """Refuse a class that shares no cohort with another; warn of one-class cohorts."""
    present = np.zeros((len(cohorts.labels), labels.max() + 1), bool)
    present[cohorts.codes, labels] = True
    is_mixed = present.sum(axis=1) > 1
    if not present[is_mixed].any(axis=0).all():
        raise ValueError(
            "No cohort has both cases and controls, so the disease cannot be told "
            "from the cohort. cohort=None pools them regardless."
            if present.shape[1] == 2
            else "A class shares no cohort with any other, so it cannot be told from "
            "its cohorts. Leave it out, or pool them regardless with cohort=None."
        )
    if not is_mixed.all():
        warn(
            "Cohorts with one class add nothing to the search: "
            f"{examples(cohorts.labels[~is_mixed])}. Classes are compared within cohorts."
        )


def class_sizes(is_case: Array, uses: Array, cohorts: Array) -> Array:
    """The controls and cases of each cohort, where rows count `uses` times."""
    return np.bincount(2 * cohorts + is_case, uses, 2 * cohorts.max() + 2).reshape(
        -1, 2
    )


def _cohort_shares(sizes: Array) -> Array:
    """Mantel-Haenszel weights: the precision with which each cohort compares classes."""
    if len(sizes) == 1:
        return np.ones(1)
    precision = sizes.prod(axis=1) / sizes.sum(axis=1).clip(1)
    return precision / (precision.sum() or 1)


def balanced_weights(is_case: Array, uses: Array, cohorts: Array) -> Array:
    """Signed weights for rows that count `uses` times.

    Each side's total is 1/2, and within a cohort the two sides weigh the same.
    """
    sizes = class_sizes(is_case, uses, cohorts)
    halves = _cohort_shares(sizes)[:, None] * [-0.5, 0.5]
    weights = np.divide(halves, sizes, out=np.zeros(sizes.shape), where=sizes > 0)
    return weights[cohorts, is_case.astype(np.intp)]


def error_of_guess(is_case: Array, cohorts: Array) -> float:
    """The standard error of a coin's accuracy under `balanced_weights`."""
    sizes = class_sizes(is_case, np.ones(len(cohorts)), cohorts)
    return np.sqrt(_cohort_shares(sizes) ** 2 @ (1 / sizes.clip(1)).sum(axis=1)) / 4
