"""Usage: python -m tests.benchmarks.cohort_validation PART [REPEATS [SEED]]

PART is one of:

cohort     how often one cohort's 95% interval holds the true score
bootstrap  the same for scorers without a formula
summary    the same for the summary's intervals, with given predictions
alike      the same for each metric's mean, where all cohorts have one true score
fitted     the same for the whole report, where folds share their training cohorts
speed      time beside cross_validate with LeaveOneGroupOut
"""

import sys
import time
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_validate

from skhetero._stats import performance
from skhetero._stats.intervals import Scale
from skhetero.model_selection import cross_validate_cohorts
from skhetero.model_selection._scores import _summary

SHARE, LARGE = Scale(0, 1), 1_000_000


def noise(rng, patients):
    """Standard normal. One patient's rows have a correlation of 0.7."""
    own = rng.normal(size=patients.max() + 1)[patients]
    return 0.7**0.5 * own + 0.3**0.5 * rng.normal(size=len(patients))


def two_classes(area, share, rng, patients):
    """Classes, and calibrated log odds whose AUC is `area`."""
    y = (rng.random(patients.max() + 1) < share).astype(int)[patients]
    shift = 2**0.5 * special.ndtri(area)
    x = noise(rng, patients) + shift * (y - 0.5)
    return y, shift * x + special.logit(share)


def auc(area, share, rng, patients):
    y, odds = two_classes(area, share, rng, patients)
    return performance.area_under_curve(y, np.c_[-odds, odds], patients)


def auc_of_three(rng, patients):
    y = rng.choice(3, patients.max() + 1, p=[0.5, 0.3, 0.2])[patients]
    scores = np.column_stack([noise(rng, patients) + 1.2 * (y == c) for c in range(3)])
    return performance.area_under_curve(y, scores, patients)


def balanced_accuracy(area, rng, patients):
    y, odds = two_classes(area, 0.5, rng, patients)
    return performance.share_correct(y == (odds > 0), y, patients)


def brier(area, rng, patients):
    y, odds = two_classes(area, 0.5, rng, patients)
    return performance.negative_loss((y - special.expit(odds)) ** 2, patients)


def numbers(score, draw, rng, patients):
    predicted = noise(rng, patients)
    return score(predicted + draw(rng, patients), predicted, patients)


def heavy_noise(rng, patients):
    return stats.t.ppf(special.ndtr(noise(rng, patients)), 5)


def absolute_error(truth, predicted, patients):
    return performance.negative_loss(abs(truth - predicted), patients)


def concordance(censoring, rng, patients):
    risks = noise(rng, patients)
    times = -special.log_ndtr(noise(rng, patients)) * np.exp(-risks)
    ends = rng.exponential(1 / censoring, len(patients))
    return performance.concordance(
        np.minimum(times, ends), times < ends, risks, patients
    )


SETTINGS = {
    "AUC 0.75": (partial(auc, 0.75, 0.5), SHARE),
    "AUC 0.95": (partial(auc, 0.95, 0.5), SHARE),
    "AUC 0.99": (partial(auc, 0.99, 0.5), SHARE),
    "AUC 0.85, 10% cases": (partial(auc, 0.85, 0.1), SHARE),
    "AUC 0.80, three classes": (auc_of_three, SHARE),
    "balanced accuracy 0.68": (partial(balanced_accuracy, 0.75), SHARE),
    "balanced accuracy 0.95": (partial(balanced_accuracy, 0.99), SHARE),
    "Brier, AUC 0.75": (partial(brier, 0.75), Scale(-1, 0)),
    "Brier, AUC 0.99": (partial(brier, 0.99), Scale(-1, 0)),
    "R² 0.5": (partial(numbers, performance.r_squared, noise), Scale(high=1)),
    "R², heavy tails": (
        partial(numbers, performance.r_squared, heavy_noise),
        Scale(high=1),
    ),
    "absolute error": (partial(numbers, absolute_error, noise), Scale(high=0)),
    "Spearman 0.69": (
        partial(numbers, performance.rank_correlation, noise),
        Scale(-1, 1),
    ),
    "concordance, 25% censored": (partial(concordance, 0.27), SHARE),
    "concordance, 75% censored": (partial(concordance, 3.7), SHARE),
}
DESIGNS = {f"{n} rows": np.arange(n) for n in (20, 50, 200)}
DESIGNS["50 patients x 4"] = np.arange(200) // 4


def percent(hits):
    return f"{100 * np.mean(hits):.0f}"


def cohort(repeats, rng):
    for name, (draw, scale) in SETTINGS.items():
        truth, row = draw(rng, np.arange(LARGE)).score, {"score": name}
        for design, patients in DESIGNS.items():
            estimates = (draw(rng, patients) for _ in range(repeats))
            limits = [
                scale.interval(e, 0.95) for e in estimates if np.isfinite(e.score)
            ]
            row[design] = percent([low <= truth <= high for low, high in limits])
        yield row


class LogOdds(ClassifierMixin, BaseEstimator):
    """Its one feature is its decision."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.asarray(X)[:, 0]

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def bootstrap(repeats, rng):
    scoring = {name: name for name in ("f1", "average_precision")}
    scoring["f1, as a callable"] = metrics.make_scorer(metrics.f1_score)
    y, odds = two_classes(0.85, 0.4, rng, np.arange(LARGE))
    model = LogOdds().fit(odds[:, None], y)
    truth = {
        k: metrics.get_scorer(s)(model, odds[:, None], y) for k, s in scoring.items()
    }
    for n in 20, 100:
        rows = np.arange(n * repeats)
        y, odds = two_classes(0.85, 0.4, rng, rows)
        scores = cross_validate_cohorts(
            model, odds[:, None], y, cohorts=rows // n, scoring=scoring
        ).scores.query("~is_summary and score.notna()")
        held = scores["metric"].map(truth).between(scores["lower"], scores["upper"])
        yield {"rows": n, **held.groupby(scores["metric"]).agg(percent)}


def summary(repeats, rng):
    """True AUCs are normal on the logit scale. A cell is mean / new cohort."""
    for area, sizes, tau in product((0.75, 0.97), ((20, 60), (50, 500)), (0, 0.5)):
        row = {"AUC": area, "rows": "{} to {}".format(*sizes), "tau": tau}
        for k in 2, 3, 5, 10, 20:
            mean, new = [], []
            for _ in range(repeats):
                *areas, unseen = special.expit(
                    rng.normal(special.logit(area), tau, k + 1)
                )
                n = rng.integers(*sizes, k)
                own = [
                    auc(a, 0.5, rng, np.arange(m))
                    for a, m in zip(areas, n, strict=True)
                ]
                found = _summary(own, n, SHARE, 0.95)
                mean.append(found["lower"] <= area <= found["upper"])
                new.append(
                    found["prediction_lower"] <= unseen <= found["prediction_upper"]
                )
            row[f"{k} cohorts"] = f"{percent(mean)} / {percent(new)}"
        yield row


def alike(repeats, rng):
    for name, (draw, scale) in SETTINGS.items():
        truth, row = draw(rng, np.arange(LARGE)).score, {"score": name}
        for k, n in (5, 30), (5, 200), (10, 30), (20, 10), (20, 30), (20, 200):
            hits = []
            for _ in range(repeats):
                own = [draw(rng, np.arange(n)) for _ in range(k)]
                own = [estimate for estimate in own if np.isfinite(estimate.score)]
                if found := _summary(own, [n] * len(own), scale, 0.95):
                    hits.append(found["lower"] <= truth <= found["upper"])
            row[f"{k} x {n} rows"] = percent(hits)
        yield row


def fitted(repeats, rng, n=100, p=10):
    """Each cohort shifts its cases its own way, so a linear model's true AUC is known."""

    def logit_auc(model, shifts):
        direction = model.coef_[0] / np.linalg.norm(model.coef_)
        return special.logit(special.ndtr(shifts @ direction / 2**0.5))

    for (signal, spread), k in product(((0.35, 0.25), (0.35, 0), (0, 0)), (3, 5, 10)):
        own, mean, new = [], [], []
        cohorts = np.arange(n * k) // n
        for _ in range(repeats):
            shifts = rng.normal(signal, spread, (k + 500, p))
            y = rng.integers(2, size=n * k)
            X = rng.normal(size=(n * k, p)) + y[:, None] * shifts[cohorts]
            result = cross_validate_cohorts(
                LogisticRegression(), X, y, cohorts=cohorts, scoring="roc_auc"
            )
            true = np.array([logit_auc(m, shifts) for m in result.estimators.values()])
            rows, found = result.scores.iloc[:k], result.summary.iloc[0]
            areas = special.expit(true.diagonal())
            own += list((rows["lower"] <= areas) & (areas <= rows["upper"]))
            area, unseen = special.expit([true[:, k:].mean(), true[0, k]])
            mean.append(found["lower"] <= area <= found["upper"])
            new.append(found["prediction_lower"] <= unseen <= found["prediction_upper"])
        yield {
            "signal": signal,
            "spread": spread,
            "cohorts": k,
            "each cohort": percent(own),
            "mean": percent(mean),
            "new cohort": percent(new),
        }


def milliseconds(call, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return round(1000 * min(times))


def speed(repeats, rng):
    for n in 500, 50_000:
        cohorts = np.arange(n) % 5
        X = pd.DataFrame(rng.normal(size=(n, 20)), pd.Index(cohorts, name="cohort"))
        value = X[0].to_numpy() + rng.normal(size=n)
        for name, model, y, scoring in (
            (
                "classes",
                LogisticRegression(),
                value > 0,
                ["roc_auc", "balanced_accuracy", "neg_brier_score"],
            ),
            ("numbers", Ridge(), value, ["r2", "neg_mean_absolute_error"]),
            ("F1, by bootstrap", LogisticRegression(), value > 0, ["f1"]),
        ):
            ours = partial(cross_validate_cohorts, model, X, y, scoring=scoring)
            theirs = partial(
                cross_validate,
                model,
                X,
                y,
                scoring=scoring,
                groups=cohorts,
                cv=LeaveOneGroupOut(),
            )
            yield {
                "task": name,
                "rows": n,
                "ours, ms": milliseconds(ours, repeats),
                "cross_validate, ms": milliseconds(theirs, repeats),
            }


PARTS = {cohort: 2000, bootstrap: 200, summary: 1000, alike: 400, fitted: 300, speed: 3}


def main(name, repeats=None, seed=1):
    part = {part.__name__: part for part in PARTS}[name]
    rows = part(int(repeats or PARTS[part]), np.random.default_rng(int(seed)))
    with warnings.catch_warnings(action="ignore"):
        for number, row in enumerate(rows):
            if not number:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            print("|", " | ".join(map(str, row.values())), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
