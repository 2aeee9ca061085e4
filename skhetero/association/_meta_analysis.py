"""Each cohort's own estimate of each association, and their combination."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import special

from .._core.checks import check_memory, check_option
from .._core.parallel import map_chunks, slices
from .._core.typing import Array, TableLike
from .._stats.pvalues import qvalues, z_to_pvalue
from .._stats.random_effects import Method, combine
from ._retest import Retest

_Z_95 = special.ndtri(0.975)
_PAIR = ["feature_a", "feature_b"]


@dataclass(frozen=True)
class MetaAnalysis:
    """The result of `meta_analysis`.

    Attributes
    ----------
    pairs : DataFrame
        One row for each row of `associations_`. `n_cohorts` and `n` count the
        cohorts that can test the pair alone, and their samples. `effect`, `lower`
        and `upper` (95%), `pvalue` and `qvalue` are by random effects. `tau2` (on
        Fisher's scale), `i2` (from 0 to 1) and `heterogeneity_pvalue` (Cochran's Q)
        need two cohorts. `n_bufam`, `effect_bufam` and `qvalue_bufam` are the
        associator's. A pair with a nominal feature has no direction to average, so
        it has only a p-value, by Fisher's method.
    cohort_effects : DataFrame
        One row for each pair in each cohort that can test it: `feature_a`,
        `feature_b`, `cohort`, `n`, `effect`, `lower`, `upper` and `pvalue`.
    coverage : DataFrame
        For each cohort, the meta-analysis and BUFAM: how many of these pairs are
        testable (`n_pairs`), how many are significant, and their `median_n`.
    """

    pairs: pd.DataFrame = field(repr=False)
    cohort_effects: pd.DataFrame = field(repr=False)
    coverage: pd.DataFrame


def _interval(fisher: Array, variance: Array) -> dict[str, Array]:
    reach = _Z_95 * np.sqrt(variance)
    return {"lower": np.tanh(fisher - reach), "upper": np.tanh(fisher + reach)}


def _coverage(n: Array, pvalues: Array, alpha: float) -> dict[str, Any]:
    return {
        "n_pairs": np.count_nonzero(n),
        "n_significant": np.count_nonzero(qvalues(pvalues) <= alpha),
        "median_n": np.median(n[n > 0]) if n.any() else np.nan,
    }


def meta_analysis(
    associator: Any,
    X: TableLike,
    y: Any = None,
    *,
    method: Method = "paule-mandel",
    cohorts: Any = None,
) -> MetaAnalysis:
    """Estimate each association in each cohort, and combine them by random effects.

    The associator asks whether a pair is associated in these cohorts. This asks
    how much the cohorts agree. Effects are combined on Fisher's scale, with the
    variance 1 / (n - 3), less one sample for each covariate. It is widened where
    rare levels made the cohort's own test more cautious than that.

    Parameters
    ----------
    associator : fitted BUFAMAssociator or RDNModuleFinder
        Gives the pairs, and how they are tested.
    X : DataFrame or array-like
        The table that it was fitted on, with at least two cohorts.
    y : array-like, default=None
        Needed if the associator was fitted with one.
    method : {"paule-mandel", "dersimonian-laird"}, default="paule-mandel"
        The estimator of the variance between cohorts.
    cohorts : array-like of shape (n_samples,), default=None
        Each sample's cohort, in place of any that `X` holds.

    Returns
    -------
    result : MetaAnalysis

    Examples
    --------
    >>> from skhetero import BUFAMAssociator
    >>> from skhetero.association import meta_analysis
    >>> from skhetero.datasets import load_rotterdam_gbsg
    >>> X = load_rotterdam_gbsg().data[["er", "pgr"]]
    >>> result = meta_analysis(BUFAMAssociator().fit(X), X)
    >>> result.cohort_effects[["cohort", "n"]]
          cohort     n
    0       gbsg   686
    1  rotterdam  2982
    """
    check_option("method", method, get_args(Method))
    retest = Retest.of(associator, X, y, cohorts)
    associator = retest.associator
    cohorts = retest.cohorts("auto" if associator.cohort is None else associator.cohort)
    if len(cohorts.labels) < 2:
        raise ValueError(
            "A meta-analysis needs at least two cohorts, and X has one. Put the "
            "cohort labels in X, as merge_cohorts does."
        )
    found, signed = associator.associations_.sort_index(), associator.result_.signed
    check_memory(
        200 * len(found) * len(cohorts.labels),
        f"A meta-analysis of {len(found):,} pairs in {len(cohorts.labels)} cohorts",
        "Fit the associator with keep='significant', or on fewer features.",
    )
    own = np.column_stack([retest.test([rows]) for rows in cohorts.rows()])
    n, own_pvalues = own["n"].astype(np.int64), z_to_pvalue(own["z"])
    dof = n - 3 - retest.covariates.shape[1]
    variances = np.where((dof > 0) & signed[:, None], 1 / np.maximum(dof, 1), np.nan)
    # A perfect correlation is infinite on Fisher's scale, so it gives up half a sample.
    limit = 1 - 0.5 / np.maximum(n, 1)
    fisher = np.arctanh(np.clip(own["effect"], -limit, limit))
    # Where a cohort's test needed a safer tail, as with few carriers, so does its interval.
    mended = own["effect"] ** 2 * dof > 1.1 * own["z"] ** 2
    implied = (fisher / np.maximum(np.abs(own["z"]), 0.1)) ** 2
    variances = np.where(mended, np.maximum(variances, implied), variances)
    combined = map_chunks(
        partial(combine, method, fisher, variances),
        slices(len(found), 2**14),
        progress="Combining cohorts" if associator.verbose else None,
    )
    mean, variance, tau2, q = np.concatenate([np.empty((0, 4)), *combined]).T
    k = np.count_nonzero(n, axis=1)
    log_p = special.log_ndtr(-np.abs(own["z"])) + np.log(2)
    by_fisher = np.where(
        k, special.chdtrc(2 * k, -2 * np.nansum(log_p, axis=1)), np.nan
    )
    pvalues = np.where(signed, z_to_pvalue(mean / np.sqrt(variance)), by_fisher)
    pairs = found[[*_PAIR, "test"]].assign(
        n_cohorts=k,
        n=n.sum(axis=1),
        effect=np.tanh(mean),
        **_interval(mean, variance),
        pvalue=pvalues,
        qvalue=qvalues(pvalues),
        tau2=tau2,
        i2=1 - (k - 1) / np.maximum(q, np.maximum(k - 1, 1)),
        heterogeneity_pvalue=special.chdtrc(k - 1, q),
        n_bufam=found["n"],
        effect_bufam=found["effect"],
        qvalue_bufam=found["qvalue"],
    )
    at = np.nonzero(n)
    cohort_effects = (
        found[_PAIR]
        .iloc[at[0]]
        .reset_index(drop=True)
        .assign(
            cohort=cohorts.labels[at[1]],
            n=n[at],
            effect=own["effect"][at],
            **_interval(fisher[at], variances[at]),
            pvalue=own_pvalues[at],
        )
    )
    analyses = [
        *zip(n.T, own_pvalues.T, strict=True),
        (n.sum(axis=1), pvalues),
        (found["n"].to_numpy(), found["pvalue"].to_numpy()),
    ]
    coverage = pd.DataFrame(
        [_coverage(*analysis, associator.alpha) for analysis in analyses],
        pd.Index([*cohorts.labels, "meta-analysis", "BUFAM"], name="analysis"),
    )
    return MetaAnalysis(pairs, cohort_effects, coverage)
