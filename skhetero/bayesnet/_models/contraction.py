"""Exact inference in a discrete network, for many samples at once."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..._core.checks import check_memory
from ..._core.typing import Array
from .._graphs import reachable

# Samples share a contraction while its tables stay this small.
_BATCH_CELLS = 2**21
# Past this many cells for each, samples are better off with only their own gaps open.
_SHARED_CELLS = 2**14


@dataclass
class _Plan:
    """Which tables to multiply at each step, and the axes that the product keeps."""

    steps: list[tuple[tuple[int, ...], list[int]]]
    largest: int


def _plan(scopes: list[list[int]], keep: list[int], n_levels: list[int]) -> _Plan:
    from opt_einsum.paths import ssa_greedy_optimize

    holders = defaultdict(int, dict.fromkeys(keep, 1))
    for scope in scopes:
        for node in scope:
            holders[node] += 1
    path = ssa_greedy_optimize(
        [frozenset(scope) for scope in scopes],
        frozenset(keep),
        dict(enumerate(n_levels)),
    )
    scopes, plan = list(scopes), _Plan([], 1)
    for operands in [*path, (len(scopes) + len(path) - 1,)]:
        touched = [node for operand in operands for node in scopes[operand]]
        for node in touched:
            holders[node] -= 1
        scopes.append([node for node in dict.fromkeys(touched) if holders[node]])
        for node in scopes[-1]:
            holders[node] += 1
        plan.steps.append((tuple(operands), scopes[-1]))
        plan.largest = max(plan.largest, math.prod(n_levels[n] for n in scopes[-1]))
    return plan


def _log_product(factors: dict[int, tuple[Array, list[int]]], plan: _Plan) -> Array:
    """Follow the plan. Each factor has a last axis of samples, or of length 1."""
    log_scale = 0.0
    for number, (operands, kept) in enumerate(plan.steps, len(factors)):
        label: dict[int, int] = {-1: 0}
        arguments: list[Array | list[int]] = []
        for table, scope in map(factors.pop, operands):
            arguments += table, [label.setdefault(n, len(label)) for n in [*scope, -1]]
        product = np.einsum(*arguments, [label[n] for n in [*kept, -1]])  # type: ignore[call-overload]
        # A product over thousands of variables would underflow.
        scale = product.reshape(-1, product.shape[-1]).max(axis=0)
        log_scale = log_scale + np.log(scale)
        factors[number] = product / scale, kept
    return np.log(factors[number][0]) + log_scale


def log_joint(
    parents: list[list[int]],
    tables: list[Array],
    codes: Array,
    target: int | None = None,
    do: Collection[int] = (),
) -> Array:
    """The log probability of each sample's observed `codes`, which are -1 where missing.

    With a `target`, which must be missing, there is a row for each of its levels, and
    each column is known only up to a constant. The nodes in `do` lose their own table.
    """
    n_levels, n_samples = [table.shape[-1] for table in tables], codes.shape[1]
    parents = [[] if node in do else own for node, own in enumerate(parents)]
    keep, observed = [] if target is None else [target], np.asarray(codes >= 0)
    n_observed = observed.sum(axis=1)
    seen, is_open = (n_observed > 0).tolist(), (n_observed < n_samples).tolist()
    # The table of a node that is not observed, nor has observed descendants, sums to 1.
    nodes = reachable(parents, [*np.flatnonzero(seen).tolist(), *keep]) - set(do)
    scopes = {c: [n for n in (*parents[c], c) if is_open[n]] for c in sorted(nodes)}
    if target is not None:
        links: list[list[int]] = [[] for _ in parents]
        for scope in scopes.values():
            for node in scope:
                links[node] += scope
        joined = reachable(links, keep)
        scopes = {c: scope for c, scope in scopes.items() if joined & set(scope)}

    open_scopes = [scope for scope in scopes.values() if scope]
    plan = _plan(open_scopes, keep, n_levels) if open_scopes else _Plan([], 1)
    mixed = [node for node in scopes if seen[node] and is_open[node]]
    largest = max(
        [plan.largest, *(math.prod(n_levels[n] for n in s) for s in open_scopes)]
    )
    too_large = largest * n_samples > _BATCH_CELLS or (
        mixed and largest > _SHARED_CELLS
    )
    if n_samples > 1 and too_large:
        order = np.lexsort(observed[mixed]) if mixed else np.arange(n_samples)
        halves = [
            log_joint(parents, tables, codes[:, half], target, do)
            for half in np.array_split(order, 2)
        ]
        return np.concatenate(halves, axis=-1)[..., np.argsort(order)]
    check_memory(
        3 * 8 * largest,
        f"Exact inference through a table of {largest:,} cells",
        "Give more evidence, or fit with a lower max_parents.",
    )

    total = np.zeros([*(n_levels[node] for node in keep), n_samples])
    factors: dict[int, tuple[Array, list[int]]] = {}
    for child, scope in scopes.items():
        family = [*parents[child], child]
        axes = sorted(range(len(family)), key=lambda axis: not is_open[family[axis]])
        table = tables[child].transpose(axes)
        known = [codes[node] for node in family if not is_open[node]]
        table = table[(..., *known)] if known else table[..., None]
        if not scope:
            total += np.log(table)
            continue
        if seen[child] and is_open[child]:
            levels = np.arange(n_levels[child])[:, None]
            table = table * ((codes[child] == levels) | ~observed[child])
        factors[len(factors)] = table, scope
    return total + _log_product(factors, plan) if factors else total
