"""Tables of transition probabilities, of which Boolean rules with errors are a case."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._core.parallel import slices
from ..._core.typing import Array
from ..._stats.groups import indicators
from .._data import Data
from .._models.discrete import DiscreteModel
from .boolean_rules import Term, fit_rule
from .transitions import Transitions


def as_data(transitions: Transitions, n_levels: Array) -> Data:
    """For counting. An unknown present is left out, and an unknown past is the mode."""
    values = transitions.values.copy()
    for node in np.flatnonzero((values < 0).any(axis=1)):
        known = values[node] >= 0
        values[node, ~known] = np.bincount(values[node, known], minlength=1).argmax()
    return Data(values, transitions.missing, n_levels, -1)


def _shares(codes: Array, n_levels: int, prior: float) -> Array:
    counts = np.bincount(codes[codes >= 0], minlength=n_levels) + prior / n_levels
    return counts / counts.sum()


def _rule_table(family: Data, prior: float) -> tuple[list[Term], Array, Array]:
    """A rule, the inputs that it uses, and its table: one chance of error throughout."""
    counts = np.zeros((*family.n_levels[1:], 2))
    np.add.at(counts, (*family.values[1:], family.values[0]), 1)
    terms, truth = fit_rule(counts)
    right = truth[..., None] == np.arange(2)
    error = (counts[~right].sum() + prior / 2) / (counts.sum() + prior)
    used = np.array([any(t[i] is not None for t in terms) for i in range(truth.ndim)])
    table = np.where(right, 1 - error, error)[
        tuple(slice(None) if u else 0 for u in used)
    ]
    terms = [tuple(v for v, u in zip(t, used, strict=True) if u) for t in terms]
    return terms, used.astype(bool), table[..., : family.n_levels[0]]


@dataclass(frozen=True)
class TableModel:
    """Each table has an axis for each parent, and last for the variable itself."""

    parents: list[Array]
    tables: list[Array]
    # The overall shares of the levels of each node, which stand in for an unknown one.
    shares: list[Array]
    # Empty unless the model is Boolean.
    rules: list[list[Term]]

    @classmethod
    def fit(
        cls,
        values: Array,
        transitions: Transitions,
        graph: Array,
        n_levels: Array,
        prior: float,
        boolean: bool,
    ) -> Self:
        """Posterior means. An input that does not change a rule's output is dropped."""
        shares = [_shares(own, n_levels[i], prior) for i, own in enumerate(values)]
        shares *= (len(n_levels) - 1) // len(values)
        model = cls(
            [], [], [*shares, _shares(transitions.cohorts, n_levels[-1], prior)], []
        )
        for child in range(len(graph)):
            nodes = np.append(child, np.flatnonzero(graph[child]))
            family, parents = (
                as_data(transitions.family(nodes), n_levels[nodes]),
                nodes[1:],
            )
            if boolean:
                terms, used, table = _rule_table(family, prior)
                parents, table = (
                    parents[used],
                    table / table.sum(axis=-1, keepdims=True),
                )
                model.rules.append(terms)
            else:
                star = np.zeros((len(nodes), len(nodes)), bool)
                star[0, 1:] = True
                table = DiscreteModel.fit(family, star, prior).tables[0]
            model.parents.append(parents)
            model.tables.append(table)
        return model

    def _beliefs(self, past: Array) -> list[Array]:
        """The probabilities of the levels of each earlier node and of the cohort."""
        shares = self.shares[len(self.tables) :]
        return [
            np.vstack([np.eye(len(own)), own])[codes]
            for own, codes in zip(shares, past, strict=True)
        ]

    def _advance(self, child: int, beliefs: list[Array]) -> Array:
        """The child's probabilities, with its parents taken as independent."""
        table, n_rows = self.tables[child], len(beliefs[0])
        result = np.empty((n_rows, table.shape[-1]))
        for part in slices(n_rows, 2**22 // table.size):
            left = np.broadcast_to(table, (part.stop - part.start, *table.shape))
            for parent in self.parents[child] - len(self.tables):
                left = np.einsum("ij,ij...->i...", beliefs[parent][part], left)
            result[part] = left
        return result

    def log_likelihood(self, values: Array, transitions: Transitions) -> Array:
        """Of each value given its past, or else under the variable's overall shares."""
        beliefs, rows = (
            self._beliefs(transitions.values[len(values) :]),
            transitions.rows,
        )
        chances = np.empty(values.shape)
        for child, codes in enumerate(values):
            chances[child] = self.shares[child][codes]
            given_past = self._advance(child, beliefs)
            chances[child, rows] = given_past[np.arange(len(rows)), codes[rows]]
        return np.where(values < 0, 0, np.log(chances))

    def forecast(self, past: Array, cohorts: Array, n_steps: int) -> Array:
        """The most probable levels, by variable, series and step."""
        *beliefs, cohort = self._beliefs(np.vstack([past, cohorts]))
        steps = []
        for _ in range(n_steps):
            now = [
                self._advance(i, [*beliefs, cohort]) for i in range(len(self.tables))
            ]
            steps.append(np.array([own.argmax(axis=1) for own in now]))
            if self.rules:
                now = [
                    indicators(own.argmax(axis=1), np.arange(own.shape[1]))
                    for own in now
                ]
            beliefs = [*now, *beliefs][: len(beliefs)]
        return np.stack(steps, axis=-1)
