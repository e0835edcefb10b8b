"""Distances between the rows of two matrices."""

import numpy as np

from sublance.base.arrays import Floats


def squared_distances(A: Floats, B: Floats) -> Floats:
    """|a - b|² for each pair of rows: (len(A), len(B)). Centre both first, or digits are lost."""
    return squared_distances_to(lifted(B), A)


def lifted(B: Floats) -> Floats:
    """With the norms as two more columns, one matrix product gives the whole sum."""
    right = np.ones((len(B), B.shape[1] + 2))
    right[:, 2:], right[:, 1] = B, np.einsum("ij,ij->i", B, B)
    return right


def squared_distances_to(lifted_B: Floats, A: Floats) -> Floats:
    """`squared_distances(A, B)`, for a B that is used many times."""
    left = np.ones((len(A), A.shape[1] + 2))
    left[:, 2:], left[:, 0] = -2 * A, np.einsum("ij,ij->i", A, A)
    squares = left @ lifted_B.T
    return np.abs(squares, out=squares)
