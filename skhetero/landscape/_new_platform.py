"""A landscape's models moved to a platform of which a few samples are known."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaincinv, logsumexp

from .._core.typing import Array
from .._stats.moments import Moments
from ._class_model import ClassModel, pseudo_inverse, relative_ranks
from ._fitting import platform_scale
from ._model import Model, Platforms

# The chance that a usual mix of cases is taken for one class.
_FALSE_ALARMS = 0.02
_MIXES = 500
# More samples than this would make the shape of their scores outweigh all else.
_TELLING_SAMPLES = 10


def _spread(values: Array) -> float:
    """The root mean square of deviations from the columns' means."""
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


def _is_narrow(width: float, others: float, df: float) -> bool:
    """Whether a variance, over the usual one, is too small for a usual mix of cases.

    On a noisy platform all biology is narrow, as `others` shows.
    """
    return bool(width < min(others, 1) * gammaincinv(df / 2, _FALSE_ALARMS) * 2 / df)


def _widths(model: Model, coordinates: Array) -> Array:
    return coordinates.var(axis=0, ddof=1) / (model.component_variances + 1e-100)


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
    widths = _widths(model, coordinates)
    others = float(np.median(widths[1:])) if len(widths) > 1 else 1.0
    one_class = _is_narrow(widths[0], others, n - 1)
    if one_class:
        shares *= np.minimum(widths, 1) ** 2
    origin = (1 - shares) * before.coordinates.mean(axis=0)
    return replace(moved, origin=origin), one_class


def pair_model(model: Model, values: Array, known: Array) -> Model:
    """The model that puts samples where their `known` measurements lie, on average."""
    moved, coordinates = _moved(model, values)
    target = model.place(known).coordinates
    scales = moved.platforms.scales * _spread(coordinates) / _spread(target)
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
    scale = _spread(ranks) / _spread(target)
    return _recentred(model, ranks, scale, model.coefficients @ target.mean(axis=0))


def _log_normal(values: Array, covariance: Array) -> Array:
    """The log density about 0, but for a constant."""
    return -np.sum(values @ pseudo_inverse(covariance) * values, axis=-1) / 2


def _mean_of_the_mix(
    model: ClassModel, scores: Array, signal: float, offsets: Array
) -> Array:
    """The posterior mean of the mean score that the samples' case mix gives.

    Each mix is weighed by how well it explains the scores, and how plausible an offset it
    leaves. `signal` is the share of the usual differences that the platform keeps.
    """
    n, mean = len(scores), scores.mean(axis=0)
    centroids, covariance = signal * model.centroids, signal**2 * model.covariance
    # The draws only stand for an integral, so they are always the same.
    prior = 2 * (len(centroids) * model.shares + 1)
    mixes = np.random.default_rng(0).dirichlet(prior, _MIXES)
    centres = mixes @ centroids
    # The square's cross term is a product of matrices, and one term is alike for all mixes.
    shifts, precision = centres[:, None] - centroids, pseudo_inverse(covariance)
    fits = (
        _log_normal(shifts, covariance)[..., None]
        - shifts @ precision @ (scores - mean).T
    )
    evidence = logsumexp(fits, axis=1, b=mixes[..., None]).mean(axis=1) * min(
        n, _TELLING_SAMPLES
    )
    evidence += _log_normal(mean - centres, offsets + covariance / n)
    return np.exp(evidence - logsumexp(evidence)) @ centres


def adapt_classes(
    model: ClassModel, landscape: Model, values: Array
) -> tuple[ClassModel, bool]:
    """The model for unlabelled samples' platform, and whether they look like one class.

    Their mean score is the platform's offset plus what their case mix gives. `landscape`
    is already adapted.
    """
    placement, n = landscape.place(values), len(values)
    ranks, weights = relative_ranks(placement.filled), model.coefficients
    deviations, scales = model.deviations(ranks)
    scale = _spread(ranks)
    deviations *= scales[:, None] / scale
    scores = deviations @ weights.T
    # An offset resembles biology as well as noise, so both measures of its effect count.
    excess = max(np.mean(deviations.mean(axis=0) ** 2) - 1 / n, 0)
    offsets = excess * (weights @ weights.T + model.covariance) / 2

    between = model.centroids - model.shares @ model.centroids
    usual = model.covariance + between.T * model.shares @ between + 1e-100
    width = scores.var(axis=0, ddof=1).sum() / usual.trace()
    others = float(np.median(_widths(landscape, placement.coordinates)))
    one_class = _is_narrow(
        width, others, (n - 1) * usual.trace() ** 2 / np.sum(usual**2)
    )

    signal, mean = np.sqrt(min(width, 1)), scores.mean(axis=0)
    gain = offsets @ pseudo_inverse(offsets + signal**2 * model.covariance / n)
    offset = gain @ (mean - _mean_of_the_mix(model, scores, signal, offsets))
    return _recentred(model, ranks, scale, mean - offset / (1 + one_class)), one_class
