"""Tables that come with names and types: polars and pandas frames, and Parquet files."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.io.reading import limits
from sublance.io.reading.body import name_columns
from sublance.io.reading.draft import Column, ReadJob, row_numbers
from sublance.io.reading.header import Header


def read_parquet(path: Path, job: ReadJob) -> list[Column]:
    try:
        scan = pl.scan_parquet(path.resolve(), glob=False)
        height = scan.select(pl.len()).collect().item()
        limits.check_shape(job.name, height, len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise SublanceError(
            _("{source} is a damaged Parquet file: export it again.", source=job.name)
        ) from error
    return read_frame(frame, job)


def read_frame(frame: Any, job: ReadJob) -> list[Column]:
    limits.check_shape(job.name, *frame.shape)
    series = frame.get_columns() if isinstance(frame, pl.DataFrame) else _from_pandas(frame)
    cells, names = [], []
    for labelled in series:
        name, column = labelled.name, labelled.alias("cells")
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            job.notes.append(
                _("Left out {name!r}, whose cells are not numbers or text.", name=name)
            )
        else:
            names.append(name.strip())
            cells.append(_simplified(column, job.keeps_text(name)))
    return name_columns(cells, row_numbers(1, len(frame)), Header(0, names), job)


def as_text(cells: pl.Series) -> pl.Series:
    """Heat 1207 reads "1207", even where it was held as a float."""
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def _simplified(cells: pl.Series, keep_text: bool) -> pl.Series:
    dtype = cells.dtype
    if dtype.is_float() and np.count_nonzero(np.isnan(cells.to_numpy())) > cells.null_count():
        cells = cells.fill_nan(None)  # a frame's own way to leave a cell empty
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return cells.dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    if dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if keep_text:
        return as_text(cells)
    if dtype in (pl.Date, pl.Datetime):
        return cells.cast(pl.Datetime("us"), strict=False)
    if dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 1e15).any():
        return as_text(cells)  # an identifier that a float would round
    return cells.cast(pl.Float64 if dtype.is_numeric() or dtype == pl.Boolean else pl.String)


def _from_pandas(frame: Any) -> list[pl.Series]:
    """Column by column, since polars' own conversion needs pyarrow."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    pairs = [
        ("time" if level.name is None else level.name, level.to_series())
        for level in levels
        if (level.name is not None or level.dtype.kind == "M") and level.name not in frame.columns
    ]
    series = []
    for label, column in [*pairs, *frame.items()]:
        name = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "Mm":
            values = column.to_numpy().astype(f"{column.dtype.kind}8[us]")
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            values = column.to_numpy(copy=True)
        else:
            cells = zip(column.tolist(), column.isna().tolist(), strict=True)
            values = pl.Series([None if gap else str(cell) for cell, gap in cells], dtype=pl.String)
        series.append(pl.Series(name, values))
    return series
