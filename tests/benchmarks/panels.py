"""Biomarker panels across the three Alzheimer's cohorts, beside the usual baselines.

Usage: python -m tests.benchmarks.panels FOLDER_OF_PUBLIC_TABLES [SEED [PART ...]]

The parts are transfer, liver, shuffled, presence and speed.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skhetero import ISICClassifier
from skhetero.datasets import load_gene_ontology, load_liver_proteomics

N_RESAMPLES = 10


def read_alzheimer(folder):
    folder = Path(folder) / "proteomics_alzheimer_csf"
    samples = pd.read_csv(folder / "samples.csv")
    X = np.log2(pd.read_parquet(folder / "X.parquet").astype(float))
    X.index = pd.MultiIndex.from_frame(samples[["cohort", "sample"]])
    genes = pd.read_csv(folder / "features.csv", index_col=0)["genes"]
    return X, samples["ad"].to_numpy(), genes


def leave_cohorts_out(model, X, y, usable=True):
    """Each cohort's results, from a model of the other cohorts' usable samples."""
    cohorts, results = X.index.get_level_values("cohort"), {}
    for cohort in cohorts.unique().sort_values():
        train, test = (cohorts != cohort) & usable, cohorts == cohort
        fitted = clone(model).fit(X[train], y[train])
        risk, truth = fitted.predict_proba(X[test])[:, 1], y[test] == 1
        results[cohort] = {
            "AUC": roc_auc_score(truth, risk),
            "sensitivity": (risk[truth] > 0.5).mean(),
            "specificity": (risk[~truth] <= 0.5).mean(),
        }
        if isinstance(fitted, ISICClassifier):
            results[cohort]["proteins"] = len(fitted.signature_)
            results[cohort]["inner"] = fitted.cluster_results_["score"].mean()
    table = pd.DataFrame(results).T
    return table.assign(balanced=(table["sensitivity"] + table["specificity"]) / 2)


def logistic(*steps):
    return make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), *steps, LogisticRegression()
    )


def forest(seed):
    trees = RandomForestClassifier(500, random_state=seed)
    return make_pipeline(SimpleImputer(strategy="median"), trees)


def panel(**params):
    return ISICClassifier(**{"max_features": 30, **params})


def transfer(X, y, genes, seed):
    known = {"ontology": load_gene_ontology(), "feature_genes": genes}
    models = {
        "ISIC": panel(),
        "joint distance, mean": panel(**known),
        "joint distance, logistic": panel(joint="logistic", **known),
        "ontology distance": panel(distance="ontology", **known),
        "enriched terms, top 3": panel(expert_groups="enriched", top_k=3, **known),
        "references=None": panel(references=None),
        "cautious=False": panel(cautious=False),
        "max_features=15": panel(max_features=15),
        "max_features=None": panel(max_features=None),
        "logistic, top 20": logistic(SelectKBest(k=20)),
        "logistic, top 50": logistic(SelectKBest(k=50)),
        "logistic, all": logistic(),
        "random forest": forest(seed),
    }
    # Three cohorts give a noisy figure, so it is repeated without a tenth of the training.
    resamples = np.random.default_rng(seed).random((N_RESAMPLES, len(y))) < 0.9

    def summary(table):
        berlin = table.loc["Berlin", "specificity"]
        return [table["AUC"].mean(), table["balanced"].mean(), berlin]

    print(leave_cohorts_out(panel(), X, y).round(2))
    print(
        "AUC, balanced accuracy, specificity on Berlin | the same, resampled | their sd"
    )
    for name, model in models.items():
        whole = np.array(summary(leave_cohorts_out(model, X, y)))
        again = np.array(
            [summary(leave_cohorts_out(model, X, y, own)) for own in resamples]
        )
        parts = whole, again.mean(axis=0), again.std(axis=0, ddof=1)
        print(f"{name:26}", *(part.round(3) for part in parts), flush=True)


def liver(X, y, genes, seed):
    """The bundled plasma table: one site, 48 samples, no significant protein."""
    plasma = load_liver_proteomics(return_X_y=True)
    folds = RepeatedStratifiedKFold(n_splits=6, n_repeats=3, random_state=seed)
    models = {
        "ISIC": panel(),
        "logistic, top 20": logistic(SelectKBest(k=20)),
        "logistic, all": logistic(),
    }
    for name, model in models.items():
        areas = cross_val_score(model, *plasma, cv=folds, scoring="roc_auc")
        print(f"Liver, {name:19}AUC {areas.mean():.2f}")


def shuffled(X, y, genes, seed):
    rng = np.random.default_rng(seed)
    runs = [leave_cohorts_out(panel(), X, rng.permutation(y)).mean() for _ in range(20)]
    print("Shuffled labels, 20 times")
    print(
        pd.DataFrame(runs)[["AUC", "balanced", "inner"]].agg(["mean", "sem"]).round(3)
    )


def presence(X, y, genes, seed):
    """Under shuffled labels, five complete proteins go missing in 70% and 15% by class."""
    rng, runs = np.random.default_rng(seed), []
    for _ in range(5):
        labels, table = rng.permutation(y), X.copy()
        planted = rng.choice(X.columns[X.notna().all()], 5, replace=False)
        lost = rng.random((len(y), 5)) < np.where(labels, 0.7, 0.15)[:, None]
        table[planted] = table[planted].mask(lost)
        models = {"ISIC": panel(), "logistic, top 20": logistic(SelectKBest(k=20))}
        run = {
            k: leave_cohorts_out(m, table, labels)["AUC"].mean()
            for k, m in models.items()
        }
        run["counting the five's gaps"] = roc_auc_score(labels, lost.sum(axis=1))
        found = panel().fit(table, labels).presence_features_
        runs.append(run | {"share of the five found": np.isin(planted, found).mean()})
    print("A signal in presence alone", pd.DataFrame(runs).mean().round(3), sep="\n")


def speed(X, y, genes, seed):
    known = {"ontology": load_gene_ontology(), "feature_genes": genes}
    models = {
        "random forest": forest(seed),
        "ISIC": panel(),
        "ISIC with the ontology": panel(**known),
        "the same, no cap": panel(max_features=None, **known),
    }
    for name, model in models.items():
        seconds = []
        for _ in range(3):
            start = time.process_time()
            model.fit(X, y)
            seconds.append(time.process_time() - start)
        print(f"{name:26}{min(seconds):.2f} s of CPU")


if __name__ == "__main__":
    # Some proteins are never seen in two of the cohorts, which the baselines remark on.
    warnings.filterwarnings("ignore", module="sklearn")
    parts = {
        part.__name__: part for part in (transfer, liver, shuffled, presence, speed)
    }
    data, seed = read_alzheimer(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    for name in sys.argv[3:] or parts:
        parts[name](*data, seed)
