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
from sklearn.utils.validation import check_is_fitted

from .._core.estimator import TableEstimator
from .._core.steps import unwrap
from .._core.typing import Array
from ..preprocessing import HousekeepingRankNormalizer
from ._frozen_pca import FrozenPCALandscape
from ._model import Model

FORMAT = "skhetero landscape"
VERSION = 1
_MODEL_ARRAYS = ("mean", "weights", "axes", "variances", "readout")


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


def _describe(name: str, step: Any, **own: Any) -> dict[str, Any]:
    check_is_fitted(step)
    return {
        "name": name,
        "parameters": step.get_params(),
        "columns": step._columns,
        "cohort_columns": step._cohort_columns,
        "by_name": step._by_name,
        "cohorts": step.cohorts_,
        **own,
    }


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
    header["landscape"], model = _describe(name, landscape), landscape._model
    header["landscape"] |= {
        "genes": landscape._genes,
        "noise": model.noise,
        "platform_axis": model.has_platform_axis,
        "variance": landscape._variance,
        "usual_residual": landscape._usual_residual,
    }
    for name, step in before:
        header["normalizer"] = _describe(
            name, step, genes=step.genes_, housekeeping=step.housekeeping_
        )
    arrays = {key: getattr(model, key) for key in _MODEL_ARRAYS}
    if include_reference:
        reference = landscape._reference()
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


def _restore(step: TableEstimator, saved: dict[str, Any], *lists: str) -> list[Array]:
    """Give a step its parameters and columns; find the named lists among them."""
    step.set_params(**saved["parameters"])
    step._remember_columns(
        pd.Index(saved["columns"]), saved["cohort_columns"], saved["by_name"]
    )
    positions = [step._features.get_indexer(saved[key]) for key in lists]
    if any((own < 0).any() for own in positions):
        raise ValueError("it lists genes that are not among its columns")
    return positions


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> Pipeline:
    steps = []
    if saved := header.get("normalizer"):
        normalizer = HousekeepingRankNormalizer()
        kept, housekeeping = _restore(normalizer, saved, "genes", "housekeeping")
        normalizer._adopt(kept, housekeeping, np.fromiter(saved["cohorts"], object))
        steps.append((saved["name"], normalizer))
    landscape, saved = FrozenPCALandscape(), header["landscape"]
    (used,) = _restore(landscape, saved, "genes")
    parts = {key: arrays[key] for key in _MODEL_ARRAYS}
    model = Model(
        noise=saved["noise"], has_platform_axis=saved["platform_axis"], **parts
    )
    if not all(np.isfinite(part).all() for part in [*parts.values(), saved["noise"]]):
        raise ValueError("it holds numbers that are not finite")
    if model.axes.shape != (len(model.variances), len(used)):
        raise ValueError("its axes do not match its genes")
    landscape._adopt(
        model, used, saved["variance"], np.fromiter(saved["cohorts"], object)
    )
    landscape._usual_residual, landscape.embedding_ = saved["usual_residual"], None
    if reference := header.get("reference"):
        ids = pd.MultiIndex.from_arrays(reference["ids"], names=reference["names"])
        index = ids if ids.nlevels > 1 else ids.get_level_values(0)
        landscape.embedding_ = pd.DataFrame(
            arrays["reference"], index, landscape._names_out
        )
    return Pipeline([*steps, (saved["name"], landscape)])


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
