"""Peers that learn Bayesian networks. Each answers with a matrix of arcs, parent by child."""

import numpy as np
import pandas as pd


def table(X, discrete):
    frame = pd.DataFrame(X).add_prefix("v")
    if not discrete:
        return frame
    levels = {c: [f"l{k}" for k in range(v.max() + 1)] for c, v in frame.items()}
    return pd.DataFrame(
        {
            c: pd.Categorical.from_codes(v, pd.Index(levels[c], dtype=object))
            for c, v in frame.items()
        }
    )


def arc_matrix(arcs, size):
    matrix = np.zeros((size, size), bool)
    for parent, child in arcs:
        matrix[int(parent[1:]), int(child[1:])] = True
    return matrix


def miic(X, discrete):
    import pyagrum

    # MIIC takes levels only, so numbers go in as quartiles.
    codes = X if discrete else X.argsort(axis=0).argsort(axis=0) * 4 // len(X)
    frame = table(codes, True)

    def learn():
        learner = pyagrum.BNLearner(frame)
        learner.setNumberOfThreads(2)
        learner.useMIIC()
        arcs = learner.learnDAG().arcs()
        named = [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in arcs]
        return arc_matrix(named, X.shape[1])

    return learn


def hill_climb(X, discrete):
    import pybnesian

    frame = table(X, discrete)
    kind = pybnesian.DiscreteBNType() if discrete else pybnesian.GaussianNetworkType()
    return lambda: arc_matrix(
        pybnesian.hc(frame, bn_type=kind, score="bic", operators=["arcs"]).arcs(),
        X.shape[1],
    )
