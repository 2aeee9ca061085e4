"""The parameters that logic regression and LogicFS share."""

import math
from typing import Any

from ..._core.checks import check_number, warn
from ..._core.estimator import TableEstimator
from ..._core.schema import Table
from ..._core.typing import Array, Seed, TableLike
from .._searching import Study
from .rules import list_conditions
from .search import LogicSettings

# Cells double with each tree, and ways to fill a sample's gaps with each leaf.
_MAX_TREES, _MAX_LEAVES = 5, 16
_STEPS_PER_CONDITION, _MIN_STEPS, _MAX_STEPS = 400, 25_000, 2_000_000
# An intercept for every few samples inflates the deviance that a rule removes.
_MIN_COHORT_SIZE = 10


class LogicEstimator(TableEstimator):
    """Reads a study, and settles the size and length of the search."""

    n_trees: int
    max_leaves: int
    penalty: float | str
    n_iter: int | str
    random_state: Seed
    classes_: Array

    def _prepare(
        self, X: TableLike, y: Any, cohorts: Any
    ) -> tuple[Table, Study, LogicSettings]:
        check_number("n_trees", self.n_trees, 1, _MAX_TREES, integer=True)
        check_number("max_leaves", self.max_leaves, 1, _MAX_LEAVES, integer=True)
        check_number("penalty", self.penalty, 0, also=["auto"])
        check_number("n_iter", self.n_iter, 1, integer=True, also=["auto"])
        table = self._read_training(X, cohorts, min_samples=2)
        features, cohorts = table.features, self._cohorts(table)
        study = Study.read(features, y, cohorts, self.random_state)
        if len(cohorts.labels) > max(len(features) / _MIN_COHORT_SIZE, 1):
            warn(
                f"The cohorts average under {_MIN_COHORT_SIZE} samples, so noise may "
                "give rules. Merge them, or use ConditionalLogisticRegression."
            )
        conditions = list_conditions(study.encoder)
        penalty, n_iter = self.penalty, self.n_iter
        if isinstance(penalty, str):
            # The extended BIC: a leaf pays for a parameter, and for being chosen.
            penalty = math.log(len(features)) + 2 * math.log(len(conditions) or 1)
        if isinstance(n_iter, str):
            n_iter = _STEPS_PER_CONDITION * len(conditions)
            n_iter = min(max(n_iter, _MIN_STEPS), _MAX_STEPS)
        self.penalty_, self.n_iter_ = float(penalty), int(n_iter)
        self.classes_, self.cohorts_ = study.classes, cohorts.labels
        settings = LogicSettings(
            conditions, self.n_trees, self.max_leaves, self.penalty_, self.n_iter_
        )
        return table, study, settings
