"""Gene set enrichment analysis of a ranked list."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from .._core.checks import check_memory, check_number
from .._core.parallel import draw_seed, map_chunks, slices
from .._core.typing import Array, Seed
from .._stats.moments import divide
from ._membership import GeneSets, Membership, result_table
from ._null_scores import random_scores, upper_tails
from ._running_sum import TOLERANCE, RankedGenes

# With fewer random sets beyond a score than this, splitting is the more precise.
_ENOUGH_BEYOND = 10
_DRAWS_PER_TASK = 125


def gsea(
    ranking: pd.Series | Mapping[Hashable, float],
    gene_sets: GeneSets,
    *,
    weight: float = 1.0,
    min_size: int = 5,
    max_size: int | None = 500,
    n_permutations: int = 1000,
    min_pvalue: float = 1e-50,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Test whether each gene set gathers at the top or bottom of a ranking.

    The null is a random set of the same size. Genes of a real pathway are
    correlated, so on a ranking made from expression these p-values are too small;
    `annotate_modules` permutes samples instead.

    Parameters
    ----------
    ranking : Series or dict
        A signed statistic for each gene, in any order. NaN is left out. Ties are
        ordered by a hash of the gene's name.
    gene_sets : mapping of name to genes
    weight : float, default=1.0
        A gene's step is its absolute statistic to this power.
    min_size : int, default=5
    max_size : int or None, default=500
        Limits on a set's genes in the ranking. Other sets are not tested, nor is
        one that holds every gene.
    n_permutations : int, default=1000
        Random sets of each size. They give `nes` and the larger p-values; the
        smaller come from multilevel splitting.
    min_pvalue : float, default=1e-50
        Smaller p-values are reported as this. Time grows with its logarithm.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        The number of threads.
    verbose : bool, default=False
        Whether to show progress bars.

    Returns
    -------
    enrichment : DataFrame
        Indexed by set, smallest p-value first: `size`, `es` (the running sum's
        largest excursion), `nes` (over the mean of random scores of that sign, NaN
        if there were none), `pvalue` (among random sets of that sign), `qvalue`
        (Benjamini-Hochberg) and `leading_edge` (the most extreme gene first).

    Examples
    --------
    >>> from skhetero.genesets import gsea
    >>> ranking = {f"g{i}": 100 - i for i in range(200)}
    >>> sets = {"top": [f"g{i}" for i in range(0, 20, 2)]}
    >>> top = gsea(ranking, sets, random_state=0).loc["top"]
    >>> print(round(top["es"], 2), top["pvalue"] < 1e-6, top["leading_edge"][:2])
    0.95 True ['g0', 'g2']
    """
    check_number("n_permutations", n_permutations, 100, integer=True)
    check_number("min_pvalue", min_pvalue, 1e-300, 1)
    check_number("min_size", min_size, 1, integer=True)
    check_number("max_size", max_size, min_size, integer=True, also=[None])
    ranked, seed = RankedGenes.of(ranking, weight), draw_seed(random_state)
    genes, weights = ranked.statistics.index, ranked.weights
    if len(genes) <= min_size:
        raise ValueError(
            f"ranking has {len(genes)} genes, too few for min_size={min_size}. Rank "
            "every gene that was measured."
        )
    max_size = min(max_size or len(genes), len(genes) - 1)
    sets = Membership.of(gene_sets, genes, "ranking", min_size, max_size)
    scores, sizes = ranked.scores(sets), np.unique(sets.sizes)
    check_memory(
        16 * len(sizes) * n_permutations,
        "The table of null scores",
        "Lower n_permutations.",
    )

    def stream(*key: int) -> Array:
        return np.random.SeedSequence([seed, *key]).generate_state(1, np.uint64)

    def sample(draws: slice) -> Array:
        count = draws.stop - draws.start
        return random_scores(weights, sizes, count, stream(0, draws.start))

    tasks = slices(n_permutations, _DRAWS_PER_TASK)
    title = "Random sets" if verbose else None
    null = np.hstack(list(map_chunks(sample, tasks, n_jobs=n_jobs, progress=title)))
    beyond, same_sign, typical = _compare(scores, sets.sizes, sizes, null)
    pvalues = (beyond + 1) / (same_sign + 1)

    # One run of splitting passes the scores of all sets of one size and sign.
    strength = np.abs(scores)
    kinds = np.where(beyond < _ENOUGH_BEYOND, 2 * sets.sizes + (scores < 0), 0)
    groups = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds[kinds > 0])]
    groups = [group[np.argsort(strength[group])] for group in groups]
    sign_share = (same_sign + 1) / (n_permutations + 1)

    def split(group: Array) -> Array:
        kind, share = int(kinds[group[0]]), sign_share[group[0]]
        facing = weights[::-1].copy() if kind % 2 else weights
        floor, state = min_pvalue * share, stream(1, kind)
        return upper_tails(facing, kind // 2, strength[group], floor, state) / share

    title = "Small p-values" if verbose else None
    tails = list(map_chunks(split, groups, n_jobs=n_jobs, progress=title))
    for group, tail in zip(groups, tails, strict=True):
        pvalues[group] = tail
    nes = divide(scores, typical)
    return result_table(
        sets.names,
        {"size": sets.sizes, "es": scores, "nes": nes},
        pvalues.clip(min_pvalue, 1),
        np.abs(nes),
        leading_edge=ranked.leading_edges(sets, scores >= 0),
    )


def _compare(scores: Array, set_sizes: Array, sizes: Array, null: Array) -> Array:
    """Of random scores with each set's size and sign: those beyond it, all, their mean."""
    summary = np.zeros((3, len(scores)))
    for size, draws in zip(sizes, null, strict=True):
        of_size = np.flatnonzero(set_sizes == size)
        for upward in (True, False):
            own = of_size[(scores[of_size] >= 0) == upward]
            side = np.sort(np.abs(draws[(draws >= 0) == upward]))
            if len(own) and len(side):
                smaller = side.searchsorted(np.abs(scores[own]) - TOLERANCE)
                summary[0, own] = len(side) - smaller
                summary[1, own], summary[2, own] = len(side), side.mean()
    return summary
