"""How a table that is joined by time is read: how long values hold, and how long a mean is."""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.engine.intake.joins import TimeLookup
from sublance.engine.layout import Join
from sublance.engine.rows import Column, Rows, is_filled
from sublance.engine.sensor.timing import steps

_STALE_STEPS = 3
_FEW_CHANGES = 5
_READINGS_IN_A_WINDOW = (3, 6, 12, 24, 48, 120, 240, 480, 1440)
_PENALTIES = np.array([0.3, 3.0, 30.0, 300.0])
_FEWEST_SAMPLES, _MOST_SAMPLES = 20, 2000
_CONVINCING = 4.0
"""A likelihood-ratio statistic, by which another window must beat the time between samples."""


def with_spans(join: Join, table: Rows, step: float, max_age: float, window: float) -> Join:
    """`step` is the lab's. `max_age` and `window` are the user's, or else 0."""
    gaps = {name: steps(table.time[f], table.group[f]) for name, f in _filled(table).items()}
    on_change = [name for name in gaps if _is_logged_on_change(table.cells[name], gaps[name], step)]
    # Tags of one export may each have their own pace, and the slowest must not go stale.
    paces = [np.median(each) for name, each in gaps.items() if len(each) and name not in on_change]
    is_fast = min(paces, default=step) <= step / 2
    return replace(
        join,
        on_change=[] if max_age else on_change,
        max_age=max_age or _STALE_STEPS * float(max(paces, default=step)),
        window=window or (step if is_fast else 0.0),
    )


def _filled(table: Rows) -> dict[str, Bools]:
    return {name: is_filled(column) for name, column in table.cells.items()}


def _is_logged_on_change(column: Column, gaps: Floats, lab_step: float) -> bool:
    """Such a tag never has one value twice in a row, and is silent for uneven, long times."""
    values = column[is_filled(column)]
    if not len(values) or np.mean(np.append(values[1:] == values[:-1], False)) > 0.02:
        return False
    if len(values) < _FEW_CHANGES:
        return len(column) > 10 * _FEW_CHANGES
    short, usual, long = np.quantile(gaps, [0.25, 0.5, 0.75]) if len(gaps) else (1, 1, 1)
    is_often_stale = gaps[gaps > max(_STALE_STEPS * usual, lab_step)].sum() > 0.05 * gaps.sum()
    is_sparse = len(values) < len(column) / 10
    return bool(long > 1.5 * short and (is_often_stale or is_sparse))


def best_window(join: Join, table: Rows, samples: Rows, y: Floats) -> float:
    """The window over which the tags' means say most of these results, beside the latest values.

    A week's mean says little of a column that settles in hours.
    """
    samples, y = samples[np.isfinite(y)][-_MOST_SAMPLES:], y[np.isfinite(y)][-_MOST_SAMPLES:]
    between = steps(table.time, table.group)
    if len(y) < _FEWEST_SAMPLES or not len(between) or not join.averaged:
        return join.window
    lookup, always = TimeLookup(table, samples.time, samples.group), np.ones(len(table), bool)
    steady = [np.append(y.mean(), y[:-1]), *lookup.latest(join.averaged, join.max_age).values()]
    pace = float(np.median(between))
    shorter = [pace * count for count in _READINGS_IN_A_WINDOW if pace * count < 0.7 * join.window]
    deviances = {
        window: _deviance([*steady, *lookup.means(join.averaged, window, always).values()], y)
        for window in (join.window, *shorter)
    }
    deviances[join.window] -= _CONVINCING
    return min(deviances, key=lambda window: deviances[window])


def _deviance(columns: list[Floats], y: Floats) -> float:
    """n log of the leave-one-out error of a ridge regression, at its best penalty."""
    X = np.column_stack([column for column in columns if np.isfinite(column).any()])
    X = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.maximum(np.nanstd(X, axis=0), 1e-300))
    U, sizes, _ = np.linalg.svd(X.clip(-4, 4), full_matrices=False)
    shares = sizes[:, None] ** 2 / (sizes[:, None] ** 2 + _PENALTIES)
    centred = np.clip(y, *np.quantile(y, [0.01, 0.99]))
    centred -= centred.mean()
    errors = centred[:, None] - U @ (shares * (U.T @ centred)[:, None])
    leverage = U**2 @ shares + 1 / len(y)
    return len(y) * float(np.log(np.mean((errors / (1 - leverage)) ** 2, axis=0).min() + 1e-300))
