"""What can be asked of a fitted network."""

import os
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, examples, warn
from .._core.typing import Array
from ._base import BaseNetwork
from ._graphs import parent_lists, reachable
from ._models.bif import bif_text
from ._models.discrete import DiscreteModel

# An answer that tables without data could move by this much gets a warning.
_UNSUPPORTED = 0.1


class QueriedNetwork(BaseNetwork):
    """A network that answers questions."""

    def _node(self, name: Any, parameter: str) -> int:
        check_is_fitted(self)
        return self._finder.one(name, parameter)

    def _given(self, values: Any, parameter: str) -> dict[int, float]:
        """The nodes that a user sets, with their numbers."""
        if not isinstance(values, Mapping | pd.Series | None):
            raise TypeError(
                f"{parameter} must be a dict of column to value; got {values!r}."
            )
        given = {}
        for name, value in () if values is None else values.items():
            for node in self._finder.several([name], parameter):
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

    def _answers(
        self, node: int, seen: dict[int, float], imposed: dict[int, float], count: int
    ) -> Array:
        """The distribution of a node in the network, and then in `count` bootstraps."""
        variables, model = self._variables, self._network.model
        if twice := (seen.keys() & imposed.keys()) | ({node} & {*seen, *imposed}):
            raise ValueError(
                f"{examples(variables.names[sorted(twice)])} can be only one of target, "
                "evidence and do."
            )
        if imposed:
            self._warn_if_undecided(set(imposed), {node, *seen})
        values = self._one_sample(seen | imposed)
        values[node] = -1 if variables.is_discrete else np.nan
        models = [model, *(network.model for network in self._resampled[:count])]
        answers = np.vstack([own.posterior(values, node, imposed) for own in models])
        if isinstance(model, DiscreteModel):
            low, high = (m.posterior(values, node, imposed) for m in model.extremes)
            if (reach := np.abs(low - high).max()) > _UNSUPPORTED:
                warn(
                    "This answer rests on combinations of values that no sample has, "
                    f"which could move it by {reach:.2f}. Ask about others, merge levels, "
                    "or allow fewer parents."
                )
        elif not variables.levels[node]:
            return answers * variables.scales[node] + [variables.centres[node], 0]
        return np.ones((count + 1, 1)) if len(variables.levels[node]) == 1 else answers

    def query(
        self,
        target: Hashable,
        evidence: Mapping[Any, Any] | None = None,
        do: Mapping[Any, Any] | None = None,
        *,
        versus: Mapping[Any, Any] | None = None,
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
        versus : dict, default=None
            Another `do`, whose answer is subtracted, as for the effect of a treatment.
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
        if interval and not self._resampled:
            raise ValueError(
                "interval needs bootstraps. Fit with n_bootstraps=200, say."
            )
        seen, count = (
            self._given(evidence, "evidence"),
            len(self._resampled) * bool(interval),
        )
        answers = self._answers(node, seen, self._given(do, "do"), count)
        if versus is not None:
            answers -= self._answers(node, seen, self._given(versus, "versus"), count)
        levels, name = self._variables.levels[node], self._variables.names[node]
        index = pd.Index(levels or ["mean", "std"], name=name)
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
        check_is_fitted(self)
        nodes = [set(self._finder.several(own, key)) for key, own in parts.items()]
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
