"""The landscape file: a NumPy archive of plain arrays and one JSON header."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.states import arrays_of, checked_arrays
from .._core.steps import unwrap
from .._core.typing import Array
from ..preprocessing import HousekeepingRankNormalizer
from ._archive import read_arrays, write_arrays
from ._classifier import LandscapeClassifier
from ._frozen_pca import FrozenPCALandscape
from ._model import Platforms
from ._placing import reference_patients

FORMAT = "skhetero landscape"
VERSION = 2
# What stands before the names of each part's arrays.
_PREFIXES = {"normalizer": "normalizer_", "classifier": "classifier_", "landscape": ""}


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


def _parts(model: Any) -> dict[str, tuple[str, Any]]:
    """The name and the estimator of each part of a model that can be saved."""
    model = unwrap(model)
    steps = (model if isinstance(model, Pipeline) else make_pipeline(model)).steps
    steps = [(name, unwrap(step)) for name, step in steps]
    kinds = [type(step) for _, step in steps]
    if kinds == [LandscapeClassifier]:
        check_is_fitted(steps[0][1])
        return _parts(steps[0][1].landscape_) | {"classifier": steps[0]}
    if kinds in (
        [FrozenPCALandscape],
        [HousekeepingRankNormalizer, FrozenPCALandscape],
    ):
        return dict(zip(["landscape", "normalizer"], steps[::-1], strict=False))
    raise TypeError(
        "Give a LandscapeClassifier, or a Pipeline of a HousekeepingRankNormalizer and a "
        f"FrozenPCALandscape; got {[kind.__name__ for kind in kinds]}. If more steps "
        "follow those two, save pipeline[:2]."
    )


def save_landscape(
    pipeline: Any, path: str | os.PathLike[str], *, include_reference: bool = False
) -> None:
    """Save a landscape or a classifier in one file that is safe to share.

    The file holds no pickle and no patient's profile, and every later version of this
    package opens it. It is written in full before it replaces any file of the same
    name, whose permissions it keeps.

    Parameters
    ----------
    pipeline : fitted LandscapeClassifier or Pipeline
        A Pipeline has a `HousekeepingRankNormalizer` and then a `FrozenPCALandscape`.
        The landscape alone will do too.
    path : str or path
    include_reference : bool, default=False
        Whether to include the training patients' ids and coordinates. Finding
        neighbours and drawing the reference need them.
    """
    parts = _parts(pipeline)
    arrays: dict[str, Array] = {}
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    for part, (name, step) in parts.items():
        header[part] = _describe(name, step)
        own = header[part].pop("arrays")
        arrays |= {_PREFIXES[part] + key: own[key] for key in own}
    if include_reference:
        landscape = parts["landscape"][1]
        reference = reference_patients(landscape)
        ids = reference.index
        levels = [ids.get_level_values(i) for i in range(ids.nlevels)]
        header["reference"] = {"names": list(ids.names), "ids": levels}
        arrays["reference"] = reference.to_numpy()
        arrays["reference_cohorts"] = landscape.reference_cohorts_
    arrays["header"] = np.frombuffer(
        json.dumps(header, default=_plain).encode(), np.uint8
    )
    write_arrays(Path(path).expanduser().resolve(), arrays)


def _from_format_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Add what format 2 has besides, such that samples lie where they did."""
    saved, (n_axes, n_components) = header["landscape"], arrays["readout"].shape
    saved |= {"total_variance": saved["variance"], "minds_undetected": False}
    # The first free axis is the mean profile's.
    along = arrays["axes"] @ (arrays["mean"] * arrays["weights"])
    n_free = n_axes - int(np.abs(along).argmax()) if saved["platform_axis"] else 0
    arrays |= {
        f"platform_{k}": own for k, own in arrays_of(Platforms.none(n_free)).items()
    }
    arrays["origin"] = np.zeros(n_components)
    arrays["gene_noise"] = np.ones(len(saved["genes"]))
    if "reference" in header:
        arrays["reference_cohorts"] = np.full(len(arrays["reference"]), -1)


def _restore(
    step: Any, part: str, header: dict[str, Any], arrays: dict[str, Array], **more: Any
) -> tuple[str, Any]:
    saved, prefix = header[part], _PREFIXES[part]
    own = {
        key.removeprefix(prefix): arrays[key]
        for key in arrays
        if key.startswith(prefix)
    }
    step.set_params(**saved["parameters"]).set_state(saved | more | {"arrays": own})
    return saved["name"], step


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> Any:
    if header["version"] == 1:
        _from_format_1(header, arrays)
    steps, landscape = [], FrozenPCALandscape()
    if "normalizer" in header:
        steps.append(
            _restore(HousekeepingRankNormalizer(), "normalizer", header, arrays)
        )
    steps.append(_restore(landscape, "landscape", header, arrays))
    if reference := header.get("reference"):
        ids = pd.MultiIndex.from_arrays(reference["ids"], names=reference["names"])
        index = ids if ids.nlevels > 1 else ids.get_level_values(0)
        landscape.embedding_ = pd.DataFrame(
            arrays["reference"], index, landscape.get_feature_names_out()
        )
        (landscape.reference_cohorts_,) = checked_arrays(
            arrays, {"reference_cohorts": index.shape}
        ).values()
    if "classifier" not in header:
        return Pipeline(steps)
    inner = Pipeline(steps)
    return _restore(
        LandscapeClassifier(), "classifier", header, arrays, landscape=inner
    )[1]


def load_landscape(path: str | os.PathLike[str]) -> Any:
    """Open a file that `save_landscape` wrote. No code in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    model : fitted Pipeline or LandscapeClassifier
        It places and labels samples exactly as the one that was saved.
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            header = json.loads(read_arrays(file, ["header"])["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] <= VERSION:
                return _build(header, read_arrays(file))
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
