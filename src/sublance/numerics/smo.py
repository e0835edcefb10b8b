"""The compiled loops of the ε-SVR solver. Importing this module loads numba.

The dual has one signed weight a row: minimise w'Kw/2 - y'w + ε sum|w|, with sum(w) = 0 and
|w| <= bound. With the residual r = y - Kw, raising a weight pays at the rate r ∓ ε, and lowering
one costs at the rate r ± ε. At the optimum no rise pays more than any fall costs, and the
intercept lies between the two.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sublance.base.arrays import Floats, Ints

Singles = NDArray[np.float32]

WIDEST = 4096
"""The most rows in a working set: a row's place has to fit the low bits of `_ranked`."""
LANES = 64
"""Working sets are padded to whole vectors, as a scalar tail costs more than the rest."""
_OVERSHOOT = 1.4
"""Stepping past a pair's own optimum saves about a sixth of the steps."""
_FLAT = np.float32(1e-12)
"""The least curvature, so that a pair of equal rows does not divide by zero."""
compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


@compiled
def _rates(residual: float, weight: float, bound: float, epsilon: float) -> tuple[float, float]:
    """What a rise of this weight pays and what a fall costs. A move past the bound is barred."""
    rise = residual - epsilon if weight >= 0 else residual + epsilon
    fall = residual + epsilon if weight <= 0 else residual - epsilon
    return rise if weight < bound else -np.inf, fall if weight > -bound else np.inf


@compiled
def optimality_gap(
    residuals: Floats, weights: Floats, bounds: Floats, epsilon: float
) -> tuple[float, float, Floats, Floats]:
    """The gap from optimality, the intercept, and each row's rates for a rise and for a fall."""
    rises, falls = np.empty(len(weights)), np.empty(len(weights))
    free, total, top, bottom = 0, 0.0, -np.inf, np.inf
    for t in range(len(weights)):
        rises[t], falls[t] = _rates(residuals[t], weights[t], bounds[t], epsilon)
        top, bottom = max(top, rises[t]), min(bottom, falls[t])
        if rises[t] == falls[t]:
            free, total = free + 1, total + rises[t]
    return top - bottom, total / free if free else (top + bottom) / 2, rises, falls


@compiled
def _ranked(value: float, place: int) -> np.int32:
    """An integer that sorts like `value` to three digits, and holds `place` in its low bits.

    The largest of these is an argmax with no branch, which the compiler turns into vector code.
    """
    bits = np.float32(value).view(np.int32)
    # Negative floats sort backwards as integers, so all their bits but the sign are flipped.
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return np.int32(ordered & -WIDEST | place)


@compiled
def descend(
    cache: Singles,
    slots: Ints,
    rows: Ints,
    scratch: Singles,
    residuals: Floats,
    weights: Floats,
    bounds: Floats,
    epsilon: float,
    intercept: float,
    goal: float,
) -> int:
    """Move pairs of `rows` until their gap is under `goal`, and count the steps.

    `cache[slots[i]]` is the kernel row of `rows[i]`. Weights and residuals are updated in place.
    The first of a pair is the row whose rise pays most. The second is the one with which it gains
    most, as in LIBSVM (Fan, Chen and Lin, 2005).
    """
    size = len(rows)
    width = (size + LANES - 1) // LANES * LANES
    gram, gathered = scratch[: size * width].reshape(size, width), np.zeros(size, np.bool_)
    # Single precision is enough for rates that are measured from the intercept, and for the
    # change since this call: both shrink with the gap.
    rises, falls = np.full(width, -np.inf, np.float32), np.full(width, np.inf, np.float32)
    moved, diagonal = np.zeros(width, np.float32), np.zeros(width, np.float32)
    start, w, bound = residuals[rows] - intercept, weights[rows], bounds[rows]
    places = rows.astype(np.uint32)
    best = _ranked(-np.inf, 0)
    for t in range(size):
        rises[t], falls[t] = _rates(start[t], w[t], bound[t], epsilon)
        diagonal[t] = cache[slots[t], rows[t]]
        best = max(best, _ranked(rises[t], t))

    def gather(i: int | np.int32) -> None:
        """Copy a row of the working set's own kernel matrix out of the cache, when first used."""
        if not gathered[i]:
            gathered[i], slot = True, slots[i]
            for t in range(size):
                gram[i, t] = cache[slot, places[t]]
            for t in range(size, width):
                gram[i, t] = 0

    steps = 0
    while steps < 200 * size:
        i = best & (WIDEST - 1)
        gather(i)
        rise, own = rises[i] + moved[i], diagonal[i]
        best, widest = np.int32(0), np.int32(0)
        for t in range(width):
            gap = rise - (falls[t] + moved[t])
            gap = gap if gap > 0 else np.float32(0)
            curve = own + diagonal[t] - np.float32(2) * gram[i, t]
            gain = gap * gap / (curve if curve > _FLAT else _FLAT)
            best = max(best, np.int32(np.float32(gain).view(np.int32) & -WIDEST | t))
            widest = max(widest, np.float32(gap).view(np.int32))
        if np.int32(widest).view(np.float32) < goal and steps:
            break
        j = best & (WIDEST - 1)
        gather(j)
        curve = max(np.float64(own) + diagonal[j] - 2.0 * gram[i, j], _FLAT)
        # The rates change where a weight crosses zero, so a step stops there too.
        ceiling, floor = bound[i] if w[i] >= 0 else 0.0, -bound[j] if w[j] <= 0 else 0.0
        room_i, room_j = ceiling - w[i], w[j] - floor
        step = min(_OVERSHOOT * (rise - (falls[j] + moved[j])) / curve, room_i, room_j)
        w[i] = ceiling if step == room_i else w[i] + step
        w[j] = floor if step == room_j else w[j] - step
        rises[i], falls[i] = _rates(start[i], w[i], bound[i], epsilon)
        rises[j], falls[j] = _rates(start[j], w[j], bound[j], epsilon)
        best, single = _ranked(-np.inf, 0), np.float32(step)
        for t in range(width):
            moved[t] -= single * (gram[i, t] - gram[j, t])
            best = max(best, _ranked(rises[t] + moved[t], t))
        steps += 1
    subtract_rows(cache, slots, w - weights[rows], residuals)
    weights[rows] = w
    return steps


@compiled
def subtract_rows(cache: Singles, slots: Ints, changes: Floats, residuals: Floats) -> None:
    """residuals -= changes @ cache[slots], summed in double precision."""
    moved = np.flatnonzero(changes)
    # Reading four rows at once keeps more of the memory's bandwidth busy.
    for first in range(0, len(moved), 4):
        four, by = np.full(4, slots[moved[first]]), np.zeros(4)
        for k, i in enumerate(moved[first : first + 4]):
            four[k], by[k] = slots[i], changes[i]
        a, b, c, d = cache[four[0]], cache[four[1]], cache[four[2]], cache[four[3]]
        p, q, r, s = by[0], by[1], by[2], by[3]
        for t in range(len(residuals)):
            residuals[t] -= p * a[t] + q * b[t] + r * c[t] + s * d[t]
