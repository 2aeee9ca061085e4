"""The signed network of significant associations."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from .._core.typing import Array
from ._communities import Edges
from ._variables import TestedVariables

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class AssociationNetwork:
    """Each edge's sign and q-value, and each variable's module or -1."""

    variables: TestedVariables
    edges: Edges
    signs: Array
    qvalues: Array
    labels: Array

    @cached_property
    def graph(self) -> "nx.Graph":
        import networkx as nx

        graph, edges = nx.Graph(), self.edges
        names = self.variables.names.to_numpy(dtype=object)
        nodes = zip(names, self.variables.types, self.labels.tolist(), strict=True)
        graph.add_nodes_from(
            (name, {"type": feature.kind.name, "module": label})
            for name, feature, label in nodes
            if label >= 0
        )
        columns = (
            names[edges.a],
            names[edges.b],
            edges.weights,
            self.signs,
            self.qvalues,
        )
        graph.add_edges_from(
            (a, b, {"weight": weight, "sign": sign, "qvalue": qvalue})
            for a, b, weight, sign, qvalue in zip(
                *(c.tolist() for c in columns), strict=True
            )
        )
        return graph
