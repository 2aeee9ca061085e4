"""
One new patient on a frozen landscape
=====================================

A classifier and its landscape are built from three cohorts, saved and loaded. They then
place and label one more patient, whose array lacks a third of the genes.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np

from skhetero import GeneSetScorer, LandscapeClassifier
from skhetero.datasets import load_breast_cohorts, load_gene_ontology
from skhetero.landscape import (
    component_associations,
    load_landscape,
    sample_quality,
    save_landscape,
)
from skhetero.plotting import (
    ComponentAssociationDisplay,
    LandscapeDisplay,
    PatientDisplay,
)

breast = load_breast_cohorts()
er = breast.target.map({0: "negative", 1: "positive"}).rename("ER")
reference = breast.data[:-1]
built = LandscapeClassifier().fit(reference, er[:-1])

# The reference patients go into the file only on request. Neighbours need them.
save_landscape(built, "landscape.npz", include_reference=True)

# %%
# Elsewhere, and years later. The patient needs no other samples.
model = load_landscape("landscape.npz")
patient = breast.data[-1:].copy()
patient.loc[:, np.random.default_rng(0).random(patient.shape[1]) < 1 / 3] = np.nan
print(sample_quality(model, patient).round(2), model.call(patient).round(2), sep="\n\n")

# %%
# One page. Unlike positions, pathway scores keep a platform's bias, so the percentiles
# are among similar patients of this patient's own cohort.
names = ["mitotic cell cycle", "adaptive immune response", "response to estrogen"]
terms = load_gene_ontology().gene_sets(genes=reference.columns)
pathways = {label.partition(" (GO:")[0]: genes for label, genes in terms.items()}
scorer = GeneSetScorer({name: pathways[name] for name in names})
scores = scorer.fit_transform(reference)
known = er.to_frame().join(breast.clinical["grade"]).join(scores)
figure = plt.figure(figsize=(12, 11), layout="constrained")
top, bottom = figure.subfigures(2, height_ratios=[3, 2])
PatientDisplay.from_estimator(
    model, patient, known, patient_scores=scorer.transform(patient), ax=top.subplots()
)

# Below it, what the components mean.
axes = bottom.subplots(1, 2)
LandscapeDisplay.from_estimator(
    model,
    color=breast.data["AURKA"]
    .groupby("cohort")
    .rank(pct=True)
    .rename("AURKA, as a rank in its cohort"),
    kind="hexagons",
    ax=axes[0],
)
columns = breast.clinical.drop(columns=["time", "event"]).join(scores)
ComponentAssociationDisplay.from_result(
    component_associations(model, columns), ax=axes[1]
)
figure.savefig("place_one_patient.png", dpi=100)
