"""The accuracy of Bayesian networks, against known graphs and beside peers.

Usage: python -m tests.benchmarks.networks [SEED [STUDY ...]]
"""

import sys

import numpy as np
import pandas as pd

from skhetero import BayesianNetwork
from tests.bayesnet.reference import cpdag_distance, draw_benchmark, plain_cpdag
from tests.benchmarks.harness import DATA
from tests.benchmarks.jobs.networks import peer_errors

NETWORKS = ["child", "alarm", "hepar2", "andes", "ecoli70"]


def samples(names, seed, n=5000):
    for name in names:
        for repeat in range(5):
            rng = np.random.default_rng([seed, repeat])
            yield name, *draw_benchmark(DATA / "bn_networks", name, n, rng), rng


def errors(X, truth, seed, **params):
    fitted = BayesianNetwork(random_state=seed, **params).fit(X)
    return cpdag_distance(fitted.cpdag_, plain_cpdag(truth))


def means(rows):
    return pd.DataFrame(rows).groupby("network", sort=False).mean()


def searches(seed):
    settings = {name: {"search": name} for name in ("order", "tabu", "hill-climb")}
    settings["order, edge_penalty=0"] = {"edge_penalty": 0}
    return means(
        {"network": name}
        | {k: errors(X, truth, seed, **v) for k, v in settings.items()}
        for name, X, truth, _ in samples(NETWORKS, seed)
    )


def peers(seed):
    functions = {"MIIC": "miic", "bnlearn tabu": "tabu", "pybnesian": "hill_climb"}
    return means(
        {"network": name}
        | {k: peer_errors(f, X, truth)[0] for k, f in functions.items()}
        for name, X, truth, _ in samples(NETWORKS, seed)
    )


def cohorts(seed):
    """Three cohorts that each lack a different fifth of the variables."""
    rows = []
    for name, X, truth, rng in samples(["alarm", "ecoli70"], seed):
        lacking = np.array_split(rng.permutation(X.columns), 5)
        parts = {k: X.iloc[k::3].drop(columns=lacking[k]) for k in range(3)}
        merged = pd.concat(parts, names=["cohort", None])
        usual = merged.mode().iloc[0] if name == "alarm" else merged.mean()
        rows.append(
            {
                "network": name,
                "merged": errors(merged, truth, seed),
                "best cohort": min(errors(own, truth, seed) for own in parts.values()),
                "imputed": errors(merged.fillna(usual), truth, seed, cohort=None),
                "10% scattered": errors(X.mask(rng.random(X.shape) < 0.1), truth, seed),
                "complete": errors(X, truth, seed),
            }
        )
    return means(rows)


def sachs(seed):
    table = pd.read_csv(DATA / "sachs" / "sachs_discrete_interventional.csv")
    known = set(
        map(frozenset, pd.read_csv(DATA / "sachs" / "graph_17_arcs.csv").values)
    )
    network = BayesianNetwork(n_bootstraps=200, random_state=seed, n_jobs=-1)
    network.fit(table.drop(columns=["INT", "target"]), interventions=table["target"])
    edges = network.edge_strengths_
    is_known = edges[["source", "target"]].apply(frozenset, axis=1).isin(known)
    kept = {"graph_": edges["in_graph"]}
    kept |= {
        f"strength {cut}": edges["strength"] >= cut for cut in (0.5, 0.85, 0.95, 1)
    }
    return pd.DataFrame(
        {
            k: {"known": sum(v & is_known), "others": sum(v & ~is_known)}
            for k, v in kept.items()
        }
    )


if __name__ == "__main__":
    for study in (searches, cohorts, sachs, peers):
        if study.__name__ in (sys.argv[2:] or [study.__name__]):
            print(study(int((sys.argv[1:] or [0])[0])).to_string(), flush=True)
