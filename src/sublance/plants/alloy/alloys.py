"""The list of alloys: analyses, prices, and what the bins allow."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import N_, _
from sublance.base.names import fold, match
from sublance.io.order import texts
from sublance.io.reading import Source, Table, read_tables
from sublance.plants.alloy.elements import (
    HIGHEST,
    LOWEST,
    checked_symbol,
    marked_symbol,
    symbol_of,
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
KG_IN = dict.fromkeys(("kg", "кг", "公斤", "千克"), 1.0) | dict.fromkeys(("t", "т", "吨"), 1000.0)
_SUPPLY_WORDS = {key.removesuffix("_kg"): key for key in SUPPLY}
_SUPPLY_WORDS |= dict.fromkeys(("库存", "остаток", "запас"), "stock_kg")
_PRICE = re.compile(r"price|cost|价|цена|стоимость", re.I)
_A_KILOGRAM = re.compile(r"(/|per|за|_)\s*(kg|кг|公斤|千克)", re.I)
_NAME = re.compile(r"alloy|name|material|合金|名称|物料|сплав|материал|наименование", re.I)
# Certificates give a guaranteed or a typical content, and either is the best that is known.
_CONTENT = rf"{LOWEST}|{HIGHEST}|\btyp(ical)?\b\.?|nominal|average|total|содержание|массовая доля"
_YIELD = r"(yield|recovery)(\s+of)?|收得率|回收率|усвоени[ея]"
_CURRENCY = re.compile(
    r"万?元|人民币|руб\w*|тенге|грн|[$€£¥￥₽₹₩₺]|(?<![A-Za-z])(?:(?!PER|TON|NET|VAT)[A-Z]{3}"
    r"|(?i:usd|eur|euros?|cny|rmb|rub|inr|gbp|yuan|dollars?))(?![A-Za-z])"
)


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
        for element, own in self.yields.items():
            for index in np.flatnonzero(np.isfinite(own)):
                records[index].setdefault("yield", {})[element] = float(own[index])
        return records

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


def read_alloys(source: Source) -> Alloys:
    """A row an alloy: its name, a column for each element, its price, and any of `SUPPLY`."""
    tables = read_tables([source], expected=["alloy", "price"])
    table = next((t for t in tables if any(map(_PRICE.search, t.frame.columns))), tables[0])
    headings = table.frame.columns
    prices = [name for name in headings if _PRICE.search(name)]
    elements = {name: element for name in headings if (element := _element_of(name))}
    others = [name for name in headings if name not in (*prices, *elements)]
    named = sorted(others, key=lambda c: (table.frame[c].dtype != pl.String, not _NAME.search(c)))
    if len(prices) != 1 or not elements or not named:
        raise SublanceError(
            _(
                "{source} needs a column of names, one for each element and one for the price, as "
                "in alloy,C,Mn,price. Its columns are: {columns}.",
                source=table.name,
                columns=listing(headings, 30),
            )
        )
    for name in headings:
        element = _element_of(name.removesuffix("_2"))
        if element and any(elements[other] == element for other in elements if other != name):
            raise SublanceError(
                _(
                    "{source} has two columns for {element}: keep one.",
                    source=table.name,
                    element=element,
                )
            )
    columns = _fractions(table, elements)
    price = f"{prices[0]} {table.units.get(prices[0], '')}"
    columns["price"] = _numbers(table, prices[0]) * (1000 if _A_KILOGRAM.search(price) else 1)
    records: list[dict[str, Any]] = [{"alloy": name} for name in texts(table, named[0])]
    unread = []
    for heading in (name for name in others if name != named[0]):
        words = re.findall(r"[^\W_]+", f"{heading} {table.units.get(heading, '')}".lower())
        if words and (key := _SUPPLY_WORDS.get(words[0])) and set(words[1:]) <= set(KG_IN):
            columns[key] = _numbers(table, heading) * KG_IN.get(words[-1], 1.0)
        elif of := _yield_of(heading, {e: columns[e] for e in elements.values()}):
            _enter_yields(records, of, table, heading)
        elif table.frame[heading].count():
            unread.append(heading)
    for row, record in enumerate(records):
        record |= {key: float(v[row]) for key, v in columns.items() if np.isfinite(v[row])}
    alloys = Alloys.of(records, table.name)
    alloys.currency = _currency(price)
    if unread:
        alloys.notes.append(
            _(
                "Not understood in {source}, and so not used: {columns}. An element's column is "
                "headed as in Mn, Mn % or C max %.",
                source=table.name,
                columns=listing(unread, 30),
            )
        )
    return alloys


def _element_of(heading: str) -> str | None:
    return symbol_of(heading) or marked_symbol(heading, _CONTENT)


def _yield_of(heading: str, contents: dict[str, Floats]) -> list[str]:
    """For a column of yields, each row's element. A bare "yield" is of an alloy's main one."""
    table = np.array([values for element, values in contents.items() if element != "Fe"])
    if element := marked_symbol(heading, _YIELD):
        return [element] * len(next(iter(contents.values())))
    if len(table) and re.fullmatch(rf"\W*({_YIELD})\W*", heading, re.I):
        return np.array([e for e in contents if e != "Fe"])[table.argmax(axis=0)].tolist()
    return []


def _enter_yields(
    records: list[dict[str, Any]], elements: list[str], table: Table, heading: str
) -> None:
    values = _numbers(table, heading)
    if _is_marked_per_cent(table, heading) or (values > HIGHEST_YIELD).any():
        values = values / 100
    for row in np.flatnonzero(np.isfinite(values)):
        records[row].setdefault("yield", {})[elements[row]] = float(values[row])


def _currency(price: str) -> str:
    """
    >>> [_currency(name) for name in ("价格(元/吨)", "Цена, руб/кг", "price_EUR_per_t", "Price")]
    ['元', 'руб', 'EUR', '']
    """
    found = _CURRENCY.search(price)
    return found[0] if found else ""


def is_blank(cell: str) -> bool:
    return cell.strip(" -–—/").upper() in ("", "NULL")


def _numbers(table: Table, heading: str) -> Floats:
    """A blank or a dash is nothing, but a range such as 65-70 must not pass for nothing."""
    values = table.numbers(heading)
    cells = zip(texts(table, heading), values, table.rows, strict=True)
    words = {word: row for word, value, row in cells if np.isnan(value)}
    words |= {word: row for word, (_count, row) in table.rejected.get(heading, {}).items()}
    for word, row in words.items():
        if not is_blank(word):
            raise SublanceError(
                _(
                    "{source}, row {row}, has {cell!r} for {column}: give one number or a blank.",
                    source=table.name,
                    row=row,
                    cell=word,
                    column=heading,
                )
            )
    return values


def _is_marked_per_cent(table: Table, heading: str) -> bool:
    return bool(re.search("[%％]", heading + table.units.get(heading, "")))


def _fractions(table: Table, elements: dict[str, str]) -> dict[str, Floats]:
    """`elements` gives each heading's element."""
    values = np.nan_to_num([_numbers(table, name) for name in elements])
    # Most alloys must say so: one slip among fractions is an error, not a change of unit.
    per_cent = np.mean(values.max(axis=0) > 1) > 0.5
    return {
        element: column / (100 if per_cent or _is_marked_per_cent(table, name) else 1)
        for (name, element), column in zip(elements.items(), values, strict=True)
    }
