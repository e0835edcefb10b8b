"""From the cells under a header to named columns, without the rows that are not data."""

import re

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.header import Header
from sublance.io.reading.names import unique_names
from sublance.io.reading.spelling import ANNOTATION, kind

_TOTAL = (
    r"(?i)^(?:(?:grand |sub)?totals?|sum|average|avg|mean|max(?:imum)?|min(?:imum)?"
    r"|[合总小累]\s*计|平均值?|最[大小]值?|(?:итого|всего)(?: .*)?|сумма|среднее|максимум|минимум)"
    r"\s*[:：]?$"
)
_FOOT_ROWS = 10
_DISARMED = r"^'([=+\-@])"  # Exports, ours among them, write text so that Excel does not run it.


def name_columns(cells: list[pl.Series], rows: Ints, header: Header, job: ReadJob) -> list[Column]:
    """Empties `cells` as it goes, so that a large table is never held twice."""
    written = [re.sub(_DISARMED, r"\1", name) for name in header.names]
    written = (written + [""] * len(cells))[: len(cells)]
    units = header.units + [""] * len(cells)
    columns = []
    for name, cell, unit in zip(unique_names(written), written, units, strict=False):
        column = Column(name, _stripped(cells.pop(0)), rows, unit, unnamed=not cell)
        if cell or column.filled:
            columns.append(column)
        if cell and written.count(cell) > 1 and name != cell:
            job.notes.append(
                _(
                    "The name {name!r} is repeated, so a later column is {new_name!r}.",
                    name=cell,
                    new_name=name,
                )
            )
    if not any(column.filled for column in columns):
        return []

    if job.decided.header_row is None:
        return columns  # every row of a frame is data, and its owner will line results up with it

    keep = np.zeros(len(rows), dtype=bool)
    for column in columns:
        if not keep.all():
            keep |= column.cells.is_not_null().to_numpy()
    inner = np.flatnonzero(~np.trim_zeros(keep)) + keep.argmax()

    def skip(note: str, found: list[int]) -> None:
        if found:
            keep[found] = False
            job.notes.append(_(note, rows=_rows_named(rows[found])))

    skip(N_("Skipped the empty line in {rows}."), inner.tolist())
    skip(N_("Skipped the annotation in {rows}."), _annotations(columns[0]))
    skip(N_("Skipped the repeated header in {rows}."), _headers(columns, keep, header, job))
    skip(N_("Skipped the totals or footer in {rows}."), _footers(columns, keep))
    if not keep.all():
        mask, kept = pl.Series(keep), rows[keep]
        for column in columns:
            column.cells, column.rows = column.cells.filter(mask), kept
    return columns if keep.any() else []


def _rows_named(rows: Ints) -> str:
    if len(rows) == 1:
        return _("row {row}", row=rows[0])
    return _("row {row} and {count:,} more", row=rows[0], count=len(rows) - 1)


def _stripped(cells: pl.Series) -> pl.Series:
    untidy = rf'^$|^[\s\x{{feff}}]|^="|\s$|{_DISARMED}'
    if cells.dtype != pl.String or not cells.str.contains(untidy).any():
        return cells
    bare = cells.str.strip_chars_start("\ufeff").str.strip_chars().str.replace(_DISARMED, "$1")
    # ="0012" is how an export keeps Excel from dropping the zeros.
    return bare.str.replace('^="([^"]*)"$', "$1").replace("", None)


def _annotations(first: Column) -> list[int]:
    if not (first.unnamed and first.is_text):
        return []
    return first.cells.str.contains(ANNOTATION).arg_true().to_list()


def _headers(columns: list[Column], keep: Bools, header: Header, job: ReadJob) -> list[int]:
    """Rows that repeat one of the header's, as where exports were pasted end to end."""
    if not header.words or not all(column.is_text for column in columns):
        return []
    words = list(header.words)
    suspects = np.flatnonzero(columns[0].cells.is_in(words).fill_null(True).to_numpy() & keep)
    for column in columns[1:]:
        if len(suspects):
            fits = column.cells.gather(suspects).is_in(words).fill_null(True)
            suspects = suspects[fits.to_numpy()]
    names = [name for name in header.names if name]
    for at in suspects[:100].tolist():
        row = [cell for column in columns if (cell := column.cells[at])]
        if row != names and sorted(row) == sorted(names):
            raise SublanceError(
                _(
                    "{source}, row {row}: the header comes again with its columns in another "
                    "order. Save the two parts as two files, and give both.",
                    source=job.name,
                    row=columns[0].rows[at],
                )
            )
    return suspects.tolist()


def _footers(columns: list[Column], keep: Bools) -> list[int]:
    """Totals and closing remarks. A grade called "Max" has a time, or others like it."""
    texts = [column.cells for column in columns if column.is_text]
    if not texts:
        return []
    data = np.flatnonzero(keep)
    first = columns[0].cells
    sample = first.gather(data[:9]).drop_nulls().cast(pl.String)
    has_values = 2 * sum(kind(cell) in ("number", "time") for cell in sample) >= len(sample)
    found = []
    if has_values and columns[0].is_text:
        found = first.str.contains(_TOTAL).arg_true().to_list()
    for at in data[: -_FOOT_ROWS - 1 : -1].tolist():
        row = [(cells, cell) for cells in texts if (cell := cells[at])]
        kinds = [kind(cell) for _cells, cell in row]
        if "time" in kinds or "word" not in kinds:
            break
        alone = len(columns) > 1 and all(column.cells[at] is None for column in columns[1:])
        cells, label = row[kinds.index("word")]
        total = pl.Series([label]).str.contains(_TOTAL).item() and (cells == label).sum() == 1
        leads = cells is first or first[at] is None
        if not (at in found or (total and leads) or (alone and (has_values or label == "```"))):
            break
        found.append(at)
    return sorted({at for at in found if keep[at]})
