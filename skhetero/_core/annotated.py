"""AnnData and MuData as frames, without importing either library."""

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from .checks import examples
from .dense import check_dense_size, to_dense
from .index_levels import cohort_level_name, means_cohort, means_patient, named_cohort
from .typing import Array, TableLike
from .views import VIEW_SEPARATOR


def _is(X: TableLike, library: str, name: str) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), name, ()))


def _is_mudata(X: TableLike) -> bool:
    return _is(X, "mudata", "MuData")


def is_annotated(X: TableLike) -> bool:
    """Whether `X` is an AnnData or a MuData."""
    return _is(X, "anndata", "AnnData") or _is_mudata(X)


def _rows_in(modality: Any, ids: pd.Index, name: str) -> Array:
    """Where each sample is in a modality, or -1."""
    own = modality.obs_names
    if own.equals(ids):
        return np.arange(len(ids))
    if not own.is_unique:
        raise ValueError(
            f"The modality {name!r} cannot be matched to the samples, since its "
            f"obs_names repeat: {examples(own[own.duplicated()].unique())}. Give each "
            "row its own."
        )
    return np.asarray(own.get_indexer(ids))


def _agreed(columns: list[pd.Series]) -> pd.Series | None:
    """Each sample's label from whichever column has it; None if two of them differ."""
    labels = pd.concat([column.astype(object).dropna() for column in columns])
    first = labels[~labels.index.duplicated()]
    if (labels != first.loc[labels.index]).any():
        return None
    return first.reindex(columns[0].index)


def _modality_column(X: Any, name: str, column: str) -> pd.Series:
    """A modality's column for all samples, from its `obs` or from MuData's copy."""
    modality = X.mod[name]
    if column in modality.obs:
        rows = _rows_in(modality, X.obs_names, name)
        values = modality.obs[column].reset_index(drop=True).reindex(rows)
    else:
        values = X.obs[f"{name}:{column}"]
    return values.reset_index(drop=True)


def _obs_columns(X: Any) -> dict[str, list[str]]:
    """Each column of `obs`, with the modalities that have it unless it is X's own."""
    found: dict[str, list[str]] = defaultdict(list)
    own = [column for column in X.obs if isinstance(column, str)]
    for name, modality in X.mod.items() if _is_mudata(X) else ():
        copies = [column for column in own if column.startswith(f"{name}:")]
        own = [column for column in own if column not in copies]
        columns = [*modality.obs, *(copy.removeprefix(f"{name}:") for copy in copies)]
        for column in dict.fromkeys(columns):
            found[column].append(name)
    return found | {column: [] for column in own}


def _labels(X: Any, wanted: Callable[[str], bool]) -> dict[str, pd.Series]:
    """The wanted columns of `obs`. Where modalities differ, each is `mod:column`."""
    labels: dict[str, pd.Series] = {}
    for column, modalities in _obs_columns(X).items():
        if column == X.obs_names.name or not wanted(column):
            continue
        each = {f"{m}:{column}": _modality_column(X, m, column) for m in modalities}
        agreed = _agreed(list(each.values())) if each else X.obs[column]
        labels |= each if agreed is None else {column: agreed}
    return labels


def _picked(X: Any, cohort: str) -> pd.Series | None:
    """The column of `obs` with this name, which may be `mod:column`."""
    name, _, column = cohort.partition(":")
    if _is_mudata(X) and name in X.mod and column in X.mod[name].obs:
        return _modality_column(X, name, column)
    if cohort in X.obs:
        return X.obs[cohort]
    return _labels(X, lambda column: column == cohort).get(cohort)


def _patients(X: Any) -> dict[str, pd.Series]:
    """The column of patient ids that repeat, if there is one."""
    # With two values, "case" or "is_patient" is a label.
    repeating = [
        (name, ids)
        for name, ids in _labels(X, means_patient).items()
        if 2 < ids.nunique() < ids.count()
    ]
    # A patient may give several samples.
    return dict(sorted(repeating, key=lambda item: "sample" in item[0].lower())[:1])


def annotated_index(X: Any, cohort: Hashable = "auto") -> pd.Index:
    """`obs_names`, behind the columns of `obs` that hold cohorts and patients."""
    levels = _labels(
        X, lambda name: means_cohort(name) or bool(named_cohort([name]))
    ) | _patients(X)
    name = cohort if isinstance(cohort, str) and cohort != "auto" else None
    if name and (picked := _picked(X, name)) is not None:
        levels.pop(name, None)
        levels = {str(cohort_level_name(name)): picked} | levels
    if not levels:
        return X.obs_names.copy()
    # As plain values: a categorical would keep the cohorts that a subset left out.
    arrays = [pd.Index(column.tolist(), name=name) for name, column in levels.items()]
    return pd.MultiIndex.from_arrays([*arrays, X.obs_names])


def _matrix(X: Any, what: str) -> Array:
    if X.isbacked:
        # A view reads its rows from the file as soon as it is asked for them.
        check_dense_size(X.shape, np.float32, what)
    if (values := X.X) is None:
        raise ValueError(f"{what} has no values in .X. Assign a layer to it.")
    return to_dense(values, what)


def _joined(X: Any, what: str) -> tuple[Array, list[str]]:
    """The modalities side by side, and their columns as `modality__feature`."""
    if X.axis == 1:
        raise ValueError(
            f"{what} has axis=1, so its parts are sets of samples and not assays. Stack "
            f"them: merge_cohorts(dict({what}.mod))."
        )
    names = [
        f"{name}{VIEW_SEPARATOR}{feature}"
        for name, modality in X.mod.items()
        for feature in modality.var_names
    ]
    shape, start = (X.n_obs, len(names)), 0
    check_dense_size(shape, np.float64, what)
    values = np.full(shape, np.nan)
    for name, modality in X.mod.items():
        rows, end = _rows_in(modality, X.obs_names, name), start + modality.n_vars
        if (measured := rows >= 0).any():
            own = _matrix(modality, f"The modality {name!r}")
            values[measured, start:end] = own[rows[measured]]
        start = end
    return values, names


def annotated_frame(X: Any, cohort: Hashable, what: str) -> pd.DataFrame:
    """The values of `X`. No column of `obs` is among them."""
    values, names = (
        _joined(X, what) if _is_mudata(X) else (_matrix(X, what), X.var_names.copy())
    )
    return pd.DataFrame(values, annotated_index(X, cohort), names, copy=False)
