"""The list of alloys: analyses, prices, and what the bins allow."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.names import fold
from sublance.io.order import texts
from sublance.io.reading import Source, Table, read_tables
from sublance.plants.alloy.elements import ELEMENTS, checked_symbol, symbol_of
from sublance.plants.alloy.values import number

MOST_ALLOYS = 200
SUPPLY = {"stock_kg": math.inf, "max_kg": math.inf, "min_kg": 0.0, "step_kg": 0.0, "always_kg": 0.0}
"""What may limit an alloy, each with the value that sets no limit."""
KG_IN = dict.fromkeys(("kg", "кг", "公斤", "千克"), 1.0) | dict.fromkeys(("t", "т", "吨"), 1000.0)
_SUPPLY_WORDS = {key.removesuffix("_kg"): key for key in SUPPLY}
_SUPPLY_WORDS |= dict.fromkeys(("库存", "остаток", "запас"), "stock_kg")
_PRICE = re.compile(r"price|cost|价|цена|стоимость", re.I)
_A_KILOGRAM = re.compile(r"(/|per|за|_)\s*(kg|кг|公斤|千克)", re.I)
_NAME = re.compile(r"alloy|name|material|合金|名称|物料|сплав|материал|наименование", re.I)


@dataclass
class Alloys:
    names: list[str]
    price: Floats
    """Of a tonne."""
    contents: dict[str, Floats]
    """For each element, its fraction of each alloy."""
    supply: dict[str, Floats]

    @classmethod
    def of(cls, records: Any, source: str = "the alloy list") -> "Alloys":
        """From entries such as `{"alloy": "FeMn", "Mn": 0.75, "price": 7000}`."""
        if not isinstance(records, list) or not 0 < len(records) <= MOST_ALLOYS:
            raise SublanceError(f"Give from 1 to {MOST_ALLOYS} alloys as a list in {source}.")
        count = len(records)
        supply = {key: np.full(count, default) for key, default in SUPPLY.items()}
        found, seen = cls([], np.zeros(count), {}, supply), set()
        for index, record in enumerate(records):
            name = record.get("alloy") if isinstance(record, Mapping) else None
            if not isinstance(name, str) or not name.strip() or len(name) > 200:
                raise SublanceError(f"Entry {index + 1} of {source} needs a name, as 'alloy'.")
            if fold(name) in seen:
                raise SublanceError(f"{name} is in {source} twice: give each its own name.")
            seen.add(fold(name))
            found.names.append(name)
            found._enter(index, record, f"{name} in {source}")
        return found

    def _enter(self, index: int, record: Mapping[str, Any], where: str) -> None:
        self.price[index] = number(record.get("price"), f"The price of {where}", 0, 1e18)
        for key, value in record.items():
            if key in ("alloy", "price") or value is None:
                continue
            if key in SUPPLY:
                least = 1e-3 if key == "step_kg" and value else 0
                self.supply[key][index] = number(value, f"{key} of {where}", least, 1e9)
                continue
            element = key if key in ELEMENTS else checked_symbol(key, where)
            if element not in self.contents:
                self.contents[element] = np.zeros(len(self.price))
            self.contents[element][index] = number(value, f"The {key} fraction of {where}", 0, 1)

    def content(self, element: str) -> Floats:
        """Iron is the balance, unless the list gives it."""
        if element == "Fe" and element not in self.contents:
            return (1 - sum(self.contents.values(), np.zeros(len(self.names)))).clip(0)
        return self.contents.get(element, np.zeros(len(self.names)))

    def records(self) -> list[dict[str, Any]]:
        return [
            {"alloy": name, "price": float(self.price[index])}
            | {element: float(values[index]) for element, values in self.contents.items()}
            | {key: float(kg[index]) for key, kg in self.supply.items() if kg[index] != SUPPLY[key]}
            for index, name in enumerate(self.names)
        ]


def read_alloys(source: Source) -> Alloys:
    """A row an alloy: its name, a column for each element, its price, and any of `SUPPLY`."""
    tables = read_tables([source], expected=["alloy", "price"])
    table = next((t for t in tables if any(map(_PRICE.search, t.frame.columns))), tables[0])
    headings = table.frame.columns
    prices = [name for name in headings if _PRICE.search(name)]
    elements = [name for name in headings if symbol_of(name)]
    others = [name for name in headings if name not in (*prices, *elements)]
    named = sorted(others, key=lambda c: (table.frame[c].dtype != pl.String, not _NAME.search(c)))
    if len(prices) != 1 or not elements or not named:
        raise SublanceError(
            f"{table.name} needs a column of names, one for each element and one for the price, "
            f"as in alloy,C,Mn,price. Its columns are: {listing(headings, 30)}."
        )
    for name in headings:
        element = symbol_of(name.removesuffix("_2"))
        if element and any(symbol_of(other) == element for other in elements if other != name):
            raise SublanceError(f"{table.name} has two columns for {element}: keep one.")
    columns = _fractions(table, elements)
    a_kilogram = _A_KILOGRAM.search(prices[0] + table.units.get(prices[0], ""))
    columns["price"] = _numbers(table, prices[0]) * (1000 if a_kilogram else 1)
    for heading in others:
        words = re.findall(r"[^\W_]+", f"{heading} {table.units.get(heading, '')}".lower())
        if words and (key := _SUPPLY_WORDS.get(words[0])) and set(words[1:]) <= set(KG_IN):
            columns[key] = _numbers(table, heading) * KG_IN.get(words[-1], 1.0)
    records = [
        {"alloy": name} | {k: float(v[row]) for k, v in columns.items() if np.isfinite(v[row])}
        for row, name in enumerate(texts(table, named[0]))
    ]
    return Alloys.of(records, table.name)


def is_blank(cell: str) -> bool:
    return cell.strip(" -–—/").upper() in ("", "NULL")


def _numbers(table: Table, heading: str) -> Floats:
    """A blank or a dash is nothing, but a range such as 65-70 must not pass for nothing."""
    values = table.numbers(heading)
    cells = zip(texts(table, heading), values, table.rows, strict=True)
    words = {word: row for word, value, row in cells if np.isnan(value)}
    words |= {word: row for word, (_, row) in table.rejected.get(heading, {}).items()}
    for word, row in words.items():
        if not is_blank(word):
            raise SublanceError(
                f"{table.name}, row {row}, has {word!r} for {heading}: give one number or a blank."
            )
    return values


def _fractions(table: Table, headings: list[str]) -> dict[str, Floats]:
    values = np.nan_to_num([_numbers(table, name) for name in headings])
    marked = [bool(re.search("[%％]", name + table.units.get(name, ""))) for name in headings]
    # Most alloys must say so: one slip among fractions is an error, not a change of unit.
    per_cent = np.mean(values.max(axis=0) > 1) > 0.5
    return {
        str(symbol_of(name)): column / (100 if per_cent or mark else 1)
        for name, column, mark in zip(headings, values, marked, strict=True)
    }
