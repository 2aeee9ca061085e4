"""Which columns each view's kernels see."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.checks import examples, warn
from .._core.names import align, check_coverage
from .._core.schema import Schema, Table
from .._core.typing import Array
from .._core.views import find_views
from ._custom import kernels_by_view
from ._encoding import Encoding


@dataclass(frozen=True)
class ViewLayout:
    """Each view's positions in `features`, its kernels, and its encoded `columns`."""

    features: pd.Index
    views: dict[Hashable, Array]
    kernels: Sequence[Sequence[Any]]
    encoding: Encoding
    columns: dict[Hashable, Array]

    @classmethod
    def learn(
        cls, table: Table, views: Any, kernels: Any, feature_types: Any
    ) -> tuple[Self, Array]:
        """Read an estimator's parameters against its training table, and encode that."""
        frame, names = table.features, table.features.columns
        found = find_views(table.whole.columns, names, views)
        kernels = kernels_by_view(kernels, list(found))
        used = np.unique(np.concatenate(list(found.values())))
        frame = frame.iloc[:, used] if len(used) < len(names) else frame
        encoding = Encoding.fit(frame, feature_types, table.whole.columns)
        columns = {
            view: encoding.columns_of(used.searchsorted(own))
            for view, own in found.items()
        }
        return cls(names, found, kernels, encoding, columns), encoding.apply(frame)

    def encode(self, whole: pd.DataFrame, schema: Schema, min_coverage: float) -> Array:
        """A later table, encoded. It may lack whole views, but not most of one."""
        wanted = self.encoding.features
        if not whole.columns.equals(wanted):
            found = whole.columns.get_indexer(self.features) >= 0
            for own in self.views.values():
                if 0 < found[own].mean() < min_coverage:
                    check_coverage(
                        self.features[own], found[own], whole.columns, min_coverage
                    )
        frame = align(whole, wanted, 0.0)
        values = self.encoding.apply(frame)
        for view, own in self.views.items():
            if (
                schema.gaps is not None
                and np.isnan(values[0, self.columns[view]]).any()
            ):
                schema.gaps.check(frame[self.features[own]], min_coverage, is_view=True)
        empty = np.isnan(values).all(axis=1)
        if empty.any():
            warn(
                f"{empty.sum()} sample(s) have no measured value, and get the class of "
                f"most weight: {examples(whole.index[empty])}."
            )
        return values
