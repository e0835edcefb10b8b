import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit

from sublance.estimators import SVR, SVRCV
from sublance.models.svr import SVRModel
from sublance.numerics import svr as solver
from sublance.numerics.gram import Gaussian
from sublance.numerics.row_cache import RowCache


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"C": 50, "gamma": 0.5},
        {"C": 0.001},
        {"epsilon": 0.0},
        {"kernel": "linear", "C": 3},
        {"kernel": "poly", "degree": 2, "coef0": 1.0},
        {"kernel": "poly"},
        {"kernel": "sigmoid", "gamma": 0.01},
    ],
    ids=str,
)
def test_svr_agrees_with_libsvm(curve, settings):
    (X, y), (new, _) = curve(400), curve(100, seed=1)
    ours, peer = (kind(tol=1e-7, **settings).fit(X, y) for kind in (SVR, svm.SVR))
    assert_allclose(ours.predict(new), peer.predict(new), atol=1e-4)
    assert_array_equal(ours.support_, peer.support_)


def test_svr_agrees_with_libsvm_on_a_plant_file(shared):
    table = np.loadtxt(shared / "data/turbine-2011.csv", delimiter=",", skiprows=1)[:1500]
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    X, y = table[:, :9], table[:, 10]
    ours, peer = (kind(C=10, tol=1e-6).fit(X, y) for kind in (SVR, svm.SVR))
    assert_allclose(ours.predict(X), peer.predict(X), atol=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_svr_is_optimal_on_repeated_rows_with_tied_targets(seed):
    random = np.random.default_rng(seed)
    rows, C = random.integers(2, 600), 10 ** random.uniform(-2, 2)
    X, y = random.integers(0, 4, (rows, 3)).astype(float), random.integers(0, 3, rows) / 2
    model = SVR(C=C, gamma=0.3, tol=1e-6).fit(X, y)
    weights, errors = np.zeros(rows), y - model.predict(X)
    weights[model.support_] = model.dual_
    bend = weights @ rbf_kernel(X, gamma=0.3) @ weights / 2
    primal = bend + C * np.maximum(abs(errors) - 0.1, 0).sum()
    dual = y @ weights - 0.1 * abs(weights).sum() - bend
    assert abs(weights).max() <= C
    assert weights.sum() == pytest.approx(0, abs=1e-9)
    assert primal == pytest.approx(dual, rel=1e-4)


def test_cached_rows_are_the_kernels_to_single_precision(curve):
    X = curve(600)[0]
    cache = RowCache(Gaussian(2.0), X + 1e5, 4 * 600 * 300)
    for rows in (np.arange(300), np.arange(600)[::-2], np.arange(280, 320)):
        found = cache.values[cache.slots(rows)]
        assert_allclose(found, rbf_kernel(X[rows], X, gamma=2.0), rtol=0, atol=3e-7)


def test_a_cache_far_smaller_than_the_kernel_matrix_gives_the_same_answers(curve, monkeypatch):
    X, y = curve(700)
    grid = {"Cs": [5, 10], "gammas": [0.5], "cv": 3, "tol": 1e-5}
    whole = SVRCV(**grid).fit(X, y)
    monkeypatch.setattr(solver, "_CACHE_BYTES", 4 * 700 * 90)
    small = SVRCV(**grid).fit(X, y)
    assert small.converged_
    assert np.count_nonzero(abs(small.dual_) < small.C_) > 90
    assert_allclose(small.cv_mse_, whole.cv_mse_, rtol=1e-4)
    assert_allclose(small.predict(X), whole.predict(X), atol=1e-3)


@pytest.mark.parametrize("cv", [4, KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(3)])
def test_the_error_surface_is_that_of_a_grid_search_over_libsvm(curve, cv):
    X, y = curve(250)
    grid = {"C": [0.1, 3.0, 30.0], "gamma": [0.03, 0.3]}
    peer = GridSearchCV(svm.SVR(), grid, cv=cv, scoring="neg_mean_squared_error").fit(X, y)
    ours = SVRCV(Cs=grid["C"][::-1], gammas=np.array(grid["gamma"]), cv=cv).fit(X, y)
    assert_allclose(ours.cv_mse_.ravel(), -peer.cv_results_["mean_test_score"], rtol=2e-3)
    assert ours.best_params_ == peer.best_params_
    assert ours.best_mse_ == pytest.approx(-peer.best_score_, rel=2e-3)


@pytest.mark.parametrize("seed", [0, 1], ids=["the same samples", "as many others"])
def test_a_fit_that_starts_from_the_search_ends_at_libsvms_answer(curve, seed):
    model, (X, y) = SVRModel(Cs=(5.0,), gamma=0.3, tol=1e-7).tune(*curve(200)), curve(200, seed)
    peer = svm.SVR(C=5, gamma=0.3, tol=1e-7).fit(X, y)
    assert_allclose(model.fit(X, y).predict(X), peer.predict(X), atol=1e-4)


def test_with_no_grid_it_does_as_well_as_a_wide_fine_one_in_any_units(curve):
    X, y = curve(300)
    wide = SVRCV(Cs=np.logspace(-1, 3, 9), gammas=np.logspace(-3, 1, 9), cv=5).fit(X, y)
    found = SVRCV(cv=5, epsilon=10.0, tol=0.1).fit(X * 1000 + 1e7, y * 100)
    assert found.best_mse_ / 100**2 < 1.15 * wide.best_mse_


def test_a_grid_of_its_own_widens_while_the_error_falls():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 1))
    model = SVRCV(cv=3, epsilon=0.01).fit(X, np.sin(15 * X[:, 0]))
    assert len(model.gammas_) > 5
    assert model.cv_mse_.shape == (len(model.Cs_), len(model.gammas_))
    assert model.best_mse_ < 0.01


def test_a_solve_that_is_cut_short_warns(curve, monkeypatch):
    monkeypatch.setattr(solver, "_MOST_STEPS", 10)
    with pytest.warns(ConvergenceWarning, match="lower C"):
        SVR(C=100).fit(*curve(300))
