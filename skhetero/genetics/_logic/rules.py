"""Trees as rules: conditions on genotypes, prime implicants, and their wording."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..._core.typing import Array
from .._genotypes import GAP, Coding, GenotypeEncoder
from .trees import AND, LEAVES

# A SNP, and a mask of the levels that it may have.
Condition = tuple[int, int]
# Conditions that must all hold, one for each SNP, in the SNPs' order.
Rule = tuple[Condition, ...]


def _masks(coding: Coding) -> list[int]:
    """Dominant and recessive dummies, each followed by its negation."""
    n_levels = len(coding.levels)
    every = (1 << n_levels) - 1
    if coding.is_ordered or n_levels < 3:
        masks = [(1 << level) - 1 for level in range(1, n_levels)]
    else:
        masks = [1 << level for level in range(n_levels)]
    return [own for mask in masks for own in (mask, every ^ mask)]


def list_conditions(encoder: GenotypeEncoder) -> list[Condition]:
    """What a leaf may say. Numbers that differ in the last bit negate each other."""
    return [
        (snp, mask) for snp, own in enumerate(encoder.codings) for mask in _masks(own)
    ]


def _both(first: Rule, second: Rule) -> Rule | None:
    masks = dict(first)
    for snp, mask in second:
        masks[snp] = masks.get(snp, mask) & mask
    return tuple(sorted(masks.items())) if all(masks.values()) else None


def _implies(narrow: Rule, wide: Rule) -> bool:
    masks = dict(narrow)
    return all(not masks.get(snp, -1) & ~mask for snp, mask in wide)


def _widest(rules: Iterable[Rule | None]) -> set[Rule]:
    own = {rule for rule in rules if rule is not None}
    return {a for a in own if not any(a != b and _implies(a, b) for b in own)}


def _consensus(first: Rule, second: Rule, n_levels: Array) -> Iterator[Rule | None]:
    """For each shared SNP: either rule's levels there, and both rules elsewhere."""
    masks = dict(first)
    for snp, mask in second:
        if snp in masks:
            union = masks[snp] | mask
            rest = tuple(own for own in (*first, *second) if own[0] != snp)
            is_free = union.bit_count() == n_levels[snp]
            yield _both(() if is_free else ((snp, union),), rest)


def prime_implicants(
    tree: Array, conditions: list[Condition], n_levels: Array, negate: bool = False
) -> list[Rule]:
    """The rules that imply the tree, or its negation, and cannot be widened."""
    if not tree[LEAVES]:
        return [()] if negate else []
    stack: list[set[Rule]] = []
    for token in tree[2 * tree[LEAVES] - 2 :: -1].tolist():
        if token >= 0:
            stack.append({(conditions[token ^ negate],)})
            continue
        left, right = stack.pop(), stack.pop()
        if (token == AND) != negate:
            stack.append(_widest(_both(a, b) for a in left for b in right))
            continue
        rules, known = _widest(left | right), None
        while rules != known:
            known, pairs = rules, combinations(rules, 2)
            merged = (own for a, b in pairs for own in _consensus(a, b, n_levels))
            rules = _widest([*known, *merged])
        stack.append(rules)
    return sorted(stack[0], key=lambda rule: (len(rule), rule))


def holds(rules: Iterable[Rule], genotypes: Any, shape: Any) -> Array:
    """Where any rule holds. `genotypes[snp]` has level numbers, and the given shape."""
    result = np.zeros(shape, bool)
    for rule in rules:
        met = np.ones(shape, bool)
        for snp, mask in rule:
            met &= (np.int16(mask) >> genotypes[snp] & 1).astype(bool)
        result |= met
    return result


def spread_gaps(
    codes: Array, snps: list[int], rules: list[Rule], shares: Array
) -> tuple[Array, Array, Array]:
    """Every way to fill the gaps that the rules can tell apart.

    `codes` has a column for each of `snps`. Returns the filled rows, the row of `codes`
    that each came from, and its probability.
    """
    source, weights = np.arange(len(codes)), np.ones(len(codes))
    for column, snp in enumerate(snps):
        gaps = np.flatnonzero(codes[:, column] == GAP)
        masks = np.array([mask for rule in rules for own, mask in rule if own == snp])
        answers = masks[:, None] >> np.arange(shares.shape[1]) & 1
        _, levels, kind = np.unique(
            answers, axis=1, return_index=True, return_inverse=True
        )
        kept = np.flatnonzero(codes[:, column] != GAP)
        rows = np.concatenate([kept, np.repeat(gaps, len(levels))])
        codes, source, weights = codes[rows], source[rows], weights[rows]
        codes[len(kept) :, column] = np.tile(levels, len(gaps))
        weights[len(kept) :] *= np.tile(
            np.bincount(kind.ravel(), shares[snp]), len(gaps)
        )
    return codes, source, weights


def _wording(coding: Coding, mask: int) -> str:
    allowed = [own for number, own in enumerate(coding.levels) if mask >> number & 1]
    if coding.cuts is not None:
        low, high = allowed[0].left, allowed[-1].right
        if np.isinf(low) != np.isinf(high):
            return f"<= {high:.4g}" if np.isinf(low) else f"> {low:.4g}"
        allowed = [f"({own.left:.4g}, {own.right:.4g}]" for own in allowed]
        return f"in {' or '.join(allowed)}"
    listed = ", ".join(map(str, allowed))
    return f"= {listed}" if len(allowed) == 1 else f"in {{{listed}}}"


def describe(rule: Rule, encoder: GenotypeEncoder) -> dict[str, Any]:
    """A rule's columns in a table of results, in the user's names and genotypes."""
    words = (
        f"{encoder.names[snp]} {_wording(encoder.codings[snp], mask)}"
        for snp, mask in rule
    )
    names = encoder.names[snps_of([rule])]
    return {"rule": " and ".join(words), "features": tuple(names)}


def snps_of(rules: Iterable[Rule]) -> list[int]:
    return sorted({snp for rule in rules for snp, _ in rule})
