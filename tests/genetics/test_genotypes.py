"""The genotype encoder, and simulated epistasis."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from skhetero.datasets import make_epistasis
from skhetero.genetics._genotypes import GenotypeEncoder

# The spellings of no copy, one and two of the rarer allele, and of a gap.
SPELLINGS = [
    ([0], [1], [2], [-1, -9]),
    ([0], [1], [2], [np.nan, -9]),
    ([1], [2], [3], [np.nan]),
    (["0"], ["1"], ["2"], ["NA", None, "-9"]),
    ([0, 0.04], [0.93, 1, 1.1], [1.88, 2], [np.nan]),
    (["GG"], ["AG", "GA"], ["AA"], ["00", "NN", "--", "AN", None]),
    (["G/G"], ["A/G", "G|A"], ["A|A"], ["./.", "N/N", "-/-"]),
    (["G G"], ["A G", "G A"], ["A A"], ["0 0"]),
    (["0/0", "0|0"], ["0/1", "1|0"], ["1/1"], ["./.", ".|.", "./1", "."]),
    (["AA"], ["Aa", "aA"], ["aa"], [pd.NA]),
]


def learn(values):
    encoder, codes = GenotypeEncoder.learn(pd.DataFrame({"snp": values}))
    return encoder, codes[:, 0]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.lists(st.sampled_from(SPELLINGS), min_size=1))
def test_every_spelling_gives_the_allele_count(seed, spellings):
    rng = np.random.default_rng(seed)
    truth = np.repeat([0, 1, 2, -1], [30, 20, 8, 6])
    truth = np.column_stack([rng.permutation(truth) for _ in spellings])
    frame = pd.DataFrame(
        {
            j: [own[k][rng.integers(len(own[k]))] for k in truth[:, j]]
            for j, own in enumerate(spellings)
        }
    )
    encoder, codes = GenotypeEncoder.learn(frame)
    assert codes.dtype == np.int8
    assert_array_equal(codes, truth)
    assert {coding.allele_counts for coding in encoder.codings} == {(0, 1, 2)}
    assert_array_equal(encoder.encode(frame.iloc[:3, ::-1]), truth[:3, ::-1])


@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "int64", "float32", "Int64", "category", object, str]
)
def test_dtypes(dtype):
    assert learn(pd.Series([2, 0, 1, 0]).astype(dtype))[1].tolist() == [2, 0, 1, 0]


@pytest.mark.parametrize(
    ("values", "levels", "codes"),
    [
        ([-1, 0, 1, 1], (-1, 0, 1), [0, 1, 2, 2]),
        ([0, 0.5, 1, np.nan], (0, 0.5, 1), [0, 1, 2, -1]),
        ([0, 256, 257, 1], (0, 1, 256, 257), [0, 2, 3, 1]),
        ([0, 2, 2, 0], (0, 2), [0, 1, 1, 0]),
        (["ES", "SE", "UK", "ES"], ("ES", "SE", "UK"), [0, 1, 2, 0]),
        (["Y", "N", "N", None], ("N", "Y"), [1, 0, 0, -1]),
        (["CA", "AC", "GT", "AA"], ("AA", "AC", "GT"), [1, 1, 2, 0]),
        ([np.nan] * 4, (), [-1] * 4),
    ],
)
def test_other_codings_keep_their_levels(values, levels, codes):
    encoder, found = learn(values)
    assert (encoder.coding("snp").levels, found.tolist()) == (levels, codes)


@pytest.mark.parametrize("high", [0.01, 1, 2, 90])
def test_measurements_are_cut_at_training_terciles(high):
    values = np.random.default_rng(0).uniform(0, high, 300)
    encoder, codes = learn(values)
    assert_array_equal(codes, pd.qcut(values, 3, labels=False))
    later = pd.DataFrame({"snp": [-5, 500, np.nan]})
    assert encoder.encode(later)[:, 0].tolist() == [0, 2, -1]


@pytest.mark.parametrize(
    ("seen", "later"),
    [([0, 1], [1, 2]), (["AA", "AG"], ["GA", "GG"]), ([0, 1], [1, "AG"])],
)
def test_unseen_levels_are_missing(seen, later):
    with pytest.warns(UserWarning, match=rf"did not see.*\('snp', {later[1]!r}\)"):
        codes = learn(seen)[0].encode(pd.DataFrame({"snp": later}))
    assert codes[:, 0].tolist() == [1, -1]


def test_dosages_may_follow_hard_calls():
    later = pd.DataFrame({"snp": [0.2, 1.4, 1.7, -9]})
    assert learn([0, 1, 2])[0].encode(later)[:, 0].tolist() == [0, 1, 2, -1]


def test_identifiers_are_refused():
    with pytest.raises(ValueError, match=r"'snp' has 30 different values.*Drop"):
        learn([f"patient {i}" for i in range(30)])


@pytest.mark.parametrize("order", [2, 3])
def test_simulated_snps_act_only_all_together(order):
    study = make_epistasis(20_000, 5, order=order, random_state=1)

    def pvalue(names):
        table = pd.crosstab([study.data[name] for name in names], study.target)
        return stats.chi2_contingency(table).pvalue

    assert pvalue(study.interacting[1:]) > 0.001 < pvalue(study.interacting[:-1])
    odd = study.data[study.interacting].sum(axis=1) % 2
    assert (odd == study.target).mean() == pytest.approx(0.7, abs=0.01)


def test_simulated_letters_and_gaps():
    numbers, letters = (
        make_epistasis(missing=0.2, letters=flag, random_state=0).data
        for flag in (False, True)
    )
    assert numbers.isna().mean(axis=None) == pytest.approx(0.2, abs=0.01)
    assert_array_equal(numbers, letters.map({"AA": 0, "AG": 1, "GG": 2}.get))
