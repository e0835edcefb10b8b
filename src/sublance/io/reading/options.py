"""How to read a file: the user's orders, or what was worked out."""

import io
from collections.abc import Sequence

from sublance.base.errors import SublanceError
from sublance.base.store import stored

DATE_ORDERS = ("dmy", "mdy", "ymd")
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
DECIMALS = {"point": ".", "comma": ","}


class AmbiguousError(SublanceError):
    """A file reads in two ways. Another column or file may yet show which is meant."""


@stored("read-options")
class ReadOptions:
    """None means "work it out"."""

    encoding: str | None = None
    separator: str | None = None  # a space stands for any run of blanks
    decimal: str | None = None
    date_order: str | None = None
    header_row: int | None = None  # counted from 1, and 0 for no header
    sheet: str | None = None
    text: Sequence[str] = ()  # columns to keep exactly as written

    def __post_init__(self) -> None:
        self.text = (self.text,) if isinstance(self.text, str) else tuple(self.text)
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise _refusal("--encoding", self.encoding, "a name such as gb18030") from None
        if self.separator is not None:
            mark = self.separator = SEPARATORS.get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
                raise _refusal("--separator", mark, "one mark such as ';', or tab or space")
        if self.decimal is not None:
            self.decimal = DECIMALS.get(self.decimal.lower(), self.decimal)
            if self.decimal not in DECIMALS.values():
                raise _refusal("--decimal", self.decimal, "point or comma")
        if self.date_order is not None:
            self.date_order = self.date_order.lower()
            if self.date_order not in DATE_ORDERS:
                raise _refusal("--date-order", self.date_order, "dmy, mdy or ymd")
        if self.header_row is not None and self.header_row < 0:
            raise _refusal("--header-row", self.header_row, "a row's number, or 0 for no header")


def settled(decisions: Sequence[ReadOptions]) -> ReadOptions:
    """For each setting, the first of `decisions` that has it."""
    found = ReadOptions()
    for decided in reversed(decisions):
        vars(found).update(
            {k: value for k, value in vars(decided).items() if value not in (None, ())}
        )
    return found


def _refusal(option: str, given: object, wanted: str) -> SublanceError:
    return SublanceError(f"{option} cannot be {given!r}: give {wanted}.")
