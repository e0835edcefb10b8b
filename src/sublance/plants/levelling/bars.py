"""The history that a mill is fitted on: its tables as one row a bar."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.engine.intake.curves import ALONG, CurveColumns
from sublance.engine.layout import Layout
from sublance.engine.rows import Cells
from sublance.io.formulas import PlantFormulas
from sublance.io.order import seconds_of, texts
from sublance.io.reading import ReadOptions, Source, Table, find_missing_codes, read_tables
from sublance.io.reading.options import settled
from sublance.io.source import Tables, in_roles, name_column
from sublance.plants.config import PlantConfig
from sublance.plants.levelling import parts
from sublance.plants.levelling.prepared import staged_bars

_NEEDED_ROLES = ("preset", "wedge", "off_centre", "roughing", "setup", "finishing")


@dataclass
class Bars:
    config: PlantConfig
    layout: Layout
    """With every stand among its lab columns, and with how the files were read."""
    tables: Tables
    sources: list[Table]
    """Every table that was read, the inter-stand curves too."""
    measures: Cells
    """Of each bar's head."""

    def __len__(self) -> int:
        return len(self.tables.main)

    @property
    def table(self) -> Table:
        """The coils' table, in rolling order."""
        return self.tables.main.table

    @property
    def before_threading(self) -> list[str]:
        return parts.before_threading(self.config)

    @property
    def notes(self) -> list[str]:
        notes = list(self.tables.main.notes)
        shapeless = int(np.isnan(self.values(list(self.measures))).all(axis=1).sum())
        if shapeless and self.layout.joins:
            notes.append(f"{shapeless:,} of the {len(self):,} bars have no usable centre line.")
        return notes

    def values(self, names: Sequence[str]) -> Floats:
        """(bars, names), of the head's measures or the table's own columns."""
        columns = [self.measures[n] if n in self.measures else self.table.numbers(n) for n in names]
        return np.array(columns).reshape(len(names), len(self)).T

    def outcomes(self) -> Floats:
        """Two rows: the wedge in µm, and the off-centre in mm."""
        columns = parts.outcome_columns(self.config)
        names = (columns.wedge, columns.off_centre)
        return columns.measured({name: self.table.numbers(name) for name in names})

    def preset(self, stand: str) -> Floats:
        """In the mill's own unit and sign."""
        return self.table.numbers(self.config.columns["preset"][stand].name)

    def between_stands(self) -> dict[str, Floats]:
        """For each stand with a gauge behind it, the bars' aligned curves (bars, along) in mm."""
        config = self.config
        if not config.name("deviation"):
            return {}
        deviation = config.one("deviation")
        table = _holder(self.sources, deviation.name, lacking=config.names("preset")[0])
        gauges = [_stand_number(text) for text in texts(table, config.one("stand").name)]
        stands = [stand for stand in config.columns["preset"] if _stand_number(stand) in gauges]
        if not stands:
            raise SublanceError(
                f"The stands of {table.name} ({listing(sorted(set(gauges)))}) are not those under "
                "[columns.preset]."
            )

        position = config.name("strip_position") or config.name("position")
        columns = CurveColumns(deviation.name, deviation.factor, position)
        points = {name: table.numbers(name) for name in columns.names}
        offsets = points[deviation.name]
        points[deviation.name] = np.where(
            np.isin(offsets, find_missing_codes(offsets)), np.nan, offsets
        )
        coil = config.one("coil").name
        rows_of: dict[tuple[int, str], list[int]] = {}
        for row, strip in enumerate(zip(name_column(table, coil).tolist(), gauges, strict=True)):
            rows_of.setdefault(strip, []).append(row)
        curves = {stand: np.full((len(self), len(ALONG)), np.nan) for stand in stands}
        for bar, key in enumerate(name_column(self.table, coil).tolist()):
            for stand in stands:
                if key and (rows := rows_of.get((key, _stand_number(stand)))):
                    curve = columns.aligned({name: cells[rows] for name, cells in points.items()})
                    curves[stand][bar] = np.nan if curve is None else curve
        return curves


def read_bars(sources: Sequence[Source], config: PlantConfig) -> Bars:
    expected = [name for role in config.columns for name in config.names(role)]
    read = read_tables(sources, ReadOptions(text=config.names("coil")), expected=expected)
    formulas = PlantFormulas(config.formulas, read)
    read, layout = formulas.tables, parts.layout_of(config, list(config.columns["preset"]))
    layout = formulas.added_to(_settled_layout(layout, read))
    tables = in_roles(layout, read)
    coils = tables.main.table
    logged = [] if layout.joins else layout.numbers
    for name in (*(n for role in _NEEDED_ROLES for n in config.names(role)), *logged):
        coils.column(name)

    cells = staged_bars(tables, layout, parts.measuring_stages(config)).cells
    measures = {name: cells[name] for name in parts.measures_of(config)}
    if np.isnan(list(measures.values())).all():
        raise SublanceError(
            f"No bar of {coils.name} has a usable centre line: check that the tables name their "
            "coils alike, and that a curve has at least 8 points."
        )
    return Bars(config, layout, tables, read, measures)


def _settled_layout(layout: Layout, tables: list[Table]) -> Layout:
    """With what only the files can show: how they are read, their clock, and the camera's codes."""
    coils, offset, codes = _holder(tables, layout.lab[0]), None, {}
    if layout.time and (offsets := coils.offsets.get(coils.column(layout.time))) is not None:
        offset = int(offsets[np.nanargmax(seconds_of(coils, layout.time))])
    for join in layout.joins:
        offset_column = join.numbers[0]
        lines = [table for table in tables if table.find(offset_column)]
        if lines and (found := find_missing_codes(lines[0].numbers(offset_column))):
            codes[offset_column] = found
    reading = asdict(settled([coils.decided, *(table.decided for table in tables)]))
    return replace(layout, reading=reading, utc_offset=offset, missing=codes, units=coils.units)


def _stand_number(stand: str) -> str:
    """F2, f2, 2 and F2-F3 all mean the gauge behind the second stand."""
    return stand.casefold().lstrip("f ").partition("-")[0].strip()


def _holder(tables: Sequence[Table], name: str, lacking: str = "") -> Table:
    """The table with this column."""
    for table in tables:
        if table.find(name) and not (lacking and table.find(lacking)):
            return table
    columns = list(dict.fromkeys(column for table in tables for column in table.frame.columns))
    raise unknown_column(listing([table.name for table in tables]), name, columns)
