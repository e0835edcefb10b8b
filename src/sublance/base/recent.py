"""Dicts that keep only their latest entries, so that a sensor's state stays bounded."""

from typing import TypeVar

Value = TypeVar("Value")


def put_last(entries: dict[int, Value], key: int, value: Value, most: int) -> None:
    """Make this the newest entry, and drop the oldest if there are then over `most`.

    >>> entries = {1: "a", 2: "b"}
    >>> put_last(entries, 1, "c", most=2)
    >>> put_last(entries, 3, "d", most=2)
    >>> entries
    {1: 'c', 3: 'd'}
    """
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > most:
        del entries[next(iter(entries))]
