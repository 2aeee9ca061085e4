"""Dynamic networks against known truths, least squares and counting."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.stats import norm
from sklearn.model_selection import GridSearchCV, GroupKFold

from skhetero import DynamicBayesianNetwork
from skhetero.bayesnet._dynamic.boolean_rules import fit_rule, rule_text
from skhetero.plotting import BayesianNetworkDisplay
from tests.benchmarks import dynamic_networks
from tests.marks import one_cohort

NAMES = list("ABCD")
RATES = np.array(
    [[-0.4, 0, -0.3, 0], [0.5, -0.5, 0, 0], [0, 0.4, -0.3, 0], [0, 0, 0, -0.2]]
)
EDGES = {("C", "A"), ("A", "B"), ("B", "C")}
RULES = {
    "A": "not D(t-1)",
    "B": "A(t-1) or C(t-1)",
    "C": "A(t-1) and not B(t-1)",
    "D": "(B(t-1) and not C(t-1)) or (not B(t-1) and C(t-1))",
}
models = pytest.mark.parametrize("model", ["linear", "discrete", "boolean"])


def fit(X, **params):
    return DynamicBayesianNetwork(**{"n_bootstraps": 0} | params).fit(X)


def regulations(network):
    return {(a, b) for a, b in network.graph_.edges if a != b}


def table(states, times=None):
    """From states by time, series and variable."""
    n_times, n_series, _ = np.shape(states)
    times = np.tile(np.arange(n_times)[:, None], n_series) if times is None else times
    keys = [np.tile(np.arange(n_series), n_times), np.ravel(times)]
    index = pd.MultiIndex.from_arrays(keys, names=["series", "time"])
    return pd.DataFrame(np.concatenate(states), index, NAMES).sort_index()


def linear_series(n_series=12, n_times=40, steps=(1,), seed=0):
    rng = np.random.default_rng(seed)
    states, gaps = (
        [rng.normal(size=(n_series, 4))],
        rng.choice(steps, (n_times, n_series)),
    )
    for gap in gaps[1:, :, None]:
        noise = 0.3 * np.sqrt(gap) * rng.normal(size=(n_series, 4))
        states.append(states[-1] + gap * (states[-1] @ RATES.T + 0.2) + noise)
    return table(states, gaps.cumsum(axis=0))


def boolean_step(state):
    a, b, c, d = state.T
    return np.column_stack([~d, a | c, a & ~b, b ^ c])


def boolean_series(n_series=200, n_times=5, error=0.1, seed=0):
    rng = np.random.default_rng(seed)
    states = [rng.random((n_series, 4)) < 0.5]
    for _ in range(n_times - 1):
        states.append(boolean_step(states[-1]) ^ (rng.random((n_series, 4)) < error))
    return table(states)


def before(X, lag=1):
    return X.astype(float).groupby("series").shift(lag)


def with_gaps(X, share):
    return X.astype(float).mask(np.random.default_rng(5).random(X.shape) < share)


# The linear model


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_rates_equal_weighted_least_squares_and_the_truth(gaps):
    X = with_gaps(linear_series(40, steps=(0.25, 0.5, 1.5)), gaps)
    network = fit(X)
    assert network.model_ == "linear"
    assert regulations(network) == EDGES
    assert_allclose(network.coef_[1], RATES, atol=0.08)
    assert_allclose(network.noise_, 0.3, atol=0.02)
    elapsed = X.index.to_frame()["time"].groupby(level="series").diff()
    for name in NAMES:
        parents = sorted(network.graph_.predecessors(name))
        rate, design = (
            (X - before(X))[name] / elapsed,
            sm.add_constant(before(X)[parents]),
        )
        expected = sm.WLS(rate, design, weights=elapsed, missing="drop").fit()
        assert_allclose(network.coef_[1].loc[name, parents], expected.params[parents])
        assert_allclose(network.intercept_[name], expected.params["const"])
        assert_allclose(network.noise_[name] ** 2, expected.scale)


def test_log_odds_are_differences_of_bic():
    X = linear_series()
    edges = fit(X, edge_penalty=1.5).edge_strengths_.set_index(["source", "target"])
    past = sm.add_constant(before(X).dropna())

    def bic(*parents):
        ols = sm.OLS(X["B"][past.index], past[["const", *parents]]).fit()
        likelihood = norm.logpdf(ols.resid, scale=ols.scale**0.5).sum()
        return likelihood - len(parents) * np.log(len(past)) / 2

    assert_allclose(edges["log_odds"]["A", "B"], bic(*"AB") - bic("B") - 1.5)
    assert_allclose(edges["log_odds"]["D", "B"], bic(*"ABD") - bic(*"AB") - 1.5)


def test_linear_scores_and_forecasts_follow_the_equations():
    network = fit(linear_series(steps=(0.5, 0.5, 0.5, 1)))
    X = linear_series(2, 6, steps=(0.5, 2), seed=1)
    slopes, intercept = network.coef_[1].to_numpy(), network.intercept_.to_numpy()
    elapsed = X.index.to_frame()[["time"]].groupby(level="series").diff().to_numpy()
    past, later = before(X).to_numpy(), ~np.isnan(elapsed[:, 0])
    mean = past + elapsed * (past @ slopes.T + intercept)
    expected = norm.logpdf(X, mean, network.noise_.to_numpy() * np.sqrt(elapsed))
    assert_allclose(network.score_samples(X)[later], expected[later].sum(axis=1))
    ends, forecast = X.groupby("series").tail(1), network.forecast(X, 3)
    state = ends.to_numpy()
    for step in (1, 2, 3):
        state = state + 0.5 * (state @ slopes.T + intercept)
        assert_allclose(forecast.loc[[(s, t + step / 2) for s, t in ends.index]], state)


def test_a_regulator_never_seen_in_a_series_is_summed_out():
    training = linear_series()
    network, X = fit(training), training.iloc[:2].assign(A=np.nan, C=np.nan, D=np.nan)
    slopes, first = network.coef_[1].loc["B"], X["B"].iloc[0]
    mean = first + slopes["B"] * first + slopes["A"] * training["A"].mean()
    variance = network.noise_["B"] ** 2 + slopes["A"] ** 2 * training["A"].var(ddof=0)
    expected = norm.logpdf(
        X["B"],
        [training["B"].mean(), mean + network.intercept_["B"].item()],
        [training["B"].std(ddof=0), variance**0.5],
    )
    with pytest.warns(UserWarning, match="coverage 25.0%"):
        assert_allclose(network.score_samples(X), expected)


def test_cross_validation_by_series_finds_a_delay():
    X = linear_series()
    X["D"] = before(X, 2)["A"].fillna(0) + np.random.default_rng(1).normal(
        0, 0.2, len(X)
    )
    search = GridSearchCV(
        DynamicBayesianNetwork(n_bootstraps=0), {"lags": [1, 2]}, cv=GroupKFold(3)
    ).fit(X, groups=X.index.get_level_values("series"))
    network = search.best_estimator_
    assert network.graph_["A"]["D"]["lags"] == (2,)
    edges = network.edge_strengths_.set_index(["source", "target"])
    assert edges["lag"]["A", "D"] == 2
    last = X.loc[0].iloc[-2:]
    assert_allclose(network.forecast(X, 2)["D"][0], last["A"], atol=0.1)


def test_bootstraps_rank_every_pair_with_the_true_ones_first():
    edges = DynamicBayesianNetwork(random_state=0).fit(linear_series()).edge_strengths_
    pairs = list(zip(edges["source"], edges["target"], strict=True))
    assert sorted(pairs) == [(a, b) for a, b in product(NAMES, NAMES) if a != b]
    assert set(pairs[:3]) == EDGES
    assert edges["strength"].is_monotonic_decreasing
    assert edges["strength"][2] > 0.99 > 0.6 > edges["strength"][3]


@models
@one_cohort
def test_noise_has_few_edges(model):
    X = np.random.default_rng(0).normal(size=(200, 30))
    assert len(regulations(fit(X, model=model))) < 0.01 * 30 * 29


def test_dream4_has_twice_the_precision_of_ridge():
    if not (dynamic_networks.DATA / "dream4").exists():
        pytest.skip("needs the DREAM4 series")
    for name in dynamic_networks.NETWORKS[:2]:
        X, truth = dynamic_networks.read(name)
        ours = dynamic_networks.network(X, random_state=0)
        ridge = dynamic_networks.ridge(X, standardise=True)
        precision = dynamic_networks.average_precision
        assert precision(ours, truth) > 2 * max(precision(ridge, truth), 0.05)


# Tables and rules


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_boolean_rules_are_recovered_and_run_forward(gaps):
    X = with_gaps(boolean_series(600), gaps)
    network = fit(X, model="boolean")
    assert network.rules_.to_dict() == RULES
    assert_allclose(network.noise_, 0.1, atol=0.02)
    state = np.array(list(product([False, True], repeat=4)))
    forecast = network.forecast(table([state]), 9)
    for step in range(1, 10):
        state = boolean_step(state)
        assert_array_equal(forecast.xs(step, level="time").astype(bool), state)


def test_an_exclusive_or_of_independent_inputs_is_found():
    X = pd.DataFrame(np.random.default_rng(0).random((300, 12)) < 0.5).add_prefix("g")
    X["out"] = (X["g3"] ^ X["g7"]).shift(fill_value=False)
    assert set(fit(X).graph_.predecessors("out")) == {"g3", "g7"}


def test_an_input_that_never_changes_the_output_is_not_in_a_boolean_graph():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"A": rng.random(2000) < 0.5})
    X["B"] = rng.random(2000) < 0.1 + 0.2 * X["A"].shift(fill_value=False)
    network = fit(X, model="boolean")
    assert regulations(fit(X)) == {("A", "B")}
    assert (regulations(network), network.rules_["B"]) == (set(), "False")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 4), st.integers(0, 10**6))
def test_a_rule_in_words_makes_the_fewest_errors(n_inputs, seed):
    counts = np.random.default_rng(seed).integers(0, 3, (2,) * (n_inputs + 1))
    terms, truth = fit_rule(counts)
    text, errors = rule_text(terms, NAMES[:n_inputs]), 0
    for cell in product([0, 1], repeat=n_inputs):
        output = bool(eval(text, dict(zip(NAMES, cell, strict=False))))
        assert output == truth[cell]
        errors += counts[cell][int(not output)]
    assert errors == counts.min(axis=-1).sum()


@pytest.mark.parametrize("criterion", ["bic", "bdeu"])
def test_tables_equal_counts_and_give_the_scores(criterion):
    X = with_gaps(boolean_series(600), 0.1)
    network = fit(X, criterion=criterion, equivalent_sample_size=8)
    assert regulations(network) == {
        (a, b) for b in NAMES for a in NAMES if a in RULES[b]
    }
    counts = pd.crosstab([before(X)["A"], before(X)["B"]], X["C"]) + 1
    assert_allclose(network.tables_["C"], counts.div(counts.sum(axis=1), axis=0))
    pair = pd.DataFrame([[1, 0, 1, 0], [np.nan, np.nan, 1, np.nan]], columns=NAMES)
    score = network.score_samples(pair.rename_axis("time"))[1]
    assert_allclose(np.exp(score), network.tables_["C"].loc[(1, 0), 1])


def test_a_discrete_forecast_follows_powers_of_the_transition_matrix():
    rng, levels = np.random.default_rng(0), ["ill", "mild", "well"]
    moves = np.array([[0.6, 0.4, 0], [0, 0.6, 0.4], [0.1, 0, 0.9]])
    path = [0]
    for _ in range(2000):
        path.append(rng.choice(3, p=moves[path[-1]]))
    network = fit(pd.DataFrame({"state": np.take(levels, path)}))
    fitted = network.tables_["state"].loc[levels, levels].to_numpy()
    assert_allclose(fitted, moves, atol=0.05)
    expected = [
        levels[np.linalg.matrix_power(fitted, k)[0].argmax()] for k in range(1, 7)
    ]
    assert set(expected) == set(levels)
    assert (
        network.forecast(pd.DataFrame({"state": ["ill"]}), 6)["state"].tolist()
        == expected
    )
    new = pd.DataFrame({"state": ["ill", "cured", "mild"]})
    with pytest.warns(UserWarning, match="'state', 'cured'"):
        scores = network.score_samples(new)
    assert_array_equal(scores, network.score_samples(new.replace("cured", None)))


# Series and time


@models
@settings(max_examples=5, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_row_order_and_the_place_of_labels_make_no_difference(model, seed):
    X, params = with_gaps(linear_series(6, 20), 0.05), {"model": model, "lags": 2}
    shuffled = X.sample(frac=1, random_state=seed)
    columns = shuffled.reset_index().rename(columns={"series": "mouse", "time": "Time"})
    first = fit(X, n_bootstraps=2, random_state=0, **params)
    second = fit(columns, series="mouse", n_bootstraps=2, random_state=0, **params)
    assert second.feature_names_in_.tolist() == ["mouse", "Time", *NAMES]
    assert list(second.graph_) == NAMES
    assert_frame_equal(first.edge_strengths_, second.edge_strengths_)
    scores = pd.Series(first.score_samples(X), X.index)
    assert_allclose(second.score_samples(columns), scores[shuffled.index])
    assert_array_equal(second.forecast(columns, 2), first.forecast(X, 2))


@models
def test_a_result_depends_only_on_earlier_rows_of_its_series(model):
    X = with_gaps(linear_series(6, 20), 0.2)
    network = fit(X, model=model, lags=2)
    scores, forecast = (
        pd.Series(network.score_samples(X), X.index),
        network.forecast(X, 3),
    )
    for series, own in X.groupby("series"):
        for length in (1, 2, 7, 20):
            start = own.iloc[:length]
            assert_allclose(network.score_samples(start), scores[start.index])
        alone = network.forecast(own, 3).astype(float)
        assert_allclose(alone, forecast.loc[[series]].astype(float))


@models
@one_cohort
def test_no_transition_crosses_series_or_cohorts(model):
    X = linear_series(6, 10)
    both = pd.concat({"a": X, "b": X}, names=["cohort"])
    assert fit(both, model=model).n_transitions_ == 12 * 9
    assert fit(both, model=model, lags=3).n_transitions_ == 12 * 7
    assert fit(both.droplevel("time"), model=model).n_transitions_ == 12 * 9
    assert fit(both.droplevel([1, 2]), model=model).n_transitions_ == 2 * 59
    assert fit(both.to_numpy(), model=model).n_transitions_ == 119
    assert fit(both, model=model).forecast(both).index[-1] == ("b", 5, 11)


@pytest.mark.parametrize("model", ["linear", "discrete"])
def test_a_shift_between_cohorts_makes_no_edges(model):
    noise = table(np.random.default_rng(0).normal(size=(60, 20, 4)))
    X = pd.concat({"a": noise.loc[:9], "b": noise.loc[10:] + 2}, names=["cohort"])
    network = fit(X, model=model)
    assert not regulations(network)
    assert regulations(fit(X, model=model, cohort=None))
    assert np.isfinite(network.score(X.rename(index={"b": "new"})))


def test_a_column_that_a_cohort_lacks_is_learned_from_the_others():
    cohorts = {"a": linear_series(20), "b": linear_series(20, seed=1).drop(columns="B")}
    network = fit(pd.concat(cohorts, names=["cohort"])[NAMES])
    assert regulations(network) == EDGES
    assert_allclose(network.coef_[1], RATES, atol=0.08)


def test_tables_leave_out_the_transitions_over_a_skipped_point():
    X = boolean_series(50, 8).drop(index=3, level="time")
    with pytest.warns(
        UserWarning, match=r"50 of 300 intervals are not one step of 1 \(2"
    ):
        assert fit(X).n_transitions_ == 250
    assert fit(X, model="linear").n_transitions_ == 300


@pytest.mark.parametrize(
    "start", [pd.Timestamp("2020-03-01", tz="UTC"), pd.Timedelta(0)]
)
def test_dates_and_durations_count_in_days(start):
    X = linear_series().reset_index()
    dated = X.assign(time=start + pd.to_timedelta(12 * X["time"], unit="h"))
    network = fit(dated)
    assert_allclose(network.coef_, 2 * fit(X).coef_)
    assert network.forecast(dated).index[0] == (0, start + pd.Timedelta(hours=12 * 41))


def test_months_are_even_steps_and_named_visits_have_their_order():
    X = boolean_series(1, 30).reset_index(drop=True)
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    visits = [f"visit {i}" for i in range(30)]
    for time in (months, pd.Categorical(visits, visits, ordered=True)):
        timed = X.assign(time=time)[::-1]
        assert_allclose(fit(timed).score_samples(timed)[::-1], fit(X).score_samples(X))


@models
def test_constant_empty_and_identifier_columns(model):
    X = linear_series()
    odd = X.assign(level=2.5, empty=np.nan, tube=[f"t{i}" for i in range(len(X))])
    with pytest.warns(UserWarning, match="identifiers.*'tube'"):
        network = fit(odd, model=model, edge_penalty=1)
    plain = fit(X, model=model, edge_penalty=1)
    assert set(network.graph_.edges) == set(plain.graph_.edges)
    assert_allclose(network.score_samples(odd), plain.score_samples(X))
    forecast = network.forecast(odd, 2)
    assert forecast.columns.tolist() == [*NAMES, "level", "empty"]
    assert (forecast["level"] == 2.5).all()
    assert forecast["empty"].isna().all()
    assert model != "boolean" or network.rules_["level"] == "constant"


@pytest.mark.parametrize(
    ("change", "params", "message"),
    [
        (
            lambda X: X.replace({"time": {3: 2}}),
            {},
            "repeated: {'series': 0, 'time': 2}",
        ),
        (lambda X: X.drop(columns="series"), {}, "repeated: {'time': 1}.*series="),
        (
            lambda X: X.replace({"time": {3: np.nan}}),
            {},
            "'time' is missing in the rows 2",
        ),
        (lambda X: X.assign(series=None), {}, "'series' is missing"),
        (lambda X: X.assign(time="0h"), {}, "'time' holds '0h'"),
        (lambda X: X.assign(replicate=1), {}, "'series', 'replicate' could each be"),
        (lambda X: X, {"lags": 5}, "No series has 6 time points"),
        (lambda X: X[["series", "time"]], {}, "only series, times and identifiers"),
        (lambda X: X, {"criterion": "bdeu"}, "needs model="),
        (
            lambda X: X.assign(E=list("xyzxy") * 2),
            {"model": "boolean"},
            "'E' have more",
        ),
        (lambda X: X.assign(E=list("xy") * 5), {"model": "linear"}, "'E' holds 'x'"),
    ],
)
def test_bad_input_is_named(change, params, message):
    with pytest.raises(ValueError, match=message):
        fit(change(linear_series(2, 5).reset_index()), **params)


def test_a_later_table_needs_times_but_not_a_series():
    X = linear_series()
    network = fit(X)
    assert_allclose(network.forecast(X.loc[3]), network.forecast(X).loc[3])
    with pytest.raises(ValueError, match="no index level or column 'time'"):
        network.forecast(X.droplevel("time"))


def test_a_refit_drops_the_other_models_attributes():
    network = fit(linear_series()).set_params(model="discrete").fit(boolean_series())
    assert not hasattr(network, "coef_")


def test_the_display_has_earlier_times_to_the_left():
    X = linear_series()
    X["D"] = before(X, 2)["A"].fillna(0) + np.random.default_rng(1).normal(
        0, 0.2, len(X)
    )
    display = BayesianNetworkDisplay.from_estimator(fit(X, lags=2), min_strength=0.9)
    x = {node: place[0] for node, place in display.positions.items()}
    assert x["A(t-2)"] < x["A(t-1)"] == x["C(t-1)"] < x["A(t)"] == x["D(t)"]
    assert display.graph.has_edge("A(t-2)", "D(t)")
    assert display.edges["decided"].all()
