"""The network of significant associations, and its modules."""

import math
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, examples
from .._core.estimator import TableTransformer, learns
from .._core.feature_types import encode
from .._core.kinds import Kind
from .._core.names import as_list, locate
from .._core.parallel import draw_seed
from .._core.scaling import CohortScales
from .._core.typing import Array, Seed, TableLike, TableOf, TableT
from ._bufam import KEEP_ALL_FEATURES, BUFAMAssociator
from ._communities import Edges, find_communities, modularity
from ._module_scores import ModuleScorer, align_signs
from ._network import AssociationNetwork
from ._paths import strongest_paths

if TYPE_CHECKING:
    import networkx as nx


def _arrange(
    edges: Edges, edge_signs: Array, labels: Array, kinds: Array
) -> tuple[list[Array], Array]:
    """Modules by size, members by strength, and the members' signs."""
    inside = edges.within(labels)
    edges = edges.subset(inside)
    strengths = edges.strengths()
    order = np.lexsort((-strengths, labels))
    modules = np.split(order, np.bincount(labels).cumsum()[:-1])
    anchors = np.array([m[np.argmax(kinds[m] != Kind.nominal)] for m in modules])
    effects = edges.adjacency(edges.weights * edge_signs[inside])
    signs = align_signs(effects, labels, anchors)
    modules = [m for m in modules if kinds[m[0]] != Kind.identifier]
    modules.sort(key=lambda m: (-len(m), -strengths[m].sum(), m[0]))
    return modules, signs


class RDNModuleFinder(TableTransformer):
    """Join associated features into a network, and cut it into modules.

    `transform` gives each sample one score for each module: the sign-aligned mean
    of the standardised members that it has. A sample is standardised by its own
    cohort, as in `CohortScaler`: one that `fit` did not see needs 10 rows in the
    call, and is scaled as itself. A nominal member
    contributes the mean score of its level. Survival is a node like any other, but
    never enters a score, since a new patient has none.

    Parameters
    ----------
    associator : BUFAMAssociator, default=None
        Tests the pairs, and decides the types and `alpha`. It is
        cloned, and fitted on X alone. Wrap a fitted one in `FrozenEstimator` to
        reuse its tests.
    method : {"louvain", "girvan-newman"}, default="louvain"
        Girvan-Newman is the method of Chen et al. (2016). On the dense networks
        of large cohorts it tends to give one module and many singletons.
    min_effect : float, default=0.0
        The least absolute effect of an edge. Past 3,000 features, the associator
        stores no weaker pair either.
    resolution : float, default=1.0
        Higher values give smaller modules.
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts; None pools all samples.
        "auto" leaves it to the associator.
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
    network_ : object
        The same as frozen arrays, which `modularity_test` reads.
    modules_ : list of lists of feature names
        Largest first, each from its strongest member. A feature with no edge is a
        module alone.
    labels_ : ndarray of shape (n_features_in_,)
        Each feature's module, and -1 for a cohort, covariate or skipped identifier.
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
        method: Literal["louvain", "girvan-newman"] = "louvain",
        min_effect: float = 0.0,
        resolution: float = 1.0,
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.associator = associator
        self.method = method
        self.min_effect = min_effect
        self.resolution = resolution
        self.cohort = cohort
        self.min_coverage = min_coverage
        self.random_state = random_state
        self.verbose = verbose

    @property
    def _cohort(self) -> Hashable:
        inner = getattr(self.associator, "cohort", "auto")
        return (
            inner
            if isinstance(self.cohort, str) and self.cohort == "auto"
            else self.cohort
        )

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

    @learns
    def fit(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> Self:
        """Test all pairs, and find the modules.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Numbers, text and categories, with gaps.
        y : ignored
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : RDNModuleFinder
        """
        check_number("min_effect", self.min_effect, 0, 1)
        check_number("resolution", self.resolution, 0, strict=True)
        table, seed = (
            self._read_training(X, cohorts, min_samples=2),
            draw_seed(self.random_state),
        )
        self.associator_ = self._fit_associator(table.whole, cohorts, seed)
        result = self.associator_.result_
        variables = result.variables
        types, kinds = variables.types, variables.kinds
        self._scored = ~np.isin(kinds, [Kind.identifier, Kind.survival])
        if not self._scored.any():
            raise ValueError(
                "Every column of X looks like an identifier or free text, or is survival."
            )

        found = self.associator_.associations_
        effect, qvalue = found["effect"].to_numpy(), found["qvalue"].to_numpy()
        kept = (qvalue <= self.associator_.alpha) & (np.abs(effect) >= self.min_effect)
        a, b = (side[kept].astype(np.intp) for side in (result.a, result.b))
        edges = Edges(len(types), a, b, np.abs(effect[kept]))
        edge_signs = (np.sign(effect[kept]) * result.signed[kept]).astype(np.int8)
        labels = find_communities(
            edges, self.method, self.resolution, seed, self.verbose
        )
        self.modularity_ = modularity(edges, labels, self.resolution)
        modules, signs = _arrange(edges, edge_signs, labels, kinds)

        values, cohorts = variables.encode(table.features), self._cohorts(table)
        self._scales = scales = CohortScales.learn(values, cohorts)
        standard = (values - scales.means[cohorts.codes]) / scales.scales[cohorts.codes]
        nominal = {
            f: len(t.levels) for f, t in enumerate(types) if t.kind == Kind.nominal
        }
        scored = {
            i: m[self._scored[m]]
            for i, m in enumerate(modules)
            if self._scored[m].any()
        }
        self._scorer = ModuleScorer.fit(
            values, standard, list(scored.values()), signs, nominal
        )
        self._observed = np.packbits(~np.isnan(values.T), axis=1)
        self.cohorts_ = cohorts.labels
        names = variables.names.to_numpy(dtype=object)
        self.modules_ = [names[members].tolist() for members in modules]
        self.pivots_ = [members[0] for members in self.modules_]
        labels = np.full(len(types), -1)
        for label, members in enumerate(modules):
            labels[members] = label
        self.network_ = AssociationNetwork(
            variables, edges, edge_signs, qvalue[kept], labels
        )
        columns, made = variables.sources(self._features)
        by_feature = np.full(len(self._features), -1)
        by_feature[columns] = labels[made]
        self.labels_ = self.schema_.by_column(by_feature, -1)
        self._names_out = pd.Index([f"module_{i}" for i in scored])
        return self

    def _fit_associator(
        self, X: pd.DataFrame, cohorts: Any, seed: int
    ) -> BUFAMAssociator:
        if isinstance(self.associator, FrozenEstimator):
            return self._frozen_associator(self.associator.estimator)
        if not isinstance(self.associator, BUFAMAssociator | None):
            raise TypeError(
                f"associator must be a BUFAMAssociator; got {self.associator!r}."
            )
        associator = (
            BUFAMAssociator() if self.associator is None else clone(self.associator)
        )
        own_seed = associator.random_state
        if X.shape[1] > KEEP_ALL_FEATURES and associator.min_effect == 0:
            associator.set_params(min_effect=self.min_effect)
        return associator.set_params(
            pairs="all",
            cohort=self._cohort,
            random_state=seed if own_seed is None else own_seed,
            verbose=associator.verbose or self.verbose,
        ).fit(X, cohorts=cohorts)

    def _frozen_associator(self, associator: Any) -> BUFAMAssociator:
        if not isinstance(associator, BUFAMAssociator):
            raise TypeError(
                f"associator must be a BUFAMAssociator; got {associator!r}."
            )
        check_is_fitted(associator)
        if associator.result_.variables.target is not None:
            raise ValueError(
                "The frozen associator was fitted with y. Fit it on X alone."
            )
        differing = associator.schema_.features.symmetric_difference(
            self._features, sort=False
        )
        if len(differing):
            raise ValueError(
                "X must have the columns that the frozen associator was fitted on; "
                f"only one of them has {examples(differing)}."
            )
        return associator

    @property
    def graph_(self) -> "nx.Graph":
        """The network. It is built on first use, which takes longer than `fit`."""
        check_is_fitted(self)
        return self.network_.graph

    def transform(self, X: TableOf[TableT], *, cohorts: Any = None) -> TableT:
        """Score each sample on each module.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        scores : DataFrame or ndarray of shape (n_samples, n_modules)
            NaN where a sample has no member of the module. A module of survival
            alone has no column.
        """
        check_is_fitted(self)
        used, variables = self._scored, self.network_.variables
        table = self._read(X, variables.names[used], cohorts)
        types = [variables.types[i] for i in np.flatnonzero(used)]
        values = np.full((len(table.features), len(used)), np.nan)
        values[:, used] = encode(table.features, types)
        standard = self._scales.standardise(values, self._cohorts(table))
        return self._output(self._scorer.score(values, standard), X)

    def indirect_associations(
        self, *, through_pivots: bool | Sequence[Hashable] = False
    ) -> pd.DataFrame:
        """List the pairs that were not measured together, but that a path joins.

        These are hypotheses for a new study: association is not transitive.

        Parameters
        ----------
        through_pivots : bool or list of feature names, default=False
            Let a path pass only through `pivots_`, or through the named features,
            such as those that every cohort has.

        Returns
        -------
        indirect : DataFrame
            One row for each pair with fewer shared samples than the associator's
            `min_samples`, strongest first: `feature_a`, `feature_b`, `path` (the
            one whose product of absolute effects is largest), `sign` (0 if a
            nominal feature lies on it) and `strength` (that product).
        """
        check_is_fitted(self)
        index = self.network_.variables.names
        names, through = (
            index.to_numpy(dtype=object),
            np.full(len(index), through_pivots is False),
        )
        pivots = (
            self.pivots_
            if isinstance(through_pivots, bool)
            else as_list(through_pivots)
        )
        through[[locate(index, name, "through_pivots") for name in pivots]] = True
        rows = []
        edges, least = (
            self.network_.edges,
            self.associator_.result_.procedure.min_samples,
        )
        for nodes in strongest_paths(edges, self._observed, least, through):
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
