"""CSV and other text files."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _, joined
from sublance.io.reading import limits
from sublance.io.reading.body import name_columns
from sublance.io.reading.decoding import read_utf8
from sublance.io.reading.draft import Column, ReadJob, row_numbers
from sublance.io.reading.header import HEAD_ROWS, Header, find_header
from sublance.io.reading.names import unique_names
from sublance.io.reading.numbers import surely_has_points
from sublance.io.reading.separators import ONE_COLUMN, find_separator, usual_width
from sublance.io.reading.spelling import kind

Body = tuple[list[pl.Series], Ints]
_LONGEST_LINE, _CELLS_AT_ONCE = 1 << 20, 500_000
# Where blanks part the cells, a date and its time stay one cell, and so do their two names.
_GLUE = re.compile(
    r"(?i)(?:(?<=[-/.]\d\d)|(?<=[-/.]\d{4})) (?=\d\d?:\d\d)|(?<=date|дата) +(?=time\b|время\b)"
)
_END = "\udfff"  # no decoded text holds it


def read_text(path: Path, job: ReadJob) -> list[Column]:
    limits.check_lines(path)
    header, (cells, rows) = _split(read_utf8(path, job), job)
    return name_columns(cells, rows, header, job)


def _split(data: bytes, job: ReadJob) -> tuple[Header, Body]:
    """The first rows give the separator and the header, and the rest is then split in one go."""
    if re.match(rb"(?i)\s*(<(\?xml|!doctype|html|table|meta|head)|\[?\s*\{\s*\")", data[:999]):
        raise SublanceError(
            _(
                "{source} holds HTML, XML or JSON, whatever its name says: open it in a "
                "spreadsheet and save it as xlsx or CSV.",
                source=job.name,
            )
        )
    line_count = data.count(b"\n") + (not data.endswith(b"\n"))
    limits.check(job.name, line_count, "rows")
    head_rows = min(HEAD_ROWS + (job.options.header_row or 0), line_count)
    lines = list(islice(_lines(data, job), head_rows))
    stated = re.fullmatch(r'(?i)"?sep=([^\w"\s]|\t)"?\s*', lines[0], re.ASCII) if lines else None
    mark = job.options.separator or (stated[1] if stated and stated[1].isascii() else None)
    mark = mark or find_separator(lines)
    job.decided.separator = None if mark == ONE_COLUMN else mark

    head = list(islice(_records(data, mark, job), head_rows))
    numbers, rows = [number for number, _row in head], [row for _number, row in head]
    limits.check(job.name, max(map(len, rows), default=0), "columns")
    if mark == " ":
        _rejoin_words(rows, lines)
    header = find_header(rows, numbers, job)
    sample = [row for row in rows[header.start :] if any(row)]
    if not sample and len(head) < head_rows:
        return header, ([], row_numbers(1, 0))
    width = len(header.names) or usual_width(sample) or 1
    last = data[data.rfind(b"\n") + 1 :]
    if mark != " " and last.strip(b"\x1a ") and last.count(mark.encode()) < width - 1:
        job.notes.append(
            _("Row {row} stops short: the file may have been cut off.", row=line_count)
        )
    first = numbers[header.start] if header.start < len(head) else numbers[-1] + 1
    limits.check_shape(job.name, line_count - first + 1, width)

    # polars is some ten times faster, but stricter than the files that people save.
    odd_quotes = b'"' in data and (data.count(b'"') % 2 or any(f'{mark} "' in s for s in lines))
    if mark != " " and not odd_quotes:
        for types in _attempts(sample, header, width, job):
            cells = _by_polars(data, mark, first, types)
            if cells and len(cells[0]) == line_count - first + 1:
                return header, (cells, row_numbers(first, len(cells[0])))
    return header, _by_python(data, mark, first, width, job)


def _lines(data: bytes, job: ReadJob) -> Iterator[str]:
    file = io.BytesIO(data)
    while line := file.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise SublanceError(
                _(
                    "{source} has a line past the limit of {limit:,} bytes.",
                    source=job.name,
                    limit=_LONGEST_LINE,
                )
            )
        yield line.decode()


def _records(data: bytes, mark: str, job: ReadJob) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number, and its stripped cells."""
    lines = _lines(data, job)
    if mark == " ":
        lines = (_GLUE.sub("\xa0", line.replace("\t", " ").strip()) + "\n" for line in lines)
    reader = csv.reader(chain(lines, [_END]), delimiter=mark, skipinitialspace=True)
    number = 1
    try:
        for row in reader:
            if row == [_END]:
                return
            if reader.line_num > number and any(_swallows_rows(cell, mark) for cell in row):
                raise csv.Error
            yield number, [cell.strip() for cell in row]
            number = reader.line_num + 1
    except csv.Error:
        raise SublanceError(
            _(
                '{source}, row {row}: a quotation mark (") is never closed, or a cell is far '
                "too long. Mend that row.",
                source=job.name,
                row=number,
            )
        ) from None


def _swallows_rows(cell: str, mark: str) -> bool:
    """Whether a cell of several lines is no remark, but the work of a stray quotation mark."""
    inner = (line.split(mark) for line in cell.split("\n")[1:-1])
    return _END in cell or any([*map(kind, row)].count("number") > 1 for row in inner)


def _rejoin_words(rows: list[list[str]], lines: list[str]) -> None:
    """Blanks also part a title's words, which must not pass for names."""
    width = usual_width(rows)
    for row, line in zip(rows, lines, strict=False):
        if len(row) == width and "number" in map(kind, row):
            break
        if row and len(row) != width:
            spaced = re.split(r"\s{2,}|\t", line.strip())
            row[:] = spaced if len(spaced) == width else [line.strip()]


def _attempts(
    sample: list[list[str]], header: Header, width: int, job: ReadJob
) -> Iterator[list[type[pl.DataType]]]:
    """Numbers straight from the bytes take a third of the memory, so that is tried first."""
    names = unique_names(header.names or [""] * width)
    types: list[type[pl.DataType]] = [pl.String] * width
    for at, name in enumerate(names):
        cells = [row[at] for row in sample[:40] if at < len(row) and row[at]]
        if job.options.decimal != "," and surely_has_points(cells) and not job.keeps_text(name):
            types[at] = pl.Float64
    if pl.Float64 in types:
        yield types
    yield [pl.String] * width


def _by_polars(
    data: bytes, mark: str, first: int, types: list[type[pl.DataType]]
) -> list[pl.Series]:
    """The columns, or none if a cell or a row does not fit."""
    schema = {str(at): dtype for at, dtype in enumerate(types)} | {"spare": pl.String}
    try:
        *cells, spare = pl.read_csv(
            data,
            has_header=False,
            separator=mark,
            skip_lines=first - 1,
            schema=schema,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return []
    return [] if spare.drop_nulls().str.contains(r"\S").any() else cells


def _by_python(data: bytes, mark: str, first: int, width: int, job: ReadJob) -> Body:
    records = (record for record in _records(data, mark, job) if record[0] >= first)
    schema = {str(at): pl.String for at in range(width)}
    blocks, numbers = [pl.DataFrame(schema=schema)], []
    while batch := list(islice(records, 1 + _CELLS_AT_ONCE // width)):
        rows = [_fitted(row, number, mark, width, job) for number, row in batch]
        blocks.append(pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=True)), schema))
        numbers.append([number for number, _row in batch])
    return pl.concat(blocks).get_columns(), np.concatenate([row_numbers(1, 0), *numbers])


def _fitted(row: list[str], number: int, mark: str, width: int, job: ReadJob) -> list[str]:
    if len(row) == width:
        return row
    if mark == " " and row and "number" not in map(kind, row):
        row = [" ".join(row)]
    elif any(row[width:]) or (mark == " " and row):
        fault = _(
            "{source}, row {row} has {cells} cells, and the table has {columns} columns.",
            source=job.name,
            row=number,
            cells=len(row),
            columns=width,
        )
        raise SublanceError(joined([fault, _advice_on_width(mark)]))
    return (row + [""] * width)[:width]


def _advice_on_width(mark: str) -> str:
    if mark == ",":
        return _(
            "If numbers have decimal commas, save the file with semicolons; otherwise mend that "
            "row, or set --separator or --header-row."
        )
    if mark == " ":
        return _(
            "Blanks cannot show which cell is empty, so save the file as CSV, or mend that row, "
            "or set --separator or --header-row."
        )
    return _("Mend that row, or set --separator or --header-row.")
