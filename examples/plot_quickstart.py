"""
Quickstart
==========

Three breast cancer cohorts, measured on different platforms, are normalised, placed
on one landscape, subtyped, classified, and turned into an association network.
"""

# %%
# The cohort of each patient is in the index, where every estimator finds it.
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import cross_val_score

from skhetero import (
    FrozenPCALandscape,
    HousekeepingRankNormalizer,
    LandscapeClassifier,
    RDNModuleFinder,
    SparseKMeansSubtyper,
    make_pipeline,
)
from skhetero.datasets import load_breast_cohorts
from skhetero.model_selection import LeaveOneCohortOut
from skhetero.plotting import LandscapeDisplay, ModuleNetworkDisplay

breast = load_breast_cohorts()
X, er = breast.data, breast.target
cohort = X.index.get_level_values("cohort")
print(f"{len(X)} patients and {X.shape[1]} genes from {', '.join(cohort.unique())}")
print("(The first run compiles for about half a minute.)")

# %%
# One landscape for all three, and subtypes on it.
landscape = make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape()).fit(X)
subtyper = SparseKMeansSubtyper(3, random_state=0).fit(landscape[-1].embedding_)
subtype = pd.Series(subtyper.labels_, X.index, name="subtype")

print("\nSubtypes: patients by cohort, and the share that is ER-positive")
summary = pd.crosstab(subtype, cohort).assign(er_positive=er.groupby(subtype).mean())
print(summary.round(2).rename_axis(columns=None).to_string())

# %%
# ER status in a cohort that took no part in training, each patient on their own.
folds = LeaveOneCohortOut()
aucs = cross_val_score(LandscapeClassifier(), X, er, cv=folds, scoring="roc_auc")
print("\nER status, leaving one cohort out")
for name, auc in zip(sorted(cohort.unique()), aucs, strict=True):
    print(f"  {name}: AUC {auc:.2f}")

# %%
# A network of clinical columns and genes. Not every cohort has every column, so each
# pair is tested on the patients who have both, within cohorts.
genes = ["ESR1", "GATA3", "FOXA1", "ERBB2", "GRB7", "AURKA", "CCNB2", "UBE2C"]
table = breast.clinical.drop(columns=["time", "event"]).join(X[genes])
finder = RDNModuleFinder(random_state=0).fit(table)

print(f"\nNetwork: {finder.graph_.number_of_edges()} associations at a 1% FDR")
for number, module in enumerate(m for m in finder.modules_ if len(m) > 1):
    print(f"  module {number}: {', '.join(module)}")

# %%
figure, axes = plt.subplots(2, 2, figsize=(12, 9.5), layout="constrained")
status = er.map({0: "negative", 1: "positive"}).rename("ER")
colours = {
    "cohort": cohort,
    "ER status": status,
    "subtype": subtype.astype("category"),
}
for ax, (title, colour) in zip(axes.flat, colours.items(), strict=False):
    LandscapeDisplay.from_estimator(landscape, color=colour, ax=ax)
    ax.set_title(f"Landscape by {title}")
ModuleNetworkDisplay.from_estimator(finder, ax=axes[1, 1])
axes[1, 1].set_title("Association network")
figure.savefig("quickstart.png", dpi=110)
print("\nSaved quickstart.png")
