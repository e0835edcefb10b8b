"""A finishing mill as Python programs hold it, and its presets as a table."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.files import PathLike, write_text
from sublance.base.languages import joined, ngettext
from sublance.base.messages import worded
from sublance.engine.application import Application
from sublance.engine.levelling.bar_checks import BarChecks
from sublance.engine.levelling.gauges import Gauges
from sublance.engine.outputs.presets import ALARM, LIMITED, output_name
from sublance.io.answers import labels_of
from sublance.io.frames import Data, like, sources_of
from sublance.io.prediction import predict
from sublance.io.reading import ReadOptions
from sublance.io.source import read_for
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml
from sublance.plants.levelling import parts
from sublance.plants.levelling.caveats import alarm_note
from sublance.plants.levelling.config import SCHEMA
from sublance.plants.levelling.folder import CONFIG, open_folder, save_folder
from sublance.plants.levelling.prepared import prepared_table, staged_bars

if TYPE_CHECKING:
    from sublance.plants.levelling.shadow import Shadow


class Mill:
    """Gives the presets of new bars, going on from where its history ended."""

    def __init__(self, application: Application) -> None:
        self.application = application
        self.config = PlantConfig.of(application.options, SCHEMA, CONFIG)
        self.notes: list[str] = []
        """What the last `preset` had to say of its data, such as coils that were not learned."""

    @property
    def stands(self) -> list[str]:
        """Those that get a preset, in rolling order."""
        return [stand.name for stand in parts.presets_of(self.application).stands]

    @property
    def limits(self) -> parts.Limits:
        """The wedge and the off-centre within which a coil ran well."""
        selection = parts.selection_of(self.application)
        return parts.Limits(selection.wedge_limit_um, selection.off_centre_limit_mm)

    def preset(self, data: Data, *, update: bool = False) -> Any:
        """A row for each bar and stand, in the mill's own unit and sign. Blank if withheld.

        Parameters
        ----------
        data
            The tables of bars and of centre lines, as paths or as pandas or polars frames. A bar
            that has its presets and outcomes is learned, even if it got its presets earlier.
        update
            Whether this mill keeps the bars and what it learned from them.
        """
        done = predict(self.application, sources_of(data))
        if undated := done.rows.filter(status="no-time").height:
            raise SublanceError(
                ngettext(
                    "{count:,} bar has no time: fill it in.",
                    "{count:,} bars have no time: fill it in.",
                    undated,
                )
            )
        self.notes = done.notes
        if alarmed := done.rows[ALARM].cast(pl.Boolean).sum():
            self.notes.append(alarm_note(int(alarmed)))
        if update:
            self.application = done.after
        bars = done.rows.with_row_index("\0bar")
        rows = pl.concat([self._rows_of(stand, bars) for stand in self.stands])
        return like(data, rows.sort("\0bar", maintain_order=True).drop("\0bar"))

    def shadow(self, data: Data) -> "Shadow":
        """Set the presets beside what the crews did, and how those bars ran. Nothing changes.

        Parameters
        ----------
        data
            Rolled bars that came after the fit, with their presets, outcomes and centre lines.
        """
        from sublance.plants.levelling.shadow import Shadow  # It needs the training code.

        return Shadow(self.application, self.config, sources_of(data))

    def prepare(self, data: Data) -> Any:
        """A row for each bar, with its head's measures and, if it ran well, its presets.

        What a dead instrument read is blank.

        Parameters
        ----------
        data
            As for `preset`.
        """
        own, config = self.application.layout, self.config
        layout = replace(own, optional=[*own.numbers, *own.texts, *own.lab])
        tables = read_for(layout, sources_of(data), ReadOptions())
        checks = [
            stage.afresh()
            for stage in self.application.pipeline.stages
            if isinstance(stage, Gauges | BarChecks)
        ]
        stages = [*parts.measuring_stages(config), *checks, parts.selection_of(self.application)]
        table, measures = tables.main.table, parts.measures_of(config)
        variables = parts.presets_of(self.application).stands[0].domain.variables
        variables = [*variables, *(n for n in config.names("roll_change") if n in own.columns)]
        given = [name for name in variables if name in measures or table.find(name)]
        labels = labels_of(table, tables.main.places, layout)
        return like(data, prepared_table(labels, staged_bars(tables, layout, stages), given))

    def save(self, folder: PathLike) -> None:
        """Write the mill and its configuration into a folder."""
        save_folder(self.application, Path(folder))
        write_text(as_toml(self.config.document, SCHEMA), Path(folder) / CONFIG)

    def _rows_of(self, stand: str, bars: pl.DataFrame) -> pl.DataFrame:
        """One stand's outputs under the table's names, still beside their bars' labels."""

        def own(part: str) -> pl.Expr:
            return pl.col(output_name(stand, part)).alias(part)

        # A bar that is already in the history has no outputs, and its own status says so.
        status = own("status").cast(pl.String).fill_null(pl.col("status"))
        # Only the other stand may have been limited.
        limited, separator = worded([LIMITED]), joined(["", ""], "; ")
        unlimited = pl.col("reason").str.strip_prefix(limited).str.strip_prefix(separator)
        return bars.select(
            *bars.columns[: bars.columns.index("estimate")],
            pl.lit(stand).alias("stand"),
            *(own(part).cast(pl.Float64) for part in ("preset", "low", "high")),
            pl.lit(self.config.columns["preset"][stand].unit).alias("unit"),
            own("opens").cast(pl.String).fill_null(""),
            status,
            pl.when(status == "ok").then(unlimited).otherwise("reason").alias("reason"),
        )


def load(folder: PathLike) -> Mill:
    """Open the folder that `fit` wrote. Limits, step and wording may be edited in its TOML file."""
    return Mill(open_folder(Path(folder)))
