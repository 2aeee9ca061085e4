"""Write gseapy_results.json. Run in this folder with gseapy 1.3.1 installed."""

import json
from pathlib import Path

import gseapy
import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
genes = [f"G{j}" for j in range(150)]
X = pd.DataFrame(rng.normal(size=(3, 150)).round(6), list("abc"), genes)
sets = {f"s{k}": rng.choice(genes, k, replace=False).tolist() for k in (6, 12, 25, 40)}
X.loc["a", sets["s12"]] += 2
X.loc["a", sets["s25"]] -= 1.5
X = X.round(6)


def ssgsea(table, column):
    long = gseapy.ssgsea(table.T, sets, min_size=1).res2d
    wide = long.pivot(index="Name", columns="Term", values=column)
    return wide[list(sets)].to_numpy(float)


ranking = X.loc["a"].sort_values(ascending=False)
prerank = gseapy.prerank(
    ranking, sets, min_size=5, method="multilevel", sample_size=1001, no_plot=True
).res2d.set_index("Term")
results = {
    "X": X.to_numpy().tolist(),
    "sets": sets,
    "es": ssgsea(X, "ES").tolist(),
    "nes": ssgsea(X, "NES").tolist(),
    "es_without_first_30": ssgsea(X.iloc[:, 30:], "ES").tolist(),
    "prerank": prerank[["ES", "NES", "NOM p-val", "Lead_genes"]].to_dict(),
}
Path("gseapy_results.json").write_text(json.dumps(results) + "\n")
