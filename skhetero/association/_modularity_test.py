"""Whether a network is more modular than its degrees explain."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .._core.checks import check_number
from .._core.jit import kernel
from .._core.parallel import draw_seed, map_chunks
from .._core.steps import find_step
from .._core.typing import Array, Seed
from .._stats.moments import divide
from ._communities import Edges, find_communities, modularity
from ._rdn import RDNModuleFinder

_SWAPS_AN_EDGE = 20


@dataclass(frozen=True)
class ModularityTest:
    """The result of `modularity_test`.

    Attributes
    ----------
    modularity : float
    null_modularities : ndarray of shape (n_rewirings,)
    z : float
        The distance from the null's mean, in its standard deviations.
    pvalue : float
        At least 1 / (n_rewirings + 1).
    """

    modularity: float
    null_modularities: Array = field(repr=False)
    z: float
    pvalue: float


@kernel
def _swap_ends(ends: Array, linked: Array, picks: Array) -> None:
    """Turn u-v and x-y into u-y and x-v, where that makes no loop or double edge.

    `ends` holds each edge's two nodes in turn, and `linked` a bit for each two nodes.
    """
    for k in range(len(picks)):
        i, j = picks[k, 0], picks[k, 1]
        u, v, x, y = ends[i ^ 1], ends[i], ends[j ^ 1], ends[j]
        taken = linked[u, y >> 3] >> (y & 7) | linked[x, v >> 3] >> (v & 7)
        if u == y or x == v or taken & 1:
            continue
        for p, q in ((u, v), (x, y), (u, y), (x, v)):
            linked[p, q >> 3] ^= 1 << (q & 7)
            linked[q, p >> 3] ^= 1 << (p & 7)
        ends[i], ends[j] = y, v


def rewire(edges: Edges, rng: np.random.Generator) -> Edges:
    """A random simple graph with the same degrees, and the weights shuffled."""
    ends = np.column_stack([edges.a, edges.b]).astype(np.int64)
    linked = np.zeros((edges.n_nodes, -(-edges.n_nodes // 8)), np.uint8)
    for p, q in (ends.T, ends.T[::-1]):
        np.bitwise_or.at(linked, (p, q >> 3), (1 << (q & 7)).astype(np.uint8))
    for _ in range(_SWAPS_AN_EDGE):
        _swap_ends(ends.ravel(), linked, rng.integers(ends.size, size=ends.shape))
    return Edges(edges.n_nodes, ends[:, 0], ends[:, 1], rng.permutation(edges.weights))


def _null_modularity(
    edges: Edges, method: str, resolution: float, seed: int, number: int
) -> float:
    rng = np.random.default_rng([seed, number])
    rewired = rewire(edges, rng)
    labels = find_communities(rewired, method, resolution, int(rng.integers(2**31)))
    return modularity(rewired, labels, resolution)


def modularity_test(
    finder: Any,
    *,
    n_rewirings: int = 199,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: bool = False,
) -> ModularityTest:
    """Compare a network's modularity with that of rewired copies, each reclustered.

    Every feature keeps its number of edges. A small p-value says that the edges
    cluster, as correlations generally do; it does not vouch for any one module.

    Parameters
    ----------
    finder : fitted RDNModuleFinder, or a Pipeline with one
    n_rewirings : int, default=199
    n_jobs : int, default=None
        The number of threads.
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    result : ModularityTest

    Examples
    --------
    >>> from skhetero import RDNModuleFinder
    >>> from skhetero.association import modularity_test
    >>> from skhetero.datasets import make_cohorts
    >>> finder = RDNModuleFinder(random_state=0).fit(make_cohorts(random_state=0).data)
    >>> modularity_test(finder, n_rewirings=99, random_state=0).pvalue
    0.01
    """
    check_number("n_rewirings", n_rewirings, 1, integer=True)
    finder, _ = find_step(finder, RDNModuleFinder)
    edges, observed = finder.network_.edges, finder.modularity_
    if not len(edges.a):
        raise ValueError("The network has no edges, so there is nothing to rewire.")
    work = partial(
        _null_modularity,
        edges,
        finder.method,
        finder.resolution,
        draw_seed(random_state),
    )
    progress = "Rewiring" if verbose else None
    null = np.fromiter(
        map_chunks(work, range(n_rewirings), n_jobs=n_jobs, progress=progress), float
    )
    as_high = int(np.count_nonzero(null >= observed - 1e-12))
    z = divide(observed - null.mean(), null.std().round(12))
    return ModularityTest(observed, null, float(z), (1 + as_high) / (1 + n_rewirings))
