"""
One new patient on a frozen landscape
=====================================

A landscape is built from two cohorts, saved and loaded. It then places one more
patient, whose array lacks a third of the genes.
"""

# %%
import warnings

import matplotlib.pyplot as plt

from skhetero import (
    FrozenPCALandscape,
    GeneSetScorer,
    HousekeepingRankNormalizer,
    make_pipeline,
)
from skhetero.datasets import load_breast_cohorts, load_gene_ontology
from skhetero.landscape import (
    component_associations,
    load_landscape,
    neighbor_profile,
    save_landscape,
)
from skhetero.plotting import ComponentAssociationDisplay, LandscapeDisplay

breast = load_breast_cohorts()
arrays = breast.data.loc[["gse1992", "gse4335"]]
reference = arrays[:-1]
built = make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape()).fit(reference)

# The reference patients go into the file only on request. Neighbours need them.
save_landscape(built, "landscape.npz", include_reference=True)

# %%
# Elsewhere, and years later. The patient needs no cohort label and no other samples.
landscape = load_landscape("landscape.npz")
patient = arrays[-1:].sample(frac=2 / 3, axis=1, random_state=0)
warnings.filterwarnings("ignore", ".* count as missing")

position = landscape.transform(patient).iloc[0]
spread = landscape[-1].uncertainty(landscape[0].transform(patient)).iloc[0]
for name in position.index[:2]:
    print(f"{name}: {position[name]:.2f} +/- {spread[name]:.2f}")

# %%
# The neighbours' labels, and where the patient's pathway scores stand among theirs.
# Unlike positions, such scores compare only on one kind of platform, as here.
names = ["mitotic cell cycle", "adaptive immune response", "response to estrogen"]
terms = load_gene_ontology().gene_sets(genes=reference.columns)
pathways = {label.partition(" (GO:")[0]: genes for label, genes in terms.items()}
scorer = GeneSetScorer({name: pathways[name] for name in names})
scores = scorer.fit_transform(reference)
profile = neighbor_profile(
    landscape,
    patient,
    breast.clinical[["er"]].join(scores),
    patient_scores=scorer.transform(patient),
)
print(profile.labels.round(2), profile.scores.round(2).to_string(), sep="\n\n")

# %%
figure, axes = plt.subplots(1, 3, figsize=(16, 4.8), layout="constrained")
er = breast.target.map({0: "negative", 1: "positive"}).rename("ER")
LandscapeDisplay.from_estimator(landscape, color=er, new=patient, ax=axes[0])
LandscapeDisplay.from_estimator(
    landscape, color=scores[names[0]], kind="hexagons", new=patient, ax=axes[1]
)
columns = breast.clinical.drop(columns=["time", "event"]).join(scores)
ComponentAssociationDisplay.from_result(
    component_associations(landscape, columns), ax=axes[2]
)
figure.savefig("place_one_patient.png", dpi=100)
