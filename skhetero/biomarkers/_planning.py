"""From labelled samples to groups of markers. Every inner fold does all of this anew."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._core.typing import Array
from .._stats.abundance import Evidence, strength
from ._distances import Clustering
from ._enrichment import enrichment
from ._genes import GeneIndex, Genes
from ._integration import Plan
from ._references import References, choose_references
from ._samples import Samples

Groups = Mapping[Hashable, Array]

_PRESENCE_PVALUE = 0.01
# A protein that one cohort lacks is a poor bet, but a very strong one may still win.
_LEAST_RELIABILITY = 0.25
_USUAL_PANEL = 30
_CLEAR_EXCESS = 2.0


def informative_presence(evidence: Evidence) -> Array:
    """Where gaps follow the class. Elsewhere they would bring in only the site."""
    return evidence.presence_pvalues <= _PRESENCE_PVALUE


@dataclass(frozen=True)
class Screen:
    """The tests of every column, and how far each can be relied on at a new site."""

    evidence: Evidence
    level_reliability: Array
    presence_merit: Array

    @classmethod
    def of(cls, samples: Samples) -> "Screen":
        """Test the samples."""
        evidence, shares = samples.compare(samples.values), samples.observed_shares()
        # Levels count by their worst cohort's completeness, presence by its cohorts.
        merit = strength(evidence.presence_pvalues) * (shares > 0).mean(axis=0)
        return cls(evidence, np.maximum(shares.min(axis=0), _LEAST_RELIABILITY), merit)

    def merit(self, columns: Array, level_pvalues: Array | None = None) -> Array:
        """The columns' worth as markers, optionally by other tests of their levels."""
        if level_pvalues is None:
            level_pvalues = self.evidence.level_pvalues[columns]
        level = strength(level_pvalues) * self.level_reliability[columns]
        return np.maximum(level, self.presence_merit[columns])

    def ranked(self, columns: Array, level_pvalues: Array | None = None) -> Array:
        """The columns, best first."""
        return columns[np.argsort(-self.merit(columns, level_pvalues), kind="stable")]


def _higher_criticism(pvalues: Array) -> tuple[int, float]:
    """The count in the top tenth at which p-values most exceed chance, and its z.

    In a few dozen samples many weak markers may classify well, though none is significant.
    """
    ordered = np.sort(pvalues[~np.isnan(pvalues)])
    shares = np.arange(1, len(ordered) // 10 + 1) / max(len(ordered), 1)
    excess = (shares - ordered[: len(shares)]) / np.sqrt(shares * (1 - shares))
    if not len(excess):
        return 0, 0.0
    return int(excess.argmax()) + 1, excess.max() * np.sqrt(len(ordered))


def _within(groups: Groups, limit: int | None) -> Groups:
    """At most `limit` distinct columns: each group's best, then each one's second."""
    turns = [j for turn in zip_longest(*groups.values()) for j in turn if j is not None]
    kept = list(dict.fromkeys(turns))[:limit]
    cut = {name: own[np.isin(own, kept)] for name, own in groups.items()}
    return {name: own for name, own in cut.items() if len(own)}


@dataclass(frozen=True)
class Planner:
    """`ISICClassifier`'s settings. `terms` asks for the enriched ones among them."""

    clustering: Clustering
    genes: Genes
    index: GeneIndex
    expert_groups: Groups | None
    terms: Mapping[str, list[str]] | None
    alpha: float
    top_k: int | None
    max_features: int | None

    def altered(self, screen: Screen, at_least: int = 0) -> Array:
        """The significant columns, best first, and others if the evidence is spread thin."""
        significant = np.nan_to_num(screen.evidence.qvalues, nan=1.0) <= self.alpha
        order = screen.ranked(np.arange(len(significant)))
        order = order[np.argsort(~significant[order], kind="stable")]
        if self.expert_groups is None:
            count, excess = _higher_criticism(screen.evidence.pvalues[~significant])
            more = excess > _CLEAR_EXCESS or not significant.any()
            promising = int(significant.sum() + count * more)
            at_least = max(at_least, promising, self.clustering.n_clusters)
        return order[: max(significant.sum(), at_least)]

    def references(
        self, samples: Samples, screen: Screen, altered: Array, count: int
    ) -> Array:
        """References for the leading markers, the best of which are never spent as one."""
        size = self.max_features or _USUAL_PANEL
        markers, barred = altered[: 2 * size], altered[:size]
        if self.expert_groups is not None:
            barred = np.unique(np.concatenate(list(self.expert_groups.values())))
            markers = screen.ranked(barred)[: 2 * size]
        return choose_references(samples, markers, barred, count)

    def plan(
        self, samples: Samples, screen: Screen, altered: Array, references: Array
    ) -> Plan:
        """Rank the altered columns relative to the references, and group them."""
        adjust = References.fit(samples, references).adjust
        limit = self.max_features and self.max_features - len(references)

        def ranked(columns: Array) -> Array:
            columns = columns[~np.isin(columns, references)]
            tests = samples.compare(adjust(samples, columns), presence=False)
            return screen.ranked(columns, tests.level_pvalues)

        groups, tree = {}, None
        for name, members in self._named_groups(altered).items():
            order = ranked(members)
            own = order[np.isin(order, altered)]
            groups[name] = order if self.top_k else own if len(own) else order[:1]
        if not any(map(len, groups.values())):
            leaves = ranked(altered)
            leaves = leaves if len(leaves) else ranked(np.arange(len(self.genes)))[:1]
            leaves = leaves if self.top_k else leaves[:limit]
            distances = self._distances(samples, adjust(samples, leaves), leaves)
            linkage, labels = self.clustering.cut(distances)
            groups = {f"cluster{k}": leaves[labels == k] for k in np.unique(labels)}
            tree = linkage, leaves, labels
        evidence = screen.evidence
        by_presence = informative_presence(evidence) | (
            strength(evidence.presence_pvalues) > strength(evidence.level_pvalues)
        )
        tops = {name: own[: self.top_k] for name, own in groups.items()}
        return Plan(_within(tops, limit), references, by_presence, tree)

    def _distances(self, samples: Samples, values: Array, columns: Array) -> Array:
        genes = [self.genes[j] for j in columns]
        return self.clustering.distances(samples.without_cohorts(values), genes)

    def _named_groups(self, altered: Array) -> dict[Hashable, Array]:
        """The expert's groups, or the most enriched terms that repeat no earlier one."""
        if self.terms is None:
            return dict(self.expert_groups or {})
        groups: dict[Hashable, Array] = {}
        covered = np.zeros(len(self.genes), bool)
        table = enrichment(altered, self.genes, self.terms)
        for term, genes in table.loc[table["overlap"] > 0, "genes"].items():
            members = np.intersect1d(self.index.find(genes), altered)
            if len(members) and covered[members].mean() <= 0.5:
                groups[term], covered[members] = members, True
            if len(groups) == self.clustering.n_clusters:
                break
        return groups

    def match(self, fold: Plan, final: Plan, train: Samples) -> tuple[Array, Array]:
        """Pair a fold's groups with the final ones: positions in each.

        Pairs are one to one, so a fold cannot offer its luckiest group twice.
        """
        if self.expert_groups is not None:
            same = [[a == b for b in final.groups] for a in fold.groups]
            own_places, final_places = np.array(same).nonzero()
            return own_places, final_places
        own, others = list(fold.groups.values()), list(final.groups.values())
        columns = np.unique(np.concatenate(own + others))
        values = References.fit(train, fold.references).adjust(train, columns)
        distances = self._distances(train, values, columns)
        blocks = [
            [np.ix_(columns.searchsorted(a), columns.searchsorted(b)) for b in others]
            for a in own
        ]
        return linear_sum_assignment(
            [[distances[b].mean() for b in row] for row in blocks]
        )
