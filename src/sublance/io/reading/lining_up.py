"""Puts tags that each have their own times on one clock."""

from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.languages import _
from sublance.io.reading import limits
from sublance.io.reading.draft import Column, ReadJob, add_rejected
from sublance.io.reading.layouts import Series
from sublance.io.reading.names import unique_names
from sublance.io.reading.stamps import SECOND, to_moments

# A table is too sparse to hold once it is past both of these.
_SMALL_TABLE = 25_000_000
_MOST_CELLS_PER_VALUE = 50
_ROUND_SECONDS = (0.01, 0.1, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 14400, 86400)


def line_up(series: Series, job: ReadJob) -> list[Column]:
    """One row for each time, in order. A tag that repeats a time gets a row for each value."""
    with_offsets = all(time.offsets is not None for time, _column in series if time.filled)
    blocks = []
    for number, (time, column) in enumerate(series):
        offsets = time.offsets if with_offsets else None
        block = pl.DataFrame(
            {
                "time": time.cells,
                "offset": np.zeros_like(time.rows) if offsets is None else offsets,
                "row": time.rows,
                "filled": column.cells.is_not_null(),
            }
        ).with_row_index("at")
        if lost := int((time.cells.is_null() & column.cells.is_not_null()).sum()):
            job.notes.append(
                _(
                    "Skipped values of {tag!r} that have no time: {count:,}.",
                    tag=column.name,
                    count=lost,
                )
            )
        repeated = time.cells.n_unique() < len(time.cells)
        turn = pl.int_range(pl.len()).over("time", "offset") if repeated else pl.lit(0, pl.Int64)
        blocks.append(block.drop_nulls("time").with_columns(turn=turn, tag=number))
    cells = pl.concat(blocks)
    cells = cells.with_columns(true=to_moments(cells["time"]) - cells["offset"].to_numpy() * SECOND)
    if not _fits(cells, cells["true"], len(series)):
        cells = _on_shared_steps(cells, len(series), job)
    cells = cells.sort("true", "turn", "row")
    starts = cells.select(
        ((pl.col("true").diff() != 0) | (pl.col("turn").diff() != 0)).fill_null(True)
    ).to_series()
    cells = cells.with_columns(line=starts.cum_sum() - 1)
    lines = cells.filter(starts)
    limits.check_shape(job.name, len(lines), len(series) + 1)
    if repeats := int((lines["turn"] > 0).sum()):
        job.notes.append(
            _("Some tags repeat a time. Rows added to keep every value: {count:,}.", count=repeats)
        )

    rows: Ints = lines["row"].to_numpy()
    clock = replace(series[0][0], cells=lines["time"], rows=rows, rejected={})
    clock.offsets = lines["offset"].to_numpy() if with_offsets else None
    columns, places = [clock], cells.select("tag", "at", "line").partition_by("tag", as_dict=True)
    for number, (time, column) in enumerate(series):
        add_rejected(clock.rejected, time.rejected)
        source = pl.Series(dtype=pl.UInt32).clear(len(lines))
        if (place := places.get((number,))) is not None:
            source = source.scatter(place["line"], place["at"])
        columns.append(replace(column, cells=column.cells.gather(source), rows=rows))
    for column, name in zip(columns, unique_names([c.name for c in columns]), strict=True):
        column.name = name
    return columns


def _fits(cells: pl.DataFrame, moments: pl.Series, tags: int) -> bool:
    return moments.n_unique() * tags <= max(_SMALL_TABLE, _MOST_CELLS_PER_VALUE * len(cells))


def _on_shared_steps(cells: pl.DataFrame, tags: int, job: ReadJob) -> pl.DataFrame:
    """Move each value on to the end of a step about as long as the usual tag's own.

    No value moves back, since a row would then hold what was not yet known.
    """
    cells = cells.sort("true", "turn", "row")
    paces = cells.group_by("tag").agg(pace=pl.col("true").diff().median())
    pace = paces.select(pl.col("pace").median().fill_null(0)).item() / SECOND
    shortest = max((s for s in _ROUND_SECONDS if s <= 1.05 * pace), default=_ROUND_SECONDS[0])
    for seconds in _ROUND_SECONDS[_ROUND_SECONDS.index(shortest) :]:
        wait = -cells["true"] % round(seconds * SECOND)
        if _fits(cells, cells["true"] + wait, tags):
            break
    moved = cells.with_columns(
        true=cells["true"] + wait, time=cells["time"] + wait.cast(pl.Duration("us")), turn=0
    )
    last = moved.sort("filled", maintain_order=True).unique(["tag", "true"], keep="last")
    job.notes.append(
        _(
            "The {tags:,} tags share few times, so they are lined up every {seconds:g} s. A row "
            "holds each tag's last value in the step that it ends, which leaves out {count:,} "
            "earlier values. Export fewer tags to keep their exact times.",
            tags=tags,
            seconds=seconds,
            count=len(cells) - len(last),
        )
    )
    return last
