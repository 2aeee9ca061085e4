"""Tables in which no two columns are related, within cohorts."""

import numpy as np
import pandas as pd

# name: (type, function of (rng, shape, shift)). The shift differs between cohorts.
COLUMNS = {
    "normal": ("numeric", lambda r, s, d: r.normal(3 * d, 1, s)),
    "skewed": ("numeric", lambda r, s, d: r.lognormal(d, 2, s)),
    "90% ties": (
        "numeric",
        lambda r, s, d: r.exponential(1, s) * (r.random(s) < 0.1 * 1.5**d),
    ),
    "balanced": ("binary", lambda r, s, d: r.random(s) < 0.5 + 0.2 * d),
    "10%": ("binary", lambda r, s, d: r.random(s) < 0.1 * 2.0**d),
    "2%": ("binary", lambda r, s, d: r.random(s) < 0.02 * 2.0**d),
    "graded": ("ordinal", lambda r, s, d: r.binomial(3, 0.5 + 0.2 * d, s)),
    "rare grades": (
        "ordinal",
        lambda r, s, d: r.choice(4, s, p=[0.9, 0.06, 0.03, 0.01]),
    ),
    "levels": ("nominal", lambda r, s, d: r.binomial(3, 0.5 + 0.2 * d, s)),
    "rare levels": (
        "nominal",
        lambda r, s, d: r.choice(6, s, p=[0.8, 0.12, 0.04, 0.02, 0.01, 0.01]),
    ),
}


def null_table(kinds, n, n_cohorts, width, seed, missing=0.0):
    """`width` columns of each of `kinds`, and their types."""
    rng = np.random.default_rng(seed)
    cohorts = np.arange(n) * n_cohorts // n
    shifts = np.linspace(-1, 1, n_cohorts) * (n_cohorts > 1)
    blocks = [
        np.vstack(
            [
                COLUMNS[kind][1](rng, (size, width), d)
                for size, d in zip(np.bincount(cohorts), shifts, strict=True)
            ]
        )
        for kind in kinds
    ]
    values = np.hstack(blocks).astype(float)
    values[rng.random(values.shape) < missing] = np.nan
    types = {f"{kind}:{j}": COLUMNS[kind][0] for kind in kinds for j in range(width)}
    return pd.DataFrame(values, pd.Index(cohorts, name="cohort"), list(types)), types


def false_positive_rates(associations, levels):
    """For each two kinds of column: the number of tests, and the rates over nominal."""
    kinds = [
        associations[side].str.replace(r":\d+", "", regex=True)
        for side in ("feature_a", "feature_b")
    ]
    hits = pd.DataFrame(
        {level: (associations["pvalue"] <= level) / level for level in levels}
    )
    grouped = hits.groupby(kinds)
    return grouped.mean().assign(tests=grouped.size())
