"""Advice for a request in JSON, from the fitted yields of a served shop."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.options import as_plain, fault_of, refuse_unknown, table_of
from sublance.plants.alloy.advice import advise_json
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.folder import config_of
from sublance.plants.alloy.ladle import Ladle
from sublance.plants.alloy.options import SHOP_OPTIONS
from sublance.plants.alloy.request import PLAIN_KEYS, IncompleteRequestError

Json = dict[str, Any]
_OVERRULING = ("correlation", "plant_on_grade", "anchor")


def advise_shop(options: Json, request: Json) -> Json:
    """What `alloy advise --fitted` says. `options` are those of the shop's application."""
    heat, practice = _checked(request), options["practice"]
    if "yield" in heat:
        if "yields" in heat:
            raise SublanceError(_("yield and yields mean the same: give one of them."))
        heat["yields"] = heat.pop("yield")
    records = heat.pop("alloys", practice.get("alloys"))
    if records is None:
        raise SublanceError(
            _(
                "This shop was fitted by a release that did not keep its alloy list: send the "
                "list as alloys, or fit the shop again."
            )
        )
    steel_kg = heat.pop("steel_kg")
    overruling = {key: heat.pop(key) for key in _OVERRULING if key in heat}
    ladle = Ladle(config_of(options), practice)
    return ladle.advise_with(Alloys.of(records), steel_kg, heat, overruling)


def advise_among(shops: Mapping[str, Json], request: Json) -> Json:
    """Advice for a plain request, or from the shop that it names or needs.

    `shops` has the options of each served shop. A request that is complete and names none gets
    the advice of `advise_json`, whatever is served.
    """
    request = dict(request)
    name = request.pop("shop", None)
    if name is not None:
        if not isinstance(name, str) or name not in shops:
            asked = repr(name)[:80]
            if not shops:
                raise SublanceError(_("There is no shop {shop}. None is served.", shop=asked))
            raise SublanceError(
                _(
                    "There is no shop {shop}. They are: {shops}.",
                    shop=asked,
                    shops=listing(list(shops)),
                )
            )
        return advise_shop(shops[name], request)

    if shops and any(key in SHOP_OPTIONS and key not in PLAIN_KEYS for key in request):
        return advise_shop(_only_shop(shops), request)
    try:
        return advise_json(request)
    except IncompleteRequestError:
        if not shops:
            raise
    return advise_shop(_only_shop(shops), request)


def _only_shop(shops: Mapping[str, Json]) -> Json:
    if len(shops) > 1:
        raise SublanceError(
            _(
                "This request needs a shop's yields, alloys or grades, and several shops are "
                "served: name one of {shops} as shop.",
                shops=listing(list(shops)),
            )
        )
    return next(iter(shops.values()))


def _checked(request: Json) -> Json:
    """A null counts as a key that was left out."""
    if unknown := [str(key)[:40] for key in request if key not in SHOP_OPTIONS]:
        refuse_unknown(unknown, SHOP_OPTIONS, _("The request"), "key")
    given = {key: as_plain(value) for key, value in request.items() if value is not None}
    try:
        # Only as JSON does strict checking take a list for a number and its spread.
        return _adapter().validate_json(json.dumps(given), strict=True)
    except ValidationError as error:
        raise SublanceError(fault_of(error)) from None


@cache
def _adapter() -> TypeAdapter[Json]:
    return TypeAdapter(table_of(SHOP_OPTIONS, "Heat"))
