"""Choosing each group's model, and the groups, from held-out evidence."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from .._core.parallel import slices
from .._core.typing import Array
from .._stats.auc import auc

Scoring = Literal["roc_auc", "balanced_accuracy", "accuracy"]
MAX_EXHAUSTIVE = 12
_JACKKNIFE_BLOCKS = 30
_CHUNK_VALUES = 2**21


def _best(scores: Array) -> Array:
    """The first of the highest along the last axis, rounding aside."""
    return scores.round(12).argmax(axis=-1)


@dataclass(frozen=True)
class Judge:
    """The held-out samples of all folds, end to end."""

    rows: Array
    codes: Array
    cohorts: Array
    folds: Array
    log_priors: Array
    scoring: str

    def score(self, evidence: Array, rows: Array | slice = slice(None)) -> Array:
        """Score evidence whose last axes are sample and class, on some of the samples."""
        logs, codes = evidence[..., rows, :] + self.log_priors, self.codes[rows]
        if self.scoring == "roc_auc":
            return _auc(logs, codes, self.cohorts[rows])
        weights = np.ones(len(codes))
        if self.scoring == "balanced_accuracy":
            weights /= np.bincount(codes)[codes]
        return (logs.argmax(axis=-1) == codes) @ weights / weights.sum()

    def leads(
        self, first: Array, second: Array, errors: float = 2, margin: float = 0
    ) -> Array:
        """Whether the first scores higher by a margin and so many jackknife errors.

        It is also enough to score the same, whichever samples are left out.
        """
        both = np.stack([first, second])
        lead, error = np.subtract(*self.score(both)).round(12), 0.0
        # A sample that several folds hold out is still one sample.
        blocks = np.unique(self.rows, return_inverse=True)[1] % _JACKKNIFE_BLOCKS
        if last := blocks.max():
            leads = [
                np.subtract(*self.score(both, blocks != b)) for b in range(last + 1)
            ]
            error = np.sqrt(last * np.var(leads, axis=0)).round(12)
        return (lead >= margin + errors * error) | ((lead >= 0) & (error == 0))


def _auc(logs: Array, codes: Array, cohorts: Array) -> Array:
    """Each class against the rest, over pairs from one cohort; the mean over classes."""
    areas = []
    for c in range(logs.shape[-1] == 2, logs.shape[-1]):
        odds = logs[..., c] - np.logaddexp.reduce(np.delete(logs, c, -1), axis=-1)
        if (area := auc(odds.round(10), codes == c, cohorts)) is not None:
            areas.append(area)
    return np.mean(areas, axis=0) if areas else np.full(logs.shape[:-2], 0.5)


def _score_of_choosing(evidence: Array, judge: Judge) -> Array:
    """The best of four scores is hopeful, so each fold uses the others' best model."""
    fair, groups = evidence[:, 0].copy(), np.arange(len(evidence))
    for fold in np.unique(judge.folds):
        own = judge.folds == fold
        if not own.all():
            fair[:, own] = evidence[groups, _best(judge.score(evidence, ~own))][:, own]
    return judge.score(fair)


def _score_subsets(subsets: Array, evidence: Array, judge: Judge) -> Array:
    parts = slices(len(subsets), _CHUNK_VALUES // evidence[0].size)
    sums = (np.tensordot(subsets[part], evidence, 1) for part in parts)
    return np.concatenate([judge.score(total) for total in sums])


def search_subsets(evidence: Array, judge: Judge) -> tuple[Array, Array]:
    """The subsets of groups that were tried, as masks from small to large, and scores."""
    count = len(evidence)
    single = np.eye(count, dtype=bool)
    if count <= MAX_EXHAUSTIVE:
        subsets = np.array(
            [
                single[list(members)].any(axis=0)
                for size in range(1, count + 1)
                for members in combinations(range(count), size)
            ]
        )
        return subsets, _score_subsets(subsets, evidence, judge)
    path, scores, kept = [], [], np.zeros(count, bool)
    for _ in range(count):
        trials = single[~kept] | kept
        results = _score_subsets(trials, evidence, judge)
        kept = trials[_best(results)]
        path.append(kept)
        scores.append(results.max())
    return np.array(path), np.array(scores)


@dataclass(frozen=True)
class GroupChoice:
    """What the inner folds decided, by group, and the subsets that they compared."""

    models: Array
    model_scores: Array
    scores: Array
    kept: Array
    subsets: Array
    subset_scores: Array
    # The kept groups' held-out evidence, summed.
    evidence: Array


def _cautious_subset(best: Array, evidence: Array, judge: Judge) -> Array:
    """The groups that beat chance, unless the best subset is clearly better.

    The best of dozens of subsets leads mostly by luck, and a new site rewards breadth.
    """
    chance = np.zeros_like(evidence)
    useful = judge.leads(evidence, chance, errors=1) & ~judge.leads(chance, evidence)
    if not useful.any() or judge.leads(evidence[best].sum(0), evidence[useful].sum(0)):
        return best
    return useful


def choose(
    evidence: Array, judge: Judge, select_groups: bool, cautious: bool
) -> GroupChoice:
    """A model for each group, then a subset: of two that tie, the smaller.

    `evidence` is by group, model, sample and class.
    """
    model_scores, groups = judge.score(evidence), np.arange(len(evidence))
    models = _best(model_scores)
    if cautious:
        models = models * judge.leads(evidence[groups, models], evidence[:, 0])
        scores = model_scores[groups, models]
    else:
        scores = _score_of_choosing(evidence, judge)
    own = evidence[groups, models]
    if select_groups:
        subsets, results = search_subsets(own, judge)
    else:
        subsets = np.ones((1, len(own)), bool)
        results = _score_subsets(subsets, own, judge)
    kept = subsets[_best(results)]
    if cautious and select_groups:
        kept = _cautious_subset(kept, own, judge)
    total = own[kept].sum(axis=0)
    return GroupChoice(models, model_scores, scores, kept, subsets, results, total)
