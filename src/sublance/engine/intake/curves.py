"""Curves along a bar or strip, brought to one scale from head (0) to tail (1)."""

from functools import cache

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored
from sublance.engine.layout import Summary
from sublance.engine.rows import Cells

CAMBER, HEAD_DEVIATION = "head camber (mm)", "mean head deviation (mm)"
ALONG = np.linspace(0, 1, 101)
"""The shares of its length at which a curve is taken."""
_FEWEST_POINTS = 8
_LONGEST_HOLE = 0.15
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

    def aligned(self, points: Cells) -> Floats | None:
        """One curve in mm at `ALONG`, or None if too much of it is lacking.

        The strip lengthens at every stand, so only shares of its length mark the same piece of it.
        """
        offset = points[self.offset] * self.to_mm
        position = points[self.position] if self.position else np.arange(float(len(offset)))
        order = np.argsort(position, kind="stable")[: np.count_nonzero(np.isfinite(position))]
        position, offset = position[order], offset[order]
        seen = np.abs(offset) < _IMPOSSIBLE_OFFSET_MM
        if seen.sum() < _FEWEST_POINTS or position[0] == position[-1]:
            return None
        along = (position[seen] - position[0]) / (position[-1] - position[0])
        if max(along[0], (along[1:] - along[:-1]).max(), 1 - along[-1]) > _LONGEST_HOLE:
            return None
        return np.interp(ALONG, along, _without_spikes(offset[seen]))


@stored("head-shape", fixed=True)
class HeadShape(Summary):
    """Reduces a transfer bar's centre line to the camber and the mean deviation of its head."""

    centre_line: CurveColumns
    head: float
    """The share of the length that is the head."""

    @property
    def names(self) -> list[str]:
        return [CAMBER, HEAD_DEVIATION]

    def of(self, cells: Cells) -> list[float] | None:
        curve = self.centre_line.aligned(cells)
        if curve is None:
            return None
        measures = [head_camber(curve, self.head), float(mean_head_deviation(curve, self.head))]
        return list(np.round(measures, 2))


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
