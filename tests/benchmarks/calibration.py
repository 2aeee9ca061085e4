"""False positives of BUFAMAssociator on null data, over the nominal rate.

Usage: python -m tests.benchmarks.calibration [COLUMNS_OF_EACH_KIND] [NULL]
"""

import sys

import pandas as pd

from skhetero import BUFAMAssociator
from tests.null_designs import COLUMNS, false_positive_rates, null_table

LEVELS = [1e-2, 1e-3, 1e-4]
SIZES = [(10, 1), (20, 1), (30, 3), (50, 1), (100, 1), (150, 3), (500, 1), (1000, 4)]


def main(width=300, null="auto"):
    tables = {}
    for seed, (n, n_cohorts) in enumerate(SIZES):
        totals = 0
        for repeat in range(max(int(width) ** 2 // 150**2, 1)):
            X, types = null_table(COLUMNS, n, n_cohorts, 150, [seed, repeat])
            fitted = BUFAMAssociator(feature_types=types, null=null, n_jobs=-1).fit(X)
            rates = false_positive_rates(fitted.associations_, LEVELS)
            rates[LEVELS] = rates[LEVELS].mul(rates["tests"], axis=0)
            totals = rates.add(totals, fill_value=0) if repeat else rates
        totals[LEVELS] = totals[LEVELS].div(totals["tests"], axis=0)
        tables[n, n_cohorts] = totals
        overall = (
            totals[LEVELS].mul(totals["tests"], axis=0).sum() / totals["tests"].sum()
        )
        print(
            f"n={n}, {n_cohorts} cohort(s): all pairs {overall.round(2).tolist()}",
            flush=True,
        )
    table = pd.concat(tables, names=["n", "cohorts"])
    for level in LEVELS:
        judged = table[table["tests"] * level >= 25]
        print(f"\nWorst of {len(judged)} designs that expect 25 or more at {level}:")
        print(judged.nlargest(4, level).round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
