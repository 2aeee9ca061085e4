"""What the reference patients near one patient are like."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import examples
from .._core.feature_types import encode, infer_types
from .._core.frames import to_pandas
from .._core.kinds import Kind
from .._core.missing import to_numbers
from .._core.names import align_rows
from .._core.steps import find_step
from .._core.typing import TableLike
from .._stats.moments import divide
from ._frozen_pca import FrozenPCALandscape
from ._placing import nearest_patients, reference_patients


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
        `upper_quartile`; the `patient`'s own value, and its `percentile` among them.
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
) -> NeighborProfile:
    """Describe one patient's nearest reference patients.

    Neighbours are alike in expression only, and may differ in everything else.

    Parameters
    ----------
    landscape : fitted FrozenPCALandscape, or a Pipeline with one
    patient : DataFrame of one row, or Series
        Expression, as `landscape.transform` takes it.
    reference : DataFrame or Series
        Labels and scores of the patients that the landscape was fitted on, by id.
    patient_scores : DataFrame of one row, or Series, default=None
        The patient's own values of numeric columns, such as pathway scores.
    n_neighbors : int, default=30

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
    patient = _one_row(patient, "patient")
    landscape, normalised = find_step(landscape, FrozenPCALandscape, patient)
    distances, rows = nearest_patients(landscape, normalised, n_neighbors)
    table = align_rows(
        pd.DataFrame(reference), reference_patients(landscape).index, "reference"
    )
    types = infer_types(to_pandas(table, what="reference"), None, table.columns)
    values = encode(table, types)
    near, labels = values[rows[0]], []
    for j, feature in enumerate(types):
        levels = np.arange(len(feature.levels))
        own, everyone = ((x[:, j, None] == levels).sum(axis=0) for x in (near, values))
        shares = divide(own, own.sum()), divide(everyone, everyone.sum())
        labels += [
            (table.columns[j], *row)
            for row in zip(feature.levels, own, *shares, strict=True)
        ]
    label_columns = ["column", "level", "count", "share", "reference_share"]

    numeric = np.array([feature.kind == Kind.numeric for feature in types])
    theirs = pd.DataFrame(near[:, numeric], columns=table.columns[numeric])
    mine = pd.Series(np.nan, theirs.columns)
    if patient_scores is not None:
        given = to_pandas(_one_row(patient_scores, "patient_scores"))
        if not given.columns.isin(theirs.columns).any():
            raise ValueError(
                f"patient_scores has {examples(given.columns)}, but the numeric columns "
                f"of reference are {examples(theirs.columns) or 'none'}."
            )
        mine[:] = to_numbers(given.reindex(columns=theirs.columns))[0]
    below = (theirs.lt(mine).sum() + theirs.le(mine).sum()) / 2
    scores = {
        "n": theirs.count(),
        "lower_quartile": theirs.quantile(0.25),
        "median": theirs.quantile(0.5),
        "upper_quartile": theirs.quantile(0.75),
        "patient": mine,
        "percentile": (100 * below / theirs.count()).where(mine.notna()),
    }
    neighbors = table.iloc[rows[0]].copy()
    neighbors.insert(0, "distance", distances[0], allow_duplicates=True)
    return NeighborProfile(
        neighbors,
        pd.DataFrame(labels, columns=label_columns).set_index(label_columns[:2]),
        pd.DataFrame(scores),
    )


def _one_row(table: TableLike, parameter: str) -> TableLike:
    table = table.to_frame().T if isinstance(table, pd.Series) else table
    if len(table) != 1:
        raise ValueError(f"{parameter} must be one row; it has {len(table)}.")
    return table
