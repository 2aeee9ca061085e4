"""What is tested: the columns of a table, its censored times, and a target."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.checks import examples, warn
from .._core.feature_types import (
    FeatureType,
    check_covariate_types,
    encode,
    infer_types,
    target_type,
    warn_of_identifiers,
)
from .._core.kinds import Kind
from .._core.names import as_list, locate
from .._core.schema import Table
from .._core.survival import read_survival
from .._core.targets import is_survival, read_survival_target, read_target
from .._core.typing import Array
from .._stats.risk_sets import pack_survival

_SURVIVAL = FeatureType(Kind.survival, (), "set by survival", declared=True)


def _feature_names(table: Table, keys: Any, parameter: str) -> list[Hashable]:
    columns = table.whole.columns
    names = [columns[locate(columns, key, parameter)] for key in keys]
    if cohorts := [name for name in names if name not in table.features.columns]:
        raise ValueError(
            f"{parameter} names {examples(cohorts)}, which is a cohort column. Tests "
            "are within cohorts already; to use it otherwise, rename it."
        )
    return names


@dataclass(frozen=True)
class TestedVariables:
    """`names` and `types` run over `plain` columns, `survival` pairs, and any target."""

    names: pd.Index
    types: list[FeatureType]
    plain: pd.Index
    survival: dict[Hashable, list[Hashable]]
    covariates: dict[Hashable, FeatureType]
    target: int | None = None

    @classmethod
    def infer(
        cls, table: Table, feature_types: Any, survival: Any, covariates: Any
    ) -> Self:
        """Read the associator's parameters against a table."""
        survival = {} if survival is None else survival
        if not isinstance(survival, Mapping) or not all(
            isinstance(pair, tuple | list) and len(pair) == 2
            for pair in survival.values()
        ):
            raise TypeError(
                "survival must be a dict of name to (time column, event column); got "
                f"{survival!r}."
            )
        censored = {
            n: _feature_names(table, c, "survival") for n, c in survival.items()
        }
        adjusted = _feature_names(table, as_list(covariates), "covariates")
        for name, (time, event) in censored.items():
            if time == event or time in adjusted or event in adjusted:
                raise ValueError(
                    f"survival gives {name!r} the time {time!r} and the event {event!r}. "
                    "They must be two columns, and neither can be a covariate."
                )
        columns = table.features.columns
        types = infer_types(table.features, feature_types, table.whole.columns)
        is_plain = ~columns.isin(
            [*adjusted, *(c for p in censored.values() for c in p)]
        )
        plain = columns[is_plain]
        if clashes := [name for name in censored if name in plain]:
            raise ValueError(
                f"survival gives the name {examples(clashes)}, which a column has "
                "already. Choose another."
            )
        covariate_types = {name: types[columns.get_loc(name)] for name in adjusted}
        mend = "set it in feature_types"
        check_covariate_types(covariate_types, covariate_types.values(), mend)
        types = [t for t, kept in zip(types, is_plain, strict=True) if kept]
        warn_of_identifiers(plain, types)
        names = (
            plain.append(pd.Index(list(censored), tupleize_cols=False))
            if censored
            else plain
        )
        if not len(names):
            raise ValueError("Every column of X is among the covariates.")
        return cls(
            names, types + [_SURVIVAL] * len(censored), plain, censored, covariate_types
        )

    def with_target(self, y: Any, declared: Any, n_samples: int) -> Self:
        """These variables, and `y` as the last."""
        if is_survival(y) or (isinstance(declared, str) and declared == "survival"):
            name, feature = None, _SURVIVAL
        else:
            target = read_target(y, n_samples)
            name, feature = target.name, target_type(target, declared)
        name = "target" if name is None else name
        while name in self.names:
            name = f"{name}_target"
        return replace(
            self,
            names=self.names.append(pd.Index([name])),
            types=[*self.types, feature],
            target=len(self.names),
        )

    @property
    def kinds(self) -> Array:
        """Each variable's `Kind`."""
        return np.array([feature.kind for feature in self.types])

    def sources(self, columns: pd.Index) -> tuple[Array, Array]:
        """Positions in `columns`, and for each a variable that is made from it."""
        censored = [name for pair in self.survival.values() for name in pair]
        positions = [columns.get_indexer(self.plain), columns.get_indexer(censored)]
        counts = np.repeat([1, 2], [len(self.plain), len(self.survival)])
        return np.concatenate(positions), np.arange(len(counts)).repeat(counts)

    def encode(self, frame: pd.DataFrame, y: Any = None) -> Array:
        """Numbers as [sample, variable]. A column that `frame` lacks is missing."""
        plain = (
            frame
            if frame.columns.equals(self.plain)
            else frame.reindex(columns=self.plain)
        )
        parts = [encode(plain, self.types[: len(self.plain)])]
        for pair in self.survival.values():
            time, event = (frame.get(c, pd.Series(np.nan, frame.index)) for c in pair)
            parts.append(pack_survival(*read_survival(time, event)))
        if self.target is not None and self.types[-1].kind == Kind.survival:
            parts.append(pack_survival(*read_survival_target(y, len(frame))))
        elif self.target is not None:
            target = read_target(y, len(frame)).to_frame(self.names[-1])
            parts.append(encode(target, self.types[-1:]))
        return np.column_stack(parts) if len(parts) > 1 else parts[0]

    def encode_covariates(self, frame: pd.DataFrame) -> Array:
        """Numbers as [sample, covariate], with a warning for rows that lack one."""
        if absent := [name for name in self.covariates if name not in frame.columns]:
            raise ValueError(
                f"X lacks the covariates {examples(absent)}, so its pairs cannot be "
                "adjusted as in fit. Add them, or refit without them."
            )
        if not self.covariates:
            return np.empty((len(frame), 0))
        values = encode(frame[list(self.covariates)], list(self.covariates.values()))
        lacking = np.isnan(values)
        counts = dict(zip(self.covariates, lacking.sum(axis=0).tolist(), strict=True))
        if lacking.any(axis=1).all():
            raise ValueError(
                f"No sample has all the covariates (missing values: {counts}). Adjust "
                "for fewer."
            )
        if lacking.any():
            warn(
                f"{lacking.any(axis=1).sum()} of {len(frame)} samples lack a covariate, "
                f"and are left out of every test (missing values: {counts})."
            )
        return values
