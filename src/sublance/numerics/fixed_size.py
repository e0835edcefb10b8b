"""The fixed-size LS-SVM: it fits every sample, with a kernel term for only some of them."""

import numpy as np
from scipy.linalg import lapack

from sublance.base.arrays import Floats
from sublance.numerics.gram import Similarity
from sublance.numerics.linear import backward, cholesky, forward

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
    moments, sums, targets = np.zeros((rank, rank)), np.zeros(rank), np.zeros(rank)
    for start in range(0, len(y), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        features = forward(factor, kernel(X[rows], landmarks))
        moments += features.T @ features
        sums += features.sum(axis=0)
        targets += (y[rows] - y.mean()) @ features
    moments -= np.outer(sums, sums / len(y))
    moments[np.diag_indices(rank)] += 1 / C
    root = cholesky(moments)
    weights = backward(root, forward(root, targets))
    return landmarks, backward(factor, weights), float(y.mean() - sums @ weights / len(y))
