"""Distances and inner products between the rows of two matrices."""

import numpy as np

from sublance.base.arrays import Floats

_FEWEST_ROWS_FOR_GEMM = 4
_NEGLIGIBLE = 60.0
"""exp(-60) is far below rounding, and stopping there keeps exp off its slow path."""
_MOST_EXPONENT = 330.0
"""The product of two such exponentials is still an ordinary float."""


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


def decays(a: Floats, b: Floats, rate: float, size: float = 1.0) -> Floats:
    """size exp(-rate |s - t|) for each time s of `a` and t of `b`: (len(a), len(b)).

    >>> decays(np.array([0.0, 1.0]), np.array([1.0, 3.0]), rate=np.log(2), size=8.0)
    array([[4., 1.],
           [8., 2.]])
    """
    origin = a[0] if len(a) else 0.0
    own, other = rate * (a - origin), rate * (b - origin)
    if np.abs(own).max(initial=0) > _MOST_EXPONENT - _NEGLIGIBLE:
        return size * np.exp(-np.minimum(np.abs(own[:, None] - other), _NEGLIGIBLE))
    # It is the lesser of two ratios, which takes an exponential for each time and not each pair.
    own, other = np.exp(own)[:, None], np.exp(other.clip(-_MOST_EXPONENT, _MOST_EXPONENT))
    falling = (size * own) * (1 / other)
    return np.minimum(falling, (size / own) * other, out=falling)
