from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs, make_circles, make_classification, make_moons

from pwl_export import InputError, TenmotoClassifier
from pwl_export.model import Regions
from pwl_export.model.rules import plane_of
from pwl_export.train.optimisers.clusters import find_prototypes
from pwl_export.train.optimisers.descent import softmax
from pwl_export.train.optimisers.tenmoto import tuning
from pwl_export.train.optimisers.tenmoto.links import gabriel_edges


@pytest.fixture(scope="module", params=[0.0, 0.05, 0.3])
def fitted(request):
    X, y = make_blobs(900, 3, centers=12, cluster_std=2.0, random_state=1)
    return TenmotoClassifier(n_prototypes=4, max_error=request.param, tune=False).fit(X, y % 4)


def at_prototypes(estimator):
    return estimator.planes_[:, :-1] @ estimator.prototypes_.T + estimator.planes_[:, -1:]


@pytest.mark.parametrize("dimensions", [1, 2, 5])
def test_the_gabriel_graph_matches_brute_force(dimensions):
    points = np.random.default_rng(dimensions).normal(size=(30, dimensions))

    def is_edge(i, j):
        centre, radius = (points[i] + points[j]) / 2, np.linalg.norm(points[i] - points[j]) / 2
        return all(np.linalg.norm(point - centre) >= radius for k, point in enumerate(points) if k not in (i, j))

    assert gabriel_edges(points).tolist() == [[i, j] for i, j in combinations(range(30), 2) if is_edge(i, j)]


def test_links_are_the_edges_between_classes(fitted):
    classes = fitted.prototype_classes_
    assert np.bincount(classes).tolist() == [4] * 4
    assert fitted.links_.tolist() == [[i, j] for i, j in fitted.gabriel_edges_.tolist() if classes[i] != classes[j]]


def test_every_link_is_cut_by_exactly_one_plane_that_claims_it(fitted):
    assert sorted(link for links in fitted.plane_links_ for link in links) == list(range(len(fitted.links_)))
    for g, links in zip(at_prototypes(fitted), fitted.plane_links_, strict=True):
        assert (g[fitted.links_[links]].prod(axis=1) < 0).all()


def test_one_side_of_each_plane_has_one_class(fitted):
    for g, links in zip(at_prototypes(fitted), fitted.plane_links_, strict=True):
        involved = np.unique(fitted.links_[links])
        sides = (involved[g[involved] > 0], involved[g[involved] < 0])
        assert min(len(set(fitted.prototype_classes_[side])) for side in sides) == 1


def test_only_a_first_link_may_pass_the_error_limit(fitted):
    for links, error in zip(fitted.plane_links_, fitted.plane_errors_, strict=True):
        assert error <= fitted.max_error or len(links) == 1
    assert (fitted.plane_errors_ > 0).any()


def test_each_region_holds_its_prototype_and_has_the_planes_of_its_links(fitted):
    g = at_prototypes(fitted)
    for at, region in enumerate(fitted.regions_):
        assert region
        assert all((g[plane_of(side), at] > 0) == (side >= 0) for side in region)
        own = {plane for plane, links in enumerate(fitted.plane_links_) if at in fitted.links_[links]}
        assert own <= set(map(plane_of, region))


def test_plain_regions_have_only_the_planes_of_their_links():
    X, y = make_moons(600, noise=0.15, random_state=0)
    plain = TenmotoClassifier(n_prototypes=10, regions="links").fit(X, y)
    linkless = 0
    for at, region in enumerate(plain.regions_):
        own = {plane for plane, links in enumerate(plain.plane_links_) if at in plain.links_[links]}
        assert set(map(plane_of, region)) == own or (not own and len(region) == 1)
        linkless += not own
    assert linkless


def test_the_error_limit_has_the_shortest_description():
    estimator = TenmotoClassifier().fit(*make_moons(600, noise=0.25, random_state=0))
    curve = estimator.description_lengths_
    assert len({point["planes"] for point in curve}) > 1
    best = min(curve, key=lambda point: point["model_bits"] + point["label_bits"])
    assert (estimator.max_error_, len(estimator.model_.rule.planes)) == (best["max_error"], best["planes"])


@pytest.mark.parametrize("tune", [False, True])
def test_learns_a_ring(tune):
    X, y = make_circles(1500, noise=0.08, factor=0.5, random_state=0)
    assert TenmotoClassifier(tune=tune).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.96


@pytest.mark.slow
def test_learns_wide_data():
    X, y = load_digits(return_X_y=True)
    assert TenmotoClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


def test_an_outlier_does_not_eat_the_resolution():
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = X[:, 0] > 0
    wild = X.copy()
    wild[:3, 0] = [1e12, -np.inf, -9999]
    assert TenmotoClassifier().fit(wild, y).score(X, y) > 0.96


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model(penguins):
    first, second = (TenmotoClassifier(random_state=3).fit(*penguins).model_ for _ in range(2))
    assert first.fingerprint == second.fingerprint


def test_classes_that_coincide_are_refused():
    with pytest.raises(InputError, match="no plane can tell them apart"):
        TenmotoClassifier().fit(np.ones((6, 2)), [0, 1] * 3)


def test_learns_exclusive_or_from_a_few_rows():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 4), [0, 1, 1, 0] * 4
    assert TenmotoClassifier().fit(X, y).score(X, y) == 1


def test_resolves_the_bulk_of_a_skewed_column():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(0, 2, 2000), rng.normal(size=2000)])
    assert TenmotoClassifier().fit(X, X[:, 0] > 1).score(X, X[:, 0] > 1) > 0.96


@pytest.mark.slow
def test_seeds_agree_on_overlapping_classes():
    X, y = make_classification(
        6000, 5, n_informative=5, n_redundant=0, n_clusters_per_class=10, weights=[0.7], random_state=0
    )
    fits = [TenmotoClassifier(random_state=seed).fit(X[:2000], y[:2000]) for seed in range(4)]
    scores = [fit.score(X[2000:], y[2000:]) for fit in fits]
    assert np.ptp(scores) < 0.015
    assert all(np.array_equal(fit.planes_, fits[0].planes_) for fit in fits)
    loosest = TenmotoClassifier(max_error=0.32).fit(X[:2000], y[:2000])
    assert min(scores) > loosest.score(X[2000:], y[2000:]) + 0.015


def test_the_start_without_a_seed_finds_every_cluster():
    X, blob = make_blobs(400, centers=[[10 * i, 13 * j] for i in range(4) for j in range(2)], random_state=0)
    found = find_prototypes(X, np.zeros(400, dtype=int), np.ones(400), np.array([8]), seed=None)
    assert len(found.centres) == len(set(zip(found.of_row, blob, strict=True))) == 8


def test_repeated_rows_get_one_prototype_each():
    X = np.repeat([[0.1, 0.7], [0.3, 0.2], [5.0, 1.0]], 7, axis=0)
    assert len(find_prototypes(X, np.zeros(21, dtype=int), np.ones(21), np.array([6]), seed=None).centres) == 3


def test_soft_regions_near_the_hard_rule_as_they_harden():
    rule, y = Regions((((0, ~1), (2,)), ((1, ~2, ~0),))), np.array([0, 1])
    g = np.array([[0.3, -0.2], [-0.6, 0.9], [-0.5, -0.7]])

    def loss(g):
        return -np.log(softmax(tuning.scores(np.eye(3, 4), rule, g.T))[y, [0, 1]])

    wanted = [(loss(g + 1e-5 * step[:, None]) - loss(g)) / 1e-5 for step in np.eye(3)]
    soft = tuning.SoftRegions(rule, 3)
    assert np.allclose(soft.slopes(g, y, hardness=100), wanted, atol=1e-3)
    assert np.isfinite(soft.slopes(1e4 * g, y, hardness=100)).all()
