"""Pairs of IHC subtypes in two TCGA multi-omics tables, beside the usual baselines.

Usage: python -m tests.benchmarks.multiomics FOLDER_OF_PUBLIC_TABLES [SEED [STUDY ...]]
"""

import sys
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skhetero import RankSumSelector, SMOMKLClassifierCV
from skhetero.mkl import view_importance
from skhetero.tables import ihc_subtype
from tests.benchmarks.validation import read_multiomics

STATUS = {
    "705": ["ER.Status", "PR.Status", "HER2.Final.Status"],
    "348": ["er", "pr", "her2_ihc"],
}
SELECTOR = RankSumSelector(min_features=20, max_features=20)
OURS = SMOMKLClassifierCV(selector=SELECTOR, class_weight="balanced")


def read_pairs(folder):
    for name, columns in STATUS.items():
        X, clinical = read_multiomics(folder / f"tcga_multiomics_{name}")
        subtype = ihc_subtype(*(clinical[column] for column in columns))
        for a, b in combinations(subtype.cat.categories.drop("Unclear"), 2):
            rows = subtype.isin([a, b]).to_numpy()
            yield (name, f"{a} vs {b}"), X[rows], (subtype[rows] == b).to_numpy(int)


def views_of(X):
    view = X.columns.str.partition("__").get_level_values(0)
    return {name: X.columns[view == name] for name in view.unique()}


def outer_folds(y, seed):
    return list(StratifiedKFold(10, shuffle=True, random_state=seed).split(y, y))


def evaluate(model, X, y, seed, trainable=None):
    """The folds' mean AUC, and the balanced accuracy of all held-out predictions."""
    aucs, predicted = [], np.empty(len(y), int)
    for train, test in outer_folds(y, seed):
        train = train if trainable is None else train[trainable[train]]
        fitted, new = clone(model).fit(X.iloc[train], y[train]), X.iloc[test]
        predicted[test] = fitted.predict(new)
        has_margin = hasattr(fitted, "decision_function")
        scores = (
            fitted.decision_function(new)
            if has_margin
            else fitted.predict_proba(new)[:, 1]
        )
        aucs.append(roc_auc_score(y[test], scores))
    return {
        "AUC": np.mean(aucs),
        "balanced accuracy": balanced_accuracy_score(y, predicted),
    }


class BalancedNetwork(MLPClassifier):
    """Repeats the smaller class's samples, since not every version takes weights."""

    def fit(self, X, y):
        size = np.bincount(y).max()
        rows = np.concatenate([np.resize(np.flatnonzero(y == c), size) for c in (0, 1)])
        return super().fit(X[rows], y[rows])


def baseline_models(seed, *before):
    def tuned(model, Cs):
        pipeline = make_pipeline(*before, StandardScaler(), model)
        grid = {f"{pipeline.steps[-1][0]}__C": Cs}
        return GridSearchCV(pipeline, grid, scoring="balanced_accuracy", cv=3)

    forest = RandomForestClassifier(200, class_weight="balanced", random_state=seed)
    network = BalancedNetwork((50,), alpha=1, max_iter=40, random_state=seed)
    return {
        "random forest": make_pipeline(*before, forest),
        "neural network": make_pipeline(*before, StandardScaler(), network),
        "logistic regression": tuned(
            LogisticRegression(class_weight="balanced"), [1e-3, 0.03, 1]
        ),
        "SVC": tuned(SVC(class_weight="balanced"), [0.3, 1, 10]),
    }


def views(X, y, seed):
    yield "MKL, all views", evaluate(OURS, X, y, seed)
    for name, columns in views_of(X).items():
        yield f"MKL, {name}", evaluate(OURS, X[columns], y, seed)
    for name, selector in {"5% FDR": RankSumSelector(), "no selection": None}.items():
        yield (
            f"MKL, {name}",
            evaluate(clone(OURS).set_params(selector=selector), X, y, seed),
        )


def baselines(X, y, seed):
    for name, model in baseline_models(seed).items():
        yield name, evaluate(model, X, y, seed)


def selected_baselines(X, y, seed):
    parts = [
        (name, SELECTOR, X.columns.get_indexer(own))
        for name, own in views_of(X).items()
    ]
    for name, model in baseline_models(seed, ColumnTransformer(parts)).items():
        yield (
            f"{name}, same selection",
            evaluate(model, pd.DataFrame(X.to_numpy()), y, seed),
        )


def shuffled(X, y, seed):
    for repeat in range(3):
        labels = np.random.default_rng([seed, repeat]).permutation(y)
        yield "MKL, shuffled labels", evaluate(OURS, X, labels, seed)


def missing(X, y, seed):
    columns = list(views_of(X).values())
    imputed = make_pipeline(SimpleImputer().set_output(transform="pandas"), OURS)
    for repeat in range(3):
        rng, gappy = np.random.default_rng([seed, repeat]), X.copy()
        lost = np.where(
            rng.random(len(y)) < 0.3, rng.integers(len(columns), size=len(y)), -1
        )
        for v, own in enumerate(columns):
            gappy.loc[lost == v, own] = np.nan
        yield "30% lack a view", evaluate(OURS, gappy, y, seed)
        yield "30% lack a view, imputed", evaluate(imputed, gappy, y, seed)
        yield "30% lack a view, dropped", evaluate(imputed, gappy, y, seed, lost < 0)


def noise(X, y, seed):
    values = np.random.default_rng(seed).normal(size=(len(y), 500))
    X = X.join(pd.DataFrame(values, X.index).add_prefix("noise__"))
    for train, test in StratifiedKFold(3, shuffle=True, random_state=seed).split(X, y):
        fitted = clone(OURS).fit(X.iloc[train], y[train])
        table = view_importance(fitted, X.iloc[test], y[test], random_state=seed)
        for view, importance in table["importance"].items():
            weight = fitted.view_weights_[view].item()
            yield f"{view} view", {"weight": weight, "importance": importance}


def run(study, key, X, y, seed):
    warnings.filterwarnings("ignore", module="sklearn")
    return [
        {"data": key[0], "pair": key[1], "model": name, **figures}
        for name, figures in study(X, y, seed)
    ]


if __name__ == "__main__":
    pairs, seed = list(read_pairs(Path(sys.argv[1]))), int((sys.argv[2:] or [0])[0])
    for study in (views, baselines, selected_baselines, shuffled, missing, noise):
        if study.__name__ in (sys.argv[3:] or [study.__name__]):
            results = Parallel(-1)(delayed(run)(study, *pair, seed) for pair in pairs)
            table = pd.DataFrame([row for rows in results for row in rows])
            for figure in table.columns[3:] if study is views else []:
                by_pair = table.pivot_table(
                    figure, ["data", "pair"], "model", sort=False
                )
                print(figure, by_pair.round(3).to_string(), sep="\n")
            print(
                table.groupby("model", sort=False).mean(numeric_only=True).round(3),
                flush=True,
            )
