"""Genotypes, factors and numbers as the columns of a regression."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ..._core.checks import check_option, examples
from ..._core.feature_types import FeatureType, encode, infer_type
from ..._core.kinds import Kind
from ..._core.levels import sort_levels
from ..._core.missing import as_number, distinct_values, holds_numbers, to_numbers
from ..._core.targets import read_classes
from ..._core.typing import Array
from ..._stats.groups import indicators
from .._genotypes import GAP, Coding, GenotypeEncoder

GenotypeModel = Literal["additive", "genotypic"]


def read_cases(y: Any, n_samples: int, pos_label: Any) -> tuple[Any, Array]:
    """The label of the cases, and 1 for each case."""
    classes, codes = read_classes(y, n_samples)
    labels = classes.tolist()
    if pos_label is None:
        if len(labels) > 2:
            raise ValueError(
                f"y has {len(labels)} classes ({examples(labels)}). Keep two, or name "
                "the cases with pos_label= to compare them with all the rest."
            )
        pos_label = sort_levels(labels)[-1]
    check_option("pos_label", pos_label, labels)
    return pos_label, (codes == labels.index(pos_label)).astype(np.float64)


def _is_number_column(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return all(as_number(value) is not None for value in distinct_values(column)[1])


def _number_columns(frame: pd.DataFrame) -> Array:
    """Which columns hold numbers or spell them. Categories are labels."""
    numeric = holds_numbers(frame)
    for j in np.flatnonzero(~numeric):
        numeric[j] = _is_number_column(frame.iloc[:, j])
    return numeric


def _holds_allele_pairs(column: pd.Series) -> bool:
    try:
        return GenotypeEncoder.learn(column.to_frame())[0].codings[0].holds_pairs
    except ValueError:
        # Too many levels for a genotype, though not for a factor.
        return False


def find_genotypes(frame: pd.DataFrame, *, counts: bool) -> list[Hashable]:
    """The columns of allele pairs; with `counts`, also those of 0, 1, 2 and -9."""
    numeric = _number_columns(frame)
    found = np.zeros(len(numeric), bool)
    for j in np.flatnonzero(~numeric):
        found[j] = _holds_allele_pairs(frame.iloc[:, j])
    if counts and numeric.any():
        values = to_numbers(frame.loc[:, numeric])
        known = (np.isin(values, (0, 1, 2, -9)) | np.isnan(values)).all(axis=0)
        found[numeric] = known & np.isin(values, (2, -9)).any(axis=0)
    return frame.columns[found].tolist()


@dataclass(frozen=True)
class _Contrasts:
    """A row of regressors for each level, and what each regressor compares."""

    rows: Array
    labels: list[str]

    @classmethod
    def against_first(cls, levels: tuple[Any, ...]) -> Self:
        if len(levels) < 2:
            return cls(np.zeros((len(levels), 1)), ["one level"])
        labels = [f"{level} vs {levels[0]}" for level in levels[1:]]
        return cls(indicators(np.arange(len(levels)))[:, 1:], labels)

    @classmethod
    def of_genotype(cls, coding: Coding, additive: bool) -> Self:
        levels = coding.levels
        if additive and len(levels) > 1 and coding.allele_counts is not None:
            label = f"per allele, {levels[0]} to {levels[-1]}"
            return cls(np.array(coding.allele_counts, float)[:, None], [label])
        if additive and len(levels) > 1 and coding.numbers is None:
            return cls(np.array(levels, float)[:, None], ["per unit"])
        return cls.against_first(levels)

    def expand(self, codes: Array) -> Array:
        # GAP is -1, which picks the added row.
        return np.vstack([self.rows, np.full(len(self.labels), np.nan)])[codes]


@dataclass(frozen=True)
class Terms:
    """How each column of a table becomes regressors. A gap is NaN in all of them."""

    encoder: GenotypeEncoder | None
    genotypes: list[Hashable]
    factors: dict[Hashable, FeatureType]
    contrasts: dict[Hashable, _Contrasts]

    @classmethod
    def learn(cls, frame: pd.DataFrame, genotypes: list[Hashable], coding: str) -> Self:
        """Read `genotypes` by the encoder, other text as factors, the rest as it is."""
        additive, encoder, contrasts = coding == "additive", None, {}
        numeric = set(frame.columns[_number_columns(frame)])
        if genotypes:
            encoder, _ = GenotypeEncoder.learn(frame[genotypes])
            for name, own in zip(genotypes, encoder.codings, strict=True):
                # Bins and rounded dosages would throw away what a regression can use.
                is_measured = own.cuts is not None or (
                    additive
                    and name in numeric
                    and bool((to_numbers(frame[[name]]) % 1 > 0).any())
                )
                if not is_measured:
                    contrasts[name] = _Contrasts.of_genotype(own, additive)
        genotypes, factors = list(contrasts), {}
        for name in frame.columns.tolist():
            if name in numeric or name in contrasts:
                continue
            factors[name] = factor = infer_type(frame[name])
            if factor.kind == Kind.identifier:
                raise ValueError(
                    f"Column {name!r} is neither numbers nor a factor ({factor.reason}). "
                    "Drop or clean it, or move it to the index."
                )
            contrasts[name] = _Contrasts.against_first(factor.levels)
        return cls(encoder, genotypes, factors, contrasts)

    def labels(self, name: Hashable) -> list[str]:
        """What each regressor of a column compares."""
        return self.contrasts[name].labels if name in self.contrasts else ["per unit"]

    def blocks(self, frame: pd.DataFrame) -> dict[Hashable, Array]:
        """The regressors of each column, in the order of `frame`."""
        codes: dict[Hashable, Array] = {}
        if self.encoder is not None and self.genotypes:
            calls = self.encoder.encode(frame[self.genotypes])
            codes.update(zip(self.genotypes, calls.T, strict=True))
        if self.factors:
            levels = encode(frame[list(self.factors)], list(self.factors.values()))
            numbers = np.nan_to_num(levels, nan=GAP).astype(np.intp)
            codes.update(zip(self.factors, numbers.T, strict=True))
        blocks = {name: self.contrasts[name].expand(own) for name, own in codes.items()}
        rest = frame.drop(columns=list(codes))
        values = to_numbers(rest).astype(np.float64, copy=False)
        blocks.update(zip(rest.columns.tolist(), values.T[..., None], strict=True))
        return {name: blocks[name] for name in frame.columns.tolist()}
