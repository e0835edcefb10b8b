"""The TOML file that maps a plant's own column names and units to roles."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.files import PathLike
from sublance.io.reading import Table
from sublance.training.options import read_config


@dataclass(frozen=True)
class Role:
    """Something that a plant application needs to find among the columns."""

    text: str
    hint: str = ""
    """A pattern that its usual names match. For a keyed role, its first group gives the key."""
    required: bool = False
    shape: Literal["one", "list", "keyed"] = "one"
    """One column, a list of them, or one for each key, such as each element or stand."""
    units: Mapping[str, float] = field(default_factory=dict)
    """What one of each unit is in the application's own, which comes first."""
    usual: tuple[float, float] | None = None
    """Where its median lies in the application's own unit, so that `init` can tell the unit."""


class Setting(NamedTuple):
    """A value of `[settings]`. It must be of the default's kind."""

    default: Any
    text: str
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Schema:
    plant: str
    roles: Mapping[str, Role]
    settings: Mapping[str, Setting]


class Column(NamedTuple):
    name: str
    unit: str = ""
    factor: float = 1.0

    def numbers(self, table: Table) -> Floats:
        """Its values in the application's own unit."""
        return table.numbers(self.name) * self.factor


@dataclass
class PlantConfig:
    columns: dict[str, dict[str, Column]]
    """For each role, its columns by key; where the role has no keys, by their names."""
    settings: dict[str, Any]
    document: dict[str, Any]
    """As it would be written, with every setting."""

    @classmethod
    def read(cls, path: PathLike, schema: Schema) -> "PlantConfig":
        return cls.of(read_config(path), schema, str(path))

    @classmethod
    def of(cls, document: Mapping[str, Any], schema: Schema, source: str) -> "PlantConfig":
        _only(document, ["plant", "columns", "settings"], source, "entry")
        if document.get("plant", schema.plant) != schema.plant:
            raise SublanceError(f"{source} is for {document['plant']!r}, not {schema.plant}.")
        mapped, given = document.get("columns", {}), document.get("settings", {})
        _only(mapped, list(schema.roles), source, "role")
        _only(given, list(schema.settings), source, "setting")
        columns = {n: _columns(mapped.get(n), n, role, source) for n, role in schema.roles.items()}
        settings = {
            name: _checked(given.get(name, setting.default), name, setting, source)
            for name, setting in schema.settings.items()
        }
        return cls(columns, settings, {"columns": mapped, "settings": settings})

    def one(self, role: str) -> Column:
        """The column of a role that is required, or that `name` has shown to be mapped."""
        return next(iter(self.columns[role].values()))

    def name(self, role: str) -> str | None:
        return next(iter(self.names(role)), None)

    def names(self, role: str) -> list[str]:
        return [column.name for column in self.columns[role].values()]


def _only(entries: object, known: list[str], source: str, kind: str) -> None:
    if not isinstance(entries, Mapping):
        raise SublanceError(f"In {source}, [columns] and [settings] must be tables.")
    if unknown := [name for name in entries if name not in known]:
        raise SublanceError(
            f"{source} has an unknown {kind} {unknown[0]!r}. They are: {listing(known, 50)}."
        )


def _columns(entry: Any, name: str, role: Role, source: str) -> dict[str, Column]:
    if not entry:
        if role.required:
            raise SublanceError(f"{source} must name the column for {name!r}. {role.text}")
        return {}
    if role.shape == "keyed":
        if not isinstance(entry, Mapping):
            raise SublanceError(f"In {source}, {name} must be a table, as in [columns.{name}].")
        return {key: _column(item, f"{name}.{key}", role, source) for key, item in entry.items()}
    items = entry if role.shape == "list" and isinstance(entry, list) else [entry]
    return {found.name: found for found in (_column(item, name, role, source) for item in items)}


def _column(item: Any, name: str, role: Role, source: str) -> Column:
    match {"column": item} if isinstance(item, str) else item:
        case {"column": str(column), **rest} if set(rest) <= {"unit"}:
            unit = str(rest.get("unit", next(iter(role.units), "")))
            if role.units and unit not in role.units:
                units = listing(list(role.units))
                raise SublanceError(
                    f"In {source}, the unit of {name} is one of {units}, not {unit!r}."
                )
            return Column(column, unit, role.units.get(unit, 1.0))
    raise SublanceError(
        f'In {source}, give {name} as "name" or {{ column = "name", unit = "..." }}.'
    )


def _checked(value: Any, name: str, setting: Setting, source: str) -> Any:
    def fits(given: Any, model: Any) -> bool:
        if isinstance(model, list):
            return isinstance(given, list) and all(fits(g, m) for g in given for m in model[:1])
        if isinstance(model, tuple):  # a pair of limits
            pair = isinstance(given, list | tuple) and len(given) == len(model)
            return pair and all(map(fits, given, model)) and list(given) == sorted(given)
        if type(model) in (int, float):
            return type(given) in (int, type(model)) and setting.low <= given <= setting.high
        return isinstance(given, type(model)) or (isinstance(model, str) and type(given) is int)

    if not fits(value, setting.default):
        raise SublanceError(f"In {source}, {name} cannot be {value!r}. {setting.text}")
    return value
