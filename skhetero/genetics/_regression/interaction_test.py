"""The logistic likelihood-ratio test of interaction, for given pairs."""

from collections.abc import Hashable
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import special

from ..._core.checks import check_number, check_option, warn
from ..._core.cohorts import (
    cohort_columns,
    find_cohorts,
    given_cohorts,
    warn_if_nameless,
    warn_of_patients,
)
from ..._core.frames import to_pandas
from ..._core.names import as_list, locate
from ..._core.parallel import map_chunks
from ..._core.row_order import check_row_order
from ..._core.typing import Array, TableLike
from ..._stats.groups import distinct_rows
from ..._stats.moments import Moments
from ..._stats.pvalues import qvalues
from .nested_logistic import Comparison, compare_nested
from .terms import GenotypeModel, Terms, find_genotypes, read_cases

Pair = tuple[Hashable, Hashable]


def _read_pairs(pairs: Any, columns: pd.Index, aside: list[Hashable]) -> list[Pair]:
    """The pairs as column names, each once."""
    if isinstance(pairs, pd.DataFrame):
        pairs = pairs.iloc[:, :2].to_numpy()
    found: dict[frozenset[Hashable], Pair] = {}
    for pair in as_list(pairs):
        if np.ndim(pair) != 1 or len(pair) != 2:
            raise ValueError(
                f"pairs must be a list such as [('rs1', 'rs2')]; it holds {pair!r}."
            )
        a, b = (columns[locate(columns, key, "pairs")] for key in pair)
        if a == b or a in aside or b in aside:
            raise ValueError(
                f"pairs holds {(a, b)!r}. Give two different columns, neither of "
                "which is the cohort."
            )
        found.setdefault(frozenset((a, b)), (a, b))
    if not found:
        raise ValueError("pairs is empty. Give a list such as [('rs1', 'rs2')].")
    return list(found.values())


def _standardised(values: Array) -> tuple[Array, Array]:
    moments = Moments.of(values)
    return (values - moments.mean) / moments.scale, moments.scale


def _test_pair(
    blocks: dict[Hashable, Array],
    covariates: Array,
    cohorts: Array,
    cases: Array,
    pair: Pair,
) -> tuple[int, Comparison]:
    """The number of complete samples, and the test on them."""
    a, b = (blocks[name] for name in pair)
    table = np.column_stack([cohorts, cases, a, b, covariates])
    table = table[~np.isnan(table).any(axis=1)]
    n_complete, own = len(table), table[:, 0].astype(np.intp)
    # A cohort of one class says nothing, and its intercept would be infinite.
    n_cases = np.bincount(own, table[:, 1])
    table = table[((n_cases > 0) & (n_cases < np.bincount(own)))[own]]
    if not len(table):
        return n_complete, Comparison("untestable")
    # Without continuous covariates there are only a few dozen distinct rows.
    table, places = distinct_rows(table)

    mains, scales = _standardised(table[:, 2:])
    a, b = np.split(mains, np.cumsum([a.shape[1], b.shape[1]]), axis=1)[:2]
    products = (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)
    own, counts = table[:, 0].astype(np.intp), np.bincount(places)
    test = compare_nested(mains, products, own, table[:, 1], counts)
    unit = scales[0] * scales[1]
    return n_complete, test._replace(
        estimate=test.estimate / unit, std_error=test.std_error / unit
    )


def interaction_test(
    X: TableLike,
    y: Any,
    pairs: Any,
    *,
    coding: GenotypeModel = "additive",
    covariates: Any = None,
    cohort: Hashable = "auto",
    cohorts: Any = None,
    pos_label: Any = None,
    confidence: float = 0.95,
    verbose: bool = False,
) -> pd.DataFrame:
    """Test given pairs for an interaction on the log odds of being a case.

    Logistic models with and without the pair's product terms are compared by their
    likelihood ratio. Both have the two main effects, the covariates and an intercept
    for each cohort. Each pair uses the samples that have all of these. The p-values
    do not hold for pairs that a search picked on the same samples.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_columns)
        Genotypes as allele counts or letter pairs, and any covariates.
    y : array-like of shape (n_samples,)
    pairs : iterable of pairs of columns, or a DataFrame whose first two columns are
        Names or positions. A member may be an exposure rather than a SNP.
    coding : {"additive", "genotypic"}, default="additive"
        One product of allele counts, or a term for each pair of genotypes (four
        degrees of freedom). Continuous columns stay numbers in both.
    covariates : column or list of columns, default=None
        Numbers stay numbers, letter pairs follow `coding`, and other text is a factor.
    cohort : str, int or None, default="auto"
        The index level or column of the cohorts. None pools them.
    cohorts : array-like of shape (n_samples,), default=None
        Each sample's cohort, in place of any that `X` holds.
    pos_label : label, default=None
        The cases. By default the higher of two labels, such as 1, "yes" or "case".
    confidence : float, default=0.95
    verbose : bool, default=False
        Whether to show progress.

    Returns
    -------
    tests : DataFrame
        One row for each pair, strongest first: `feature_a`, `feature_b`, the complete
        samples `n`, the likelihood-ratio `statistic`, `df`, `pvalue`, the false
        discovery rate `qvalue`, and for a single product term its `odds_ratio` with
        Wald's `lower` and `upper`. `status` is "ok"; "empty cells", which lower `df`;
        "separated", where an odds ratio is infinite and the p-value is rough; or
        "untestable" or "not converged", which have no p-value.

    Examples
    --------
    >>> import numpy as np
    >>> from skhetero.genetics import interaction_test
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, size=(1000, 3))
    >>> y = X[:, 0] * X[:, 2] - 1 > rng.logistic(size=1000)
    >>> tests = interaction_test(X, y, [(0, 1), (0, 2), (1, 2)], cohort=None)
    >>> tests.query("qvalue < 0.01")[["feature_a", "feature_b", "df", "status"]]
       feature_a  feature_b  df status
    0          0          2   1     ok
    """
    check_option("coding", coding, get_args(GenotypeModel))
    check_number("confidence", confidence, 0, 1, strict=True)
    frame = to_pandas(X, cohort=cohort)
    columns, aside = frame.columns, cohort_columns(frame, cohort)
    check_row_order(X, y=y)
    warn_if_nameless("interaction_test", X, cohort, cohorts)
    if cohorts is None or cohort is None:
        cohorts = find_cohorts(frame, cohort, aside)
    else:
        cohorts = given_cohorts(cohorts, X, len(frame))
    warn_of_patients(frame, cohorts)
    _, cases = read_cases(y, len(frame), pos_label)
    pairs = _read_pairs(pairs, columns, aside)
    members = list(dict.fromkeys(name for pair in pairs for name in pair))
    blocks = Terms.learn(frame[members], members, coding).blocks(frame[members])

    nuisance = np.empty((len(frame), 0))
    positions = {locate(columns, key, "covariates") for key in as_list(covariates)}
    if positions:
        others = frame.iloc[:, sorted(positions)]
        terms = Terms.learn(others, find_genotypes(others, counts=False), coding)
        nuisance = np.hstack(list(terms.blocks(others).values()))

    work = partial(_test_pair, blocks, nuisance, cohorts.codes, cases)
    sizes, results = zip(
        *map_chunks(work, pairs, progress="pairs" if verbose else None), strict=True
    )
    fits = pd.DataFrame(results)
    pvalues = special.chdtrc(fits["df"], fits["statistic"]).to_numpy()
    if np.isnan(pvalues).all():
        warn(
            "No pair could be tested. Both members must vary among the complete "
            "samples of a cohort that has cases and controls."
        )
    half = special.ndtri((1 + confidence) / 2) * fits["std_error"]
    with np.errstate(over="ignore"):
        tests = pd.DataFrame(pairs, columns=["feature_a", "feature_b"]).assign(
            n=sizes,
            statistic=fits["statistic"],
            df=fits["df"],
            pvalue=pvalues,
            qvalue=qvalues(pvalues),
            odds_ratio=np.exp(fits["estimate"]),
            lower=np.exp(fits["estimate"] - half),
            upper=np.exp(fits["estimate"] + half),
            status=fits["status"],
        )
    return tests.sort_values(
        ["pvalue", "statistic"], ascending=[True, False], ignore_index=True
    )
