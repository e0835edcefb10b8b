"""When the plant counts as running: `--when` conditions and `--exclude` periods."""

import operator
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.base.names import fold, sort_key
from sublance.io.order import Ordered, texts
from sublance.io.reading import Table

_SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_WIDE = str.maketrans({"＞": ">", "＜": "<", "＝": "=", "≥": ">=", "≤": "<=", "≠": "!="})
_TOKEN = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`|<=|>=|==|!=|<>|[<>=]|\s(?:and|or)\s)""", re.I)
MAX_LENGTH = 2000

Comparison = tuple[str, str, str]  # column, sign, value


class Cells(Protocol):
    """Named columns: a table's, or those of live readings, which are too few to pay for one."""

    def __len__(self) -> int: ...
    def has(self, name: str) -> bool: ...
    def is_text(self, name: str) -> bool: ...
    def numbers(self, name: str) -> Floats: ...
    def texts(self, name: str) -> list[str]: ...


@dataclass
class TableCells:
    table: Table

    def __len__(self) -> int:
        return self.table.frame.height

    def has(self, name: str) -> bool:
        return self.table.find(name) is not None

    def is_text(self, name: str) -> bool:
        return self.table.frame[self.table.column(name)].dtype == pl.String

    def numbers(self, name: str) -> Floats:
        return self.table.numbers(name)

    def texts(self, name: str) -> list[str]:
        return texts(self.table, name)


def parse_condition(text: str) -> list[list[Comparison]]:
    """Alternatives, each a list of comparisons that must all hold. Nothing is evaluated as code.

    >>> parse_condition("900 < 风量 <= 2000 or mode = 'auto'")
    [[('风量', '>', '900'), ('风量', '<=', '2000')], [('mode', '=', 'auto')]]
    """
    refusal = SublanceError(
        f'--when cannot be {text[:80]!r}: compare columns with values, as in "Blast > 1000 and '
        "Mode = auto\", and quote a name that holds a sign or the word 'and'."
    )
    if len(text) > MAX_LENGTH:
        raise refusal
    tokens = [token.strip() for token in _TOKEN.split(text.translate(_WIDE)) if token.strip()]
    alternatives: list[list[Comparison]] = [[]]
    clause: list[str] = []
    for token in [*tokens, "and"]:
        if token.lower() not in ("and", "or"):
            clause.append(token)
            continue
        words = [re.sub(r"""^(["'`])(.*)\1$""", r"\2", word) for word in clause[::2]]
        match words, clause[1::2]:
            case [column, value], [sign] if sign in _SIGNS and len(clause) == 3:
                alternatives[-1].append((column, sign, value))
            case [low, column, high], [first, second] if {first, second} <= set(_MIRRORED):
                alternatives[-1] += [(column, _MIRRORED[first], low), (column, second, high)]
            case _:
                raise refusal
        clause = []
        if token.lower() == "or":
            alternatives.append([])
    return alternatives


def condition_columns(text: str) -> list[str]:
    return [column for comparisons in parse_condition(text) for column, _, _ in comparisons]


def holds(text: str, table: Table) -> Bools:
    """The rows where a condition holds. A blank cell counts as the cell above it did."""
    return holds_after(text, TableCells(table), [])[0]


def holds_after(text: str, cells: Cells, before: list[bool]) -> tuple[Bools, list[bool]]:
    """The same for rows that follow others. `before` is what the call for those gave second."""
    running, after = np.zeros(len(cells), bool), list[bool]()
    for comparisons in parse_condition(text):
        every = np.ones(len(cells), bool)
        for comparison in comparisons:
            found, filled = _compare(cells, *comparison)
            found = np.append(before[len(after)] if before else True, found)
            found = found[np.maximum.accumulate(np.arange(len(found)) * np.append(True, filled))]
            every &= found[1:]
            after.append(bool(found[-1]))
        running |= every
    return running, after


def _compare(cells: Cells, name: str, sign: str, value: str) -> tuple[Bools, Bools]:
    """Where the comparison holds, and where its cell is filled."""
    if cells.is_text(name) and _SIGNS[sign] in (operator.eq, operator.ne):
        words = cells.texts(name)
        same = {word: _SIGNS[sign](fold(word), fold(value)) for word in set(words)}
        return np.array([same[w] for w in words], bool), np.array([w != "" for w in words], bool)
    try:
        number = float(value)
    except ValueError:
        raise SublanceError(f"--when compares {name} with {value!r}: give a number.") from None
    numbers = cells.numbers(name)
    return _SIGNS[sign](numbers, number), ~np.isnan(numbers)


def within(period: str, rows: Ordered, time: str | None, key: str | None) -> Bools:
    """The rows of FROM..TO, ends included: times, else keys, else row numbers from 1."""
    ends = [end.strip() for end in period.split("..")]
    try:
        start, stop = ends
        if time:
            clock = rows.table.frame[rows.table.column(time)]
            first, last = (
                datetime.fromisoformat(end.replace("/", "-")).replace(tzinfo=None) for end in ends
            )
            if len(stop) <= len("2026-03-14"):  # a bare date means all of that day
                last += timedelta(days=1, microseconds=-1)
            inside = clock.is_between(first, last).to_numpy()
        elif key:
            low, high = sort_key(start), sort_key(stop)
            inside = np.array([low <= sort_key(cell) <= high for cell in texts(rows.table, key)])
        else:
            inside = (int(start) <= rows.places + 1) & (rows.places + 1 <= int(stop))
    except ValueError:
        example = "2026-03-14..2026-03-15 08:00" if time else "120..180"
        raise SublanceError(f"--exclude cannot be {period!r}: write it as {example}.") from None
    if not inside.any():
        raise SublanceError(f"--exclude {period} matches no row of {rows.table.name}.")
    return inside
