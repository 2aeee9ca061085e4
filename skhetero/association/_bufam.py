"""Pairwise association tests for mixed types with gaps."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_memory, check_number, check_option, warn
from .._core.cohorts import warn_of_patients
from .._core.estimator import TableSelector, learns
from .._core.feature_types import parse_kind
from .._core.kinds import Kind
from .._core.names import hash_ids, locate
from .._core.parallel import draw_seed
from .._core.typing import Array, Seed, TableLike
from .._stats.pairs.bootstrap import Statistic
from ._result import Procedure, TestedPairs
from ._scan import BYTES_PER_PAIR, RankedPairs, scan_pairs
from ._variables import TestedVariables

KEEP_ALL_FEATURES = 3000
_TEST_NAMES = {
    (Kind.numeric, Kind.numeric): "spearman",
    (Kind.numeric, Kind.ordinal): "spearman",
    (Kind.numeric, Kind.binary): "wilcoxon",
    (Kind.numeric, Kind.nominal): "oneway",
    (Kind.ordinal, Kind.nominal): "oneway",
    (Kind.ordinal, Kind.ordinal): "linear-by-linear",
    (Kind.ordinal, Kind.binary): "linear-by-linear",
    (Kind.binary, Kind.binary): "chi-square",
    (Kind.binary, Kind.nominal): "chi-square",
    (Kind.nominal, Kind.nominal): "chi-square",
    **{(kind, Kind.survival): "log-rank" for kind in Kind},
}


class BUFAMAssociator(TableSelector):
    """Test pairs of features of any type, each on the samples that have both.

    Nothing is imputed. Scores are ranked and centred within cohorts, so that
    differences between cohorts cannot pose as associations. As a transformer it
    keeps the features that have a significant association.

    Parameters
    ----------
    feature_types : dict, default=None
        Overrides the inferred type of some columns: "numeric", "ordinal",
        "binary", "nominal", "identifier" (skipped), or a list of an ordinal's
        levels from low to high.
    survival : dict, default=None
        `{name: (time_column, event_column)}`. Each two columns are tested as one
        feature, by log-rank scores. A positive effect means longer survival.
    covariates : list of column names, default=None
        Every pair is adjusted for these, within cohorts. They are not tested or
        selected themselves, and samples that lack one are left out.
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts. "auto" looks for one
        named cohort; None pools all samples.
    null : {"auto", "asymptotic", "bootstrap"}, default="auto"
        "asymptotic" is the normal or chi-square limit of the permutation test, as
        in R's coin. "auto" replaces it by a saddlepoint tail where rare levels,
        ties or small samples make it too liberal. "bootstrap" is the procedure of
        Chen et al. (2016), whose Z-test shares the limit's faults.
    n_resamples : int, default=1000
        For `null="bootstrap"` and for `tests`.
    alpha : float, default=0.01
        The false discovery rate (Benjamini-Hochberg).
    min_effect : float, default=0.0
        Pairs with a smaller absolute effect are neither stored nor used to select. They
        still count in the q-values, which can then be up to 0.3% too large.
    min_samples : int, default=10
        A pair with fewer shared samples is not tested. It is lowered to the
        number of rows of a smaller table.
    pairs : {"auto", "all", "target"}, default="auto"
        Test all pairs of features, or each feature against `y`. "auto" does the
        second when `y` is given.
    keep : {"auto", "all", "significant"}, default="auto"
        Which tested pairs to store. "auto" stores all, up to 3,000 features.
        The q-values are exact either way.
    tests : dict, default=None
        Maps a pair of type names to `statistic(a, b)`, which gets the shared
        values (levels as 0, 1, ...) in that order, and returns a number or a scipy
        result. It is resampled within cohorts and given a two-sided Z-test, so
        it should be roughly normal under the null. `effect` is unchanged.
    target_type : str or list, default=None
        The type of `y`, as in `feature_types`. By default up to 15 different whole
        numbers are class labels, and more are numeric. Two columns of time and
        event, or scikit-survival's record array, are "survival".
    min_features : int, default=1
        Select at least this many, the strongest, even if none is significant.
    max_features : int, default=None
        Select at most this many.
    min_coverage : float, default=0.5
        The least share of the selected columns that a later table must have.
    n_jobs : int, default=None
        The number of threads.
    random_state : int, RandomState or None, default=None
        Seeds the resampling.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    associations_ : DataFrame
        One row for each stored pair, strongest first: `feature_a`, `feature_b`,
        `test`, `n` (shared samples), `n_cohorts` (those in which both vary),
        `effect` (a correlation of scores; unsigned with a nominal feature), `z`
        (the normal deviate of `pvalue`, signed like `effect`), `pvalue`, `qvalue`.
    n_tests_ : int
        The number of testable pairs, stored or not.
    feature_types_ : dict
        Each feature's type.
    categories_ : dict
        The levels, from low to high, of each feature that has levels.
    result_ : object
        The frozen tests, which `replicate`, `meta_analysis` and `RDNModuleFinder` read.
    cohorts_ : ndarray of shape (n_cohorts,)
        None stands for rows without a label.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import BUFAMAssociator
    >>> from skhetero.datasets import load_rotterdam_gbsg
    >>> X = load_rotterdam_gbsg().data[["age", "menopause", "grade", "pgr"]]
    >>> found = BUFAMAssociator().fit(X).associations_
    >>> found[["feature_a", "feature_b", "test", "n", "effect"]].head(2).round(2)
      feature_a  feature_b      test     n  effect
    0       age  menopause  wilcoxon  3668    0.83
    1     grade        pgr  spearman  3668   -0.23
    """

    def __init__(
        self,
        *,
        feature_types: Mapping[Any, Any] | None = None,
        survival: Mapping[Any, tuple[Hashable, Hashable]] | None = None,
        covariates: Sequence[Hashable] | None = None,
        cohort: Hashable = "auto",
        null: Literal["auto", "asymptotic", "bootstrap"] = "auto",
        n_resamples: int = 1000,
        alpha: float = 0.01,
        min_effect: float = 0.0,
        min_samples: int = 10,
        pairs: Literal["auto", "all", "target"] = "auto",
        keep: Literal["auto", "all", "significant"] = "auto",
        tests: Mapping[tuple[str, str], Statistic] | None = None,
        target_type: Any = None,
        min_features: int = 1,
        max_features: int | None = None,
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.feature_types = feature_types
        self.survival = survival
        self.covariates = covariates
        self.cohort = cohort
        self.null = null
        self.n_resamples = n_resamples
        self.alpha = alpha
        self.min_effect = min_effect
        self.min_samples = min_samples
        self.pairs = pairs
        self.keep = keep
        self.tests = tests
        self.target_type = target_type
        self.min_features = min_features
        self.max_features = max_features
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @learns
    def fit(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> Self:
        """Test the pairs.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Numbers, text and categories, with gaps.
        y : array-like of shape (n_samples,), default=None
            A target of any type. It may have gaps.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : BUFAMAssociator
        """
        self._check_selection()
        check_number("n_resamples", self.n_resamples, 10, integer=True)
        check_number("min_effect", self.min_effect, 0, 1)
        check_number("min_samples", self.min_samples, 2, integer=True)
        statistics = self._custom_statistics()
        table = self._read_training(X, cohorts, min_samples=2)
        n, p = table.features.shape
        supervised = self.pairs == "target" or (self.pairs == "auto" and y is not None)
        keep_all = self._keeps_all(p if supervised else p * (p - 1) // 2)

        cohorts = self._cohorts(table)
        warn_of_patients(table.whole, cohorts)
        variables = TestedVariables.infer(
            table, self.feature_types, self.survival, self.covariates
        )
        features = np.flatnonzero(variables.kinds != Kind.identifier)
        if supervised:
            variables = variables.with_target(y, self.target_type, n)
        procedure = Procedure(
            variables,
            self.null,
            min(self.min_samples, n),
            self.n_resamples,
            draw_seed(self.random_state),
            statistics,
        )
        names, kinds = variables.names, variables.kinds
        values = variables.encode(table.features, y)
        covariates = variables.encode_covariates(table.features)
        scan = scan_pairs(
            procedure.tester(values, covariates, cohorts.rows(), self.n_jobs),
            features,
            variables.target,
            max_qvalue=1.0 if keep_all else self.alpha,
            min_effect=self.min_effect,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        if not scan.n_tests and len(names) > 1:
            warn(
                f"No pair could be tested: none has min_samples={self.min_samples} "
                "shared samples and varies within a cohort "
                f"({len(cohorts.labels)} cohort(s) in {n} rows)."
            )
        a, b = scan.pairs["a"].copy(), scan.pairs["b"].copy()
        self.result_ = TestedPairs(procedure, a, b, hash_ids(table.whole.index))
        self.cohorts_ = cohorts.labels
        self.n_tests_ = scan.n_tests
        self.associations_ = _results_table(scan, names, kinds, statistics)
        typed = list(zip(names.tolist(), variables.types, strict=True))
        self.feature_types_ = {name: feature.kind.name for name, feature in typed}
        self.categories_ = {name: list(f.levels) for name, f in typed if f.levels}
        strength = np.where(kinds == Kind.identifier, -2.0, -1.0)
        significant = np.zeros(len(names), bool)
        n_significant = np.searchsorted(scan.qvalues, self.alpha, side="right")
        for side in ("a", "b"):
            np.maximum.at(strength, scan.pairs[side], np.abs(scan.pairs["z"]))
            significant[scan.pairs[side][:n_significant]] = True
        columns, made = variables.sources(self._features)
        column_strength, column_significant = np.full(p, -3.0), np.zeros(p, bool)
        np.maximum.at(column_strength, columns, strength[made])
        column_significant[columns[significant[made]]] = True
        self._select(table, column_strength, column_significant)
        return self

    def _keeps_all(self, n_pairs: int) -> bool:
        if self.keep != "all":
            return self.keep == "auto" and 2 * n_pairs <= KEEP_ALL_FEATURES**2
        job = f"A table of {n_pairs:,} pairs"
        check_memory(n_pairs * BYTES_PER_PAIR, job, "Use keep='significant'.")
        return True

    def _custom_statistics(self) -> dict[tuple[int, int], Statistic]:
        tests = {} if self.tests is None else self.tests
        if not isinstance(tests, Mapping) or not all(
            isinstance(key, tuple) and len(key) == 2 and callable(statistic)
            for key, statistic in tests.items()
        ):
            raise TypeError(
                "tests must map pairs of types to functions, as in "
                f"{{('numeric', 'numeric'): f}}; got {self.tests!r}."
            )
        if tests and self.covariates is not None:
            raise ValueError(
                "tests and covariates cannot be combined: a function of two columns' "
                "values cannot be adjusted. Leave one out."
            )
        return {
            (parse_kind(a, "tests"), parse_kind(b, "tests")): statistic
            for (a, b), statistic in tests.items()
        }

    def to_matrix(
        self,
        column: Literal["effect", "z", "pvalue", "qvalue", "n", "n_cohorts"] = "effect",
        *,
        features: Sequence[Hashable] | None = None,
    ) -> pd.DataFrame:
        """Lay one column of `associations_` out as a symmetric table.

        Parameters
        ----------
        column : {"effect", "z", "pvalue", "qvalue", "n", "n_cohorts"}, default="effect"
        features : list of feature names, default=None
            The rows and columns to give. By default, all.

        Returns
        -------
        matrix : DataFrame of shape (n_features, n_features)
            NaN on the diagonal, and for pairs that are untestable or not stored.
            If features were tested against `y`, it is the last row and column.
        """
        check_is_fitted(self)
        check_option("column", column, self.associations_.columns[3:].tolist())
        result = self.result_
        names = result.variables.names
        if features is not None:
            names = names[
                [locate(names, name, "features") for name in features]
            ].unique()
        check_memory(
            8 * len(names) ** 2,
            f"A square table of {len(names):,} features",
            "Use associations_, or name the features.",
        )
        # Pairs with a feature that is not wanted land in a spare row and column.
        places = names.get_indexer(result.variables.names)
        a, b = places[result.a], places[result.b]
        matrix = np.full((len(names) + 1, len(names) + 1), np.nan)
        matrix[a, b] = matrix[b, a] = self.associations_[column].sort_index().to_numpy()
        return pd.DataFrame(matrix[:-1, :-1], index=names, columns=names, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.pairs == "target"
        return tags


def _results_table(
    scan: RankedPairs,
    names: pd.Index,
    kinds: Array,
    statistics: Mapping[tuple[int, int], Statistic],
) -> pd.DataFrame:
    tests = np.full((len(Kind), len(Kind)), "", dtype=object)
    custom = {key: getattr(f, "__name__", "custom") for key, f in statistics.items()}
    for (first, second), name in (*_TEST_NAMES.items(), *custom.items()):
        tests[first, second] = tests[second, first] = name
    a, b = scan.pairs["a"], scan.pairs["b"]
    columns = {
        "feature_a": names.take(a),
        "feature_b": names.take(b),
        "test": pd.Index(tests.ravel()).take(kinds[a] * len(Kind) + kinds[b]),
        "n": scan.pairs["n"].astype(np.int64),
        "n_cohorts": scan.pairs["n_cohorts"].astype(np.int64),
        "effect": scan.pairs["effect"].copy(),
        "z": scan.pairs["z"].copy(),
        "pvalue": scan.pvalues,
        "qvalue": scan.qvalues,
    }
    return pd.DataFrame(columns, copy=False)
