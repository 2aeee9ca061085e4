import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.frozen import FrozenEstimator

from skhetero import BUFAMAssociator, RDNModuleFinder, merge_cohorts
from skhetero.association import meta_analysis, modularity_test, replicate
from skhetero.association._communities import Edges
from skhetero.association._modularity_test import rewire
from skhetero.datasets import make_cohorts


def pairs_table(slopes, seed, n=400):
    """Columns a0, b0, a1, b1 and so on, where b follows a with the given slope."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=(n, len(slopes)))
    b = a * slopes + rng.normal(size=a.shape)
    return pd.DataFrame(a).add_prefix("a").join(pd.DataFrame(b).add_prefix("b"))


def test_replication_tells_held_reversed_lost_and_untestable_apart():
    found = BUFAMAssociator().fit(pairs_table([1, 1, 1, 1, 0], 0))
    new = pairs_table([1, -1, 0, 1, 1], 1).drop(columns="b3")
    result = replicate(found, new.iloc[:, ::-1])
    pairs = result.pairs.set_index("feature_a").sort_index()
    assert pairs["replicated"].tolist() == [True, False, False, pd.NA]
    assert pairs["same_sign"].tolist()[:2] == [True, False]
    assert_allclose(
        pairs.loc["a1", "effect_new"], stats.spearmanr(new["a1"], new["b1"])[0]
    )
    assert (result.n_testable, result.n_replicated, result.share_replicated) == (
        3,
        1,
        1 / 3,
    )
    # Pairs 0 and 1 are edges in both tables, 2 only in the first, and 4 only in the second.
    assert result.jaccard == 2 / 4
    significant = BUFAMAssociator(keep="significant").fit(
        pairs_table([1, 1, 1, 1, 0], 0)
    )
    pd.testing.assert_frame_equal(replicate(significant, new).pairs, result.pairs)


def test_replication_keeps_the_level_order_and_takes_a_target():
    old, new = pairs_table([1, 1], 0), pairs_table([1, -1], 1)
    for X in (old, new):
        X["b0"] = np.where(X["b0"] > 0, "a", "b")
    old["b0"] = pd.Categorical(old["b0"], ["b", "a"], ordered=True)
    assert replicate(RDNModuleFinder().fit(old), new).n_replicated == 1
    supervised = BUFAMAssociator().fit(old.drop(columns="b1"), old["b1"])
    assert replicate(supervised, new, new["b1"]).share_same_sign == 0
    with pytest.raises(ValueError, match="y is needed"):
        replicate(supervised, new)


def test_replication_notices_the_discovery_patients_and_wrong_names():
    X = pairs_table([1], 0).rename(index="p{}".format)
    found = BUFAMAssociator().fit(X.head(300))
    with pytest.warns(UserWarning, match="100 sample.* took part in discovery"):
        replicate(found, X.tail(200))
    with pytest.raises(ValueError, match=r"Absent: 'a0'.*instead: 'A0'"):
        replicate(found, X.rename(columns=str.upper))


def test_meta_analysis_equals_dersimonian_and_laird_by_hand():
    sizes = {"u": 100, "v": 300, "w": 200}
    tables = {
        c: pairs_table([0.4 * i, 0.5], i, n) for i, (c, n) in enumerate(sizes.items())
    }
    X = merge_cohorts(tables)
    result = meta_analysis(BUFAMAssociator().fit(X), X, method="dersimonian-laird")
    for row in result.pairs.itertuples():
        rho = [
            stats.spearmanr(t[row.feature_a], t[row.feature_b])[0]
            for t in tables.values()
        ]
        z, w = np.arctanh(rho), np.array([*sizes.values()]) - 3.0
        q = w @ (z - np.average(z, weights=w)) ** 2
        tau2 = max((q - 2) / (w.sum() - w @ w / w.sum()), 0)
        w = 1 / (1 / w + tau2)
        mean, error = np.average(z, weights=w), w.sum() ** -0.5
        assert_allclose(
            [row.effect, row.lower, row.pvalue, row.tau2, row.i2],
            [
                *np.tanh([mean, mean - 1.959964 * error]),
                2 * stats.norm.sf(abs(mean) / error),
                tau2,
                max(1 - 2 / q, 0),
            ],
            rtol=1e-5,
        )
    assert result.pairs["i2"].max() > 0.9
    assert meta_analysis(BUFAMAssociator().fit(X), X).pairs["tau2"].max() > 0.05


def test_bufam_covers_pairs_that_no_single_cohort_can_test():
    X = merge_cohorts({c: pairs_table([3, 3], c, 30) for c in (1, 2, 3)})
    X["b1"] = X["b1"].where(np.arange(90) % 30 < 8)
    X["site"] = np.array(["u", "v", "w"])[np.digitize(X["a0"], [-0.5, 0.5])]
    result = meta_analysis(BUFAMAssociator().fit(X), X)
    assert result.coverage["n_pairs"].tolist() == [6, 6, 6, 6, 10]
    site = result.pairs.query("feature_a == 'a0' and feature_b == 'site'").iloc[0]
    own = result.cohort_effects.query("feature_a == 'a0' and feature_b == 'site'")
    assert np.isnan(site["effect"])
    assert_allclose(site["pvalue"], stats.combine_pvalues(own["pvalue"]).pvalue)
    with pytest.raises(ValueError, match="at least two cohorts"):
        meta_analysis(BUFAMAssociator().fit(X), X.loc[1])


def test_meta_analysis_of_rare_carriers_finds_nothing_in_noise():
    X = pd.DataFrame(np.random.default_rng(0).random((300, 80)) < 0.03)
    X["cohort"] = np.arange(300) % 2
    assert meta_analysis(BUFAMAssociator().fit(X), X).pairs["qvalue"].min() > 0.05


@given(st.integers(0, 10**6), st.floats(0.1, 1))
def test_rewiring_keeps_degrees_and_makes_a_simple_graph(seed, density):
    rng = np.random.default_rng(seed)
    a, b = np.nonzero(np.triu(rng.random((20, 20)) < density, 1))
    edges = Edges(20, a, b, rng.random(len(a)))
    new = rewire(edges, rng)
    before, after = (e.adjacency(np.ones(len(a))).toarray() for e in (edges, new))
    assert after.max() == 1
    assert_array_equal(after.sum(axis=0), before.sum(axis=0))
    assert_array_equal(np.sort(new.weights), np.sort(edges.weights))
    assert density > 0.8 or (after != before).any()


@pytest.mark.parametrize("method", ["louvain", "girvan-newman"])
def test_planted_modules_are_significant_and_chance_edges_are_not(method):
    finder = RDNModuleFinder(method=method, random_state=0).fit(
        make_cohorts(random_state=0).data
    )
    one, two = (
        modularity_test(finder, n_rewirings=19, random_state=0, n_jobs=j)
        for j in (1, 2)
    )
    assert one.pvalue == 0.05
    assert_array_equal(one.null_modularities, two.null_modularities)
    finder.set_params(associator__alpha=1, min_effect=0.08)
    pvalues = [
        modularity_test(
            finder.fit(pairs_table([0] * 10, seed)), n_rewirings=9, random_state=0
        ).pvalue
        for seed in range(10)
    ]
    assert 0.3 < np.mean(pvalues) < 0.8


def test_a_frozen_associator_is_reused():
    X = make_cohorts(random_state=0).data
    tested = BUFAMAssociator().fit(X)
    finder = RDNModuleFinder(FrozenEstimator(tested), random_state=0).fit(
        X.iloc[:, ::-1]
    )
    assert finder.associator_ is tested
    pd.testing.assert_frame_equal(
        finder.transform(X), RDNModuleFinder(random_state=0).fit_transform(X)
    )
    with pytest.raises(ValueError, match="columns that the frozen associator"):
        finder.fit(X.iloc[:, 1:])
