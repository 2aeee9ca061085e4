"""Scores of predictions, with variances from each patient's influence on them.

`patients` numbers each row's patient from 0 without gaps. A score that the sample does
not define is NaN.
"""

import numpy as np

from .._core.typing import Array
from .concordance import concordant_pairs
from .intervals import Estimate
from .moments import divide


def _variance(influence: Array, patients: Array) -> float:
    return np.square(np.bincount(patients, influence)).sum()


def _count(patients: Array) -> int:
    return int(np.count_nonzero(np.bincount(patients)))


class _Below:
    """Sums weights over the smaller values, and half of those over the equal ones."""

    def __init__(self, values: Array) -> None:
        self.ranks = np.unique(values, return_inverse=True)[1]

    def __call__(self, weights: Array) -> Array:
        sums = np.bincount(self.ranks, weights)
        return (sums.cumsum() - sums / 2)[self.ranks]


def share_correct(correct: Array, strata: Array, patients: Array) -> Estimate:
    """The mean over strata of the share of rows that are correct."""
    strata = np.unique(strata, return_inverse=True)[1]
    sizes = np.bincount(strata)
    rates = np.bincount(strata, correct) / sizes
    influence = (correct - rates[strata]) / sizes[strata]
    # Repeated rows are worth fewer trials, by the design effect.
    if independent := float(influence @ influence):
        trials = sizes / max(_variance(influence, patients) / independent, 1)
    else:
        trials = np.array([_count(patients[strata == s]) for s in range(len(sizes))])
    # A share of 0 or 1 would otherwise pass for exactly known.
    eased = (rates * trials + 0.5) / (trials + 1)
    variance = (eased * (1 - eased) / (trials + 1)).sum() / len(sizes) ** 2
    return Estimate(rates.mean(), variance, steps=trials.sum(), shares=(rates, trials))


def area_under_curve(codes: Array, scores: Array, patients: Array) -> Estimate:
    """The AUC of each class that occurs against the rest, averaged.

    `scores` has a column for each code. The variance is DeLong's, summed by patient as
    Obuchowski does, with Welch's degrees of freedom.
    """
    classes, strata = np.unique(codes, return_inverse=True)
    if len(classes) < 2:
        return Estimate()
    areas, n_pairs, influence = [], 0, np.zeros(len(codes))
    for code in classes:
        is_case, below = codes == code, _Below(scores[:, code])
        n_cases, n_others = is_case.sum(), (~is_case).sum()
        placed = np.where(
            is_case, below(~is_case) / n_others, 1 - below(is_case) / n_cases
        )
        areas.append(placed[is_case].mean())
        influence += (placed - areas[-1]) / np.where(is_case, n_cases, n_others)
        n_pairs += n_cases * n_others
    area = float(np.mean(areas))
    sizes = np.array([_count(patients[codes == code]) for code in classes])
    dofs = np.maximum(sizes - 1, 1)
    influence *= np.sqrt(sizes / dofs)[strata] / len(classes)
    parts = np.bincount(strata, influence**2)
    dof = parts.sum() ** 2 / (parts**2 / dofs).sum() if parts.any() else np.inf
    variance = _variance(influence, patients)
    # One patient shows no spread, so such a class adds the most that it could.
    share = 1 if len(classes) == 2 else 1 / len(classes) ** 2
    variance += (sizes == 1).sum() * share * area * (1 - area)
    return Estimate(area, variance, float(dof), sizes.min(), n_pairs / 2)


def _jackknife(score: float, left_out: Array) -> Estimate:
    n = len(left_out)
    # Rounding gives equal values a variance.
    variance = (n - 1) * left_out.var() if np.ptp(left_out) > 1e-14 * abs(score) else 0
    return Estimate(score, variance, max(n - 1, 1), n, n)


def _sums_without(values: Array, patients: Array) -> Array:
    """The sum of `values` with each patient left out."""
    sums = np.bincount(patients, values)
    return sums.sum() - sums


def negative_loss(losses: Array, patients: Array, power: float = 1) -> Estimate:
    """Minus a power of the mean loss."""
    sizes = _sums_without(np.ones(len(losses)), patients)
    left_out = divide(_sums_without(losses, patients), sizes)
    return _jackknife(-(losses.mean() ** power), -(left_out**power))


def r_squared(truth: Array, predicted: Array, patients: Array) -> Estimate:
    """One minus the squared error over the sample's own spread."""
    if not np.ptp(truth):
        return Estimate()
    errors, centred = (truth - predicted) ** 2, truth - truth.mean()
    error, n, total, squares = (
        _sums_without(values, patients)
        for values in (errors, np.ones(len(truth)), centred, centred**2)
    )
    left_out = 1 - divide(error, squares - divide(total**2, n))
    return _jackknife(1 - errors.sum() / (centred @ centred), left_out)


def rank_correlation(truth: Array, predicted: Array, patients: Array) -> Estimate:
    """Spearman's correlation. A sample also acts through the ranks of the others."""
    if not (np.ptp(truth) and np.ptp(predicted)):
        return Estimate()
    n, n_patients = len(truth), _count(patients)
    belows = _Below(truth), _Below(predicted)
    ranks = [below(np.ones(n)) - n / 2 for below in belows]

    def moment(i: int, j: int) -> tuple[float, Array]:
        total = float(ranks[i] @ ranks[j])
        influence = ranks[i] * ranks[j] - belows[i](ranks[j]) - belows[j](ranks[i])
        return total, influence - influence.mean()

    (ab, on_ab), (aa, on_aa), (bb, on_bb) = moment(0, 1), moment(0, 0), moment(1, 1)
    score = ab / np.sqrt(aa * bb)
    influence = on_ab / np.sqrt(aa * bb) - score / 2 * (on_aa / aa + on_bb / bb)
    # Fisher's z loses three degrees of freedom.
    dof = max(n_patients - 3, 1)
    variance = _variance(influence, patients) * n_patients / dof
    return Estimate(score, variance, dof, dof, n * (n * n - 1) / 6)


def concordance(times: Array, events: Array, risks: Array, patients: Array) -> Estimate:
    """Harrell's C, where a higher risk should mean an earlier event."""
    pairs, right = concordant_pairs(times, events, risks)
    if not (n_pairs := pairs.sum() / 2):
        return Estimate()
    score, n_events = right.sum() / 2 / n_pairs, _count(patients[events == 1])
    # This is how far the score moves when a row is left out.
    influence = divide(right - score * pairs, n_pairs - pairs)
    variance = _variance(influence, patients) if n_events > 1 else np.nan
    return Estimate(score, variance, max(n_events - 1, 1), n_events, n_pairs)
