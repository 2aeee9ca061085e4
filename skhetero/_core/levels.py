"""When two spellings are one level, and in which order levels stand."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

from .missing import as_number

# Words that say outright whether something happened.
_YES_WORDS = frozenset({"yes", "y", "true", "dead", "deceased", "died"})
_NO_WORDS = frozenset({"no", "n", "false", "alive", "living", "censored"})
# With them, the words that only put one of two levels above the other.
_HIGH_WORDS = _YES_WORDS | {
    *("positive", "positve", "pos", "p", "high", "present", "post", "case"),
    *("recurred", "relapse", "progressed", "amplified", "mutated", "mutant"),
    *("treated", "tumor", "tumour"),
}
_LOW_WORDS = _NO_WORDS | {
    *("negative", "neg", "low", "absent", "pre", "not", "non", "none", "never"),
    *("control", "healthy", "normal", "wt", "wild", "wildtype", "free", "untreated"),
}
# In "AA", "Aa" and "aa" the letter case is the information.
_GENOTYPE = re.compile(r"(?:([a-z])\1)+")


def level_key(value: Any) -> Hashable:
    """What spellings of one level share: 3, "3.0"; "Node positive", "nodepositive"."""
    number = as_number(value)
    if number is not None:
        return number
    if not isinstance(value, str):
        return value
    text = "".join(value.split())
    return text if _GENOTYPE.fullmatch(text.casefold()) else text.casefold()


def _natural_key(value: Any) -> tuple[Any, ...]:
    key = level_key(value)
    if isinstance(key, float):
        return ("", key)
    pieces = re.split(r"(\d+)", str(key))
    return tuple(int(piece) if i % 2 else piece for i, piece in enumerate(pieces))


def as_flag(value: Any) -> float | None:
    """1 for a plain yes and 0 for a plain no, as in "1:DECEASED"; else any number."""
    text = str(value).strip().casefold()
    if labelled := re.match(r"([01])\s*:", text):
        return float(labelled[1])
    return 1.0 if text in _YES_WORDS else 0.0 if text in _NO_WORDS else as_number(value)


def polarity(value: Any) -> int:
    """1 for a level that means "yes", -1 for "no", and 0 if it says neither."""
    if (number := as_number(value)) is not None:
        return {0.0: -1, 1.0: 1}.get(number, 0)
    text = str(value).strip().casefold()
    words = set(re.findall(r"[a-z]+", re.sub("(positive|negative)", r" \1", text)))
    # A lone letter means yes or no; in "N1" or "17p" it does not.
    words -= {"p", "n", "y"} - {text}
    if text.endswith("-") or text.startswith(("<", "≤")) or words & _LOW_WORDS:
        return -1
    return int(text.endswith("+") or text.startswith(">") or bool(words & _HIGH_WORDS))


def distinct_levels(values: Iterable[Any]) -> list[Any]:
    """One spelling of each level, the first met."""
    spelling: dict[Hashable, Any] = {}
    for value in values:
        spelling.setdefault(level_key(value), value)
    return [v.strip() if isinstance(v, str) else v for v in spelling.values()]


def sort_levels(levels: list[Any]) -> list[Any]:
    """Levels in natural order; of two, the one that means "yes" comes last."""
    levels = sorted(levels, key=_natural_key)
    # A leading number, as in "1:DECEASED", says the order outright.
    if len(levels) == 2 and None in (as_number(str(v).split(":")[0]) for v in levels):
        levels.sort(key=polarity)
        first, second = (str(level_key(level)) for level in levels)
        if second in (f"un{first}", f"un-{first}"):
            levels.reverse()
    return levels
