"""Methylation and logistic models, beside plain scipy and statsmodels."""

from itertools import combinations

import numpy as np
import statsmodels.api as sm
from scipy import optimize, special, stats
from statsmodels.discrete.conditional_models import ConditionalLogit

from skhetero import BetaMixture, ConditionalLogisticRegression, VariabilitySelector
from skhetero.genetics import interaction_test
from tests.benchmarks.harness import THREADS, best_time, frame, job
from tests.benchmarks.methylation import simulate_betas


def mixture_by_scipy(values):
    """The best mean log likelihood, by L-BFGS with its exact gradient."""
    logs = np.stack([np.log(values), np.log1p(-values)])

    def loss(free):
        weights, shapes = special.softmax(free[:3]), np.exp(free[3:].reshape(3, 2))
        scales = np.log(weights) - special.betaln(*shapes.T)
        joint = np.exp(scales[:, None] + (shapes - 1) @ logs)
        total = joint.sum(axis=0)
        shares = joint / total / len(values)
        mass = shares.sum(axis=1)
        expected = special.psi(shapes) - special.psi(shapes.sum(axis=1))[:, None]
        slope = shapes * (shares @ logs.T - mass[:, None] * expected)
        return -np.log(total).mean(), -np.append(mass - weights, slope)

    start = np.log([1, 1, 1, 2, 12, 5, 5, 12, 2])
    return -optimize.minimize(loss, start, jac=True, method="L-BFGS-B").fun


@job
def beta_mixture(rng):
    values = simulate_betas(rng, (100, 10000))[0]
    X = frame(values)
    best, theirs = best_time(lambda: mixture_by_scipy(values.ravel()))
    fitted, ours = best_time(lambda: BetaMixture().fit(X))
    weights, a, b, _ = fitted.states_.to_numpy().T
    own = np.log(stats.beta.pdf(values[..., None], a, b) @ weights).mean()
    check = f"log likelihood {own:.6f} against {best:.6f}"
    yield "beta mixture, 100 x 10,000", ours, "scipy L-BFGS", theirs, 1, check


@job
def variability(rng):
    values, y = rng.normal(size=(300, 50000)), np.arange(300) % 5 == 0
    values[y, :500] *= 2
    X = frame(values)
    levene, theirs = best_time(lambda: stats.levene(values[y], values[~y], axis=0))
    fitted, ours = best_time(lambda: VariabilitySelector(n_jobs=THREADS).fit(X, y))
    check = f"F correlates {np.corrcoef(fitted.scores_, levene.statistic)[0, 1]:.4f}"
    yield "spread selection, 300 x 50,000", ours, "scipy levene", theirs, 1, check


@job
def logistic_interactions(rng):
    values, y = rng.binomial(2, 0.3, (5000, 20)), rng.integers(2, size=5000)
    X, pairs = frame(values), list(combinations(range(20), 2))

    def gain(a, b):
        design = np.column_stack([np.ones(len(y)), a, b, a * b])
        null, full = (sm.Logit(y, design[:, :k]).fit(disp=0).llf for k in (3, 4))
        return 2 * (full - null)

    gains, theirs = best_time(lambda: [gain(*values[:, pair].T) for pair in pairs])
    tests, ours = best_time(lambda: interaction_test(X, y, pairs))
    error = np.abs(np.sort(gains) - np.sort(tests["statistic"])).max()
    check = f"statistics within {error:.0e}"
    yield "interaction tests, 190 pairs", ours, "statsmodels Logit", theirs, 1, check


@job
def conditional_logistic(rng):
    values, sets = rng.normal(size=(5000, 8)), np.arange(5000) // 5
    risk = (0.5 * values[:, 0] + rng.gumbel(size=5000)).reshape(-1, 5)
    X, y = frame(values), (risk == risk.max(axis=1, keepdims=True)).ravel() * 1
    result, theirs = best_time(lambda: ConditionalLogit(y, values, groups=sets).fit())
    fitted, ours = best_time(lambda: ConditionalLogisticRegression().fit(X, y, sets))
    check = f"coefficients within {np.abs(fitted.coef_ - result.params).max():.0e}"
    yield "1,000 sets of 1:4", ours, "statsmodels ConditionalLogit", theirs, 1, check
