from functools import partial
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import BayesianRidge

from sublance.numerics import perceptron
from sublance.numerics.levenberg import Point, evidence_penalty, levenberg_marquardt
from sublance.numerics.population import genetic_search, swarm_search


@pytest.fixture
def case():
    """More samples than one slab of the Jacobian holds."""
    random = np.random.default_rng(0)
    X, y = random.uniform(-1, 1, (700, 3)), random.normal(size=700)
    return X, y, random.normal(size=perceptron.weight_count(3, 5))


def by_hand(weights, X):
    inner = weights[:20].reshape(5, 4)
    return np.tanh(X @ inner[:, :3].T + inner[:, 3]) @ weights[20:25] + weights[25]


def linear(A, b, weights):
    errors = A @ weights - b
    return Point(errors, lambda _: (A.T @ A, A.T @ errors))


@pytest.mark.parametrize(("damping", "atol"), [(0.0, 1e-6), (1.0, 2e-3)], ids=["double", "single"])
def test_normal_equations_match_a_finite_difference_jacobian(case, damping, atol):
    X, y, weights = case
    steps = 1e-5 * np.eye(len(weights))
    J = np.array([by_hand(weights + h, X) - by_hand(weights - h, X) for h in steps]) / 2e-5
    point = perceptron.least_squares(perceptron.as_columns(X), y, weights)
    curvature, gradient = point.normal_equations(damping)
    assert_allclose(point.errors, by_hand(weights, X) - y, atol=1e-12)
    assert_allclose(curvature, J @ J.T, atol=atol)
    assert_allclose(gradient, J @ point.errors, atol=1e-6)


def test_a_draw_of_samples_gives_nearly_the_curvature_and_exactly_the_gradient(case):
    X, y, weights = case
    problem = partial(
        perceptron.least_squares, perceptron.as_columns(np.tile(X, (12, 1))), np.tile(y, 12)
    )
    whole, gradient = problem(weights).normal_equations(1.0)
    rows = np.random.default_rng(0).choice(12 * len(y), 4000, replace=False)
    drawn, same = problem(weights, iter([rows])).normal_equations(1.0)
    assert 1e-4 < np.linalg.norm(drawn - whole) / np.linalg.norm(whole) < 0.05
    assert_allclose(same, gradient)


@pytest.mark.parametrize(("samples", "last"), [(100_000, 4000), (1000, None)])
def test_draws_grow_to_their_limit_or_to_all_the_samples(samples, last):
    draws = perceptron.growing_draws(samples, 100, np.random.default_rng(0))
    sizes = [None if rows is None else len(set(rows)) for rows in islice(draws, 50)]
    assert (sizes[0], sizes[1], sizes[-1]) == (300, 324, last)


def test_a_population_scores_as_its_members_do_one_by_one(case):
    X, y, weights = case
    members = np.random.default_rng(1).normal(size=(41, len(weights)))
    singles = (part.astype(np.float32) for part in (perceptron.as_columns(X), y, members))
    expected = [np.mean((by_hand(member, X) - y) ** 2) for member in members]
    assert_allclose(perceptron.population_errors(*singles), expected, rtol=1e-5)


def test_nguyen_widrow_rows_have_the_published_length_and_even_biases():
    rows = perceptron.nguyen_widrow(2, 9, np.random.default_rng(0))[0, :27].reshape(9, 3)
    assert_allclose(np.linalg.norm(rows[:, :2], axis=1), 2.1)
    assert_allclose(rows[:, 2], np.linspace(-2.1, 2.1, 9), atol=1e-12)


def test_damping_starts_at_a_thousandth_and_falls_tenfold_after_a_good_step():
    problem = partial(linear, np.array([[0.1]]), np.zeros(1))
    descent = levenberg_marquardt(problem, np.ones(1), epochs=2)
    assert_allclose(descent.weights, 1e-3 / (0.01 + 1e-3) * 1e-4 / (0.01 + 1e-4))
    assert descent.reason == "epochs"


def test_with_a_penalty_damping_starts_at_one_and_falls_threefold_after_a_perfect_step():
    problem = partial(linear, np.ones((1, 1)), np.zeros(1))
    descent = levenberg_marquardt(problem, np.ones(1), epochs=2, penalty=1.0)
    assert_allclose(descent.weights, 1 / (2 + 1) * (1 / 3) / (2 + 1 / 3))


def test_the_evidence_rule_asks_for_twice_the_penalty_of_bayesian_ridge(case):
    X, noise, _ = case
    y = X @ [0.3, -0.2, 0.1] + noise
    peer = BayesianRidge(fit_intercept=False, tol=1e-12).fit(X, y)
    penalty = peer.lambda_ / peer.alpha_
    ours = evidence_penalty(X.T @ X, X @ peer.coef_ - y, peer.coef_, penalty)
    assert ours == pytest.approx(2 * penalty, rel=1e-4)


def test_a_penalised_linear_problem_ends_at_the_ridge_solution(case):
    X, y, _ = case
    descent = levenberg_marquardt(partial(linear, X, y), np.ones(3), penalty=50.0)
    assert_allclose(descent.weights, np.linalg.solve(X.T @ X + 50 * np.eye(3), X.T @ y), atol=1e-6)
    assert descent.reason == "gradient"


def test_a_problem_with_no_way_down_ends_at_the_largest_damping():
    point = Point(np.ones(1), lambda _: (-np.ones((1, 1)), np.ones(1)))
    descent = levenberg_marquardt(lambda _: point, np.zeros(1))
    assert (descent.reason, descent.epoch) == ("damping", 0)


@pytest.mark.parametrize("search", [genetic_search, swarm_search])
def test_search_finds_the_bottom_of_a_bowl_and_never_loses_its_best(search):
    random = np.random.default_rng(0)
    members = random.uniform(-1, 1, (30, 6)).astype(np.float32)
    best, curve = search(lambda rows: np.sum((rows - 0.4) ** 2, axis=1), members, 100, random)
    assert_allclose(best, 0.4, atol=0.01)
    assert len(curve) == 101
    assert np.all(np.diff(curve) <= 0)


def test_no_particle_moves_faster_than_the_clamp():
    random, places = np.random.default_rng(0), []

    def score(rows):
        places.append(rows.copy())
        return np.sum(rows**2, axis=1)

    swarm_search(score, random.uniform(-5, 5, (10, 3)).astype(np.float32), 20, random)
    assert np.abs(np.diff(places, axis=0)).max() == pytest.approx(0.1, abs=1e-5)
