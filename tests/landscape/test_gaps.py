import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from skhetero import FrozenPCALandscape
from skhetero._stats.detection import undetected_shift
from tests.landscape.platforms import GENES, fit, measure

MODEL, NEW = fit(measure("a", 300)[0]), measure("a", seed=1)[0]
LEVELS = NEW.mean().rank(pct=True)
AT_RANDOM = np.random.default_rng(0).random(NEW.shape)
UNDETECTED = NEW.rank(axis=1, pct=True) <= 0.2
GAPS = {
    "at random": AT_RANDOM < 0.3,
    "undetected": UNDETECTED,
    "both": UNDETECTED | (AT_RANDOM < 0.2),
    "the abundant genes": np.broadcast_to(LEVELS > 0.6, NEW.shape),
    "a panel": np.broadcast_to(np.arange(GENES) % 8 > 0, NEW.shape),
    "no housekeeping": np.broadcast_to(
        NEW.columns.isin(MODEL[0].housekeeping_), NEW.shape
    ),
}


@pytest.mark.parametrize("gaps", GAPS)
def test_ranks_and_positions_are_those_of_the_complete_sample(gaps):
    normalised, complete = (MODEL[0].transform(X) for X in (NEW.mask(GAPS[gaps]), NEW))
    assert abs((normalised - complete).mean(axis=None)) < 0.02
    # The intervals leave out the error of the estimated ranks, which here is not small.
    error = MODEL[1].transform(normalised) - MODEL[1].transform(complete)
    assert (error.abs() < 1.96 * MODEL[1].uncertainty(normalised)).mean(
        axis=None
    ) > 0.75
    assert error.iloc[:, 0].std() < 0.5 * MODEL[1].embedding_.iloc[:, 0].std()


@given(st.integers(0, 10**6), st.floats(0.01, 0.9))
def test_allowing_for_gaps_keeps_the_order_of_genes(seed, share):
    rng = np.random.default_rng(seed)
    chances = share * (1 - LEVELS.to_numpy()) ** rng.integers(3)
    X = NEW[:3].mask(rng.random((3, GENES)) < chances)
    assert MODEL[0].transform(X).rank(axis=1).equals(X.rank(axis=1))


def test_a_panel_of_genes_that_say_nothing_is_not_placed():
    X, _ = measure("a", 300)
    X.iloc[:, :20] = np.random.default_rng(0).normal(8, 0.3, (300, 20))
    landscape = FrozenPCALandscape().fit(X)
    panels = X[:2].copy()
    panels.iloc[0, 20:] = panels.iloc[1, :-20] = np.nan
    with pytest.warns(UserWarning, match="1 sample.*too few"):
        assert landscape.transform(panels).isna().all(axis=1).tolist() == [True, False]


def test_the_shift_of_an_undetected_value_is_its_conditional_mean():
    values = np.array([[np.nan, 1.0, 9.0, np.nan, 7.0, 8.0]])
    expected = np.array([[1.2, 1.5, 9.0, 8.0, 7.0, 8.0]])
    shift = undetected_shift(values, expected, np.full((1, 6), 0.5))
    above = stats.norm(expected[0], 0.5).sf(1)
    lost, forecast = above[[0, 3]].sum() / above.sum(), stats.norm(1.2, 0.5)
    mass, moment = (
        integrate.quad(
            lambda x, k=k: x**k * forecast.pdf(x) * (1 if x < 1 else lost),
            -5,
            8,
            points=[1],
        )[0]
        for k in (0, 1)
    )
    assert_allclose(shift[0], [moment / mass - 1.2, 0, 0, 0, 0, 0], atol=1e-8)
