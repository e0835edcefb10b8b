"""When the plant counts as running: `--when` conditions and `--exclude` periods."""

import operator
import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from sublance.arrays import Bools
from sublance.errors import SublanceError
from sublance.tables.order import Ordered, sort_key, texts
from sublance.tables.reading import Table
from sublance.tables.reading.names import fold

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
    alternatives = [
        np.all([_compare(table, *comparison) for comparison in comparisons], axis=0)
        for comparisons in parse_condition(text)
    ]
    return np.any(alternatives, axis=0)


def _compare(table: Table, name: str, sign: str, value: str) -> Bools:
    column = table.frame[table.column(name)]
    if column.dtype == pl.String and _SIGNS[sign] in (operator.eq, operator.ne):
        same = [word for word in column.drop_nulls().unique() if fold(word) == fold(value)]
        found = _SIGNS[sign](column.is_in(same), True)
    else:
        try:
            number = float(value)
        except ValueError:
            raise SublanceError(f"--when compares {name} with {value!r}: give a number.") from None
        found = _SIGNS[sign](pl.Series(table.numbers(name), nan_to_null=True), number)
    return found.fill_null(strategy="forward").fill_null(True).to_numpy()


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
