"""A landscape's models moved to a platform of which a few samples are known."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaincinv, logsumexp

from .._core.typing import Array
from .._stats.moments import Moments
from ._class_model import ClassModel
from ._fitting import platform_scale
from ._model import Model, Platforms

# A first component this unusually narrow suggests that the samples are of one class.
_NARROW = 0.02
_MIXES = 2000
# One class holds at least this share of samples that "look like one class".
_DOMINANT = 0.85


def _root_mean_square(values: Array) -> float:
    """Of deviations from the columns' means."""
    return float(np.sqrt(values.var(axis=0, ddof=1).mean()))


def _moved(model: Model, values: Array) -> tuple[Model, Array]:
    """The model about these samples' mean and on their scale, and their coordinates."""
    moments = Moments.of(values)
    mean = np.where(moments.count > 0, moments.mean, model.mean)
    n_free = len(model.platforms.widths)
    moved = replace(
        model, mean=mean, origin=0 * model.origin, platforms=Platforms.none(n_free)
    )
    placement = moved.place(values)
    residuals = (placement.filled - mean) * model.weights
    scale = platform_scale(moved, residuals, model.readout, np.isnan(values).mean())
    # A further sample is as far from this mean as these are from the true one, and more.
    usual = (
        np.median(placement.mean_square_residual)
        * (len(values) + 1)
        / (len(values) - 1)
    )
    platforms = Platforms(
        np.array([-1]),
        np.zeros((1, n_free)),
        np.ones(n_free),
        *np.array([[scale], [usual]]),
    )
    return replace(moved, platforms=platforms), placement.coordinates / scale


def adapt_model(model: Model, values: Array) -> tuple[Model, bool]:
    """The model for unlabelled samples' platform, and whether they look like one class.

    Their mean position is platform or case mix. As in training, it counts as platform by
    how the offset off the axes, which biology cannot cause, compares with what chance gives.
    """
    before, (moved, coordinates) = model.place(values), _moved(model, values)
    n, usual = len(values), model.component_variances
    left = np.median(before.mean_square_residual) - moved.platforms.residuals[0]
    strength = max(left, 0) * len(model.mean) / moved.platforms.scales[0] ** 2
    shares = strength / (strength + usual + 1e-100)
    widths = coordinates.var(axis=0, ddof=1) / (usual + 1e-100)
    narrowest = gammaincinv((n - 1) / 2, _NARROW) * 2 / (n - 1)
    one_class = bool(widths[0] < narrowest)
    if one_class:
        shares *= np.minimum(widths, 1) ** 2
    origin = (1 - shares) * before.coordinates.mean(axis=0)
    return replace(moved, origin=origin), one_class


def pair_model(model: Model, values: Array, known: Array) -> Model:
    """The model that puts samples where their `known` measurements lie, on average."""
    moved, coordinates = _moved(model, values)
    target = model.place(known).coordinates
    scales = (
        moved.platforms.scales
        * _root_mean_square(coordinates)
        / _root_mean_square(target)
    )
    platforms = replace(moved.platforms, scales=scales)
    return replace(moved, origin=target.mean(axis=0), platforms=platforms)


def _recentred(
    model: ClassModel, ranks: Array, scale: float, centre: Array
) -> ClassModel:
    """The model for one platform, on which these samples' mean has the scores `centre`."""
    shift = np.linalg.pinv(model.coefficients, 1e-9) @ centre
    return replace(
        model,
        profiles=(ranks.mean(axis=0) - scale * shift)[None],
        scales=np.array([scale]),
        reader=np.zeros((1, ranks.shape[1])),
    )


def pair_classes(model: ClassModel, ranks: Array, known: Array) -> ClassModel:
    """The model that scores samples as their `known` measurements, on average."""
    target, _ = model.deviations(known)
    scale = _root_mean_square(ranks) / _root_mean_square(target)
    return _recentred(model, ranks, scale, model.coefficients @ target.mean(axis=0))


def _log_normal(values: Array, covariance: Array) -> Array:
    """The log density about 0, but for a constant."""
    precision = np.linalg.pinv(covariance, 1e-9, hermitian=True)
    return -np.sum(values @ precision * values, axis=-1) / 2


def adapt_classes(model: ClassModel, ranks: Array) -> tuple[ClassModel, bool]:
    """The model for unlabelled samples' platform, and whether they look like one class.

    Their mean score is the platform's offset plus what their case mix gives. Each mix is
    weighed by how well it explains the scores, and how plausible an offset it leaves.
    """
    n, n_classes = len(ranks), len(model.shares)
    deviations, scales = model.deviations(ranks)
    scale = _root_mean_square(ranks)
    deviations *= scales[:, None] / scale
    scores, weights = deviations @ model.coefficients.T, model.coefficients
    mean = scores.mean(axis=0)
    # An offset resembles biology as well as noise, so both measures of its effect count.
    excess = max(np.mean(deviations.mean(axis=0) ** 2) - 1 / n, 0)
    offsets = excess * (weights @ weights.T + model.covariance) / 2
    chance = model.covariance / n

    # The draws only stand for an integral, so they are always the same.
    prior = (n_classes * model.shares + 1) / 2
    mixes = np.random.default_rng(0).dirichlet(prior, _MIXES)
    centres = mixes @ model.centroids
    about = (scores - mean)[None, :, None] + (centres[:, None] - model.centroids)[
        :, None
    ]
    fits = logsumexp(_log_normal(about, model.covariance), axis=2, b=mixes[:, None])
    evidence = fits.sum(axis=1) + _log_normal(mean - centres, offsets + chance)
    posterior = np.exp(evidence - logsumexp(evidence))
    gain = offsets @ np.linalg.pinv(offsets + chance, 1e-9, hermitian=True)
    centre = mean - gain @ (mean - posterior @ centres)
    one_class = bool(posterior @ (mixes.max(axis=1) > _DOMINANT) > 0.5)
    return _recentred(model, ranks, scale, centre), one_class
