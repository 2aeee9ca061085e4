"""Each sample's part in Harrell's concordance, without visiting every pair."""

import numpy as np

from .._core.jit import kernel
from .._core.typing import Array
from .risk_sets import pack_survival


@kernel
def _count_passed(
    keys: Array, ranks: Array, enters: Array, pairs: Array, lower: Array
) -> None:
    """Of the entered samples with earlier keys: how many, and how many rank lower.

    A tie in rank counts as half. A Fenwick tree holds the entered ranks.
    """
    n = len(keys)
    tree, tied = np.zeros(n + 1), np.zeros(n)
    n_entered, passed = 0, 0
    for i in range(n):
        while keys[passed] != keys[i]:
            if enters[passed]:
                n_entered += 1
                tied[ranks[passed]] += 1
                node = ranks[passed] + 1
                while node <= n:
                    tree[node] += 1
                    node += node & -node
            passed += 1
        pairs[i], lower[i], node = n_entered, tied[ranks[i]] / 2, ranks[i]
        while node > 0:
            lower[i] += tree[node]
            node -= node & -node


def concordant_pairs(times: Array, events: Array, risks: Array) -> tuple[Array, Array]:
    """For each sample: its pairs whose order is known, and those that `risks` get right.

    An event precedes a censoring at the same time. Two events at one time have no order.
    """
    keys = pack_survival(times, events.astype(np.int64))
    ranks = np.unique(risks, return_inverse=True)[1]
    n, is_event, order = len(keys), events == 1, np.argsort(keys)

    def count(rows: Array, enters: Array) -> Array:
        counts = np.empty((2, n))
        _count_passed(keys[rows], ranks[rows], enters[rows], counts[0], counts[1])
        return counts[:, np.argsort(rows)]

    earlier, earlier_lower = count(order, is_event)
    later, later_lower = count(order[::-1], np.ones(n, bool)) * is_event
    return earlier + later, earlier - earlier_lower + later_lower
