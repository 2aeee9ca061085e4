"""Benchmark networks as their own truth, and plain versions of what is tested."""

import json
import re
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd


def parse_bif(text):
    """Each variable's levels, and its parents and table with its own axis last."""

    def items(listed):
        return [item.strip() for item in listed.split(",")]

    declared = re.findall(r"variable (\S+) \{[^{]*\{([^}]*)\}", text)
    levels, tables = {name: items(listed) for name, listed in declared}, {}
    for family, body in re.findall(r"probability \(([^)]*)\) \{([^}]*)\}", text):
        child, *parents = items(family.replace("|", ","))
        table = np.full([len(levels[name]) for name in (*parents, child)], np.nan)
        for given, numbers in re.findall(r"(?:\(([^)]*)\)|table)([^;]*);", body):
            pairs = zip(parents, items(given) if parents else [], strict=True)
            row = np.array(items(numbers), float)
            table[tuple(levels[name].index(v) for name, v in pairs)] = row / row.sum()
        tables[child] = parents, table
    return levels, tables


def draw_benchmark(folder, name, n, rng):
    """A sample with shuffled columns, and the true graph."""
    graph, columns = nx.DiGraph(), {}
    if (path := folder / f"{name}.bif").exists():
        levels, tables = parse_bif(path.read_text())
        graph.add_nodes_from(levels)
        graph.add_edges_from((p, c) for c, (ps, _) in tables.items() for p in ps)
        for node in nx.topological_sort(graph):
            parents, table = tables[node]
            below = table.cumsum(-1)[tuple(columns[p] for p in parents)][..., :-1]
            columns[node] = (rng.random((n, 1)) >= below).sum(axis=1)
        columns = {
            c: pd.Categorical.from_codes(v, levels[c]) for c, v in columns.items()
        }
    else:
        network = json.loads(path.with_suffix(".json").read_text())
        graph.add_nodes_from(network["nodes"])
        graph.add_edges_from(network["arcs"])
        for node in nx.topological_sort(graph):
            own = network["cpds"][node]
            slope = {key: value[0] for key, value in own["coefficients"].items()}
            mean = slope["(Intercept)"] + sum(
                slope[p] * columns[p] for p in own["parents"]
            )
            columns[node] = mean + rng.normal(size=n) * own["variance"][0] ** 0.5
    X = pd.DataFrame(columns)
    return X.iloc[:, rng.permutation(X.shape[1])], graph


def plain_cpdag(graph):
    """Colliders, then Meek's first three rules. An undirected edge is two arcs."""
    linked = graph.to_undirected().has_edge
    fixed = {
        (parent, child)
        for child in graph
        for pair in combinations(graph.pred[child], 2)
        if not linked(*pair)
        for parent in pair
    }
    while new := {
        (a, b)
        for a, b in graph.edges - fixed
        if any((c, a) in fixed and not linked(c, b) for c in graph.pred[a])
        or any((a, c) in fixed and (c, b) in fixed for c in graph.succ[a])
        or any(
            not linked(*pair)
            and all(
                (c, b) in fixed and linked(a, c) and (c, a) not in fixed for c in pair
            )
            for pair in combinations(set(graph.pred[b]) - {a}, 2)
        )
    }:
        fixed |= new
    return nx.DiGraph([*graph.edges, *((b, a) for a, b in graph.edges - fixed)])


def cpdag_distance(first, second):
    """The pairs of nodes that two CPDAGs join differently."""
    return len({frozenset(edge) for edge in set(first.edges) ^ set(second.edges)})


def random_dag(size, rng, density=0.5):
    """Nodes v0, v1, ..., in which edges follow a random order."""
    names = [f"v{j}" for j in range(size)]
    graph = nx.empty_graph(names, create_using=nx.DiGraph)
    order = rng.permutation(names).tolist()
    graph.add_edges_from(e for e in combinations(order, 2) if rng.random() < density)
    return graph


def random_table(graph, n, rng, gaussian=False):
    """Linear effects plus noise; unless Gaussian, cut into levels 0, 1 and perhaps 2."""
    columns = {}
    for node in nx.topological_sort(graph):
        values = rng.normal(size=n)
        for parent in graph.pred[node]:
            values += rng.choice([-1, 1]) * rng.uniform(0.4, 1.2) * columns[parent]
        cuts = np.quantile(values, rng.permutation([0.3, 0.7])[: rng.integers(1, 3)])
        columns[node] = values if gaussian else (values[:, None] > cuts).sum(axis=1)
    return pd.DataFrame(columns)[list(graph)]
