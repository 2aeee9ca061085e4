"""Short Boolean rules that agree with a table of counts."""

from itertools import product
from typing import Any

import numpy as np

from ..._core.typing import Array

# For each input: the level that it must have, or None. A rule is an "or" of these.
Term = tuple[int | None, ...]


def _cells(term: Term) -> tuple[Any, ...]:
    return tuple(slice(None) if level is None else level for level in term)


def _length(term: Term) -> int:
    return len(term) - term.count(None)


def _cover(on: Array, off: Array) -> list[Term]:
    """Terms that hold in every cell that is `on`, and in none that is `off`."""
    terms = product(*((None, *range(size)) for size in on.shape))
    allowed = sorted((t for t in terms if not off[_cells(t)].any()), key=_length)
    chosen, uses = [], np.zeros(on.shape, int)
    while (left := on & (uses == 0)).any():
        chosen.append(max(allowed, key=lambda term: left[_cells(term)].sum()))
        uses[_cells(chosen[-1])] += 1
    for term in chosen.copy():
        if ((uses > 1) | ~on)[_cells(term)].all():
            chosen.remove(term)
            uses[_cells(term)] -= 1
    return chosen


def fit_rule(counts: Array) -> tuple[list[Term], Array]:
    """The rule with the fewest errors, and its truth table.

    The last axis of `counts` is the output. Inputs that were never seen, or are tied,
    get whatever makes the rule short.
    """
    terms = _cover(counts[..., 1] > counts[..., 0], counts[..., 1] < counts[..., 0])
    truth = np.zeros(counts.shape[:-1], bool)
    for term in terms:
        truth[_cells(term)] = True
    return terms, truth


def rule_text(terms: list[Term], names: list[str]) -> str:
    """A rule in words, such as "A and not B"."""
    parts = []
    for term in sorted(terms, key=lambda t: [2 if v is None else 1 - v for v in t]):
        text = " and ".join(
            name if level else f"not {name}"
            for name, level in zip(names, term, strict=True)
            if level is not None
        )
        parts.append(f"({text})" if _length(term) > 1 and len(terms) > 1 else text)
    return (" or ".join(parts) or "True") if terms else "False"
