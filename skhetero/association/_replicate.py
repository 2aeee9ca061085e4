"""Whether discovered associations hold in other patients."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import check_number, examples, warn
from .._core.names import hash_ids
from .._core.typing import TableLike
from .._stats.pvalues import qvalues, z_to_pvalue
from ._retest import Retest


@dataclass(frozen=True)
class Replication:
    """The result of `replicate`.

    Attributes
    ----------
    pairs : DataFrame
        One row for each discovered pair, strongest first: `feature_a`, `feature_b`,
        `test`, `n`, `effect` and `qvalue` from discovery; `n_new`, `effect_new`,
        `pvalue_new` and `qvalue_new`; `testable`; and `same_sign` and `replicated`,
        which are missing where they do not apply.
    n_testable, n_replicated : int
    share_replicated : float
        Of the testable pairs, those that are significant with the same sign. A pair
        with a nominal feature has no sign, and need only be significant.
    share_same_sign : float
        Of the testable pairs that have a sign.
    jaccard : float
        Among all pairs testable in both tables: those significant in both over
        those significant in either, at the associator's own `alpha`. NaN if the
        associator stored only its significant pairs.
    """

    pairs: pd.DataFrame = field(repr=False)
    n_testable: int
    n_replicated: int
    share_replicated: float
    share_same_sign: float
    jaccard: float


def _share(hits: Any) -> float:
    return float(np.mean(hits)) if len(hits) else np.nan


def replicate(
    associator: Any,
    X_new: TableLike,
    y: Any = None,
    *,
    alpha: float = 0.05,
    cohorts: Any = None,
) -> Replication:
    """Test the discovered associations in patients who took no part in discovery.

    The tests, types, level order and covariates are those of the fit. Pairs whose
    columns the new table lacks are reported as untestable.

    Parameters
    ----------
    associator : fitted BUFAMAssociator or RDNModuleFinder
        Its significant pairs, or its edges, are the discoveries.
    X_new : DataFrame or array-like
        Named and coded as in `fit`. Several cohorts are tested within cohorts.
    y : array-like, default=None
        Needed if the associator was fitted with one.
    alpha : float, default=0.05
        The false discovery rate among the testable discoveries.
    cohorts : array-like of shape (n_samples,), default=None
        Each sample's cohort, in place of any that `X_new` holds.

    Returns
    -------
    replication : Replication

    Examples
    --------
    >>> from skhetero import BUFAMAssociator
    >>> from skhetero.association import replicate
    >>> from skhetero.datasets import load_rotterdam_gbsg
    >>> X = load_rotterdam_gbsg().data[["age", "size", "nodes", "er", "pgr"]]
    >>> found = BUFAMAssociator().fit(X.loc["rotterdam"])
    >>> replicate(found, X.loc["gbsg"]).pairs["replicated"].head(3).tolist()
    [True, True, True]
    """
    check_number("alpha", alpha, 0, 1, strict=True)
    retest = Retest.of(associator, X_new, y, cohorts)
    associator = retest.associator
    ids = retest.whole.index
    seen = ids[np.flatnonzero(np.isin(hash_ids(ids), associator.result_.sample_ids))]
    if len(seen):
        warn(
            f"{len(seen)} sample(s) of X_new took part in discovery, going by their ids: "
            f"{examples(seen)}. They make replication look better than it is."
        )
    found = associator.associations_.sort_index()
    new = retest.test(retest.cohorts(associator.cohort).rows())
    pvalues, testable = z_to_pvalue(new["z"]), new["n"] > 0

    def is_edge(qvalue: Any, effect: Any) -> Any:
        return np.asarray(
            (qvalue <= associator.alpha) & (np.abs(effect) >= retest.min_effect)
        )

    edges = is_edge(found["qvalue"], found["effect"])
    new_edges = is_edge(qvalues(pvalues), new["effect"])
    jaccard = _share((edges & new_edges)[testable & (edges | new_edges)])

    pairs = found.drop(columns=["n_cohorts", "z", "pvalue"]).assign(
        n_new=new["n"].astype(np.int64),
        effect_new=new["effect"],
        pvalue_new=pvalues,
        qvalue_new=qvalues(np.where(edges, pvalues, np.nan)),
        testable=testable,
    )
    agrees = (pairs["effect"] * pairs["effect_new"] > 0).astype("boolean")
    pairs["same_sign"] = agrees.where(testable & associator.result_.signed)
    significant = pairs["qvalue_new"] <= alpha
    pairs["replicated"] = (pairs["same_sign"].fillna(True) & significant).where(
        testable
    )
    pairs = pairs[edges].reset_index(drop=True)
    replicated = pairs["replicated"].dropna()
    return Replication(
        pairs,
        len(replicated),
        int(replicated.sum()),
        _share(replicated),
        _share(pairs["same_sign"].dropna()),
        jaccard if len(found) == associator.n_tests_ else np.nan,
    )
