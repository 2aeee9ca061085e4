"""Tables on a fitted landscape: where samples lie, and which patients are near."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, examples, warn
from .._core.frames import to_pandas
from .._core.missing import to_numbers
from .._core.typing import Array, TableLike
from ._model import Model, Placement

if TYPE_CHECKING:
    from ._frozen_pca import FrozenPCALandscape

# Another chip or sequencer stays below this; shuffled gene names are above it.
_FAR_RESIDUAL = 7.0


def place(model: Model, values: Array, ids: pd.Index, min_coverage: float) -> Placement:
    """The model's placement, NaN for the samples that have too few genes."""
    placement = model.place(values)
    thin = (placement.coverage < min_coverage) | (placement.coverage == 0)
    if thin.any():
        warn(
            f"{thin.sum()} sample(s) have less than min_coverage={min_coverage} "
            f"of the landscape's genes, and come out as NaN: {examples(ids[thin])}."
        )
        for array in vars(placement).values():
            array[thin] = np.nan
    return placement


def place_table(
    landscape: "FrozenPCALandscape", X: TableLike
) -> tuple[Placement, pd.Index]:
    """The placement of a table's samples, and their ids."""
    check_is_fitted(landscape)
    least = landscape.min_coverage
    genes = landscape.schema_.read(X, landscape.genes_, least).features
    return place(landscape.model_, to_numbers(genes), genes.index, least), genes.index


def checked_coordinates(landscape: "FrozenPCALandscape", X: TableLike) -> Array:
    """Coordinates, with a warning of the samples that the landscape does not explain."""
    placement, ids = place_table(landscape, X)
    ratio = placement.mean_square_residual / landscape.usual_residual_
    far = ratio > _FAR_RESIDUAL
    # With few genes to spare, one sample's residual is too erratic to judge.
    if far.any() and len(landscape.genes_) - len(landscape.model_.axes) >= 10:
        warn(
            f"{far.sum()} sample(s) lie far off the landscape, with residuals up to "
            f"{ratio[far].max():.0f} times the training ones: {examples(ids[far])}. "
            "Check their gene names, scale and platform."
        )
    return placement.coordinates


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
