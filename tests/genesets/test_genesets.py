"""Gene set scores and tests, against gseapy, scipy and enumeration."""

import json
from itertools import permutations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skhetero import RDNModuleFinder
from skhetero.association import annotate_modules
from skhetero.association._set_tests import against_shuffled_samples
from skhetero.datasets import load_breast_cohorts
from skhetero.genesets import GeneSetScorer, gsea, overrepresentation
from skhetero.plotting import EnrichmentDisplay, RunningSumDisplay
from tests.benchmarks import enrichment_calibration as calibration
from tests.paths import STORED

GSEAPY = json.loads((STORED / "gseapy_results.json").read_text())
X, SETS = pd.DataFrame(GSEAPY["X"]).add_prefix("G"), GSEAPY["sets"]
quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = given(st.integers(0, 10**6))


def ssgsea(**params):
    return GeneSetScorer(SETS, method="ssgsea", **params)


def test_ssgsea_equals_gseapy():
    assert_allclose(ssgsea(scale=False).fit_transform(X), GSEAPY["es"], atol=1e-9)
    assert_allclose(ssgsea().fit_transform(X), GSEAPY["nes"], atol=1e-9)


def test_missing_genes_score_as_if_never_measured():
    gaps = X.copy()
    gaps.iloc[:, :30] = np.nan
    scores = ssgsea(scale=False).fit(X).transform(gaps)
    assert_allclose(scores, GSEAPY["es_without_first_30"], atol=1e-9)


def test_ties_do_not_depend_on_column_order():
    tied = X.round()
    assert_allclose(*(ssgsea().fit_transform(t) for t in (tied, tied.iloc[:, ::-1])))


@quick
@seeds
def test_singscore_is_the_centred_mann_whitney_statistic(seed):
    row = X.iloc[:1] * 0 + np.random.default_rng(seed).integers(0, 9, X.shape[1])
    inside, outside = row[SETS["s12"]].iloc[0], row.drop(columns=SETS["s12"]).iloc[0]
    expected = stats.mannwhitneyu(inside, outside).statistic / (12 * 138) - 0.5
    assert GeneSetScorer(SETS).fit_transform(row).loc[0, "s12"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("method", ["singscore", "ssgsea"])
@quick
@seeds
def test_one_row_on_any_scale_equals_that_row_in_a_batch(method, seed):
    table = X.round(1).mask(np.random.default_rng(seed).random(X.shape) < 0.4)
    scorer = GeneSetScorer(SETS, method=method).fit(table)
    alone = [scorer.transform(np.exp(table.iloc[[row]])) for row in range(len(X))]
    assert_array_equal(pd.concat(alone), scorer.transform(table))


def test_a_set_that_is_mostly_missing_has_no_score():
    gaps = X.assign(**dict.fromkeys(SETS["s12"][:9], np.nan))
    scores = GeneSetScorer(SETS).fit(X).transform(gaps)
    assert list(scores.columns[scores.isna().any()]) == ["s12"]


@quick
@seeds
def test_overrepresentation_equals_fishers_test(seed):
    rng = np.random.default_rng(seed)
    genes = set(rng.choice(X.columns, rng.integers(1, 100)))
    table = overrepresentation(genes, SETS, background=X.columns)
    for name, members in SETS.items():
        counts = pd.crosstab(X.columns.isin(genes), X.columns.isin(members))
        expected = stats.fisher_exact(counts, alternative="greater").pvalue
        assert table.loc[name, "pvalue"] == pytest.approx(expected, rel=1e-10, abs=0)
        assert set(table.loc[name, "genes"]) == genes & set(members)
    assert_allclose(table["qvalue"], stats.false_discovery_control(table["pvalue"]))


def test_gsea_equals_gseapy():
    expected = pd.DataFrame(GSEAPY["prerank"])
    table = gsea(X.iloc[0], SETS, n_permutations=10000, random_state=0)
    table = table.loc[expected.index]
    assert_allclose(table["es"], expected["ES"], atol=1e-9)
    assert_allclose(table["nes"], expected["NES"], rtol=0.05)
    assert_allclose(np.log10(table["pvalue"] / expected["NOM p-val"]), 0, atol=0.7)
    for name, genes in expected["Lead_genes"].items():
        assert set(table.loc[name, "leading_edge"]) == set(genes.split(";"))


def test_gsea_is_calibrated_on_random_sets():
    pvalues = np.concatenate([calibration.random_set_pvalues(s) for s in range(4)])
    assert 0.035 < np.mean(pvalues <= 0.05) < 0.065
    assert stats.kstest(pvalues, "uniform").statistic < 0.04


def test_small_pvalues_match_enumeration():
    exact, errors = calibration.errors_against_enumeration(range(10))
    assert exact.min() < 1e-4
    assert_allclose(errors.mean(axis=0), 0, atol=0.2)


def test_tiny_pvalues_match_the_exact_smirnov_test():
    exact, errors = calibration.errors_against_smirnov(range(10))
    assert exact.min() < 1e-30
    assert_allclose(errors.mean(axis=0), 0, atol=0.6)


def test_gsea_ignores_threads_and_the_order_of_tied_genes():
    ranking = X.iloc[0].round()
    pd.testing.assert_frame_equal(
        gsea(ranking, SETS, random_state=0),
        gsea(ranking[::-1], SETS, random_state=0, n_jobs=2),
    )


@pytest.mark.parametrize(
    ("sets", "error", "message"),
    [
        ({"a": "G1"}, TypeError, "list of genes"),
        ([["G1"]], TypeError, "mapping"),
        ({"a": ["g1"]}, ValueError, "'g1'.*same kind of name"),
        ({"a": ["G1"]}, ValueError, "min_size=5"),
    ],
)
def test_bad_gene_sets_are_explained(sets, error, message):
    with pytest.raises(error, match=message):
        gsea(X.iloc[0], sets)
    with pytest.raises(error, match=message):
        GeneSetScorer(sets).fit(X)


def test_the_sample_null_matches_every_permutation():
    values = np.random.default_rng(0).exponential(size=(6, 7))
    values -= values.mean(axis=1, keepdims=True)
    score, profiles = values[0], values[1:]
    null, observed = (
        profiles @ np.transpose(list(permutations(score))),
        profiles @ score,
    )
    z, pvalues = against_shuffled_samples(profiles, score, [slice(0, 7)], 20000, 0)
    assert_allclose(z, observed / null.std(axis=1))
    exact = np.mean(np.abs(null) >= np.abs(observed)[:, None] - 1e-12, axis=1)
    assert_allclose(pvalues, exact, atol=0.015)


def test_annotation_is_calibrated_on_real_genes_with_shuffled_samples():
    tables = [table for table, _, _ in calibration.shuffled_annotations(range(10))]
    rates = (pd.concat(tables)[["pvalue_samples", "pvalue"]] <= 0.05).mean()
    assert 0.02 < rates["pvalue_samples"] < 0.08
    assert rates["pvalue"] < 0.05


def test_annotation_matches_samples_by_id_and_ranks_by_spearman():
    breast = load_breast_cohorts()
    clinical = breast.clinical[["er", "er_level"]]
    finder = RDNModuleFinder(random_state=0).fit(clinical)
    expression = breast.data.loc["gse3143"].dropna(axis=1).iloc[::-1]
    sets = {"luminal": ["ESR1", "GATA3", "FOXA1"]}
    table, rankings = annotate_modules(
        finder, clinical, expression, sets, min_size=3, return_rankings=True
    )
    score = finder.transform(clinical).loc["gse3143", "module_0"]
    expected = expression.corrwith(score, method="spearman")
    assert_allclose(rankings["module_0"], expected, atol=1e-12)
    assert table.iloc[0]["n"] == len(expression)
    assert table.iloc[0]["qvalue"] < 0.001
    with pytest.raises(ValueError, match="ids repeat"):
        annotate_modules(finder, clinical, pd.concat([expression] * 2), sets)
    with pytest.raises(ValueError, match="share 5 samples"):
        annotate_modules(finder, clinical, expression[:5], sets)


def test_displays_draw_the_results():
    table = gsea(X.iloc[0], SETS, random_state=0)
    dots = EnrichmentDisplay.from_result(table, top=3)
    assert [t.get_text() for t in dots.ax_.get_yticklabels()] == list(table.index[:3])
    line = RunningSumDisplay.from_ranking(X.iloc[0], SETS["s25"])
    assert line.running_sum.min() == pytest.approx(GSEAPY["prerank"]["ES"]["s25"])
    for display in (dots, line):
        display.figure_.canvas.draw()
        plt.close(display.figure_)
