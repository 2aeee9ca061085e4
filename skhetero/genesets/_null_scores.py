"""Enrichment scores of random gene sets: the bulk by sampling, the tail by splitting.

Splitting (Korotkevich et al. 2021) keeps a population of sets that are uniform among
those whose sum passes a level. Raising the level to their median halves the
probability, so a p-value of 2**-m costs m rounds.
"""

import numpy as np

from .._core.jit import kernel, subroutine
from .._core.typing import Array
from ._running_sum import TOLERANCE, extremes, signed

POPULATION = 100
_MOVES_PER_COPY = 3
# Copies part more slowly far in the tail, so each this many decades add a move.
_DECADES_PER_MOVE = 3
# Multiplying a power of two by a de Bruijn sequence gives each its own top six bits.
_DE_BRUIJN = 0x03F79D71B4CB0A89
_BIT_NUMBER = np.argsort([((_DE_BRUIJN << bit) % 2**64) >> 58 for bit in range(64)])


@subroutine
def _below(state: Array, limit: int) -> int:
    """A random integer under `limit`, by SplitMix64: numba's own is far slower."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(z >> np.uint64(11)) * 2.0**-53 * limit)


@subroutine
def _has(bits: Array, gene: int) -> bool:
    return bits[np.uint64(gene >> 6)] >> (gene & 63) & 1 == 1


@subroutine
def _flip(bits: Array, gene: int) -> None:
    bits[np.uint64(gene >> 6)] ^= 1 << (gene & 63)


@subroutine
def _drain(bits: Array, members: Array) -> None:
    """List the genes in `bits` in order, and clear them."""
    count = 0
    for i in range(len(bits)):
        word, bits[i] = bits[i], 0
        while word:
            key = np.uint64(word & -word) * np.uint64(_DE_BRUIJN) >> np.uint64(58)
            members[np.uint64(count)] = 64 * i + _BIT_NUMBER[key]
            word &= word - 1
            count += 1


@subroutine
def _draw_new(bits: Array, n: int, state: Array) -> int:
    gene = _below(state, n)
    while _has(bits, gene):
        gene = _below(state, n)
    _flip(bits, gene)
    return gene


@kernel
def random_scores(weights: Array, sizes: Array, count: int, state: Array) -> Array:
    """Scores as [size, draw]. One growing set serves all the `sizes`, which ascend."""
    scores = np.empty((len(sizes), count))
    members = np.empty(sizes[-1], np.int64)
    for draw in range(count):
        bits, filled = np.zeros(len(weights) // 64 + 1, np.int64), 0
        for s in range(len(sizes)):
            while filled < sizes[s]:
                gene, i = _draw_new(bits, len(weights), state), filled
                while i and members[np.uint64(i - 1)] > gene:
                    members[np.uint64(i)] = members[np.uint64(i - 1)]
                    i -= 1
                members[i] = gene
                filled += 1
            high, low = extremes(members[:filled], weights)
            scores[s, draw] = signed(high, low)
    return scores


@subroutine
def _above(members: Array, weights: Array, level: float, pick: int) -> int:
    """How many positions have a sum above `level`; with `pick` >= 0, that one of them."""
    n, k, total = len(weights), len(members), 0.0
    for i in range(k):
        total += weights[np.uint64(members[i])]
    passed, count, per_weight = 0.0, 0, (n - k) / total
    for i in range(k):
        passed += weights[np.uint64(members[i])]
        slack = passed * per_weight - level * (n - k) - (members[i] - i)
        if slack > 0:
            run = min(int(slack) + 1, (members[i + 1] if i + 1 < k else n) - members[i])
            if count <= pick < count + run:
                return members[i] + pick - count
            count += run
    return count


@subroutine
def _swap_genes(
    members: Array, bits: Array, weights: Array, level: float, cut: int, state: Array
) -> None:
    """Swap genes at random while the sum at `cut` stays above `level`."""
    n, k = len(weights), len(members)
    top, rest, hits = 0.0, 0.0, 0
    for gene in members:
        _flip(bits, gene)
        top += weights[np.uint64(gene)] * (gene <= cut)
        rest += weights[np.uint64(gene)] * (gene > cut)
        hits += gene <= cut
    for _ in range(16 + k // 3):
        draw = _below(state, 2 * k)
        i = np.uint64(draw >> 1)
        old, first, end = members[i], 0, n
        # Far in the tail, few swaps succeed but those on one side of the cut.
        if draw & 1:
            first, end = (0, cut + 1) if old <= cut else (cut + 1, n)
        new = first + _below(state, end - first)
        lost, gained = weights[np.uint64(old)], weights[np.uint64(new)]
        new_top = top - lost * (old <= cut) + gained * (new <= cut)
        new_rest = rest - lost * (old > cut) + gained * (new > cut)
        new_hits = hits - (old <= cut) + (new <= cut)
        needed = level * (n - k) + cut + 1 - new_hits
        if new_top * (n - k) > needed * (new_top + new_rest) and not _has(bits, new):
            _flip(bits, old)
            _flip(bits, new)
            members[i], top, rest, hits = new, new_top, new_rest, new_hits
    _drain(bits, members)


@subroutine
def _move(
    members: Array, bits: Array, weights: Array, level: float, moves: int, state: Array
) -> None:
    """Metropolis steps that keep a set uniform among those that pass `level`.

    Checking one position costs O(1) a swap, where the whole sum costs O(size). The
    position is drawn among those above the level, which favours sets that have many;
    accepting by the ratio of their counts removes that.
    """
    count, proposal = _above(members, weights, level, -1), members.copy()
    for _ in range(moves):
        cut = _above(members, weights, level, _below(state, count))
        _swap_genes(proposal, bits, weights, level, cut, state)
        new_count = _above(proposal, weights, level, -1)
        accepted = new_count > 0 and _below(state, new_count) < count
        count = new_count if accepted else count
        for i in range(len(members)):
            members[i] = proposal[i] = proposal[i] if accepted else members[i]


@kernel
def upper_tails(
    weights: Array, size: int, targets: Array, floor: float, state: Array
) -> Array:
    """The chance that a random set scores at least each target. The targets ascend."""
    sets = np.empty((POPULATION, size), np.int64)
    bits = np.zeros(len(weights) // 64 + 1, np.int64)
    high, low = np.empty(POPULATION), np.empty(POPULATION)
    for i in range(POPULATION):
        for _ in range(size):
            _draw_new(bits, len(weights), state)
        _drain(bits, sets[i])
        high[i], low[i] = extremes(sets[i], weights)
    tails, done, chance = np.empty(len(targets)), 0, 1.0
    survivors = np.empty(POPULATION, np.int64)
    while True:
        level = np.inf
        for candidate in high:
            under = 0
            for other in high:
                under += int(other <= candidate)
            if 2 * under >= POPULATION:
                level = min(level, candidate + TOLERANCE)
        alive = 0
        for i in range(POPULATION):
            survivors[alive] = i
            alive += high[i] > level
        stuck = alive == 0 or chance < floor
        while done < len(targets) and (stuck or targets[done] <= level + TOLERANCE):
            reached = 0
            for i in range(POPULATION):
                reached += signed(high[i], low[i]) >= targets[done] - TOLERANCE
            tails[done] = chance * max(reached, 1) / POPULATION
            done += 1
        if done == len(targets):
            return tails
        # The halves centre log p: the plain share makes it drift down at every level.
        chance *= (alive + 0.5) / (POPULATION + 0.5)
        moves = _MOVES_PER_COPY + int(-np.log10(chance) / _DECADES_PER_MOVE)
        for i in range(POPULATION):
            if high[i] <= level:
                parent = survivors[_below(state, alive)]
                for j in range(size):
                    sets[i, j] = sets[parent, j]
                _move(sets[i], bits, weights, level, moves, state)
                high[i], low[i] = extremes(sets[i], weights)
