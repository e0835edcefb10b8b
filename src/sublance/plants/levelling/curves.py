"""Curves along a bar or strip, brought to one scale from head (0) to tail (1)."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sublance.base.arrays import Floats

ALONG = np.linspace(0, 1, 101)
_FEWEST_POINTS = 8
_LONGEST_HOLE = 0.15


def aligned(coils: Sequence[str], names: Sequence[str], position: Floats, offset: Floats) -> Floats:
    """Each coil's curve at `ALONG`, from points labelled by `names`. NaN where it has none.

    The strip lengthens at every stand, so only shares of its length mark the same piece of steel.
    """
    points = pl.DataFrame({"name": pl.Series(names, dtype=pl.String), "x": position, "y": offset})
    points = points.filter(pl.col("x").is_finite()).sort("x", maintain_order=True)
    found = points.group_by("name").agg("x", "y")
    where = {name: row for row, name in enumerate(found["name"]) if name}
    curves = np.full((len(coils), len(ALONG)), np.nan)
    for curve, coil in zip(curves, coils, strict=True):
        if (row := where.get(coil)) is not None:
            curve[:] = _resampled(found["x"][row].to_numpy(), found["y"][row].to_numpy())
    return curves


def _resampled(position: Floats, offset: Floats) -> Floats | float:
    seen = np.isfinite(offset)
    if seen.sum() < _FEWEST_POINTS or position[0] == position[-1]:
        return np.nan
    along = (position[seen] - position[0]) / (position[-1] - position[0])
    if np.diff(along, prepend=0, append=1).max() > _LONGEST_HOLE:
        return np.nan
    return np.interp(ALONG, along, _without_spikes(offset[seen]))


def _without_spikes(offset: Floats) -> Floats:
    """Medians of three, with Tukey's rule at the ends, so that a hook keeps its tip."""
    smooth = offset.copy()
    smooth[1:-1] = np.sort([offset[:-2], offset[1:-1], offset[2:]], axis=0)[1]
    for end, inward in ((0, 1), (-1, -1)):
        near, far = smooth[end + inward], smooth[end + 2 * inward]
        smooth[end] = sorted([offset[end], near, 3 * near - 2 * far])[1]
    return smooth


def mean_head_deviation(curves: Floats, head: float) -> Floats:
    """The head's mean offset from the mill's centre line."""
    return curves[..., head >= ALONG].mean(axis=-1)


def head_camber(curves: Floats, head: float) -> Floats:
    """The head's furthest departure, with its sign, from the straight line through the body."""
    share = min(head, 0.3)
    body = (head < ALONG) & (1 - share >= ALONG)
    line = np.column_stack([np.ones_like(ALONG), ALONG])
    straight = curves[:, body] @ np.linalg.pinv(line[body]).T @ line.T
    departure = (curves - straight)[:, head >= ALONG]
    return departure[np.arange(len(curves)), np.abs(departure).argmax(axis=1)]
