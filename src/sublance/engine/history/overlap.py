"""Which rows of a block only repeat rows that the history already holds."""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.names import text_checksums
from sublance.engine.history.clock_change import HOUR, may_be_doubled, second_pass
from sublance.engine.layout import Layout
from sublance.engine.rows import NO_ID, Column, Rows, agree, is_filled

_MIXER = np.int64(0x2545F4914F6CDD1D)
_MOST_SHIFTS = 1000
_CONVINCING = 1e-3
_ANCHOR_ROWS = 3
_ROWS_FOR_A_MISMATCH = 10
_RECENT_ROWS, _STRAY_SHARE = 1024, 0.02


def repeats_by_label(
    new: Rows, old: Rows, names: list[str], layout: Layout, *, shared: bool, live: bool = False
) -> Ints:
    """For each new row, the place of the old row that it repeats, or -1.

    A row is known by its label: its time, key and group. Where that does not tell rows apart
    (`shared` labels, a doubled hour, two live readings at once), the columns `names` must agree as
    well, unless the row lies inside a stretch that is plainly being given again.
    """
    places = repeats_by_content(new, old, names, layout)
    if (places >= 0).all():
        return places
    ours, theirs = _labels(old), _labels(new)
    may_match = old.id == NO_ID if live else np.ones(len(old), bool)

    def pair(which: Bools, theirs: Ints, ours: Ints) -> None:
        which, free = which & (places < 0), may_match & ~_is_among(places, len(old))
        places[which] = _paired(theirs[which], np.where(free, ours, 0))

    # A column that the other old rows all lack, as an upgraded sensor's may, has no say.
    others = ~_is_among(places, len(old))
    known = [name for name in names if is_filled(old.cells[name][others]).any()]
    if shared and 0 < len(known) < len(names):
        pair(places < 0, _contents(new, known), _contents(old, known))

    # A file may start among the rows of one label, or in a doubled hour, and need not hold all.
    opening = theirs[np.unique(new.group, return_index=True)[1]]
    doubled = may_be_doubled(new.time) & (layout.utc_offset is None)
    restated = np.logical_or.accumulate(places >= 0) & ~np.isin(theirs, opening)
    pair(restated & ~(doubled & (new.time - new.time[0] < HOUR)), theirs, ours)
    if not shared:
        pair(_is_unique(theirs) & np.isin(theirs, ours[_is_unique(ours)]) & ~doubled, theirs, ours)
    return places


def share_labels(rows: Rows) -> bool:
    """Whether it is usual for these rows to share a label, as where stamps are only dates."""
    unique = _is_unique(_labels(rows[-_RECENT_ROWS:]))
    return bool(np.sum(~unique) > _STRAY_SHARE * len(unique))


def have_labels_of(rows: Rows, others: Rows) -> Bools:
    """Which rows have the time, key and group of one of the others."""
    return np.isin(_labels(rows), _labels(others))


def last_of_each_label(rows: Rows) -> Rows:
    """Without the records that a later one of the same time, key and group has amended."""
    from_end = np.unique(_labels(rows)[::-1], return_index=True)[1]
    return rows[np.sort(len(rows) - 1 - from_end)]


def repeats_by_content(new: Rows, old: Rows, names: list[str], layout: Layout) -> Ints:
    """As `repeats_by_label`, where the label and the columns `names` must all agree."""
    ours = _contents(old, names)
    places = _paired(_contents(new, names), ours)
    # A file that starts within the second pass of a doubled hour cannot show that it does.
    if layout.utc_offset is None and (again := (places < 0) & may_be_doubled(new.time)).any():
        moved = replace(new[again], time=second_pass(new.time[again]))
        places[again] = _paired(_contents(moved, names), ours)
    return places


def repeats_by_key(new: Rows, old: Rows, places: Ints) -> Ints:
    """By key and group alone: the old row of each new row that has none in `places`, or -1."""
    theirs, ours = (_mixed([rows.key, rows.group]) for rows in (new, old))
    free = ~_is_among(places, len(old)) & (old.key != 0)
    found = np.full(len(new), -1)
    found[places < 0] = _paired(theirs[places < 0], np.where(free, ours, 0))
    return found


def shift_by_values(new: Floats, old: Floats) -> int:
    """For rows with no time or key: the place in `old` that the first row of `new` has.

    It is past the end unless a run of rows repeats, and below zero if `new` starts earlier. The
    last column is the lab's. Its cells, and a few of the others, may have been filled in or mended.
    """
    width = max(new.shape[1] - 1, 1)
    readings, earlier = new[:, :width], old[:, :width]
    if not (shifts := _likely_shifts(readings, earlier)):
        return len(old)
    # In a steady plant equal rows are chance, so it takes more of them to show a repeat.
    chance = 1 - len(np.unique(_mixed(list(map(_hashed, earlier.T))))) / len(old)
    for shift in shifts:
        first, stop = max(shift, 0), min(shift + len(new), len(old))
        ours, theirs = slice(first, stop), slice(first - shift, stop - shift)
        alike = _same(earlier[ours], np.where(np.isnan(earlier[ours]), np.nan, readings[theirs]))
        if np.sum(~alike) > len(alike) // _ROWS_FOR_A_MISMATCH:
            continue
        repeated = earlier[ours][alike]
        changes = np.sum(~_same(repeated[1:], repeated[:-1]))
        if np.sum(~alike) > changes // _ROWS_FOR_A_MISMATCH:
            continue
        results = np.column_stack([old[ours, -1], new[theirs, -1]])
        results = results[np.isfinite(results).all(axis=1)]
        agree = _same(results[:, :1], results[:, 1:])
        evidence = chance ** (1 + changes) * 0.5 ** np.sum(agree)
        reaches_end = stop == len(old) or stop - first >= 3
        if reaches_end and evidence < _CONVINCING and np.sum(~agree) <= len(agree) // 2:
            return shift
    return len(old)


def _likely_shifts(new: Floats, old: Floats) -> list[int]:
    """Those at which one of the last old rows, or of the first new ones, meets its equal."""
    shifts = set[int]()
    for row in _run_starts(old)[-_ANCHOR_ROWS:]:
        # A column that the old rows lack, as an upgraded sensor's may, has no say.
        if (known := ~np.isnan(old[row])).any():
            equals = _equals_of(old[row, known], new[:, known])
            shifts.update((row - equals[:_MOST_SHIFTS]).tolist())
    for row in _run_starts(new)[:_ANCHOR_ROWS]:
        equals = _equals_of(new[row], old)
        shifts.update((equals[-_MOST_SHIFTS:] - row).tolist())
    return sorted(shifts)


def _run_starts(rows: Floats) -> Ints:
    """The rows that differ from the one before. Those of a standstill would fit anywhere."""
    blank = np.isnan(rows)
    moved = (rows[1:] != rows[:-1]) & ~(blank[1:] & blank[:-1])
    return np.flatnonzero(np.append(True, moved.any(axis=1)))


def _equals_of(row: Floats, rows: Floats) -> Ints:
    """The places of `row` among `rows`. The first column rules out most, at little cost."""
    possible = np.flatnonzero(_same(rows[:, :1], row[:1]))
    return possible[_same(rows[possible], row)] if len(possible) else possible


def _same(a: Floats, b: Floats) -> Bools:
    return np.asarray(agree(a, b).all(axis=-1))


def _labels(rows: Rows) -> Ints:
    microseconds = np.round(np.nan_to_num(rows.time) * 1e6).astype(np.int64)
    return _mixed([microseconds, rows.key, rows.group])


def _contents(rows: Rows, names: list[str]) -> Ints:
    return _mixed([_labels(rows), *(_hashed(rows.cells[name]) for name in names)])


def _hashed(column: Column) -> Ints:
    """Numbers count to seven digits, which is as far as two exports of one value agree."""
    if column.dtype == object:
        return text_checksums(column)
    rounded = np.nan_to_num(np.clip(column, -1e38, 1e38), nan=3e38).astype(np.float32)
    rounded += 0.0  # This makes -0.0 into 0.0, whose bits differ.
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
