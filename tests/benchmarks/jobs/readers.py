"""The readers, beside pandas.read_csv told the separator and the id column."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from skhetero.io import read_clinical, read_expression
from tests.benchmarks.harness import best_time, job


def peak_megabytes(read):
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def write_matrix(path, values, rows, columns):
    with path.open("w") as file:
        print("id", *columns, sep="\t", file=file)
        for name, row in zip(rows, values, strict=True):
            print(name, "\t".join(map(repr, row.tolist())), sep="\t", file=file)


@job
def reading_expression(rng):
    values = rng.lognormal(1, 1, size=(20000, 1000))
    genes = [f"ENSG{j:011}" for j in range(20000)]
    samples = [f"s{i}" for i in range(1000)]
    for title, stored, rows, columns in [
        ("genes in rows, 4 decimals", values.round(4), genes, samples),
        ("genes in rows, 17 digits", values, genes, samples),
        ("genes in columns, 4 decimals", values.round(4).T, samples, genes),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "matrix.tsv")
            write_matrix(path, stored, rows, columns)
            read = partial(read_expression, path)
            peer = partial(pd.read_csv, path, sep="\t", index_col=0)
            table, ours = best_time(read)
            exact = np.array_equal(table, stored.T if rows is genes else stored)
            yield (
                f"read_expression, 20,000 x 1,000, {title}",
                ours,
                "pandas",
                best_time(peer)[1],
                1.5,
                f"exact: {exact}; peak {peak_megabytes(read):.0f} MB, "
                f"pandas {peak_megabytes(peer):.0f} MB",
            )


@job
def reading_clinical(rng):
    n = 10000
    table = pd.DataFrame(
        {f"x{j}": rng.normal(50, 10, n).round(1) for j in range(25)}
        | {f"c{j}": rng.choice(["low", "mid", "high"], n) for j in range(25)},
        pd.Index([f"P{i}" for i in range(n)], name="patient_id"),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clinical.csv")
        table.to_csv(path)
        result, ours = best_time(lambda: read_clinical(path))
        expected, theirs = best_time(lambda: pd.read_csv(path, index_col=0))
    # It examines every cell's text, so the target only bounds what that costs.
    yield (
        "read_clinical, 10,000 x 50",
        ours,
        "pandas",
        theirs,
        0.05,
        f"same: {result.equals(expected)}",
    )
