import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

from skhetero.model_selection import cross_validate_cohorts
from skhetero.plotting import CohortCalibrationDisplay, CohortScoreDisplay
from tests.model_selection.studies import FirstFeatureRisk, study, survival

# As mathematics this would not parse, so drawing it proves that it stays text.
AWKWARD = r"_cost $\nonsense$"
X, VALUE, _ = study(300, (AWKWARD, "b", "c"))


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def fifths(result):
    own = result.predictions.loc["b"]
    return own.groupby(pd.qcut(own["y_pred"], 5, labels=False))


def test_the_forest_draws_the_table():
    scoring = {"r2": "r2", AWKWARD: "neg_mean_absolute_error"}
    result = cross_validate_cohorts(Ridge(), X, VALUE / 1000, scoring=scoring)
    ax = CohortScoreDisplay.from_result(result, metric=AWKWARD).ax_
    drawn = [line[:, 0] for lines in ax.collections for line in lines.get_segments()]
    rows = result.scores[4:]
    assert_allclose(drawn[:4], rows[["lower", "upper"]])
    assert_allclose(drawn[4], rows[["prediction_lower", "prediction_upper"]].iloc[-1])
    written = float(ax.texts[0].get_text().split()[0])
    assert written == pytest.approx(rows["score"].iloc[0], rel=0.05)
    with pytest.raises(ValueError, match="metric must be one of 'r2'"):
        CohortScoreDisplay.from_result(result, metric="auc")


def test_reliability_is_scikit_learns():
    y = np.where(VALUE > 0, AWKWARD, "well")
    result = cross_validate_cohorts(LogisticRegression(), X, y)
    display = CohortCalibrationDisplay.from_result(result, pos_label=AWKWARD)
    own = result.predictions.loc["b"]
    expected = calibration_curve(
        own["y_true"] == AWKWARD, own[f"proba_{AWKWARD}"], n_bins=5, strategy="quantile"
    )
    curve = display.curves.query("cohort == 'b'")
    assert_allclose(curve[["observed", "predicted"]].T, expected)
    assert len(display.ax_.get_legend().get_texts()) == 3
    with pytest.raises(ValueError, match="needs probabilities"):
        CohortCalibrationDisplay.from_result(
            cross_validate_cohorts(RidgeClassifier(), X, y)
        )


def test_observed_against_predicted_numbers():
    result = cross_validate_cohorts(Ridge(), X, VALUE)
    curve = CohortCalibrationDisplay.from_result(result).curves.query("cohort == 'b'")
    expected = fifths(result)[["y_pred", "y_true"]].mean()
    assert_allclose(curve[["predicted", "observed"]], expected)


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_observed_risk_is_kaplan_meiers():
    result = cross_validate_cohorts(FirstFeatureRisk(), X, survival(VALUE))
    curves = CohortCalibrationDisplay.from_result(result, time=10).curves
    found = curves.query("cohort == 'b'")[["observed", "upper", "lower"]].to_numpy()
    for row, (_, own) in zip(found, fifths(result), strict=True):
        data = stats.CensoredData.right_censored(own["time"], ~own["event"])
        curve = stats.ecdf(data).sf
        steps = curve, *curve.confidence_interval(method="log-log")
        assert_allclose(row, [1 - step.evaluate(10) for step in steps])
    late = CohortCalibrationDisplay.from_result(result, time=1e6).curves["observed"]
    assert late.isna().any()
    assert (late.dropna() == 1).all()
