"""Small studies that the tests share."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator


def study(n=150, names=("a", "b", "c"), seed=0):
    """Interleaved cohorts, and a number that the first feature predicts."""
    rng = np.random.default_rng(seed)
    cohorts = np.array(names, object)[rng.permutation(n) % len(names)]
    index = pd.MultiIndex.from_arrays(
        [cohorts, [f"s{i}" for i in range(n)]], names=["cohort", "sample"]
    )
    X = pd.DataFrame(rng.normal(size=(n, 3)), index, ["u", "v", "w"])
    return X, X["u"] + rng.normal(size=n), cohorts


def survival(value):
    rng = np.random.default_rng(0)
    times = (10 * np.exp(-value / 2)).round() + 1
    return pd.DataFrame({"time": times, "event": rng.random(len(value)) < 0.7})


class FirstFeatureRisk(BaseEstimator):
    def fit(self, X, y):
        self.y_ = y
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]
