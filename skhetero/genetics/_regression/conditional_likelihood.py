"""The exact conditional likelihood of matched sets, as a statsmodels model.

statsmodels' own `ConditionalLogit` recurses in Python, which fails on sets of a
thousand, and differentiates numerically. Here one pass gives both derivatives.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from statsmodels.base.model import LikelihoodModel
from statsmodels.tools.sm_exceptions import ConvergenceWarning, HessianInversionWarning

from ..._core.jit import kernel
from ..._core.parallel import slices
from ..._core.typing import Array


@kernel
def _add_sets(
    design: Array, logits: Array, bounds: Array, n_cases: Array, mean: Array, cov: Array
) -> float:
    """The log of the sum over all ways to choose each set's cases.

    The mean and the lower triangle of the covariance of the chosen rows' total are
    added to `mean` and `cov`. Entry j of the work arrays describes choosing j of the
    rows so far: a mixture of leaving the newest row out and taking it.
    """
    size, most, total = design.shape[1], 0, 0.0
    for count in n_cases:
        most = max(most, count)
    logs, gap = np.zeros(most + 1), np.zeros(size)
    means, covs = np.zeros((most + 1, size)), np.zeros((most + 1, size, size))
    for s in range(len(n_cases)):
        start, end, wanted = bounds[s], bounds[s + 1], n_cases[s]
        for row in range(start, end):
            seen = row - start + 1
            for j in range(min(seen, wanted), max(wanted - (end - row), 0), -1):
                taken, share = logs[j - 1] + logits[row], 1.0
                if j < seen:
                    top = max(taken, logs[j])
                    logs[j] = top + math.log1p(math.exp(-abs(taken - logs[j])))
                    share = math.exp(taken - logs[j])
                else:
                    logs[j] = taken
                for a in range(size):
                    gap[a] = means[j - 1, a] + design[row, a] - means[j, a]
                    means[j, a] += share * gap[a]
                    between = share * (1 - share) * gap[a]
                    own, fewer = covs[j, a], covs[j - 1, a]
                    for b in range(a + 1):
                        own[b] += share * (fewer[b] - own[b]) + between * gap[b]
        total += logs[wanted]
        for a in range(size):
            mean[a] += means[wanted, a]
            for b in range(a + 1):
                cov[a, b] += covs[wanted, a, b]
    return total


class MatchedSets(LikelihoodModel):
    """Rows sorted by set, with `bounds` between sets; `alpha` is a ridge penalty."""

    def __init__(
        self, cases: Array, design: Array, bounds: Array, alpha: float = 0.0
    ) -> None:
        super().__init__(cases, design, hasconst=False)
        sizes, n_cases = np.diff(bounds), np.add.reduceat(cases, bounds[:-1])
        # Choosing the controls, with signs reversed, is the same and may be shorter.
        flipped = np.repeat(2 * n_cases > sizes, sizes)
        self._design = np.ascontiguousarray(np.where(flipped[:, None], -design, design))
        self._total = (cases != flipped) @ self._design
        self._n_chosen = np.minimum(n_cases, sizes - n_cases).astype(np.int64)
        self._bounds, self._alpha, self._at = bounds, alpha, np.empty(0)

    def _evaluate(self, params: Array) -> tuple[float, Array, Array]:
        if not np.array_equal(params, self._at):
            size, logits, alpha = len(params), self._design @ params, self._alpha
            mean, cov, log_sum = np.zeros(size), np.zeros((size, size)), 0.0
            cost = int(np.diff(self._bounds).max() * self._n_chosen.max()) * size**2
            for part in slices(len(self._n_chosen), 10**9 // max(cost, 1)):
                bounds = self._bounds[part.start : part.stop + 1]
                log_sum += _add_sets(
                    self._design, logits, bounds, self._n_chosen[part], mean, cov
                )
            self._at = params.copy()
            self._values = (
                float((self._total - alpha * params / 2) @ params - log_sum),
                self._total - mean - alpha * params,
                -cov - np.tril(cov, -1).T - alpha * np.eye(size),
            )
        return self._values

    def loglike(self, params: Array) -> float:
        return self._evaluate(params)[0]

    def score(self, params: Array) -> Array:
        return self._evaluate(params)[1]

    def hessian(self, params: Array) -> Array:
        return self._evaluate(params)[2]


@dataclass(frozen=True)
class Estimates:
    """The maximum. `infinite` marks the coefficients that separation drives away."""

    coef: Array
    std_error: Array
    infinite: Array
    converged: bool
    log_likelihood: float
    null_log_likelihood: float


def _variances(hessian: Array) -> Array:
    values, vectors = np.linalg.eigh(-hessian)
    return vectors**2 @ (1 / np.maximum(values, 1e-14))


def maximise(cases: Array, design: Array, bounds: Array, alpha: float) -> Estimates:
    """Fit a design whose columns have unit spread within sets."""
    model, start = MatchedSets(cases, design, bounds, alpha), np.zeros(design.shape[1])
    null, null_variances = model.loglike(start), _variances(model.hessian(start))
    options: dict[str, Any] = {"min_method": "trust-exact", "gtol": 1e-12}
    # Rounding can stop it short of so small a gradient, so the gain left is judged below.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", HessianInversionWarning)
        coef = model.fit(
            start, "minimize", 200, disp=False, skip_hessian=True, **options
        ).params
    slope, hessian = model.score(coef), model.hessian(coef)
    variances = _variances(hessian)
    step = np.linalg.lstsq(-hessian, slope, rcond=1e-12)[0]
    return Estimates(
        coef,
        np.sqrt(variances),
        variances > 1e6 * null_variances,
        bool(abs(step @ slope) < 1e-8),
        model.loglike(coef) + alpha * float(coef @ coef) / 2,
        null,
    )
