"""Tables on a fitted landscape: where samples lie, and which patients are near."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, examples, warn
from .._core.coverage import least_coverage
from .._core.frames import to_pandas
from .._core.missing import to_numbers
from .._core.typing import Array, TableLike
from .._stats.moments import divide
from ._model import Model, Placement
from ._shuffles import fit_against_shuffles

if TYPE_CHECKING:
    from ._frozen_pca import FrozenPCALandscape

FEW_GENES, SHUFFLED = "too few genes", "fits no better than shuffled"
# A panel is of use if it leaves less than this share of the coordinates' variance open.
_MOST_UNCERTAIN = 0.75


@dataclass(frozen=True)
class Placed:
    """A table's genes and placement, which is NaN where a sample is `thin`."""

    model: Model
    values: Array
    ids: pd.Index
    placement: Placement
    thin: Array

    @classmethod
    def of(
        cls, model: Model, values: Array, ids: pd.Index, min_coverage: float | str
    ) -> "Placed":
        """Place samples, given the landscape's genes in order."""
        placement = model.place(values)
        coverage = placement.coverage
        thin = (coverage < least_coverage(min_coverage, values.shape[1])) | (
            coverage == 0
        )
        if min_coverage == "auto" and (panels := ~thin & (coverage < 0.5)).any():
            left = np.einsum("ikk->i", model.covariances(np.isnan(values[panels])))
            thin[panels] = left > _MOST_UNCERTAIN * model.component_variances.sum()
        if thin.any():
            placement.coordinates[thin] = placement.log_likelihood[thin] = np.nan
            placement.mean_square_residual[thin] = np.nan
        return cls(model, values, ids, placement, thin)

    def faults(self) -> tuple[Array, Array]:
        """Each sample's fit, and what is wrong with it: "" if nothing."""
        fit, fails = fit_against_shuffles(self.model, self.values)
        reasons = np.where(fails, SHUFFLED, "")
        return np.where(self.thin, np.nan, fit), np.where(self.thin, FEW_GENES, reasons)

    def likeliest_cohorts(self) -> tuple[Array, Array]:
        """The cohort that each sample is most like, or -1, and its residual over theirs."""
        platforms, placement = self.model.platforms, self.placement
        if not len(platforms.cohorts):
            usual = self.model.noise
            return np.full(len(self.ids), -1), placement.mean_square_residual / usual
        best = placement.platforms.argmax(axis=1)
        ratios = divide(placement.mean_square_residual, platforms.residuals[best])
        return np.where(self.thin, -1, platforms.cohorts[best]), ratios

    def warn_of_thin(self, outcome: str = "come out as NaN") -> "Placed":
        """Name the samples that cannot be placed."""
        if self.thin.any():
            warn(
                f"{self.thin.sum()} sample(s) have too few of the landscape's genes to be "
                f"placed (see min_coverage), and {outcome}: {examples(self.ids[self.thin])}."
            )
        return self

    def warn_of_faults(self, outcome: str = "come out as NaN") -> "Placed":
        """Name the samples that fail the quality check."""
        shuffled = self.faults()[1] == SHUFFLED
        if shuffled.any():
            warn(
                f"{shuffled.sum()} sample(s) fit the landscape no better than their own "
                f"values do when shuffled: {examples(self.ids[shuffled])}. Check their "
                "gene names. sample_quality gives a row for each."
            )
        return self.warn_of_thin(outcome)


def place_table(landscape: "FrozenPCALandscape", X: TableLike) -> Placed:
    """A table's samples on the landscape."""
    check_is_fitted(landscape)
    least = least_coverage(landscape.min_coverage, len(landscape.genes_))
    genes = landscape.schema_.read(X, landscape.genes_, least).features
    if landscape.schema_.ranges is not None:
        landscape.schema_.ranges.check(genes)
    values = to_numbers(genes)
    return Placed.of(landscape.model_, values, genes.index, landscape.min_coverage)


def checked_coordinates(landscape: "FrozenPCALandscape", X: TableLike) -> Array:
    """Coordinates, with a warning of the samples that fail the quality check."""
    return place_table(landscape, X).warn_of_faults().placement.coordinates


def reference_patients(landscape: "FrozenPCALandscape") -> pd.DataFrame:
    """The training samples' coordinates, by id."""
    names = landscape.get_feature_names_out()
    if landscape.embedding_ is None:
        raise ValueError(
            "This landscape was saved without its reference patients. Save it with "
            "include_reference=True."
        )
    return to_pandas(landscape.embedding_).set_axis(names, axis=1)


def nearest_patients(
    landscape: "FrozenPCALandscape", X: TableLike, n_neighbors: int
) -> tuple[Array, Array]:
    """Distances to each sample's nearest reference patients, and their row numbers."""
    from sklearn.neighbors import NearestNeighbors

    check_number("n_neighbors", n_neighbors, 1, integer=True)
    coordinates = checked_coordinates(landscape, X)
    unplaced = np.flatnonzero(np.isnan(coordinates[:, 0]))
    if len(unplaced):
        raise ValueError(
            f"The samples at positions {examples(unplaced)} have too few genes to "
            "be placed, and so no neighbours. Leave them out."
        )
    reference = reference_patients(landscape).to_numpy()
    placed = np.flatnonzero(~np.isnan(reference[:, 0]))
    search = NearestNeighbors(n_neighbors=min(n_neighbors, len(placed)))
    distances, rows = search.fit(reference[placed]).kneighbors(coordinates)
    return distances, placed[rows]
