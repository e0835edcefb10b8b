"""Excel workbooks, old and new."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from sublance.base.errors import SublanceError, listing
from sublance.base.names import match
from sublance.io.reading import limits
from sublance.io.reading.body import name_columns
from sublance.io.reading.draft import Column, Job, row_numbers
from sublance.io.reading.header import HEAD_ROWS, find_header

_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


class Workbook:
    def __init__(self, path: Path) -> None:
        import fastexcel

        self.name = path.name
        with self._guard():
            with path.open("rb") as file:
                packed = file.read(2) == b"PK"
            if packed:
                self._check_size(path)
            else:
                limits.check(self.name, path.stat().st_size, "bytes when unpacked")
            # From bytes, the library goes by the content and not by the file's extension.
            self._reader = fastexcel.read_excel(path.read_bytes())

    def sheets(self, ordered: str | None, earlier: str | None) -> list[str]:
        names = self._reader.sheet_names
        found = match(ordered or earlier or "", names)
        if ordered:
            found = found or {str(at): name for at, name in enumerate(names, 1)}.get(ordered)
        if ordered and found is None:
            raise SublanceError(
                f"{self.name} has no sheet {ordered!r}. --sheet may be: {listing(names)}."
            )
        return names if found is None else [found]

    def read(self, sheet: str, job: Job) -> list[Column]:
        # A guessed type would blank the cells that do not fit it, so every cell is read as text.
        # That rounds to nine decimals, which a second reading as numbers puts right.
        with self._guard():
            raw = self._reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
            limits.check_shape(job.name, raw.height, raw.width)
            text = raw.to_polars()
            if text.is_empty():
                return []
            del raw
            numbers = self._reader.load_sheet(
                sheet, header_row=None, skip_rows=0, dtypes="float"
            ).to_polars()
        cells = [_exact(*pair) for pair in zip(text, numbers, strict=True)]
        del text, numbers
        head = pl.DataFrame(cells).head(min(HEAD_ROWS + (job.options.header_row or 0), 1 << 21))
        rows = [[(cell or "").strip() for cell in row] for row in head.rows()]
        header = find_header(rows, list(range(1, len(rows) + 1)), job)
        cells = [column[header.start :] for column in cells]
        return name_columns(cells, row_numbers(header.start + 1, len(cells[0])), header, job)

    def _check_size(self, path: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            limits.check(self.name, sum(item.file_size for item in members), "bytes when unpacked")
            for member in members:
                if not re.search(r"worksheets/[^/]+\.xml$", member.filename):
                    continue
                # A sheet is held as a full rectangle, so one stray cell far away could use up all
                # memory. The stated extent also counts cells that are only formatted.
                with archive.open(member) as file:
                    stated = _EXTENT.findall(file.read(4096))
                if _area(stated) > limits.LIMITS["cells in a sheet"]:
                    filled = _FILLED_CELL.findall(archive.read(member))
                    limits.check(self.name, _area(filled), "cells in a sheet")

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (SublanceError, KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # damage can make the library panic, which is no Exception
            raise SublanceError(
                f"{self.name} is damaged, has a password, or is not a workbook: "
                "unpack it if it is an archive, or open it in a spreadsheet and save it again."
            ) from error


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The size of the rectangle from A1 that holds every cell, given as (letters, row)."""
    letters = max({column for column, _ in cells}, key=lambda text: (len(text), text), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in cells), default=0)


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != numbers) & numbers.is_finite()
    if rounded.any():
        text = numbers.cast(pl.String).zip_with(rounded.fill_null(False), text).alias(text.name)
    # A bare time of day falls on Excel's day 0, and 24:00 on its day 1.
    return text.str.strip_prefix("1899-12-31 ").replace("1900-01-01 00:00:00", "24:00:00")
