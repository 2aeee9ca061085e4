"""
A short panel of biomarkers
===========================

Plasma from 48 people, with and without liver disease. Of 956 proteins, 59% of the
values are missing. Which thirty should the next study measure?
"""

# %%
import matplotlib.pyplot as plt
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from skhetero import ISICClassifier
from skhetero.datasets import load_gene_ontology, load_liver_proteomics
from skhetero.plotting import (
    ClusterDendrogramDisplay,
    CohortPerformanceDisplay,
    FoldChangeDisplay,
)

plasma = load_liver_proteomics()
X, y = plasma.data, plasma.target
model = ISICClassifier(
    max_features=30,
    ontology=load_gene_ontology(),
    feature_genes=plasma.feature_genes,
)

# %%
# The panel is chosen anew in each fold, so this judges the procedure. So few samples
# leave wide intervals.
folds = StratifiedKFold(6, shuffle=True, random_state=0)
risk = cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]
print(f"Held-out AUC: {roc_auc_score(y, risk):.2f}")
CohortPerformanceDisplay.from_predictions(y, (risk > 0.5).astype(int))

# %%
# The panel itself comes from all the samples. Its clusters are in bold.
model.fit(X, y)
print(model.feature_results_.loc[model.signature_])
ClusterDendrogramDisplay.from_estimator(model)
FoldChangeDisplay.from_estimator(model, X, y)

# %%
# A new sample needs those proteins alone.
print(model.predict_proba(X[model.signature_].head(1)))

# %%
# An expert can name the processes instead, and take the top three proteins of each.
terms = ["blood coagulation", "complement activation", "lipid transport"]
model.set_params(expert_groups=terms, top_k=3).fit(X, y)
ClusterDendrogramDisplay.from_estimator(model)
plt.savefig("biomarker_panel.png", dpi=130)
