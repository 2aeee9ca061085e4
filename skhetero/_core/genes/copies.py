"""Columns that measure the same gene."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

Duplicates = Literal["keep", "mean", "sum", "error"]
# Not pandas' ".1", which would pass for an Ensembl version or for R's NKX2.1.
COPY_NUMBER = re.compile(r"#\d+$")


def number_copies(names: Sequence[Hashable]) -> list[Hashable]:
    """Distinct names: the second TP53 becomes TP53#2."""
    taken, distinct = set(names), []
    copies: Counter[Hashable] = Counter()
    for name in names:
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}#{copies[name]}" in taken:
                copies[name] += 1
            name = f"{name}#{copies[name]}"
        distinct.append(name)
    return distinct


def combine_copies(table: pd.DataFrame, how: str) -> pd.DataFrame:
    """One column for each name, where its first was. Gaps are passed over."""
    names = table.columns
    repeated, first = names.duplicated(keep=False), ~names.duplicated()
    if not repeated.any():
        return table
    groups = table.loc[:, repeated].astype(float).T.groupby(level=0, sort=False)
    combined = groups.mean() if how == "mean" else groups.sum(min_count=1)
    joined = pd.concat([table.loc[:, ~repeated], combined.T], axis=1)
    origins = np.r_[np.flatnonzero(~repeated), np.flatnonzero(repeated & first)]
    return joined.take(origins.argsort(), axis=1)
