"""What a fitted associator hands on to the analyses that build on it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._core.kinds import Kind
from .._core.typing import Array
from .._stats.pairs.adjust import Adjustment
from .._stats.pairs.bootstrap import Bootstrap, Statistic
from .._stats.pairs.scores import code_features
from .._stats.pairs.tiles import Tester
from ._variables import TestedVariables


@dataclass(frozen=True)
class Procedure:
    """How pairs are tested, so that other samples can be tested alike."""

    variables: TestedVariables
    null: str
    min_samples: int
    n_resamples: int
    seed: int
    statistics: Mapping[tuple[int, int], Statistic]

    def tester(
        self, values: Array, covariates: Array, cohorts: list[Array], n_jobs: int | None
    ) -> Tester:
        """Prepare encoded variables for testing, on the rows that have all covariates."""
        variables = self.variables
        complete = np.asarray(~np.isnan(covariates).any(axis=1))
        cohorts = [rows[complete[rows]] for rows in cohorts if complete[rows].any()]
        n_levels = np.array([len(feature.levels) for feature in variables.types])
        data = code_features(values, variables.kinds, n_levels, cohorts, n_jobs)
        bootstrap = adjustment = None
        if self.null == "bootstrap" or self.statistics:
            bootstrap = Bootstrap.draw(
                data.bounds, self.n_resamples, self.seed, self.statistics
            )
        if variables.covariates:
            kinds = np.array([t.kind for t in variables.covariates.values()])
            adjustment = Adjustment.of(covariates, kinds, cohorts)
        return Tester(data, self.null, self.min_samples, bootstrap, adjustment)


@dataclass(frozen=True)
class TestedPairs:
    """Row i of `associations_` is of the variables `a[i]` and `b[i]`."""

    procedure: Procedure
    a: Array
    b: Array
    # As `hash_ids` gives them.
    sample_ids: Array

    @property
    def variables(self) -> TestedVariables:
        return self.procedure.variables

    @property
    def signed(self) -> Array:
        """Which pairs have a direction."""
        nominal = self.variables.kinds == Kind.nominal
        return ~(nominal[self.a] | nominal[self.b])
