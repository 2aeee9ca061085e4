"""MDR's search: scans of all samples and of folds, and their repeats under shuffling."""

from dataclasses import dataclass

import numpy as np

from .._core.folds import Folds
from .._core.parallel import map_chunks
from .._core.typing import Array
from ._genotypes import GAP
from ._mdr_cells import TOLERANCE, Rule, class_weights
from ._mdr_scan import Design, Genotypes, Scan


def look_up(leans: Array, codes: Array) -> Array:
    """Each sample's value in a grid of cells, and 0 where it lacks a genotype."""
    return np.where((codes == GAP).any(axis=1), 0, leans[tuple(codes.T)])


def is_partition(folds: Folds, n_samples: int) -> bool:
    """Whether every sample is held out once, and trained on in all other folds."""
    if len(folds) < 2:
        return False
    everyone = np.arange(n_samples)
    return np.array_equal(
        np.sort(np.concatenate([test for _, test in folds])), everyone
    ) and all(np.array_equal(np.sort(np.concatenate(f)), everyone) for f in folds)


@dataclass(frozen=True)
class Ranking:
    """The best combinations of one order, and any other that won a fold."""

    gains: Array
    combinations: Array
    consistency: Array
    # Of each fold's winner, on the samples that the fold held out.
    test_accuracy: float


class Search:
    """The samples and folds that all orders share."""

    def __init__(
        self,
        snps: Genotypes,
        strata: Array,
        folds: Folds,
        rule: Rule,
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self.snps, self.strata, self.folds, self.rule = snps, strata, folds, rule
        self.n_jobs, self.verbose = n_jobs, verbose
        self.shares_counts = is_partition(folds, len(strata))
        self.everyone = [np.arange(len(strata))]
        parts = [test for _, test in folds] if self.shares_counts else self.everyone
        self.design = Design(snps, strata, parts)
        self.sizes = self.design.sizes[0]

    def grid(self, design: Design, model: int, snps: Array) -> tuple[Array, Array]:
        """One combination's leans, and its counts by class, with an axis for each SNP."""
        counts = design.tables(snps[None])[model]
        leans = self.rule.leans(counts, design.sizes[model], len(snps))
        n_levels = self.snps.n_levels[snps]
        shape, used = [n_levels.max()] * len(snps), tuple(map(slice, n_levels))
        by_class = counts.sum(axis=0).reshape(2, *shape)
        return leans.reshape(shape)[used], by_class[:, *used]

    def rank(self, order: int, n_best: int) -> Ranking:
        title = f"order {order}" if self.verbose else None
        leaders = Scan(self.design, self.rule, order, n_best).run(self.n_jobs, title)
        gains, combinations = leaders[0]
        if not self.folds:
            return Ranking(gains, combinations, np.zeros(len(gains), int), np.nan)
        winners, calls = [], []
        for fold, (train, test) in enumerate(self.folds, 1):
            if self.shares_counts:
                design, model, found = self.design, fold, leaders[fold]
            else:
                design, model = Design(self.snps, self.strata, [train]), 0
                found = Scan(design, self.rule, order, 1).run(self.n_jobs, title)[0]
            snps = found[1][0]
            leans, _ = self.grid(design, model, snps)
            winners.append(tuple(snps))
            calls.append(np.sign(look_up(leans, self.snps.codes[snps][:, test].T)))
        listed = list(map(tuple, combinations))
        if others := sorted(set(winners) - set(listed)):
            counts = self.design.tables(np.array(others))[0]
            theirs = self.rule.gains(counts, self.sizes, order)
            gains = np.append(gains, -np.sort(-theirs))
            listed += [others[k] for k in np.argsort(-theirs, kind="stable")]
        consistency = np.array([winners.count(snps) for snps in listed])
        accuracy = self._test_accuracy(np.concatenate(calls))
        return Ranking(gains, np.array(listed), consistency, accuracy)

    def _test_accuracy(self, calls: Array) -> float:
        """The balanced accuracy of held-out calls. No call is half right."""
        strata = self.strata[np.concatenate([test for _, test in self.folds])]
        weights = class_weights(self.sizes).ravel()[strata]
        totals = np.bincount(strata % 2, weights, 2)
        if not totals.all():
            return np.nan
        controls, cases = np.bincount(strata % 2, weights * calls, 2) / totals
        return float(0.5 + (cases - controls) / 4)

    def choose(self, rankings: list[Ranking]) -> int:
        """The lowest order that predicts within a standard error of the best."""
        accuracies = np.nan_to_num([own.test_accuracy for own in rankings])
        error = np.sqrt((class_weights(self.sizes) ** 2 * self.sizes).sum()) / 4
        return int(np.argmax(accuracies >= accuracies.max() - error))

    def null_gains(self, orders: list[int], n_permutations: int, seed: int) -> Array:
        """The best gain of each order, with labels shuffled within each cohort."""
        snps, strata, rule, everyone = self.snps, self.strata, self.rule, self.everyone
        by_cohort = np.argsort(strata // 2, kind="stable")
        # Long scans are divided, so that Ctrl-C need not wait for one to end.
        is_long = len(Scan(self.design, rule, orders[-1], 1).starts) > 32
        inner, outer = (self.n_jobs, None) if is_long else (None, self.n_jobs)

        def best_gains(permutation: int) -> list[float]:
            keys = np.random.default_rng([seed, permutation]).random(len(strata))
            shuffled = np.empty_like(strata)
            shuffled[by_cohort] = strata[np.argsort(strata // 2 + keys)]
            design = Design(snps, shuffled, everyone)
            return [Scan(design, rule, k, 1).run(inner)[0][0][0] for k in orders]

        title = "permutations" if self.verbose else None
        tasks = range(n_permutations)
        return np.array([*map_chunks(best_gains, tasks, n_jobs=outer, progress=title)])


def adjusted_pvalues(rankings: list[Ranking], null_gains: Array) -> list[Array]:
    """The chance that any combination of any order does as well as each listed one.

    Higher orders gain more by chance, so each is standardised first. The observed best
    joins the shuffled ones in that, which keeps them exchangeable.
    """
    bests = np.vstack([[own.gains[0] for own in rankings], null_gains])
    centres, spreads = (
        bests.mean(axis=0),
        np.maximum(bests.std(axis=0), 1e3 * TOLERANCE),
    )
    extremes = np.sort(((null_gains - centres) / spreads).max(axis=1))
    pvalues = []
    for own, centre, spread in zip(rankings, centres, spreads, strict=True):
        below = np.searchsorted(extremes, (own.gains - TOLERANCE - centre) / spread)
        pvalues.append((len(bests) - below) / len(bests))
    return pvalues
