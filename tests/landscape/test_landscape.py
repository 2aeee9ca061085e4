import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline

from skhetero import FrozenPCALandscape, HousekeepingRankNormalizer
from tests.benchmarks.validation import (
    fit_landscape,
    landscape_figures,
    read_expression_cohorts,
)


def simulate(n=200, p=120, seed=0):
    """Two platforms with their own gene offsets, and two axes of biology."""
    rng = np.random.default_rng(seed)
    biology, cohort = rng.normal(size=(n, 2)) * [1.0, 0.6], np.arange(n) % 2
    values = biology @ rng.normal(size=(2, p)) + 0.5 * rng.normal(size=(n, p))
    values += 2 * rng.normal(size=(2, p))[cohort] + 4 * rng.normal(size=p)
    index = pd.MultiIndex.from_arrays(
        [cohort, np.arange(n)], names=["cohort", "sample"]
    )
    return pd.DataFrame(values, index).add_prefix("g"), biology


@pytest.mark.parametrize("shape", [(200, 120), (30, 120), (50, 4)])
def test_without_cohorts_or_platform_axis_it_is_pca(shape):
    X, _ = simulate(*shape)
    ours, pca = (
        FrozenPCALandscape(4, cohort=None, platform_axis=False).fit(X),
        PCA(4, svd_solver="full").fit(X),
    )
    assert_allclose(ours.components_, pca.components_, atol=1e-8)
    assert_allclose(ours.explained_variance_ratio_, pca.explained_variance_ratio_)
    assert_allclose(ours.transform(X), pca.transform(X), atol=1e-7)
    assert_allclose(
        ours.inverse_transform(ours.embedding_),
        pca.inverse_transform(pca.transform(X)),
        atol=1e-7,
    )


def test_gaps_give_the_gaussian_conditional_mean_and_likelihood():
    X, _ = simulate()
    landscape = FrozenPCALandscape(3).fit(X)
    model, row, seen = landscape.model_, X.iloc[0].to_numpy(), np.arange(120) % 3 > 0
    signal = (model.variances - model.noise).clip(1e-6 * model.noise)
    covariance = model.axes.T * signal @ model.axes + model.noise * np.eye(120)
    covariance /= np.outer(model.weights, model.weights)
    known = covariance[np.ix_(seen, seen)]
    completed = covariance[:, seen] @ np.linalg.solve(known, (row - model.mean)[seen])
    gappy = X[:1].where(seen[None])
    scale = model.platforms.scales[0]
    assert_allclose(
        landscape.transform(gappy).iloc[0], landscape.components_ @ completed / scale
    )
    assert_allclose(model.place(gappy.to_numpy()).filled[0], model.mean + completed)
    density = stats.multivariate_normal(model.mean[seen], known).logpdf(row[seen])
    assert landscape.score_samples(gappy)[0] == pytest.approx(density / seen.sum())
    left = covariance - covariance[:, seen] @ np.linalg.solve(known, covariance[seen])
    assert_allclose(
        replace(model, gene_noise=np.ones(120)).covariances(~seen[None])[0],
        landscape.components_ @ left @ landscape.components_.T,
        atol=1e-8,
    )


def test_uncertainty_covers_the_position_with_all_genes():
    X, _ = simulate(n=600, p=300)
    landscape, new = FrozenPCALandscape(2).fit(X[:300]), X[300:]
    gappy = new.mask(np.random.default_rng(0).random(new.shape) < 0.3)
    moved = (landscape.transform(gappy) - landscape.transform(new)).abs()
    assert 0.9 < (moved < 1.96 * landscape.uncertainty(gappy)).mean(axis=None) < 0.99
    assert not landscape.uncertainty(new).any(axis=None)


@pytest.mark.parametrize("missing", [0, 0.25])
def test_components_are_biology_and_not_platform(missing):
    X, biology = simulate()
    X = X.mask(np.random.default_rng(0).random(X.shape) < missing)
    embedding = FrozenPCALandscape(2).fit(X).embedding_
    within = embedding - embedding.groupby("cohort").transform("mean")
    assert (np.abs(np.diag(np.corrcoef(within.T, biology.T), 2)) > 0.97).all()
    pooled = FrozenPCALandscape(2, cohort=None).fit(X).embedding_
    assert abs(np.corrcoef(pooled.iloc[:, 0], biology[:, 0])[0, 1]) < 0.3


def test_the_platform_axis_absorbs_the_mean_profile():
    X, _ = simulate()
    landscape = FrozenPCALandscape(2).fit(X)
    assert landscape.platform_axis_
    assert_allclose(
        landscape.transform(X - 0.5 * landscape.mean_), landscape.embedding_, atol=1e-9
    )
    assert not FrozenPCALandscape(2).fit(X - X.mean()).platform_axis_


def test_genes_that_a_cohort_lacks_are_left_out():
    X, _ = simulate()
    X.loc[0, "g0"] = np.nan
    landscape = FrozenPCALandscape(2).fit(X)
    assert not landscape.components_[:, 0].any()
    assert_allclose(landscape.transform(X.drop(columns="g0")), landscape.embedding_)


def test_shuffled_gene_names_are_flagged_and_new_samples_are_not():
    X, _ = simulate(p=300)
    pipeline = make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape(2)).fit(
        X[:150]
    )
    pipeline.transform(X[150:])
    shuffled = X[150:153].set_axis(
        np.random.default_rng(0).permutation(X.columns), axis=1
    )
    with pytest.warns(UserWarning, match="3 sample.* no better than"):
        pipeline.transform(shuffled)
    assert (
        pipeline.score_samples(shuffled).max() < pipeline.score_samples(X[150:]).min()
    )


def test_a_sample_with_too_few_genes_is_not_put_in_the_centre():
    X, _ = simulate()
    landscape = FrozenPCALandscape(2).fit(X)
    X.iloc[1, 9:] = X.iloc[2, 30:] = np.nan
    with pytest.warns(UserWarning, match=r"1 sample.*min_coverage.* NaN: \(1, 1\)"):
        assert landscape.transform(X[:3]).isna().sum(axis=1).tolist() == [0, 2, 0]
    with pytest.warns(UserWarning, match="2 sample.*min_coverage"):
        landscape.set_params(min_coverage=0.5).transform(X[:3])


def test_neighbours_are_given_by_id():
    X, _ = simulate()
    landscape = FrozenPCALandscape(2).fit(X[5:])
    distances, ids = landscape.kneighbors(X[:5], 3)
    everyone = pairwise_distances(landscape.transform(X[:5]), landscape.embedding_)
    assert_allclose(distances, np.sort(everyone)[:, :3])
    assert ids[:, 0].tolist() == X.index[5:][everyone.argmin(axis=1)].tolist()


def test_er_status_transfers_across_platforms(public_data):
    figures = landscape_figures(*read_expression_cohorts(public_data))
    assert figures["accuracy in 2"] >= 0.79
    assert figures["accuracy in 10"] >= 0.83
    assert figures["shift without 20% of genes"] <= 0.06
    assert figures["accuracy in 10, unequal case mix"] >= 0.8
    assert figures["counts against logs"] == 0


def test_another_sequencer_is_not_flagged_but_its_shuffled_names_are(public_data):
    expression, _ = read_expression_cohorts(public_data)
    pipeline = fit_landscape({c: expression[c] for c in ("scanb", "gse31448")})
    tcga = expression["tcga_rnaseq"]
    shuffled = tcga.set_axis(np.random.default_rng(0).permutation(tcga.columns), axis=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*count as missing")
        assert pipeline.transform(tcga).notna().all(axis=None)
        with pytest.warns(UserWarning, match="129 sample.* no better than"):
            pipeline.transform(shuffled)
