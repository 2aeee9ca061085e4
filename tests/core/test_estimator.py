"""What the base class does for every estimator: one fit at a time, and typed options."""

import inspect
import re
from typing import Literal, get_args, get_origin

import pytest
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skhetero import LogicRegressionClassifier, RDNModuleFinder, SMOMKLClassifier
from tests.estimators import CLASSES, every, make, make_data


def literal_values(annotation):
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return {value for part in get_args(annotation) for value in literal_values(part)}


@every
def test_the_documented_options_are_typed_and_checked(name):
    kind = CLASSES[name]
    parameters = inspect.signature(kind).parameters
    for option, listed in re.findall(r"(\w+) : \{(.*?)\}", inspect.getdoc(kind)):
        documented = set(re.findall(r'"(.*?)"', listed))
        assert literal_values(parameters[option].annotation) == documented
        with pytest.raises(ValueError, match=f"{option} must be one of.*'smoo'"):
            make(name, **{option: "smoo"}).fit(*make_data())
    plain = [key for key, own in parameters.items() if own.annotation is str]
    assert plain == []


def test_a_subclass_without_annotations_is_checked_and_keeps_its_own_attributes():
    class Custom(SMOMKLClassifier):
        def __init__(self, solver="auto"):
            super().__init__(solver=solver)

        def fit(self, X, y):
            self.note_ = "mine"
            return super().fit(X, y)

    X, y = make_data()
    assert Custom().fit(X, y).fit(X, y).note_ == "mine"
    with pytest.raises(ValueError, match="solver must be one of"):
        Custom("smoo").fit(X, y)


def test_a_refit_keeps_nothing_of_the_old_fit():
    X, y = make_data()
    model = LogicRegressionClassifier(search="mcmc", n_init=1, n_iter=500).fit(X, y)
    assert {"inclusion_", "feature_names_in_"} <= vars(model).keys()
    model.set_params(search="anneal").fit(X.to_numpy(), y)
    assert not {"inclusion_", "feature_names_in_"} & vars(model).keys()

    finder = RDNModuleFinder().fit(X)
    assert len(finder.graph_) == 12
    assert len(finder.fit(X.iloc[:, :5]).graph_) == 5


def test_a_refit_that_fails_late_leaves_only_the_parameters():
    X, y = make_data()
    model = SMOMKLClassifier().fit(X, y)
    with pytest.raises(ValueError, match="1 class"):
        model.fit(X.iloc[:, :5], 0 * y)
    assert vars(model) == vars(SMOMKLClassifier())
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
