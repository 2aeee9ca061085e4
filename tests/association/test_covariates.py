import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from skhetero import BUFAMAssociator


def confounded(n, n_covariates, width, seed):
    """Columns of every type that depend on the covariates, and on nothing else."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, n_covariates))
    driver = z.sum(axis=1, keepdims=True) / np.sqrt(n_covariates)

    def noisy():
        return 1.5 * driver + rng.normal(size=(n, width))

    blocks = {
        "skewed": np.exp(noisy()),
        "balanced": noisy() > 0,
        "rare": rng.random((n, width)) < special.expit(1.5 * driver - 3.5),
        "nominal": np.digitize(noisy(), [-1, 1]),
    }
    X = pd.concat(
        [pd.DataFrame(v * 1.0).add_prefix(k) for k, v in blocks.items()], axis=1
    )
    options = {
        "covariates": [f"z{j}" for j in range(n_covariates)],
        "feature_types": {f"nominal{j}": "nominal" for j in range(width)},
    }
    return X.join(pd.DataFrame(z).add_prefix("z")), options


@pytest.mark.parametrize(
    ("n", "n_covariates"), [(60, 1), (300, 3), (2000, 1), (2000, 2)]
)
def test_confounding_gives_no_false_positives(n, n_covariates):
    X, options = confounded(n, n_covariates, 30, seed=n)
    pvalues = BUFAMAssociator(**options).fit(X).associations_["pvalue"]
    assert 0.002 < np.mean(pvalues < 0.01) < 0.015
    assert np.mean(BUFAMAssociator().fit(X).associations_["pvalue"] < 0.01) > 0.3


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("null", ["asymptotic", "bootstrap"])
def test_adjusting_for_levels_is_the_partial_rank_correlation(gaps, null):
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=200)
    X = pd.DataFrame(
        rng.normal(size=(200, 4)) + site[:, None] + rng.normal(size=(200, 1))
    )
    X = X.mask(rng.random(X.shape) < gaps).assign(site=np.array(["u", "v", "w"])[site])
    fitted = BUFAMAssociator(covariates=["site"], null=null, random_state=0).fit(X)
    assert len(fitted.associations_) == 6
    for pair in fitted.associations_.itertuples():
        shared = X[[pair.feature_a, pair.feature_b, "site"]].dropna()
        ranks = shared.iloc[:, :2].rank()
        rho = (
            (ranks - ranks.groupby(shared["site"]).transform("mean")).corr().iloc[0, 1]
        )
        assert_allclose(pair.effect, rho)
        assert_allclose(
            pair.z, rho * np.sqrt(len(shared) - 3), 0.1 if null == "bootstrap" else 1e-9
        )


def test_a_nominal_feature_equals_the_analysis_of_covariance():
    rng = np.random.default_rng(1)
    sex, level = rng.integers(2, size=150), rng.integers(3, size=150)
    x = rng.normal(size=150) + sex + 0.3 * level
    X = pd.DataFrame({"x": x, "level": pd.Categorical(level), "sex": sex})
    (pvalue,) = (
        BUFAMAssociator(covariates="sex", null="asymptotic")
        .fit(X)
        .associations_["pvalue"]
    )
    designs = (
        np.column_stack([sex, sex * 0 + 1]),
        np.column_stack([sex, np.eye(3)[level]]),
    )
    small, large = (np.linalg.lstsq(d, stats.rankdata(x))[1][0] for d in designs)
    assert_allclose(pvalue, stats.chi2.sf(148 * (1 - large / small), 2))


def test_samples_without_a_covariate_are_left_out():
    X, options = confounded(200, 1, 2, seed=0)
    X["cohort"], X["z0"] = np.arange(200) // 100, X["z0"].where(np.arange(200) < 90)
    with pytest.warns(UserWarning, match="110 of 200 samples lack a covariate"):
        fitted = BUFAMAssociator(**options).fit(X)
    expected = BUFAMAssociator(**options).fit(X.head(90))
    pd.testing.assert_frame_equal(fitted.associations_, expected.associations_)
    assert "z0" not in fitted.get_feature_names_out()


def test_a_copy_of_a_covariate_is_untestable():
    X, options = confounded(200, 1, 2, seed=0)
    fitted = BUFAMAssociator(**options).fit(X.assign(copy=np.exp(X["z0"])))
    assert fitted.to_matrix()["copy"].isna().all()
