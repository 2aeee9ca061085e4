"""The multiple kernel classifier that tunes itself."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer

from .._core.checks import check_number, examples, warn
from .._core.estimator import learns
from .._core.names import as_list
from .._core.typing import TableLike
from ._base import BaseMKL
from ._tuning import Scores, choose, cross_decide, make_grid


class SMOMKLClassifierCV(BaseMKL):
    """`SMOMKLClassifier` with C, p and gamma chosen for each pair of classes.

    Scaling and selection are redone in every fold. Of the settings within one
    standard error of the best, it takes the nearest to C=1, p=2 and gamma="scale",
    so that a small class does not choose by luck.

    Parameters
    ----------
    Cs : sequence of float, default=(0.03, 0.1, 0.3, 1, 3)
    ps : sequence of float, default=(4 / 3, 2, 4)
    gammas : sequence of "scale" or float, default=("scale",)
    cv : int, splitter or list of splits, default=5
        A number gives stratified folds, or with `groups` folds of whole groups. A
        class may have fewer samples than that.
    scoring : str or callable, default=None
        A scikit-learn scorer, which judges each pair's decisions with the labels 0
        and 1. By default, a smoothed accuracy that follows `class_weight`.
    kernels : sequence or dict, default=("linear", "poly", "rbf")
        This and the rest are as in `SMOMKLClassifier`.
    views : "auto", dict or None, default="auto"
    feature_types : dict, default=None
    degree : int, default=2
    selector : feature selector, default=None
    class_weight : dict or "balanced", default=None
    solver : {"auto", "smo", "cvxpy"}, default="auto"
    tol : float, default=1e-3
    max_iter : int, default=None
    cache_size : float, default=1024
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
    min_coverage : float, default=0.5
    n_jobs : int, default=None
        The number of folds that are fitted at once.
    verbose : bool, default=False

    Attributes
    ----------
    best_params_ : DataFrame of shape (n_pairs, 3)
        Each pair's `C`, `p` and `gamma`.
    cv_results_ : DataFrame
        For each pair and setting: `mean_test_score`; `std_error`, that of its
        difference from the best; and whether it was `chosen`. The best of many scores
        is hopeful, so judge the classifier by an outer cross-validation.
    classes_ : ndarray of shape (n_classes,)
        With this come all attributes of `SMOMKLClassifier`.

    Examples
    --------
    >>> from skhetero import SMOMKLClassifierCV
    >>> from skhetero.datasets import make_multiomics
    >>> X, y = make_multiomics(n_classes=3, random_state=0, return_X_y=True)
    >>> SMOMKLClassifierCV().fit(X, y).best_params_.index.tolist()
    ['0 vs 1', '0 vs 2', '1 vs 2']
    """

    def __init__(
        self,
        *,
        Cs: Sequence[float] = (0.03, 0.1, 0.3, 1.0, 3.0),
        ps: Sequence[float] = (4 / 3, 2.0, 4.0),
        gammas: Sequence[float | Literal["scale"]] = ("scale",),
        cv: Any = 5,
        scoring: Any = None,
        kernels: Any = ("linear", "poly", "rbf"),
        views: Mapping[Any, Any] | Literal["auto"] | None = "auto",
        feature_types: Mapping[Any, Any] | None = None,
        degree: int = 2,
        selector: Any = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        solver: Literal["auto", "smo", "cvxpy"] = "auto",
        tol: float = 1e-3,
        max_iter: int | None = None,
        cache_size: float = 1024,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.ps = ps
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.kernels = kernels
        self.views = views
        self.feature_types = feature_types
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

    def _candidates(self, name: str, low: float, **options: Any) -> list[Any]:
        values = as_list(getattr(self, name))
        for value in values or [None]:
            check_number(f"Each of {name}", value, low, **options)
        return values

    @learns
    def fit(
        self, X: TableLike, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Choose each pair's setting, and refit on all samples.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
        groups : array-like of shape (n_samples,), default=None
            For the splitter. It is requested when metadata routing is on.

        Returns
        -------
        self : SMOMKLClassifierCV
        """
        Cs, ps = self._candidates("Cs", 0, strict=True), self._candidates("ps", 1)
        gammas = self._candidates("gammas", 0, strict=True, also=["scale"])
        grid, scorer = make_grid(Cs, ps, gammas), get_scorer(self.scoring)
        table = self._read_training(X)
        training_set = self._prepare(table, y, sample_weight, ps)
        folds = self._inner_folds(self.cv, table, training_set.codes, groups)
        progress = "Folds" if self.verbose else None
        held_out = cross_decide(training_set, grid, folds, self.n_jobs, progress)
        if not all(fold.converged for own in held_out for fold in own):
            warn(
                "The solver stopped early in some folds. Raise max_iter or tol, or lower Cs.",
                ConvergenceWarning,
            )
        typical_gamma = 1 / np.mean([len(own) for own in training_set.columns])
        choices, tables, untuned = [], {}, []
        for name, task, own in zip(
            self._pair_names, training_set.tasks, held_out, strict=True
        ):
            means = errors = np.full(len(grid), np.nan)
            if len({side for fold in own for side in task.y[fold.positions]}) < 2:
                untuned.append(name)
            elif scorer is None:
                means, errors = Scores.by_sample(
                    task, training_set.weights, own
                ).compare()
            else:
                means, errors = Scores.by_fold(
                    task, training_set.weights, own, scorer
                ).compare()
            best = choose(grid, means, errors, float(typical_gamma))
            choices.append(grid[best])
            tables[name] = pd.DataFrame(grid).assign(
                mean_test_score=means,
                std_error=errors,
                chosen=np.arange(len(grid)) == best,
            )
        if untuned:
            warn(
                f"{examples(untuned)} cannot be tuned, and take the setting nearest the "
                "defaults: one class is never both trained on and held out."
            )
        self.cv_results_ = (
            pd.concat(tables, names=["pair", None]).droplevel(1).reset_index()
        )
        self.best_params_ = pd.DataFrame(choices, self._pair_names)
        self._finish(training_set, choices)
        return self
