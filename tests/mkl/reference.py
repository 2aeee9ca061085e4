"""Multiple kernel learning the plain way: SVC alternated with the weight update."""

from collections import namedtuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel, rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

Reference = namedtuple("Reference", "objective weights svc")


def view_kernels(view, training=slice(None)):
    """The linear, quadratic and Gaussian kernels of a view, with diagonals of 1."""
    Z = StandardScaler().fit(view[training]).transform(view)
    kernels = [linear_kernel(Z) + 1, polynomial_kernel(Z, degree=2)]
    for kernel in kernels:
        scale = np.diag(kernel) ** -0.5
        kernel *= scale
        kernel *= scale[:, None]
    return [*kernels, rbf_kernel(Z)]


def alternate(kernels, y, *, C=1.0, p=2.0, tol=1e-7):
    """The closed-form update of Kloft et al. (2011), until the weights settle."""
    kernels = np.array(kernels)
    weights = np.full(len(kernels), len(kernels) ** (-1 / p))
    while True:
        svc = SVC(C=C, kernel="precomputed", tol=tol).fit(
            np.tensordot(weights, kernels, 1), y
        )
        beta = np.zeros(len(y))
        beta[svc.support_] = svc.dual_coef_[0]
        s = kernels @ beta @ beta
        updated = (weights**2 * s) ** (1 / (p + 1))
        updated /= np.linalg.norm(updated, p)
        if np.abs(updated - weights).max() < tol:
            objective = np.abs(beta).sum() - np.linalg.norm(s, p / (p - 1)) / 2
            return Reference(objective, weights, svc)
        weights = updated


def held_out_accuracy(views, y, test, C, p):
    kernels = np.array([k for view in views for k in view_kernels(view, ~test)])
    fitted = alternate(kernels[:, ~test][..., ~test], y[~test], C=C, p=p, tol=1e-3)
    combined = np.tensordot(fitted.weights, kernels[:, test][..., ~test], 1)
    return fitted.svc.score(combined, y[test])


def grid_search(views, y, Cs, ps, folds, n_jobs=None):
    """Mean accuracy as [p, C], with each fit on its own as in GridSearchCV."""
    scores = Parallel(n_jobs, prefer="threads")(
        delayed(held_out_accuracy)(views, y, folds == fold, C, p)
        for p in ps
        for C in Cs
        for fold in np.unique(folds)
    )
    return np.reshape(scores, (len(ps), len(Cs), -1)).mean(axis=2)
