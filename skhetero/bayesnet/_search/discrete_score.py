"""BIC and BDeu of a discrete node given its parents, counted on bitsets."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.jit import subroutine
from ..._core.typing import Array
from ..._stats.bits import pack_bits, popcount


class Counts(NamedTuple):
    """Complete discrete data, in the form that is counted."""

    n_levels: Array
    # The rows that have each level, one variable after another, from `first_level`.
    members: Array
    first_level: Array
    # The same by word, without each variable's last level, which is the remainder.
    by_word: Array
    # For each node, the rows where it was not manipulated.
    usable: Array
    x_log_x: Array
    # What a row counts for: completed data holds several copies of each.
    weight: float
    # BDeu's equivalent sample size; 0 asks for BIC.
    prior: float


def make_counts(
    codes: Array, n_levels: Array, manipulated: Array, weight: float, prior: float
) -> Counts:
    """Pack `codes` and `manipulated`, which have a row for each variable."""
    # With like rows side by side, a cell fills fewer words, and the others are skipped.
    leading = np.cumsum(np.log2(n_levels)) < 62
    order = np.argsort(
        np.ravel_multi_index(tuple(codes[leading][:32]), n_levels[leading][:32])
    )
    codes, manipulated = codes.take(order, axis=1), manipulated.take(order, axis=1)
    first_level = np.append(0, np.cumsum(n_levels))
    usable = pack_bits(~manipulated)
    members = np.empty((first_level[-1], usable.shape[1]), np.uint64)
    for level in range(n_levels.max(initial=0)):
        having = np.flatnonzero(n_levels > level)
        members[first_level[having] + level] = pack_bits(codes[having] == level)
    counted = np.delete(members, first_level[1:] - 1, axis=0)
    # Padding leaves the vector loops no remainder.
    by_word = np.zeros((members.shape[1], len(counted) + -len(counted) % 16), np.uint64)
    by_word[:, : len(counted)] = counted.T
    count = np.arange(codes.shape[1] + 1.0)
    x_log_x = weight * count * np.log(np.maximum(count, 1))
    return Counts(
        n_levels, members, first_level, by_word, usable, x_log_x, weight, prior
    )


@subroutine
def _intersect(first: Array, second: Array, out: Array) -> int:
    size = 0
    for word in range(len(out)):
        out[word] = first[word] & second[word]
        size += popcount(out[word])
    return size


@subroutine
def _count_levels(rows: Array, by_word: Array, filled: Array, out: Array) -> None:
    """How many of `rows` have each level. Empty words cost nothing."""
    n_filled = 0
    for word in range(len(rows)):
        filled[n_filled] = word
        n_filled += rows[word] != 0
    for level in range(len(out)):
        out[level] = 0
    # Four words at a time save most of the loads and stores of the sums.
    for i in range(0, n_filled - 3, 4):
        a, b, c, d = filled[i], filled[i + 1], filled[i + 2], filled[i + 3]
        in_a, in_b, in_c, in_d = rows[a], rows[b], rows[c], rows[d]
        for level in range(len(out)):
            out[level] += (
                popcount(in_a & by_word[a, level])
                + popcount(in_b & by_word[b, level])
                + popcount(in_c & by_word[c, level])
                + popcount(in_d & by_word[d, level])
            )
    for i in range(n_filled - n_filled % 4, n_filled):
        a = filled[i]
        in_a = rows[a]
        for level in range(len(out)):
            out[level] += popcount(in_a & by_word[a, level])


@subroutine
def _term(count: int, prior: float, weight: float, x_log_x: Array) -> float:
    """Both scores are this summed over cells, less its sum over configurations."""
    if prior == 0:
        return x_log_x[np.uint64(count)]
    return math.lgamma(prior + weight * count) - math.lgamma(prior) if count else 0.0


@subroutine
def _add_terms(
    by_level: Array,
    total: int,
    n_levels: Array,
    prior: float,
    weight: float,
    x_log_x: Array,
    sign: float,
    out: Array,
) -> None:
    """Add the terms of a set of rows, as each variable in turn would split it."""
    at = np.uint64(0)
    for variable in range(len(out)):
        share = prior / n_levels[variable] if prior else 0.0
        rest, terms = total, 0.0
        for _ in range(n_levels[variable] - 1):
            terms += _term(by_level[at], share, weight, x_log_x)
            rest -= by_level[at]
            at += np.uint64(1)
        out[variable] += sign * (terms + _term(rest, share, weight, x_log_x))


@subroutine
def discrete_score(counts: Counts, child: int, parents: Array, out: Array) -> float:
    """The score of a family. Unless empty, `out` gets it with each variable added."""
    n_levels, members, first_level, by_word, usable, x_log_x, weight, prior = counts
    depth, n_words = len(parents), members.shape[1]
    n_counted = by_word.shape[1] if len(out) else 0
    rows = np.empty((depth + 2, n_words), np.uint64)
    work = np.empty(2 * n_counted + n_words + depth + 1, np.int64)
    in_cell, in_configuration = work[:n_counted], work[n_counted : 2 * n_counted]
    filled, next_level = work[2 * n_counted : -depth - 1], work[-depth - 1 :]
    n_configurations = 1.0
    for parent in parents:
        n_configurations *= n_levels[parent]
    configuration_prior = prior / n_configurations
    cell_prior = configuration_prior / n_levels[child]
    for variable in range(len(out)):
        out[variable] = 0.0

    # Depth first through the configurations of the parents that have any rows.
    n_rows = _intersect(usable[child], usable[child], rows[0])
    score, at, next_level[0] = 0.0, 0, 0
    while at >= 0:
        if at < depth:
            level = next_level[at]
            next_level[at] += 1
            if level == n_levels[parents[at]]:
                at -= 1
            elif _intersect(
                rows[at], members[first_level[parents[at]] + level], rows[at + 1]
            ):
                at += 1
                next_level[at] = 0
            continue
        total = 0
        for level in range(n_counted):
            in_configuration[level] = 0
        for state in range(first_level[child], first_level[child + 1]):
            size = _intersect(rows[depth], members[state], rows[depth + 1])
            total += size
            score += _term(size, cell_prior, weight, x_log_x)
            if size and len(out):
                _count_levels(rows[depth + 1], by_word, filled, in_cell)
                _add_terms(
                    in_cell, size, n_levels, cell_prior, weight, x_log_x, 1.0, out
                )
                for level in range(n_counted):
                    in_configuration[level] += in_cell[level]
        score -= _term(total, configuration_prior, weight, x_log_x)
        _add_terms(
            in_configuration,
            total,
            n_levels,
            configuration_prior,
            weight,
            x_log_x,
            -1.0,
            out,
        )
        at -= 1

    penalty = 0.0 if prior else 0.5 * math.log(max(weight * n_rows, 1.0))
    penalty *= n_configurations * (n_levels[child] - 1)
    for variable in range(len(out)):
        out[variable] -= penalty * n_levels[variable]
    return score - penalty
