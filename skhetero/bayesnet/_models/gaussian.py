"""A linear regression on its parents for each node, with intercepts by cohort."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from ..._core.typing import Array
from .._data import MIN_VARIANCE, Data, Gaps, cohort_means, gap_stacks
from .._graphs import parent_lists


@dataclass
class GaussianModel:
    """The cohort's own node has no part but to choose among the intercepts."""

    # By child, then parent or cohort.
    slopes: Array
    intercepts: Array
    variances: Array
    cohort_shares: Array
    cohort: int

    @classmethod
    def fit(cls, data: Data, graph: Array, prior: float) -> Self:
        """Least squares, with unbiased variances. There is no prior."""
        n_nodes, codes = len(graph), data.cohort_codes
        n_cohorts = data.n_levels[data.cohort] if data.cohort >= 0 else 1
        model = cls(
            np.zeros(graph.shape),
            np.zeros((n_nodes, n_cohorts)),
            np.ones(n_nodes),
            np.bincount(codes, minlength=n_cohorts) / len(codes),
            data.cohort,
        )
        for child, own in enumerate(parent_lists(graph)):
            usable = ~data.manipulated[child]
            if child == data.cohort or not usable.any():
                continue
            parents = [node for node in own if node != data.cohort]
            family, groups = data.values[[*parents, child]], codes
            if not usable.all():
                family, groups = family.compress(usable, axis=1), codes[usable]
            shifts = len(parents) < len(own)
            means, sizes = family.mean(axis=1, keepdims=True), np.ones(1)
            if shifts:
                means, sizes = cohort_means(family, groups, n_cohorts)
            family -= means[:, groups] if shifts else means
            scatter = family @ family.T
            slopes = np.linalg.lstsq(scatter[:-1, :-1], scatter[:-1, -1], MIN_VARIANCE)[
                0
            ]
            n_free = data.weight * len(groups) - len(parents) - np.count_nonzero(sizes)
            squares = data.weight * (scatter[-1, -1] - slopes @ scatter[:-1, -1])
            model.slopes[child, parents] = slopes
            model.intercepts[child] = means[-1] - slopes @ means[:-1]
            model.variances[child] = max(squares / max(n_free, 1), MIN_VARIANCE)
        return model

    def approach(self, other: Self, share: float) -> None:
        """Move the parameters a share of the way to those of `other`."""
        self.slopes += share * (other.slopes - self.slopes)
        self.intercepts += share * (other.intercepts - self.intercepts)
        self.variances += share * (other.variances - self.variances)

    def _whitened(self, do: Collection[int] | Array) -> tuple[Array, Array]:
        """A and b such that `A @ x - b[:, cohort]` is standard normal."""
        is_free = np.ones((len(self.slopes), 1), bool)
        is_free[list(do)] = False
        scale = np.where(is_free, self.variances[:, None] ** -0.5, 1.0)
        weights = (np.eye(len(is_free)) - is_free * self.slopes) * scale
        return weights, is_free * self.intercepts * scale

    def redraw(self, data: Data, gaps: Gaps, rng: np.random.Generator) -> None:
        """Fill the `gaps` in `data` with exact draws, given the other values."""
        codes = data.cohort_codes
        for own, stacks in gaps.groups:
            weights, offsets = self._whitened(
                np.flatnonzero(data.manipulated[:, own[0]])
            )
            precision = weights.T @ weights
            pull = (weights.T @ offsets).take(codes[own], axis=1)
            pull -= precision @ data.values.take(own, axis=1)
            for samples, nodes in stacks:
                rows, columns = nodes[:, :, None], samples[:, None]
                root = np.linalg.inv(
                    np.linalg.cholesky(precision[rows, nodes[:, None]])
                )
                step = root @ pull[rows, columns]
                step += rng.standard_normal(step.shape)
                data.values[rows, own[columns]] += root.mT @ step

    def draw(self, node: int, values: Array, rng: np.random.Generator) -> Array:
        """A node's value in each sample, given its parents' `values`."""
        if node == self.cohort:
            shares = self.cohort_shares
            return rng.choice(len(shares), values.shape[1], p=shares)
        parents = np.flatnonzero(self.slopes[node])
        mean = self.slopes[node, parents] @ values[parents]
        codes = values[self.cohort].astype(np.intp) if self.cohort >= 0 else 0
        return rng.normal(
            mean + self.intercepts[node, codes], self.variances[node] ** 0.5
        )

    def _condition(
        self, values: Array, target: int | None, do: Collection[int]
    ) -> tuple[Array, Array, Array]:
        """By cohort and sample: the log density with the cohort's share, and the mean
        of `target`. By sample: its variance."""
        values, n_cohorts = values.copy(), len(self.cohort_shares)
        densities = np.log(self.cohort_shares)[:, None] + np.zeros(values.shape[1])
        if self.cohort >= 0:
            known = values[self.cohort]
            densities = np.where(
                known >= 0,
                np.where(known == np.arange(n_cohorts)[:, None], 0, -np.inf),
                densities,
            )
            values[self.cohort] = np.nan
        missing = np.isnan(values)
        values[missing] = 0
        weights, offsets = self._whitened(do)
        precision = weights.T @ weights
        densities += np.log(weights.diagonal()).sum()
        densities -= 0.5 * math.log(2 * math.pi) * (~missing).sum(axis=0)
        means, variances = np.zeros_like(densities), np.zeros(values.shape[1])
        groups = list(gap_stacks(missing))
        for cohort in range(n_cohorts):
            own = np.flatnonzero(densities[cohort] > -np.inf)
            pull = np.zeros_like(values)
            pull[:, own] = weights.T @ (offsets[:, [cohort]] - weights @ values[:, own])
            filled = values.copy()
            for samples, nodes in groups:
                rows, columns = nodes[:, :, None], samples[:, None]
                block = precision[rows, nodes[:, None]]
                filled[rows, columns] = np.linalg.solve(block, pull[rows, columns])
                densities[cohort, samples] -= np.linalg.slogdet(block)[1][:, None] / 2
                if target is not None:
                    inverse = np.linalg.inv(block).diagonal(axis1=1, axis2=2)
                    variances[samples] = inverse[nodes == target][:, None]
            residuals = weights @ filled[:, own] - offsets[:, [cohort]]
            densities[cohort, own] -= 0.5 * (residuals**2).sum(axis=0)
            means[cohort] = 0 if target is None else filled[target]
        return densities, means, variances

    def log_likelihood(self, values: Array) -> Array:
        """Of each sample's observed values, given its cohort if that is known."""
        return logsumexp(self._condition(values, None, ())[0], axis=0)

    def posterior(self, values: Array, target: int, do: Collection[int] = ()) -> Array:
        """For each sample, the mean and sd of `target`, or each cohort's probability."""
        densities, means, variances = self._condition(values, target, do)
        shares = softmax(densities, axis=0)
        if target == self.cohort:
            return shares.T
        mean = (shares * means).sum(axis=0)
        between = (shares * (means - mean) ** 2).sum(axis=0)
        return np.column_stack([mean, np.sqrt(variances + between)])
