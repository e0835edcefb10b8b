"""Where a new file joins on to what a sensor has already seen."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.names import sort_key
from sublance.engine.events import Readings
from sublance.engine.spec import Spec
from sublance.io.order import Ordered, texts
from sublance.io.stream import Bookmark


class Overlap(NamedTuple):
    seen: Bools
    """The rows of the file that are not new."""
    places: Ints
    """For each row, its place among the sensor's latest rows, or -1."""


def find_overlap(
    rows: Ordered, readings: Readings, labs: Floats, log: Readings, bookmark: Bookmark, spec: Spec
) -> Overlap:
    if not spec.ordered:
        return Overlap(np.zeros(len(rows), bool), np.full(len(rows), -1))
    if not (spec.time or spec.key):
        inputs = len(spec.input_tags)
        old = np.column_stack([log.values[:, :inputs], bookmark.labs[:, 0]])
        shift = _repeated_rows(np.column_stack([readings.values[:, :inputs], labs[:, 0]]), old)
        places = np.arange(len(rows)) + shift
        return Overlap(places < len(log), np.where(places < len(log), places, -1).clip(-1))

    # Rows are told apart by all that there is of time, key and group.
    ours = _names(log, bookmark.keys, spec)
    theirs = _names(readings, texts(rows.table, spec.key) if spec.key else [], spec)
    index: dict[object, list[int]] = {}
    for place, name in enumerate(ours):
        index.setdefault(name, []).append(place)
    # Groups may number their rows apart, so a key counts only within its group.
    ends = {0 if spec.time else group: order for order, _, group in ours}
    end, inputs = max(ends.values()), len(spec.input_tags)
    shared = len(index) < len(ours)  # then stamps are coarse, and only the readings can tell
    seen, places = np.zeros(len(rows), bool), np.full(len(rows), -1)
    for row, name in enumerate(theirs):
        if name[0] > end and (spec.time or not spec.group):
            break
        same, its_end = index.get(name, []), ends.get(0 if spec.time else name[2], ())
        if shared and name[0] == its_end:
            same = [p for p in same if _same(log.values[p, :inputs], readings.values[row, :inputs])]
        seen[row] = name[0] < its_end or bool(same) or (name in index and not shared)
        if same:
            places[row] = same[0]
            index[name].remove(same[0])
    return Overlap(seen, places)


def _same(a: Floats, b: Floats) -> Bools:
    return np.asarray(np.isclose(a, b, rtol=1e-7, atol=0, equal_nan=True).all(axis=-1))


def _names(
    readings: Readings, keys: list[str], spec: Spec
) -> list[tuple[tuple[float | str, ...], str, int]]:
    keys = keys or [""] * len(readings)
    order = [(time,) for time in readings.time.tolist()] if spec.time else map(sort_key, keys)
    return list(
        zip(order, keys if spec.time else [""] * len(keys), readings.group.tolist(), strict=True)
    )


def _repeated_rows(new: Floats, old: Floats) -> int:
    """The place in `old` that the first row of `new` has: past the end unless rows repeat.

    The last column is the lab's, which may have been filled in or mended since.
    """
    width = max(new.shape[1] - 1, 1)
    readings, earlier = new[:, :width], old[:, :width]

    ends = len(old) - 1 - np.flatnonzero(_same(readings, earlier[-1]))
    starts = np.flatnonzero(_same(earlier, readings[0]))
    # In a steady plant equal rows are chance, so it takes more of them to show a repeat.
    chance = 1 - len(np.unique(np.nan_to_num(earlier), axis=0)) / len(old)
    for shift in np.union1d(ends[:2000], starts).tolist():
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
        if reaches_end and evidence < 1e-3 and np.sum(~agree) <= len(agree) // 2:
            return shift
    return len(old)
