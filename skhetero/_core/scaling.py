"""Standardising within cohorts, and the one rule for a cohort that `fit` did not see."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._stats.moments import Moments
from .._stats.spreads import ENOUGH_VALUES, cohort_spreads
from .checks import examples
from .cohorts import Cohorts
from .typing import Array


def _moments(values: Array, rows: Array) -> Moments:
    return Moments.of(values if len(rows) == len(values) else values[rows])


def _means(moments: Moments) -> Array:
    """One value cannot tell its cohort's mean from itself, and would come out as 0."""
    return np.where(moments.count > 1, moments.mean, np.nan)


@dataclass(frozen=True)
class CohortScales:
    """Each cohort's number of rows and moments, and what they give as [cohort, feature]."""

    labels: Array
    sizes: Array
    moments: list[Moments]
    means: Array
    scales: Array

    @classmethod
    def learn(
        cls, values: Array, cohorts: Cohorts, earlier: "CohortScales | None" = None
    ) -> Self:
        """From these samples, and the `earlier` ones too."""
        found: dict[Hashable, tuple[int, Moments]] = {}
        if earlier is not None:
            own = zip(earlier.sizes, earlier.moments, strict=True)
            found = dict(zip(earlier.labels, own, strict=True))
        for label, rows in zip(cohorts.labels, cohorts.rows(), strict=True):
            size, moments = len(rows), _moments(values, rows)
            if label in found:
                size, moments = found[label][0] + size, found[label][1] + moments
            found[label] = size, moments
        sizes, parts = zip(*found.values(), strict=True)
        means = np.array([_means(part) for part in parts])
        labels = np.fromiter(found, object)
        return cls(labels, np.array(sizes), list(parts), means, cohort_spreads(parts))

    def positions(self, cohorts: Cohorts) -> Array:
        """For each of their labels, its row here; -1 if it had too few samples or none."""
        usable = {own: i for i, own in enumerate(self.labels) if self.sizes[i] > 1}
        return np.array([usable.get(label, -1) for label in cohorts.labels])

    def standardise(self, values: Array, cohorts: Cohorts, mend: str = "") -> Array:
        """Scale each sample by its cohort: as learned, or else by its rows here."""
        known = self.positions(cohorts)
        means, scales = self.means[known], self.scales[known]
        for cohort, rows in enumerate(cohorts.rows() if (known < 0).any() else ()):
            if known[cohort] < 0:
                self._check_new(cohorts.labels[cohort], len(rows), mend)
                own = _moments(values, rows)
                means[cohort] = _means(own)
                scales[cohort] = cohort_spreads([*self.moments, own])[-1]
        # One cohort's statistics are broadcast, not copied to each row.
        codes = cohorts.codes[:1] if len(known) == 1 else cohorts.codes
        scaled = values - means[codes]
        scaled /= scales[codes]
        return scaled

    def _check_new(self, label: Hashable, n_rows: int, mend: str) -> None:
        if label is not None and n_rows >= ENOUGH_VALUES:
            return
        if label in self.labels.tolist():
            name = "X" if label is None else f"The cohort {label!r}"
            raise ValueError(
                f"{name} had 1 sample in fit, which cannot be told from its cohort's "
                "mean. Give it more samples, merge it with another, or leave it out."
            )
        fitted = f"Fit saw {examples(self.labels)} (None stands for no label)."
        if label is None:
            raise ValueError(
                f"{n_rows} sample(s) of X have no cohort, so their scale is unknown. "
                f"{fitted} Keep the cohorts in X, as X.loc[[name]] does, or pass cohorts=."
            )
        raise ValueError(
            f"X has {n_rows} sample(s) of the unseen cohort {label!r}, and scaling it as "
            f"itself takes {ENOUGH_VALUES}. {fitted} Pass more of its samples at once{mend}."
        )
