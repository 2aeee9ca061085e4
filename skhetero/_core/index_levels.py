"""What the levels of a table's index say: its cohorts, its patients and their visits."""

import re
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from .checks import examples
from .typing import Array

COHORT_LEVEL = "cohort"

_SUFFIX = "s?(id|name|label|number|no|code|barcode)?"
# In trial databases, "study id" and "hospital number" are the patient's.
_COHORT_NAME = re.compile(
    r"(?!studyid|studyn[ou]|hospitaln[ou])"
    r"(cohort|study|studies|site|studysite|tissuesourcesite|batch|batches|cent(re|er)"
    r"|hospital|clinic|institution|lab|laboratory|trial|dataset|platform)" + _SUFFIX
)
_PATIENT_NAME = re.compile(
    r".*(patient|subject|subj|participant|individual|donor|person|case|record|animal"
    rf"|mouse|sample){_SUFFIX}|id|pid|eid|mrn|seqn|barcode"
)
# Matched sets and time series, which their own estimators read.
_UNIT_NAME = re.compile("set|matchedset|stratum|series|replicate")
_TIME_NAME = re.compile(f"(time|timepoint|visit){_SUFFIX}")


def _is(pattern: re.Pattern[str], name: Any) -> bool:
    letters = re.sub("[^a-z]", "", name.lower()) if isinstance(name, str) else ""
    return bool(pattern.fullmatch(letters))


def named_cohort(names: list[Any]) -> list[Any]:
    """Those of `names` that are cohort or end in __cohort, in any letter case."""
    endings = (COHORT_LEVEL, f"__{COHORT_LEVEL}")
    return [n for n in names if isinstance(n, str) and n[-8:].lower() in endings]


def cohort_level_name(name: Hashable) -> Hashable:
    """A name for a level of cohorts, which both "auto" and `name` itself find."""
    return name if named_cohort([name]) else f"{name}__{COHORT_LEVEL}"


def means_cohort(name: Any) -> bool:
    """Whether a name, such as "study" or "Batch ID", says that it holds cohorts."""
    return _is(_COHORT_NAME, name)


def means_patient(name: Any) -> bool:
    """Whether a name, such as "donor" or "Patient ID", says that it holds patients."""
    return _is(_PATIENT_NAME, name)


def _count(index: pd.Index, level: int) -> int:
    """The number of different values of a level."""
    if isinstance(index, pd.MultiIndex):
        return int(
            np.count_nonzero(np.bincount(index.codes[level].astype(np.intp) + 1))
        )
    return index.nunique(dropna=False)


def _patient_level(index: pd.Index) -> int | None:
    """The first level with an id's name; else the last, if it is named and like an id."""
    names = index.names
    for level, name in enumerate(names):
        if _is(_PATIENT_NAME, name):
            return level
    known = (_COHORT_NAME, _UNIT_NAME, _TIME_NAME)
    if names[-1] is None or any(_is(pattern, names[-1]) for pattern in known):
        return None
    # Resampling repeats some ids, and still leaves over half of them different.
    return len(names) - 1 if 2 * _count(index, -1) > len(index) else None


def settled_level(
    index: pd.Index, declared: Collection[Hashable], strict: bool
) -> Hashable | None:
    """The level that groups rows under a cohort's name. `declared` have other roles."""
    counts = {
        name: _count(index, level)
        for level, name in enumerate(index.names)
        if means_cohort(name) and name not in declared
    }
    grouping = [name for name, n in counts.items() if n < max(len(index), 2)]
    varying = [name for name in grouping if counts[name] > 1]
    if strict and len(varying) > 1:
        raise ValueError(
            f"The index levels {examples(varying)} could each be the cohort. Pick one "
            "with cohort=, or name it 'cohort'."
        )
    return next(iter(varying + grouping), None)


def _numbers_rows(index: pd.Index, level: int) -> bool:
    """Whether a level may be the row labels of tables that `pd.concat` stacked."""
    if level < index.nlevels - 1 or index.names[level] is not None:
        return False
    is_whole = index.get_level_values(level).dtype.kind in "iu"
    return is_whole or 10 * _count(index, level) > len(index)


def check_levels_explained(
    index: pd.Index, cohort: Hashable, declared: Collection[Hashable]
) -> None:
    """Raise for a level that groups rows, unless it is `declared` or its name says how."""
    if index.nlevels == 1 and index.is_unique:
        return
    patient = _patient_level(index)
    for level, name in enumerate(index.names):
        is_unit = _is(_UNIT_NAME, name) or (name is not None and name in declared)
        # Later levels tell one unit's rows apart, as visits and eyes do.
        if level == patient or is_unit:
            return
        is_cohort = name is not None and name == cohort
        if is_cohort or _is(_TIME_NAME, name) or _numbers_rows(index, level):
            continue
        if 1 < (count := _count(index, level)) < len(index):
            names = [*index.names[:level], "cohort", *index.names[level + 1 :]]
            raise ValueError(
                f"The index level {level if name is None else repr(name)} puts the "
                f"{len(index)} rows in {count} groups "
                f"({examples(index.get_level_values(level).unique(), 3)}), and its name "
                "does not say what they are. If they are cohorts, say so: "
                f"X.rename_axis({names if len(names) > 1 else 'cohort'!r}). If they are "
                "patients, name it 'patient'. If they are neither, drop the level, or "
                "pool the rows with cohort=None."
            )


def repeated_patients(index: pd.Index, cohorts: Array) -> Array | None:
    """A number for each row's patient, or None if no named id repeats within a cohort."""
    if index.nlevels == 1 and index.is_unique:
        return None
    if (patient := _patient_level(index)) is None:
        return None
    codes = cohorts.astype(np.int64)
    # Each group before it may number its patients anew.
    for level in range(patient + 1):
        if not _is(_TIME_NAME, index.names[level]):
            own = pd.factorize(index.get_level_values(level))[0]
            if level == patient:
                # Rows without an id are not one patient.
                own = np.where(own < 0, own.max() + 1 + np.arange(len(own)), own)
            codes = pd.factorize(codes * (2 * len(index) + 1) + own)[0]
    return codes if codes.max() + 1 < len(index) else None
