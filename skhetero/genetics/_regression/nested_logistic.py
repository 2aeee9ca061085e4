"""The likelihood ratio of two nested logistic models with an intercept for each cohort."""

from typing import NamedTuple

import numpy as np

from ..._core.typing import Array
from ..._stats.logistic import fit_logistic
from ..._stats.within import WithinCohorts


class Comparison(NamedTuple):
    """What the added terms gain. `estimate` and `std_error` need a single term."""

    status: str
    statistic: float = np.nan
    df: int = 0
    estimate: float = np.nan
    std_error: float = np.nan


def _errors(design: Array, cohorts: Array, weights: Array) -> Array:
    """Each column's standard error given those before it, or 0 if it depends on them."""
    model = WithinCohorts.of(design, cohorts, cohorts.max() + 1, weights, 0 * weights)
    return model.errors()[0]


def compare_nested(
    base: Array, added: Array, cohorts: Array, cases: Array, counts: Array
) -> Comparison:
    """Test `added` given `base`. Each row stands for `counts` samples."""
    design = np.hstack([base, added])
    kept = _errors(design, cohorts, np.ones((len(design), 1))) > 0
    design, n_base = design[:, kept], int(kept[: base.shape[1]].sum())
    df = design.shape[1] - n_base
    if not df:
        return Comparison("untestable")
    null, full = (
        fit_logistic(terms, cohorts, (cases * counts)[:, None], counts)
        for terms in (design[:, :n_base], design)
    )
    gain = (null.deviance - full.deviance).item()
    if not (null.converged.all() and full.converged.all() and gain > -1e-6):
        return Comparison("not converged", df=df)
    gain = max(gain, 0.0)
    if not _errors(design, cohorts, full.weights > 0)[n_base:].all():
        return Comparison("separated", gain, df)
    if added.shape[1] == 1:
        error = _errors(design, cohorts, full.weights)[-1]
        return Comparison("ok", gain, df, full.coefficients[-1, 0], error)
    return Comparison("ok" if df == added.shape[1] else "empty cells", gain, df)
