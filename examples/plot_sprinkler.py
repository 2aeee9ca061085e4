"""
The sprinkler: three junctions, and seeing against doing
========================================================

Rain or a sprinkler wets my lawn, which then turns green. The neighbour has no sprinkler.
This is the network of Yoo et al. (2014); the probabilities are made up.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skhetero import BayesianNetwork
from skhetero.plotting import BayesianNetworkDisplay

chance = np.random.default_rng(0).random((5, 10_000))
rain, sprinkler = chance[0] < 0.3, chance[1] < 0.4
wet = chance[2] < 1 - 0.95 * np.where(rain, 0.1, 1) * np.where(sprinkler, 0.15, 1)
days = pd.DataFrame(
    {
        "rain": rain,
        "sprinkler": sprinkler,
        "lawn wet": wet,
        "neighbour's wet": chance[3] < np.where(rain, 0.9, 0.1),
        "lawn green": chance[4] < np.where(wet, 0.8, 0.2),
    }
)

# %%
# Two independent causes of one effect leave a mark in the data, which directs three of
# the edges. Nothing in the table says that rain wets the neighbour's lawn and not the
# reverse, so that has to come from us.
unaided = BayesianNetwork(random_state=0).fit(days)
network = BayesianNetwork(
    tiers=[["rain", "sprinkler"], ["lawn wet", "neighbour's wet"]], random_state=0
).fit(days)

figure, axes = plt.subplot_mosaic(
    [["unaided"] * 2 + ["tiers"] * 2, ["chain", "fork", "collider", "doing"]],
    figsize=(12, 6),
    layout="constrained",
)
BayesianNetworkDisplay.from_estimator(unaided, ax=axes["unaided"])
BayesianNetworkDisplay.from_estimator(network, ax=axes["tiers"])
axes["unaided"].set_title("From the data alone")
axes["tiers"].set_title("Told that watering comes before wet lawns")
# sphinx_gallery_defer_figures


def compare(ax, title, target, source, questions):
    """Bars of the target's probability, for each question and value of the source."""
    answers = {
        label: [network.query(target, **ask(value))[True] for value in (False, True)]
        for label, ask in questions.items()
    }
    table = pd.DataFrame(answers, pd.Index(["no", "yes"], name=source)).T
    table.plot.bar(ax=ax, rot=0, ylim=(0, 1.3), title=title, ylabel=f"P({target})")
    ax.set_yticks([0, 0.5, 1])
    ax.legend(title=source, ncols=2, loc="upper center", frameon=False)
    print(f"P({target})", table.round(2), sep="\n", end="\n\n")


# %%
# Knowing the middle of a chain or a fork separates its ends. A collider does the
# opposite: once the lawn is known to be wet, rain explains the sprinkler away.
def show_junction(name, first, middle, last):
    print(
        f"{name}: {first} and {last} are d-separated: "
        f"{network.is_d_separated(first, last)}; given {middle}: "
        f"{network.is_d_separated(first, last, given=middle)}"
    )
    questions = {
        "nothing else": lambda value: {"evidence": {first: value}},
        f"given {middle}": lambda value: {"evidence": {first: value, middle: True}},
    }
    compare(axes[name], name.capitalize(), last, first, questions)


show_junction("chain", "rain", "lawn wet", "lawn green")
show_junction("fork", "lawn wet", "rain", "neighbour's wet")
show_junction("collider", "rain", "lawn wet", "sprinkler")
# sphinx_gallery_defer_figures

# %%
# Seeing my lawn wet is news of rain, and so of the neighbour's lawn. Hosing it is not.
questions = {
    "seen": lambda value: {"evidence": {"lawn wet": value}},
    "done": lambda value: {"do": {"lawn wet": value}},
}
compare(axes["doing"], "Seeing and doing", "neighbour's wet", "lawn wet", questions)
figure.savefig("sprinkler.png", dpi=110)
