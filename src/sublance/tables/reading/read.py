"""From sources to tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sublance.tables.reading.names import unique_names
from sublance.tables.reading.options import ReadOptions
from sublance.tables.reading.table import Table

Source = Any


def read_tables(
    sources: Sequence[Source],
    options: ReadOptions | None = None,
    earlier: ReadOptions | None = None,
    expected: Sequence[str] = (),
) -> list[Table]:
    tables = []
    for source in sources:
        if isinstance(source, pl.DataFrame):
            frames = {"the frame": source}
        elif hasattr(source, "iloc"):
            frames = {"the frame": pl.DataFrame({str(c): source[c].to_numpy() for c in source})}
        elif ".xls" in Path(source).suffix:
            frames = pl.read_excel(source, sheet_id=0, raise_if_empty=False)
        else:
            frame = pl.read_csv(source, infer_schema_length=None, try_parse_dates=True)
            frames = {Path(source).name: frame}
        for name, frame in frames.items():
            if frame.height:
                frame = frame.with_columns(
                    pl.selectors.numeric().cast(pl.Float64).fill_nan(None),
                    pl.selectors.temporal().cast(pl.Datetime("us")),
                )
                frame.columns = unique_names(["" if "__UNN" in c else c for c in frame.columns])
                times = [c for c in frame.columns if frame[c].dtype == pl.Datetime]
                tables.append(Table(name, frame, np.arange(frame.height) + 2, times))
    return tables
