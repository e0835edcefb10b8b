"""A row of totals that has no label, as Excel's AutoSum leaves under a table."""

import numpy as np
import polars as pl

from sublance.base.languages import _
from sublance.io.reading.draft import Column, ReadJob

_FEWEST_TERMS = 5
_ROUNDING = 1e-3  # An export rounds the terms, but not the sum that was made of them.


def without_bare_totals(columns: list[Column], job: ReadJob) -> list[Column]:
    """Leave out a file's last row if it has no time and no text, and holds a column's sum."""
    if job.decided.header_row is None:  # Every row of a frame is data.
        return columns
    filled = [column.cells for column in columns if column.cells.tail(1).count()]
    if any(cells.dtype != pl.Float64 for cells in filled) or not any(map(_ends_in_its_sum, filled)):
        return columns
    rows = columns[0].rows
    place = _("row {row}", row=rows[-1])
    job.notes.append(_("Skipped the totals or footer in {rows}.", rows=place))
    return [column.take(np.arange(len(rows) - 1)) for column in columns]


def _ends_in_its_sum(cells: pl.Series) -> bool:
    """Only a sum that dwarfs its terms counts, since any other may be a value by chance."""
    values = cells.drop_nulls().to_numpy()
    terms, last = values[:-1], values[-1]
    if np.count_nonzero(terms) < _FEWEST_TERMS or abs(last) < 3 * np.abs(terms).max():
        return False
    return bool(abs(terms.sum() - last) <= _ROUNDING * abs(last))
