"""Writing a table as CSV or as a workbook, so that a spreadsheet opens it safely."""

import codecs
import io
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.files import PathLike, atomic_write
from sublance.base.languages import _

# A spreadsheet runs a cell that starts so, even after blanks or in full-width characters.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
# Excel under Russian settings splits lines at semicolons, which starts a new cell mid-text.
_INNER_FORMULA = r"([;\t\r\n][\s\x22]*)([=+\-@＝＋－＠])"
_ISO_TIME = "%Y-%m-%dT%H:%M:%S%.f"
_EXCEL_TIME = "%Y-%m-%d %H:%M:%S%.f"  # With a T in it, Excel takes a time for text.
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
_TIME_WIDTH, _NUMBER_WIDTH, _WIDEST = 19, 9, 80  # In characters.
_DOUBLE_WIDTH = r"[\p{Han}\x{3000}-\x{303f}\x{ff00}-\x{ff60}]"
_HEADING = {"bold": True, "bottom": 1, "align": "center"}
_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)


def write_csv(frame: pl.DataFrame, file: BinaryIO, *, iso_times: bool = False) -> None:
    """UTF-8, commas and numbers in full. An apostrophe disarms would-be formulas.

    Times are as Excel reads them, unless a program is to read them as `iso_times`.
    """
    header = _disarmed(pl.Series(frame.columns, dtype=pl.String))
    # The header goes as a row of text, since disarming may make two names alike.
    pl.DataFrame([header.to_list()], orient="row").write_csv(file, include_header=False)
    pl.DataFrame([_cells(column) for column in frame]).write_csv(
        file, include_header=False, datetime_format=_ISO_TIME if iso_times else _EXCEL_TIME
    )


def save_table(frame: pl.DataFrame, path: PathLike) -> None:
    """A workbook if the name ends in .xlsx, and otherwise CSV."""
    if Path(path).suffix.lower() == ".xlsx":
        save_workbook(frame, path)
    else:
        save_csv(frame, path)


def save_csv(frame: pl.DataFrame, path: PathLike) -> None:
    """Without a byte-order mark, Excel reads anything but ASCII in the computer's code page."""
    texts = [cells.cast(pl.String) for cells in frame if cells.dtype in _TEXT_TYPES]
    texts.append(pl.Series(frame.columns, dtype=pl.String))
    with atomic_write(path) as file:
        if any(cells.str.contains("[^[:ascii:]]").any() for cells in texts):
            file.write(codecs.BOM_UTF8)
            file.flush()  # polars may write to the descriptor, past Python's buffer.
        write_csv(frame, file)


def save_workbook(frame: pl.DataFrame, path: PathLike) -> None:
    """One sheet, in which text is never a formula, a link or a number."""
    import xlsxwriter

    if frame.height >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
        raise SublanceError(
            _(
                "A sheet cannot hold {rows:,} rows of {columns:,} columns: write a .csv file in "
                "place of {path}.",
                rows=frame.height,
                columns=frame.width,
                path=path,
            )
        )
    options = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "nan_inf_to_errors": True,
        "remove_timezone": True,
    }
    frame = frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None))
    content = io.BytesIO()
    with atomic_write(path) as file:
        with xlsxwriter.Workbook(content, options) as book:
            sheet = book.add_worksheet()
            sheet.add_write_handler(str, _write_text)
            _lay_out(sheet, frame)
            sheet.write_row(0, 0, frame.columns, book.add_format(_HEADING))
            for at, row in enumerate(frame.iter_rows(), 1):
                sheet.write_row(at, 0, row)
        file.write(content.getbuffer())


def _lay_out(sheet: Any, frame: pl.DataFrame) -> None:
    """The names stay in view and can filter the rows, and a printed page holds every column."""
    for at, cells in enumerate(frame):
        sheet.set_column(at, at, _width_of(cells))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, frame.height, frame.width - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)


def _width_of(cells: pl.Series) -> float:
    """In a narrower column a time shows as ###, and text is cut off."""
    if cells.dtype.is_temporal():
        content = _TIME_WIDTH
    elif cells.dtype.is_float():
        content = _NUMBER_WIDTH
    else:
        content = _longest(cells.unique().cast(pl.String))
    name = _longest(pl.Series([cells.name])) + 2  # The filter's button stands beside it.
    # A width counts digits, and letters are a little wider.
    return min(1.1 * max(content, name) + 1, _WIDEST)


def _longest(texts: pl.Series) -> int:
    lengths = texts.str.len_chars() + texts.str.count_matches(_DOUBLE_WIDTH)
    return int(lengths.fill_null(0).to_numpy().max(initial=0))


def _write_text(sheet: Any, row: int, column: int, text: str, style: object = None) -> int:
    if text.startswith("<r>"):  # XlsxWriter would take this for its own markup, unless in pieces.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text, style)
    return 0  # Anything else would end the row.


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in _TEXT_TYPES:
        return _disarmed(column.cast(pl.String)).replace("", None)
    return column


def _disarmed(text: pl.Series) -> pl.Series:
    return text.str.replace(_FORMULA, "'${1}").str.replace_all(_INNER_FORMULA, "${1}'${2}")
