import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, LeaveOneOut

from sublance.base.errors import SublanceError
from sublance.estimators import LSSVM, LSSVMCV


def test_lssvm_solves_the_bordered_system(curve):
    X, y = curve(200)
    ones = np.ones((200, 1))
    system = np.block([[0, ones.T], [ones, rbf_kernel(X, gamma=0.3) + np.eye(200) / 10]])
    model = LSSVM(C=10, gamma=0.3).fit(X, y)
    expected = np.linalg.solve(system, np.append(0, y))
    assert_allclose(np.append(model.intercept_, model.dual_), expected, atol=1e-9)
    assert_allclose(y - model.predict(X), model.dual_ / 10, atol=1e-9)


@pytest.mark.parametrize("max_support", [3000, 20])
def test_a_linear_lssvm_is_ridge_regression(curve, max_support):
    X, y = curve(200)
    model = LSSVM(C=0.5, kernel="linear", max_support=max_support).fit(X + 3, y)
    assert_allclose(model.predict(X), Ridge(alpha=2).fit(X + 3, y).predict(X), atol=1e-9)


@pytest.mark.parametrize("cv", [None, 4])
def test_the_error_surface_is_that_of_refitting_for_each_fold(curve, cv):
    X, y = curve(42)
    grid = {"C": [1.0, 100.0, 1e4], "gamma": [0.02, 0.5]}
    refits = GridSearchCV(LSSVM(), grid, cv=cv or LeaveOneOut(), scoring="neg_mean_squared_error")
    expected = -refits.fit(X, y + 500).cv_results_["mean_test_score"].reshape(3, 2)
    model = LSSVMCV(Cs=grid["C"], gammas=grid["gamma"], cv=cv).fit(X, y + 500)
    assert_allclose(model.cv_mse_, expected, rtol=1e-4)
    assert_allclose(model.cv_mse_[-1], expected[-1], rtol=1e-8)
    assert model.best_params_ == refits.best_params_


def test_single_precision_keeps_three_digits_at_its_limit(curve):
    model = LSSVMCV(Cs=[99.999, 100.001], gammas=[0.003, 0.05, 1.0]).fit(*curve(1200))
    assert_allclose(model.cv_mse_[0], model.cv_mse_[1], rtol=1e-3)


def test_past_its_size_it_still_learns_from_every_sample(curve):
    (X, y), (new, truth) = curve(2500), curve(1000, seed=1)
    models = [
        LSSVM(max_support=400).fit(X, y),
        LSSVM().fit(X, y),
        LSSVM().fit(X[:400], y[:400]),
    ]
    fixed, exact, few = (np.std(model.predict(new) - truth) for model in models)
    assert len(models[0].support_vectors_) <= 400
    assert fixed < 1.05 * exact < 0.9 * few


def test_a_kernel_with_no_solution_is_a_clear_error(curve):
    with pytest.raises(SublanceError, match="no solution with the sigmoid kernel"):
        LSSVM(kernel="sigmoid", gamma=2.0, C=100).fit(*curve(100))
