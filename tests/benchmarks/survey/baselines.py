"""The plain way to do a job, where scikit-learn has no estimator for it."""

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import check_array


def imputed(variant, *steps):
    """A pipeline of `steps`, after mean imputation where there are gaps."""
    return make_pipeline(*[SimpleImputer()] * variant.gaps, *steps)


def encoded(variant, *steps):
    """The same, after numbering the levels of text and categories."""
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    levels = make_column_selector(dtype_exclude="number")
    first = make_column_transformer((encoder, levels), remainder="passthrough")
    return make_pipeline(first, imputed(variant, *steps))


def spearman(X):
    """Correlations and p-values of all pairs, on the rows that each pair shares."""
    if not np.isnan(np.asarray(X)).any():
        return stats.spearmanr(X)
    X = pd.DataFrame(X)
    observed = X.notna().to_numpy(float)
    r, df = X.corr("spearman").to_numpy(), observed.T @ observed - 2
    return r, 2 * stats.t.sf(np.abs(r) * np.sqrt(df / (1 - r**2)), df)


def two_groups(test):
    def pvalues(X, y):
        X, first = np.asarray(X), y == y[0]
        return test(X[first], X[~first], nan_policy="omit").pvalue

    return pvalues


def least_pair_pvalue(X, y):
    return np.fmin.reduce(spearman(X)[1] + np.eye(X.shape[1]))


def membership(gene_sets, genes):
    """A sparse matrix of genes by sets."""
    position = {gene: i for i, gene in enumerate(genes)}
    cells = [
        (position[gene], j)
        for j, members in enumerate(gene_sets.values())
        for gene in members
        if gene in position
    ]
    shape = len(genes), len(gene_sets)
    return sparse.csc_array((np.ones(len(cells)), np.transpose(cells)), shape)


class ByName(BaseEstimator):
    """Like ours, it finds a frame's columns by name."""

    def fit(self, X, y=None):
        self.columns_ = pd.DataFrame(X).columns
        return self

    def _frame(self, X):
        return X[self.columns_] if hasattr(X, "columns") else pd.DataFrame(X)


class PValueSelector(ByName):
    def __init__(self, pvalues):
        self.pvalues = pvalues

    def fit(self, X, y=None):
        qvalues = stats.false_discovery_control(
            np.nan_to_num(self.pvalues(X, y), nan=1).clip(0, 1)
        )
        self.kept_ = qvalues <= max(0.05, qvalues.min())
        self.columns_ = pd.DataFrame(X).columns[self.kept_]
        return self

    def transform(self, X):
        if hasattr(X, "columns"):
            return self._frame(X)
        return check_array(X, ensure_all_finite="allow-nan")[:, self.kept_]


class GroupMeans(ByName):
    def __init__(self, groups):
        self.groups = groups

    def fit(self, X, y=None):
        X = pd.DataFrame(X)
        self.columns_ = X.columns[X.isna().mean() <= 0.5]
        self.groups_ = self.columns_.map(self.groups).astype("category")
        return self

    def transform(self, X):
        return self._frame(X).T.groupby(self.groups_, observed=True).mean().T


class LouvainMeans(GroupMeans):
    def __init__(self):
        pass

    def fit(self, X, y=None):
        r, pvalues = spearman(X)
        graph = nx.from_numpy_array(np.triu(np.abs(r) * (pvalues < 0.001), 1))
        self.groups_ = np.empty(len(r), int)
        for i, members in enumerate(nx.community.louvain_communities(graph, seed=0)):
            self.groups_[list(members)] = i
        return ByName.fit(self, X)


class MeanRanks(ByName):
    """Each sample's mean rank of each gene set, as a share of its measured genes."""

    def __init__(self, gene_sets):
        self.gene_sets = gene_sets

    def fit(self, X, y=None):
        self.members_ = membership(self.gene_sets, super().fit(X).columns_)
        return self

    def transform(self, X):
        X = self._frame(X)
        ranks = X.rank(axis=1, pct=True).to_numpy()
        counts = ~np.isnan(ranks) @ self.members_
        return pd.DataFrame(np.nan_to_num(ranks) @ self.members_ / counts, X.index)


class VariableRanks(ByName):
    """Ranks within each sample, of the 1,000 genes whose ranks vary most."""

    def fit(self, X, y=None):
        self.kept_ = pd.DataFrame(X).rank(axis=1).var().nlargest(1000).index
        return super().fit(X)

    def transform(self, X):
        return self._frame(X).rank(axis=1, pct=True)[self.kept_]


class PooledMixture(BaseEstimator):
    """Three Gaussians for all the values of a table."""

    def _values(self, X):
        values = np.ravel(X)
        return values[~np.isnan(values), None]

    def fit(self, X, y=None):
        self.mixture_ = GaussianMixture(3, random_state=0).fit(self._values(X))
        return self

    def score_samples(self, X):
        return self.mixture_.score_samples(self._values(X))
