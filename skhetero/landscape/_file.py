"""The landscape file: a NumPy archive of plain arrays and one JSON header."""

import json
import os
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from .._core.steps import unwrap
from .._core.typing import Array
from ..preprocessing import HousekeepingRankNormalizer
from ._frozen_pca import FrozenPCALandscape
from ._placing import reference_patients

FORMAT = "skhetero landscape"
VERSION = 1


def _plain(value: Any) -> Any:
    """What JSON can hold of a value that it does not know."""
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        return value.tolist()
    if isinstance(value, set | frozenset | range):
        return sorted(value)
    raise TypeError(
        f"{value!r} cannot be saved. Names of genes, cohorts and patients must be text "
        "or numbers."
    )


def _describe(name: str, step: Any) -> dict[str, Any]:
    return {"name": name, "parameters": step.get_params(), **step.get_state()}


def save_landscape(
    pipeline: Any, path: str | os.PathLike[str], *, include_reference: bool = False
) -> None:
    """Save a normaliser and its landscape in one file that is safe to share.

    The file holds no pickle, and every later version of this package opens it. It
    is written in full before it replaces any file of the same name.

    Parameters
    ----------
    pipeline : fitted Pipeline
        A `HousekeepingRankNormalizer` and then a `FrozenPCALandscape`, or the
        landscape alone.
    path : str or path
    include_reference : bool, default=False
        Whether to include the training patients' ids and coordinates. Finding
        neighbours and drawing the reference need them.
    """
    pipeline = unwrap(pipeline)
    steps = (
        pipeline.steps
        if isinstance(pipeline, Pipeline)
        else make_pipeline(pipeline).steps
    )
    *before, (name, landscape) = ((name, unwrap(step)) for name, step in steps)
    kinds = [type(step) for _, step in before]
    if type(landscape) is not FrozenPCALandscape or kinds not in (
        [],
        [HousekeepingRankNormalizer],
    ):
        raise TypeError(
            "Give a Pipeline of a HousekeepingRankNormalizer and a FrozenPCALandscape; "
            f"got {[type(unwrap(step)).__name__ for _, step in steps]}. If more steps "
            "follow them, save pipeline[:2]."
        )
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    header["landscape"] = _describe(name, landscape)
    arrays = header["landscape"].pop("arrays")
    for name, step in before:
        header["normalizer"] = _describe(name, step)
    if include_reference:
        reference = reference_patients(landscape)
        ids = reference.index
        levels = [ids.get_level_values(i) for i in range(ids.nlevels)]
        header["reference"] = {"names": list(ids.names), "ids": levels}
        arrays["reference"] = reference.to_numpy()
    arrays["header"] = np.frombuffer(
        json.dumps(header, default=_plain).encode(), np.uint8
    )

    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be written: its folder does not exist.")
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            np.savez_compressed(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _restore(step: Any, saved: dict[str, Any]) -> tuple[str, Any]:
    return saved["name"], step.set_params(**saved["parameters"]).set_state(saved)


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> Pipeline:
    steps, landscape = [], FrozenPCALandscape()
    if saved := header.get("normalizer"):
        steps.append(_restore(HousekeepingRankNormalizer(), saved))
    steps.append(_restore(landscape, header["landscape"] | {"arrays": arrays}))
    if reference := header.get("reference"):
        ids = pd.MultiIndex.from_arrays(reference["ids"], names=reference["names"])
        index = ids if ids.nlevels > 1 else ids.get_level_values(0)
        landscape.embedding_ = pd.DataFrame(
            arrays["reference"], index, landscape.get_feature_names_out()
        )
    return Pipeline(steps)


def load_landscape(path: str | os.PathLike[str]) -> Pipeline:
    """Open a file that `save_landscape` wrote. No code in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    pipeline : fitted Pipeline
        It places samples exactly as the one that was saved.
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].tobytes())
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if header["version"] <= VERSION:
                    if damaged := zipfile.ZipFile(file).testzip():
                        raise ValueError(f"{damaged} fails its checksum")
                    return _build(header, dict(archive))
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(LookupError, TypeError, ValueError),
        ) as error:
            raise ValueError(
                f"{path} is damaged, or is not a landscape file: {error}."
            ) from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this skhetero reads up to "
        f"{VERSION}. Upgrade skhetero."
    )
