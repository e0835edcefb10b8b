"""Curves along a bar or strip, brought to one scale from head (0) to tail (1)."""

import zlib
from functools import cache
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored
from sublance.engine.layout import Summary
from sublance.engine.rows import Cells
from sublance.numerics.runs import run_lengths

CAMBER, HEAD_DEVIATION = "head camber (mm)", "mean head deviation (mm)"
ALONG = np.linspace(0, 1, 101)
"""The shares of its length at which a curve is taken."""
BODY = [f"centre line's {part} body (mm)" for part in ("front", "middle", "rear")]
"""The crews see the whole bar, so a fit holds these fixed when it asks what a preset does."""
_BODY_MEANS = np.array([np.abs(ALONG - middle) < 0.105 for middle in (0.3, 0.5, 0.7)]) / 21
"""Each row takes the mean of the 21 points in one fifth of the length."""
SIGNS = [f"centre line's {sign}" for sign in ("flaw", "fingerprint", "start", "length")]
FLAW, FINGERPRINT, START, LENGTH = SIGNS
FLAWS = ("", "flat", "stuck", "head")
"""What one curve can show to be wrong with it. The sign is the place in this list."""
MISSED_SHARE = 0.2
"""A curve has missed the head if it lacks this share of it, since the tip has most of a hook."""
FEWEST_POINTS = 8
_FINGERPRINT_POINTS = 16
_SHORTEST_STUCK, _STUCK_BELOW = 0.04, 1e-6
"""A stretch is stuck from this share of the points on, if its chance is so small."""
_LONGEST_HOLE = 0.15
_LEAP_STEPS = 5.0
_IMPOSSIBLE_OFFSET_MM = 999.0
"""No roller table is wide enough for this, so it is a logger's code for no value."""


@stored("curve-columns", fixed=True)
class CurveColumns:
    """Where a table with a row for each point holds its curves."""

    offset: str
    to_mm: float
    position: str | None
    """The distance from the head end. Without it, the points are evenly spaced."""

    @property
    def names(self) -> list[str]:
        return [self.offset, self.position] if self.position else [self.offset]

    def curve(self, points: Cells) -> "Curve | None":
        """None if too much of it is lacking."""
        offset = points[self.offset] * self.to_mm
        position = points.get(self.position or "", np.arange(float(len(offset))))
        order = np.argsort(position, kind="stable")[: np.count_nonzero(np.isfinite(position))]
        position, offset = position[order], offset[order]
        seen = np.abs(offset) < _IMPOSSIBLE_OFFSET_MM
        if seen.sum() < FEWEST_POINTS or position[0] == position[-1]:
            return None
        length = position.item(-1) - position.item(0)
        along = (position[seen] - position[0]) / length
        if max(along[0], (along[1:] - along[:-1]).max(), 1 - along[-1]) > _LONGEST_HOLE:
            return None
        return Curve(along, offset[seen], position[seen].item(0), length)


class Curve(NamedTuple):
    """The points that an instrument saw."""

    along: Floats
    """The strip lengthens at every stand, so only shares of its length mark one piece of it."""
    offset: Floats
    """In mm."""
    start: float
    length: float
    """The first point's position and the whole length, as they were logged."""

    def aligned(self) -> Floats:
        """At `ALONG`."""
        return np.interp(ALONG, self.along, _without_spikes(self.offset))

    def signs(self, head: float) -> list[float]:
        """What tells of the instrument's health, in the order of `SIGNS`."""
        steps, flaw, fingerprint = np.diff(self.offset), "", np.nan
        if not steps.any():
            flaw = "flat"
        elif _is_stuck(self.offset, steps):
            flaw = "stuck"
        elif _has_hole_in_head(self.along, head) or _leaps_from_zero(self.offset, steps):
            flaw = "head"
        # Only noise makes it impossible for two bars to begin alike.
        elif _is_noisy(steps[:_FINGERPRINT_POINTS]):
            fingerprint = zlib.crc32((self.offset[:_FINGERPRINT_POINTS].round(3) + 0.0).tobytes())
        return [FLAWS.index(flaw), fingerprint, self.start, self.length]


@stored("head-shape", fixed=True)
class HeadShape(Summary):
    """Reduces a transfer bar's centre line to the camber and the mean deviation of its head.

    With them go the shape of the body, and the signs of the camera's health.
    """

    centre_line: CurveColumns
    head: float
    """The share of the length that is the head."""

    @property
    def names(self) -> list[str]:
        return [CAMBER, HEAD_DEVIATION, *BODY, *SIGNS]

    def of(self, cells: Cells) -> list[float] | None:
        curve = self.centre_line.curve(cells)
        if curve is None:
            return None
        line = curve.aligned()
        measures = [head_camber(line, self.head), float(mean_head_deviation(line, self.head))]
        return [*np.round([*measures, *(_BODY_MEANS @ line)], 2), *curve.signs(self.head)]


@stored("head-mean", fixed=True)
class HeadMean(Summary):
    """Reduces a wedge or off-centre curve behind the last stand to its head's mean, in its unit."""

    columns: CurveColumns
    head: float

    @property
    def names(self) -> list[str]:
        return [self.columns.offset]

    def of(self, cells: Cells) -> list[float] | None:
        curve = self.columns.curve(cells)
        if curve is None or curve.start > MISSED_SHARE * self.head * curve.length:
            return None
        # A flat curve may be true. If it is not, its mean repeats or is zero, and so shows.
        if FLAWS[int(curve.signs(self.head)[0])] not in ("", "flat"):
            return None
        mean = mean_head_deviation(curve.aligned(), self.head) / self.columns.to_mm
        return [float(f"{mean:.6g}")]


def mean_head_deviation(curves: Floats, head: float) -> Floats:
    """The head's mean offset from the mill's centre line, for one curve or for each of several."""
    return curves[..., head >= ALONG].mean(axis=-1)


def head_camber(curve: Floats, head: float) -> float:
    """The head's furthest departure, with its sign, from the straight line through the body.

    >>> hook = np.where(ALONG < 0.05, -12.0, 0.0)
    >>> round(head_camber(3 + 40 * ALONG + hook, head=0.2), 6)
    -12.0
    """
    departure = (curve - _straightening(head) @ curve)[head >= ALONG]
    return float(departure[np.abs(departure).argmax()])


@cache
def _straightening(head: float) -> Floats:
    """The matrix that turns a curve into the least-squares line through its body."""
    tail = min(head, 0.3)
    body = (head < ALONG) & (1 - tail >= ALONG)
    line = np.column_stack([np.ones_like(ALONG), ALONG])
    return line @ np.linalg.pinv(line * body[:, None])


def _without_spikes(offset: Floats) -> Floats:
    """Medians of three, with Tukey's rule at the ends, so that a hook keeps its tip."""
    smooth = offset.copy()
    smooth[1:-1] = np.sort([offset[:-2], offset[1:-1], offset[2:]], axis=0)[1]
    for end, inward in ((0, 1), (-1, -1)):
        near, far = smooth[end + inward], smooth[end + 2 * inward]
        smooth[end] = sorted([offset[end], near, 3 * near - 2 * far])[1]
    return smooth


def _is_noisy(steps: Floats) -> bool:
    """Whether a curve seldom repeats a value, and often turns."""
    turns = np.count_nonzero(steps[1:] * steps[:-1] < 0)
    return bool(np.count_nonzero(steps) > 0.75 * len(steps) and turns >= max(0.2 * len(steps), 2))


def _is_stuck(offset: Floats, steps: Floats) -> bool:
    """Whether a stretch stands still for longer than the noise in the rest of the curve allows."""
    if np.count_nonzero(steps == 0) < max(2, _SHORTEST_STUCK * len(steps)):
        return False
    runs = run_lengths(steps == 0)
    end, repeats = int(runs.argmax()) + 1, int(runs.max())
    rest = np.delete(steps, slice(end - repeats, end))
    if repeats < _SHORTEST_STUCK * len(steps):
        return False
    if repeats < 0.75 * len(steps) and not _is_noisy(rest):
        return False
    # A dead camera reads zero, so the first value of such a run is as odd as its repeats.
    unlikely = repeats + 1 if offset[end] == 0 else repeats
    chance = ((np.count_nonzero(rest == 0) + 1) / (len(steps) + 2)) ** unlikely
    # A run could have begun anywhere, but one that begins with the head has only that place.
    places = 1 if end == repeats else len(steps)
    return bool(chance * places < _STUCK_BELOW)


def _leaps_from_zero(offset: Floats, steps: Floats) -> bool:
    """Whether the camera logged zeros until it found the bar, and the curve then leaps to it."""
    zeros = int(np.argmax(offset != 0))
    if zeros < 2 or not _is_noisy(steps[zeros:]):
        return False
    return bool(abs(offset[zeros]) > _LEAP_STEPS * np.median(np.abs(steps[zeros:])))


def _has_hole_in_head(along: Floats, head: float) -> bool:
    steps = np.diff(along)
    widest = steps[along[:-1] < head].max(initial=0)
    return bool(along[0] > MISSED_SHARE * head or widest > max(head / 2, 2.5 / len(steps)))
