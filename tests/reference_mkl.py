"""Multiple kernel learning the plain way: SVC alternated with the weight update."""

from collections import namedtuple

import numpy as np
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel, rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

Reference = namedtuple("Reference", "objective weights svc")


def view_kernels(view):
    """The linear, quadratic and Gaussian kernels of a view, with diagonals of 1."""
    Z = StandardScaler().fit_transform(view)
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
