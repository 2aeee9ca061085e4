import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from skhetero import (
    BUFAMAssociator,
    CohortScaler,
    FrozenPCALandscape,
    RDNModuleFinder,
    SMOMKLClassifier,
    SparseKMeansSubtyper,
    plotting,
)
from skhetero.association import meta_analysis
from skhetero.datasets import load_rotterdam_gbsg, make_cohorts, make_multiomics
from skhetero.landscape import component_associations
from skhetero.mkl import view_importance
from skhetero.subtyping import compare_survival

# As mathematics this would not parse, so drawing it proves that it stays text.
AWKWARD = r"_cost $\nonsense$ "


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.fixture(scope="module")
def mixed():
    return make_cohorts(
        n_cohorts=2, absent_columns=0.2, random_state=0
    ).data.add_prefix(AWKWARD)


@pytest.fixture(scope="module")
def numeric():
    return make_cohorts(
        mixed_types=False, absent_columns=0, random_state=0
    ).data.add_prefix(AWKWARD)


def test_association_heat_map_masks_untestable_pairs(mixed):
    associator = BUFAMAssociator().fit(mixed)
    display = plotting.AssociationDisplay.from_estimator(associator)
    names = display.effects.index
    assert_allclose(display.effects, associator.to_matrix().loc[names, names])
    assert display.image_.get_array().mask.sum() == 2 * 4 * 4


def test_network_draws_every_node_and_edge(mixed):
    finder = RDNModuleFinder().fit(mixed)
    edges, *nodes = plotting.ModuleNetworkDisplay.from_estimator(finder).ax_.collections
    assert len(edges.get_segments()) == finder.graph_.number_of_edges()
    assert len(nodes) == 4
    assert sum(len(points.get_offsets()) for points in nodes) == mixed.shape[1]


def test_landscape_through_a_pipeline(numeric):
    pipeline = make_pipeline(CohortScaler(), FrozenPCALandscape(3)).fit(numeric)
    color = [AWKWARD, "b", None] * 10
    display = plotting.LandscapeDisplay.from_estimator(
        pipeline, numeric[:30], color=color, components=(2, 0)
    )
    assert_allclose(
        display.coordinates, pipeline.transform(numeric[:30]).iloc[:, [2, 0]]
    )
    assert len(display.ax_.get_legend().get_texts()) == 2
    assert [len(c.get_offsets()) for c in display.ax_.collections] == [10, 20]


def test_subtype_displays(numeric):
    pipeline = make_pipeline(
        CohortScaler(), SparseKMeansSubtyper(3, n_permutations=3, random_state=0)
    ).fit(numeric)
    curve = plotting.GapDisplay.from_estimator(pipeline).ax_.lines[0]
    assert_allclose(np.array(curve.get_ydata(), float), pipeline[-1].gap_["gap"])
    heat = plotting.SubtypeHeatmapDisplay.from_estimator(
        pipeline, numeric, n_features=3
    )
    assert set(heat.values) == set(
        numeric.columns[np.argsort(pipeline[-1].feature_weights_)[-3:]]
    )


def test_kernel_weights_add_up_to_view_weights():
    X, y = make_multiomics(
        views={AWKWARD: 5, "b": 5}, n_classes=3, random_state=0, return_X_y=True
    )
    classifier = SMOMKLClassifier().fit(X, y)
    display = plotting.KernelWeightsDisplay.from_estimator(classifier)
    assert_allclose(display.weights.sum(axis=1), classifier.view_weights_.mean())


def test_the_wrong_estimator_is_an_error():
    with pytest.raises(TypeError, match="Give a RDNModuleFinder"):
        plotting.ModuleNetworkDisplay.from_estimator(CohortScaler())


@pytest.fixture(scope="module")
def patients():
    table = load_rotterdam_gbsg().data
    table = table.assign(
        menopause=AWKWARD + table["menopause"].astype(str),
        hormone_therapy=AWKWARD + table["hormone_therapy"].astype(str),
    )
    return table.rename(lambda c: AWKWARD + c, level=0).add_prefix(AWKWARD)


@pytest.fixture(scope="module")
def comparison(patients):
    return compare_survival(
        patients,
        time=AWKWARD + "rfs_days",
        event=AWKWARD + "rfs_event",
        group=AWKWARD + "menopause",
        treatment=AWKWARD + "hormone_therapy",
        covariates=[AWKWARD + "age"],
    )


def test_availability_is_the_share_measured(patients):
    shares = plotting.AvailabilityDisplay.from_table(patients).shares
    expected = patients.notna().groupby(level=0).mean()
    assert_allclose(shares.loc[expected.index, expected.columns], expected)


def test_cohort_forest_draws_each_cohorts_correlation(patients):
    pair = patients[[AWKWARD + "er", AWKWARD + "pgr"]]
    result = meta_analysis(BUFAMAssociator().fit(pair), pair)
    ax = plotting.CohortForestDisplay.from_result(result, *pair.columns[::-1]).ax_
    expected = [own.corr("spearman").iloc[0, 1] for _, own in pair.groupby(level=0)]
    assert_allclose(ax.lines[0].get_xdata(), expected)
    assert_allclose(ax.lines[1].get_xdata(), result.pairs["effect"])


def test_kaplan_meier_counts_those_at_risk(patients, comparison):
    display = plotting.KaplanMeierDisplay.from_result(comparison)
    arms = patients.groupby([AWKWARD + "menopause", AWKWARD + "hormone_therapy"])
    expected = [
        [(days >= tick).sum() for tick in display.at_risk.columns]
        for _, days in arms[AWKWARD + "rfs_days"]
    ]
    assert display.at_risk.to_numpy().tolist() == expected
    assert len(display.ax_.get_legend().get_texts()) == 4
    one = plotting.KaplanMeierDisplay.from_result(comparison, group=AWKWARD + "1")
    assert len(one.ax_.get_legend().get_texts()) == 2
    assert one.at_risk[0].tolist() == [counts[0] for counts in expected[2:]]


def test_hazard_ratios_are_drawn_crude_beside_adjusted(comparison):
    ax = plotting.HazardRatioDisplay.from_result(comparison).ax_
    for line, model in zip(ax.lines[:2], ["crude", "adjusted"], strict=True):
        assert_allclose(line.get_xdata(), comparison.hazard_ratios[model])


@pytest.mark.parametrize("color", [None, "level", "score"])
def test_hexagons_and_the_ellipse_of_a_new_patient(numeric, color):
    landscape = FrozenPCALandscape(2).fit(numeric[1:])
    score = landscape.embedding_.iloc[::-1, 0].rename(AWKWARD)
    color = {None: None, "level": score > 0, "score": score}[color]
    new = numeric[:1].copy()
    new.iloc[0, ::3] = np.nan
    display = plotting.LandscapeDisplay.from_estimator(
        landscape, color=color, kind="hexagons", new=new
    )
    shades = display.ax_.collections[-1].get_array()
    if color is None:
        assert shades.sum() == len(numeric) - 1
    else:
        across = display.ax_.collections[-1].get_offsets()[:, 0]
        assert np.corrcoef(across, shades)[0, 1] > 0.7
    (ellipse,) = display.ax_.patches
    assert_allclose(ellipse.center, landscape.transform(new).iloc[0])
    spread = np.sqrt(np.linalg.det(landscape.uncertainty(new, return_cov=True)[0]))
    assert ellipse.width * ellipse.height / 4 == pytest.approx(5.991 * spread, rel=1e-3)


def test_components_against_clinical_columns(numeric):
    landscape = FrozenPCALandscape(3).fit(numeric)
    clinical = landscape.embedding_.iloc[:, [1]].add_prefix(AWKWARD)
    table = component_associations(landscape, clinical)
    display = plotting.ComponentAssociationDisplay.from_result(table)
    assert display.effects.iloc[0, 1] == pytest.approx(1)
    assert display.significant.iloc[0, 1]


def test_importance_is_drawn_beside_the_weights_of_the_top_views():
    X, y = make_multiomics(
        views={"a": 40}, separation=2, random_state=0, return_X_y=True
    )
    views = {f"{AWKWARD}{name}": name for name in X}
    fitted = SMOMKLClassifier(views=views, kernels="linear").fit(X[:100], y[:100])
    importance = view_importance(fitted, X[100:], y[100:], random_state=0)
    display = plotting.KernelWeightsDisplay.from_estimator(
        fitted, importance=importance
    )
    widths = [bar.get_width() for bar in display.importance_ax_.patches]
    assert_allclose(widths, importance["importance"].nlargest(30))
