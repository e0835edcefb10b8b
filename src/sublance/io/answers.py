"""Answers as a table, each row beside what names it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sublance.base.arrays import Bools, Ints
from sublance.engine.events import Estimates
from sublance.engine.layout import Layout
from sublance.io.reading import Table


def labels_of(table: Table, places: Ints, layout: Layout) -> pl.DataFrame:
    """What names each row: its time, key and group, or else its number among the file's rows."""
    clocks = (layout.time, layout.key or layout.evident_key)
    names = [name for name in clocks if name and table.find(name)]
    numbers = [] if names else [pl.Series("row", places + 1)]
    names += [layout.group] if layout.group else []
    own = [table.frame[table.column(name)].alias(name) for name in names]
    further = [table.frame[table.column(name)].alias(name) for name in layout.labels]
    return pl.DataFrame([*numbers, *own, *(column.forward_fill() for column in further)])


def rows_shown(keys: Ints, layout: Layout) -> Bools:
    """Every row; or, where only a heat's last sample is estimated, each heat's last row."""
    shown = np.full(len(keys), layout.samples != "last")
    if layout.samples == "last":
        shown[len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]] = True
    return shown


def answer_columns(answers: Estimates) -> dict[str, NDArray[Any]]:
    """The columns of `predict`, in their order."""
    band = {"estimate": answers.estimate, "low": answers.low, "high": answers.high}
    return band | answers.outputs | {"status": answers.status, "reason": answers.reason}


def labelled(labels: pl.DataFrame, columns: Mapping[str, NDArray[Any]]) -> pl.DataFrame:
    """Our columns after the rows' labels. A label that has one of our names gets a prefix."""
    series = [
        pl.Series(name, values.tolist() if len(values) else np.empty(0, str))
        if values.dtype == object
        else pl.Series(name, values, nan_to_null=True)
        for name, values in columns.items()
    ]
    renamed = [
        column.alias(f"file {column.name}") if column.name in columns else column
        for column in labels
    ]
    return pl.DataFrame([*renamed, *series])
