"""A landscape's model as the numbers and arrays of a file, and back."""

from typing import Any

import numpy as np

from .._core.states import arrays_of, checked_arrays
from ._model import Model, Platforms

_NUMBERS = ("noise", "total_variance")


def model_state(model: Model) -> dict[str, Any]:
    """Numbers, and under "arrays" a dict of arrays."""
    platforms = {f"platform_{k}": own for k, own in arrays_of(model.platforms).items()}
    numbers = {name: float(getattr(model, name)) for name in _NUMBERS}
    arrays = arrays_of(model) | platforms
    return numbers | {"minds_undetected": model.minds_undetected, "arrays": arrays}


def model_from_state(state: dict[str, Any]) -> Model:
    """The inverse of `model_state`, given also the state's "genes" and "cohorts"."""
    arrays, n_genes = state["arrays"], len(state["genes"])
    n_axes, n_components = arrays["readout"].shape
    n_platforms, n_free = arrays["platform_centres"].shape
    own: dict[str, Any] = checked_arrays(
        arrays,
        {
            "mean": (n_genes,),
            "weights": (n_genes,),
            "gene_noise": (n_genes,),
            "axes": (n_axes, n_genes),
            "variances": (n_axes,),
            "readout": (n_axes, n_components),
            "origin": (n_components,),
        },
    )
    platforms = checked_arrays(
        arrays,
        {
            "platform_cohorts": (n_platforms,),
            "platform_centres": (n_platforms, n_free),
            "platform_widths": (n_free,),
            "platform_scales": (n_platforms,),
            "platform_residuals": (n_platforms,),
        },
    )
    numbers: dict[str, Any] = {name: float(state[name]) for name in _NUMBERS}
    if not np.isfinite([*numbers.values()]).all():
        raise ValueError("the state holds numbers that are not finite")
    if not n_components + n_free <= n_axes <= n_genes:
        raise ValueError("the state's axes do not match its genes")
    if not np.isin(
        platforms["platform_cohorts"], range(-1, len(state["cohorts"]))
    ).all():
        raise ValueError("the state's platforms are not among its cohorts")
    return Model(
        **(numbers | own),
        platforms=Platforms(*platforms.values()),
        minds_undetected=bool(state["minds_undetected"]),
    )
