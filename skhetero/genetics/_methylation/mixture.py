"""Low, medium and high methylation."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning

from ..._core.checks import check_memory, check_number, examples, warn
from ..._core.estimator import TableTransformer, learns
from ..._core.missing import column_blocks
from ..._core.parallel import slices
from ..._core.typing import Array, TableLike, TableOf, TableT
from .em import N_BINS, count_values, fit_mixture

STATES = ("low", "medium", "high")
_CACHED_VALUES = 2**15


def _beta_blocks(frame: pd.DataFrame) -> Iterator[tuple[slice, Array]]:
    """Blocks of columns, refused unless they hold beta values."""
    for part, values in column_blocks(frame):
        low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
        if low < 0 or high > 1:
            value = low if low < 0 else high
            column = np.flatnonzero((values == value).any(axis=0))[:1]
            raise ValueError(
                f"Column {examples(frame.columns[part][column])} holds {value!s}, but "
                "beta values lie from 0 to 1. Convert M-values by 1 / (1 + 2.0**-X), "
                "divide percentages by 100, clip what a correction pushed just "
                "outside, and drop columns that are not probes."
            )
        yield part, values


def _small_blocks(frame: pd.DataFrame) -> Iterator[tuple[slice, Array]]:
    """Blocks whose three densities stay in the processor's cache."""
    for part, values in _beta_blocks(frame):
        for s in slices(values.shape[1], _CACHED_VALUES // len(values)):
            yield slice(part.start + s.start, part.start + s.stop), values[:, s]


def _warn_of_coarse_values(counts: Array, resolution: float) -> None:
    """Say when the values piled at 0 and 1 would decide the states."""
    n_ends, inner = counts[N_BINS:].sum(), np.flatnonzero(counts[:N_BINS])
    share = n_ends / counts.sum()
    nearest = np.minimum(inner, N_BINS - inner).min(initial=N_BINS) / N_BINS
    if n_ends >= 100 and share > (0.05 if nearest > 5 * resolution else 0.25):
        warn(
            f"{share:.0%} of the values lie within {resolution:.2g} of 0 or 1, so the "
            "states may describe that pile rather than methylation. For read "
            "fractions, set resolution to 0.5 / depth, and sites of under 20 reads to NaN."
        )


class BetaMixture(DensityMixin, TableTransformer):
    """Low, medium and high methylation, as a mixture of three beta distributions.

    One mixture describes all values of the table, so a state means the same at every
    probe and in every sample. Gaps are left out of the fit, and stay gaps. Cohorts
    and probe chemistries are pooled: fit a mixture to each if their peaks differ.

    Parameters
    ----------
    output : {"state", "posterior"}, default="state"
        What `transform` gives for each probe: 0, 1 or 2 for low, medium or high, or
        the three probabilities, as `<probe>_low`, `<probe>_medium`, `<probe>_high`.
    resolution : float, default=0.001
        A value this close to 0 or 1 says only that it lies in that end of the scale,
        which makes exact zeros and ones safe. For sequencing, use about half of one
        over the depth.
    max_iter : int, default=1000
        The most rounds, each of three EM steps.
    tol : float, default=1e-10
        Stop when a round gains less log likelihood than this for each value.
    min_coverage : float, default=0.5
        The least share of the probes that a later table must have.

    Attributes
    ----------
    states_ : DataFrame
        For low, medium and high: `weight`, the shapes `a` and `b`, and the `mean`.
    thresholds_ : ndarray of shape (2,)
        Values up to the first are low, and those above the second are high.
    histogram_ : Series
        The count of training values in each of 64 intervals.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import numpy as np
    >>> from skhetero import BetaMixture
    >>> rng = np.random.default_rng(0)
    >>> X = rng.beta([2, 10, 20], [20, 10, 2], size=(2000, 3))
    >>> mixture = BetaMixture().fit(X)
    >>> mixture.states_["mean"].round(1).tolist()
    [0.1, 0.5, 0.9]
    >>> mixture.transform([[0.0, np.nan, 1.0], [0.45, 0.8, 0.2]])
    array([[ 0., nan,  2.],
           [ 1.,  2.,  0.]])
    """

    # Anything but beta values is refused.
    _minds_scale_of = "none"

    def __init__(
        self,
        *,
        output: Literal["state", "posterior"] = "state",
        resolution: float = 0.001,
        max_iter: int = 1000,
        tol: float = 1e-10,
        min_coverage: float = 0.5,
    ) -> None:
        self.output = output
        self.resolution = resolution
        self.max_iter = max_iter
        self.tol = tol
        self.min_coverage = min_coverage

    @learns
    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Fit the mixture to every observed value.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_probes)
            Beta values, from 0 to 1.
        y : ignored

        Returns
        -------
        self : BetaMixture
        """
        check_number("resolution", self.resolution, 1e-4, 0.2)
        check_number("max_iter", self.max_iter, 1, integer=True)
        check_number("tol", self.tol, 0, strict=True)
        counts = np.zeros(N_BINS + 2, np.int64)
        for _, values in _beta_blocks(self._read_training(X).features):
            count_values(values.ravel("K"), self.resolution, counts)
        if not counts.any():
            raise ValueError("Every value in X is missing.")
        _warn_of_coarse_values(counts, self.resolution)
        mixture, self.n_iter_, converged = fit_mixture(
            counts, self.resolution, self.max_iter, self.tol
        )
        if not converged:
            warn(
                f"BetaMixture did not converge in {self.max_iter} rounds. Raise "
                "max_iter or tol.",
                ConvergenceWarning,
            )
        means = mixture.means[mixture.weights > 0.01]
        if not means[0] < 0.5 < means[-1]:
            warn(
                f"The states' means, {means.round(2).tolist()}, all lie on one "
                "side of 0.5, so the states are only relative. Fit on probes of "
                "every kind, and select afterwards."
            )
        self._mixture, self._surest = mixture, mixture.surest_values()
        self.thresholds_ = mixture.thresholds()
        self.states_ = pd.DataFrame(
            np.column_stack([mixture.weights, mixture.shapes, mixture.means]),
            pd.Index(STATES, name="state"),
            ["weight", "a", "b", "mean"],
        )
        coarse = counts[:N_BINS].reshape(64, -1).sum(axis=1)
        coarse[[0, -1]] += counts[N_BINS:]
        self.histogram_ = pd.Series(
            coarse, pd.interval_range(0.0, 1.0, 64, closed="left"), name="count"
        )
        self._gives_states = self.output == "state"
        self._names_out = (
            self._features
            if self._gives_states
            else pd.Index([f"{p}_{s}" for p in self._features.tolist() for s in STATES])
        )
        return self

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Give each value's state, or its three posterior probabilities.

        States never fall as a value rises. Beyond the value at which low (or high)
        is most probable, the posteriors stay as they are there.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_probes)

        Returns
        -------
        X_new : DataFrame or ndarray of shape (n_samples, n_probes or 3 * n_probes)
            NaN where `X` is missing; float32 if `X` is.
        """
        frame = self._read(X).features
        dtype = np.dtype("f4" if (frame.dtypes == np.float32).all() else "f8")
        shape = len(frame), len(self._names_out)
        check_memory(
            shape[0] * shape[1] * dtype.itemsize,
            "The result",
            "Transform fewer samples at a time.",
        )
        result = np.empty(shape, dtype, order="F")
        for part, values in _small_blocks(frame):
            if self._gives_states:
                above = [(values > cut).view(np.uint8) for cut in self.thresholds_]
                # Zero times the values carries their gaps over.
                result[:, part] = 0 * values + (above[0] + above[1])
            else:
                logs = self._mixture.log_joint(np.clip(values, *self._surest))
                odds = np.exp(logs - logs.max(axis=0))
                for state, chance in enumerate(odds / odds.sum(axis=0)):
                    result[:, state::3][:, part] = chance
        return self._output(result, X)

    def score_samples(self, X: TableLike) -> Array:
        """Give each sample's log likelihood, summed over its observed probes.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_probes)

        Returns
        -------
        log_likelihood : ndarray of shape (n_samples,)
        """
        frame = self._read(X).features
        total = np.zeros(len(frame))
        for _, values in _small_blocks(frame):
            logs = self._mixture.log_joint(values)
            top = logs.max(axis=0)
            total += np.nansum(top + np.log(np.exp(logs - top).sum(axis=0)), axis=1)
        return total

    def score(self, X: TableLike, y: Any = None) -> float:
        """Give the mean of `score_samples`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_probes)
        y : ignored

        Returns
        -------
        log_likelihood : float
        """
        return float(self.score_samples(X).mean())
