"""Genotype tables without gaps, for methods that need every sample in one cell."""

import numpy as np

from .._core.typing import Array
from ._genotypes import GAP

N_COPIES = 4


def level_shares(codes: Array) -> Array:
    """Each SNP's genotype frequencies, (n_snps, n_levels). An empty SNP has one level."""
    levels = range(max(int(codes.max()), 0) + 1)
    counts = np.column_stack([(codes == level).sum(axis=0) for level in levels])
    counts[~counts.any(axis=1), 0] = 1
    return counts / counts.sum(axis=1, keepdims=True)


def _shares_by_cohort(genotypes: Array, cohorts: Array, overall: Array) -> Array:
    """One SNP's frequencies in each cohort, or the overall ones where it has none."""
    counts, seen = np.zeros((cohorts.max() + 1, len(overall))), genotypes != GAP
    np.add.at(counts, (cohorts[seen], genotypes[seen]), 1)
    totals = counts.sum(axis=1, keepdims=True)
    return np.where(totals > 0, counts / totals.clip(1), overall)


def complete(
    codes: Array, shares: Array, cohorts: Array, rng: np.random.Generator
) -> Array:
    """Copies of the table, (n_snps, n_copies, n_samples), with gaps drawn at random.

    The draws follow the cohort's frequencies and ignore the class, so a gap cannot act
    as a genotype even where cases have more gaps than controls. They are stratified, so
    the copies of one gap follow the frequencies as closely as they can. A complete
    table has one copy.
    """
    gappy = np.flatnonzero(codes.min(axis=0) == GAP)
    gappy = gappy[codes[:, gappy].max(axis=0, initial=GAP) > GAP]
    n_copies = N_COPIES if len(gappy) else 1
    copies = np.empty((codes.shape[1], n_copies, len(codes)), np.int8)
    np.maximum(codes.T[:, None, :], 0, out=copies)
    for snp in gappy:
        rows = np.flatnonzero(codes[:, snp] == GAP)
        draws = (rng.random(len(rows)) + np.arange(n_copies)[:, None] / n_copies) % 1
        own = _shares_by_cohort(codes[:, snp], cohorts, shares[snp])
        steps = own.cumsum(axis=1)[cohorts[rows], :-1]
        copies[snp][:, rows] = (steps < draws[..., None]).sum(axis=2)
    return copies
