"""What advice is asked for: checked once, here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.elements import TRAMPS, spelled, terms_of
from sublance.plants.alloy.values import (
    Uncertain,
    Windows,
    by_element,
    number,
    uncertain,
    windows_of,
)

CHANCE, CHANCES = 0.95, (0.5, 0.999)
HIGHEST_YIELD = 1.5
"""Errors of weighing and analysis can carry a measured yield past 1, but not this far."""
WEIGHTS = ("tapped", "final")
_MOST_ADDED = 0.2  # of the steel; without it, a solver would dilute any impurity away
_REQUIRED = ("alloys", "steel_kg", "window")
_OPTIONAL = ("initial", "yield", "chance", "weight", "total_kg", "correlation", "plant_on_grade")
PLAIN_KEYS = (*_REQUIRED, *_OPTIONAL)


class IncompleteRequestError(SublanceError):
    """A request lacks something that a fitted shop may know."""


@dataclass
class Request:
    alloys: Alloys
    steel_kg: Uncertain
    weight: str
    windows: Windows
    elements: list[str]
    """Those that the windows need, or that have a yield and an initial content."""
    initial: list[Uncertain]
    yields: list[Uncertain]
    correlation: Floats
    chance: float
    total_kg: float
    plant_on_grade: float | None
    notes: list[str]

    @classmethod
    def of(cls, request: Any) -> "Request":
        keys = PLAIN_KEYS
        if not isinstance(request, Mapping):
            raise SublanceError(f"A request is an object with the keys {listing(keys)}.")
        if unknown := [str(key)[:40] for key in request if key not in keys]:
            raise SublanceError(f"A request has no key {unknown[0]!r}. They are: {listing(keys)}.")
        given = {key: value for key, value in request.items() if value is not None}
        if lacking := [key for key in _REQUIRED if not given.get(key)]:
            raise IncompleteRequestError(f"Advice needs {listing(lacking)}.")
        alloys = Alloys.of(given["alloys"])
        steel = uncertain(given["steel_kg"], "The steel's weight in kg", 1, 1e7)
        if steel.spread > steel.mean / 5:
            raise SublanceError("The spread of the steel's weight cannot be over a fifth of it.")
        if (weight := given.get("weight", WEIGHTS[0])) not in WEIGHTS:
            raise SublanceError("weight must be 'tapped' (before the additions) or 'final'.")
        windows = windows_of(given["window"], "the window")
        initial = {
            element: uncertain(value, f"The initial {element}, in per cent,", 0, 100)
            for element, value in by_element(given.get("initial", {}), "initial").items()
        }
        yields = {
            element: uncertain(value, f"The yield of {element}", 0, HIGHEST_YIELD)
            for element, value in by_element(given.get("yield", {}), "yield").items()
        }
        elements, notes = _complete(windows, initial, yields, alloys)
        own = given.get("plant_on_grade")
        return cls(
            alloys,
            steel,
            weight,
            windows,
            elements,
            [initial[element] for element in elements],
            [yields[element] for element in elements],
            _correlation(given.get("correlation", {}), elements),
            number(given.get("chance", CHANCE), "The chance", *CHANCES),
            number(given.get("total_kg", _MOST_ADDED * steel.mean), "total_kg", 0, 1e7),
            None if own is None else number(own, "plant_on_grade", 0, 1),
            notes,
        )


def _complete(
    windows: Windows, initial: dict[str, Uncertain], yields: dict[str, Uncertain], alloys: Alloys
) -> tuple[list[str], list[str]]:
    """The elements to follow, and notes on what was filled in for them."""
    limited = [element for name in windows for element in terms_of(name)]
    elements = list(dict.fromkeys([*limited, *(e for e in initial if e in yields)]))
    notes = []
    absent = [element for element in elements if element not in initial]
    if needed := [e for e in absent if e in windows or e in ("C", "Mn")]:
        raise IncompleteRequestError(
            f"Give the initial content of {spelled(needed[0])}, in per cent."
        )
    if absent:
        notes.append(f"The carbon equivalent takes the initial {listing(absent)} as 0.")
    initial |= dict.fromkeys(absent, Uncertain(0.0))

    unknown = [element for element in elements if element not in yields]
    added = [e for e in unknown if e not in TRAMPS and alloys.content(e).any()]
    # A full yield is the safe side of a highest content, but not of a lowest.
    if needed := [e for e in added if windows.get(e, (0, 0))[0] > initial[e].mean]:
        raise IncompleteRequestError(
            f"Give the yield of {spelled(needed[0])}, such as {needed[0]}=0.9."
        )
    if added:
        notes.append(f"All the {listing(added)} added is taken to stay in the steel.")
    yields |= dict.fromkeys(unknown, Uncertain(1.0))
    notes += [
        f"{e} starts above its limit, and only the added mass can dilute it."
        for e in elements
        if e in windows and initial[e].mean > windows[e][1]
    ]
    return [e for e in elements if e not in absent or e in added], notes


def _correlation(given: Any, elements: list[str]) -> Floats:
    matrix = np.eye(len(elements))
    for first, others in by_element(given, "correlation").items():
        for second, value in by_element(others, f"the correlation of {first}").items():
            checked = number(value, f"The correlation of {first} and {second}", -1, 1)
            if first != second and first in elements and second in elements:
                row, column = elements.index(first), elements.index(second)
                matrix[row, column] = matrix[column, row] = checked
    if not given:
        return matrix
    # Pairs measured on different heats need not fit together: take the nearest set that does.
    sizes, axes = np.linalg.eigh(matrix)
    matrix = (axes * sizes.clip(0)) @ axes.T
    return matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
