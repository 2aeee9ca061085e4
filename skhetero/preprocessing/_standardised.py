"""Noticing genes that were z-scored one by one, which ranks cannot undo."""

import numpy as np

from .._core.checks import warn
from .._core.typing import Array
from .._stats.moments import Moments

_LEAST_ROWS, _LEAST_GENES, _MOST_GENES = 10, 30, 200
# Standard normal noise has means of one standard error. Most of a z-scored table has less.
_STANDARD_ERRORS = 0.6


def _is_standardised(values: Array) -> bool:
    moments = Moments.of(values)
    known = (moments.count >= _LEAST_ROWS) & (moments.std > 0)
    if known.sum() < _LEAST_GENES:
        return False
    counts, spreads = moments.count[known], moments.std[known]
    errors = np.sqrt(np.mean(moments.mean[known] ** 2 * counts))
    return errors < _STANDARD_ERRORS and np.median(np.abs(spreads - 1)) < 0.1


def warn_if_standardised(values: Array, cohorts: list[Array]) -> None:
    """Warn if the genes of a cohort have a mean of 0 and a standard deviation of 1."""
    some = values[:, :: -(-values.shape[1] // _MOST_GENES)]
    large = [rows for rows in cohorts if len(rows) >= _LEAST_ROWS]
    if any(_is_standardised(some[rows]) for rows in large):
        warn(
            "The genes look standardised one by one (z-scores), so their order within a "
            "sample no longer says which is more abundant, and depends on the other "
            "samples. Give expression as it was measured, or leave out the normaliser."
        )
