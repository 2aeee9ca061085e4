"""Recognising the order of clinical scales: stages, grades, ranges, low to high."""

import re
from collections.abc import Callable
from typing import Any

from .missing import as_number

Rank = tuple[Any, ...]

_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
# Carcinoma in situ and non-invasive tumours stand between T0 and T1.
_NUMERALS = {**_ROMAN, "a": 0.3, "is": 0.6, "0/i": 0.5}
_SUBSTAGES = ("", "(i-)", "(mol-)", "(i+)", "(mol+)", "mi", "mic")
_STAGE = re.compile(
    r"(?:y?[cp](?=[tnm]))?(?P<scale>stage|grade|rcb|[gtnmr]|)[-_:]?"
    r"(?P<numeral>0/i|\d|(?<=t)(?:is|a)|iv|v|i{1,3})"
    r"(?P<part>\((?:i|mol)[-+]\)|mic?|[a-e]\d?|)"
)
_RANGE = re.compile(
    r"(?P<sign>[<>]=?|[≤≥]|)(?P<low>\d+(?:\.\d+)?)%?"
    r"(?P<rest>(?:-|\u2013|to)\d+(?:\.\d+)?|\+|)(?:%|[cm]m|years|y|)"
)
_WORD_SCALES = (
    # A laboratory's normal lies between low and high; beside mild or moderate it is least.
    ("very low", "low", "normal", "high", "very high"),
    (
        "none|absent|negative|normal",
        "very low",
        "low|weak|mild",
        "moderate|medium|intermediate|mid",
        "high|strong|severe",
        "very high",
    ),
    ("well", "moderately|moderate", "poorly|poor", "undifferentiated"),
    ("pre|premenopausal", "peri|perimenopausal", "post|postmenopausal"),
)
_UNASSESSED = re.compile(
    r"(?:y?[cp](?=[tnm]))?(?:stage|grade|[gtnmr]|)x|(?:\d[=:])?(?:indeterminate|unknown)"
)


def _squeezed(level: Any) -> str:
    number = as_number(level)
    return "".join(str(level).casefold().split()) if number is None else f"{number:g}"


def _stage_ranks(levels: list[Any]) -> list[Rank] | None:
    matches = [m for level in levels if (m := _STAGE.fullmatch(_squeezed(level)))]
    scales = {match["scale"] for match in matches}
    if len(matches) < len(levels) or len(scales) != 1:
        return None
    numbers = [_NUMERALS.get(m["numeral"]) or int(m["numeral"]) for m in matches]
    # M2 and up are kinds of leukaemia or of macrophage, and have no order.
    if scales == {"m"} and max(numbers) > 1:
        return None
    # Residual tumour runs from R0 to R2; R1, R2 and R3 are as likely replicates.
    if scales == {"r"} and (min(numbers) > 0 or max(numbers) > 2):
        return None
    parts = [match["part"] for match in matches]
    return [
        (number, _SUBSTAGES.index(part) if part in _SUBSTAGES else 9, part)
        for number, part in zip(numbers, parts, strict=True)
    ]


def _range_ranks(levels: list[Any]) -> list[Rank] | None:
    matches = [m for level in levels if (m := _RANGE.fullmatch(_squeezed(level)))]
    # Measurements with a stray "<5" are not a scale.
    ranges = sum(bool(match["sign"] or match["rest"]) for match in matches)
    if len(matches) < len(levels) or 2 * ranges < len(levels):
        return None
    side = {"<": -1, "≤": -1, ">": 1}
    return [(float(m["low"]), side.get(m["sign"][:1], 0)) for m in matches]


def _word_ranks(levels: list[Any]) -> list[Rank] | None:
    words = [
        re.findall(r"[a-z0-9]+", re.sub(r"\(.*\)", "", str(level).casefold()))
        for level in levels
    ]
    # "CIMP-low" and "low risk" are "low" when all levels have the other word.
    common = set(words[0]).intersection(*words) | {"differentiated"}
    names = [" ".join(word for word in own if word not in common) for own in words]
    for scale in _WORD_SCALES:
        rank = {name: i for i, step in enumerate(scale) for name in step.split("|")}
        if all(name in rank for name in names):
            return [(rank[name],) for name in names]
    return None


_RECOGNISERS: dict[str, Callable[[list[Any]], list[Rank] | None]] = {
    "stages or grades": _stage_ranks,
    "ranges or scores": _range_ranks,
    "words from low to high": _word_ranks,
}


def recognise_scale(levels: list[Any]) -> tuple[list[Any], list[Any], str] | None:
    """A scale's levels in order, those that mean "not assessed", and its name.

    "TX" and "Stage X" mean not assessed only here: elsewhere TX may be Texas.
    """
    unassessed = [level for level in levels if _UNASSESSED.fullmatch(_squeezed(level))]
    graded = [level for level in levels if level not in unassessed]
    if len(graded) < 2:
        # M0 beside MX is one level and a gap, not a contrast.
        match = graded and unassessed and _STAGE.fullmatch(_squeezed(graded[0]))
        staged = match and match["scale"]
        return (graded, unassessed, "stages or grades") if staged else None
    for name, recognise in _RECOGNISERS.items():
        ranks = recognise(graded)
        if ranks and len(set(ranks)) == len(ranks):
            order = sorted(range(len(ranks)), key=ranks.__getitem__)
            return [graded[i] for i in order], unassessed, name
    return None
