"""An LS-SVM's cross-validation errors, with no refits."""

from typing import Any

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.numerics import unlocked

_SINGLE_UP_TO = 100.0


def held_out_mse(upper_gram: Floats, y: Floats, C: float, folds: list[Ints] | None) -> float:
    """The mean over folds of the squared error when each is left out. None leaves out each row.

    With Q the inverse of K + I/C less the intercept's share, the dual weights are a = Qy, and the
    errors of a fold f that is left out solve Q[f, f] e = a[f]. Infinite if there is no inverse.
    The identity is that of An, Liu and Venkatesh (2007).
    """
    # While the ridge stands well clear of rounding, single precision keeps three digits of the
    # answer at twice the speed.
    single = C * upper_gram.diagonal().max() <= _SINGLE_UP_TO
    root: Any = upper_gram.astype(np.float32 if single else np.float64)
    root[np.diag_indices(len(y))] += 1 / C
    # In place, the matrix becomes the upper triangle R with R R' = (K + I/C)⁻¹.
    try:
        unlocked.factorise(root.T)
    except np.linalg.LinAlgError:
        return np.inf
    unlocked.invert(root.T)
    ones = np.ones(len(y), root.dtype) @ root
    ones /= np.linalg.norm(ones)
    targets = (y - y.mean()).astype(root.dtype) @ root
    dual = root @ (targets - ones * (ones @ targets))
    share = root @ ones  # Q = R R' - share share'
    if folds is None:
        return float(np.mean((dual / (np.vecdot(root, root) - share**2)) ** 2))
    squares = []
    for fold in folds:
        rows = root[fold, fold[0] :]  # To the left of the diagonal there are only zeros.
        errors = np.linalg.solve(rows @ rows.T - np.outer(share[fold], share[fold]), dual[fold])
        squares.append(np.mean(errors**2))
    return float(np.mean(squares))
