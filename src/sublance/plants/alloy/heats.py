"""A plant's heats, oldest first, in per cent and kilograms."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats, Ints, Texts
from sublance.base.errors import SublanceError, listing
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.base.names import match
from sublance.io.formulas import PlantFormulas
from sublance.io.frames import Data, sources_of
from sublance.io.order import put_in_order, take, texts
from sublance.io.reading import ReadOptions, Source, Table, missing_codes, read_tables
from sublance.plants.alloy.alloy_file import KG_IN, is_blank, read_alloys
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.config import SCHEMA, analyses, assumed_initial, draft, stated_yields
from sublance.plants.alloy.elements import symbol_of
from sublance.plants.alloy.orders import Orders, read_orders
from sublance.plants.config import Column, PlantConfig
from sublance.plants.draft import settle

_UNIT = re.compile(r"[\s,_]*[(\[（]\s*(\w+)\s*[)\]）]$|[\s,_]+(\w+)$")
_LARGEST_DOSE = 0.995  # the quantile of an alloy's doses
_WEIGHT_FACTOR = 1.5  # A weight so many times beyond that of nine heats in ten is mistyped.


@dataclass
class Heats:
    table: Table
    config: PlantConfig
    alloys: Alloys
    places: Ints
    """Where each heat stood in the file."""
    names: list[str]
    grades: Texts
    steel_kg: Floats
    initial: dict[str, Floats]
    final: dict[str, Floats]
    sources: list[tuple[Column, int]]
    """Each column of additions, with its alloy's place in the list."""
    additions_kg: Floats
    """(heats, alloys). NaN where a cell holds text or is negative."""
    orders: Orders
    seconds: Floats | None
    """When each heat was tapped, where the file says."""
    notes: list[str]

    def first(self, count: int) -> "Heats":
        """The oldest heats, as if the file ended there."""
        rows = slice(count)
        return replace(
            self,
            table=take(self.table, rows),
            places=self.places[rows],
            names=self.names[rows],
            grades=self.grades[rows],
            steel_kg=self.steel_kg[rows],
            initial={element: values[rows] for element, values in self.initial.items()},
            final={element: values[rows] for element, values in self.final.items()},
            additions_kg=self.additions_kg[rows],
            orders=self.orders.first(count),
            seconds=None if self.seconds is None else self.seconds[rows],
        )

    @cached_property
    def has_odd_weight(self) -> Bools:
        if not np.isfinite(self.steel_kg).any():
            return np.zeros(len(self.names), bool)
        light, heavy = np.nanquantile(self.steel_kg, [0.05, 0.95])
        is_odd = (self.steel_kg > _WEIGHT_FACTOR * heavy) | (self.steel_kg < light / _WEIGHT_FACTOR)
        return np.asarray(is_odd)

    @property
    def is_analysed(self) -> Bools:
        """For any of the configured elements. A file may give some residual for every heat."""
        named = {symbol_of(name) for name in self.config.settings["elements"]}
        finals = [v for element, v in self.final.items() if element in named]
        return np.asarray(np.isfinite(finals or list(self.final.values())).any(axis=0))

    def targets(self, element: str) -> Floats:
        """What each heat was aimed at: by its order or window, or else as its grade ends."""
        found, final = self.orders.targets(element), self.final[element].copy()
        final[np.isfinite(found)] = np.nan
        for grade in np.unique(self.grades[np.isfinite(final)]):
            rows = (self.grades == grade) & np.isnan(found)
            found[rows] = np.nanmedian(final[rows])
        return found

    def added_by_alloy(self, element: str) -> Floats:
        """(heats, alloys): the element that each addition held, in per cent of the steel."""
        content = self.alloys.content(element)
        return np.where(content > 0, self.additions_kg * content, 0) * 100 / self.final_kg[:, None]

    def added_kg(self, element: str) -> Floats:
        content = self.alloys.content(element)
        return self.additions_kg[:, content > 0] @ content[content > 0]

    @property
    def final_kg(self) -> Floats:
        if self.config.settings["weight"] == "tapped":
            return self.steel_kg + self.additions_kg.sum(axis=1)
        return self.steel_kg

    def final_at(self, element: str, yields: Floats | float) -> Floats:
        """The mass balance: the final per cent at these yields."""
        start = self.initial.get(element, 0) * self.steel_kg
        return (start + 100 * yields * self.added_kg(element)) / self.final_kg

    def yield_at(self, element: str, final: Floats) -> Floats:
        """Its inverse. NaN where none of the element was added."""
        added = self.added_kg(element)
        gained = (final * self.final_kg - self.initial[element] * self.steel_kg) / 100
        return gained / np.where(added > 0, added, np.nan)

    @property
    def largest_doses_kg(self) -> Floats:
        """The most of each alloy that the plant really uses: not a slip, nor a one-off."""
        return np.quantile(np.nan_to_num(self.additions_kg), _LARGEST_DOSE, axis=0)

    def in_file_order(self, columns: dict[str, object]) -> pl.DataFrame:
        rows = pl.DataFrame({"heat": self.names} | columns, nan_to_null=True)
        return rows[np.argsort(self.places)]


def read_heats(data: Data, alloys: Source, config: PathLike | None) -> Heats:
    """From what a user names: the heats, the alloy list, and a configuration or none."""
    sources = sources_of(data)
    return heats_in(sources, read_alloys(alloys), settle(config, SCHEMA, draft, sources))


def heats_in(sources: list[Source], alloys: Alloys, config: PlantConfig) -> Heats:
    time, heat, grade = (config.name(role) for role in ("time", "heat", "grade"))
    steel, as_text = config.one("steel"), [name for name in (heat, grade) if name]
    table = _heats_table(sources, config, ReadOptions(text=as_text))
    alloys = stated_yields(config, alloys)
    found = _addition_columns(table, alloys, config)
    headings = [column.name for column, _place in found]
    written = table
    if any(name in table.rejected for name in headings):  # the reader blanks a word among numbers
        written = _heats_table(sources, config, ReadOptions(text=[*as_text, *headings]))
    table.frame = table.frame.with_columns(_doses(table, written, name) for name in headings)
    rows = put_in_order(table, time, heat)
    table, count = rows.table, len(rows)

    def measured(column: Column, zero_is_missing: bool) -> Floats:
        values = table.numbers(column.name)
        codes = [code for code in missing_codes(column.name, values, {}) if code]
        blank = np.isin(values, codes)
        if zero_is_missing:
            blank |= values <= 0
        return np.where(blank, np.nan, values * column.factor)

    initial = {e: np.full(count, value) for e, value in assumed_initial(config).items()}
    for element, column in analyses(config, "initial").items():
        initial[element] = measured(column, zero_is_missing=False)
    additions = np.zeros((count, len(alloys.names)))
    for column, index in found:
        additions[:, index] += column.numbers(table)
    grades = np.array(texts(table, grade) if grade else [""] * count, object)
    orders = read_orders(table, config, grades)
    notes = [*alloys.notes, *rows.notes, *orders.notes]
    used = {place for _column, place in found}
    if unused := [name for place, name in enumerate(alloys.names) if place not in used]:
        notes.append(
            _(
                "No column holds {alloys}: if one does, see [columns.additions].",
                alloys=listing(unused),
            )
        )
    finals = analyses(config, "final")
    return Heats(
        table=table,
        config=config,
        alloys=alloys,
        places=rows.places,
        names=texts(table, heat) if heat else [str(place + 1) for place in rows.places],
        grades=grades,
        steel_kg=measured(steel, zero_is_missing=True),
        initial=initial,
        final={e: measured(column, zero_is_missing=True) for e, column in finals.items()},
        sources=found,
        additions_kg=additions,
        orders=orders,
        seconds=rows.seconds,
        notes=notes,
    )


def _heats_table(sources: list[Source], config: PlantConfig, options: ReadOptions) -> Table:
    steel = config.one("steel").name
    tables = PlantFormulas(config.formulas, read_tables(sources, options, expected=[steel])).tables
    holders = [table for table in tables if table.find(steel)] or tables[:1]
    if len(holders) > 1:
        raise SublanceError(
            _(
                "{first} and {second} both hold heats, but their columns differ.",
                first=holders[0].name,
                second=holders[1].name,
            )
        )
    return holders[0]


def _doses(table: Table, written: Table, name: str) -> pl.Series:
    """A blank is no addition, but a word or a code is an addition of unknown size."""
    values = table.numbers(name)
    codes = [code for code in missing_codes(name, values, {}) if code]
    unknown = np.isnan(values) & ~np.array([is_blank(cell) for cell in texts(written, name)])
    unknown |= (values < 0) | np.isin(values, codes)
    return pl.Series(name, np.where(unknown, np.nan, np.nan_to_num(values)), nan_to_null=True)


def _addition_columns(
    table: Table, alloys: Alloys, config: PlantConfig
) -> list[tuple[Column, int]]:
    found = {}
    for name, column in config.columns["additions"].items():
        heading = table.column(column.name)
        found[heading] = (column._replace(name=heading), alloys.place(name, "columns.additions"))
    for heading in (name for name in table.frame.columns if name not in (*found, *table.times)):
        # The reader numbers a repeated heading, which is a second bin of the same alloy.
        stem = re.sub(r"_\d+$", "", heading)
        bare, unit = stem, table.units.get(heading, "").lower()
        if (mark := _UNIT.search(stem)) and (mark[1] or mark[2]).lower() in KG_IN:
            bare, unit = stem[: mark.start()], (mark[1] or mark[2]).lower()
        if alloy := next(filter(None, (match(n, alloys.names) for n in (heading, stem, bare))), ""):
            found[heading] = (
                Column(heading, unit, KG_IN.get(unit, 1.0)),
                alloys.names.index(alloy),
            )
    if not found:
        raise SublanceError(
            _(
                "No column of {source} is named after an alloy ({alloys}): name the columns under "
                "[columns.additions].",
                source=table.name,
                alloys=listing(alloys.names, 5),
            )
        )
    return list(found.values())
