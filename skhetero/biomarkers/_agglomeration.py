"""Clustering of features by expression and by what is known of their genes."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.estimator import TableTransformer, learns
from .._core.missing import to_numbers
from .._core.names import numbered
from .._core.typing import TableLike, TableOf, TableT
from .._stats.moments import Moments, divide
from ..genesets import GeneOntology
from ._distances import Clustering, Distance, Joint, Linkage, correlations
from ._enrichment import EnrichedClustersMixin
from ._genes import column_genes


class KnowledgeAgglomeration(EnrichedClustersMixin, TableTransformer):
    """Cluster features by expression, by function in an ontology, or by both.

    The expression distance is `1 - |r|`, within cohorts, on the samples that a pair
    shares. The ontology distance is one minus Lin's similarity. A pair with an
    unannotated feature goes by expression alone.

    Parameters
    ----------
    n_clusters : int, default=6
        It is lowered to the number of features.
    distance : {"auto", "expression", "ontology", "joint"}, default="auto"
        "auto" is "joint" if there is an ontology.
    ontology : GeneOntology, default=None
    feature_genes : dict or Series, default=None
        The genes of each column, or of each member of a protein group such as
        "P1;P2". By default the members are genes. Of several genes, the closest count.
    joint : {"mean", "logistic"}, default="mean"
        "mean" averages the two distances. "logistic" first takes the logistic function
        of each one's z-score among all pairs, so that their spreads are alike.
    ontology_weight : float, default=0.5
        The ontology's share of the joint distance.
    linkage : {"ward", "average", "complete"}, default="ward"
    cohort : "auto", name, position or None, default="auto"
    min_coverage : float, default=0.5
        The least share of the columns that a later table must have.

    Attributes
    ----------
    labels_ : ndarray of shape (n_features_in_,)
        -1 for a cohort column.
    clusters_ : dict of name to list of features
    feature_genes_ : dict of feature to tuple of genes
    distances_ : DataFrame of shape (n_features, n_features)
    linkage_ : ndarray of shape (n_features - 1, 4)
        The tree, in scipy's layout.
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skhetero import KnowledgeAgglomeration
    >>> from skhetero.datasets import load_gene_ontology
    >>> noise = np.random.default_rng(0).normal(size=(50, 4))
    >>> X = pd.DataFrame(noise, columns=["C8A", "APOA1", "C8B;C8G", "APOA2"])
    >>> KnowledgeAgglomeration(2, ontology=load_gene_ontology()).fit(X).clusters_
    {'cluster0': ['C8A', 'C8B;C8G'], 'cluster1': ['APOA1', 'APOA2']}
    """

    def __init__(
        self,
        n_clusters: int = 6,
        *,
        distance: Distance = "auto",
        ontology: GeneOntology | None = None,
        feature_genes: Any = None,
        joint: Joint = "mean",
        ontology_weight: float = 0.5,
        linkage: Linkage = "ward",
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance = distance
        self.ontology = ontology
        self.feature_genes = feature_genes
        self.joint = joint
        self.ontology_weight = ontology_weight
        self.linkage = linkage
        self.cohort = cohort
        self.min_coverage = min_coverage

    @learns
    def fit(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> Self:
        """Build the tree, and cut it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : KnowledgeAgglomeration
        """
        table = self._read_training(X, cohorts)
        features, cohorts = self._features, self._cohorts(table)
        genes = column_genes(features, self.feature_genes)
        self.feature_genes_ = dict(zip(features, genes, strict=True))
        clustering = Clustering.of(self, genes)
        values = to_numbers(table.features).astype(np.float64)
        self._moments, self.cohorts_ = Moments.of(values), cohorts.labels
        for rows in cohorts.rows():
            values[rows] -= Moments.of(values[rows]).mean
        distances = clustering.distances(values, genes)
        self.distances_ = pd.DataFrame(distances, features, features)
        self.linkage_, labels = clustering.cut(distances)
        self.labels_ = self.schema_.by_column(labels, -1)
        names = numbered("cluster", labels.max() + 1)
        self._members = {n: np.flatnonzero(labels == k) for k, n in enumerate(names)}
        self.clusters_ = {n: features[own].tolist() for n, own in self._members.items()}
        self._signs = np.zeros((len(features), len(names)))
        for k, own in enumerate(self._members.values()):
            r = correlations(values[:, own])
            signs = np.where(r[np.abs(r).sum(axis=0).round(10).argmax()] < 0, -1, 1)
            self._signs[own, k] = signs * np.sign(signs.sum() or signs[0])
        self._names_out = names
        return self

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Average each cluster's observed features, standardised as in `fit`.

        A feature that runs against most of its cluster is negated first.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        X_clusters : DataFrame or ndarray of shape (n_samples, n_clusters)
            NaN where a sample has none of a cluster's features.
        """
        values = to_numbers(self._read(X).features)
        standard = (values - self._moments.observed_mean) / self._moments.scale
        counts = ~np.isnan(standard) @ np.abs(self._signs)
        return self._output(divide(np.nan_to_num(standard) @ self._signs, counts), X)
