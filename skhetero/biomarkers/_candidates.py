"""The four models that compete for a group, on complete, standardised arrays.

A fit tries them hundreds of times on a few columns, where the checks of
scikit-learn's versions would cost more than the arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import optimize, special

from .._core.typing import Array
from .._stats.moments import Moments
from ._fuzzy import FuzzyNeighbours

# Takes samples, and gives their posteriors.
Model = Callable[[Array], Array]

ModelName = Literal["naive_bayes", "logistic", "lda", "fuzzy_knn"]

LOGISTIC_C = 0.1
# Presence that follows the class exactly has no spread within classes.
ADDED_VARIANCE = 0.1


@dataclass(frozen=True)
class Linear:
    """Posteriors whose logs are linear in the columns."""

    weights: Array
    intercepts: Array

    def __call__(self, values: Array) -> Array:
        return special.softmax(values @ self.weights + self.intercepts, axis=1)


def _ledoit_wolf(standard: Array) -> tuple[float, float]:
    """How far to shrink a covariance, and the variance to shrink it towards."""
    n, p = standard.shape
    gram = standard @ standard.T if p > n else standard.T @ standard
    target, norm = np.trace(gram) / (n * p), np.square(gram).sum() / n**2
    error = (np.square(np.square(standard).sum(axis=1)).mean() - norm) / n
    distance = norm - p * target**2
    return (np.clip(error / distance, 0, 1) if distance > 1e-12 else 1.0), target


def fit_lda(values: Array, codes: Array) -> Linear:
    """Linear discriminant analysis, each class's correlations shrunk by Ledoit-Wolf."""
    n, p = values.shape
    priors = np.bincount(codes) / n
    # The covariance is diag(diagonal) + factor' factor. The floor keeps it regular.
    means, factor, diagonal = np.empty((len(priors), p)), np.empty((n, p)), 1e-6
    for c, prior in enumerate(priors):
        own = values[codes == c]
        moments = Moments.of(own)
        means[c], centred = moments.mean, own - moments.mean
        shrinkage, target = _ledoit_wolf(centred / moments.scale)
        diagonal = diagonal + prior * shrinkage * target * moments.scale**2
        factor[codes == c] = centred * np.sqrt((1 - shrinkage) / n)
    unit = np.sqrt(diagonal)
    _, singular, basis = np.linalg.svd(factor / unit, full_matrices=False)
    scaled, removed = means / unit, singular**2 / (1 + singular**2)
    weights = (scaled - (scaled @ basis.T * removed) @ basis) / unit
    return Linear(weights.T, np.log(priors) - (weights * means).sum(axis=1) / 2)


def fit_logistic(values: Array, codes: Array) -> Linear:
    """Multinomial logistic regression with a ridge penalty."""
    n, truth = len(values), np.eye(codes.max() + 1)[codes]
    design = np.column_stack([values, np.ones(n)])
    penalty = np.append(np.full(values.shape[1], 1 / LOGISTIC_C), 0)[:, None]

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(len(penalty), -1)
        logits = design @ weights
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
        value = (penalty * weights**2).sum() / 2 - (truth * logits).sum()
        slope = design.T @ (np.exp(logits) - truth) + penalty * weights
        return value / n, slope.ravel() / n

    start = np.zeros(len(penalty) * truth.shape[1])
    options = {"gtol": 1e-7, "ftol": 1e-13}
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    weights = best.x.reshape(len(penalty), -1)
    return Linear(weights[:-1], weights[-1])


def fit_naive_bayes(values: Array, codes: Array) -> Linear:
    """Gaussian naive Bayes, with one variance for all classes.

    With a variance each, a sample that a new site shifts far goes to the wider class.
    """
    priors = np.bincount(codes) / len(codes)
    means = np.array([values[codes == c].mean(axis=0) for c in range(len(priors))])
    weights = means / (np.square(values - means[codes]).mean(axis=0) + ADDED_VARIANCE)
    return Linear(weights.T, np.log(priors) - (weights * means).sum(axis=1) / 2)


# From the simplest, since ties go to the earlier.
CANDIDATES: dict[str, Callable[[Array, Array], Model]] = {
    "naive_bayes": fit_naive_bayes,
    "logistic": fit_logistic,
    "lda": fit_lda,
    "fuzzy_knn": FuzzyNeighbours.fit,
}
