"""What advice is asked for: checked once, here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.options import refuse_unknown
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.checked_list import CheckedList, checked_list
from sublance.plants.alloy.elements import TRAMPS, spelled, terms_of
from sublance.plants.alloy.values import (
    HIGHEST_YIELD,
    Uncertain,
    Windows,
    by_element,
    keyed,
    number,
    uncertain,
    windows_of,
)

CHANCE, CHANCES = 0.95, (0.5, 0.999)
WEIGHTS = ("tapped", "final")
_MOST_ADDED = 0.2  # of the steel; without it, a solver would dilute any impurity away
_OF_THE_HEAT = ("alloys", "steel_kg", "window", "aim", "planned", "initial", "yield")
_OF_THE_SHOP = ("chance", "weight", "total_kg", "correlation", "plant_on_grade", "anchor")
PLAIN_KEYS = (*_OF_THE_HEAT, *_OF_THE_SHOP, "savings")
_ANCHOR_KEYS = ("final", "correlation", "resolution", "strays", "least_kg")


class IncompleteRequestError(SublanceError):
    """A request lacks something that a fitted shop may know."""


@dataclass
class Anchor:
    """What the plant's practice says of a heat. The mass balance adds only the change from it."""

    final: dict[str, Uncertain]
    """The per cent that the planned recipe gives. With no plan, that which no additions give."""
    correlation: Floats
    """Of the errors of those, in the order of the request's elements."""
    resolution: dict[str, float]
    """The last digit that the lab reports."""
    strays: float
    """The share of heats that miss by a mishap, whatever the recipe."""
    least_kg: dict[str, float]
    """What every heat gets of elements that no window asks for."""

    @classmethod
    def of(cls, given: Any, elements: list[str]) -> "Anchor":
        if given == {}:
            return cls({}, np.eye(len(elements)), {}, 0.0, {})
        refuse_unknown([key[:40] for key in keyed(given, "anchor", "key")], _ANCHOR_KEYS, "anchor")

        def each(key: str) -> Any:
            return by_element(given.get(key, {}), f"the anchor's {key}").items()

        return cls(
            {e: uncertain(value, f"The anchor of {e}", -100, 100) for e, value in each("final")},
            _correlation(given.get("correlation", {}), elements),
            {e: number(step, f"The resolution of {e}", 0, 1) for e, step in each("resolution")},
            number(given.get("strays", 0), "The share of strays", 0, 0.5),
            {e: number(kg, f"The least kg of {e}", 0, 1e7) for e, kg in each("least_kg")},
        )


@dataclass
class Request:
    alloys: Alloys
    doubts: CheckedList
    steel_kg: Uncertain
    weight: str
    windows: Windows
    aims: dict[str, float]
    planned: Floats | None
    """The melter's own recipe: the kilograms of each alloy."""
    anchor: Anchor
    elements: list[str]
    """Those that the windows need, or that have a yield and an initial content."""
    initial: list[Uncertain]
    yields: list[Uncertain]
    correlation: Floats
    chance: float
    wants_equal: bool
    """Whether the plan sets the chance, since none was asked for."""
    wants_savings: bool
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
        lacking = [key for key in ("alloys", "steel_kg") if not given.get(key)]
        if not any(given.get(key) for key in ("window", "aim", "planned")):
            lacking.append("window")
        if lacking:
            raise IncompleteRequestError(f"Advice needs {listing(lacking)}.")
        listed = checked_list(given["alloys"])
        alloys = listed.alloys
        steel = uncertain(given["steel_kg"], "The steel's weight in kg", 1, 1e7)
        if steel.spread > steel.mean / 5:
            raise SublanceError("The spread of the steel's weight cannot be over a fifth of it.")
        if (weight := given.get("weight", WEIGHTS[0])) not in WEIGHTS:
            raise SublanceError("weight must be 'tapped' (before the additions) or 'final'.")
        windows = windows_of(given.get("window", {}), "the window")
        aims = aims_of(given.get("aim", {}), windows)
        planned = recipe_of(given["planned"], alloys, steel.mean) if given.get("planned") else None
        if not isinstance(savings := given.get("savings", True), bool):
            raise SublanceError("savings must be true or false.")
        initial = {
            element: uncertain(value, f"The initial {element}, in per cent,", 0, 100)
            for element, value in by_element(given.get("initial", {}), "initial").items()
        }
        yields = {
            element: uncertain(value, f"The yield of {element}", 0, HIGHEST_YIELD)
            for element, value in by_element(given.get("yield", {}), "yield").items()
        }
        elements, notes = _complete(windows, aims, initial, yields, alloys)
        own = given.get("plant_on_grade")
        return cls(
            alloys,
            listed,
            steel,
            weight,
            windows,
            aims,
            planned,
            Anchor.of(given.get("anchor", {}), elements),
            elements,
            [initial[element] for element in elements],
            [yields[element] for element in elements],
            _correlation(given.get("correlation", {}), elements),
            number(given.get("chance", CHANCE), "The chance", *CHANCES),
            planned is not None and "chance" not in given,
            savings,
            number(given.get("total_kg", _MOST_ADDED * steel.mean), "total_kg", 0, 1e7),
            None if own is None else number(own, "plant_on_grade", 0, 1),
            notes,
        )


def aims_of(given: Any, windows: Windows) -> dict[str, float]:
    return {
        element: number(aim, f"The aim for {element}", *windows.get(element, (0, 100)))
        for element, aim in by_element(given, "aim").items()
    }


def recipe_of(given: Any, alloys: Alloys, steel_kg: float) -> Floats:
    """The kilograms of each alloy in a planned recipe, which names those that it uses."""
    kg = np.full(len(alloys.names), np.nan)
    for name, dose in keyed(given, "planned", "alloy").items():
        if np.isfinite(kg[place := alloys.place(name, "The planned recipe")]):
            raise SublanceError(f"The planned recipe names {alloys.names[place]} twice.")
        kg[place] = number(dose, f"The planned kg of {name}", 0, steel_kg)
    return np.nan_to_num(kg)


def _complete(
    windows: Windows,
    aims: dict[str, float],
    initial: dict[str, Uncertain],
    yields: dict[str, Uncertain],
    alloys: Alloys,
) -> tuple[list[str], list[str]]:
    """The elements to follow, and notes on what was filled in for them."""
    limited = [element for name in (*windows, *aims) for element in terms_of(name)]
    for element in alloys.yields.keys() - yields.keys():
        if (stated := alloys.stated_yield(element)) is not None:
            yields[element] = Uncertain(stated)
    elements = list(dict.fromkeys([*limited, *(e for e in initial if e in yields)]))
    notes = []
    absent = [element for element in elements if element not in initial]
    if needed := [e for e in absent if e in (*windows, *aims) or (e in ("C", "Mn"))]:
        raise IncompleteRequestError(
            f"Give the initial content of {spelled(needed[0])}, in per cent."
        )
    if absent:
        notes.append(f"The carbon equivalent takes the initial {listing(absent)} as 0.")
    initial |= dict.fromkeys(absent, Uncertain(0.0))

    unknown = [element for element in elements if element not in yields]
    added = [e for e in unknown if e not in TRAMPS and alloys.content(e).any()]
    # A full yield is the safe side of a highest content, but not of a lowest.
    if needed := [e for e in added if e in aims or windows.get(e, (0, 0))[0] > initial[e].mean]:
        raise IncompleteRequestError(
            f"Give the yield of {spelled(needed[0])}, such as {needed[0]}=0.9."
        )
    if added:
        notes.append(f"All the {listing(added)} added is taken to stay in the steel.")
    yields |= dict.fromkeys(unknown, Uncertain(1.0))
    if unlisted := [e for e in windows if e not in (*alloys.contents, "Ceq", "Fe")]:
        notes.append(f"The alloy list gives no {listing(unlisted)}, so none is taken to be added.")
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
