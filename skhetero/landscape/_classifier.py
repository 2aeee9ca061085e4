"""The classifier that labels one patient from any platform."""

from collections.abc import Hashable, Sequence
from dataclasses import fields, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, examples
from .._core.classifiers import TableClassifierMixin
from .._core.cohorts import Cohorts, check_classes_meet
from .._core.coverage import least_coverage
from .._core.estimator import TableEstimator, learns
from .._core.schema import Schema
from .._core.states import arrays_of, checked_arrays
from .._core.targets import read_classes
from .._core.typing import Array, Seed, TableLike
from ..preprocessing import HousekeepingRankNormalizer
from ._class_fitting import fit_classes
from ._class_model import ClassModel, cell_counts, classes_meet, relative_ranks
from ._frozen_pca import FrozenPCALandscape
from ._placing import Placed, place_table

NEAR_TIE = "near a tie"


class LandscapeClassifier(TableClassifierMixin, TableEstimator):
    """Label one patient, or many, from raw expression on any platform.

    It normalises by ranks, fills gaps from its own landscape, and scores the ranks about
    the profile of the sample's platform with a ridge logistic regression. The classes
    are compared within cohorts and weigh alike. A prediction needs no cohort label, and
    does not depend on the other samples.

    Parameters
    ----------
    n_components : int, default=10
        Those of the landscape. Predictions use all of its genes.
    housekeeping : "auto" or list of column names, default="auto"
        As in `HousekeepingRankNormalizer`.
    n_variable_genes : int or None, default=1000
        As in `HousekeepingRankNormalizer`.
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts. "auto" looks for one
        named cohort; None pools all samples.
    min_coverage : float or "auto", default="auto"
        As in `FrozenPCALandscape`. A sample that cannot be placed gets equal
        probabilities, with a warning.
    random_state : int, RandomState or None, default=None
        Seeds the landscape's randomised SVD, above 1,500 samples and genes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    landscape_ : Pipeline
        The fitted normaliser and landscape.
    coef_ : DataFrame of shape (n_genes, n_classes)
        What a gene's rank adds to each class's score, before calibration.
    model_ : object
        The frozen scores and their calibration.
    cohorts_ : ndarray of shape (n_cohorts,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import LandscapeClassifier
    >>> from skhetero.datasets import load_breast_cohorts
    >>> X, er = load_breast_cohorts(return_X_y=True)
    >>> known = ["gse1992", "gse3143"]
    >>> model = LandscapeClassifier().fit(X.loc[known], er.loc[known])
    >>> model.predict_proba(X.loc[["gse4335"]][:1]).shape
    (1, 2)
    """

    # Ranks within a sample have no scale.
    _minds_scale_of = "none"
    _takes_panels = True

    def __init__(
        self,
        n_components: int = 10,
        *,
        housekeeping: Literal["auto"] | Sequence[Hashable] = "auto",
        n_variable_genes: int | None = 1000,
        cohort: Hashable = "auto",
        min_coverage: float | Literal["auto"] = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.housekeeping = housekeeping
        self.n_variable_genes = n_variable_genes
        self.cohort = cohort
        self.min_coverage = min_coverage
        self.random_state = random_state

    @learns
    def fit(self, X: TableLike, y: Any, *, cohorts: Any = None) -> Self:
        """Build the landscape, learn the classes, and calibrate on held-out cohorts.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
            Expression on any scale that keeps the order of genes in a sample.
        y : array-like of shape (n_samples,)
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : LandscapeClassifier
        """
        table = self._read_training(X, cohorts, min_samples=2)
        classes, codes = read_classes(y, len(table.whole))
        found, patients = self._cohorts(table), self._patients(table)
        normalizer, landscape = self._steps()
        labels = found.labels[found.codes]
        normalised = normalizer.fit_transform(table.features, cohorts=labels)
        if (ranked := normalised.notna().to_numpy().any(axis=1)).any():
            check_classes_meet(
                codes[ranked], Cohorts(found.codes[ranked], found.labels)
            )
        landscape.fit(normalised, cohorts=labels)
        # Ranks have no scale to be warned of.
        landscape.schema_ = replace(landscape.schema_, ranges=None)
        placed = place_table(landscape, normalised)
        rows = np.flatnonzero(~placed.thin)
        _check_linked(Cohorts(found.codes[rows], found.labels), codes[rows], classes)
        model = fit_classes(
            relative_ranks(placed.placement.filled[rows]),
            found.codes[rows],
            codes[rows],
            rows if patients is None else patients[rows],
            len(classes),
        )
        self._adopt(normalizer, landscape, model, classes)
        return self

    def _steps(self) -> tuple[HousekeepingRankNormalizer, FrozenPCALandscape]:
        housekeeping = self.housekeeping
        if not self.schema_.by_name and np.asarray(housekeeping).dtype.kind == "i":
            housekeeping = [f"x{position}" for position in housekeeping]
        normalizer = HousekeepingRankNormalizer(
            housekeeping,
            n_variable_genes=self.n_variable_genes,
            min_coverage=self.min_coverage,
        )
        landscape = FrozenPCALandscape(
            self.n_components,
            min_coverage=self.min_coverage,
            random_state=self.random_state,
        )
        # Each hands on a frame, whatever scikit-learn's configuration says.
        normalizer.set_output(transform="pandas")
        return normalizer, landscape

    def _adopt(
        self,
        normalizer: HousekeepingRankNormalizer,
        landscape: FrozenPCALandscape,
        model: ClassModel,
        classes: Array,
    ) -> None:
        """Take on the parts, fitted or loaded."""
        self.landscape_ = Pipeline(
            [("normalizer", normalizer), ("landscape", landscape)]
        )
        self.model_, self.classes_, self.cohorts_ = model, classes, landscape.cohorts_
        self.coef_ = pd.DataFrame(model.coefficients.T, landscape.genes_, classes)

    def get_state(self) -> dict[str, Any]:
        """Get what `fit` learned beside `landscape_`, as `save_landscape` stores it.

        Returns
        -------
        state : dict
            Names, and under "arrays" a dict of arrays.
        """
        check_is_fitted(self)
        own = {"classes": self.classes_, "arrays": arrays_of(self.model_)}
        return self.schema_.get_state() | own | {"class_dtype": self.classes_.dtype.str}

    @learns
    def set_state(self, state: dict[str, Any]) -> Self:
        """Take on a state in place of a fit.

        Parameters
        ----------
        state : dict
            As `get_state` gives it, with the fitted `landscape_` under "landscape".

        Returns
        -------
        self : LandscapeClassifier
        """
        self._set_schema(Schema.from_state(type(self).__name__, self.cohort, state))
        normalizer, landscape = state["landscape"]
        kind = np.dtype(state["class_dtype"])
        classes = np.array(state["classes"], str if kind.kind == "U" else kind)
        k, p, c = len(classes), len(landscape.genes_), len(state["arrays"]["scales"])
        shapes = [(c, p), (c,), (c, p), (k, p), (k,), (2,), (k, k), (k, k), (k,)]
        names = (field.name for field in fields(ClassModel))
        arrays = checked_arrays(state["arrays"], dict(zip(names, shapes, strict=True)))
        normalizer.set_output(transform="pandas")
        self._adopt(normalizer, landscape, ClassModel(**arrays), classes)
        return self

    def _predict(self, X: TableLike) -> tuple[Array, Placed]:
        check_is_fitted(self)
        placed = place_table(self.landscape_[-1], normalised_table(self, X))
        ranks = relative_ranks(placed.placement.filled)
        probabilities = np.exp(self.model_.log_probabilities(ranks))
        probabilities[placed.thin] = 1 / len(self.classes_)
        return probabilities, placed

    def predict_proba(self, X: TableLike) -> Array:
        """Give each class's probability, were all classes equally common.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        probabilities, placed = self._predict(X)
        placed.warn_of_faults("get equal probabilities")
        return probabilities

    def predict(self, X: TableLike) -> Array:
        """Predict the most probable class, for every sample.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)

        Returns
        -------
        y : ndarray of shape (n_samples,)
        """
        best = self.predict_proba(X).round(12).argmax(axis=1)
        return self.classes_[best]

    def call(self, X: TableLike, *, min_margin: float = 0.2) -> pd.DataFrame:
        """Label the samples that pass `sample_quality` and are not near a tie.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
        min_margin : float, default=0.2
            The least lead in probability of the first class over the second.

        Returns
        -------
        calls : DataFrame
            For each sample: `label`, missing if declined; the first class's
            `probability` and `margin`; and the `reason` for declining, or "".
        """
        check_number("min_margin", min_margin, 0, 1)
        probabilities, placed = self._predict(X)
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        _, faults = placed.faults()
        tied = (faults == "") & (first - second < min_margin)
        reasons = np.where(tied, NEAR_TIE, faults)
        best = np.where(reasons == "", probabilities.round(12).argmax(axis=1), -1)
        calls = {
            "label": pd.Categorical.from_codes(best, self.classes_),
            "probability": first,
            "margin": first - second,
            "reason": reasons,
        }
        return pd.DataFrame(calls, placed.ids)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The ranks of scikit-learn's two test features hold one bit.
        tags.classifier_tags.poor_score = True
        return tags


def normalised_table(classifier: LandscapeClassifier, X: TableLike) -> pd.DataFrame:
    """Raw expression as it reaches a classifier's landscape."""
    normalizer = classifier.landscape_[0]
    genes = pd.Index(normalizer.genes_, tupleize_cols=False)
    least = least_coverage(classifier.min_coverage, len(genes))
    return normalizer.transform(classifier.schema_.read(X, genes, least).features)


def _check_linked(cohorts: Cohorts, codes: Array, classes: Array) -> None:
    counts = cell_counts(cohorts.codes, codes, len(classes))
    if not classes_meet(counts):
        where = (
            f"{name!r} in {examples(cohorts.labels[np.flatnonzero(own)]) or 'none'}"
            for name, own in zip(classes.tolist(), counts.T, strict=True)
        )
        raise ValueError(
            "Some classes share no cohort with the others, so their difference may be "
            f"one of platforms: {'; '.join(where)}. To pool the cohorts, set cohort=None."
        )
