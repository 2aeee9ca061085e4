"""Tests of level and of presence by class, each column on its own observed samples."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._core.parallel import slices
from .._core.typing import Array
from .groups import distinct_rows, group_sums, indicators
from .logistic import fit_logistic
from .moments import Moments, divide
from .pvalues import qvalues
from .within import WithinCohorts, values_per_response

_CHUNK_VALUES = 2**21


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


def _level_test(
    values: Array, design: Array, cohorts: Array, n_nuisance: int
) -> tuple[Array, Array]:
    """The F test of the design's last columns, given the first `n_nuisance`."""
    observed, moments = ~np.isnan(values), Moments.of(values)
    centred = np.where(observed, values - moments.mean, 0.0)
    model = WithinCohorts.of(design, cohorts, cohorts.max() + 1, observed, centred)
    nuisance, nuisance_rank, between, df = model.explain(n_nuisance)
    within = np.maximum(moments.squares - nuisance - between, 0.0)
    residual_df = moments.count - nuisance_rank - df
    rounding = 1e-13 * moments.squares
    testable = (df > 0) & (residual_df > 0) & (between + within > 100 * rounding)
    f = divide(between * residual_df, np.maximum(within, rounding) * df * testable)
    return f, special.fdtrc(df, residual_df, f)


def _presence_test(
    observed: Array, design: Array, cohorts: Array, n_nuisance: int, correction: bool
) -> tuple[Array, Array]:
    """The likelihood ratio of two logistic models: for one table, the G-test."""
    cells, cell = distinct_rows(np.column_stack([cohorts, design]))
    cohorts, design = cells[:, 0].astype(np.intp), cells[:, 1:]
    present, totals = group_sums(observed, cell, len(cells)), np.bincount(cell)
    null = fit_logistic(design[:, :n_nuisance], cohorts, present, totals)
    gain = null.deviance - fit_logistic(design, cohorts, present, totals).deviance
    _, nuisance_rank, pearson, df = WithinCohorts.of(
        design, cohorts, cohorts.max() + 1, null.weights, null.residuals
    ).explain(n_nuisance)
    g = statistic = np.where(df > 0, np.maximum(gain, 0.0), np.nan)
    if correction:
        share = 1 - divide(nuisance_rank, totals @ (null.weights > 0))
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
    nuisance = (covariates[rows] - spread.mean) / spread.scale
    design, cohorts = (
        np.hstack([nuisance, indicators(codes[rows])[:, 1:]]),
        cohorts[rows],
    )
    width = _CHUNK_VALUES // values_per_response(
        len(design), design.shape[1], cohorts.max() + 1
    )
    for part in slices(values.shape[1], width):
        block = values[rows, part].astype(np.float64)
        results[:2, part] = _level_test(block, design, cohorts, nuisance.shape[1])
        observed = ~np.isnan(block)
        gappy = np.flatnonzero(observed.any(axis=0) & ~observed.all(axis=0))
        if presence and len(gappy):
            results[2:, part.start + gappy] = _presence_test(
                observed[:, gappy], design, cohorts, nuisance.shape[1], correction
            )
    return Evidence(*results)


def strength(pvalues: Array) -> Array:
    """The |z| of each p-value, and 0 where there was no test."""
    return np.nan_to_num(-special.ndtri(np.maximum(pvalues, 1e-300) / 2))
