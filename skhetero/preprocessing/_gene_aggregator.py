"""From probes or segments to genes."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from .._core.checks import check_number
from .._core.estimator import TableTransformer, learns
from .._core.missing import to_numbers
from .._core.names import align
from .._core.parallel import slices
from .._core.typing import Array, TableLike, TableOf, TableT
from .._stats.moments import Moments
from .._stats.ranks import CHUNK_VALUES
from ._group_statistics import reduce_groups
from ._probe_mapping import link_probes

_ONE_PROBE = ("highest_mean", "highest_variance")


def _plain_floats(frame: pd.DataFrame) -> Array | None:
    """A frame's values, if they need no conversion and hold no infinity."""
    if frame.iloc[:1].to_numpy().dtype not in (np.float32, np.float64):
        return None
    values = frame.to_numpy()
    return None if np.isinf(values).any() else values


def _missing_shares(values: Array) -> Array:
    """Each column's share of gaps, among the samples that had the assay at all."""
    missing = np.isnan(values)
    n_empty = missing.all(axis=1).sum()
    if n_empty == len(values):
        return np.ones(values.shape[1])
    return (missing.sum(axis=0) - n_empty) / (len(values) - n_empty)


def _merits(values: Array, statistic: str) -> Array:
    parts = slices(values.shape[1], CHUNK_VALUES // len(values))
    moments = (Moments.of(values[:, part]) for part in parts)
    return np.concatenate(
        [m.observed_mean if statistic == "highest_mean" else m.std for m in moments]
    )


class GeneAggregator(TableTransformer):
    """Combine the probes or segments of each gene into one column.

    A probe may belong to several genes, and counts once in each. Columns without a
    gene are dropped. Genes come out sorted, and `view__probe` gives `view__gene`.

    Parameters
    ----------
    mapping : dict, Series or DataFrame, default=None
        From probe to genes: one, a list, or text such as "A;B" or "A /// B". A table
        has the columns "probe" (or else its index), "gene" and optionally "region",
        or the headings of an Illumina manifest or a GEO platform. Probes may repeat.
        None makes each column its own gene, so that only `max_missing` acts.
    regions : str or list of str, default=None
        Use a probe only for the genes in which it lies in one of these regions.
        "promoter" stands for TSS1500, TSS200, 5'UTR and 1stExon. Lists of genes and
        of regions pair up by position. If their lengths differ and that leaves the
        answer open, the probe is dropped with a warning.
    statistic : str, default="mean"
        "mean", "median", "min", "max" or "extreme" (farthest from 0, the positive on
        a tie) of a sample's observed probes; "sum", which is missing if a probe is;
        or the one probe with the "highest_mean" or "highest_variance" in `fit`.
    max_missing : float, default=0.5
        Drop the probes that are missing in more than this share of the training
        samples, and so the genes that have no other. Samples in which all the probes
        are missing are not counted.
    min_probes : int, default=1
        Drop the genes that are left with fewer probes.
    min_coverage : float, default=0.5
        The least share of the probes in use that a later table must have.

    Attributes
    ----------
    mapping_ : DataFrame
        The links in use, with the columns "probe" and "gene".
    n_probes_ : Series of shape (n_genes,)
        The number of probes in use for each gene.
    missing_share_ : Series
        For each probe that has a gene, the share that `max_missing` is compared with.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero import GeneAggregator
    >>> X = pd.DataFrame({"cg1": [0.2, 0.4], "cg2": [0.6, None], "cg3": [0.9, 0.8]})
    >>> manifest = pd.DataFrame({
    ...     "probe": ["cg1", "cg2", "cg3"],
    ...     "gene": ["A", "A;B", "B"],
    ...     "region": ["TSS1500", "TSS200;Body", "1stExon"],
    ... })
    >>> GeneAggregator(manifest, regions="promoter").fit_transform(X)
         A    B
    0  0.4  0.9
    1  0.4  0.8
    """

    def __init__(
        self,
        mapping: Any = None,
        *,
        regions: str | Sequence[str] | None = None,
        statistic: Literal[
            "mean",
            "median",
            "min",
            "max",
            "extreme",
            "sum",
            "highest_mean",
            "highest_variance",
        ] = "mean",
        max_missing: float = 0.5,
        min_probes: int = 1,
        min_coverage: float = 0.5,
    ) -> None:
        self.mapping = mapping
        self.regions = regions
        self.statistic = statistic
        self.max_missing = max_missing
        self.min_probes = min_probes
        self.min_coverage = min_coverage

    @learns
    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find each gene's probes, and drop those with too many gaps.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_probes)
            The columns of an array are named "x0", "x1", and so on.
        y : ignored

        Returns
        -------
        self : GeneAggregator
        """
        check_number("max_missing", self.max_missing, 0, 1)
        check_number("min_probes", self.min_probes, 1, integer=True)
        features = self._read_training(X).features
        positions, codes, genes = link_probes(
            self.mapping, self.regions, self._features
        )
        mapped, members = np.unique(positions, return_inverse=True)
        if len(mapped) < features.shape[1]:
            features = features.take(mapped, axis=1)
        values = to_numbers(features)
        shares = _missing_shares(values)

        links = np.flatnonzero(shares[members] <= self.max_missing)
        links = links[np.bincount(codes[links])[codes[links]] >= self.min_probes]
        if not len(links):
            raise ValueError(
                f"No gene has min_probes={self.min_probes} probes within max_missing="
                f"{self.max_missing}. The most complete probe is missing in "
                f"{shares.min():.1%} of samples. Lower the one or raise the other."
            )
        if self.statistic in _ONE_PROBE:
            merits = _merits(values, self.statistic)[members[links]]
            links = links[np.lexsort((-merits, codes[links]))]
            links = links[np.diff(codes[links], prepend=-1) > 0]
        positions, codes = positions[links], codes[links]

        kept, sizes = np.unique(codes, return_counts=True)
        used, self._members = np.unique(positions, return_inverse=True)
        self._positions, self._probes = positions, self._features[used]
        self._bounds = np.append(0, sizes.cumsum())
        self._statistic = "mean" if self.statistic in _ONE_PROBE else self.statistic
        self.missing_share_ = pd.Series(shares, self._features[mapped], name="missing")
        self.mapping_ = pd.DataFrame(
            {"probe": self._features[positions], "gene": genes[codes]}
        )
        self.n_probes_ = pd.Series(sizes, genes[kept], name="n_probes")
        self._names_out = genes[kept]
        return self

    def _locate(self, whole: pd.DataFrame) -> tuple[Array, Array]:
        """The values, and each link's column among them."""
        # Looking up and copying 450,000 columns costs more than aggregating them.
        if (
            whole.columns.equals(self._features)
            and (values := _plain_floats(whole)) is not None
            and 1 - np.isnan(values[0, self._positions]).mean() >= self.min_coverage
        ):
            return values, self._positions
        probes = align(whole, self._probes, self.min_coverage)
        self._check_new(probes)
        return to_numbers(probes), self._members

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Compute each gene's value; it is NaN where none of its probes was measured.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_probes)

        Returns
        -------
        X_genes : DataFrame or ndarray of shape (n_samples, n_genes)
        """
        values, members = self._locate(self._as_fitted(X))
        genes = reduce_groups(values, members, self._bounds, self._statistic)
        return self._output(genes, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
