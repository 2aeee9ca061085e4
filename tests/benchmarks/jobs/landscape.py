"""One patient through the normaliser and the landscape."""

from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skhetero import FrozenPCALandscape, HousekeepingRankNormalizer
from tests.benchmarks.harness import best_time, frame, job


@job
def one_patient(rng):
    X = frame(rng.lognormal(rng.normal(size=20000), 0.3, size=(301, 20000)))
    landscape = make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape()).fit(
        X[1:]
    )
    plain = make_pipeline(StandardScaler(), PCA(10)).fit(X[1:])

    def place(pipeline):
        # A new patient's table has its own column index, whose hash table is not built yet.
        patients = iter([frame(X[:1].to_numpy()) for _ in range(30)])
        return best_time(lambda: pipeline.transform(next(patients)), most=30)[1]

    yield (
        "one patient on a landscape",
        place(landscape),
        "StandardScaler and PCA",
        place(plain),
        1,
        "",
    )
