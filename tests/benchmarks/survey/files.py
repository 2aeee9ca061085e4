"""A case for every reader, writer, bundled table and simulator."""

import gzip
import inspect
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd

from skhetero import datasets, io, landscape
from tests.benchmarks.harness import DATA

from . import inputs
from .cases import USUAL, Step, case
from .functions import ROWS, fitted_landscape


@contextmanager
def scratch(name):
    with TemporaryDirectory() as folder:
        yield Path(folder, name)


def _text(path):
    with (gzip.open if path.endswith(".gz") else open)(DATA / path, "rt") as file:
        return file.read()


@case("read_expression", "rnaseq, 100 x 1,000, genes in rows", "`read_csv`")
def _(variant):
    with scratch("expression.tsv") as path:
        X, _ = inputs.table(inputs.rnaseq, variant, 100, 1000)
        X.T.rename_axis("gene").to_csv(path, sep="\t")
        yield Step(
            "",
            lambda: io.read_expression(path),
            lambda: pd.read_csv(path, sep="\t", index_col=0).T,
            same_job=True,
        )


@case("read_clinical", "clinical, 1,000 x 25", "`read_csv`")
def _(variant):
    with scratch("clinical.csv") as path:
        X, _ = inputs.table(inputs.clinical, variant, 1000, 25)
        X.rename_axis("patient_id").to_csv(path)
        yield Step(
            "",
            lambda: io.read_clinical(path),
            lambda: pd.read_csv(path, index_col=0),
            same_job=True,
        )


def excerpt_case(name, source, baseline_title, baseline, same_job, separator="\n"):
    """The usual file is the first tenth of the records of a real one."""

    @case(name, Path(source).name, baseline_title, sizes=ROWS, gaps=False)
    def _(variant):
        records = _text(source).split(separator)
        with scratch(Path(source).name.removesuffix(".gz")) as path:
            kept = records[: variant.shape(len(records), 1)[0] // 10]
            path.write_text(separator.join(kept))
            yield Step(
                "", lambda: getattr(io, name)(path), lambda: baseline(path), same_job
            )


def _split_lines(path, separator="\t"):
    return [line.split(separator) for line in path.read_text().splitlines()]


excerpt_case(
    "read_protein_groups",
    "proteomics_liver_plasma/proteinGroups.txt.gz",
    "`read_csv` of the LFQ columns",
    lambda path: pd.read_csv(
        path, sep="\t", index_col=0, usecols=lambda c: c.startswith(("LFQ", "Major"))
    ).T.replace(0, np.nan),
    same_job=True,
)
excerpt_case(
    "read_gmt",
    "gene_sets/ReactomePathways.2021.gmt",
    "`str.split`",
    lambda path: {cells[0]: cells[2:] for cells in _split_lines(path)},
    same_job=True,
)
excerpt_case(
    "read_gaf",
    "gene_ontology/goa_yeast_slice.gaf",
    "`read_csv`",
    lambda path: pd.read_csv(path, sep="\t", comment="!", header=None, dtype=str),
    same_job=False,
)
excerpt_case(
    "read_obo",
    "gene_ontology/go_bp_2022-07-01.obo.gz",
    "`str.split`",
    lambda path: _split_lines(path, ": "),
    same_job=False,
    separator="\n\n",
)


@case("save_landscape", "rnaseq, 100 x 1,000", "`joblib.dump`", gaps=False)
def _(variant):
    pipeline = fitted_landscape(variant)[2]
    with scratch("landscape") as path:
        yield Step(
            "",
            lambda: landscape.save_landscape(pipeline, path),
            lambda: joblib.dump(pipeline, path),
        )


@case("load_landscape", "rnaseq, 100 x 1,000", "`joblib.load`", gaps=False)
def _(variant):
    pipeline = fitted_landscape(variant)[2]
    with scratch("landscape") as path, scratch("pickle") as pickled:
        landscape.save_landscape(pipeline, path)
        joblib.dump(pipeline, pickled)
        yield Step(
            "", lambda: landscape.load_landscape(path), lambda: joblib.load(pickled)
        )


def bundled_case(name, pattern):
    @case(name, "bundled", "`read_csv` of its files", sizes=[USUAL], gaps=False)
    def _(variant):
        paths = list(Path(files(datasets), "data").glob(pattern))
        load = inspect.unwrap(getattr(datasets, name))  # Not the cached result.
        yield Step("", load, lambda: list(map(pd.read_csv, paths)))


bundled_case("load_acc_multiomics", "acc_*")
bundled_case("load_breast_cohorts", "breast_*")
bundled_case("load_gene_ontology", "gene_ontology*")
bundled_case("load_liver_proteomics", "liver_*")
bundled_case("load_rotterdam_gbsg", "rotterdam*")


def simulator_case(name, width):
    @case(name, "1,000 x 100", "normal noise", gaps=False)
    def _(variant):
        n, p = variant.shape(1000, 100)
        yield Step(
            "",
            lambda: getattr(datasets, name)(n, **width(p), random_state=0),
            lambda: pd.DataFrame(np.random.default_rng(0).normal(size=(n, p))),
        )


simulator_case("make_cohorts", lambda p: {"n_modules": p // 10, "n_noise": p * 2 // 5})
simulator_case("make_epistasis", lambda p: {"n_snps": p})
simulator_case("make_multiomics", lambda p: {"views": dict.fromkeys("ab", p // 2)})
