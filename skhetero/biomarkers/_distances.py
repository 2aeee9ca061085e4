"""Distances between features, by expression and by function, and their tree."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy import special
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from .._core.checks import check_memory, check_number
from .._core.typing import Array
from .._stats.moments import Moments, divide
from ..genesets import GeneOntology
from ._genes import Genes, check_ontology, functional_distances

Distance = Literal["auto", "expression", "ontology", "joint"]
Joint = Literal["mean", "logistic"]
Linkage = Literal["ward", "average", "complete"]

_LEAST_SHARED = 4


def correlations(values: Array) -> Array:
    """Pearson's r on each pair's shared samples; 0 if those are too few or constant."""
    moments, missing = Moments.of(values), np.isnan(values)
    standard = np.nan_to_num((values - moments.mean) / moments.scale)
    if len(values) >= _LEAST_SHARED and not missing.any():
        standard /= np.sqrt(len(values))
        return np.clip(standard.T @ standard, -1, 1)
    observed = (~missing).astype(np.float64)
    counts, sums = observed.T @ observed, standard.T @ observed
    means = divide(sums, counts, 0.0)
    squares = np.square(standard).T @ observed - sums * means
    squares[(squares < 1e-10) | (counts < _LEAST_SHARED)] = 0
    r = divide(
        standard.T @ standard - sums * means.T, np.sqrt(squares * squares.T), 0.0
    )
    return np.clip((r + r.T) / 2, -1, 1)


def _logistic(distances: Array) -> Array:
    """The logistic function of each pair's z-score among all pairs."""
    pairs = Moments.of(squareform(distances, checks=False)[:, None])
    return special.expit((distances - pairs.mean) / pairs.scale)


@dataclass(frozen=True)
class Clustering:
    """How features are compared and joined. `weight` is the ontology's share."""

    n_clusters: int
    ontology: GeneOntology | None
    weight: float
    logistic: bool
    linkage: str

    @classmethod
    def of(cls, estimator: Any, genes: Genes) -> Self:
        """Check an estimator's parameters."""
        distance, ontology = estimator.distance, estimator.ontology
        check_number("n_clusters", estimator.n_clusters, 1, integer=True)
        check_number("ontology_weight", estimator.ontology_weight, 0, 1)
        check_ontology(ontology, genes)
        if distance == "auto":
            distance = "expression" if ontology is None else "joint"
        if distance != "expression" and ontology is None:
            raise ValueError(
                f"distance={distance!r} needs an ontology, such as load_gene_ontology()."
            )
        weight = {"expression": 0, "ontology": 1}.get(
            distance, estimator.ontology_weight
        )
        logistic = distance == "joint" and estimator.joint == "logistic"
        return cls(estimator.n_clusters, ontology, weight, logistic, estimator.linkage)

    def distances(self, values: Array, genes: Genes) -> Array:
        """Between 0 and 1. A pair with an unannotated feature goes by expression."""
        count = values.shape[1]
        check_memory(
            64 * count**2, f"Clustering {count:,} features", "Select features first."
        )
        result = 1 - np.abs(correlations(values))
        result = _logistic(result) if self.logistic else result
        if self.weight and self.ontology is not None:
            function = functional_distances(self.ontology, genes)
            function = _logistic(function) if self.logistic else function
            result += self.weight * np.nan_to_num(function - result)
        np.fill_diagonal(result, 0)
        return result

    def cut(self, distances: Array) -> tuple[Array, Array]:
        """scipy's linkage matrix, and labels numbered in order of first appearance."""
        count = len(distances)
        if count < 2:
            return np.empty((0, 4)), np.zeros(count, np.intp)
        tree = hierarchy.linkage(squareform(distances, checks=False), self.linkage)
        # Cutting at a merge's number, not its height, gives the count even with ties.
        order = np.arange(count - 1.0)
        last = count - 1 - min(self.n_clusters, count)
        labels = hierarchy.fcluster(tree, last, "monocrit", monocrit=order)
        _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
        return tree, np.argsort(np.argsort(first))[labels]
