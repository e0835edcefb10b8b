"""Which columns are numbers, and what their points and commas mean."""

import re
from collections.abc import Callable

import polars as pl

from sublance.tables.reading.draft import Column, Job
from sublance.tables.reading.options import AmbiguousError
from sublance.tables.reading.spelling import STATE, plain

_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[%s][0-9]{3}$"  # 1,234 is a thousand or nearly one
_SPELLING = {
    mark: rf"^[+-]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    r"(?:e[+-]?[0-9]+)?$"
    for mark, other in _OTHER.items()
}
_SPACED = r"^[+-]?[0-9]{1,3}(?:[ '][0-9]{3})+(?:[.,][0-9]*)?$"
_IDENTIFIER = r"^(?:0[0-9]+|[0-9]{16,})$"  # a float would lose its zeros or its last digits
_FLAGS = {"true": 1.0, "false": 0.0, "истина": 1.0, "ложь": 0.0}
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?")
_POINT_EITHER = re.compile(_EITHER % ".")


def surely_has_points(cells: list[str]) -> bool:
    """Whether these are plain numbers, of which one at least shows that the point is decimal."""
    return any("." in cell and not _POINT_EITHER.match(cell) for cell in cells) and all(
        map(_PLAIN_NUMBER.fullmatch, cells)
    )


def read_numbers(columns: list[Column], job: Job) -> None:
    """Turn the columns that hold numbers into Float64, and count the words among them."""
    pending = [column for column in columns if column.is_text and not job.keeps_text(column.name)]
    marks = {"."} if any(column.cells.dtype == pl.Float64 for column in columns) else set()
    for column in pending:
        for mark in {".", ","} - marks:
            if column.cells.str.contains(mark, literal=True).any():
                marks |= {mark} if _proves(_tidy(column.cells), mark) else set()
    job.decided.decimal = job.options.decimal or min(marks, default=None)
    for column in columns:
        if column in pending:
            _read_column(column, marks, job)
        elif column.cells.dtype == pl.Float64:
            column.become(_finite(column.cells))


def to_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Whichever of the text cells are numbers."""
    return _parse(_tidy(cells), lambda mark: mark == (decimal or "."))


def _read_column(column: Column, marks: set[str], job: Job) -> None:
    cells = column.cells
    values = _finite(cells.cast(pl.Float64, strict=False))
    odd = values.null_count() > cells.null_count()
    if odd or "," in (job.decided.decimal, job.earlier.decimal):
        text = _tidy(cells)
        if text.drop_nulls().is_in(list(_FLAGS)).all():
            column.become(text.replace_strict(_FLAGS, default=None, return_dtype=pl.Float64))
            return
        share = text.str.contains(r"^[-+0-9.,]+ ?%$")
        if share.sum() > text.str.contains(r"^[-+0-9.,]+$").sum():
            text, column.unit = text.str.strip_chars_end("% "), column.unit or "%"
        values = _parse(text, lambda mark: True)
        if not _mostly_numbers(cells, values):
            return
        if text.str.contains(_EITHER % ".,").any():
            values = _parse(text, lambda mark: _is_decimal(mark, text, column, marks, job))
    if cells.str.contains(_IDENTIFIER).any() and not cells.str.contains("[-.,]").any():
        return
    column.become(values)


def _mostly_numbers(cells: pl.Series, values: pl.Series) -> bool:
    """A tag that was down most of the time repeats a few words; grades and remarks vary."""
    words = cells.filter(values.is_null()).drop_nulls()
    numbers = values.drop_nulls()
    if len(numbers) > len(words):
        return True
    words = words.filter(~words.str.contains(STATE))
    if len(numbers) >= len(words):
        return True
    has_fractions = bool((numbers != numbers.round()).any())
    return numbers.n_unique() > (0 if has_fractions else 4) + words.n_unique()


def _tidy(cells: pl.Series) -> pl.Series:
    if not cells.str.contains(r"[^-+.,0-9e]").any():
        return cells
    text = plain(cells).str.strip_prefix("'")
    spaced = text.str.contains(_SPACED).fill_null(False)
    return text.str.replace_all("[ ']", "").zip_with(spaced, text) if spaced.any() else text


def _proves(text: pl.Series, mark: str) -> bool:
    """Whether some cell is a number only if `mark` is the decimal one."""
    only = text.str.contains(_SPELLING[mark]) & ~text.str.contains(_SPELLING[_OTHER[mark]])
    return bool((only & text.str.contains("[0-9]")).any())


def _parse(text: pl.Series, is_decimal: Callable[[str], bool]) -> pl.Series:
    """Each cell by the one mark that fits it. `is_decimal` is asked only where both do."""
    # The plain cast takes the point as decimal, so the comma gets the cells that it leaves.
    values = text.cast(pl.Float64, strict=False)
    for mark in ",.":
        if values.null_count() > text.null_count():
            fits = text.str.contains(_SPELLING[mark]).fill_null(False) & values.is_null()
            bare = text.str.replace_all(_OTHER[mark], "", literal=True)
            read = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            values = read.zip_with(fits, values)
    for mark in ",.":
        either = text.str.contains(_EITHER % mark).fill_null(False)
        if either.any() and not is_decimal(mark):
            values = (values * 1000).round().zip_with(either, values)
    return _finite(values)


def _is_decimal(mark: str, text: pl.Series, column: Column, marks: set[str], job: Job) -> bool:
    """Whether `mark` is decimal in this column's cells like 1,234. The nearest evidence wins."""
    other, either = _OTHER[mark], text.str.contains(_EITHER % mark).fill_null(False)
    at = either.arg_true()[0]
    example, is_text_file = text[at], job.decided.encoding is not None
    # A workbook's true numbers come with a point, but never with a comma or a last zero too.
    if mark == "." and not is_text_file and not text.str.contains(r"\.[0-9]{2}0$|\..*[.,]").any():
        return True
    if job.options.decimal:
        return mark == job.options.decimal
    if _proves(text, mark):
        return True
    if _proves(text, other):  # a slip of the finger among small numbers, or else thousands
        decimal = not (_parse(text.filter(~either), lambda _: True).abs() >= 100).any()
    elif mark in marks or (job.earlier.decimal == mark and not marks):
        decimal = True
    elif (other in marks and (is_text_file or other == ",")) or (
        job.earlier.decimal == other and job.earlier.separator == job.decided.separator
    ):
        decimal = False
    elif mark == "." or job.earlier.decimal == mark:
        decimal = True
    else:
        raise AmbiguousError(
            f"{job.name}, row {column.rows[at]}: {example!r} in column {column.name!r} may have a "
            f"decimal comma or a thousands comma. Give --decimal comma to read it as "
            f"{example.replace(',', '.')}, or --decimal point for {example.replace(',', '')}."
        )
    if not decimal:
        job.notes.append(
            f"In {column.name!r} the {_NAMES[mark]} marks thousands, so {example} is "
            f"{example.replace(mark, '')}; --decimal {_NAMES[mark]} overrules that."
        )
    return decimal


def _finite(values: pl.Series) -> pl.Series:
    wild = ~values.is_finite()
    return values.clone().scatter(wild.arg_true(), None) if wild.any() else values
