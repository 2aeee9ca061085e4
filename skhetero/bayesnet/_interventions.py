"""Which values an experimenter set, in the forms that users have them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import examples
from .._core.frames import is_frame, to_pandas
from .._core.missing import is_marker
from .._core.typing import Array

_FORMS = (
    "Give a table of True and False with X's column names, or for each row the name of "
    "the variable that was set, or None."
)


def _in_order_of(given: Any, index: pd.Index) -> Any:
    """Rows that carry the samples' labels are matched by them, and others by place."""
    labelled = isinstance(given, pd.Series | pd.DataFrame) and given.index.is_unique
    if labelled and index.is_unique:
        places = given.index.to_flat_index().get_indexer(index.to_flat_index())
        return given.iloc[places] if (places >= 0).all() else given
    return given


def _named_in_rows(named: Any, columns: pd.Index, by_name: bool) -> pd.DataFrame:
    samples: dict[Any, list[int]] = {}
    for sample, cell in enumerate(named):
        for name in cell if isinstance(cell, list | set) else [cell]:
            if isinstance(name, bool | np.bool_):
                raise ValueError(f"interventions does not say which variable. {_FORMS}")
            if not by_name and not pd.isna(name) and name in range(len(columns)):
                name = columns[int(name)]
            if not pd.isna(name) and (name in columns or not is_marker(name)):
                samples.setdefault(name, []).append(sample)
    rows = np.arange(len(named))
    return pd.DataFrame({n: np.isin(rows, own) for n, own in samples.items()}, rows)


def _as_flags(given: Any, features: pd.DataFrame, by_name: bool) -> pd.DataFrame:
    if is_frame(given):
        return to_pandas(given, what="interventions")
    is_flag_list = isinstance(given, list) and all(
        isinstance(row, list) and len(row) == features.shape[1] and {*row} <= {0, 1}
        for row in given
    )
    if not is_flag_list and getattr(given, "ndim", 1) == 1:
        return _named_in_rows(given, features.columns, by_name)
    if np.shape(given) != features.shape:
        raise ValueError(
            f"interventions has the shape {np.shape(given)}, and X's features "
            f"{features.shape}. {_FORMS}"
        )
    return pd.DataFrame(given, columns=features.columns)


def read_interventions(
    interventions: Any, features: pd.DataFrame, names: pd.Index, by_name: bool
) -> Array:
    """Which node, in rows, was set by the experimenter in which sample."""
    manipulated = np.zeros((len(names), len(features)), bool)
    if interventions is None:
        return manipulated
    if isinstance(interventions, Mapping):
        interventions = pd.DataFrame(interventions)
    if np.isscalar(interventions) or len(interventions) != len(features):
        raise ValueError(
            f"interventions must have an entry for each of the {len(features)} samples. "
            + _FORMS
        )
    given = _in_order_of(interventions, features.index)
    for name, flags in _as_flags(given, features, by_name).items():
        if not flags.dropna().isin([0, 1]).all():
            raise ValueError(
                f"Column {name!r} of interventions holds {examples(flags.unique())}, not "
                f"True or False. {_FORMS}"
            )
        is_set = flags.isin([1]).to_numpy()
        if name in names:
            manipulated[names.get_loc(name)] = is_set
        elif is_set.any():
            raise ValueError(
                f"interventions names {examples([name])}, which is not among the "
                f"variables: {examples(names)}. {_FORMS}"
            )
    return manipulated
