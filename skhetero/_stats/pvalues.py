"""Chi-square tails that do not underflow, and false discovery rates."""

import numpy as np
from scipy import special

from .._core.typing import Array


def chi_square_to_z(statistic: Array, df: Array) -> Array:
    """The |z| that has the same two-sided p-value as a chi-square statistic."""
    z, several = np.sqrt(statistic), df > 1
    statistic, df = statistic[several], df[several]
    pvalue = special.chdtrc(df, statistic)
    tiny = pvalue < 1e-300
    log_p = np.log(np.where(tiny, 1.0, pvalue))
    # The first convergent of the incomplete gamma function's continued fraction.
    a, x = df[tiny] / 2, statistic[tiny] / 2
    log_p[tiny] = a * np.log(x) - x - special.gammaln(a) - np.log(x + 1 - a)
    z[several] = np.abs(special.ndtri_exp(log_p - np.log(2)))
    return z


def upper_tail_to_z(z: Array) -> Array:
    """The |z| whose two-sided p-value is the upper normal tail at `z`."""
    return np.abs(special.ndtri_exp(special.log_ndtr(-z) - np.log(2)))


def pvalue_to_z(pvalue: float) -> float:
    """The |z| of a two-sided p-value."""
    return abs(special.ndtri(pvalue / 2))


def z_to_pvalue(z: Array) -> Array:
    """The two-sided normal tail."""
    return special.erfc(np.abs(z) / np.sqrt(2))


def sorted_qvalues(pvalues: Array, n_tests: int, ranks: Array | None = None) -> Array:
    """Benjamini-Hochberg q-values of the smallest of `n_tests` p-values, ascending."""
    ranks = np.arange(1, len(pvalues) + 1) if ranks is None else ranks
    adjusted = pvalues * n_tests / ranks
    return np.minimum(np.minimum.accumulate(adjusted[::-1])[::-1], 1.0)


def qvalues(pvalues: Array) -> Array:
    """Benjamini-Hochberg q-values. NaN is not a test, and stays NaN."""
    # scipy's false_discovery_control refuses NaN, and takes three times as long or more.
    n_tests = int(np.count_nonzero(~np.isnan(pvalues)))
    order = np.argsort(pvalues)[:n_tests]
    result = np.full(len(pvalues), np.nan)
    result[order] = sorted_qvalues(pvalues[order], n_tests)
    return result
