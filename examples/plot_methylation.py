"""
Methylation states, and probes that vary more in tumours
========================================================

Beta values fall into low, medium and high methylation. Some probes that tell tumours from
normal tissue do so by their spread, and a test of location misses them. The data are
simulated, so the truth is known.
"""

# %%
# Each of 3,000 probes has a usual level. In tumours the first 30 scatter about it, and the
# next 30 move.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

from skhetero import BetaMixture, RankSumSelector, VariabilitySelector
from skhetero.plotting import BetaMixtureDisplay

rng = np.random.default_rng(0)
tissue = np.repeat(["normal", "tumour"], [60, 100])
usual = rng.choice([-2.6, 0, 2.2], 3000, p=[0.4, 0.2, 0.4]) + rng.normal(0, 0.4, 3000)
noise = rng.normal(0, 0.35, (160, 3000))
noise[tissue == "tumour", :30] *= 3.5
noise[tissue == "tumour", 30:60] += 1
betas = pd.DataFrame(expit(usual + noise)).add_prefix("probe")
betas = betas.mask(rng.random(betas.shape) < 0.02)

# %%
mixture = BetaMixture().fit(betas)
print(mixture.states_.round(2))
print(mixture.transform(betas).iloc[:3, :6])

# %%
# The spread of a beta value depends on its mean. That of an M-value does so much less.
m_values = np.log2(betas / (1 - betas))
spread = VariabilitySelector().fit(m_values, tissue)
location = RankSumSelector().fit(m_values, tissue)
truth = np.repeat(["scatter", "move", "neither"], [30, 30, 2940])
found = pd.DataFrame(
    {"by spread": spread.get_support(), "by rank": location.get_support()}
)
print(found.groupby(truth).sum())

# %%
figure, axes = plt.subplots(1, 3, figsize=(14, 4.3), layout="constrained")
BetaMixtureDisplay.from_estimator(mixture, ax=axes[0])
for kind in ("neither", "move", "scatter"):
    x, y = (-np.log10(test.pvalues_[truth == kind]) for test in (location, spread))
    axes[1].scatter(x, y, s=12, label=kind)
axes[1].set(xlabel="-log10 p, by rank", ylabel="-log10 p, by spread")
axes[1].legend(title="in tumours, probes")
probe = betas.columns[np.nanargmin(spread.pvalues_)]
axes[2].scatter((tissue == "tumour") + rng.uniform(-0.2, 0.2, 160), betas[probe], s=12)
for threshold in mixture.thresholds_:
    axes[2].axhline(threshold, color="grey", linestyle=":")
axes[2].set_xticks([0, 1], ["normal", "tumour"])
axes[2].set(ylabel="beta value", ylim=(0, 1), title=f"Strongest by spread: {probe}")
figure.savefig("methylation.png", dpi=110)
