"""What a user knows beforehand: tiers, required and forbidden edges, interventions."""

from collections.abc import Iterable
from graphlib import CycleError
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import examples
from .._core.frames import is_frame, to_pandas
from .._core.missing import is_marker
from .._core.names import as_list, locate
from .._core.typing import Array
from ._graphs import topological_order
from ._score_cache import Rules


def _as_items(given: Any, parameter: str, wanted: str) -> list[Any]:
    if isinstance(given, str | dict) or not isinstance(given, Iterable | None):
        raise TypeError(f"{parameter} must be {wanted}; got {given!r}.")
    return [] if given is None else list(given)


def _edge_matrix(edges: Any, names: pd.Index, parameter: str) -> Array:
    wanted = "a list of (parent, child) pairs, or a DiGraph"
    if isinstance(edges, pd.DataFrame):
        edges = edges.iloc[:, :2].to_numpy()
    matrix = np.zeros((len(names), len(names)), bool)
    for edge in _as_items(getattr(edges, "edges", edges), parameter, wanted):
        if len(as_list(edge)) != 2:
            raise TypeError(f"{parameter} must be {wanted}; it holds {edge!r}.")
        parent, child = (locate(names, end, parameter) for end in edge)
        matrix[child, parent] = True
    return matrix


def _against_tiers(tiers: Any, names: pd.Index) -> Array:
    rank = np.full(len(names), np.nan)
    listed = _as_items(tiers, "tiers", "a list of lists of columns, from the earliest")
    for number, tier in enumerate(listed):
        for node in {locate(names, name, "tiers") for name in as_list(tier)}:
            if rank[node] >= 0:
                raise ValueError(f"tiers holds {names[node]!r} twice. Keep one.")
            rank[node] = number
    return rank[:, None] < rank


def _edge_names(matrix: Array, names: pd.Index) -> str:
    return examples(
        (names[parent], names[child]) for child, parent in np.argwhere(matrix)
    )


def make_rules(
    names: pd.Index,
    varies: Array,
    cohort: int,
    *,
    tiers: Any,
    required_edges: Any,
    forbidden_edges: Any,
    max_parents: int | None,
    edge_penalty: float,
) -> Rules:
    """The edges' costs, after checking that the constraints can all hold."""
    required = _edge_matrix(required_edges, names, "required_edges")
    forbidden = _edge_matrix(forbidden_edges, names, "forbidden_edges")
    into_cohort = (np.arange(len(names)) == cohort)[:, None]
    for barred, why in (
        (forbidden, "are also in forbidden_edges"),
        (_against_tiers(tiers, names), "run from a later tier to an earlier one"),
        (into_cohort, "end in the cohort, which has no parents"),
    ):
        if (required & barred).any():
            raise ValueError(
                f"required_edges {_edge_names(required & barred, names)} {why}."
            )
        forbidden = forbidden | barred
    try:
        topological_order(required)
    except CycleError as error:
        cycle = " -> ".join(repr(names[node]) for node in error.args[1])
        raise ValueError(f"required_edges form a cycle: {cycle}. Drop one.") from None
    limit = len(names) if max_parents is None else int(max_parents)
    if (crowded := required.sum(axis=1) > limit).any():
        raise ValueError(
            f"required_edges give {examples(names[crowded])} more than "
            f"max_parents={limit} parents."
        )
    forbidden |= ~np.outer(varies, varies) | np.eye(len(names), dtype=bool)
    costs = np.where(forbidden & ~required, np.inf, float(edge_penalty))
    return Rules(costs, required, limit)


def _in_order_of(given: Any, index: pd.Index) -> Any:
    """Rows that carry the samples' labels are matched by them, and others by place."""
    labelled = isinstance(given, pd.Series | pd.DataFrame) and given.index.is_unique
    if labelled and index.is_unique and len(given) == len(index):
        places = given.index.to_flat_index().get_indexer(index.to_flat_index())
        return given.iloc[places] if (places >= 0).all() else given
    return given


def _named_in_rows(named: Any, columns: pd.Index, by_name: bool) -> pd.DataFrame:
    samples: dict[Any, list[int]] = {}
    for sample, cell in enumerate(named):
        for name in cell if isinstance(cell, list | tuple | set) else [cell]:
            if not by_name and not pd.isna(name) and name in range(len(columns)):
                name = columns[int(name)]
            if not pd.isna(name) and (name in columns or not is_marker(name)):
                samples.setdefault(name, []).append(sample)
    rows = np.arange(len(named))
    return pd.DataFrame(
        {name: np.isin(rows, own) for name, own in samples.items()}, rows
    )


def read_interventions(
    interventions: Any, features: pd.DataFrame, names: pd.Index, by_name: bool
) -> Array:
    """Which node, in rows, was set by the experimenter in which sample."""
    manipulated = np.zeros((len(names), len(features)), bool)
    if interventions is None:
        return manipulated
    if isinstance(interventions, str) or len(interventions) != len(features):
        raise ValueError(
            f"interventions must have a row or a name for each of the {len(features)} "
            f"samples; got {examples(as_list(interventions))}."
        )
    given = _in_order_of(interventions, features.index)
    flags_in_lists = isinstance(given, list) and any(
        isinstance(flag, bool)
        for flag in as_list(given[0] if np.ndim(given[0]) else None)
    )
    if is_frame(given):
        table = to_pandas(given, what="interventions")
    elif flags_in_lists or getattr(given, "ndim", 1) == 2:
        table = to_pandas(given, what="interventions")
        if table.shape != features.shape:
            raise ValueError(
                f"interventions has the shape {table.shape}, and X's features "
                f"{features.shape}. Give a DataFrame to name only some columns."
            )
        table.columns = features.columns
    else:
        table = _named_in_rows(given, features.columns, by_name)
    for name, flags in table.items():
        if not flags.dropna().isin([0, 1]).all():
            raise ValueError(
                f"interventions must be True or False, but its column {name!r} holds "
                f"{examples(flags.unique())}. Give names of variables as a Series."
            )
        is_set = (flags.isin([1])).to_numpy()
        if name in names:
            manipulated[names.get_loc(name)] = is_set
        elif is_set.any():
            raise ValueError(
                f"interventions names {name!r}, which is not among the variables: "
                f"{examples(names)}. Use None where nothing was manipulated."
            )
    return manipulated
