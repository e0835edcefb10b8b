"""Decides how the other tables join the target's rows, and shows training what that gives."""

from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError
from sublance.engine.events import Span
from sublance.engine.intake.joins import Joins
from sublance.engine.layout import Join
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Rows, is_filled, numbers_in
from sublance.engine.sensor.timing import steps
from sublance.io.order import Ordered, texts
from sublance.io.reading import Table
from sublance.io.source import cell_series, joined_rows
from sublance.training.codes import find_codes
from sublance.training.options import FitOptions, span
from sublance.training.spec import Spec

_STALE_STEPS = 3


def plan_joins(
    rows: Ordered,
    training: Rows,
    others: list[Table],
    spec: Spec,
    options: FitOptions,
    one_file: bool,
) -> tuple[dict[str, Table], list[str]]:
    """Put a join for each of the `others` in the spec. Gives the joined tables, and notes.

    `training` are the first of `rows`: those that are known before the test begins.
    """
    max_age, window = span("--max-age", options.max_age or 0), span("--window", options.window or 0)
    tables, notes = {}, []
    for other in others:
        try:
            join = _join_of(other, rows.table, spec)
            reached = _reached(
                joined_rows(other, join, spec, rows.table), training, join, rows.table
            )
        except SublanceError as error:
            if not one_file:
                raise
            notes.append(f"A sheet is not used. {error}")  # Workbooks often carry notes or charts.
            continue
        if not join.by_key:
            _set_spans(join, reached, spec.step, max_age.seconds, window.seconds)
        for ours in join.numbers:
            find_codes(ours, join.columns[ours], numbers_in(reached.cells[ours]), spec, options)
        spec.joins.append(join)
        tables[join.table] = other
    return tables, notes


def with_joined_columns(
    rows: Ordered, labels: Rows, tables: dict[str, Table], spec: Spec
) -> Ordered:
    """`rows` with every column that the joins could give, and a note on each join."""
    stream = Stream.of(labels)
    for join in spec.joins:
        stream.tables[join.table] = spec.without_codes(
            joined_rows(tables[join.table], join, spec, rows.table)
        )
    Joins(spec.joins, spec.when).run(stream)
    notes = [(_key_note if j.by_key else _time_note)(j, stream, rows.table) for j in spec.joins]
    names = [n for j in spec.joins for ours in j.columns for n in (ours, j.mean_of(ours))]
    columns = [cell_series(name, stream.cells[name]) for name in names if name in stream.cells]
    table = replace(rows.table, frame=rows.table.frame.with_columns(columns))
    return replace(rows, table=table, notes=[*rows.notes, *notes])


def keep_used_joins(spec: Spec) -> None:
    """Narrow the joins to the columns that the sensor reads, and part off those of the lab."""
    planned, used = spec.joins, spec.terms_of([*spec.inputs, *spec.tested])
    spec.joins, spec.lab_joins = [], []
    for join in planned:
        read = [ours for ours in join.columns if ours in used or join.mean_of(ours) in used]
        constants = [ours for ours in join.columns if ours in spec.constants]
        if read:
            spec.joins.append(_narrowed(join, [*read, *constants]))
        else:  # Nobody should have to give a table only so that its constants can be watched.
            spec.constants = {n: value for n, value in spec.constants.items() if n not in constants}
        if from_lab := [ours for ours in join.columns if ours in spec.lab_columns]:
            spec.lab_joins.append(replace(_narrowed(join, from_lab), window=0.0))


def _narrowed(join: Join, names: list[str]) -> Join:
    columns = {ours: own for ours, own in join.columns.items() if ours in names}
    return replace(join, columns=columns, texts=[name for name in join.texts if name in names])


def _join_of(other: Table, main: Table, spec: Spec) -> Join:
    by_key = bool(spec.key and other.find(spec.key))
    if by_key and spec.key:
        on = other.column(spec.key)
    elif spec.time and other.times:
        on = other.find(spec.time) or other.times[0]
    else:
        raise SublanceError(
            f"{other.name} cannot be joined to {main.name}: both need a time column, or a "
            "shared column named with --key. To read one sheet alone, name it with --sheet."
        )
    taken = {*main.frame.columns, *(name for join in spec.joins for name in join.columns)}
    skipped = {on, *other.times, spec.group and other.find(spec.group)}
    names = [name for name in other.frame.columns if name not in skipped]
    columns = {f"{name} [{other.name}]" if name in taken else name: name for name in names}
    worded = [ours for ours, own in columns.items() if other.frame[own].dtype == pl.String]
    # Two files in different folders may have one name.
    name = other.name + "'" * sum(join.table.rstrip("'") == other.name for join in spec.joins)
    return Join(name, on, by_key, columns, texts=worded)


def _reached(table: Rows, training: Rows, join: Join, main: Table) -> Rows:
    """The table's rows that the training rows could draw on. Nothing is decided by the others."""
    if join.by_key:
        return table[np.isin(table.key, training.key)]
    if not (count := int(np.searchsorted(table.time, training.time[-1], "right"))):
        raise SublanceError(
            f"{join.table} starts after the training rows of {main.name} end, so nothing "
            "joins: check the dates of both, or leave it out."
        )
    return table[:count]


def _set_spans(join: Join, table: Rows, step: float, max_age: float, window: float) -> None:
    # Tags of one export may each have their own pace, and the slowest must not go stale.
    filled = map(is_filled, table.cells.values())
    paces = [np.median(s) for f in filled if len(s := steps(table.time[f], table.group[f]))]
    join.max_age = max_age or _STALE_STEPS * float(max(paces, default=step))
    if window or min(paces, default=step) <= step / 2:
        join.window = window or step


def _key_note(join: Join, stream: Stream, main: Table) -> str:
    keys = stream.tables[join.table].key
    keys, counts = np.unique(keys[keys != 0], return_counts=True)
    found = np.any([is_filled(stream.cells[name]) for name in join.columns], axis=0)
    note = f"{join.table} is joined by {join.on}: {np.sum(found):,} of {len(stream):,} rows match"
    if not np.all(found):
        note += f" (the first that does not: {texts(main, join.on)[int(np.argmin(found))]})"
    if late := np.sum(np.isin(stream.key, keys) & ~found):
        note += (
            f"; {late:,} keys are blank there, or stamped later than the row that they would join"
        )
    if spare := np.sum(~np.isin(keys, stream.key)):
        note += f"; {spare:,} of its keys match no row"
    if repeated := np.sum(counts > 1):
        note += f"; {repeated:,} of its keys repeat, and their last rows count"
    return note + "."


def _time_note(join: Join, stream: Stream, main: Table) -> str:
    found = np.any([is_filled(stream.cells[name]) for name in join.columns], axis=0)
    age = Span(seconds=join.max_age)
    note = f"{join.table} is joined by time, taking the latest value up to {age} old"
    if join.window:
        note += f" and the mean of the {Span(seconds=join.window)} before"
    note += f": {np.sum(found):,} of {len(stream):,} rows match"
    if not np.all(found):
        note += f" (the first that does not: {main.place(int(np.argmin(found)))})"
    return note + "."
