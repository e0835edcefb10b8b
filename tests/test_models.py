"""The default blend's parts, against direct solutions."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.stats import multivariate_normal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge

from sublance.base import store
from sublance.engine.sensor.lag_buffer import LagBuffer
from sublance.models.asinh_target import AsinhTarget
from sublance.models.base import Model
from sublance.models.drifting_linear import DriftingLinear
from sublance.models.kernel import StandardKernel
from sublance.models.lssvm import WindowedLSSVM
from sublance.models.matern import MaternKernel, MaternLSSVM
from sublance.models.ridge import RecursiveRidge
from sublance.models.trees import BoostedTrees
from sublance.numerics.distances import decays
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.simplex import simplex_minimum
from sublance.training.verdict import figures, gain


@pytest.fixture(autouse=True)
def _quick():
    with one_blas_thread():
        yield


def curve(n, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    return X, np.sin(X[:, 0]) + X[:, 1] + 0.1 * random.normal(size=n)


def direct_lssvm(kernel, C, X, y, at):
    system = np.ones((len(y) + 1, len(y) + 1))
    system[0, 0], system[1:, 1:] = 0, kernel(X, X) + np.eye(len(y)) / C
    solution = np.linalg.solve(system, np.append(0, y))
    return kernel(at, X) @ solution[1:] + solution[0]


def test_each_ridge_estimate_is_the_fit_to_the_samples_then_known():
    X, y = curve(160)
    model = RecursiveRidge(penalty=3.0).fit(X[:20], y[:20])
    known = np.maximum(np.arange(140) - 2, 0)
    ours = model.replay(X[20:], y[20:], X[20:], known)
    fits = [Ridge(3.0).fit(X[: 20 + k], y[: 20 + k]) for k in known]
    assert_allclose(
        ours, [f.predict(x[None])[0] for f, x in zip(fits, X[20:], strict=True)], atol=1e-6
    )


def test_each_lssvm_estimate_is_the_fit_to_the_samples_then_known():
    X, y = curve(90)
    kernel = MaternKernel(np.ones(3), 0.1)
    model = WindowedLSSVM(kernel, 20.0, window=500, period=16).fit(X[:20], y[:20])
    ours = model.replay(X[20:], y[20:], X[20:], np.arange(70))
    direct = [direct_lssvm(kernel, 20.0, X[:k], y[:k], X[k : k + 1])[0] for k in range(20, 90)]
    assert_allclose(ours, direct, atol=1e-9)


@pytest.mark.parametrize("updates", [12_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_recursive_solutions_match_direct_ones_after_many_updates(updates):
    X, y = curve(updates + 40)
    # An input that stops moving is what winds up ordinary recursive least squares.
    X[updates // 2 :, 2] = 1.0
    none = X[:0], np.empty(0, np.int64)
    ridge = RecursiveRidge(0.99, penalty=1.0).fit(X[:8], y[:8])
    ridge.replay(X[8:], y[8:], *none)
    fading = 0.99 ** len(ridge.recent_y_)  # the penalty fades with the rest between fresh solves
    direct = Ridge(fading).fit(X[-5000:], y[-5000:], 0.99 ** np.arange(5000)[::-1])
    assert_allclose(ridge.predict(X[-50:]), direct.predict(X[-50:]), atol=1e-6)

    kernel = MaternKernel(np.ones(3), 0.1)
    lssvm = WindowedLSSVM(kernel, 20.0, window=100, period=64).fit(X[:8], y[:8])
    lssvm.replay(X[8:], y[8:], *none)
    kept = len(lssvm.y_)
    assert 100 <= kept < 164
    assert_allclose(
        lssvm.predict(X[:50]), direct_lssvm(kernel, 20.0, X[-kept:], y[-kept:], X[:50]), atol=1e-9
    )


def recursive_models():
    drifting_kernel = MaternKernel(np.array([0.5, 1.0, 2.0]), 0.1, drift=0.3, rate=2.0)
    return [
        RecursiveRidge(0.98, penalty=1.0),
        WindowedLSSVM(drifting_kernel, 20.0, window=40, period=32),
        WindowedLSSVM(StandardKernel("poly", coef0=1.0), 2.0, window=40, period=32),
    ]


def one_by_one(model, X, y):
    """Each row's estimate just after its own sample is learned."""
    return [model.replay(X[[i]], y[[i]], X[[i]], np.ones(1, int))[0] for i in range(len(y))]


@pytest.mark.parametrize("model", recursive_models())
def test_forks_that_learn_different_samples_in_turn_do_not_disturb_each_other(model):
    model.fit(*curve(30))
    one_by_one(model, *curve(5, seed=1))
    streams = [curve(60, seed) for seed in (2, 3, 4)]
    saved = store.dumps(model)
    expected = [
        store.loads(saved, "a copy", Model).replay(X, y, X, np.arange(60) + 1) for X, y in streams
    ]
    forks = [model, store.fork(model), store.fork(model, caches=False)]
    for row in range(60):
        for fork, (X, y), alone in zip(forks, streams, expected, strict=True):
            assert_allclose(one_by_one(fork, X[[row]], y[[row]]), alone[row], atol=1e-9)


@pytest.mark.parametrize("model", recursive_models())
def test_what_a_dropped_fork_learned_leaves_no_trace_and_its_snapshot_stays_whole(model):
    model.fit(*curve(30))
    one_by_one(model, *curve(5, seed=1))
    untouched = pickle.loads(pickle.dumps(model))
    trial = store.fork(model)
    one_by_one(trial, *curve(9, seed=2))
    snapshot, saved = store.fork(trial, caches=False), store.dumps(trial)
    del trial
    later = curve(20, seed=3)
    assert_allclose(one_by_one(model, *later), one_by_one(untouched, *later), atol=1e-9)
    assert store.dumps(snapshot) == saved


def test_the_drift_is_an_exponential_kernel_on_the_clock_and_sums_follow_the_kernel():
    (X, y), relevance = curve(30), np.array([0.5, 1.0, 2.0])
    X[:, -1] += 1e4  # The clock of an old sensor is far from zero.
    tags, clock = X[:, :-1], X[:, -1:]
    theirs = Matern(np.sqrt(3) / relevance, nu=1.5)(X) + 0.3 * tags @ tags.T
    theirs += 0.2 * Matern(1 / 4, nu=0.5)(clock)
    kernel = MaternKernel(relevance, 0.3, drift=0.2, rate=4.0)
    assert_allclose(kernel(X, X), theirs, atol=1e-9)
    expansion = kernel.expansion(y, kernel.prepare(X, X[0]), X[0])
    for rows in (1, 2, 30):
        assert_allclose(expansion(X[:rows]), theirs[:rows] @ y, atol=1e-9)


def test_the_matern_kernel_is_scikit_learns():
    X, relevance = curve(30)[0], np.array([0.5, 1.0, 2.0])
    theirs = Matern(np.sqrt(3) / relevance, nu=1.5)(X) + 0.3 * X @ X.T
    assert_allclose(MaternKernel(relevance, 0.3)(X, X), theirs, atol=1e-10)


def drifting_linear(**settings):
    """For three features, of which the second is curved and the last is the clock."""
    numbers = {"kinds": np.arange(2), "tags": np.arange(2), "curved": np.array([1])}
    return DriftingLinear(shares=np.array([0.2, 0.03]), **numbers, **settings)


@pytest.mark.parametrize("model", [MaternLSSVM(), MaternLSSVM(clocked=True), drifting_linear()])
def test_the_evidence_is_that_of_the_kernel_and_its_gradient_matches_finite_differences(model):
    X, y = curve(40)
    start = model._search(3).start
    logs = start + np.random.default_rng(1).normal(0, 0.5, len(start))
    for part in (lambda at: model._loss(at, X, y), lambda at: model._prior(at, 3)):
        steps = 1e-3 * np.eye(len(logs))
        numeric = [(part(logs + step)[0] - part(logs - step)[0]) / 2e-3 for step in steps]
        assert_allclose(part(logs)[1], numeric, atol=5e-3)

    model._adopt(np.exp(logs), np.zeros(3))
    K = model.kernel(X, X) + np.eye(40) / model.C
    if isinstance(model, DriftingLinear):
        K += 3  # the variance of the mean
    variance = y @ np.linalg.solve(K, y) / 40
    theirs = -multivariate_normal(cov=variance * K).logpdf(y) - 20 * np.log(2 * np.pi * np.e)
    assert model._loss(logs, X, y)[0] == pytest.approx(theirs, abs=1e-4)


@given(st.floats(0.01, 1e4), st.floats(0.1, 1e3))
def test_decays_are_exponentials_of_the_time_apart(rate, span):
    a, b = np.linspace(0, span, 7), np.linspace(-3 * span, 2 * span, 11)
    assert_allclose(decays(a, b, rate, 2.0), 2 * np.exp(-rate * np.abs(a[:, None] - b)), atol=1e-12)


@pytest.mark.parametrize("make", [MaternLSSVM, drifting_linear])
def test_a_model_that_tunes_itself_does_so_wherever_the_stream_is_cut(make):
    X, y = curve(400)
    X[:, -1] = np.arange(400) / 200
    whole, single = (
        make(window=80, recent=40, period=32, block=50).fit(X[:30], y[:30]) for _ in "ab"
    )
    first = whole.logs_
    together = whole.replay(X[30:], y[30:], X[30:], np.arange(370) + 1)
    assert_allclose(one_by_one(single, X[30:], y[30:]), together, atol=1e-8)
    assert not np.array_equal(whole.logs_, first)
    assert len(whole.y_) <= 80 + 32


def test_a_product_that_was_rolled_long_ago_is_remembered():
    X, y = curve(1500)
    X[200:230, 0] += 8
    y[200:230] = 5.0
    model = MaternLSSVM(window=200, recent=80, period=100, turnover=1).fit(X[:300], y[:300])
    model.replay(X[300:], y[300:], X[:0], np.empty(0, np.int64))
    assert np.abs(model.predict(X[200:230]) - 5).mean() < 0.3


@given(st.integers(0, 10_000), st.integers(1, 20))
def test_blend_weights_match_non_negative_least_squares(seed, size):
    random = np.random.default_rng(seed)
    errors = random.normal(size=(40, 1)) * random.uniform(0.5, 2, size) + 0.3 * random.normal(
        size=(40, size)
    )
    theirs = nnls(np.vstack([errors, np.ones(size)]), np.append(np.zeros(40), 1))[0]
    ours = simplex_minimum(errors.T @ errors, random.random(size) < 0.5)
    assert_allclose(ours, theirs / theirs.sum(), atol=1e-7)


entries = st.tuples(st.sampled_from([0.0, 1.0, 5.0, np.nan]), st.integers(0, 2), st.booleans())


@given(st.lists(entries, min_size=1, max_size=25), st.integers(1, 9))
def test_a_lag_buffer_matches_a_plain_loop_however_the_stream_is_cut(stream, size):
    expected, pasts = [], {}
    for value, group, restart in stream:
        past = pasts.get(group, [])
        value = (past[-1] if past else -1.0) if np.isnan(value) else value
        past = pasts[group] = [value] if restart else [*past, value]
        mean = past[0]
        for later in past:
            mean += 0.5 * (later - mean)
        run = next((k for k, old in enumerate(past[::-1]) if old != value), len(past)) - 1
        expected.append([value, past[max(len(past) - 3, 0)], mean, run])

    first = np.zeros(1, np.int64)
    memory, ours = (
        LagBuffer(np.array([-1.0]), np.array([0, 2]), np.array([0, 0]), first, (1.0,)),
        [],
    )
    for start in range(0, len(stream), size):
        values, group, restart = map(np.array, zip(*stream[start : start + size], strict=True))
        ours.append(
            np.hstack(
                memory.advance(values[:, None], group, restart, group, np.arange(len(group)) + 1)
            )
        )
    assert_allclose(np.vstack(ours), expected, atol=1e-12)


def test_figures_by_hand():
    found = figures(np.array([0.0, 2.0, 4.0, np.nan]), np.array([1.0, 1.0, 4.0, 9.0]))
    by_hand = {
        "n": 3,
        "rmse": (2 / 3) ** 0.5,
        "mae": 2 / 3,
        "mre": 0.25,
        "r": 0.75**0.5,
        "r2": 0.75,
    }
    assert found == pytest.approx(by_hand)


def test_the_interval_of_the_gain_allows_for_autocorrelation():
    random, wins = np.random.default_rng(0), 0
    for _ in range(300):  # two equally good rivals, whose errors overlap as under a delay of 8
        ours, theirs = (np.convolve(random.normal(size=207), np.ones(8), "valid") for _ in "ab")
        wins += gain(ours, theirs, overlap=8).low > 0
    assert 1 <= wins <= 15


def test_boosted_trees_are_within_a_tenth_of_scikit_learns():
    X, y = curve(1500)
    y += X[:, 2] > 0.5
    models = BoostedTrees(), HistGradientBoostingRegressor(random_state=0)
    ours, theirs = (np.std(m.fit(X[:1000], y[:1000]).predict(X[1000:]) - y[1000:]) for m in models)
    assert ours < 1.1 * theirs


def test_an_asinh_target_is_a_fit_to_the_transformed_target_and_leaves_a_plain_one():
    X, plain = curve(400)

    def fitted(y):
        model = AsinhTarget(RecursiveRidge(penalty=1.0), np.empty(0, np.int64))
        return model.tune(X, y).fit(X, y)

    ours = fitted(spiky := np.exp(plain))
    bent = Ridge(1.0).fit(X, np.arcsinh((spiky - ours.origin_) / ours.width_)).predict(X)
    assert_allclose(ours.predict(X), ours.origin_ + ours.width_ * np.sinh(bent), atol=1e-6)
    assert_allclose(fitted(plain).predict(X), Ridge(1.0).fit(X, plain).predict(X), atol=1e-6)
