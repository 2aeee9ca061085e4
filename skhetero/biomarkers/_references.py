"""Reference proteins, which measure the variation that markers share.

Dilution, blood contamination and handling move many proteins at once, and differ
between sites. Each marker is taken relative to its regression on a few references.
The panel then normalises each sample by itself, and the groups come nearer to the
independence that their product assumes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .._core.typing import Array
from .._stats.moments import Moments
from ..preprocessing import RegularizedEMImputer
from ._samples import Samples

# Added to the references' correlations. It spreads the weight, so that no single
# reference carries its own shift at a new site into every marker.
RIDGE = 0.5
_LEAST_OBSERVED = 0.95


class _InnerImputer(RegularizedEMImputer):
    """The classifier has judged the table already, and a group may well be empty."""

    def _check_new(self, features: pd.DataFrame) -> None:
        pass


def fit_imputer(values: Array) -> RegularizedEMImputer:
    """An imputer of arrays. A ridge tuned on the training sites would be too light."""
    return _InnerImputer(ridge=RIDGE).set_output(transform="default").fit(values)


def _unit_residuals(samples: Samples, values: Array) -> tuple[Array, Array]:
    """Residuals within class and cohort as columns of length up to 1, and their scale."""
    residuals = samples.residuals(values)
    scale = Moments.of(residuals).scale
    return np.nan_to_num(residuals) / (scale * np.sqrt(len(values))), scale


def choose_references(
    samples: Samples, markers: Array, barred: Array, count: int
) -> Array:
    """Up to `count` columns that best predict what the markers share with the table.

    There are none if the best of them is no better than chance.
    """
    complete = np.flatnonzero(samples.observed_shares().min(axis=0) >= _LEAST_OBSERVED)
    allowed = ~np.isin(complete, barred)
    if not count or not allowed.any():
        return complete[:0]
    table, _ = _unit_residuals(samples, samples.values[:, complete])
    components = np.linalg.svd(table, full_matrices=False).U
    # Predicting the markers themselves would pick columns that share their noise by luck.
    basis = components[:, :count]
    shared = basis @ (basis.T @ _unit_residuals(samples, samples.values[:, markers])[0])
    chosen: list[np.intp] = []
    for _ in range(min(count, int(allowed.sum()))):
        lengths = np.square(table).sum(axis=0) + RIDGE
        gains = np.square(shared.T @ table).sum(axis=0) / lengths
        best = np.where(allowed, gains, -1).argmax()
        # By chance a column explains about 1/n of each marker.
        if not chosen and gains[best] < 3 * len(markers) / len(table):
            break
        chosen.append(best)
        allowed[best] = False
        direction = table[:, best] / np.sqrt(lengths[best])
        table -= np.outer(direction, direction @ table)
        shared -= np.outer(direction, direction @ shared)
    return np.sort(complete[chosen])


@dataclass(frozen=True)
class References:
    """Reads the reference columns of a sample as complete and centred."""

    columns: Array
    offsets: Array
    imputer: RegularizedEMImputer | None

    @classmethod
    def fit(cls, samples: Samples, columns: Array) -> Self:
        """Learn the cohorts' offsets, and how to fill gaps."""
        values = samples.values[:, columns]
        offsets = samples.cohort_offsets(values)
        if not len(columns):
            return cls(columns, offsets, None)
        return cls(columns, offsets, fit_imputer(values - offsets[samples.cohorts]))

    def __call__(self, values: Array, cohorts: Array) -> Array:
        own = values[:, self.columns] - self.offsets[cohorts]
        if self.imputer is None:
            return own
        return self.imputer.transform(own) - self.imputer.mean_

    def slopes(self, samples: Samples, markers: Array) -> Array:
        """Each marker's ridge regression on the references, within class and cohort."""
        own, own_scale = _unit_residuals(samples, samples.values[:, self.columns])
        targets, scale = _unit_residuals(samples, samples.values[:, markers])
        gram = own.T @ own + RIDGE * np.eye(len(self.columns))
        return np.linalg.solve(gram, own.T @ targets) * scale / own_scale[:, None]

    def adjust(self, samples: Samples, markers: Array) -> Array:
        """The training samples' markers, relative to their references."""
        shared = self(samples.values, samples.cohorts) @ self.slopes(samples, markers)
        return samples.values[:, markers] - shared
