"""
Classifying from several assays
===============================

Adrenocortical carcinomas fall into two published expression subtypes. Here they are
told apart by four assays and the clinical record. Most patients lack an assay.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import RocCurveDisplay, brier_score_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_validate

from skhetero import RankSumSelector, SMOMKLClassifierCV, merge_views
from skhetero.datasets import load_acc_multiomics, load_gene_ontology
from skhetero.genesets import overrepresentation
from skhetero.mkl import view_importance
from skhetero.plotting import FeatureHeatmapDisplay, KernelWeightsDisplay

acc = load_acc_multiomics()
y = acc.clinical["expression_subtype"].dropna()
views = {name: acc.views[name] for name in ("mrna", "mirna", "cna", "protein")}
views["clinical"] = acc.clinical[["age", "sex", "stage"]]
X = merge_views(views).loc[y.index]

# %%
# Selection, scaling, tuning and calibration all happen inside each outer fold.
classifier = SMOMKLClassifierCV(
    selector=RankSumSelector(min_features=3, max_features=30), class_weight="balanced"
)
folds = StratifiedKFold(3, shuffle=True, random_state=0)
calibrated = CalibratedClassifierCV(classifier, cv=3, ensemble=False)
risk = cross_val_predict(calibrated, X, y, cv=folds, method="predict_proba")[:, 0]
print(
    f"Brier score of held-out probabilities: {brier_score_loss(y == 'C1A', risk):.3f}"
)

# %%
# Importance needs held-out patients too.
fits = cross_validate(
    classifier, X, y, cv=folds, return_estimator=True, return_indices=True
)
tables = [
    view_importance(fitted, X.iloc[test], y.iloc[test], random_state=0)
    for fitted, test in zip(fits["estimator"], fits["indices"]["test"], strict=True)
]
importance = pd.concat(tables).groupby("view", sort=False)[["importance", "std"]].mean()
print(importance.round(3))

# %%
# The background of the selected genes is the genes that were measured.
classifier.fit(X, y)
print(classifier.best_params_)
measured = acc.views["mrna"].columns
selected = measured[classifier.selectors_[0]["mrna"].get_support()]
pathways = load_gene_ontology().gene_sets(genes=measured)
enrichment = overrepresentation(selected, pathways, background=measured)
print(enrichment[["size", "overlap", "pvalue", "qvalue"]].head(5).round(4).to_string())

# %%
figure, axes = plt.subplot_mosaic("AB;CC", figsize=(12, 10), layout="constrained")
RocCurveDisplay.from_predictions(y == "C1A", risk, name="held out", ax=axes["A"])
KernelWeightsDisplay.from_estimator(classifier, importance=importance, ax=axes["B"])
FeatureHeatmapDisplay.from_estimator(classifier, X, y, ax=axes["C"])
figure.savefig("multiomics_classification.png", dpi=100)
