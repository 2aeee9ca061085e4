"""The likelihood ratio of two nested logistic models, on statsmodels."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from ..._core.typing import Array
from ..._stats.linear import independent_columns

# A row fitted this closely is on its way to a probability of exactly 0 or 1.
_CERTAIN = 1e-7


class Comparison(NamedTuple):
    """What the added terms gain. `estimate` and `std_error` need a single term."""

    status: str
    statistic: float = np.nan
    df: int = 0
    estimate: float = np.nan
    std_error: float = np.nan


def _fit(design: Array, cases: Array, counts: Array, start: Array | None) -> Any:
    from statsmodels.api import GLM, families
    from statsmodels.tools.sm_exceptions import PerfectSeparationWarning

    model = GLM(cases, design, families.Binomial(), freq_weights=counts, hasconst=True)
    # Separation is found afterwards and reported in the table.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PerfectSeparationWarning)
        return model.fit(start, maxiter=100, tol=1e-9)


@np.errstate(all="ignore")
def compare_nested(
    base: Array, added: Array, cases: Array, counts: Array
) -> Comparison:
    """Test `added` given `base`. Each row stands for `counts` samples."""
    design = np.hstack([base, added])
    kept = independent_columns(design)
    design, n_base = design[:, kept], int(kept[: base.shape[1]].sum())
    df = design.shape[1] - n_base
    if not df:
        return Comparison("untestable")
    null = _fit(design[:, :n_base], cases, counts, None)
    # Under separation the null's coefficients are huge, and a poor start.
    is_tame = np.abs(cases - null.mu).min() > _CERTAIN
    start = np.append(null.params, np.zeros(df)) if is_tame else None
    full = _fit(design, cases, counts, start)
    if start is not None and not (full.converged and full.deviance <= null.deviance):
        full = _fit(design, cases, counts, None)
    gain = null.deviance - full.deviance
    if not (null.converged and full.converged and gain > -1e-6):
        return Comparison("not converged", df=df)
    gain = max(gain, 0.0)
    uncertain = np.abs(cases - full.mu) > _CERTAIN
    if not independent_columns(design[uncertain])[n_base:].all():
        return Comparison("separated", gain, df)
    if added.shape[1] == 1:
        return Comparison("ok", gain, df, full.params[-1], full.bse[-1])
    return Comparison("ok" if df == added.shape[1] else "empty cells", gain, df)
