"""Kernel matrices a tile at a time, so that the work stays in the processor's cache."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from sublance.base.arrays import Floats
from sublance.numerics.distances import squared_distances
from sublance.numerics.rows import slabs
from sublance.numerics.side_by_side import side_by_side

Similarity = Callable[[Floats, Floats], Floats]

LEAST_EXPONENT = -40.0
"""Smaller kernel values count for nothing, and their products are subnormal, which is slow."""
_TILE = 256
_ROWS_FOR_A_CORE = 8 * _TILE


@dataclass(frozen=True)
class Gaussian:
    """exp(-gamma |a - b|²) for each pair of rows."""

    gamma: float

    def __call__(self, A: Floats, B: Floats) -> Floats:
        origin = B[:1].sum(axis=0)  # Measured from a row, a large offset costs no digits.
        return self.of_squares(squared_distances(A - origin, B - origin))

    def of_squares(self, squares: Floats) -> Floats:
        """The kernel at these squared distances, which it overwrites."""
        squares *= -self.gamma
        return np.exp(np.maximum(squares, LEAST_EXPONENT, out=squares), out=squares)


def tiles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    """The rows and columns of each tile. A low matrix gets wider tiles, of about the same area."""
    across = _TILE * max(_TILE // max(height, 1), 1)
    return product(slabs(height, _TILE), slabs(width, across))


def kernel_sums(kernel: Similarity, A: Floats, B: Floats, weights: Floats) -> Floats:
    """kernel(A, B) @ weights, without the matrix. Many rows are shared between the cores."""
    sums = np.zeros(len(A))

    def fill(share: slice) -> None:
        own_rows, own_sums = A[share], sums[share]
        for rows, columns in tiles(len(own_rows), len(B)):
            own_sums[rows] += kernel(own_rows[rows], B[columns]) @ weights[columns]

    side_by_side(fill, slabs(len(A), _ROWS_FOR_A_CORE))
    return sums


def upper_gram(kernel: Similarity, X: Floats) -> Floats:
    """kernel(X, X) on and above the diagonal, and zero below."""
    gram = np.zeros((len(X), len(X)))
    for rows, columns in tiles(len(X), len(X)):
        if rows.start <= columns.start:
            tile = kernel(X[rows], X[columns])
            gram[rows, columns] = tile if rows.start < columns.start else np.triu(tile)
    return gram
