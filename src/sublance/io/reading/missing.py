"""Numbers that stand for "no value"."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.names import match

_NINES = [10.0**digits - rest for digits in range(3, 10) for rest in (1, 0.1, 0.01)]
# What loggers write for a failed reading: rows of nines, and the ends of a PLC's integers.
_CODES = [*_NINES, *(-nines for nines in _NINES), -999.25, -32768, -32767, 32767, 65535]
# These are also ordinary readings, so they must stand further apart to count.
_PLAIN_CODES = [-1, -9, -99, -99.9, -99.99, -100, -200, -1000, 99, 99.9, 99.99]
_FEWEST_VALUES = 8
_FEWEST_LEVELS = 6


def find_missing_codes(values: Floats) -> list[float]:
    """The usual codes that occur in a column and lie far outside its other values.

    >>> find_missing_codes(np.array([1644, 1650, 0, 1684, 1662, 1671, 9999, 1655, 1640, 1668.0]))
    [0.0, 9999.0]
    """
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    suspects = distinct[np.isin(distinct, [0, *_CODES, *_PLAIN_CODES])].tolist()
    others, found = values[~np.isin(values, suspects)] if suspects else values[:0], list[float]()
    if len(others) < _FEWEST_VALUES:
        return found
    if 0 in suspects:
        zeros = values[values == 0]
        if _zero_is_missing(others, len(zeros)):
            found.append(0.0)
        else:
            others = np.concatenate([others, zeros])
    return sorted(found + [code for code in suspects if code and _stands_apart(code, others)])


def _zero_is_missing(others: Floats, zeros: int) -> bool:
    """A temperature keeps within a few per cent of its level and is seldom absent.

    An addition is often left out, varies by more, or comes in a few fixed doses.
    """
    size = np.abs(others)
    level = np.median(size)
    return bool(
        3 * zeros <= len(others)
        and len(np.unique(others)) >= _FEWEST_LEVELS
        and level > 20 * _spread(others)
        and np.quantile(size, 0.01) > level / 2
    )


def _stands_apart(code: float, others: Floats) -> bool:
    low, high = np.quantile(others, [0.01, 0.99])
    if low <= code <= high:
        return False
    levels = np.unique(others)
    gap = np.abs(levels - code).min()
    if len(levels) < _FEWEST_LEVELS:  # a set point or a dose, where 999 may be one more
        return code in _CODES and (code < 0 or code >= 9999) and gap > 2 * np.abs(levels).max()
    if code < 0 <= levels[0]:  # a quantity that is never negative, however widely it varies
        return bool(gap > 4 * np.median(np.diff(levels[:_FEWEST_LEVELS])))
    if code in _CODES:
        return bool(gap > 3 * _spread(others) and gap > 0.2 * abs(code))
    return bool(gap > 5 * _spread(others) and gap > 0.5 * abs(code) and gap > high - low)


def _spread(values: Floats) -> float:
    """A standard deviation that a few mistyped values do not inflate."""
    low, high = np.quantile(values, [0.05, 0.95])
    return float(high - low) / 3.29


def parse_missing(items: Sequence[str]) -> dict[str | None, list[float]]:
    """Read `--missing`. The key None stands for every column, and "none" for no codes.

    >>> parse_missing(["-200", "Temp=0", "Temp=9999", "FeSi=none"])
    {None: [-200.0], 'Temp': [0.0, 9999.0], 'FeSi': []}
    """
    given: dict[str | None, list[float]] = {}
    for item in items:
        name, _equals, text = item.rpartition("=")
        codes = given.setdefault(name.strip() or None, [])
        if text.strip().lower() == "none":
            continue
        try:
            code = float(text)
        except ValueError:
            code = math.nan
        if not math.isfinite(code):
            raise SublanceError(
                _(
                    "--missing cannot be {item!r}: give one number (-200), a column and a number "
                    "(Temp=0), or a column that has no codes (Temp=none).",
                    item=item,
                ),
                option="missing",
            )
        codes.append(code)
    return given


def missing_codes(
    name: str, values: Floats, given: Mapping[str | None, Sequence[float]]
) -> list[float]:
    """The codes of column `name`: those found in `values`, and those that the user gave."""
    key = match(name, [key for key in given if key is not None])
    own = [] if key is None else given[key]
    if key is not None and not own:
        return []
    codes = {*own, *given.get(None, [])}
    is_search_off = None in given and not given[None]  # by a bare "none"
    if not is_search_off:
        codes.update(find_missing_codes(values[~np.isin(values, list(codes))] if codes else values))
    return sorted(codes)
