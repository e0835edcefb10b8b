"""The history that a mill is fitted on: its tables as one row a bar."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.languages import _
from sublance.engine.intake.curves import FEWEST_POINTS
from sublance.engine.layout import Layout
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Cells
from sublance.io.formulas import PlantFormulas
from sublance.io.order import seconds_of
from sublance.io.reading import ReadOptions, Source, Table, find_missing_codes, read_tables
from sublance.io.reading.options import settled
from sublance.io.source import Tables, in_roles
from sublance.plants.config import PlantConfig
from sublance.plants.levelling import parts
from sublance.plants.levelling.checks import Checks
from sublance.plants.levelling.prepared import after, results_by_bar, staged_bars, stretch

_NEEDED_ROLES = ("preset", "wedge", "off_centre", "roughing", "setup", "finishing", "roll_change")


@dataclass
class Bars:
    config: PlantConfig
    layout: Layout
    """With every stand among its lab columns, and with how the files were read."""
    tables: Tables
    sources: list[Table]
    """Every table that was read, the curves too."""
    training: int
    """How many of the bars choose limits, variables and settings. The others are the test."""
    checks: Checks
    """As they stand after the last bar."""
    stream: Stream
    """The bars as those checks leave them: what a dead instrument read is blank."""

    def __len__(self) -> int:
        return len(self.tables.main)

    @property
    def table(self) -> Table:
        """The coils' table, in rolling order."""
        return self.tables.main.table

    @property
    def measures(self) -> list[str]:
        """Of each bar's head."""
        return parts.measures_of(self.config)

    @property
    def before_threading(self) -> list[str]:
        return parts.before_threading(self.config)

    @cached_property
    def results(self) -> Cells:
        return results_by_bar(self.stream)

    def values(self, names: Sequence[str]) -> Floats:
        """(bars, names), of the head's measures or the table's own columns."""
        cells = self.stream.cells
        columns = [cells[name] if name in cells else self.table.numbers(name) for name in names]
        return np.array(columns).reshape(len(names), len(self)).T

    def outcomes(self) -> Floats:
        """Two rows: the wedge in µm, and the off-centre in mm."""
        return parts.outcome_columns(self.config).measured(self.results)

    def preset(self, stand: str) -> Floats:
        """In the mill's own unit and sign."""
        return self.results[self.config.columns["preset"][stand].name]

    def presets_mm(self, stands: Sequence[str]) -> Floats:
        """(bars, stands)."""
        columns = [self.preset(s) * self.config.columns["preset"][s].factor for s in stands]
        return np.array(columns).reshape(len(stands), len(self)).T


def read_bars(sources: Sequence[Source], config: PlantConfig) -> Bars:
    expected = [name for role in config.columns for name in config.names(role)]
    read = read_tables(sources, ReadOptions(text=config.names("coil")), expected=expected)
    formulas = PlantFormulas(config.formulas, read)
    read, layout = formulas.tables, parts.layout_of(config, list(config.columns["preset"]))
    layout = formulas.added_to(_settled_layout(config, layout, read))
    tables = in_roles(layout, read)
    coils = tables.main.table
    logged = [] if layout.joins else layout.numbers
    for name in (*(n for role in _NEEDED_ROLES for n in config.names(role)), *logged):
        coils.column(name)

    stream = staged_bars(tables, layout, parts.measuring_stages(config))
    if np.isnan([stream.cells[name] for name in parts.measures_of(config)]).all():
        raise SublanceError(
            _(
                "No bar of {source} has a usable centre line: check that the tables name their "
                "coils alike, and that a curve has at least {fewest} points.",
                source=coils.name,
                fewest=FEWEST_POINTS,
            )
        )
    training = len(stream) - round(config.settings["test"] * len(stream))
    checks = Checks.of(config, stretch(stream, 0, training))
    bars = Bars(config, layout, tables, read, training, checks, after(checks, stream))
    _refuse_dead_instruments(bars)
    return bars


def _refuse_dead_instruments(bars: Bars) -> None:
    """One that was dead throughout has no healthy bars to stand out against."""
    columns = dict(zip(bars.measures, bars.values(bars.measures).T, strict=True))
    if np.isnan([*columns.values()]).all():
        raise SublanceError(
            _("The camera was dead on every bar: see what it logs as a centre line.")
        )
    columns |= {name: bars.results[name] for name in parts.outcome_columns(bars.config).names}
    for name, values in columns.items():
        if len(bars) > 1 and len(np.unique(values[np.isfinite(values)])) == 1:
            raise SublanceError(
                _(
                    "{column} has one and the same value throughout {source}, so its instrument "
                    "was dead, or it is not the column that its role needs.",
                    column=name,
                    source=bars.table.name,
                )
            )


def _settled_layout(config: PlantConfig, layout: Layout, tables: list[Table]) -> Layout:
    """With what only the files can show: how they are read, their clock, and the camera's codes."""
    coils, offset, codes = holder(tables, layout.lab[0]), None, {}
    if layout.time and (offsets := coils.offsets.get(coils.column(layout.time))) is not None:
        offset = int(offsets[np.nanargmax(seconds_of(coils, layout.time))])
    for join in layout.joins:
        offset_column = join.numbers[0]
        lines = [table for table in tables if table.find(offset_column)]
        if lines and (found := find_missing_codes(lines[0].numbers(offset_column))):
            codes[offset_column] = found
    name = config.name("roll_change")
    if name and not coils.frame[coils.column(name)].dtype.is_float():
        layout = replace(layout, numbers=[n for n in layout.numbers if n != name], texts=[name])
    # The curves behind the last stand may name their positions as either other table does.
    curves = [t for t in tables if t is not coils and any(map(t.find, layout.lab[-2:]))]
    for role in ("position", "strip_position", "exit_position"):
        if (name := config.name(role)) and any(table.find(name) for table in curves):
            layout = replace(layout, lab_curves=parts.exit_curves(config, name))
    reading = asdict(settled([coils.decided, *(table.decided for table in tables)]))
    return replace(layout, reading=reading, utc_offset=offset, missing=codes, units=coils.units)


def holder(tables: Sequence[Table], name: str, lacking: str = "") -> Table:
    """The table with this column."""
    for table in tables:
        if table.find(name) and not (lacking and table.find(lacking)):
            return table
    columns = list(dict.fromkeys(column for table in tables for column in table.frame.columns))
    raise unknown_column(listing([table.name for table in tables]), name, columns)
