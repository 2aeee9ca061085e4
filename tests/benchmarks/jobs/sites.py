"""Many small cohorts, beside the same table as one cohort."""

from functools import partial

import numpy as np
import pandas as pd

from skhetero import AbundanceSelector, ISICClassifier, VariabilitySelector
from tests.benchmarks.harness import best_time, frame, job, with_gaps


@job
def many_sites(rng):
    y, site = rng.integers(2, size=3000), rng.integers(200, size=3000)
    values = rng.normal(size=(3000, 100)) + rng.normal(0, 0.5, (200, 100))[site]
    # Ten features differ between the classes in both level and spread.
    values[:, :10] += y[:, None] * rng.normal(0.7, 1, (3000, 10))
    X = frame(with_gaps(values, rng), index=pd.Index(site, name="cohort"))
    for kind in (AbundanceSelector, VariabilitySelector, ISICClassifier):
        fitted, ours = best_time(partial(kind().fit, X, y))
        _, pooled = best_time(partial(kind(cohort=None).fit, X, y))
        found = (
            fitted.signature_
            if kind is ISICClassifier
            else fitted.get_feature_names_out()
        )
        check = f"{np.isin(found, X.columns[:10]).sum()} of 10 found, in {len(found)}"
        title = f"{kind.__name__}, 3,000 x 100 in 200 sites"
        yield title, ours, "itself, as one cohort", pooled, 0.33, check
