"""Multiple kernel learning."""

from skhetero import (
    SMOMKLClassifier,
)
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
