"""Fitting the class model, and calibrating it on samples and cohorts that it did not see."""

from collections.abc import Iterator

import numpy as np

from .._core.typing import Array
from ._class_model import ClassModel, balancing_weights, cell_counts, classes_meet

_COHORT_FOLDS, _SAMPLE_FOLDS = 5, 3
# A held-out cohort's samples share one offset, so they are far from independent.
_COHORT_WEIGHT = 0.2


def _deal(groups: Array, strata: Array, n_folds: int) -> Array:
    """Each row's fold. Groups stay whole, and are dealt out stratum by stratum."""
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.lexsort((first, strata[first])))[members] % n_folds


def _held_out(
    cohorts: Array, codes: Array, patients: Array
) -> Iterator[tuple[Array, float]]:
    """Masks, with weights, that leave out patients of known platforms, and whole cohorts."""
    by_patient = _deal(patients, codes * (cohorts.max() + 1) + cohorts, _SAMPLE_FOLDS)
    by_cohort = _deal(cohorts, np.bincount(cohorts)[cohorts], _COHORT_FOLDS)
    for folds, weight in ((by_patient, 1.0), (by_cohort, _COHORT_WEIGHT)):
        yield from ((folds == fold, weight) for fold in np.unique(folds))


def fit_classes(
    ranks: Array, cohorts: Array, codes: Array, patients: Array, n_classes: int
) -> ClassModel:
    """The calibrated model. Shared cohorts must link the classes."""
    model, parts = ClassModel.fit(ranks, cohorts, codes, n_classes), []
    for test, weight in _held_out(cohorts, codes, patients):
        known = cohorts[~test], codes[~test], n_classes
        if not test.all() and classes_meet(cell_counts(*known)):
            own = ClassModel.fit(ranks[~test], *known)
            parts.append(
                (
                    *own.scores(ranks[test]),
                    np.flatnonzero(test),
                    np.full(test.sum(), weight),
                )
            )
    if not parts:
        return model
    scores, misfit, rows, worth = map(np.concatenate, zip(*parts, strict=True))
    weights = balancing_weights(cohorts, codes, cell_counts(cohorts, codes, n_classes))
    weights = weights[rows] * worth * len(codes)
    return model.calibrated(scores, misfit, codes[rows], weights)
