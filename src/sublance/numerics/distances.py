"""Distances between the rows of two matrices."""

import numpy as np

from sublance.arrays import Floats


def squared_distances(A: Floats, B: Floats) -> Floats:
    """|a - b|² for each pair of rows: (len(A), len(B)). Centre both first, or digits are lost."""
    # With the norms as two more columns, one matrix product gives the whole sum.
    left, right = np.ones((len(A), A.shape[1] + 2)), np.ones((len(B), B.shape[1] + 2))
    left[:, 2:], left[:, 0] = -2 * A, np.einsum("ij,ij->i", A, A)
    right[:, 2:], right[:, 1] = B, np.einsum("ij,ij->i", B, B)
    squares = left @ right.T
    return np.abs(squares, out=squares)
