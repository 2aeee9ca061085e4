"""Write a landscape file of format version 1, and where it places five samples.

Run once, from the project's folder. Later versions must open the file unchanged.
"""

from sklearn.pipeline import make_pipeline

from skhetero import FrozenPCALandscape, HousekeepingRankNormalizer
from skhetero.datasets import load_breast_cohorts
from skhetero.landscape import save_landscape

X = load_breast_cohorts().data.dropna(axis=1).iloc[:, :60]
pipeline = make_pipeline(
    HousekeepingRankNormalizer(n_variable_genes=30), FrozenPCALandscape(3)
).fit(X[::5])
save_landscape(pipeline, "tests/data/landscape_v1.npz", include_reference=True)
new = X[1::80].copy()
new.iloc[0, ::4] = None
new.join(pipeline.transform(new)).to_csv("tests/data/landscape_v1_placed.csv")
