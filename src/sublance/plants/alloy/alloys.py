"""The list of alloys: analyses, prices, and what the bins allow."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import N_, _
from sublance.base.names import fold, match
from sublance.plants.alloy.elements import (
    checked_symbol,
)
from sublance.plants.alloy.values import HIGHEST_YIELD, by_element, number

MOST_ALLOYS = 200
MAIN_CONTENT = 0.05
"""Below this fraction of an alloy, an element only comes along with others."""
SUPPLY = {"stock_kg": math.inf, "max_kg": math.inf, "min_kg": 0.0, "step_kg": 0.0, "always_kg": 0.0}
"""What may limit an alloy, each with the value that sets no limit."""
_PRICE_OF = N_("The price of {alloy} in {source!r}")
_YIELD_OF = N_("The {element} yield of {alloy} in {source!r}")
_LIMIT_OF = N_("{key} of {alloy} in {source!r}")
_FRACTION_OF = N_("The {element} fraction of {alloy} in {source!r}")


@dataclass
class Alloys:
    names: list[str]
    price: Floats
    """Of a tonne."""
    contents: dict[str, Floats]
    """For each element, its fraction of each alloy."""
    supply: dict[str, Floats]
    yields: dict[str, Floats] = field(default_factory=dict)
    """For some elements, the yield from each alloy that has its own, and NaN for the others."""
    currency: str = ""
    notes: list[str] = field(default_factory=list)
    """What was not understood of the list's file."""

    @classmethod
    def of(cls, records: Any, source: str = "alloys") -> "Alloys":
        """From entries such as `{"alloy": "FeMn", "Mn": 0.75, "price": 7000}`."""
        if not isinstance(records, list) or not 0 < len(records) <= MOST_ALLOYS:
            raise SublanceError(
                _(
                    "Give {source!r} as a list of 1 to {most} alloys.",
                    source=source,
                    most=MOST_ALLOYS,
                )
            )
        count = len(records)
        supply = {key: np.full(count, default) for key, default in SUPPLY.items()}
        found, seen = cls([], np.zeros(count), {}, supply), set()
        for index, record in enumerate(records):
            name = record.get("alloy") if isinstance(record, Mapping) else None
            if not isinstance(name, str) or not name.strip() or len(name) > 200:
                raise SublanceError(
                    _(
                        "Entry {place} of {source!r} needs a name, as 'alloy'.",
                        place=index + 1,
                        source=source,
                    )
                )
            if fold(name) in seen:
                raise SublanceError(
                    _(
                        "{alloy} is in {source!r} twice: give each its own name.",
                        alloy=name,
                        source=source,
                    )
                )
            seen.add(fold(name))
            found.names.append(name)
            found._enter(index, record, source)
        return found

    def _enter(self, index: int, record: Mapping[str, Any], source: str) -> None:
        alloy, count = self.names[index], len(self.price)
        checked = partial(number, alloy=alloy, source=source)
        self.price[index] = checked(record.get("price"), 0, 1e18, _PRICE_OF)
        for key, value in record.items():
            if key in ("alloy", "price") or value is None:
                continue
            if key == "yield":
                for element, own in by_element(value, f"{source}: {alloy}.yield").items():
                    column = self.yields.setdefault(element, np.full(count, np.nan))
                    column[index] = checked(own, 0, HIGHEST_YIELD, _YIELD_OF, element=element)
            elif key in SUPPLY:
                least = 1e-3 if key == "step_kg" and value else 0
                self.supply[key][index] = checked(value, least, 1e9, _LIMIT_OF, key=key)
            else:
                element = checked_symbol(key, f"{source}: {alloy}")
                if element not in self.contents:
                    self.contents[element] = np.zeros(count)
                self.contents[element][index] = checked(value, 0, 1, _FRACTION_OF, element=key)

    @property
    def most_kg(self) -> Floats:
        """The most of each alloy that one heat can get, from the stock and from its bin."""
        return np.minimum(self.supply["stock_kg"], self.supply["max_kg"])

    def content(self, element: str) -> Floats:
        """Iron is the balance, unless the list gives it."""
        if element == "Fe" and element not in self.contents:
            return (1 - sum(self.contents.values(), np.zeros(len(self.names)))).clip(0)
        return self.contents.get(element, np.zeros(len(self.names)))

    def is_source(self, element: str) -> Bools:
        """The alloys that one would buy for this element."""
        return self.content(element) >= MAIN_CONTENT

    def yields_at(self, element: str, common: float) -> Floats:
        """The element's yield from each alloy: the alloy's own, or else the common one."""
        if element not in self.yields:
            return np.full(len(self.names), common)
        return np.where(np.isnan(self.yields[element]), common, self.yields[element])

    def kept_shares(self, element: str, common: float | None = None) -> Floats:
        """The kilograms of the element that stay in the steel, from a kilogram of each alloy.

        With no common yield, the mean of the alloys' own stands in, so only the ratios hold.
        """
        if common is None:
            own = self.yields_at(element, np.nan)
            common = float(np.nanmean(own)) if np.isfinite(own).any() else 1.0
        return self.content(element) * self.yields_at(element, common)

    def stated_yield(self, element: str) -> float | None:
        """The mean of the alloys' own yields, if every source of the element has one."""
        own = self.yields_at(element, np.nan)[self.is_source(element)]
        return float(own.mean()) if len(own) and np.isfinite(own).all() else None

    def records(self) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = [
            {"alloy": name, "price": float(self.price[index])}
            | {element: float(values[index]) for element, values in self.contents.items()}
            | {key: float(kg[index]) for key, kg in self.supply.items() if kg[index] != SUPPLY[key]}
            for index, name in enumerate(self.names)
        ]
        for name, own in self.own_yields().items():
            records[self.names.index(name)]["yield"] = own
        return records

    def own_yields(self) -> dict[str, dict[str, float]]:
        """By alloy and element, for the alloys that have any."""
        found: dict[str, dict[str, float]] = {}
        for element, yields in self.yields.items():
            for index in np.flatnonzero(np.isfinite(yields)):
                found.setdefault(self.names[index], {})[element] = float(yields[index])
        return found

    def place(self, name: str, key: str) -> int:
        """The alloy's place in the list. A refusal says under which `key` it was named."""
        if (found := match(name, self.names)) is None:
            raise SublanceError(
                _(
                    "{key!r} names {alloy!r}, which is not in the alloy list: {alloys}.",
                    key=key,
                    alloy=name[:80],
                    alloys=listing(self.names, 30),
                )
            )
        return self.names.index(found)

    def with_yields(self, by_alloy: Mapping[str, Any]) -> "Alloys":
        """The list with these yields, such as `{"FeSi75": {"Si": 0.8}}`, in place of its own."""
        if not by_alloy:
            return self
        records, key = self.records(), "alloy_yields"
        for name, own in by_alloy.items():
            record = records[self.place(name, key)]
            record["yield"] = record.get("yield", {}) | by_element(own, f"{key}.{name}")
        return replace(self, yields=Alloys.of(records, key).yields)

    def with_differences(
        self, element: str, common: float, differences: Mapping[str, float]
    ) -> "Alloys":
        """The list with fitted yields, so far above the common one, where it gives none itself."""
        if not differences:
            return self
        fitted = [differences.get(match(name, differences) or "", np.nan) for name in self.names]
        own = self.yields_at(element, np.nan)
        own = np.where(np.isnan(own), np.add(common, fitted).clip(0, HIGHEST_YIELD), own)
        return replace(self, yields=self.yields | {element: own})
