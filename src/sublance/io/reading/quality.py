"""The marks by which a historian says whether a value can be trusted."""

import re
from dataclasses import replace

import polars as pl

from sublance.base.languages import _
from sublance.base.names import fold
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.frames import as_text
from sublance.io.reading.spelling import STATE

_OPC_NAME = r"(?:opc|data)?_?quality_?(?:code|flag)?|qual|质量[码戳]|品质|(?:код)?качеств[оа]"
QUALITY_NAME = (
    rf"{_OPC_NAME}|status_?(?:code)?|validity|dataintegrity|状态码?|(?:数据)?质量"
    r"|статус|достоверность"
)
_BESIDE_A_TAG = rf"{QUALITY_NAME}|qc?|flag|state|состояние"
_GOOD = r"(?i)^(good|ok|true|valid|normal|正常|良?好|有效|хорош|норм|достовер)"
_BAD = (
    r"(?i)^(bad|uncertain|questionable|doubtful|suspect|invalid|[ub]$"
    r"|坏|差|不良|异常|无效|可疑|不确定|плох|недостовер|неопредел|сомнит)"
)
_UA_UNCERTAIN = 0x40000000  # OPC UA keeps the severity in the top two of 32 bits.
_LOWEST_GOOD_BYTE = 0x80  # Classic OPC's good starts at 0xC0, and Siemens' at 0x80.
_PUNCTUATION = r"[_.:/,\-()\[\]]*"


def apply_quality_columns(columns: list[Column], job: ReadJob) -> None:
    """Blank the values that a column beside them marks as bad, and take that column away."""
    for column, word, values in _pairs(columns):
        marks = replace(column, name=word)  # The word alone tells which codes are in use.
        if job.expects(column.name) or not _holds_quality(marks):
            continue
        blank_bad(values, bad_marks(marks, values.cells.drop_nulls().n_unique() > 1, job))
        columns.remove(column)
        job.notes.append(
            _(
                "{column!r} gives the quality of {tag!r}, so it is not read as data, and a value "
                "that it marks as bad is missing.",
                column=column.name,
                tag=values.name,
            )
        )


def bad_marks(marks: Column, values_vary: bool, job: ReadJob) -> pl.Series:
    """Each row's mark where that says that the value is bad, and otherwise null."""
    text = as_text(marks.cells).str.normalize("NFKC")
    codes = _codes(text)
    good = _good_codes(codes, fold(marks.name), values_vary) if codes.count() else None
    if good is None:
        good = _good_words(text, marks.name, job)
    else:
        good = good.fill_null(text.str.contains(_GOOD))
    words = f"{marks.name} " + text if codes.count() else text
    return words.clone().scatter(good.arg_true(), None)


def blank_bad(values: Column, bad: pl.Series) -> None:
    values.become(values.cells.clone().scatter(bad.is_not_null().arg_true(), None), bad)


def _pairs(columns: list[Column]) -> list[tuple[Column, str, Column]]:
    """Each column that is named for another's quality, the word that says so, and that other."""
    data = [column for column in columns if not column.is_time]
    by_tag = {_without_value_word(fold(column.name)): column for column in data}
    bare = [c for c in data if re.fullmatch(rf"(?:{QUALITY_NAME})(?:_\d+)?", fold(c.name))]
    after = re.compile(rf"(?P<tag>.+?){_PUNCTUATION}(?P<word>{_BESIDE_A_TAG})[)\]]?")
    before = re.compile(rf"(?P<word>{QUALITY_NAME}){_PUNCTUATION}(?P<tag>.+?)[)\]]?")
    pairs = []
    for at, column in enumerate(data):
        name = fold(column.name)
        if column in bare:
            # A single "Quality" among many columns may as well grade the product.
            if at and data[at - 1] not in bare and (len(bare) > 1 or len(data) == 2):
                word = re.sub(r"_\d+$", "", name)
                pairs.append((column, word, data[at - 1]))
        elif (found := after.fullmatch(name) or before.fullmatch(name)) and (
            values := by_tag.get(_without_value_word(found["tag"]))
        ):
            pairs.append((column, found["word"], values))
    return pairs


def _without_value_word(name: str) -> str:
    """A tag's name without "value" or a unit in brackets, which its quality column may lack."""
    return re.sub(rf"(?<=.){_PUNCTUATION}(?:valuey?|数?值|значение|[(\[].*[)\]])$", "", name)


def _holds_quality(marks: Column) -> bool:
    """A fan's status may be "Running", and 质量 is also a mass, so the name is not enough."""
    text = as_text(marks.cells).drop_nulls().unique()
    if text.is_empty():
        return True
    codes = _codes(text)
    if codes.null_count():
        known = text.str.contains(_GOOD) | text.str.contains(_BAD) | text.str.contains(STATE)
        # TRUE and FALSE beside a fan say whether it runs.
        known = known & (text.str.to_lowercase() != "true")
        return 2 * known.sum() >= len(text)
    if re.fullmatch(rf"{_OPC_NAME}|status_?code|validity|dataintegrity", marks.name):
        return bool((codes % 4 == 0).all() or codes.is_in([0, 1]).all() or (codes == 192).any())
    return len(codes) <= 8 and bool(codes.is_in([192, 0x80000000]).any() and (codes % 4 == 0).all())


def _codes(text: pl.Series) -> pl.Series:
    """Decimal or hexadecimal marks as 32 bits, which some databases write with a sign."""
    digits = text.str.extract(r"^(?:0[xX]|16#)([0-9a-fA-F]{1,8})$")
    codes = text.cast(pl.Int64, strict=False).fill_null(digits.str.to_integer(base=16))
    return codes % (1 << 32)


def _good_codes(codes: pl.Series, name: str, values_vary: bool) -> pl.Series | None:
    """Which codes are good, or None if they follow no known scheme."""
    if name == "validity":
        return codes == 1
    if name == "dataintegrity":  # Ignition numbers its faults from 256 up, and not by bits.
        return codes.is_between(192, 255)
    good_in_ua = codes < _UA_UNCERTAIN
    # OPC HDA puts its own flags above the byte of classic OPC.
    good_in_classic = good_in_ua & (codes % 256 >= _LOWEST_GOOD_BYTE)
    if good_in_classic.any():
        return good_in_classic
    if not good_in_ua.all() or re.fullmatch("status_?code", name):
        return good_in_ua
    if re.fullmatch(_OPC_NAME, name) and (codes % 4 == 0).all():
        # 0 is bad in classic OPC and good in UA. A tag that has failed does not move.
        return (codes == 0) & values_vary
    return None


def _good_words(text: pl.Series, name: str, job: ReadJob) -> pl.Series:
    good = text.str.contains(_GOOD)
    unknown = text.filter(~text.str.contains(STATE) & ~text.str.contains(_BAD))
    if good.any() or unknown.is_empty():
        return good
    usual = unknown.mode().sort()[0]
    if 4 * text.null_count() >= (text == usual).sum():
        return good  # This system leaves good values unmarked.
    job.notes.append(
        _("{column} {mark!r} is the commonest, so it is taken as good.", column=name, mark=usual)
    )
    return text == usual
