"""Least squares for bars in rolling order, whose errors share a level that drifts.

A stand's zero moves unseen, and the crews' presets follow it. Plain least squares would take that
for the presets having no effect. Here the level is part of the model, as a first-order
autoregression that may also forget at a roll change, and its law is found by maximum likelihood.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpttrf, dpttrs

from sublance.base.arrays import Bools, Floats

# The values that are tried for each field of `Drift`.
_KEPT = (0.7, 0.85, 0.93, 0.97, 0.99, 0.997)
_KEPT_AT_CHANGE = (1.0, 0.6, 0.0)
_SHARES = (0.02, 0.06, 0.15, 0.35, 0.8, 2.0, 5.0, 15.0, 50.0)
_OUTLIER_AT = 5.0
"""An error of so many standard deviations is left out of the second pass."""
_MEDIAN_TO_DEVIATION = 1.48
"""The standard deviation of a normal error over its median size."""
_RIDGE = 1e-6
"""It only keeps a column that never moves by itself from making the equations singular."""


class Drift(NamedTuple):
    kept: float
    """The share of the level that is left a bar later."""
    kept_at_change: float
    """The share of that which also outlives a roll change."""
    share: float
    """The level's variance over the noise's."""


class Fit(NamedTuple):
    weights: Floats
    covariance: Floats
    """Of their errors."""
    noise: float
    """The variance of one bar about the level."""


class Regression(NamedTuple):
    """Sums of products, from which the fit on any of the columns follows."""

    gram: Floats
    """Of the columns and then the target, with the level taken out."""
    bars: int
    drift: Drift

    def on(self, columns: list[int]) -> Fit:
        gram, products = self.gram[np.ix_(columns, columns)], self.gram[columns, -1]
        inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(columns)))
        weights = inverse @ products
        noise = max(self.gram[-1, -1] - weights @ products, 1e-9) / max(self.bars - len(columns), 1)
        return Fit(weights, noise * inverse, float(noise))


def is_usual(errors: Floats) -> Bools:
    """Which errors are no outliers."""
    return np.abs(errors) <= _OUTLIER_AT * _MEDIAN_TO_DEVIATION * np.median(np.abs(errors))


def regress(target: Floats, columns: Floats, changes: Bools) -> Regression:
    """`changes` marks the first bar after each roll change. A bar with any blank is left out."""
    table = np.column_stack([columns, target])
    known = np.asarray(np.isfinite(table).all(axis=1))
    table = np.where(known[:, None], table, 0.0)
    drift, every = Drift(0.97, 1.0, 0.8), list(range(columns.shape[1]))
    seen = known.copy()
    if not known.any():
        return _summed(table, seen, changes, drift)
    for _ in range(2):  # The first pass starts from a usual drift, and with the outliers in.
        weights = _summed(table, seen, changes, drift).on(every).weights
        errors = table[:, -1] - table[:, :-1] @ weights
        seen[known] = is_usual(_less_the_level(errors, seen, changes, drift, known)[0][known])
        drift = _likeliest(errors, seen, changes)
    return _summed(table, seen, changes, drift)


def _summed(table: Floats, seen: Bools, changes: Bools, drift: Drift) -> Regression:
    gram = table.T @ _less_the_level(table, seen, changes, drift, seen)[0]
    return Regression(gram, int(seen.sum()), drift)


def _likeliest(errors: Floats, seen: Bools, changes: Bools) -> Drift:
    def deviance(drift: Drift) -> float:
        rest, log_determinant = _less_the_level(errors, seen, changes, drift, seen)
        return float(seen.sum() * np.log(max(float(errors @ rest), 1e-12)) + log_determinant)

    at_change = _KEPT_AT_CHANGE if changes.any() else _KEPT_AT_CHANGE[:1]
    return min(map(Drift._make, product(_KEPT, at_change, _SHARES)), key=deviance)


def _less_the_level(
    values: Floats, seen: Bools, changes: Bools, drift: Drift, wanted: Bools
) -> tuple[Floats, float]:
    """The `wanted` values less the level of those `seen`, and their covariance's log determinant.

    The inverse of an autoregression's covariance has three diagonals, so this takes linear time.
    """
    kept = drift.kept * np.where(changes[1:], drift.kept_at_change, 1.0)
    precision = 1 / (drift.share * np.append(1.0, 1 - kept**2))
    diagonal = precision + np.append(kept**2 * precision[1:], 0.0) + seen
    pivots, below, _ = dpttrf(diagonal, -kept * precision[1:])
    level = dpttrs(pivots, below, (values.T * seen).T)[0]
    return ((values - level).T * wanted).T, float(np.log(pivots / precision).sum())
