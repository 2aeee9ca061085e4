"""Classes from a sample's ranks, measured from the profile of its platform."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_softmax

from .._core.typing import Array
from .._stats.groups import group_sums
from .._stats.moments import divide
from ._model import PLATFORM_SIZE

# A class within a cohort counts by its size up to about this, and alike above it.
_HALF_TRUSTED = 10
# The ridge penalty's inverse, for all genes together, against a loss of total weight 1.
_LOOSENESS = 300.0


def relative_ranks(values: Array) -> Array:
    """Normalised ranks about their row's mean, which drops the housekeeping genes' noise."""
    return divide(values, values.mean(axis=1, keepdims=True), 1.0) - 1


def _root_mean_square(values: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])


def pseudo_inverse(covariance: Array) -> Array:
    """Scores sum to 0, and so do offsets, so their covariances are singular."""
    return np.linalg.pinv(covariance, 1e-9, hermitian=True)


def comparisons(counts: Array) -> Array:
    """From counts by cohort and class, the information on the classes within cohorts."""
    weights = counts / (counts + _HALF_TRUSTED)
    shares = divide(weights, weights.sum(axis=1, keepdims=True), 0.0)
    return np.diag(weights.sum(axis=0)) - weights.T @ shares


def cell_counts(cohorts: Array, codes: Array, n_classes: int) -> Array:
    """The number of samples by cohort and class."""
    cells = np.bincount(
        cohorts * n_classes + codes, minlength=(cohorts.max() + 1) * n_classes
    )
    return cells.reshape(-1, n_classes)


def classes_meet(counts: Array) -> bool:
    """Whether shared cohorts link every class to every other."""
    return bool(np.linalg.matrix_rank(comparisons(counts), 1e-9) == counts.shape[1] - 1)


@dataclass(frozen=True)
class _Additive:
    """ranks = the cohort's profile + its scale * (the class's effect + noise)."""

    profiles: Array
    scales: Array
    effects: Array
    noise: Array

    @classmethod
    def of(cls, ranks: Array, cohorts: Array, codes: Array, counts: Array) -> Self:
        """The effects sum to 0, so that a profile does not depend on the case mix."""
        cells, sizes = cohorts * counts.shape[1] + codes, counts.sum(axis=1)
        means = divide(
            group_sums(ranks, cells, counts.size), counts.reshape(-1, 1), 0.0
        )
        residuals = ranks - means[cells]
        squares = np.bincount(cohorts, _root_mean_square(residuals) ** 2)
        dofs = sizes - np.count_nonzero(counts, axis=1)
        common = squares.sum() / max(dofs.sum(), 1) or 1.0
        scales = np.sqrt((squares + common) / (dofs + 1))
        weights = counts / (counts + _HALF_TRUSTED)
        shares = weights / weights.sum(axis=1, keepdims=True)
        means = means.reshape(*counts.shape, -1)
        centres = np.einsum("ck,ckj->cj", shares, means)
        contrasts = np.einsum(
            "ck,ckj->kj", weights / scales[:, None], means - centres[:, None]
        )
        effects = np.linalg.pinv(comparisons(counts), 1e-9) @ contrasts
        by_row = (1 / (sizes + 2 * _HALF_TRUSTED))[cohorts]
        noise = (by_row / scales[cohorts] ** 2) @ np.square(residuals) / by_row.sum()
        return cls(
            centres - scales[:, None] * (shares @ effects), scales, effects, noise
        )


def _logistic(
    rows: Array, codes: Array, weights: Array, n_classes: int
) -> tuple[Array, Array]:
    """Ridge logistic regression's coefficients and intercepts, a row for each class."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(tol=1e-5, max_iter=1000)
    model.fit(rows, codes, sample_weight=weights * _LOOSENESS / rows.shape[1])
    if n_classes > 2:
        return model.coef_, model.intercept_
    halves = np.array([-0.5, 0.5])
    return halves[:, None] * model.coef_, halves * model.intercept_


def balancing_weights(cohorts: Array, codes: Array, counts: Array) -> Array:
    """Weights that sum to 1, alike for each class, and nearly so for its cohorts."""
    weights = 1 / (counts + _HALF_TRUSTED)[cohorts, codes]
    weights /= np.bincount(codes, weights)[codes]
    return weights / weights.sum()


def _profile_reader(
    offsets: Array, effects: Array, residuals: Array, weights: Array
) -> Array:
    """The best linear guess of how much of each platform's offset a sample holds.

    It looks only off the classes' effects, lest it take a class for a platform.
    """
    offsets = offsets - offsets @ np.linalg.pinv(effects, 1e-9) @ effects
    products, along = offsets @ offsets.T, residuals @ offsets.T
    covariance = products @ products / len(offsets) + along.T * weights @ along
    return products @ pseudo_inverse(covariance) @ offsets / len(offsets)


@dataclass(frozen=True)
class ClassModel:
    """Linear scores of the ranks about a blend of the platforms' profiles."""

    profiles: Array
    scales: Array
    reader: Array
    coefficients: Array
    intercepts: Array
    # The log of what the scores are multiplied by, and its slope in a sample's log misfit.
    calibration: Array
    # Each class's mean scores, their spread within classes, and the usual case mix.
    centroids: Array
    covariance: Array
    shares: Array

    @classmethod
    def fit(cls, ranks: Array, cohorts: Array, codes: Array, n_classes: int) -> Self:
        """An uncalibrated model. Shared cohorts must link the classes."""
        cohorts = np.unique(cohorts, return_inverse=True)[1]
        counts = cell_counts(cohorts, codes, n_classes)
        parts = _Additive.of(ranks, cohorts, codes, counts)
        weights = balancing_weights(cohorts, codes, counts)
        residuals = ranks - parts.profiles[cohorts]
        # A platform shifts every gene, so a few of them must not carry the score, and
        # noise must not either: a gene counts by the root of its effect.
        spreads = np.sqrt((parts.noise + parts.noise.mean()) / 2 + 1e-12)
        factors = np.sqrt(np.linalg.norm(parts.effects, axis=0) / spreads) / spreads
        rows = residuals * factors / parts.scales[cohorts, None]
        size = np.sqrt(np.mean(rows**2)) or 1.0
        rows /= size
        coefficients, intercepts = _logistic(rows, codes, weights, n_classes)
        scores = rows @ coefficients.T
        centroids = group_sums(scores * weights[:, None], codes, n_classes) * n_classes
        within = scores - centroids[codes]

        sizes = counts.sum(axis=1)
        large = sizes >= PLATFORM_SIZE
        profiles, scales = parts.profiles[large], parts.scales[large]
        if not large.any():
            profiles, scales = (
                own.mean(axis=0, keepdims=True)
                for own in (parts.profiles, parts.scales)
            )
        offsets = profiles - profiles.mean(axis=0)
        return cls(
            profiles,
            scales,
            _profile_reader(offsets, parts.effects, residuals, weights),
            coefficients * factors / size,
            intercepts,
            np.array([0.0, 1.0]),
            centroids,
            within.T * weights @ within,
            np.average(counts / sizes[:, None], 0, sizes / (sizes + _HALF_TRUSTED)),
        )

    def deviations(self, ranks: Array) -> tuple[Array, Array]:
        """Ranks about the platform's profile and over its scale, and that scale."""
        centre = self.profiles.mean(axis=0)
        offsets, centred = self.profiles - centre, ranks - centre
        blend = centred @ self.reader.T
        products = offsets @ offsets.T
        nearest = (products.diagonal() - 2 * blend @ products).argmin(axis=1)
        scales = self.scales[nearest]
        return (centred - blend @ offsets) / scales[:, None], scales

    def scores(self, ranks: Array) -> tuple[Array, Array]:
        """Uncalibrated scores, and the log misfit, which is about 0 on a known platform."""
        deviations, _ = self.deviations(ranks)
        misfit = np.log(np.maximum(_root_mean_square(deviations), 1))
        return deviations @ self.coefficients.T + self.intercepts, misfit

    def log_probabilities(self, ranks: Array) -> Array:
        """For classes that are equally common."""
        return _calibrated(self.calibration, *self.scores(ranks))

    def calibrated(
        self, scores: Array, misfit: Array, codes: Array, weights: Array
    ) -> Self:
        """Fit the calibration to held-out scores. `weights` count samples."""
        from scipy.optimize import minimize

        n_classes = scores.shape[1]
        # Platt's smoothing keeps classes that were always told apart from certainty.
        doubt = 1 / (weights.sum() / n_classes + 2)
        targets = np.full(scores.shape, doubt / (n_classes - 1))
        targets[np.arange(len(codes)), codes] = 1 - doubt
        targets *= weights[:, None]

        # One platform says nothing of the slope, which then stays at 1.
        start = np.append(self.calibration, np.zeros(n_classes))
        firmness = np.append([0.1, 2], np.ones(n_classes))

        def loss(guess: Array) -> float:
            fit = np.sum(targets * _calibrated(guess[:2], scores + guess[2:], misfit))
            return float(firmness @ (guess - start) ** 2 - fit)

        bounds = [(-8, 4), (0, 3), *[(-9, 9)] * n_classes]
        found = minimize(loss, start, bounds=bounds).x
        # A small class is overfitted most, so its new samples need a higher intercept.
        return replace(
            self, calibration=found[:2], intercepts=self.intercepts + found[2:]
        )


def _calibrated(calibration: Array, scores: Array, misfit: Array) -> Array:
    factors = np.exp(calibration[0] - calibration[1] * misfit)
    return log_softmax(scores * factors[:, None], axis=1)
