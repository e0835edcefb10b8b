"""Requests for alloy advice as they come over HTTP, and how the OpenAPI page describes them.

The solver is imported only with the first request, since most services never need it.
"""

from typing import Any, Literal

from pydantic_core import from_json
from typing_extensions import TypedDict

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.options import Option, json_schema
from sublance.live.blocks import finite
from sublance.plants.alloy.options import SHOP_OPTIONS

Json = dict[str, Any]

# These need nothing of a shop's own grades, so they work on any shop that adds manganese.
_SHOP_EXAMPLE = {"steel_kg": 80_000, "initial": {"Mn": 0.1}, "window": {"Mn": [1.25, 1.55]}}
_PLAIN_EXAMPLE = _SHOP_EXAMPLE | {
    "alloys": [{"alloy": "SiMn", "Mn": 0.664, "price": 8150, "step_kg": 5}],
    "yield": {"Mn": [0.9, 0.02]},
}


class Content(TypedDict):
    """In per cent. `chance` is that of lying in the window."""

    estimate: float
    low: float
    high: float
    window: list[float | None] | None
    aim: float | None
    chance: float | None


class BindingLimit(TypedDict):
    """A limit that holds the recipe back, and what easing it by so much would save."""

    limit: str
    value: float
    eased_by: float
    unit: str
    saving: float


class Recipe(TypedDict):
    """`chance` is that of being on grade, and is null where there is no window."""

    additions_kg: dict[str, float]
    cost: float
    final_steel_kg: float
    chemistry: dict[str, Content]
    chance: float | None


class Advice(Recipe):
    """`centred` says that the chance asked for is out of reach, and this is the safest recipe.

    `over_limit` names what is over its limit before anything is added: the heat is then off grade,
    and the recipe is for the other elements. `is_equal` says that it is the equal of `planned`.
    """

    weight: Literal["tapped", "final"]
    yields: dict[str, list[float]]
    alloy_yields: dict[str, dict[str, float]]
    chance_asked: float | None
    centred: bool
    plant_on_grade: float | None
    planned: Recipe | None
    is_equal: bool
    saving: float | None
    over_limit: list[str]
    chance_of_others: float | None
    binding: list[BindingLimit]
    slips: list[str]
    notes: list[str]


class Shop(TypedDict):
    """What a request to a shop may name. `initial` lists the elements known at the end point."""

    grades: dict[str, dict[str, list[float | None]]]
    initial: list[str]
    elements: list[str]
    alloys: list[str]
    weight: Literal["tapped", "final"]


def shop_of(options: Json) -> Shop:
    from sublance.plants.alloy.config import analyses, grade_windows
    from sublance.plants.alloy.folder import config_of

    config, practice = config_of(options), options["practice"]
    names = dict.fromkeys([*config.settings["grades"], *filter(None, practice["grades"])])
    return Shop(
        grades={
            grade: {
                name: list(map(finite, ends)) for name, ends in grade_windows(config, grade).items()
            }
            for grade in names
        },
        initial=list(analyses(config, "initial")),
        elements=list(analyses(config, "final")),
        alloys=[record["alloy"] for record in practice.get("alloys", [])],
        weight=config.settings["weight"],
    )


def shop_schema() -> Json:
    return json_schema(SHOP_OPTIONS, "Heat") | {"examples": [_SHOP_EXAMPLE]}


def plain_schema() -> Json:
    shop = Option(str | None, None, "The served shop to ask. Default: the only one, if need be.")
    return json_schema(SHOP_OPTIONS | {"shop": shop}, "Request") | {"examples": [_PLAIN_EXAMPLE]}


def from_shop(options: Json, body: bytes) -> Json:
    from sublance.plants.alloy.advice_request import advise_shop

    return advise_shop(options, _request_in(body))


def from_any(shops: dict[str, Json], body: bytes) -> Json:
    from sublance.plants.alloy.advice_request import advise_among

    return advise_among(shops, _request_in(body))


def _request_in(body: bytes) -> Json:
    try:
        request = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise SublanceError(_("Invalid JSON: {error}.", error=error)) from None
    if not isinstance(request, dict):
        raise SublanceError(_("Send one JSON object."))
    return request
