import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.pipeline import make_pipeline

from skhetero import BUFAMAssociator, FrozenPCALandscape, HousekeepingRankNormalizer
from skhetero.landscape import (
    component_associations,
    housekeeping_robustness,
    neighbor_profile,
    neighborhood_stability,
)
from tests.landscape.test_landscape import simulate
from tests.marks import one_cohort


@pytest.fixture(scope="module")
def study():
    X, biology = simulate()
    clinical = pd.DataFrame(
        {
            "status": np.where(biology[:, 0] > 0, "Positive", "Negative"),
            "score": biology[:, 1],
            "site": np.random.default_rng(1).choice(list("abc"), len(X)),
        },
        X.index,
    )
    pipeline = make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape(2))
    return pipeline.fit(X[1:]), X, clinical


def test_the_profile_describes_the_nearest_patients(study):
    pipeline, X, clinical = study
    shuffled = clinical.sample(frac=1, random_state=0).droplevel("cohort")
    profile = neighbor_profile(
        pipeline,
        X.iloc[0],
        shuffled,
        patient_scores=clinical[["score"]][:1],
        across_platforms=True,
    )
    offsets = pipeline[-1].embedding_ - pipeline.transform(X[:1]).iloc[0]
    near = clinical.loc[(offsets**2).sum(axis=1).nsmallest(30).index]
    assert profile.neighbors.index.equals(near.index)
    assert (
        profile.labels["count"]["site"].to_dict()
        == near["site"].value_counts().to_dict()
    )
    score = profile.scores.loc["score"]
    assert score["median"] == near["score"].median()
    assert score["percentile"] == pytest.approx(
        stats.percentileofscore(near["score"], clinical["score"].iloc[0], "mean")
    )


def test_a_profile_needs_one_patient_and_matching_ids(study):
    pipeline, X, clinical = study
    with pytest.raises(ValueError, match="one row; it has 2"):
        neighbor_profile(pipeline, X[:2], clinical)
    with pytest.raises(ValueError, match="none of the samples' ids"):
        neighbor_profile(pipeline, X[:1], clinical.rename(index=str))


@one_cohort
def test_stability_is_whole_for_the_same_samples_and_low_for_noise(study):
    pipeline, X, _ = study
    options = {"n_neighbors": 20, "n_refits": 3, "random_state": 0}
    assert_allclose(neighborhood_stability(pipeline, X[1:], train_size=1, **options), 1)
    halves = neighborhood_stability(pipeline, X[1:], **options)
    assert 0.7 < halves.mean(axis=None) < 1
    assert halves.equals(neighborhood_stability(pipeline, X[1:], n_jobs=2, **options))
    noise = np.random.default_rng(0).normal(size=X.shape)
    unstable = neighborhood_stability(
        FrozenPCALandscape(2).fit(noise), noise, **options
    )
    assert unstable.mean(axis=None) < 0.3


def test_losing_housekeeping_genes_matters_more_as_more_are_lost(study):
    pipeline, X, _ = study
    table = housekeeping_robustness(pipeline, X, n_repeats=12, random_state=0)
    assert table.iloc[-1].tolist() == pytest.approx(
        [len(pipeline[0].housekeeping_), 1, 0]
    )
    assert table["n_housekeeping"].corr(table["shift"]) < -0.5


def test_component_associations_are_those_of_bufam(study):
    pipeline, _, clinical = study
    table = component_associations(pipeline, clinical).set_index(
        ["column", "component"]
    )
    joined = pipeline[-1].embedding_.join(clinical)
    expected = BUFAMAssociator().fit(joined).to_matrix("z")
    for (column, component), z in table["z"].drop("cohort", level=0).items():
        assert z == pytest.approx(expected.loc[column, component])
    assert table["qvalue"]["status", "component_0"] < 1e-10
    assert table["qvalue"]["site"].min() > 0.01
    assert table["n"]["cohort"].tolist() == [199, 199]
