"""The report of leaving one cohort out."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import check_number, examples, warn
from .._core.parallel import draw_seed, map_chunks
from .._core.typing import Array, Seed, TableLike
from ._held_out import hold_out, prediction_table
from ._metrics import default_scoring, read_scoring
from ._scores import score_table
from ._split import cohort_folds
from ._study import Study, Task


@dataclass(frozen=True, eq=False)
class CohortValidation:
    """The result of `cross_validate_cohorts`.

    Attributes
    ----------
    scores : DataFrame
        For each metric, a row for each cohort and then a summary: `cohort`, `metric`,
        `score`, `lower`, `upper` and `n`. Where they apply, it also has `n_patients`,
        `n_events` (events, or rows of the last of two classes) and `n_classes`.
        `is_summary` marks the random-effects mean. Its cohort is "summary", in brackets
        if a cohort has that name. It alone has `n_cohorts`; `tau2`, on the scale of
        pooling; `i2`, from 0 to 1; and `prediction_lower` and `prediction_upper`,
        between which the true score of a new cohort should lie.
    predictions : DataFrame
        The rows of `X`, with its index: `held_out_cohort`, `y_true` and `y_pred`.
        Classifiers add `proba_<class>`, and `decision` or `decision_<class>`, if they
        have those methods. Survival has `time` and `event` in place of `y_true`.
    estimators : dict
        For each cohort, the model that was fitted without it.
    task : {"classification", "regression", "survival"}
    classes : ndarray
        The sorted classes; empty for the other tasks.
    confidence : float
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame = field(repr=False)
    estimators: dict[Any, Any] = field(repr=False)
    task: Task = field(repr=False)
    classes: Array = field(repr=False)
    confidence: float = field(repr=False)

    @property
    def summary(self) -> pd.DataFrame:
        """The summary rows of `scores`, indexed by metric."""
        rows = self.scores[self.scores["is_summary"]]
        rows = rows.drop(columns=["cohort", "is_summary"]).astype({"n_cohorts": int})
        return rows.set_index("metric")


def _check_classes(study: Study, folds: list[tuple[Array, Array]]) -> None:
    """Say where a cohort, or its training set, lacks a class."""
    counts = np.array(
        [
            np.bincount(study.truth[rows], minlength=len(study.classes))
            for _, rows in folds
        ]
    )
    tested, trained = counts > 0, counts.sum(axis=0) > counts
    can_fit, labels = trained.sum(axis=1) > 1, study.cohorts.labels[: len(folds)]
    if not can_fit.any():
        raise ValueError(
            f"Whichever cohort is held out ({examples(labels)}), the rest have one class, "
            "so no classifier can be fitted. Add a cohort that has several classes."
        )

    def listed(wanted: Array) -> str:
        return "; ".join(
            f"{examples(study.classes[own])} in {label!r}"
            for label, own in zip(labels, wanted, strict=True)
            if own.any()
        )

    if (unseen := tested & ~trained & can_fit[:, None]).any():
        warn(
            f"Some classes occur in one cohort only: {listed(unseen)}. The model that is "
            "tested there never saw them, and their samples count as errors."
        )
    if (absent := ~tested & (tested.sum(axis=1) > 1)[:, None]).any():
        warn(
            f"Some cohorts lack a class: {listed(absent)}. Their scores average over the "
            "classes that they have, so they are not strictly comparable with the others."
        )


def cross_validate_cohorts(
    estimator: Any,
    X: TableLike,
    y: Any,
    *,
    scoring: Any = None,
    cohort: Hashable = "auto",
    cohorts: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 200,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> CohortValidation:
    """Predict each cohort from the others, and report scores with their intervals.

    A cohort's interval is for the model that was fitted without it. The summary is a
    random-effects mean with Hartung and Knapp's interval, which is wide if cohorts are
    few or disagree. Rows with the same named id in a cohort count as one patient.

    Parameters
    ----------
    estimator : estimator
        A classifier, a regressor, or a survival model whose `predict` is higher for an
        earlier event. It is cloned for each cohort.
    X : DataFrame or array-like of shape (n_samples, n_features)
        The estimator gets a pandas frame with the cohorts in its index, and without a
        cohort column. A sparse matrix is passed as it is.
    y : array-like of shape (n_samples,) or (n_samples, 2)
        Classes or numbers; for survival, columns of time and event, or
        scikit-survival's records.
    scoring : str, callable, list or dict, default=None
        As in scikit-learn's `cross_validate`, with the further names "spearman" and
        "concordance". By default, classes get the AUC, balanced accuracy and Brier
        score, as far as the estimator's methods allow; numbers get R², the mean absolute
        error and Spearman's correlation; survival gets Harrell's concordance. Losses
        are negated, so that higher is always better.
    cohort : "auto", name or position, default="auto"
        The index level or column that holds the cohorts. Rows without one are neither
        trained on nor scored.
    cohorts : array-like of shape (n_samples,), default=None
        The cohorts, in place of any in `X`.
    confidence : float, default=0.95
    n_resamples : int, default=200
        For a scorer without a formula for its variance, the number of bootstrap samples
        of the stored predictions.
    random_state : int, RandomState instance or None, default=0
        Seeds that bootstrap, and not the estimator.
    n_jobs : int, default=None
        The number of models that are fitted at once.
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    result : CohortValidation

    See Also
    --------
    skhetero.plotting.CohortScoreDisplay : A forest plot of the scores.
    skhetero.plotting.CohortCalibrationDisplay : Observed against predicted, by cohort.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skhetero.datasets import load_rotterdam_gbsg
    >>> from skhetero.model_selection import cross_validate_cohorts
    >>> data = load_rotterdam_gbsg().data
    >>> X, y = data[["age", "pgr"]], data["er"] >= 10
    >>> result = cross_validate_cohorts(GaussianNB(), X, y, scoring="roc_auc")
    >>> result.scores[["cohort", "score", "lower", "upper", "n"]].round(2)
          cohort  score  lower  upper     n
    0       gbsg   0.80   0.77   0.83   686
    1  rotterdam   0.85   0.83   0.86  2982
    2    summary   0.83   0.40   0.97  3668
    """
    check_number("confidence", confidence, 0, 1, strict=True)
    if confidence == 1:
        raise ValueError("confidence must be below 1; got 1.")
    check_number("n_resamples", n_resamples, 2, integer=True)
    seed = draw_seed(random_state)
    study = Study.read(estimator, X, y, cohort, cohorts)
    scorers = None if scoring is None else read_scoring(scoring, study)
    splits = cohort_folds(study.cohorts)
    if study.task == "classification":
        _check_classes(study, splits)
    folds = list(
        map_chunks(
            partial(hold_out, estimator, study),
            splits,
            n_jobs=n_jobs,
            progress="Cohorts" if verbose else None,
        )
    )
    scorers = scorers or default_scoring(study, folds)
    return CohortValidation(
        score_table(study, folds, scorers, confidence, n_resamples, seed),
        prediction_table(study, folds),
        {held.label: held.model for held in folds if held.outputs},
        study.task,
        study.classes,
        confidence,
    )
