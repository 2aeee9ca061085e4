import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skhetero.datasets import load_breast_cohorts
from skhetero.landscape import neighbor_profile, sample_quality
from tests.landscape.platforms import fit, measure, pool, shuffled, study


@pytest.fixture(scope="module")
def model():
    return fit(study()[0])


@pytest.mark.parametrize("held_out", ["gse1992", "gse3143", "gse4335"])
def test_a_real_new_platform_passes_and_its_shuffled_names_fail(held_out):
    X = load_breast_cohorts().data
    model, new = fit(X.drop(held_out)), X.loc[[held_out]]
    assert sample_quality(model, new)["ok"].mean() > 0.95
    assert sample_quality(model, shuffled(new))["ok"].mean() < 0.05


@pytest.mark.parametrize("missing", [0, 0.5])
def test_the_fit_of_shuffles_is_the_larger_of_two_standard_normals(model, missing):
    X, rng = measure("a", 2000, seed=7)[0], np.random.default_rng(0)
    X[:] = rng.permuted(X.to_numpy(), axis=1)
    fits = sample_quality(model, X.mask(rng.random(X.shape) < missing))["fit"]
    assert fits.median() == pytest.approx(stats.norm.ppf(0.5**0.5), abs=0.2)
    assert (fits > 3).mean() < 0.01


def test_nothing_fails_where_nothing_can_be_told():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 500)))
    assert sample_quality(fit(noise[:100]), noise[100:])["ok"].all()


def test_the_table_names_platforms_and_reasons(model):
    X, _ = pool(
        measure("b", 2, seed=5), measure("c", 1, seed=6, profile=0), measure("new", 2)
    )
    X.iloc[0] = X.iloc[0].sample(frac=1, random_state=0).to_numpy()
    X.iloc[4, 5:] = np.nan
    with pytest.warns(UserWarning, match="too few genes to be ranked"):
        quality = sample_quality(model, X)
    assert quality["reason"].tolist() == [
        "fits no better than shuffled",
        "",
        "",
        "",
        "too few genes",
    ]
    assert quality["ok"].tolist() == [False, True, True, True, False]
    assert quality["platform"].iloc[[1, 2, 4]].tolist() == ["b", "c", None]
    assert quality["residual"].iloc[1:3].max() < 1.5 < quality["residual"].iloc[3]


def test_percentiles_are_among_patients_of_the_same_platform(model):
    index = model[-1].embedding_.index
    bias = index.get_level_values("cohort").map({"a": 0, "b": 100, "c": -100})
    scores = pd.DataFrame({"pathway": bias + np.arange(300) % 2}, index)

    def percentile(patient, **options):
        own = pd.Series({"pathway": 99.0})
        profile = neighbor_profile(
            model, patient, scores, patient_scores=own, **options
        )
        return profile.scores.loc["pathway", "percentile"]

    patient = measure("b", 1, seed=5)[0]
    assert percentile(patient) == percentile(patient.droplevel("cohort")) == 0
    assert percentile(patient, across_platforms=True) > 30
    with pytest.warns(UserWarning, match="no percentiles"):
        assert np.isnan(percentile(measure("new", 1)[0]))
