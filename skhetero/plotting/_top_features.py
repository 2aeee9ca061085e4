"""Which features of each view tell the classes apart best."""

from collections.abc import Hashable, Mapping
from itertools import chain, combinations, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from .._core.checks import check_option, examples
from .._core.cohorts import cohort_columns
from .._core.frames import is_frame, to_pandas
from .._core.missing import as_number, distinct_values, holds_numbers, to_numbers
from .._core.names import numbered
from .._core.row_order import check_row_order
from .._core.steps import find_step, unwrap
from .._core.targets import read_classes
from .._core.typing import Array, TableLike
from .._core.views import find_views
from ..feature_selection import RankSumSelector
from ..mkl._base import BaseMKL


def _find_model(estimator: Any, X: TableLike) -> tuple[Any, pd.DataFrame]:
    """The last classifier or selector, and `X` as it reaches it, with its names."""
    estimator = unwrap(estimator)
    steps = estimator.steps if isinstance(estimator, Pipeline) else [("", estimator)]
    for position in reversed(range(len(steps))):
        step = unwrap(steps[position][1])
        if isinstance(step, BaseMKL) or hasattr(step, "get_support"):
            break
    else:
        raise TypeError(
            "Give a feature selector, a multiple kernel classifier, or a Pipeline with "
            f"one; got {estimator!r}."
        )
    model, _ = find_step(step, type(step))
    X = estimator[:position].transform(X) if position else X
    table = to_pandas(X)
    if is_frame(X):
        return model, table
    if table.shape[1] != model.n_features_in_:
        raise ValueError(
            f"X has {table.shape[1]} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_}."
        )
    names = getattr(model, "feature_names_in_", numbered("x", table.shape[1]))
    return model, table.set_axis(names, axis=1)


def _drawable(table: pd.DataFrame, names: pd.Index) -> pd.Index:
    """Those of `names` that are columns of numbers in `table`."""
    block = table[names[names.isin(table.columns)]]
    numeric = holds_numbers(block)
    for position in np.flatnonzero(~numeric):
        _, values = distinct_values(block.iloc[:, position])
        numeric[position] = None not in map(as_number, values)
    return block.columns[numeric]


def _selected(selector: Any, columns: pd.Index) -> pd.Index:
    """The names that a selector keeps, the strongest first if it has scores."""
    support = selector.get_support()
    names = pd.Index(selector.get_feature_names_out().tolist())
    # A selector that saw no names makes some up.
    is_unnamed = not hasattr(selector, "feature_names_in_")
    if is_unnamed and len(columns) == len(support) and not names.isin(columns).any():
        names = columns[support]
    if not hasattr(selector, "scores_"):
        return names
    # Scores break the ties of p-values that have underflowed.
    keys = [-selector.scores_[support]]
    if getattr(selector, "pvalues_", None) is not None:
        keys.append(selector.pvalues_[support])
    return names[np.lexsort(keys)]


def _rank_by_pairs(block: pd.DataFrame, codes: Array) -> list[pd.Index]:
    """For each pair of classes, the columns that can be tested, by rank-sum test."""
    values, rankings = to_numbers(block), []
    for pair in combinations(range(codes.max() + 1), 2):
        rows = np.isin(codes, pair)
        scores = RankSumSelector(cohort=None).fit(values[rows], codes[rows]).scores_
        order = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
        rankings.append(block.columns[order])
    return rankings


def _take_turns(rankings: list[pd.Index], count: int) -> list[Hashable]:
    """The best of each ranking, then the second best, until there are `count`."""
    turns = chain.from_iterable(zip_longest(*(names[:count] for names in rankings)))
    return [name for name in dict.fromkeys(turns) if name is not None][:count]


def top_features(
    estimator: Any, X: TableLike, y: Any, count: int, only: Hashable
) -> pd.DataFrame:
    """The values of each view's top features, under columns of (view, feature)."""
    check_row_order(X, y=y)
    model, table = _find_model(estimator, X)
    _, codes = read_classes(y, len(table))
    views: Mapping[Hashable, Any]
    if isinstance(model, BaseMKL):
        views, pairs = model.views_, getattr(model, "selectors_", None)
    else:
        features = table.columns.drop(cohort_columns(table, "auto"))
        kept = _selected(model, table.columns)
        views = {
            name: kept[kept.isin(features[own])]
            for name, own in find_views(features, features, "auto").items()
        }
    check_option("view", only, [None, *views])

    blocks = {}
    for view in views if only is None else [only]:
        members = pd.Index(views[view])
        if not isinstance(model, BaseMKL):
            selectors, rankings = [model], [members]
        elif pairs is None:
            selectors, rankings = [], [members]
        else:
            selectors = [pair[view] for pair in pairs if view in pair]
            rankings = [_selected(selector, members) for selector in selectors]
        rankings = [_drawable(table, names) for names in rankings]
        candidates = list(dict.fromkeys(chain.from_iterable(rankings)))
        if candidates and not any(hasattr(s, "scores_") for s in selectors):
            rankings = _rank_by_pairs(table[candidates], codes)
        if names := _take_turns(rankings, count):
            blocks[view] = pd.DataFrame(to_numbers(table[names]), table.index, names)
    if not blocks:
        raise ValueError(
            f"There is nothing to draw: no feature that {type(model).__name__} uses is a "
            f"column of varying numbers in X, which has {examples(table.columns)}."
        )
    return pd.concat(blocks, axis=1, names=["view", "feature"])
