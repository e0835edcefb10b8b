"""The TOML file that maps a plant's own column names and units to roles."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.files import PathLike
from sublance.base.languages import N_, _, translated
from sublance.base.options import (
    Option,
    Options,
    as_names,
    checked,
    json_schema,
    refuse_unknown,
    table_of,
)
from sublance.base.toml import read_toml
from sublance.io.reading import Table

FORMULAS = Option(
    Sequence[str],
    (),
    N_('New columns that the roles may name, each as in "Basicity = CaO / SiO2".'),
    before=as_names,
)


class Column(NamedTuple):
    """A column of the plant's tables. `factor` turns its unit into the application's own."""

    name: str
    unit: str = ""
    factor: float = 1.0

    def numbers(self, table: Table) -> Floats:
        """Its values in the application's own unit."""
        return table.numbers(self.name) * self.factor


@dataclass(frozen=True)
class Role:
    """Something that a plant application needs to find among the columns."""

    text: str
    """What it is, marked with `N_`."""
    hint: str = ""
    """A pattern that its usual names match. For a keyed role, its first group gives the key."""
    required: bool = False
    shape: Literal["one", "list", "keyed"] = "one"
    """One column, a list of them, or one for each key, such as each element or stand."""
    units: Mapping[str, float] = field(default_factory=dict)
    """What one of each unit is in the application's own, which comes first."""
    usual: tuple[float, float] | None = None
    """Where its median lies in the application's own unit, so that `init` can tell the unit."""
    ties_tables: bool = False
    """Whether it is what every table has, so that `init` can find it under any name."""
    without: str = ""
    """What a fit loses without it, if it should be told so: a clause to follow "so", in `N_`."""
    instead_of: str = ""
    """Another role, which is not missed if this one is given."""

    @cached_property
    def option(self) -> Option:
        """The role as an entry of `[columns]`."""
        unit = Literal[*self.units] if self.units else str
        keys = {
            "column": Option(str, None, N_("Its name in your tables."), required=True),
            "unit": Option(unit, next(iter(self.units), ""), N_("The unit of its values.")),
        }
        entry = table_of(keys, "Column")
        kinds = {"one": entry, "list": list[entry], "keyed": dict[str, entry]}  # type: ignore[valid-type]
        return Option(
            kinds[self.shape], None, self.text, before=self._in_full, required=self.required
        )

    def columns_in(self, entries: Any) -> dict[str, Column]:
        """The columns that a checked entry names: by key, or else by their names."""
        if not entries:
            return {}
        if self.shape == "keyed":
            return {key: self._column(entry) for key, entry in entries.items()}
        listed = entries if self.shape == "list" else [entries]
        return {entry["column"]: self._column(entry) for entry in listed}

    def _column(self, entry: Mapping[str, str]) -> Column:
        unit = entry.get("unit", next(iter(self.units), ""))
        return Column(entry["column"], unit, self.units.get(unit, 1.0))

    def _in_full(self, given: Any) -> Any:
        """A bare name is short for `{ column = "name" }`, and one column for a list of one."""
        if self.shape == "one":
            return self._entry_in_full(given)
        if self.shape == "list":
            listed = given if isinstance(given, list) else [given]
            return [self._entry_in_full(entry) for entry in listed]
        if not isinstance(given, dict):
            raise ValueError(_("give it a table of its own, with a column for each key"))
        return {key: self._entry_in_full(entry) for key, entry in given.items()}

    def _entry_in_full(self, entry: Any) -> Any:
        match entry:
            case str():
                return {"column": entry}
            case {"unit": unit} if self.units and str(unit) not in self.units:
                units = listing([*self.units])
                raise ValueError(
                    _("its unit is one of {units}, not {unit!r}", units=units, unit=unit)
                )
            case {"column": str()}:
                return entry
        raise ValueError(_('give a column as "name" or {{ column = "name", unit = "..." }}'))


@dataclass(frozen=True)
class Schema:
    """What a plant's configuration may hold."""

    plant: str
    roles: Mapping[str, Role]
    settings: Options
    unplaced: str = N_("They are not used.")
    """What becomes of the columns that have no role."""

    @property
    def columns(self) -> Options:
        return {name: role.option for name, role in self.roles.items()}

    def lacking(self, document: Mapping[str, Any]) -> list[str]:
        """The roles that a good fit needs, and that the document has no column for."""
        given = {name for name, entry in document["columns"].items() if entry}
        given |= {self.roles[name].instead_of for name in given}
        return [name for name, role in self.roles.items() if role.without and name not in given]

    def losses(self, document: Mapping[str, Any]) -> list[str]:
        """A sentence for each of those."""
        return [
            _(
                "No column has the role {role!r}, so {loss}.",
                role=name,
                loss=translated(self.roles[name].without),
            )
            for name in self.lacking(document)
        ]

    def json_schema(self) -> dict[str, Any]:
        """What a form for the configuration needs."""
        sections = {
            "plant": Option(Literal[self.plant], self.plant, N_("The kind of plant.")),
            "formulas": FORMULAS,
            "columns": Option(table_of(self.columns, "Columns"), {}, N_("Each role's column.")),
            "settings": Option(table_of(self.settings, "Settings"), {}, N_("The plant's figures.")),
        }
        return json_schema(sections, self.plant)


@dataclass
class PlantConfig:
    columns: dict[str, dict[str, Column]]
    """For each role, its columns by key; where the role has no keys, by their names."""
    settings: dict[str, Any]
    document: dict[str, Any]
    """As it would be written, with every setting."""

    @classmethod
    def read(cls, path: PathLike, schema: Schema) -> Self:
        return cls.of(read_toml(path), schema, str(path))

    @classmethod
    def of(cls, document: Mapping[str, Any], schema: Schema, source: str) -> Self:
        """Check a document, which a refusal calls `source`."""
        refuse_unknown(document, ["plant", "formulas", "columns", "settings"], source, "entry")
        if (plant := document.get("plant", schema.plant)) != schema.plant:
            raise SublanceError(
                _(
                    "{source} is for {other!r}, not {plant}.",
                    source=source,
                    other=plant,
                    plant=schema.plant,
                )
            )
        mapped, given = document.get("columns", {}), document.get("settings", {})
        if not (isinstance(mapped, Mapping) and isinstance(given, Mapping)):
            raise SublanceError(
                _("In {source}, [columns] and [settings] must be tables.", source=source)
            )

        filled_in = {name: entry or None for name, entry in mapped.items()}
        entries = checked(schema.columns, filled_in, source, "role")
        settings = checked(schema.settings, given, source, "setting")
        columns = {}
        for name, role in schema.roles.items():
            columns[name] = role.columns_in(entries[name])
            if role.required and not columns[name]:
                raise SublanceError(
                    _(
                        "{source} must name the column for {role!r}. {meaning}",
                        source=source,
                        role=name,
                        meaning=translated(role.text),
                    )
                )
        written = checked({"formulas": FORMULAS}, {"formulas": document.get("formulas")}, source)
        formulas = list(written["formulas"])
        return cls(
            columns, settings, {"formulas": formulas, "columns": mapped, "settings": settings}
        )

    @property
    def formulas(self) -> list[str]:
        return list(self.document.get("formulas", []))

    def one(self, role: str) -> Column:
        """The column of a role that is required, or that `name` has shown to be mapped."""
        return next(iter(self.columns[role].values()))

    def name(self, role: str) -> str | None:
        return next(iter(self.names(role)), None)

    def names(self, role: str) -> list[str]:
        return [column.name for column in self.columns[role].values()]

    def refuse_shared_columns(self, roles: Iterable[str]) -> None:
        """Refuse a column that has more than one of these roles."""
        counts = Counter(name for role in roles for name in self.names(role))
        for name, count in counts.items():
            if count > 1:
                raise SublanceError(
                    _("{column} has two roles in the configuration: leave it in one.", column=name)
                )


def lowest_first(limits: tuple[float, float]) -> tuple[float, float]:
    """For `Option.after`, on a pair of limits."""
    lowest, highest = limits
    if not lowest <= highest:
        raise ValueError(_("give the lowest, and then the highest"))
    return limits
