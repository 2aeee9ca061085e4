"""Testing a fitted associator's pairs again, on other samples."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.cohorts import Cohorts, given_cohorts, warn_if_nameless
from .._core.names import describe_absent
from .._core.row_order import check_row_order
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
    given: Cohorts | None

    @classmethod
    def of(cls, estimator: Any, X: TableLike, y: Any, cohorts: Any) -> Self:
        """From a fitted associator, a Pipeline with one, or a module finder."""
        check_row_order(X, y=y)
        if isinstance(unwrap(estimator), RDNModuleFinder):
            finder, _ = find_step(estimator, RDNModuleFinder)
            associator, min_effect = finder.associator_, finder.min_effect
        else:
            (associator, X), min_effect = find_step(estimator, BUFAMAssociator, X), 0.0
        schema, variables = associator.schema_, associator.result_.variables
        whole = schema.match(X)
        found = schema.features.isin(whole.columns)
        if found.sum() < (2 if variables.target is None else 1):
            raise ValueError(
                f"{describe_absent(schema.features, found, whole.columns)} No pair "
                "can be tested. Rename its columns as in fit."
            )
        if variables.target is not None and y is None:
            raise ValueError(
                "The associator was fitted with y, so y is needed here too."
            )
        warn_if_nameless("The analysis", X, associator.cohort, cohorts)
        values = variables.encode(whole, y)
        return cls(
            associator,
            max(min_effect, associator.min_effect),
            whole,
            values,
            variables.encode_covariates(whole),
            None if cohorts is None else given_cohorts(cohorts, X, len(whole)),
        )

    def cohorts(self, cohort: Hashable) -> Cohorts:
        """The table's cohorts. One that lacks the cohort column is a single cohort."""
        schema = replace(self.associator.schema_, cohort=cohort)
        return self.given or schema.cohorts(self.whole)

    def test(self, cohorts: list[Array]) -> Array:
        """A result for each row of `associations_`, from the given cohorts' rows."""
        result, n_jobs = self.associator.result_, self.associator.n_jobs
        if np.isnan(self.covariates[np.concatenate(cohorts)]).any(axis=1).all():
            return untested(len(result.a))
        tester = result.procedure.tester(self.values, self.covariates, cohorts, n_jobs)
        return retest_pairs(tester, result.a, result.b, result.variables.target, n_jobs)
