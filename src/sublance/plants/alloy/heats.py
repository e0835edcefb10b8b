"""A plant's heats, oldest first, in per cent and kilograms."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from sublance.api import Data, sources_of
from sublance.arrays import Floats, Ints, Texts
from sublance.errors import SublanceError, listing
from sublance.files import PathLike
from sublance.plants.alloy.alloys import Alloys, read_alloys
from sublance.plants.alloy.config import SCHEMA, analyses, assumed_initial, draft, weight_of
from sublance.plants.config import Column, PlantConfig
from sublance.plants.draft import settle
from sublance.tables.order import put_in_order, texts
from sublance.tables.reading import ReadOptions, Source, Table, missing_codes, read_tables
from sublance.tables.reading.names import match

_UNIT = re.compile(r"[\s,_]*[(\[（]\s*(\w+)\s*[)\]）]$|[\s,_]+(\w+)$")
_KG = dict.fromkeys(("kg", "кг", "公斤", "千克"), 1.0) | dict.fromkeys(("t", "т", "吨"), 1000.0)
_LARGEST_DOSE = 0.995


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
    notes: list[str]

    def added_kg(self, element: str) -> Floats:
        content = self.alloys.content(element)
        return self.additions_kg[:, content > 0] @ content[content > 0]

    @property
    def final_kg(self) -> Floats:
        tapped = weight_of(self.config) == "tapped"
        return self.steel_kg + (self.additions_kg.sum(axis=1) if tapped else 0)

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
    sources, listed = sources_of(data), read_alloys(alloys)
    settled = settle(config, SCHEMA, draft, sources)
    time, heat, grade = (settled.name(role) for role in ("time", "heat", "grade"))
    steel = settled.one("steel")
    as_text = ReadOptions(text=[name for name in (heat, grade) if name])
    tables = read_tables(sources, as_text, expected=[steel.name])
    holders = [table for table in tables if table.find(steel.name)] or tables[:1]
    if len(holders) > 1:
        raise SublanceError(
            f"{holders[0].name} and {holders[1].name} both hold heats, but their columns differ."
        )
    rows = put_in_order(holders[0], time, heat)
    table, count = rows.table, len(rows)

    def measured(column: Column, zero_is_missing: bool) -> Floats:
        values = table.numbers(column.name)
        codes = [code for code in missing_codes(column.name, values, {}) if code]
        blank = np.isin(values, codes) | (zero_is_missing & (values <= 0))
        return np.where(blank, np.nan, values * column.factor)

    initial = {e: np.full(count, value) for e, value in assumed_initial(settled).items()}
    initial |= {e: measured(column, False) for e, column in analyses(settled, "initial").items()}
    found = _addition_columns(table, listed, settled)
    additions = np.zeros((count, len(listed.names)))
    for column, index in found:
        additions[:, index] += _doses(table, column)
    notes = rows.notes[:-1] if time or heat else []  # the last only says that rows are in order
    if unused := [n for i, n in enumerate(listed.names) if i not in {i for _, i in found}]:
        notes.append(f"No column holds {listing(unused)}: if one does, see [columns.additions].")
    return Heats(
        table,
        settled,
        listed,
        rows.places,
        texts(table, heat) if heat else [str(place + 1) for place in rows.places],
        np.array(texts(table, grade) if grade else [""] * count, object),
        measured(steel, True),
        initial,
        {e: measured(column, True) for e, column in analyses(settled, "final").items()},
        found,
        additions,
        notes,
    )


def _doses(table: Table, column: Column) -> Floats:
    """A blank is no addition, but a word or a code is an addition of unknown size."""
    values = column.numbers(table)
    codes = [code for code in missing_codes(column.name, table.numbers(column.name), {}) if code]
    words = table.rejected.get(column.name, {})
    rows = [row for word, (_, row) in words.items() if word.strip(" -–—/")]
    unknown = np.isin(table.rows, rows) & np.isnan(values)
    unknown |= (values < 0) | np.isin(table.numbers(column.name), codes)
    return np.where(unknown, np.nan, np.nan_to_num(values))


def _addition_columns(
    table: Table, alloys: Alloys, config: PlantConfig
) -> list[tuple[Column, int]]:
    found = {}
    for name, column in config.columns["additions"].items():
        heading = table.column(column.name)
        found[heading] = (column._replace(name=heading), alloy_place(alloys, name, "additions"))
    for heading in (name for name in table.frame.columns if name not in (*found, *table.times)):
        # The reader numbers a repeated heading, which is a second bin of the same alloy.
        stem = re.sub(r"_\d+$", "", heading)
        bare, unit = stem, table.units.get(heading, "").lower()
        if (mark := _UNIT.search(stem)) and (mark[1] or mark[2]).lower() in _KG:
            bare, unit = stem[: mark.start()], (mark[1] or mark[2]).lower()
        if alloy := next(filter(None, (match(n, alloys.names) for n in (heading, stem, bare))), ""):
            found[heading] = (Column(heading, unit, _KG.get(unit, 1.0)), alloys.names.index(alloy))
    if not found:
        raise SublanceError(
            f"No column of {table.name} is named after an alloy ({listing(alloys.names, 5)}): "
            "name the columns under [columns.additions]."
        )
    return list(found.values())


def alloy_place(alloys: Alloys, name: str, where: str) -> int:
    if (found := match(name, alloys.names)) is None:
        raise SublanceError(
            f"{where} names {name!r}, which is not in the alloy list: {listing(alloys.names, 30)}."
        )
    return alloys.names.index(found)
