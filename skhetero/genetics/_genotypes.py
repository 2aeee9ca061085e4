"""Genotypes, however they are written, as small level numbers."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.bins import cut_points, intervals
from .._core.checks import examples, warn
from .._core.feature_types import infer_type
from .._core.levels import level_key
from .._core.missing import as_number, distinct_values, holds_numbers, to_numbers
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
_HALF_CALLED = re.compile(r"\.[/|]\w+|\w+[/|]\.")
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
    # "no" and "Ex" are words, and "N" and "0" alone are levels.
    if not labels or (len(copies) > 2 and not "".join(copies).isupper()):
        if not any("/" in label for label in labels.values()):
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
        coding = Coding(own.levels, own.kind.name != "nominal", None, numbers)
    if not 0 < len(coding.levels) <= MAX_LEVELS:
        raise ValueError(
            f"Column {column.name!r} has {len(values)} different values "
            f"({examples(values)}), and a genotype or factor may have {MAX_LEVELS}. "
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
    counts = np.unique(rounded).astype(int).tolist()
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


def _encode_column(column: pd.Series, coding: Coding) -> Array:
    if coding.cuts is not None:
        values = to_numbers(column.to_frame())[:, 0]
        return np.where(np.isnan(values), GAP, np.searchsorted(coding.cuts, values))
    codes, distinct = distinct_values(column)
    numbers = coding.numbers or {level: k for k, level in enumerate(coding.levels)}
    keys: list[Any] = list(map(_alleles if coding.holds_pairs else level_key, distinct))
    if coding.numbers is None and coding.allele_counts is not None:
        numbers = {-1: GAP, _NO_CALL: GAP} | numbers
        keys = [
            round(key) if isinstance(key, float) and 0 <= key <= 2 else key
            for key in keys
        ]
    return np.array([*(numbers.get(key, _UNSEEN) for key in keys), GAP])[codes]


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
            codings[j] = coding or _learn_numbers(to_numbers(frame.iloc[:, [j]])[:, 0])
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
        plain = holds_numbers(frame) & np.array(
            [c.numbers is None and c.allele_counts is not None for c in codings], bool
        )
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
        unseen = []
        for j in np.flatnonzero(codes.min(axis=0) == _UNSEEN):
            column = frame.iloc[:, j]
            if column.dtype.kind == "f":
                # This refuses infinity.
                to_numbers(column.to_frame())
            own = _encode_column(column, codings[j])
            codes[:, j] = np.maximum(own, GAP)
            lost = column[own == _UNSEEN].unique().tolist()
            unseen += [(column.name, value) for value in lost]
        if unseen:
            warn(
                "Levels that fit did not see count as missing. As (column, value): "
                f"{examples(unseen)}."
            )
        return codes
