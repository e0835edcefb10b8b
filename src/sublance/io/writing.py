"""Writing a table as CSV that a spreadsheet opens safely."""

from typing import BinaryIO

import polars as pl

from sublance.base.files import PathLike, atomic_write

# A spreadsheet runs a cell that starts so, even after blanks or in full-width characters.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
# Excel under Russian settings splits lines at semicolons, which starts a new cell mid-text.
_INNER_FORMULA = r"([;\t\r\n][\s\x22]*)([=+\-@＝＋－＠])"


def write_csv(frame: pl.DataFrame, file: BinaryIO) -> None:
    """UTF-8, commas, ISO times and numbers in full. An apostrophe disarms would-be formulas."""
    header = _disarmed(pl.Series(frame.columns, dtype=pl.String))
    # The header goes as a row of text, since disarming may make two names alike.
    pl.DataFrame([header.to_list()], orient="row").write_csv(file, include_header=False)
    pl.DataFrame([_cells(column) for column in frame]).write_csv(
        file, include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.f"
    )


def save_csv(frame: pl.DataFrame, path: PathLike) -> None:
    with atomic_write(path) as file:
        write_csv(frame, file)


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _disarmed(column.cast(pl.String)).replace("", None)
    return column


def _disarmed(text: pl.Series) -> pl.Series:
    return text.str.replace(_FORMULA, "'${1}").str.replace_all(_INNER_FORMULA, "${1}'${2}")
