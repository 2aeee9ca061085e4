"""Logistic regression for matched sets."""

from collections.abc import Hashable
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._core.checks import check_memory, check_number, examples, warn
from ..._core.estimator import TableTransformer, learns
from ..._core.names import as_list, locate
from ..._core.row_order import check_row_order
from ..._core.schema import Table
from ..._core.typing import Array, TableLike, TableOf, TableT
from ..._stats.linear import independent_columns
from ..._stats.moments import Moments
from ..._stats.pvalues import z_to_pvalue
from .matching import Matched, find_set_name, read_sets
from .terms import GenotypeModel, Terms, find_genotypes, read_cases


class ConditionalLogisticRegression(TableTransformer):
    """Odds ratios from matched sets of cases and controls: 1:1, 1:m or n:m.

    Each case is compared with the members of its own set, by the exact conditional
    likelihood. Matching hides the absolute risk, so there is no `predict`;
    `decision_function` and `transform` give relative log odds.

    Parameters
    ----------
    sets : str or None, default="auto"
        The index level or column of the matched sets. "auto" looks for `set`,
        `matched_set` or `stratum`. None makes each cohort one set. `groups` in `fit`
        comes before any of these.
    coding : {"additive", "genotypic"}, default="additive"
        A genotype as its allele count, or as a factor.
    genotypes : "auto" or list of columns, default="auto"
        "auto" takes letter pairs, and columns of 0, 1 and 2 (-9 is a gap). Other
        numbers stay numbers, and other text is a factor.
    missing : {"drop", "set_mean"}, default="drop"
        Leave out samples with a gap, or give a gap its set's mean, which keeps them
        but adjusts only partly for that column.
    alpha : float, default=0.0
        A ridge penalty, alpha / 2 times the squared coefficients of terms with unit
        spread within sets. It keeps them finite, and makes intervals approximate.
    pos_label : label, default=None
        The cases. By default the higher of two labels, such as 1, "yes" or "case".
    confidence : float, default=0.95
    cohort : str, int or None, default="auto"
        The index level or column of the cohorts. Sets lie within cohorts, so each may
        reuse labels. None lets sets span them.
    min_coverage : float, default=0.5
        The least share of the columns that a later table must have.

    Attributes
    ----------
    summary_ : DataFrame
        A row for each term, indexed by feature: `contrast`, `coef`, `std_error`,
        `odds_ratio` with Wald's `lower`, `upper` and `pvalue`, and `status`. A term
        that is "constant in sets", "collinear" or "separated" has no numbers. Nor has
        one with "no reference": no set compares its factor's levels with the first.
        An ordered categorical chooses that first level.
    coef_ : ndarray of shape (n_terms,)
        What `decision_function` uses: 0 for a constant or collinear term.
    log_likelihood_, null_log_likelihood_ : float
    n_samples_, n_sets_ : int
        Those that took part: complete, and with both a case and a control.
    pos_label_ : label
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    In 30 pairs only the case is exposed, and in 10 only the control:

    >>> import numpy as np, pandas as pd
    >>> from skhetero import ConditionalLogisticRegression
    >>> X = pd.DataFrame(
    ...     {"set": np.arange(80) // 2, "exposed": [1, 0] * 30 + [0, 1] * 10}
    ... )
    >>> model = ConditionalLogisticRegression().fit(X, [1, 0] * 40)
    >>> model.summary_.loc["exposed", ["odds_ratio", "lower"]].astype(float).round(2)
    odds_ratio    3.00
    lower         1.47
    Name: exposed, dtype: float64
    """

    def __init__(
        self,
        *,
        sets: Hashable = "auto",
        coding: GenotypeModel = "additive",
        genotypes: Any = "auto",
        missing: Literal["drop", "set_mean"] = "drop",
        alpha: float = 0.0,
        pos_label: Any = None,
        confidence: float = 0.95,
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
    ) -> None:
        self.sets = sets
        self.coding = coding
        self.genotypes = genotypes
        self.missing = missing
        self.alpha = alpha
        self.pos_label = pos_label
        self.confidence = confidence
        self.cohort = cohort
        self.min_coverage = min_coverage

    @learns
    def fit(
        self, X: TableLike, y: Any, groups: Any = None, *, cohorts: Any = None
    ) -> Self:
        """Maximise the conditional likelihood.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), default=None
            Each sample's set.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : ConditionalLogisticRegression
        """
        check_number("alpha", self.alpha, 0)
        check_number("confidence", self.confidence, 0, 1, strict=True)
        table = self._read_training(X, cohorts, min_samples=2)
        self.pos_label_, cases = read_cases(y, len(table.whole), self.pos_label)
        set_name = find_set_name(table.whole, self.sets)
        frame = table.features.drop(columns=[set_name], errors="ignore")
        if not frame.shape[1]:
            raise ValueError(f"X has no features besides the sets, {set_name!r}.")
        self._inputs = frame.columns
        self._terms = Terms.learn(frame, self._genotypes(frame), self.coding)
        design = self._design(frame)
        matched = self._match(design, cases, table, groups)
        if matched.n_incomplete:
            warn(
                f"Leaving out {matched.n_incomplete} of {len(cases)} samples, which "
                "lack a value or a set."
            )
        self._estimate(matched)
        self._centre = Moments.of(design).mean
        self.n_samples_, self.n_sets_ = len(matched.cases), len(matched.bounds) - 1
        self.cohorts_ = self._cohorts(table).labels
        self._names_out = pd.Index(["log_odds"])
        return self

    def _declared_levels(self) -> tuple[Any, ...]:
        return (self.sets,)

    def _genotypes(self, frame: pd.DataFrame) -> list[Hashable]:
        if isinstance(self.genotypes, str) and self.genotypes == "auto":
            return find_genotypes(frame, counts=True)
        keys, columns = as_list(self.genotypes), self.schema_.columns
        named = columns[[locate(columns, key, "genotypes") for key in keys]]
        return frame.columns[frame.columns.isin(named)].tolist()

    def _design(self, frame: pd.DataFrame) -> Array:
        return np.hstack(list(self._terms.blocks(frame).values()))

    def _match(self, design: Array, cases: Array, table: Table, groups: Any) -> Matched:
        sets = read_sets(table.whole, self.sets, groups)
        cohorts = self._cohorts(table).codes
        return Matched.of(design, cases, sets, cohorts, self.missing == "set_mean")

    def _estimate(self, matched: Matched) -> None:
        scale = np.sqrt(np.square(matched.design).mean(axis=0))
        used = scale > 0
        if not used.any():
            raise ValueError(
                f"No column varies within a set: {examples(self._inputs)}. What the "
                "sets were matched on has no odds ratio; add an exposure."
            )
        check_memory(
            8 * len(scale) ** 2 * (np.diff(matched.bounds).max() / 2 + 10),
            f"A model of {len(scale):,} terms",
            "Select fewer columns first.",
        )
        # After the check, since statsmodels itself takes much memory.
        from .conditional_likelihood import maximise

        status = np.where(used, "collinear", "constant in sets").astype(object)
        if not self.alpha:
            used &= independent_columns(matched.design)
        design = matched.design[:, used] / scale[used]
        fit = maximise(matched.cases, design, matched.bounds, self.alpha)
        status[used] = np.where(fit.infinite, "separated", "ok")
        # Once a level is dropped as collinear, the others lose their reference.
        sizes = [len(self._terms.labels(name)) for name in self._inputs.tolist()]
        owners = np.repeat(np.arange(len(sizes)), sizes)
        blurred = used & np.isin(owners, owners[status == "collinear"])
        status[blurred & (status == "ok")] = "no reference"
        self.coef_, errors = np.zeros((2, len(scale)))
        self.coef_[used] = fit.coef / scale[used]
        errors[used] = fit.std_error / scale[used]
        self.log_likelihood_ = fit.log_likelihood
        self.null_log_likelihood_ = fit.null_log_likelihood
        self.summary_ = self._summarise(errors, status)
        if fit.infinite.any():
            names = self.summary_.index[status == "separated"].unique()
            warn(
                f"{examples(names)} separate cases from controls, so their odds ratios "
                "have no finite estimate. Merge rare levels, or set alpha above 0.",
                ConvergenceWarning,
            )
        elif not fit.converged:
            warn("The fit did not converge. Set alpha above 0.", ConvergenceWarning)

    def _summarise(self, errors: Array, status: Array) -> pd.DataFrame:
        labels = [self._terms.labels(name) for name in self._inputs.tolist()]
        coef, errors = np.where(status == "ok", [self.coef_, errors], np.nan)
        half = special.ndtri((1 + self.confidence) / 2) * errors
        with np.errstate(over="ignore"):
            columns = {
                "contrast": [label for own in labels for label in own],
                "coef": coef,
                "std_error": errors,
                "odds_ratio": np.exp(coef),
                "lower": np.exp(coef - half),
                "upper": np.exp(coef + half),
                "pvalue": z_to_pvalue(coef / errors),
                "status": status,
            }
        index = self._inputs.repeat([len(own) for own in labels])
        return pd.DataFrame(columns, index.to_flat_index().rename("feature"))

    def decision_function(self, X: TableLike) -> Array:
        """Give the log odds against the mean training sample. A gap adds nothing.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        log_odds : ndarray of shape (n_samples,)
        """
        check_is_fitted(self)
        design = self._design(self._read(X, self._inputs).features)
        return np.nan_to_num(design - self._centre) @ self.coef_

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Give `decision_function` as the column `log_odds`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        X_new : DataFrame or ndarray of shape (n_samples, 1)
        """
        return self._output(self.decision_function(X)[:, None], X)

    def score(
        self, X: TableLike, y: Any, groups: Any = None, *, cohorts: Any = None
    ) -> float:
        """Give the mean conditional log likelihood of the sets that take part.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), default=None
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        log_likelihood : float
        """
        from .conditional_likelihood import MatchedSets

        check_is_fitted(self)
        check_row_order(X, y=y, groups=groups)
        table = self._read(X, self._inputs, cohorts)
        _, cases = read_cases(y, len(table.whole), self.pos_label_)
        matched = self._match(self._design(table.features), cases, table, groups)
        logits = matched.design @ self.coef_[:, None]
        model = MatchedSets(matched.cases, logits, matched.bounds)
        return model.loglike(np.ones(1)) / (len(matched.bounds) - 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
