"""A panel's fold changes, by cohort."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from mpl_toolkits.axes_grid1 import make_axes_locatable
from scipy import special

from .._core.checks import check_number, check_option
from .._core.missing import to_numbers
from .._core.row_order import check_row_order
from .._core.steps import find_step
from .._core.targets import read_classes
from .._core.typing import Array, TableLike
from .._stats.moments import Moments, divide
from ..biomarkers._integration import BaseIntegration
from ._base import Display, label_ticks, literal, palette
from ._cluster_dendrogram import gene_labels


def _contrast(cases: Array, controls: Array, confidence: float) -> dict[str, Array]:
    """Welch's interval for the difference of means, and the change in presence."""
    a, b = Moments.of(cases), Moments.of(controls)
    parts = [divide(m.squares, m.count * (m.count - 1)) for m in (a, b)]
    spread = divide(parts[0] ** 2, a.count - 1) + divide(parts[1] ** 2, b.count - 1)
    df = divide((parts[0] + parts[1]) ** 2, spread)
    half = special.stdtrit(df, (1 + confidence) / 2) * np.sqrt(parts[0] + parts[1])
    change = a.observed_mean - b.observed_mean
    return {
        "log_fold_change": change,
        "low": change - half,
        "high": change + half,
        "presence_change": a.count / len(cases) - b.count / len(controls),
    }


class FoldChangeDisplay(Display):
    """Each protein's difference between two classes, with its interval, by cohort.

    On the samples that chose the panel, the differences are too large.

    Parameters
    ----------
    changes : DataFrame
        Indexed by cohort and protein, with `log_fold_change`, `low`, `high` and
        `presence_change`, the difference in the share of samples with a value.
    title : str, default=""
    """

    _size = (7.5, 7.5)

    def __init__(self, changes: pd.DataFrame, title: str = "") -> None:
        self.changes = changes
        self.title = title

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: TableLike,
        y: Any,
        *,
        classes: tuple[Any, Any] | None = None,
        confidence: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the differences of mean log intensity for a classifier's signature.

        Parameters
        ----------
        estimator : ISICClassifier or BayesianIntegrationClassifier, or a Pipeline with one
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : pair of labels, default=None
            The control and the case. By default, the first and last in sorted order.
        confidence : float, default=0.95
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : FoldChangeDisplay
        """
        check_number("confidence", confidence, 0, 1, strict=True)
        check_row_order(X, y=y)
        model, X = find_step(estimator, BaseIntegration, X)
        signature = pd.Index(model.signature_, tupleize_cols=False)
        table = model.schema_.read(X, signature, model.min_coverage)
        values, cohorts = to_numbers(table.features), model.schema_.cohorts(table.whole)
        labels, codes = read_classes(y, len(values))
        control, case = labels[[0, -1]] if classes is None else classes
        for label in (control, case):
            check_option("Each of classes", label, labels.tolist())
        references = signature.isin(getattr(model, "references_", []))
        names = [
            f"{name} (reference)" if is_reference else name
            for name, is_reference in zip(
                gene_labels(model, model.signature_), references, strict=True
            )
        ]
        changes = {}
        for cohort, rows in zip(cohorts.labels, cohorts.rows(), strict=True):
            a, b = (values[rows[labels[codes[rows]] == c]] for c in (case, control))
            if len(a) and len(b):
                own = pd.DataFrame(_contrast(a, b, confidence), names)
                changes["all" if cohort is None else cohort] = own
        if not changes:
            raise ValueError(f"No cohort has both the classes {control} and {case}.")
        mean = pd.DataFrame({k: own["log_fold_change"] for k, own in changes.items()})
        order = np.lexsort((-mean.mean(axis=1), references))
        ordered = {cohort: own.iloc[order] for cohort, own in changes.items()}
        result = pd.concat(ordered, names=["cohort", "protein"])
        return cls(result, f"{case} against {control}").plot(ax)

    def _draw(self, ax: Axes) -> None:
        cohorts = list(self.changes.groupby(level=0, sort=False))
        side = make_axes_locatable(ax).append_axes("right", "35%", 0.2, sharey=ax)
        self.presence_ax_, height = side, 0.8 / len(cohorts)
        for k, colour in enumerate(palette(len(cohorts))):
            name, own = cohorts[k]
            rows = np.arange(len(own)) - 0.4 + (k + 0.5) * height
            ax.barh(
                rows, own["log_fold_change"], height, color=colour, label=literal(name)
            )
            ax.hlines(rows, own["low"], own["high"], "black", linewidth=0.6)
            side.barh(rows, own["presence_change"], height, color=colour)
        label_ticks(ax.yaxis, own.index.get_level_values(-1))
        ax.set(xlabel="log fold change", ylim=(len(own) - 0.5, -0.5))
        ax.set_title(literal(self.title))
        side.set(xlabel="change in detection", xlim=(-1, 1), xticks=[-0.5, 0, 0.5])
        side.tick_params(labelleft=False)
        for panel in (ax, side):
            panel.axvline(0, color="black", linewidth=0.8)
        if len(cohorts) > 1:
            ax.legend(loc="lower right", frameon=False, fontsize="small")
