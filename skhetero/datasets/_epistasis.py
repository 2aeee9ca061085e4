"""Simulated genotypes with an interaction that no SNP shows alone."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch, check_random_state

from .._core.checks import check_number
from .._core.typing import Seed


def make_epistasis(
    n_samples: int = 1000,
    n_snps: int = 20,
    *,
    order: int = 2,
    effect: float = 0.4,
    missing: float = 0.0,
    letters: bool = False,
    random_state: Seed = None,
    return_X_y: bool = False,
) -> Any:
    """Simulate cases and controls with one purely epistatic interaction.

    The risk is high when an odd number of the interacting SNPs are heterozygous.
    Their alleles are equally common, so no smaller set of them tells anything about
    the disease. The other SNPs have minor allele frequencies from 0.05 to 0.5. All
    are independent, and in Hardy-Weinberg equilibrium.

    Parameters
    ----------
    n_samples : int, default=1000
        About half are cases.
    n_snps : int, default=20
    order : int, default=2
        The number of interacting SNPs.
    effect : float, default=0.4
        The high risk less the low one. The best possible accuracy is
        `(1 + effect) / 2`, and 0 gives pure noise.
    missing : float, default=0.0
        The share of genotypes that are missing, at random.
    letters : bool, default=False
        Whether genotypes are "AA", "AG" and "GG" rather than 0, 1 and 2.
    random_state : int, RandomState or None, default=None
    return_X_y : bool, default=False
        Whether to return `(data, target)` alone.

    Returns
    -------
    study : Bunch
        `data`, the genotypes; `target`, 1 for a case; and `interacting`, the names
        of the interacting SNPs in column order.

    Examples
    --------
    >>> from skhetero.datasets import make_epistasis
    >>> make_epistasis(n_snps=3, order=3).interacting
    ['snp0', 'snp1', 'snp2']
    """
    check_number("n_samples", n_samples, 2, integer=True)
    check_number("order", order, 1, integer=True)
    check_number("n_snps", n_snps, order, integer=True)
    check_number("effect", effect, 0, 1)
    check_number("missing", missing, 0, 1)
    rng = check_random_state(random_state)
    causal = np.sort(rng.choice(n_snps, order, replace=False))
    frequencies = rng.uniform(0.05, 0.5, n_snps)
    frequencies[causal] = 0.5
    counts = rng.binomial(2, frequencies, (n_samples, n_snps)).astype(np.int8)
    risk = 0.5 + effect * (counts[:, causal].sum(axis=1) % 2 - 0.5)
    target = pd.Series((rng.random_sample(n_samples) < risk).astype(int), name="case")
    values = np.array(["AA", "AG", "GG"], object)[counts] if letters else counts
    if missing:
        values = np.where(rng.random_sample(counts.shape) < missing, np.nan, values)
    data = pd.DataFrame(values, columns=[f"snp{j}" for j in range(n_snps)])
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, interacting=data.columns[causal].tolist())
