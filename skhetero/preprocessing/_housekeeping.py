"""Single-sample normalisation by ranks and housekeeping genes."""

from collections.abc import Hashable, Sequence
from functools import partial, reduce
from operator import add
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, check_option, examples, warn
from .._core.cohorts import shared_columns, widely_measured
from .._core.coverage import least_coverage
from .._core.estimator import TableTransformer, learns
from .._core.missing import to_numbers
from .._core.parallel import map_chunks, slices
from .._core.schema import Schema
from .._core.states import arrays_of, checked_arrays
from .._core.typing import Array, TableLike, TableOf, TableT
from .._stats.moments import Moments, divide
from .._stats.rank_reference import RankReference, anchored_ranks
from .._stats.ranks import CHUNK_VALUES, rank_rows
from .._stats.spreads import ENOUGH_VALUES
from ._stable_genes import STABLE_GENES
from ._standardised import warn_if_standardised

_MIN_STABLE_GENES = 10
# Enough samples of a cohort to tell its stablest genes from the rest.
_SAMPLES_FOR_STABILITY = 100
# A long gene list needs each gene's usual rank less exactly, since only sums are used.
_REFERENCE_VALUES = 2**19


def _chunk_moments(values: Array, genes: Array, ranked: bool, rows: Array) -> Moments:
    chunk = values[rows]
    chunk = chunk if len(genes) == values.shape[1] else chunk.take(genes, axis=1)
    if ranked:
        chunk = rank_rows(chunk)
        chunk /= np.count_nonzero(chunk > 0, axis=1, keepdims=True) + 1
    return Moments.of(chunk)


def _gene_profile(
    values: Array, genes: Array, cohorts: list[Array], ranked: bool, n_jobs: int | None
) -> tuple[Array, Array]:
    """Each gene's level and spread, judged in each cohort and averaged.

    The spread is NaN for a gene that most samples of a sizeable cohort lack.
    """
    levels, spreads, common = [], [], []
    large = [rows for rows in cohorts if len(rows) >= ENOUGH_VALUES]
    cohorts = large or [np.concatenate(cohorts)]
    for rows in cohorts:
        chunks = [rows[s] for s in slices(len(rows), CHUNK_VALUES // len(genes))]
        work = partial(_chunk_moments, values, genes, ranked)
        moments = reduce(add, map_chunks(work, chunks, n_jobs=n_jobs))
        spread = (
            moments.std if ranked else divide(moments.std, np.abs(moments.mean), 0.0)
        )
        levels.append(moments.mean)
        spreads.append(spread)
        common.append(2 * moments.count >= moments.count.max())
    judged, sizes = np.array(common), np.array([len(rows) for rows in cohorts])
    level, spread = (
        divide(np.sum(own, axis=0, where=judged), judged.sum(axis=0), 0.0)
        for own in (levels, spreads)
    )
    return level, np.where(widely_measured(judged, sizes), spread, np.nan)


class HousekeepingRankNormalizer(TableTransformer):
    """Rank each sample's genes, and divide by its housekeeping genes' mean rank.

    `fit` fixes a gene list: the most variable genes among those that the training
    cohorts share, and the housekeeping genes. `transform` ranks within that list,
    one sample at a time, so counts, logs and intensities give the same result. A
    sample with gaps, or a panel, gets the ranks that it would probably have in full.

    Parameters
    ----------
    housekeeping : "auto" or list of column names, default="auto"
        "auto" takes the stable genes of Bhuva, Cursons and Davis (2020) if at
        least 10 are in every cohort. Otherwise it learns up to 50 features whose
        ranks are stablest, among the more abundant half.
    n_variable_genes : int or None, default=1000
        How many genes to keep besides the housekeeping ones. None keeps all
        that the cohorts share.
    variability : {"rank", "cv"}, default="rank"
        The spread of a gene's within-sample rank, or its standard deviation over
        its mean, which depends on the platform's scale.
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts. "auto" looks for one
        named cohort; None pools all samples.
    min_coverage : float or "auto", default="auto"
        The least share of the gene list that must be there. "auto" is 10 genes, or
        half of a list of under 20. A table with fewer columns is an error. A sample
        with fewer values comes out as NaN, with a warning.
    n_jobs : int, default=None
        The number of threads.

    Attributes
    ----------
    genes_ : ndarray of shape (n_genes,)
        The gene list, in the order of the training columns.
    housekeeping_ : ndarray of shape (n_housekeeping,)
    reference_ : object
        Where each gene usually ranks, by which gaps are allowed for.
    cohorts_ : ndarray of shape (n_cohorts,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero import HousekeepingRankNormalizer
    >>> X = pd.DataFrame({"ESR1": [900, 3], "SF1": [50, 40], "KRT5": [2, 700]})
    >>> HousekeepingRankNormalizer(["SF1"]).fit_transform(X)
       ESR1  SF1  KRT5
    0   1.5  1.0   0.5
    1   0.5  1.0   1.5
    """

    # Ranks within a sample have no scale.
    _minds_scale_of = "none"
    _takes_panels = True

    def __init__(
        self,
        housekeeping: Literal["auto"] | Sequence[Hashable] = "auto",
        *,
        n_variable_genes: int | None = 1000,
        variability: Literal["rank", "cv"] = "rank",
        cohort: Hashable = "auto",
        min_coverage: float | Literal["auto"] = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.housekeeping = housekeeping
        self.n_variable_genes = n_variable_genes
        self.variability = variability
        self.cohort = cohort
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs

    @learns
    def fit(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> Self:
        """Fix the gene list.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
            Expression on any scale that keeps the order of genes in a sample.
        y : ignored
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : HousekeepingRankNormalizer
        """
        n_variable = self.n_variable_genes
        check_number("n_variable_genes", n_variable, 1, integer=True, also=[None])
        table = self._read_training(X, cohorts)
        values, cohorts = to_numbers(table.features), self._cohorts(table)
        genes, groups = shared_columns(~np.isnan(values), cohorts)
        profile = partial(_gene_profile, values, genes, n_jobs=self.n_jobs)
        warn_if_standardised(values, groups)
        spaced = [r[:: -(-len(r) // _SAMPLES_FOR_STABILITY)] for r in groups if len(r)]

        housekeeping = self._named_housekeeping(genes)
        if housekeeping is None:
            level, spread = profile(spaced, ranked=True)
            # Genes at the floor of an assay are stable, but anchor nothing.
            stablest = np.lexsort((spread, level < np.median(level)))
            count = min(np.clip(len(genes) // 10, 5, 50), (len(genes) + 1) // 2)
            housekeeping = genes[stablest[:count]]
        others = ~np.isin(genes, housekeeping)
        variable = genes[others]
        if n_variable is not None and n_variable < len(variable):
            _, spread = profile(groups, ranked=self.variability == "rank")
            variable = variable[np.argsort(-spread[others], kind="stable")[:n_variable]]

        kept = np.union1d(variable, housekeeping)
        rows = np.concatenate(spaced)
        rows = rows[:: -(-len(rows) // max(_REFERENCE_VALUES // len(kept), 25))]
        reference = RankReference.of(values[np.ix_(rows, kept)])
        self._adopt(kept, housekeeping, reference, cohorts.labels)
        return self

    def _minds_lost_cohorts(self) -> bool:
        # They only guide the choice of genes.
        return False

    def _adopt(
        self,
        kept: Array,
        housekeeping: Array,
        reference: RankReference | None,
        cohorts: Array,
    ) -> None:
        """Take on a gene list, fitted or loaded, as positions among the features."""
        self._anchors = np.flatnonzero(np.isin(kept, housekeeping))
        self._names_out = self._features[kept]
        self.genes_ = self._names_out.to_numpy(dtype=object, copy=True)
        self.housekeeping_ = self.genes_[self._anchors]
        self.reference_, self.cohorts_ = reference, cohorts

    def get_state(self) -> dict[str, Any]:
        """Get what `fit` learned, as `save_landscape` stores it.

        Returns
        -------
        state : dict
            Names, lists of names, and under "arrays" a dict of arrays.
        """
        check_is_fitted(self)
        return self.schema_.get_state() | {
            "cohorts": self.cohorts_,
            "genes": self.genes_,
            "housekeeping": self.housekeeping_,
            "arrays": arrays_of(self.reference_) if self.reference_ else {},
        }

    @learns
    def set_state(self, state: dict[str, Any]) -> Self:
        """Take on a state in place of a fit.

        Parameters
        ----------
        state : dict
            As `get_state` gives it.

        Returns
        -------
        self : HousekeepingRankNormalizer
        """
        self._set_schema(Schema.from_state(type(self).__name__, self.cohort, state))
        kept, anchors = map(
            self.schema_.positions, (state["genes"], state["housekeeping"])
        )
        shapes = {"means": (len(kept),), "spreads": (len(kept),)}
        arrays = state["arrays"] and checked_arrays(state["arrays"], shapes)
        reference = RankReference(**arrays) if arrays else None
        self._adopt(kept, anchors, reference, np.fromiter(state["cohorts"], object))
        return self

    def _named_housekeeping(self, genes: Array) -> Array | None:
        """Positions of the shared housekeeping genes; None if they must be learned."""
        names = self._features[genes]
        if isinstance(self.housekeeping, str) or not np.iterable(self.housekeeping):
            check_option(
                "housekeeping, unless it is a list,", self.housekeeping, ["auto"]
            )
            stable = genes[names.isin(STABLE_GENES)]
            return stable if len(stable) >= _MIN_STABLE_GENES else None
        wanted = pd.Index(list(self.housekeeping))
        if not self.schema_.by_name and wanted.dtype.kind == "i":
            wanted = pd.Index([f"x{position}" for position in wanted])
        absent = wanted[~wanted.isin(names)]
        if len(absent) == len(wanted):
            raise ValueError(
                f"None of the housekeeping genes ({examples(wanted)}) is measured in "
                f"every cohort. X has {examples(names)}. Use the same kind of name, "
                "or housekeeping='auto'."
            )
        if len(absent):
            warn(
                "These housekeeping genes are not measured in every cohort, and are "
                f"left out: {examples(absent)}."
            )
        return genes[names.isin(wanted)]

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Normalise each sample on its own.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)

        Returns
        -------
        X_normalized : DataFrame or ndarray of shape (n_samples, len(genes_))
            NaN for genes that are absent or missing.
        """
        check_is_fitted(self)
        least = least_coverage(self.min_coverage, len(self.genes_))
        table = self.schema_.read(X, self._names_out, least)
        values = to_numbers(table.features)
        result = self._normalize(values, least)
        failed = np.isnan(result).all(axis=1)
        if failed.any():
            warn(
                f"{failed.sum()} sample(s) have too few genes to be ranked "
                f"(min_coverage={least:.2g} of the gene list), and come out as NaN: "
                f"{examples(table.whole.index[failed])}."
            )
        warn_if_standardised(values, [np.arange(len(values))])
        return self._output(result, X)

    def _normalize(self, values: Array, least: float) -> Array:
        result = np.empty(values.shape)
        chunks = slices(len(values), 2 * CHUNK_VALUES // values.shape[1])
        work = partial(
            anchored_ranks,
            anchors=self._anchors,
            reference=self.reference_,
            min_coverage=least,
        )
        parts = map_chunks(work, [values[rows] for rows in chunks], n_jobs=self.n_jobs)
        for rows, part in zip(chunks, parts, strict=True):
            result[rows] = part
        return result
