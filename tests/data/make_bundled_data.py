"""Make the files in skhetero/datasets/data from the public tables.

Usage: python tests/data/make_bundled_data.py FOLDER_OF_PUBLIC_TABLES
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from skhetero.preprocessing import STABLE_GENES

OUT = Path(__file__).parents[2] / "skhetero" / "datasets" / "data"
N_GENES = 1500
CURRENT_SYMBOLS = {
    "CUGBP1": "CELF1",
    "HNRPK": "HNRNPK",
    "SFRS8": "SFSWAP",
    "SFRS1": "SRSF1",
    "SFRS3": "SRSF3",
}


def save(table, name):
    table.to_csv(OUT / f"{name}.csv.xz", float_format="%.7g")


def stack(tables):
    return pd.concat(tables, names=["cohort", "sample"])


def breast(source):
    names = ["gse1992", "gse3143", "gse4335"]
    expression = {
        name: pd.read_parquet(source / name / "expression.parquet").rename(
            columns=CURRENT_SYMBOLS
        )
        for name in names
    }
    shared = sorted(set.intersection(*(set(t.columns) for t in expression.values())))
    priority = sum(t[shared].var().rank() for t in expression.values())
    priority[priority.index.isin(STABLE_GENES)] = np.inf
    genes = sorted(priority.nlargest(N_GENES).index)

    clinical = {
        name: pd.read_csv(source / name / "clinical.csv", index_col=0, na_values=["x"])
        for name in names
    }
    clinical = stack(
        {
            name: table.rename(columns={"tumor_size": "size", "erlev": "er_level"})
            for name, table in clinical.items()
        }
    ).dropna(subset="er")
    clinical["node_positive"] = clinical["node_status"].clip(upper=1)
    order = [
        "er",
        "er_level",
        "age",
        "grade",
        "size",
        "node_positive",
        "metastasis",
        "histology",
        "time",
        "event",
    ]
    save(clinical[order], "breast_clinical")
    values = stack({name: table[genes] for name, table in expression.items()})
    save(values.loc[clinical.index].astype(float).round(3), "breast_expression")


def acc(source):
    for view in ("mrna", "mirna", "cna", "mutation", "protein"):
        table = pd.read_parquet(source / "miniacc" / f"{view}.parquet").astype(float)
        table = np.log2(table + 1) if view in ("mrna", "mirna") else table
        save(table.round(3).rename_axis("patient"), f"acc_{view}")
    raw = pd.read_csv(source / "miniacc" / "clinical.csv", index_col=0)
    clinical = {
        "age": raw["years_to_birth"],
        "sex": raw["gender"],
        "stage": raw["pathologic_stage"].str.removeprefix("stage ").str.upper(),
        "radiation": raw["radiation_therapy"],
        "days": raw["days_to_death"].fillna(raw["days_to_last_followup"]),
        "event": raw["vital_status"],
        "expression_subtype": raw["C1A.C1B"],
        "methylation_subtype": raw["MethyLevel"],
        "integrated_subtype": raw["COC"],
        "purity": raw["purity"],
        "ploidy": raw["ploidy"],
    }
    save(pd.DataFrame(clinical).rename_axis("patient"), "acc_clinical")


def rotterdam_gbsg(source):
    rotterdam, gbsg = (
        pd.read_csv(source / "rotterdam_gbsg" / f"{name}.csv", index_col=0).rename(
            index=f"{name[0].upper()}{{}}".format
        )
        for name in ("rotterdam", "gbsg")
    )
    died_in_view = (rotterdam["death"] == 1) & (
        rotterdam["dtime"] <= rotterdam["rtime"]
    )
    rotterdam["status"] = ((rotterdam["recur"] == 1) | died_in_view).astype(int)
    rotterdam["rfstime"] = rotterdam["rtime"]
    gbsg["size_mm"] = gbsg["size"]
    gbsg["size"] = pd.cut(
        gbsg["size"], [0, 20, 50, np.inf], labels=["<=20", "20-50", ">50"]
    )
    names = {
        "age": "age",
        "meno": "menopause",
        "size": "size",
        "size_mm": "size_mm",
        "grade": "grade",
        "nodes": "nodes",
        "er": "er",
        "pgr": "pgr",
        "hormon": "hormone_therapy",
        "chemo": "chemotherapy",
        "year": "year",
        "rfstime": "rfs_days",
        "status": "rfs_event",
        "dtime": "os_days",
        "death": "os_event",
    }
    table = stack({"gbsg": gbsg, "rotterdam": rotterdam})
    save(table[list(names)].rename(columns=names), "rotterdam_gbsg")


def liver(source):
    folder = source / "proteomics_liver_plasma"
    proteins = pd.read_csv(folder / "features.csv", index_col=0)
    values = pd.read_parquet(folder / "X.parquet")[proteins.index].astype(float)
    # A group's whole list of accessions runs to thousands of characters.
    names = pd.Index(proteins.index.str.split(";").str[0], name="protein")
    assert names.is_unique
    save(np.log2(values).round(3).set_axis(names, axis=1), "liver_proteomics")
    proteins = proteins.rename(columns={"symbol": "gene", "protein_names": "name"})
    save(proteins[["gene", "genes", "name"]].set_axis(names), "liver_proteins")
    raw = pd.read_csv(folder / "samples.csv", index_col=0).loc[values.index]
    groups = {
        "healthy": "healthy",
        "type 2 diabetes mellitus": "T2D",
        "non-alcoholic fatty liver disease": "NAFLD",
        "type 2 diabetes mellitus|non-alcoholic fatty liver disease": "T2D+NAFLD",
        "liver cirrhosis": "cirrhosis",
    }
    clinical = {
        "group": raw["disease"].map(groups),
        "bmi": raw["body_mass_index"].round(1),
        "alt": raw["alanine_aminotransferase_measurement"],
        "ast": raw["aspartate_aminotransferase_measurement"],
        "ggt": raw["gamma_glutamyl_transferase_measurement"],
        "hba1c": raw["hemoglobin_a1c_measurement"],
    }
    save(pd.DataFrame(clinical), "liver_clinical")


if __name__ == "__main__":
    for make in (breast, acc, rotterdam_gbsg, liver):
        make(Path(sys.argv[1]))
