"""Whether each new sample can be trusted on a landscape."""

from typing import Any

import numpy as np
import pandas as pd

from .._core.typing import TableLike
from ._finding import find_landscape
from ._placing import place_table


def sample_quality(model: Any, X: TableLike) -> pd.DataFrame:
    """Check each sample on its own, before its position or label is used.

    A sample fails if it has too few genes to be placed, or fits the landscape no better
    than its own values do when shuffled, as with wrong gene names. A new platform
    passes. So, as a rule, does another tissue.

    Parameters
    ----------
    model : fitted LandscapeClassifier or FrozenPCALandscape, or a Pipeline with one
    X : DataFrame or array-like of shape (n_samples, n_genes)
        Expression, as `model` takes it.

    Returns
    -------
    quality : DataFrame
        For each sample: `coverage`, its share of the landscape's genes; `fit`, in
        standard deviations above its shuffles; `platform`, the training cohort that
        it is most like; `residual`, over the usual one there, which is about 1 on
        that very platform; the `reason` why it fails, or ""; and `ok`.

    Examples
    --------
    >>> from skhetero import LandscapeClassifier
    >>> from skhetero.datasets import load_breast_cohorts
    >>> from skhetero.landscape import sample_quality
    >>> X, er = load_breast_cohorts(return_X_y=True)
    >>> quality = sample_quality(LandscapeClassifier().fit(X[1:], er[1:]), X[:1])
    >>> quality[["platform", "ok"]].values.tolist()
    [['gse1992', True]]
    """
    landscape, X = find_landscape(model, X)
    placed = place_table(landscape, X)
    (fit, reasons), (cohorts, residuals) = placed.faults(), placed.likeliest_cohorts()
    labels = np.fromiter([*landscape.cohorts_, None], object)[cohorts]
    quality = {
        "coverage": placed.placement.coverage,
        "fit": fit,
        "platform": pd.Series(labels, placed.ids, object),
        "residual": residuals,
        "reason": reasons,
        "ok": reasons == "",
    }
    return pd.DataFrame(quality, placed.ids)
