"""Labelled samples as arrays, and the part of each column that is due to cohorts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._core.typing import Array
from .._stats.abundance import Evidence, compare_classes
from .._stats.groups import group_sums, indicators
from .._stats.moments import Moments, group_means
from .._stats.within import WithinCohorts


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
        sizes = np.bincount(self.cohorts)
        counts = group_sums(~np.isnan(self.values), self.cohorts, len(sizes))
        return counts[sizes > 0] / sizes[sizes > 0, None]

    def cohort_offsets(self, values: Array) -> Array:
        """By cohort and column, the distance from the average cohort at equal class.

        Each row of an added last cohort, which stands for any new one, is zero.
        """
        observed = ~np.isnan(values)
        centred = np.where(observed, values - Moments.of(values).mean, 0.0)
        model = WithinCohorts.of(
            indicators(self.codes), self.cohorts, self.n_cohorts, observed, centred
        )
        # The ridge gives the cohorts what cannot be told from the classes.
        levels = np.where(model.totals > 0, model.solve(ridge=1e-6)[1], np.nan)
        offsets = np.nan_to_num(levels - Moments.of(levels).mean)
        return np.vstack([offsets, np.zeros(values.shape[1])])

    def without_cohorts(self, values: Array) -> Array:
        """Columns of these samples, less their cohort offsets."""
        return values - self.cohort_offsets(values)[self.cohorts]

    def residuals(self, values: Array) -> Array:
        """Each value less the mean of its class in its cohort."""
        cells = self.cohorts * self.n_classes + self.codes
        means, _ = group_means(values, cells, self.n_cohorts * self.n_classes)
        return values - means[cells]
