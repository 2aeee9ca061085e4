from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skhetero import RankSumSelector, SMOMKLClassifier, SMOMKLClassifierCV
from skhetero.plotting import FeatureHeatmapDisplay
from tests.marks import one_cohort

draw = FeatureHeatmapDisplay.from_estimator


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def make_data(seed=0):
    """In each of two views, feature c is raised in class c."""
    y = np.arange(60) % 3
    values = np.random.default_rng(seed).normal(size=(60, 16))
    values += 3 * (y[:, None] == np.arange(16) % 8)
    return pd.DataFrame(
        values, columns=[f"{v}__g{j}" for v in "ab" for j in range(8)]
    ), y


def shown(display):
    return display.values.columns.get_level_values("feature").tolist()


def texts(labels):
    return [label.get_text() for label in labels]


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.integers(0, 1000), st.integers(1, 9))
def test_a_selector_shows_the_smallest_p_values_of_each_view(seed, count):
    X, y = make_data(seed)
    p = X.apply(
        lambda column: stats.kruskal(*(column[y == c] for c in range(3))).pvalue
    )
    display = draw(RankSumSelector(alpha=1).fit(X, y), X, y, n_features=count)
    expected = [*p.iloc[:8].nsmallest(count), *p.iloc[8:].nsmallest(count)]
    assert_allclose(p[shown(display)], expected)


@pytest.mark.parametrize("selector", [None, RankSumSelector(), SelectKBest(k=2)])
def test_a_classifier_shows_the_planted_features(selector):
    X, y = make_data()
    display = draw(SMOMKLClassifier(selector=selector).fit(X, y), X, y, n_features=3)
    assert sorted(shown(display)) == [f"{v}__g{j}" for v in "ab" for j in range(3)]
    assert texts(display.ax_.get_yticklabels()) == ["g0", "g1", "g2"] * 2
    assert texts(display.ax_.child_axes[0].get_yticklabels()) == ["a", "b"]


def test_every_pair_of_classes_has_its_turn():
    X, y = make_data()
    # Without turns, these four would crowd out what tells class 1 from class 2.
    X.iloc[:, 4:8] += 9 * (y == 0)[:, None]
    X.iloc[:, 1:3] -= 1.5 * np.eye(3)[y][:, 1:]
    model = SMOMKLClassifier(selector=RankSumSelector()).fit(X, y)
    names = shown(draw(model, X, y, n_features=3, view="a"))
    for first, second in combinations(range(3), 2):
        p = X.iloc[:, :8].apply(
            lambda c, a=first, b=second: stats.ranksums(c[y == a], c[y == b]).pvalue
        )
        assert p[names].min() == p.min()


def test_selection_is_that_of_fit_and_the_image_is_z_scores_by_class():
    selector = RankSumSelector(max_features=1).fit(*make_data())
    X, y = make_data(seed=1)
    X.iloc[4] = np.nan
    labels = pd.Categorical.from_codes(2 - y, ["z", "$y", "x", "unused"])
    display = draw(selector, X.iloc[:, ::-1], labels)
    (name,) = selector.get_feature_names_out()
    expected = stats.zscore(X[name], nan_policy="omit")
    expected = np.concatenate([expected[y == c] for c in (2, 1, 0)])
    assert_allclose(display.image_.get_array().filled(np.nan), [expected])
    ticks = texts(display.ax_.get_xticklabels())
    assert ticks == ["z\n(n=20)", "\\$y\n(n=20)", "x\n(n=20)"]
    display.figure_.canvas.draw()


@pytest.mark.parametrize("kind", ["array", "integers", "text"])
@pytest.mark.parametrize(
    "model",
    [
        RankSumSelector(),
        SelectKBest(f_classif, k=4),
        RFE(LogisticRegression(), n_features_to_select=4),
        SMOMKLClassifier(),
        SMOMKLClassifier(selector=SelectKBest(k=2)),
        make_pipeline(StandardScaler(), VarianceThreshold(), SelectKBest(k=4)),
    ],
)
@one_cohort
def test_kinds_of_estimator_and_of_name(model, kind):
    X, y = make_data()
    X = X.iloc[:, :8]
    given = {"array": X.to_numpy(), "integers": X.set_axis(range(9, 1, -1), axis=1)}
    table = given.get(kind, X)
    values = draw(model.fit(table, y), table, y, n_features=3).values
    matches = np.corrcoef(values.T, X.T)[:3, 3:] > 1 - 1e-9
    assert sorted(matches.nonzero()[1]) == [0, 1, 2]


def test_absent_and_text_columns_are_passed_over():
    X, y = make_data()
    model = SMOMKLClassifier(selector=RankSumSelector(max_features=2)).fit(X, y)
    other = X.drop(columns="a__g0").assign(b__g1="high", b__g2=X["b__g2"].astype(str))
    assert sorted(shown(draw(model, other, y))) == ["a__g1", "a__g2", "b__g0", "b__g2"]


@pytest.mark.parametrize("selector", [None, RankSumSelector()])
@pytest.mark.parametrize(
    "model", [SMOMKLClassifier(), SMOMKLClassifierCV(Cs=[1.0], ps=[2.0], cv=2)]
)
def test_a_clinical_view_shows_only_its_numbers(model, selector):
    X, y = make_data()
    X = X.assign(c__age=X["a__g1"] + 50, c__site=np.array(list("uvw"))[y])
    display = draw(model.set_params(selector=selector).fit(X, y), X, y)
    assert list(display.values["c"]) == ["c__age"]


def test_bad_input():
    X, y = make_data()
    selector = RankSumSelector().fit(X, y)
    with pytest.raises(TypeError, match="Give a feature selector"):
        draw(StandardScaler().fit(X), X, y)
    with pytest.raises(NotFittedError):
        draw(RankSumSelector(), X, y)
    with pytest.raises(ValueError, match="view must be one of None, 'a', 'b'"):
        draw(selector, X, y, view="c")
    with pytest.raises(ValueError, match="n_features"):
        draw(selector, X, y, n_features=0)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        draw(selector, X, y[1:])
    with pytest.raises(ValueError, match="X has 3 features"):
        draw(selector, X.to_numpy()[:, :3], y)
    with pytest.raises(ValueError, match=r"nothing to draw.*'A__G0'"):
        draw(selector, X.rename(columns=str.upper), y)
