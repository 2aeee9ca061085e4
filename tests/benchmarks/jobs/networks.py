"""Bayesian network searches, on samples of benchmark networks."""

import networkx as nx

from skhetero import BayesianNetwork
from tests.bayesnet.reference import cpdag_distance, draw_benchmark, plain_cpdag
from tests.benchmarks.harness import DATA, Environment, best_time, job

PEERS = Environment("networks", pip=[["pyagrum", "pybnesian", "pandas<3", "pyarrow"]])
BNLEARN = Environment("bnlearn", conda=["r-base", "r-bnlearn"])


def peer_errors(function, X, truth):
    """A peer's CPDAG distance and seconds."""
    discrete = X.dtypes.iloc[0] == "category"
    values = (X.apply(lambda column: column.cat.codes) if discrete else X).to_numpy()
    peers = BNLEARN if function == "tabu" else PEERS
    arcs, seconds = peers.run("networks", function, X=values, discrete=discrete)
    graph = nx.DiGraph(arcs.reshape(X.shape[1], -1))
    graph = nx.relabel_nodes(graph, dict(enumerate(X.columns)))
    return cpdag_distance(plain_cpdag(graph), plain_cpdag(truth)), seconds


def compare(rng, search, function, peer, targets):
    for name, target in targets.items():
        X, truth = draw_benchmark(DATA / "bn_networks", name, 5000, rng)
        errors, theirs = peer_errors(function, X, truth)
        network = BayesianNetwork(search=search, random_state=0)
        _, ours = best_time(lambda network=network, X=X: network.fit(X))
        own = cpdag_distance(network.cpdag_, plain_cpdag(truth))
        check = f"{own} errors, peer's {errors}"
        yield f"network by {search} search, {name}", ours, peer, theirs, target, check


@job
def order_search(rng):
    yield from compare(rng, "order", "miic", "pyAgrum MIIC", {"alarm": 5, "andes": 5})


@job
def hill_climb(rng):
    targets = {"alarm": 2, "andes": 4}
    yield from compare(rng, "hill-climb", "hill_climb", "pybnesian", targets)
