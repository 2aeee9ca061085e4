"""Selection of interacting SNPs by support vector machines."""

from collections.abc import Hashable
from math import comb
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from ..._core.checks import check_number, warn
from ..._core.estimator import TableSelector, learns
from ..._core.typing import Array, Seed, TableLike
from .._searching import InteractionSearch, Study, precedence
from .._strata import error_of_guess
from .fitness import Fitness
from .search import add_recursively, eliminate_recursively, evolve, search_locally

_TABLE_ROWS = 100


class SVMInteractionSelector(TableSelector, InteractionSearch):
    """Select the subset of SNPs on which a support vector machine predicts best.

    The machine has an RBF kernel on one-hot genotypes and balanced classes. A subset's
    fitness is its cross-validated balanced accuracy, less a penalty for each SNP. With
    more than two classes, each is set against the rest and the scores are averaged.
    A missing genotype is spread over the SNP's genotypes by their frequencies.

    Parameters
    ----------
    search : {"rfa", "rfe", "local", "genetic"}, default="rfa"
        "rfa" scores all pairs and adds SNPs to the best. "rfe" starts from all SNPs and
        drops those that the margin needs least. "local" adds, drops or swaps one SNP at
        a time, from random subsets. "genetic" breeds a population of subsets.
    max_order : int, default=4
        The most SNPs in a subset.
    C : float, default=1.0
    gamma : float or "scale", default="scale"
        Both as in `SVC`, but "scale" is one over the number of SNPs in the subset.
    size_penalty : float or "auto", default="auto"
        The accuracy that a SNP must add. "auto" is the standard error of a guess.
    cv : int, splitter or list of splits, default=5
        A number stratifies by class and cohort, or with `groups` keeps those whole.
    n_init : int, default=20
        The starts of the local search.
    population_size : int, default=100
    n_iter_no_change : int, default=20
        The genetic search stops after this many generations with no fitter subset.
    max_pairs : int, default=10_000_000
        "rfa" refuses a table with more pairs of SNPs.
    min_features : int, default=1
        Keep at least this many SNPs, adding those of the next best subsets.
    cohort : "auto", name, position or None, default="auto"
        The index level or column that holds the cohorts. `None` pools them.
        Classes are balanced within each, in training and in scoring.
    min_coverage : float, default=0.5
        The least share of the selected columns that a later table must have.
    random_state : int, RandomState or None, default=None
        For the local and genetic searches, and for gaps.
    n_jobs : int, default=None
        The number of threads.
    verbose : bool, default=False

    Attributes
    ----------
    interactions_ : DataFrame
        The 100 fittest subsets that were scored, best first: `features`, `order`,
        `balanced_accuracy` and `fitness`. The best of many scores is hopeful, so judge
        the selection by an outer cross-validation.
    best_features_ : list
        The fittest subset. There is one even in pure noise.
    size_penalty_ : float
    classes_ : ndarray of shape (n_classes,)
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import SVMInteractionSelector
    >>> from skhetero.datasets import make_epistasis
    >>> study = make_epistasis(random_state=0)
    >>> selector = SVMInteractionSelector().fit(study.data, study.target)
    >>> selector.best_features_ == study.interacting
    True
    """

    max_features = None

    def __init__(
        self,
        search: Literal["rfa", "rfe", "local", "genetic"] = "rfa",
        *,
        max_order: int = 4,
        C: float = 1.0,
        gamma: float | Literal["scale"] = "scale",
        size_penalty: float | Literal["auto"] = "auto",
        cv: Any = 5,
        n_init: int = 20,
        population_size: int = 100,
        n_iter_no_change: int = 20,
        max_pairs: int = 10_000_000,
        min_features: int = 1,
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.search = search
        self.max_order = max_order
        self.C = C
        self.gamma = gamma
        self.size_penalty = size_penalty
        self.cv = cv
        self.n_init = n_init
        self.population_size = population_size
        self.n_iter_no_change = n_iter_no_change
        self.max_pairs = max_pairs
        self.min_features = min_features
        self.cohort = cohort
        self.min_coverage = min_coverage
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        check_number("C", self.C, 0, strict=True)
        check_number("gamma", self.gamma, 0, strict=True, also=["scale"])
        check_number("size_penalty", self.size_penalty, 0, 1, also=["auto"])
        for name in (
            *("max_order", "n_init", "population_size"),
            *("n_iter_no_change", "max_pairs", "min_features"),
        ):
            check_number(name, getattr(self, name), 1, integer=True)

    def _search(self, fitness: Fitness, snps: Array) -> None:
        order = min(self.max_order, len(snps))
        progress = "Subsets" if self.verbose else None
        if self.search == "rfe":
            eliminate_recursively(fitness, snps, order, progress)
        elif self.search == "local":
            search_locally(fitness, snps, order, self.n_init, progress)
        elif self.search == "genetic":
            size, patience = self.population_size, self.n_iter_no_change
            evolve(fitness, snps, order, size, patience, progress)
        elif order > 1 and comb(len(snps), 2) > self.max_pairs:
            raise ValueError(
                f"{len(snps):,} SNPs make {comb(len(snps), 2):,} pairs, and max_pairs is "
                f"{self.max_pairs:,}. Raise it, or narrow the SNPs with MDRClassifier."
            )
        else:
            add_recursively(fitness, snps, order, progress)

    @learns
    def fit(
        self, X: TableLike, y: Any, groups: Any = None, *, cohorts: Any = None
    ) -> Self:
        """Search for the fittest subset.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Genotypes, as numbers or letter pairs.
        y : array-like of shape (n_samples,)
            Class labels.
        groups : array-like of shape (n_samples,), default=None
            For the splitter. It is requested when metadata routing is on.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : SVMInteractionSelector
        """
        self._check_parameters()
        table = self._read_training(X, cohorts, min_samples=2)
        cohorts = self._cohorts(table)
        study = Study.read(table.features, y, cohorts, self.random_state)
        codes = study.strata if isinstance(self.cv, Integral) else study.labels
        folds = self._inner_folds(self.cv, table, codes, groups)
        held_out = {label for _, test in folds for label in study.labels[test]}
        if len(held_out) < len(study.classes):
            raise ValueError(
                "cv must hold out samples of every class, or accuracy cannot be "
                "balanced. Use stratified folds."
            )
        self.classes_, self.cohorts_ = study.classes, cohorts.labels
        errors = [
            error_of_guess(study.labels == k, study.cohorts) for k in study.targets
        ]
        auto = isinstance(self.size_penalty, str)
        self.size_penalty_ = float(np.mean(errors) if auto else self.size_penalty)
        fitness = Fitness(
            study, folds, self.C, self.gamma, self.size_penalty_, self.n_jobs
        )
        varies = study.encoder.n_levels > 1
        self._search(fitness, np.flatnonzero(varies) if varies.any() else np.arange(1))
        if not fitness.converged:
            warn("Some machines stopped early. Lower C.", ConvergenceWarning)
        ranked = fitness.rank(fitness.scores)
        shown = ranked[:_TABLE_ROWS]
        self.interactions_ = pd.DataFrame(
            {
                "features": [tuple(self._features[list(own)]) for own in shown],
                "order": list(map(len, shown)),
                "balanced_accuracy": [fitness.scores[own] for own in shown],
                "fitness": list(map(fitness.of, shown)),
            }
        )
        self.best_features_ = list(self.interactions_["features"][0])
        chosen = np.isin(np.arange(len(varies)), ranked[0])
        self._select(table, precedence(ranked, len(varies)), chosen)
        return self
