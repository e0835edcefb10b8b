"""What advice is asked for: checked once, here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import N_, _
from sublance.base.options import refuse_unknown
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.checked_list import CheckedList, checked_list
from sublance.plants.alloy.elements import TRAMPS, spelled, terms_of
from sublance.plants.alloy.values import (
    HEAVIEST_KG,
    HIGHEST_YIELD,
    Uncertain,
    Windows,
    by_alloy,
    by_element,
    initial_content,
    number,
    steel_weight,
    uncertain,
    windows_of,
)

CHANCE, CHANCES = 0.95, (0.5, 0.999)
WEIGHTS = ("tapped", "final")
_MOST_ADDED = 0.2  # of the steel; without it, a solver would dilute any impurity away
_OF_THE_HEAT = ("alloys", "steel_kg", "window", "aim", "planned", "initial", "yield")
_OF_THE_SHOP = ("chance", "weight", "total_kg", "correlation", "plant_on_grade", "anchor")
PLAIN_KEYS = (*_OF_THE_HEAT, *_OF_THE_SHOP, "savings")
_KEY = N_("The value of {key!r}")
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

    @property
    def sound_share(self) -> float:
        """The share of heats that have no mishap, which every chance is multiplied by."""
        return 1 - self.strays

    @classmethod
    def of(cls, given: Any, elements: list[str]) -> "Anchor":
        if given == {}:
            return cls({}, np.eye(len(elements)), {}, 0.0, {})
        if not isinstance(given, Mapping):
            raise SublanceError(
                _(
                    "{key!r} must be an object with the keys {keys}.",
                    key="anchor",
                    keys=listing(_ANCHOR_KEYS),
                )
            )
        refuse_unknown([str(key)[:40] for key in given], _ANCHOR_KEYS, "anchor", "key")

        def table(key: str, check: Callable[..., Any], low: float, high: float) -> dict[str, Any]:
            return {
                element: check(value, low, high, _KEY, key=f"anchor.{key}.{element}")
                for element, value in by_element(given.get(key, {}), f"anchor.{key}").items()
            }

        return cls(
            final=table("final", uncertain, -100, 100),
            correlation=_correlation(given.get("correlation", {}), elements),
            resolution=table("resolution", number, 0, 1),
            strays=number(given.get("strays", 0), 0, 0.5, _KEY, key="anchor.strays"),
            least_kg=table("least_kg", number, 0, HEAVIEST_KG),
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
        given = _given(request)
        listed = checked_list(given["alloys"])
        alloys, steel = listed.alloys, steel_weight(given["steel_kg"])
        if steel.spread > steel.mean / 5:
            raise SublanceError(_("The spread of the steel's weight cannot be over a fifth of it."))
        if (weight := given.get("weight", WEIGHTS[0])) not in WEIGHTS:
            raise SublanceError(_("weight must be 'tapped' (before the additions) or 'final'."))
        windows = windows_of(given.get("window", {}))
        aims = aims_of(given.get("aim", {}), windows)
        planned = recipe_of(given["planned"], alloys, steel.mean) if given.get("planned") else None
        if not isinstance(savings := given.get("savings", True), bool):
            raise SublanceError(_("savings must be true or false."))
        initial = {
            element: initial_content(value, element)
            for element, value in by_element(given.get("initial", {}), "initial").items()
        }
        yields = {
            element: uncertain(
                value, 0, HIGHEST_YIELD, N_("The yield of {element}"), element=element
            )
            for element, value in by_element(given.get("yield", {}), "yield").items()
        }
        elements, notes = _complete(windows, aims, initial, yields, alloys)
        total_kg = given.get("total_kg", _MOST_ADDED * steel.mean)
        plant_on_grade = None
        if "plant_on_grade" in given:
            plant_on_grade = number(given["plant_on_grade"], 0, 1, _KEY, key="plant_on_grade")
        return cls(
            alloys=alloys,
            doubts=listed,
            steel_kg=steel,
            weight=weight,
            windows=windows,
            aims=aims,
            planned=planned,
            anchor=Anchor.of(given.get("anchor", {}), elements),
            elements=elements,
            initial=[initial[element] for element in elements],
            yields=[yields[element] for element in elements],
            correlation=_correlation(given.get("correlation", {}), elements),
            chance=number(given.get("chance", CHANCE), *CHANCES, N_("The chance")),
            wants_equal=planned is not None and "chance" not in given,
            wants_savings=savings,
            total_kg=number(total_kg, 0, HEAVIEST_KG, _KEY, key="total_kg"),
            plant_on_grade=plant_on_grade,
            notes=notes,
        )


def _given(request: Any) -> dict[str, Any]:
    """The request without its nulls, once it is known to have the keys that advice needs."""
    if not isinstance(request, Mapping):
        raise SublanceError(
            _("A request is an object with the keys {keys}.", keys=listing(PLAIN_KEYS, 20))
        )
    if unknown := [str(key)[:40] for key in request if key not in PLAIN_KEYS]:
        raise SublanceError(
            _(
                "A request has no key {key!r}. They are: {keys}.",
                key=unknown[0],
                keys=listing(PLAIN_KEYS, 20),
            )
        )
    given = {key: value for key, value in request.items() if value is not None}
    lacking = [key for key in ("alloys", "steel_kg") if not given.get(key)]
    if not any(given.get(key) for key in ("window", "aim", "planned")):
        lacking.append("window")
    if lacking:
        raise IncompleteRequestError(_("Advice needs {keys}.", keys=listing(lacking)))
    return given


def aims_of(given: Any, windows: Windows) -> dict[str, float]:
    return {
        element: number(
            aim, *windows.get(element, (0, 100)), N_("The aim for {element}"), element=element
        )
        for element, aim in by_element(given, "aim").items()
    }


def recipe_of(given: Any, alloys: Alloys, steel_kg: float) -> Floats:
    """The kilograms of each alloy in a planned recipe, which names those that it uses."""
    kg = np.full(len(alloys.names), np.nan)
    for name, dose in by_alloy(given, "planned").items():
        if np.isfinite(kg[place := alloys.place(name, "planned")]):
            raise SublanceError(
                _("The planned recipe names {alloy} twice.", alloy=alloys.names[place])
            )
        kg[place] = number(dose, 0, steel_kg, N_("The planned kg of {alloy}"), alloy=name)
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
    notes: list[str] = []
    absent = [element for element in elements if element not in initial]
    if needed := [e for e in absent if e in (*windows, *aims) or (e in ("C", "Mn"))]:
        raise IncompleteRequestError(
            _("Give the initial content of {element}, in per cent.", element=spelled(needed[0]))
        )
    if absent:
        notes.append(
            _("The carbon equivalent takes the initial {elements} as 0.", elements=listing(absent))
        )
    initial |= dict.fromkeys(absent, Uncertain(0.0))

    unknown = [element for element in elements if element not in yields]
    added = [e for e in unknown if e not in TRAMPS and alloys.content(e).any()]
    # A full yield is the safe side of a highest content, but not of a lowest.
    if needed := [e for e in added if e in aims or windows.get(e, (0, 0))[0] > initial[e].mean]:
        raise IncompleteRequestError(
            _(
                "Give the yield of {element}, such as {symbol}=0.9.",
                element=spelled(needed[0]),
                symbol=needed[0],
            )
        )
    if added:
        notes.append(
            _("All the {elements} added is taken to stay in the steel.", elements=listing(added))
        )
    yields |= dict.fromkeys(unknown, Uncertain(1.0))
    if unlisted := [e for e in windows if e not in (*alloys.contents, "Ceq", "Fe")]:
        notes.append(
            _(
                "The alloy list gives no {elements}, so none is taken to be added.",
                elements=listing(unlisted),
            )
        )
    return [e for e in elements if e not in absent or e in added], notes


def _correlation(given: Any, elements: list[str]) -> Floats:
    matrix = np.eye(len(elements))
    for first, others in by_element(given, "correlation").items():
        for second, value in by_element(others, f"correlation.{first}").items():
            checked = number(value, -1, 1, _KEY, key=f"correlation.{first}.{second}")
            if first != second and first in elements and second in elements:
                row, column = elements.index(first), elements.index(second)
                matrix[row, column] = matrix[column, row] = checked
    if not given:
        return matrix
    # Pairs measured on different heats need not fit together: take the nearest set that does.
    sizes, axes = np.linalg.eigh(matrix)
    matrix = (axes * sizes.clip(0)) @ axes.T
    return matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
