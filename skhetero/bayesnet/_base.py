"""What the network and its classifier share: their parameters, and fitting."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, examples, warn
from .._core.estimator import TableEstimator
from .._core.feature_types import Distinct, encode, infer_types, warn_of_identifiers
from .._core.index_levels import COHORT_LEVEL
from .._core.kinds import Kind
from .._core.names import as_list
from .._core.parallel import draw_seed, map_chunks
from .._core.schema import Table
from .._core.typing import Array, Seed, TableLike
from ._data import Data
from ._edges import edge_table, named_graphs
from ._interventions import read_interventions
from ._knowledge import NodeFinder, make_rules, read_tiers
from ._models.discrete import check_tables_fit
from ._search.learn import learn_resampled
from ._search.score_cache import check_cache_fits, edge_penalty
from ._search.steps import LearningOptions
from ._variables import Nodes, count_whole_numbers_as_levels

SHARED_DOC = """Parameters
    ----------
    criterion : {"bic", "bdeu"}, default="bic"
        The score of a graph. BDeu is for discrete networks.
    search : {"order", "tabu", "hill-climb"} or None, default="order"
        From the most accurate to the fastest. None takes `required_edges` as the graph.
    max_parents : int, default=None
    tiers : list of lists of columns, default=None
        From the earliest. No edge runs to an earlier tier. Columns that are not listed
        are free.
    required_edges : list of (parent, child), or DiGraph, default=None
    forbidden_edges : list of (parent, child), or DiGraph, default=None
    feature_types : dict, default=None
        Column name to "numeric", "binary", "nominal", "ordinal", "identifier", or an
        ordinal's levels. By default, up to ten different whole numbers are levels.
    cohort : "auto", str, int or None, default="auto"
        With several cohorts there is a node "cohort", which has no parents.
    n_bootstraps : int, default=0
        Resamples that are each searched again, for `edge_strengths_` and intervals.
    edge_penalty : "auto" or float, default="auto"
        What an edge must gain in score: minus its log prior odds. "auto" expects four
        neighbours for each variable, and is raised in small samples until a variable
        has about a 5% chance of a false neighbour.
    equivalent_sample_size : float, default=1.0
        Imaginary samples spread over each table of probabilities, in BDeu too.
    n_bins : "auto" or int, default="auto"
        In a discrete network, numeric columns are cut at their quantiles. "auto" grows
        with the cube root of the samples, from 3 bins up to 4,096 samples to 10.
    max_iter : int, default=30
        The most rounds of structural EM, which runs if values are missing.
    min_coverage : float, default=0.5
        The least share of the fitted columns that a later table must have.
    n_jobs : int, default=None
        Bootstraps to run at once.
    random_state : int, RandomState instance or None, default=None
    verbose : bool, default=False

    Attributes
    ----------
    graph_ : networkx.DiGraph
        One of the graphs that fit equally well.
    cpdag_ : networkx.DiGraph
        The same, with two arcs where neither data nor knowledge decide the direction.
    edge_strengths_ : DataFrame
        For each `source` and `target`: the share of bootstraps that join them
        (`strength`), and of those that point this way (`direction`, in which an undecided
        edge counts half); whether the edge is `in_graph` and `decided`; and the score
        that would be lost without it (`gain`).
    structure_score_ : float
        The criterion for `graph_`, without `edge_penalty`; higher is better. With gaps,
        that of the completed data.
    categories_ : dict
        The levels of each discrete node. Those of a binned column are intervals.
    tiers_ : list of lists of names
    cohorts_ : ndarray
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)"""


class BaseNetwork(TableEstimator):
    """A network over a table's columns, its cohorts, and a classifier's target."""

    # Gaps are summed out exactly, however many there are.
    _refuses_empty_columns = False

    def __init__(
        self,
        *,
        criterion: Literal["bic", "bdeu"] = "bic",
        search: Literal["order", "tabu", "hill-climb"] | None = "order",
        max_parents: int | None = None,
        tiers: Any = None,
        required_edges: Any = None,
        forbidden_edges: Any = None,
        feature_types: Mapping[Any, Any] | None = None,
        cohort: Hashable = "auto",
        n_bootstraps: int = 0,
        edge_penalty: float | Literal["auto"] = "auto",
        equivalent_sample_size: float = 1.0,
        n_bins: int | Literal["auto"] = "auto",
        max_iter: int = 30,
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.criterion = criterion
        self.search = search
        self.max_parents = max_parents
        self.tiers = tiers
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.feature_types = feature_types
        self.cohort = cohort
        self.n_bootstraps = n_bootstraps
        self.edge_penalty = edge_penalty
        self.equivalent_sample_size = equivalent_sample_size
        self.n_bins = n_bins
        self.max_iter = max_iter
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _read_training(
        self, X: TableLike, cohorts: Any = None, min_samples: int = 2
    ) -> Table:
        check_number("max_parents", self.max_parents, 0, integer=True, also=[None])
        check_number("n_bootstraps", self.n_bootstraps, 0, integer=True)
        check_number("edge_penalty", self.edge_penalty, 0, also=["auto"])
        check_number(
            "equivalent_sample_size", self.equivalent_sample_size, 0, strict=True
        )
        check_number("n_bins", self.n_bins, 2, 100, integer=True, also=["auto"])
        check_number("max_iter", self.max_iter, 1, integer=True)
        return super()._read_training(X, cohorts, min_samples)

    def _encode_training(
        self, table: Table, interventions: Any, target: tuple[Any, Array, Array] | None
    ) -> Data:
        """Set the variables. `target` is a further node's name, levels and codes."""
        frame = table.features
        check_cache_fits(frame.shape[1])
        seen: dict[Any, Distinct] = {}
        types = infer_types(frame, self.feature_types, self.schema_.columns, seen)
        warn_of_identifiers(frame.columns, types)
        types = count_whole_numbers_as_levels(frame, types)
        used = [j for j, own in enumerate(types) if own.kind != Kind.identifier]
        if not used:
            raise ValueError(f"X has only identifiers: {examples(frame.columns)}.")
        if len(used) < len(types):
            frame, types = frame.iloc[:, used], [types[j] for j in used]
        cohorts = self._cohorts(table)
        self.cohorts_, several = cohorts.labels, len(cohorts.labels) > 1
        others = [target] if target else []
        others += [(COHORT_LEVEL, cohorts.labels, cohorts.codes)] * several
        names = pd.Index(
            [*frame.columns, *(own[0] for own in others)], tupleize_cols=False
        )
        numbers = np.vstack(
            [encode(frame, types, seen).T, *(own[2] for own in others)]
        ).T
        n_bins = self.n_bins
        if n_bins == "auto":
            n_bins = min(max(int(len(frame) ** (1 / 3) / 4), 3), 10)
        discrete = target is not None or any(len(own.levels) > 1 for own in types)
        variables = self._variables = Nodes.learn(
            names,
            types,
            numbers[:, : len(types)],
            [own[1].tolist() for own in others],
            int(n_bins) if discrete else None,
        )
        values = variables.to_values(numbers)
        if not discrete:
            values[~variables.varies] = 0
        self._cohort_node = len(names) - 1 if several else -1
        aliases = [COHORT_LEVEL, *self.schema_.cohort_columns, *as_list(cohorts.source)]
        self._finder = NodeFinder(names, self.schema_.columns, aliases)
        manipulated = read_interventions(
            interventions, table.features, names, self.schema_.by_name
        )
        return Data(values, manipulated, variables.n_levels, self._cohort_node)

    def _settings(self, data: Data) -> LearningOptions:
        variables, penalty = self._variables, self.edge_penalty
        if penalty == "auto":
            penalty = edge_penalty(variables.varies.sum(), data.values.shape[1])
        tiers = read_tiers(self.tiers, self._finder)
        self.tiers_ = [variables.names[tier].tolist() for tier in tiers]
        rules = make_rules(
            self._finder,
            variables.varies,
            data.cohort,
            tiers=tiers,
            required_edges=self.required_edges,
            forbidden_edges=self.forbidden_edges,
            max_parents=self.max_parents,
            edge_penalty=float(penalty),
        )
        n_coefficients = 1 + rules.required @ np.maximum(data.n_levels - 1, 1)
        crowded = n_coefficients > np.maximum((~data.manipulated).sum(axis=1) / 2, 1)
        if data.is_discrete:
            check_tables_fit(rules.required, data.n_levels, variables.names.tolist())
        elif self.criterion == "bdeu":
            raise ValueError(
                "criterion='bdeu' needs discrete variables, and every column of X is "
                "numeric. Use 'bic', or cut the columns into levels."
            )
        elif crowded.any():
            raise ValueError(
                f"required_edges give {examples(variables.names[crowded])} more parents "
                "than the samples can bear: each coefficient needs two."
            )
        prior = float(self.equivalent_sample_size)
        return LearningOptions(rules, self.search, self.criterion, prior, self.max_iter)

    def _fit(
        self, table: Table, interventions: Any, target: tuple[Any, Array, Array] | None
    ) -> None:
        data = self._encode_training(table, interventions, target)
        settings, seed = self._settings(data), draw_seed(self.random_state)
        network, *self._resampled = map_chunks(
            partial(learn_resampled, data, settings, seed),
            range(self.n_bootstraps + 1),
            n_jobs=self.n_jobs,
            progress="Networks" if self.verbose else None,
        )
        if not network.converged:
            warn(
                f"The graph still changed after max_iter={self.max_iter} rounds of "
                "structural EM. Raise it, or leave out rarely measured columns.",
                ConvergenceWarning,
            )
        variables = self._variables
        scored = variables.varies & (np.arange(len(variables.names)) != data.cohort)
        n_used = (~data.manipulated).sum(axis=1)[scored]
        units = n_used @ np.log(variables.scales[scored])
        self.structure_score_ = float(network.scores[scored].sum() - units)
        self.graph_, self.cpdag_ = named_graphs(variables.names, network)
        self.edge_strengths_ = edge_table(variables.names, network, self._resampled)
        named_levels = zip(variables.names.tolist(), variables.levels, strict=True)
        self.categories_ = {name: list(own) for name, own in named_levels if own}
        self.n_iter_, self._network = network.n_iter, network

    def _encode(self, X: TableLike, cohorts: Any) -> Array:
        """The values of every node, missing for a target and an unseen cohort."""
        check_is_fitted(self)
        variables = self._variables
        table = self._read(X, variables.names[: len(variables.types)], cohorts)
        numbers = variables.read(table.features)
        if self._cohort_node >= 0:
            codes = self._cohorts(table).positions_in(self.cohorts_)
            numbers[:, self._cohort_node] = np.where(codes < 0, np.nan, codes)
        return variables.to_values(numbers)
