"""The p-values of gsea and annotate_modules, where the truth is known."""

from itertools import chain, combinations

import numpy as np
import pandas as pd
from scipy import stats

from skhetero import RDNModuleFinder
from skhetero.association import annotate_modules
from skhetero.datasets import load_breast_cohorts, load_gene_ontology
from skhetero.genesets import gsea


def every_score(statistics, size):
    """The enrichment score of every set of a size, for descending statistics."""
    n = len(statistics)
    sets = np.fromiter(chain.from_iterable(combinations(range(n), size)), int)
    sets = sets.reshape(-1, size)
    steps = np.abs(statistics)[sets]
    steps /= steps.sum(axis=1, keepdims=True)
    after = steps.cumsum(axis=1) - (sets - np.arange(size)) / (n - size)
    high, low = after.max(axis=1), (after - steps).min(axis=1)
    return sets, np.where(high >= -low, high, low)


def errors_against_enumeration(seeds):
    """Exact p-values, and log10 of estimate over exact as [seed, set]."""
    statistics = np.sort(np.random.default_rng(0).normal(0.3, 1, 40))[::-1]
    sets, scores = every_score(statistics, 5)
    chosen = np.argsort(scores)[[5, 50, 500, 5000, -5000, -500, -50, -5]]
    sides = [np.abs(scores[(scores >= 0) == (scores[i] >= 0)]) for i in chosen]
    bars = np.abs(scores[chosen]) - 1e-12
    exact = [np.mean(side >= bar) for side, bar in zip(sides, bars, strict=True)]
    return _errors(statistics, sets[chosen], exact, 1.0, seeds)


def errors_against_smirnov(seeds):
    """The same far in the tail: with weight 0 the score is Smirnov's statistic."""
    genes = np.arange(2000)
    sets = [np.linspace(0, last, 40).astype(int) for last in (1100, 800, 500, 200)]
    exact = [
        stats.ks_2samp(members, np.delete(genes, members), method="exact").pvalue
        for members in sets
    ]
    return _errors(-genes, sets, exact, 0.0, seeds)


def _errors(statistics, sets, exact, weight, seeds):
    ranking, sets = pd.Series(statistics), dict(enumerate(sets))
    estimates = [
        gsea(ranking, sets, weight=weight, random_state=seed)["pvalue"].sort_index()
        for seed in seeds
    ]
    return np.array(exact), np.log10(np.array(estimates) / exact)


def random_set_pvalues(seed):
    rng = np.random.default_rng(seed)
    ranking = pd.Series(rng.standard_t(4, 3000) + 0.2)
    sets = {i: rng.choice(3000, rng.integers(5, 100), False) for i in range(1000)}
    return gsea(ranking, sets, random_state=seed)["pvalue"].to_numpy()


def shuffled_annotations(seeds):
    """The ER module's table and ranking, with expression shuffled within cohorts."""
    breast = load_breast_cohorts()
    X, expression = breast.clinical[["er", "er_level"]], breast.data
    finder = RDNModuleFinder(random_state=0).fit(X)
    sets = load_gene_ontology().gene_sets(genes=expression.columns)
    for seed in seeds:
        by_cohort = expression.groupby("cohort", sort=False)
        shuffled = by_cohort.sample(frac=1, random_state=seed).set_axis(X.index)
        table, rankings = annotate_modules(
            finder, X, shuffled, sets, return_rankings=True, random_state=seed
        )
        yield table, rankings["module_0"], sets


def report(title, pvalues):
    pvalues = np.concatenate(pvalues)
    rates = [f"{np.mean(pvalues <= a):.5f} at {a}" for a in (0.05, 0.01, 0.001, 0.0001)]
    print(f"{title}, {len(pvalues):,} tests: {', '.join(rates)}", flush=True)


def main():
    report("gsea on random sets", [random_set_pvalues(seed) for seed in range(50)])
    for compare in (errors_against_enumeration, errors_against_smirnov):
        exact, errors = compare(range(20))
        for p, error in zip(exact, errors.T, strict=True):
            print(
                f"{compare.__name__}: p = {p:.1e}, log10 error {error.mean():+.2f}, "
                f"sd {error.std():.2f}"
            )
    tables, preranked = [], []
    for seed, (table, ranking, sets) in enumerate(shuffled_annotations(range(100))):
        tables.append(table)
        if seed < 10:
            preranked.append(gsea(ranking, sets, random_state=seed))
    for title, results, column in (
        ("annotate_modules", tables, "pvalue"),
        ("annotate_modules", tables, "pvalue_samples"),
        ("gsea on the same rankings", preranked, "pvalue"),
    ):
        report(f"{title}, {column}", [result[column] for result in results])
    for title, results in (("annotate_modules", tables), ("gsea", preranked)):
        found = sum(result["qvalue"].min() <= 0.05 for result in results)
        print(f"{title}: some q <= 0.05 in {found} of {len(results)} shuffles")


if __name__ == "__main__":
    main()
