"""Whether a list of genes holds more of a set than chance would give."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from .._core.checks import examples, warn
from ._membership import GeneSets, Membership, gene_list, result_table


def overrepresentation(
    genes: Iterable[Hashable],
    gene_sets: GeneSets,
    *,
    background: Iterable[Hashable],
    min_size: int = 1,
    max_size: int | None = None,
) -> pd.DataFrame:
    """Test each gene set for its share of a gene list, by the hypergeometric tail.

    Parameters
    ----------
    genes : list of gene names
        Repeats count once. Genes outside `background` are dropped with a warning.
    gene_sets : mapping of name to genes
    background : list of gene names
        Every gene that could have been on the list: those measured, not the genome.
    min_size : int, default=1
    max_size : int, default=None
        Limits on a set's genes in the background. Other sets are not tested.

    Returns
    -------
    enrichment : DataFrame
        Indexed by set, smallest p-value first: `size`, `overlap`, `expected`,
        `fold_enrichment`, `pvalue` (one-sided), `qvalue` and the overlapping `genes`.
        Sets with no overlap count as tests.

    Examples
    --------
    >>> from skhetero.genesets import overrepresentation
    >>> sets = {"early": list("ABCD"), "late": list("GHIJ")}
    >>> table = overrepresentation(list("ABC"), sets, background=list("ABCDEFGHIJ"))
    >>> table["pvalue"].round(3).to_dict()
    {'early': 0.033, 'late': 1.0}
    """
    from scipy.stats import hypergeom

    genes_listed, universe = (
        pd.Index(gene_list(names, what), dtype=object).dropna().unique()
        for names, what in ((genes, "genes"), (background, "background"))
    )
    if universe.empty:
        raise ValueError("background is empty. Give every gene that was measured.")
    sets = Membership.of(gene_sets, universe, "background", min_size, max_size)
    positions = universe.get_indexer(genes_listed)
    outside = genes_listed[positions < 0]
    if len(outside) == len(genes_listed) > 0:
        raise ValueError(
            f"None of genes is in background. genes has {examples(outside)}; background "
            f"has {examples(universe)}. Use the same kind of name in both."
        )
    if len(outside):
        warn(
            f"{len(outside)} of the {len(genes_listed)} genes are not in background, and "
            f"are left out: {examples(outside)}."
        )
    positions = positions[positions >= 0]
    hits = sets.reordered(positions)
    expected = sets.sizes * len(positions) / len(universe)
    fold = hits.sizes / np.where(expected > 0, expected, np.nan)
    # Thousands of sets share a few hundred tables.
    (overlap, size), table = np.unique(
        [hits.sizes, sets.sizes], axis=1, return_inverse=True
    )
    pvalues = hypergeom.sf(overlap - 1, len(universe), size, len(positions))
    effects = {
        "size": sets.sizes,
        "overlap": hits.sizes,
        "expected": expected,
        "fold_enrichment": fold,
    }
    members = hits.members(universe[positions])
    return result_table(
        sets.names, effects, pvalues[table.ravel()], fold, genes=members
    )
