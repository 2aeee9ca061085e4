"""
What if everyone had had chemotherapy?
======================================

Treatment in the Rotterdam tumour bank was not randomised, so treated and untreated
patients differ in more than their treatment. `do` gives a causal answer only if:

1. Every common cause of treatment and outcome is in the table. Fitness and other
   illnesses are not, and no data here can test this.
2. Each kind of patient could have had either treatment, which limits the patients used.
3. The tiers are the true order, and the graph omits no confounder that is in the table.
4. Patients within a band of age or of nodes are alike.

This shows a method. It is no evidence on which to treat anyone.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter
from sklearn.base import clone

from skhetero import BayesianNetwork
from skhetero.datasets import load_rotterdam_gbsg
from skhetero.plotting import BayesianNetworkDisplay

cohort = load_rotterdam_gbsg().data.loc["rotterdam"]
eligible = (cohort["nodes"] > 0) & (cohort["age"] <= 65)
patients = cohort[eligible]
print(
    f"Chemotherapy went to {patients['chemotherapy'].sum():.0f} of {len(patients)} "
    f"node-positive patients up to 65, and to "
    f"{cohort.loc[~eligible, 'chemotherapy'].sum():.0f} of the other {(~eligible).sum()}."
)

# %%
# The event flag alone would count a patient who left after a month as cured. The outcome
# is relapse or death within five years, and is missing for those who left before then.
HORIZON, OUTCOME = 5 * 365.25, "relapse or death in 5 years"
early = patients["rfs_days"] <= HORIZON
censored = early & (patients["rfs_event"] == 0)
print(f"{censored.sum()} of them were censored before five years.")
X = patients[["size", "grade", "hormone_therapy", "chemotherapy"]].assign(
    age=pd.cut(patients["age"], [0, 50, 65], labels=["to 50", "51-65"]),
    nodes=pd.cut(patients["nodes"], [0, 3, np.inf], labels=["1-3", "4+"]),
    year=pd.cut(patients["year"], [0, 1987, np.inf], labels=["to 1987", "later"]),
    **{OUTCOME: early.astype(float).mask(censored)},
)
shares = X.groupby(["age", "nodes"], observed=True)["chemotherapy"].agg(
    ["size", "mean"]
)
print(shares.set_axis(["patients", "share treated"], axis=1).round(2))

# %%
# The search drops weak edges. Dropping the one in question would give an effect of
# exactly zero, and dropping a confounder's would leave it unadjusted, so these are
# required. Their strength is then 100% by construction.
treatments = ["chemotherapy", "hormone_therapy"]
network = BayesianNetwork(
    tiers=[["age", "year"], ["size", "grade", "nodes"], treatments, [OUTCOME]],
    required_edges=[
        ("chemotherapy", OUTCOME),
        *((a, b) for a in ("age", "nodes") for b in ("chemotherapy", OUTCOME)),
    ],
    n_bootstraps=200,
    random_state=0,
).fit(X)

ARMS = {"no chemotherapy": 0, "chemotherapy": 1}
risks = pd.DataFrame(
    {
        f"{label}: {arm}": network.query(
            OUTCOME, interval=0.95, **{how: {"chemotherapy": value}}
        ).loc[1]
        for label, how in (("Seen", "evidence"), ("Imposed", "do"))
        for arm, value in ARMS.items()
    }
).T
print(risks.round(3))

# %%
# An early event is less likely to be lost than five years without one, so treating the
# censored as missing overstates risk a little. Kaplan-Meier does not, and checks the
# risks that were seen. The two extremes show how far censoring could move the effect.
for arm, value in ARMS.items():
    own = patients[patients["chemotherapy"] == value]
    curve = KaplanMeierFitter().fit(own["rfs_days"], own["rfs_event"])
    print(f"Kaplan-Meier risk, {arm}: {1 - curve.predict(HORIZON):.3f}")

treated = X["chemotherapy"]
for label, filling in {
    "are missing": np.nan,
    "had an event only if untreated": 1 - treated,
    "had an event only if treated": treated,
}.items():
    refitted = clone(network).set_params(n_bootstraps=0)
    refitted.fit(X.assign(**{OUTCOME: X[OUTCOME].fillna(filling)}))
    off, on = (refitted.query(OUTCOME, do={"chemotherapy": v})[1] for v in (0, 1))
    print(f"Risk difference if the censored {label}: {on - off:+.3f}")

# %%
figure, (left, right) = plt.subplots(
    1, 2, figsize=(13, 4.2), width_ratios=[3, 1], layout="constrained"
)
BayesianNetworkDisplay.from_estimator(network, ax=left)
right.hlines(risks.index, risks["lower"], risks["upper"])
right.plot(risks["estimate"], risks.index, "o")
right.set(xlabel="Five-year risk, 95% interval", ylim=(3.5, -0.5))
figure.savefig("treatment_what_if.png", dpi=110)
