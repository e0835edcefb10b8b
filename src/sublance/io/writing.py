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
_TIME_WIDTH = 20
_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)


def write_csv(frame: pl.DataFrame, file: BinaryIO, time_format: str = _ISO_TIME) -> None:
    """UTF-8, commas, ISO times and numbers in full. An apostrophe disarms would-be formulas."""
    header = _disarmed(pl.Series(frame.columns, dtype=pl.String))
    # The header goes as a row of text, since disarming may make two names alike.
    pl.DataFrame([header.to_list()], orient="row").write_csv(file, include_header=False)
    pl.DataFrame([_cells(column) for column in frame]).write_csv(
        file, include_header=False, datetime_format=time_format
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
        write_csv(frame, file, _EXCEL_TIME)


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
            sheet.freeze_panes(1, 0)
            for at, dtype in enumerate(frame.dtypes):
                if dtype.is_temporal():  # A time that does not fit is shown as ####.
                    sheet.set_column(at, at, _TIME_WIDTH)
            sheet.write_row(0, 0, frame.columns)
            for at, row in enumerate(frame.iter_rows(), 1):
                sheet.write_row(at, 0, row)
        file.write(content.getbuffer())


def _write_text(sheet: Any, row: int, column: int, text: str, *_format: object) -> int:
    if text.startswith("<r>"):  # XlsxWriter would take this for its own markup, unless in pieces.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)
    return 0  # Anything else would end the row.


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in _TEXT_TYPES:
        return _disarmed(column.cast(pl.String)).replace("", None)
    return column


def _disarmed(text: pl.Series) -> pl.Series:
    return text.str.replace(_FORMULA, "'${1}").str.replace_all(_INNER_FORMULA, "${1}'${2}")
