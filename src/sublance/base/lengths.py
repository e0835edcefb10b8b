"""A length of time as users give it: a number of rows, or a duration such as `90min`."""

import re
from datetime import timedelta

from sublance.base.languages import N_, _

Length = int | str | timedelta

MOST_ROWS = 100_000
_SECONDS_IN = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60}
_SECONDS_IN |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_SECONDS_IN |= {f"{unit}s": seconds for unit, seconds in _SECONDS_IN.items() if len(unit) > 1}
_GIVE_A_DURATION = N_("give a duration with its unit, such as 30s or 10min")
_WRITTEN_UNITS = {
    86400: N_("{number:g} d"),
    3600: N_("{number:g} h"),
    60: N_("{number:g} min"),
    1: N_("{number:g} s"),
}
_COUNT_AND_UNIT = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*")


def rows_and_seconds(length: object) -> tuple[int, float]:
    """The length in rows or in seconds. The other is 0.

    >>> rows_and_seconds("1h 30min"), rows_and_seconds("8")
    ((0, 5400.0), (8, 0.0))
    """
    text = str(_written(length)).strip().lower()
    if re.fullmatch(r"\d{1,6}", text) and int(text) <= MOST_ROWS:
        return int(text), 0.0
    parts = _COUNT_AND_UNIT.findall(text)
    left_over = _COUNT_AND_UNIT.sub("", text)
    if not parts or left_over or any(unit not in _SECONDS_IN for _count, unit in parts):
        raise ValueError(
            _(
                "give a whole number of rows up to {most:,}, or a duration such as 30s, 90min, 2h "
                "or 1d",
                most=MOST_ROWS,
            )
        )
    return 0, sum(float(count) * _SECONDS_IN[unit] for count, unit in parts)


def as_length(length: object) -> object:
    """For `Option.before`: any length, in a form that JSON and TOML can hold.

    >>> as_length(timedelta(hours=1.5)), as_length(8)
    ('5400s', 8)
    """
    rows_and_seconds(length)
    return _written(length)


def as_delay(length: object) -> object:
    """The same, but a result cannot come before its own row has been estimated."""
    if not any(rows_and_seconds(length)):
        raise ValueError(_("give at least 1 row, or a duration such as 90min"))
    return _written(length)


def as_duration(length: object) -> object:
    """The same, where a number of rows would mean nothing."""
    rows, _seconds = rows_and_seconds(length)
    if rows:
        raise ValueError(_(_GIVE_A_DURATION))
    return _written(length)


def seconds_of(duration: object) -> float:
    """A duration that is more than nothing.

    >>> seconds_of("10min")
    600.0
    """
    _rows, seconds = rows_and_seconds(duration)
    if not seconds:
        raise ValueError(_(_GIVE_A_DURATION))
    return seconds


def exactly(seconds: float) -> str:
    """A duration in the largest unit of which it is a whole number.

    >>> exactly(5400), exactly(7200), exactly(0.5)
    ('90 min', '2 h', '0.5 s')
    """
    unit = next((unit for unit in _WRITTEN_UNITS if seconds % unit == 0), 1)
    return _(_WRITTEN_UNITS[unit], number=seconds / unit)


def roughly(seconds: float) -> str:
    """A duration rounded to the largest unit of which it holds at least two.

    >>> roughly(45), roughly(4000), roughly(400_000), roughly(0.04)
    ('45 s', '67 min', '5 d', '0.04 s')
    """
    unit = next((unit for unit in _WRITTEN_UNITS if seconds >= 2 * unit), 1)
    number = round(seconds / unit) if seconds >= 2 else float(f"{seconds:.2g}")
    return _(_WRITTEN_UNITS[unit], number=number)


def _written(length: object) -> object:
    if isinstance(length, timedelta):
        return f"{length.total_seconds():f}".rstrip("0").removesuffix(".") + "s"
    return length
