"""The gene sets that go with each module of a network."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import check_memory, check_number, examples, warn
from .._core.cohorts import cohort_columns, find_cohorts
from .._core.frames import to_pandas
from .._core.missing import to_numbers
from .._core.names import align_rows, as_list, locate
from .._core.parallel import draw_seed
from .._core.steps import find_step
from .._core.typing import Array, Seed, TableLike
from .._stats.groups import row_patterns
from ..genesets._membership import GeneSets, Membership, result_table
from ..genesets._running_sum import RankedGenes
from ._rdn import RDNModuleFinder
from ._set_tests import against_random_sets, against_shuffled_samples, standard_ranks

_MIN_SAMPLES = 10


def annotate_modules(
    finder: Any,
    X: TableLike,
    expression: TableLike,
    gene_sets: GeneSets,
    *,
    modules: Hashable | Sequence[Hashable] | None = None,
    min_size: int = 5,
    max_size: int | None = 500,
    n_permutations: int = 2000,
    return_rankings: bool = False,
    random_state: Seed = None,
) -> Any:
    """Find the gene sets whose expression follows each module's score.

    Genes are ranked by Spearman correlation with the score, within cohorts. A
    set's mean correlation, less that of all genes, is compared with permutations
    of the samples within cohorts, which keep the correlation between genes. It
    must also stand out from random sets of its size, since a module such as ER
    moves most of the transcriptome. The p-value is the larger of the two.

    Parameters
    ----------
    finder : RDNModuleFinder, or a Pipeline with one
        Fitted.
    X : DataFrame of shape (n_samples, n_features)
        The table from which the modules are scored.
    expression : DataFrame of shape (n_other_samples, n_genes)
        Matched to `X` by index; samples that only one table has are left out. If
        only one index has a cohort level, the last level is matched. Gaps are fine.
    gene_sets : mapping of name to genes
    modules : name or list of names, default=None
        Columns of `finder.transform`, such as "module_0". By default all.
    min_size : int, default=5
    max_size : int or None, default=500
        Limits on a set's genes that vary among the samples with a score.
    n_permutations : int, default=2000
        Where fewer than 20 of them pass a set's statistic, the p-value comes from
        the exact variance and skewness of all permutations.
    return_rankings : bool, default=False
        Whether also to return the genes' correlations.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    enrichment : DataFrame
        Indexed by (module, gene_set), each module's smallest p-value first: `size`,
        `n` (samples), `effect` (the excess in mean correlation), `z` (in standard
        deviations of the permutations), `pvalue_samples`, `pvalue_genes`, `pvalue`
        (two-sided), `qvalue` (within the module) and `leading_edge`.
    rankings : DataFrame of shape (n_genes, n_modules)
        Only with `return_rankings`. A gene with gaps is shrunk towards zero.

    Examples
    --------
    >>> from skhetero import RDNModuleFinder
    >>> from skhetero.association import annotate_modules
    >>> from skhetero.datasets import load_breast_cohorts
    >>> breast = load_breast_cohorts()
    >>> X = breast.clinical[["er", "er_level"]]
    >>> finder = RDNModuleFinder(random_state=0).fit(X)
    >>> sets = {"luminal": ["ESR1", "GATA3", "FOXA1"]}
    >>> table = annotate_modules(finder, X, breast.data, sets, min_size=3)
    >>> print(table.loc[("module_0", "luminal"), "qvalue"] < 0.001)
    True
    """
    check_number("n_permutations", n_permutations, 100, integer=True)
    finder, X = find_step(finder, RDNModuleFinder, X)
    scores = to_pandas(finder.transform(X)).set_axis(
        finder.get_feature_names_out(), axis=1
    )
    if modules is not None:
        chosen = [locate(scores.columns, m, "modules") for m in as_list(modules)]
        scores = scores.iloc[:, list(dict.fromkeys(chosen))]
    whole, expression = (
        finder.schema_.match(X),
        to_pandas(expression, what="expression"),
    )
    rows, partners = _match_samples(whole.index, expression.index)

    labels = cohort_columns(expression, "auto")
    own = finder.schema_.cohorts(whole).codes[rows]
    cohort = finder.schema_.cohort and "auto"
    theirs = find_cohorts(expression, cohort, labels).codes[partners]
    strata = own * (theirs.max() + 1) + theirs
    order = np.argsort(strata, kind="stable")
    expression = expression.drop(columns=labels) if labels else expression
    genes = expression.columns
    sets = Membership.of(gene_sets, genes, "expression", min_size)
    check_number("max_size", max_size, min_size, integer=True, also=[None])
    check_memory(
        len(rows) * (40 * len(genes) + 20 * len(sets.names)),
        f"Testing {len(sets.names):,} gene sets on {len(rows):,} samples",
        "Use fewer genes or sets.",
    )
    values, strata = to_numbers(expression).T[:, partners[order]], strata[order]
    by_module = scores.to_numpy(float).T[:, rows[order]]

    seed, tables, rankings = draw_seed(random_state), {}, {}
    # Modules that are scored in the same samples share the ranking of the genes.
    for group in row_patterns(~np.isnan(by_module)):
        scored = ~np.isnan(by_module[group[0]])
        if scored.sum() < _MIN_SAMPLES:
            continue
        ends = np.unique(strata[scored], return_counts=True)[1].cumsum()
        cohorts = [slice(*pair) for pair in pairwise([0, *ends])]
        ranks = standard_ranks(values[:, scored], cohorts)
        varying = np.flatnonzero(ranks.any(axis=1))
        tested = sets.reordered(varying).sized(
            min_size, min(max_size or len(varying), len(varying) - 1)
        )
        if tested.names.empty:
            continue
        ranks = ranks[varying]
        profiles = tested.matrix @ ranks / tested.sizes[:, None] - ranks.mean(axis=0)
        standard = standard_ranks(by_module[group][:, scored], cohorts)
        for name, score in zip(scores.columns[group], standard, strict=True):
            ranking = pd.Series(ranks @ score, genes[varying])
            if ranking.nunique() > 1:
                z, pvalues = against_shuffled_samples(
                    profiles, score, cohorts, n_permutations, seed
                )
                tables[name] = _module_table(tested, ranking, len(score), z, pvalues)
                rankings[name] = ranking

    skipped = [name for name in scores.columns if name not in tables]
    reason = (
        f"A module needs a score that varies within a cohort, in at least {_MIN_SAMPLES} "
        f"of the {len(rows)} matched samples, and a gene set with min_size={min_size} to "
        f"max_size={max_size} genes that vary in them."
    )
    if not tables:
        raise ValueError(f"No module could be annotated. {reason}")
    if skipped:
        warn(f"{examples(skipped)} could not be annotated. {reason}")
    names = scores.columns.drop(skipped)
    table = pd.concat({name: tables[name] for name in names}, names=["module"])
    if return_rankings:
        return table, pd.DataFrame(rankings, index=genes, columns=names)
    return table


def _match_samples(own: pd.Index, other: pd.Index) -> tuple[Array, Array]:
    """The rows of X and of expression that hold the same samples."""
    if not own.is_unique:
        raise ValueError(
            f"X repeats the sample ids {examples(own[own.duplicated()].unique())}. Keep "
            "one row for each sample, or index both tables by (cohort, sample)."
        )
    partners = align_rows(pd.Series(range(len(other)), other), own, "expression")
    rows = np.flatnonzero(partners.notna())
    if len(rows) < _MIN_SAMPLES:
        raise ValueError(
            f"X and expression share {len(rows)} samples, and {_MIN_SAMPLES} are needed. "
            f"X has {examples(own)}; expression has {examples(other)}. Put samples in "
            "rows, with the same ids as the index of both."
        )
    return rows, partners.iloc[rows].to_numpy(int)


def _module_table(
    sets: Membership, ranking: pd.Series, n_samples: int, z: Array, by_samples: Array
) -> pd.DataFrame:
    correlations = ranking.to_numpy()
    effect = sets.matrix @ correlations / sets.sizes - correlations.mean()
    by_genes = against_random_sets(effect, sets.sizes, correlations)
    ranked = RankedGenes.of(ranking, weight=1.0)
    in_order = sets.reordered(ranking.index.get_indexer(ranked.statistics.index))
    columns = {
        "size": sets.sizes,
        "n": n_samples,
        "effect": effect,
        "z": z,
        "pvalue_samples": by_samples,
        "pvalue_genes": by_genes,
    }
    return result_table(
        sets.names,
        columns,
        np.maximum(by_samples, by_genes),
        np.abs(z),
        leading_edge=ranked.leading_edges(in_order, effect >= 0),
    )
