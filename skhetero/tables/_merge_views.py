"""Joining assays of the same patients side by side."""

import re
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Any, Literal

import pandas as pd

from .._core.checks import check_option, examples
from .._core.typing import TableLike
from .._core.views import VIEW_SEPARATOR
from ._named_tables import read_tables

# Before a separator, or a last letter after digits. P10 is no longer form of P1.
_STEM_END = re.compile(r"[-_. :|]|(?<=\d\d)[A-Za-z]$")


def _stems(id_: Any) -> Iterator[Any]:
    """The shorter ids that this one may extend, as TCGA-A1-0001-01A does TCGA-A1-0001."""
    if isinstance(id_, tuple):
        yield from ((*id_[:-1], stem) for stem in _stems(id_[-1]))
    elif isinstance(id_, str):
        yield from (id_[: end.start()] for end in _STEM_END.finditer(id_))


def _check_barcodes(frames: Mapping[Any, pd.DataFrame]) -> None:
    """Raise if one view has a longer form of an id that it lacks, and another has."""
    ids = {name: set(frame.index) for name, frame in frames.items()}
    for long, short in permutations(frames, 2):
        unmatched = ids[short] - ids[long]
        found = [
            (id_, stem)
            for id_ in (frames[long].index if unmatched else ())
            if id_ not in ids[short]
            for stem in _stems(id_)
            if stem in unmatched
        ]
        if found:
            raise ValueError(
                f"{len(found)} id(s) of the view {long!r} are longer forms of ids in "
                f"{short!r}, and would become patients of their own: {examples(found, 3)}. "
                "Cut the ids to the patient's, as with index.str[:12] for TCGA, after "
                "keeping one sample of each. If they are other patients, rename them."
            )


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
    _check_barcodes(frames)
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
