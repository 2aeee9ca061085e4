"""
Why imputing structural gaps invents associations
=================================================

When a whole cohort lacks a feature, k-nearest-neighbour imputation fills it from the
features that the cohort has. Those filled values are functions of the other columns, and
a test takes them for evidence (Chen et al. 2016, figure 3).
"""

# %%
# Real genes, each shuffled on its own, so that no two are related. Two of the three
# cohorts lack four of the six.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.impute import KNNImputer

from skhetero import BUFAMAssociator, CohortScaler
from skhetero.datasets import load_breast_cohorts

rng = np.random.default_rng(0)
genes = ["ESR1", "ERBB2", "AURKA", "GATA3", "FOXA1", "UBE2C"]
X = CohortScaler().fit_transform(load_breast_cohorts().data[genes])
X[:] = rng.permuted(X.to_numpy(), axis=0)
X.loc[["gse1992", "gse3143"], genes[2:]] = np.nan
imputed = KNNImputer(n_neighbors=10).set_output(transform="pandas").fit_transform(X)

# %%
tables = {"as measured": X, "imputed": imputed}
found = {
    name: BUFAMAssociator().fit(table).associations_ for name, table in tables.items()
}
for name, pairs in found.items():
    print(
        f"{name}: {(pairs['qvalue'] <= 0.01).sum()} of {len(pairs)} pairs at a 1% FDR"
    )

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
for name, pairs in found.items():
    left.plot(np.arange(len(pairs)) + 1, -np.log10(pairs["qvalue"]), "o", label=name)
left.axhline(2, color="black", linewidth=0.8)
left.set(xlabel="pairs of unrelated genes, strongest first", ylabel="-log10 q")
left.legend()
a, b = found["imputed"].loc[0, ["feature_a", "feature_b"]]
measured = X[[a, b]].notna().all(axis=1)
right.scatter(a, b, data=imputed[measured], s=12, label="as measured")
right.scatter(a, b, data=imputed[~measured], s=12, label="imputed")
right.set(xlabel=a, ylabel=b, title="The strongest invented pair")
right.legend()
figure.savefig("imputation_invents_associations.png", dpi=110)
