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
from skhetero.datasets import make_cohorts, make_multiomics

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
    assert len(display.ax_.get_legend().get_texts()) == 3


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
