"""A case for every function of tables, gene sets and fitted estimators."""

from itertools import islice

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneGroupOut, cross_validate
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import skhetero as sk

from . import inputs
from .baselines import imputed, membership, spearman
from .cases import TALL, USUAL, Step, case
from .inputs import table

ROWS = (USUAL, TALL)


def _thirds(X):
    return {name: X.iloc[i::3] for i, name in enumerate("abc")}


def _merging(source, shape):
    def steps(variant):
        parts = _thirds(table(source, variant, *shape)[0])
        parts = {k: X.iloc[:, i:].copy() for i, (k, X) in enumerate(parts.items())}
        yield Step("", lambda: sk.merge_cohorts(parts), lambda: pd.concat(parts))

    return steps


case("merge_cohorts", "rnaseq, 300 x 1,000", "`concat`")(
    _merging(inputs.rnaseq, (300, 1000))
)
case("merge_cohorts", "clinical, 900 x 25", "`concat`")(
    _merging(inputs.clinical, (900, 25))
)


@case("merge_views", "rnaseq, 300 x 1,000", "`add_prefix`, `concat`")
def _(variant):
    X, _ = table(inputs.rnaseq, variant, 300, 1000)
    views = {name: X.iloc[10 * i :, i::3].copy() for i, name in enumerate("abc")}
    yield Step(
        "",
        lambda: sk.merge_views(views),
        lambda: pd.concat([v.add_prefix(f"{k}__") for k, v in views.items()], axis=1),
        same_job=True,
    )


@case("infer_feature_types", "clinical, 900 x 25", "`nunique`")
def _(variant):
    X, _ = table(inputs.clinical, variant, 900, 25)
    yield Step("", lambda: sk.tables.infer_feature_types(X), X.nunique)


@case("harmonize_genes", "rnaseq, 100 x 1,000", "`rename`", gaps=False)
def _(variant):
    X, _ = table(inputs.rnaseq, variant, 100, 1000)
    yield Step(
        "", lambda: sk.tables.harmonize_genes(X), lambda: X.rename(columns=str.upper)
    )


@case("ihc_subtype", "clinical, 1,000 rows", "`groupby`", sizes=ROWS)
def _(variant):
    X, _ = table(inputs.clinical, variant, 1000, 26)
    columns = [X["PR_STATUS"].iloc[::-1].set_axis(X.index), X.PR_STATUS, X.HER2_STATUS]
    yield Step(
        "",
        lambda: sk.tables.ihc_subtype(*columns),
        lambda: X.groupby(columns).ngroup(),
    )


@case("compare_survival", "clinical, 500 rows", "lifelines' Cox model", sizes=ROWS)
def _(variant):
    from lifelines import CoxPHFitter

    X, _ = table(inputs.clinical, variant, 500, 26)
    X = X[["OS_MONTHS", "NPI", "AGE_AT_DIAGNOSIS"]].assign(
        dead=X["OS_STATUS"].eq("1:DECEASED"), pr=X["PR_STATUS"].eq("+")
    )
    yield Step(
        "",
        lambda: sk.subtyping.compare_survival(
            X,
            time="OS_MONTHS",
            event="dead",
            group="pr",
            covariates=["NPI", "AGE_AT_DIAGNOSIS"],
        ),
        lambda: CoxPHFitter().fit(X.dropna(), "OS_MONTHS", "dead"),
    )


@case("cross_validate_cohorts", "zscores, 600 x 30", "`cross_validate`", gaps=False)
def _(variant):
    X, y = table(inputs.zscores, variant, 600, 30)
    model, y, cohorts = LogisticRegression(), y == y[0], np.arange(len(X)) % 3
    scoring, cv = (
        ["roc_auc", "balanced_accuracy", "neg_brier_score"],
        LeaveOneGroupOut(),
    )
    yield Step(
        "",
        lambda: sk.model_selection.cross_validate_cohorts(model, X, y, cohorts=cohorts),
        lambda: cross_validate(model, X, y, groups=cohorts, cv=cv, scoring=scoring),
        same_job=True,
    )


@case("replicate", "zscores, 180 x 30", "`spearmanr`, with gaps pandas `corr`")
def _(variant):
    X, _ = table(inputs.zscores, variant, 360, 30)
    old, new = X.iloc[::2], X.iloc[1::2]
    found = sk.BUFAMAssociator().fit(old)
    yield Step(
        "", lambda: sk.association.replicate(found, new), lambda: spearman(new), True
    )


@case("meta_analysis", "zscores, 300 x 30", "`spearmanr` in each cohort")
def _(variant):
    parts = _thirds(table(inputs.zscores, variant, 300, 30)[0])
    X = sk.merge_cohorts(parts)
    found = sk.BUFAMAssociator().fit(X)
    yield Step(
        "",
        lambda: sk.association.meta_analysis(found, X),
        lambda: [spearman(part) for part in parts.values()],
    )


@case("modularity_test", "zscores, 180 x 20", "networkx Louvain, unrewired", gaps=False)
def _(variant):
    from networkx.algorithms.community import louvain_communities

    X, _ = table(inputs.zscores, variant, 180, 20)
    finder = sk.RDNModuleFinder(random_state=0).fit(X)
    yield Step(
        "",
        lambda: sk.association.modularity_test(finder, n_rewirings=3, random_state=0),
        lambda: [louvain_communities(finder.graph_, seed=i) for i in range(3)],
    )


@case("annotate_modules", "rnaseq, 100 x 1,000", "`corrwith`, no permutations")
def _(variant):
    X, _ = table(inputs.rnaseq, variant, 100, 1000)
    few, sets = X.iloc[:, :20], dict(islice(inputs.pathways().items(), 500))
    finder = sk.RDNModuleFinder(random_state=0).fit(few)
    yield Step(
        "",
        lambda: sk.association.annotate_modules(
            finder, few, X, sets, n_permutations=200, random_state=0
        ),
        lambda: X.rank().corrwith(few.iloc[:, 0].rank()),
    )


def _genes_and_sets(variant):
    """Rows are gene sets here, and columns are genes."""
    n_sets, n_genes = variant.shape(250, 1000)
    X, y = inputs.rnaseq()
    ranking = (X[y == 1].mean() - X[y == 0].mean()).iloc[:n_genes]
    return ranking, dict(islice(inputs.pathways().items(), n_sets))


@case("gsea", "250 pathways x 1,000 genes", "1,000 shuffles of set means", gaps=False)
def _(variant):
    ranking, sets = _genes_and_sets(variant)
    rng = np.random.default_rng(0)
    yield Step(
        "",
        lambda: sk.genesets.gsea(ranking, sets, random_state=0),
        lambda: (
            rng.permuted(np.tile(ranking, (1000, 1)), axis=1)
            @ membership(sets, ranking.index)
        ),
    )


@case("overrepresentation", "250 pathways x 1,000 genes", "`hypergeom`", gaps=False)
def _(variant):
    ranking, sets = _genes_and_sets(variant)
    genes = ranking.nlargest(len(ranking) // 20).index.tolist()
    background = ranking.index.tolist()

    def baseline():
        known, chosen = set(background), set(genes)
        members = [known.intersection(members) for members in sets.values()]
        hits = [sorted(chosen & m) for m in members]
        sizes, counts = (np.array([len(m) for m in each]) for each in (members, hits))
        p = stats.hypergeom.sf(counts - 1, len(known), sizes, len(chosen))
        q = stats.false_discovery_control(p)
        return pd.DataFrame({"p": p, "q": q, "genes": hits}, list(sets)).sort_values(
            "p"
        )

    yield Step(
        "",
        lambda: sk.genesets.overrepresentation(genes, sets, background=background),
        baseline,
        same_job=True,
    )


@case("GeneOntology", "100 genes", "Jaccard of terms", sizes=ROWS, gaps=False)
def _(variant):
    ontology = sk.datasets.load_gene_ontology()
    genes = inputs.rnaseq()[0].columns[: variant.shape(100, 1)[0]]
    terms = inputs.read("gene_ontology/human_symbol_go_bp.csv.gz", None)
    terms = terms[terms["symbol"].isin(genes)]
    has_term = pd.get_dummies(terms["go_id"]).groupby(terms["symbol"]).any().to_numpy()
    yield Step(
        "gene_similarity",
        lambda: ontology.gene_similarity(genes),
        lambda: pdist(has_term, "jaccard"),
    )


def fitted_landscape(variant):
    """Expression, labels, our pipeline and a plain PCA."""
    X, y = table(inputs.rnaseq, variant, 100, 1000)
    pipeline = make_pipeline(
        sk.HousekeepingRankNormalizer(housekeeping=X.columns[:100].tolist()),
        sk.FrozenPCALandscape(random_state=0),
    )
    return X, y, pipeline.fit(X), imputed(variant, PCA(10, random_state=0)).fit(X)


@case("sample_quality", "rnaseq, 100 x 1,000", "`PCA.score_samples`")
def _(variant):
    X, _, pipeline, pca = fitted_landscape(variant)
    yield Step(
        "",
        lambda: sk.landscape.sample_quality(pipeline, X),
        lambda: pca.score_samples(X),
    )


@case("adapt_landscape", "rnaseq, 100 x 1,000", "`PCA.transform`")
def _(variant):
    X, _, pipeline, pca = fitted_landscape(variant)
    yield Step(
        "", lambda: sk.landscape.adapt_landscape(pipeline, X), lambda: pca.transform(X)
    )


@case("component_associations", "rnaseq and clinical, 100 rows", "`spearmanr`")
def _(variant):
    X, _, pipeline, pca = fitted_landscape(variant)
    clinical, _ = table(inputs.clinical, variant, 100, 25)
    numbers = np.hstack([pca.transform(X), clinical.apply(lambda c: c.factorize()[0])])
    yield Step(
        "",
        lambda: sk.landscape.component_associations(pipeline, clinical),
        lambda: spearman(numbers),
    )


@case("housekeeping_robustness", "rnaseq, 100 x 1,000", "`PCA.transform`, 5 times")
def _(variant):
    X, _, pipeline, pca = fitted_landscape(variant)
    yield Step(
        "",
        lambda: sk.landscape.housekeeping_robustness(
            pipeline, X, n_repeats=5, random_state=0
        ),
        lambda: [pca.transform(X) for _ in range(5)],
    )


@case("neighbor_profile", "rnaseq, 100 x 1,000", "`PCA`, `NearestNeighbors`")
def _(variant):
    X, y, pipeline, pca = fitted_landscape(variant)
    labels, patient = pd.Series(y, X.index).astype(str), X[:1].set_axis(["new"])
    search = NearestNeighbors(n_neighbors=30).fit(pca.transform(X))
    yield Step(
        "one row",
        lambda: sk.landscape.neighbor_profile(pipeline, patient, labels),
        lambda: labels.iloc[
            search.kneighbors(pca.transform(patient))[1][0]
        ].value_counts(),
    )


@case("neighborhood_stability", "rnaseq, 100 x 1,000", "`PCA`, `NearestNeighbors`")
def _(variant):
    X, _, pipeline, pca = fitted_landscape(variant)
    search = NearestNeighbors(n_neighbors=20)
    yield Step(
        "",
        lambda: sk.landscape.neighborhood_stability(
            pipeline, X, n_neighbors=20, n_refits=2, random_state=0
        ),
        lambda: [
            search.fit(clone(pca).fit(X[i::2]).transform(X)[:, :2]).kneighbors()
            for i in range(2)
        ],
    )


@case("view_importance", "omics, 100 x 30", "`permutation_importance` of `SVC`")
def _(variant):
    X, y = table(inputs.omics, variant, 100, 30)
    ours, few = sk.SMOMKLClassifier().fit(X, y), X.iloc[:, :3]
    theirs = imputed(variant, SVC()).fit(few, y)
    yield Step(
        "",
        lambda: sk.mkl.view_importance(ours, X, y, n_repeats=5, random_state=0),
        lambda: permutation_importance(theirs, few, y, n_repeats=5),
    )


@case(
    "interaction_test", "genotype letters, 500 x 6", "two `LogisticRegression` a pair"
)
def _(variant):
    X, y = table(inputs.genotype_letters, variant, 500, 6)
    dosages, _ = table(inputs.genotypes, variant, 500, 6)
    pairs = list(zip(X.columns[::2], X.columns[1::2], strict=True))

    def deviances(a, b):
        known = dosages[a].notna() & dosages[b].notna()
        terms = np.column_stack([dosages[a], dosages[b], dosages[a] * dosages[b]])[
            known
        ]
        for design in (terms[:, :2], terms):
            model = LogisticRegression(C=1e9).fit(design, y[known])
            yield log_loss(y[known], model.predict_proba(design), normalize=False) * 2

    yield Step(
        "",
        lambda: sk.genetics.interaction_test(X, y, pairs),
        lambda: stats.chi2.sf([np.subtract(*deviances(*pair)) for pair in pairs], 1),
        same_job=True,
    )
