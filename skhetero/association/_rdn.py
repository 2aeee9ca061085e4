"""The network of significant associations, and its modules."""

import math
from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, check_option
from .._core.estimator import TableTransformer
from .._core.feature_types import Kind, encode
from .._core.names import numbered
from .._core.parallel import draw_seed
from .._core.typing import Array, Seed, TableLike
from ._bufam import BUFAMAssociator
from ._communities import Edges, girvan_newman, louvain, modularity
from ._module_scores import ModuleScorer, align_signs
from ._paths import strongest_paths

if TYPE_CHECKING:
    import networkx as nx


class RDNModuleFinder(TableTransformer):
    """Join associated features into a network, and cut it into modules.

    `transform` gives each sample one score for each module: the sign-aligned mean
    of the standardised members that it has. A sample is standardised by its own
    cohort if `fit` saw that cohort, and otherwise by the pool. A nominal member
    contributes the mean score of its level.

    Parameters
    ----------
    associator : BUFAMAssociator, default=None
        Tests the pairs, and decides the cohorts, the types and `alpha`. It is
        cloned, and fitted on X alone.
    method : {"louvain", "girvan-newman"}, default="louvain"
        Girvan-Newman is the method of Chen et al. (2016). On the dense networks
        of large cohorts it tends to give one module and many singletons.
    min_effect : float, default=0.0
        The least absolute effect of an edge.
    resolution : float, default=1.0
        Higher values give smaller modules.
    min_coverage : float, default=0.5
        The least share of the fitted columns that a later table must have.
    random_state : int, RandomState or None, default=None
        Seeds Louvain, and the associator unless that has its own.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    associator_ : BUFAMAssociator
    graph_ : networkx.Graph
        Edges have `weight` (the absolute effect), `sign` (0 with a nominal
        feature) and `qvalue`; nodes have `type` and `module`.
    modules_ : list of lists of feature names
        Largest first, each from its strongest member. A feature with no edge is a
        module alone.
    labels_ : ndarray of shape (n_features_in_,)
        Each feature's module, and -1 for a skipped identifier.
    pivots_ : list of feature names
        Each module's member with the most weight inside it. Scores rise with it.
    modularity_ : float
    cohorts_ : ndarray of shape (n_cohorts,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import RDNModuleFinder
    >>> from skhetero.datasets import make_cohorts
    >>> cohorts = make_cohorts(n_modules=2, module_size=4, n_noise=0, random_state=0)
    >>> finder = RDNModuleFinder(random_state=0).fit(cohorts.data)
    >>> sorted(map(sorted, finder.modules_)) == cohorts.modules
    True
    >>> finder.transform(cohorts.data).columns.tolist()
    ['module_0', 'module_1']
    """

    def __init__(
        self,
        associator: BUFAMAssociator | None = None,
        *,
        method: str = "louvain",
        min_effect: float = 0.0,
        resolution: float = 1.0,
        min_coverage: float = 0.5,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.associator = associator
        self.method = method
        self.min_effect = min_effect
        self.resolution = resolution
        self.min_coverage = min_coverage
        self.random_state = random_state
        self.verbose = verbose

    @property
    def _cohort(self) -> Hashable:
        return getattr(self.associator, "cohort", "auto")

    def set_params(self, **params: Any) -> Self:
        """Set parameters; `associator__*` also reaches the default associator.

        Parameters
        ----------
        **params : dict

        Returns
        -------
        self : RDNModuleFinder
        """
        nested = any(name.startswith("associator__") for name in params)
        if nested and params.get("associator", self.associator) is None:
            params["associator"] = BUFAMAssociator()
        return super().set_params(**params)

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Test all pairs, and find the modules.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Numbers, text and categories, with gaps.
        y : ignored

        Returns
        -------
        self : RDNModuleFinder
        """
        check_option("method", self.method, ["louvain", "girvan-newman"])
        check_number("min_effect", self.min_effect, 0, 1)
        check_number("resolution", self.resolution, 0, strict=True)
        table, seed = (
            self._read_training(X, min_samples=2),
            draw_seed(self.random_state),
        )
        self.associator_ = self._new_associator(seed).fit(table.whole)
        self.__dict__.pop("graph_", None)
        types = self.associator_._types
        kinds = np.array([feature.kind for feature in types])
        if (kinds == Kind.identifier).all():
            raise ValueError("Every column of X looks like an identifier or free text.")

        found = self.associator_.associations_
        effect, qvalue = found["effect"].to_numpy(), found["qvalue"].to_numpy()
        kept = (qvalue <= self.associator_.alpha) & (np.abs(effect) >= self.min_effect)
        a, b = (side[kept].astype(np.intp) for side in self.associator_._pairs)
        self._edges = Edges(len(types), a, b, np.abs(effect[kept]))
        unsigned = (kinds[a] == Kind.nominal) | (kinds[b] == Kind.nominal)
        self._signs = np.where(unsigned, 0, np.sign(effect[kept])).astype(np.int8)
        self._qvalues = qvalue[kept]
        labels = self._cluster(self._edges, seed, self.verbose)
        self.modularity_ = modularity(self._edges, labels, self.resolution)
        modules, signs = self._arrange(labels, kinds)

        values, cohorts = encode(table.features, types), self._cohorts(table)
        nominal = {
            f: len(t.levels) for f, t in enumerate(types) if t.kind == Kind.nominal
        }
        self._scorer = ModuleScorer.fit(values, cohorts.codes, modules, signs, nominal)
        self._observed = np.packbits(~np.isnan(values.T), axis=1)
        self._min_samples = min(self.associator_.min_samples, len(values))
        self.cohorts_ = cohorts.labels
        names = self._features.to_numpy(dtype=object)
        self.modules_ = [names[members].tolist() for members in modules]
        self.pivots_ = [members[0] for members in self.modules_]
        self.labels_ = np.full(len(types), -1)
        for label, members in enumerate(modules):
            self.labels_[members] = label
        self._names_out = numbered("module_", len(modules))
        return self

    def _new_associator(self, seed: int) -> BUFAMAssociator:
        if not isinstance(self.associator, BUFAMAssociator | None):
            raise TypeError(
                f"associator must be a BUFAMAssociator; got {self.associator!r}."
            )
        associator = (
            BUFAMAssociator() if self.associator is None else clone(self.associator)
        )
        own_seed = associator.random_state
        return associator.set_params(
            pairs="all",
            random_state=seed if own_seed is None else own_seed,
            verbose=associator.verbose or self.verbose,
        )

    def _cluster(self, edges: Edges, seed: int, verbose: bool = False) -> Array:
        if self.method == "louvain":
            return louvain(edges, self.resolution, seed)
        return np.unique(
            girvan_newman(edges, self.resolution, verbose), return_inverse=True
        )[1]

    def _arrange(self, labels: Array, kinds: Array) -> tuple[list[Array], Array]:
        """Modules by size, members by strength, and the members' signs."""
        inside = self._edges.within(labels)
        edges = self._edges.subset(inside)
        strengths = edges.strengths()
        order = np.lexsort((-strengths, labels))
        modules = np.split(order, np.bincount(labels).cumsum()[:-1])
        anchors = np.array([m[np.argmax(kinds[m] != Kind.nominal)] for m in modules])
        effects = edges.adjacency(edges.weights * self._signs[inside])
        signs = align_signs(effects, labels, anchors)
        modules = [m for m in modules if kinds[m[0]] != Kind.identifier]
        modules.sort(key=lambda m: (-len(m), -strengths[m].sum(), m[0]))
        return modules, signs

    @cached_property
    def graph_(self) -> "nx.Graph":
        """The network. It is built on first use, which takes longer than `fit`."""
        import networkx as nx

        check_is_fitted(self)
        graph, names = nx.Graph(), self._features.to_numpy(dtype=object)
        graph.add_nodes_from(
            (name, {"type": self.associator_.feature_types_[name], "module": label})
            for name, label in zip(names, self.labels_.tolist(), strict=True)
            if label >= 0
        )
        edges = self._edges
        columns = (
            names[edges.a],
            names[edges.b],
            edges.weights,
            self._signs,
            self._qvalues,
        )
        graph.add_edges_from(
            (a, b, {"weight": weight, "sign": sign, "qvalue": qvalue})
            for a, b, weight, sign, qvalue in zip(
                *(c.tolist() for c in columns), strict=True
            )
        )
        return graph

    def transform(self, X: TableLike) -> TableLike:
        """Score each sample on each module.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        scores : DataFrame or ndarray of shape (n_samples, n_modules)
            NaN where a sample has no member of the module.
        """
        check_is_fitted(self)
        used = self.labels_ >= 0
        table = self._read(X, self._features[used])
        types = [t for t in self.associator_._types if t.kind != Kind.identifier]
        values = np.full((len(table.features), len(used)), np.nan)
        values[:, used] = encode(table.features, types)
        cohorts = self._cohorts(table).positions_in(self.cohorts_)
        return self._output(self._scorer.score(values, cohorts), X)

    def indirect_associations(self, *, through_pivots: bool = False) -> pd.DataFrame:
        """List the pairs that were not measured together, but that a path joins.

        These are hypotheses for a new study: association is not transitive.

        Parameters
        ----------
        through_pivots : bool, default=False
            Whether a path may pass through `pivots_` only.

        Returns
        -------
        indirect : DataFrame
            One row for each pair with fewer shared samples than the associator's
            `min_samples`, strongest first: `feature_a`, `feature_b`, `path` (the
            one whose product of absolute effects is largest), `sign` (0 if a
            nominal feature lies on it) and `strength` (that product).
        """
        check_is_fitted(self)
        names = self._features.to_numpy(dtype=object)
        through = self._features.isin(self.pivots_) | (not through_pivots)
        rows = []
        for nodes in strongest_paths(
            self._edges, self._observed, self._min_samples, through
        ):
            path = names[nodes].tolist()
            steps = [self.graph_.edges[step] for step in pairwise(path)]
            sign, strength = (
                math.prod(s[key] for s in steps) for key in ("sign", "weight")
            )
            rows.append((path[0], path[-1], path, sign, strength))
        table = pd.DataFrame(
            rows, columns=["feature_a", "feature_b", "path", "sign", "strength"]
        )
        return table.sort_values(
            "strength", ascending=False, kind="stable", ignore_index=True
        )
