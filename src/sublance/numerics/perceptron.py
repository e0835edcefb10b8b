"""A network with one tanh layer and a linear output, as a flat vector of weights.

The vector holds each hidden unit's input weights and bias, then the output weights and bias.
Samples are columns here, so that every inner loop runs along the long axis. They may be in single
precision, in which tanh is several times as fast, and the units are then worked out in it too.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sublance.base.arrays import Floats, Ints
from sublance.numerics.levenberg import Point
from sublance.numerics.population import Singles
from sublance.numerics.rows import slabs

_SAMPLES_AT_ONCE = 512
"""A slab of the Jacobian for this many stays in the processor's cache."""
_UNITS_AT_ONCE = 1 << 16
_SINGLE_ROUNDING = 1e-7
_FIRST_DRAWN_PER_WEIGHT, _DRAW_GROWTH = 3, 1.08
_LAST_DRAWN_PER_WEIGHT, _LAST_DRAWN = 20, 4000
"""A draw grows to the larger of these. Half as many samples cost 2 % in accuracy."""
_TINY = 1e-14
"""It keeps the units that decay has emptied out of subnormal numbers, which are slow."""


def weight_count(inputs: int, hidden: int) -> int:
    return hidden * (inputs + 2) + 1


def as_columns(X: Floats, precision: DTypeLike = np.float64) -> NDArray[Any]:
    """X' with a last row of ones for the biases: (d + 1, n)."""
    columns = np.ones((X.shape[1] + 1, len(X)), precision)
    columns[:-1] = X.T
    return columns


def nguyen_widrow(inputs: int, hidden: int, random: np.random.Generator, count: int = 1) -> Floats:
    """`count` starts, a row each, whose units' steep parts cover [-1, 1] (Nguyen, Widrow, 1990)."""
    length = 0.7 * hidden ** (1 / inputs)
    rows = random.standard_normal((count, hidden, inputs + 1))
    rows *= length / np.linalg.norm(rows[..., :-1], axis=2, keepdims=True)
    rows[..., -1] = np.linspace(-length, length, hidden) if hidden > 1 else 0
    output = random.uniform(-1, 1, (count, hidden + 1)) / hidden
    return np.hstack([rows.reshape(count, -1), output])


def propagate(weights: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """The hidden units' values (hidden, n) and the output (n,)."""
    hidden, weights = len(weights) // (len(columns) + 1), weights.astype(columns.dtype)
    units = weights[: -hidden - 1].reshape(hidden, -1) @ columns
    np.tanh(units, out=units)
    return units, weights[-hidden - 1 : -1] @ units + weights[-1]


def mean_squared_error(columns: Floats, y: Floats, weights: Floats) -> float:
    errors = propagate(weights, columns)[1] - y
    return float(errors @ errors) / len(y)


def growing_draws(samples: int, weights: int, random: np.random.Generator) -> Iterator[Ints | None]:
    """For each epoch, the samples to estimate J'J from, or None for all.

    The first steps are heavily damped, so a rough J'J serves them as well as the true one.
    """
    size: float = _FIRST_DRAWN_PER_WEIGHT * weights
    while True:
        if size > 0.8 * samples:  # To pick them out would cost what it saves.
            yield None
        else:
            yield np.sort(random.choice(samples, int(size), replace=False))
        size = min(size * _DRAW_GROWTH, max(_LAST_DRAWN, _LAST_DRAWN_PER_WEIGHT * weights))


def least_squares(
    columns: Floats, y: Floats, weights: Floats, draws: Iterator[Ints | None] | None = None
) -> Point:
    """The network's errors on y, as the Levenberg-Marquardt solver wants them.

    With `draws`, J'J is estimated from the next of them. The errors and the gradient still come
    from all the samples, so the minima are the same.
    """
    units, output = propagate(weights, columns)
    errors = output - y

    def normal_equations(damping: float) -> tuple[Floats, Floats]:
        slopes = units * units
        np.subtract(1, slopes, out=slopes)
        slopes *= weights[-len(units) - 1 : -1, None].astype(columns.dtype)
        rounded = errors.astype(columns.dtype)
        gradient = np.concatenate(
            [(slopes @ (columns * rounded).T).ravel(), units @ rounded, [errors.sum()]]
        )
        # J'J only shapes the step. Single precision is twice as fast, and will do as long as
        # the damping outweighs its rounding.
        precision = np.float32 if damping > _SINGLE_ROUNDING * len(y) else np.float64
        drawn = next(draws) if draws else None
        if drawn is None:
            return _curvature(columns, units, slopes, precision), gradient
        curvature = _curvature(
            columns.take(drawn, axis=1),
            units.take(drawn, axis=1),
            slopes.take(drawn, axis=1),
            precision,
        )
        return curvature * (len(y) / len(drawn)), gradient

    return Point(errors, normal_equations)


def _curvature(columns: Floats, units: Floats, slopes: Floats, precision: DTypeLike) -> Floats:
    """J'J, summed over slabs of samples so that J is never held whole."""
    (hidden, count), width = units.shape, len(columns)
    size = weight_count(width - 1, hidden)
    total = np.zeros((size, size), precision)
    buffer = np.ones((size, min(count, _SAMPLES_AT_ONCE)), precision)
    for samples in slabs(count, _SAMPLES_AT_ONCE):
        inputs = columns[:, samples].astype(precision, copy=False)
        slab = buffer[:, : inputs.shape[1]]
        # The rows of J' are for the input weights, the output weights, and the bias, which is 1.
        by_input_weight = slab[: hidden * width].reshape(hidden, width, -1)
        unit_slopes = (slopes[:, samples] + _TINY).astype(precision, copy=False)
        np.multiply(unit_slopes[:, None], inputs, out=by_input_weight)
        slab[hidden * width : -1] = units[:, samples] + _TINY
        total += slab @ slab.T
    return np.asarray(total, np.float64)


def population_errors(columns: Singles, y: Singles, members: Singles) -> Floats:
    """The mean squared error of each row of `members`. Single precision will do for ranking."""
    width, count = columns.shape
    hidden = members.shape[1] // (width + 1)
    input_weights = members[:, : hidden * width].reshape(-1, width)
    output_weights = members[:, None, -hidden - 1 : -1]
    errors = members[:, -1:] - y
    step = max(_UNITS_AT_ONCE // (hidden * count), 1)
    for group in slabs(len(members), step):
        units = input_weights[group.start * hidden : group.stop * hidden] @ columns
        np.tanh(units, out=units)
        errors[group] += (output_weights[group] @ units.reshape(-1, hidden, count))[:, 0]
    return np.vecdot(errors, errors).astype(np.float64) / count
