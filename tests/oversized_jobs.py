"""Jobs of modest input and immodest size, run with little memory to spare.

Usage: python -m tests.oversized_jobs. Each line names a job, and tells how it ended.
"""

import gzip
import resource
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import skhetero as sk
from skhetero.datasets import load_gene_ontology

SPARE_BYTES = 400e6


def jobs(folder):
    """Each job's name, and a call that is ready to run."""
    rng = np.random.default_rng(0)

    def noise(*shape):
        return pd.DataFrame(rng.normal(size=shape)).add_prefix("g")

    def genotypes(*shape):
        return rng.integers(3, size=shape, dtype=np.int8), np.arange(shape[0]) % 2

    wide, tall, small = noise(12, 12_000), noise(6000, 4), noise(60, 4)
    halves = np.arange(6000) % 2
    yield "all pairs kept", lambda: sk.BUFAMAssociator(keep="all").fit(wide)
    alike = noise(60, 4000) + 3 * rng.normal(size=(60, 1))
    yield "significant pairs", lambda: sk.BUFAMAssociator().fit(alike)
    yield "square table", sk.BUFAMAssociator().fit(wide, halves[:12]).to_matrix
    many = noise(600, 400).assign(cohort=np.arange(600) % 60)
    associator = sk.BUFAMAssociator().fit(many)
    yield "meta-analysis", lambda: sk.association.meta_analysis(associator, many)

    sets = {f"s{i}": list(small.columns[i % 2 :]) for i in range(8000)}
    yield "set scores", lambda: sk.GeneSetScorer(sets, min_size=1).fit_transform(tall)
    modules, repeated = noise(6000, 2), dict(list(sets.items())[:6000])
    finder = sk.RDNModuleFinder().fit(modules)
    yield (
        "module annotation",
        lambda: sk.association.annotate_modules(
            finder, modules, tall, repeated, min_size=1
        ),
    )
    ranking, one_set = wide.iloc[0], {"s": list(wide.columns[:20])}
    yield "GSEA", lambda: sk.genesets.gsea(ranking, one_set, n_permutations=10**8)
    ontology = load_gene_ontology()
    yield "gene similarity", lambda: ontology.gene_similarity(list(ontology.genes))
    yield (
        "term similarity",
        lambda: ontology.term_similarity(list(ontology.names.index)),
    )

    yield "feature clusters", lambda: sk.KnowledgeAgglomeration().fit(wide)
    gappy = noise(1000, 3000).where(lambda values: values > 0)
    yield "imputation", lambda: sk.RegularizedEMImputer().fit(gappy)
    yield "exact MKL", lambda: sk.SMOMKLClassifier(solver="cvxpy").fit(tall, halves)

    yield "network search", lambda: sk.BayesianNetwork().fit(wide)
    square = noise(500, 500)
    yield (
        "interventions",
        lambda: sk.BayesianNetwork().fit(square, interventions=np.eye(500)),
    )
    levels, edges = rng.integers(10, size=(100, 8)), [(j, 0) for j in range(1, 8)]
    yield (
        "probability table",
        lambda: sk.BayesianNetwork(required_edges=edges).fit(levels),
    )
    edges = [
        (str(end), f"{a}{b}") for a in range(10) for b in range(a) for end in (a, b)
    ]
    names = sorted({name for edge in edges for name in edge}, key=len)
    table = pd.DataFrame(rng.integers(10, size=(200, len(names))), columns=names)
    network = sk.BayesianNetwork(search=None, required_edges=edges).fit(table)
    yield "inference", lambda: network.query("0", table.iloc[0, 10:])
    yield "sampling", lambda: network.sample(10**7)
    series = noise(6000, 10)
    yield "lags", lambda: sk.DynamicBayesianNetwork(lags=300).fit(series)
    dynamic = sk.DynamicBayesianNetwork(n_bootstraps=2).fit(small)
    yield "forecast", lambda: dynamic.forecast(small, 10**7)

    snps = genotypes(6000, 30)
    yield "SVM elimination", lambda: sk.SVMInteractionSelector(search="rfe").fit(*snps)
    matched = noise(400, 3000), halves[:400]
    yield (
        "matched sets",
        lambda: sk.ConditionalLogisticRegression().fit(
            *matched, groups=np.arange(400) // 2
        ),
    )

    scan = sk.MDRClassifier(cv=2000)
    cases = genotypes(4000, 3000)
    yield "MDR folds", lambda: scan.set_params(max_combinations=10**12).fit(*cases)
    cells = genotypes(12_000, 14)
    yield (
        "SVM cells",
        lambda: sk.SVMInteractionSelector(search="genetic", max_order=14).fit(*cells),
    )
    betas = rng.random((5, 10_000), np.float32)
    mixture = sk.BetaMixture(output="posterior").fit(betas)
    yield (
        "posteriors",
        lambda: mixture.transform(np.broadcast_to(betas[0], (9000, 10_000))),
    )

    with gzip.open(path := folder / "large.tsv.gz", "wt", compresslevel=1) as file:
        file.write("gene\t" + "\t".join(f"s{j}" for j in range(4000)) + "\n")
        file.writelines(f"G{i}" + "\t1" * 4000 + "\n" for i in range(15_000))
    yield "reading", lambda: sk.io.read_expression(path)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    unlimited = resource.getrlimit(resource.RLIMIT_AS)
    with tempfile.TemporaryDirectory() as folder:
        for name, job in jobs(Path(folder)):
            cap = psutil.Process().memory_info().vms + int(SPARE_BYTES)
            resource.setrlimit(resource.RLIMIT_AS, (cap, unlimited[1]))
            try:
                job()
                print(f"{name}: finished", flush=True)
            except (ValueError, MemoryError) as error:
                print(f"{name}: {type(error).__name__}: {error}", flush=True)
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
