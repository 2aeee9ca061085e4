"""MDR's search: scans of all samples and of folds, and their repeats under shuffling."""

from dataclasses import dataclass

import numpy as np

from ..._core.folds import Folds
from ..._core.parallel import map_chunks
from ..._core.typing import Array
from .._genotypes import GAP
from .cells import TOLERANCE, Rule, class_weights
from .scan import CombinationScan, Design, Genotypes

_GINI = Rule("classic", "gini", 1.0)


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
class BestCombinations:
    """The best combinations of one order, and any other that won a fold."""

    gains: Array
    combinations: Array
    consistency: Array
    # Of each fold's winner, on the samples that the fold held out.
    test_accuracy: float


class MDRSearch:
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

    def rank(self, order: int, n_best: int) -> BestCombinations:
        title = f"order {order}" if self.verbose else None
        leaders = CombinationScan(self.design, self.rule, order, n_best).run(
            self.n_jobs, title
        )
        gains, combinations = leaders[0]
        if not self.folds:
            return BestCombinations(
                gains, combinations, np.zeros(len(gains), int), np.nan
            )
        winners, calls = [], []
        for fold, (train, test) in enumerate(self.folds, 1):
            if self.shares_counts:
                design, model, found = self.design, fold, leaders[fold]
            else:
                design, model = Design(self.snps, self.strata, [train]), 0
                found = CombinationScan(design, self.rule, order, 1).run(
                    self.n_jobs, title
                )[0]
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
        return BestCombinations(gains, np.array(listed), consistency, accuracy)

    def _test_accuracy(self, calls: Array) -> float:
        """The balanced accuracy of held-out calls. No call is half right."""
        strata = self.strata[np.concatenate([test for _, test in self.folds])]
        weights = class_weights(self.sizes).ravel()[strata]
        totals = np.bincount(strata % 2, weights, 2)
        if not totals.all():
            return np.nan
        controls, cases = np.bincount(strata % 2, weights * calls, 2) / totals
        return float(0.5 + (cases - controls) / 4)

    def choose(self, rankings: list[BestCombinations]) -> int:
        """The lowest order that predicts within a standard error of the best."""
        accuracies = np.nan_to_num([own.test_accuracy for own in rankings])
        error = np.sqrt((class_weights(self.sizes) ** 2 * self.sizes).sum()) / 4
        return int(np.argmax(accuracies >= accuracies.max() - error))

    def _statistic(self, design: Design, gain: float, snps: Array) -> float:
        """A winner's gain, with ties broken by the Gini criterion.

        Accuracy moves in steps, and ties with shuffled data would inflate p-values.
        """
        counts = design.tables(snps[None])[0]
        return gain + 1e-6 * _GINI.gains(counts, self.sizes, len(snps))[0]

    def _shuffled(self, orders: list[int], n_permutations: int, seed: int) -> Array:
        """The statistic of each order, with labels shuffled within each cohort."""
        strata, rule = self.strata, self.rule
        by_cohort = np.argsort(strata // 2, kind="stable")
        # Long scans are divided, so that Ctrl-C need not wait for one to end.
        is_long = len(CombinationScan(self.design, rule, orders[-1], 1).starts) > 32
        inner, outer = (self.n_jobs, None) if is_long else (None, self.n_jobs)

        def repeat(permutation: int) -> list[float]:
            keys = np.random.default_rng([seed, permutation]).random(len(strata))
            shuffled = np.empty_like(strata)
            shuffled[by_cohort] = strata[np.argsort(strata // 2 + keys)]
            design = Design(self.snps, shuffled, self.everyone)
            found = [
                CombinationScan(design, rule, order, 1).run(inner)[0]
                for order in orders
            ]
            return [self._statistic(design, gains[0], snps[0]) for gains, snps in found]

        title = "permutations" if self.verbose else None
        tasks = range(n_permutations)
        return np.array([*map_chunks(repeat, tasks, n_jobs=outer, progress=title)])

    def pvalues(
        self, rankings: list[BestCombinations], n_permutations: int, seed: int
    ) -> list[Array]:
        """The chance that any combination of any order does as well as each listed one.

        Higher orders gain more by chance, so each is standardised first. The observed
        best joins the shuffled ones in that, which keeps them exchangeable.
        """
        orders = [own.combinations.shape[1] for own in rankings]
        null = self._shuffled(orders, n_permutations, seed)
        observed = [
            self._statistic(self.design, own.gains[0], own.combinations[0])
            for own in rankings
        ]
        bests = np.vstack([observed, null])
        centres, spreads = bests.mean(axis=0), np.maximum(bests.std(axis=0), 1e-9)
        extremes = np.sort(((null - centres) / spreads).max(axis=1))
        pvalues = []
        for k, own in enumerate(rankings):
            statistics = np.append(observed[k], own.gains[1:]) - TOLERANCE
            below = np.searchsorted(extremes, (statistics - centres[k]) / spreads[k])
            pvalues.append((len(bests) - below) / len(bests))
        return pvalues
