"""Semantic similarity of terms and of genes, on arrays."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._core.jit import kernel
from .._core.parallel import map_chunks, slices
from .._core.typing import Array

# A slice of the terms to their similarities with all the terms.
Rows = Callable[[slice], Array]
_CHUNK = 64


def _lists(matrix: sparse.sparray) -> tuple[Array, Array]:
    """Where each row starts, and its columns, in the one type that kernels take."""
    matrix = matrix.tocsr()
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)


@kernel
def _shared_information(
    rows: Array,
    up_starts: Array,
    up: Array,
    down_starts: Array,
    down: Array,
    information: Array,
    columns: Array,
    lin: bool,
    out: Array,
) -> None:
    # Each ancestor of a term hands its information down to the columns below it.
    for i in range(len(rows)):
        term, row = rows[i], out[i]
        for ancestor in up[up_starts[term] : up_starts[term + 1]]:
            shared = information[ancestor]
            if shared > 0:
                for j in down[down_starts[ancestor] : down_starts[ancestor + 1]]:
                    row[j] = max(row[j], shared)
        if lin:
            own = information[term]
            for j in range(len(columns)):
                if columns[j] == term:
                    row[j] = 1.0
                elif row[j] > 0:
                    row[j] = 2 * row[j] / (own + information[columns[j]])


def within_branch(
    rows: Array,
    columns: Array,
    ancestors: sparse.csr_array,
    information: Array,
    lin: bool,
) -> Rows:
    """Resnik's or Lin's similarity, which is 0 across branches."""
    rows, columns = rows.astype(np.int64), columns.astype(np.int64)
    graph = (*_lists(ancestors), *_lists(ancestors[columns].T))

    def compute(part: slice) -> Array:
        out = np.zeros((len(rows[part]), len(columns)))
        _shared_information(rows[part], *graph, information, columns, lin, out)
        return out

    return compute


@kernel
def _best_bridges(
    lin: Array, starts: Array, bridges: Array, cosines: Array, out: Array
) -> None:
    for a in range(len(lin)):
        row = lin[a]
        for b in range(len(starts) - 1):
            best = 0.0
            for k in range(starts[b], starts[b + 1]):
                # Cosines descend and Lin is at most 1, so no later bridge can win.
                if cosines[k] <= best:
                    break
                best = max(best, cosines[k] * row[bridges[k]])
            out[a, b] = best


def cross_branch(
    terms: Array,
    ancestors: sparse.csr_array,
    information: Array,
    members: sparse.csr_array,
    n_jobs: int | None,
) -> Rows:
    """XOA: Lin's similarity to a bridging term, times its cosine with the other."""
    candidates = np.flatnonzero(np.diff(members.indptr))
    bridging = members[candidates].astype(np.float64)
    sizes = np.diff(bridging.indptr).astype(np.float64)
    overlap = members[terms].astype(np.float64) @ bridging.T.tocsr()
    starts, bridges = _lists(overlap)
    cosines = overlap.data
    for b, size in enumerate(np.diff(members.indptr)[terms]):
        part = slice(starts[b], starts[b + 1])
        cosine = cosines[part] / np.sqrt(size * sizes[bridges[part]])
        order = np.argsort(-cosine)
        cosines[part], bridges[part] = cosine[order], bridges[part][order]
    lin = within_branch(terms, candidates, ancestors, information, lin=True)

    def one_way(part: slice) -> Array:
        rows = lin(part)
        out = np.empty((len(rows), len(terms)))
        _best_bridges(rows, starts, bridges, cosines, out)
        return out

    forward = stack(one_way, len(terms), len(terms), n_jobs)
    return lambda part: np.maximum(forward[part], forward[:, part].T)


def stack(rows: Rows, n_rows: int, n_columns: int, n_jobs: int | None) -> Array:
    """All the rows as one matrix."""
    out, parts = np.empty((n_rows, n_columns)), slices(n_rows, _CHUNK)
    for part, block in zip(parts, map_chunks(rows, parts, n_jobs=n_jobs), strict=True):
        out[part] = block
    return out


@kernel
def _best_matches(similarity: Array, starts: Array, terms: Array, out: Array) -> None:
    for i in range(len(similarity)):
        row = similarity[i]
        for gene in range(len(starts) - 1):
            best = 0.0
            for k in range(starts[gene], starts[gene + 1]):
                best = max(best, row[terms[k]])
            out[i, gene] = best


def best_match_average(
    rows: Rows, direct: sparse.csr_array, n_jobs: int | None
) -> Array:
    """Over the terms of two genes, the mean of each one's best match in the other."""
    n_genes, n_terms = direct.shape
    starts, terms = _lists(direct)

    def matches(part: slice) -> Array:
        similarity = np.ascontiguousarray(rows(part))
        out = np.empty((len(similarity), n_genes))
        _best_matches(similarity, starts, terms, out)
        return out

    best = stack(matches, n_terms, n_genes, n_jobs)
    weights, counts = direct.astype(np.float64), np.diff(starts)
    total = stack(lambda part: weights[part] @ best, n_genes, n_genes, n_jobs)
    return stack(
        lambda part: (total[part] + total[:, part].T) / (counts[part, None] + counts),
        n_genes,
        n_genes,
        n_jobs,
    )
