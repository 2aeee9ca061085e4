"""The area under the ROC curve, for many rows of scores at once."""

import numpy as np

from .._core.typing import Array
from .ranks import rank_rows


def auc(scores: Array, positive: Array, cohorts: Array | None = None) -> Array | None:
    """Along the last axis, over pairs from one cohort; None if there is no such pair."""
    # scikit-learn's roc_auc_score knows no cohorts, and is far slower on many rows.
    cohorts = np.zeros(len(positive), np.intp) if cohorts is None else cohorts
    sizes, n_positive = np.bincount(cohorts), np.bincount(cohorts, positive)
    if not (n_pairs := n_positive @ (sizes - n_positive)):
        return None
    ranks = rank_rows(scores.reshape(-1, len(positive)))
    if np.count_nonzero(sizes) > 1:
        # Each cohort's ranks then follow those of the cohorts before it.
        ranks = rank_rows(ranks + cohorts * float(len(positive)))
    least = n_positive @ (sizes.cumsum() - sizes + (n_positive + 1) / 2)
    return ((ranks @ positive.astype(float) - least) / n_pairs).reshape(
        scores.shape[:-1]
    )
