"""Four searches through subsets of SNPs. Each leaves what it scored in `Fitness`."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from ..._core.checks import check_memory
from ..._core.parallel import map_chunks
from ..._core.typing import Array
from .._strata import balanced_weights
from .fitness import Fitness, Subset
from .kernels import CASES, CONTROLS, MULTIPLIER, solve

_KEPT_PAIRS = 1000
_DROPPED_SHARE = 0.05
_MUTATION_RATE = 0.25


def _additions(subset: Subset, snps: Array) -> list[Subset]:
    return [(*subset, snp) for snp in snps.tolist() if snp not in subset]


def _removals(subset: Subset) -> list[Subset]:
    return [subset[:k] + subset[k + 1 :] for k in range(len(subset))]


def add_recursively(
    fitness: Fitness, snps: Array, max_order: int, progress: str | None
) -> None:
    """Grow the best pair. The best single SNP would not lead to pure epistasis."""
    fitness.rank(_additions((), snps))
    if max_order < 2:
        return
    pairs = snps[np.column_stack(np.triu_indices(len(snps), 1))]
    scores = fitness.score(pairs, progress)
    kept = np.argsort(-scores, kind="stable")[:_KEPT_PAIRS]
    best = list(map(tuple, pairs[kept].tolist()))
    fitness.scores.update(zip(best, scores[kept], strict=True))
    while len(best[0]) < max_order:
        best = fitness.rank(_additions(best[0], snps))


def _margin_losses(fitness: Fitness, genotypes: Array, distances: Array) -> Array:
    """How much of the squared weight vector rests on each row of `genotypes`.

    Removing a SNP rescales the kernel of the samples that differ at it. A SNP at which
    many samples differ carries weight by overfitting alone, so the loss is taken per
    pair that differs.
    """
    study, n = fitness.study, len(distances)
    gram, state = fitness.similarity(len(genotypes))[distances], np.empty((4, n))
    losses = np.zeros(len(genotypes))
    for target in study.targets:
        balanced = balanced_weights(study.labels == target, np.ones(n), study.cohorts)
        weights = fitness.C * n * balanced
        state[CASES], state[CONTROLS] = weights.clip(0), (-weights).clip(0)
        fitness.converged &= solve(gram, state, n)
        pull = state[MULTIPLIER] @ gram
        for level in range(study.shares.shape[1]):
            own = (genotypes == level) * state[MULTIPLIER]
            losses += np.einsum("ij,ij->i", own, own @ gram - pull)
    return losses


def eliminate_recursively(
    fitness: Fitness, snps: Array, max_order: int, progress: str | None
) -> None:
    """Drop the SNPs that the margin needs least, then those that the fitness does."""
    study = fitness.study
    genotypes, n = study.copies[:, 0], len(study.labels)
    check_memory(
        20 * n**2 + 32 * n * len(snps),
        f"Elimination on {n:,} samples",
        "The other searches need no kernel of all samples; try search='rfa'.",
    )
    sizes = [len(snps)]
    while sizes[-1] > max_order:
        dropped = max(int(sizes[-1] * _DROPPED_SHARE), 1)
        sizes.append(max(sizes[-1] - dropped, max_order))
    distances = np.zeros((n, n), np.int32)
    for snp in snps:
        distances += genotypes[snp, :, None] != genotypes[snp]
    differing = 1 - (study.shares**2).sum(axis=1)
    for size in map_chunks(int, sizes[1:], progress=progress):
        losses = _margin_losses(fitness, genotypes[snps], distances)
        order = snps[np.argsort(-losses / differing[snps].clip(1e-12), kind="stable")]
        snps = np.sort(order[:size])
        for snp in order[size:]:
            distances -= genotypes[snp, :, None] != genotypes[snp]
    best = fitness.rank([snps])[0]
    while len(best) > 1:
        best = fitness.rank(_removals(best))[0]


def search_locally(
    fitness: Fitness, snps: Array, max_order: int, n_init: int, progress: str | None
) -> None:
    """From random subsets, add, drop or swap one SNP for as long as that helps."""
    for rng in map_chunks(fitness.study.rng, range(n_init), progress=progress):
        current = fitness.rank([rng.choice(snps, max_order, replace=False)])[0]
        while True:
            smaller = _removals(current)
            neighbours = [swap for rest in smaller for swap in _additions(rest, snps)]
            neighbours += smaller if len(current) > 1 else []
            neighbours += _additions(current, snps) if len(current) < max_order else []
            best = fitness.rank(neighbours)[0]
            if fitness.of(best) <= fitness.of(current):
                break
            current = best


def _children(
    population: list[Subset], snps: Array, max_order: int, rng: np.random.Generator
) -> Iterator[set[int]]:
    """Crosses of tournament winners, mutated. The population is fittest first."""
    while True:
        mother, father = rng.integers(len(population), size=(2, 2)).min(axis=1)
        inherited = rng.permutation(sorted({*population[mother], *population[father]}))
        child = rng.choice(snps, rng.integers(max_order) + 1)
        kept = (rng.random(len(child)) > _MUTATION_RATE).sum()
        yield {*inherited[:kept], *child[min(kept, len(inherited)) :]}


def evolve(
    fitness: Fitness,
    snps: Array,
    max_order: int,
    size: int,
    patience: int,
    progress: str | None,
) -> None:
    """Breed subsets until the fittest has stood for `patience` generations."""
    rng = fitness.study.rng(0)
    population = fitness.rank(
        rng.choice(snps, max_order, replace=False) for _ in range(size)
    )
    for era in count(1):
        title = progress and f"{progress}, leader {era}"
        leader = population[0]
        for _ in map_chunks(int, range(patience), progress=title):
            brood = islice(_children(population, snps, max_order, rng), size)
            population = fitness.rank([*population, *brood])[:size]
            if population[0] != leader:
                break
        else:
            return
