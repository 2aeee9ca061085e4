import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from sklearn.exceptions import ConvergenceWarning

from skhetero import BetaMixture
from skhetero.plotting import BetaMixtureDisplay
from tests.benchmarks.methylation import TRUTH, simulate_betas


def betas(shape=(100, 50), truth=TRUTH):
    return simulate_betas(np.random.default_rng(0), shape, truth)[0]


def parameters(fitted):
    return fitted.states_[["weight", "a", "b"]].to_numpy()


def joint(table, values, limit=0.001):
    """Weight times density by scipy, with the states last."""
    weights, a, b = table.T
    x, state = values[..., None], stats.beta(a, b)
    inside = state.pdf(x.clip(limit, 1 - limit))
    ends = np.where(x <= limit, state.cdf(limit), state.sf(1 - limit)) / limit
    return weights * np.where((x <= limit) | (x >= 1 - limit), ends, inside)


@pytest.mark.parametrize(
    "truth",
    [
        TRUTH,
        np.array([[0.27, 3, 64], [0.46, 1.5, 1.5], [0.27, 19, 2.2]]),
        np.array([[0.7, 0.5, 12], [0.05, 10, 10], [0.25, 10, 0.4]]),
    ],
    ids=["peaks", "broad medium", "mass at the ends"],
)
def test_recovers_simulated_parameters_despite_gaps_and_rounding(truth):
    X = betas((300, 2000), truth).round(4)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    assert_allclose(parameters(BetaMixture().fit(X)), truth, rtol=0.05)


@pytest.mark.parametrize("limit", [0.001, 0.03])
def test_a_direct_search_finds_no_better_likelihood(limit):
    X = betas((100, 20))
    fitted = BetaMixture(resolution=limit).fit(X)

    def loss(logs):
        table = np.exp(logs.reshape(3, 3))
        table[:, 0] /= table[:, 0].sum()
        return -np.log(joint(table, X, limit).sum(axis=-1)).sum()

    start = np.log(parameters(fitted)).ravel()
    assert_allclose(fitted.score(X) * len(X), -loss(start))
    best = optimize.minimize(loss, start, options={"maxiter": 15})
    assert loss(start) - best.fun < 0.1


def test_states_and_posteriors_follow_bayes_rule():
    X = pd.DataFrame(betas()).add_prefix("cg")
    X.iloc[0, :3] = 0.0, 1.0, np.nan
    fitted = BetaMixture(output="posterior").fit(X)
    expected = joint(parameters(fitted), X.to_numpy())
    expected /= expected.sum(axis=-1, keepdims=True)
    result = fitted.transform(X)
    assert list(result.columns[:4]) == ["cg0_low", "cg0_medium", "cg0_high", "cg1_low"]
    assert_allclose(result, expected.reshape(len(X), -1), atol=1e-9)
    states = np.where(X.isna(), np.nan, expected.argmax(axis=-1))
    assert_array_equal(BetaMixture().fit_transform(X), states)


def test_a_broad_medium_state_does_not_claim_the_ends():
    X = betas((2000, 20), np.array([[0.3, 4, 80], [0.4, 1.4, 1.4], [0.3, 40, 4]]))
    fitted, ends = BetaMixture(output="posterior").fit(X), np.tile([0.0, 1.0], (1, 10))
    assert (joint(parameters(fitted), ends).argmax(axis=-1) == 1).all()
    assert_array_equal(
        fitted.transform(ends).reshape(-1, 3).argmax(axis=1), 2 * ends[0]
    )


def test_read_fractions_with_many_zeros_and_ones():
    rng = np.random.default_rng(0)
    levels, states = simulate_betas(rng, (200, 200))
    X = rng.binomial(30, levels) / 30
    assert np.isin(X, (0, 1)).mean() > 0.1
    fitted = BetaMixture(resolution=1 / 60).fit(X)
    # The model has no counting noise, so it falls a few points short of the best rule.
    best = pd.crosstab(X.ravel(), states.ravel()).max(axis=1).sum() / X.size
    assert (fitted.transform(X) == states).mean() > best - 0.05
    with pytest.warns(UserWarning, match=r"12% of the values.*0.5 / depth"):
        BetaMixture(tol=1e-3).fit(X)


@pytest.mark.filterwarnings("ignore:The states' means", "ignore:.*that pile")
@given(
    st.lists(
        st.floats(0, 1) | st.sampled_from([0.0, 0.5, 1.0]), min_size=1, max_size=20
    ),
    st.sampled_from([1, 1000]),
)
def test_any_beta_values_give_rising_states_and_a_finite_score(values, copies):
    X, grid = np.tile(values, copies)[:, None], np.linspace(0, 1, 201)[:, None]
    # A few values in great piles can take more rounds than the default allows.
    fitted = BetaMixture(max_iter=20_000).fit(X)
    assert (np.diff(fitted.transform(grid), axis=0) >= 0).all()
    assert np.isfinite(fitted.score_samples(grid)).all()
    posteriors = BetaMixture(output="posterior", max_iter=20_000).fit(X).transform(grid)
    assert_allclose(posteriors.sum(axis=1), 1)


@pytest.mark.parametrize("value", [-2.5, 87.0, 1.0001])
def test_other_scales_are_refused_by_every_method(value):
    X = pd.DataFrame(betas()).add_prefix("cg")
    fitted = BetaMixture().fit(X)
    X.loc[3, "cg7"] = value
    for method in (fitted.transform, fitted.score, fitted.fit):
        with pytest.raises(ValueError, match=f"'cg7' holds {value},.*M-values.*by 100"):
            method(X)


def test_what_cannot_be_fitted_well_is_said():
    with pytest.raises(ValueError, match="Every value in X is missing"):
        BetaMixture().fit(np.full((3, 3), np.nan))
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        BetaMixture(max_iter=1).fit(betas())
    with pytest.warns(UserWarning, match="only relative"):
        BetaMixture().fit(betas() / 4)


@pytest.mark.parametrize("output", ["state", "posterior"])
def test_wide_float32_input_stays_float32_and_unchanged(output):
    X = betas((40, 30000)).astype(np.float32)
    X.flags.writeable = False
    fitted = BetaMixture(output=output).fit(X)
    result = fitted.transform(X)
    assert result.dtype == np.float32
    assert fitted.histogram_.sum() == X.size
    assert_array_equal(result[:1], fitted.transform(X[:1]))


def test_colon_tumours_with_their_gaps(public_data):
    X = pd.read_parquet(public_data / "methylation_coad/beta.parquet")
    fitted = BetaMixture().fit(X)
    assert X.isna().any(axis=None)
    assert fitted.transform(X).isna().equals(X.isna())
    weights, a, b = parameters(fitted).T
    distance = stats.ks_1samp(
        X.stack().dropna(), lambda x: special.betainc(a, b, x[..., None]) @ weights
    )
    assert distance.statistic < 0.02


def test_the_display_draws_densities_on_one_scale():
    display = BetaMixtureDisplay.from_estimator(BetaMixture().fit(betas()))
    heights, edges, _ = display.ax_.patches[0].get_data()
    grid, mixture = display.ax_.lines[3].get_data()
    assert_allclose(heights @ np.diff(edges), 1)
    assert_allclose(mixture.mean() * np.ptp(grid), 1, atol=0.01)
    plt.close(display.figure_)
