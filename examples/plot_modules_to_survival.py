"""
From a module to pathways, subtypes and survival
================================================

A module of clinical columns points to pathways. Their scores divide the patients of
three cohorts into subtypes, whose survival is then compared.
"""

# %%
# Survival stays out of the network, so that it takes no part in making the subtypes.
import matplotlib.pyplot as plt
import pandas as pd

from skhetero import CohortScaler, GeneSetScorer, RDNModuleFinder, SparseKMeansSubtyper
from skhetero.association import annotate_modules
from skhetero.datasets import load_breast_cohorts, load_gene_ontology
from skhetero.plotting import EnrichmentDisplay, KaplanMeierDisplay, RunningSumDisplay
from skhetero.subtyping import compare_survival

breast = load_breast_cohorts()
expression = breast.data
clinical = breast.clinical[["er", "er_level", "age", "grade", "size", "node_positive"]]
finder = RDNModuleFinder(random_state=0).fit(clinical)
number = next(i for i, members in enumerate(finder.modules_) if "grade" in members)
module = f"module_{number}"
print(f"{module}: {', '.join(finder.modules_[number])}")

# %%
# The biological processes whose genes follow the module's score.
sets = load_gene_ontology().gene_sets(genes=expression.columns, min_size=10)
enrichment, rankings = annotate_modules(
    finder, clinical, expression, sets,
    modules=module, return_rankings=True, random_state=0,
)  # fmt: skip
pathways = enrichment.loc[module].query("qvalue <= 0.05")
print(f"\n{len(pathways)} of {len(enrichment)} pathways at a 5% FDR")
print(pathways[["size", "effect", "qvalue"]].head().to_string())

# %%
# Platforms shift pathway scores, so each cohort is scaled before clustering.
scorer = GeneSetScorer({name: sets[name] for name in pathways.index})
scores = CohortScaler().fit_transform(scorer.fit_transform(expression))
labels = SparseKMeansSubtyper(2, random_state=0).fit_predict(scores)
patients = breast.clinical.assign(subtype=labels)
cohort = patients.index.get_level_values("cohort")
print(f"\n{pd.crosstab(patients.subtype, cohort)}")

survival = compare_survival(
    patients, time="time", event="event", group="subtype", covariates=["er"]
)
print(f"\nLog-rank p within cohorts: {survival.logrank_pvalue:.2g}")
print("Hazard ratio, crude and adjusted for ER status")
print(survival.hazard_ratios[["crude", "adjusted", "adjusted_pvalue"]].round(3))

# %%
figure = plt.figure(figsize=(12, 10), layout="constrained")
above, below = figure.subfigures(2)
left, right = below.subplots(1, 2)
EnrichmentDisplay.from_result(enrichment, top=12, ax=above.subplots())
best = pathways.index[0]
RunningSumDisplay.from_ranking(rankings[module], sets[best], name=best, ax=left)
KaplanMeierDisplay.from_result(survival, ax=right)
figure.savefig("modules_to_survival.png", dpi=100)
print("\nSaved modules_to_survival.png")
