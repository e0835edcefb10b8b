"""Matrices that gain rows without being copied, though several forks of a model may share them."""

import weakref
from threading import Lock
from typing import Literal, Self

import numpy as np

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
    in the corner of a larger square, which SciPy's wrappers would copy for every solve. So BLAS is
    called directly. It reads by columns, and thus sees the upper triangle L'.
    """

    def __init__(self, lower: GrowingRows) -> None:
        self._lower = lower

    @classmethod
    def in_place(cls, square: Floats, size: int) -> Self:
        """Factorise the lower triangle of `square[:size, :size]`. The rest is room to grow in.

        `square` is a C-ordered array of float64. Raises LinAlgError unless A is positive definite.
        """
        lower, status = GrowingRows(square, size), np.zeros(1, np.intc)
        unlocked.call("dpotrf", b"U", len(lower.rows), square, len(square), status)
        if status[0]:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        return cls(lower)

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
        return self._solve(B, transpose=b"T")

    def backward(self, B: Floats) -> Floats:
        """L'⁻¹b for each row b of B."""
        return self._solve(B, transpose=b"N")

    def forward_continued(self, solved: Floats, B_new: Floats) -> Floats:
        """`forward` of [B, B_new], given what it made of B before the factor grew."""
        old, size = solved.shape[1], len(self._lower.rows)
        beside, corner = self._lower.rows[old:, :old], self._lower.rows[old:, old:size]
        return np.concatenate([solved, forward(corner, B_new - solved @ beside.T)], axis=1)

    def _solve(self, B: Floats, transpose: bytes) -> Floats:
        L = self._lower.rows
        size, stride = L.shape
        X = np.empty((len(B), size))
        X[:] = B  # BLAS checks no shapes, so this does.
        if len(X) == 1:  # The routine for matrices takes three times as long over one row.
            unlocked.call("dtrsv", b"U", transpose, b"N", size, L, stride, X, 1)
        else:
            options = b"L", b"U", transpose, b"N"
            unlocked.call("dtrsm", *options, size, len(X), 1.0, L, stride, X, size)
        return X
