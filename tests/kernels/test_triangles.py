"""The direct calls to LAPACK, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sublance.numerics import unlocked


def positive_definite(size):
    root = np.random.default_rng(0).normal(size=(size, 2 * size))
    return root @ root.T / size


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("size", [1, 30])
def test_a_corner_is_factorised_and_solved_in_place_in_either_order(size, order):
    A, square = positive_definite(size), np.full((40, 40), 7.0, order=order)
    corner, L = square[:size, :size], np.linalg.cholesky(A)
    corner[:] = A
    unlocked.factorise(corner)
    assert_allclose(np.tril(corner), L, atol=1e-12)
    assert_array_equal(square[size:], 7)
    assert_allclose(unlocked.solve(corner, A[:3], False), np.linalg.solve(L, A[:3].T).T, atol=1e-9)
    assert_allclose(unlocked.solve(corner, A[:3], True), np.linalg.solve(L.T, A[:3].T).T, atol=1e-9)
    assert unlocked.solve(corner, A[:0], False).shape == (0, size)


@pytest.mark.parametrize(("precision", "atol"), [(np.float32, 1e-5), (np.float64, 1e-12)])
def test_a_triangle_is_inverted_by_halves(precision, atol):
    L = np.linalg.cholesky(positive_definite(301))
    inverse = np.array(L, precision, order="F")
    unlocked.invert(inverse)
    assert_allclose(inverse, np.linalg.inv(L), atol=atol)


def test_a_matrix_that_lapack_would_misread_is_refused():
    with pytest.raises(ValueError, match="contiguous"):
        unlocked.factorise(np.eye(8)[::2, ::2])
