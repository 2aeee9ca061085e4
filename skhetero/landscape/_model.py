"""Probabilistic PCA of within-cohort variation, with free axes for the platform."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.linalg import lapack
from sklearn.utils.extmath import randomized_svd

from .._core.typing import Array
from .._stats.groups import row_patterns
from .._stats.moments import Moments, divide

# Axes beyond those reported still help to predict missing genes from observed ones.
_INNER_AXES = 50
_EXACT_SIZE = 1500
_FILL_ROUNDS = 5
# A gene is weighed by the share of its spread that this many axes leave unexplained.
_WEIGHING_AXES = 10
_LEAST_WEIGHT = 0.3


@dataclass(frozen=True)
class Placement:
    """Samples' coordinates, and how well the model explains their observed genes."""

    coordinates: Array
    mean_square_residual: Array
    log_likelihood: Array
    coverage: Array


@dataclass(frozen=True)
class Model:
    """(x - mean) * weights = z @ axes + noise, with orthonormal axes, the free ones last.

    `variances` are those along the axes, noise included. `readout` turns projections
    on all axes into the coordinates that are reported.
    """

    mean: Array
    weights: Array
    axes: Array
    variances: Array
    noise: float
    readout: Array
    has_platform_axis: bool

    @property
    def precisions(self) -> Array:
        """The prior precision of z, in units of the noise's."""
        return self.noise / np.maximum(self.variances - self.noise, 1e-6 * self.noise)

    def _factorise(self, missing: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each pattern of gaps: its rows, the axes' products over its missing
        genes, and the Cholesky factor of z's posterior precision.
        """
        complete, patterns = np.diag(1 + self.precisions + 1e-12), row_patterns(missing)
        # Contiguous loadings are faster to pick, which repays a copy for many patterns.
        loadings = self.axes.T.copy() if len(patterns) > 8 else self.axes.T
        for rows in patterns:
            lost = loadings[missing[rows[0]].nonzero()]
            overlap = lost.T @ lost
            # At this size, scipy's cho_factor and cho_solve cost more than LAPACK does.
            factor, failed = lapack.dpotrf((complete - overlap).T, overwrite_a=True)
            if failed:
                raise linalg.LinAlgError("The landscape's axes are not orthonormal.")
            yield rows, overlap, factor

    def covariances(self, missing: Array) -> Array:
        """For each sample, how its coordinates would vary if its gaps were measured."""
        result = np.empty((len(missing), *self.readout.shape[1:] * 2))
        for rows, overlap, factor in self._factorise(missing):
            spread = overlap + overlap @ lapack.dpotrs(factor, overlap)[0]
            result[rows] = self.noise * self.readout.T @ spread @ self.readout
        return result

    def place(self, values: Array) -> Placement:
        """The posterior mean of each sample's projection, given its observed genes.

        For a complete sample that is the projection itself.
        """
        centred = np.subtract(values, self.mean, dtype=np.float64)
        centred *= self.weights
        missing, log_weights = np.isnan(values), np.log(self.weights)
        counts, log_scale = np.full(len(values), len(self.mean)), log_weights.sum()
        if missing.any():
            missing = np.ascontiguousarray(missing)
            np.copyto(centred, 0.0, where=missing)
            counts -= missing.sum(axis=1)
            log_scale -= missing @ log_weights
        seen = centred @ self.axes.T
        latent, unseen, pivots = np.empty((3, *seen.shape))
        for rows, overlap, factor in self._factorise(missing):
            latent[rows] = own = lapack.dpotrs(factor, seen[rows].T)[0].T
            unseen[rows], pivots[rows] = own @ overlap, factor.diagonal()
        squares, precisions = np.einsum("ij,ij->i", centred, centred), self.precisions
        unexplained = squares - (latent * seen).sum(axis=1)
        shrinkage = latent**2 @ precisions
        log_det = 2 * np.log(pivots).sum(axis=1) - np.log(precisions).sum()
        deviance = (
            unexplained / self.noise + log_det + counts * np.log(2 * np.pi * self.noise)
        )
        deviance -= 2 * log_scale
        residual = divide(np.maximum(unexplained - shrinkage, 0), counts)
        return Placement(
            (seen + unseen) @ self.readout,
            residual,
            divide(-deviance / 2, counts),
            counts / len(self.mean),
        )


def _principal_axes(residuals: Array, count: int, seed: int) -> tuple[Array, Array]:
    """The leading right singular vectors, and the sums of squares along them."""
    n, p = residuals.shape
    if min(n, p) > _EXACT_SIZE:
        _, singular, axes = randomized_svd(
            residuals, count, n_oversamples=30, random_state=seed
        )
        return axes, singular**2
    gram = residuals @ residuals.T if n < p else residuals.T @ residuals
    squares, vectors = linalg.eigh(
        gram, subset_by_index=(len(gram) - count, len(gram) - 1)
    )
    vectors = vectors[:, ::-1]
    return (residuals.T @ vectors if n < p else vectors).T, np.maximum(squares[::-1], 0)


def _decompose(
    residuals: Array, mean: Array, platform: bool, count: int, dof: int, seed: int
) -> Model:
    """A model of unit weights that reports every axis."""
    free = mean[None] / np.linalg.norm(mean) if platform else np.empty((0, len(mean)))
    residuals = residuals - (residuals @ free.T) @ free
    axes, squares = _principal_axes(residuals, count, seed)
    axes = np.linalg.qr(np.vstack([free, axes]).T)[0].T[len(free) :]
    axes *= np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]
    total, spare = np.square(residuals).sum(), len(mean) - count - len(free)
    typical = max(total / (dof * len(mean)), 1e-100)
    if dof <= count:
        noise = typical
    else:
        # What a new sample leaves over, which is more than the fitted ones do.
        noise = (
            (total - squares.sum())
            / ((dof - count) * max(spare, 1))
            * (1 + count / dof)
        )
    noise = max(noise, 1e-6 * typical)
    variances = np.append(squares / dof, [mean @ mean + 1e3 * noise] * len(free))
    ones, readout = np.ones(len(mean)), np.eye(len(variances))
    return Model(
        mean, ones, np.vstack([axes, free]), variances, noise, readout, platform
    )


def _gene_weights(model: Model, spreads: Array, count: int) -> Array:
    """Less weight for genes that repeat a large programme, which would drown small ones."""
    leading = slice(min(count, _WEIGHING_AXES))
    explained = model.variances[leading] @ model.axes[leading] ** 2
    return np.sqrt((1 - divide(explained, spreads, 0.0)).clip(_LEAST_WEIGHT**2, 1))


def _free_cohorts(model: Model, offsets: Array, sizes: Array, count: int) -> Model:
    """Add axes for the cohorts' offsets, and take the platform's part off the coordinates.

    Biology cannot move a cohort off the first `count` axes, so that part of an offset
    tells a sample's platform. Along the axes an offset may be platform or case mix.
    It counts as platform by how the squared offset off the axes compares with the
    variance along each: cohorts of one platform are not moved at all.
    """
    along = offsets @ model.axes.T
    left, singular, extra = np.linalg.svd(offsets - along @ model.axes, False)
    spare = offsets.shape[1] - len(model.axes)
    chance = model.noise * spare * np.mean(1 / sizes)
    rank = min(int(np.count_nonzero(singular**2 > 2 * chance)), spare // 2)
    if not rank:
        return model
    left, singular, extra = left[:, :rank], singular[:rank], extra[:rank]
    strength = np.sum(singular**2 - chance) / (len(offsets) - 1)
    share = (
        strength / (strength + model.variances) * (np.arange(len(model.axes)) < count)
    )
    return replace(
        model,
        axes=np.vstack([model.axes, extra]),
        variances=np.append(model.variances, singular**2 + 1e3 * model.noise),
        readout=np.vstack([model.readout, -(left / singular).T @ (along * share)]),
    )


def fit_model(
    values: Array,
    cohorts: list[Array],
    n_components: int,
    platform: bool | str,
    seed: int,
) -> tuple[Model, float]:
    """The model, of as many components as the data allow, and the within-cohort variance."""
    residuals, means = np.zeros(values.shape), []
    for rows in cohorts:
        means.append(Moments.of(values[rows]).mean)
        residuals[rows] = values[rows] - means[-1]
    mean, dof = np.mean(means, axis=0), sum(len(rows) - 1 for rows in cohorts)
    gaps = np.isnan(residuals)
    residuals[gaps] = 0.0
    variance = np.square(residuals).sum() / dof
    free = bool(
        mean @ mean > variance if platform == "auto" else platform and mean.any()
    )
    free &= len(mean) > 1
    room = min(dof, len(mean) - free)
    n_components = min(n_components, room)
    count = max(n_components, min(_INNER_AXES, room // 2))

    model = _decompose(residuals, mean, free, count, dof, seed)
    incomplete = np.flatnonzero(gaps.any(axis=1))
    for _ in range(_FILL_ROUNDS if len(incomplete) else 0):
        known = np.where(gaps[incomplete], np.nan, residuals[incomplete])
        coordinates = replace(model, mean=np.zeros(len(mean))).place(known).coordinates
        expected = (coordinates / (1 + model.precisions)) @ model.axes
        residuals[incomplete] = np.where(gaps[incomplete], expected, known)
        model = _decompose(residuals, mean, free, count, dof, seed)
    if free:
        weights = _gene_weights(model, np.square(residuals).sum(axis=0) / dof, count)
        residuals *= weights
        model = _decompose(residuals, mean * weights, free, count, dof, seed)
        sizes = np.array([len(rows) for rows in cohorts])
        model = _free_cohorts(model, (np.array(means) - mean) * weights, sizes, count)
        model = replace(model, mean=mean, weights=weights)
    model = replace(model, readout=model.readout[:, :n_components].copy())
    return model, float(np.square(residuals).sum() / dof)
