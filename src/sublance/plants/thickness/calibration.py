"""The two constants that a mill may not have to hand: its modulus, and the gauge's distance."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _, joined
from sublance.engine.intake.strip_track import StripTrack
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import has_gaugemeter
from sublance.plants.thickness.log import StandLog

_SAMPLES_APART = 20
_PIECES_APART_M, _FURTHEST_GAUGE_M = 30.0, 40.0
_SMOOTHING_M = 2.5
"""Eccentricity makes the strip thin as it raises the force, and would mimic a shorter delay."""
_FEWEST_ROWS, _MOST_ROWS = 100, 20_000
_CLEAR_MINIMUM = 0.8  # The least error, as a share of that at a usual wrong distance.


def calibrated(config: PlantConfig, log: StandLog) -> PlantConfig:
    """The configuration, with the constants that it left at 0 fitted on the training rows."""
    settings, track = dict(config.settings), log.strip.track[: log.cut]

    def training(role: str) -> Floats:
        return log.numbers(config, role)[: log.cut]

    if config.name("speed") and not settings["gauge_distance_m"]:
        if not has_gaugemeter(config):
            raise _no_distance(
                _("Without gap and force, nothing shows how far the gauge is from the stand.")
            )
        loads = np.column_stack([training("force"), training("speed")])
        settings["gauge_distance_m"] = fit_distance(track, training("gap"), loads)
    if has_gaugemeter(config) and not settings["modulus_mn_mm"]:
        thickness_mm = track.pair(settings["gauge_distance_m"]).by_row(log.cut)
        gap_mm, force_mn = training("gap"), training("force")
        rolls = np.cumsum(log.strip.new_rolls[: log.cut], dtype=np.int64)
        settings["modulus_mn_mm"] = fit_modulus(thickness_mm, gap_mm, force_mn, rolls)
    return replace(config, settings=settings, document=config.document | {"settings": settings})


def fit_modulus(thickness_mm: Floats, gap_mm: Floats, force_mn: Floats, rolls: Ints) -> float:
    """M in thickness = gap + force / M + offset, in MN/mm. `rolls` numbers each row's roll set.

    The offset drifts and jumps, so the slope is taken between nearby samples on the same rolls.
    """
    rows = np.flatnonzero(np.isfinite(thickness_mm + gap_mm + force_mn))
    early, late = rows[:-_SAMPLES_APART], rows[_SAMPLES_APART:]
    both = np.column_stack([force_mn, thickness_mm - gap_mm])
    force, stretch = (both[late] - both[early])[rolls[late] == rolls[early]].T
    inliers, mm_per_mn = np.ones(len(force), bool), 0.0
    for _pass in range(3):  # Each leaves out the outliers of the one before.
        if force[inliers] @ force[inliers] > 0:
            mm_per_mn = force[inliers] @ stretch[inliers] / (force[inliers] @ force[inliers])
            errors = np.abs(stretch - mm_per_mn * force)
            inliers = errors <= 3 * np.quantile(errors, 0.95)
    if not 0.01 < mm_per_mn < 10:
        raise SublanceError(
            _(
                "Thickness less gap does not rise with force as a mill's stretch does: check "
                "their units and the gap's sign, or give modulus_mn_mm."
            )
        )
    return float(f"{1 / mm_per_mn:.3g}")


def fit_distance(track: StripTrack, gap_mm: Floats, loads: Floats) -> float:
    """The distance in m at which the gaugemeter best follows the gauge.

    `loads` has a column each for force and speed. The gap counts at its face value: given a free
    weight, any two inputs that are out of phase would mimic any delay of a skid mark.
    """
    track, gap_mm, loads = track[-_MOST_ROWS:], gap_mm[-_MOST_ROWS:], loads[-_MOST_ROWS:]
    # The offset drifts, so each piece is compared with one a little further along its coil.
    later = np.searchsorted(track.length_m, track.length_m + _PIECES_APART_M)
    later = later.clip(max=len(track) - 1)
    load_changes = loads[later] - loads
    comparable = (track.run[later] == track.run) & np.isfinite(load_changes).all(axis=1)
    smoothing_rows = _SMOOTHING_M / np.median(np.diff(track.length_m, prepend=-1.0))

    def unexplained_share(distance_m: float) -> float:
        stretch = track.pair(distance_m).by_row(len(track)) - gap_mm
        change = stretch[later] - stretch
        rows = comparable & np.isfinite(change)
        if rows.sum() < _FEWEST_ROWS:
            return np.inf
        rows &= np.abs(change) <= 2 * np.quantile(np.abs(change[rows]), 0.98)  # Not the outliers.
        by_loads, to_explain = (
            gaussian_filter1d(each[rows], smoothing_rows, axis=0) for each in (load_changes, change)
        )
        errors = to_explain - by_loads @ np.linalg.lstsq(by_loads, to_explain)[0]
        return float(errors @ errors / (to_explain @ to_explain or 1.0))

    distances = np.arange(0, _FURTHEST_GAUGE_M, 0.5)
    shares = np.array([unexplained_share(distance) for distance in distances])
    is_clear = shares.min() < _CLEAR_MINIMUM * np.median(shares) < np.inf
    if not is_clear or shares.argmin() == len(shares) - 1:
        raise _no_distance(_("These rows do not show how far the gauge is from the stand."))
    nearby = (distances[shares.argmin()] + np.arange(-0.5, 0.55, 0.05)).clip(0)
    best = round(float(min(nearby, key=unexplained_share)), 2)
    return max(best, 0.001)  # A distance of 0 would ask for another fit.


def _no_distance(cause: str) -> SublanceError:
    advice = _(
        "Give gauge_distance_m, or move speed to inputs if each reading already stands beside its "
        "own piece."
    )
    return SublanceError(joined([cause, advice]))
