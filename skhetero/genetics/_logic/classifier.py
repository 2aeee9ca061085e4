"""Logic regression: a logistic model on Boolean combinations of genotypes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from ..._core.checks import check_number
from ..._core.classifiers import TableClassifierMixin
from ..._core.estimator import learns
from ..._core.parallel import map_chunks, slices
from ..._core.typing import Array, Seed, TableLike
from .._genotypes import GAP
from .._searching import InteractionSearch, Study
from .base import LogicEstimator
from .rules import Rule, describe, holds, snps_of, spread_gaps
from .search import LogicModel, LogicSearch
from .trees import LEAVES

_RULE_COLUMNS = [
    *("class", "tree", "rule", "features"),
    *("coefficient", "n_samples", "risk", "deviance_explained"),
]
_FILLED_ROWS = 1 << 20


def _anneal(search: LogicSearch, task: tuple[int, int]) -> tuple[float, Array]:
    return search.anneal(search.study.rng(*task))


def _sample(search: LogicSearch, start: Array, task: tuple[int, int]) -> Array:
    return search.sample(start, search.study.rng(*task, 0))


def _count_models(
    search: LogicSearch, visited: Array
) -> list[tuple[list[Rule], float]]:
    """The rules of each distinct model, and its share of the visits."""
    is_stale = np.arange(visited.shape[2]) >= 2 * visited[:, :, LEAVES, None] - 1
    is_stale[:, :, LEAVES] = False
    models, visits = np.unique(visited * ~is_stale, axis=0, return_counts=True)
    return [
        (search.model(trees).rules, count / len(visited))
        for trees, count in zip(models, visits, strict=True)
    ]


def _describe_model(
    search: LogicSearch, model: LogicModel, name: Any
) -> Iterator[dict[str, Any]]:
    copies = search.study.copies
    for t, tree in enumerate(model.trees):
        for rule in tree:
            met = holds([rule], copies, copies.shape[1:]).mean(axis=0)
            reduced = search.fit(model.without(rule))
            yield describe(rule, search.study.encoder) | {
                "class": name,
                "tree": t,
                "coefficient": model.coefficients[t],
                "n_samples": met.sum(),
                "risk": met[search.is_case].sum() / met.sum() if met.any() else np.nan,
                "deviance_explained": reduced.deviance - model.deviance,
            }


class LogicRegressionClassifier(
    TableClassifierMixin, LogicEstimator, InteractionSearch
):
    """A logistic model whose predictors are Boolean trees of genotypes.

    A leaf is a SNP's dominant or recessive dummy, or the negation of one. The search
    minimises the deviance plus a penalty for each leaf, so noise usually gives no rule
    at all. With more than two classes, each is set against the rest. A missing genotype
    is spread over the SNP's genotypes by their frequencies in `fit`.

    Parameters
    ----------
    n_trees : int, default=1
        The most trees, up to 5. One tree gives two levels of risk.
    max_leaves : int, default=12
        The most leaves in all trees together, up to 16.
    penalty : float or "auto", default="auto"
        The deviance that a leaf must remove. "auto" is the extended BIC,
        `log(n_samples) + 2 log(n_conditions)`, with four conditions to a SNP.
    search : {"anneal", "mcmc"}, default="anneal"
        "mcmc" goes on from the best annealed model to sample others from the posterior,
        which gives inclusion frequencies. Either way, that best model predicts.
    n_iter : int or "auto", default="auto"
        The steps of each chain. "auto" is 400 for each condition, from 25,000 to
        2,000,000.
    n_init : int, default=20
        The number of chains.
    cohort : "auto", name, position or None, default="auto"
        The index level or column that holds the cohorts. `None` pools them.
        Rules are found and fitted with an intercept for each.
    min_coverage : float, default=0.5
        The least share of the columns that a later table must have.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        The number of threads.
    verbose : bool, default=False

    Attributes
    ----------
    rules_ : DataFrame
        The prime implicants of the model. A `tree` holds if any `rule` of it does, and
        then adds its `coefficient` to the log odds of the `class`. `n_samples` counts
        the training samples that meet the rule, and `risk` is the class's share of them.
        `deviance_explained` is what a refit without the rule loses. There may be no rows.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        One for all cohorts, at which the mean risk in training is the class's share.
    chain_scores_ : ndarray of shape (1 or n_classes, n_init)
        Each annealing's penalised deviance. If one alone has the least, raise `n_iter`.
    interactions_ : DataFrame
        With "mcmc" only: each `class` and `rule`, its `features`, and its `frequency`,
        the share of the sampled models that have it. The highest come first.
    inclusion_ : DataFrame of shape (n_features, 1 or n_classes)
        With "mcmc" only: the share of the sampled models that use each SNP.
    penalty_ : float
    n_iter_ : int
    classes_ : ndarray of shape (n_classes,)
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import LogicRegressionClassifier
    >>> from skhetero.datasets import make_epistasis
    >>> X = make_epistasis(letters=True, random_state=0).data
    >>> y = (X["snp3"] != "AA") & (X["snp5"] == "AA")
    >>> LogicRegressionClassifier(random_state=0).fit(X, y).rules_["rule"].tolist()
    ['snp3 in {AG, GG} and snp5 = AA']
    """

    def __init__(
        self,
        n_trees: int = 1,
        *,
        max_leaves: int = 12,
        penalty: float | Literal["auto"] = "auto",
        search: Literal["anneal", "mcmc"] = "anneal",
        n_iter: int | Literal["auto"] = "auto",
        n_init: int = 20,
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_trees = n_trees
        self.max_leaves = max_leaves
        self.penalty = penalty
        self.search = search
        self.n_iter = n_iter
        self.n_init = n_init
        self.cohort = cohort
        self.min_coverage = min_coverage
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @learns
    def fit(self, X: TableLike, y: Any, *, cohorts: Any = None) -> Self:
        """Search for the trees, and fit their coefficients.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Genotypes, as numbers or letter pairs.
        y : array-like of shape (n_samples,)
            Class labels. Of two, the rules describe the one that means "case" (1, True,
            "yes" and the like), or else the later one.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : LogicRegressionClassifier
        """
        check_number("n_init", self.n_init, 1, integer=True)
        _, study, settings = self._prepare(X, y, cohorts)
        once = np.ones(len(study.labels), np.int64)
        models, visits, scores = {}, {}, []
        rules: list[dict[str, Any]] = []
        for target in study.targets:
            search = LogicSearch(study, settings, target, once)
            chains = self._run(partial(_anneal, search), target, "Annealing")
            scores.append([score for score, _ in chains])
            _, best = chains[np.argmin(scores[-1])]
            models[target] = search.model(best)
            rules += _describe_model(search, models[target], study.classes[target])
            if self.search == "mcmc":
                visited = self._run(partial(_sample, search, best), target, "Sampling")
                visits[target] = _count_models(search, np.concatenate(visited))
        if visits:
            self._tabulate_visits(study, visits)
        self.rules_ = pd.DataFrame(rules, columns=_RULE_COLUMNS)
        self.chain_scores_ = np.array(scores)
        self._encoder, self._shares, self._models = study.encoder, study.shares, models
        self.intercept_ = np.array([own.coefficients[-1] for own in models.values()])
        return self

    def _run(self, chain: Callable[[Any], Any], target: int, title: str) -> list[Any]:
        tasks = [(target, number) for number in range(self.n_init)]
        progress = title if self.verbose else None
        return list(map_chunks(chain, tasks, n_jobs=self.n_jobs, progress=progress))

    def _tabulate_visits(
        self, study: Study, visits: dict[int, list[tuple[list[Rule], float]]]
    ) -> None:
        frequency: dict[tuple[int, Rule], float] = defaultdict(float)
        inclusion = np.zeros((len(self._features), len(visits)))
        for column, (target, models) in enumerate(visits.items()):
            for rules, share in models:
                inclusion[snps_of(rules), column] += share
                for rule in rules:
                    frequency[target, rule] += share
        rows = [
            describe(rule, study.encoder)
            | {"class": study.classes[target], "frequency": share}
            for (target, rule), share in sorted(frequency.items(), key=lambda x: -x[1])
        ]
        columns = ["class", "rule", "features", "frequency"]
        self.interactions_ = pd.DataFrame(rows, columns=columns)
        names = study.classes[list(visits)]
        self.inclusion_ = pd.DataFrame(inclusion, self._features, names)

    def _risk(self, model: LogicModel, features: pd.DataFrame) -> Array:
        """The model's probability, averaged over the ways to fill each row's gaps."""
        snps = snps_of(model.rules)
        if not snps:
            return np.full(len(features), expit(model.coefficients[-1]))
        codes = self._encoder.encode(features.iloc[:, snps])
        most_gaps = int((codes == GAP).sum(axis=1).max())
        ways = min(self._shares.shape[1] ** most_gaps, 1 << self.max_leaves)
        risks = []
        for part in slices(len(codes), _FILLED_ROWS // ways):
            filled, source, weights = spread_gaps(
                codes[part], snps, model.rules, self._shares
            )
            genotypes = dict(zip(snps, filled.T, strict=True))
            risk = expit(model.log_odds(genotypes, len(filled)))
            risks.append(np.bincount(source, weights * risk))
        return np.concatenate(risks)

    def predict_proba(self, X: TableLike) -> Array:
        """Get the probability of each class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        features = self._read(X).features
        risks = np.empty((len(features), len(self.classes_)))
        for target, model in self._models.items():
            risks[:, target] = self._risk(model, features)
        if len(self.classes_) == 2:
            risks[:, 1 - target] = 1 - risks[:, target]
        return risks / risks.sum(axis=1, keepdims=True)

    def predict(self, X: TableLike) -> Array:
        """Get the most probable class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        y : ndarray of shape (n_samples,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
