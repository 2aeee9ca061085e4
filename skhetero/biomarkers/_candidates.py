"""The four models that compete for a group, on complete, standardised arrays.

A fit tries them hundreds of times on a few columns, where the checks of
scikit-learn's versions would cost more than the arithmetic of a closed form.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from .._core.typing import Array
from .._stats import logistic
from .._stats.moments import Moments
from ._fuzzy import FuzzyNeighbours

# Takes samples, and gives their posteriors.
Model = Callable[[Array], Array]

ModelName = Literal["naive_bayes", "logistic", "lda", "fuzzy_knn"]

LOGISTIC_C = 0.1
# Newton's method costs the square of the columns; beyond this L-BFGS is faster.
_MOST_NEWTON_COLUMNS = 50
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


def _logistic_terms(values: Array, codes: Array, C: float) -> tuple[Array, Array]:
    """Weights and intercepts for each class, or of two classes for the second alone."""
    n, p = values.shape
    if codes.max() == 1 and p <= _MOST_NEWTON_COLUMNS:
        pooled, trials = np.zeros(n, np.intp), np.ones(n)
        fit = logistic.fit_logistic(values, pooled, codes[:, None], trials, 1 / C)
        return fit.coefficients, fit.logits[0] - values[0] @ fit.coefficients
    from sklearn.linear_model import LogisticRegression

    # Sample weights do the work of C, which scikit-learn 1.10 deprecates.
    model = LogisticRegression(tol=1e-7, max_iter=15_000)
    model.fit(values, codes, sample_weight=np.full(n, C))
    return model.coef_.T, model.intercept_


def fit_logistic(values: Array, codes: Array) -> Linear:
    """Multinomial logistic regression with a ridge penalty."""
    if codes.max() > 1:
        return Linear(*_logistic_terms(values, codes, LOGISTIC_C))
    # The one vector is the difference of two opposite ones, which halves its penalty.
    weights, intercept = _logistic_terms(values, codes, 2 * LOGISTIC_C)
    return Linear(weights * [-0.5, 0.5], intercept * [-0.5, 0.5])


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
