"""The dynamic Bayesian network: what regulates what, from time series."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import DensityMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._core.checks import check_memory, check_number, examples, warn
from ..._core.estimator import TableEstimator, learns
from ..._core.feature_types import NUMBERS, encode, infer_types, warn_of_identifiers
from ..._core.kinds import Kind
from ..._core.parallel import draw_seed, map_chunks
from ..._core.schema import Table
from ..._core.typing import Array, Seed, TableLike
from .._search.score_cache import Rules, check_cache_fits, edge_penalty
from .._variables import Nodes, count_whole_numbers_as_levels
from .rate_model import RateModel, as_rates
from .regulator_search import RegulatorSearch, choose_parents, resampled_probabilities
from .results import dynamic_graphs, ranked_pairs, rate_tables, transition_tables
from .table_model import TableModel
from .timeline import STEP_TOLERANCE, Timeline, find_key
from .transitions import Transitions, carry_forward, make_transitions

# Longer rules cannot be read, and the time to shorten one triples with each input.
_MAX_RULE_INPUTS = 6


class DynamicBayesianNetwork(DensityMixin, TableEstimator):
    """Learn which variables drive which over time, from replicated series.

    Each variable depends on a few variables at earlier times, so feedback is allowed.
    Rows may come in any order. No transition crosses series or cohorts.

    Parameters
    ----------
    model : {"auto", "linear", "discrete", "boolean"}, default="auto"
        "linear" has a differential equation for each variable, "discrete" a table of
        probabilities, and "boolean" a rule with a chance of error; it cuts numeric
        columns at their median. "auto" is linear for a table of numbers, else discrete.
    lags : int, default=1
        How many steps back a regulator may act from.
    series : "auto", str, int or None, default="auto"
        The index level or column that tells series apart. "auto" takes one named
        "series" or "replicate". Without one, each cohort is one series.
    time : "auto", str, int or None, default="auto"
        The same for time: "time", "timepoint" or "time_point". Dates and durations count
        in days. Without one, rows are one step apart, in their order.
    time_step : "auto" or float, default="auto"
        The length of a step; "auto" is the median interval. The linear model uses
        intervals of any length, and the others only those within 20% of a step.
    criterion : {"bic", "bdeu"}, default="bic"
        BDeu is not for the linear model.
    max_parents : int, default=None
        A variable's own past counts. A Boolean rule has at most six inputs.
    feature_types : dict, default=None
        As in `BayesianNetwork`.
    cohort : "auto", str, int or None, default="auto"
        Cohorts have their own intercepts in the linear model, and may be a parent in the
        discrete one. They share Boolean rules.
    n_bootstraps : int, default=50
        Resamples of the series, over which edge strengths are averaged.
    edge_penalty : "auto" or float, default="auto"
        Minus an edge's log prior odds. "auto" expects two regulators for each variable.
    equivalent_sample_size : float, default=1.0
        Imaginary transitions spread over each table, in BDeu too.
    n_bins : int, default=3
        In the discrete model, numeric columns are cut at their quantiles.
    min_coverage : float, default=0.5
        The least share of the fitted columns that a later table must have.
    n_jobs : int, default=None
        Bootstraps to run at once.
    random_state : int, RandomState instance or None, default=None
    verbose : bool, default=False

    Attributes
    ----------
    edge_strengths_ : DataFrame
        Every `source` and different `target`, from the strongest: the best `lag`; the
        edge's `log_odds` given the target's other parents; that as a probability,
        averaged over bootstraps (`strength`); and whether the pair is `in_graph`.
    graph_ : networkx.DiGraph
        Of the variables, with cycles and loops. Edges have `lags` and `strength`.
    unrolled_graph_ : networkx.DiGraph
        Of nodes such as "A(t-1)" and "B(t)", each with its `lag`.
    coef_ : DataFrame
        Linear: each target's change per unit of time, for a unit of each (lag, source).
    intercept_ : DataFrame
        Linear: by cohort and target.
    noise_ : Series
        Linear: the standard deviation after a unit of time. Boolean: the chance of error.
    rules_ : Series
        Boolean: each variable's rule. A variable is true at its higher level.
    tables_ : dict of DataFrame
        Discrete and Boolean: each variable's probabilities, given its parents.
    categories_ : dict
        Discrete and Boolean: each variable's levels.
    model_ : str
    time_step_ : float
    n_transitions_ : int
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skhetero import DynamicBayesianNetwork
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.random((200, 2)) < 0.5, columns=["A", "B"])
    >>> X["C"] = (X["A"] & ~X["B"]).shift(fill_value=False)
    >>> DynamicBayesianNetwork(model="boolean").fit(X).rules_["C"]
    'A(t-1) and not B(t-1)'
    """

    # Gaps are summed out, however many there are.
    _refuses_empty_columns = False

    def __init__(
        self,
        *,
        model: Literal["auto", "linear", "discrete", "boolean"] = "auto",
        lags: int = 1,
        series: Hashable = "auto",
        time: Hashable = "auto",
        time_step: float | Literal["auto"] = "auto",
        criterion: Literal["bic", "bdeu"] = "bic",
        max_parents: int | None = None,
        feature_types: Mapping[Any, Any] | None = None,
        cohort: Hashable = "auto",
        n_bootstraps: int = 50,
        edge_penalty: float | Literal["auto"] = "auto",
        equivalent_sample_size: float = 1.0,
        n_bins: int = 3,
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.lags = lags
        self.series = series
        self.time = time
        self.time_step = time_step
        self.criterion = criterion
        self.max_parents = max_parents
        self.feature_types = feature_types
        self.cohort = cohort
        self.n_bootstraps = n_bootstraps
        self.edge_penalty = edge_penalty
        self.equivalent_sample_size = equivalent_sample_size
        self.n_bins = n_bins
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _check_parameters(self) -> None:
        check_number("lags", self.lags, 1, integer=True)
        check_number("time_step", self.time_step, 0, strict=True, also=["auto"])
        check_number("max_parents", self.max_parents, 1, integer=True, also=[None])
        check_number("n_bins", self.n_bins, 2, 100, integer=True)
        check_number("edge_penalty", self.edge_penalty, 0, also=["auto"])
        check_number("n_bootstraps", self.n_bootstraps, 0, integer=True)
        prior = self.equivalent_sample_size
        check_number("equivalent_sample_size", prior, 0, strict=True)

    def _declared_levels(self) -> tuple[Any, ...]:
        return self.series, self.time

    def _read_training(
        self, X: TableLike, cohorts: Any = None, min_samples: int = 2
    ) -> Table:
        """Set the series and time columns aside too."""
        table = super()._read_training(X, cohorts, min_samples)
        whole = table.whole
        self._series = find_key(whole, self.series, "series")
        self._time = find_key(whole, self.time, "time")
        keys = [key for key in (self._series, self._time) if key in whole.columns]
        features = table.features.drop(columns=keys, errors="ignore")
        self._set_schema(replace(self.schema_, features=features.columns))
        return replace(table, features=features)

    def _learn_variables(self, frame: pd.DataFrame) -> Array:
        """Choose the model, set its variables, and return them as numbers."""
        overrides = self.feature_types
        types = (
            infer_types(frame, overrides, self.schema_.columns)
            if frame.shape[1]
            else []
        )
        if all(own.kind == Kind.identifier for own in types):
            raise ValueError(
                f"X has only series, times and identifiers: {examples(self.schema_.columns)}."
            )
        warn_of_identifiers(frame.columns, types)
        frame = frame.loc[:, [own.kind != Kind.identifier for own in types]]
        types = [own for own in types if own.kind != Kind.identifier]
        if self.model == "linear":
            types = [NUMBERS] * len(types)
        elif self.model != "boolean":
            types = count_whole_numbers_as_levels(frame, types)
        several = np.array([len(own.levels) for own in types])
        auto = "discrete" if several.max() > 1 else "linear"
        self.model_ = auto if self.model == "auto" else self.model
        if self.model_ == "boolean" and several.max() > 2:
            raise ValueError(
                f"{examples(frame.columns[several > 2])} have more than two levels, so "
                "they cannot be Boolean. Merge levels, or use model='discrete'."
            )
        if self.model_ == "linear" and self.criterion == "bdeu":
            raise ValueError("criterion='bdeu' needs model='discrete' or 'boolean'.")
        n_bins = {"discrete": self.n_bins, "boolean": 2}.get(self.model_)
        numbers = encode(frame, types)
        self._variables = Nodes.learn(frame.columns, types, numbers, [], n_bins)
        return numbers

    def _search(self) -> RegulatorSearch:
        """Which node may be a parent of which, and at what cost."""
        variables, lags, linear = self._variables, self._lags, self.model_ == "linear"
        n, varies = len(variables.names), variables.varies
        n_nodes, penalty = n * (lags + 1) + (not linear), self.edge_penalty
        check_cache_fits(n_nodes, "Use fewer lags or variables.")
        if penalty == "auto":
            # Unlike in a static network, two variables can be joined both ways.
            penalty = edge_penalty(2 * lags * varies.sum() - 1)
        candidates = np.zeros(n_nodes, bool)
        candidates[n : n * (lags + 1)] = np.tile(varies, lags)
        candidates[-1] |= self.model_ == "discrete" and len(self.cohorts_) > 1
        children = np.flatnonzero(varies)
        costs = np.full((n_nodes, n_nodes), np.inf)
        costs[np.ix_(children, candidates)] = penalty
        costs[children, children + n] = 0
        required = np.zeros(costs.shape, bool)
        required[children, children + n] = linear
        limit = int(self.max_parents or n_nodes)
        limit = min(limit, _MAX_RULE_INPUTS) if self.model_ == "boolean" else limit
        n_levels = np.append(np.tile(variables.n_levels, lags + 1), len(self.cohorts_))
        prior = float(self.equivalent_sample_size) * (self.criterion == "bdeu")
        return RegulatorSearch(
            Rules(costs, required, limit), n, n_levels[:n_nodes] * (not linear), prior
        )

    def _training_transitions(
        self, values: Array, cohorts: Array, timeline: Timeline
    ) -> Transitions:
        """Set the step, and say what is lost to uneven intervals."""
        intervals = np.diff(timeline.times)[timeline.followed]
        lags, step = self._lags, self.time_step
        if step == "auto":
            step = np.quantile(intervals, 0.5, method="lower") if len(intervals) else 1
        step = self.time_step_ = float(step)
        transitions = make_transitions(values, cohorts, timeline, lags, step)
        self.n_transitions_ = len(transitions.rows)
        if not self.n_transitions_:
            raise ValueError(
                f"No series has {lags + 1} time points {step:g} apart, which lags={lags} "
                "needs. Check series, time and time_step, or lower lags."
            )
        uneven = abs(intervals / step - 1) > STEP_TOLERANCE
        if self.model_ != "linear" and uneven.any():
            warn(
                f"{uneven.sum()} of {len(uneven)} intervals are not one step of {step:g} "
                f"({examples(np.unique(intervals[uneven]))}), so the transitions across "
                "them are left out. Set time_step, or use model='linear'."
            )
        return transitions

    @learns
    def fit(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> Self:
        """Learn each variable's regulators, and how they act.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A row for each series and time point.
        y : ignored
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : DynamicBayesianNetwork
        """
        self._check_parameters()
        table = self._read_training(X, cohorts)
        cohorts, lags = self._cohorts(table), int(self.lags)
        self.cohorts_, self._lags = cohorts.labels, lags
        timeline = Timeline.read(table.whole, cohorts, self._series, self._time)
        numbers = self._learn_variables(table.features.take(timeline.order))
        variables, values = self._variables, self._variables.to_values(numbers)
        search = self._search()
        check_memory(40 * (lags + 1) * values.size, f"lags={lags}", "Lower it.")
        transitions = self._training_transitions(
            values, cohorts.codes[timeline.order], timeline
        )
        if self.model_ == "linear":
            transitions = as_rates(transitions, len(values))

        graph, log_odds = choose_parents(transitions, search)
        seed = draw_seed(self.random_state)
        resampled = map_chunks(
            partial(resampled_probabilities, transitions, search, graph, seed),
            range(self.n_bootstraps),
            n_jobs=self.n_jobs,
            progress="Bootstraps" if self.verbose and self.n_bootstraps else None,
        )
        strengths = expit(log_odds)
        if self.n_bootstraps:
            strengths = sum(resampled, np.zeros(graph.shape)) / self.n_bootstraps

        model: RateModel | TableModel
        if self.model_ == "linear":
            model = RateModel.fit(transitions, graph, len(self.cohorts_))
            results = rate_tables(
                model, variables, self.cohorts_, lags, self.time_step_
            )
        else:
            prior, boolean = (
                float(self.equivalent_sample_size),
                self.model_ == "boolean",
            )
            model = TableModel.fit(
                values, transitions, graph, search.n_levels, prior, boolean
            )
            results = transition_tables(model, variables, self.cohorts_, lags)
            graph = np.array(
                [np.isin(np.arange(graph.shape[1]), own) for own in model.parents]
            )
        names = variables.names
        self.edge_strengths_ = ranked_pairs(names, lags, graph, strengths, log_odds)
        self.graph_, self.unrolled_graph_ = dynamic_graphs(
            names, lags, graph, strengths
        )
        self.__dict__.update(results)
        self._model = model
        return self

    def _encode(self, X: TableLike, cohorts: Any) -> tuple[Array, Array, Timeline]:
        """Values and cohorts in the timeline's order. An unseen cohort is -1."""
        check_is_fitted(self)
        variables = self._variables
        table = self._read(X, variables.names, cohorts)
        cohorts, series = self._cohorts(table), self._series
        if self.series == "auto" and series not in (
            *table.whole.index.names,
            *table.whole,
        ):
            series = find_key(table.whole, "auto", "series")
        timeline = Timeline.read(table.whole, cohorts, series, self._time)
        values = variables.to_values(variables.read(table.features)[timeline.order])
        return values, cohorts.positions_in(self.cohorts_)[timeline.order], timeline

    def score_samples(self, X: TableLike, *, cohorts: Any = None) -> Array:
        """Compute the log likelihood of each row, given earlier rows of its series.

        A row with too little past is scored by each variable's overall distribution, so
        that all `lags` are compared on the same rows. Missing values add nothing.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        log_likelihood : ndarray of shape (n_samples,)
            In the order of the rows of `X`.
        """
        values, cohorts, timeline = self._encode(X, cohorts)
        transitions = make_transitions(
            values, cohorts, timeline, self._lags, self.time_step_
        )
        scores = self._model.log_likelihood(values, transitions).sum(axis=0)
        scales = self._variables.scales
        scores -= np.log(np.where(scales > 0, scales, 1)) @ ~np.isnan(values)
        return scores[np.argsort(timeline.order)]

    def score(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> float:
        """Compute the mean of `score_samples`. Cross-validate it by whole series.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        score : float
        """
        return float(np.mean(self.score_samples(X, cohorts=cohorts)))

    def forecast(
        self, X: TableLike, n_steps: int = 1, *, cohorts: Any = None
    ) -> pd.DataFrame:
        """Continue each series from its end, in steps of `time_step_`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A gap takes its series' latest value. A series shorter than `lags` is taken
            to have rested at its first row.
        n_steps : int, default=1
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        forecast : DataFrame
            Indexed by cohort and series, where `X` has them, and time. It holds expected
            values (linear), what the rules give (Boolean), or the most probable levels
            (discrete). A bin stands as its median.
        """
        check_number("n_steps", n_steps, 1, integer=True)
        values, cohorts, timeline = self._encode(X, cohorts)
        variables, lasts = self._variables, timeline.lasts
        n_cells = n_steps * len(lasts) * len(values)
        check_memory(32 * n_cells, f"n_steps={n_steps:,}", "Lower it.")
        values = carry_forward(values, timeline.firsts)
        rows = timeline.history(lasts, self._lags, self.time_step_)[0]
        past = np.vstack([values[:, own] for own in rows])
        future = self._model.forecast(past, cohorts[lasts], n_steps)
        columns = {i: variables.decode(i, own.ravel()) for i, own in enumerate(future)}
        index = timeline.future(n_steps, self.time_step_)
        return pd.DataFrame(columns, index).set_axis(variables.names, axis=1)
