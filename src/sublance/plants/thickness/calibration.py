"""The two constants that a mill may not have to hand: its modulus, and the gauge's distance."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.plants.thickness.pairing import Track

_APART = 20
_APART_M, _FURTHEST_M = 30.0, 40.0
_FEWEST_ROWS, _MOST_ROWS = 100, 20_000
_CLEAR = 0.8  # the least error, as a share of that at a usual wrong distance


def fit_modulus(thickness_mm: Floats, gap_mm: Floats, force_mn: Floats, rolls: Ints) -> float:
    """M in thickness = gap + force / M + offset, in MN/mm.

    The offset drifts and jumps, so the slope is taken between nearby samples on the same rolls.
    """
    rows = np.flatnonzero(np.isfinite(thickness_mm + gap_mm + force_mn))
    early, late = rows[:-_APART], rows[_APART:]
    both = np.column_stack([force_mn, thickness_mm - gap_mm])
    force, stretch = (both[late] - both[early])[rolls[late] == rolls[early]].T
    usual, give = np.ones(len(force), bool), 0.0
    for _ in range(3):
        if force[usual] @ force[usual] > 0:
            give = force[usual] @ stretch[usual] / (force[usual] @ force[usual])
            errors = np.abs(stretch - give * force)
            usual = errors <= 3 * np.quantile(errors, 0.95)
    if not 0.01 < give < 10:
        raise SublanceError(
            "Thickness less gap does not rise with force as a mill's stretch does: check their "
            "units and the gap's sign, or give modulus_mn_mm."
        )
    return float(f"{1 / give:.3g}")


def fit_distance(track: Track, readings: Floats, gap_mm: Floats, loads: Floats) -> float:
    """The distance at which the gaugemeter best follows the gauge. `loads` are force and speed.

    The gap counts at its face value. Given a free weight, any two inputs that are out of phase
    would mimic any delay of a skid mark.
    """
    latest = slice(-_MOST_ROWS, None)
    track = Track(track.run[latest], track.length_m[latest])
    readings, gap_mm, loads = readings[latest], gap_mm[latest], loads[latest]
    late = np.searchsorted(track.length_m, track.length_m + _APART_M).clip(max=len(gap_mm) - 1)
    moves = loads[late] - loads
    within = (track.run[late] == track.run) & np.isfinite(moves).all(axis=1)

    def error(distance_m: float) -> float:
        stretch = track.pair(readings, distance_m)[0] - gap_mm
        change = stretch[late] - stretch
        rows = within & np.isfinite(change)
        if rows.sum() < _FEWEST_ROWS:
            return np.inf
        rows &= np.abs(change) <= 2 * np.quantile(np.abs(change[rows]), 0.98)  # not the spikes
        errors = change[rows] - moves[rows] @ np.linalg.lstsq(moves[rows], change[rows])[0]
        return float(errors @ errors / (change[rows] @ change[rows] or 1.0))

    distances = np.arange(0, _FURTHEST_M, 0.5)
    errors = np.array([error(distance) for distance in distances])
    if not errors.min() < _CLEAR * np.median(errors) < np.inf or errors.argmin() == len(errors) - 1:
        raise no_distance("These rows do not show")
    best = min((distances[errors.argmin()] + np.arange(-0.5, 0.55, 0.05)).clip(0), key=error)
    return max(round(float(best), 2), 0.001)  # since 0 would ask for another fit


def no_distance(opening: str) -> SublanceError:
    return SublanceError(
        f"{opening} how far the gauge is from the stand: give gauge_distance_m, or move speed to "
        "inputs if each reading already stands beside its own piece."
    )
