"""Matrices that gain rows without being copied, though several forks of a model may share them."""

import weakref
from threading import Lock
from typing import Literal, Self

import numpy as np
from scipy.linalg import lapack

from sublance.base.arrays import Floats
from sublance.numerics import unlocked
from sublance.numerics.linear import cholesky, forward

_CLAIMING_ROWS = Lock()


class GrowingRows:
    """The first `count` rows of a buffer that has room for more. The array `rows` never changes.

    Growing gives a new object on the same buffer. If the next rows already belong to a `rows` that
    is still in use, the new object gets a buffer of its own. A slice of `rows` has no such claim.

    >>> start = GrowingRows.of(np.zeros((1, 1)), capacity=3)
    >>> one, other = start.appended(np.array([[1.0]])), start.appended(np.array([[2.0]]))
    >>> start.rows.ravel(), one.rows.ravel(), other.rows.ravel()
    (array([0.]), array([0., 1.]), array([0., 2.]))
    """

    def __init__(
        self, buffer: Floats, count: int, claims: list[weakref.ref[Floats]] | None = None
    ) -> None:
        self.rows = buffer[:count]
        self._buffer = buffer
        self._claims = [] if claims is None else claims
        """Every `rows` on this buffer, the longest last. All who use the buffer share the list."""
        self._claims.append(weakref.ref(self.rows))

    @classmethod
    def of(cls, rows: Floats, capacity: int, order: Literal["C", "F"] = "C") -> Self:
        """A copy of `rows` that can grow to `capacity`."""
        buffer = np.empty((capacity, rows.shape[1]), order=order)
        buffer[: len(rows)] = rows
        return cls(buffer, len(rows))

    def appended(self, new_rows: Floats) -> Self:
        """These rows and then `new_rows`, which fill the buffer's columns from the left."""
        old, count = len(self.rows), len(self.rows) + len(new_rows)
        with _CLAIMING_ROWS:
            while (longest := self._claims[-1]()) is None:
                self._claims.pop()
            if longest is self.rows:
                longer = type(self)(self._buffer, count, self._claims)
            else:
                longer = type(self)(np.empty_like(self._buffer), count)
                longer.rows[:old] = self.rows
        longer.rows[old:, : new_rows.shape[1]] = new_rows
        return longer


class GrowingCholesky:
    """The lower factor L of a positive definite matrix A = L L', to which rows can be added.

    The factor of a leading block of A is the leading block of L, so old rows never change. L lies
    in the corner of a larger square, and is never copied out of it.
    """

    def __init__(self, lower: GrowingRows) -> None:
        self._lower = lower

    @classmethod
    def in_place(cls, square: Floats, size: int) -> Self:
        """Factorise the lower triangle of `square[:size, :size]`. The rest is room to grow in.

        `square` is a C-ordered array of float64. Raises LinAlgError unless A is positive definite.
        """
        unlocked.factorise(square[:size, :size])
        return cls(GrowingRows(square, size))

    def grown(self, new_rows: Floats) -> Self:
        """The factor once A (n, n) has gained `new_rows` (m, n + m), and the same as columns."""
        old = len(self._lower.rows)
        beside = self.forward(new_rows[:, :old])
        corner = cholesky(new_rows[:, old:] - beside @ beside.T)
        return type(self)(self._lower.appended(np.concatenate([beside, corner], axis=1)))

    def diagonal(self) -> Floats:
        """That of L: for each row, its standard deviation given the rows before it."""
        return self._lower.rows.diagonal()

    def forward(self, B: Floats) -> Floats:
        """L⁻¹b for each row b of B."""
        return self._solve(B, transposed=False)

    def backward(self, B: Floats) -> Floats:
        """L'⁻¹b for each row b of B."""
        return self._solve(B, transposed=True)

    def forward_continued(self, solved: Floats, B_new: Floats) -> Floats:
        """`forward` of [B, B_new], given what it made of B before the factor grew."""
        old, size = solved.shape[1], len(self._lower.rows)
        beside, corner = self._lower.rows[old:, :old], self._lower.rows[old:, old:size]
        return np.concatenate([solved, forward(corner, B_new - solved @ beside.T)], axis=1)

    def _solve(self, B: Floats, transposed: bool) -> Floats:
        rows = self._lower.rows
        size, capacity = rows.shape
        if len(B) > 1:
            return unlocked.solve(rows[:, :size], B, transposed)
        # For one row this is three times as fast. LAPACK reads by columns, and so sees L'.
        return lapack.dtrtrs(rows.T, B.T, trans=int(not transposed), lda=capacity)[0].T
