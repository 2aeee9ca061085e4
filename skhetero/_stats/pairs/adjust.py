"""Taking the effect of covariates out of scores."""

from dataclasses import dataclass
from itertools import combinations_with_replacement, islice, pairwise
from typing import Self

import numpy as np

from ..._core.jit import kernel
from ..._core.kinds import Kind
from ..._core.typing import Array
from ..cox import expected_events
from ..linear import independent_columns, whiten
from ..ranks import rank_rows

# Beyond the main effects, a pair gets one curved or joint term for this many samples.
_SAMPLES_A_TERM = 20
_MAX_EXTRA_TERMS = 32


def _terms(values: Array, kinds: Array) -> tuple[Array, Array]:
    """One cohort's main effects, and their products from the lowest degree up.

    Ranks and indicators do not depend linearly on a covariate even when the values
    do, and what a straight line leaves over would pose as an association.
    """
    main, owners = [], []
    for owner, (column, kind) in enumerate(zip(values.T, kinds, strict=True)):
        levels = np.unique(column)
        if kind == Kind.numeric and len(levels) > 2:
            own = [rank_rows(column[None])[0] / (len(column) + 1) - 0.5]
        else:
            own = [column == level for level in levels[1:]]
        main += own
        owners += [(owner, kind == Kind.numeric and len(levels) > 2)] * len(own)
    products = (
        np.prod([main[i] for i in factors], axis=0)
        for degree in range(2, 6 if len(main) <= 2 else 4)
        for factors in combinations_with_replacement(range(len(main)), degree)
        if all(owners[i] != owners[j] or owners[i][1] for i, j in pairwise(factors))
    )
    ones = np.ones(len(values))
    extra = list(islice(products, _MAX_EXTRA_TERMS))
    return np.column_stack([ones, *main]), np.column_stack([ones, *extra])


@kernel
def _shared_grams(basis: Array, shared: Array, n_main: int, grams: Array) -> None:
    """The Gram matrix of an orthonormal basis on each pair's own samples."""
    for pair in range(len(shared)):
        count = 0
        for i in range(len(basis)):
            count += shared[pair, i]
        size = min(n_main + count // _SAMPLES_A_TERM, basis.shape[1])
        # Whichever is less work: add the rows that are there, or take off the others.
        adding = 2 * count < len(basis)
        for j in range(0 if adding else size):
            grams[pair, j, j] = 1.0
        for i in range(len(basis)):
            for j in range(size if shared[pair, i] == adding else 0):
                factor = basis[i, j] if adding else -basis[i, j]
                for k in range(size):
                    grams[pair, j, k] += factor * basis[i, k]


@dataclass(frozen=True)
class Adjustment:
    """Each cohort's covariates as orthonormal columns, the main effects first."""

    bases: list[Array]
    n_main: list[int]

    @classmethod
    def of(cls, values: Array, kinds: Array, cohorts: list[Array]) -> Self:
        """From encoded covariates without gaps in the cohorts' rows."""
        bases, n_main = [], []
        for rows in cohorts:
            main, extra = _terms(values[rows], kinds)
            design = np.hstack([main, extra])
            kept = independent_columns(design)
            bases.append(np.ascontiguousarray(np.linalg.qr(design[:, kept])[0]))
            n_main.append(int(kept[: main.shape[1]].sum()))
        return cls(bases, n_main)

    def survival_scores(self, packed: Array, shared: Array) -> Array:
        """Expected less observed events of the `shared` samples, given the covariates.

        They come from a Cox model in each cohort. Regression on plain log-rank scores
        would leave confounding wherever follow-up depends on the other feature.
        """
        scores, low = np.zeros(len(packed)), 0
        for basis, n_main in zip(self.bases, self.n_main, strict=True):
            rows = np.flatnonzero(shared[low : low + len(basis)])
            time, censored = np.divmod(packed[low + rows], 2)
            if n_events := int((censored == 0).sum()):
                design = basis[rows, 1 : n_main + n_events // _SAMPLES_A_TERM]
                expected = expected_events(
                    time, 1 - censored, design * len(basis) ** 0.5
                )
                scores[low + rows] = expected - (1 - censored)
            low += len(basis)
        return scores

    def residualise(self, scores: Array, shared: Array) -> tuple[Array, Array]:
        """Replace [pair, column, sample] by its residuals on the `shared` samples.

        Returns the degrees of freedom as [cohort, pair], and as [cohort, column,
        term, pair] the profile of each column's variance along the covariates. Two
        profiles' dot product is the variance of the sum of the columns' products.
        """
        width = max(basis.shape[1] for basis in self.bases)
        dof = np.empty((len(self.bases), len(scores)))
        profiles = np.zeros((len(self.bases), *scores.shape[:2], width))
        low = 0
        for c, basis in enumerate(self.bases):
            high, q = low + len(basis), basis.shape[1]
            x, present = scores[..., low:high], shared[:, low:high].copy()
            grams = np.zeros((len(scores), q, q))
            _shared_grams(basis, present, self.n_main[c], grams)
            root, ranks = whiten(grams, np.broadcast_to(np.eye(q), grams.shape))
            before = np.einsum("pki,pki->pk", x, x)
            x -= _times(_times(x, basis) @ root.swapaxes(1, 2) @ root, basis.T)
            x *= present[:, None]
            # What the covariates explain in full must not live on as rounding.
            x[np.einsum("pki,pki->pk", x, x) <= 1e-10 * before] = 0.0
            profiles[c, ..., :q] = _times(x * x, basis) @ root.swapaxes(1, 2)
            dof[c], low = np.maximum(present.sum(axis=1) - ranks, 0), high
        return dof, np.moveaxis(profiles, 1, -1)


def _times(batch: Array, matrix: Array) -> Array:
    """`batch @ matrix` as one matrix product."""
    return (batch.reshape(-1, len(matrix)) @ matrix).reshape(*batch.shape[:2], -1)
