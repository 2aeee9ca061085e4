"""Multifactor dimensionality reduction."""

from collections.abc import Hashable, Sequence
from math import comb
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from ..._core.checks import check_number, examples, warn
from ..._core.classifiers import TableClassifierMixin
from ..._core.cohorts import Cohorts
from ..._core.estimator import TableTransformer, learns
from ..._core.folds import Folds
from ..._core.levels import sort_levels
from ..._core.parallel import draw_seed
from ..._core.schema import Table
from ..._core.targets import read_classes
from ..._core.typing import Array, Seed, TableLike, TableOf, TableT
from .._genotypes import GenotypeEncoder
from .._strata import check_contrast
from .cells import Rule
from .scan import Genotypes
from .search import BestCombinations, MDRSearch, is_partition, look_up


class MDRClassifier(TableClassifierMixin, TableTransformer):
    """Search all combinations of a few SNPs for the one that best tells cases apart.

    The genotypes of a combination divide the samples into cells. A cell is high-risk
    when its ratio of cases to controls reaches the overall one; with several cohorts,
    when it has at least as many cases as their own rates lead one to expect. A sample
    with a missing genotype counts as a coin toss for that combination.

    A high score shows association, which one strong SNP is enough to give. Test a
    pair for interaction with `skhetero.genetics.interaction_test`.

    Parameters
    ----------
    order : int or sequence of int, default=2
        The number of SNPs in a combination, from 1 to 4. Of several, the lowest is
        chosen whose held-out accuracy is within a standard error of the best.
    variant : {"classic", "robust", "pairwise"}, default="classic"
        "robust" gives no label to a cell that fails Fisher's exact test (with several
        cohorts, the Mantel-Haenszel test). "pairwise" labels a cell by the votes of
        the two-locus tables within it, which fills empty cells at orders 3 and 4.
    criterion : {"balanced_accuracy", "gini", "error"}, default="balanced_accuracy"
        What ranks the combinations. The Gini impurity of the cells and the share
        misclassified are those of polymorphism interaction analysis; lower is better.
        Under "error" a cell takes the label of its majority.
    cv : int, splitter, list of splits or None, default=5
        Each fold repeats the search. A number stratifies by class and cohort. `None`
        scans once.
    n_permutations : int, default=0
        How often to repeat the scan of every combination of every order, with labels
        shuffled within cohorts, for p-values.
    n_best : int, default=100
        The number of combinations to list for each order.
    cell_alpha : float, default=0.05
        The level of the robust variant's test.
    max_combinations : float or None, default=1e10
        A longer search is refused. Each repeated scan counts again.
    cohort : "auto", name, position or None, default="auto"
        The index level or column that holds the cohorts. `None` pools them.
    min_coverage : float, default=0.5
        The share of the training columns that a later table must have.
    n_jobs : int, default=None
    random_state : int, RandomState or None, default=None
        For the permutations.
    verbose : bool, default=False

    Attributes
    ----------
    best_features_ : list
        The names of the best combination of the chosen order, on all samples.
    interactions_ : DataFrame
        The chosen order first, and the best first in each: `features`, `order`, the
        criterion on the training samples, with folds the `consistency` (the number
        of folds won), and with permutations a `pvalue` adjusted for the whole search.
        A combination that won a fold is always listed.
    orders_ : DataFrame
        The first row of each order, with folds also `test_balanced_accuracy`: that of
        each fold's winner on the samples held out.
    order_ : int
    pvalue_ : float
        The least in `interactions_`, which tests whether any combination is
        associated with `y`. NaN without permutations.
    cells_ : DataFrame
        For each genotype cell of `best_features_`, its `controls`, `cases` and `risk`
        ("high", "low" or "unknown").
    classes_ : ndarray of shape (2,)
    case_class_ : object
        The class that "high-risk" refers to: 1, True, "case", "yes" and the like, or
        else the later one.
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray

    Examples
    --------
    >>> from skhetero import MDRClassifier
    >>> from skhetero.datasets import make_epistasis
    >>> study = make_epistasis(random_state=0)
    >>> mdr = MDRClassifier(n_permutations=99).fit(study.data, study.target)
    >>> mdr.best_features_ == study.interacting, mdr.pvalue_
    (True, 0.01)
    """

    def __init__(
        self,
        order: int | Sequence[int] = 2,
        *,
        variant: Literal["classic", "robust", "pairwise"] = "classic",
        criterion: Literal["balanced_accuracy", "gini", "error"] = "balanced_accuracy",
        cv: Any = 5,
        n_permutations: int = 0,
        n_best: int = 100,
        cell_alpha: float = 0.05,
        max_combinations: float | None = 1e10,
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.order = order
        self.variant = variant
        self.criterion = criterion
        self.cv = cv
        self.n_permutations = n_permutations
        self.n_best = n_best
        self.cell_alpha = cell_alpha
        self.max_combinations = max_combinations
        self.cohort = cohort
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @learns
    def fit(
        self, X: TableLike, y: Any, groups: Any = None, *, cohorts: Any = None
    ) -> Self:
        """Search the combinations.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Genotypes as 0/1/2, 1/2/3, letter pairs or dosages, and any factors with
            few levels. Other numbers are cut at their terciles.
        y : array-like of shape (n_samples,)
            Two classes.
        groups : array-like of shape (n_samples,), default=None
            Such as families. The folds keep them whole.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : MDRClassifier
        """
        rule, orders = self._rule(), self._orders()
        table = self._read_training(X, cohorts, min_samples=2)
        orders = sorted({min(order, len(self._features)) for order in orders})
        strata = self._read_strata(y, self._cohorts(table))
        folds = self._folds(table, strata, groups)
        self._check_length(orders, folds, len(strata))
        encoder, codes = GenotypeEncoder.learn(table.features)
        snps = Genotypes.sort(codes, encoder.n_levels)
        search = MDRSearch(snps, strata, folds, rule, self.n_jobs, self.verbose)
        rankings = [search.rank(order, self.n_best) for order in orders]
        chosen = search.choose(rankings)
        self.order_ = orders[chosen]
        self._tabulate(search, orders, rankings)
        self._keep_model(search, encoder, rankings[chosen].combinations[0])
        self._names_out = pd.Index(["high_risk"])
        return self

    def _minds_lost_cohorts(self) -> bool:
        return bool(self.n_permutations)

    def _rule(self) -> Rule:
        check_number("cell_alpha", self.cell_alpha, 0, 1, strict=True)
        check_number("n_permutations", self.n_permutations, 0, integer=True)
        check_number("n_best", self.n_best, 1, integer=True)
        check_number("max_combinations", self.max_combinations, 1, also=[None])
        if (self.variant, self.criterion) == ("pairwise", "gini"):
            raise ValueError(
                "criterion='gini' ignores how cells are labelled, so variant='pairwise' "
                "would not change the search. Choose another variant or criterion."
            )
        return Rule(self.variant, self.criterion, self.cell_alpha)

    def _orders(self) -> list[int]:
        given: Any = self.order
        orders = list(given) if np.ndim(given) == 1 and len(given) else [given]
        for order in orders:
            check_number("order", order, 1, 4, integer=True)
        if len(set(orders)) > 1 and self.cv is None:
            raise ValueError(
                "Choosing among several orders needs folds, since a higher order "
                "always fits better. Set cv, or give one order."
            )
        return list(map(int, orders))

    def _read_strata(self, y: Any, cohorts: Cohorts) -> Array:
        """Twice each sample's cohort, plus 1 for a case."""
        classes, codes = read_classes(y, len(cohorts.codes))
        if len(classes) > 2:
            raise ValueError(
                f"Only binary classification is supported, and y has {len(classes)} "
                f"classes: {examples(classes)}. Compare two, or one with the rest."
            )
        labels = classes.tolist()
        self.classes_, self.cohorts_ = classes, cohorts.labels
        self.case_class_ = sort_levels(labels)[1]
        check_contrast(cohorts, codes)
        return 2 * cohorts.codes + (codes == labels.index(self.case_class_))

    def _folds(self, table: Table, strata: Array, groups: Any) -> Folds:
        related = self._patients(table) if groups is None else groups
        if related is not None and self.n_permutations:
            warn(
                "The permutations ignore groups and patients, so the p-values are too "
                "small if their samples are related."
                " Keep one of each, or make them cohorts."
            )
        if self.cv is None:
            return []
        is_case = strata % 2
        dealt = is_case * strata.max() + strata
        codes = dealt if isinstance(self.cv, int | np.integer) else is_case
        folds = self._inner_folds(self.cv, table, codes, groups)
        if not folds:
            raise ValueError("cv gave no splits. A generator serves for one fit only.")
        return folds

    def _check_length(self, orders: list[int], folds: Folds, n_samples: int) -> None:
        count = sum(comb(len(self._features), order) for order in orders)
        scans = 1 + int(self.n_permutations)
        scans += 0 if is_partition(folds, n_samples) else len(folds)
        if self.max_combinations is not None and count * scans > self.max_combinations:
            repeats = f", each scanned {scans:,} times" if scans > 1 else ""
            raise ValueError(
                f"{len(self._features):,} features make {count:,} combinations of order "
                f"{examples(orders)}{repeats}, and max_combinations is "
                f"{self.max_combinations:,.0f}. Keep fewer SNPs (candidate genes, or one "
                "of each block in linkage), lower order or n_permutations, or raise "
                "max_combinations."
            )

    def _tabulate(
        self, search: MDRSearch, orders: list[int], rankings: list[BestCombinations]
    ) -> None:
        names, tables = self._features.tolist(), {}
        for order, own in zip(orders, rankings, strict=True):
            columns = np.sort(search.snps.columns[own.combinations]).tolist()
            tables[order] = pd.DataFrame(
                {
                    "features": [tuple(names[j] for j in row) for row in columns],
                    "order": order,
                    self.criterion: search.rule.scores(own.gains, search.sizes),
                }
                | ({"consistency": own.consistency} if search.folds else {})
            )
        self.pvalue_ = np.nan
        if self.n_permutations:
            seed = draw_seed(self.random_state)
            pvalues = search.pvalues(rankings, self.n_permutations, seed)
            for order, p in zip(orders, pvalues, strict=True):
                tables[order]["pvalue"] = p
            self.pvalue_ = float(min(p[0] for p in pvalues))
        self.orders_ = pd.concat([t[:1] for t in tables.values()]).set_index("order")
        if search.folds:
            self.orders_["test_balanced_accuracy"] = [r.test_accuracy for r in rankings]
        ranked = [tables.pop(self.order_), *tables.values()]
        self.interactions_ = pd.concat(ranked, ignore_index=True)

    def _keep_model(
        self, search: MDRSearch, encoder: GenotypeEncoder, best: Array
    ) -> None:
        best = best[np.argsort(search.snps.columns[best])]
        columns = search.snps.columns[best]
        codings = [encoder.codings[j] for j in columns]
        self._encoder = GenotypeEncoder(self._features[columns], codings)
        self.best_features_ = self._encoder.names.tolist()
        self._leans, counts = search.grid(search.design, 0, best)
        labels = np.array(["low", "unknown", "high"])
        self.cells_ = pd.DataFrame(
            {
                "controls": counts[0].ravel(),
                "cases": counts[1].ravel(),
                "risk": labels[np.sign(self._leans).astype(int).ravel() + 1],
            },
            pd.MultiIndex.from_product(
                [list(coding.levels) or [np.nan] for coding in codings],
                names=self.best_features_,
            ),
        )

    def _sample_leans(self, X: TableLike) -> Array:
        features = self._read(X).features
        columns = features.columns.get_indexer(self._encoder.names)
        return look_up(self._leans, self._encoder.encode(features.iloc[:, columns]))

    def predict_proba(self, X: TableLike) -> Array:
        """Give each class's share of the sample's cell, with one more of each added.

        The classes are weighted as for labelling, equally unless the criterion is
        "error", so the cases' share is above a half just in high-risk cells. It is a
        half where the risk is unknown. The pairwise variant gives a share of votes.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, 2)
        """
        leans = self._sample_leans(X)
        # The least step towards the controls lets the larger share be the prediction.
        leans = np.where(leans == 0, -np.finfo(float).eps, leans)
        signs = np.where(self.classes_ == self.case_class_, 1, -1)
        return 0.5 + leans[:, None] * signs / 2

    def predict(self, X: TableLike) -> Array:
        """Call the samples of high-risk cells cases, and all others controls.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        y : ndarray of shape (n_samples,)
        """
        larger = self.predict_proba(X).argmax(axis=1)
        return self.classes_[larger]

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Reduce the best combination to one attribute.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        high_risk : DataFrame or ndarray of shape (n_samples, 1)
            1 or 0; NaN if a genotype is missing or the cell has no label.
        """
        leans = self._sample_leans(X)
        return self._output(np.where(leans == 0, np.nan, leans > 0)[:, None], X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
