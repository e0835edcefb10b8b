"""From sources to tables."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.extras import extras_installed
from sublance.base.files import PathLike, cannot_read
from sublance.base.languages import _, in_english
from sublance.io.database_url import Selection, is_database
from sublance.io.reading import limits
from sublance.io.reading.assemble import understand
from sublance.io.reading.delimited import read_text
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.frames import read_frame, read_parquet
from sublance.io.reading.options import AmbiguousError, ReadOptions, settled
from sublance.io.reading.stacking import stack
from sublance.io.reading.table import Table
from sublance.io.reading.workbook import Workbook


class PandasFrame(Protocol):
    """Known by its shape, so that pandas need not be installed."""

    @property
    def iloc(self) -> Any: ...


@dataclass
class NamedFrame:
    name: str
    """What messages call it."""
    frame: pl.DataFrame


Source = PathLike | pl.DataFrame | PandasFrame | NamedFrame
"""Text may also be a database's URL, with a table or a query after a #."""


@dataclass(eq=False)
class _Part:
    """A file, a sheet or a frame."""

    name: str
    load: Callable[[ReadJob], list[Column]]
    sheet: str | None = None  # if one was chosen
    notes: Sequence[str] = ()  # on the file that it is a part of


def read_tables(
    sources: Sequence[Source],
    options: ReadOptions | None = None,
    earlier: ReadOptions | None = None,
    expected: Sequence[str] = (),
    renamed: Mapping[str, str] | None = None,
    stand_ins: Sequence[Table] = (),
) -> list[Table]:
    """Read each file, sheet or frame, and stack those that have the same columns.

    Args:
        sources: The files, frames or databases.
        options: What the user has said about them.
        earlier: What was decided for another file. It settles only what these leave open.
        expected: The names of the columns that the caller will look for.
        renamed: For some columns, the name by which the caller knows them.
        stand_ins: Empty tables. If there are any, a source may have no rows, and then stands for
            those of them whose columns no other source has.
    """
    options, earlier = options or ReadOptions(), earlier or ReadOptions()
    if not sources:
        raise SublanceError(_("There is nothing to read: give a file or a frame."))

    def read(part: _Part, known: ReadOptions) -> Table | None:
        job = ReadJob(part.name, options, known, tuple(expected), ReadOptions(sheet=part.sheet))
        with _opening(part.name):
            columns = part.load(job)
        table = understand(columns, job) if columns else None
        return table if table and table.frame.height else None

    books = [
        _parts(source, number if sources[1:] else None, options, earlier)
        for number, source in enumerate(sources, 1)
    ]
    tables: dict[_Part, Table | None] = {}
    ambiguous = []  # These are read again, with what the others have settled.
    for part in (part for _name, parts in books for part in parts):
        try:
            tables[part] = read(part, earlier)
        except AmbiguousError:
            ambiguous.append(part)
    known = settled([earlier, *(table.decided for table in tables.values() if table)])
    tables |= {part: read(part, known) for part in ambiguous}
    found: list[list[Table]] = []
    for name, parts in books:
        if stand_ins and any(tables.values()) and not any(map(tables.get, parts)):
            found.append([])
        else:
            found.append(_with_data(name, [tables[part] for part in parts]))
            found[-1][0].notes += parts[0].notes
    found = [[table.with_names(renamed or {}) for table in book] for book in found]
    for number, book in enumerate(found):
        for table in book:
            table.source = number
    stacked = stack([table for book in found for table in book], [*options.text, *earlier.text])
    for table in stacked:
        table.source = None if table.parts else table.source
        # Grade 45 is still a grade in a later file that has no other.
        table.decided.text = tuple(cells.name for cells in table.frame if cells.dtype == pl.String)
    if not all(found):
        stacked += [each for each in stand_ins if not any(_is_like(each, t) for t in stacked)]
    return stacked


def _is_like(stand_in: Table, table: Table) -> bool:
    """Whether the table has any of its columns besides the first, which is the key."""
    return any(map(table.find, stand_in.frame.columns[1:]))


def _parts(
    source: Source, number: int | None, options: ReadOptions, earlier: ReadOptions
) -> tuple[str, list[_Part]]:
    """`number` is the source's place among several."""
    if isinstance(source, NamedFrame):
        return source.name, [_Part(source.name, partial(read_frame, source.frame))]
    if is_database(source):
        rows = Selection.of(str(source))
        name = rows.table or in_english(
            _("query {number}", number=number) if number else _("the query")
        )
        return _parts(NamedFrame(name, _fetched(rows, name)), number, options, earlier)
    if isinstance(source, pl.DataFrame) or (hasattr(source, "iloc") and hasattr(source, "columns")):
        name = in_english(_("frame {number}", number=number) if number else _("the frame"))
        return name, [_Part(name, partial(read_frame, source))]
    if not isinstance(source, str | os.PathLike):
        raise SublanceError(
            _(
                "Cannot read a {kind}: give a path, or a polars or pandas DataFrame.",
                kind=type(source).__name__,
            )
        )
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's fails on Excel's ~$ files)
    with _opening(str(path)):
        limits.check(path.name, path.stat().st_size, "bytes")
        if not path.is_file():
            raise SublanceError(_("{path} is not a file: name the files to read.", path=path))
        with path.open("rb") as file:
            start = file.read(4)
    if not start:
        raise SublanceError(_("There are no rows of data in {source}.", source=path.name))
    if start not in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        load = read_parquet if start == b"PAR1" else read_text
        return path.name, [_Part(path.name, partial(load, path))]
    book = Workbook(path)
    sheets, hidden = book.sheets(options.sheet, earlier.sheet)
    notes = [
        _("Skipped the hidden sheet {sheet!r}; --sheet reads it.", sheet=sheet) for sheet in hidden
    ]
    return path.name, [
        _Part(
            f"{path.name} [{sheet}]",
            partial(book.read, sheet),
            sheet if options.sheet else None,
            notes,
        )
        for sheet in sheets
    ]


def _fetched(rows: Selection, name: str) -> pl.DataFrame:
    with extras_installed():
        from sublance.io.reading.database import frame_of

    return frame_of(rows, name)


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_read(name, error) from error


def _with_data(name: str, sheets: list[Table | None]) -> list[Table]:
    """A source's tables, without the sheets that are empty or hold only remarks."""
    tables = [table for table in sheets if table]
    if not tables:
        raise SublanceError(_("There are no rows of data in {source}.", source=name))
    data = [table for table in tables if set(table.frame.dtypes) != {pl.String}] or tables
    data[0].notes += [
        _("Skipped {source}, which holds only text.", source=table.name)
        for table in tables
        if table not in data
    ]
    return data
