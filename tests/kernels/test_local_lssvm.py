from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sublance.base import store
from sublance.estimators import LSSVM, LocalLSSVM, SubtractiveClustering
from sublance.models.local_lssvm import LocalLSSVMModel

A, B, NEW = (0.0, 0.0), (6.0, 0.0), (3.0, 7.0)


def products(centres, rows, seed=0):
    """Simulated samples from several products in turn, each with a level of its own."""
    random = np.random.default_rng(seed)
    places = np.resize(centres, (rows, 2))
    X = places + random.normal(0, 0.4, (rows, 2))
    return X, np.sin(2 * X[:, 0]) + places @ [1.0, -1.0] + random.normal(0, 0.02, rows)


def small(**settings):
    return {"radius": 0.6, "C": 100.0, "gamma": 0.7, "window": 80} | settings


def chiu_step_by_step(X, radius):
    Z = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    distances = np.linalg.norm(Z[:, None] - Z, axis=2)
    potentials = np.exp(-4 * distances**2 / radius**2).sum(axis=1)
    first, centres = potentials.max(), []
    while (share := potentials.max() / first) > 0.15:
        row = potentials.argmax()
        if share > 0.5 or share + distances[row, centres].min() / radius >= 1:
            centres.append(row)
            taken = potentials[row] * np.exp(-4 * distances[row] ** 2 / (1.25 * radius) ** 2)
            potentials = np.maximum(potentials - taken, 0)
        else:
            potentials[row] = 0
    return X[centres]


@pytest.mark.parametrize("radius", [0.1, 0.2, 0.3, 0.5, 1.0])
def test_clustering_gives_the_centres_of_chius_procedure(curve, radius):
    X = curve(400)[0][:, :3] * [1, 1e4, 1e-4]
    found = SubtractiveClustering(radius).fit(X).cluster_centers_
    assert_array_equal(found, chiu_step_by_step(X, radius))


def test_memberships_stay_finite_far_from_every_centre():
    clusters = SubtractiveClustering().fit(products([A, B, NEW], 300)[0])
    weights = clusters.memberships([[1e4, 0.0]])
    assert len(clusters.cluster_centers_) == 3
    assert_allclose(weights[0], np.eye(3)[clusters.predict([B])[0]])


def test_one_region_learning_recursively_equals_a_direct_lssvm(curve):
    X, y = curve(330)
    local = LocalLSSVM(radius=50.0, C=10.0, gamma=0.3).fit(X[:100], y[:100])
    for rows in np.array_split(np.arange(100, 330), 17):
        local.partial_fit(X[rows], y[rows])
    assert_allclose(local.predict(X), LSSVM(C=10, gamma=0.3).fit(X, y).predict(X), atol=1e-9)


@pytest.mark.parametrize("output", ["weighted", "nearest"])
def test_a_new_product_opens_a_region_and_the_old_ones_are_not_forgotten(output):
    model = LocalLSSVM(**small(output=output)).fit(*products([A, B], 300))
    before, (X, y) = len(model.models_), products([A, B, NEW], 300, seed=2)
    assert np.std(model.predict(X) - y) > 1
    model.partial_fit(*products([NEW], 1000, seed=1))
    assert len(model.models_) > before
    assert np.sqrt(np.mean((model.predict(X) - y) ** 2)) < 0.1


def test_a_region_follows_its_product_and_an_idle_one_retires():
    model = LocalLSSVM(**small(radius=1.0, retire_after=300)).fit(*products([A, (6.0, 6.0)], 300))
    assert len(model.models_) == 2
    model.partial_fit(*products([(1.0, 0.5)], 500, seed=1))
    assert_allclose(model.regions_.cluster_centers_, [[1.0, 0.5]], atol=0.1)
    assert model.regions_.changes_[:, [0, 2]].tolist() == [[601, -1]]


def test_stray_samples_do_not_push_out_a_real_product():
    model = LocalLSSVM(**small(radius=1.0, max_regions=3)).fit(*products([A, (6.0, 6.0)], 300))
    X, y = products([A], 50, seed=1)
    model.partial_fit(np.random.default_rng(0).uniform(50, 500, (40, 2)), np.zeros(40))
    assert len(model.models_) == 3
    assert np.std(model.predict(X) - y) < 0.1


@pytest.mark.parametrize("output", ["weighted", "nearest"])
@pytest.mark.parametrize("step", [1, 7, 150])
def test_replay_does_not_depend_on_cuts_or_restarts(output, step, tmp_path):
    settings = small(radius=0.25, max_regions=5, retire_after=60, output=output)
    fitted = LocalLSSVMModel(**settings).fit(*products([A, B], 200))
    X, y = products([A] * 50 + [NEW] * 90 + [B] * 60, 300, seed=1)
    known = np.maximum(np.arange(300) // 2 * 2 - 3, 0)
    whole = store.fork(fitted)
    expected = whole.replay(X, y, X, known)
    assert set(whole.regions_.changes_[:, 2]) == {-1, 1}

    model, estimates = fitted, []
    for start, stop in pairwise([*range(0, 300, step), 300]):
        rows = (start <= known) & (known < stop)
        estimates += [*model.replay(X[start:stop], y[start:stop], X[rows], known[rows] - start)]
        if start % 10 == 0:
            store.save(model, tmp_path / "model")
            model = store.load(tmp_path / "model", LocalLSSVMModel)
    assert_allclose(estimates, expected, atol=1e-9, rtol=0)
    assert_array_equal(model.regions_.cluster_centers_, whole.regions_.cluster_centers_)


def test_replay_gives_what_predict_gave_before_each_sample_was_learned():
    model = LocalLSSVM(**small(radius=0.3)).fit(*products([A, B], 200))
    X, y = products([A, NEW, B], 120, seed=1)
    replayed = store.fork(model.model_).replay(X, y, X, np.arange(120))
    for row in range(120):
        assert model.predict(X[[row]]) == pytest.approx(replayed[row], abs=1e-9)
        model.partial_fit(X[[row]], y[[row]])


@pytest.mark.parametrize("samples", [4000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_state_stays_bounded_and_exact_on_an_endless_drift(samples, tmp_path):
    model = LocalLSSVMModel(**small(max_regions=4, window=40)).fit(*products([A, B], 100))
    X, y = products([A, B], samples, seed=1)
    X[:, 1] += np.arange(samples) / 50
    model.replay(X, y, X[:0], np.empty(0, np.int64))
    store.save(model, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 50_000
    for part in model.models_:
        direct = LSSVM(C=100, gamma=0.7).fit(part.X_, part.y_)
        assert_allclose(part.predict(X[-50:]), direct.predict(X[-50:]), atol=1e-8)
