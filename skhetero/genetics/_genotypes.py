"""Genotypes, however they are written, as small level numbers."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.bins import cut_points, intervals
from .._core.checks import examples, warn
from .._core.feature_types import infer_type
from .._core.kinds import Kind
from .._core.levels import level_key
from .._core.missing import as_number, distinct_values, holds_numbers, to_numbers
from .._core.parallel import slices
from .._core.typing import Array

GAP = -1
# Four alleles make ten genotypes.
MAX_LEVELS = 10
_UNSEEN = -2
# Among small whole numbers: PLINK's gap, which also stands for NaN, and all the rest.
_NO_CALL, _OTHER = -9, 127
# Evenly spread numbers lie 0.25 from a whole one on average, and dosages closer.
_DOSAGE_DISTANCE = 0.2
_UNCALLED = re.compile(r"([0N.?-])\1|([N.?-])[/| ]\2|0 0|[0N-]|-9", re.IGNORECASE)
_HALF_CALLED = re.compile(r"\.[/|]\w+|\w+[/|]\.|[ACGT] ?[N0]|[N0] ?[ACGT]")
_PAIR = re.compile(r"([A-Za-z])([A-Za-z])|(\w+|-)[/|](\w+|-)|(\w) (\w)")


@dataclass(frozen=True)
class Coding:
    """How one column is read."""

    # The label of each level number.
    levels: tuple[Any, ...]
    # Whether the level numbers rise with the allele count, or with the value.
    is_ordered: bool = True
    # For a biallelic SNP, each level's copies of one allele; of letters, the rarer.
    allele_counts: tuple[int, ...] | None = None
    # For text, the level number of each genotype or word.
    numbers: dict[Hashable, int] | None = None
    holds_pairs: bool = False
    # For continuous values, the upper ends of the bins but the last.
    cuts: Array | None = field(default=None, compare=False)


def _alleles(value: Any) -> tuple[str, ...] | None:
    """A genotype's two alleles, sorted; none if uncalled; None if it is no genotype."""
    text = str(value).strip()
    if _UNCALLED.fullmatch(text) or _HALF_CALLED.fullmatch(text):
        return ()
    match = _PAIR.fullmatch(text)
    return tuple(sorted(filter(None, match.groups()))) if match else None


def _learn_pairs(values: list[Any], sizes: Array) -> Coding | None:
    """The coding of a column of allele pairs, if it is one."""
    copies: Counter[str] = Counter()
    labels: dict[tuple[str, ...], str] = {}
    for value, size in zip(values, sizes.tolist(), strict=True):
        pair = _alleles(value)
        if pair is None:
            return None
        for allele in pair:
            copies[allele] += size
            labels[pair] = ("" if str(value).strip().isalpha() else "/").join(pair)
    # Countries such as "ES" and "SE" are words, not one genotype.
    are_bases = len(copies) <= 2 or set("".join(copies).upper()) <= set("ACGTDI")
    if not labels or not (are_bases or any("/" in text for text in labels.values())):
        return None
    pairs, counts = sorted(labels), None
    if len(copies) <= 2:
        # In a VCF file 0 is the reference, however rare.
        common = min(copies, key=lambda a: (a != "0", -copies[a], a))
        pairs.sort(key=lambda pair: -pair.count(common))
        counts = tuple(2 - pair.count(common) for pair in pairs)
    numbers: dict[Hashable, int] = {pair: k for k, pair in enumerate(pairs)}
    levels = tuple(labels[pair] for pair in pairs)
    return Coding(levels, counts is not None, counts, numbers | {(): GAP}, True)


def _learn_text(column: pd.Series) -> Coding | None:
    """The coding of a column of text, or None if the text spells numbers."""
    codes, values = distinct_values(column)
    if all(as_number(value) is not None for value in values):
        return None
    coding = _learn_pairs(values, np.bincount(codes[codes >= 0]))
    if coding is None:
        own = infer_type(column, (codes, values))
        numbers = dict.fromkeys(map(level_key, own.unassessed), GAP)
        numbers |= {level_key(level): k for k, level in enumerate(own.levels)}
        coding = Coding(own.levels, own.kind != Kind.nominal, None, numbers)
    if not 0 < len(coding.levels) <= MAX_LEVELS:
        words_first = sorted(values, key=lambda value: as_number(value) is not None)
        raise ValueError(
            f"Column {column.name!r} has {len(values)} different values "
            f"({examples(words_first)}), and a genotype or factor may have {MAX_LEVELS}. "
            "Drop the column, move it to the index, or merge its levels."
        )
    return coding


def _count_coding(values: list[int]) -> Coding | None:
    """The coding of a SNP written with some of 0/1/2 or 1/2/3, if it is one."""
    if 0 in values and 3 in values:
        return None
    return Coding(tuple(values), True, tuple(v - (3 in values) for v in values))


def _learn_numbers(values: Array) -> Coding:
    """The coding of a column of numbers that are not plain allele counts."""
    values = values[~np.isnan(values)]
    levels = np.unique(values)
    if len(levels) <= MAX_LEVELS and (levels == np.rint(levels)).all():
        return Coding(tuple(map(int, levels)))
    if len(levels) <= 3:
        return Coding(tuple(levels.tolist()))
    called = values[(values != -1) & (values != _NO_CALL)]
    rounded = np.rint(called)
    counts = [count for count in range(3) if (rounded == count).any()]
    is_dosage = len(counts) > 1 and called.min() >= 0 and called.max() <= 2
    if is_dosage and np.abs(called - rounded).mean() < _DOSAGE_DISTANCE:
        return Coding(tuple(counts), True, tuple(counts))
    cuts = cut_points(values, 3)
    return Coding(tuple(intervals(cuts)), cuts=cuts)


def _small_numbers(frame: pd.DataFrame) -> Array:
    """Numbers as int8, with `_NO_CALL` for NaN and `_OTHER` for what does not fit."""
    values = frame.to_numpy() if holds_numbers(frame).all() else to_numbers(frame)
    if values.dtype == np.int8:
        return values
    if values.dtype == object:
        values = to_numbers(frame)
    with np.errstate(invalid="ignore"):
        small = values.astype(np.int8)
    changed = small != values
    if changed.any():
        stand_in = np.where(np.isnan(values), np.int8(_NO_CALL), np.int8(_OTHER))
        np.copyto(small, stand_in, where=changed)
    return small


def _learn_counts(small: Array) -> list[Coding | None]:
    """The coding of each column that holds plain allele counts."""
    known = (0, 1, 2, 3, -1)
    is_known = small == _NO_CALL
    patterns = np.zeros(small.shape[1], int)
    for bit, value in enumerate(known):
        equal = small == value
        is_known |= equal
        patterns |= equal.any(axis=0).astype(int) << bit
    plain = is_known.all(axis=0)
    # Where no column has a 2, the SNPs are written -1/0/1.
    if not (patterns[plain] & 0b100).any():
        plain &= patterns < 0b10000
    codings = [
        _count_coding([value for value in range(4) if pattern >> value & 1])
        for pattern in range(32)
    ]
    return [codings[p] if ok else None for p, ok in zip(patterns, plain, strict=True)]


def _encode_counts(small: Array, codings: list[Coding]) -> Array:
    """Level numbers of allele counts, for many columns at once."""
    padded = [(*coding.levels, -1, -1, -1)[:3] for coding in codings]
    codes = ((small == -1) | (small == _NO_CALL)).view(np.int8) + np.int8(_UNSEEN)
    for number, level in enumerate(np.array(padded, np.int8).T):
        found = (small == level) & (level >= 0)
        codes += found.view(np.int8) * np.int8(number - _UNSEEN)
    return codes


def _encode_numbers(values: Array, coding: Coding) -> Array:
    gaps = np.isnan(values)
    if coding.cuts is not None:
        return np.where(gaps, GAP, np.searchsorted(coding.cuts, values))
    if coding.allele_counts is not None:
        gaps |= (values == -1) | (values == _NO_CALL)
        values = np.where((values >= 0) & (values <= 2), np.rint(values), values)
    codes = gaps.view(np.int8) + np.int8(_UNSEEN)
    for number, level in enumerate(coding.levels):
        codes += (values == level).view(np.int8) * np.int8(number - _UNSEEN)
    return codes


def _encode_text(column: pd.Series, coding: Coding) -> Array:
    codes, distinct = distinct_values(column)
    if coding.numbers is None:
        numbers = np.array([as_number(value) for value in distinct], float)
        known = np.where(np.isnan(numbers), _UNSEEN, _encode_numbers(numbers, coding))
    else:
        keys = map(_alleles if coding.holds_pairs else level_key, distinct)
        known = np.array([coding.numbers.get(key, _UNSEEN) for key in keys], int)
    return np.append(known, GAP)[codes]


def _number_columns(frame: pd.DataFrame, positions: Array) -> Iterator[Array]:
    """The values of these columns, read in blocks: pandas is slow one at a time."""
    for block in slices(len(positions), 256):
        yield from np.ascontiguousarray(to_numbers(frame.iloc[:, positions[block]]).T)


@dataclass(frozen=True)
class GenotypeEncoder:
    """The levels that `fit` saw in each column, and the reading of columns as them.

    Codes are int8, of shape (n_samples, n_features) and in either memory order. They
    number the `levels` of their column's `Coding`, and are `GAP` where missing.
    """

    names: pd.Index
    codings: list[Coding]

    @classmethod
    def learn(cls, frame: pd.DataFrame) -> tuple[Self, Array]:
        """The encoder of a training table, and that table's codes."""
        codings: list[Any] = [None] * frame.shape[1]
        for j in np.flatnonzero(~holds_numbers(frame)):
            codings[j] = _learn_text(frame.iloc[:, j])
        numeric = np.flatnonzero([coding is None for coding in codings])
        block = frame if len(numeric) == len(codings) else frame.iloc[:, numeric]
        small = _small_numbers(block)
        for j, coding in zip(numeric, _learn_counts(small), strict=True):
            codings[j] = coding
        others = np.flatnonzero([coding is None for coding in codings])
        for j, values in zip(others, _number_columns(frame, others), strict=True):
            codings[j] = _learn_numbers(values)
        own = cls(frame.columns, codings)
        return own, own._encode(frame, codings, small if block is frame else None)

    @property
    def n_levels(self) -> Array:
        """Of each column; 0 if it was empty."""
        return np.array([len(coding.levels) for coding in self.codings], np.int64)

    def coding(self, name: Hashable) -> Coding:
        return self.codings[self.names.get_loc(name)]

    def encode(self, frame: pd.DataFrame) -> Array:
        """The codes of any of the columns, in the order of `frame`."""
        positions = self.names.get_indexer(frame.columns)
        return self._encode(frame, [self.codings[j] for j in positions])

    @staticmethod
    def _encode(
        frame: pd.DataFrame, codings: list[Coding], small: Array | None = None
    ) -> Array:
        numeric = holds_numbers(frame) & [c.numbers is None for c in codings]
        plain = numeric & [c.allele_counts is not None for c in codings]
        if plain.all():
            small = _small_numbers(frame) if small is None else small
            codes = _encode_counts(small, codings)
        else:
            codes = np.full(frame.shape, _UNSEEN, np.int8, order="F")
            if plain.any():
                codes[:, plain] = _encode_counts(
                    _small_numbers(frame.loc[:, plain]),
                    [codings[j] for j in np.flatnonzero(plain)],
                )
        others = np.flatnonzero(numeric & (codes.min(axis=0) == _UNSEEN))
        for j, values in zip(others, _number_columns(frame, others), strict=True):
            codes[:, j] = _encode_numbers(values, codings[j])
        for j in np.flatnonzero(~numeric):
            codes[:, j] = _encode_text(frame.iloc[:, j], codings[j])
        names = frame.columns.tolist()
        unseen = [
            (names[j], value)
            for j in np.flatnonzero(codes.min(axis=0) == _UNSEEN)
            for value in frame.iloc[codes[:, j] == _UNSEEN, j].unique().tolist()
        ]
        if unseen:
            np.maximum(codes, GAP, out=codes)
            warn(
                "Levels that fit did not see count as missing. As (column, value): "
                f"{examples(unseen)}."
            )
        return codes
