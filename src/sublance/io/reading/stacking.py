"""One table that comes as several files or sheets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.errors import listing
from sublance.base.languages import _, in_english, joined
from sublance.io.reading import limits
from sublance.io.reading.assemble import to_table
from sublance.io.reading.dates import read_dates
from sublance.io.reading.draft import Column, ReadJob, add_rejected
from sublance.io.reading.frames import as_text
from sublance.io.reading.numbers import read_numbers
from sublance.io.reading.options import ReadOptions, settled
from sublance.io.reading.overlaps import count_overlaps_once
from sublance.io.reading.table import Table


def stack(tables: list[Table], text: Sequence[str]) -> list[Table]:
    """Put tables with the same columns end to end, in the order given."""
    groups: list[list[Table]] = []
    for table in tables:
        for group in groups:
            if _has_same_columns(table, group[0]) and not any(_clash(table, t) for t in group):
                group.append(table)
                break
        else:
            groups.append([table])
    return [_stacked(group, text) if group[1:] else group[0] for group in groups]


def _has_same_columns(table: Table, other: Table) -> bool:
    found = {table.find(name) for name in other.frame.columns}
    return table.frame.width == other.frame.width and found == set(table.frame.columns)


def _clash(table: Table, other: Table) -> bool:
    """Whether one has times where the other has numbers, as with additions and their times."""
    for cells in other.frame:
        own = table.frame[table.find(cells.name) or cells.name]
        types = {cells.dtype.base_type(), own.dtype.base_type()}
        if types == {pl.Datetime, pl.Float64} and cells.count() and own.count():
            return True
    return False


def _stacked(tables: list[Table], text: Sequence[str]) -> Table:
    names = [table.name for table in tables]
    decided = settled([table.decided for table in tables])
    job = ReadJob(
        in_english(listing(names, 3)), ReadOptions(text=text), ReadOptions(), decided=decided
    )
    job.notes.append(
        _("Stacked, since they have the same columns: {sources}.", sources=listing(names))
    )
    job.notes += [joined([table.name, note], ": ") for table in tables for note in table.notes]
    rows = np.concatenate([table.rows for table in tables])
    limits.check_shape(job.name, len(rows), tables[0].frame.width)
    columns = []
    for name in tables[0].frame.columns:
        parts = [(table, table.column(name)) for table in tables]
        column = Column(name, pl.Series(), rows)
        _join_cells(column, [table.frame[own] for table, own in parts], job)
        units = list(dict.fromkeys(table.units[own] for table, own in parts if own in table.units))
        column.unit = units[0] if units else ""
        if units[1:]:
            job.notes.append(
                _(
                    "The unit of {column!r} differs between files: {units}.",
                    column=name,
                    units=listing(units),
                )
            )
        offsets = [table.offsets[own] for table, own in parts if own in table.offsets]
        if len(offsets) == len(parts):
            column.offsets = np.concatenate(offsets)
        for table, own in parts:
            add_rejected(column.rejected, table.rejected.get(own, {}))
            column.aliases += tuple(alias for alias, to in table.aliases.items() if to == own)
        columns.append(column)
    counts = [(table.name, len(table.rows)) for table in tables]
    stacked = replace(to_table(columns, job), parts=counts)
    count_overlaps_once(stacked)
    return stacked


def _join_cells(column: Column, parts: list[pl.Series], job: ReadJob) -> None:
    types = {part.dtype for part in parts if part.null_count() < len(part)} or {parts[0].dtype}
    if len(types) == 1:
        dtype = types.pop()
        column.cells = pl.concat([part.cast(dtype) for part in parts])
        return
    # A tag was down all through one file, or only one file's heat numbers begin with zeros.
    column.cells = pl.concat([as_text(part) for part in parts])
    again = ReadJob(job.name, replace(job.options, decimal="."), job.decided)
    read_dates([column], again)
    read_numbers([column], again)
