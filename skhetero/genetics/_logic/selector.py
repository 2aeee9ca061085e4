"""LogicFS: the rules of bagged logic regression, ranked by importance."""

from collections import Counter
from collections.abc import Hashable
from functools import partial
from itertools import product
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ..._core.checks import check_number
from ..._core.estimator import TableSelector, learns
from ..._core.parallel import map_chunks, slices
from ..._core.typing import Seed, TableLike
from .._searching import InteractionSearch, precedence
from .base import LogicEstimator
from .importance import (
    fit_bag,
    locus_frequency,
    multiple_tree_importance,
    single_tree_importance,
)
from .rules import describe, snps_of


class LogicFSSelector(TableSelector, LogicEstimator, InteractionSearch):
    """Select the SNPs of the rules that matter most to bagged logic regression.

    Logic regression is fitted to bootstrap samples, and its trees are broken into prime
    implicants. A rule's importance is the balanced accuracy that it adds on the samples
    left out, averaged over the bootstraps. Gaps and further classes are treated as in
    `LogicRegressionClassifier`.

    Parameters
    ----------
    n_trees : int, default=1
        One gives the single-tree importance: the rule is removed from the trees that
        have it, and added to the others. More give the multiple-tree importance: it is
        removed from the models that have it, and their coefficients are refitted.
    n_bootstraps : int, default=100
    max_leaves : int, default=12
        This and the next two are as in `LogicRegressionClassifier`.
    penalty : float or "auto", default="auto"
    n_iter : int or "auto", default="auto"
    min_importance : float, default=0.02
    min_frequency : float, default=0.5
        A SNP is selected if a rule with it reaches `min_importance`, and its `inclusion_`
        reaches this. Importance alone is no guard: the best rule in noise has some.
    min_features : int, default=1
        Keep at least this many SNPs, adding those of the next rules.
    max_features : int, default=None
        Keep at most this many.
    cohort : "auto", name, position or None, default="auto"
        The index level or column that holds the cohorts. `None` pools them.
        Each has an intercept, and is resampled and balanced on its own.
    min_coverage : float, default=0.5
        The least share of the selected columns that a later table must have.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        The number of threads.
    verbose : bool, default=False

    Attributes
    ----------
    interactions_ : DataFrame
        Every rule found, the most important first: `class`, `rule`, `features`,
        `importance`, and `frequency`, the share of the bootstraps that found it.
    inclusion_ : DataFrame of shape (n_features, 1 or n_classes)
        For each SNP in any model, the share of the bootstraps that use it or a proxy:
        a SNP whose squared correlation with it is at least 0.8.
    penalty_ : float
    n_iter_ : int
    classes_ : ndarray of shape (n_classes,)
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import LogicFSSelector
    >>> from skhetero.datasets import make_epistasis
    >>> X = make_epistasis(random_state=0).data
    >>> y = (X["snp3"] > 0) & (X["snp5"] == 0)
    >>> selector = LogicFSSelector(n_bootstraps=20, random_state=0).fit(X, y)
    >>> selector.interactions_["rule"][0]
    'snp3 in {1, 2} and snp5 = 0'
    """

    def __init__(
        self,
        n_trees: int = 1,
        *,
        n_bootstraps: int = 100,
        max_leaves: int = 12,
        penalty: float | Literal["auto"] = "auto",
        n_iter: int | Literal["auto"] = "auto",
        min_importance: float = 0.02,
        min_frequency: float = 0.5,
        min_features: int = 1,
        max_features: int | None = None,
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_trees = n_trees
        self.n_bootstraps = n_bootstraps
        self.max_leaves = max_leaves
        self.penalty = penalty
        self.n_iter = n_iter
        self.min_importance = min_importance
        self.min_frequency = min_frequency
        self.min_features = min_features
        self.max_features = max_features
        self.cohort = cohort
        self.min_coverage = min_coverage
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @learns
    def fit(self, X: TableLike, y: Any, *, cohorts: Any = None) -> Self:
        """Fit the bootstraps, and rank their rules.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Genotypes, as numbers or letter pairs.
        y : array-like of shape (n_samples,)
            Class labels. Of two, the rules describe the one that means "case" (1, True,
            "yes" and the like), or else the later one.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : LogicFSSelector
        """
        self._check_limits()
        check_number("n_bootstraps", self.n_bootstraps, 1, integer=True)
        check_number("min_importance", self.min_importance, 0, 1)
        check_number("min_frequency", self.min_frequency, 0, 1)
        table, study, settings = self._prepare(X, y, cohorts)
        bags = list(
            map_chunks(
                partial(fit_bag, study, settings),
                list(product(study.targets, range(self.n_bootstraps))),
                n_jobs=self.n_jobs,
                progress="Bootstraps" if self.verbose else None,
            )
        )
        measure = (
            multiple_tree_importance if self.n_trees > 1 else single_tree_importance
        )
        n_snps, found, inclusion = len(self._features), [], {}
        parts = slices(len(bags), self.n_bootstraps)
        for target, part in zip(study.targets, parts, strict=True):
            counts = Counter(rule for bag in bags[part] for rule in bag.model.rules)
            gains = measure(bags[part], study, study.labels == target)
            found += [(gains[rule], n, rule, target) for rule, n in counts.items()]
            inclusion[study.classes[target]] = locus_frequency(bags[part], study.copies)
        self.inclusion_ = pd.DataFrame(inclusion, self._features)
        found.sort(key=lambda own: (-own[0], -own[1]))
        self.interactions_ = pd.DataFrame(
            [
                describe(rule, study.encoder)
                | {"class": study.classes[target], "importance": gain}
                | {"frequency": count / self.n_bootstraps}
                for gain, count, rule, target in found
            ],
            columns=["class", "rule", "features", "importance", "frequency"],
        )
        is_stable = self.inclusion_.max(axis=1).to_numpy() >= self.min_frequency
        chosen = snps_of(
            rule for gain, _, rule, _ in found if gain >= self.min_importance
        )
        strength = precedence((snps_of([rule]) for _, _, rule, _ in found), n_snps)
        self._select(table, strength, is_stable & np.isin(np.arange(n_snps), chosen))
        return self
