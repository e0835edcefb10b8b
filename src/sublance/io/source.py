"""Tables as the raw rows that an application takes. `fit` and `predict` both come this way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.names import name_number, name_numbers
from sublance.engine.intake.joins import Joins
from sublance.engine.layout import Join, Layout
from sublance.engine.pipeline import Stream
from sublance.engine.rows import NO_ID, Block, Column, Rows
from sublance.io.finding import (
    can_do_without,
    joined_table,
    log_and_lab,
    main_table,
    require_formula_columns,
)
from sublance.io.formulas import with_formulas
from sublance.io.lab_curves import with_curves_summarised
from sublance.io.order import (
    Ordered,
    from_texts,
    on_clock,
    put_in_order,
    seconds_of,
    split_by,
    texts,
)
from sublance.io.reading import ReadOptions, Source, Table, read_tables
from sublance.io.twins import with_blank_times, with_twins_paired

_DAY = 86400


@dataclass
class Tables:
    """A plant's tables, each in its role."""

    main: Ordered
    """The rows to estimate. Where tags are joined by time, they are the lab's samples."""
    joined: dict[str, Table]
    """By `Join.table`."""
    results: Table | None = None
    """The lab's table, where the layout has one that is `sampled`."""

    def block(self, layout: Layout) -> Block:
        """The block's rows are those of `main`, in its order."""
        rows = main_rows(self.main, layout)
        if layout.lab_joins and layout.lab[0] in rows.cells:
            stream = Stream.of(rows)
            stream.tables = self._rows_of(layout.lab_joins, layout)
            Joins(layout.lab_joins).run(stream)
            rows = replace(rows, cells=stream.cells)
        results = _result_rows(self.results, layout) if self.results else None
        return Block(rows, self._rows_of(layout.joins, layout), results)

    def group_names(self, layout: Layout) -> dict[int, str]:
        """The groups that the tables name, by their numbers, in the order of their last rows."""
        if not layout.group:
            return {0: ""}
        names: dict[int, str] = {}
        for table in (*self.joined.values(), self.main.table):
            if column := table.find(layout.group):
                last_rows = table.frame.select(column).unique(keep="last", maintain_order=True)
                for name in texts(replace(table, frame=last_rows), column):
                    names.pop(name_number(name), None)
                    names[name_number(name)] = name
        if not names and not self.results:
            raise SublanceError(
                _(
                    "No table has the column {column!r}, which names the groups.",
                    column=layout.group,
                )
            )
        return names

    def _rows_of(self, joins: list[Join], layout: Layout) -> dict[str, Rows]:
        main = self.main.table
        return {
            join.table: joined_rows(self.joined[join.table], join, layout, main)
            for join in joins
            if join.table in self.joined
        }


def read_for(layout: Layout, sources: Sequence[Source], options: ReadOptions) -> Tables:
    """Read new files, and give each table the role that one like it had in the fit."""
    return in_roles(layout, read_as_fitted(layout, sources, options), one_file=len(sources) == 1)


def read_as_fitted(layout: Layout, sources: Sequence[Source], options: ReadOptions) -> list[Table]:
    """What the fit's files settled, such as the order in dates, holds where these leave it open."""
    partners = [own for join in layout.joins for own in join.columns.values()]
    labels = (layout.key, layout.evident_key, layout.group, *layout.labels, *layout.only)
    as_text = [*filter(None, labels), *layout.group_aliases, *layout.texts]
    as_text += [join.columns[name] for join in layout.joins for name in join.texts]
    as_text += [name for term in layout.formulas.values() for name in term.text_columns]
    expected = layout.raw_columns([*layout.numbers, *layout.texts, *partners, *layout.targets])
    earlier = ReadOptions(**layout.reading)
    renamed = {new: layout.source_of(name) for name, new in layout.renamed.items()}
    as_text += [new for new, old in renamed.items() if old in as_text]
    options = replace(options, text=[*options.text, *as_text])
    stand_ins = [_without_events(join, layout) for join in layout.joins if join.events]
    return read_tables(sources, options, earlier, [*expected, *renamed], renamed, stand_ins)


def _without_events(join: Join, layout: Layout) -> Table:
    """A table of events as it is before a heat's first."""
    times = [join.columns[name] for name in join.times]
    kinds: dict[str, Any] = {join.on: pl.String}
    kinds |= dict.fromkeys(layout.raw_columns([*join.columns.values()]), pl.Float64)
    kinds |= {join.columns[name]: pl.String for name in join.texts}
    kinds |= dict.fromkeys(times, pl.Datetime("us"))
    note = _(
        "A file has no rows, so these heats are taken to have had no events of {source}.",
        source=join.table,
    )
    return Table(join.table, pl.DataFrame(schema=kinds), np.zeros(0, np.int64), times, notes=[note])


def in_roles(layout: Layout, tables: list[Table], *, one_file: bool = False) -> Tables:
    """Find the rows to estimate and each joined table, among tables that have been read."""
    if any(join.events for join in layout.joins):
        tables = with_twins_paired(tables, layout.key)
        tables = [reduce(with_blank_times, layout.joins, table) for table in tables]
    tables = [_rows_of_unit(on_clock(table, layout.utc_offset), layout) for table in tables]
    tables = [with_formulas(table, layout.formulas, layout.missing) for table in tables]
    tables = with_curves_summarised(tables, layout)
    require_formula_columns(tables, layout)
    if layout.sampled:
        log, lab = log_and_lab(tables, layout)
        found = log_and_results(layout, log, lab)
        found.main.notes += [
            _(
                "{source} is not used: results need {time} and {target}.",
                source=table.name,
                time=layout.sampled,
                target=layout.lab[0],
            )
            for table in tables
            if table not in (log, lab)
        ]
        return found

    joins = [join for join in layout.joins if not can_do_without(join, tables, layout)]
    partners = {join.table: joined_table(tables, join, layout) for join in joins}
    main = main_table(tables, partners, layout)
    if layout.lab_joins and main.find(layout.lab[0]):
        partners |= {join.table: joined_table(tables, join, layout) for join in layout.lab_joins}
    unused = [t for t in tables if t is not main and any(map(t.find, layout.targets))]
    if unused and not one_file and not partners:
        raise SublanceError(
            _(
                "{source} and {other} do not have the same columns.",
                source=unused[0].name,
                other=main.name,
            )
        )
    if layout.time and not main.find(layout.time) and main.times:  # Exports name clocks freely.
        main = replace(main, aliases=main.aliases | {layout.time: main.times[0]})
    if not layout.ordered:
        return Tables(put_in_order(main), partners)
    order = (layout.time, layout.sorting_key, layout.group, layout.evident_key)
    return Tables(put_in_order(main, *order, time_in_seconds=layout.time_in_seconds), partners)


def log_and_results(layout: Layout, log: Table, results: Table | None) -> Tables:
    """The tables of a layout that is `sampled`."""
    log = _with_group_names(on_clock(log, layout.utc_offset), layout)
    if results:
        results = _with_group_names(on_clock(results, layout.utc_offset), layout)
    ordered = put_in_order(log, layout.time, group=layout.group)
    return Tables(_once_each(ordered, layout), {}, results)


def main_rows(ordered: Ordered, layout: Layout) -> Rows:
    """The layout's own columns, and the lab's where the table has them."""
    table = ordered.table
    cells = {
        name: _cells(table, name, as_text=name in layout.texts, optional=name in layout.spared)
        for name in (*layout.numbers, *layout.texts)
    }
    if not layout.sampled and any(map(table.find, layout.targets)):
        elsewhere = [name for join in layout.lab_joins for name in join.columns]
        cells |= {
            name: _cells(table, name, optional=True)
            for name in layout.lab
            if name in layout.without
        }
        elsewhere += [n for n in (*layout.targets, *layout.spared) if not table.find(n)]
        cells |= {name: table.numbers(name) for name in layout.lab if name not in elsewhere}
        if layout.reported:
            cells[layout.reported] = seconds_of(table, layout.reported)
    time = np.full(len(ordered), np.nan) if ordered.seconds is None else ordered.seconds
    keyed = layout.key if layout.ordered or table.find(layout.key or "") else None
    key, group = name_column(table, keyed), name_column(table, layout.group)
    return Rows(np.full(len(ordered), NO_ID), time, key, group, cells)


def joined_rows(table: Table, join: Join, layout: Layout, main: Table) -> Rows:
    """A joined table's rows under our names for its columns, in order of time if it has one."""
    named = str(layout.time) if join.by_key else join.on
    clock = table.find(named) or next(iter(table.times), None)
    time = np.full(table.frame.height, np.nan)
    if join.by_key and clock and layout.time and not join.events:
        time = seconds_of(_on_clock_of(main, table, clock, layout), clock)
    elif not join.by_key:
        clock = table.column(clock or join.on)
        ordered = put_in_order(_on_clock_of(main, table, clock, layout), clock)
        assert ordered.seconds is not None
        table, time = ordered.table, ordered.seconds
    cells = {
        ours: _cells(table, own, as_text=ours in join.texts, optional=ours in layout.spared)
        for ours, own in join.columns.items()
        if ours not in join.times
    }
    for ours in join.times:
        cells[ours] = np.full(len(time), np.nan)
        if own := table.find(join.columns[ours]):
            cells[ours] = seconds_of(_on_clock_of(main, table, own, layout), own)
    key = name_column(table, join.on if join.by_key else None)
    group = name_column(table, None if join.by_key else table.find(layout.group or ""))
    return Rows(np.full(len(time), NO_ID), time, key, group, cells)


def _result_rows(table: Table, layout: Layout) -> Rows:
    """The results that have a value, in order of sampling, each named by its time and group."""
    time = seconds_of(table, str(layout.sampled))
    cells = {name: _cells(table, name, optional=name != layout.lab[0]) for name in layout.lab}
    if layout.reported:
        reported = np.full(len(time), np.nan)
        if table.find(layout.reported):
            reported = seconds_of(table, layout.reported)
        # A report before its own sample is a slip or a bare date, and must not count as known.
        cells[layout.reported] = np.where(reported >= time, reported, np.nan)
    key, group = name_column(table, None), name_column(table, layout.group)
    rows = Rows(np.full(len(time), NO_ID), time, key, group, cells)
    filled = np.isfinite(cells[layout.lab[0]])
    wall = seconds_of(replace(table, offsets={}), str(layout.sampled))[filled & np.isfinite(time)]
    if len(wall) > 1 and not (wall % _DAY).any():
        raise SublanceError(
            _(
                "The results of {source} have dates alone, which cannot place them in the log: "
                "add the time of sampling, or leave them out.",
                source=table.name,
            )
        )
    return rows[filled][np.argsort(time[filled], kind="stable")]


def _with_group_names(table: Table, layout: Layout) -> Table:
    """The table with its groups in the layout's column, and each under its one name."""
    if not layout.group:
        return table
    column = next(filter(table.find, (layout.group, *layout.group_aliases)), layout.group)
    written = table.frame[table.column(column)]
    distinct = written.unique()
    words = texts(replace(table, frame=distinct.to_frame()), written.name)
    names = pl.Series([layout.group_name(word) or None for word in words], dtype=pl.String)
    named = written.replace_strict(distinct, names, return_dtype=pl.String).alias(layout.group)
    return replace(table, frame=table.frame.with_columns(named))


def _once_each(log: Ordered, layout: Layout) -> Ordered:
    """Of the rows of a sorted log that have one time and group, as overlaps do, the last."""
    assert log.seconds is not None
    group, kept = name_column(log.table, layout.group), np.ones(len(log), bool)
    kept[:-1] = (np.diff(log.seconds) != 0) | (np.diff(group) != 0)
    if layout.group:
        kept &= group != 0
    if kept.all():
        return log
    values = {"count": np.sum(~kept), "source": log.table.name}
    if layout.group:
        note = _(
            "Rows of {source} that repeat or have no {group} are left out: {count:,}.",
            group=layout.group,
            **values,
        )
    else:
        note = _("Rows of {source} that repeat are left out: {count:,}.", **values)
    return replace(log.take(np.flatnonzero(kept)), notes=[*log.notes, note])


def _cells(table: Table, name: str, *, optional: bool, as_text: bool = False) -> Column:
    """An `optional` column that the table lacks is blank."""
    if optional and not table.find(name):
        height = table.frame.height
        return np.full(height, "", object) if as_text else np.full(height, np.nan)
    if as_text:
        return from_texts(table, name, lambda words: np.array(words, object))
    return table.numbers(name)


def name_column(table: Table, name: str | None) -> Ints:
    """The `name_number` of each cell, or zeros if there is no such column to name."""
    if name is None:
        return np.zeros(table.frame.height, np.int64)
    return from_texts(table, name, name_numbers)


def _on_clock_of(main: Table, table: Table, clock: str, layout: Layout) -> Table:
    """Where only one of two tables gives UTC offsets, the wall clock is what they share."""
    if layout.utc_offset is None:
        return replace(table, offsets={})
    if clock in table.offsets:
        return table
    own = main.column(str(layout.time))
    wall = seconds_of(replace(main, offsets={}), own)
    order = np.argsort(wall)
    nearest = np.searchsorted(wall[order], seconds_of(table, clock)).clip(max=len(order) - 1)
    return replace(table, offsets={clock: main.offsets[own][order[nearest]]})


def _rows_of_unit(table: Table, layout: Layout) -> Table:
    for column, unit in layout.only.items():
        table = split_by(table, column).rows_of(unit, layout.only_case_matters)
        if not table.frame.height:
            raise SublanceError(
                _(
                    "This sensor is for {column} {unit}, and a table has no such rows.",
                    column=column,
                    unit=unit,
                )
            )
    return table


def cell_series(name: str, cells: Column) -> pl.Series:
    """A column of cells as a table holds it, with null for a blank."""
    if cells.dtype == object:
        return pl.Series(name, cells.tolist(), pl.String).replace("", None)
    return pl.Series(name, cells, nan_to_null=True)
