"""Checks on the plain values of a request or a configuration."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _
from sublance.plants.alloy.elements import checked_symbol

Windows = dict[str, tuple[float, float]]
"""The lowest and highest per cent of each element, and of `Ceq`. No limit is 0 or infinity."""
HEAVIEST_KG = 1e7
HIGHEST_YIELD = 1.5
"""Errors of weighing and analysis can carry a measured yield past 1, but not this far."""


class Uncertain(NamedTuple):
    mean: float
    spread: float = 0.0
    """One standard deviation."""


def number(value: Any, low: float, high: float, what: str, **gaps: object) -> float:
    """`what` is marked with `N_`, and `gaps` fill it. It is worded only for a refusal.

    >>> try:
    ...     number(90, 0, 1.5, "The yield of {element}", element="Mn")
    ... except SublanceError as error:
    ...     print(error)
    The yield of Mn must be a number from 0 to 1.5, not 90.
    """
    if not _is_number_within(value, low, high):
        raise _refusal(value, low, high, _(what, **gaps))
    return float(value)


def uncertain(value: Any, low: float, high: float, what: str, **gaps: object) -> Uncertain:
    """As `number`, for one that is exact, or for a number and its standard deviation."""
    mean, spread = value if isinstance(value, list | tuple) and len(value) == 2 else (value, 0)
    if not _is_number_within(spread, 0, high):
        raise _refusal(spread, 0, high, _("{what}: its spread", what=_(what, **gaps)))
    return Uncertain(number(mean, low, high, what, **gaps), float(spread))


def _is_number_within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


def _refusal(value: Any, low: float, high: float, what: str) -> SublanceError:
    return SublanceError(
        _(
            "{what} must be a number from {low:,.12g} to {high:,.12g}, not {value}.",
            what=what,
            low=low,
            high=high,
            value=repr(value)[:40],
        )
    )


def steel_weight(value: Any) -> Uncertain:
    return uncertain(value, 1, HEAVIEST_KG, N_("The steel's weight in kg"))


def initial_content(value: Any, element: str) -> Uncertain:
    return uncertain(value, 0, 100, N_("The initial per cent of {element}"), element=element)


def by_element(given: Any, key: str, *, equivalent: bool = False) -> dict[str, Any]:
    """A table by symbol, however its elements were written. A refusal names it by its `key`."""
    if not isinstance(given, Mapping):
        raise SublanceError(
            _("{key!r} must give a value for each element, by its symbol.", key=key)
        )
    found = {checked_symbol(k, key, equivalent=equivalent): v for k, v in given.items()}
    if len(found) < len(given):
        raise SublanceError(_("{key!r} names an element twice.", key=key))
    return found


def by_alloy(given: Any, key: str) -> Mapping[str, Any]:
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise SublanceError(_("{key!r} must give a value for each alloy, by its name.", key=key))
    return given


def limits_in_json(window: tuple[float, float]) -> list[float | None]:
    """JSON has no infinity, so no highest content is a null."""
    low, high = window
    return [low, high if high < math.inf else None]


def windows_of(given: Any, key: str = "window") -> Windows:
    windows = {}
    for name, pair in by_element(given, key, equivalent=True).items():
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise SublanceError(
                _(
                    "In {key!r}, {element} needs two limits: the lowest and the highest.",
                    key=key,
                    element=name,
                )
            )
        low, high = 0.0, math.inf
        if pair[0] is not None:
            low = number(
                pair[0], 0, 100, N_("The lowest {element} in {key!r}"), element=name, key=key
            )
        if pair[1] not in (None, math.inf):
            high = number(
                pair[1], low, 100, N_("The highest {element} in {key!r}"), element=name, key=key
            )
        windows[name] = (low, high)
    return windows
