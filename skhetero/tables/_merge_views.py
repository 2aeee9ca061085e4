"""Joining assays of the same patients side by side."""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from .._core.checks import check_option, examples
from .._core.typing import TableLike
from .._core.views import VIEW_SEPARATOR
from ._named_tables import read_tables


def merge_views(
    views: Mapping[Any, TableLike], *, how: Literal["outer", "inner"] = "outer"
) -> pd.DataFrame:
    """Join tables on their index, and name the columns `view__column`.

    Parameters
    ----------
    views : dict of name to DataFrame
        One table for each assay, indexed by patient.
    how : {"outer", "inner"}, default="outer"
        Keep every patient, with NaN for an assay that they lack, or only those
        who have all.

    Returns
    -------
    table : DataFrame
        Patients in the order in which they first occur. Align labels to it with
        `y.loc[table.index]`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero import merge_views
    >>> merge_views({"mrna": pd.DataFrame({"ESR1": [9.1, 2.0]}, index=["p1", "p2"]),
    ...              "protein": pd.DataFrame({"ER": [0.3]}, index=["p2"])})
        mrna__ESR1  protein__ER
    p1         9.1          NaN
    p2         2.0          0.3
    """
    check_option("how", how, ["outer", "inner"])
    frames = read_tables(views, "view")
    for name, frame in frames.items():
        if VIEW_SEPARATOR in f"{name}_":
            raise ValueError(
                f"The view name {name!r} must not hold {VIEW_SEPARATOR!r} or end in "
                "'_': that is what parts it from the column name."
            )
        if not frame.index.is_unique:
            raise ValueError(
                f"The view {name!r} has duplicate patients: "
                f"{examples(frame.index[frame.index.duplicated()].unique())}. Keep or "
                "average one row for each."
            )
        others = {n: f.index for n, f in frames.items() if n != name}
        if others and all(set(frame.index).isdisjoint(ids) for ids in others.values()):
            other, ids = next(iter(others.items()))
            raise ValueError(
                f"The view {name!r} shares no patient with the others: its index has "
                f"{examples(frame.index, 3)}, and that of {other!r} has "
                f"{examples(ids, 3)}. Put patients in rows, under the same ids."
            )
    unindexed = {
        n: len(f) for n, f in frames.items() if not isinstance(views[n], pd.DataFrame)
    }
    if len(set(unindexed.values())) > 1:
        raise ValueError(
            f"Views without an index have different numbers of rows, {unindexed}, so "
            "their patients cannot be matched. Give pandas frames indexed by patient."
        )
    named = [f.add_prefix(f"{name}{VIEW_SEPARATOR}") for name, f in frames.items()]
    return pd.concat(named, axis=1, join=how, sort=False)
