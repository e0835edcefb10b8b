import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reservoirpy import nodes
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.estimators.networks import EchoStateNetwork
from sublance.models.readout import ReadoutModel
from sublance.models.reservoir import Reservoir


@pytest.fixture
def series():
    """Simulated: the target is a product of earlier inputs, which no static model can see."""
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (1200, 2))
    return X, np.roll(X[:, 0], 1) * np.roll(X[:, 1], 2) + 0.01 * random.normal(size=len(X))


def peer_of(ours):
    return nodes.Reservoir(
        W=ours.recurrent_weights_, Win=ours.input_weights_, bias=ours.bias_, lr=ours.leak
    )


@pytest.mark.parametrize("leak", [0.05, 0.7, 1.0])
def test_states_match_reservoirpy(series, leak):
    reservoir = Reservoir(leak=leak).build(2)
    assert_allclose(reservoir.run(series[0]), peer_of(reservoir).run(series[0]), atol=1e-6)


def test_the_whole_network_matches_reservoirpy(series):
    X, y = series
    ours = EchoStateNetwork(penalty=0.1).fit(X[:1000], y[:1000])
    inputs = (X - X[:1000].mean(axis=0)) / X[:1000].std(axis=0)
    features = np.hstack([inputs, peer_of(ours.reservoir_).run(inputs)])
    readout = nodes.Ridge(0.1).fit(features[:1000], y[:1000, None], warmup=20)
    assert_allclose(ours.predict(X[1000:]), readout.run(features[1000:])[:, 0], atol=1e-5)


@pytest.mark.parametrize(("units", "density", "links"), [(100, 0.1, 10), (30, 0, 1), (1, 1, 1)])
def test_weights_have_the_asked_radius_and_density(units, density, links):
    W = Reservoir(units, spectral_radius=1.1, density=density).build(3).recurrent_weights_
    assert np.abs(np.linalg.eigvals(W)).max() == pytest.approx(1.1, rel=1e-4)
    assert_array_equal(np.count_nonzero(W, axis=1), links)


@pytest.mark.parametrize("block", [1, 7])
def test_a_loaded_reservoir_runs_the_same_in_blocks_whatever_its_seed(series, block, tmp_path):
    X, reservoir = np.asfortranarray(series[0]), Reservoir().build(2)
    store.save(reservoir, tmp_path / "reservoir")
    loaded, states = store.load(tmp_path / "reservoir", Reservoir), [np.zeros((1, 100))]
    loaded.random_state = 1
    for first in range(0, len(X), block):
        states.append(loaded.run(X[first : first + block], states[-1][-1]))
    assert_allclose(np.vstack(states)[1:], reservoir.run(X), atol=1e-12)
    assert loaded.run(X[:0]).shape == (0, 100)


def test_a_wild_reading_is_forgotten(series):
    reservoir, X = Reservoir().build(2), series[0].copy()
    calm = reservoir.run(X)
    X[100, 0] = 1e300
    assert_allclose(reservoir.run(X)[200:], calm[200:], atol=1e-6)


def test_readout_and_its_validation_curve_match_scikit_learn(series):
    X, y = Reservoir(30).build(2).run(series[0]) + 100, series[1] + 50
    model = ReadoutModel().fit(X, y)
    assert_allclose(model.predict(X), Ridge(model.penalty_).fit(X, y).predict(X), atol=1e-8)
    errors = [cross_val_predict(Ridge(k), X, y, cv=5) - y for k in model.penalties_]
    assert_allclose(model.validation_curve_, np.mean(np.square(errors), axis=1), rtol=1e-6)


def test_default_network_recalls_a_product_of_earlier_inputs_in_any_units(series):
    X, y = series
    scaled = X * [1e-9, 1e6] + [0, 1e7]
    plain, network = (EchoStateNetwork().fit(rows[:1000], y[:1000]) for rows in (X, scaled))
    assert network.score(scaled[1000:], y[1000:]) > 0.8
    assert_allclose(network.predict(scaled[1000:]), plain.predict(X[1000:]), atol=1e-6)


@pytest.mark.parametrize("penalty", [None, 0])
@pytest.mark.parametrize("rows", [1, 4, 40])
def test_degenerate_input_ends_in_a_fit(rows, penalty):
    X = np.random.default_rng(0).normal(size=(rows, 60))
    X[:, 1], X[:, 2] = X[:, 0], 14.62
    later = X + 0.01 * (np.arange(60) == 2)
    network = EchoStateNetwork(penalty=penalty).fit(X, X[:, 0])
    assert np.isfinite(network.predict(X)).all()
    assert_array_equal(network.predict(later), network.predict(X))
    assert_allclose(network.fit(X, np.full(rows, 0.45)).predict(later), 0.45)
    assert_allclose(network.fit(X * 0, np.full(rows, 0.45)).predict(later), 0.45)


@pytest.mark.parametrize(
    "setting",
    [{"units": 0}, {"units": 10**5}, {"leak": 0}, {"density": 2}, {"washout": -1}, {"penalty": -1}],
    ids=str,
)
def test_a_bad_setting_is_named(series, setting):
    with pytest.raises(SublanceError, match=next(iter(setting))):
        EchoStateNetwork(**setting).fit(*series)
