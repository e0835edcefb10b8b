"""What a user can say about how a file is laid out. It is light, since `--help` imports it."""

import io
from dataclasses import dataclass

from sublance.base.languages import N_, _
from sublance.base.options import option, options_of

DATE_ORDERS = ("dmy", "mdy", "ymd")
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_DECIMALS = {"point": ".", "comma": ","}


def _text_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise ValueError(_("give a name such as gb18030")) from None
    return name


def _separator(given: str) -> str:
    mark = _SEPARATORS.get(given.lower(), given)
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise ValueError(_("give one mark such as ';', or tab or space"))
    return mark


def _decimal_mark(given: str) -> str:
    mark = _DECIMALS.get(given.lower(), given)
    if mark not in _DECIMALS.values():
        raise ValueError(_("give point or comma"))
    return mark


def _date_order(given: str) -> str:
    if given.lower() not in DATE_ORDERS:
        raise ValueError(_("give dmy, mdy or ymd"))
    return given.lower()


@dataclass(kw_only=True, eq=False)
class FileOptions:
    """The options of everything that reads a table. None means "work it out"."""

    encoding: str | None = option(
        None,
        N_("The text's encoding, such as utf-8, gb18030 or cp1251."),
        after=_text_encoding,
        metavar="NAME",
    )
    separator: str | None = option(
        None,
        N_("Between cells: comma, semicolon, tab, space (any run of blanks), or the mark itself."),
        after=_separator,
        metavar="MARK",
    )
    decimal: str | None = option(
        None, N_("The decimal mark: point or comma."), after=_decimal_mark, metavar="MARK"
    )
    date_order: str | None = option(
        None, N_("dmy, mdy or ymd, for dates like 03/04/26."), after=_date_order, metavar="ORDER"
    )
    header_row: int | None = option(
        None, N_("The row of column names, from 1; 0 for none."), low=0, metavar="ROW"
    )
    sheet: str | None = option(None, N_("Read only this sheet of a workbook."), metavar="NAME")


FILE_OPTIONS = options_of(FileOptions)
