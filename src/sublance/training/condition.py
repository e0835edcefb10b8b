"""When the plant counts as running: `--when` conditions and `--exclude` periods."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from sublance.base.arrays import Bools
from sublance.base.errors import SublanceError, unknown_column
from sublance.base.names import match, sort_key
from sublance.engine.intake.stops import SIGNS, Comparison, Condition
from sublance.io.order import Ordered, texts
from sublance.io.reading import Table
from sublance.training.spec import Spec

_SPELLINGS = {"==": "=", "<>": "!="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_WIDE = str.maketrans({"＞": ">", "＜": "<", "＝": "=", "≥": ">=", "≤": "<=", "≠": "!="})
_TOKEN = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`|<=|>=|==|!=|<>|[<>=]|\s(?:and|or)\s)""", re.I)
MAX_LENGTH = 2000

Written = tuple[str, str, str]
"""A comparison as it was typed: column, sign and value."""


def parse_condition(text: str) -> list[list[Written]]:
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
    alternatives: list[list[Written]] = [[]]
    clause: list[str] = []
    for token in [*tokens, "and"]:
        if token.lower() not in ("and", "or"):
            clause.append(token)
            continue
        words = [re.sub(r"""^(["'`])(.*)\1$""", r"\2", word) for word in clause[::2]]
        match words, clause[1::2]:
            case [column, value], [sign] if sign in (*SIGNS, *_SPELLINGS) and len(clause) == 3:
                alternatives[-1].append((column, _SPELLINGS.get(sign, sign), value))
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


def condition_of(text: str, tables: Sequence[Table], spec: Spec) -> Condition:
    """The condition, with each column under its name in the spec. `tables[0]` is the target's."""
    columns = {name: cells for table in tables[:1] for name, cells in table.frame.to_dict().items()}
    for join, table in zip(spec.joins, tables[1:], strict=True):
        columns |= {ours: table.frame[own] for ours, own in join.columns.items()}
    made = [*spec.sums, *(j.mean_of(name) for j in spec.joins if j.window for name in j.numbers)]

    def comparison(written: str, sign: str, value: str) -> Comparison:
        name = tables[0].find(written) or match(written, [*columns, *made])
        if name is None:
            raise unknown_column(tables[0].name, written, list(columns))
        if name in columns and columns[name].dtype == pl.String and sign in ("=", "!="):
            return Comparison(name, sign, value)
        try:
            return Comparison(name, sign, float(value))
        except ValueError:
            raise SublanceError(f"--when compares {name} with {value!r}: give a number.") from None

    return Condition([[comparison(*each) for each in part] for part in parse_condition(text)])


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
    return inside
