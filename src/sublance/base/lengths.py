"""A length of time as users give it: a number of rows, or a duration such as `90min`."""

import re
from datetime import timedelta

Length = int | str | timedelta

MOST_ROWS = 100_000
_SECONDS_IN = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60}
_SECONDS_IN |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_SECONDS_IN |= {f"{unit}s": seconds for unit, seconds in _SECONDS_IN.items() if len(unit) > 1}
_GIVE_A_DURATION = "give a duration with its unit, such as 30s or 10min"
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
    if not parts or left_over or any(unit not in _SECONDS_IN for _, unit in parts):
        raise ValueError(
            f"give a whole number of rows up to {MOST_ROWS:,}, "
            "or a duration such as 30s, 90min, 2h or 1d"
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
        raise ValueError("give at least 1 row, or a duration such as 90min")
    return _written(length)


def as_duration(length: object) -> object:
    """The same, where a number of rows would mean nothing."""
    rows, _ = rows_and_seconds(length)
    if rows:
        raise ValueError(_GIVE_A_DURATION)
    return _written(length)


def seconds_of(duration: object) -> float:
    """A duration that is more than nothing.

    >>> seconds_of("10min")
    600.0
    """
    _, seconds = rows_and_seconds(duration)
    if not seconds:
        raise ValueError(_GIVE_A_DURATION)
    return seconds


def roughly(seconds: float) -> str:
    """
    >>> roughly(45), roughly(4000), roughly(400_000)
    ('45 s', '67 min', '5 d')
    """
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def _written(length: object) -> object:
    if isinstance(length, timedelta):
        return f"{length.total_seconds():f}".rstrip("0").removesuffix(".") + "s"
    return length
