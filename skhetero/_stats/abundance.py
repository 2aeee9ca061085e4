"""Tests of level and of presence by class, each column on its own observed samples."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._core.parallel import slices
from .._core.typing import Array
from .groups import indicators
from .linear import whiten
from .moments import Moments, divide
from .pvalues import qvalues

_CHUNK_VALUES = 2**21
_MAX_NEWTON_STEPS = 100


@dataclass(frozen=True)
class Evidence:
    """By column, each test's statistic and p-value; NaN where it cannot be made."""

    f: Array
    level_pvalues: Array
    g: Array
    presence_pvalues: Array

    @property
    def pvalues(self) -> Array:
        """Simes's combination of the two tests, or the only one."""
        both = self.level_pvalues, self.presence_pvalues
        return np.fmin(2 * np.fmin(*both), np.fmax(*both))

    @property
    def qvalues(self) -> Array:
        """The false discovery rate of `pvalues`."""
        return qvalues(self.pvalues)


def grams(design: Array, weights: Array) -> Array:
    """design' diag(w) design for each column w of `weights`."""
    size = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    return (weights.T @ products).reshape(-1, size, size)


def _level_test(values: Array, design: Array, n_nuisance: int) -> tuple[Array, Array]:
    """The F test of the design's last columns, given the first `n_nuisance`."""
    observed, moments = ~np.isnan(values), Moments.of(values)
    centred = np.where(observed, values - moments.mean, 0.0)
    gram, sums = grams(design, observed), centred.T @ design
    effects, rank = whiten(gram, sums)
    _, nuisance_rank = whiten(gram[:, :n_nuisance, :n_nuisance], sums[:, :n_nuisance])
    between = np.square(effects[:, n_nuisance:]).sum(axis=1)
    within = np.maximum(moments.squares - np.square(effects).sum(axis=1), 0.0)
    df, residual_df = rank - nuisance_rank, moments.count - rank
    rounding = 1e-13 * moments.squares
    testable = (df > 0) & (residual_df > 0) & (between + within > 100 * rounding)
    f = divide(between * residual_df, np.maximum(within, rounding) * df * testable)
    return f, special.fdtrc(df, residual_df, f)


def _deviance(logits: Array, present: Array, totals: Array) -> Array:
    return 2 * (totals * np.logaddexp(0, logits) - present * logits).sum(axis=0)


def _fit_logistic(design: Array, present: Array, totals: Array, logits: Array) -> Array:
    """Each column's fitted logits, by Newton steps from `logits`."""
    logits, active = logits.copy(), np.arange(present.shape[1])
    ridge = 1e-10 * np.eye(design.shape[1])
    for _ in range(_MAX_NEWTON_STEPS):
        own, counts = logits[:, active], present[:, active]
        chance = special.expit(own)
        slope = (counts - totals * chance).T @ design
        curvature = grams(design, totals * chance * (1 - chance)) + ridge
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        change, before = design @ step.T, _deviance(own, counts, totals)
        for _ in range(30):
            worse = _deviance(own + change, counts, totals) > before + 1e-9
            if not worse.any():
                break
            change[:, worse] /= 2
        logits[:, active] += change
        # Under separation the logits never settle, but the deviance does.
        active = active[(step * slope).sum(axis=1) > 1e-8]
        if not len(active):
            break
    return logits


def _presence_test(
    observed: Array, design: Array, n_nuisance: int, correction: bool
) -> tuple[Array, Array]:
    """The likelihood ratio of two logistic models: for one table, the G-test."""
    cells, cell = np.unique(design, axis=0, return_inverse=True)
    present = np.zeros((len(cells), observed.shape[1]))
    np.add.at(present, cell.ravel(), observed.astype(np.float64))
    totals = np.bincount(cell.ravel())[:, None]
    null = _fit_logistic(cells[:, :n_nuisance], present, totals, 0 * present)
    full = _fit_logistic(cells, present, totals, null)
    gain = _deviance(null, present, totals) - _deviance(full, present, totals)
    # A cohort with all of a column's values, or none, says nothing of presence.
    chance = special.expit(null)
    varies = chance * (1 - chance) > 1e-7
    gram = grams(cells, totals * chance * (1 - chance) * varies)
    slope = ((present - totals * chance) * varies).T @ cells
    scores, rank = whiten(gram, slope)
    _, nuisance_rank = whiten(gram[:, :n_nuisance, :n_nuisance], slope[:, :n_nuisance])
    df = rank - nuisance_rank
    g = statistic = np.where(df > 0, np.maximum(gain, 0.0), np.nan)
    if correction:
        pearson = np.square(scores[:, n_nuisance:]).sum(axis=1)
        share = 1 - divide(nuisance_rank, (totals * varies).sum(axis=0))
        statistic = np.minimum(g, pearson * share)
    return g, special.chdtrc(df, statistic)


def compare_classes(
    values: Array,
    codes: Array,
    cohorts: Array,
    covariates: Array,
    *,
    presence: bool = True,
    correction: bool = True,
) -> Evidence:
    """Test each column within cohorts. Samples that lack a covariate are left out."""
    rows = ~np.isnan(covariates).any(axis=1)
    results = np.full((4, values.shape[1]), np.nan)
    if len(np.unique(codes[rows])) < 2:
        return Evidence(*results)
    spread = Moments.of(covariates[rows])
    nuisance = np.hstack(
        [indicators(cohorts[rows]), (covariates[rows] - spread.mean) / spread.scale]
    )
    design = np.hstack([nuisance, indicators(codes[rows])[:, 1:]])
    width = _CHUNK_VALUES // max(len(design), design.shape[1] ** 2)
    for part in slices(values.shape[1], width):
        block = values[rows, part].astype(np.float64)
        results[:2, part] = _level_test(block, design, nuisance.shape[1])
        observed = ~np.isnan(block)
        gappy = np.flatnonzero(observed.any(axis=0) & ~observed.all(axis=0))
        if presence and len(gappy):
            results[2:, part.start + gappy] = _presence_test(
                observed[:, gappy], design, nuisance.shape[1], correction
            )
    return Evidence(*results)


def strength(pvalues: Array) -> Array:
    """The |z| of each p-value, and 0 where there was no test."""
    return np.nan_to_num(-special.ndtri(np.maximum(pvalues, 1e-300) / 2))
