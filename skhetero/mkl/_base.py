"""What the classifier and its self-tuning form share."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_class_weight

from .._core.checks import check_number, check_option, examples, warn
from .._core.classifiers import TableClassifierMixin
from .._core.estimator import TableEstimator
from .._core.parallel import map_chunks
from .._core.schema import Table
from .._core.targets import read_classes, read_weights
from .._core.typing import Array, TableLike
from .._stats.moments import Moments
from ._custom import kernel_name
from ._layout import ViewLayout
from ._machines import SolverOptions, Task
from ._training import Hyperparameters, Trained, TrainingSet, decide_pairs, train
from ._votes import Votes


def _select(
    selector: Any,
    views: dict[Hashable, Array],
    names: pd.Index,
    index: pd.Index,
    values: Array,
    task: Task,
) -> tuple[dict[Hashable, Any], list[Array]]:
    """Each view's fitted selector and its columns, for one pair of classes."""
    selectors, selected = {}, []
    for view, columns in views.items():
        block = values[:, columns]
        rows = ~np.isnan(block).all(axis=1)
        if len(np.unique(task.y[rows])) < 2:
            selected.append(columns[:0])
            continue
        block = block[rows]
        if not get_tags(selector).input_tags.allow_nan:
            block = np.where(np.isnan(block), Moments.of(block).mean, block)
        frame = pd.DataFrame(
            block, index[task.samples[rows]], names[columns], copy=False
        )
        selectors[view] = clone(selector).fit(frame, task.y[rows].astype(int))
        selected.append(columns[selectors[view].get_support()])
    return selectors, selected


class BaseMKL(TableClassifierMixin, TableEstimator):
    """Subclasses choose C, p and gamma for each pair, between `_prepare` and `_finish`."""

    kernels: Any
    views: Any
    feature_types: Any
    degree: int
    selector: Any
    class_weight: Any
    solver: str
    tol: float
    max_iter: int | None
    cache_size: float
    decision_function_shape: str
    n_jobs: int | None
    verbose: bool

    def _settings(self, ps: Sequence[float]) -> SolverOptions:
        for name in ("tol", "cache_size"):
            check_number(name, getattr(self, name), 0, strict=True)
        check_number("degree", self.degree, 1, integer=True)
        check_number("max_iter", self.max_iter, 1, integer=True, also=[None])
        if self.solver == "smo" and 1 in ps:
            raise ValueError(
                "solver='smo' needs p above 1. For p=1, use solver='cvxpy'."
            )
        if self.selector is not None and not hasattr(self.selector, "get_support"):
            raise TypeError(
                f"selector must have get_support, as RankSumSelector does; got {self.selector!r}."
            )
        exact = self.solver == "cvxpy"
        # Single precision is as good as double down to this tolerance.
        single = self.tol >= 1e-4 and not exact and 1 not in ps
        dtype = np.float32 if single else np.float64
        return SolverOptions(
            exact, dtype, float(self.tol), self.max_iter, self.cache_size * 2**20
        )

    def _class_weights(self, codes: Array, weights: Array) -> Array:
        totals = np.bincount(codes, weights, len(self.classes_))
        if self.class_weight == "balanced":
            factors = totals.sum() / len(totals) / np.where(totals > 0, totals, np.inf)
        else:
            if not isinstance(self.class_weight, Mapping):
                check_option(
                    "class_weight, unless it is a dict,",
                    self.class_weight,
                    ["balanced", None],
                )
            factors = compute_class_weight(
                self.class_weight, classes=self.classes_, y=self.classes_
            )
        empty = ~(factors * totals > 0)
        if empty.any():
            raise ValueError(
                f"The class {examples(self.classes_[empty])} has no sample with a positive "
                "weight and a measured value. Leave its samples out."
            )
        return factors

    def _prepare(
        self, table: Table, y: Any, sample_weight: Any, ps: Sequence[float]
    ) -> TrainingSet:
        """Check everything, and give a task for each pair of classes, with a C of 1."""
        settings = self._settings(ps)
        layout, values = ViewLayout.learn(
            table, self.views, self.kernels, self.feature_types
        )
        self.layout_ = layout
        if np.isnan(values).all():
            raise ValueError("Every value in X is missing.")
        self.classes_, codes = read_classes(y, len(values))
        weights = read_weights(sample_weight, len(values)) * ~np.isnan(values).all(
            axis=1
        )
        costs = weights * self._class_weights(codes, weights)[codes]
        pairs, tasks = list(combinations(range(len(self.classes_)), 2)), []
        for first, second in pairs:
            rows = np.flatnonzero(((codes == first) | (codes == second)) & (costs > 0))
            positive = second if len(pairs) == 1 else first
            tasks.append(
                Task(rows, np.where(codes[rows] == positive, 1.0, -1.0), costs[rows])
            )
        self.class_pairs_ = [
            tuple(self.classes_[list(pair)].tolist()) for pair in pairs
        ]
        names = layout.encoding.names
        index = (table.whole if self.selector is None else self._labelled(table)).index
        select = partial(_select, self.selector, layout.columns, names, index)
        return TrainingSet(
            values=values,
            codes=codes,
            weights=weights,
            tasks=tasks,
            columns=list(layout.columns.values()),
            owners=layout.encoding.owners,
            kernels=layout.kernels,
            degree=self.degree,
            settings=settings,
            select=None if self.selector is None else select,
        )

    def _finish(
        self, training_set: TrainingSet, choices: Sequence[Hyperparameters]
    ) -> None:
        """Fit each pair with its choice, on all of its samples."""
        progress = "Class pairs" if self.verbose else None
        run = partial(map_chunks, n_jobs=self.n_jobs, progress=progress)
        jobs = [
            (task, [c]) for task, c in zip(training_set.tasks, choices, strict=True)
        ]
        if training_set.select is None:
            groups = [train(training_set, jobs, run)]
        else:
            groups = list(run(partial(train, training_set), [[job] for job in jobs]))
            self.selectors_ = [group.selectors for group in groups]
        self._describe(groups, training_set)
        self.machines_ = groups

    @property
    def _pair_names(self) -> list[str]:
        return [f"{a} vs {b}" for a, b in self.class_pairs_]

    def _describe(self, groups: list[Trained], training_set: TrainingSet) -> None:
        """Set the public attributes."""
        solutions = [solution for group in groups for solution in group.solutions]
        layout, names = self.layout_, self._features.to_numpy(dtype=object)
        self.views_ = {view: names[own].tolist() for view, own in layout.views.items()}
        self.kernel_names_ = np.array(
            [
                f"{view}__{kernel_name(own, k)}"
                for view, own in zip(layout.views, layout.kernels, strict=True)
                for k in range(len(own))
            ],
            dtype=object,
        )
        self.kernel_weights_ = np.array([solution.weights for solution in solutions])
        starts = np.cumsum([0, *map(len, layout.kernels[:-1])])
        self.view_weights_ = pd.DataFrame(
            np.add.reduceat(self.kernel_weights_, starts, axis=1),
            index=self._pair_names,
            columns=list(layout.views),
        )
        beta = np.zeros((len(solutions), len(training_set.codes)))
        for row, task, solution in zip(
            beta, training_set.tasks, solutions, strict=True
        ):
            row[task.samples] = solution.beta
        support = np.flatnonzero(beta.any(axis=0))
        self.support_ = support[np.argsort(training_set.codes[support], kind="stable")]
        self.dual_coef_ = beta[:, self.support_]
        self.intercept_ = np.array([solution.intercept for solution in solutions])
        self.objective_ = np.array([solution.objective for solution in solutions])
        self.n_iter_ = np.array([solution.n_iter for solution in solutions])
        early = [
            p
            for p, s in zip(self.class_pairs_, solutions, strict=True)
            if not s.converged
        ]
        if early:
            warn(
                f"The solver stopped early for the classes {examples(early)}. Raise "
                "max_iter or tol, or lower C.",
                ConvergenceWarning,
            )

    def _pairwise_decisions(self, X: TableLike) -> Array:
        whole = self._as_fitted(X)
        values = self.layout_.encode(whole, self.schema_, self.min_coverage)
        return decide_pairs(self.machines_, values)

    def decision_function(self, X: TableLike) -> Array:
        """Compute decision values.

        The first sample with a new pattern of absent views makes the dual be solved
        again on the views that it has.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        decisions : ndarray
            Of shape (n_samples,) for two classes, positive for the second.
            Otherwise (n_samples, n_classes), or (n_samples, n_pairs) with "ovo".
        """
        decisions = self._pairwise_decisions(X)
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return decisions
        return Votes(self.classes_).decision_function(decisions)

    def predict(self, X: TableLike) -> Array:
        """Predict the class that wins most pairs.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        y : ndarray of shape (n_samples,)
        """
        decisions = self._pairwise_decisions(X)
        return Votes(self.classes_).predict(decisions)
