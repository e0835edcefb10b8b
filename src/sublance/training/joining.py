"""Decides how the other tables join the target's rows, and shows training what that gives."""

from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.names import fold
from sublance.engine.events import LabResults
from sublance.engine.history.events import as_events
from sublance.engine.layout import EventTable, Join
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Rows, numbers_in
from sublance.io.order import Ordered
from sublance.io.reading import Table, missing_codes
from sublance.io.source import cell_series, joined_rows
from sublance.training.codes import find_codes
from sublance.training.events import refuse_unknown_events, with_events, with_totals
from sublance.training.notes import join_note
from sublance.training.options import FitOptions, span
from sublance.training.spec import Spec
from sublance.training.windows import best_window, with_spans


def plan_joins(
    rows: Ordered,
    training: Rows,
    others: list[Table],
    spec: Spec,
    options: FitOptions,
    one_file: bool,
) -> tuple[dict[str, Table], list[str]]:
    """Put a join for each of the `others` in the spec. Gives the joined tables, and notes.

    `training` are the first of `rows`: those that are known before the test begins. They hold the
    target, where its result is in by then.
    """
    refuse_unknown_events(others, options)
    tables, notes = {}, list[str]()
    for other in others:
        try:
            join = with_events(
                _join_of(other, rows.table, spec, options), other, training, spec, options
            )
            reached = _reached(
                joined_rows(other, join, spec, rows.table), training, join, rows.table
            )
        except SublanceError as error:
            if not one_file:
                raise
            # Workbooks often carry notes or charts.
            notes.append(_("A sheet is not used. {reason}", reason=error))
            continue
        if join.events:
            join = with_totals(join, reached, spec, options)
        elif not join.by_key:
            join = _with_window(join, reached, training, spec, options)
        spec.joins.append(join)
        tables[join.table] = other
    return tables, notes


def _with_window(join: Join, table: Rows, training: Rows, spec: Spec, options: FitOptions) -> Join:
    max_age, window = span("--max-age", options.max_age or 0), span("--window", options.window or 0)
    join = with_spans(join, table, spec.step, max_age.seconds, window.seconds)
    # A mean's name holds its window, so one that the user has named is as good as given.
    if window or "(mean of " in str([options.sums, options.formula, options.when]):
        return join
    coded = replace(spec, missing={n: missing_codes(n, table.cells[n], {}) for n in join.averaged})
    y = training.cells[spec.target]
    return replace(join, window=best_window(join, coded.without_codes(table), training, y))


def find_joined_codes(
    tables: dict[str, Table], training: Rows, main: Table, spec: Spec, options: FitOptions
) -> None:
    for join in spec.joins:
        reached = _reached(joined_rows(tables[join.table], join, spec, main), training, join, main)
        for ours in (name for name in join.numbers if name not in join.times):
            find_codes(ours, join.columns[ours], numbers_in(reached.cells[ours]), spec, options)


def with_joined_columns(
    rows: Ordered, labels: Rows, tables: dict[str, Table], spec: Spec
) -> Ordered:
    """`rows` with every column that the joins could give, and a note on each join."""
    stream = Stream.of(labels)
    for join in spec.joins:
        table = spec.without_codes(joined_rows(tables[join.table], join, spec, rows.table))
        stream.tables[join.table] = as_events(join, table) if join.events else table
    if spec.heat_samples:
        y = spec.without_codes(
            replace(labels, cells={spec.target: rows.table.numbers(spec.target)})
        )
        sampled = np.flatnonzero(np.isfinite(values := y.cells[spec.target]))
        stream.results = LabResults.of(
            sampled, values[sampled, None], labels.time[sampled], spec.delay
        )
    for stage in spec.joining_stages():
        stage.run(stream)
    lookups = [join for join in spec.joins if not join.events]
    notes = [join_note(join, stream, rows.table) for join in lookups]
    names = [*spec.rolled_up, *(name for join in lookups for name in join.made)]
    columns = [cell_series(name, stream.cells[name]) for name in names]
    joined = replace(rows.table, frame=rows.table.frame.with_columns(columns))
    return replace(rows, table=joined, notes=[*rows.notes, *notes])


def keep_used_joins(spec: Spec) -> None:
    """Narrow the joins to the columns that the sensor reads, and part off those of the lab."""
    planned, used = spec.joins, spec.terms_of([*spec.inputs, *spec.tested])
    spec.joins, spec.lab_joins = [], []
    for join in planned:
        if join.events:
            if totals := {name: each for name, each in join.events.totals.items() if name in used}:
                spec.joins.append(_with_only(join, replace(join.events, totals=totals)))
            continue
        read = [ours for ours in join.columns if ours in used or join.mean_of(ours) in used]
        constants = [ours for ours in join.columns if ours in spec.constants]
        if read:
            spec.joins.append(_narrowed(join, [*read, *constants]))
        else:  # Nobody should have to give a table only so that its constants can be watched.
            spec.constants = {n: value for n, value in spec.constants.items() if n not in constants}
        if from_lab := [ours for ours in join.columns if ours in spec.lab_columns]:
            spec.lab_joins.append(replace(_narrowed(join, from_lab), window=0.0))


def _with_only(join: Join, events: EventTable) -> Join:
    """The join with these events, and only the columns that their totals rest on."""
    needed = {name for total in events.totals.values() for name in events.columns_of(total)}
    ends = {name: end for name, end in events.ends.items() if name in needed}
    start, duration = (name if name in needed else None for name in (events.start, events.duration))
    events = replace(events, ends=ends, start=start, duration=duration)
    return replace(_narrowed(join, [*ends, *ends.values()]), events=events)


def _narrowed(join: Join, names: list[str]) -> Join:
    def kept(some: list[str]) -> list[str]:
        return [name for name in some if name in names]

    columns = {ours: own for ours, own in join.columns.items() if ours in names}
    return replace(
        join,
        columns=columns,
        texts=kept(join.texts),
        times=kept(join.times),
        on_change=kept(join.on_change),
    )


def _join_of(other: Table, main: Table, spec: Spec, options: FitOptions) -> Join:
    by_key = bool(spec.key and other.find(spec.key))
    if by_key and spec.key:
        on = other.column(spec.key)
    elif spec.time and other.times:
        on = other.find(spec.time) or other.times[0]
    else:
        raise SublanceError(
            _(
                "{table} cannot be joined to {main}: both need a time column, or a shared column "
                "named with --key. To read one sheet alone, name it with --sheet.",
                table=other.name,
                main=main.name,
            )
        )
    # A time is of use only to a formula.
    in_formulas = [n for n in other.times if by_key and fold(n) in fold(str(options.formula))]
    skipped = {on, *other.times, spec.group and other.find(spec.group)}.difference(in_formulas)
    names = [name for name in other.frame.columns if name not in skipped]
    columns = {f"{name} [{other.name}]" if spec.is_taken(name) else name: name for name in names}
    worded = [ours for ours, own in columns.items() if other.frame[own].dtype == pl.String]
    times = [ours for ours, own in columns.items() if own in other.times]
    # Two files in different folders may have one name.
    name = other.name + "'" * sum(join.table.rstrip("'") == other.name for join in spec.joins)
    return Join(name, on, by_key, columns, texts=worded, times=times)


def _reached(table: Rows, training: Rows, join: Join, main: Table) -> Rows:
    """The table's rows that the training rows could draw on. Nothing is decided by the others."""
    if join.by_key:
        return table[np.isin(table.key, training.key)]
    if not (count := int(np.searchsorted(table.time, training.time[-1], "right"))):
        raise SublanceError(
            _(
                "{table} starts after the training rows of {main} end, so nothing joins: check "
                "the dates of both, or leave it out.",
                table=join.table,
                main=main.name,
            )
        )
    return table[:count]
