"""The multiple kernel classifier."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from .._core.checks import check_number
from .._core.estimator import learns
from .._core.typing import TableLike
from ._base import BaseMKL
from ._training import Hyperparameters


class SMOMKLClassifier(BaseMKL):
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
    kernels : sequence or dict, default=("linear", "poly", "rbf")
        With x and z standardised, and before normalising: `x.z + 1`,
        `(gamma x.z + 1)^degree` and `exp(-gamma |x - z|^2)`. A callable takes two
        arrays of standardised samples and returns their kernel matrix. A dict gives
        some views their own kernels.
    views : "auto", dict or None, default="auto"
        "auto" groups columns by the text before `__`, and any others as "other". A dict
        maps each name to columns, a slice or a gene set; a gene stands for its column
        in every assay, and views may overlap. None is one view.
    feature_types : dict, default=None
        Overrides the type of some columns. Ordinal and binary ones count by their
        level's number, and a nominal one by indicators that share one unit of variance.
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
    layout_, machines_ : object
        The frozen views and machines, which `view_importance` reads.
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
        kernels: Any = ("linear", "poly", "rbf"),
        views: Mapping[Any, Any] | Literal["auto"] | None = "auto",
        feature_types: Mapping[Any, Any] | None = None,
        gamma: float | Literal["scale"] = "scale",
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
        self.C = C
        self.p = p
        self.kernels = kernels
        self.views = views
        self.feature_types = feature_types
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

    @learns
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
        check_number("C", self.C, 0, strict=True)
        check_number("p", self.p, 1)
        check_number("gamma", self.gamma, 0, strict=True, also=["scale"])
        training_set = self._prepare(self._read_training(X), y, sample_weight, [self.p])
        self._finish(
            training_set,
            [Hyperparameters(self.C, self.p, self.gamma)] * len(training_set.tasks),
        )
        return self
