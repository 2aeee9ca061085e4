"""Testing a fitted associator's pairs again, on other samples."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.cohorts import Cohorts, find_cohorts
from .._core.kinds import Kind
from .._core.names import describe_absent
from .._core.steps import find_step, unwrap
from .._core.typing import Array, TableLike
from ._bufam import BUFAMAssociator
from ._rdn import RDNModuleFinder
from ._scan import retest_pairs, untested


@dataclass(frozen=True)
class Retest:
    """A table encoded as the associator's was, so that signs mean the same."""

    associator: BUFAMAssociator
    min_effect: float
    whole: pd.DataFrame
    values: Array
    covariates: Array

    @classmethod
    def of(cls, estimator: Any, X: TableLike, y: Any) -> Self:
        """From a fitted associator, a Pipeline with one, or a module finder."""
        if isinstance(unwrap(estimator), RDNModuleFinder):
            finder, _ = find_step(estimator, RDNModuleFinder)
            associator, min_effect = finder.associator_, finder.min_effect
        else:
            (associator, X), min_effect = find_step(estimator, BUFAMAssociator, X), 0.0
        whole, variables = associator._as_fitted(X), associator._variables
        found = associator._features.isin(whole.columns)
        if found.sum() < (2 if variables.target is None else 1):
            raise ValueError(
                f"{describe_absent(associator._features, found, whole.columns)} No pair "
                "can be tested. Rename its columns as in fit."
            )
        if variables.target is not None and y is None:
            raise ValueError(
                "The associator was fitted with y, so y is needed here too."
            )
        values = variables.encode(whole, y)
        return cls(
            associator,
            max(min_effect, associator.min_effect),
            whole,
            values,
            variables.encode_covariates(whole),
        )

    def cohorts(self, cohort: Hashable) -> Cohorts:
        """The table's cohorts. One that lacks the cohort column is a single cohort."""
        return find_cohorts(self.whole, cohort, self.associator._cohort_columns)

    def test(self, cohorts: list[Array]) -> Array:
        """A result for each row of `associations_`, from the given cohorts' rows."""
        associator = self.associator
        a, b = associator._pairs
        if np.isnan(self.covariates[np.concatenate(cohorts)]).any(axis=1).all():
            return untested(len(a))
        tester = associator._tester(self.values, self.covariates, cohorts)
        return retest_pairs(
            tester, a, b, associator._variables.target, associator.n_jobs
        )

    def signed(self) -> Array:
        """Which rows of `associations_` have a direction."""
        variables, (a, b) = self.associator._variables, self.associator._pairs
        nominal = variables.kinds == Kind.nominal
        return ~(nominal[a] | nominal[b])
