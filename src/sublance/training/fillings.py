"""Finds out whether an export copied a lab column down, or interpolated it, between samples."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.engine.history.fillings import bends_of, misfits_of
from sublance.engine.layout import Filling

_MOST_ROWS = 50_000
_LONGEST_PERIOD, _PHASE_ROWS = 200, 1000


def find_filling(values: Floats, time: Floats, group: Ints) -> Filling | None:
    """How most rows of a lab column were filled in, if they were. Give it training rows only."""
    rows = np.argsort(group[-_MOST_ROWS:], kind="stable")
    values, time = values[-_MOST_ROWS:][rows], time[-_MOST_ROWS:][rows]
    filled = np.flatnonzero(np.isfinite(values))
    if len(filled) < 10 or np.mean(np.diff(filled) == 1) < 0.8:
        return None
    values, time = values[filled], time[filled]
    changes = np.flatnonzero(np.diff(values))
    if len(changes) < 5:
        return None
    runs, step = np.diff(changes), resolution(values)
    period = int(np.bincount(runs).argmax())
    if period > 1 and np.mean(runs % period == 0) >= 0.9:
        return Filling(interpolated=False, period=period)
    # A slow value on a coarse scale repeats by chance, but then it often changes twice running,
    # and mostly by one step of its scale.
    coarse = np.median(np.abs(np.diff(values)[changes])) < 1.5 * step
    if len(changes) < len(values) / 2 and np.mean(runs == 1) < (0.02 if coarse else 0.2):
        return Filling(interpolated=False)

    tolerance = 2.01 * step  # what rounding three points of a straight line can give
    for by_time in (False, True):
        bends = bends_of(values, time if by_time else None)
        sharp = bends[bends > tolerance]
        sloping = len(changes) > len(values) / 2
        if sloping and 5 <= len(sharp) <= 0.51 * len(bends) and np.median(sharp) > 4 * tolerance:
            return Filling(True, tolerance=tolerance, by_time=by_time)
    if np.mean(bends_of(values, None) <= tolerance) > 0.7 and np.ptp(group) == 0:
        return _steady_interpolation(values[:_PHASE_ROWS], tolerance)
    return None


def _steady_interpolation(line: Floats, tolerance: float) -> Filling | None:
    """Where rounding hides the corners, every k-th value may still give back all the rest."""
    for period in range(min(_LONGEST_PERIOD, len(line) // 5), 2, -1):
        misfits = misfits_of(line, period)
        if misfits.min() <= tolerance / 2 and misfits.max() > 2 * tolerance:
            return Filling(True, period, tolerance, phase_rows=len(line))
    return None


def resolution(values: Floats) -> float:
    """The last place that the largest numbers are written to, or their floating-point error.

    >>> resolution(np.array([0.45, 0.5, 1.0])), resolution(np.array([0.123, 0.987, 1.23, 4.56] * 5))
    (0.01, 0.01)
    """
    size = float(np.abs(values).max())
    # Under a fixed count of significant digits, smaller numbers have more decimals.
    largest = values[np.abs(values) >= 10.0 ** np.floor(np.log10(size or 1))]
    values = largest if len(largest) >= 10 and np.ptp(largest) else values
    for digits in range(10):
        step = 10.0**-digits
        if step < size and np.abs(values - values.round(digits)).max() < 1e-12 * size:
            return step
    return 1e-7 * size
