"""Dynamic networks on the DREAM4 time series (Marbach et al. 2010), beside ridge.

Usage: python -m tests.benchmarks.dynamic_networks [SEED]
"""

import sys
import time
from functools import partial

import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from skhetero import DynamicBayesianNetwork
from tests.benchmarks.harness import DATA

NETWORKS = ["size100_1", "size100_2", "size10_1", "size10_2"]


def read(name):
    table = pd.read_csv(DATA / "dream4" / f"{name}_timeseries.csv.gz")
    edges = pd.read_csv(DATA / "dream4" / f"{name}_edges.csv")
    return table.set_index(["replicate", "time"]), pd.MultiIndex.from_frame(edges)


def ridge(X, standardise):
    """The size of each coefficient in a regression on the time point before."""
    X = (X - X.mean()) / X.std() if standardise else X
    before = X.groupby("replicate").shift().dropna()
    slopes = Ridge().fit(before, X.loc[before.index]).coef_
    return pd.DataFrame(abs(slopes.T), X.columns, X.columns).stack()


def network(X, **params):
    edges = DynamicBayesianNetwork(**params).fit(X).edge_strengths_
    return edges.set_index(["source", "target"])["strength"]


def average_precision(scores, truth):
    scores = scores[[source != target for source, target in scores.index]]
    return average_precision_score(scores.index.isin(truth), scores)


def compare(seed):
    methods = {
        "default": partial(network, random_state=seed),
        "n_bootstraps=0": partial(network, n_bootstraps=0),
        "discrete": partial(network, model="discrete", random_state=seed),
        "boolean": partial(network, model="boolean", random_state=seed),
        "ridge, standardised": partial(ridge, standardise=True),
        "ridge, raw": partial(ridge, standardise=False),
    }
    results = {}
    for label, method in methods.items():
        # Compiling is not timed.
        method(read(NETWORKS[-1])[0])
        row = results[label] = {}
        for name in NETWORKS:
            X, truth = read(name)
            start = time.process_time()
            scores = method(X)
            row["CPU seconds", name] = time.process_time() - start
            row["average precision", name] = average_precision(scores, truth)
    return pd.DataFrame(results).T.sort_index(axis=1)


if __name__ == "__main__":
    print(compare(int((sys.argv[1:] or [0])[0])).round(3).to_string())
