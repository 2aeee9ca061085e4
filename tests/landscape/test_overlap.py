import numpy as np
import pandas as pd
import pytest

from skhetero import HousekeepingRankNormalizer
from skhetero.datasets import load_breast_cohorts
from tests.landscape.platforms import fit, measure, pool, study


def ratio_of_spreads(coordinates):
    spreads = np.sqrt(coordinates.groupby("cohort").var().sum(axis=1))
    return spreads.max() / spreads.min()


def test_the_bundled_cohorts_spread_alike():
    embedding = fit(load_breast_cohorts().data)[-1].embedding_
    assert ratio_of_spreads(embedding) < 1.5
    assert ratio_of_spreads(embedding.iloc[:, :1]) < 2


def test_new_samples_reach_the_common_scale_without_a_label():
    model = fit(study()[0])
    X, _ = pool(measure("a", seed=5), measure("c", seed=6, profile=0))
    placed = model.transform(X.reset_index(drop=True)).set_axis(X.index)
    assert ratio_of_spreads(placed) < 1.5
    assert ratio_of_spreads(model[0].transform(X)) > 2


def test_the_batch_of_the_largest_cohort_does_not_lead():
    X, y = pool(measure("a", 600, batch=4), measure("b", seed=1), measure("c", seed=2))
    own = fit(X)[-1].embedding_.loc["a"]
    assert (
        own.iloc[:, :3].corrwith(pd.Series(np.arange(600) % 2, own.index)).abs().max()
        < 0.5
    )
    assert abs(own.iloc[:, 0].corr(y.loc["a"])) > 0.8


def test_cohorts_of_one_platform_keep_their_case_mix():
    X, _ = pool(measure("a", share=0.02), measure("a", seed=1, share=0.5))
    X.index = pd.MultiIndex.from_arrays(
        [np.repeat(["pure", "mixed"], 100), range(200)], names=X.index.names
    )
    assert fit(X)[-1].model_.platforms.scales.tolist() == [1, 1]


def test_tiny_sites_do_not_veto_genes():
    X, _ = measure("a", 300)
    rng = np.random.default_rng(0)
    sites = np.r_[10 + np.arange(30), rng.integers(5, size=270)]
    X = X.mask(rng.random(X.shape) < 0.2).set_axis(pd.Index(sites, name="cohort"))
    assert len(fit(X)[-1].genes_) == X.shape[1]


@pytest.mark.parametrize(("n", "kept"), [(12, 400), (100, 60)])
def test_only_a_sizeable_cohort_limits_the_genes(n, kept):
    panel = measure("b", n, seed=1)[0].iloc[:, :60]
    assert len(fit(pd.concat([measure("a", 200)[0], panel]))[-1].genes_) == kept


def test_z_scored_genes_are_warned_of():
    X, _ = measure("a")
    scores = (X - X.mean()) / X.std()
    for table in (scores, scores[:85], pd.concat([scores, measure("b")[0]])):
        with pytest.warns(UserWarning, match="z-scores"):
            HousekeepingRankNormalizer().fit(table)
    with pytest.warns(UserWarning, match="z-scores"):
        HousekeepingRankNormalizer().fit(X).transform(scores)


def test_centred_genes_and_noise_are_not_taken_for_z_scores():
    X = load_breast_cohorts().data.loc[["gse3143"]]
    noise = np.random.default_rng(0).normal(size=(50, 100))
    for table in (X - X.mean(), noise):
        assert len(HousekeepingRankNormalizer().fit_transform(table)) == len(table)
