from importlib.resources import files

import pytest
from pandas.testing import assert_frame_equal

from skhetero import BUFAMAssociator, datasets
from skhetero.preprocessing import STABLE_GENES


def test_the_bundle_is_small():
    assert (
        sum(len(file.read_bytes()) for file in (files(datasets) / "data").iterdir())
        < 4e6
    )


def test_breast_cohorts():
    breast = datasets.load_breast_cohorts()
    assert breast.data.shape == (393, 1500)
    assert breast.data.index.equals(breast.clinical.index)
    assert breast.data.notna().all(axis=None)
    assert breast.data.columns.isin(STABLE_GENES).sum() == 36
    assert set(breast.target) == {0, 1}
    assert breast.clinical["grade"].notna().groupby("cohort").sum().tolist() == [
        120,
        0,
        111,
    ]
    assert "Bild" in breast.DESCR


def test_acc_multiomics():
    acc = datasets.load_acc_multiomics()
    assert acc.data.shape == (92, 997)
    assert acc.data.index.equals(acc.target.index)
    assert acc.data.filter(like="protein__").notna().any(axis=1).sum() == 46
    assert "Zheng" in acc.DESCR


def test_liver_proteomics():
    plasma = datasets.load_liver_proteomics()
    X, y = datasets.load_liver_proteomics(return_X_y=True)
    assert_frame_equal(X, plasma.data)
    assert X.shape == (48, 956)
    assert X.isna().mean(axis=None) == pytest.approx(0.587, abs=0.001)
    assert X.index.equals(y.index)
    assert X.columns.tolist() == plasma.proteins.index.tolist()
    assert y.groupby(plasma.clinical["group"]).sum().to_dict() == {
        "healthy": 0,
        "T2D": 0,
        "NAFLD": 10,
        "T2D+NAFLD": 10,
        "cirrhosis": 10,
    }
    assert len(plasma.feature_genes) == 871
    assert plasma.feature_genes["P02647"] == "APOA1"
    assert "Niu" in plasma.DESCR


def test_rotterdam_gbsg():
    cohorts = datasets.load_rotterdam_gbsg()
    assert cohorts.data.groupby("cohort")["rfs_event"].sum()["gbsg"] == 299
    assert cohorts.data[["size", "grade"]].notna().all(axis=None)
    assert "Royston" in cohorts.DESCR


@pytest.mark.parametrize("make", [datasets.make_cohorts, datasets.make_multiomics])
def test_simulators_are_seeded(make):
    assert_frame_equal(make(random_state=1).data, make(random_state=1).data)
    assert not make(random_state=1).data.equals(make(random_state=2).data)


def test_simulated_cohorts_have_the_stated_types_and_gaps():
    cohorts = datasets.make_cohorts(missing=0, random_state=0)
    assert BUFAMAssociator().fit(cohorts.data).feature_types_ == cohorts.feature_types
    assert (cohorts.data.notna().groupby("cohort").sum() == 0).sum(axis=1).tolist() == [
        3
    ] * 3
