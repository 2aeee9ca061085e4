"""What the reference patients near one patient are like."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import check_number, examples, warn
from .._core.cohorts import find_cohorts
from .._core.feature_types import encode, infer_types
from .._core.frames import one_row, row_index, to_pandas
from .._core.kinds import Kind
from .._core.missing import to_numbers
from .._core.names import align_rows
from .._core.typing import Array, TableLike
from .._stats.moments import divide
from ._finding import find_landscape
from ._frozen_pca import FrozenPCALandscape
from ._placing import nearest_patients, place_table, reference_patients

# Patients of a training platform seldom have a residual of more times the usual one.
_SAME_PLATFORM = 1.5
_LEAST_PEERS = 10


@dataclass(frozen=True)
class NeighborProfile:
    """The result of `neighbor_profile`.

    Attributes
    ----------
    neighbors : DataFrame
        By id, nearest first: `distance`, and the columns of `reference`.
    labels : DataFrame
        By (column, level): `count` and `share` among the neighbours who have the
        column, and `reference_share` among all reference patients.
    scores : DataFrame
        By numeric column: the neighbours' `n`, `lower_quartile`, `median` and
        `upper_quartile`; the `patient`'s own value, and its `percentile` among as many
        nearest patients of the same platform. It is NaN if that platform is unknown.
    """

    neighbors: pd.DataFrame = field(repr=False)
    labels: pd.DataFrame
    scores: pd.DataFrame


def neighbor_profile(
    landscape: Any,
    patient: TableLike,
    reference: pd.DataFrame | pd.Series,
    *,
    patient_scores: pd.DataFrame | pd.Series | None = None,
    n_neighbors: int = 30,
    across_platforms: bool = False,
) -> NeighborProfile:
    """Describe one patient's nearest reference patients.

    Neighbours are alike in expression only, and may differ in everything else.

    Parameters
    ----------
    landscape : fitted FrozenPCALandscape or LandscapeClassifier, or a Pipeline with one
    patient : DataFrame of one row, or Series
        Expression, as `landscape.transform` takes it.
    reference : DataFrame or Series
        Labels and scores of the patients that the landscape was fitted on, by id.
    patient_scores : DataFrame of one row, or Series, default=None
        The patient's own values of numeric columns, such as pathway scores.
    n_neighbors : int, default=30
    across_platforms : bool, default=False
        Whether `patient_scores` mean the same on any platform, as age does and pathway
        scores do not. Percentiles are then among all the neighbours.

    Returns
    -------
    profile : NeighborProfile

    Examples
    --------
    >>> from skhetero import FrozenPCALandscape, HousekeepingRankNormalizer, make_pipeline
    >>> from skhetero.datasets import load_breast_cohorts
    >>> from skhetero.landscape import neighbor_profile
    >>> X, er = load_breast_cohorts(return_X_y=True)
    >>> landscape = make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape())
    >>> profile = neighbor_profile(landscape.fit(X[1:]), X[:1], er)
    >>> profile.labels["count"].sum().item()
    30
    """
    patient = one_row(patient, "patient")
    landscape, normalised = find_landscape(landscape, patient)
    check_number("n_neighbors", n_neighbors, 1, integer=True)
    everyone = len(reference_patients(landscape))
    distances, order = nearest_patients(landscape, normalised, everyone)
    distances, rows = distances[0, :n_neighbors], order[0, :n_neighbors]
    table = align_rows(
        pd.DataFrame(reference), reference_patients(landscape).index, "reference"
    )
    types = infer_types(to_pandas(table, what="reference"), None, table.columns)
    values = encode(table, types)
    near, labels = values[rows], []
    for j, feature in enumerate(types):
        levels = np.arange(len(feature.levels))
        own, whole = ((x[:, j, None] == levels).sum(axis=0) for x in (near, values))
        shares = divide(own, own.sum()), divide(whole, whole.sum())
        labels += [
            (table.columns[j], *row)
            for row in zip(feature.levels, own, *shares, strict=True)
        ]
    label_columns = ["column", "level", "count", "share", "reference_share"]

    numeric = np.array([feature.kind == Kind.numeric for feature in types])
    theirs = pd.DataFrame(near[:, numeric], columns=table.columns[numeric])
    mine = pd.Series(np.nan, theirs.columns)
    if patient_scores is not None:
        given = to_pandas(one_row(patient_scores, "patient_scores"))
        if not given.columns.isin(theirs.columns).any():
            raise ValueError(
                f"patient_scores has {examples(given.columns)}, but the numeric columns "
                f"of reference are {examples(theirs.columns) or 'none'}."
            )
        mine[:] = to_numbers(given.reindex(columns=theirs.columns))[0]
    if patient_scores is not None and not across_platforms:
        peers = _same_platform(landscape, patient, normalised, order[0])[:n_neighbors]
    else:
        peers = rows
    alike = pd.DataFrame(values[peers][:, numeric], columns=theirs.columns)
    below = (alike.lt(mine).sum() + alike.le(mine).sum()) / 2
    scores = {
        "n": theirs.count(),
        "lower_quartile": theirs.quantile(0.25),
        "median": theirs.quantile(0.5),
        "upper_quartile": theirs.quantile(0.75),
        "patient": mine,
        "percentile": (100 * below / alike.count()).where(mine.notna()),
    }
    neighbors = table.iloc[rows].copy()
    neighbors.insert(0, "distance", distances, allow_duplicates=True)
    return NeighborProfile(
        neighbors,
        pd.DataFrame(labels, columns=label_columns).set_index(label_columns[:2]),
        pd.DataFrame(scores),
    )


def _same_platform(
    landscape: FrozenPCALandscape,
    patient: TableLike,
    normalised: TableLike,
    rows: Array,
) -> Array:
    """Those reference `rows` that are of the patient's cohort: as named, or as it looks."""
    index = pd.DataFrame(index=row_index(patient))
    named = find_cohorts(index, "auto", [], strict=False)
    (cohort,) = named.positions_in(landscape.cohorts_)
    if cohort < 0 or named.labels[0] is None:
        (cohort,), (residual,) = place_table(landscape, normalised).likeliest_cohorts()
        cohort = cohort if residual < _SAME_PLATFORM else -1
    own = rows[np.asarray(landscape.reference_cohorts_)[rows] == cohort]
    if cohort >= 0 and len(own) >= _LEAST_PEERS:
        return own
    warn(
        "The patient's platform is not surely that of enough reference patients, and scores "
        "such as pathways keep a platform's bias, so there are no percentiles. If the "
        "scores mean the same on any platform, set across_platforms=True."
    )
    return rows[:0]
