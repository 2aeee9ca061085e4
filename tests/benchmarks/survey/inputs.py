"""Public tables, cut or stretched to a size."""

from functools import cache

import numpy as np
import pandas as pd

from skhetero.io import read_gmt
from tests.benchmarks.harness import DATA


@cache
def read(path, index_col=0):
    if path.endswith(".parquet"):
        return pd.read_parquet(DATA / path)
    return pd.read_csv(DATA / path, index_col=index_col)


def _labelled(X, y):
    y = y.reindex(X.index).dropna().sample(frac=1, random_state=0)
    return X.loc[y.index], y.to_numpy()


def rnaseq():
    X = read("scanb/expression.parquet")
    return _labelled(X, read("scanb/clinical.csv")["er"])


def zscores():
    X = read("metabric/expression_zscores.parquet").dropna(axis=1)
    return _labelled(X, read("metabric/clinical.csv")["ER_STATUS"])


def clinical():
    X = read("metabric/clinical.csv").drop(columns="COHORT").dropna()
    return _labelled(X.drop(columns=["ER_STATUS", "ER_IHC"]), X["ER_STATUS"])


def proteins():
    X = np.log2(read("proteomics_alzheimer_csf/X.parquet").dropna(axis=1))
    return _labelled(X, read("proteomics_alzheimer_csf/samples.csv")["ad"])


def methylation():
    X = read("methylation_coad/beta.parquet").dropna(axis=1)
    return X, np.arange(len(X)) % 2


def omics():
    views = [
        read(f"tcga_multiomics_705/{view}.parquet")
        .iloc[:, :200]
        .add_prefix(f"{view}__")
        for view in ("mrna", "protein", "cna")
    ]
    # Columns take turns, so that a narrow cut has every view.
    X = pd.concat(views, axis=1).iloc[:, np.arange(600).reshape(3, -1).T.ravel()]
    y = read("tcga_multiomics_705/clinical.csv")["PR.Status"]
    return _labelled(X.astype(float), y[y.isin(["Positive", "Negative"])])


def genotypes(coding="dosage"):
    X = read(f"snp_asthma/asthma_{coding}.csv", None).dropna()
    X = X.sample(frac=1, random_state=0)
    return X.filter(regex="^rs"), X["casecontrol"].to_numpy()


def genotypes_with_a_rule():
    """The asthma study's own signal is so weak that no rule would be fitted."""
    X, _ = genotypes()
    flipped = np.random.default_rng(0).random(len(X)) < 0.1
    return X, ((X.iloc[:, 0] > 0) & (X.iloc[:, 5] == 0)).to_numpy() ^ flipped


def genotype_letters():
    return genotypes("genotypes")


def signalling():
    X = read("sachs/sachs_discrete_interventional.csv", None).iloc[:, :11]
    X = X.sample(frac=1, random_state=0)
    return X.drop(columns="Akt").astype(str), X["Akt"].to_numpy()


def time_series():
    X = read("dream4/size100_2_timeseries.csv.gz", None).filter(regex="^G")
    return X, np.arange(len(X)) % 2


@cache
def pathways():
    return read_gmt(DATA / "gene_sets/ReactomePathways.2021.gmt")


def _more_rows(X, y, n_rows, rng):
    """Rows drawn again, with noise on continuous columns so that none repeats."""
    rows = np.append(np.arange(len(X)), rng.integers(len(X), size=n_rows - len(X)))
    continuous = X.select_dtypes("floating").columns
    continuous = continuous[X[continuous].nunique() > 20]
    values = X[continuous].to_numpy()
    noisy = values[rows]
    noisy[len(X) :] += rng.normal(0, values.std(axis=0) / 2, noisy[len(X) :].shape)
    noisy = pd.DataFrame(noisy.clip(values.min(0), values.max(0)), columns=continuous)
    others = X.drop(columns=continuous).iloc[rows].reset_index(drop=True)
    return pd.concat([noisy, others], axis=1)[X.columns], y[rows]


def _more_columns(X, n_columns, rng):
    """Copies of the table side by side, each with its rows shuffled."""
    copies = [
        X.iloc[rng.permutation(len(X))].set_axis(X.index).add_suffix(f".{copy}")
        for copy in range(1, -(-n_columns // X.shape[1]))
    ]
    return pd.concat([X, *copies], axis=1).iloc[:, :n_columns]


def table(source, variant, n_rows, n_columns):
    """X and y of a source, given its usual shape. Gaps are 10%, scattered."""
    rng = np.random.default_rng(0)
    n_rows, n_columns = variant.shape(n_rows, n_columns)
    X, y = source()
    X, y = X.iloc[:n_rows, :n_columns], y[:n_rows]
    if len(X) < n_rows:
        X, y = _more_rows(X, y, n_rows, rng)
    X = _more_columns(X, n_columns, rng).set_axis([f"s{i}" for i in range(n_rows)])
    if variant.gaps:
        X = X.mask(rng.random(X.shape) < 0.1)
    # A copy joins the columns of each dtype, as they are in a table read from a file.
    return X.to_numpy(copy=True) if variant.array else X.copy(), y
