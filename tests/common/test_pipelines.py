"""The estimators together, on the bundled data."""

import os
import runpy
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

from skhetero import (
    BUFAMAssociator,
    FrozenPCALandscape,
    HousekeepingRankNormalizer,
    RDNModuleFinder,
    SMOMKLClassifier,
    SparseKMeansSubtyper,
)
from skhetero.datasets import load_breast_cohorts
from tests.paths import ROOT

# Each of these is true of the bundled cohorts, whose platforms differ widely.
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(far off the landscape|reproduce the cohorts)"
)


@pytest.fixture(scope="module")
def breast():
    return load_breast_cohorts()


def search(steps, grid, **params):
    return GridSearchCV(
        make_pipeline(*steps), grid, n_jobs=2, error_score="raise", **params
    )


def assert_candidates_differ(grid):
    first, second = grid.cv_results_["mean_test_score"]
    assert abs(first - second) > 1e-9


def test_classifying_a_cohort_that_was_left_out(breast):
    steps = [HousekeepingRankNormalizer(), FrozenPCALandscape(), SMOMKLClassifier()]
    grid = search(
        steps,
        {"smomklclassifier__C": [0.1, 1]},
        cv=LeaveOneGroupOut(),
        scoring="roc_auc",
    )
    grid.fit(
        breast.data, breast.target, groups=breast.data.index.get_level_values("cohort")
    )
    assert_candidates_differ(grid)
    assert grid.best_score_ > 0.85
    assert grid.best_estimator_[1].cohorts_.tolist() == [
        "gse1992",
        "gse3143",
        "gse4335",
    ]


def test_subtyping_on_the_landscape(breast):
    steps = [
        HousekeepingRankNormalizer(),
        FrozenPCALandscape(),
        SparseKMeansSubtyper(random_state=0),
    ]
    grid = search(steps, {"sparsekmeanssubtyper__l1_bound": [2.0, "auto"]}).fit(
        breast.data
    )
    assert_candidates_differ(grid)
    assert grid.best_score_ > 0
    assert np.ptp(breast.target.groupby(grid.predict(breast.data)).mean()) > 0.5


def test_subtyping_on_modules_of_a_mixed_table_with_gaps(breast):
    X = breast.clinical.join(breast.data.iloc[:, ::25])
    steps = [
        BUFAMAssociator(),
        RDNModuleFinder(random_state=0),
        SparseKMeansSubtyper(3, random_state=0),
    ]
    settings = {
        "rdnmodulefinder__resolution": [1, 2],
        "rdnmodulefinder__associator__alpha": [0.05],
    }
    grid = search(steps, settings).fit(X)
    assert np.isfinite(grid.cv_results_["mean_test_score"]).all()
    assert_candidates_differ(grid)
    assert set(grid.predict(X)) == {0, 1, 2}


@pytest.mark.parametrize(
    "example", sorted(path.name for path in ROOT.glob("examples/*.py"))
)
def test_examples_print_and_draw(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "examples" / example, run_name="__main__")
    assert capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == 1
    plt.close("all")


def test_a_second_process_compiles_nothing_and_skips_heavy_imports():
    script = (
        "import sys, skhetero; from skhetero.datasets import make_cohorts;"
        "skhetero.RDNModuleFinder().fit(make_cohorts(random_state=0).data);"
        "print({'cvxpy', 'matplotlib', 'networkx'} & sys.modules.keys())"
    )
    for _ in range(2):
        printed = subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | {"NUMBA_DEBUG_CACHE": "1"},
            text=True,
        )
    assert "data loaded" in printed
    assert "data saved" not in printed
    assert printed.endswith("set()\n")
