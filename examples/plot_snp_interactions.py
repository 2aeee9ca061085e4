"""
SNP interactions: cells, subsets and rules
==========================================

Two simulated studies. In the first, a pair of SNPs matters though neither does alone.
In the second, either of two combinations of genotypes raises the risk.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import cross_val_score

from skhetero import (
    LogicFSSelector,
    LogicRegressionClassifier,
    MDRClassifier,
    SVMInteractionSelector,
)
from skhetero.datasets import make_epistasis
from skhetero.plotting import InteractionImportanceDisplay, MDRCellsDisplay

study = make_epistasis(1500, missing=0.02, letters=True, random_state=0)
figure, axes = plt.subplots(2, 2, figsize=(13, 8), layout="constrained")
# sphinx_gallery_defer_figures

# %%
# MDR tries every pair. The SVM search also chooses how many SNPs to keep: a third adds
# nothing, and pays its penalty.
mdr = MDRClassifier().fit(study.data, study.target)
svm = SVMInteractionSelector("genetic", random_state=0).fit(study.data, study.target)
print(f"Truth {study.interacting}, MDR {mdr.best_features_}, SVM {svm.best_features_}")
MDRCellsDisplay.from_estimator(mdr, ax=axes[0, 0])
InteractionImportanceDisplay.from_estimator(svm, ax=axes[0, 1])
axes[0, 1].set_title("Subsets of the SVM search")
# sphinx_gallery_defer_figures

# %%
# Logic regression suits a risk that can be put in words.
X = make_epistasis(1500, letters=True, random_state=0).data
first = (X["snp1"] != "AA") & (X["snp4"] == "AA")
second = (X["snp7"] != "AA") & (X["snp9"] != "AA") & (X["snp12"] == "AA")
y = np.random.default_rng(0).random(len(X)) < np.where(first | second, 0.75, 0.3)

logic = LogicRegressionClassifier(random_state=0).fit(X, y)
print(logic.rules_[["rule", "n_samples", "risk"]].round(2).to_string())
InteractionImportanceDisplay.from_estimator(logic, ax=axes[1, 0])
axes[1, 0].set_title("Rules of logic regression")
# sphinx_gallery_defer_figures

# %%
# One model hides how near its rivals came. LogicFS refits on bootstrap samples, and
# judges every rule on the samples left out.
bagged = LogicFSSelector(random_state=0).fit(X, y)
InteractionImportanceDisplay.from_estimator(bagged, top=6, ax=axes[1, 1])
axes[1, 1].set_title("Rules ranked by LogicFS")
# sphinx_gallery_defer_figures

# %%
# An honest accuracy repeats the whole search in each fold.
print(f"Held-out accuracy {cross_val_score(logic, X, y).mean():.2f}")
figure.savefig("snp_interactions.png", dpi=110)
