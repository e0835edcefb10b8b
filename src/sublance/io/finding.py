"""Finds, by their columns, which of a plant's tables holds what a sensor needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.languages import _, in_english, joined
from sublance.base.names import fold
from sublance.engine.layout import Join, Layout
from sublance.io.order import (
    on_clock,
    texts,
)
from sublance.io.reading import Table


def main_table(tables: list[Table], partners: dict[str, Table], layout: Layout) -> Table:
    """The table of the rows to estimate. `partners` are the joined tables, by `Join.table`."""
    target = layout.targets
    if layout.own_columns:
        return _table_with(tables, layout.own_columns, preferring=target)
    if layout.has_events:
        return _moments_of_heats(tables, partners, layout)
    if target and target[0] in layout.optional:
        # No column is sure to be there. Tables with many rows a key are the longer ones.
        names = [*layout.numbers, *layout.lab]
        return max(tables, key=lambda table: (_count_held(table, names), -table.frame.height))
    if not partners:
        return _table_with(tables, target, preferring=target)
    lab = next((table for table in tables if any(map(table.find, target))), None)
    join = max(layout.joins, key=lambda join: partners[join.table].frame.height)
    other = partners[join.table]
    if join.by_key:
        return _with_other_keys(lab, other, join, layout)
    labels = {name: pl.String for name in (layout.key, layout.group) if name}
    no_rows = pl.DataFrame(schema={str(layout.time): pl.Datetime("us"), **labels})
    return lab or Table(other.name, no_rows, np.empty(0, np.int64), [str(layout.time)])


def log_and_lab(tables: list[Table], layout: Layout) -> tuple[Table, Table | None]:
    """Either may be left out. A daily report may share their columns, but not their clocks."""
    named = [str(layout.sampled), layout.lab[0]]
    lab = max(
        (table for table in tables if all(map(table.find, named))),
        key=lambda table: (bool(table.find(layout.reported or "")), -table.frame.width),
        default=None,
    )
    own = layout.own_columns
    if tables != [lab] or any(map(tables[0].find, own)):
        return _table_with(tables, [str(layout.time), *own]), lab
    schema = {str(layout.time): pl.Datetime("us"), **dict.fromkeys(own, pl.Float64())}
    schema |= {layout.group: pl.String()} if layout.group else {}
    return Table(tables[0].name, pl.DataFrame(schema=schema), np.empty(0, np.int64)), lab


def require_formula_columns(tables: list[Table], layout: Layout) -> None:
    """Where a formula could not be worked out, it is the columns behind it that are lacking."""
    for name in layout.formulas.keys() & layout.needed:
        if not any(table.find(name) for table in tables):
            _table_with(tables, layout.raw_columns([name]))


def can_do_without(join: Join, tables: list[Table], layout: Layout) -> bool:
    """A summary's table may be left out where the rows hold the summary, or bring results."""
    if not join.summary or any(_count_held(t, list(join.columns.values())) for t in tables):
        return False
    return any(_count_held(table, [*join.summary.names, *layout.targets]) for table in tables)


def joined_table(tables: list[Table], join: Join, layout: Layout) -> Table:
    """The table that has the join's columns."""
    return _table_with(
        tables, [own for ours, own in join.columns.items() if ours not in layout.spared]
    )


def _table_with(tables: list[Table], names: list[str], preferring: Sequence[str] = ()) -> Table:
    """The table that has all these columns, or an error that names one that is lacking.

    Of several, it is one that also has a column of `preferring`, and then the longest.
    """

    def merit(table: Table) -> tuple[int, bool, int]:
        return _count_held(table, names), any(map(table.find, preferring)), table.frame.height

    best = max(tables, key=merit)
    if lacking := [name for name in names if not best.find(name)]:
        sentences = [str(unknown_column(best.name, lacking[0], best.frame.columns))]
        if lacking[1:]:
            sentences.append(_("It also lacks {columns}.", columns=listing(lacking[1:])))
        advice = _(
            "If a tag has a new name or is gone, give `sublance predict` --rename OLD=NEW or "
            "--without TAG."
        )
        raise SublanceError(joined([*sentences, advice]))
    return best


def _count_held(table: Table, names: list[str]) -> int:
    return sum(bool(table.find(name)) for name in names)


def _moments_of_heats(tables: list[Table], partners: dict[str, Table], layout: Layout) -> Table:
    """The table of samples. With none, each heat is estimated as it was after its last event."""
    key, time = str(layout.key), str(layout.time)
    others = [table for table in tables if table not in partners.values() and table.times]
    if others or not partners:
        return _table_with(others or tables, [key], preferring=layout.targets)
    ends = [
        pl.DataFrame({key: texts(table, join.on), time: table.frame[column]}).drop_nulls()
        for join in layout.joins
        if join.events and (table := partners[join.table])
        for ours in set(join.events.ends.values())
        if (column := table.find(join.columns[ours])) in table.times
    ]
    if not ends:
        raise SublanceError(
            _("No table has both {key} and times: give the table of samples too.", key=key)
        )
    last = pl.concat(ends).group_by(key, maintain_order=True).agg(pl.col(time).max())
    table = Table(in_english(_("the events")), last, np.zeros(last.height, np.int64), [time])
    return on_clock(table, layout.utc_offset)


def _with_other_keys(lab: Table | None, other: Table, join: Join, layout: Layout) -> Table:
    """The lab's rows, and a row numbered 0 for each key of `other` that has no sample yet."""
    key = lab.column(str(layout.key)) if lab else str(layout.key)
    sampled = {""}
    if lab:
        sampled.update(map(fold, texts(lab, key)))
    columns = [other.frame[other.column(join.on)].alias(key)]
    if layout.group:
        columns.append(other.frame[other.column(layout.group)].alias(layout.group))
    if layout.time and other.times:
        columns.append(other.frame[other.times[0]].alias(layout.time))
    elif layout.time and lab is None:
        raise SublanceError(
            _(
                "{source} has no times, by which this sensor orders its rows: add a time column, "
                "or give the lab's table as well.",
                source=other.name,
            )
        )
    more = pl.DataFrame(columns).filter([fold(k) not in sampled for k in texts(other, join.on)])
    more = more.unique(key, keep="last", maintain_order=True)
    numbers = np.zeros(more.height, np.int64)
    if lab is None:
        times = [layout.time] if layout.time else []
        return on_clock(Table(other.name, more, numbers, times), layout.utc_offset)
    offsets = {name: np.pad(kept, (0, more.height), "edge") for name, kept in lab.offsets.items()}
    frame = pl.concat([lab.frame, more], how="diagonal_relaxed")
    return replace(lab, frame=frame, rows=np.append(lab.rows, numbers), offsets=offsets)
