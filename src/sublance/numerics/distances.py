"""Distances and inner products between the rows of two matrices."""

import numpy as np

from sublance.base.arrays import Floats

_FEWEST_ROWS_FOR_GEMM = 4


def inner_products(A: Floats, B: Floats) -> Floats:
    """a·b for each pair of rows: (len(A), len(B))."""
    if 1 < len(A) < _FEWEST_ROWS_FOR_GEMM:
        # A product of matrices first repacks B, which costs as much as three passes over it.
        return (A[:, None] @ B.T)[:, 0]
    return A @ B.T


def squared_distances(A: Floats, B: Floats) -> Floats:
    """|a - b|² for each pair of rows: (len(A), len(B)). Centre both first, or digits are lost."""
    return squared_distances_to(with_norms(B), A)


def with_norms(B: Floats) -> Floats:
    """Each row b as (1, |b|², b), so that one product gives |a|² + |b|² - 2 a·b."""
    right = np.empty((len(B), B.shape[1] + 2))
    right[:, 0] = 1
    right[:, 1] = np.vecdot(B, B)
    right[:, 2:] = B
    return right


def squared_distances_to(B_with_norms: Floats, A: Floats) -> Floats:
    """`squared_distances(A, B)`, for a B that is used many times."""
    left = np.empty((len(A), A.shape[1] + 2))
    left[:, 0] = np.vecdot(A, A)
    left[:, 1] = 1.0
    left[:, 2:] = -2.0 * A
    squares = inner_products(left, B_with_norms)
    return np.abs(squares, out=squares)  # Rounding can take a distance of zero below zero.
