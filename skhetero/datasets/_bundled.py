"""Loaders of the data that ships with the package."""

from importlib.resources import files
from typing import Any

import pandas as pd
from sklearn.utils import Bunch

from ..tables import merge_views

_DATA = files(__package__) / "data"


def _read(name: str, index: list[str] | str) -> pd.DataFrame:
    with (_DATA / f"{name}.csv.xz").open("rb") as file:
        # Copying joins the parser's one block a column into one a dtype.
        return pd.read_csv(file, compression="xz", index_col=index).copy()


def _credits(name: str) -> str:
    text = (_DATA / "CREDITS.md").read_text(encoding="utf-8")
    return text.split(f"## {name}\n")[1].split("\n## ")[0].strip()


def _ordered(column: pd.Series, levels: list[Any]) -> pd.Series:
    return column.astype(pd.CategoricalDtype(levels, ordered=True))


def load_breast_cohorts(*, return_X_y: bool = False) -> Any:
    """Load expression and clinical data of three breast cancer cohorts.

    One is on Affymetrix arrays and two are on two-colour arrays, so their values
    are not comparable as they stand.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return `(data, target)` alone.

    Returns
    -------
    cohorts : Bunch
        `data` is 393 patients by 1,500 genes, indexed by (cohort, sample). `target`
        is ER status, 0 or 1. `clinical` has mixed types, and columns that some
        cohorts lack. `DESCR` gives the sources.

    Examples
    --------
    >>> from skhetero.datasets import load_breast_cohorts
    >>> load_breast_cohorts().data.groupby("cohort").size().to_dict()
    {'gse1992': 122, 'gse3143': 158, 'gse4335': 113}
    """
    data = _read("breast_expression", ["cohort", "sample"])
    clinical = _read("breast_clinical", ["cohort", "sample"])
    for name, levels in (
        ("grade", [1, 2, 3]),
        ("size", [1, 2, 3, 4]),
        ("er_level", [0, 1, 2, 3]),
    ):
        clinical[name] = _ordered(clinical[name], levels)
    target = clinical["er"].copy()
    if return_X_y:
        return data, target
    return Bunch(
        data=data, target=target, clinical=clinical, DESCR=_credits("breast_cohorts")
    )


def load_acc_multiomics(*, return_X_y: bool = False) -> Any:
    """Load five assays of 92 adrenocortical carcinomas. Most patients lack one.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return `(data, target)` alone.

    Returns
    -------
    tumours : Bunch
        `data` has columns named `view__feature`, and `views` has each assay's own
        table. `target` is vital status, 1 for dead. `clinical` holds survival,
        stage and the published subtypes. `DESCR` gives the sources.

    Examples
    --------
    >>> from skhetero.datasets import load_acc_multiomics
    >>> {name: len(view) for name, view in load_acc_multiomics().views.items()}
    {'mrna': 79, 'mirna': 80, 'cna': 90, 'mutation': 90, 'protein': 46}
    """
    names = ("mrna", "mirna", "cna", "mutation", "protein")
    views = {name: _read(f"acc_{name}", "patient") for name in names}
    clinical = _read("acc_clinical", "patient")
    clinical["stage"] = _ordered(clinical["stage"], ["I", "II", "III", "IV"])
    data, target = merge_views(views).loc[clinical.index], clinical["event"].copy()
    if return_X_y:
        return data, target
    return Bunch(
        data=data,
        target=target,
        views=views,
        clinical=clinical,
        DESCR=_credits("acc_multiomics"),
    )


def load_rotterdam_gbsg() -> Bunch:
    """Load therapy and survival of two breast cancer cohorts.

    Returns
    -------
    cohorts : Bunch
        `data` is 3,668 patients indexed by (cohort, sample). Only Rotterdam has
        `chemotherapy`, `year` and overall survival, and only GBSG has `size_mm`.
        `DESCR` gives the sources and units.

    Examples
    --------
    >>> from skhetero.datasets import load_rotterdam_gbsg
    >>> load_rotterdam_gbsg().data.groupby("cohort").size().to_dict()
    {'gbsg': 686, 'rotterdam': 2982}
    """
    data = _read("rotterdam_gbsg", ["cohort", "sample"])
    data["size"] = _ordered(data["size"], ["<=20", "20-50", ">50"])
    data["grade"] = _ordered(data["grade"], [1, 2, 3])
    return Bunch(data=data, DESCR=_credits("rotterdam_gbsg"))


def load_liver_proteomics(*, return_X_y: bool = False) -> Any:
    """Load plasma proteomes of 48 people with and without liver disease.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return `(data, target)` alone.

    Returns
    -------
    plasma : Bunch
        `data` is log2 intensities of 956 protein groups, each named by its first
        accession, and 59% of it is missing. `target` is 1 for fatty liver disease or
        cirrhosis. `feature_genes` maps columns to gene symbols, for the 871 that have
        one, and `proteins` adds each group's other genes and its name. `clinical`
        has the study's five groups and blood tests. `DESCR` gives the source.

    Examples
    --------
    >>> from skhetero.datasets import load_liver_proteomics
    >>> plasma = load_liver_proteomics()
    >>> plasma.data.shape, plasma.feature_genes["P05121"]
    ((48, 956), 'SERPINE1')
    """
    data = _read("liver_proteomics", "sample")
    clinical = _read("liver_clinical", "sample")
    diseased = clinical["group"].isin(["NAFLD", "T2D+NAFLD", "cirrhosis"])
    target = diseased.astype("int64").rename("liver_disease")
    if return_X_y:
        return data, target
    proteins = _read("liver_proteins", "protein")
    return Bunch(
        data=data,
        target=target,
        feature_genes=proteins["gene"].dropna().to_dict(),
        proteins=proteins,
        clinical=clinical,
        DESCR=_credits("liver_proteomics"),
    )
