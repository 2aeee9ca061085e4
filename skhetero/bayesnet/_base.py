"""What the network and its classifier share: parameters, fitting, and questions."""

import os
from collections.abc import Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, check_option, examples, warn
from .._core.cohorts import COHORT_LEVEL
from .._core.estimator import Table, TableEstimator
from .._core.feature_types import (
    Distinct,
    Kind,
    encode,
    infer_types,
    warn_of_identifiers,
)
from .._core.names import as_list, locate
from .._core.parallel import draw_seed, map_chunks
from .._core.typing import Array, Seed, TableLike
from ._bif import bif_text
from ._data import Data
from ._discrete_model import DiscreteModel, check_tables_fit
from ._edges import edge_table, named_graphs
from ._graphs import parent_lists, reachable
from ._knowledge import make_rules, read_interventions
from ._learn import learn_resampled
from ._score_cache import check_cache_fits, edge_penalty
from ._steps import Settings
from ._variables import Variables, count_whole_numbers_as_levels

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
        neighbours for each variable, so that false edges stay few among many pairs.
    equivalent_sample_size : float, default=1.0
        Imaginary samples spread over each table of probabilities, in BDeu too.
    n_bins : int, default=3
        In a discrete network, numeric columns are cut at their quantiles.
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
    cohorts_ : ndarray
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)"""


class BaseNetwork(TableEstimator):
    """A network over a table's columns, its cohorts, and a classifier's target."""

    def __init__(
        self,
        *,
        criterion: str = "bic",
        search: str | None = "order",
        max_parents: int | None = None,
        tiers: Any = None,
        required_edges: Any = None,
        forbidden_edges: Any = None,
        feature_types: Mapping[Any, Any] | None = None,
        cohort: Hashable = "auto",
        n_bootstraps: int = 0,
        edge_penalty: float | str = "auto",
        equivalent_sample_size: float = 1.0,
        n_bins: int = 3,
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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _read_training(self, X: TableLike, min_samples: int = 2) -> Table:
        self.__dict__.pop("_network", None)
        check_option("criterion", self.criterion, ["bic", "bdeu"])
        check_option("search", self.search, ["order", "tabu", "hill-climb", None])
        check_number("max_parents", self.max_parents, 0, integer=True, also=[None])
        check_number("n_bootstraps", self.n_bootstraps, 0, integer=True)
        check_number("edge_penalty", self.edge_penalty, 0, also=["auto"])
        check_number(
            "equivalent_sample_size", self.equivalent_sample_size, 0, strict=True
        )
        check_number("n_bins", self.n_bins, 2, 100, integer=True)
        check_number("max_iter", self.max_iter, 1, integer=True)
        return super()._read_training(X, min_samples)

    def _encode_training(
        self, table: Table, interventions: Any, target: tuple[Any, Array, Array] | None
    ) -> Data:
        """Set the variables. `target` is a further node's name, levels and codes."""
        frame = table.features
        check_cache_fits(frame.shape[1])
        seen: dict[Any, Distinct] = {}
        types = infer_types(frame, self.feature_types, self._columns, seen)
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
        discrete = target is not None or any(len(own.levels) > 1 for own in types)
        variables = self._variables = Variables.learn(
            names,
            types,
            numbers[:, : len(types)],
            [own[1].tolist() for own in others],
            self.n_bins if discrete else None,
        )
        values = variables.to_values(numbers)
        if not discrete:
            values[~variables.varies] = 0
        self._cohort_node = len(names) - 1 if several else -1
        manipulated = read_interventions(
            interventions, table.features, names, self._by_name
        )
        return Data(values, manipulated, variables.n_levels, self._cohort_node)

    def _settings(self, data: Data) -> Settings:
        variables, penalty = self._variables, self.edge_penalty
        if penalty == "auto":
            penalty = edge_penalty(variables.varies.sum())
        rules = make_rules(
            variables.names,
            variables.varies,
            data.cohort,
            tiers=self.tiers,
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
        return Settings(rules, self.search, self.criterion, prior, self.max_iter)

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

    def _encode(self, X: TableLike) -> Array:
        """The values of every node, missing for a target and an unseen cohort."""
        check_is_fitted(self)
        variables = self._variables
        table = self._read(X, variables.names[: len(variables.types)])
        numbers = variables.read(table.features)
        if self._cohort_node >= 0:
            codes = self._cohorts(table).positions_in(self.cohorts_)
            numbers[:, self._cohort_node] = np.where(codes < 0, np.nan, codes)
        return variables.to_values(numbers)

    def _node(self, name: Any, parameter: str) -> int:
        check_is_fitted(self)
        return locate(self._variables.names, name, parameter)

    def _given(self, values: Any, parameter: str) -> dict[int, float]:
        """The nodes that a user sets, with their numbers."""
        if not isinstance(values, Mapping | pd.Series | None):
            raise TypeError(
                f"{parameter} must be a dict of column to value; got {values!r}."
            )
        given = {}
        for name, value in () if values is None else values.items():
            node = self._node(name, parameter)
            given[node] = self._variables.number(node, value, parameter)
        return {node: number for node, number in given.items() if not np.isnan(number)}

    def _one_sample(self, given: dict[int, float]) -> Array:
        numbers = np.full((1, len(self._variables.names)), np.nan)
        numbers[0, list(given)] = list(given.values())
        return self._variables.to_values(numbers)

    def _warn_if_undecided(self, do: set[int], outcomes: set[int]) -> None:
        """An effect is identified unless a path to an outcome can start undecided."""
        network, names = self._network, self._variables.names
        undecided = network.undecided | network.undecided.T
        arcs = network.graph | undecided
        arcs[:, list(do)] = False
        upstream = reachable(parent_lists(arcs), outcomes - do)
        doubtful = [
            (names[node], names[other])
            for node in sorted(do)
            for other in np.flatnonzero(undecided[node])
            if other in upstream
        ]
        if doubtful:
            warn(
                f"This answer rests on the direction of {examples(doubtful)}, which the "
                "data leave undecided. Settle it with tiers or required_edges."
            )

    def query(
        self,
        target: Hashable,
        evidence: Mapping[Any, Any] | None = None,
        do: Mapping[Any, Any] | None = None,
        *,
        interval: float | None = None,
    ) -> pd.Series | pd.DataFrame:
        """Compute the exact distribution of one variable.

        Parameters
        ----------
        target : column name
        evidence : dict or Series, default=None
            Values that were seen. Missing ones are passed over.
        do : dict, default=None
            Values that are imposed. The answer is causal only if no common cause is
            left out of the table. It warns if it rests on an undecided direction.
        interval : float, default=None
            A coverage such as 0.95, for percentile intervals over the bootstraps,
            each of which has its own graph.

        Returns
        -------
        distribution : Series or DataFrame
            The probability of each level, or a Gaussian variable's "mean" and "std".
            With `interval`, the columns are "estimate", "lower" and "upper".
        """
        node = self._node(target, "target")
        check_number("interval", interval, 0, 1, strict=True, also=[None])
        seen, imposed = self._given(evidence, "evidence"), self._given(do, "do")
        variables, levels = self._variables, self._variables.levels[node]
        if twice := (seen.keys() & imposed.keys()) | ({node} & {*seen, *imposed}):
            raise ValueError(
                f"{examples(variables.names[sorted(twice)])} can be only one of target, "
                "evidence and do."
            )
        if interval and not self._resampled:
            raise ValueError(
                "interval needs bootstraps. Fit with n_bootstraps=200, say."
            )
        if imposed:
            self._warn_if_undecided(set(imposed), {node, *seen})
        values = self._one_sample(seen | imposed)
        values[node] = -1 if variables.is_discrete else np.nan
        networks = [self._network, *(self._resampled if interval else [])]
        answers = np.vstack(
            [n.model.posterior(values, node, imposed) for n in networks]
        )
        if not levels:
            answers = answers * variables.scales[node] + [variables.centres[node], 0]
        elif len(levels) == 1:
            answers = np.ones((len(networks), 1))
        index = pd.Index(levels or ["mean", "std"], name=variables.names[node])
        if not interval:
            return pd.Series(answers[0], index, name="estimate")
        lower, upper = np.quantile(
            answers[1:], [0.5 - interval / 2, 0.5 + interval / 2], 0
        )
        return pd.DataFrame(
            {"estimate": answers[0], "lower": lower, "upper": upper}, index
        )

    def markov_blanket(self, variable: Hashable) -> list[Hashable]:
        """List the variables that shield one from all others.

        Parameters
        ----------
        variable : column name

        Returns
        -------
        blanket : list
            Its parents, its children and their other parents, in the table's order.
        """
        node, graph = self._node(variable, "variable"), self._network.graph
        blanket = graph[node] | graph[:, node] | graph[graph[:, node]].any(axis=0)
        blanket[node] = False
        return self._variables.names[blanket].tolist()

    def is_d_separated(self, first: Any, second: Any, given: Any = None) -> bool:
        """Tell whether the graph makes variables independent, given others.

        Parameters
        ----------
        first, second : column name, or list of them
        given : column name, or list of them, default=None

        Returns
        -------
        separated : bool
        """
        import networkx as nx

        parts = {"first": first, "second": second, "given": given}
        nodes = [
            {self._node(n, key) for n in as_list(own)} for key, own in parts.items()
        ]
        if sum(map(len, nodes)) > len(set.union(*nodes)):
            raise ValueError(f"A variable can be in only one of these: {parts}.")
        names = self._variables.names.tolist()
        return nx.is_d_separator(
            self.graph_, *({names[n] for n in own} for own in nodes)
        )

    def to_bif(self, path: str | os.PathLike[str] | None = None) -> str:
        """Export a discrete network in the Bayesian Interchange Format.

        BIF allows only letters, digits and underscores in names and levels. Others are
        respelled, and comments give them as they were, as JSON strings.

        Parameters
        ----------
        path : str or path, default=None
            A file to write.

        Returns
        -------
        text : str
        """
        check_is_fitted(self)
        variables, model = self._variables, self._network.model
        if not isinstance(model, DiscreteModel):
            raise ValueError(
                "BIF holds only discrete networks, and this one is Gaussian. Cut the "
                "columns into levels first."
            )
        text = bif_text(variables.names.tolist(), variables.levels, model)
        if path is not None:
            Path(path).write_text(text, "ascii")
        return text
