"""Lab values that an export copied down or interpolated, back to the samples that they were."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.engine.layout import Filling


def real_samples(values: Floats, time: Floats, group: Ints, filling: Filling) -> Floats:
    """The column with all but its real samples blank.

    A corner of an interpolated line shows only in the next row, so it counts as a row later.
    """
    rows = np.argsort(group, kind="stable")
    rows = rows[np.isfinite(values[rows])]
    line, first = values[rows], np.diff(group[rows], prepend=group[rows[:1]] - 1) != 0
    place = np.arange(len(line))
    if filling.interpolated and filling.period:
        phase = misfits_of(line[: filling.phase_rows], filling.period).argmin()
        real = place % filling.period == phase
    elif filling.interpolated:
        real = first.copy()
        bends = bends_of(line, time[rows] if filling.by_time else None)
        real[1:-1] |= (bends > filling.tolerance) & ~first[2:]
    else:
        real = first | (np.diff(line, prepend=np.nan) != 0)
        if filling.period:  # a sample that is due is a sample, even if it repeats the last
            since = np.maximum.accumulate(np.where(real, place, 0))
            real |= ((place - since) % filling.period == 0) & ~first[since]
    samples = np.full(len(values), np.nan)
    samples[rows[real]] = line[real]
    return samples


def bends_of(line: Floats, time: Floats | None) -> Floats:
    """Twice the distance of each inner point from the straight line through its neighbours."""
    share: Floats | float = 0.5
    if time is not None:
        share = np.clip(np.diff(time)[:-1] / np.maximum(time[2:] - time[:-2], 1e-9), 0, 1)
    return 2 * np.abs(line[:-2] + share * (line[2:] - line[:-2]) - line[1:-1])


def misfits_of(line: Floats, period: int) -> Floats:
    """For each phase, the furthest that the line strays from straight between its samples."""
    if len(line) <= 2 * period:
        return np.zeros(period)
    spans = np.lib.stride_tricks.sliding_window_view(line, period + 1)
    straight = spans[:, :1] + np.linspace(0, 1, period + 1) * (spans[:, -1:] - spans[:, :1])
    strays = np.abs(spans - straight).max(axis=1)
    return np.pad(strays, (0, -len(strays) % period)).reshape(-1, period).max(axis=0)
