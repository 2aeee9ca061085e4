"""The multiple kernel classifier."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_class_weight

from .._core.checks import check_number, check_option, examples, warn
from .._core.estimator import TableEstimator
from .._core.missing import to_numbers
from .._core.moments import Moments
from .._core.names import align, check_coverage
from .._core.parallel import map_chunks
from .._core.targets import read_classes, read_weights
from .._core.typing import Array, TableLike
from .._core.views import find_views
from ._kernels import KERNELS, TrainingKernels, View, kernel_spans
from ._machines import Machines, Settings, Task, solve_task


class SMOMKLClassifier(ClassifierMixin, TableEstimator):
    """A support vector machine that learns how to weigh the kernels of several views.

    Each view is standardised and gives each kernel, normalised to a diagonal of 1.
    Their weights, non-negative with an lp-norm of 1, are learned for each pair of
    classes. A sample may lack whole views, in `fit` and afterwards; other gaps take
    the training mean. For probabilities, wrap it in `CalibratedClassifierCV`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of errors. With one kernel it is the C of `SVC`.
    p : float, default=2.0
        The norm of the kernel weights: 1 picks few kernels, and a large p weighs
        them alike.
    kernels : sequence of {"linear", "poly", "rbf"}, default=all three
        With x and z standardised, and before normalising: `x.z + 1`,
        `(gamma x.z + 1)^degree` and `exp(-gamma |x - z|^2)`.
    views : "auto", dict or None, default="auto"
        "auto" groups columns by the text before `__` if every column has it. A dict
        maps each name to columns or a slice. None is one view.
    gamma : "scale" or float, default="scale"
        "scale" is that of `SVC`, for each standardised view.
    degree : int, default=2
    selector : feature selector, default=None
        Cloned and fitted for each view and pair of classes. It needs `get_support`.
    class_weight : dict or "balanced", default=None
    solver : {"auto", "smo", "cvxpy"}, default="auto"
        "smo" needs p above 1. "cvxpy" is exact, and practical for a few hundred
        samples; "auto" uses it only for p = 1.
    tol : float, default=1e-3
        The largest violation of the optimality conditions, as in `SVC`.
    max_iter : int, default=None
        The most SMO steps for each pair of classes.
    cache_size : float, default=1024
        Megabytes for the Gram matrices, and as many for each running pair's kernel
        rows. What does not fit is computed when it is needed.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        As in `SVC`.
    min_coverage : float, default=0.5
        The least share of a view's columns that a later table must have, unless it
        lacks the view altogether.
    n_jobs : int, default=None
        The number of pairs of classes that are solved at once.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_pairs_ : list of tuples
        The pairs of classes, in the order of the rows below.
    views_ : dict
        Each view's column names.
    kernel_names_ : ndarray of shape (n_kernels,)
        `view__kernel`.
    kernel_weights_ : ndarray of shape (n_pairs, n_kernels)
        These are not importances: a view of noise can get as much as a useful one.
    view_weights_ : DataFrame of shape (n_pairs, n_views)
        The sums of each view's kernel weights.
    support_ : ndarray of shape (n_support,)
        Row numbers of the support vectors, grouped by class.
    dual_coef_ : ndarray of shape (n_pairs, n_support)
        As in `SVC`, positive for the second of two classes, and for the first of a
        pair when there are more.
    intercept_ : ndarray of shape (n_pairs,)
    objective_ : ndarray of shape (n_pairs,)
        The value of the dual.
    n_iter_ : ndarray of shape (n_pairs,)
    selectors_ : list of dicts
        For each pair, each view's fitted selector. Only with `selector`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import SMOMKLClassifier
    >>> from skhetero.datasets import make_multiomics
    >>> X, y = make_multiomics(missing_views=0.2, random_state=0, return_X_y=True)
    >>> classifier = SMOMKLClassifier().fit(X[:150], y[:150])
    >>> list(classifier.views_)
    ['mrna', 'methylation', 'protein']
    >>> classifier.score(X[150:], y[150:]) > 0.8
    True
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        p: float = 2.0,
        kernels: Sequence[str] = ("linear", "poly", "rbf"),
        views: Mapping[Any, Any] | str | None = "auto",
        gamma: float | str = "scale",
        degree: int = 2,
        selector: Any = None,
        class_weight: Mapping[Any, float] | str | None = None,
        solver: str = "auto",
        tol: float = 1e-3,
        max_iter: int | None = None,
        cache_size: float = 1024,
        decision_function_shape: str = "ovr",
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.p = p
        self.kernels = kernels
        self.views = views
        self.gamma = gamma
        self.degree = degree
        self.selector = selector
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.decision_function_shape = decision_function_shape
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_machines")

    def _settings(self) -> Settings:
        for name in ("C", "tol", "cache_size"):
            check_number(name, getattr(self, name), 0, strict=True)
        check_number("p", self.p, 1)
        check_number("gamma", self.gamma, 0, strict=True, also=["scale"])
        check_number("degree", self.degree, 1, integer=True)
        check_number("max_iter", self.max_iter, 1, integer=True, also=[None])
        check_option("solver", self.solver, ["auto", "smo", "cvxpy"])
        check_option(
            "decision_function_shape", self.decision_function_shape, ["ovr", "ovo"]
        )
        if self.solver == "smo" and self.p == 1:
            raise ValueError(
                "solver='smo' needs p above 1. For p=1, use solver='cvxpy'."
            )
        if self.selector is not None and not hasattr(self.selector, "get_support"):
            raise TypeError(
                f"selector must have get_support, as RankSumSelector does; got {self.selector!r}."
            )
        exact = self.solver == "cvxpy" or self.p == 1
        return Settings(
            float(self.p),
            exact,
            float(self.tol),
            self.max_iter,
            self.cache_size * 2**20,
        )

    def _kernel_list(self) -> list[str]:
        kernels = (
            [self.kernels] if isinstance(self.kernels, str) else list(self.kernels)
        )
        for name in kernels or [""]:
            check_option("Each of kernels", name, KERNELS)
        return kernels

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

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None) -> Self:
        """Learn the kernel weights and support vectors for each pair of classes.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as giving the sample twice.

        Returns
        -------
        self : SMOMKLClassifier
        """
        self.__dict__.pop("_machines", None)
        settings, kernels = self._settings(), self._kernel_list()
        table = self._read_training(X)
        self._views = find_views(table.whole.columns, self._features, self.views)
        self._used = np.unique(np.concatenate(list(self._views.values())))
        values = self._numbers(
            table.features.iloc[:, self._used]
            if len(self._used) < self.n_features_in_
            else table.features
        )
        self.classes_, codes = read_classes(y, len(values))
        weights = read_weights(sample_weight, len(values)) * ~np.isnan(values).all(
            axis=1
        )
        costs = self.C * weights * self._class_weights(codes, weights)[codes]
        pairs = list(combinations(range(len(self.classes_)), 2))
        tasks = []
        for first, second in pairs:
            rows = np.flatnonzero(((codes == first) | (codes == second)) & (costs > 0))
            positive = second if len(pairs) == 1 else first
            tasks.append(
                Task(rows, np.where(codes[rows] == positive, 1.0, -1.0), costs[rows])
            )

        def embed(
            values: Array, weights: Array, columns: list[Array]
        ) -> TrainingKernels:
            views = [
                View.fit(values, c, weights, kernels, self.gamma, self.degree)
                for c in columns
            ]
            points = [view.embed(values, settings.dtype) for view in views]
            return TrainingKernels(views, points, settings.budget)

        def fit_selected(task: Task) -> tuple[Machines, dict[Hashable, Any]]:
            rows = task.samples
            selectors, columns = self._select(
                values[rows], table.whole.index[rows], task.y
            )
            own = embed(values[rows], weights[rows], columns)
            task = Task(np.arange(len(rows)), task.y, task.costs)
            solution = solve_task(own, settings, task)
            return Machines(
                own.views, own.points, [task], [solution], settings
            ), selectors

        run = partial(
            map_chunks,
            n_jobs=self.n_jobs,
            progress="Class pairs" if self.verbose else None,
        )
        self.__dict__.pop("selectors_", None)
        if self.selector is None:
            shared = embed(values, weights, list(self._views.values()))
            solutions = list(run(partial(solve_task, shared, settings), tasks))
            machines = [
                Machines(shared.views, shared.points, tasks, solutions, settings)
            ]
        else:
            machines, self.selectors_ = map(
                list, zip(*run(fit_selected, tasks), strict=True)
            )
        self.class_pairs_ = [
            tuple(self.classes_[list(pair)].tolist()) for pair in pairs
        ]
        self._describe(machines, tasks, codes)
        self._machines = machines
        return self

    def _numbers(self, used: pd.DataFrame) -> Array:
        """All features as numbers, given those that some view uses."""
        if used.shape[1] == self.n_features_in_:
            return to_numbers(used)
        values = np.full((len(used), self.n_features_in_), np.nan)
        values[:, self._used] = to_numbers(used)
        return values

    def _select(
        self, values: Array, index: pd.Index, y: Array
    ) -> tuple[dict[Hashable, Any], list[Array]]:
        """Each view's fitted selector and its columns, for one pair of classes."""
        selectors, selected = {}, []
        for name, columns in self._views.items():
            block = values[:, columns]
            rows = ~np.isnan(block).all(axis=1)
            if len(np.unique(y[rows])) < 2:
                selected.append(columns[:0])
                continue
            block = block[rows]
            if not get_tags(self.selector).input_tags.allow_nan:
                block = np.where(np.isnan(block), Moments.of(block).mean, block)
            frame = pd.DataFrame(
                block, index[rows], self._features[columns], copy=False
            )
            selectors[name] = clone(self.selector).fit(frame, y[rows].astype(int))
            selected.append(columns[selectors[name].get_support()])
        return selectors, selected

    def _describe(
        self, machines: list[Machines], tasks: list[Task], codes: Array
    ) -> None:
        """Set the public attributes."""
        solutions = [solution for group in machines for solution in group.solutions]
        views = machines[0].views
        names = self._features.to_numpy(dtype=object)
        self.views_ = {
            name: names[columns].tolist() for name, columns in self._views.items()
        }
        self.kernel_names_ = np.array(
            [
                f"{name}__{k}"
                for name, view in zip(self._views, views, strict=True)
                for k in view.kernels
            ],
            dtype=object,
        )
        self.kernel_weights_ = np.array([solution.weights for solution in solutions])
        self.view_weights_ = pd.DataFrame(
            np.add.reduceat(
                self.kernel_weights_,
                [span.start for span in kernel_spans(views)],
                axis=1,
            ),
            index=[f"{a} vs {b}" for a, b in self.class_pairs_],
            columns=list(self._views),
        )
        beta = np.zeros((len(tasks), len(codes)))
        for row, task, solution in zip(beta, tasks, solutions, strict=True):
            row[task.samples] = solution.beta
        support = np.flatnonzero(beta.any(axis=0))
        self.support_ = support[np.argsort(codes[support], kind="stable")]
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
        wanted = (
            self._features
            if len(self._used) == self.n_features_in_
            else self._features[self._used]
        )
        if not whole.columns.equals(wanted):
            found = whole.columns.get_indexer(self._features) >= 0
            for columns in self._views.values():
                if found[columns].any():
                    check_coverage(
                        self._features[columns],
                        found[columns],
                        whole.columns,
                        self.min_coverage,
                    )
        values = self._numbers(align(whole, wanted, 0.0))
        empty = np.isnan(values).all(axis=1)
        if empty.any():
            warn(
                f"{empty.sum()} sample(s) have no measured value, and get the class of "
                f"most weight: {examples(whole.index[empty])}."
            )
        return np.hstack([group.decide(values) for group in self._machines])

    def _votes(self, decisions: Array) -> Array:
        """Each class's wins, with its summed margins as a tie-break below 1/3."""
        n_classes = len(self.classes_)
        first, second = np.eye(n_classes)[np.array(np.triu_indices(n_classes, 1))]
        margins = decisions @ (first - second)
        wins = (decisions >= 0) @ first + (decisions < 0) @ second
        return wins + margins / (3 * (np.abs(margins) + 1))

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
        if len(self.classes_) == 2:
            return decisions[:, 0]
        return (
            decisions
            if self.decision_function_shape == "ovo"
            else self._votes(decisions)
        )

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
        if len(self.classes_) == 2:
            return self.classes_[(decisions[:, 0] > 0).astype(np.intp)]
        return self.classes_[self._votes(decisions).argmax(axis=1)]
