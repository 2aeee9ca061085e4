import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score

from skhetero import LandscapeClassifier, make_pipeline
from skhetero.datasets import load_breast_cohorts
from skhetero.landscape import adapt_landscape, load_landscape, save_landscape
from tests.landscape.platforms import fit, measure, pool, shuffled, study


@pytest.fixture(scope="module")
def model():
    X, y = study()
    return LandscapeClassifier().fit(X, y.map({0: "low", 1: "high"}))


@pytest.mark.parametrize("profile", [3, 0])
def test_it_labels_an_unseen_platform_on_any_scale(model, profile):
    X, y = measure("new", seed=9, profile=profile)
    assert np.mean((model.predict(X) == "high") == y) > 0.9
    assert_allclose(model.predict_proba(2**X), model.predict_proba(X))


def test_er_status_in_each_held_out_cohort():
    X, y = load_breast_cohorts(return_X_y=True)
    for cohort in X.index.unique("cohort"):
        called = (
            LandscapeClassifier()
            .fit(X.drop(cohort), y.drop(cohort))
            .predict(X.loc[[cohort]])
        )
        assert balanced_accuracy_score(y.loc[cohort], called) > 0.72


def test_probabilities_are_calibrated_for_equally_common_classes():
    rng = np.random.default_rng(0)
    X, y = pool(*(measure(c, 1000, seed=ord(c), share=0.71) for c in "abc"))
    # The classes hold 85% and 15%, and a fifth of each has the other's profile.
    swapped = rng.random(len(y)) < np.where(y, 0.03 / 0.71, 0.17 / 0.29)
    y = y.where(~swapped, 1 - y)
    train = np.arange(len(y)) % 2 == 0
    p = LandscapeClassifier().fit(X[train], y[train]).predict_proba(X[~train])[:, 1]
    y, weights = y[~train], 1 / np.bincount(y[~train])[y[~train]]
    for part in (p < 0.5, p >= 0.5):
        found, said = (np.average(v[part], weights=weights[part]) for v in (y, p))
        assert found == pytest.approx(said, abs=0.1)


def test_labels_that_follow_the_cohort_teach_nothing():
    X, _ = pool(measure("a", 200), measure("b", 200, seed=1))
    y = np.random.default_rng(0).random(400) < np.repeat([0.15, 0.85], 200)
    new, _ = pool(measure("a", seed=2), measure("b", seed=3))
    p = LandscapeClassifier().fit(X, y).predict_proba(new)[:, 1]
    assert np.abs(p - 0.5).mean() < 0.1
    assert abs(p[:100].mean() - p[100:].mean()) < 0.05


def test_a_class_that_has_a_cohort_to_itself_is_refused():
    X, y = study()
    y.loc["c"] = 2
    with pytest.raises(ValueError, match=r"share no cohort.*2 in 'c'.*cohort=None"):
        LandscapeClassifier().fit(X, y)


def test_call_declines_where_predict_does_not(model):
    X, y = measure("a", 60, seed=4)
    X.iloc[0], X.iloc[1, 3:] = (
        X.iloc[0].sample(frac=1, random_state=0).to_numpy(),
        np.nan,
    )
    with pytest.warns(UserWarning, match="sample"):
        calls, called = model.call(X, min_margin=0.9), model.predict(X)
    assert calls["reason"].iloc[:2].tolist() == [
        "fits no better than shuffled",
        "too few genes",
    ]
    assert set(calls["reason"].iloc[2:]) == {"", "near a tie"}
    assert set(called) == {"low", "high"}
    made = calls["label"].notna()
    assert made.equals(calls["reason"] == "")
    assert calls["label"][made].tolist() == called[made].tolist()
    assert ((calls["label"] == "high") == y)[made].all()


def test_a_panel_is_labelled_with_less_confidence(model):
    X, y = measure("b", seed=4)
    with pytest.warns(UserWarning, match="count as missing"):
        p = model.predict_proba(X.iloc[:, :50])
    assert np.mean((p[:, 0] > 0.5) == y) > 0.85
    assert p.max(axis=1).mean() < model.predict_proba(X).max(axis=1).mean()


@pytest.mark.parametrize("adapted", [False, True])
def test_it_is_saved_without_any_patient(model, adapted, tmp_path):
    X = measure("new", 20, seed=4)[0]
    model = adapt_landscape(model, X) if adapted else model
    save_landscape(model, tmp_path / "model.npz")
    loaded = load_landscape(tmp_path / "model.npz")
    X = X.mask(X < -3)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    pd.testing.assert_frame_equal(loaded.call(X), model.call(X))
    with np.load(tmp_path / "model.npz") as archive:
        assert b"p0-" not in archive["header"].tobytes()
        assert not {300, 20} & {n for array in archive.values() for n in array.shape}


def displaced(X):
    """The same patients on a platform whose offset looks like the second class."""
    known, y = measure("a", 400, seed=8)
    return X + 0.7 * (known[y == 1].mean() - known[y == 0].mean())


def test_ten_samples_take_off_an_offset_that_looks_like_a_class(model):
    X, y = measure("new", seed=5)
    X, before = displaced(X), model.predict_proba(X[:3])
    adapted = adapt_landscape(make_pipeline(model), X[:10])
    accuracy = [np.mean((m.predict(X) == "high") == y) for m in (model, adapted)]
    assert accuracy[0] < 0.8
    assert accuracy[1] > 0.92
    assert_array_equal(model.predict_proba(measure("new", seed=5)[0][:3]), before)


@pytest.mark.parametrize("kind", ["landscape", "classifier"])
def test_one_class_is_warned_of_and_stays_that_class(model, kind):
    X, _ = measure("new", 30, seed=5, share=1)
    if kind == "classifier":
        with pytest.warns(UserWarning, match="look like one class"):
            assert np.mean(adapt_landscape(model, X).predict(X) == "high") > 0.8
        return
    with pytest.warns(UserWarning, match="look like one class"):
        adapted = adapt_landscape(model.landscape_, X)
    before, after = (
        m.transform(X).iloc[:, 0].mean() for m in (model.landscape_, adapted)
    )
    assert after / before > 0.6


def test_pairs_need_no_mix_and_are_matched_by_id(model):
    old, new = (measure(name, 8, seed=5, share=1)[0] for name in ("a", "new"))
    adapted = adapt_landscape(
        model, displaced(new).droplevel(0), paired=old[::-1].droplevel(0)
    )
    X, y = measure("new", seed=6)
    assert np.mean((adapted.predict(displaced(X)) == "high") == y) > 0.9


def test_adapting_brings_twins_on_two_platforms_together():
    old, new = measure("a")[0], measure("new", profile=1, offset=6)[0]
    model = fit(old)

    def distance(landscape):
        return np.linalg.norm(
            landscape.transform(new).to_numpy() - model.transform(old).to_numpy()
        )

    assert distance(adapt_landscape(model, new[:15])) < 0.6 * distance(model)
    paired = adapt_landscape(model, new[:10].droplevel(0), paired=old[:10].droplevel(0))
    assert distance(paired) < 0.5 * distance(model)


def test_samples_that_cannot_adapt_are_refused(model):
    X = measure("new", 10)[0]
    for table in (X[:4], shuffled(X)):
        with pytest.raises(ValueError, match="at least 5 samples that pass"):
            adapt_landscape(model, table)
    with pytest.raises(ValueError, match="all the same"):
        adapt_landscape(model, X.iloc[[0] * 6].reset_index(drop=True))
    with pytest.raises(ValueError, match="paired has none of the samples' ids"):
        adapt_landscape(
            model, X.droplevel(0), paired=measure("a", 10, seed=1)[0].droplevel(0)
        )
