"""Reads an alloy list, as suppliers and plants write it."""

import re
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.io.order import texts
from sublance.io.reading import Source, Table, read_tables
from sublance.plants.alloy.alloys import SUPPLY, Alloys
from sublance.plants.alloy.elements import (
    HIGHEST,
    LOWEST,
    marked_symbol,
    symbol_of,
)
from sublance.plants.alloy.values import HIGHEST_YIELD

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
