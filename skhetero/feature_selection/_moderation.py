"""Empirical Bayes moderation of variances, with limma's model."""

import numpy as np
from scipy import optimize, special

from .._core.typing import Array


def variance_prior(variances: Array, df: Array) -> tuple[float, float]:
    """The prior's degrees of freedom and variance, from the moments of the logs."""
    if len(variances) < 2 or not variances.any():
        return 0.0, 0.0
    # One variance of zero would make the logs' spread infinite.
    variances = np.maximum(variances, 1e-5 * np.median(variances[variances > 0]))
    logs = np.log(variances) - special.psi(df / 2) + np.log(df / 2)
    excess = logs.var(ddof=1) - special.zeta(2, df / 2).mean()
    if excess <= 1e-12:
        return np.inf, float(variances.mean())
    half = optimize.brentq(lambda h: special.zeta(2, h) - excess, 1e-8, 1e13)
    return 2 * half, float(np.exp(logs.mean() + special.psi(half) - np.log(half)))


def moderate(
    variances: Array, df: Array, prior_df: float, prior_variance: float
) -> tuple[Array, Array]:
    """The posterior variances, and their degrees of freedom."""
    own_share = df / (df + prior_df)
    posterior = own_share * variances + (1 - own_share) * prior_variance
    return posterior, np.minimum(df + prior_df, df.sum())
