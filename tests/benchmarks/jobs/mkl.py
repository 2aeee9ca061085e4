"""Multiple kernel learning."""

import numpy as np
from sklearn.model_selection import PredefinedSplit

from skhetero import SMOMKLClassifier, SMOMKLClassifierCV
from skhetero.datasets import make_multiomics
from tests.benchmarks.harness import PYTHON, THREADS, best_time, job


@job
def mkl(rng):
    for n in (600, 3000):
        seed, views = rng.integers(2**31), dict.fromkeys("abc", 500)
        X, y = make_multiomics(
            n, views=views, separation=0.7, random_state=seed, return_X_y=True
        )
        objective, theirs = PYTHON.run(
            "general", "mkl", X=X.to_numpy(), y=y.to_numpy(), n_views=3
        )
        fitted, ours = best_time(
            lambda X=X, y=y: SMOMKLClassifier(n_jobs=THREADS).fit(X, y)
        )
        check = f"objective {fitted.objective_[0] / objective - 1:+.0e}"
        yield f"MKL fit, {n} samples", ours, "kernels and SVC", theirs, 4, check


@job
def mkl_tuning(rng):
    seed, views = rng.integers(2**31), dict.fromkeys("abc", 500)
    X, y = make_multiomics(
        600, views=views, separation=0.7, random_state=seed, return_X_y=True
    )
    folds = rng.permutation(len(y)) % 5
    search = SMOMKLClassifierCV(cv=PredefinedSplit(folds), n_jobs=THREADS)
    grid = {"Cs": search.Cs, "ps": search.ps, "folds": folds}
    expected, theirs = PYTHON.run(
        "general", "mkl_grid", X=X.to_numpy(), y=y.to_numpy(), n_views=3, **grid
    )
    _, ours = best_time(lambda: search.fit(X, y))
    results = search.set_params(scoring="accuracy").fit(X, y).cv_results_
    gap = np.abs(results.pivot_table("mean_test_score", "p", "C") - expected)
    check = f"accuracies within {gap.median(axis=None):.3f} (median)"
    yield "MKL tuning, 15 settings", ours, "grid over that loop", theirs, 10, check
