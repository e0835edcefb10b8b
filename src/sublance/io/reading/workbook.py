"""Excel workbooks, old and new."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.names import match
from sublance.io.reading import limits
from sublance.io.reading.body import name_columns
from sublance.io.reading.draft import Column, ReadJob, row_numbers
from sublance.io.reading.header import HEAD_ROWS, find_header
from sublance.io.reading.markup import SheetMarkup, XlsxMarkup, is_xlsx
from sublance.io.reading.xls_markup import XlsMarkup

# A time of day or a duration falls in the first days of the workbook's calendar, which starts
# in 1900 or in 1904.
_FIRST_DAYS = r"^(?:1899-12-31|190[04]-01-[0-9]{2}) [0-9]{2}:"


class Workbook:
    def __init__(self, path: Path) -> None:
        import fastexcel

        self.name = path.name
        self._xlsx: XlsxMarkup | None = None
        self._xls_content: bytes | None = None
        with self._guard():
            limits.check(self.name, path.stat().st_size, "bytes when unpacked")
            content = path.read_bytes()
            if content.startswith(b"PK"):
                archive = zipfile.ZipFile(io.BytesIO(content))
                unpacked = sum(member.file_size for member in archive.infolist())
                limits.check(self.name, unpacked, "bytes when unpacked")
                if is_xlsx(archive):
                    self._xlsx = XlsxMarkup(archive)
            else:
                self._xls_content = content
            # From bytes, the library goes by the content and not by the file's extension.
            self._reader = fastexcel.read_excel(content)

    def sheets(self, given: str | None, earlier: str | None) -> tuple[list[str], list[str]]:
        """The sheets to read, and those that are passed over for being hidden."""
        names = self._reader.sheet_names
        found = match(given or earlier or "", names)
        if given and found is None:
            found = {str(at): name for at, name in enumerate(names, 1)}.get(given)
        if given and found is None:
            raise SublanceError(
                _(
                    "{source} has no sheet {sheet!r}. --sheet may be: {sheets}.",
                    source=self.name,
                    sheet=given,
                    sheets=listing(names),
                ),
                option="sheet",
            )
        if found is not None:
            return [found], []
        hidden = self._hidden() if names[1:] else []
        return [name for name in names if name not in hidden], hidden

    def read(self, sheet: str, job: ReadJob) -> list[Column]:
        job.is_workbook = True
        # A guessed type would blank the cells that do not fit it, so every cell is read as text.
        # That rounds to nine decimals, which a second reading as numbers puts right.
        with self._guard():
            markup = self._markup(sheet, job)
            raw = self._reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
            limits.check_shape(job.name, raw.height, raw.width)
            text = raw.to_polars()
            if text.is_empty():
                return []
            places = [column.absolute_index for column in raw.selected_columns]
            del raw
            numbers = self._reader.load_sheet(
                sheet, header_row=None, skip_rows=0, dtypes="float"
            ).to_polars()
        cells = [
            _as_shown(written, values, markup.per_cent.get(place))
            for written, values, place in zip(text, numbers, places, strict=True)
        ]
        del text, numbers
        head = pl.DataFrame(cells).head(min(HEAD_ROWS + (job.options.header_row or 0), 1 << 21))
        rows = [[(cell or "").strip() for cell in row] for row in head.rows()]
        header = find_header(rows, list(range(1, len(rows) + 1)), job)
        cells = [
            _unmerged(column, markup.merged.get(place, []), header.start)[header.start :]
            for column, place in zip(cells, places, strict=True)
        ]
        return name_columns(cells, row_numbers(header.start + 1, len(cells[0])), header, job)

    def _markup(self, sheet: str, job: ReadJob) -> SheetMarkup:
        if self._xlsx:
            return self._xlsx.of_sheet(sheet, job.name)
        if self._xls_content:
            # xlrd raises errors of many types, on files whose values may still be sound.
            with suppress(Exception):
                return XlsMarkup(self._xls_content).of_sheet(sheet)
        job.notes.append(
            _(
                "The cells' formats cannot be read, so a cell shown as 7% is 0.07, and a merged "
                "cell fills only its first row. Save the workbook as xlsx if it has such cells."
            )
        )
        return SheetMarkup()

    def _hidden(self) -> list[str]:
        if self._xlsx:
            return self._xlsx.hidden
        with self._guard():
            return [
                name
                for name in self._reader.sheet_names
                if self._reader.load_sheet(name, header_row=None, n_rows=0).visible != "visible"
            ]

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (SublanceError, KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # damage can make the library panic, which is no Exception
            raise SublanceError(
                _(
                    "{source} is damaged, has a password, or is not a workbook: unpack it if it "
                    "is an archive, or open it in a spreadsheet and save it again.",
                    source=self.name,
                )
            ) from error


def _as_shown(text: pl.Series, numbers: pl.Series, per_cent: Ints | None) -> pl.Series:
    """A column's cells as a text file would hold them, with every digit."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers) & numbers.is_finite()
    if rounded.any():
        text = numbers.cast(pl.String).zip_with(rounded.fill_null(False), text).alias(text.name)
    if per_cent is not None:
        per_cent = per_cent[per_cent < len(text)]
        # Excel keeps 15 digits, and 0.07 * 100 is 7.000000000000001.
        shown = (numbers.gather(per_cent) * 100).round_sig_figs(15).cast(pl.String) + "%"
        text = text.clone().scatter(per_cent, shown.fill_null(text.gather(per_cent)))
    return _without_first_days(text)


def _without_first_days(text: pl.Series) -> pl.Series:
    """Six o'clock on the calendar's day 0 is 06:00:00, and on its day 1 it is 30:00:00."""
    places = text.str.contains(_FIRST_DAYS).arg_true()
    if not len(places):
        return text
    stamps = text.gather(places)
    day = stamps.str.slice(8, 2).cast(pl.Int64)
    year = stamps.str.head(4)
    days = pl.select(
        pl.when(year == "1899").then(0).when(year == "1904").then(day - 1).otherwise(day)
    ).to_series()
    hours = 24 * days + stamps.str.slice(11, 2).cast(pl.Int64)
    return text.clone().scatter(places, hours.cast(pl.String).str.zfill(2) + stamps.str.slice(13))


def _unmerged(cells: pl.Series, merged: list[tuple[int, int]], first_data: int) -> pl.Series:
    """A merged cell keeps its value in its first row, and means it for all its rows."""
    if not merged:
        return cells
    source = np.arange(len(cells))
    for first, last in merged:
        if first >= first_data:
            source[first : last + 1] = first
    return cells.gather(source)
