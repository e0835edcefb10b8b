"""Which columns are numbers, and what their points and commas mean."""

import re

import numpy as np
import polars as pl

from sublance.base.detection_limits import BELOW_LIMIT_SHARE, BELOW_SIGN, LIMIT_SIGN
from sublance.base.languages import N_, _
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.options import AmbiguousError
from sublance.io.reading.spelling import STATE, UNIT, kind, plain

_OTHER = {".": ",", ",": "."}
_MARKS_THOUSANDS = {
    ".": N_(
        "In {column!r} the point marks thousands, so {cell} is {value}; --decimal point overrules "
        "that."
    ),
    ",": N_(
        "In {column!r} the comma marks thousands, so {cell} is {value}; --decimal comma overrules "
        "that."
    ),
}
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[%s][0-9]{3}$"  # 1,234 is a thousand or nearly one
_SPELLING = {
    mark: rf"^[+-]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    r"(?:e[+-]?[0-9]+)?$"
    for mark, other in _OTHER.items()
}
_SPACED = r"^[+-]?[0-9]{1,3}(?:[ '][0-9]{3})+(?:[.,][0-9]*)?$"
# Excel's accounts write (12), and SAP writes 12-.
_NEGATIVE = r"^(?:\( ?([0-9][0-9.,' ]*?) ?\)|([0-9][0-9.,]*)-)$"
_AMOUNT_AND_UNIT = rf"^(?P<amount>.*?[0-9)]) ?(?P<unit>{UNIT})$"
_GRADE = r"^[0-9]+[\p{L}#][\p{L}0-9]*$"  # 316L, 40Cr or 45#, among grades that are plain numbers
_IDENTIFIER = r"^(?:0[0-9]+|[0-9]{16,})$"  # a float would lose its zeros or its last digits
_FLAGS = {"true": 1.0, "false": 0.0, "истина": 1.0, "ложь": 0.0}
_MOST_GRADES = 20
_SAMPLE = 500  # the first cells mostly settle a question, which spares a pass over the rest
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?")
_POINT_EITHER = re.compile(_EITHER % ".")


def surely_has_points(cells: list[str]) -> bool:
    """Whether these are plain numbers, of which one at least shows that the point is decimal."""
    return any("." in cell and not _POINT_EITHER.match(cell) for cell in cells) and all(
        map(_PLAIN_NUMBER.fullmatch, cells)
    )


def read_numbers(columns: list[Column], job: ReadJob) -> None:
    """Turn the columns that hold numbers into Float64, and count the words among them."""
    pending = [column for column in columns if column.is_text and not job.keeps_text(column.name)]
    marks = {"."} if any(column.cells.dtype == pl.Float64 for column in columns) else set()
    written = {column: (column.cells, column.unit) for column in pending}
    for column in pending:
        _move_unit_out(column, job)
        for mark in {".", ","} - marks:
            if _holds(column.cells, mark) and _proves(_tidy(column.cells), mark):
                marks.add(mark)
    job.decided.decimal = job.options.decimal or min(marks, default=None)
    for column in columns:
        if column in pending:
            _read_column(column, marks, job)
            if column.is_text:
                column.cells, column.unit = written[column]
        elif column.cells.dtype == pl.Float64:
            column.become(_finite(column.cells))


def whole_numbers_whole(cells: pl.Series) -> pl.Series:
    """Grade 1045.0 is grade 1045: a program that took it for a number has written it so."""
    return cells.str.replace(r"^(-?[0-9]+)[.,]00?$", "${1}")


def to_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Whichever of the text cells are numbers."""
    text = _tidy(cells)
    return _within_limits(_as_thousands(_parse(text), text, _OTHER[decimal or "."]), cells)


def _move_unit_out(column: Column, job: ReadJob) -> None:
    """Where most cells end in one unit, make it the column's. Cells in another unit stay text."""
    filled = column.cells.drop_nulls()
    sample = filled.gather_every(len(filled) // _SAMPLE + 1)
    if not sample.str.contains(r"\d.*[^\d.,]").any():
        return
    units = _amounts_and_units(sample)["unit"]
    if not units.count():
        return
    unit = units.drop_nulls().mode().sort()[0]
    with_unit = sample.filter(units == unit)
    if len(with_unit) < units.count() / 2 or _are_mostly_bare(sample):
        return
    # A few whole numbers with a letter, such as 304L and 316L, are grades.
    is_amount = job.expects(column.name) or with_unit.n_unique() > _MOST_GRADES
    if is_amount or "number" in map(kind, with_unit.head(20)) or unit == "%":
        parts = _amounts_and_units(column.cells)
        has_unit = (parts["unit"] == unit).fill_null(False)
        column.cells, column.unit = parts["amount"].zip_with(has_unit, column.cells), unit


def _are_mostly_bare(cells: pl.Series) -> bool:
    """Among bare numbers, a stray 5 t or 7% may be in another unit. A zero fits every unit."""
    values = _parse(_tidy(cells))
    return 2 * (values != 0).sum() >= len(cells) - (values == 0).sum()


def _amounts_and_units(cells: pl.Series) -> pl.DataFrame:
    text = cells.str.normalize("NFKC").str.replace("°С", "°C")  # The first C is Cyrillic.
    return text.str.extract_groups(_AMOUNT_AND_UNIT).struct.unnest()


def _read_column(column: Column, marks: set[str], job: ReadJob) -> None:
    cells = column.cells
    values = _finite(cells.cast(pl.Float64, strict=False))
    odd = values.null_count() > cells.null_count()
    if odd or "," in (job.decided.decimal, job.earlier.decimal):
        text = _tidy(cells)
        if text.drop_nulls().head(1).is_in(list(_FLAGS)).any():
            values = text.replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
        else:
            values = _parse(text)
        if not _mostly_numbers(cells, values):
            return
        for mark in ",.":
            if _holds(text, mark) and not _is_decimal(mark, text, column, marks, job):
                values = _as_thousands(values, text, mark)
    if _holds(cells, ".") or _holds(cells, ",") or not cells.str.contains(_IDENTIFIER).any():
        column.become(values)
        if odd and (is_limit := cells.str.contains(LIMIT_SIGN) & values.is_not_null()).any():
            column.cells = _within_limits(values, cells)
            column.count_words(cells, is_limit.arg_true())


def _within_limits(values: pl.Series, cells: pl.Series) -> pl.Series:
    """A value below a limit is somewhere between it and zero."""
    is_below = (cells.str.contains(BELOW_SIGN) & (values > 0)).fill_null(False)
    return (values * BELOW_LIMIT_SHARE).zip_with(is_below, values)


def _mostly_numbers(cells: pl.Series, values: pl.Series) -> bool:
    """A tag that was down most of the time repeats a few words; grades and remarks vary."""
    numbers, words = values.drop_nulls(), cells.filter(values.is_null()).drop_nulls()
    alike = words.head(_SAMPLE).str.contains(_GRADE).sum()
    if alike >= 3 and numbers.n_unique() <= _MOST_GRADES and (numbers == numbers.round()).all():
        return False
    if 2 * len(numbers) > cells.count():
        return True
    words = words.filter(~words.str.contains(STATE))
    if len(numbers) >= len(words):
        return True
    has_fractions = bool((numbers != numbers.round()).any())
    return numbers.n_unique() > (0 if has_fractions else 4) + words.n_unique()


def _holds(text: pl.Series, mark: str) -> bool:
    return any(part.str.contains(mark, literal=True).any() for part in (text.head(_SAMPLE), text))


def _tidy(cells: pl.Series) -> pl.Series:
    odd = cells.str.contains(r"[^-+.,0-9e]|[0-9]-$").arg_true()
    if not len(odd):
        return cells
    text = plain(cells.gather(odd)).str.strip_prefix("'").str.replace(LIMIT_SIGN, "")
    text = text.str.replace(_NEGATIVE, "-${1}${2}")
    text = text.str.replace_all("[ ']", "").zip_with(text.str.contains(_SPACED), text)
    return cells.clone().scatter(odd, text)


def _proves(text: pl.Series, mark: str) -> bool:
    """Whether some cell is a number only if `mark` is the decimal one."""
    for part in (text.head(_SAMPLE), text):
        only = part.str.contains(_SPELLING[mark]) & ~part.str.contains(_SPELLING[_OTHER[mark]])
        if part.filter(only).str.contains("[0-9]").any():
            return True
    return False


def _parse(text: pl.Series) -> pl.Series:
    """Each cell by the mark that fits it. A lone point or comma is taken as decimal."""
    values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    for mark in ",.":
        left = (values.is_null() & text.is_not_null()).arg_true()
        left = left.filter(text.gather(left).str.contains(_SPELLING[mark]))
        if len(left):
            bare = text.gather(left).str.replace_all(_OTHER[mark], "", literal=True)
            values.scatter(left, bare.str.replace(",", ".").cast(pl.Float64, strict=False))
    return _finite(values)


def _as_thousands(values: pl.Series, text: pl.Series, mark: str) -> pl.Series:
    return (values * 1000).round().zip_with(_either(text, mark), values)


def _either(text: pl.Series, mark: str) -> pl.Series:
    return text.str.contains(_EITHER % mark).fill_null(False)


def _is_decimal(mark: str, text: pl.Series, column: Column, marks: set[str], job: ReadJob) -> bool:
    """Whether `mark` is decimal in this column's cells like 1,234. The nearest evidence wins."""
    other, is_text_file = _OTHER[mark], job.decided.encoding is not None
    # A workbook's true numbers come with a point, but never with a comma or a last zero too.
    if mark == "." and not is_text_file and not text.str.contains(r"\.[0-9]{2}0$|\..*[.,]").any():
        return True
    if job.options.decimal:
        return mark == job.options.decimal
    if _proves(text, mark) or not (either := _either(text, mark)).any():
        return True
    at = either.arg_true()[0]
    example = text[at]
    # A workbook's true numbers say nothing about how its text was typed.
    known = marks if is_text_file else marks - {"."}
    if not known and job.earlier.separator == job.decided.separator:
        known = {job.earlier.decimal or ""}
    if _proves(text, other):  # a slip of the finger among small numbers, or else thousands
        decimal = not (_parse(text.filter(~either)).abs() >= 100).any()
    elif known & {mark, other}:
        decimal = mark in known
    elif mark in (".", job.earlier.decimal):
        decimal = True
    else:
        raise AmbiguousError(
            _(
                "{source}, row {row}: {cell!r} in column {column!r} may have a decimal comma or a "
                "thousands comma. Give --decimal comma to read it as {fraction}, or --decimal "
                "point for {thousands}.",
                source=job.name,
                row=column.rows[at],
                cell=example,
                column=column.name,
                fraction=example.replace(",", "."),
                thousands=example.replace(",", ""),
            ),
            option="decimal",
        )
    if not decimal:
        value = example.replace(mark, "")
        job.notes.append(_(_MARKS_THOUSANDS[mark], column=column.name, cell=example, value=value))
    return decimal


def _finite(values: pl.Series) -> pl.Series:
    """Historians write the largest float for "no value"."""
    wild = ~(np.abs(values.to_numpy()) < 1e30)  # To NumPy a blank is NaN, so it is among these.
    if np.count_nonzero(wild) == values.null_count():
        return values
    return values.clone().scatter(np.flatnonzero(wild), None)
