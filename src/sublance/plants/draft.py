"""A first guess at a plant's configuration, from the names and values in its file."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sublance.base.files import PathLike
from sublance.base.languages import _, joined, translated
from sublance.base.options import checked
from sublance.base.toml import comment_on, explained_toml, toml_lines
from sublance.io.reading import Source, Table, read_tables
from sublance.plants.config import FORMULAS, PlantConfig, Role, Schema
from sublance.plants.headings import spelled_out, unit_in


def draft(schema: Schema, tables: Sequence[Table]) -> dict[str, Any]:
    """A document for `PlantConfig.of`. Each column goes to the first role that it suits."""
    # Where tables share a name, the first table's column is the one that is meant.
    free = {name: table for table in reversed(tables) for name in table.frame.columns}
    clock = next((table.times[0] for table in tables if table.times), None)
    columns: dict[str, Any] = {}
    for name, role in schema.roles.items():
        if name == "time" and clock:
            columns[name] = clock
            free.pop(clock, None)
        elif role.ties_tables and (shared := _shared_by(tables)) in free:
            columns[name] = [shared] if role.shape == "list" else shared
            del free[shared]
        elif role.hint and (entry := _take_matching(role, free)):
            columns[name] = entry
    return {"plant": schema.plant, "columns": columns, "settings": checked(schema.settings, {})}


def _shared_by(tables: Sequence[Table]) -> str:
    """The one column that tables of several kinds all have, times apart; or else ""."""
    kinds = {frozenset(table.frame.columns) - set(table.times) for table in tables}
    shared = frozenset.intersection(*kinds) if len(kinds) > 1 else frozenset()
    return next(iter(shared)) if len(shared) == 1 else ""


def _take_matching(role: Role, free: dict[str, Table]) -> Any:
    """The role's entry, if any name suits it. The columns that it takes are no longer `free`."""

    def take(column: str) -> str | dict[str, str]:
        table = free.pop(column)
        return {"column": column, "unit": unit_of(column, role, table)} if role.units else column

    def match(name: str) -> re.Match[str] | None:
        return re.search(role.hint, name, re.I) or re.search(role.hint, spelled_out(name), re.I)

    matches = {name: found for name in free if (found := match(name))}
    if not matches:
        return None
    if role.shape == "one":
        return take(min(matches, key=len))  # a longer name is usually a variant of the plain one
    if role.shape == "list":
        return [take(column) for column in matches]
    by_key: dict[str, str] = {}
    for column, found in matches.items():
        by_key.setdefault(next(filter(None, found.groups()), column), column)
    return {key: take(column) for key, column in by_key.items()}


def unit_of(column: str, role: Role, table: Table) -> str:
    """The unit that the heading gives, or that makes its values usual, or else the role's own."""
    if table.units.get(column) in role.units:
        return table.units[column]
    if unit := unit_in(column, role.units):
        return unit
    if role.usual and column not in table.times:
        sizes = np.abs(table.numbers(column))
        median = np.median(sizes[sizes > 0]) if (sizes > 0).any() else 0
        lowest, highest = role.usual
        for unit, factor in role.units.items():
            if lowest <= median * factor <= highest:
                return unit
    return next(iter(role.units))


def names_in(entry: Any) -> list[str]:
    """Every column that an entry of a document names, at any depth."""
    if isinstance(entry, str):
        return [entry]
    if isinstance(entry, dict) and "column" in entry:
        return [entry["column"]]
    items = entry.values() if isinstance(entry, dict) else entry or []
    return [name for item in items for name in names_in(item)]


def unplaced(document: Mapping[str, Any], tables: Sequence[Table]) -> list[str]:
    """The tables' columns that have no role."""
    placed = set(names_in(document["columns"]))
    names = (name for table in tables for name in table.frame.columns)
    return [name for name in dict.fromkeys(names) if name not in placed]


def as_toml(document: Mapping[str, Any], schema: Schema) -> str:
    """The document with every role and setting explained. Roles not found are comments."""
    entries = {name: entry for name, entry in document["columns"].items() if entry}
    columns, keyed = "[columns]\n", []
    for name, role in schema.roles.items():
        if role.shape == "keyed":
            keyed.append(f"{_comment(role)}[columns.{name}]\n{toml_lines(entries.get(name, {}))}")
        elif name in entries:
            columns += _comment(role) + toml_lines({name: entries[name]})
        else:
            columns += f"{_comment(role)}# {name} =\n"
    sections = [
        toml_lines({"plant": schema.plant}),
        explained_toml({"formulas": FORMULAS}, {"formulas": document.get("formulas") or None}),
        columns,
        *keyed,
        "[settings]\n" + explained_toml(schema.settings, document["settings"]),
    ]
    return "\n".join(sections)


def _comment(role: Role) -> str:
    sentences = [translated(role.text)]
    if role.units:
        sentences.append(_("Units: {units}.", units=joined(role.units, ", ")))
    return comment_on(joined(sentences), required=role.required)


def settle(
    path: PathLike | None,
    schema: Schema,
    guess: Callable[[Sequence[Table]], dict[str, Any]],
    sources: Sequence[Source],
) -> PlantConfig:
    """The configuration in the file at `path`, or else what `init` would draft."""
    if path is not None:
        return PlantConfig.read(path, schema)
    source = _("A --config file (`sublance {plant} init` drafts one)", plant=schema.plant)
    return PlantConfig.of(guess(read_tables(sources)), schema, source)
