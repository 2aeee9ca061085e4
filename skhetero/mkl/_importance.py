"""How much a fitted classifier relies on each view."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer

from .._core.checks import check_number, examples
from .._core.parallel import draw_seed
from .._core.row_order import check_row_order
from .._core.steps import find_step
from .._core.targets import read_classes
from .._core.typing import Array, Seed, TableLike
from .._stats.auc import auc
from ._base import BaseMKL
from ._training import decide_pairs
from ._votes import Votes


def _mean_auc(decisions: Array, codes: Array, n_classes: int) -> Array:
    """For [repeat, sample, pair], each repeat's AUC averaged over the pairs present."""
    aucs = []
    for pair, (first, second) in enumerate(combinations(range(n_classes), 2)):
        rows = (codes == first) | (codes == second)
        positive = codes[rows] == (second if n_classes == 2 else first)
        if (area := auc(decisions[:, rows, pair], positive)) is not None:
            aucs.append(area)
    return np.mean(aucs, axis=0)


def view_importance(
    estimator: Any,
    X: TableLike,
    y: Any,
    *,
    scoring: Any = None,
    n_repeats: int = 30,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Measure how far the score falls when one view is shuffled between samples.

    A view is shuffled among the samples that have it, within cohorts. Where views
    overlap, only that view's kernels see the shuffle. A view that others can stand
    in for gets little importance, however much it knows alone.

    Parameters
    ----------
    estimator : SMOMKLClassifier or SMOMKLClassifierCV, or a Pipeline with one
        Fitted.
    X : DataFrame or array-like of shape (n_samples, n_features)
        Held-out samples. On its training data a classifier relies on noise too.
    y : array-like of shape (n_samples,)
    scoring : str or callable, default=None
        A scikit-learn scorer. By default, the mean AUC over pairs of classes.
    n_repeats : int, default=30
    random_state : int, RandomState or None, default=None

    Returns
    -------
    importance : DataFrame
        By view: `importance`, the mean fall in score; its `std` over the shuffles;
        and `n`, the samples that have the view.

    Examples
    --------
    >>> from skhetero import SMOMKLClassifier
    >>> from skhetero.datasets import make_multiomics
    >>> from skhetero.mkl import view_importance
    >>> X, y = make_multiomics(separation={"protein": 2}, random_state=0, return_X_y=True)
    >>> classifier = SMOMKLClassifier().fit(X[:100], y[:100])
    >>> view_importance(classifier, X[100:], y[100:])["importance"].idxmax()
    'protein'
    """
    check_number("n_repeats", n_repeats, 2, integer=True)
    check_row_order(X, y=y)
    classifier, X = find_step(estimator, BaseMKL, X)
    whole, scorer = classifier.schema_.match(X), get_scorer(scoring)
    layout, classes = classifier.layout_, classifier.classes_
    values = layout.encode(whole, classifier.schema_, classifier.min_coverage)
    labels, codes = read_classes(y, len(values))
    positions = pd.Index(classes).get_indexer(labels)
    if (positions < 0).any():
        raise ValueError(
            f"y holds {examples(labels[positions < 0])}, but the classifier's classes are "
            f"{examples(classes)}."
        )
    codes = positions[codes]

    def score(decisions: Array) -> Array:
        if scorer is None:
            return _mean_auc(decisions, codes, len(classes))
        return np.array([scorer(Votes(classes), d, classes[codes]) for d in decisions])

    rng = np.random.default_rng(draw_seed(random_state))
    cohorts = classifier.schema_.cohorts(whole).rows()
    donors, counts = [], []
    for columns in layout.columns.values():
        present = np.asarray(~np.isnan(values[:, columns]).all(axis=1))
        order = np.tile(np.arange(len(values)), (n_repeats, 1))
        for rows in (rows[present[rows]] for rows in cohorts):
            order[:, rows] = rng.permuted(order[:, rows], axis=1)
        donors.append(order)
        counts.append(present.sum())
    decisions = decide_pairs(classifier.machines_, values)
    effects = (group.swap_effects(values, donors) for group in classifier.machines_)
    falls = score(decisions[None]) - np.array(
        [score(decisions + np.dstack(parts)) for parts in zip(*effects, strict=True)]
    )
    table = {
        "importance": falls.mean(axis=1),
        "std": falls.std(axis=1, ddof=1),
        "n": counts,
    }
    return pd.DataFrame(table, pd.Index(list(classifier.views_), name="view"))
