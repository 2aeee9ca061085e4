"""
A cross-cohort study, end to end
================================

Associations are discovered in cohorts that have different columns, grouped into modules,
and replicated in a cohort that took no part. Patients are then subtyped on the modules,
and the subtypes' survival is compared.
"""

# %%
# With your own files, ``read_clinical`` and ``merge_cohorts`` make this table.
import matplotlib.pyplot as plt

from skhetero import BUFAMAssociator, RDNModuleFinder, SparseKMeansSubtyper, plotting
from skhetero.association import meta_analysis, modularity_test, replicate
from skhetero.datasets import load_breast_cohorts
from skhetero.subtyping import compare_survival
from skhetero.tables import infer_feature_types

breast = load_breast_cohorts()
genes = ["ESR1", "GATA3", "FOXA1", "ERBB2", "GRB7", "AURKA", "CCNB2", "UBE2C"]
table = breast.clinical.join(breast.data[genes])
print(infer_feature_types(table).drop(columns=["levels", "reason"]).head(10), "\n")

# %%
# Discovery in two cohorts, and replication in the third.
associator = BUFAMAssociator(survival={"survival": ("time", "event")})
finder = RDNModuleFinder(associator, random_state=0)
finder.fit(table.drop(index="gse1992", level="cohort"))
for module in finder.modules_:
    print("module:", ", ".join(module))
print(modularity_test(finder, random_state=0))
print(replicate(finder, table.loc["gse1992"]), "\n")

# %%
# All three cohorts: how well they agree, and what was never measured together.
finder.fit(table)
meta = meta_analysis(finder, table)
print(meta.coverage, "\n")
print(finder.indirect_associations().head(3).to_string(), "\n")

# %%
# Subtypes are found without the outcome, so that survival is a fair test of them.
scores = RDNModuleFinder(random_state=0).fit_transform(
    table.drop(columns=["time", "event"])
)
subtyper = SparseKMeansSubtyper(3, random_state=0).fit(scores)
table["subtype"] = subtyper.labels_
survival = compare_survival(
    table, time="time", event="event", group="subtype", covariates=["age", "size"]
)
print(survival.hazard_ratios.filter(regex="crude$|adjusted$|^n|ph").round(2))

# %%
figure, axes = plt.subplots(4, 2, figsize=(14, 18), layout="constrained")
ax = axes.flat
plotting.AvailabilityDisplay.from_table(table, ax=ax[0])
plotting.AssociationDisplay.from_estimator(finder.associator_, ax=ax[1])
plotting.ModuleNetworkDisplay.from_estimator(finder, ax=ax[2])
plotting.CohortForestDisplay.from_result(meta, "ESR1", "AURKA", ax=ax[3])
plotting.GapDisplay.from_estimator(subtyper, ax=ax[4])
plotting.SubtypeHeatmapDisplay.from_estimator(subtyper, scores, ax=ax[5])
plotting.KaplanMeierDisplay.from_result(survival, ax=ax[6])
plotting.HazardRatioDisplay.from_result(survival, ax=ax[7])
figure.savefig("cross_cohort_study.png", dpi=90)
