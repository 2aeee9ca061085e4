import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse, stats
from sklearn import config_context, metrics
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from statsmodels.stats.meta_analysis import combine_effects

from skhetero import CohortScaler
from skhetero.model_selection import LeaveOneCohortOut, cross_validate_cohorts

from .studies import FirstFeatureRisk, study, survival

X, VALUE, COHORTS = study()
TWO = (VALUE > 0).map({False: "control", True: "tumour"})
THREE = pd.cut(VALUE, [-9, -0.6, 0.6, 9], labels=["low", "mid", "high"])
BY_GROUP = {"groups": COHORTS, "cv": LeaveOneGroupOut()}
MODEL, LIMITS = LogisticRegression(), ["score", "lower", "upper"]


def by_cohort(result, metric=None):
    rows = result.scores[~result.scores["is_summary"]]
    return (rows[rows["metric"] == metric] if metric else rows).set_index("cohort")


def spearman(model, X, y):
    return stats.spearmanr(model.predict(X), y)[0]


@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [
        (MODEL, VALUE > 0, ["roc_auc", "accuracy", "neg_brier_score", "f1", "recall"]),
        (MODEL, TWO, ("balanced_accuracy", "neg_log_loss", "matthews_corrcoef")),
        (SVC(), TWO, ["roc_auc"]),
        (
            MODEL,
            THREE,
            ["roc_auc_ovr", "roc_auc_ovo", "balanced_accuracy", "neg_log_loss"],
        ),
        (MODEL, TWO, {"f": metrics.make_scorer(metrics.f1_score, pos_label="control")}),
        (make_pipeline(MODEL), TWO, lambda model, X, y: model.score(X, y)),
        (Ridge(), VALUE, ["r2", "neg_root_mean_squared_error", "explained_variance"]),
        (
            Ridge(),
            VALUE,
            {"a": "neg_mean_absolute_error", "b": "neg_mean_squared_error"},
        ),
        (Ridge(), VALUE, lambda *args: {"rho": spearman(*args)}),
    ],
)
def test_scores_are_those_of_cross_validate(model, y, scoring):
    result = cross_validate_cohorts(model, X, y, scoring=scoring, n_resamples=8)
    expected = cross_validate(model, X, y, scoring=scoring, **BY_GROUP)
    expected = {k[5:]: v for k, v in expected.items() if k.startswith("test_")}
    assert set(result.summary.index) == set(expected)
    for metric, scores in expected.items():
        assert_allclose(by_cohort(result, metric)["score"], scores)
    assert result.scores.eval("lower < score < upper").all()


@pytest.mark.parametrize(
    ("model", "y", "names"),
    [
        (MODEL, TWO, ["roc_auc", "balanced_accuracy", "neg_brier_score"]),
        (MODEL, THREE, ["roc_auc_ovr", "balanced_accuracy", "neg_brier_score"]),
        (RidgeClassifier(), THREE, ["roc_auc_ovr", "balanced_accuracy"]),
        (SVC(decision_function_shape="ovo"), THREE, ["balanced_accuracy"]),
        (Ridge(), VALUE, ["r2", "neg_mean_absolute_error", "spearman"]),
        (FirstFeatureRisk(), survival(VALUE), ["concordance"]),
    ],
)
def test_default_metrics_and_predictions(model, y, names):
    result = cross_validate_cohorts(model, X, y)
    assert result.scores["metric"].tolist() == np.repeat(names, 4).tolist()
    assert result.scores["cohort"].tolist() == ["a", "b", "c", "summary"] * len(names)
    assert result.scores["n"].tolist() == [50, 50, 50, 150] * len(names)
    table = pickle.loads(pickle.dumps(result)).predictions
    assert table.index.equals(X.index)
    assert_array_equal(table["held_out_cohort"], COHORTS)
    assert_array_equal(table["y_pred"], cross_val_predict(model, X, y, **BY_GROUP))


def test_probabilities_and_the_brier_score_of_several_classes():
    result = cross_validate_cohorts(MODEL, X, THREE)
    expected = cross_val_predict(MODEL, X, THREE, method="predict_proba", **BY_GROUP)
    assert_allclose(
        result.predictions[["proba_high", "proba_low", "proba_mid"]], expected
    )
    losses = ((pd.get_dummies(THREE.astype(str)) - expected) ** 2).sum(axis=1)
    found = by_cohort(result, "neg_brier_score")["score"]
    assert_allclose(found, -losses.groupby("cohort").mean())


@pytest.mark.parametrize("form", ["frame", "array", "records"])
def test_survival_against_lifelines(form):
    table = survival(VALUE)
    y = {
        "frame": table,
        "array": table.to_numpy(float),
        "records": table[["event", "time"]].to_records(index=False),
    }[form]
    result = cross_validate_cohorts(FirstFeatureRisk(), X, y)
    assert type(result.estimators["a"].y_) is type(y)
    for cohort, row in by_cohort(result).iterrows():
        own, risks = table.loc[cohort], X.loc[cohort, "u"]
        expected = concordance_index(own["time"], -risks, own["event"])
        assert row["score"] == pytest.approx(expected)
        assert row["n_events"] == own["event"].sum()


def test_the_summary_against_statsmodels():
    y = VALUE + 2 * (COHORTS == "a")
    result = cross_validate_cohorts(Ridge(), X, y, confidence=0.9)
    errors = (result.predictions["y_pred"] - y).abs().groupby("cohort")
    variances = (errors.sem() / errors.mean()) ** 2
    fit = combine_effects(np.log(errors.mean()).to_numpy(), variances.to_numpy(), "pm")
    upper, lower = -np.exp(fit.conf_int(0.1, use_t=True)[3])
    assert fit.tau2 > 0
    assert_allclose(
        result.summary.loc["neg_mean_absolute_error", [*LIMITS, "tau2", "i2"]].astype(
            float
        ),
        [-np.exp(fit.mean_effect_re), lower, upper, fit.tau2, fit.i2],
        rtol=1e-4,
    )


def test_every_form_of_table_gives_one_report():
    model, y = make_pipeline(CohortScaler(), MODEL), TWO.to_numpy()
    shifted = X.add(3.0 * (COHORTS == "a"), axis=0)
    columns = shifted.reset_index(drop=True)
    expected = cross_validate_cohorts(model, shifted, y).scores
    for table, options in (
        (columns.assign(cohort=COHORTS), {}),
        (columns.assign(region=COHORTS), {"cohort": "region"}),
        (pl.DataFrame({**shifted.to_dict("list"), "cohort": list(COHORTS)}), {}),
        (shifted.to_numpy(), {"cohorts": list(COHORTS)}),
        (columns.assign(cohort=np.arange(150) % 2), {"cohorts": COHORTS}),
        (shifted.rename_axis(["region", "sample"]), {"cohort": "region"}),
        (shifted, {"n_jobs": 2}),
    ):
        result = cross_validate_cohorts(model, table, y, **options)
        assert_frame_equal(result.scores, expected)


@pytest.mark.parametrize(
    "dtype", [bool, "boolean", "Int64", float, "category", "string"]
)
def test_every_type_of_label_gives_one_report(dtype):
    expected = cross_validate_cohorts(MODEL, X, TWO).scores
    result = cross_validate_cohorts(MODEL, X, (VALUE > 0).astype(dtype))
    assert_frame_equal(result.scores, expected)


def test_a_cohort_column_is_no_feature_and_sparse_input_stays_sparse():
    numbered = X.droplevel(0).assign(cohort=pd.factorize(COHORTS)[0])
    result = cross_validate_cohorts(Ridge(), numbered, VALUE.droplevel(0))
    assert result.estimators[0].n_features_in_ == 3
    assert result.predictions.index.equals(numbered.index)
    result = cross_validate_cohorts(
        Ridge(), sparse.csr_array(X), VALUE, cohorts=COHORTS
    )
    assert result.estimators["a"].solver_ == "sparse_cg"


def test_nested_search_with_routing():
    search = GridSearchCV(MODEL, {"C": [1.0]}, cv=LeaveOneCohortOut())
    options = {"scoring": ["roc_auc", "f1_macro"], "n_resamples": 3}
    with config_context(enable_metadata_routing=True):
        result = cross_validate_cohorts(
            search, X.to_numpy(), TWO, cohorts=COHORTS, **options
        )
    assert result.estimators["a"].n_splits_ == 2
    assert_frame_equal(
        result.scores, cross_validate_cohorts(MODEL, X, TWO, **options).scores
    )


def test_the_bootstrap_is_seeded_and_never_predicts_again(capsys):
    calls = []

    class Counting(Ridge):
        def predict(self, X):
            calls.append(len(X))
            return super().predict(X)

    def error(model, X, y):
        return -np.abs(model.predict(X) - y.to_numpy()).mean()

    scoring = {"own": error, "formula": "neg_mean_absolute_error"}
    result = cross_validate_cohorts(Counting(), X, VALUE, scoring=scoring, verbose=True)
    assert calls == [50] * 3
    assert "3/3" in capsys.readouterr().err
    widths = [by_cohort(result, name).eval("upper - lower") for name in scoring]
    assert_allclose(*widths, rtol=0.15)
    first, again, other = (
        cross_validate_cohorts(
            Ridge(), X, VALUE, scoring=error, n_resamples=9, **seed
        ).scores
        for seed in ({}, {}, {"random_state": 1})
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    "scorer", [lambda m, X, y: m.coef_[0], lambda m, X, y: m.predict(X * 2).std()]
)
def test_a_scorer_that_needs_the_model_has_a_summary_but_no_intervals(scorer):
    with pytest.warns(UserWarning, match="no interval"):
        result = cross_validate_cohorts(Ridge(), X, VALUE, scoring=scorer)
    scores = cross_validate(Ridge(), X, VALUE, scoring=scorer, **BY_GROUP)["test_score"]
    expected = [scores.mean(), *stats.ttest_1samp(scores, 0).confidence_interval()]
    assert_allclose(result.summary[LIMITS].iloc[0], expected)
    assert by_cohort(result)["lower"].isna().all()


@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [
        (DummyClassifier(), TWO, "accuracy"),
        (
            RidgeClassifier(alpha=1e-9),
            TWO,
            ["roc_auc", "balanced_accuracy", "f1_macro"],
        ),
        (Ridge(alpha=1e-9), VALUE, None),
    ],
)
def test_copies_of_a_patient_do_not_narrow_the_intervals(model, y, scoring):
    rows, options = np.arange(150).repeat(3), {"scoring": scoring, "n_resamples": 8}
    once = cross_validate_cohorts(model, X, y, **options).scores
    thrice = cross_validate_cohorts(model, X.iloc[rows], y.iloc[rows], **options).scores
    assert_allclose(thrice[LIMITS], once[LIMITS], rtol=1e-6)
    assert thrice["n_patients"].equals(once["n"])


def test_perfect_scores_keep_their_uncertainty():
    separated = X.assign(u=np.sign(VALUE))
    scoring = ["roc_auc", "balanced_accuracy", "f1_macro"]
    result = cross_validate_cohorts(
        MODEL, separated, TWO, scoring=scoring, n_resamples=5
    )
    assert result.scores.eval("lower < 1 and score == 1 and upper == 1").all()


def test_a_cohort_of_one_class_has_only_the_scores_that_mean_something():
    y = (VALUE > 0) | (COHORTS == "a")
    names = ["roc_auc", "balanced_accuracy", "precision", "neg_brier_score", "recall"]
    with pytest.warns(UndefinedMetricWarning, match="roc_auc in 'a'"):
        result = cross_validate_cohorts(MODEL, X, y, scoring=names, n_resamples=5)
    assert by_cohort(result).loc["a", "score"].isna().tolist() == [1, 1, 1, 0, 0]
    assert result.summary["n_cohorts"].tolist() == [2, 2, 2, 3, 3]
    assert result.summary["n"].tolist() == [100, 100, 100, 150, 150]


def test_a_training_set_of_one_class_is_skipped():
    y = (VALUE > 0) & (COHORTS == "a")
    with pytest.warns(UndefinedMetricWarning):
        result = cross_validate_cohorts(MODEL, X, y)
    assert list(result.estimators) == ["b", "c"]
    assert_array_equal(result.predictions["y_pred"].isna(), COHORTS == "a")


def test_a_class_that_one_cohort_alone_has():
    y = TWO.mask((COHORTS == "a") & (X["v"] > 0.5), "benign")
    with pytest.warns(UserWarning, match="'benign' in") as caught:
        result = cross_validate_cohorts(MODEL, X, y)
    assert len(caught) == 2
    assert by_cohort(result, "roc_auc_ovr")["n_classes"].tolist() == [3, 2, 2]
    assert (result.predictions.loc["a", "proba_benign"] == 0).all()
    for cohort, own in result.predictions.groupby("cohort"):
        truth = own["y_true"]
        areas = [
            metrics.roc_auc_score(truth == c, own[f"proba_{c}"]) for c in set(truth)
        ]
        found = by_cohort(result, "roc_auc_ovr").loc[cohort, "score"]
        assert found == pytest.approx(np.mean(areas))


def test_many_small_cohorts_are_warned_of():
    with pytest.warns(UserWarning, match="15 cohorts have a median of 10 patients"):
        cross_validate_cohorts(Ridge(), X, VALUE, cohorts=np.arange(150) % 15)


def test_awkward_cohorts():
    labels = np.where(COHORTS == "a", "summary", COHORTS)
    labels[:3] = None, None, "alone"
    with pytest.warns(UserWarning, match="no cohort|undefined|no interval"):
        result = cross_validate_cohorts(Ridge(), X, VALUE, cohorts=labels)
    assert result.scores["cohort"][:5].tolist() == [
        "alone",
        "b",
        "c",
        "summary",
        "(summary)",
    ]
    assert result.summary["n"].tolist() == [147, 148, 147]
    assert np.flatnonzero(result.predictions["y_pred"].isna()).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": X.to_numpy()}, "pass cohorts="),
        ({"X": X.loc[["a"]], "y": TWO.loc[["a"]]}, "two cohorts; got 'a'"),
        ({"y": TWO[::-1]}, "another order"),
        ({"y": TWO[1:]}, "inconsistent numbers"),
        ({"y": None}, "need a target"),
        ({"y": TWO, "cohorts": TWO}, "the rest have one class"),
        ({"y": VALUE.where(VALUE < 2), "estimator": Ridge()}, "missing or infinite"),
        ({"y": THREE, "scoring": "roc_auc"}, "roc_auc_ovr"),
        ({"estimator": SVC(), "scoring": "neg_brier_score"}, "needs predict_proba"),
        ({"scoring": "concordance"}, "not a scoring for classification"),
        ({"scoring": []}, "scoring must be"),
        ({"scoring": "f1"}, "pos_label"),
        ({"scoring": metrics.f1_score}, "make_scorer"),
        ({"confidence": 95}, "confidence"),
        ({"X": X.mask(X > 2)}, "cohort 'a' held out"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        cross_validate_cohorts(**{"estimator": MODEL, "X": X, "y": TWO, **changes})
