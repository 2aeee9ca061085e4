"""What a user knows beforehand: tiers, and required and forbidden edges."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import CycleError
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import examples
from .._core.index_levels import COHORT_LEVEL
from .._core.names import as_list, locate
from .._core.typing import Array
from ._graphs import topological_order
from ._search.score_cache import Rules


@dataclass(frozen=True)
class NodeFinder:
    """Finds the node that a user means by a name or by a position in the table."""

    names: pd.Index
    columns: pd.Index
    # The user's own names for the cohort, which is the last node if it is one at all.
    cohort_names: list[Any]

    def one(self, key: Any, parameter: str) -> int:
        """A variable that must be a node."""
        if isinstance(key, list | set | np.ndarray | pd.Index):
            raise TypeError(f"{parameter} takes one variable; got {key!r}.")
        if not (nodes := self.several([key], parameter)):
            raise ValueError(
                f"{parameter} names {key!r}, which is not in the network: it is an "
                "identifier, or the only cohort."
            )
        return nodes[0]

    def several(self, keys: Any, parameter: str) -> list[int]:
        """One variable or many, passing over the columns that are not nodes."""
        nodes = []
        for key in (
            [keys] if isinstance(keys, tuple) and keys in self.names else as_list(keys)
        ):
            if key not in self.names and key not in self.cohort_names:
                key = self.columns[locate(self.columns, key, parameter)]
            key = COHORT_LEVEL if key in self.cohort_names else key
            nodes += [self.names.get_loc(key)] if key in self.names else []
        return nodes


def _as_items(given: Any, parameter: str, wanted: str) -> list[Any]:
    if isinstance(given, str | dict) or not isinstance(given, Iterable | None):
        raise TypeError(f"{parameter} must be {wanted}; got {given!r}.")
    return [] if given is None else list(given)


def _edge_matrix(edges: Any, finder: NodeFinder, parameter: str) -> Array:
    wanted = "a list of (parent, child) pairs, or a DiGraph"
    if isinstance(edges, pd.DataFrame):
        edges = edges.iloc[:, :2].to_numpy()
    elif hasattr(edges, "to_directed"):
        edges = edges.to_directed().edges
    matrix = np.zeros((len(finder.names),) * 2, bool)
    for edge in _as_items(edges, parameter, wanted):
        if len(as_list(edge)) != 2:
            raise TypeError(f"{parameter} must be {wanted}; it holds {edge!r}.")
        parent, child = (finder.one(end, parameter) for end in edge)
        matrix[child, parent] = True
    return matrix


def read_tiers(tiers: Any, finder: NodeFinder) -> list[list[int]]:
    """The nodes of each tier."""
    wanted = "a list of lists of columns, from the earliest"
    if isinstance(tiers, set | frozenset):
        raise TypeError(f"tiers must be {wanted}; a set has no order.")
    listed = _as_items(tiers, "tiers", wanted)
    nodes = [sorted(set(finder.several(tier, "tiers"))) for tier in listed]
    counts = Counter(node for tier in nodes for node in tier)
    if repeated := [finder.names[node] for node, count in counts.items() if count > 1]:
        raise ValueError(f"tiers holds {examples(repeated)} twice. Keep one.")
    return nodes


def _against_tiers(tiers: list[list[int]], n_nodes: int) -> Array:
    rank = np.full(n_nodes, np.nan)
    for number, tier in enumerate(tiers):
        rank[tier] = number
    return rank[:, None] < rank


def _edge_names(matrix: Array, names: pd.Index) -> str:
    return examples(
        (names[parent], names[child]) for child, parent in np.argwhere(matrix)
    )


def make_rules(
    finder: NodeFinder,
    varies: Array,
    cohort: int,
    *,
    tiers: list[list[int]],
    required_edges: Any,
    forbidden_edges: Any,
    max_parents: int | None,
    edge_penalty: float,
) -> Rules:
    """The edges' costs, after checking that the constraints can all hold."""
    names = finder.names
    required = _edge_matrix(required_edges, finder, "required_edges")
    forbidden = _edge_matrix(forbidden_edges, finder, "forbidden_edges")
    into_cohort = (np.arange(len(names)) == cohort)[:, None]
    for barred, why in (
        (forbidden, "are also in forbidden_edges"),
        (_against_tiers(tiers, len(names)), "run from a later tier to an earlier one"),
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
