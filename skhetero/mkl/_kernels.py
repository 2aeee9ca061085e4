"""Standardised views, and the normalised kernels that one Gram product gives."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from .._core.jit import kernel
from .._core.typing import Array
from .._stats.moments import Moments, divide
from ._custom import Kernel, inverse_lengths, normalised
from ._row_cache import Fill


@dataclass(frozen=True)
class Points:
    """Samples in one view, with their squared lengths: infinite where they lack it.

    `scales` are 1 / sqrt(k(x, x)) for each of the user's kernels, by its position.
    """

    values: Array
    norms: Array
    scales: dict[int, Array]

    @property
    def present(self) -> Array:
        """Which samples have the view."""
        return self.norms < np.inf

    def take(self, rows: Array | slice, dtype: type | None = None) -> "Points":
        """Some of the samples."""
        scales = {k: own[rows] for k, own in self.scales.items()}
        return Points(np.asarray(self.values[rows], dtype), self.norms[rows], scales)


@kernel
def _polynomial(
    gram: Array,
    gamma: float,
    degree: int,
    left: Array,
    right: Array,
    out: Array,
    k: int,
) -> None:
    for i in range(len(gram)):
        row, products, slope = out[i, k], gram[i], left.dtype.type(gamma * left[i])
        for j in range(len(row)):
            row[j] = (slope * products[j] + left[i]) * right[j]
        for _ in range(degree - 1):
            for j in range(len(row)):
                row[j] *= (slope * products[j] + left[i]) * right[j]


@kernel
def _log_gaussian(
    gram: Array, gamma: float, left: Array, right: Array, out: Array, k: int
) -> None:
    slope = left.dtype.type(2 * gamma)
    for i in range(len(gram)):
        row, products = out[i, k], gram[i]
        for j in range(len(row)):
            row[j] = slope * products[j] - (left[i] + right[j])


@kernel
def _standardise(
    values: Array, mean: Array, inverse_scale: Array, out: Array, norms: Array
) -> None:
    for i in range(len(values)):
        squares, observed = 0.0, 0
        for j in range(values.shape[1]):
            x = (values[i, j] - mean[j]) * inverse_scale[j]
            observed += not np.isnan(x)
            out[i, j] = 0.0 if np.isnan(x) else x
            squares += np.float64(out[i, j]) * out[i, j]
        norms[i] = squares if observed else np.inf


@dataclass(frozen=True)
class View:
    """How some columns are standardised, and the kernels made from them."""

    columns: Array
    mean: Array
    inverse_scale: Array
    kernels: Sequence[Kernel]
    gamma: float
    degree: int

    @classmethod
    def fit(
        cls,
        values: Array,
        columns: Array,
        weights: Array,
        kernels: Sequence[Kernel],
        degree: int,
        owners: Array,
    ) -> Self:
        """Learn the scales. Gaps take the mean, and constant columns count for nothing.

        Columns with one owner, the levels of a nominal feature, share a variance of 1.
        """
        block = _block(values, columns)
        moments = Moments.of(block, weights)
        shared = np.unique(owners[columns], return_inverse=True)[1]
        variance = np.bincount(shared, divide(moments.squares, moments.count, 0.0))[
            shared
        ]
        inverse_scale = divide(np.ones(1), np.sqrt(variance), 0.0)
        lengths, present = (
            moments.squares @ inverse_scale**2,
            moments.count.max(initial=0),
        )
        if present < weights.sum():
            present = weights[~np.isnan(block).all(axis=1)].sum()
        # One over the mean squared length, as SVC's gamma="scale" is.
        gamma = float(present / lengths) if lengths else 1.0
        return cls(
            columns, moments.observed_mean, inverse_scale, kernels, gamma, degree
        )

    def embed(self, values: Array, dtype: type) -> Points:
        """Standardise this view's columns of a table."""
        block = np.require(_block(values, self.columns), np.float64, ["C", "W"])
        points = Points(np.empty(block.shape, dtype), np.empty(len(block)), {})
        _standardise(block, self.mean, self.inverse_scale, points.values, points.norms)
        for k, function in enumerate(self.kernels):
            if callable(function):
                points.scales[k] = inverse_lengths(
                    function, points.values, points.present
                )
        return points

    def fill(
        self, gram: Array, rows: Points, columns: Points, out: Array, first: int
    ) -> None:
        """Write the kernels to `out[:, first:]`, given the points' inner products.

        Each has a diagonal of 1, and is 0 for samples that lack the view.
        """
        left, right = rows.norms, columns.norms
        for k, name in enumerate(self.kernels, first):
            if callable(name):
                scales = rows.scales[k - first], columns.scales[k - first]
                out[:, k] = normalised(name, rows.values, columns.values, *scales)
            elif name == "rbf":
                a, b = ((self.gamma * x).astype(out.dtype) for x in (left, right))
                _log_gaussian(gram, self.gamma, a, b, out, k)
                np.exp(out[:, k], out=out[:, k])
            else:
                gamma, degree = (
                    (1.0, 1) if name == "linear" else (self.gamma, self.degree)
                )
                a, b = (
                    (1 / np.sqrt(gamma * x + 1)).astype(out.dtype)
                    for x in (left, right)
                )
                _polynomial(gram, gamma, degree, a, b, out, k)


def _block(values: Array, columns: Array) -> Array:
    contiguous = len(columns) and (np.diff(columns) == 1).all()
    return values[:, columns[0] : columns[-1] + 1] if contiguous else values[:, columns]


def kernel_spans(views: Sequence[View]) -> Iterator[slice]:
    """Each view's positions in the list of all kernels."""
    first = 0
    for view in views:
        yield slice(first, first := first + len(view.kernels))


class TrainingKernels:
    """All kernels among the training samples, served in blocks.

    The Gram matrices are kept if they fit in `budget` bytes, and otherwise computed
    block by block.
    """

    def __init__(
        self, views: Sequence[View], points: Sequence[Points], budget: float
    ) -> None:
        self.views, self.points = views, points
        self.n_kernels = sum(len(view.kernels) for view in views)
        self.dtype = points[0].values.dtype
        n = len(points[0].norms)
        self.grams = None
        if len(views) * n * n * self.dtype.itemsize <= budget:
            self.grams = [p.values @ p.values.T for p in points]

    def with_gamma(self, gamma: float | str) -> "TrainingKernels":
        """The same Gram matrices under another gamma; "scale" keeps each view's own."""
        other = copy.copy(self)
        if not isinstance(gamma, str):
            other.views = [replace(view, gamma=float(gamma)) for view in self.views]
        return other

    def among(self, samples: Array) -> Fill:
        """Serves rows among some samples, with no products against the others."""
        if self.grams or len(samples) == len(self.points[0].norms):
            return partial(self.fill, samples)
        own = TrainingKernels(self.views, [p.take(samples) for p in self.points], 0)
        return partial(own.fill, np.arange(len(samples)))

    def fill(self, samples: Array, rows: Array, out: Array) -> None:
        """Write `samples[rows]` against `samples` (ascending) as [row, kernel, sample]."""
        rows, everyone = samples[rows], len(samples) == len(self.points[0].norms)
        for v, span in enumerate(kernel_spans(self.views)):
            points = self.points[v]
            gram = (
                self.grams[v][rows]
                if self.grams
                else points.values[rows] @ points.values.T
            )
            gram = gram if everyone else gram.take(samples, axis=1)
            if not points.scales:
                # Only the user's kernels read the values, so they need no copying.
                points = replace(points, values=points.values[:, :0])
            columns = points if everyone else points.take(samples)
            self.views[v].fill(gram, points.take(rows), columns, out, span.start)
