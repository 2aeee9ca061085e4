"""What the two classifiers that multiply groups' posteriors share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_number, check_option, examples
from .._core.classifiers import CohortClassifierMixin
from .._core.cohorts import check_classes_meet
from .._core.estimator import TableEstimator
from .._core.folds import Folds
from .._core.missing import to_numbers
from .._core.names import as_list
from .._core.schema import Table
from .._core.targets import read_classes
from .._core.typing import Array, Seed, TableLike
from .._stats.groups import group_sums, indicators
from ._candidates import CANDIDATES
from ._choice import GroupChoice, Judge, choose
from ._group_model import GroupModel, Queries
from ._references import References
from ._samples import Samples

# Each fold repeats the whole fit, so many cohorts share this many, unless `cv` is more.
_MOST_COHORT_FOLDS = 10


@dataclass(frozen=True)
class Plan:
    """Groups of columns, the references, and where presence counts as evidence."""

    groups: Mapping[Hashable, Array]
    references: Array
    by_presence: Array
    # The tree that the groups were cut from, if any: its linkage, columns and labels.
    tree: tuple[Array, Array, Array] | None = None


def _deal_cohorts(sizes: Array, mixed: Array, n_folds: int) -> Array:
    """Each cohort's fold. Those with several classes are dealt first, large to small."""
    return np.argsort(np.lexsort((-sizes, ~mixed))) % n_folds


def held_out_evidence(
    plan: Plan, train: Samples, test: Samples, names: Sequence[str]
) -> Array:
    """Every candidate's evidence on `test`, by group, model, sample and class."""
    references = References.fit(train, plan.references)
    queries = Queries.of(test, references)
    return np.array(
        [
            GroupModel(train, columns, plan.by_presence, references, names)(queries)
            for columns in plan.groups.values()
        ]
    )


class BaseIntegration(CohortClassifierMixin, TableEstimator):
    """Chooses models and groups in inner folds, and predicts from their columns alone."""

    models: Sequence[str] | None
    select_groups: bool
    cautious: bool
    scoring: str
    priors: Any
    cv: Any
    random_state: Seed

    def _model_names(self) -> list[str]:
        names = list(CANDIDATES) if self.models is None else as_list(self.models)
        for name in names or [None]:
            check_option("Each of models", name, CANDIDATES)
        return list(dict.fromkeys(names))

    def _read_priors(self, codes: Array) -> Array:
        counts = np.bincount(codes)
        if self.priors is None or np.isscalar(self.priors):
            check_option("priors", self.priors, [None, "uniform"])
            weights = counts if self.priors is None else np.ones(len(counts))
            return weights / weights.sum()
        given = as_list(self.priors)
        for prior in given:
            check_number("Each of priors", prior, 0, 1, strict=True)
        if len(given) != len(counts) or not np.isclose(sum(given), 1):
            raise ValueError(
                f"priors must have a share for each class ({examples(self.classes_)}), "
                f"and sum to 1; got {self.priors!r}."
            )
        return np.array(given, np.float64)

    def _read_samples(
        self, table: Table, values: Array, y: Any, covariates: Array
    ) -> Samples:
        for name in ("select_groups", "cautious"):
            check_option(name, getattr(self, name), [True, False])
        self.classes_, codes = read_classes(y, len(values))
        cohorts = self._cohorts(table)
        check_classes_meet(codes, cohorts)
        self.cohorts_, self.priors_ = cohorts.labels, self._read_priors(codes)
        counts = len(self.classes_), len(self.cohorts_)
        values = np.ascontiguousarray(values, np.float64)
        return Samples(values, codes, cohorts.codes, covariates, *counts)

    def _folds(
        self, table: Table, samples: Samples, groups: Any
    ) -> tuple[Folds, Judge]:
        cv, codes, cohorts = self.cv, samples.codes, samples.cohorts
        order = np.arange(len(codes))
        if isinstance(cv, Integral) and groups is None:
            check_number("cv", cv, 2, integer=True)
            counts = group_sums(indicators(codes), cohorts, samples.n_cohorts)
            mixed = np.count_nonzero(counts, axis=1) > 1
            # A cohort of one class can neither train a model alone nor test one.
            if mixed.sum() > 1:
                cv = max(int(cv), _MOST_COHORT_FOLDS)
                groups = _deal_cohorts(counts.sum(axis=1), mixed, cv)[cohorts]
            else:
                groups = self._patients(table)
            if groups is None and self.random_state is not None:
                order = check_random_state(self.random_state).permutation(order)
        splits = self._inner_folds(cv, table, codes[order], groups)
        folds = [(order[a], order[b]) for a, b in splits if len(a) and len(b)]
        if not folds:
            raise ValueError("cv gave no fold with both training and test samples.")
        rows = np.concatenate([test for _, test in folds])
        fold = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        priors = np.log(self.priors_)
        return folds, Judge(
            rows, codes[rows], cohorts[rows], fold, priors, self.scoring
        )

    def _choose(self, by_fold: Iterable[Array], judge: Judge) -> GroupChoice:
        evidence = np.concatenate(list(by_fold), axis=2)
        return choose(evidence, judge, self.select_groups, self.cautious)

    def _finish(
        self, samples: Samples, features: pd.Index, plan: Plan, choice: GroupChoice
    ) -> None:
        """Label the results, and fit the chosen models on the signature's columns."""
        names, groups = self._model_names(), list(plan.groups.values())
        index = pd.Index(list(plan.groups), name="cluster", tupleize_cols=False)
        self.clusters_ = {k: features[own].tolist() for k, own in plan.groups.items()}
        results = {
            "n_features": [len(own) for own in groups],
            "model": np.array(names)[choice.models],
            "score": choice.scores,
            "selected": choice.kept,
            **{f"score_{n}": choice.model_scores[:, m] for m, n in enumerate(names)},
        }
        self.cluster_results_ = pd.DataFrame(results, index)
        subsets = {
            "clusters": [tuple(index[subset]) for subset in choice.subsets],
            "score": choice.subset_scores,
        }
        self.subset_results_ = pd.DataFrame(subsets).sort_values(
            "score", ascending=False, kind="stable", ignore_index=True
        )
        kept = np.flatnonzero(choice.kept)
        markers = np.unique(np.concatenate([groups[g] for g in kept]))
        used = np.union1d(markers, plan.references)
        self._signature = features[used]
        self.signature_ = self._signature.tolist()
        self.presence_features_ = features[markers[plan.by_presence[markers]]].tolist()
        panel = replace(samples, values=samples.values[:, used])
        self._references = References.fit(panel, used.searchsorted(plan.references))
        self._model = [
            GroupModel(
                panel,
                used.searchsorted(groups[g]),
                plan.by_presence[used],
                self._references,
                [names[choice.models[g]]],
            )
            for g in kept
        ]

    def predict_proba(self, X: TableLike, *, cohorts: Any = None) -> Array:
        """Multiply the chosen groups' posteriors, counting the prior once.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A DataFrame needs only the columns of `signature_`.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        table = self._read(X, self._signature, cohorts)
        values = np.ascontiguousarray(to_numbers(table.features), np.float64)
        cohorts = self._cohorts(table).positions_in(self.cohorts_)
        absent = ~self._signature.isin(table.whole.columns)
        queries = Queries(values, cohorts, self._references(values, cohorts), absent)
        evidence = sum(model(queries)[0] for model in self._model)
        return special.softmax(np.log(self.priors_) + evidence, axis=1)
