"""The fixed-size LS-SVM: it fits every sample, with a kernel term for only some of them."""

import numpy as np
from scipy.linalg import lapack

from sublance.base.arrays import Floats
from sublance.numerics.gram import Similarity
from sublance.numerics.linear import backward, cholesky, forward
from sublance.numerics.rows import slabs
from sublance.numerics.side_by_side import side_by_side

_ROWS_AT_ONCE = 2048


def fixed_size_lssvm(
    kernel: Similarity, X: Floats, y: Floats, C: float, candidates: Floats
) -> tuple[Floats, Floats, float]:
    """The landmarks kept from `candidates`, their weights, and the intercept.

    With L L' the landmarks' kernel matrix, this is ridge regression on the features L⁻¹k(x).
    """
    gram = kernel(candidates, candidates)
    # Pivoting drops the candidates that the others already span, up to rounding, or so nearly
    # that the remainder over all the samples is small beside the ridge.
    floor = max(1e-9 * gram.diagonal().max(), 0.1 / (C * len(y)))
    factor, order, rank, _ = lapack.dpstrf(gram.T, tol=floor, lower=True, overwrite_a=True)
    landmarks, factor = candidates[order[:rank] - 1], np.asfortranarray(factor[:rank, :rank])
    if not rank:
        return landmarks, np.empty(0), float(y.mean())

    def moments_of(parts: list[slice]) -> Floats:
        """Those of the features, then a column of ones, then the centred target."""
        total = np.zeros((rank + 2, rank + 2))
        for rows in parts:
            features = forward(factor, kernel(X[rows], landmarks))
            table = np.column_stack([features, np.ones(len(features)), y[rows] - y.mean()])
            total += table.T @ table
        return total

    # The cut is the same on any number of cores, and so is the rounding.
    parts = slabs(len(y), _ROWS_AT_ONCE)
    both = np.add(*side_by_side(moments_of, [parts[::2], parts[1::2]]))
    moments, sums, targets = both[:rank, :rank], both[rank, :rank], both[rank + 1, :rank]
    moments -= np.outer(sums, sums / len(y))
    moments[np.diag_indices(rank)] += 1 / C
    root = cholesky(moments)
    weights = backward(root, forward(root, targets))
    return landmarks, backward(factor, weights), float(y.mean() - sums @ weights / len(y))
