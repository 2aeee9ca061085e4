"""Which columns of MaxQuant's protein groups hold a quantity, and for which sample."""

import re
from collections.abc import Sequence

from .._core.checks import examples
from ._faults import check_samples
from ._header import heading_key
from ._text import FilePath

_QUANTITIES = (
    *("LFQ intensity", "Intensity", "iBAQ", "Top3", "MS/MS count"),
    *("Reporter intensity corrected", "Reporter intensity", "Ratio H/L normalized"),
)
# Headings that start like a quantity's, and hold something else.
_OTHER = {
    "ibaq": "peptides$",
    "reporterintensity": "(?:not.)?corrected|count",
    **dict.fromkeys(
        ("ratiohl", "ratiohm", "ratioml"), "normalized|variability|(?:iso.)?count|type"
    ),
}


def position(names: list[str], headings: Sequence[str]) -> int | None:
    """Where the first of `headings` that the file has is."""
    keys = [heading_key(name) for name in names]
    return next((keys.index(k) for k in map(heading_key, headings) if k in keys), None)


def _matches(names: list[str], quantity: str) -> dict[int, str]:
    words = r"[\W_]+".join(re.findall(r"[^\W_]+", quantity))
    other = _OTHER.get(heading_key(quantity), "(?!)")
    pattern = re.compile(
        rf"{words}(?:(?:\s++|[._])(?!(?:{other})(?:[\W_]|$))(.+))?", re.IGNORECASE
    )
    matches = enumerate(map(pattern.fullmatch, names))
    return {j: match[1] or "" for j, match in matches if match}


def _find_samples(names: list[str], quantity: str, path: FilePath) -> dict[int, str]:
    """Every column of `quantity` but the totals, unless there is only a total."""
    found = _matches(names, quantity)
    if not found:
        offered = [known for known in _QUANTITIES if _matches(names, known)]
        mend = f"Pass quantity= one of {examples(offered, 8)}."
        raise ValueError(
            f"{path} has no {quantity!r} columns. "
            + (mend if offered else f"Its columns are {examples(names, 8)}.")
        )
    totals = {""}
    is_reporter = heading_key(quantity).startswith("reporter")
    is_silac = any(heading_key(name).startswith("ratiohl") for name in names)
    if is_reporter or is_silac:
        # Beside "H run1" stand "H", summed over runs, and "run1", summed over labels.
        channel = re.compile(r"(\d+)[\W_](.+)" if is_reporter else r"([LMH])[\W_](.+)")
        for match in filter(None, map(channel.fullmatch, found.values())):
            totals.update(match.groups()[: 1 if is_reporter else 2])
    samples = {j: sample for j, sample in found.items() if sample not in totals}
    return samples or {j: names[j] for j in found}


def choose_samples(
    names: list[str], quantity: str, ignore: list[str], path: FilePath
) -> dict[int, str]:
    """The sample of each wanted column, by position."""
    found = _find_samples(names, quantity, path)
    if absent := [name for name in ignore if name not in [*names, *found.values()]]:
        raise ValueError(f"ignore names {examples(absent)}, which {path} lacks.")
    samples = {
        j: s for j, s in found.items() if s not in ignore and names[j] not in ignore
    }
    if not samples:
        raise ValueError(f"ignore names every sample of {path}.")
    check_samples(samples.values(), path)
    return samples
