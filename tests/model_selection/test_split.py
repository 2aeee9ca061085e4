import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score

from skhetero import BayesianIntegrationClassifier, SMOMKLClassifierCV
from skhetero.model_selection import LeaveOneCohortOut

from .studies import study

X, y, COHORTS = study(60)
FOLDS = list(LeaveOneGroupOut().split(X, groups=COHORTS))
PLAIN = X.reset_index(drop=True)


@pytest.mark.parametrize(
    ("table", "cohort", "groups"),
    [
        (X, "auto", None),
        (X, "auto", COHORTS),
        (X.rename_axis(["Study", "sample"]), "auto", None),
        (PLAIN.assign(Cohort=COHORTS), "auto", None),
        (PLAIN.assign(region=COHORTS), "region", None),
        (pl.DataFrame({"u": X["u"].tolist(), "cohort": list(COHORTS)}), "auto", None),
        (np.c_[X, np.unique(COHORTS, return_inverse=True)[1]], 3, None),
        (X.to_numpy(), "auto", COHORTS),
    ],
)
def test_folds_are_those_of_leave_one_group_out(table, cohort, groups):
    splitter = LeaveOneCohortOut(cohort)
    assert_equal(list(splitter.split(table, groups=groups)), FOLDS)
    assert splitter.get_n_splits(table, None, groups) == 3


@pytest.mark.parametrize("routing", [False, True])
def test_in_scikit_learns_loops(routing):
    expected, cv = cross_val_score(Ridge(), X, y, cv=FOLDS), LeaveOneCohortOut()
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=cv)
    groups = {"params": {"groups": COHORTS}} if routing else {"groups": COHORTS}
    # scikit-learn 1.6.0 fails with routing on and params=None, whatever the splitter.
    with config_context(enable_metadata_routing=routing):
        assert_allclose(cross_val_score(Ridge(), X, y, cv=cv, params={}), expected)
        assert_allclose(cross_val_score(search, X, y, cv=cv, params={}), expected)
        assert_allclose(
            cross_val_score(Ridge(), X.to_numpy(), y, cv=cv, **groups), expected
        )
        assert search.fit(X, y).best_score_ == pytest.approx(expected.mean())


@pytest.mark.parametrize("kind", [SMOMKLClassifierCV, BayesianIntegrationClassifier])
def test_as_the_cv_of_our_estimators(kind):
    ours, given = (kind(cv=cv).fit(X, y > 0) for cv in (LeaveOneCohortOut(), FOLDS))
    method = "predict_proba" if hasattr(ours, "predict_proba") else "decision_function"
    assert_allclose(getattr(ours, method)(X), getattr(given, method)(X))


def test_rows_without_a_cohort_are_in_no_fold():
    table = PLAIN.assign(cohort=[None, "", *COHORTS[2:]])
    with pytest.warns(UserWarning, match="2 of 60 rows have no cohort"):
        folds = list(LeaveOneCohortOut().split(table))
    assert_equal(folds, [(a[a > 1], b[b > 1]) for a, b in FOLDS])
    assert LeaveOneCohortOut().get_n_splits(table) == 3


def test_other_groups_are_ignored_aloud():
    with pytest.warns(UserWarning, match="ignores groups"):
        assert_equal(list(LeaveOneCohortOut().split(X, groups=np.arange(60))), FOLDS)


@pytest.mark.parametrize("table", [None, PLAIN, X.to_numpy(), X.loc[["a"]]])
def test_fewer_than_two_cohorts(table):
    with pytest.raises(ValueError, match="at least two cohorts"):
        LeaveOneCohortOut().get_n_splits(table)


def test_a_target_in_another_order():
    with pytest.raises(ValueError, match="another order"):
        cross_val_score(Ridge(), X, y[::-1], cv=LeaveOneCohortOut())
