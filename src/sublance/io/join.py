"""Brings other tables to the rows of the target's table, using only what was already known."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.names import fold
from sublance.engine.events import Span
from sublance.engine.sensor.timing import steps
from sublance.engine.spec import Join, Spec
from sublance.io.condition import condition_columns, holds
from sublance.io.order import Ordered, put_in_order, texts
from sublance.io.reading import Table
from sublance.io.stream import groups_of, without_codes

_STALE_STEPS = 3


def plan_join(
    other: Table, rows: Ordered, spec: Spec, max_age: float, window: float
) -> tuple[Join, Bools]:
    """How to join `other` to the training `rows`, and which of its rows those reach."""
    by_key = bool(spec.key and other.find(spec.key))
    if by_key and spec.key:
        on = other.column(spec.key)
    elif spec.time and other.times:
        on = other.find(spec.time) or other.times[0]
    else:
        raise SublanceError(
            f"{other.name} cannot be joined to {rows.table.name}: both need a time column, or a "
            "shared column named with --key. To read one sheet alone, name it with --sheet."
        )
    taken = {*rows.table.frame.columns, *(name for join in spec.joins for name in join.columns)}
    skipped = {on, *other.times, spec.group and other.find(spec.group)}
    names = [name for name in other.frame.columns if name not in skipped]
    columns = {f"{name} [{other.name}]" if name in taken else name: name for name in names}
    join = Join(other.name, on, by_key, columns)
    if by_key:
        keys = {fold(key) for key in texts(rows.table, on)}
        return join, np.array([fold(key) in keys for key in texts(other, on)], bool)

    ordered = put_in_order(other, on)
    assert rows.seconds is not None and ordered.seconds is not None
    early = ordered.seconds <= rows.seconds[-1]
    if not early.any():
        raise SublanceError(
            f"{other.name} starts after the training rows of {rows.table.name} end, so nothing "
            "joins: check the dates of both, or leave it out."
        )
    group = _groups(ordered.table, spec)
    # Tags of one export may each have their own pace, and the slowest must not go stale.
    filled = [early & ordered.table.frame[name].is_not_null().to_numpy() for name in names]
    paces = [np.median(s) for f in filled if len(s := steps(ordered.seconds[f], group[f]))]
    join.max_age = max_age or _STALE_STEPS * float(max(paces, default=spec.step))
    if window or min(paces, default=spec.step) <= spec.step / 2:
        join.window = window or spec.step
    reached = np.zeros(other.frame.height, bool)
    reached[ordered.places[early]] = True
    return join, reached


def joined(rows: Ordered, other: Table, join: Join, spec: Spec) -> Ordered:
    """`rows` with the columns that `join` takes from `other`, and a note on what did not match."""
    codes = {own: spec.missing[ours] for ours, own in join.columns.items() if ours in spec.missing}
    other = without_codes(other, codes)
    columns, note = (_by_key if join.by_key else _by_time)(rows, other, join, spec)
    table = replace(rows.table, frame=rows.table.frame.with_columns(columns))
    return replace(rows, table=table, notes=[*rows.notes, note])


def _by_key(rows: Ordered, other: Table, join: Join, spec: Spec) -> tuple[list[pl.Series], str]:
    theirs = [fold(key) for key in texts(other, join.on)]
    ours = [fold(key) for key in texts(rows.table, join.on)]
    clock = other.find(spec.time) if spec.time else None
    # A repeated key is taken for an amended record: the last one counts, but not one from later.
    found: dict[str, list[int]] = {}
    stamps = np.full(len(theirs), -np.inf)
    order = np.arange(len(theirs))
    if rows.seconds is not None and other.times:
        timed = put_in_order(other, clock or other.times[0])
        stamps[timed.places] = timed.seconds
        order = np.concatenate([timed.unplaced, timed.places])
    for place in order.tolist():
        found.setdefault(theirs[place], []).append(place)
    found.pop("", None)
    now = np.full(len(rows), np.inf) if rows.seconds is None else rows.seconds
    match = [
        next((place for place in reversed(found.get(key, [])) if stamps[place] <= time), None)
        for key, time in zip(ours, now.tolist(), strict=True)
    ]
    index = pl.Series(match, dtype=pl.Int64)
    columns = [
        other.frame[other.column(own)].gather(index).alias(n) for n, own in join.columns.items()
    ]
    lost = [
        key for key, place in zip(texts(rows.table, join.on), match, strict=True) if place is None
    ]
    late = sum(place is None and key in found for key, place in zip(ours, match, strict=True))
    note = f"{other.name} is joined by {join.on}: "
    note += f"{len(rows) - len(lost):,} of {len(rows):,} rows match"
    if lost:
        note += f" (the first that does not: {lost[0]})"
    if late:
        note += f"; {late:,} keys are stamped later there than the row that they would join"
    if spare := len(found.keys() - set(ours)):
        note += f"; {spare:,} of its keys match no row"
    if repeated := sum(len(places) > 1 for places in found.values()):
        note += f"; {repeated:,} of its keys repeat, and their last rows count"
    return columns, note + "."


def _by_time(rows: Ordered, other: Table, join: Join, spec: Spec) -> tuple[list[pl.Series], str]:
    on = other.find(join.on) or (other.times or [other.column(join.on)])[0]
    assert spec.time is not None and rows.seconds is not None
    zoned = on in other.offsets, rows.table.column(spec.time) in rows.table.offsets
    if zoned[0] != zoned[1]:  # only one file gives offsets, so the wall clock is what they share
        other = replace(other, offsets={})
    ordered = put_in_order(other, on)
    seconds = ordered.seconds
    assert seconds is not None
    now = rows.seconds + (
        0 if zoned[0] else rows.table.offsets.get(rows.table.column(spec.time), 0)
    )
    group = _groups(ordered.table, spec)
    shared = not (spec.group and other.find(spec.group))
    asking = np.zeros(len(rows), np.int64) if shared else groups_of(rows.table, spec)

    # One sorted axis serves all groups: each has its own stretch of it.
    lanes, lane = np.unique(np.concatenate([group, asking]), return_inverse=True)
    order = np.argsort(group, kind="stable") if len(lanes) > 1 else np.arange(len(group))
    stride = len(group) + 1
    axis, base = (
        (lane[: len(group)] * stride + np.arange(len(group)))[order],
        lane[len(group) :] * stride,
    )

    def count_until(times: Floats, side: Literal["left", "right"]) -> Ints:
        return np.searchsorted(axis, base + np.searchsorted(seconds, times, side))

    end, oldest = count_until(now, "right"), count_until(now - join.max_age, "left")
    start = count_until(now - join.window, "right")
    running = np.ones(len(order), bool)
    if spec.when and all(map(other.find, condition_columns(spec.when))):
        running = holds(spec.when, ordered.table)[order]  # stops stay out of the means
    columns, matched = [], np.zeros(len(rows), bool)
    for ours, own in join.columns.items():
        cells = ordered.table.frame[ordered.table.column(own)]
        cells = cells.gather(order) if len(lanes) > 1 else cells
        filled = np.flatnonzero(cells.is_not_null().to_numpy())
        last = np.searchsorted(filled, end)
        fresh = last > np.searchsorted(filled, oldest)
        matched |= fresh
        index = pl.Series(np.where(fresh, np.append(filled, 0)[last - 1], np.nan), nan_to_null=True)
        columns.append(cells.gather(index.cast(pl.Int64)).alias(ours))
        if join.window and ours not in spec.categories:
            values = cells.cast(pl.Float64, strict=False).to_numpy()
            filled = np.flatnonzero(np.isfinite(values) & running)
            last, first = np.searchsorted(filled, end), np.searchsorted(filled, start)
            values = np.append(values[filled], 0)
            sums = np.add.reduceat(values, np.column_stack([first, last]).ravel())[::2]
            means = np.where(last > first, sums / np.maximum(last - first, 1), np.nan)
            columns.append(pl.Series(join.mean_of(ours), means, nan_to_null=True))
    note = (
        f"{other.name} is joined by time, taking the latest value up to "
        f"{Span(seconds=join.max_age)} old"
    )
    if join.window:
        note += f" and the mean of the {Span(seconds=join.window)} before"
    note += f": {matched.sum():,} of {len(rows):,} rows match"
    if not matched.all():
        note += f" (the first that does not: {rows.table.place(int(matched.argmin()))})"
    return columns, note + "."


def _groups(table: Table, spec: Spec) -> Ints:
    """A table without the group column serves every group."""
    return groups_of(
        table, spec if spec.group and table.find(spec.group) else replace(spec, group=None)
    )
