"""Probabilistic PCA of within-cohort variation, with free axes for the platform."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .._core.typing import Array
from .._stats.detection import gaps_are_low, undetected_shift
from .._stats.groups import row_patterns
from .._stats.moments import divide

# In fewer samples, a platform's profile is lost in the patients' own.
PLATFORM_SIZE = 5


@dataclass(frozen=True)
class Placement:
    """Samples' coordinates, and how well the model explains their observed genes."""

    coordinates: Array
    mean_square_residual: Array
    log_likelihood: Array
    coverage: Array
    # The samples, with the posterior mean in each gap.
    filled: Array
    # How far the coordinates moved because the gaps were taken as undetected.
    corrections: Array
    # What the coordinates were divided by, and the chance of each platform.
    scales: Array
    platforms: Array


@dataclass(frozen=True)
class Platforms:
    """Where some cohorts lie on the free axes, and how wide their samples spread."""

    # Positions among the landscape's cohorts; -1 for a platform that it was adapted to.
    cohorts: Array
    centres: Array
    # The standard deviation about a centre, on each free axis.
    widths: Array
    scales: Array
    # The mean square residual of a usual sample.
    residuals: Array

    @classmethod
    def none(cls, n_free: int) -> "Platforms":
        """For a landscape that knows of no platform."""
        empty = np.empty(0)
        return cls(
            np.empty(0, int), np.empty((0, n_free)), np.ones(n_free), empty, empty
        )

    def chances(self, free: Array) -> Array:
        """The chance of each platform, given samples' positions on the free axes."""
        centres = self.centres / self.widths
        scores = free / self.widths @ centres.T - np.square(centres).sum(axis=1) / 2
        odds = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-np.inf))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Model:
    """(x - mean) * weights = z @ axes + noise, with orthonormal axes, the free ones last.

    `variances` are those along the axes, noise included, and `total_variance` is that of
    all genes within cohorts. `readout` turns projections on all axes into coordinates,
    which are divided by the platform's scale and moved by `origin`.
    """

    mean: Array
    weights: Array
    axes: Array
    variances: Array
    noise: float
    total_variance: float
    readout: Array
    origin: Array
    platforms: Platforms
    # Each gene's noise variance over `noise`. Only what is said of gaps uses it.
    gene_noise: Array
    # Whether gaps in low genes are taken as undetected. In files of format 1 they are not.
    minds_undetected: bool = True

    @property
    def n_biological(self) -> int:
        """The number of axes that are not free."""
        return len(self.axes) - len(self.platforms.widths)

    @property
    def component_variances(self) -> Array:
        """The variance of each coordinate within cohorts."""
        own = slice(self.n_biological)
        return self.variances[own] @ self.readout[own] ** 2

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
        noisy = self.axes.T @ self.readout * np.sqrt(self.gene_noise)[:, None]
        for rows, overlap, factor in self._factorise(missing):
            lost, moved = noisy[missing[rows[0]]], overlap @ self.readout
            result[rows] = lost.T @ lost + moved.T @ lapack.dpotrs(factor, moved)[0]
        return self.noise * result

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
        projections, filled = seen + unseen, values
        corrections = np.zeros(seen.shape)
        if (counts < len(self.mean)).any():
            expected = latent @ self.axes
            expected /= self.weights
            expected += self.mean
            low = np.flatnonzero(gaps_are_low(missing, self.mean))
            if len(low) and self.minds_undetected:
                noise = np.maximum(residual[low, None], self.noise) * self.gene_noise
                spreads = np.sqrt(noise) / self.weights
                shift = undetected_shift(values[low], expected[low], spreads)
                expected[low] += shift
                corrections[low] = shift * self.weights @ self.axes.T
                projections += corrections
            filled = np.where(missing, expected, values)
        platforms = self.platforms.chances(projections[:, self.n_biological :])
        scales = np.exp(platforms @ np.log(self.platforms.scales))
        return Placement(
            projections @ self.readout / scales[:, None] + self.origin,
            residual,
            divide(-deviance / 2, counts),
            counts / len(self.mean),
            filled,
            corrections @ self.readout / scales[:, None],
            scales,
            platforms,
        )

    def uncertainty(self, missing: Array, placement: Placement) -> Array:
        """The `covariances` of placed samples, on the common scale."""
        # A sample that fits the landscape worse also has less predictable gaps.
        misfit = placement.mean_square_residual / (self.noise * placement.scales**2)
        covariances = self.covariances(missing) * np.maximum(misfit, 1)[:, None, None]
        # The correction rests on a sharp limit and normal noise, and may be wholly off.
        moved = placement.corrections
        return covariances + moved[:, :, None] * moved[:, None, :]
