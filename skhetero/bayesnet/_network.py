"""The Bayesian network as a model of the whole table."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_memory, check_number
from .._core.estimator import learns
from .._core.index_levels import COHORT_LEVEL
from .._core.parallel import draw_seed
from .._core.typing import Array, Seed, TableLike
from ._base import SHARED_DOC
from ._graphs import topological_order
from ._models.discrete import DiscreteModel
from ._questions import QueriedNetwork


class BayesianNetwork(DensityMixin, QueriedNetwork):
    __doc__ = f"""Learn which variables depend on which, and answer what-if questions.

    A table of numbers gives a linear Gaussian network. In any other table, numeric
    columns are binned, so that a number can be the cause of a category. Missing values,
    and columns that a cohort lacks, are handled by structural EM.

    {SHARED_DOC}

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skhetero import BayesianNetwork
    >>> rng = np.random.default_rng(0)
    >>> severe = rng.random(5000) < 0.4
    >>> treated = rng.random(5000) < 0.1 + 0.7 * severe
    >>> relapse = rng.random(5000) < 0.3 + 0.5 * severe - 0.2 * treated
    >>> X = pd.DataFrame(dict(severe=severe, treated=treated, relapse=relapse))
    >>> network = BayesianNetwork(tiers=["severe", "treated", "relapse"]).fit(X)
    >>> print(network.query("relapse", evidence=dict(treated=True))[True].round(1))
    0.5
    >>> print(network.query("relapse", do=dict(treated=True))[True].round(1))
    0.3
    """

    @learns
    def fit(
        self,
        X: TableLike,
        y: Any = None,
        *,
        interventions: Any = None,
        cohorts: Any = None,
    ) -> Self:
        """Learn the graph and its parameters.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored
        interventions : table of bool, or a sequence of column names, default=None
            Which values the experimenter set: a table like `X`, or for each row a name,
            a list of names or None. A variable learns nothing of its own causes from
            the rows where it was set.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : BayesianNetwork
        """
        self._fit(self._read_training(X, cohorts), interventions, None)
        return self

    def score_samples(self, X: TableLike, *, cohorts: Any = None) -> Array:
        """Compute the log likelihood of each row's observed values, given its cohort.

        Missing values, and a cohort that `fit` did not see, are summed out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        log_likelihood : ndarray of shape (n_samples,)
        """
        values, model = self._encode(X, cohorts), self._network.model
        if isinstance(model, DiscreteModel):
            return model.log_likelihood(values, self._cohort_node)
        scales = self._variables.scales
        units = np.log(np.where(scales > 0, scales, 1)) @ ~np.isnan(values)
        return model.log_likelihood(values) - units

    def score(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> float:
        """Compute the mean of `score_samples`.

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
        return float(self.score_samples(X, cohorts=cohorts).mean())

    def sample(
        self,
        n_samples: int = 1,
        *,
        do: Mapping[Any, Any] | None = None,
        random_state: Seed = None,
    ) -> pd.DataFrame:
        """Draw rows from the network.

        Parameters
        ----------
        n_samples : int, default=1
        do : dict, default=None
            Values that are imposed, as in `query`.
        random_state : int, RandomState instance or None, default=None
            By default, the estimator's.

        Returns
        -------
        X : DataFrame
            A binned column has the medians of its bins. Cohorts are in the index.
        """
        check_is_fitted(self)
        check_number("n_samples", n_samples, 1, integer=True)
        variables, imposed = self._variables, self._given(do, "do")
        nodes = range(len(variables.names))
        check_memory(
            24 * n_samples * len(nodes),
            f"A sample of {n_samples:,} rows",
            "Draw fewer.",
        )
        self._warn_if_undecided(set(imposed), set(nodes))
        seed = draw_seed(self.random_state if random_state is None else random_state)
        rng = np.random.default_rng(seed)
        values = np.repeat(self._one_sample(imposed), n_samples, axis=1)
        order = topological_order(self._network.graph).tolist()
        for node in sorted(order, key=lambda node: node != self._cohort_node):
            if node not in imposed:
                values[node] = self._network.model.draw(node, values, rng)
        X = pd.DataFrame({node: variables.decode(node, values[node]) for node in nodes})
        for node in imposed.keys() & variables.cuts.keys():
            X[node] = imposed[node]
        X.columns = variables.names
        if self._cohort_node < 0:
            return X
        labels = X.pop(COHORT_LEVEL).astype(object)
        return X.set_index([labels, X.index])
