"""How far a landscape can be trusted, and what its components mean."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._core.checks import check_number
from .._core.cohorts import cohort_columns, find_cohorts
from .._core.coverage import least_coverage
from .._core.feature_types import encode, infer_types, warn_of_identifiers
from .._core.frames import is_frame, to_pandas
from .._core.kinds import Kind
from .._core.missing import to_numbers
from .._core.names import align_rows
from .._core.parallel import draw_seed, map_chunks, one_blas_thread
from .._core.steps import find_step, unwrap
from .._core.typing import Array, Seed, TableLike
from .._stats.pairs.scores import code_features
from .._stats.pairs.tiles import RESULT, Tester
from .._stats.pvalues import qvalues, z_to_pvalue
from .._stats.rank_reference import anchored_ranks
from ..preprocessing import HousekeepingRankNormalizer
from ._finding import find_landscape
from ._frozen_pca import FrozenPCALandscape
from ._placing import place_table, reference_patients


def _placed(estimator: Any, X: TableLike) -> Array:
    """Coordinates, without the warning about samples that fit badly."""
    landscape, X = find_landscape(estimator, X)
    return place_table(landscape, X).warn_of_thin().placement.coordinates


def _neighborhoods(coordinates: Array, n_neighbors: int) -> Any:
    from sklearn.neighbors import kneighbors_graph

    return kneighbors_graph(np.nan_to_num(coordinates), n_neighbors)


def _refit(estimator: Any, X: TableLike, rows: Array) -> Array:
    subset = X.iloc[rows] if is_frame(X) else X[rows]
    return _placed(clone(estimator).fit(subset), X)


def neighborhood_stability(
    landscape: Any,
    X: TableLike,
    *,
    n_components: int = 2,
    n_neighbors: int = 50,
    train_size: float = 0.5,
    n_refits: int = 18,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Measure how much each sample's neighbours depend on who built the landscape.

    Every step is refitted on random subsets of each cohort, and all of `X` is placed
    on each refit. A sample's score is the Jaccard index of its neighbours there and
    on the given landscape. It rises with `n_neighbors`, so compare like with like.

    Parameters
    ----------
    landscape : fitted FrozenPCALandscape, or a Pipeline that ends in one
    X : DataFrame or array-like of shape (n_samples, n_genes)
        Usually the training table.
    n_components : int, default=2
        Distances are taken in this many leading components.
    n_neighbors : int, default=50
        It is lowered to half the samples of a small table.
    train_size : float, default=0.5
        The share of each cohort in a subset.
    n_refits : int, default=18
    n_jobs : int, default=None
        The number of threads.
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    jaccard : DataFrame of shape (n_samples, n_refits)
        Samples with too few genes to be placed are left out.
    """
    check_number("n_components", n_components, 1, integer=True)
    check_number("n_neighbors", n_neighbors, 1, integer=True)
    check_number("train_size", train_size, 0, 1, strict=True)
    check_number("n_refits", n_refits, 1, integer=True)
    cohort = find_step(landscape, FrozenPCALandscape)[0].cohort
    landscape, table = unwrap(landscape), to_pandas(X, cohort=cohort)
    X = table if is_frame(X) else table.to_numpy()
    original = _placed(landscape, X)[:, :n_components]
    known = ~np.isnan(original[:, 0])
    k = min(n_neighbors, max(known.sum() // 2, 1))
    before = _neighborhoods(original[known], k)
    groups = find_cohorts(table, cohort, cohort_columns(table, cohort)).rows()
    rng = np.random.default_rng(draw_seed(random_state))
    subsets = [
        np.concatenate(
            [rng.permutation(r)[: max(round(train_size * len(r)), 2)] for r in groups]
        )
        for _ in range(n_refits)
    ]
    progress = "Refitting" if verbose else None
    with one_blas_thread():
        refits = map_chunks(
            partial(_refit, landscape, X), subsets, n_jobs=n_jobs, progress=progress
        )
        shared = np.hstack(
            [
                before.multiply(_neighborhoods(z[known, :n_components], k))
                .sum(axis=1)
                .reshape(-1, 1)
                for z in refits
            ]
        )
    return pd.DataFrame(shared / (2 * k - shared), table.index[known]).rename_axis(
        columns="refit"
    )


def housekeeping_robustness(
    pipeline: Pipeline,
    X: TableLike,
    *,
    n_repeats: int = 50,
    min_share: float = 0.4,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Measure what changes when some housekeeping genes are not measured.

    Parameters
    ----------
    pipeline : fitted Pipeline
        A `HousekeepingRankNormalizer`, and then a `FrozenPCALandscape`.
    X : DataFrame or array-like of shape (n_samples, n_genes)
    n_repeats : int, default=50
        The number of random subsets of housekeeping genes.
    min_share : float, default=0.4
        Their sizes run evenly from this share of the genes that `X` has to all.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    robustness : DataFrame
        For each subset: `n_housekeeping`; the `correlation` of the normalised values
        with and without the others; and the mean `shift` of a sample along the first
        two components, in their standard deviations.
    """
    check_number("n_repeats", n_repeats, 1, integer=True)
    check_number("min_share", min_share, 0, 1, strict=True)
    normalizer, X = find_step(pipeline, HousekeepingRankNormalizer, X)
    landscape, _ = find_step(pipeline, FrozenPCALandscape)
    genes = pd.Index(normalizer.genes_, tupleize_cols=False)
    least = least_coverage(normalizer.min_coverage, len(genes))
    values = to_numbers(normalizer.schema_.read(X, genes, least).features)
    measured = ~np.isnan(values).all(axis=0)
    every_anchor = np.flatnonzero(genes.isin(normalizer.housekeeping_))
    anchors = every_anchor[measured[every_anchor]]
    if not len(anchors):
        raise ValueError("X has none of the housekeeping genes.")
    used = np.flatnonzero(~np.isnan(landscape.schema_.by_feature(landscape.mean_)))

    def without(lost: Array) -> tuple[Array, Array]:
        thinned = values.copy()
        thinned[:, lost] = np.nan
        normalised = anchored_ranks(thinned, every_anchor, normalizer.reference_, least)
        placement = landscape.model_.place(normalised[:, used])
        return normalised, placement.coordinates[:, :2]

    full, position = without(anchors[:0])
    rng, rows = np.random.default_rng(draw_seed(random_state)), []
    for size in np.ceil(np.linspace(min_share, 1, n_repeats) * len(anchors)).astype(
        int
    ):
        normalised, moved = without(rng.permutation(anchors)[size:])
        both = ~np.isnan(normalised + full)
        shifts = np.abs(moved - position) / np.sqrt(landscape.explained_variance_[:2])
        correlation = np.corrcoef(normalised[both], full[both])[0, 1]
        rows.append((size, correlation, shifts[both.any(axis=1)].mean()))
    return pd.DataFrame(rows, columns=["n_housekeeping", "correlation", "shift"])


def _test_columns(
    values: Array, types: list[Any], coordinates: Array, cohorts: list[Array]
) -> Array:
    """Each column of `values`, as `a`, with each component, as `b`."""
    p, k = len(types), coordinates.shape[1]
    kinds = np.array([t.kind for t in types] + [Kind.numeric] * k)
    n_levels = np.array([len(t.levels) for t in types] + [0] * k)
    data = code_features(
        np.hstack([values, coordinates]), kinds, n_levels, cohorts, None
    )
    tester, usable = (
        Tester(data, "auto", 10, None, None),
        np.flatnonzero(kinds[:p] != Kind.identifier),
    )
    tiles = [tile for c in range(k) for tile in tester.tiles(usable, p + c)]
    results = np.concatenate(
        [np.empty(0, RESULT), *(tester.measure(tile)[0] for tile in tiles)]
    )
    results["b"] -= p
    return np.sort(results, order=["a", "b"])


def component_associations(
    landscape: Any,
    clinical: pd.DataFrame,
    X: TableLike = None,
    *,
    feature_types: Mapping[Any, Any] | None = None,
) -> pd.DataFrame:
    """Test each component against each clinical column, within cohorts.

    The tests are those of `BUFAMAssociator`. With several cohorts, the cohort itself
    is tested too, which shows any component that still carries the platform.

    Parameters
    ----------
    landscape : fitted FrozenPCALandscape or LandscapeClassifier, or a Pipeline with one
    clinical : DataFrame
        Columns of any type, matched to the samples by id.
    X : DataFrame or array-like, default=None
        Samples to place. By default, those of `fit`.
    feature_types : dict, default=None
        Overrides the inferred type of some clinical columns.

    Returns
    -------
    associations : DataFrame
        For each pair with at least 10 samples: `column`, `component`, `n`, `effect`
        (unsigned for a nominal column), `z`, `pvalue` and `qvalue`.
    """
    landscape, X = find_landscape(landscape, X)
    placed = (
        reference_patients(landscape)
        if X is None
        else to_pandas(landscape.transform(X))
    )
    clinical = to_pandas(pd.DataFrame(clinical), what="clinical")
    if clinical.index.nlevels > placed.index.nlevels:
        clinical = clinical.reset_index(clinical.index.names[:-1])
    whole = align_rows(clinical, placed.index, "clinical")
    aside = cohort_columns(whole, "auto")
    table, cohorts = whole.drop(columns=aside), find_cohorts(whole, "auto", aside)
    types = infer_types(table, feature_types, whole.columns)
    warn_of_identifiers(table.columns, types)
    coordinates, names = placed.to_numpy(float), table.columns
    results = _test_columns(encode(table, types), types, coordinates, cohorts.rows())
    if len(cohorts.labels) > 1:
        labels = pd.DataFrame({"cohort": pd.Categorical(cohorts.codes)})
        kind = infer_types(labels, None, labels.columns)
        pooled = _test_columns(
            encode(labels, kind), kind, coordinates, [np.arange(len(labels))]
        )
        pooled["a"], names = len(names), names.append(labels.columns)
        results = np.concatenate([results, pooled])
    pvalues = z_to_pvalue(results["z"])
    return pd.DataFrame(
        {
            "column": names.take(results["a"]),
            "component": landscape.get_feature_names_out()[results["b"]],
            **{key: results[key] for key in ("n", "effect", "z")},
            "pvalue": pvalues,
            "qvalue": qvalues(pvalues),
        }
    )
