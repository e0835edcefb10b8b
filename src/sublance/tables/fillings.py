"""Lab values that an export copied down or interpolated, back to the samples that they were."""

import numpy as np

from sublance.arrays import Floats, Ints
from sublance.spec import Filling


def find_filling(values: Floats, group: Ints) -> Filling | None:
    """How most rows of a lab column were filled in, if they were. Give it training rows only."""
    values = values[np.argsort(group, kind="stable")]
    if np.isfinite(values).mean() < 0.8:
        return None
    values = values[np.isfinite(values)]
    changes = np.flatnonzero(np.diff(values))
    if len(changes) < 5:
        return None
    runs = np.diff(changes)
    period = int(np.bincount(runs).argmax())
    if period > 1 and np.mean(runs % period == 0) >= 0.9:
        return Filling(interpolated=False, period=period)
    # A slow value on a coarse scale repeats by chance, but then it often changes twice running,
    # and mostly by one step of its scale.
    coarse = np.median(np.abs(np.diff(values)[changes])) < 1.5 * resolution(values)
    if len(changes) < len(values) / 2 and np.mean(runs == 1) < (0.02 if coarse else 0.2):
        return Filling(interpolated=False)
    tolerance = _bend_tolerance(values)
    bends = np.abs(np.diff(values, 2))
    sharp = bends[bends > tolerance]
    sloping = len(changes) > len(values) / 2
    if sloping and 5 <= len(sharp) <= 0.51 * len(bends) and np.median(sharp) > 4 * tolerance:
        return Filling(interpolated=True, tolerance=tolerance)
    return None


def real_samples(values: Floats, group: Ints, filling: Filling) -> Floats:
    """The column with all but its real samples blank.

    A corner of an interpolated line shows only in the next row, so it counts as a row later.
    """
    rows = np.argsort(group, kind="stable")
    rows = rows[np.isfinite(values[rows])]
    line, first = values[rows], np.diff(group[rows], prepend=group[rows[:1]] - 1) != 0
    if filling.interpolated:
        real = np.zeros(len(line), bool)
        real[1:-1] = (np.abs(np.diff(line, 2)) > filling.tolerance) & ~first[2:]
        real |= first
    else:
        real = first | (np.diff(line, prepend=np.nan) != 0)
        if filling.period:  # a sample that is due is a sample, even if it repeats the last
            place = np.arange(len(line))
            since = np.maximum.accumulate(np.where(real, place, 0))
            real |= ((place - since) % filling.period == 0) & ~first[since]
    samples = np.full(len(values), np.nan)
    samples[rows[real]] = line[real]
    return samples


def resolution(values: Floats) -> float:
    """The last decimal place that the numbers use, or their floating-point error.

    >>> resolution(np.array([0.45, 0.5, 1.0]))
    0.01
    """
    size = float(np.abs(values).max())
    for digits in range(10):
        step = 10.0**-digits
        if step < size and np.abs(values - values.round(digits)).max() < 1e-12 * size:
            return step
    return 1e-7 * size


def _bend_tolerance(values: Floats) -> float:
    return 2.01 * resolution(values)  # what rounding three points of a straight line can give
