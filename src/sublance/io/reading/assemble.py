"""From columns of cells to a table."""

import polars as pl

from sublance.base.languages import _
from sublance.io.reading.clocks import mend_drift, mend_midnights, merge_dates_and_times
from sublance.io.reading.dates import read_dates
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.durations import find_durations, read_durations
from sublance.io.reading.lab_layout import one_row_a_sample
from sublance.io.reading.layouts import split_tags
from sublance.io.reading.lining_up import line_up
from sublance.io.reading.numbers import read_numbers, whole_numbers_whole
from sublance.io.reading.quality import apply_quality_columns
from sublance.io.reading.spelling import TIME_NAME
from sublance.io.reading.table import Table
from sublance.io.reading.totals import without_bare_totals


def understand(columns: list[Column], job: ReadJob) -> Table:
    """Times come first, since they show the layout, and numbers last, one tag at a time."""
    read_dates(columns, job)
    durations = find_durations(columns, job)
    merge_dates_and_times(columns, durations, job)
    for column in columns:
        if column.is_time:
            mend_drift(column, job)
            mend_midnights(column, job)
    apply_quality_columns(columns, job)
    if samples := one_row_a_sample(columns, job):
        columns, durations = samples, find_durations(samples, job)
    series = split_tags(columns, job)
    values = [column for _time, column in series] or columns
    read_numbers(values, job)
    read_durations({c: seconds for c, seconds in durations.items() if c in values}, job)
    for column in values:
        if column.is_text:
            column.cells = whole_numbers_whole(column.cells)
    if not any(column.is_time for column in columns):
        job.notes += [
            _(
                "Column {column!r} stays text: {cell!r} is not a full date in a known spelling.",
                column=column.name,
                cell=column.cells.drop_nulls()[0],
            )
            for column in columns
            if column.is_text and column.filled and TIME_NAME.search(column.name)
        ]
    if series:
        return to_table(line_up(series, job), job)
    return to_table(without_bare_totals(columns, job), job)


def to_table(columns: list[Column], job: ReadJob) -> Table:
    job.decided.date_order = job.options.date_order or job.decided.date_order
    for column in columns:  # NumPy can share a column's memory only if it is in one piece.
        column.cells = column.cells.rechunk()
    clocks = [column for column in columns if column.is_time]
    if len(clocks) > 1:
        clocks.sort(key=_weakness)
    return Table(
        name=job.name,
        frame=pl.DataFrame({column.name: column.cells for column in columns}),
        rows=columns[0].rows,
        times=[clock.name for clock in clocks],
        aliases={alias: c.name for c in columns for alias in c.aliases if alias != c.name},
        offsets={clock.name: clock.offsets for clock in clocks if clock.offsets is not None},
        units={c.name: c.unit for c in columns if c.unit.strip("-") and not c.is_time},
        rejected={column.name: column.rejected for column in columns if column.rejected},
        notes=list(dict.fromkeys(job.notes)),
        decided=job.decided,
    )


def _weakness(clock: Column) -> tuple[bool, bool]:
    """A column with gaps, or one that gives only the day or the batch, is not the rows' clock."""
    return clock.filled < 0.9 * len(clock.cells), 2 * clock.cells.n_unique() < clock.filled
