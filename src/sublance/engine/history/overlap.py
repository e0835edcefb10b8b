"""Which rows of a block only repeat rows that the history already holds."""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.names import text_checksums
from sublance.engine.history.clock_change import may_be_doubled, second_pass
from sublance.engine.layout import Layout
from sublance.engine.rows import NO_ID, Column, Rows

_MIXER = np.int64(0x2545F4914F6CDD1D)
_MOST_SHIFTS = 2000
_CONVINCING = 1e-3


def repeats_by_label(new: Rows, old: Rows, layout: Layout, live: bool) -> Ints:
    """For each new row, the place of the old row that it repeats, or -1.

    A row is known by its time, key and group. Where these do not tell rows apart (stamps that are
    only dates, a doubled hour, two live readings at once), its values must agree as well.
    """
    names = [name for name in (*layout.numbers, *layout.texts) if name not in layout.optional]
    places = repeats_by_content(new, old, names, layout)
    ours, theirs = _labels(old), _labels(new)
    free = _is_unique(ours) & ~_is_among(places, len(old))
    if live:
        free &= old.id == NO_ID
    alone = _is_unique(theirs) & (places < 0)
    if layout.utc_offset is None:
        alone &= ~may_be_doubled(new.time)
    places[alone] = _paired(theirs[alone], np.where(free, ours, 0))
    return places


def repeats_by_content(new: Rows, old: Rows, names: list[str], layout: Layout) -> Ints:
    """The same, where time, key, group and the columns `names` must all agree."""
    ours = _contents(old, names)
    places = _paired(_contents(new, names), ours)
    # A file that starts within the second pass of a doubled hour cannot show that it does.
    if layout.utc_offset is None and (again := (places < 0) & may_be_doubled(new.time)).any():
        moved = replace(new[again], time=second_pass(new.time[again]))
        places[again] = _paired(_contents(moved, names), ours)
    return places


def repeats_by_key(new: Rows, old: Rows, awaiting: Bools) -> Ints:
    """The same by key and group alone, among the old rows that are `awaiting` a result."""
    theirs, ours = (_mixed([rows.key, rows.group]) for rows in (new, old))
    return _paired(theirs, np.where(awaiting & (old.key != 0), ours, 0))


def shift_by_values(new: Floats, old: Floats) -> int:
    """For rows with no time or key: the place in `old` that the first row of `new` has.

    It is past the end unless a run of rows repeats, and below zero if `new` starts earlier. The
    last column is the lab's, which may have been filled in or mended since.
    """
    width = max(new.shape[1] - 1, 1)
    readings, earlier = new[:, :width], old[:, :width]
    ends = len(old) - 1 - np.flatnonzero(_same(readings, earlier[-1]))
    starts = np.flatnonzero(_same(earlier, readings[0]))
    shifts = np.union1d(ends[:_MOST_SHIFTS], starts[-_MOST_SHIFTS:]).tolist()
    if not shifts:
        return len(old)
    # In a steady plant equal rows are chance, so it takes more of them to show a repeat.
    chance = 1 - len(np.unique(_mixed(list(map(_hashed, earlier.T))))) / len(old)
    for shift in shifts:
        first, stop = max(shift, 0), min(shift + len(new), len(old))
        ours, theirs = slice(first, stop), slice(first - shift, stop - shift)
        if not _same(earlier[ours], readings[theirs]).all():
            continue
        results = np.column_stack([old[ours, -1], new[theirs, -1]])
        results = results[np.isfinite(results).all(axis=1)]
        agree = _same(results[:, :1], results[:, 1:])
        changes = np.sum(~_same(earlier[ours][1:], earlier[ours][:-1]))
        evidence = chance ** (1 + changes) * 0.5 ** np.sum(agree)
        reaches_end = stop == len(old) or stop - first >= 3
        if reaches_end and evidence < _CONVINCING and np.sum(~agree) <= len(agree) // 2:
            return shift
    return len(old)


def _same(a: Floats, b: Floats) -> Bools:
    return np.asarray(np.isclose(a, b, rtol=1e-7, atol=0, equal_nan=True).all(axis=-1))


def _labels(rows: Rows) -> Ints:
    microseconds = np.round(np.nan_to_num(rows.time) * 1e6).astype(np.int64)
    return _mixed([microseconds, rows.key, rows.group])


def _contents(rows: Rows, names: list[str]) -> Ints:
    return _mixed([_labels(rows), *(_hashed(rows.cells[name]) for name in names)])


def _hashed(column: Column) -> Ints:
    """Numbers count to seven digits, which is as far as two exports of one value agree."""
    if column.dtype == object:
        return text_checksums(column)
    rounded = np.nan_to_num(np.clip(column, -1e38, 1e38), nan=3e38).astype(np.float32) + 0
    return rounded.view(np.int32).astype(np.int64)


def _mixed(parts: list[Ints]) -> Ints:
    """One number for each row, which differs if any part does. The products wrap round."""
    mixed = np.ones(len(parts[0]), np.int64)
    for part in parts:
        mixed = (mixed ^ part) * _MIXER
        mixed ^= (mixed >> 32) & 0xFFFFFFFF
    return mixed


def _paired(theirs: Ints, ours: Ints) -> Ints:
    """The place in `ours` of each of `theirs`, or -1. The nth of equal ones gets the nth.

    >>> _paired(np.array([5, 7, 5, 5]), np.array([5, 6, 5]))
    array([ 0, -1,  2, -1])
    """
    order, their_order = np.argsort(ours, kind="stable"), np.argsort(theirs, kind="stable")
    wanted, held = theirs[their_order], ours[order]
    nth = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    at = np.searchsorted(held, wanted) + nth
    found = at < np.searchsorted(held, wanted, "right")
    places = np.full(len(theirs), -1)
    places[their_order[found]] = order[at[found]]
    return places


def _is_unique(labels: Ints) -> Bools:
    _, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return counts[which] == 1


def _is_among(places: Ints, count: int) -> Bools:
    return np.bincount(places[places >= 0], minlength=count) > 0
