"""
Why pooling cohorts invents associations
========================================

A platform shifts all of its genes at once. Pooled, any two genes then rise and fall
together, which can hide or reverse what every cohort shows alone.
"""

# %%
import matplotlib.pyplot as plt

from skhetero import BUFAMAssociator
from skhetero.association import meta_analysis
from skhetero.datasets import load_breast_cohorts
from skhetero.plotting import CohortForestDisplay

X = load_breast_cohorts().data
X = X[list(dict.fromkeys(["ESR1", "AURKA", *X.columns[::40]]))]
fits = {
    "pooled": BUFAMAssociator(cohort=None).fit(X),
    "within cohorts": BUFAMAssociator().fit(X),
}
for name, fitted in fits.items():
    found = fitted.associations_.query("qvalue <= 0.01")
    print(
        f"{name}: {len(found)} of {fitted.n_tests_} pairs are significant, and "
        f"{(found['effect'] > 0).mean():.0%} of those are positive; ESR1 with AURKA "
        f"has z = {fitted.to_matrix('z').loc['ESR1', 'AURKA']:+.1f}"
    )

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.2), layout="constrained")
for cohort, patients in X.groupby("cohort"):
    left.scatter("ESR1", "AURKA", data=patients, s=12, label=cohort)
left.set(xlabel="ESR1", ylabel="AURKA", title="Pooled, the platforms make the slope")
left.legend()
meta = meta_analysis(fits["within cohorts"], X)
CohortForestDisplay.from_result(meta, "ESR1", "AURKA", ax=right)
figure.savefig("pooling_invents_associations.png", dpi=110)
