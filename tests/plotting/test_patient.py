import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skhetero import LandscapeClassifier
from skhetero.plotting import PatientDisplay
from tests.landscape.platforms import measure, shuffled, study

AWKWARD = r"$\frac$ 5%"


@pytest.fixture(scope="module")
def fitted():
    X, y = study()
    y = y.map({0: AWKWARD, 1: "_b"})
    reference = pd.DataFrame({"kind": y, AWKWARD: np.linspace(0, 1, len(y))})
    yield LandscapeClassifier().fit(X, y), reference
    plt.close("all")


def draw(model, patient, reference):
    scores = pd.Series({AWKWARD: 0.2})
    display = PatientDisplay.from_estimator(
        model, patient, reference, patient_scores=scores
    )
    display.figure_.canvas.draw()
    return display, display.ax_.child_axes


def test_the_page_shows_the_models_own_numbers(fitted):
    model, reference = fitted
    patient = measure("a", 1, seed=5)[0].rename(index=lambda _: AWKWARD, level="sample")
    display, (_, classes, labels, percentiles) = draw(model, patient, reference)
    assert_allclose(
        [bar.get_width() for bar in classes.patches],
        np.sort(model.predict_proba(patient)[0])[::-1],
    )
    assert_allclose(
        [bar.get_width() for bar in labels.patches], display.profile.labels["share"]
    )
    assert_allclose(
        percentiles.lines[0].get_xdata(), display.profile.scores["percentile"]
    )
    assert_allclose(
        display.landscape.new, model.landscape_.transform(patient).iloc[:, :2]
    )
    assert len(draw(model.landscape_, patient.iloc[0], None)[1]) == 1


def test_an_unknown_platform_gets_no_percentile(fitted):
    with pytest.warns(UserWarning, match="no percentiles"):
        _, axes = draw(fitted[0], measure("new", 1)[0], fitted[1])
    assert [text.get_text() for text in axes[-1].texts] == ["not comparable"]


def test_a_sample_that_fails_gets_no_results(fitted):
    display, axes = draw(fitted[0], shuffled(measure("a", 1)[0]), fitted[1])
    assert len(axes) == 1
    assert display.landscape.new is None
    assert "FAILS (fits no better than shuffled)" in display.ax_.get_title("left")
