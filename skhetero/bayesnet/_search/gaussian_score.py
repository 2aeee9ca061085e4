"""BIC of a linear Gaussian node given its parents, from covariances."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.checks import check_memory
from ..._core.jit import subroutine
from ..._core.typing import Array
from ..._stats.groups import row_patterns
from .._data import MIN_VARIANCE, cohort_means


class Covariances(NamedTuple):
    """Complete Gaussian data. As a parent, the cohort shifts a node's mean."""

    # By set of rows, then about the overall mean or the cohorts' own.
    covariances: Array
    n_rows: Array
    n_cohorts: Array
    # For each node, the set of rows where it was not manipulated.
    row_set: Array
    # The cohort's node, or -1.
    cohort: int


def make_covariances(
    values: Array, manipulated: Array, weight: float, cohort: int
) -> Covariances:
    """Summarise `values` and `manipulated`, which have a row for each variable."""
    n_nodes, sets = len(values), row_patterns(manipulated)
    shape = (len(sets), 1 + (cohort >= 0), n_nodes, n_nodes)
    check_memory(
        8 * math.prod(shape),
        f"A Gaussian network of {n_nodes:,} variables",
        "Select fewer variables.",
    )
    moments = Covariances(
        np.zeros(shape),
        np.zeros(len(sets)),
        np.ones(len(sets)),
        np.empty(n_nodes, np.int64),
        cohort,
    )
    for i, nodes in enumerate(sets):
        moments.row_set[nodes] = i
        own = values.compress(~manipulated[nodes[0]], axis=1)
        if not (n_rows := own.shape[1]):
            continue
        moments.n_rows[i] = weight * n_rows
        centred = own - own.mean(axis=1, keepdims=True)
        moments.covariances[i, 0] = centred @ centred.T / n_rows
        if cohort >= 0:
            codes = own[cohort].astype(np.intp)
            means, sizes = cohort_means(own, codes, codes.max() + 1)
            centred = own - means[:, codes]
            moments.covariances[i, 1] = centred @ centred.T / n_rows
            moments.n_cohorts[i] = np.count_nonzero(sizes)
    return moments


@subroutine
def _bic(variance: float, n_rows: float, n_coefficients: float) -> float:
    # With as many coefficients as rows, any node fits exactly.
    if n_coefficients > max(n_rows / 2, 1.0):
        return -np.inf
    # The likelihood is at the unbiased variance, which is the one that the model keeps.
    n_free = max(n_rows - n_coefficients, 1.0)
    variance = max(variance * n_rows / n_free, MIN_VARIANCE)
    deviance = n_rows * math.log(2 * math.pi * variance) + n_free
    return -0.5 * (deviance + math.log(max(n_rows, 1.0)) * (n_coefficients + 1))


@subroutine
def gaussian_score(
    moments: Covariances, child: int, parents: Array, out: Array
) -> float:
    """The score of a family. Unless empty, `out` gets it with each variable added.

    The entry of `out` for the cohort is not valid.
    """
    rows, within = moments.row_set[child], 0
    n_rows, n_coefficients = moments.n_rows[rows], 1.0 + len(parents)
    for parent in parents:
        if parent == moments.cohort:
            within = 1
            n_coefficients += moments.n_cohorts[rows] - 2
    covariance = moments.covariances[rows, within]

    # The columns of a Cholesky factor, for the parents, the child and any candidates.
    depth = len(parents)
    wanted = np.empty(depth + 1 + len(out), np.int64)
    for i in range(len(wanted)):
        wanted[i] = parents[i] if i < depth else child if i == depth else i - depth - 1
    factor = np.empty((depth + 1, len(wanted)))
    for k in range(depth + 1):
        for i in range(len(wanted)):
            factor[k, i] = covariance[wanted[k], wanted[i]]
        for earlier in range(k):
            loading = factor[earlier, k]
            for i in range(len(wanted)):
                factor[k, i] -= loading * factor[earlier, i]
        if k < depth:
            pivot = factor[k, k]
            scale = 1 / math.sqrt(pivot) if pivot > MIN_VARIANCE else 0.0
            for i in range(len(wanted)):
                factor[k, i] *= scale

    variance = factor[depth, depth]
    for variable in range(len(out)):
        i, own = depth + 1 + variable, covariance[variable, variable]
        for k in range(depth):
            own -= factor[k, i] * factor[k, i]
        shared = factor[depth, i]
        explained = shared * shared / own if own > MIN_VARIANCE else 0.0
        out[variable] = _bic(variance - explained, n_rows, n_coefficients + 1)
    return _bic(variance, n_rows, n_coefficients)
