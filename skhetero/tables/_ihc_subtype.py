"""Breast cancer subtypes from receptor status."""

from typing import Any

import numpy as np
import pandas as pd

from .._core.names import align_rows
from .._core.typing import Array
from ._receptor_status import (
    NEGATIVE,
    OPEN,
    POSITIVE,
    Reader,
    fish_status,
    her2_status,
    hormone_status,
    read_status,
)

# Each class's hormone receptor status and HER2 status.
_SUBTYPES = {
    "Luminal A": (POSITIVE, NEGATIVE),
    "Luminal B": (POSITIVE, POSITIVE),
    "TNBC": (NEGATIVE, NEGATIVE),
    "HER2+": (NEGATIVE, POSITIVE),
}


def _statuses(values: Any, reader: Reader, what: str, index: pd.Index) -> Array:
    """One argument's status for each patient of `index`."""
    if isinstance(values, pd.Series):
        status = align_rows(read_status(values, reader, what), index, what)
        return status.fillna(OPEN).to_numpy(int)
    if len(values) != len(index):
        raise ValueError(
            f"{what} has {len(values)} values for {len(index)} patients. Give one for "
            "each, or Series indexed by patient."
        )
    return read_status(pd.Series(list(values), dtype=object), reader, what).to_numpy()


def ihc_subtype(
    er: Any, pr: Any, her2: Any, *, fish: Any = None, require_both: bool = False
) -> pd.Series:
    """Classify breast tumours by ER, PR and HER2, as Tao et al. (2019) do.

    A tumour that is positive for ER or PR is "Luminal A" if HER2 is negative and
    "Luminal B" if it is positive. One that is negative for both is "TNBC" or "HER2+".
    All others are "Unclear". These are not the PAM50 classes of the same names.

    Each argument takes words ("Positive", "neg", "+", "Equivocal"), booleans, 0 and 1,
    and missing markers. Any spelling that is not understood is an error.

    Parameters
    ----------
    er, pr : Series or array-like of shape (n_samples,)
        Also scores ("1+" is positive) and percentages of stained cells, positive
        from 1%; "<10%" is equivocal. Bare numbers are percentages if one is above 10.
    her2 : Series or array-like of shape (n_samples,)
        Also scores: 0 and 1+ are negative, 2+ is equivocal and 3+ positive. A bare 1
        is a score if the column holds a 2, a 3 or a score such as "1+", and otherwise
        means positive. A percentage is negative up to 10%, and equivocal above.
    fish : Series or array-like of shape (n_samples,), default=None
        HER2 amplification, as a status or as HER2/CEP17 ratios, positive from 2. It
        counts only where `her2` is equivocal or missing.
    require_both : bool, default=False
        Whether a tumour is "Unclear" when ER or PR is unknown and the other is
        positive, as in the paper. The unknown one could not change its class.

    Returns
    -------
    subtype : Series of shape (n_samples,)
        Categorical, always with the five categories. It has the index of the first
        Series given; other Series are matched to it by id, and arrays by position.

    Examples
    --------
    >>> from skhetero.tables import ihc_subtype
    >>> er, pr = ["Positive", "90%", "neg", "-"], ["+", None, "0%", "Negative"]
    >>> her2 = ["1+", "2+", "0", "2+"]
    >>> ihc_subtype(er, pr, her2).tolist()
    ['Luminal A', 'Unclear', 'TNBC', 'Unclear']
    >>> ihc_subtype(er, pr, her2, fish=[None, "Amplified", None, 3.1]).tolist()
    ['Luminal A', 'Luminal B', 'TNBC', 'HER2+']
    """
    given = {"er": er, "pr": pr, "her2": her2} | (
        {} if fish is None else {"fish": fish}
    )
    for what, values in given.items():
        if np.ndim(values) != 1:
            raise TypeError(
                f"{what} must be one column, with a value for each patient; got a "
                f"{type(values).__name__} of shape {np.shape(values)}."
            )
    indexes = (v.index for v in given.values() if isinstance(v, pd.Series))
    index = next(indexes, pd.RangeIndex(len(er)))

    er = _statuses(er, hormone_status, "er", index)
    pr = _statuses(pr, hormone_status, "pr", index)
    # Negative < open < positive, so the maximum is a three-valued "or".
    hormone = np.maximum(er, pr)
    if require_both:
        hormone[(er == OPEN) | (pr == OPEN)] = OPEN
    her2 = _statuses(her2, her2_status, "her2", index)
    if fish is not None:
        her2 = np.where(her2 == OPEN, _statuses(fish, fish_status, "fish", index), her2)

    codes = np.full(len(index), len(_SUBTYPES))
    for code, (wanted_hormone, wanted_her2) in enumerate(_SUBTYPES.values()):
        codes[(hormone == wanted_hormone) & (her2 == wanted_her2)] = code
    subtypes = pd.Categorical.from_codes(codes, pd.Index([*_SUBTYPES, "Unclear"]))
    return pd.Series(subtypes, index, name="subtype")
