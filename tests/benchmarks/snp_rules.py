"""The figures of docs/snp_rules.md.

Usage: python -m tests.benchmarks.snp_rules [PART ...]

The parts are svm, wide, logic, noise, bagged_noise, cohorts, small_cohorts and asthma.
"""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd

from skhetero import LogicFSSelector, LogicRegressionClassifier, SVMInteractionSelector
from skhetero.datasets import make_epistasis
from tests.benchmarks.harness import DATA

SEARCHES = ("rfa", "rfe", "local", "genetic")
TRUE_RULES = [
    {"SNP1 = 3"},
    {"SNP2 = 1", "SNP4 = 3"},
    {"SNP3 = 3", "SNP5 = 3", "SNP6 = 1"},
]


def read_gametes(folder, name, seed):
    """A file with its columns shuffled and renamed, and the interacting ones."""
    X = pd.read_csv(folder / "snp_gametes" / f"{name}.csv.gz")
    y, X = X.pop("target"), X.sample(frac=1, axis=1, random_state=seed)
    truth = json.loads((folder / "snp_gametes" / "truth.json").read_text())[name]
    names = {column: f"rs{j}" for j, column in enumerate(X)}
    return X.rename(columns=names), y, {names[column] for column in truth}


def read_logicfs(folder, seed):
    X = pd.read_csv(folder / "snp_logicfs" / "logicfs.csv")
    y = X.pop("case")
    return X.sample(frac=1, axis=1, random_state=seed), y


def are_the_true_rules(rules):
    found = [set(rule.split(" and ")) for rule in rules]
    return len(found) == 3 and all(rule in found for rule in TRUE_RULES)


def timed_fit(estimator, X, y):
    start = time.process_time()
    return estimator.fit(X, y), time.process_time() - start


def tally(results):
    hits, seconds = zip(*results, strict=True)
    return f"{sum(hits)}/{len(hits)}, {np.median(seconds):.2g} s"


def svm_row(name, n_seeds, searches=SEARCHES):
    results = {search: [] for search in searches}
    for seed in range(n_seeds):
        X, y, truth = read_gametes(DATA, name, seed)
        for search in searches:
            selector = SVMInteractionSelector(search, random_state=seed)
            selector, seconds = timed_fit(selector, X, y)
            results[search].append((set(selector.best_features_) == truth, seconds))
    print(f"| {name} |", " | ".join(map(tally, results.values())), "|", flush=True)


def svm():
    SVMInteractionSelector("rfe").fit(*make_epistasis(100, return_X_y=True))
    print("| file |", " | ".join(SEARCHES), "|")
    for name in (
        *("2way_20snp_h0.4", "2way_20snp_h0.1", "2way_missing10pct"),
        *("2way_mixed_features", "3way_20snp_h0.2", "heterogeneity_50_50"),
    ):
        svm_row(name, 5)


def wide():
    SVMInteractionSelector().fit(*make_epistasis(return_X_y=True))
    svm_row("2way_1000snp_h0.4", 1, ("rfa", "genetic"))


def logic():
    for gaps in (0, 0.05):
        for n_trees in (1, 3):
            alone, bagged = [], []
            for seed in range(10):
                X, y = read_logicfs(DATA, seed)
                X = X.mask(np.random.default_rng(seed).random(X.shape) < gaps)
                model = LogicRegressionClassifier(n_trees, random_state=seed)
                model, seconds = timed_fit(model, X, y)
                alone.append((are_the_true_rules(model.rules_["rule"]), seconds))
                model = LogicFSSelector(n_trees, random_state=seed)
                model, seconds = timed_fit(model, X, y)
                top = model.interactions_["rule"][:3]
                bagged.append((are_the_true_rules(top), seconds))
            print(f"| {gaps:.0%} | {n_trees} | {tally(alone)} | {tally(bagged)} |")


def noise():
    studies = [
        make_epistasis(400, effect=0, random_state=seed, return_X_y=True)
        for seed in range(100)
    ]
    for n_trees in (1, 3):
        model = LogicRegressionClassifier(n_trees, random_state=0)
        count = sum(len(model.fit(*study).rules_) > 0 for study in studies)
        print(f"{n_trees} tree(s): a rule in {count} of {len(studies)} noise tables")


def bagged_noise():
    studies = [
        make_epistasis(400, effect=0, random_state=seed, return_X_y=True)
        for seed in range(20)
    ]
    fits = [LogicFSSelector(random_state=0).fit(*study) for study in studies]
    tops = [own.interactions_["importance"].max() for own in fits]
    stable = sum(own.inclusion_.max(axis=None) >= own.min_frequency for own in fits)
    print(
        f"LogicFS: top importance has median {np.median(tops):.3f} and maximum "
        f"{max(tops):.3f}; a SNP reaches min_frequency in {stable} of {len(fits)}"
    )


def two_ancestries(seed, effect=0.0, n=800):
    """Cohorts that differ in case rate and in the frequencies of snp0 to snp4.

    `effect` is the log odds ratio of carrying both snp0 and snp9.
    """
    rng, cohort = np.random.default_rng(seed), np.arange(n) % 2
    frequencies = np.full((2, 10), 0.35)
    frequencies[:, :5] = [[0.2], [0.6]]
    X = pd.DataFrame(
        rng.binomial(2, frequencies[cohort]), pd.Index(cohort, name="cohort")
    )
    X = X.add_prefix("snp")
    at_risk = ((X["snp0"] > 0) & (X["snp9"] > 0)).to_numpy()
    log_odds = np.where(cohort, 1.1, -1.1) + effect * (at_risk - 0.4)
    return X, (rng.logistic(size=n) < log_odds).astype(int)


def cohorts():
    pair = ["snp0", "snp9"]
    for cohort in (None, "auto"):
        svm = SVMInteractionSelector(cohort=cohort, random_state=0)
        logic = LogicRegressionClassifier(cohort=cohort, random_state=0)
        bagged = LogicFSSelector(n_bootstraps=20, cohort=cohort, random_state=0)
        rows = []
        for seed in range(20):
            noise, planted = two_ancestries(seed), two_ancestries(seed, 2)
            X, y = noise
            shuffled = X.sample(frac=1, random_state=seed).set_axis(X.index), y
            rules = logic.fit(*planted).rules_["features"]
            logic, seconds = timed_fit(logic, *noise)
            rows.append(
                {
                    "noise: best fitness": svm.fit(*noise).interactions_["fitness"][0],
                    "shuffled: best fitness": svm.fit(*shuffled).interactions_[
                        "fitness"
                    ][0],
                    "noise: a rule": len(logic.rules_) > 0,
                    "noise: a stable SNP": bagged.fit(*noise).inclusion_[1].max()
                    >= 0.5,
                    "pair: SVM": svm.fit(*planted).best_features_ == pair,
                    "pair: logic": list(map(list, rules)) == [pair],
                    "pair: LogicFS": list(bagged.fit_transform(*planted)) == pair,
                    "seconds of logic regression": seconds,
                }
            )
        print(
            f"cohort={cohort}", pd.DataFrame(rows).mean().round(3), sep="\n", flush=True
        )


def small_cohorts():
    model = LogicRegressionClassifier(n_init=1, random_state=0)
    warnings.filterwarnings("ignore", "Cohorts with one class|The cohorts average")
    for size in (2, 10, 40):
        results = []
        for seed in range(10):
            X, y = make_epistasis(400, effect=0, random_state=seed, return_X_y=True)
            X.index = pd.Index(np.arange(400) // size, name="cohort")
            model, seconds = timed_fit(model, X, y)
            results.append((len(model.rules_) > 0, seconds))
        print(f"cohorts of {size}: a rule in noise in {tally(results)} a chain")


def asthma():
    X = pd.read_csv(DATA / "snp_asthma" / "asthma_genotypes.csv")
    y, X = X["casecontrol"], X.filter(regex="^(rs|hopo)")
    model = LogicRegressionClassifier(random_state=0).fit(X, y)
    print(f"asthma, {X.shape}: the rules are {model.rules_['rule'].tolist()}")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (
            svm,
            wide,
            logic,
            noise,
            bagged_noise,
            cohorts,
            small_cohorts,
            asthma,
        )
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
