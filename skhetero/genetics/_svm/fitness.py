"""The cross-validated fitness of subsets of SNPs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from ..._core.checks import check_memory
from ..._core.folds import Folds
from ..._core.parallel import map_chunks, slices
from ..._core.typing import Array
from .._searching import Study
from .._strata import balanced_weights
from .kernels import score_subsets

Subset = tuple[int, ...]
# The rows and kernel entries that one call of a kernel may visit.
_CHUNK_WORK = 2_000_000


def _weigh_strata(study: Study, folds: Folds, C: float) -> tuple[Array, Array]:
    """Each sample's stratum, and the strata's weights in each machine."""
    roles = np.zeros((2, len(folds), len(study.labels)), bool)
    for k, (train, test) in enumerate(folds):
        roles[0, k, train] = roles[1, k, test] = True
    signature = np.vstack([study.strata, *np.packbits(roles, axis=1)])
    _, first, strata = np.unique(
        signature, axis=1, return_index=True, return_inverse=True
    )
    weights = []
    for target in study.targets:
        is_case = study.labels == target
        # Held-out samples are pooled, so a fold need not hold both classes.
        tested = balanced_weights(is_case, roles[1].sum(axis=0), study.cohorts) / 2
        for train, test in zip(*roles, strict=True):
            balanced = balanced_weights(is_case, train, study.cohorts)
            trained = C * train.sum() * balanced * train
            weights.append(
                [trained[first], (tested * test)[first] / len(study.targets)]
            )
    n_copies = study.copies.shape[1]
    return np.tile(strata.ravel(), n_copies), np.array(weights) / n_copies


@dataclass
class Fitness:
    """Scores subsets, each once, and remembers them."""

    study: Study
    folds: Folds
    C: float
    gamma: float | str
    penalty: float
    n_jobs: int | None
    scores: dict[Subset, float] = field(default_factory=dict)
    converged: bool = True

    def __post_init__(self) -> None:
        self._strata, self._weights = _weigh_strata(self.study, self.folds, self.C)

    def similarity(self, size: int) -> Array:
        """The RBF kernel of one-hot rows that differ at 0, 1, ... `size` SNPs."""
        gamma = 1 / size if isinstance(self.gamma, str) else self.gamma
        return np.exp(-2 * gamma * np.arange(size + 1))

    def _room(self, size: int) -> int:
        return min(self.study.shares.shape[1] ** size, len(self._strata))

    def _score_chunk(self, subsets: Array) -> tuple[Array, bool]:
        copies, size = self.study.copies, subsets.shape[1]
        scores, room = np.empty(len(subsets)), self._room(size)
        converged = score_subsets(
            copies.reshape(len(copies), -1),
            subsets,
            self._strata,
            self._weights,
            self.study.shares.shape[1],
            self.similarity(size),
            np.empty((room, room)),
            scores,
        )
        # Sums in another order must not break ties.
        return scores.round(12), converged

    def score(self, subsets: Array, progress: str | None = None) -> Array:
        """The held-out balanced accuracy of each row of `subsets`, not remembered."""
        room = self._room(subsets.shape[1])
        check_memory(8 * room**2, f"A kernel of {room:,} cells", "Lower max_order.")
        work = len(self._strata) + len(self._weights) * room**2
        chunks = [subsets[part] for part in slices(len(subsets), _CHUNK_WORK // work)]
        results = list(
            map_chunks(self._score_chunk, chunks, n_jobs=self.n_jobs, progress=progress)
        )
        self.converged &= all(converged for _, converged in results)
        return np.concatenate([scores for scores, _ in results])

    def of(self, subset: Subset) -> float:
        """The fitness of a subset that has been scored."""
        return self.scores[subset] - self.penalty * len(subset)

    def rank(self, subsets: Iterable[Iterable[int]]) -> list[Subset]:
        """The distinct subsets, fittest first."""
        distinct = {tuple(sorted(map(int, subset))) for subset in subsets}
        new = sorted(distinct.difference(self.scores), key=len)
        for _, group in groupby(new, len):
            batch = list(group)
            self.scores.update(zip(batch, self.score(np.array(batch)), strict=True))
        return sorted(distinct, key=lambda own: (-self.of(own), len(own), own))
