"""Which cohort measured which feature."""

from collections.abc import Hashable
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._core.cohorts import cohort_columns, find_cohorts
from .._core.frames import to_pandas
from .._core.typing import TableLike
from ..tables import infer_feature_types
from ._base import Display, label_ticks


class AvailabilityDisplay(Display):
    """The share of each cohort that has each feature.

    Parameters
    ----------
    shares : DataFrame of shape (n_cohorts, n_features)
    sizes : Series
        The number of samples in each cohort.
    """

    _size = (8.0, 3.6)

    def __init__(self, shares: pd.DataFrame, sizes: pd.Series) -> None:
        self.shares = shares
        self.sizes = sizes

    @classmethod
    def from_table(
        cls, X: TableLike, *, cohort: Hashable = "auto", ax: Axes | None = None
    ) -> Self:
        """Draw a table's features, from the most widely shared.

        Parameters
        ----------
        X : DataFrame
        cohort : str, int or None, default="auto"
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : AvailabilityDisplay
        """
        table = to_pandas(X, cohort=cohort)
        cohorts = find_cohorts(table, cohort, cohort_columns(table, cohort))
        labels = cohorts.labels if cohorts.labels[0] is not None else ["all"]
        sizes = pd.Series(np.bincount(cohorts.codes), labels)
        counts = infer_feature_types(table, cohort=cohort).iloc[:, -len(sizes) :]
        absent = counts.to_numpy().T == 0
        order = np.lexsort((*absent[::-1], absent.sum(axis=0)))
        shares = (counts.iloc[order].set_axis(sizes.index, axis=1) / sizes).T
        return cls(shares, sizes).plot(ax)

    def _draw(self, ax: Axes) -> None:
        self.image_ = ax.imshow(
            self.shares,
            cmap="Blues",
            vmin=0,
            vmax=1,
            aspect="auto",
            interpolation="nearest",
        )
        ax.figure.colorbar(self.image_, ax=ax, label="share measured")
        label_ticks(ax.xaxis, self.shares.columns, rotation=90)
        label_ticks(ax.yaxis, (f"{name} (n={n})" for name, n in self.sizes.items()))
