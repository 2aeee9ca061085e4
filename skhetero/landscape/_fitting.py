"""Learning a landscape's model from cohorts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import randomized_svd

from .._core.typing import Array
from .._stats.moments import Moments, divide
from ._model import PLATFORM_SIZE, Model, Placement, Platforms

# Axes beyond those reported still help to predict missing genes from observed ones.
_INNER_AXES = 50
_EXACT_SIZE = 1500
_FILL_ROUNDS = 5
# These say how redundant a gene is, and how wide a cohort spreads.
_LEADING_AXES = 10
_LEAST_WEIGHT = 0.3
_HALF_TRUSTED = 20
# Case mix and chance give a cohort a few times the others' variance, and a batch far more.
_MOST_OWN_VARIANCE = 8.0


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
        *(mean, ones, np.vstack([axes, free]), variances, noise, total / dof, readout),
        np.zeros(len(readout)),
        Platforms.none(len(free)),
        ones,
    )


def _gene_weights(model: Model, spreads: Array, count: int) -> Array:
    """Less weight for genes that repeat a large programme, which would drown small ones."""
    leading = slice(min(count, _LEADING_AXES))
    explained = model.variances[leading] @ model.axes[leading] ** 2
    return np.sqrt((1 - divide(explained, spreads, 0.0)).clip(_LEAST_WEIGHT**2, 1))


def _gene_noise(model: Model, residuals: Array, dof: int) -> Array:
    """Each gene's variance off the axes over the average, shrunk towards 1."""
    left = residuals - residuals @ model.axes.T @ model.axes
    squares, weight = np.einsum("ij,ij->j", left, left), trust(max(dof, 0))
    return weight * divide(squares, squares.mean(), 1.0) + 1 - weight


def _free_cohorts(model: Model, offsets: Array, sizes: Array) -> tuple[Model, float]:
    """Add axes for the cohorts' offsets, and take the platform's part off the coordinates.

    Biology cannot move a cohort off the biological axes, so that part of an offset
    tells a sample's platform. Along the axes an offset may be platform or case mix.
    It counts as platform by how the squared offset off the axes compares with the
    variance along each: cohorts of one platform are not moved at all. The second result
    says in the same way how surely they are platforms at all.
    """
    along, count = offsets @ model.axes.T, model.n_biological
    left, singular, extra = np.linalg.svd(offsets - along @ model.axes, False)
    spare = offsets.shape[1] - len(model.axes)
    chance = model.noise * spare * np.mean(1 / sizes)
    rank = min(int(np.count_nonzero(singular**2 > 2 * chance)), spare // 2)
    if not rank or len(offsets) < 2:
        return model, 0.0
    left, singular, extra = left[:, :rank], singular[:rank], extra[:rank]
    strength = np.sum(singular**2 - chance) / (len(offsets) - 1)
    share = (
        strength / (strength + model.variances) * (np.arange(len(model.axes)) < count)
    )
    model = replace(
        model,
        axes=np.vstack([model.axes, extra]),
        variances=np.append(model.variances, singular**2 + 1e3 * model.noise),
        readout=np.vstack([model.readout, -(left / singular).T @ (along * share)]),
        platforms=Platforms.none(1 + rank),
    )
    strength += np.square(along[:, count]).sum() / (len(offsets) - 1)
    return model, float(strength / (strength + model.variances[0]))


def trust(dof: Any) -> Any:
    """A cohort's weight. Large ones weigh alike, and tiny ones by their size."""
    return dof / (dof + _HALF_TRUSTED)


def _shared_rotation(model: Model, projections: list[Array]) -> Array:
    """Turn the biological axes so that what varies in one cohort alone does not lead.

    Along the leading axes, each cohort's covariance is capped at a multiple of the
    others'. Cohorts that roughly agree are not touched, which keeps the axes stable.
    """
    count = model.n_biological
    leading = min(count, _LEADING_AXES)
    parts = [own[:, :leading] for own in projections if len(own) > 1 and own.any()]
    if len(parts) < 2:
        return np.eye(count)
    products, covariance = (
        np.array([own.T @ own for own in parts]),
        np.diag(model.variances[:count]),
    )
    products *= model.variances[:leading].sum() / products.sum(axis=0).trace()
    pooled, weights = (
        products.sum(axis=0),
        trust(np.array([len(own) - 1 for own in parts])),
    )
    for own, weight in zip(products, weights / weights.sum(), strict=True):
        others = (pooled - own) / (1 - weight) + model.noise * np.eye(leading)
        ratios, vectors = linalg.eigh(own / weight, others)
        directions = others @ vectors
        excess = np.maximum(ratios - _MOST_OWN_VARIANCE, 0)
        covariance[:leading, :leading] -= weight * directions * excess @ directions.T
    rotation = np.linalg.eigh(covariance)[1][:, ::-1]
    loadings = rotation.T @ model.axes[:count]
    return rotation * np.sign(
        loadings[np.arange(count), np.abs(loadings).argmax(axis=1)]
    )


def platform_scale(
    model: Model, residuals: Array, components: Array, filled: float = 0.0
) -> float:
    """How much wider than usual one cohort's weighted residuals spread.

    All genes together say it whatever the case mix. The leading `components`, as
    projections, are what should overlap, and count for up to a half. A share `filled`
    of the residuals are posterior means, which lack their noise.
    """
    dof = len(residuals) - 1
    profile = model.axes[model.n_biological : model.n_biological + 1]
    whole = np.square(residuals).sum() - np.square(residuals @ profile.T).sum()
    components = components[:, :_LEADING_AXES]
    leading = np.square(residuals @ model.axes.T @ components).sum()
    usual = (
        model.variances[: model.n_biological] @ components[: model.n_biological] ** 2
    )
    if min(whole, leading, usual.sum()) <= 0:
        return 1.0
    total = model.total_variance - filled * model.noise * len(model.mean)
    total = max(total, (1 - filled) * model.total_variance)
    ratios = np.array([whole / total, leading / usual.sum()]) / dof
    return float(np.exp(np.log(ratios) @ [1 - trust(dof) / 2, trust(dof) / 2] / 2))


@dataclass(frozen=True)
class _Centred:
    """Each cohort's rows, mean profile and residuals, which are NaN in gaps."""

    cohorts: list[Array]
    means: Array
    mean: Array
    residuals: Array

    @classmethod
    def of(cls, values: Array, cohorts: list[Array]) -> Self:
        """A gene that a cohort lacks gets the others' mean there."""
        moments = [Moments.of(values[rows]) for rows in cohorts]
        means = np.array([own.mean for own in moments])
        weights = trust(np.array([own.count for own in moments]))
        mean = (weights * means).sum(axis=0) / weights.sum(axis=0)
        means, residuals = np.where(weights > 0, means, mean), np.zeros(values.shape)
        for rows, own in zip(cohorts, means, strict=True):
            residuals[rows] = values[rows] - own
        return cls(cohorts, means, mean, residuals)

    @property
    def sizes(self) -> Array:
        """The number of rows of each cohort."""
        return np.array([len(rows) for rows in self.cohorts])

    def mean_squares(self) -> Array:
        """Each cohort's variance of a gene, on average; 0 if it has one row."""
        squares = np.zeros(len(self.cohorts))
        for i, rows in enumerate(self.cohorts):
            if len(rows) > 1:
                own = self.residuals[rows]
                known = own[~np.isnan(own)]
                squares[i] = known @ known / len(known) * len(rows) / (len(rows) - 1)
        return squares

    def row_factors(self, squares: Array) -> tuple[Array, int]:
        """Factors that give cohorts one spread and their `trust`, and the effective dof."""
        dofs, factors = np.maximum(self.sizes - 1, 0), np.ones(len(self.residuals))
        varies = squares > 1e-20 * squares.max()
        if varies.sum() < 2:
            return factors, int(dofs.sum())
        weights = trust(dofs[varies]) / trust(dofs[varies]).sum()
        dof = max(round(1 / np.sum(weights**2 / dofs[varies])), 1)
        common = np.exp(weights @ np.log(squares[varies]))
        own = np.sqrt(weights * dof / dofs[varies] * common / squares[varies])
        for cohort, factor in zip(np.flatnonzero(varies), own, strict=True):
            factors[self.cohorts[cohort]] = factor
        return factors, dof


def _filled_model(
    residuals: Array, mean: Array, free: bool, count: int, dof: int, seed: int
) -> Model:
    """As `_decompose`, for residuals with gaps, which it fills in place."""
    gaps = np.isnan(residuals)
    residuals[gaps] = 0.0
    model = _decompose(residuals, mean, free, count, dof, seed)
    incomplete = np.flatnonzero(gaps.any(axis=1))
    for _ in range(_FILL_ROUNDS if len(incomplete) else 0):
        known = np.where(gaps[incomplete], np.nan, residuals[incomplete])
        centred = replace(model, mean=np.zeros(len(mean)))
        residuals[incomplete] = centred.place(known).filled
        model = _decompose(residuals, mean, free, count, dof, seed)
    return model


def _platforms(
    model: Model, data: _Centred, chosen: Array, residuals: Array, belief: float
) -> Platforms:
    """The `chosen` cohorts. Their scales differ as far as `belief` that they are platforms."""
    free = model.axes[model.n_biological :]
    parts = [residuals[data.cohorts[cohort]] for cohort in chosen]
    scales = np.array([platform_scale(model, own, model.readout) for own in parts])
    variances = np.mean([np.square(own @ free.T).mean(axis=0) for own in parts], axis=0)
    return Platforms(
        chosen,
        (data.means[chosen] - data.mean) * model.weights @ free.T,
        np.sqrt(variances + model.noise),
        scales**belief,
        np.full(len(chosen), model.noise),
    )


def fit_model(
    values: Array,
    cohorts: list[Array],
    n_components: int,
    platform: bool | str,
    seed: int,
) -> Model:
    """The model, of as many components as the data allow."""
    data = _Centred.of(values, cohorts)
    mean, residuals, squares = data.mean, data.residuals, data.mean_squares()
    dofs = np.maximum(data.sizes - 1, 0)
    variance = len(mean) * squares @ dofs / dofs.sum()
    free = bool(
        mean @ mean > variance if platform == "auto" else platform and mean.any()
    )
    free &= len(mean) > 1
    factors, dof = data.row_factors(squares)
    n_components = min(n_components, dofs.sum(), len(mean) - free)
    count = max(n_components, min(_INNER_AXES, min(dof, len(mean) - free) // 2))

    residuals *= factors[:, None]
    model = _filled_model(residuals, mean, free, count, dof, seed)
    chosen, belief = np.flatnonzero(data.sizes >= PLATFORM_SIZE), 0.0
    if free:
        weights = _gene_weights(model, np.square(residuals).sum(axis=0) / dof, count)
        residuals *= weights
        model = _decompose(residuals, mean * weights, free, count, dof, seed)
        model = replace(model, mean=mean, weights=weights)
    if free and len(chosen):
        offsets = (data.means[chosen] - mean) * weights
        model, belief = _free_cohorts(model, offsets, data.sizes[chosen])
    projections = residuals @ model.axes[:count].T
    model = replace(model, gene_noise=_gene_noise(model, residuals, dof - count))
    rotation = _shared_rotation(model, [projections[rows] for rows in cohorts])
    model = replace(model, readout=model.readout[:, :count] @ rotation)
    if free and len(chosen):
        residuals /= factors[:, None]
        platforms = _platforms(model, data, chosen, residuals, belief)
        model = replace(model, platforms=platforms)
    return replace(
        model,
        readout=model.readout[:, :n_components].copy(),
        origin=np.zeros(n_components),
    )


def with_usual_residuals(
    model: Model, placed: Placement, cohorts: list[Array]
) -> Model:
    """Record the residual that a new sample of each platform would have."""
    residuals, platforms = np.nan_to_num(placed.mean_square_residual), model.platforms
    usual = np.array([np.median(residuals[cohorts[own]]) for own in platforms.cohorts])
    if not len(usual) or usual.min() <= 0:
        return model
    # The axes were fitted to these samples, so only the ratios between cohorts hold.
    usual *= model.noise / np.exp(np.log(usual).mean())
    return replace(model, platforms=replace(platforms, residuals=usual))
