"""Whether a sample fits the landscape better than its own values do when shuffled."""

import numpy as np

from .._core.typing import Array
from .._stats.moments import divide
from ._model import Model

# In standard deviations of the shuffles' fit.
_LEAST_FIT = 3.0


def _z_of_ratio(ratio: Array, df: Array) -> Array:
    """Wilson and Hilferty's normal score of a chi-squared variable over its mean."""
    variance = 2 / (9 * df)
    return (np.cbrt(ratio) - 1 + variance) / np.sqrt(variance)


def _centred(values: Array, observed: Array, counts: Array) -> tuple[Array, Array]:
    """Rows about their own observed mean, with 0 in gaps, and their variances."""
    values = np.where(observed, values, 0.0)
    values -= values.sum(axis=1, keepdims=True) / counts[:, None]
    values *= observed
    return values, np.einsum("ij,ij->i", values, values) / counts


def fit_against_shuffles(model: Model, values: Array) -> tuple[Array, Array]:
    """Each sample's fit as a z-score, and whether it fails.

    The fit is the better of two: the sample's length along the axes, and its correlation
    with the mean profile. Two-colour arrays have only the first, so no sample fails where
    there are too few genes, or too weak a landscape, for that alone to tell.
    """
    observed = ~np.isnan(values)
    counts = np.maximum(observed.sum(axis=1), 1)
    own, variances = _centred(values, observed, counts)
    profile, spread = _centred(model.mean, observed, counts)
    products = np.einsum("ij,ij->i", own, profile)
    by_profile = divide(products, np.sqrt(variances * spread * counts), 0.0)

    usual = model.variances[: model.n_biological]
    # Wide axes tell more, but a middling tumour has no length along the widest.
    weights = np.sqrt(divide(usual, usual.sum(), 1.0))
    axes = model.axes[: len(usual)]
    leverages = np.einsum("k,kj,kj->j", weights, axes, axes)
    mean, squares = (observed @ np.column_stack([leverages, leverages**2])).T + 1e-100
    share = mean / weights.sum()
    # The squared norm of the axes' products over the observed genes, to a close guess.
    norm = squares + share**2 * (weights @ weights - leverages @ leverages)
    df = np.maximum(mean**2 / norm, 1)
    length = np.square(own @ axes.T) @ weights
    fit = np.maximum(_z_of_ratio(divide(length, variances * mean, 0.0), df), by_profile)

    n_genes = len(model.mean)
    explained = max(1 - model.noise * n_genes / (model.total_variance or np.inf), 0)
    gain = share**2 * n_genes * explained * np.sum(weights**3) / mean
    expected = _z_of_ratio(1 - explained + gain, df)
    return fit, (expected > 2 * _LEAST_FIT) & (
        fit < np.minimum(expected / 3, _LEAST_FIT)
    )
