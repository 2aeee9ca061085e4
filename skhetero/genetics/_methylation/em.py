"""EM for three beta distributions, on a fine histogram of the values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from ..._core.jit import kernel
from ..._core.typing import Array

N_BINS = 2**16
_N_GROUPS = 1024
# Where each state starts, and the shape of the one made-up value that it keeps. That
# value stops a state from dying out, or from shrinking onto a tie.
_PRIOR_SHAPES = np.array([[2.0, 12.0], [5.0, 5.0], [12.0, 2.0]])
_PRIOR_LOGS = special.psi(_PRIOR_SHAPES) - special.psi(_PRIOR_SHAPES.sum(1))[:, None]


@kernel
def count_values(values: Array, limit: float, counts: Array) -> None:
    """Add to `N_BINS` equal bins, then one bin for each censored end."""
    for value in values:
        if value <= limit:
            counts[N_BINS] += 1
        elif value >= 1 - limit:
            counts[N_BINS + 1] += 1
        elif value == value:
            counts[int(value * N_BINS)] += 1


def _log_tail(a: Array, b: Array, limit: float) -> Array:
    """The log of the integral of x^(a-1) (1-x)^(b-1) from 0 to `limit`."""
    chance = special.betainc(a, b, limit)
    result = np.log(np.maximum(chance, 1e-250)) + special.betaln(a, b)
    tiny = chance < 1e-250
    if tiny.any():
        a, b = a[tiny], b[tiny]
        # This far out, the tail's series is as good as geometric.
        series = 1 / (1 - (a + b) * limit / (a + 1))
        result[tiny] = a * np.log(limit) + b * np.log1p(-limit) + np.log(series / a)
    return result


@dataclass(frozen=True)
class Mixture:
    """Weights, and (a, b) for each state. Within `limit` of 0 or 1 is censored."""

    weights: Array
    shapes: Array
    limit: float

    @classmethod
    def from_logs(cls, logs: Array, limit: float) -> Self:
        """The mixture of a row of log(weight, a, b) for each state."""
        return cls(special.softmax(logs[:, 0]), np.exp(logs[:, 1:]), limit)

    @property
    def means(self) -> Array:
        """Each state's mean."""
        return self.shapes[:, 0] / self.shapes.sum(axis=1)

    @property
    def log_scales(self) -> Array:
        """The log of each weight over its density's normalising constant."""
        return np.log(self.weights) - special.betaln(*self.shapes.T)

    def log_ends(self) -> Array:
        """The log chance of each state (rows) with each censored end (columns)."""
        tails = _log_tail(self.shapes, self.shapes[:, ::-1], self.limit)
        return self.log_scales[:, None] + tails

    def log_densities(self, values: Array) -> Array:
        """The log of weight times density, with the states on a new first axis."""
        logs = np.log(values), np.log1p(-values)
        return np.stack(
            [
                scale + (a - 1) * logs[0] + (b - 1) * logs[1]
                for scale, (a, b) in zip(self.log_scales, self.shapes, strict=True)
            ]
        )

    def log_joint(self, values: Array) -> Array:
        """As `log_densities`, but a censored value has its end's mean density."""
        values = values.astype(np.float64, copy=False)
        result = self.log_densities(values.clip(self.limit, 1 - self.limit))
        ends = self.log_ends() - np.log(self.limit)
        result[:, values <= self.limit] = ends[:, :1]
        result[:, values >= 1 - self.limit] = ends[:, 1:]
        return result

    def _grid(self) -> Array:
        reach = -special.logit(self.limit)
        return special.expit(np.linspace(-reach, reach, 2001))

    def _cut(self, lower: int, upper: int) -> float:
        """The one threshold that confuses two states least."""
        grid = self._grid()
        below = self.weights[:, None] * special.betainc(*self.shapes.T[..., None], grid)
        best = int(np.argmax(below[lower] - below[upper]))

        def lead(value: float) -> float:
            logs = self.log_densities(np.array(value))
            return logs[lower] - logs[upper]

        left, right = grid[[max(best - 1, 0), min(best + 1, len(grid) - 1)]]
        crosses = lead(left) > 0 > lead(right)
        return optimize.brentq(lead, left, right) if crosses else grid[best]

    def thresholds(self) -> Array:
        """Where low gives way to medium, and medium to high."""
        cuts = [self._cut(0, 1), self._cut(1, 2)]
        return np.array(cuts if cuts[0] <= cuts[1] else [self._cut(0, 2)] * 2)

    def surest_values(self) -> tuple[float, float]:
        """The values at which low, and high, are most probable.

        Further out, a broad medium state can outlast a narrow outer one.
        """
        grid = np.concatenate([[0.0], self._grid()[1:-1], [1.0]])
        logs = self.log_joint(grid)
        low = np.where(
            grid <= self.means[1], logs[0] - np.logaddexp(*logs[1:]), -np.inf
        )
        high = np.where(
            grid >= self.means[1], logs[2] - np.logaddexp(*logs[:2]), -np.inf
        )
        return grid[low.argmax()], grid[high.argmax()]


def _grouped(counts: Array) -> tuple[Array, Array]:
    """Counts and mean (log x, log(1 - x)) in groups of equal width in logit(x)."""
    used = np.flatnonzero(counts[:N_BINS])
    centres, counts = (used + 0.5) / N_BINS, counts[used]
    logs = np.column_stack([np.log(centres), np.log1p(-centres)])
    group = np.floor((logs[:, 0] - logs[:, 1]) * _N_GROUPS / 16)
    _, starts = np.unique(group, return_index=True)
    sizes = np.add.reduceat(counts, starts)
    return sizes, np.add.reduceat(logs * counts[:, None], starts) / sizes[:, None]


def _censored_logs(mixture: Mixture) -> Array:
    """The expected (log x, log(1 - x)) by state and end: the tail's two slopes."""
    near, far = mixture.shapes, mixture.shapes[:, ::-1]
    up, down = 1 + 1e-5, 1 - 1e-5
    tails = _log_tail(
        np.stack([near * up, near * down, near, near]),
        np.stack([far, far, far * up, far * down]),
        mixture.limit,
    )
    slopes = np.stack([(tails[0] - tails[1]) / near, (tails[2] - tails[3]) / far], -1)
    slopes[:, 1] = slopes[:, 1, ::-1]
    return slopes / (up - down)


def _shapes_for(mean_logs: Array) -> Array:
    """The (a, b) with these means of (log x, log(1 - x)), by Newton steps."""
    geometric = np.exp(mean_logs)
    shapes = 0.5 + geometric / (2 * (1 - geometric.sum(axis=1, keepdims=True)))
    for _ in range(50):
        total = shapes.sum(axis=1, keepdims=True)
        slope = mean_logs - special.psi(shapes) + special.psi(total)
        own, shared = special.zeta(2, shapes), special.zeta(2, total)
        # The curvature is a diagonal less a constant: Sherman and Morrison's inverse.
        pull = (slope / own).sum(1, keepdims=True)
        step = (slope + pull / (1 / shared - (1 / own).sum(1, keepdims=True))) / own
        shapes = np.maximum(shapes + step, shapes / 4)
        if (np.abs(step) < 1e-5 * shapes).all():
            break
    return shapes


def fit_mixture(
    counts: Array, limit: float, max_iter: int, tol: float
) -> tuple[Mixture, int, bool]:
    """The mixture for `count_values`' counts, the rounds taken, and convergence.

    Each round extrapolates two EM steps (SQUAREM), and keeps the leap only if it gains.
    """
    sizes, logs = _grouped(counts)
    ends, n_values = counts[N_BINS:], counts.sum()

    def em_step(parameters: Array) -> tuple[Array, float]:
        """The next parameters, and the objective of the given ones."""
        mixture = Mixture.from_logs(parameters, limit)
        scales, powers = mixture.log_scales, mixture.shapes - 1
        joint = np.hstack([scales[:, None] + powers @ logs.T, mixture.log_ends()])
        total = np.logaddexp.reduce(joint)
        every = np.append(sizes, ends)
        shares = np.exp(joint - total) * every
        sums = shares[:, :-2] @ logs + _PRIOR_LOGS
        if ends.any():
            sums += (shares[:, -2:, None] * _censored_logs(mixture)).sum(axis=1)
        members = shares.sum(axis=1, keepdims=True) + 1
        following = np.hstack([members / members.sum(), _shapes_for(sums / members)])
        objective = total @ every + scales.sum() + (powers * _PRIOR_LOGS).sum()
        return np.log(following), objective / n_values

    parameters = np.log(np.column_stack([np.full(3, 1 / 3), _PRIOR_SHAPES]))
    previous, reach, n_iter, converged = -np.inf, 2.0, 0, False
    while n_iter < max_iter and not converged:
        first, objective = em_step(parameters)
        second, to_beat = em_step(first)
        step, bend = first - parameters, second - 2 * first + parameters
        ratio = np.linalg.norm(step) / max(float(np.linalg.norm(bend)), 1e-15)
        length = np.clip(ratio, 1, reach)
        leap = (2 * length * step + length**2 * bend).clip(-2, 2)
        landed, reached = em_step(parameters + leap)
        gained = reached >= to_beat
        parameters = landed if gained else second
        reach = min(reach * 2, 1e4) if gained else max(length / 4, 1)
        converged, previous, n_iter = objective - previous < tol, objective, n_iter + 1
    order = np.argsort(parameters[:, 1] - parameters[:, 2])
    return Mixture.from_logs(parameters[order], limit), n_iter, bool(converged)
