"""Expression with known biology, on platforms with known offsets and scales."""

import numpy as np
import pandas as pd

from skhetero import FrozenPCALandscape, HousekeepingRankNormalizer, make_pipeline

GENES = 400


def measure(name, n=100, *, seed=0, offset=1.0, profile=3.0, batch=0.0, share=0.5):
    """A cohort, and its classes. One seed gives the same patients on any platform."""
    world, patients = np.random.default_rng(99), np.random.default_rng(seed)
    platform = np.random.default_rng([ord(letter) for letter in name])
    y = (patients.random(n) < share).astype(int)
    factors = patients.normal(size=(n, 8)) * np.linspace(0.45, 0.25, 8)
    factors[:, 0] = 1.2 * (y - 0.5) + 0.25 * patients.normal(size=n)
    values = factors @ world.normal(size=(8, GENES))
    values += profile * (
        world.normal(size=GENES) + offset / 3 * platform.normal(size=GENES)
    )
    values += batch * np.outer(np.arange(n) % 2 - 0.5, platform.normal(size=GENES))
    values += 0.6 * np.random.default_rng([seed, len(name), ord(name[0])]).normal(
        size=values.shape
    )
    index = pd.MultiIndex.from_product(
        [[name], [f"p{seed}-{i}" for i in range(n)]], names=["cohort", "sample"]
    )
    return pd.DataFrame(values, index).add_prefix("g"), pd.Series(y, index)


def pool(*cohorts):
    return tuple(pd.concat(parts) for parts in zip(*cohorts, strict=True))


def study():
    """Two arrays of intensities, and a two-colour one, which has no mean profile."""
    return pool(measure("a"), measure("b", seed=1), measure("c", seed=2, profile=0))


def fit(X):
    return make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape()).fit(X)


def shuffled(X):
    return X.set_axis(np.random.default_rng(0).permutation(X.columns), axis=1)
