"""Where a row is a whole cast, though the plant writes one for each of its samples.

The cast keeps the time and the readings of its first sample. Its result is its last sample's, so a
further sample is a correction. Neither then depends on where an export was cut.
"""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.engine.history.placing import REPEATED, Placed, Placing
from sublance.engine.rows import NO_ID, Rows


def first_of_each(key: Ints, time: Floats, within: float) -> Ints:
    """For each row, the first that has its key and is at most so many seconds older.

    >>> first_of_each(np.array([7, 9, 7, 0, 0, 7]), np.array([0, 1, 2, 3, 4, 60.0]), 10)
    array([0, 1, 0, 3, 4, 5])
    """
    firsts, begun, times = np.arange(len(key)), dict[int, int](), time.tolist()
    for row, own in enumerate(key.tolist()):
        # Rows with no time are NaN apart, and so are told by their keys alone.
        if own in begun and not abs(times[row] - times[begun[own]]) > within:
            firsts[row] = begun[own]
        elif own:
            begun[own] = row
    return firsts


def last_filled(values: Floats, firsts: Ints) -> Floats:
    """For each row, the last value that is not blank among the rows that have its first."""
    last, filled = np.full(len(values), -1), np.flatnonzero(np.isfinite(values))
    np.maximum.at(last, firsts[filled], filled)
    return np.append(values, np.nan)[last[firsts]]


def enter_once_each(placing: Placing, rows: Rows) -> tuple[Placed, Rows]:
    """Enter each cast's first row. Also gives the rows with one result a cast, the last."""
    history, layout = placing.history, placing.layout
    within = layout.same_key_within
    firsts = first_of_each(rows.key, rows.time, within)
    results, is_first = {}, firsts == np.arange(len(rows))
    for name in rows.cells.keys() & layout.lab:
        results[name] = np.where(is_first, last_filled(rows.cells[name], firsts), np.nan)
    rows = replace(rows, cells=rows.cells | results)

    def earlier_row(row: int) -> int:
        """The number of the row of the history that this one is a later sample of, or -1."""
        old = history.rows
        since = rows.time[row] - old.time
        begun = np.flatnonzero((old.key == rows.key[row]) & (since > 0) & (since <= within))
        return history.first + int(begun[0]) if len(begun) else -1

    leading = np.unique(firsts)
    may_go_on = np.isin(rows.key[leading], history.rows.key) & (rows.key[leading] != 0)
    going_on = [row for row in leading[may_go_on].tolist() if earlier_row(row) >= 0]
    entering = np.setdiff1d(leading, going_on)
    if len(entering) == len(rows):
        return placing.enter(rows), rows
    placed = placing.enter(rows[entering]).among(rows, entering, REPEATED)
    placed.numbers[going_on] = [earlier_row(row) for row in going_on]
    placed.numbers = placed.numbers[firsts]
    # A live result names the reading of its own sample.
    named = (placed.fates == REPEATED) & (placed.numbers >= 0) & (rows.id != NO_ID)
    history.lend_ids(placed.numbers[named] - history.first, rows.id[named])
    return placed, rows
