"""From a sample's values to one group's evidence for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.typing import Array
from .._stats.groups import group_sums
from .._stats.moments import Moments
from ._candidates import CANDIDATES, Model
from ._references import References, fit_imputer
from ._samples import Samples

# No group's posterior goes below this, so that none has a veto.
LEAST_POSTERIOR = 1e-4


@dataclass(frozen=True)
class Queries:
    """Samples to classify. A new cohort is -1; `absent` marks columns not in the table."""

    values: Array
    cohorts: Array
    references: Array
    absent: Array

    @classmethod
    def of(cls, samples: Samples, references: References) -> Self:
        """Samples of the table that `fit` was given."""
        values, cohorts = samples.values, samples.cohorts
        absent = np.zeros(values.shape[1], bool)
        return cls(values, cohorts, references(values, cohorts), absent)


class GroupModel:
    """Candidate models of one group. It reads its own columns and the references."""

    def __init__(
        self,
        samples: Samples,
        columns: Array,
        by_presence: Array,
        references: References,
        names: Sequence[str],
    ) -> None:
        self.columns, self.detected = columns, columns[by_presence[columns]]
        self.n_classes, self.n_models = samples.n_classes, len(names)
        self.slopes = references.slopes(samples, columns)
        # A cohort that never shows a protein did not look for it.
        cohorts, size = samples.cohorts, samples.n_cohorts + 1
        counts = group_sums(~np.isnan(samples.values[:, self.detected]), cohorts, size)
        self.unmeasured = (counts == 0) & np.isin(np.arange(size), cohorts)[:, None]
        inputs = self._inputs(Queries.of(samples, references))
        self.offsets = samples.cohort_offsets(inputs)
        rows = ~np.isnan(inputs).all(axis=1)
        self.classes, codes = np.unique(samples.codes[rows], return_inverse=True)
        self.models: list[Model] = []
        if len(self.classes) < 2:
            return
        inputs = (inputs - self.offsets[samples.cohorts])[rows]
        self.moments = Moments.of(inputs)
        self.imputer = fit_imputer(inputs[:, : len(columns)])
        self.priors, complete = np.bincount(codes) / len(codes), self._complete(inputs)
        self.models = [CANDIDATES[name](complete, codes) for name in names]

    def _inputs(self, queries: Queries) -> Array:
        """Levels relative to the references, then presence indicators."""
        levels = queries.values[:, self.columns] - queries.references @ self.slopes
        unknown = self.unmeasured[queries.cohorts] | queries.absent[self.detected]
        present = ~np.isnan(queries.values[:, self.detected])
        return np.hstack([levels, np.where(unknown & ~present, np.nan, present)])

    def _complete(self, inputs: Array) -> Array:
        levels, presence = np.hsplit(inputs, [len(self.columns)])
        filled = np.hstack([self.imputer.transform(levels), presence])
        standard = np.nan_to_num((filled - self.moments.mean) / self.moments.scale)
        # What is left of a constant column is rounding, and it teaches no model.
        varies = self.moments.scale > 1e-9 * np.abs(self.moments.mean)
        return standard * (varies & (self.moments.squares > 0))

    def __call__(self, queries: Queries) -> Array:
        """log(posterior / prior) by model, sample and class; 0 if nothing was measured."""
        evidence = np.zeros((self.n_models, len(queries.values), self.n_classes))
        inputs = self._inputs(queries) - self.offsets[queries.cohorts]
        rows = np.flatnonzero(~np.isnan(inputs).all(axis=1))
        if len(rows) and self.models:
            complete = self._complete(inputs[rows])
            for own, model in zip(evidence, self.models, strict=True):
                posteriors = np.maximum(model(complete), LEAST_POSTERIOR)
                own[np.ix_(rows, self.classes)] = np.log(posteriors / self.priors)
        return evidence
