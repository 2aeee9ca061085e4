"""Identification of signatures from integrated clustering (Wang 2013)."""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._core.abundances import read_abundances
from .._core.checks import check_number, examples, warn
from .._core.estimator import learns
from .._core.names import as_list, locate
from .._core.parallel import map_chunks, one_blas_thread
from .._core.schema import Schema
from .._core.typing import Array, Seed, TableLike
from ..genesets import GeneOntology
from ._candidates import ModelName
from ._choice import Scoring
from ._distances import Clustering, Distance, Joint, Linkage
from ._enrichment import EnrichedClustersMixin, term_sets
from ._expert import read_expert_groups
from ._genes import GeneIndex, as_mapping, column_genes
from ._integration import BaseIntegration, Plan, held_out_evidence
from ._planning import Planner, Screen
from ._samples import Samples

_MOST_REFERENCES = 10
# References guard against sites yet unseen, which a few cohorts cannot show. So they
# go only if they cost this many standard errors and this much score besides.
_BENEFIT_OF_THE_DOUBT = 2, 0.05
_NONE = np.empty(0, np.intp)


def _hold_out(
    planner: Planner,
    samples: Samples,
    finals: list[tuple[Plan, bool]],
    n_altered: int,
    names: list[str],
    fold: tuple[Array, Array],
) -> list[Array]:
    """For each final plan, the held-out evidence of the same procedure on one fold."""
    train, test = map(samples.take, fold)
    screen = Screen.of(train)
    # Fewer samples find fewer proteins, and the fold stands for the final panel.
    altered, results = planner.altered(screen, n_altered), []
    for final, searched in finals:
        references = final.references
        if searched:
            references = planner.references(train, screen, altered, len(references))
        plan = planner.plan(train, screen, altered, references)
        own, places = planner.match(plan, final, train)
        evidence = held_out_evidence(plan, train, test, names)
        results.append(np.zeros((len(final.groups), *evidence.shape[1:])))
        results[-1][places] = evidence[own]
    return results


class ISICClassifier(EnrichedClustersMixin, BaseIntegration):
    """A short panel of proteins, chosen as clusters that classify well together.

    It finds the altered proteins as `AbundanceSelector` does, clusters them as
    `KnowledgeAgglomeration` does, fills gaps with `RegularizedEMImputer`, and chooses
    models and clusters as `BayesianIntegrationClassifier` does. All of that is redone
    in every inner fold. Prediction reads the columns of `signature_` and no others.
    Take logs of intensities first.

    Parameters
    ----------
    n_clusters : int, default=6
    distance : {"auto", "expression", "ontology", "joint"}, default="auto"
        This and the next five are as in `KnowledgeAgglomeration`.
    ontology : GeneOntology, default=None
    feature_genes : dict or Series, default=None
    joint : {"mean", "logistic"}, default="mean"
    ontology_weight : float, default=0.5
    linkage : {"ward", "average", "complete"}, default="ward"
    expert_groups : dict, list of terms or "enriched", default=None
        Groups in place of the clusters: a dict of name to genes, columns or one term;
        a list of the ontology's terms; or the `n_clusters` terms most enriched among
        the altered proteins. A group keeps its altered proteins, or else its best one.
    top_k : int, default=None
        Keep this many of each group's most altered proteins.
    max_features : int, default=None
        The most proteins in `signature_`, references included.
    references : "auto", int, list of columns or None, default="auto"
        Proteins that each marker is taken relative to, which normalise a sample by the
        panel alone. A number has up to that many chosen. "auto" tries a third of
        `max_features`, at most 10, and drops them if the inner folds do as well without
        (with several cohorts, far better). It tries none with `expert_groups` or `top_k`,
        or if the markers share no variation with other proteins. None is the paper's procedure.
    alpha : float, default=0.05
        The false discovery rate of altered proteins. If none is significant, or the
        rest still have too many small p-values, more are taken by higher criticism;
        and always at least `n_clusters`.
    covariates : list of column names, default=None
        Adjusted for when testing proteins. Prediction does not need them.
    models : list of str, default=None
        This and the rest are as in `BayesianIntegrationClassifier`.
    select_groups : bool, default=True
    cautious : bool, default=True
        False is the paper's rule. Its panels are shorter, and travel less well.
    scoring : {"roc_auc", "balanced_accuracy", "accuracy"}, default="roc_auc"
    priors : "uniform" or list of float, default=None
    cohort : "auto", name, position or None, default="auto"
    cv : int, splitter or list of splits, default=5
        With several cohorts and no `groups`, a number leaves each cohort out. More
        than `max(cv, 10)` cohorts are dealt, whole, into that many folds.
    min_coverage : float, default=0.5
    n_jobs : int, default=None
    verbose : bool, default=False
    random_state : int or RandomState, default=None

    Attributes
    ----------
    signature_ : list
        The proteins to measure: the selected clusters' markers and the references.
    references_ : list
    presence_features_ : list
        The markers whose gaps count as evidence.
    clusters_ : dict of name to list of features
        Every cluster's markers, best first.
    cluster_results_ : DataFrame
        For each cluster: `n_features`, its `model`, whether it was `selected`, each
        candidate's score, and `score`: that of its counterparts in the inner folds.
    subset_results_ : DataFrame
        The subsets of clusters that were tried, best first. The best of many scores
        is hopeful, so judge the classifier by an outer cross-validation.
    feature_genes_ : dict of protein to tuple of genes
    feature_results_ : DataFrame
        For each protein: its `genes`, `level_pvalue`, `presence_pvalue` and `qvalue`.
    linkage_ : ndarray or None
        The tree in scipy's layout, unless the groups were an expert's.
    leaves_ : Series or None
        The cluster of each protein in the tree.
    classes_, priors_ : ndarray of shape (n_classes,)
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skhetero import ISICClassifier
    >>> y = np.arange(80) % 2
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 200))).add_prefix("P")
    >>> X["P7"] += 6 * y
    >>> model = ISICClassifier(max_features=10).fit(X, y)
    >>> model.signature_
    ['P7']
    >>> model.predict(pd.DataFrame({"P7": [0.2, 5.5]}))
    array([0, 1])
    """

    def __init__(
        self,
        *,
        n_clusters: int = 6,
        distance: Distance = "auto",
        ontology: GeneOntology | None = None,
        feature_genes: Any = None,
        joint: Joint = "mean",
        ontology_weight: float = 0.5,
        linkage: Linkage = "ward",
        expert_groups: Any = None,
        top_k: int | None = None,
        max_features: int | None = None,
        references: Any = "auto",
        alpha: float = 0.05,
        covariates: Sequence[Hashable] | None = None,
        models: Sequence[ModelName] | None = None,
        select_groups: bool = True,
        cautious: bool = True,
        scoring: Scoring = "roc_auc",
        priors: Any = None,
        cohort: Hashable = "auto",
        cv: Any = 5,
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance = distance
        self.ontology = ontology
        self.feature_genes = feature_genes
        self.joint = joint
        self.ontology_weight = ontology_weight
        self.linkage = linkage
        self.expert_groups = expert_groups
        self.top_k = top_k
        self.max_features = max_features
        self.references = references
        self.alpha = alpha
        self.covariates = covariates
        self.models = models
        self.select_groups = select_groups
        self.cautious = cautious
        self.scoring = scoring
        self.priors = priors
        self.cohort = cohort
        self.cv = cv
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _planner(self, proteins: pd.Index) -> Planner:
        check_number("alpha", self.alpha, 0, 1, strict=True)
        for name in ("top_k", "max_features"):
            check_number(name, getattr(self, name), 1, integer=True, also=[None])
        genes = column_genes(proteins, self.feature_genes)
        clustering, index = Clustering.of(self, genes), GeneIndex(proteins, genes)
        given, named, terms = self.expert_groups, None, None
        if isinstance(given, str) and given == "enriched":
            if self.ontology is None:
                raise ValueError("expert_groups='enriched' needs an ontology.")
            terms = term_sets(self.ontology, genes) or None
        elif given is not None:
            named = read_expert_groups(given, self.ontology, index)
        limits = self.alpha, self.top_k, self.max_features
        return Planner(clustering, genes, index, named, terms, *limits)

    def _reference_options(self, proteins: pd.Index) -> list[int | Array]:
        """What the inner folds choose between: numbers to search for, or columns."""
        given = self.references
        option: int | Array
        if isinstance(given, str) or not isinstance(given, Iterable):
            check_number("references", given, 0, integer=True, also=["auto", None])
            if given == "auto":
                count = min((self.max_features or np.inf) / 3, _MOST_REFERENCES)
                plain = self.top_k or self.expert_groups is not None
                return [_NONE] if plain else [_NONE, int(count)]
            option = count = int(given or 0)
        else:
            found = [locate(proteins, key, "references") for key in as_list(given)]
            option = np.unique(np.array(found, np.intp))
            count = len(option)
        if count >= min(self.max_features or np.inf, len(proteins)):
            raise ValueError(
                f"{count} references leave no room for a marker: there are "
                f"{len(proteins)} proteins, and max_features={self.max_features}."
            )
        return [option]

    @learns
    def fit(
        self, X: TableLike, y: Any, groups: Any = None, *, cohorts: Any = None
    ) -> Self:
        """Find the panel, and fit its models.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Log intensities, NaN where a protein was not detected.
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), default=None
            For the splitter. It is requested when metadata routing is on.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : ISICClassifier
        """
        table, names = self._read_training(X, cohorts), self._model_names()
        values, measured, covariates = read_abundances(table, self.covariates)
        proteins = self._features[measured]
        planner, options = self._planner(proteins), self._reference_options(proteins)
        samples = self._read_samples(table, values, y, covariates)
        folds, judge = self._folds(table, samples, groups)
        with one_blas_thread():
            screen = Screen.of(samples)
            altered = planner.altered(screen)
            finals: list[tuple[Plan, bool]] = []
            for option in options:
                searched = isinstance(option, int)
                if isinstance(option, int):
                    option = planner.references(samples, screen, altered, option)
                if len(option) or not finals:
                    plan = planner.plan(samples, screen, altered, option)
                    finals.append((plan, searched))
            work = partial(_hold_out, planner, samples, finals, len(altered), names)
            progress = "Folds" if self.verbose else None
            by_fold = map_chunks(work, folds, n_jobs=self.n_jobs, progress=progress)
            choices = [
                self._choose(parts, judge) for parts in zip(*by_fold, strict=True)
            ]
            # References remove signal too, if the disease moves what proteins share.
            doubt = _BENEFIT_OF_THE_DOUBT if samples.n_cohorts > 1 else (0, 0)
            plain = judge.leads(choices[0].evidence, choices[-1].evidence, *doubt)
            best = 0 if plain else -1
            self._describe(proteins, planner, screen, finals[best][0])
            self._finish(samples, proteins, finals[best][0], choices[best])
        return self

    def _describe(
        self, proteins: pd.Index, planner: Planner, screen: Screen, plan: Plan
    ) -> None:
        self.feature_genes_ = dict(zip(proteins, planner.genes, strict=True))
        self._members = dict(plan.groups)
        self.references_ = proteins[plan.references].tolist()
        results = {
            "genes": [";".join(map(str, own)) for own in planner.genes],
            "level_pvalue": screen.evidence.level_pvalues,
            "presence_pvalue": screen.evidence.presence_pvalues,
            "qvalue": screen.evidence.qvalues,
        }
        self.feature_results_ = pd.DataFrame(results, proteins)
        self.linkage_ = self.leaves_ = None
        if plan.tree is not None:
            self.linkage_, leaves, labels = plan.tree
            names = np.array([f"cluster{k}" for k in labels])
            self.leaves_ = pd.Series(names, proteins[leaves], name="cluster")
            self._members = {name: leaves[names == name] for name in plan.groups}

    def transfer(
        self,
        X: TableLike,
        y: Any,
        *,
        feature_genes: Any = None,
        orthologs: Any = None,
        groups: Any = None,
        cohorts: Any = None,
        **params: Any,
    ) -> Self:
        """Keep the clusters, and fit new models in another cohort or species.

        A protein is found by its column's name, or else by its genes in any letter
        case. No protein is selected or clustered again. Models and the subset of
        clusters are chosen anew, so `cluster_results_` shows which clusters hold.

        Parameters
        ----------
        X : DataFrame of shape (n_samples, n_other_features)
        y : array-like of shape (n_samples,)
        feature_genes : dict or Series, default=None
            The genes of the new columns.
        orthologs : dict or Series, default=None
            Fitted columns or their genes, to the new columns or their genes.
        groups : array-like of shape (n_samples,), default=None
            For the splitter.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.
        **params
            Parameters to change, such as `cv` or `select_groups`.

        Returns
        -------
        transferred : ISICClassifier
            A new, fitted classifier. The clusters are its `expert_groups`, so it can
            be cloned and cross-validated.
        """
        check_is_fitted(self)
        renamed = {} if orthologs is None else as_mapping(orthologs, "orthologs")
        fixed = {"ontology": None, "distance": "auto", "top_k": None, "alpha": 1.0}
        new = clone(self).set_params(
            **fixed | {"covariates": None, "feature_genes": feature_genes} | params
        )
        schema, _ = Schema.learn(type(self).__name__, X, new.cohort)
        columns = schema.features.drop(as_list(new.covariates), errors="ignore")
        index = GeneIndex(columns, column_genes(columns, feature_genes))
        genes = self.feature_genes_

        def counterparts(protein: Hashable) -> list[Hashable]:
            by_gene = [name for g in genes[protein] for name in renamed.get(g, [g])]
            found = index.find(renamed.get(protein, [protein]))
            return columns[found if len(found) else index.find(by_gene)].tolist()

        markers = [protein for own in self.clusters_.values() for protein in own]
        found = {p: counterparts(p) for p in [*markers, *self.references_]}
        if not any(found[protein] for protein in markers):
            raise ValueError(
                f"X has none of the markers ({examples(markers)}); it has "
                f"{examples(columns)}. Link them with feature_genes or orthologs."
            )
        if lost := [protein for protein, own in found.items() if not own]:
            warn(f"X lacks {len(lost)} of the {len(found)} proteins: {examples(lost)}.")
        clusters = {
            name: [column for protein in own for column in found[protein]]
            for name, own in self.clusters_.items()
        }
        taken = {column for own in clusters.values() for column in own}
        references = [
            c for p in self.references_ for c in found[p][:1] if c not in taken
        ]
        new.expert_groups = {name: own for name, own in clusters.items() if own}
        new.references = params.get("references", references)
        return new.fit(X, y, groups, cohorts=cohorts)
