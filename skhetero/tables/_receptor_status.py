"""Reading a receptor's status from the ways in which pathology reports spell it."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import examples
from .._core.levels import polarity
from .._core.missing import as_number, distinct_values

POSITIVE, OPEN, NEGATIVE = 1, 0, -1

_TEST_NAME = re.compile(
    r"\b(?:er|pg?r|her[- ]?2(?:[/-]neu)?|erbb2|ihc|[fcs]?ish|score)(?=pos|neg|[^a-z])"
)
_OPEN_WORDS = re.compile(
    r"equivocal|indeterminate|borderline|inconclusive|undetermined|undef(?:ined)?"
    r"|unclear|pending|nd|not tested|\+/-|±"
)
# `polarity` alone would take "not sure" for negative and "dead" for positive.
_STATUS_WORDS = re.compile(
    r"pos(?:itive|itve)?|neg(?:ative)?|yes|no|true|false|present|absent|[pny+-]"
    r"|(?:not |non[- ]?)?amplified"
)
_SYNONYMS = {
    "amp": "amplified",
    "amplification": "amplified",
    "overexpressed": "positive",
    "unamplified": "not amplified",
    "nonamplified": "not amplified",
    "no amplification": "not amplified",
}
_DEGREE = re.compile(r"^(?:low|weak|moderate|strong|focal)(?:ly)?[ -](?=pos)")
_SCORE = re.compile(r"(\d) ?\+|\+(\d)|(\+{2,4})")
_PERCENTAGE = re.compile(r"(<=?|>=?)? ?(\d+(?:\.\d+)?)(?: ?%? ?- ?(\d+(?:\.\d+)?))? ?%")
_SIGNS = str.maketrans({"\u2212": "-", "\u2013": "-", "≤": "<=", "≥": ">=", "_": " "})


def _spelling(value: Any) -> str:
    """A cell in lower case, without the name of the test: "HER2 3+" is "3+"."""
    if not isinstance(value, str) and (number := as_number(value)) is not None:
        return str(number)
    text = _TEST_NAME.sub("", str(value).translate(_SIGNS).casefold())
    text = " ".join(text.split()).strip("[]: ")
    return re.sub(r"^-(?=[a-z])|^\((.*)\)$", r"\1", text)


def _word_status(text: str) -> int | None:
    """The status that words give. Beside a score, as in "Positive (2+)", they decide."""
    stated = set()
    for part in re.split(r"[():,;]|(?<=[\d+%]) (?=[a-z])|(?<=[a-z]) (?=[\d<>])", text):
        words = _DEGREE.sub("", part.strip())
        words = _SYNONYMS.get(words, words)
        if _OPEN_WORDS.fullmatch(words):
            stated.add(OPEN)
        elif _STATUS_WORDS.fullmatch(words):
            stated.add(polarity(words))
        elif re.search("[a-z]", words):
            return None
    return stated.pop() if len(stated) == 1 else None


def _score(text: str) -> int | None:
    """The staining score in "2+", "+2" or "++"."""
    match = _SCORE.fullmatch(text)
    if match is None:
        return None
    return len(match[3]) if match[3] else int(match[1] or match[2])


def _percent_range(text: str) -> tuple[float, float] | None:
    """The least and the greatest share of stained cells that a spelling allows."""
    match = _PERCENTAGE.fullmatch(text)
    if match is None:
        return None
    low, high = float(match[2]), float(match[3] or match[2])
    if not low <= high <= 100:
        return None
    return {
        "<": (0.0, np.nextafter(high, 0)),
        "<=": (0.0, high),
        ">": (np.nextafter(low, 100), 100.0),
        ">=": (low, 100.0),
    }.get(match[1], (low, high))


class Scale:
    """What a column as a whole says about its bare numbers and signs."""

    def __init__(self, spellings: list[str]) -> None:
        numbers = {n for text in spellings if (n := as_number(text)) is not None}
        # Numbers up to 10 may be codes, intensities or Allred scores, which disagree.
        self.has_percentages = max(numbers, default=0) > 10
        self.has_fractions = not all(number.is_integer() for number in numbers)
        self.has_scores = bool(numbers & {2, 3}) or any(
            _score(text) is not None for text in spellings
        )
        self.counts_pluses = "++" in spellings or "+++" in spellings


# The status of one spelling, or None if it is not understood.
Reader = Callable[[str, Scale], int | None]


def hormone_status(text: str, scale: Scale) -> int | None:
    """ER or PR: positive from 1% of cells, or with any score above 0."""
    if (score := _score(text)) is not None:
        return None if score > 4 else POSITIVE if score else NEGATIVE
    if (number := as_number(text)) is not None:
        if not scale.has_percentages:
            return polarity(number) or None
        text = f"{number:f}%"
    if (stained := _percent_range(text)) is not None:
        return POSITIVE if stained[0] >= 1 else NEGATIVE if stained[1] < 1 else OPEN
    return _word_status(text)


def her2_status(text: str, scale: Scale) -> int | None:
    """HER2 by immunohistochemistry: 0 and 1+ are negative, 2+ is open, 3+ positive."""
    score: float | None = _score(text)
    if (number := as_number(text)) is not None:
        if not scale.has_scores:
            return polarity(number) or None
        score = number
    elif text == "+" and scale.counts_pluses:
        score = 1
    if score is not None:
        return {0.0: NEGATIVE, 1.0: NEGATIVE, 2.0: OPEN, 3.0: POSITIVE}.get(score)
    if (stained := _percent_range(text)) is not None:
        # Above 10% of cells the call rests on the intensity, which is not given.
        return NEGATIVE if stained[1] <= 10 else OPEN
    return NEGATIVE if text in ("low", "ultralow") else _word_status(text)


def fish_status(text: str, scale: Scale) -> int | None:
    """HER2 by in situ hybridisation: a status, or a HER2/CEP17 ratio, positive from 2."""
    if (number := as_number(text)) is None:
        return _word_status(text)
    # Whole numbers throughout are codes, not ratios.
    if not scale.has_fractions:
        return polarity(number) or None
    return None if not 0 <= number < np.inf else POSITIVE if number >= 2 else NEGATIVE


_ACCEPTED: dict[Reader, str] = {
    hormone_status: "scores such as '2+', or percentages such as '5%'",
    her2_status: "the scores 0, 1+, 2+ and 3+, or percentages such as '5%'",
    fish_status: "'Amplified', 'Not amplified', or HER2/CEP17 ratios such as 2.4",
}


def read_status(column: pd.Series, reader: Reader, what: str) -> pd.Series:
    """Each row as POSITIVE, NEGATIVE, or OPEN where it is missing or equivocal."""
    codes, values = distinct_values(column)
    spellings = [_spelling(value) for value in values]
    scale = Scale(spellings)
    statuses = [reader(text, scale) for text in spellings]
    unknown = [v for v, status in zip(values, statuses, strict=True) if status is None]
    if unknown:
        name = "" if column.name is None else f" (column {column.name!r})"
        raise ValueError(
            f"{what}{name} holds {examples(unknown)}, which cannot be read as a status. "
            "Recode to 'Positive', 'Negative', 'Equivocal' or NaN, to 0 and 1, to "
            f"{_ACCEPTED[reader]}."
        )
    return pd.Series(np.array([*statuses, OPEN])[codes], column.index)
