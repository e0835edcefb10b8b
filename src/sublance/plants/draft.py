"""A first guess at a plant's configuration, from the names and values in its file."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sublance.base.files import PathLike
from sublance.io.reading import Source, Table, read_tables
from sublance.plants.config import PlantConfig, Role, Schema
from sublance.training.options import toml_key, toml_value


def draft(schema: Schema, tables: Sequence[Table]) -> dict[str, Any]:
    """A document for `PlantConfig.of`. Each column goes to the first role that it suits."""
    free = {name: table for table in reversed(tables) for name in table.frame.columns}
    columns: dict[str, Any] = {}
    for name, role in schema.roles.items():
        clocks = [clock for table in tables for clock in table.times[:1] if name == "time"]
        matches = {c: m for c in free if role.hint and (m := re.search(role.hint, c, re.I))}
        if clocks:
            columns[name] = clocks[0]
            free.pop(clocks[0], None)
        elif matches and role.shape == "one":
            best = min(matches, key=len)
            columns[name] = _entry(best, role, free.pop(best))
        elif matches and role.shape == "list":
            columns[name] = [_entry(column, role, free.pop(column)) for column in matches]
        elif matches:
            keyed = {next(filter(None, m.groups()), c): c for c, m in reversed(matches.items())}
            columns[name] = {k: _entry(c, role, free.pop(c)) for k, c in reversed(keyed.items())}
    settings = {name: setting.default for name, setting in schema.settings.items()}
    return {"plant": schema.plant, "columns": columns, "settings": settings}


def _entry(column: str, role: Role, table: Table) -> str | dict[str, str]:
    if not role.units:
        return column
    bracketed = re.findall(r"[(\[（]\s*(.*?)\s*[)\]）]", column)
    units = [unit for unit in role.units if unit in (table.units.get(column), *bracketed)]
    if not units and role.usual and column not in table.times:
        values = np.abs(table.numbers(column))
        size = np.median(values[values > 0]) if (values > 0).any() else 0
        units = [
            u for u, factor in role.units.items() if role.usual[0] <= size * factor <= role.usual[1]
        ]
    return {"column": column, "unit": (units or list(role.units))[0]}


def as_toml(document: Mapping[str, Any], schema: Schema) -> str:
    """The document with every role and setting explained. Roles not found are comments."""
    lines, keyed = [f"plant = {toml_value(schema.plant)}", "", "[columns]"], list[str]()
    for name, role in schema.roles.items():
        entry = document["columns"].get(name)
        units = f" Units: {', '.join(role.units)}." if role.units else ""
        comment = f"# {'Required. ' * role.required}{role.text}{units}"
        if role.shape == "keyed":
            pairs = [f"{toml_key(key)} = {toml_value(item)}" for key, item in (entry or {}).items()]
            keyed += ["", comment, f"[columns.{name}]", *pairs]
        else:
            blank = f"# {name} = " + ('""' if role.shape == "one" else "[]")
            lines += [comment, f"{name} = {toml_value(entry)}" if entry else blank]
    lines += [*keyed, "", "[settings]"]
    for name, setting in schema.settings.items():
        lines += [f"# {setting.text}", f"{name} = {toml_value(document['settings'][name])}"]
    return "\n".join([*lines, ""])


def settle(
    path: PathLike | None,
    schema: Schema,
    guess: Callable[[Sequence[Table]], dict[str, Any]],
    sources: Sequence[Source],
) -> PlantConfig:
    """The configuration in the file at `path`, or else what `init` would draft."""
    if path is not None:
        return PlantConfig.read(path, schema)
    source = f"A --config file (`sublance {schema.plant} init` drafts one)"
    return PlantConfig.of(guess(read_tables(sources)), schema, source)
