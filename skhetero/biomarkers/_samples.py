"""Labelled samples as arrays, and the part of each column that is due to cohorts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._core.typing import Array
from .._stats.abundance import Evidence, compare_classes
from .._stats.moments import Moments, divide


@dataclass(frozen=True)
class Samples:
    """Classes and cohorts are codes, whose counts stay those of the whole table."""

    values: Array
    codes: Array
    cohorts: Array
    covariates: Array
    n_classes: int
    n_cohorts: int

    def take(self, rows: Array) -> Self:
        """Some of the samples."""
        return replace(
            self,
            values=self.values[rows],
            codes=self.codes[rows],
            cohorts=self.cohorts[rows],
            covariates=self.covariates[rows],
        )

    def compare(self, values: Array, presence: bool = True) -> Evidence:
        """Test columns of these samples for a difference between classes."""
        return compare_classes(
            values, self.codes, self.cohorts, self.covariates, presence=presence
        )

    def observed_shares(self) -> Array:
        """By cohort with samples and by column, the share that has a value."""
        observed = ~np.isnan(self.values)
        own = [observed[self.cohorts == k] for k in np.unique(self.cohorts)]
        return np.array([rows.mean(axis=0) for rows in own])

    def cohort_offsets(self, values: Array) -> Array:
        """By cohort and column, the distance from the average cohort at equal class.

        Each row of an added last cohort, which stands for any new one, is zero.
        """
        member = np.eye(self.n_cohorts)[self.cohorts]
        observed = ~np.isnan(values)
        centred = np.where(observed, values - Moments.of(values).mean, 0.0)
        classes = np.eye(self.n_classes)[self.codes]
        cells = np.stack([(member * own[:, None]).T @ observed for own in classes.T])
        counts = cells.sum(axis=0)
        mix, means = divide(cells, counts, 0.0), divide(member.T @ centred, counts, 0.0)
        # Least squares for class effects, with the cohorts' means eliminated.
        gram = -np.einsum("akj,bkj->jab", cells, mix)
        diagonal = np.arange(self.n_classes)
        gram[:, diagonal, diagonal] += cells.sum(axis=1).T + 1e-6
        sums = (classes.T @ centred - (cells * means).sum(axis=1)).T
        effects = np.linalg.solve(gram, sums[..., None])[..., 0]
        levels = np.where(
            counts > 0, means - np.einsum("akj,ja->kj", mix, effects), np.nan
        )
        offsets = np.nan_to_num(levels - Moments.of(levels).mean)
        return np.vstack([offsets, np.zeros(values.shape[1])])

    def without_cohorts(self, values: Array) -> Array:
        """Columns of these samples, less their cohort offsets."""
        return values - self.cohort_offsets(values)[self.cohorts]

    def residuals(self, values: Array) -> Array:
        """Each value less the mean of its class in its cohort."""
        cells = self.cohorts * self.n_classes + self.codes
        result = np.empty(values.shape)
        for cell in np.unique(cells):
            own = values[cells == cell]
            result[cells == cell] = own - Moments.of(own).mean
        return result
