"""What the SVM and logic estimators share: a study, and their base class."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from .._core.cohorts import Cohorts
from .._core.estimator import TableEstimator
from .._core.levels import sort_levels
from .._core.parallel import draw_seed
from .._core.targets import read_classes
from .._core.typing import Array, Seed
from ._completion import complete, level_shares
from ._genotypes import GenotypeEncoder
from ._strata import check_contrast


class InteractionSearch(TableEstimator):
    """An estimator that ranks interactions by what they say of the class."""

    classes_: Array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@dataclass(frozen=True)
class Study:
    """Training data as arrays."""

    encoder: GenotypeEncoder
    shares: Array
    # Level numbers without gaps, (n_snps, n_copies, n_samples).
    copies: Array
    classes: Array
    labels: Array
    cohorts: Array
    seed: int

    @classmethod
    def read(
        cls, features: pd.DataFrame, y: Any, cohorts: Cohorts, random_state: Seed
    ) -> Self:
        encoder, codes = GenotypeEncoder.learn(features)
        classes, labels = read_classes(y, len(codes))
        check_contrast(cohorts, labels)
        shares, seed = level_shares(codes), draw_seed(random_state)
        copies = complete(codes, shares, cohorts.codes, np.random.default_rng(seed))
        return cls(encoder, shares, copies, classes, labels, cohorts.codes, seed)

    @property
    def targets(self) -> list[int]:
        """The classes that are each set against the rest. Of two, the cases will do."""
        names = self.classes.tolist()
        if len(names) == 2:
            return [names.index(sort_levels(names)[1])]
        return list(range(len(names)))

    @property
    def strata(self) -> Array:
        """A number for each sample's class and cohort, in the order of the classes."""
        return self.labels * (self.cohorts.max() + 1) + self.cohorts

    def rng(self, *task: int) -> np.random.Generator:
        """A task's own random numbers, whichever thread runs it."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=task))


def precedence(ranked: Iterable[Iterable[int]], n_snps: int) -> Array:
    """A number for each SNP, the higher the earlier it appears among ranked sets."""
    order = list(dict.fromkeys(snp for snps in ranked for snp in snps))
    strength = np.zeros(n_snps)
    strength[order] = np.arange(len(order), 0, -1)
    return strength
