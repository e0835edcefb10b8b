import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.models.network import NetworkModel

STARTS = ["nguyen-widrow", "ga", "pso"]


def curved(rows=400, noise=0.05):
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + noise * random.normal(size=rows)


@pytest.mark.parametrize("start", STARTS)
def test_default_network_learns_a_curved_surface_to_near_its_noise(start):
    X, y = curved(700)
    model = NetworkModel(start=start).fit(X[:500], y[:500])
    assert np.std(model.predict(X[500:]) - y[500:]) < 0.08


def test_a_long_series_is_learned_to_its_noise_from_drawn_curvature():
    X, y = curved(12_000)
    model = NetworkModel(12, penalty=0.01, epochs=100).fit(X[:10_000], y[:10_000])
    assert np.std(model.predict(X[10_000:]) - y[10_000:]) < 0.053


def test_the_evidence_rule_trains_on_every_row_and_decays_more_under_more_noise():
    quiet, noisy = (NetworkModel(19).fit(*curved(noise=noise)) for noise in (0.05, 0.5))
    assert not len(noisy.validation_curve_)
    assert noisy.penalty_ > 10 * quiet.penalty_
    X, truth = curved(noise=0)
    assert np.std(noisy.predict(X) - truth) < 0.25


@pytest.mark.parametrize("seeds", [3, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("start", STARTS)
def test_a_bend_that_is_not_yet_learned_does_not_pass_for_noise(start, seeds):
    X, y = curved(500)
    for seed in range(seeds):
        model = NetworkModel(8, start, generations=30, random_state=seed).fit(X, y)
        assert np.std(model.predict(X) - y) < 0.08


def test_noise_gets_the_smallest_network_and_a_flat_estimate():
    X, _ = curved()
    model = NetworkModel().fit(X, np.random.default_rng(1).normal(size=len(X)))
    assert model.hidden_ == 2
    assert model.predict(X).std() < 0.15


def test_fit_keeps_the_size_that_tune_chose_and_leaves_a_fork_alone():
    X, y = curved()
    model = NetworkModel().tune(X, y).fit(X, y)
    chosen, before = model.hidden_, model.predict(X)
    twin = store.fork(model).fit(X[:50] + 1, y[50:100])
    assert twin.hidden_ == chosen
    assert_array_equal(model.predict(X), before)


def test_early_stopping_returns_the_best_weights_on_the_latest_rows_after_six_failures():
    X, y = curved(200, noise=0.5)
    model = NetworkModel(19, penalty=0).fit(X, y)
    curve = model.validation_curve_
    assert model.stop_reason_ == "validation"
    assert model.best_epoch_ == curve.argmin() == len(curve) - 7
    scaled = (model.predict(X[170:]) - y[170:]) / (np.ptp(y) / 2)
    assert np.mean(scaled**2) == pytest.approx(curve.min())


def test_training_stops_at_the_first_epoch_that_meets_the_goal():
    model = NetworkModel(10, penalty=0, goal=1e-3, validation=0).fit(*curved())
    assert model.stop_reason_ == "goal"
    assert model.training_curve_[-1] <= 1e-3 < model.training_curve_[-2]


@pytest.mark.parametrize("start", ["ga", "pso"])
def test_training_starts_from_the_best_of_the_search(start):
    model = NetworkModel(6, start, penalty=0, generations=30).fit(*curved())
    assert model.training_curve_[0] == pytest.approx(model.search_curve_[-1], rel=1e-4)
    assert model.search_curve_[-1] < 0.8 * model.search_curve_[0]


@pytest.mark.parametrize("start", STARTS)
def test_a_constant_target_stops_at_once(start):
    X, _ = curved()
    model = NetworkModel(start=start).fit(X, np.full(len(X), 14.62))
    assert (model.stop_reason_, len(model.training_curve_)) == ("goal", 1)
    assert_array_equal(model.predict(X + 5), 14.62)


@pytest.mark.parametrize("settings", [{}, {"hidden": 19, "penalty": 0}])
def test_an_exact_line_stops_soon(settings):
    X, _ = curved()
    y = X @ [1.0, -2.0, 0.5] + 3
    model = NetworkModel(**settings).fit(X, y)
    assert len(model.training_curve_) < 150
    assert model.stop_reason_ in {"goal", "gradient", "stalled", "validation"}
    assert np.std(model.predict(X) - y) < 0.01 * y.std()


@pytest.mark.parametrize("validation", [0, 0.15])
def test_191_weights_on_60_rows_stop_soon(validation):
    table = np.random.default_rng(0).normal(size=(60, 9))
    model = NetworkModel(19, penalty=0, validation=validation).fit(table[:, :8], table[:, 8])
    assert len(model.weights_) == 191
    assert len(model.training_curve_) < 30
    assert model.stop_reason_ == "validation" if validation else model.training_curve_[-1] <= 1e-8


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("rows", [1, 2, 5, 40])
def test_few_rows_of_sixty_tags_with_twins_end_in_a_fit(rows, start):
    X = np.random.default_rng(0).normal(size=(rows, 60))
    X[:, 1] = X[:, 0]
    estimates = NetworkModel(start=start, generations=10).fit(X, X[:, 0]).predict(X)
    assert np.abs(estimates - X[:, 0]).max() <= np.ptp(X[:, 0])


def test_a_tag_that_was_constant_in_training_never_moves_the_estimate():
    X, y = curved()
    X[:, 2] = 14.62
    model = NetworkModel(4).fit(X, y)
    assert_array_equal(model.predict(X + np.array([0, 0, 0.01])), model.predict(X))


@pytest.mark.parametrize("start", STARTS)
def test_the_units_of_a_tag_do_not_matter(start):
    (X, y), units = curved(), np.array([1e-9, 1e6, 1])
    plain, scaled = (NetworkModel(6, start).fit(X * k, y).predict(X * k) for k in (1, units))
    assert_allclose(scaled, plain, atol=1e-6)


@pytest.mark.parametrize("start", STARTS)
def test_the_seed_alone_decides_the_weights(start):
    def weights(threads, seed):
        with threadpool_limits(threads):
            return (
                NetworkModel(19, start, generations=10, random_state=seed).fit(*curved()).weights_
            )

    before = np.random.get_bit_generator().state["state"]
    assert_array_equal(weights(1, 3), weights(2, 3))
    assert not np.allclose(weights(1, 3), weights(1, 4))
    np.testing.assert_equal(np.random.get_bit_generator().state["state"], before)


def test_a_loaded_network_gives_the_same_estimates_singly_and_in_a_block(tmp_path):
    X, y = curved(5000)
    model = NetworkModel(6, "pso", 0.01).fit(X[:300], y[:300])
    store.save(model, tmp_path / "network")
    loaded = store.load(tmp_path / "network", NetworkModel)
    assert_allclose([loaded.predict(row[None])[0] for row in X], model.predict(X), atol=1e-12)


def test_the_jacobian_of_20000_rows_is_never_held_whole():
    X = np.random.default_rng(0).normal(size=(20_000, 100))
    tracemalloc.start()
    model = NetworkModel(10, penalty=1.0, epochs=1).fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * model.weights_.nbytes / 2


@pytest.mark.parametrize(
    "setting",
    [
        {"start": "random"},
        {"hidden": 0},
        {"hidden": 2.5},
        {"hidden": "eight"},
        {"hidden": 5000},
        {"penalty": -1},
        {"goal": float("nan")},
        {"validation": 1},
        {"population": 1},
        {"random_state": None},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(SublanceError, match=next(iter(setting))):
        NetworkModel(**setting).fit(*curved())
