"""
From three cohorts to a validation report
=========================================

ER status is predicted in each cohort by a model that never saw it. The cohorts travel in
the table's index, through scikit-learn's steps and ours, so no step is told of them.
"""

# %%
# The cohorts are on different scales. We hide 5% of the values, to have gaps to fill.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression

from skhetero import CohortScaler, RankSumSelector, make_pipeline
from skhetero.datasets import load_breast_cohorts
from skhetero.model_selection import cross_validate_cohorts
from skhetero.plotting import CohortCalibrationDisplay, CohortScoreDisplay

X, er = load_breast_cohorts(return_X_y=True)
X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
er = er.map({0: "ER-negative", 1: "ER-positive"})
print(X["ESR1"].groupby("cohort").agg(["size", "mean", "std"]).round(2), "\n")

# %%
# A held-out cohort is scaled as itself, without its labels. After that, a gap is filled
# with about its own cohort's mean. Genes are chosen within the training cohorts.
model = make_pipeline(
    CohortScaler(),
    SimpleImputer(),
    RankSumSelector(max_features=30),
    LogisticRegression(),
)
report = cross_validate_cohorts(model, X, er)
print(report.scores[["cohort", "metric", "score", "lower", "upper", "n"]].round(2))

# %%
# The summary is wide, since three cohorts say little of how cohorts differ.
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
CohortScoreDisplay.from_result(report, metric="roc_auc", ax=left)
CohortCalibrationDisplay.from_result(report, ax=right)
figure.savefig("validate_across_cohorts.png", dpi=100)
