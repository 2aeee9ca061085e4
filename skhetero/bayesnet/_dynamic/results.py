"""A dynamic network's graphs, edges and parameters, with the user's names."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._core.index_levels import COHORT_LEVEL
from ..._core.typing import Array
from .._variables import Nodes
from .boolean_rules import rule_text
from .rate_model import RateModel
from .table_model import TableModel

if TYPE_CHECKING:
    import networkx as nx


def node_names(names: pd.Index, lags: int) -> list[str]:
    """A(t), B(t), A(t-1), B(t-1), and so on, and last the cohort."""
    times = ["t", *(f"t-{lag}" for lag in range(1, lags + 1))]
    return [*(f"{name}({time})" for time in times for name in names), COHORT_LEVEL]


def _by_lag(matrix: Array, lags: int) -> Array:
    """A matrix by child and node, as target, lag and source."""
    n = len(matrix)
    return matrix[:, n : n * (lags + 1)].reshape(n, lags, n)


def ranked_pairs(
    names: pd.Index, lags: int, graph: Array, strengths: Array, log_odds: Array
) -> pd.DataFrame:
    """Every ordered pair of different variables at its best lag, from the strongest."""
    target, source = np.nonzero(~np.eye(len(names), dtype=bool))
    graph, strengths, log_odds = (
        _by_lag(m, lags) for m in (graph, strengths, log_odds)
    )
    lag = strengths[target, :, source].argmax(axis=1)
    at = target, lag, source
    order = np.lexsort((-log_odds[at], -strengths[at]))
    columns = {
        "source": names[source],
        "target": names[target],
        "lag": lag + 1,
        "strength": strengths[at],
        "log_odds": log_odds[at],
        "in_graph": graph[target, :, source].any(axis=1),
    }
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


def dynamic_graphs(
    names: pd.Index, lags: int, graph: Array, strengths: Array
) -> tuple["nx.DiGraph", "nx.DiGraph"]:
    """The graph of the variables, and that of the variables at each time."""
    import networkx as nx

    folded, unrolled, n = nx.DiGraph(), nx.DiGraph(), len(names)
    labels, nodes = names.tolist(), node_names(names, lags)
    folded.add_nodes_from(labels)
    unrolled.add_nodes_from(
        (node, {"lag": i // n}) for i, node in enumerate(nodes[:-1])
    )
    for child, parent in np.argwhere(graph).tolist():
        strength = float(strengths[child, parent])
        unrolled.add_edge(nodes[parent], nodes[child], strength=strength)
        if parent == len(nodes) - 1:
            unrolled.nodes[COHORT_LEVEL]["lag"] = lags
            continue
        pair = labels[parent % n], labels[child]
        known = folded.get_edge_data(*pair, {"lags": (), "strength": 0.0})
        folded.add_edge(
            *pair,
            lags=(*known["lags"], parent // n),
            strength=max(known["strength"], strength),
        )
    return folded, unrolled


def rate_tables(
    model: RateModel, variables: Nodes, cohorts: Array, lags: int, step: float
) -> dict[str, Any]:
    """The equations in the table's own units."""
    names, scales = variables.names, variables.scales
    divisors = np.tile(np.where(scales > 0, scales, 1), lags)
    slopes = scales[:, None] * model.slopes / divisors / step
    intercepts = scales * model.intercepts[:, :-1].T / step
    intercepts -= slopes @ np.tile(np.nan_to_num(variables.centres), lags)
    sources = pd.MultiIndex.from_product(
        [range(1, lags + 1), names.to_flat_index()], names=["lag", "source"]
    )
    return {
        "coef_": pd.DataFrame(slopes, names, sources),
        "intercept_": pd.DataFrame(
            intercepts, pd.Index(cohorts, name=COHORT_LEVEL), names
        ),
        "noise_": pd.Series(scales * np.sqrt(model.variances / step), names),
    }


def transition_tables(
    model: TableModel, variables: Nodes, cohorts: Array, lags: int
) -> dict[str, Any]:
    """The levels and tables, and a Boolean model's rules."""
    names, tables, texts = variables.names.tolist(), {}, []
    nodes = node_names(variables.names, lags)
    levels = [*variables.levels * (lags + 1), cohorts.tolist()]
    for child, (parents, table) in enumerate(
        zip(model.parents, model.tables, strict=True)
    ):
        inputs, index = [nodes[node] for node in parents], None
        if inputs:
            index = pd.MultiIndex.from_product(
                [levels[i] for i in parents], names=inputs
            )
        columns = pd.Index(levels[child], name=nodes[child])
        tables[names[child]] = pd.DataFrame(
            table.reshape(-1, len(columns)), index, columns
        )
        if model.rules:
            rule = rule_text(model.rules[child], inputs)
            texts.append(rule if variables.varies[child] else "constant")
    results: dict[str, Any] = {
        "categories_": dict(zip(names, map(list, variables.levels), strict=True)),
        "tables_": tables,
    }
    if model.rules:
        errors = [1 - table.max() for table in model.tables]
        results["rules_"] = pd.Series(texts, variables.names)
        results["noise_"] = pd.Series(errors, variables.names)
    return results
