"""From a line's configuration to its application."""

from dataclasses import asdict, replace

import numpy as np

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.engine.events import Span
from sublance.engine.layout import Layout
from sublance.engine.pots.estimator import PotFilter
from sublance.engine.pots.line import Line
from sublance.engine.pots.log import GAP_SECONDS, LogColumns, PlantColumn, PotLog
from sublance.engine.pots.states import BathConstants
from sublance.io.order import seconds_of
from sublance.io.reading import Table
from sublance.io.reading.options import settled
from sublance.plants.alumina.folder import configured
from sublance.plants.config import PlantConfig
from sublance.training.options import span

_SLACK_SECONDS = 3600.0
"""By how long one pot's controller may trail the others, and still get its estimates."""


def application_of(config: PlantConfig, layout: Layout) -> Application:
    """One that has seen no row."""
    settings, columns = config.settings, _log_columns(config)
    constants = BathConstants(
        anode_effect=settings["anode_effect"],
        curve_lowest=settings["curve_lowest"],
        curve_rise=settings["curve_rise"],
        dissolving_minutes=settings["dissolving_minutes"],
        analysis_error=settings["analysis_error"],
        consumption=columns.consumption,
        richest=settings["window"][1],
    )
    line = Line.of(constants, settings["slope_alarm_mv"], settings["most_false_alarms"])
    intake = Application.of(layout, [PotLog(columns)])
    return configured(intake.with_estimators({0: [PotFilter(layout.lab[0], line)]}), config)


def layout_of(config: PlantConfig, log: Table, analyses: Table | None) -> Layout:
    """All but its `step`, which shows only once the log is in order."""
    columns, time, pots = _log_columns(config), config.one("log_time").name, config.names("pot")
    group = next(filter(log.find, pots), pots[0]) if pots else None
    # An operation may be logged as a word, and a column that is still blank may get words too.
    worded = [name for name in columns.operations if not _holds_numbers(log, name)]
    if columns.beam_position:
        log.column(columns.beam_position)

    delay, reported = span("delay", config.settings["delay"]), config.name("reported")
    if delay.rows:
        raise SublanceError(_("The setting delay is a duration, such as '24h'."))
    offsets = log.offsets.get(log.column(time))
    reading = settled([table.decided for table in (log, analyses) if table])
    return Layout(
        numbers=[name for name in columns.names if name not in worded],
        texts=worded,
        optional=[*config.names("beam_position"), *columns.operations],
        lab=[columns.analysis.name],
        sampled=config.name("sampled") or "sampled",
        # The delay stands in for a time of reporting, and does not add to one.
        delay=Span() if reported else delay,
        reported=reported,
        lateness=delay.seconds,
        time=time,
        utc_offset=None if offsets is None else int(offsets[np.nanargmax(seconds_of(log, time))]),
        group=group,
        group_aliases=[name for name in pots if name != group],
        padded_groups=True,
        slack=_SLACK_SECONDS,
        reach=GAP_SECONDS,
        reading=asdict(replace(reading, text=())),
        units={columns.analysis.name: "%"},
    )


def _log_columns(config: PlantConfig) -> LogColumns:
    def column(role: str) -> PlantColumn:
        return PlantColumn(config.one(role).name, config.one(role).factor)

    settings, feed = config.settings, column("log_feed")
    if config.one("log_feed").unit == "shots":
        feed = PlantColumn(feed.name, settings["shot_kg"])
    return LogColumns(
        current=column("log_current"),
        voltage=column("log_voltage"),
        feed=feed,
        # A line that has no analyses yet can still be sent some later.
        analysis=column("analysis") if config.name("analysis") else PlantColumn("alumina"),
        beam_position=config.name("beam_position"),
        operations=config.names("operations"),
        feed_is_counter=settings["feed_is_counter"],
        bath_kg_per_ka=settings["bath_kg_per_ka"],
        efficiency=settings["efficiency"],
        anode_effect_volts=settings["anode_effect_volts"],
    )


def _holds_numbers(table: Table, name: str) -> bool:
    cells = table.frame[table.column(name)]
    return cells.dtype.is_float() and cells.count() > 0
