import pickle
import re
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skhetero._core.ranges import TrainingRanges
from skhetero._core.views import find_views
from skhetero.datasets import (
    load_acc_multiomics,
    load_breast_cohorts,
    load_liver_proteomics,
    load_rotterdam_gbsg,
)

SEEDS = st.integers(0, 2**32 - 1)
FAULTS = {
    "unlogged": lambda X: 2**X,
    "z-scored": lambda X: (X - X.mean()) / X.std(),
    "times 1000": lambda X: X * 1000,
    "over 1000": lambda X: X / 1000,
}


def learn(X):
    return TrainingRanges.of(X, find_views(X.columns, X.columns, "auto"))


def said(ranges, X):
    """The one warning about `X`, or None."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ranges.check(X)
    assert len(caught) <= 1
    assert all("another scale" in str(w.message) for w in caught)
    assert all(w.filename == __file__ for w in caught)
    return str(caught[0].message) if caught else None


def normal(rows=150, columns=40, mean=8, sd=0.5, seed=0):
    values = np.random.default_rng(seed).normal(mean, sd, (rows, columns))
    return pd.DataFrame(values).add_prefix("g")


@pytest.fixture(scope="module")
def breast():
    return load_breast_cohorts(return_X_y=True)[0]


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_in_real_expression(breast, fault):
    X = breast.loc["gse3143"].dropna(axis=1)
    ranges, new = learn(X[:100]), FAULTS[fault](X)[100:]
    assert said(ranges, X[100:]) is None
    assert said(ranges, new)
    assert said(ranges, new.iloc[:, 200:170:-1])


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("rows", "columns"), [(1, 40), (50, 1), (5, 3)])
def test_one_sample_or_a_small_panel(fault, rows, columns):
    X = normal(mean=12)
    assert said(learn(X[:100]), FAULTS[fault](X).iloc[100 : 100 + rows, :columns])


def test_log_ratios_unlogged(breast):
    X = breast.loc["gse1992"].dropna(axis=1)
    assert said(learn(X[:80]), 2 ** X[80:])


def test_logged_counts_that_lie_within_the_raw_range():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.negative_binomial(1, 0.02, (300, 40)))
    assert said(learn(X[:200]), X[200:]) is None
    assert said(learn(X[:200]), np.log2(X[200:] + 1))


def test_intensities_with_gaps_logged():
    X = load_liver_proteomics(return_X_y=True)[0]
    assert said(learn(X[::2]), np.log2(X[1:2]))


def test_fractions_and_percentages():
    X = pd.DataFrame(np.random.default_rng(0).beta(5, 5, (100, 20)))
    assert said(learn(X[1:]), 100 * X[:1])
    assert said(learn(100 * X[1:]), X[:1])


def test_z_scores_inside_a_shift_of_the_training_range():
    X = pd.DataFrame(np.random.default_rng(0).gamma(2, 3, (200, 20)))
    assert said(learn(X[:150]), FAULTS["z-scored"](X[150:]))


def test_the_message_counts_samples_and_gives_a_true_example():
    X = normal()
    new = X[100:].copy()
    new.iloc[[3, 7]] *= 1000
    message = said(learn(X[:100]), new)
    assert message.startswith("2 of 50 sample(s)")
    assert "not logged, logged, z-scored or in other units" in message
    pattern = r"'(\w+)' ran from about (\S+) to (\S+) in training, and is now (\S+)\. "
    name, low, high, value = re.search(pattern, message).groups()
    expected = X[name][:100].agg(["min", "max"]).tolist()
    assert [float(low), float(high)] == pytest.approx(expected, rel=1e-3)
    assert np.isclose(new[name].iloc[[3, 7]], float(value), rtol=1e-3).any()


def test_a_small_view_among_large_ones_is_named():
    widths = {"mrna": 3000, "protein": 12, "mirna": 500}
    X = pd.concat(
        [normal(300, n).add_prefix(f"{v}__") for v, n in widths.items()], axis=1
    )
    ranges, new = learn(X[:100]), X[100:].copy()
    new[X.filter(like="protein").columns] *= 1000
    for later in (new, new[:1], new.iloc[:, ::-1]):
        assert "view(s) 'protein'." in said(ranges, later)


@pytest.mark.parametrize(
    "load",
    [
        lambda: load_acc_multiomics(return_X_y=True)[0],
        lambda: load_liver_proteomics(return_X_y=True)[0],
        lambda: load_breast_cohorts(return_X_y=True)[0],
        lambda: load_rotterdam_gbsg().data,
    ],
)
def test_ordinary_rows_of_bundled_tables(load):
    X = load().sample(frac=1, random_state=0)
    train, new = X[len(X) // 3 :], X[: len(X) // 3]
    ranges = learn(train)
    parts = [train, new, new[:10], *(X[i : i + 1] for i in range(40))]
    assert not any(said(ranges, part) for part in parts)


def test_each_platform_of_a_pool(breast):
    ranges = learn(breast)
    assert not any(said(ranges, part) for _, part in breast.groupby(level="cohort"))


def test_a_cohort_too_small_for_evenly_spaced_rows_to_meet():
    X = normal(600, 3000)
    X.iloc[1:3] *= 1000
    assert said(learn(X), X[1:3]) is None


@given(
    SEEDS, st.floats(-10, 10), st.floats(0.1, 5), st.floats(-2, 2), st.integers(1, 50)
)
def test_a_site_shift_is_no_other_scale(seed, mean, sd, shift, rows):
    X = normal(mean=mean, sd=sd, seed=seed)
    message = said(learn(X[:100]), X[100 : 100 + rows] + shift * sd)
    # A shift that lands on mean 0 and SD 1 is a z-score.
    assert message is None or (abs(mean + shift * sd) < 0.5 and 0.5 < sd < 2)


@pytest.mark.parametrize(("mean", "shift"), [(1, -1), (2, 2), (3, -1.5), (0, 1.5)])
def test_a_shift_that_moves_the_centre_as_a_logarithm_would(mean, shift):
    X = normal(mean=mean, sd=1)
    assert said(learn(X[:100]), X[100:] + shift) is None


@given(SEEDS, st.integers(1, 50))
def test_sparse_counts_are_quiet(seed, rows):
    rng = np.random.default_rng(seed)
    depth = rng.lognormal(0, 0.5, (150, 1))
    counts = rng.poisson(depth * rng.lognormal(3, 2, (150, 60)))
    X = pd.DataFrame(counts * (rng.random(counts.shape) < 0.3))
    assert said(learn(X[:100]), X[100 : 100 + rows]) is None


def test_one_patient_with_outliers_in_a_whole_small_panel():
    X = normal(columns=3)
    X.iloc[100] += 15
    ranges = learn(X[:100])
    assert said(ranges, X[100:]) is None
    assert said(ranges, X[100:101]) is None


def test_few_distinct_values_or_rows_give_no_evidence():
    genotypes = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (100, 30)))
    assert said(learn(genotypes), 1000 * genotypes) is None
    assert said(learn(normal(9)), 1000 * normal()) is None


@pytest.mark.parametrize("dtype", [object, str, "string", "Float64", "category"])
def test_numbers_in_any_dtype(dtype):
    X = normal().mask(normal(seed=1) > 8.5).assign(stage="II", smoker=True)
    numbers = dict.fromkeys(X.columns[:40], dtype)
    wrong = X.assign(**1000 * X.iloc[:, :40])
    for ranges in (learn(X), learn(X.astype(numbers))):
        assert said(ranges, X.astype(numbers)) is None
        assert said(ranges, wrong.astype(numbers))


@pytest.mark.parametrize(
    "cell",
    [
        *("high", "", None, pd.NA, np.inf, 1e300, 1j, [1, 2], {}, b"x", Decimal(8)),
        *(pd.Timestamp("2020"), pd.NaT, np.timedelta64(1, "D"), np.ones(2)),
        pytest.param(10**400, id="huge"),
    ],
    ids=repr,
)
def test_bad_cells_are_passed_over(cell):
    cells = normal().to_numpy().astype(object)
    cells[0, 0], cells[1, 1] = cell, "text"
    X = pd.DataFrame(cells, dtype=object).add_prefix("g")
    for ranges in (learn(normal()), learn(X)):
        assert said(ranges, X) is None
        assert said(ranges, X[:1]) is None


def test_a_gap_in_a_categorical_column_of_integers_is_no_number():
    X = normal(columns=1, mean=80, sd=10).round().astype(int)
    graded = X.astype("category").mask(X > 70).assign(count=1)
    assert said(learn(X.assign(count=1)), graded) == said(learn(X), X.mask(X > 70))


def test_absent_and_unknown_columns():
    X = normal()
    ranges = learn(X)
    assert said(ranges, X * np.nan) is None
    assert said(ranges, (1000 * X).add_prefix("other")) is None
    assert said(ranges, (1000 * X.iloc[:, :3]).reindex(columns=X.columns))


def test_only_summaries_are_kept_and_the_input_is_unchanged():
    X = normal(2000, 50).astype(np.float32)
    before = X.copy()
    saved = pickle.dumps(learn(X))
    assert len(saved) < X.to_numpy().nbytes / 50
    assert said(pickle.loads(saved), X) is None
    assert said(pickle.loads(saved), 2**X)
    pd.testing.assert_frame_equal(X, before)
