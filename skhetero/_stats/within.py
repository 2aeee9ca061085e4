"""Least squares with an intercept for each cohort, for many responses at once.

The intercepts are absorbed: each cohort's sums are taken out of the normal equations.
So no array has a column for each cohort, and the work hardly grows with their number.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._core.typing import Array
from .groups import group_sums
from .linear import whiten
from .moments import divide


def _grams(design: Array, weights: Array) -> Array:
    """design' diag(w) design for each column w of `weights`, by the smaller product."""
    size = design.shape[1]
    if weights.shape[1] < size:
        return (design.T * weights.T[:, None, :]) @ design
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    return (weights.T @ products).reshape(weights.shape[1], size, size)


def values_per_response(n_rows: int, n_terms: int, n_cohorts: int) -> int:
    """The size of the largest array that one response needs, for cutting chunks."""
    return max(n_rows, n_terms * max(n_terms, n_cohorts))


class Explained(NamedTuple):
    """By response: what the intercepts and nuisance terms explain, and what the rest add."""

    nuisance_squares: Array
    nuisance_rank: Array
    squares: Array
    df: Array


@dataclass(frozen=True)
class WithinCohorts:
    """The normal equations of each response, which has its own weights of the rows."""

    # By cohort and response: the total weight, and the response's mean.
    totals: Array
    means: Array
    # By response, cohort and term.
    term_means: Array
    # By response and term: products about the cohorts' means, and squares about zero.
    gram: Array
    sums: Array
    sizes: Array

    @classmethod
    def of(
        cls,
        design: Array,
        cohorts: Array,
        n_cohorts: int,
        weights: Array,
        weighted: Array,
        damping: float = 0.0,
    ) -> Self:
        """`weights`, and `weighted` (the responses times them), are by row and response.

        A gap has no weight. `damping` is a ridge penalty on the intercepts.
        """
        weights = np.asarray(weights, np.float64)
        totals = group_sums(weights, cohorts, n_cohorts)
        shares = divide(np.ones(1), totals + damping, 0.0)
        means = group_sums(weighted, cohorts, n_cohorts) * shares
        term_sums = group_sums(weights, cohorts, n_cohorts, design).transpose(2, 0, 1)
        term_means = term_sums * shares.T[..., None]
        raw = _grams(design, weights)
        gram = raw - term_sums.mT @ term_means
        sums = weighted.T @ design - np.einsum("jkt,kj->jt", term_sums, means)
        return cls(totals, means, term_means, gram, sums, np.einsum("jtt->jt", raw))

    def solve(self, ridge: float) -> tuple[Array, Array]:
        """Coefficients by response and term, and intercepts by cohort and response."""
        gram = self.gram.copy()
        # The second part outweighs rounding, which grows with the number of rows.
        np.einsum("jtt->jt", gram)[:] += ridge + 1e-14 * self.sizes
        slopes = np.linalg.solve(gram, self.sums[..., None])[..., 0]
        return slopes, self.means - np.einsum("jkt,jt->kj", self.term_means, slopes)

    def errors(self) -> Array:
        """Each term's standard error at unit variance, given the terms before it.

        It is 0 for a combination of those and the cohorts.
        """
        identity = np.broadcast_to(np.eye(self.sums.shape[1]), self.gram.shape)
        return np.einsum("jtt->jt", whiten(self.gram, identity, self.sizes)[0])

    def explain(self, n_nuisance: int) -> Explained:
        """Sums of squares and ranks, where the first `n_nuisance` terms are nuisance."""
        effects, rank = whiten(self.gram, self.sums, self.sizes)
        first = slice(n_nuisance)
        _, nuisance_rank = whiten(
            self.gram[:, first, first], self.sums[:, first], self.sizes[:, first]
        )
        squares = np.square(effects)
        return Explained(
            (self.totals * self.means**2).sum(axis=0) + squares[:, first].sum(axis=1),
            np.count_nonzero(self.totals, axis=0) + nuisance_rank,
            squares[:, n_nuisance:].sum(axis=1),
            rank - nuisance_rank,
        )
