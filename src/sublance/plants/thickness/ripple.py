"""Finds the length of strip in which the backup rolls turn once, from the ripple in the force."""

import numpy as np
from scipy.ndimage import median_filter

from sublance.base.arrays import Floats
from sublance.engine.stand.pieces import Pieces
from sublance.engine.stand.terms import STRETCH

_SEGMENT_M = 60.0
"""Over this much strip a ripple keeps its phase, although slip and speed are known only roughly."""
_TURNS_A_METRE = np.arange(1 / 8, 1 / 1.5, 1 / (4 * _SEGMENT_M))
_BACKGROUND_POINTS = 25
_CLEAR_PEAK = 1.7
"""As a multiple of the power around it. With no eccentricity, peaks reach about 1.2."""
_FEWEST_ROWS, _MOST_ROWS = 200, 20_000


def ripple_period_m(pieces: Pieces, inputs: Floats) -> float | None:
    """None if no period stands out. `inputs` are in the order of `StandTerms`."""
    pieces, inputs = pieces[-_MOST_ROWS:], inputs[-_MOST_ROWS:]
    goes_on = np.diff(pieces.run) == 0
    steps, pieces = np.diff(inputs, axis=0)[goes_on], pieces[1:][goes_on]
    if len(pieces) < _FEWEST_ROWS:
        return None
    # What the gap, the entry thickness and the rest explain of the force is no eccentricity.
    force, others = steps[:, STRETCH], np.delete(steps, STRETCH, axis=1)
    ripple = force - others @ np.linalg.lstsq(others, force)[0]
    ripple = ripple.clip(*np.quantile(ripple, [0.005, 0.995]))

    segment = pieces.run + pieces.length_m // _SEGMENT_M
    starts = np.flatnonzero(np.diff(segment, prepend=-1))
    waves = ripple[:, None] * np.exp(2j * np.pi * pieces.length_m[:, None] * _TURNS_A_METRE)
    power = (np.abs(np.add.reduceat(waves, starts)) ** 2).sum(axis=0)
    if not power.all():
        return None
    peaks = power / median_filter(power, _BACKGROUND_POINTS, mode="mirror")
    return float(1 / _TURNS_A_METRE[peaks.argmax()]) if peaks.max() > _CLEAR_PEAK else None
