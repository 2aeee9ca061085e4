"""The table of scores: a row for each cohort and metric, and each metric's summary."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import UndefinedMetricWarning

from .._core.checks import examples, warn
from .._stats.intervals import Estimate, Scale
from .._stats.random_effects import hartung_knapp
from ._held_out import HeldOut
from ._metrics import FORMULAS, Sample, scale_of
from ._resampling import bootstrap
from ._study import Study

_LIMITS = ["score", "lower", "upper", "prediction_lower", "prediction_upper"]
_COLUMNS = [
    "cohort",
    "metric",
    *_LIMITS[:3],
    "n",
    "n_patients",
    "n_events",
    "n_classes",
    "is_summary",
    "n_cohorts",
    "tau2",
    "i2",
    *_LIMITS[3:],
]


def _estimates(
    samples: list[Sample], name: str, scoring: Any, n_resamples: int, seed: int
) -> dict[str, list[Estimate]]:
    """For each score that a scorer gives, its estimate in every cohort."""
    found: dict[str, list[Estimate]] = defaultdict(lambda: [Estimate()] * len(samples))
    is_name, failures = isinstance(scoring, str), {}
    formula = FORMULAS[samples[0].study.task].get(scoring) if is_name else None
    for k, own in enumerate(samples):
        if not own.held.outputs:
            continue
        if formula:
            found[name][k] = formula(own)
        # With one class, precision and its kin are 0 or 1 whatever the model does.
        elif not (is_name and own.has_one_class and scoring != "recall"):
            try:
                results = bootstrap(own, name, scoring, n_resamples, [seed, k])
            except (ValueError, ZeroDivisionError, Warning) as error:
                failures[own.held.label] = error
                continue
            for key, estimate in results.items():
                found[key][k] = estimate
    if failures:
        first = next(iter(failures.values()))
        if not found:
            raise first
        warn(f"{name} failed in {examples(failures)}: {first}", UndefinedMetricWarning)
    return found or {name: found[name]}


def _counts(own: Sample) -> dict[str, int]:
    study, rows = own.study, own.held.rows
    counts = {"n": len(rows)}
    if study.patients.max() + 1 < len(study.patients):
        counts["n_patients"] = own.patients.max() + 1
    if len(study.events):
        counts["n_events"] = int(study.events[rows].sum())
    return counts


def _summary(
    estimates: list[Estimate], sizes: list[int], scale: Scale, confidence: float
) -> dict[str, float]:
    """The random-effects mean of the cohorts that have a score."""
    if len(estimates) < 2:
        return {}
    effects, variances = np.array([scale.forward(own) for own in estimates]).T
    known = np.isfinite(variances)
    # Leaving out a cohort that shows no spread would leave out the perfect scores.
    typical = np.mean((variances * sizes)[known]) if known.any() else np.nan
    variances = np.where(known, variances, typical / np.array(sizes))
    values, tau2, i2 = hartung_knapp(effects, variances, confidence)
    limits, scores = scale.back(values), [own.score for own in estimates]
    # Perfect scores were moved inside their range, which the mean must not show.
    limits[0] = np.clip(limits[0], min(scores), max(scores))
    limits[1::2] = np.minimum(limits[1::2], limits[0])
    limits[2::2] = np.maximum(limits[2::2], limits[0])
    return dict(zip(_LIMITS, limits, strict=True), tau2=tau2, i2=i2)


def _rows(
    samples: list[Sample], estimates: list[Estimate], scale: Scale, confidence: float
) -> list[dict[str, Any]]:
    rows, used, counts = [], [], []
    for own, estimate in zip(samples, estimates, strict=True):
        count = _counts(own)
        row = {"cohort": own.held.label, "score": estimate.score, **count}
        if len(own.study.classes) > 2:
            row["n_classes"] = len(np.unique(own.truth))
        if np.isfinite(estimate.score):
            row["lower"], row["upper"] = scale.interval(estimate, confidence)
            used.append(estimate)
            counts.append(count)
        rows.append(row | {"is_summary": False})
    label = "summary"
    while any(row["cohort"] == label for row in rows):
        label = f"({label})"
    totals = {key: sum(own[key] for own in counts) for key in count}
    if len(samples[0].study.classes) > 2:
        totals["n_classes"] = len(samples[0].study.classes)
    summary = _summary(used, [own["n"] for own in counts], scale, confidence)
    own_columns = {"cohort": label, "is_summary": True, "n_cohorts": len(used)}
    return [*rows, own_columns | totals | summary]


def _warn_of_gaps(table: pd.DataFrame) -> None:
    own = table[~table["is_summary"]]
    scored = np.isfinite(own["score"])

    def listed(rows: pd.DataFrame) -> str:
        by_metric = rows.groupby("metric", sort=False)["cohort"]
        return "; ".join(f"{name} in {examples(labels)}" for name, labels in by_metric)

    if not scored.all():
        warn(
            f"These scores are undefined, and not in the summary: {listed(own[~scored])}. "
            "That happens if a cohort or its training set has one class, or a cohort has "
            "no event or no spread.",
            UndefinedMetricWarning,
        )
    if len(bare := own[scored & own["lower"].isna()]):
        warn(
            f"These scores have no interval: {listed(bare)}. Either every resample gave "
            "the same score, or the scorer needs more of the model than predict, "
            "predict_proba and decision_function of X."
        )


def _warn_of_small_cohorts(samples: list[Sample]) -> None:
    """A score's bias goes as 1 / n and the mean's error as 1 / sqrt(k n), so k / n counts."""
    k, n = len(samples), np.median([own.patients.max() + 1 for own in samples])
    if k >= 10 and 3 * k > n:
        warn(
            f"The {k} cohorts have a median of {n:g} patients. A mean of many scores from "
            "small cohorts is biased, and its interval can miss. Join small cohorts, "
            "and pass the new labels as cohorts=."
        )


def score_table(
    study: Study,
    folds: list[HeldOut],
    scorers: dict[str, Any],
    confidence: float,
    n_resamples: int,
    seed: int,
) -> pd.DataFrame:
    """Score each held-out cohort, and summarise each metric."""
    samples, rows = [Sample(study, held) for held in folds], []
    for name, scoring in scorers.items():
        scale = scale_of(scoring, study)
        for metric, own in _estimates(
            samples, name, scoring, n_resamples, seed
        ).items():
            rows += [
                r | {"metric": metric} for r in _rows(samples, own, scale, confidence)
            ]
    # The counts that do not apply to the task are left out.
    columns = [c for c in _COLUMNS if not c.startswith("n_") or c in rows[-1]]
    table = pd.DataFrame(rows, columns=columns)
    _warn_of_gaps(table)
    _warn_of_small_cohorts(samples)
    return table
