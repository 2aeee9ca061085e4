"""Fitting a frozen landscape or classifier to a new platform."""

from copy import deepcopy
from typing import Any, TypeVar

import numpy as np

from .._core.checks import examples, warn
from .._core.frames import row_index, to_pandas
from .._core.names import align_rows
from .._core.steps import find_step
from .._core.typing import Array, TableLike
from ._class_model import relative_ranks
from ._classifier import LandscapeClassifier
from ._finding import find_landscape
from ._frozen_pca import FrozenPCALandscape
from ._model_state import model_state
from ._new_platform import adapt_classes, adapt_model, pair_classes, pair_model
from ._placing import place_table

Fitted = TypeVar("Fitted")

_LEAST_SAMPLES, _LEAST_PAIRS = 5, 3


def _usable(model: Any, tables: list[TableLike], least: int) -> list[Array]:
    """The landscape's genes of each table, in the rows that pass the check in all."""
    placed = [place_table(*find_landscape(model, table)) for table in tables]
    passes = np.all([own.faults()[1] == "" for own in placed], axis=0)
    if passes.sum() < least:
        raise ValueError(
            f"Adapting takes at least {least} samples that pass sample_quality, and ten "
            f"are better. X has {len(passes)}, of which {passes.sum()} pass."
        )
    if not passes.all():
        warn(
            f"{(~passes).sum()} sample(s) fail sample_quality, and are left out: "
            f"{examples(placed[0].ids[~passes])}."
        )
    values = [own.values[passes] for own in placed]
    if not all((np.fmax.reduce(own) > np.fmin.reduce(own)).any() for own in values):
        raise ValueError("The samples are all the same, so they show no scale.")
    return values


def _same_samples(paired: TableLike, X: TableLike) -> TableLike:
    ids = row_index(X)
    if ids is not None and row_index(paired) is not None:
        paired = to_pandas(paired, what="paired")
        return align_rows(paired, ids, "paired") if len(ids) else paired
    if len(paired) != len(X):
        raise ValueError(f"X has {len(X)} samples, and paired has {len(paired)}.")
    return paired


def adapt_landscape(model: Fitted, X: TableLike, *, paired: TableLike = None) -> Fitted:
    """Fit a copy of a landscape or classifier to a new platform, without labels.

    The copy learns the platform's mean profile and one scale, and is for that platform
    alone. Axes, reference patients and classes stay. Samples that look like one class
    cannot tell platform from biology: the copy then moves less, with a warning.

    Parameters
    ----------
    model : fitted LandscapeClassifier or FrozenPCALandscape, or a Pipeline with one
    X : DataFrame or array-like of shape (n_samples, n_genes)
        About ten samples of the new platform, in a usual mix of cases. At least five.
    paired : DataFrame or array-like of shape (n_samples, n_genes), default=None
        The same samples on a training platform, matched by id. Then three will do, and
        the mix does not matter.

    Returns
    -------
    adapted : of the same kind as `model`

    Examples
    --------
    >>> from skhetero import LandscapeClassifier
    >>> from skhetero.datasets import load_breast_cohorts
    >>> from skhetero.landscape import adapt_landscape
    >>> X, er = load_breast_cohorts(return_X_y=True)
    >>> known, new = ["gse1992", "gse4335"], X.loc[["gse3143"]]
    >>> model = LandscapeClassifier().fit(X.loc[known], er.loc[known])
    >>> adapt_landscape(model, new[::15]).predict(new).shape
    (158,)
    """
    step: Any
    adapted = deepcopy(model)
    step, _ = find_step(adapted, (FrozenPCALandscape, LandscapeClassifier))
    landscape, _ = find_landscape(step)
    before, one_class = landscape.model_, False
    if paired is None:
        (values,) = _usable(model, [X], _LEAST_SAMPLES)
        after, one_class = adapt_model(before, values)
    else:
        values, known = _usable(model, [X, _same_samples(paired, X)], _LEAST_PAIRS)
        after = pair_model(before, values, known)
    patients = landscape.embedding_, landscape.reference_cohorts_
    landscape.set_state(landscape.get_state() | model_state(after))
    landscape.embedding_, landscape.reference_cohorts_ = patients

    if isinstance(step, LandscapeClassifier):
        if paired is None:
            step.model_, one_class = adapt_classes(step.model_, after, values)
        else:
            ranks = relative_ranks(after.place(values).filled)
            known = relative_ranks(before.place(known).filled)
            step.model_ = pair_classes(step.model_, ranks, known)
    if one_class:
        warn(
            f"The {len(values)} samples look like one class, so their platform cannot be "
            "told from their biology, and the model is adapted only in part. Give a usual "
            "mix of cases, or paired samples."
        )
    return adapted
