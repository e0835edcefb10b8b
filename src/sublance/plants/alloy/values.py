"""Checks on the plain values of a request or a configuration."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from sublance.base.errors import SublanceError
from sublance.plants.alloy.elements import checked_symbol

Windows = dict[str, tuple[float, float]]
"""The lowest and highest per cent of each element, and of `Ceq`. No limit is 0 or infinity."""
HIGHEST_YIELD = 1.5
"""Errors of weighing and analysis can carry a measured yield past 1, but not this far."""


class Uncertain(NamedTuple):
    mean: float
    spread: float = 0.0
    """One standard deviation."""


def number(value: Any, what: str, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise SublanceError(
            f"{what} must be a number from {low:,.12g} to {high:,.12g}, not {repr(value)[:40]}."
        )
    return float(value)


def uncertain(value: Any, what: str, low: float, high: float) -> Uncertain:
    """One number, which is exact, or a number and its standard deviation."""
    mean, spread = value if isinstance(value, list | tuple) and len(value) == 2 else (value, 0)
    return Uncertain(number(mean, what, low, high), number(spread, f"{what}: its spread", 0, high))


def by_element(given: Any, what: str, *, equivalent: bool = False) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise SublanceError(f"{what} must give a value for each element, by its symbol.")
    found = {checked_symbol(k, what, equivalent=equivalent): v for k, v in given.items()}
    if len(found) < len(given):
        raise SublanceError(f"{what} names an element twice.")
    return found


def keyed(given: Any, what: str, by: str) -> Mapping[str, Any]:
    if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
        raise SublanceError(f"{what} must give a value for each {by}, by its name.")
    return given


def windows_of(given: Any, what: str) -> Windows:
    windows = {}
    for name, pair in by_element(given, what, equivalent=True).items():
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise SublanceError(f"In {what}, {name} needs two limits: the lowest and the highest.")
        low = number(0 if pair[0] is None else pair[0], f"In {what}, the lowest {name}", 0, 100)
        high = pair[1]
        if high is not None and high != math.inf:
            number(high, f"In {what}, the highest {name}", low, 100)
        windows[name] = (low, math.inf if high is None else float(high))
    return windows
