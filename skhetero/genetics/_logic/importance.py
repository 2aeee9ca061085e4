"""Logic models of bootstrap samples, and the out-of-bag importance of their rules."""

from dataclasses import dataclass

import numpy as np

from ..._core.typing import Array
from .._searching import Study
from .._strata import balanced_weights
from .rules import Rule, holds, snps_of
from .search import LogicModel, LogicSearch, LogicSettings, fit_coefficients

# The usual squared correlation at which one SNP stands in for another.
_PROXY = 0.8


@dataclass(frozen=True)
class Bag:
    """A model, and how often each sample was drawn for it."""

    model: LogicModel
    uses: Array


def fit_bag(study: Study, settings: LogicSettings, task: tuple[int, int]) -> Bag:
    """Anneal on one bootstrap sample, drawn within each class of each cohort."""
    rng, uses = study.rng(*task), np.zeros(len(study.labels), np.int32)
    strata = study.strata
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        np.add.at(uses, rng.choice(rows, len(rows)), 1)
    search = LogicSearch(study, settings, task[0], uses)
    return Bag(search.model(search.anneal(rng)[1]), uses)


def locus_frequency(bags: list[Bag], copies: Array) -> Array:
    """For each SNP in any model, the share of the models that use it or a proxy."""
    frequency = np.zeros(len(copies))
    snps = snps_of(rule for bag in bags for rule in bag.model.rules)
    if snps:
        used = np.array([np.isin(snps, snps_of(bag.model.rules)) for bag in bags])
        correlation = np.corrcoef(copies[snps].reshape(len(snps), -1))
        frequency[snps] = (used @ (np.atleast_2d(correlation) ** 2 >= _PROXY)).mean(0)
    return frequency


def _worth(bag: Bag, is_case: Array, cohorts: Array) -> Array:
    """What calling each sample a case adds to the out-of-bag balanced accuracy."""
    return balanced_weights(is_case, bag.uses == 0, cohorts) * (bag.uses == 0)


def single_tree_importance(
    bags: list[Bag], study: Study, is_case: Array
) -> dict[Rule, float]:
    """The mean accuracy of each bag's tree with a rule, less that without it."""
    copies, shape = study.copies, study.copies.shape[1:]
    gains = dict.fromkeys((rule for bag in bags for rule in bag.model.rules), 0.0)
    # A rule adds nothing to a tree that has it, so one sum serves all the additions.
    uncalled = np.zeros(shape)
    for bag in bags:
        rules, worth = bag.model.rules, _worth(bag, is_case, study.cohorts)
        met = np.array([holds([rule], copies, shape) for rule in rules], bool)
        n_met = met.sum(axis=0)
        uncalled += worth * (n_met == 0)
        for rule, own in zip(rules, met, strict=True):
            gains[rule] += (worth * (own & (n_met == 1))).sum()
    return {
        rule: (gain + uncalled[holds([rule], copies, shape)].sum())
        / (shape[0] * len(bags))
        for rule, gain in gains.items()
    }


def multiple_tree_importance(
    bags: list[Bag], study: Study, is_case: Array
) -> dict[Rule, float]:
    """The mean accuracy lost when a bag's model is refitted without a rule."""
    # Balanced accuracy calls a case above the prevalence. A model at it calls none.
    threshold = np.log(is_case.sum() / (~is_case).sum()) + 1e-3
    copies = study.copies
    gains: dict[Rule, float] = {}
    for bag in bags:
        worth = _worth(bag, is_case, study.cohorts)
        rules = bag.model.rules
        refits = (
            fit_coefficients(bag.model.without(rule), study, is_case, bag.uses)
            for rule in rules
        )
        whole, *without = (
            (model.log_odds(copies, copies.shape[1:]) > threshold).mean(axis=0) @ worth
            for model in (bag.model, *refits)
        )
        for rule, accuracy in zip(rules, without, strict=True):
            gains[rule] = gains.get(rule, 0.0) + (whole - accuracy) / len(bags)
    return gains
